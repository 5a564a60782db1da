"""benchmarks/namespace.py covers the namespace, and survives its rows."""

import json
import re
import runpy

from support import ROOT, run_python

TABLE = runpy.run_path(str(ROOT / "benchmarks" / "namespace_calls.py"))


def run_benchmark(folder, *arguments, calls=None):
    arguments = ["--peer=numpy", "--sizes=3000", "--seconds=0", "--processes=1", *arguments]
    code = f"""
        import sys
        sys.path.insert(0, {str(ROOT / "benchmarks")!r})
        sys.argv[1:] = {[*arguments, f"--json={folder / 'figures.json'}"]}
        import namespace
        namespace.CALLS.update({calls or {}})
        sys.exit(namespace.main())
    """
    done = run_python(code, env={"GPUARR_DEVICE": "cpu"})
    assert "Median times" in done.stdout, done.stderr
    return done, json.loads((folder / "figures.json").read_text())["rows"]


def test_every_device_function_has_a_row_or_a_reason():
    page = (ROOT / "docs" / "reference" / "coverage.md").read_text()
    sections = dict(re.findall(r"## (\S+)\n\nDevice: `([^`]*)`", page))
    wanted = sections["numpy"].split()
    for title in "linalg", "fft", "random", "random.Generator":
        wanted += [f"{title}.{name}" for name in sections[title].split()]
    listed = [*TABLE["CALLS"], *" ".join(TABLE["LEFT_OUT"].values()).split()]
    assert set(listed) == set(wanted)
    assert len(listed) == len(wanted)


def test_every_row_agrees_with_numpy_and_is_timed(tmp_path):
    done, rows = run_benchmark(tmp_path)
    assert done.returncode == 0, done.stdout
    assert rows.keys() == TABLE["CALLS"].keys()
    timed = sum("times" in row for row in rows.values())
    assert timed == sum("lacking" not in row for row in rows.values()) > 350
    assert f"| 3,000 | {timed} |" in done.stdout


def test_a_row_that_raises_dies_or_differs_costs_no_other(tmp_path):
    calls = {"log10": "x, y, x, y", "log1p": "__import__('os')._exit(1)"}
    calls["log2"] = "x + len(xp.__name__)"
    done, rows = run_benchmark(tmp_path, "--rows=log1,log2,logspace", calls=calls)
    assert done.returncode == 1
    assert "`log10` failed: gpuarr: TypeError" in done.stdout
    assert "`log1p` failed: its process died" in done.stdout
    assert "`log2` differs: at 3000: other values" in done.stdout
    assert rows["logspace"].keys() == {"times", "work"}
