"""A statistician's operations against NumPy, by size, with and without transfers.

It only prints, unless it is given files to write.
"""

import argparse
import importlib.util
import platform
import statistics
import sys
import time
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
from checks import check, check_draws
from report import aligned, in_markdown, number, processor
from workloads import Workload

import gpuarr as ga

LENGTHS = [10**exponent for exponent in range(9)]
SIDES = [1, 3, 10, 30, 100, 300, 1000, 4000]
LARGEST_NUMPY_INTEGER_SIDE = 1000  # it needs minutes for the next

MIN_ROUNDS = 3
TOLERATED = 1.25  # times NumPy's time
# After a call, the threads of NumPy's BLAS spin on every core, in the way of gpuarr's copies.
BLAS_ROWS = ("norm", "nrm2", "dot", "matvec", "matmul", "inverse")
BLAS_SPIN_SECONDS = 0.15
SLOW_SECONDS = 0.2  # a NumPy call that takes longer is timed once

# Each takes the namespace, then as many arrays as the number says.
VECTOR_ROWS = {
    "norm": (1, lambda xp, x: xp.linalg.norm(x)),
    "nrm2": (1, lambda xp, x: ga.blas.nrm2(x) if xp is ga else np.linalg.norm(x)),
    "asum": (1, lambda xp, x: ga.blas.asum(x) if xp is ga else abs(x).sum()),
    "dot": (2, lambda xp, x, y: x @ y),
    "scale": (1, lambda xp, x: x * 1.7),
    "iamax": (1, lambda xp, x: ga.blas.iamax(x) if xp is ga else abs(x).argmax()),
    "iamin": (1, lambda xp, x: ga.blas.iamin(x) if xp is ga else abs(x).argmin()),
    "exp": (1, lambda xp, x: xp.exp(x)),
    "log": (1, lambda xp, x: xp.log(x)),
    "sqrt": (1, lambda xp, x: xp.sqrt(x)),
    "power": (1, lambda xp, x: x**0.37),
    "sum": (1, lambda xp, x: x.sum()),
}

# Each takes a generator and a length. Those that cuRAND has a routine for run on its engines too.
DRAWS = {
    "uniform": lambda rng, length: rng.random(length),
    "normal": lambda rng, length: rng.standard_normal(length),
    "lognormal": lambda rng, length: rng.lognormal(0, 1, length),
    "poisson": lambda rng, length: rng.poisson(1.0, length),
}
CURAND_DRAWS = ["uniform", "normal", "lognormal"]
CURAND_ENGINES = ["XORWOW", "MRG32k3a", "CurandPhilox"]


@dataclass
class Cell:
    """Seconds for one row at one size."""

    numpy: float | None
    resident: float  # with the inputs on the device, and the result left there
    transferred: float  # from NumPy arrays to a NumPy array

    def speedup(self, mode):
        return None if self.numpy is None else self.numpy / getattr(self, mode)


MODES = {"resident": "transfers excluded", "transferred": "transfers included"}


@dataclass
class Table:
    title: str
    axis: str
    sizes: list
    rows: dict = field(default_factory=dict)  # name -> size -> Cell
    wrong: list = field(default_factory=list)  # a line for each result that failed its check

    def add(self, name, size, cell, verify):
        self.rows.setdefault(name, {})[size] = cell
        try:
            verify()
        except AssertionError as error:
            self.wrong.append(f"WRONG: {name} at {size}: {' '.join(str(error).split())[:120]}")

    def speedups(self, name, mode):
        """By size, where NumPy has a time."""
        cells = self.rows[name].items()
        return {size: cell.speedup(mode) for size, cell in cells if cell.numpy is not None}

    def wins_from(self, name, mode):
        """The smallest size from which on gpuarr is always the faster, or None."""
        speedups = self.speedups(name, mode)
        last_loss = max((size for size, ratio in speedups.items() if ratio <= 1), default=0)
        return min((size for size in speedups if size > last_loss), default=None)

    def slow_cells(self, mode):
        """Each row's cells that are too slow, with their multiple of NumPy's time."""
        for name in self.rows:
            ratios = self.speedups(name, mode).items()
            slow = [f"{self.label(size)} ({1 / r:.2f})" for size, r in ratios if r * TOLERATED < 1]
            if slow:
                yield f"{name} at {', '.join(slow)}"

    def label(self, size):
        if size is None:
            return "never"
        return f"1e{len(str(size)) - 1}" if self.axis == "length" else str(size)

    def cells(self):
        table = [[self.title, *map(self.label, self.sizes), "wins from", "ms"]]
        for name, row in self.rows.items():
            ratios = [
                "" if cell.numpy is None else " / ".join(short(cell.speedup(m)) for m in MODES)
                for cell in row.values()
            ]
            wins = " / ".join(self.label(self.wins_from(name, mode)) for mode in MODES)
            table.append([name, *ratios, wins, number(row[self.sizes[-1]].resident * 1000)])
        return table


