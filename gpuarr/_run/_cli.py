"""The command `python -m gpuarr run`."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from gpuarr._run import _sides, _switch
from gpuarr._run._launching import Program, launch
from gpuarr._run._rewriting import rewrite

# By hand, since all after the program's name is the program's, and argparse is slow to import.
_USAGE = "usage: python -m gpuarr run [-h] (script | -m module) [argument ...]"
_HELP = f"""{_USAGE}

Run a NumPy program as it is. Its own code gets gpuarr for numpy; libraries keep NumPy.

options:
  -h, --help  show this help message and exit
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
        elif word.startswith("-m") or word == "--":
            if target := word[2:] or next(words, ""):
                return options, Program(target, word != "--", list(words))
        elif word.startswith("-"):
            raise _refuse(f"unknown option {word}; Python's own go before -m gpuarr")
        else:
            return options, Program(word, False, list(words))
    raise _refuse("name a script, or a module after -m")


def main(arguments: Sequence[str]) -> int:
    _, program = _parse(arguments)
    package = program.target.partition(".")[0]
    if program.is_module and package not in ("gpuarr", "numpy"):
        _sides.own_packages.add(package)
    _switch.turn_on()
    launch(program, rewrite)
    return 0
