"""Times each workload on each library, gpuarr first, and then checks gpuarr's result."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass, field

import first_calls
import pytest
import sweep
import workloads
from checks import check
from libraries import PEERS

import gpuarr as ga

MIN_ROUNDS = 3
MAX_ROUNDS = 100
MEMORY_BOUND_GROUPS = ("single", "program", "draw")

# A peer's warnings are not ours to mend, and must not become its failure.
pytestmark = pytest.mark.filterwarnings("ignore")


@dataclass
class Row:
    inputs: tuple
    results: dict = field(default_factory=dict)  # gpuarr's and NumPy's, on the host


@pytest.fixture(scope="module")
def row(workload):
    return Row(workload.inputs())


def timed(call):
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def measure(request, library, workload, inputs):
    """The median time of a workload in seconds, and its result."""
    budget = request.config.getoption("--seconds")
    call = library.prepare(workload, inputs)
    seconds, result = timed(call)
    if not library.compiles and seconds > budget:
        return seconds, result
    library.warm_up(call)
    # A round holds the last one's result, so this one, too, warms a pool up to hold two.
    seconds = timed(call)[0]
    del result
    benchmark = request.getfixturevalue("benchmark")
    benchmark.group = workload.name
    rounds = min(max(round(budget / seconds), MIN_ROUNDS), MAX_ROUNDS)
    result = benchmark.pedantic(call, rounds=rounds)
    return (seconds if benchmark.disabled else benchmark.stats["median"]), result


def test_copy_bandwidth(report):
    array = sweep.filled("f8", workloads.scaled(workloads.N))
    report.copy_bandwidth = 2 * array.nbytes / sweep.seconds(array.copy)
    assert ga.array_equal(array.copy(), array)


def test_time(request, report, libraries, workload, row, name):
    library = libraries.get(name)
    if library is None or not library.takes(workload):
        pytest.skip("this library does not run this row")
    if name != "gpuarr" and "gpuarr" not in row.results:
        pytest.skip("gpuarr has no time to compare with")
    try:
        seconds, result = measure(request, library, workload, row.inputs)
    except Exception as error:
        if name not in PEERS:
            raise
        report.note_failure(f"{name} failed on {workload.name}", error)
    else:
        report.times.setdefault(workload.name, {})[name] = seconds * 1000
        if name not in PEERS:
            row.results[name] = ga.asnumpy(result) if isinstance(result, ga.ndarray) else result
        del result
    library.free_memory()


def test_result(capsys, report, save, workload, row):
    if "gpuarr" not in row.results:
        pytest.skip("gpuarr did not run this row")
    if workload.group in MEMORY_BOUND_GROUPS:
        arrays = [*row.inputs, row.results["gpuarr"]]
        report.least_bytes[workload.name] = sum(array.nbytes for array in arrays)
    try:
        check(workload, row.inputs, row.results["gpuarr"], row.results.get("numpy"))
    except AssertionError:
        report.wrong.append(workload.name)
        raise
    finally:
        save()
        with capsys.disabled():
            print(f"\n{report.progress(workload.name)}", end="", flush=True)


def test_first_calls(pytestconfig, report, save):
    if pytestconfig.getoption("--no-first-calls") or not report.times:
        pytest.skip("no first call is asked for")
    ga.free_memory()
    command = [sys.executable, first_calls.__file__, f"--scale={report.scale}", *report.times]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        for line in process.stdout:
            row, milliseconds, *_ = line.split()
            report.first_calls[row] = float(milliseconds)
            save()
    assert report.first_calls.keys() == report.times.keys()
