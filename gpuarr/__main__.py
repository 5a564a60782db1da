"""The command line: python -m gpuarr run | info | demo | warm | gram."""

import sys
from collections.abc import Sequence


def _run_own_command(arguments: Sequence[str]) -> int:
    import argparse

    from gpuarr import DeviceError, __version__
    from gpuarr._diagnostics import _demo, _info, _warm
    from gpuarr.pairwise import _cli as _gram

    parser = argparse.ArgumentParser(
        prog="python -m gpuarr", description="Check, try and use gpuarr."
    )
    parser.add_argument("--version", action="version", version=f"gpuarr {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("run", help="run a NumPy script or module, unchanged, on gpuarr")
    for name, run, summary in (
        ("info", _info.main, "say what was found, what is missing and how to mend it"),
        ("demo", _demo.main, "check and time a few computations against NumPy"),
        ("warm", _warm.main, "fill the kernel cache, as for a container's image"),
    ):
        commands.add_parser(name, help=summary, description=summary).set_defaults(run=run)
    summary = "write the Gram matrix of a file of vectors, which may be larger than memory"
    _gram.add_arguments(commands.add_parser("gram", help=summary, description=summary))
    options = parser.parse_args(arguments)
    try:
        status: int = _gram.main(options) if options.command == "gram" else options.run()
    except (DeviceError, MemoryError, ValueError) as error:
        print(f"gpuarr {options.command}: {error}", file=sys.stderr)
        return 1
    return status


def main(arguments: Sequence[str]) -> int:
    """A user's program should not wait for the imports of the other commands."""
    if arguments and arguments[0] == "run":
        from gpuarr._run import _cli

        return _cli.main(arguments[1:])
    return _run_own_command(arguments)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
