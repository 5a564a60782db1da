"""Times the examples that use SciPy: on Python, under `run`, and with CuPy's imports.

usage: python benchmarks/science_examples.py [--side N]

Each is a new process. Those on a GPU run twice, and the second finds its kernels in the cache;
gpuarr's first has an empty one. SciPy's take long, and so run meanwhile, on other cores.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from report import in_markdown, number

EXAMPLES = [
    Path(__file__).parents[1] / f"examples/{name}.py" for name in ("count_cells", "heat_plate")
]


def gpu_commands(path):
    for_cupy = re.sub(r"(?m)^from scipy", "from cupyx.scipy", path.read_text())
    for_cupy = for_cupy.replace("import numpy as np", "import cupy as np")
    return ["-m", "gpuarr", "run", path], ["-c", for_cupy]


def run(arguments, cache=""):
    """What it printed, its own time, and that of the process; None if it failed."""
    start = time.perf_counter()
    variables = os.environ | {"OPENBLAS_NUM_THREADS": "4", "GPUARR_CACHE_DIR": cache}
    command = [sys.executable, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, env=variables)
    whole = time.perf_counter() - start
    print(done.stderr[-500:], end="", file=sys.stderr)
    if done.returncode != 0:
        return None
    results, _, took = done.stdout.rpartition("took ")
    return results, float(took.split()[0]), whole


def twice(arguments):
    with tempfile.TemporaryDirectory() as cache:
        return run(arguments, cache), run(arguments, cache)


def cell(outcome):
    return "" if outcome is None else " / ".join(map(number, outcome[1:]))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--side", nargs=1, default=[], help="of the image and the plate")
    side = parser.parse_args().side
    table = [["example", "gpuarr", "its first run", "cupy", "scipy", "prints"]]
    with ThreadPoolExecutor() as pool:
        references = pool.map(run, [[path, *side] for path in EXAMPLES])
        on_gpu = [[twice([*x, *side]) for x in gpu_commands(path)] for path in EXAMPLES]
    for path, wanted, ((first, ours), (_, cupys)) in zip(EXAMPLES, references, on_gpu):
        verdict = "the same" if ours and ours[0] == wanted[0] else "WRONG"
        table.append([path.stem, *map(cell, [ours, first, cupys, wanted]), verdict])
    print(*in_markdown(table), "", "Seconds, for the work / for the whole process.", sep="\n")
    return int(any(row[-1] == "WRONG" for row in table))


if __name__ == "__main__":
    sys.exit(main())
