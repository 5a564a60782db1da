"""Times each workload on each library, gpuarr first, and then checks gpuarr's result."""

import time
from dataclasses import dataclass, field

import pytest
from checks import check
from libraries import PEERS

import gpuarr as ga

MIN_ROUNDS = 3
MAX_ROUNDS = 200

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
    # A round holds the last one's result, so this one, too, warms a pool up to hold two.
    seconds = timed(call)[0]
    del result
    benchmark = request.getfixturevalue("benchmark")
    benchmark.group = workload.name
    rounds = min(max(round(budget / seconds), MIN_ROUNDS), MAX_ROUNDS)
    result = benchmark.pedantic(call, rounds=rounds)
    return (seconds if benchmark.disabled else benchmark.stats["median"]), result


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
        report.times[workload.name][name] = seconds * 1000
        if name not in PEERS:
            row.results[name] = ga.asnumpy(result) if isinstance(result, ga.ndarray) else result
        del result
    library.free_memory()


def test_result(capsys, report, workload, row):
    if "gpuarr" not in row.results:
        pytest.skip("gpuarr did not run this row")
    try:
        check(workload, row.inputs, row.results["gpuarr"], row.results.get("numpy"))
    except AssertionError:
        report.wrong.add(workload.name)
        raise
    finally:
        with capsys.disabled():
            print(f"\n{report.progress(workload.name)}", end="", flush=True)
