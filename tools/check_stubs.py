"""Holds gpuarr/_core.pyi to the extension: its signatures by stubtest, and its docstrings.

Editors read only the stub, so it repeats the first paragraph of each public docstring in C.
--write copies those into it.
"""

import argparse
import ast
import inspect
import subprocess
import sys
import textwrap
from pathlib import Path

from mypy import stubtest

import gpuarr as ga
from gpuarr import _core

ROOT = Path(__file__).resolve().parents[1]
STUB = ROOT / "gpuarr" / "_core.pyi"
LINE_WIDTH = 100
QUOTES = '"""'


def public_definitions(source):
    """Each public function, class and member in the stub: its node, and what it stands for."""
    for node in ast.parse(source).body:
        if getattr(node, "name", None) not in ga.__all__:
            continue
        value = getattr(_core, node.name)
        yield node, value
        for member in node.body:
            if isinstance(member, ast.FunctionDef) and not member.name.startswith("_"):
                yield member, getattr(value, member.name)


def summary(docstring):
    return " ".join((docstring or "").partition("\n\n")[0].split())


def stale_docstrings(source):
    """The nodes whose docstrings differ from the real ones, each with the text that it needs."""
    wanted = [(node, summary(inspect.getdoc(value))) for node, value in public_definitions(source)]
    return [(node, text) for node, text in wanted if text != summary(ast.get_docstring(node))]


def put_docstring(lines, node, text):
    indent = " " * (node.col_offset + 4)
    wrapped = textwrap.wrap(
        QUOTES + text + QUOTES,
        LINE_WIDTH,
        initial_indent=indent,
        subsequent_indent=indent,
        break_on_hyphens=False,
    )
    first = node.body[0]
    if isinstance(first, ast.Expr):  # `...`, or an older docstring
        header = lines[first.lineno - 1][: first.col_offset].rstrip()
        lines[first.lineno - 1 : first.end_lineno] = [header, *wrapped] if header else wrapped
    else:
        lines[node.lineno : node.lineno] = wrapped


def write_docstrings():
    source = STUB.read_text()
    lines = source.splitlines()
    for node, text in reversed(stale_docstrings(source)):
        put_docstring(lines, node, text)
    STUB.write_text("\n".join(lines) + "\n")
    subprocess.run([sys.executable, "-m", "ruff", "format", "--quiet", STUB], check=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true", help="update the stub's docstrings")
    if parser.parse_args().write:
        write_docstrings()
        return 0
    if stale := [node.name for node, _ in stale_docstrings(STUB.read_text())]:
        return f"stale docstrings in {STUB.name} ({', '.join(stale)}): run {sys.argv[0]} --write"
    options = ["--concise", "--mypy-config-file", str(ROOT / "pyproject.toml"), _core.__name__]
    return stubtest.test_stubs(stubtest.parse_options(options))


if __name__ == "__main__":
    sys.exit(main())
