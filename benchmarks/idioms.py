"""Times the idioms and programs that steps.py leaves out, against CuPy.

usage: python benchmarks/idioms.py [--rows NAME,...] [--profile]
"""

import argparse
import sys

import steps
import whole_programs
from report import number
from step_rows import FLOORS

# CuPy's time over gpuarr's. Every other row should be at least level.
TARGETS = {
    "convolve": 0.7,
    "add_at": 0.4,
    "bincount_weights": 3,
    "histogram": 3,
    "select": 2,
    "median": 2.5,
    "nearest_ten": 4,
    "matmul_3x3": 40,
    "solve_4x4": 6,
    "eigh_3x3": 10,
    "svd_3x3": 50,
    "quantum_gates": 3,
    "train_network": 1.8,
}


def cells(figures):
    ours, theirs = figures.times["gpuarr"], figures.times.get("cupy")
    speedup, target = theirs and theirs / ours, TARGETS.get(figures.name, 1)
    verdict = steps.verdict_beside_cupy(figures, target)
    return [figures.name, *map(number, (ours, theirs, speedup)), str(target), verdict]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rows", default="", help="parts of names, with commas between them")
    parser.add_argument("--profile", action="store_true", help="list gpuarr's launches too")
    parser.add_argument("--seconds", type=float, default=0.1, help="of rounds for each time")
    options = parser.parse_args(namespace=argparse.Namespace(peers={"cupy"}, elements=None))
    rows = []
    for name in (row.name for row in whole_programs.PROGRAMS if row.name not in FLOORS):
        if any(part in name for part in options.rows.split(",")):
            rows.append(steps.measure(name, options)[0])
            if options.profile:
                steps.print_profile(rows[-1])
    heading = ["row", "gpuarr", "cupy", "cupy/ga", "target", "verdict"]
    steps.print_table([heading, *map(cells, rows)], rows)
    return int(any(row.wrong for row in rows))


if __name__ == "__main__":
    sys.exit(main())
