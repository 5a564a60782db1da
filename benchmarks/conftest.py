"""The options of `pytest benchmarks`, and its one table in place of pytest-benchmark's many."""

from fnmatch import fnmatch
from pathlib import Path

import pytest
import workloads
from libraries import LIBRARIES, PEERS
from report import Report

import gpuarr as ga

REPORT = pytest.StashKey[Report]()


def pytest_addoption(parser):
    option = parser.getgroup("gpuarr benchmarks").addoption
    option("--rows", default="*", help="names, groups or patterns, with commas (default: all)")
    option("--libraries", default="*", help=f"of {','.join(LIBRARIES)} (default: all installed)")
    option("--scale", type=float, help="of the large inputs (default: 1 on a GPU, else 0.01)")
    option("--seconds", type=float, default=0.1, help="of timed rounds a cell (default: 0.1)")
    option("--markdown", type=Path, help="also write the table to this file")
    option("--figures", type=Path, help="also write its figures to this JSON file, for plot.py")
    option("--no-first-calls", action="store_true", help="leave out the column of first calls")


def choose(config, option, candidates):
    """The keys of `candidates` that have a name which matches one of the option's patterns."""
    chosen = set()
    for pattern in config.getoption(option).split(","):
        found = {key for key, names in candidates.items() for n in names if fnmatch(n, pattern)}
        if not found:
            raise pytest.UsageError(f"{option}: {pattern!r} is none of {', '.join(candidates)}")
        chosen |= found
    return chosen


def chosen_workloads(config):
    rows = choose(config, "--rows", {w.name: [w.name, w.group] for w in workloads.WORKLOADS})
    return [workload for workload in workloads.WORKLOADS if workload.name in rows]


def chosen_libraries(config):
    names = choose(config, "--libraries", {name: [name] for name in LIBRARIES})
    return [name for name in LIBRARIES if name in names or name == "gpuarr"]


def pytest_configure(config):
    device = ga.default_device()
    scale = config.getoption("--scale")
    if scale is None:
        scale = 1 if device.kind == "cuda" else 0.01
    if not 0 < scale <= 1:
        raise pytest.UsageError(f"--scale must be above 0 and at most 1, not {scale}")
    # Refuse a misspelt name here, where it reads as a usage error.
    chosen_workloads(config)
    chosen_libraries(config)
    for option in ("--markdown", "--figures"):
        path = config.getoption(option)
        if path and not path.parent.is_dir():
            raise pytest.UsageError(f"{option}: there is no folder {path.parent}")
    workloads.set_scale(scale)
    config.option.benchmark_quiet = True
    config.stash[REPORT] = Report(device.name, scale)


def pytest_generate_tests(metafunc):
    chosen = chosen_workloads(metafunc.config)
    if "workload" in metafunc.fixturenames:
        metafunc.parametrize("workload", chosen, ids=[w.name for w in chosen], indirect=True)
    if "name" in metafunc.fixturenames:
        metafunc.parametrize("name", chosen_libraries(metafunc.config))


@pytest.fixture(scope="module")
def workload(request):
    """Its scope makes pytest finish one row before it starts the next."""
    return request.param


@pytest.fixture(scope="session")
def report(pytestconfig):
    return pytestconfig.stash[REPORT]


@pytest.fixture(scope="session")
def save(pytestconfig, report):
    """Writes the files that were asked for. Called as figures come, so that a cut loses none."""

    def write_files():
        for option, render in {"--markdown": report.markdown, "--figures": report.json}.items():
            if path := pytestconfig.getoption(option):
                path.write_text(render())

    yield write_files
    write_files()


@pytest.fixture(scope="session")
def libraries(pytestconfig, report):
    """The chosen libraries that work here, by name."""
    opened = {}
    for name in chosen_libraries(pytestconfig):
        try:
            opened[name] = LIBRARIES[name](ga.default_device())
            report.versions[name] = opened[name].version
        except Exception as error:
            if name not in PEERS:
                raise
            report.note_failure(f"{name} was left out", error)
    return opened


def pytest_report_teststatus(report):
    """Each row prints a line of its own, so cells that pass or are blank need no dots."""
    if report.when == "call" and not report.failed:
        return report.outcome, "", report.outcome.upper()
    return None


def pytest_terminal_summary(terminalreporter, config):
    report = config.stash[REPORT]
    if not report.versions:
        return
    terminalreporter.section("gpuarr benchmarks")
    terminalreporter.write_line(report.text())
