"""Starting a script or a module as `python` does."""

from __future__ import annotations

import builtins
import os
import runpy
import sys
import zipimport
from collections.abc import Callable
from importlib.machinery import BuiltinImporter, SourceFileLoader
from types import CodeType, ModuleType, TracebackType
from typing import Any, NamedTuple

from gpuarr import _core
from gpuarr._runtime._warnings import is_ours


class Program(NamedTuple):
    target: str  # a path, or a module's name
    is_module: bool
    arguments: list[str]

    def words(self) -> list[str]:
        return ["-m" if self.is_module else "--", self.target, *self.arguments]


def _new_main() -> dict[str, Any]:
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main).update(__loader__=BuiltinImporter, __annotations__={}, __builtins__=builtins)
    return vars(main)


def _lead_path_with(folder: str, is_needed: bool = False) -> None:
    """`python -m gpuarr` has put the current folder there."""
    if not sys.flags.safe_path:
        sys.path[0] = folder
    elif is_needed:
        sys.path.insert(0, folder)


def _holds_main(path: str) -> bool:
    try:
        return os.path.isdir(path) or bool(zipimport.zipimporter(path))
    except zipimport.ZipImportError:
        return False


def _read(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        print(
            f"gpuarr run: can't open file {path!r}: [Errno {error.errno}] {error.strerror}",
            file=sys.stderr,
        )
        sys.exit(2)


def _run_script(path: str, finish: Callable[[bytes, CodeType], CodeType]) -> None:
    source = _read(path)
    _lead_path_with(os.path.dirname(os.path.realpath(path)))
    names = _new_main()
    names.update(__loader__=SourceFileLoader("__main__", path), __file__=path, __cached__=None)
    code = compile(source, path, "exec", dont_inherit=True)
    _core.call_outermost(exec, finish(source, code), names)


def _run_module(name: str, sets_argv: bool) -> None:
    _new_main()
    _core.call_outermost(runpy._run_module_as_main, name, sets_argv)  # type: ignore[attr-defined]


def _start(program: Program, finish: Callable[[bytes, CodeType], CodeType]) -> None:
    sys.argv[:] = ["-m" if program.is_module else program.target, *program.arguments]
    path = os.path.join(os.getcwd(), program.target)
    if program.is_module:
        _run_module(program.target, sets_argv=True)
    elif _holds_main(path):
        _lead_path_with(path, is_needed=True)
        _run_module("__main__", sets_argv=False)
    else:
        _run_script(path, finish)


def _without_our_frames(trace: TracebackType | None) -> TracebackType | None:
    kept = []
    while trace is not None:
        kept += [] if is_ours(trace.tb_frame) else [trace]
        trace = trace.tb_next
    for each in reversed(kept):
        trace = TracebackType(trace, each.tb_frame, each.tb_lasti, each.tb_lineno)
    return trace


def _show_only_programs_frames(trace: TracebackType | None) -> None:
    """Python reports the error and picks the exit status. Only `-X dev` shows gpuarr's insides."""
    while trace is not None and trace.tb_frame.f_globals is globals():
        trace = trace.tb_next
    if not sys.flags.dev_mode:
        trace = _without_our_frames(trace)
    programs_hook = sys.excepthook

    def hook(kind: type[BaseException], error: BaseException, _: object) -> None:
        sys.excepthook = programs_hook
        sys.last_traceback = error.__traceback__ = trace
        _core.call_outermost(programs_hook, kind, error, trace)

    sys.excepthook = hook


def launch(program: Program, finish: Callable[[bytes, CodeType], CodeType]) -> None:
    """Run it as `__main__`. `finish` makes a script's code from its source and its plain code."""
    try:
        _start(program, finish)
    except SystemExit:
        raise
    except BaseException as error:
        _show_only_programs_frames(error.__traceback__)
        raise
