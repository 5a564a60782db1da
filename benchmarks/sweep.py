"""Memory-bound work in many shapes, as a share of the bandwidth that a plain copy reaches.

usage: python benchmarks/sweep.py [--megabytes 400] [--only TEXT]
"""

import argparse
import math
import statistics
import time

import numpy as np

import gpuarr as ga

ROUNDS = 5
BATCH = 4


def seconds(work):
    """The median time of one call, from batches that hide the host's share.

    A scalar would wait in each call, so the cases that reduce to one value keep their axes.
    """
    ga.timeit(work, repeat=1)  # which waits for the final kernels
    times = []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        for _ in range(BATCH):
            result = work()
            ga.evaluate(result)
        ga.wait(result)
        times.append((time.perf_counter() - start) / BATCH)
    return statistics.median(times)


def filled(dtype, *shape):
    values = ga.arange(math.prod(shape)) % 10
    return ga.wait(values.astype(dtype).reshape(shape))


def reductions(size):
    count = size // 8
    for columns in (1, 2, 3, 7, 32, 100, 1001, 30_000, 1_000_003, count // 3, count):
        x = filled("f8", count // columns, columns)
        for axis in (0, 1):
            yield f"float64 {x.shape}.sum({axis})", [x], lambda x, axis=axis: x.sum(axis)
    for outer, inner in ((3, 3), (400, 400), (100_000, 5), (5, 100_000)):
        x = filled("f8", outer, count // (outer * inner), inner)
        yield f"float64 {x.shape}.sum(1)", [x], lambda x: x.sum(1)
    x = filled("f8", count)
    yield "float64 x[1:].sum()", [x], lambda x: x[1:].sum(keepdims=True)


def elementwise(size, dtype):
    side = math.isqrt(size // np.dtype(dtype).itemsize) // 16 * 16
    x, y, row = filled(dtype, side, side), filled(dtype, side, side), filled(dtype, side)
    odd, other = filled(dtype, side + 1, side + 1), filled(dtype, side + 1, side + 1)
    cases = [
        ("x + y", [x, y], lambda x, y: x + y),
        ("x[1:] + y[:-1], flat", [x.ravel(), y.ravel()], lambda x, y: x[1:] + y[:-1]),
        ("x + row", [x, row], lambda x, row: x + row),
        ("x + column", [x, row], lambda x, row: x + row[:, None]),
        ("x + row, odd sides", [odd], lambda x: x + x[0]),
        ("x.T.copy()", [x], lambda x: x.T.copy()),
        ("x + y.T", [x, y], lambda x, y: x + y.T),
        ("x + y.T, odd sides", [odd, other], lambda x, y: x + y.T),
        ("x.max()", [x], lambda x: x.max(keepdims=True)),
        ("x.sum(0)", [x], lambda x: x.sum(0)),
        ("x.sum(1)", [x], lambda x: x.sum(1)),
        ("x.sum(0), odd sides", [odd], lambda x: x.sum(0)),
        ("x.sum(1), odd sides", [odd], lambda x: x.sum(1)),
    ]
    for name, inputs, work in cases:
        yield f"{dtype} {name}", inputs, work


def rows(size):
    for columns in (10, 128, 1001, 4096, 30_000):
        x = filled("f4", size // 4 // columns, columns)
        yield f"float32 {x.shape}.var(1)", [x], lambda x: x.var(1)
        yield f"float32 softmax{x.shape}", [x], lambda x: ga.special.softmax(x, axis=1)


def cases(size):
    yield from reductions(size)
    for dtype in ("float64", "float32", "float16", "int16", "uint8"):
        yield from elementwise(size, dtype)
    yield from rows(size)


def bandwidth(inputs, work):
    """Bytes a second, counting each input and the result once."""
    moved = sum(x.nbytes for x in inputs) + work(*inputs).nbytes
    return moved / seconds(lambda: work(*inputs))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--megabytes", type=float, default=400, help="of each large input")
    parser.add_argument("--only", default="", help="text that a case's name must have")
    options = parser.parse_args()
    size = int(options.megabytes * 1e6)
    limit = bandwidth([filled("f8", size // 8)], ga.copy)
    print(f"A copy on {ga.default_device().name} moves {limit / 1e9:.0f} GB/s.\n")
    print("| case | share |\n|---|---|")
    for name, inputs, work in cases(size):
        if options.only in name:
            print(f"| {name} | {bandwidth(inputs, work) / limit:.0%} |", flush=True)


if __name__ == "__main__":
    main()
