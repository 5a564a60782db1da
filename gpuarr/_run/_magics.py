"""The magic %ga_numpy. It is loaded with the namespace, so it imports the rest when it is used."""

from __future__ import annotations

import contextlib
from types import CodeType, ModuleType
from typing import Any

from gpuarr import _core
from gpuarr._diagnostics._ipython import add_timeit_magic
from gpuarr._runtime import _running


def _add_gates_to(compiler: Any) -> None:
    """IPython compiles each statement of a cell just before it runs, so this acts at once."""
    import ast
    import copy

    from gpuarr._run._rewriting import rewrite_tree

    compile_plainly = type(compiler).__call__

    def compile_with_gates(self: Any, tree: Any, name: str, mode: str, **options: Any) -> CodeType:
        code: CodeType = compile_plainly(self, tree, name, mode, **options)
        if _running.is_on and isinstance(tree, ast.AST):
            with contextlib.suppress(RecursionError):
                # A copy, since %timeit compiles its statement twice.
                return rewrite_tree(copy.deepcopy(tree), code, mode, self.flags)
        return code

    if not hasattr(compiler, "adds_gates"):
        members = {"__call__": compile_with_gates, "adds_gates": True}
        compiler.__class__ = type(type(compiler).__name__, (type(compiler),), members)


def _switch(shell: Any, is_on: bool) -> None:
    from gpuarr._run import _numpy, _switch

    if is_on:
        _switch.turn_on()
        _add_gates_to(shell.compile)
    else:
        _switch.turn_off()
    for name, value in list(shell.user_ns.items()):
        if type(value) is ModuleType:
            numpys = _core.counterparts.get(id(value), value)
            shell.user_ns[name] = _numpy.shown_module(value) if is_on else numpys


def load_ipython_extension(shell: Any) -> None:
    """Add the magics %ga_numpy and %ga_timeit; IPython calls this on ``%load_ext gpuarr``."""
    from IPython.core.error import UsageError

    def ga_numpy(line: str) -> None:
        """Give the code that you run from now on gpuarr for numpy. ``%ga_numpy off`` ends that.

        Libraries keep NumPy, and arrays cross to them as under ``python -m gpuarr run``.
        """
        word = line.partition("#")[0].strip()
        if word not in ("", "on", "off"):
            raise UsageError(f"%ga_numpy takes nothing, 'on' or 'off', not {word!r}")
        _switch(shell, is_on=word != "off")

    shell.register_magic_function(ga_numpy)
    add_timeit_magic(shell)
