"""Times a small script from a new process to its end, with an empty kernel cache and a warm one.

usage: python benchmarks/startup.py [--rounds 2] [--stages]
"""

import argparse
import ast
import importlib.util
import os
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

from report import in_markdown, number

TARGETS = {"empty": 2, "warm": 1.5}  # CuPy's time over gpuarr's
CACHE_VARIABLES = ("GPUARR_CACHE_DIR", "CUPY_CACHE_DIR", "CUDA_CACHE_PATH")

SCRIPT = [
    "import numpy as np",
    "import {library} as xp",
    "host = np.linspace(0, 1, 4_000_000).reshape(2000, 2000)",
    "a = xp.asarray(host)",
    "total = float(xp.sum(xp.exp(a + a * 2)))",
    "product = xp.asnumpy(a @ a)",
    "assert abs(total / host.size / (np.expm1(3) / 3) - 1) < 1e-5",
    "assert abs(product[5, 7] / (host[5] * host[:, 7]).sum() - 1) < 1e-9",
]

# Notes when the calls inside the first upload begin and end, on whichever thread.
SPY = """
def spy(module, name):
    real = getattr(module, name)
    def call(*arguments):
        start = clock()
        result = real(*arguments)
        spans.setdefault(name, (start, clock()))
        return result
    setattr(module, name, call)
for name in ("cuda_count", "open_cuda", "start_compiling"):
    spy(xp._core, name)
spy(xp._runtime._devices, "load_namespace")
"""
SPIED = {
    "cuda_count": "cuInit",
    "open_cuda": "the context",
    "load_namespace": "meanwhile, the rest of gpuarr's import",
    "start_compiling": "meanwhile, finding and loading NVRTC",
}


def script(library):
    return "\n".join(SCRIPT).format(library=library)


def staged_script():
    """gpuarr's script, which also prints the time before its first line and after each."""
    lines = ["from time import perf_counter as clock", "spans, marks = {}, [clock()]"]
    for line in script("gpuarr").splitlines():
        lines += [line, "marks.append(clock())"]
        if line.endswith("as xp"):
            lines.append(SPY)
    return "\n".join([*lines, "print([marks, spans])"])


class Runner:
    """Runs scripts with their bytecode kept, as installing a package with pip keeps it."""

    def __init__(self, folder):
        self.folder = folder
        self.environment = {**os.environ, "PYTHONPYCACHEPREFIX": str(Path(folder, "bytecode"))}
        self.environment.pop("PYTHONDONTWRITEBYTECODE", None)

    def run(self, code, caches):
        """When the process was started, when it had ended, and what it printed."""
        folders = {name: str(Path(caches, name)) for name in CACHE_VARIABLES}
        environment = self.environment | folders
        start = time.perf_counter()
        output = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
        return start, time.perf_counter(), output

    def run_twice(self, code):
        """The outcomes with new kernel caches, and then with what that run left in them."""
        caches = tempfile.mkdtemp(dir=self.folder)
        return {state: self.run(code, caches) for state in TARGETS}


def median_times(runner, library, rounds):
    code = script(library)
    runner.run(code, Path(runner.folder, library))  # for the bytecode and the system's file cache
    outcomes = [runner.run_twice(code) for _ in range(rounds)]
    return {
        state: statistics.median(outcome[state][1] - outcome[state][0] for outcome in outcomes)
        for state in TARGETS
    }


def comparison(times):
    has_peer = "cupy" in times
    table = [["kernel cache", *(f"{name}, s" for name in times), *["cupy/ga", "target"] * has_peer]]
    for state, target in TARGETS.items():
        values = [seconds[state] for seconds in times.values()]
        if has_peer:
            values += [times["cupy"][state] / times["gpuarr"][state], target]
        table.append([state, *map(number, values)])
    return table


def stages(start, end, output):
    """The seconds of each stage. On Linux all processes share the clock."""
    marks, spans = ast.literal_eval(output)
    names = ["starting Python", *(f"`{line[:45]}`" for line in script("gpuarr").splitlines())]
    found = {}
    for name, (first, last) in zip([*names, "exiting"], pairwise([start, *marks, end])):
        found[name] = last - first
        for call, (begun, ended) in spans.items():
            if first <= begun < last:
                found[f"- {SPIED[call]}"] = ended - begun
    return found | {"in all": end - start}


def stage_table(runner):
    columns = [stages(*outcome) for outcome in runner.run_twice(staged_script()).values()]
    rows = [[name, *(number(1000 * column[name]) for column in columns)] for name in columns[0]]
    return [["gpuarr's stage", *(f"{state} cache, ms" for state in TARGETS)], *rows]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rounds", type=int, default=2, help="to take a median of (default: 2)")
    parser.add_argument("--stages", action="store_true", help="also show where gpuarr's time goes")
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error(f"--rounds must be at least 1, not {arguments.rounds}")
    with tempfile.TemporaryDirectory() as folder:
        runner = Runner(folder)
        times = {"gpuarr": median_times(runner, "gpuarr", arguments.rounds)}
        if arguments.stages:
            print(*in_markdown(stage_table(runner)), "", sep="\n", flush=True)
        if importlib.util.find_spec("cupy") and os.environ.get("GPUARR_DEVICE") != "cpu":
            times["cupy"] = median_times(runner, "cupy", arguments.rounds)
        print(*in_markdown(comparison(times)), sep="\n")


if __name__ == "__main__":
    main()
