"""Batches that are uploaded, multiplied by a matrix and downloaded, with and without overlap.

Both runs use the same pinned memory and the same calls. The first only waits after each call.

usage: python benchmarks/overlap.py [--batches 12] [--rows 16384] [--columns 2048]
"""

import argparse
import sys

import numpy as np

import gpuarr as ga


def run(inputs, outputs, matrix, pause):
    for batch, out in zip(inputs, outputs):
        x = ga.asarray(batch, blocking=False)
        pause()
        y = x @ matrix
        pause()
        ga.asnumpy(y, out, blocking=False)
        pause()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--batches", type=int, default=12)
    parser.add_argument("--rows", type=int, default=16384)
    parser.add_argument("--columns", type=int, default=2048)
    options = parser.parse_args()

    inputs = ga.empty_pinned((options.batches, options.rows, options.columns), np.float32)
    outputs = ga.empty_like_pinned(inputs)
    np.random.default_rng(0).random(dtype=np.float32, out=inputs)
    matrix = ga.wait(2 * ga.eye(options.columns, dtype=np.float32))

    device = ga.default_device()
    print(f"{device} ({device.name}): {len(inputs)} batches of {inputs[0].nbytes / 1e6:.3g} MB")
    for name, pause in ("without overlap", ga.synchronize), ("with overlap", lambda: None):
        outputs[...] = np.nan
        timing = ga.timeit(lambda pause=pause: run(inputs, outputs, matrix, pause), repeat=5)
        if not all(np.array_equal(out, 2 * batch) for batch, out in zip(inputs, outputs)):
            return f"{name}: the results are wrong"
        print(f"{name:16}{timing.median * 1e3:10.2f} ms")
    return 0


if __name__ == "__main__":
    sys.exit(main())