def short(ratio):
    return f"{ratio:.0f}" if ratio >= 9.95 else f"{ratio:.1f}" if ratio >= 0.995 else f"{ratio:.2f}"


def timed(call):
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def median_time(call, budget, earlier=()):
    """Of rounds that fill the budget. No result is freed while the clock runs."""
    deadline = time.perf_counter() + budget
    times = list(earlier)
    while len(times) < MIN_ROUNDS or time.perf_counter() < deadline:
        times.append(timed(call)[0])
    return statistics.median(times)


def time_numpy(call, budget):
    seconds, result = timed(call)
    return (seconds if seconds > SLOW_SECONDS else median_time(call, budget, [seconds])), result


def time_gpuarr(function, inputs, budget):
    """The time without transfers, the time with them, and the result on the host."""

    def round_trip():
        return ga.asnumpy(function(*map(ga.asarray, inputs)))

    result = round_trip()  # compiles, and warms the pool up
    uploaded = ga.wait([ga.asarray(host) for host in inputs])
    ga.timeit(lambda: function(*uploaded), repeat=1)  # which waits for the final kernels
    resident = median_time(lambda: ga.wait(function(*uploaded)), budget)
    return resident, median_time(round_trip, budget), result


def measure(table, name, size, run, inputs, budget, on_numpy=True):
    theirs, ours = partial(run, np), partial(run, ga)
    numpy, want = time_numpy(lambda: theirs(*inputs), budget) if on_numpy else (None, None)
    if name in BLAS_ROWS:
        time.sleep(BLAS_SPIN_SECONDS)
    *times, got = time_gpuarr(ours, inputs, budget)
    workload = Workload(name, "single", tuple, run, on_numpy=on_numpy)
    table.add(name, size, Cell(numpy, *times), lambda: check(workload, inputs, got, want))


def measure_vectors(lengths, budget):
    table = Table("vectors", "length", lengths)
    rng = np.random.default_rng(0)
    vectors = [rng.uniform(0.5, 1.5, lengths[-1]) for _ in range(2)]
    for name, (count, run) in VECTOR_ROWS.items():
        for length in lengths:
            measure(table, name, length, run, [x[:length] for x in vectors[:count]], budget)
    return table


def measure_matrices(sides, budget):
    table = Table("matrices", "side", sides)
    rng = np.random.default_rng(0)
    for side in sides:
        a, b = rng.uniform(-1, 1, (2, side, side))
        integers = list(rng.integers(-(2**31), 2**31, (2, side, side), np.int32))
        measure(table, "matvec", side, lambda xp, a, x: a @ x, [a, b[0]], budget)
        measure(table, "matmul", side, lambda xp, a, b: a @ b, [a, b], budget)
        on_numpy = side <= LARGEST_NUMPY_INTEGER_SIDE
        measure(table, "matmul int32", side, lambda xp, a, b: a @ b, integers, budget, on_numpy)
        measure(table, "transpose", side, lambda xp, a: a.T.copy(), [a], budget)
        measure(table, "inverse", side, lambda xp, a: xp.linalg.inv(a), [a], budget)
    return table


def measure_draw(table, generators, draw, length, budget):
    """One time of NumPy's serves all the generators."""
    theirs = np.random.default_rng(0)
    numpy, want = time_numpy(lambda: draw(theirs, length), budget)
    for name, rng in generators.items():
        *times, got = time_gpuarr(partial(draw, rng, length), [], budget)
        table.add(name, length, Cell(numpy, *times), lambda got=got: check_draws(got, want))


def measure_draws(lengths, budget):
    table = Table("draws", "length", lengths)
    for name, draw in DRAWS.items():
        generators = {name: ga.random.default_rng(0)}
        if name in CURAND_DRAWS and ga.default_device().kind == "cuda":
            for engine in CURAND_ENGINES:
                generators[f"{name} {engine}"] = ga.random.Generator(getattr(ga.random, engine)(0))
        for length in lengths:
            measure_draw(table, generators, draw, length, budget)
    return table


