"""The benchmarks run and catch a wrong result, and the README's recipe for timing times work."""

import json
import os
import re

import numpy as np
import pytest
from support import ON_STANDIN, ROOT, assert_same, run_python

import gpuarr as ga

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


def run_script(name, *arguments, before=""):
    """Runs a script of the benchmarks' folder."""
    arguments = [name, *map(str, arguments)]
    return run_python(
        f"import sys\n{before}\nsys.path.insert(0, {BENCHMARKS[0]!r})\nsys.argv = {arguments}\n"
        f"import {name}\nsys.exit({name}.main())",
        env={"GPUARR_SMALL": None},
    )


def table_in(text):
    """The cells of a Markdown table, by row and heading."""
    lines = [line[2:-2].split(" | ") for line in text.splitlines() if line.startswith("| ")]
    return {label: dict(zip(lines[0][1:], cells)) for label, *cells in lines[2:]}


def test_the_table_has_each_row_and_its_figures_are_saved(tmp_path):
    table, figures = tmp_path / "table.md", tmp_path / "figures.json"
    rows = "add,sum_axis0,matmul_i32_4000,nbody,sort_1e7,uniform,upload,download"
    options = [f"--rows={rows}", "--libraries=numpy", f"--markdown={table}", f"--figures={figures}"]
    done = run_pytest(*BENCHMARKS, *options)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Name (time in" not in done.stdout
    cells, saved = table_in(table.read_text()), json.loads(figures.read_text())
    assert len(cells) == 8
    assert all(float(row["first call"]) > 0 for row in cells.values())
    for name in ("add", "sum_axis0", "sort_1e7", "uniform"):
        ours, numpy, ratio = (float(cells[name][key]) for key in ("gpuarr", "numpy", "numpy/ga"))
        assert ratio == pytest.approx(numpy / ours, rel=0.02)
    for name in ("matmul_i32_4000", "nbody", "upload_800MB", "download_800MB"):
        assert cells[name]["numpy"] == cells[name]["% of limit"] == ""
    bandwidth = 3 * 8 * 10_000 / (saved["times"]["add"]["gpuarr"] / 1000)
    share = 100 * bandwidth / saved["copy_bandwidth"]
    assert float(cells["add"]["% of limit"]) == pytest.approx(share, rel=0.01)


FIGURES = {
    "device": "a card",
    "scale": 1,
    "versions": dict.fromkeys(["gpuarr", "numpy", "cupy", "torch"], "1"),
    "times": {
        "add": {"gpuarr": 1, "numpy": 300, "cupy": 2, "torch": 0.98},
        "nbody": {"gpuarr": 1, "cupy": 1.25},
        "element_recurrence": {"gpuarr": 2, "numpy": 1, "torch": 20},
    },
    "first_calls": {"add": 90, "nbody": 700},
}


def test_the_report_lists_the_rows_that_lose_and_every_row_has_a_target():
    done = run_python(f"""
        import sys
        sys.path.insert(0, {BENCHMARKS[0]!r})
        import report, targets, workloads
        large = {{row.name for row in workloads.WORKLOADS if row.group != "small"}}
        assert targets.TARGETS.keys() == large
        print(*report.Report(**{FIGURES}).losses(), sep="\\n")
    """)
    assert done.stdout.splitlines() == [
        "Under the target: nbody (1.25).",
        "Slower than the fastest peer: add (0.98).",
        "Slower than NumPy: element_recurrence (0.5).",
        "First call over 500 ms: nbody (700).",
    ], done.stderr


def test_the_plot_is_drawn_from_saved_figures(tmp_path):
    pytest.importorskip("matplotlib")
    (tmp_path / "figures.json").write_text(json.dumps(FIGURES))
    done = run_script("plot", tmp_path / "figures.json", tmp_path / "plot.svg")
    assert done.returncode == 0, done.stderr
    picture = (tmp_path / "plot.svg").read_text()
    assert all(f"<!-- {label} -->" in picture for label in [*FIGURES["times"], "torch", "target"])


@pytest.mark.skipif(ON_STANDIN, reason="it hands PTX to the driver")
def test_the_host_s_costs_are_measured():
    done = run_script("host", "--steps=40")
    assert done.returncode == 0, done.stderr
    assert float(table_in(done.stdout)["recording `a + b`"]["µs"]) > 0
    assert "A loop of 40 steps" in done.stdout


def test_a_wrong_result_fails_the_run_and_a_broken_peer_does_not():
    before = (
        "import sys, gpuarr\ngpuarr.exp = gpuarr.expm1\nsys.modules['cupy'] = sys.modules['sys']"
    )
    options = ["--rows=add,exp,gram_gaussian", "--libraries=cupy", "--no-first-calls"]
    done = run_pytest(*BENCHMARKS, *options, before=before)
    assert "2 failed" in done.stdout, done.stdout + done.stderr
    assert re.findall(r"^(\w+) \(WRONG\) ", done.stdout, re.MULTILINE) == ["exp", "gram_gaussian"]
    assert "cupy was left out" in done.stdout


def run_speedups(*arguments, before=""):
    sizes = ["--max-length=1e3", "--max-side=30", "--seconds=0"]
    return run_script("speedups", *sizes, *arguments, before=before)


def test_the_speedups_have_every_size_and_catch_a_wrong_result(tmp_path):
    table = tmp_path / "table.md"
    done = run_speedups(f"--markdown={table}", before="import gpuarr; gpuarr.exp = gpuarr.expm1")
    assert done.returncode == 1, done.stdout + done.stderr
    wrong = [f"exp at {length}" for length in (1, 10, 100, 1000)]
    assert re.findall(r"^WRONG: (.*?):", done.stdout, re.MULTILINE) == wrong, done.stderr
    text = table.read_text()
    for row in ("iamin", "matmul int32", "inverse", "poisson"):
        cells = r" [\d.]+ / [\d.]+ \|" * 4
        assert re.search(rf"^\| {row} \|{cells} \w+ / \w+ \| \S+ \|$", text, re.MULTILINE)


def test_the_cost_of_run_is_measured():
    done = run_script("gates", "--rows=dijkstra", "--seconds=0")
    assert done.returncode == 0 and "| dijkstra |" in done.stdout, done.stderr


def test_small_programs_run_on_the_host_and_a_wrong_result_is_caught():
    before = "import gpuarr; gpuarr.minimum = gpuarr.maximum"
    done = run_script("small", "--rows=dijkstra,knapsack", "--seconds=0", before=before)
    assert done.returncode == 1, done.stdout + done.stderr
    cells = table_in(done.stdout)
    assert cells["dijkstra"]["verdict"].startswith("WRONG"), done.stderr
    assert cells["knapsack"]["verdict"] in ("met", "missed")
    assert int(cells["knapsack"]["host ops"]) > int(cells["knapsack"]["launches"])


@pytest.mark.standin
@pytest.mark.parametrize(
    "name", ["euler_volumes", "maxwell_fdtd", "shallow_water", "wireworld", "denoising_descent"]
)
def test_the_solvers_give_numpy_s_results(name, monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS[0])
    import solvers
    from step_rows import arrays_in, inputs_of, row_named

    monkeypatch.setattr(solvers, "STEPS", 3)
    row = row_named(name)
    inputs = inputs_of(row, 400)
    arrays = [ga.array(host) for host in inputs]
    results = arrays_in(row.run(ga, *arrays)), arrays_in(row.run(np, *inputs))
    for got, want in zip(*results, strict=True):
        np.testing.assert_allclose(got.get(), want, rtol=0, atol=1e-5, equal_nan=False, strict=True)
    for array, host in zip(arrays, inputs, strict=True):
        assert_same(array, host)


def test_steps_are_timed_and_profiled_and_a_wrong_result_is_caught(tmp_path):
    before = "import gpuarr; gpuarr.maximum = gpuarr.minimum; sys.modules['cupy'] = None"
    options = ["--rows=euler,water", "--peers=cupy", "--elements=400", "--seconds=0", "--profile"]
    done = run_script("steps", *options, f"--json={tmp_path / 'steps.json'}", before=before)
    assert done.returncode == 1, done.stdout + done.stderr
    cells = table_in(done.stdout)
    assert cells["euler_volumes"]["verdict"].startswith("WRONG"), done.stderr
    assert cells["shallow_water"]["verdict"] in ("met", "missed")
    assert cells["shallow_water"]["cupy"] == "" and "shallow_water: cupy failed" in done.stdout
    water = json.loads((tmp_path / "steps.json").read_text())["rows"][1]
    assert float(cells["shallow_water"]["gpuarr"]) == pytest.approx(water["times"]["gpuarr"], 0.01)
    assert water["host_time"] > 0 and "the call without the wait" in done.stdout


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


@pytest.mark.standin
def test_overlap_is_timed_beside_its_absence():
    done = run_script("overlap", "--batches=3", "--rows=300", "--columns=32")
    assert done.returncode == 0, done.stderr
    assert re.findall(r"(?m)^(\w+) overlap +[\d.]+ ms$", done.stdout) == ["without", "with"]


def test_scipys_jobs_are_timed_and_a_wrong_result_is_caught():
    before = "import gpuarr; gpuarr.hypot = gpuarr.add"
    options = ["--rows=edge,label,spmv", "--scale=0.002", "--seconds=0"]
    done = run_script("science", *options, before=before)
    assert done.returncode == 1, done.stdout + done.stderr
    wrong = [name for name, row in table_in(done.stdout).items() if "WRONG" in row["verdict"]]
    assert (len(table_in(done.stdout)), wrong) == (3, ["edge_strength"]), done.stderr
