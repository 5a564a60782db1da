"""Running a program's files under `python -m gpuarr run`, and under plain Python."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

from support import ON_STANDIN

import gpuarr as ga


def write(folder, **files):
    """Each name is a module's, with two underscores for a folder's slash."""
    for name, text in files.items():
        path = folder / f"{name.replace('__', '/', name.count('__') % 2)}.py"
        path.parent.mkdir(exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"))


def python(folder, *words, given="", **variables):
    folders = [Path(ga.__file__).parents[1], variables.pop("installed", None)]
    if ON_STANDIN:  # workers need it too
        (start := folder / "start-packages").mkdir(exist_ok=True)
        write(start, sitecustomize="import standin; standin.install()")
        folders += [start, Path(__file__).parent]
    environment = {
        **os.environ,
        "PYTHONPATH": os.pathsep.join(str(each) for each in folders if each),
        "GPUARR_DEVICE": str(ga.default_device()),
        "MPLBACKEND": "Agg",
        **variables,
    }
    return subprocess.run(
        [sys.executable, *map(str, words)],
        cwd=folder,
        env=environment,
        input=given,
        timeout=300,
        capture_output=True,
        text=True,
        check=False,
    )


def run(folder, *words, **options):
    return python(folder, "-m", "gpuarr", "run", *words, **options)


def outcome(process):
    return process.returncode, process.stdout, process.stderr


def assert_as_under_python(folder, *words, **options):
    """Returns the process that ran on gpuarr."""
    __tracebackhide__ = True
    ours = run(folder, *words, **options)
    assert outcome(ours) == outcome(python(folder, *words, **options))
    return ours


def assert_passes(folder, code, **options):
    """The script must run to its end quietly. It can ask `is_ours(x)`."""
    __tracebackhide__ = True
    helper = "import gpuarr as ga\ndef is_ours(x): return isinstance(x, ga.ndarray)\n"
    write(folder, script=f"{helper}{textwrap.dedent(code)}\nprint('end')")
    done = run(folder, "script.py", **options)
    assert outcome(done) == (0, "end\n", ""), done.stderr
