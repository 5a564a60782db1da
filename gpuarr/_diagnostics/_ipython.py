"""For IPython and Jupyter: the %ga_timeit magic, and advice when memory runs out."""

import ast
import re
import sys
from typing import Any

from gpuarr._diagnostics._timing import Timing, timeit


def add_memory_advice(message: str) -> str:
    """In IPython, add what keeps arrays alive there to the message of a MemoryError."""
    ipython = sys.modules.get("IPython")
    if ipython is None or ipython.get_ipython() is None:
        return message
    # Not `%reset out`, after which IPython still holds the last three outputs.
    return (
        f"{message}. The notebook's output history (Out, _, _1, ...) holds every array that a cell"
        " has shown, even after `del`. `%xdel x` frees x from there too, and `%xdel _5` frees"
        " the output of cell 5"
    )


def add_timeit_magic(shell: Any) -> None:
    from IPython.core.error import UsageError
    from IPython.core.magic import needs_local_scope, no_var_expand

    def ga_timeit(line: str, cell: str | None = None, *, local_ns: dict[str, Any]) -> Timing:
        """Time a statement, or a cell, until all that it yields or assigns is computed.

        In ``%%ga_timeit setup``, the rest of the first line runs once, untimed. Names that the code
        assigns do not reach your namespace. The result is that of ``gpuarr.timeit``.
        """
        if re.match(r"\s*-([nrp] *\d+( +\w| +-[a-z]|$)|[qo] +\w)", line):
            raise UsageError(
                "%ga_timeit takes none of %timeit's options. It returns its result, and"
                " ga.timeit(fn, repeat=n) sets the number of calls"
            )
        setup, source = ("", line) if cell is None else (line, cell)
        tree = ast.parse(shell.transform_cell(source), "<ga_timeit>")
        if not tree.body:
            raise UsageError("%ga_timeit needs a statement to time, as in: %ga_timeit a @ b")
        code = shell.compile(tree, "<ga_timeit>", "exec")
        scope = {**shell.user_ns, **local_ns}
        exec(shell.transform_cell(setup), scope)
        return timeit(lambda: exec(code, scope))

    shell.register_magic_function(no_var_expand(needs_local_scope(ga_timeit)), "line_cell")
