"""The command `python -m gpuarr run`."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence

from gpuarr._run import _switch
from gpuarr._run._check import CHECK_VARIABLE
from gpuarr._run._launching import Program, launch
from gpuarr._run._rewriting import rewrite

# By hand, since all after the program's name is the program's, and argparse is slow to import.
_USAGE = "usage: python -m gpuarr run [-h] [--check] [--report] (script | -m module) [argument ...]"
_HELP = f"""{_USAGE}

Run a NumPy program as it is. Its own code gets gpuarr for numpy; libraries keep NumPy.

options:
  -h, --help  show this help message and exit
  --check     run it on NumPy too, with the same random numbers, and show the first printed
              result that differs; the exit status is 0 if they agree, 1 if not, 2 if unknown
  --report    end with where the time went, line by line
  -m module   run a module, as `python -m` does"""


def _refuse(reason: str) -> SystemExit:
    print(f"{_USAGE}\npython -m gpuarr run: error: {reason}", file=sys.stderr)
    return SystemExit(2)


def _parse(arguments: Sequence[str]) -> tuple[set[str], Program]:
    options: set[str] = set()
    words = iter(arguments)
    for word in words:
        if word in ("-h", "--help"):
            print(_HELP)
            raise SystemExit(0)
        elif word in ("--check", "--report"):
            options.add(word)
        elif word.startswith("-m") or word == "--":
            if target := word[2:] or next(words, ""):
                return options, Program(target, word != "--", list(words))
        elif word.startswith("-"):
            raise _refuse(f"unknown option {word}; Python's own go before -m gpuarr")
        else:
            return options, Program(word, False, list(words))
    raise _refuse("name a script, or a module after -m")


def _check(program: Program, options: set[str]) -> int:
    from gpuarr._run._check._verdict import check

    if not program.is_module and not os.path.exists(program.target):
        raise _refuse(f"there is no file {program.target!r}")
    return check(program, sorted(options - {"--check"}))


def _is_checks_run_on_numpy() -> bool:
    """Prepares this process, if a check has started it."""
    if (folder := os.environ.pop(CHECK_VARIABLE, None)) is None:
        return False
    from gpuarr._run._check._inside import prepare

    return not prepare(folder)


def main(arguments: Sequence[str]) -> int:
    options, program = _parse(arguments)
    if "--check" in options:
        return _check(program, options)
    if "--report" in options:
        from gpuarr._run import _report

        _report.start()
    if _is_checks_run_on_numpy():
        launch(program, lambda _, code: code)
    else:
        package = program.target.partition(".")[0]
        is_own = program.is_module and package not in ("gpuarr", "numpy")
        _switch.turn_on([package] if is_own else [])
        launch(program, rewrite)
    return 0
