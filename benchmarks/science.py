"""Times SciPy's jobs on gpuarr.scipy, cupyx.scipy and SciPy, and checks ours against SciPy's.

usage: python benchmarks/science.py [--rows NAME,...] [--scale 0.1] [--profile]
"""

import argparse
import contextlib
import multiprocessing
import sys
import time

import numpy as np
import steps
import workloads
from libraries import CuPy
from report import number
from science_jobs import JOBS, TARGETS, module_for
from step_rows import sample

import gpuarr as ga


def on_scipy(place):
    """The time of one call in ms, and a sample of its result. Sparse rows build a matrix first."""
    job = JOBS[place]
    inputs = job.inputs()
    module_for(np, job.group)
    for _ in range(2 if job.group.startswith("sparse") else 1):
        start = time.perf_counter()
        result = job.run(np, *inputs)
    return 1000 * (time.perf_counter() - start), sample(result)


def fill_cupys_cache(place):
    """It takes long over its compiles. A failure shows later, when the row is timed."""
    with contextlib.suppress(Exception):
        CuPy(ga.default_device()).prepare(JOBS[place], JOBS[place].inputs())()


def measure(job, reference, options):
    inputs = job.inputs()
    figures, result = steps.measure_gpuarr(job, inputs, options)
    figures.times["scipy"], wanted = reference
    figures.wrong = steps.difference([sample(result[0])], [wanted])
    try:
        figures.times["cupy"] = steps.measure_cupy(job, inputs, options)[0]
    except Exception as error:
        figures.notes.append(f"cupy failed: {error!r:.200}")
    return figures


def cells(figures):
    ours, theirs, target = figures.times["gpuarr"], figures.times.get("cupy"), TARGETS[figures.name]
    speedup = theirs and theirs / ours
    times = map(number, (ours, theirs, figures.times["scipy"], speedup))
    return [figures.name, *times, str(target), steps.verdict_beside_cupy(figures, target)]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rows", default="", help="parts of names, with commas between them")
    parser.add_argument("--scale", type=float, default=1, help="of the large inputs")
    parser.add_argument("--profile", action="store_true", help="list gpuarr's launches too")
    parser.add_argument("--seconds", type=float, default=0.05, help="of rounds for each time")
    options = parser.parse_args()
    workloads.set_scale(options.scale)
    parts = options.rows.split(",")
    places = [i for i, job in enumerate(JOBS) if any(part in job.name for part in parts)]
    workloads.rand(workloads.N)  # once, for all the workers
    with multiprocessing.get_context("fork").Pool() as pool:
        references = pool.map(on_scipy, places, chunksize=1)
        pool.map(fill_cupys_cache, places, chunksize=1)
    rows = []
    for place, reference in zip(places, references, strict=True):
        rows.append(measure(JOBS[place], reference, options))
        if options.profile:
            steps.print_profile(rows[-1])
    heading = ["row", "gpuarr", "cupy", "scipy", "cupy/ga", "target", "verdict"]
    steps.print_table([heading, *map(cells, rows)], rows)
    return int(any(row.wrong for row in rows))


if __name__ == "__main__":
    sys.exit(main())
