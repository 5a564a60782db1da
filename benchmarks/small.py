"""Small work and loops over elements, against NumPy.

usage: python benchmarks/small.py [--rows NAME,...] [--seconds 0.25]
"""

import argparse
import statistics
import sys
import time
from functools import partial

import numpy as np
from checks import check_values
from report import in_markdown, number, processor
from small_programs import PROGRAMS
from workloads import WORKLOADS

import gpuarr as ga

MIN_ROUNDS = 3
GROUPS = {"small": "small work", "loops": "loops"}
ROWS = [row for row in (*WORKLOADS, *PROGRAMS) if row.group in GROUPS]

# NumPy's time over gpuarr's, on an H100.
TARGETS = {
    "loop_1000_steps": 2.5,
    "logistic_200_steps": 2.5,
    "readback_200_times": 1,
    "matmul_100_x200": 8,
    "forward_substitution": 0.9,
    "jacobi_300_steps": 1.5,
    "element_recurrence": 0.9,
    "wave_small": 1.5,
    "three_vectors": 1.2,
    "edit_distance": 0.9,
    "kalman_filter": 1,
    "gauss_with_pivoting": 1,
    "metropolis": 1.2,
} | {row.name: 1 / 1.5 for row in ROWS if row.group == "loops"}


def milliseconds(calls, budget):
    """Each call's median. They take turns, so that a change in the host's speed reaches all."""
    times = [[] for _ in calls]
    while len(times[0]) < MIN_ROUNDS or sum(map(sum, times)) < budget * len(calls):
        for call, own in zip(calls, times, strict=True):
            start = time.perf_counter()
            call()
            own.append(time.perf_counter() - start)
    return [1000 * statistics.median(own) for own in times]


def measure(row, budget):
    """The row's cells. The last is its verdict."""
    inputs = row.inputs()
    arrays = ga.wait([ga.asarray(host) for host in inputs])

    def run():
        return ga.wait(row.run(ga, *arrays))

    got, want = run(), row.run(np, *inputs)  # these warm up
    ga.timeit(run, repeat=1)  # which waits for the final kernels
    ga.reset_stats()
    run()
    counts = [str(ga.stats()[name]) for name in ("launches", "host_ops")]
    ours, theirs = milliseconds([run, partial(row.run, np, *inputs)], budget)
    target = TARGETS.get(row.name)
    verdict = "" if target is None else "met" if theirs / ours >= target else "missed"
    try:
        check_values(np.asarray(ga.asnumpy(got)), np.asarray(want))
    except AssertionError as error:
        verdict = f"WRONG: {' '.join(str(error).split())[:80]}"
    return [row.name, *map(number, [theirs, ours, theirs / ours, target]), *counts, verdict]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rows", default="", help="parts of names, with commas between them")
    parser.add_argument("--seconds", type=float, default=0.25, help="of rounds for each time")
    options = parser.parse_args()
    rows = [row for row in ROWS if any(part in row.name for part in options.rows.split(","))]
    if not rows:
        parser.error(f"no row matches; they are {', '.join(row.name for row in ROWS)}")
    heading = ["NumPy", "gpuarr", "speed-up", "target", "launches", "host ops", "verdict"]
    is_wrong = False
    for group, title in GROUPS.items():
        if table := [measure(row, options.seconds) for row in rows if row.group == group]:
            print(*in_markdown([[title, *heading], *table]), "", sep="\n", flush=True)
            is_wrong |= any(cells[-1].startswith("WRONG") for cells in table)
    print(f"Median times in ms. Device: {ga.default_device().name}. Host: {processor()}.")
    return int(is_wrong)


if __name__ == "__main__":
    sys.exit(main())