def slow_lines(tables):
    for mode, wording in MODES.items():
        rows = [row for table in tables for row in table.slow_cells(mode)]
        yield f"Over {TOLERATED} times NumPy's time, {wording}: {'; '.join(rows) or 'none'}."


def caption(tables):
    return [
        "A cell is NumPy's time over gpuarr's, with transfers excluded / included. `wins from` is "
        "the first size from which gpuarr stays ahead, and `ms` its time at the largest size, "
        "without transfers.",
        f"Device: {ga.default_device().name}. Host: {processor()}.",
        f"Python {platform.python_version()}, gpuarr {ga.__version__}, numpy {np.__version__}.",
        *slow_lines(tables),
        *(line for table in tables for line in table.wrong),
    ]


def markdown(tables):
    lines = [line for table in tables for line in [*in_markdown(table.cells()), ""]]
    return "\n".join([*lines, *(f"- {line}" for line in caption(tables)), ""])


def plot(tables, path):
    """A panel for each table and mode, with a line for each row."""
    import matplotlib
    from matplotlib.figure import Figure

    figure = Figure(figsize=(3.6 * len(tables), 7.4), layout="constrained")
    panels = figure.subplots(len(MODES), len(tables), sharex="col", sharey=True, squeeze=False)
    for table, column in zip(tables, panels.T, strict=True):
        for (mode, wording), panel in zip(MODES.items(), column, strict=True):
            for index, name in enumerate(table.rows):
                ratios = table.speedups(name, mode)
                style = ".-" if index < 10 else ".--"  # the ten colours repeat
                panel.loglog(list(ratios), list(ratios.values()), style, linewidth=1, label=name)
            panel.axhline(1, color="black", linewidth=0.8)
            panel.set_title(f"{table.title}, {wording}", fontsize="medium")
            panel.minorticks_off()
            panel.grid(alpha=0.3)
        bottom = column[-1]
        bottom.set_xticks(table.sizes, map(table.label, table.sizes))
        bottom.set_xlabel(table.axis)
        bottom.legend(
            loc="upper center", bbox_to_anchor=(0.5, -0.2), ncols=2, fontsize=7, frameon=False
        )
    for panel in panels[:, 0]:
        panel.set_ylabel("speed-up over NumPy")
        panel.yaxis.set_major_formatter("{x:g}")
    figure.suptitle(ga.default_device().name)
    with matplotlib.rc_context({"svg.fonttype": "none"}):  # as text, the SVG is far smaller
        figure.savefig(path, dpi=100)


def parse_arguments():
    on_gpu = ga.default_device().kind == "cuda"
    parser = argparse.ArgumentParser(description=__doc__)
    option = parser.add_argument
    option("--max-length", type=float, default=1e8 if on_gpu else 1e6, help="of the vectors")
    option("--max-side", type=float, default=4000 if on_gpu else 300, help="of the matrices")
    option("--seconds", type=float, default=0.005, help="of timed rounds for each time")
    option("--markdown", type=Path, help="also write the tables to this file")
    option("--plot", type=Path, help="draw them to this .svg or .png file; needs matplotlib")
    arguments = parser.parse_args()
    if not (arguments.max_length >= LENGTHS[0] and arguments.max_side >= SIDES[0]):
        parser.error(f"the smallest length is {LENGTHS[0]}, and the smallest side {SIDES[0]}")
    if arguments.plot and not importlib.util.find_spec("matplotlib"):
        parser.error("--plot needs matplotlib: pip install matplotlib")
    for path in (arguments.markdown, arguments.plot):
        if path and not path.parent.is_dir():
            parser.error(f"there is no folder for {path}")
    return arguments


def main():
    arguments = parse_arguments()
    lengths = [length for length in LENGTHS if length <= arguments.max_length]
    sides = [side for side in SIDES if side <= arguments.max_side]
    tables = []
    for measure_table, sizes in [
        (measure_vectors, lengths),
        (measure_matrices, sides),
        (measure_draws, lengths),
    ]:
        tables.append(measure_table(sizes, arguments.seconds))
        print(*aligned(tables[-1].cells()), "", sep="\n", flush=True)
    print(*caption(tables), sep="\n")
    if arguments.markdown:
        arguments.markdown.write_text(markdown(tables))
    if arguments.plot:
        plot(tables, arguments.plot)
    return 1 if any(table.wrong for table in tables) else 0


if __name__ == "__main__":
    sys.exit(main())
