"""The benchmarks run and catch a wrong result, and the README's recipe for timing times work."""

import os
import re
from pathlib import Path

import pytest
from support import run_python

ROOT = Path(__file__).parents[1]
BENCHMARKS = [str(ROOT / "benchmarks"), "--scale=1e-4", "--seconds=0.001"]

# Wraps the fixture's own call, to count the launches in each of its rounds.
COUNTING_CONFTEST = """
import pytest
from pytest_benchmark.fixture import BenchmarkFixture

import gpuarr as ga


@pytest.fixture(autouse=True)
def every_round_launches(monkeypatch):
    launches = []
    real = BenchmarkFixture.__call__

    def call(self, function):
        def counting():
            before = ga.stats()["launches"]
            result = function()
            launches.append(ga.stats()["launches"] - before)
            return result

        return real(self, counting)

    monkeypatch.setattr(BenchmarkFixture, "__call__", call)
    yield
    assert len(launches) >= 5
    assert min(launches) > 0, "a round launched nothing"
"""


def run_pytest(*arguments, before=""):
    arguments = ["-q", "-p", "no:cacheprovider", *map(str, arguments)]
    code = f"{before}\nimport pytest\nraise SystemExit(pytest.main({arguments}))"
    # pytest-benchmark turns itself off in what it takes for a worker of xdist.
    return run_python(code, env={name: None for name in os.environ if "XDIST" in name})


def test_the_table_has_each_row_or_says_what_is_missing(tmp_path):
    table = tmp_path / "table.md"
    rows = "add,sum_axis0,matmul_i32_4000,nbody,sort_1e7,uniform,upload,download"
    done = run_pytest(*BENCHMARKS, f"--rows={rows}", "--libraries=numpy", f"--markdown={table}")
    assert done.returncode == 0, done.stdout + done.stderr
    text = table.read_text()
    assert text.startswith("| row | gpuarr | numpy | numpy/ga |")
    for row in ("add", "sum_axis0"):
        cells = re.search(rf"^\| {row} \| (\S+) \| (\S+) \| (\S+) \|$", text, re.MULTILINE)
        ours, numpy, ratio = map(float, cells.groups())
        assert ratio == pytest.approx(numpy / ours, rel=0.02)
    for row in ("matmul_i32_4000", "nbody", "upload_800MB", "download_800MB"):
        assert re.search(rf"^\| {row} \| \S+ \|  \|  \|$", text, re.MULTILINE)
    for row in ("sort_1e7", "uniform"):
        assert re.search(rf"^\| {row} \||^- Not in gpuarr yet:.* {row} ", text, re.MULTILINE)
    assert "Name (time in" not in done.stdout


def test_a_wrong_result_fails_the_run_and_a_broken_peer_does_not():
    before = (
        "import sys, gpuarr\ngpuarr.exp = gpuarr.expm1\nsys.modules['cupy'] = sys.modules['sys']"
    )
    done = run_pytest(
        *BENCHMARKS, "--rows=add,exp,gram_gaussian", "--libraries=cupy", before=before
    )
    assert "2 failed" in done.stdout, done.stdout + done.stderr
    assert re.findall(r"^(\w+) \(WRONG\) ", done.stdout, re.MULTILINE) == ["exp", "gram_gaussian"]
    assert "cupy was left out" in done.stdout


def run_speedups(*arguments, before=""):
    arguments = ["speedups", "--max-length=1e3", "--max-side=30", "--seconds=0", *arguments]
    return run_python(
        f"import sys\n{before}\nsys.path.insert(0, {BENCHMARKS[0]!r})\nsys.argv = {arguments}\n"
        "import speedups\nsys.exit(speedups.main())"
    )


def test_the_speedups_have_every_size_and_catch_a_wrong_result(tmp_path):
    table = tmp_path / "table.md"
    done = run_speedups(f"--markdown={table}", before="import gpuarr; gpuarr.exp = gpuarr.expm1")
    assert done.returncode == 1, done.stdout + done.stderr
    assert re.findall(r"^WRONG: (.*?):", done.stdout, re.MULTILINE) == ["exp at 1000"], done.stderr
    text = table.read_text()
    for row, sizes in {"iamin": 1, "matmul int32": 2, "inverse": 2, "poisson": 1}.items():
        cells = r" [\d.]+ / [\d.]+ \|" * sizes
        assert re.search(rf"^\| {row} \|{cells} \w+ / \w+ \| \S+ \|$", text, re.MULTILINE)


def readme_recipe():
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    (recipe,) = [block for block in blocks if "def test_my_code(benchmark)" in block]
    return recipe


def run_recipe(folder, recipe):
    (folder / "conftest.py").write_text(COUNTING_CONFTEST)
    (folder / "test_recipe.py").write_text(recipe)
    return run_pytest(folder, "--benchmark-max-time=0.01")


def test_the_readme_s_recipe_launches_work_in_every_round(tmp_path):
    done = run_recipe(tmp_path, readme_recipe())
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_recipe_would_time_nothing_without_its_wait(tmp_path):
    done = run_recipe(tmp_path, readme_recipe().replace("ga.wait(", "("))
    assert "AssertionError: a round launched nothing" in done.stdout, done.stdout + done.stderr
