"""float32 and complex64 products on tensor cores beside cuBLAS's SGEMM and CGEMM.

usage: python benchmarks/products.py [--shapes 4000x4000x4000,...] [--dtype float32] [--always]

An error is the root mean square over all results, each against float64 and in units of the
rounding of the sum of its terms' magnitudes.
"""

import argparse
import contextlib

from report import in_markdown, number
from step_rows import milliseconds

import gpuarr as ga

SHAPES = "1500x1500x1500,4000x4000x4000,4001x4003x4005,8000x1024x8000,1024x100000x1024"


def cancelling(rng, rows, depth, columns):
    """The second half of the terms takes back all but a thousandth of the first."""
    a, b = rng.random((rows, depth)) + 0.5, rng.random((depth, columns)) + 0.5
    half = depth // 2
    a[:, half : 2 * half], b[half : 2 * half] = a[:, :half], -0.999 * b[:half]
    return a, b


def drawn(draw):
    return lambda rng, rows, depth, columns: (draw(rng, (rows, depth)), draw(rng, (depth, columns)))


DATA = {
    "normal": drawn(lambda rng, shape: rng.standard_normal(shape)),
    "positive": drawn(lambda rng, shape: rng.random(shape) + 0.5),
    "wide-ranging": drawn(
        lambda rng, shape: rng.standard_normal(shape) * 10 ** rng.uniform(-8, 8, shape)
    ),
    "cancelling": cancelling,
}


def operands(kind, shape, dtype):
    rng = ga.random.default_rng(0)
    pair = DATA[kind](rng, *shape)
    if dtype.kind == "c":
        pair = [real + 1j * imag for real, imag in zip(pair, DATA[kind](rng, *shape))]
    return ga.wait([x.astype(dtype) for x in pair])


@contextlib.contextmanager
def splitting(choice):
    before = ga._core.set_budgets(split_products=choice)
    try:
        yield
    finally:
        ga._core.set_budgets(**before)


def error(a, b):
    wide = ga.promote_types(a.dtype, ga.float64)
    a_wide, b_wide = a.astype(wide), b.astype(wide)
    units = abs(a_wide) @ abs(b_wide) * 2.0**-24
    return float(ga.sqrt(ga.mean((abs(a @ b - a_wide @ b_wide) / units) ** 2)))


def time(a, b):
    ga.wait(a @ b)
    return milliseconds(lambda: ga.wait(a @ b), 0.02)


def both_ways(measure, pair, choice):
    figures = []
    for way in choice, 0:
        with splitting(way):
            figures.append(measure(*pair))
    return " / ".join(map(number, figures))


def row(shape, dtype, choice):
    times = both_ways(time, operands("normal", shape, dtype), choice)
    errors = [both_ways(error, operands(kind, shape, dtype), choice) for kind in DATA]
    return [f"{dtype} " + " x ".join(map(str, shape)), times, *errors]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--shapes", default=SHAPES, help="rows x depth x columns, with commas")
    parser.add_argument("--dtype", type=ga.dtype, default="float32")
    parser.add_argument("--always", action="store_true", help="also where it does not pay")
    options = parser.parse_args()
    shapes = [tuple(map(int, text.split("x"))) for text in options.shapes.split(",")]
    rows = [row(shape, options.dtype, 1 if options.always else -1) for shape in shapes]
    print(*in_markdown([["rows x depth x columns", "ms", *DATA], *rows]), "", sep="\n")
    print(f"Each cell is gpuarr's / cuBLAS's own. Device: {ga.default_device().name}.")


if __name__ == "__main__":
    main()
