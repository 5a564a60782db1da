"""What `python -m gpuarr run` adds to small programs, against changing their import.

usage: python benchmarks/gates.py [--rows NAME,...] [--seconds 0.5] [--report]
"""

import argparse
import time
from functools import partial
from pathlib import Path

from report import in_markdown, number, processor

import gpuarr as ga
from gpuarr._run import _gates as _gates
from gpuarr._run import _report
from gpuarr._run._rewriting import rewrite

# Where a gate costs most: beside Python's own arithmetic and calls.
WITHOUT_ARRAYS = b"""
@program("", tuple)
def python_floats(xp, x=0.1, y=0.2, z=0.3, dt=1e-4):
    for _ in range(20_000):
        x, y, z = x + dt * 10 * (y - x), y + dt * (x * (28 - z) - y), z + dt * (x * y - 2.6 * z)

@program("", tuple)
def python_calls(xp):
    def fibonacci(n):
        return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)
    fibonacci(21)
"""


def programs(is_rewritten):
    path = Path(__file__).with_name("small_programs.py")
    source = path.read_bytes() + WITHOUT_ARRAYS
    code = compile(source, path, "exec")
    names = {"__name__": "__main__"}
    exec(rewrite(source, code) if is_rewritten else code, names)
    return names["PROGRAMS"]


def best_milliseconds(calls, budget):
    times = [[] for _ in calls]
    while len(times[0]) < 3 or sum(map(sum, times)) < budget * len(calls):
        for call, own in zip(calls, times, strict=True):
            start = time.perf_counter()
            ga.wait(call())
            own.append(time.perf_counter() - start)
    return [1000 * min(own) for own in times]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rows", default="", help="parts of names, with commas between them")
    parser.add_argument("--seconds", type=float, default=0.5, help="of rounds for each time")
    parser.add_argument("--report", action="store_true", help="with the accounts of run --report")
    options = parser.parse_args()
    if options.report:
        _report.start()
    table = [["program", "import changed", "under run", "ratio"]]
    for pair in zip(programs(False), programs(True), strict=True):
        if any(part in pair[0].name for part in options.rows.split(",")):
            arrays = [ga.asarray(host) for host in pair[0].inputs()]
            calls = [partial(each.run, ga, *arrays) for each in pair]
            plain, gated = best_milliseconds(calls, options.seconds)
            table.append([pair[0].name, *map(number, [plain, gated, gated / plain])])
    print(*in_markdown(table), sep="\n")
    print(f"\nBest times in ms. Device: {ga.default_device().name}. Host: {processor()}.")


if __name__ == "__main__":
    main()
