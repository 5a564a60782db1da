"""Times each device function beside a peer's function of the same name.

usage: python benchmarks/namespace.py [--peer cupy] [--sizes 1e5,1e7] [--rows TEXT] [--json FILE]

Several processes first check every row, which fills both libraries' kernel caches. Then one times
the rows, each call with its wait. A row that fails, crashes or hangs costs only its own figures.
"""

import argparse
import functools
import json
import multiprocessing
import os
import statistics
import sys
import time
import warnings
from collections import deque
from multiprocessing.connection import wait
from pathlib import Path

import numpy as np
from checks import check_draws
from libraries import LIBRARIES
from namespace_calls import CALLS, COMPARED, TOLERANCES, make_input
from report import in_markdown, number, processor

import gpuarr as ga

LEVEL = 1.1  # a ratio within this factor of 1 is a draw
TOLERANCE = 1e-7  # of a result's largest element
LEAST_CALLS = 3
SLOW_SECONDS = 0.1  # calls stop here, however few they are

host_input = functools.cache(make_input)


class Side:
    """One library, and its copies of the inputs."""

    def __init__(self, name):
        self.name = name
        self.library = LIBRARIES[name](ga.default_device())
        self.inputs = {}

    def find(self, row):
        owner = self.library.xp
        for name in row.split("."):
            owner = owner.default_rng(0) if name == "Generator" else getattr(owner, name, None)
        return owner

    def input(self, name, size):
        if (name, size) not in self.inputs or name.endswith("target"):
            value = host_input(name, size)
            if isinstance(value, np.ndarray):
                value = self.library.wait(self.library.upload(value))
            self.inputs[name, size] = value
        return self.inputs[name, size]

    def prepare(self, row, arguments, size):
        """The call to time. Its result is the function's, or the target that the function wrote."""
        names = compile(f"f({arguments})", row, "eval").co_names
        scope = {name: self.input(name, size) for name in names}
        scope = {name: value for name, value in scope.items() if value is not None}
        target = next((scope[name] for name in scope if name.endswith("target")), None)
        scope |= {"__name__": __name__, "f": self.find(row), "xp": self.library.xp}
        function, finish = eval(f"lambda: f({arguments})", scope), self.library.wait

        def call():
            result = function()
            return finish(result if target is None else target)

        self.library.warm_up(call)
        return call

    def forget(self):
        self.inputs.clear()
        self.library.free_memory()


class RowError(Exception):
    pass


def brief(error):
    return f"{type(error).__name__}: {' '.join(str(error).split())[:160]}"


def on_each(sides, work):
    outcomes = []
    for side in sides:
        try:
            outcomes.append(work(side))
        except Exception as error:
            raise RowError(f"{side.name}: {brief(error)}") from error
    return outcomes


def on_host(result):
    """A result as a flat list of NumPy's arrays."""
    if isinstance(result, (tuple, list)):
        return [array for part in result for array in on_host(part)]
    return [np.asarray(result.get() if hasattr(result, "get") else result)]


def compare(row, ours, theirs):
    canonical = COMPARED.get(row, list)
    assert len(ours) == len(theirs), f"{len(ours)} results, not {len(theirs)}"
    for got, want in zip(canonical(ours), canonical(theirs), strict=True):
        assert got.shape == want.shape, f"shape {got.shape}, not {want.shape}"
        if row.startswith("random."):
            check_draws(got.ravel().astype(float), want.ravel().astype(float))
        elif want.dtype.kind in "fc":
            largest = abs(want).max(where=np.isfinite(want), initial=0)
            allowed = TOLERANCES.get(row, TOLERANCE) * largest
            assert np.allclose(got, want, 0, allowed, equal_nan=True), "other values"
        else:
            assert np.array_equal(got, want), "other values"


def check_row(sides, row, arguments, options):
    if sides[1].find(row) is None:
        return {"lacking": True}
    outcome = {}
    for size in options.sizes:
        results = on_each(sides, lambda side, n=size: on_host(side.prepare(row, arguments, n)()))
        on_each(sides, Side.forget)  # all the processes share one device's memory
        try:
            compare(row, *results)
        except AssertionError as error:
            outcome["differs"] = f"at {size}: {str(error) or 'another distribution'}"
    return outcome


def milliseconds(call, seconds):
    call()
    times = []
    while sum(times) < (seconds if len(times) >= LEAST_CALLS else SLOW_SECONDS):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def device_work(call):
    """gpuarr's launches, and their ms on the device. The rest of its time is the host's."""
    with ga.profile() as profile:
        _held = call()
    return len(profile.launches), 1000 * sum(launch.seconds for launch in profile.launches)


def time_row(sides, row, arguments, options):
    def measure(size, side):
        return milliseconds(side.prepare(row, arguments, size), options.seconds)

    return {
        "times": {n: on_each(sides, functools.partial(measure, n)) for n in options.sizes},
        "work": {n: device_work(sides[0].prepare(row, arguments, n)) for n in options.sizes},
    }


def serve(connection, job, options):
    warnings.simplefilter("ignore")
    sides = Side("gpuarr"), Side(options.peer)
    while True:
        try:
            connection.send(job(sides, *connection.recv(), options))
        except RowError as error:
            connection.send({"failed": str(error)})


class Worker:
    """A process that does a job for one row after another."""

    def __init__(self, job, options):
        context = multiprocessing.get_context("spawn")
        self.connection, other_end = context.Pipe()
        self.process = context.Process(target=serve, args=(other_end, job, options), daemon=True)
        self.process.start()
        other_end.close()
        self.patience = options.patience

    def start(self, row):
        self.row, self.deadline = row, time.monotonic() + self.patience
        self.connection.send((row, CALLS[row]))

    def outcome(self):
        """The row's, or None while it is under way."""
        try:
            if self.connection.poll():
                return self.connection.recv()
        except (EOFError, OSError):
            return {"failed": "its process died"}
        is_late = time.monotonic() > self.deadline
        return {"failed": f"it took over {self.patience:g} s"} if is_late else None


def outcomes(job, rows, processes, options):
    """Yields each row and its outcome. A failure may have spoilt its process, which is replaced."""
    waiting, busy = deque(rows), []
    while waiting or busy:
        while waiting and len(busy) < processes:
            busy.append(Worker(job, options))
            busy[-1].start(waiting.popleft())
        wait([worker.connection for worker in busy], timeout=1)
        for worker in list(busy):
            if (outcome := worker.outcome()) is None:
                continue
            yield worker.row, outcome
            if waiting and "failed" not in outcome:
                worker.start(waiting.popleft())
            else:
                busy.remove(worker)
                worker.process.kill()
                worker.process.join()


def counts(rows, sizes):
    table = [["elements", "timed", "ahead", "level", "behind", "geometric mean"]]
    for size in sizes:
        ratios = [row["times"][size][1] / row["times"][size][0] for row in rows if "times" in row]
        ahead, behind = sum(x > LEVEL for x in ratios), sum(x < 1 / LEVEL for x in ratios)
        tallies = size, len(ratios), ahead, len(ratios) - ahead - behind, behind
        mean = statistics.geometric_mean(ratios) if ratios else None
        table.append([*(f"{tally:,}" for tally in tallies), number(mean)])
    return in_markdown(table)


def rows_behind(rows, peer):
    found = sorted(
        (theirs / ours, name, size, ours, theirs, *row["work"][size])
        for name, row in rows.items()
        for size, (ours, theirs) in row.get("times", {}).items()
        if ours > LEVEL * theirs
    )
    table = [
        [f"`{name}({CALLS[name]})`", f"{size:,}", *map(number, (ours, theirs, ratio, *work))]
        for ratio, name, size, ours, theirs, *work in found
    ]
    heading = ["behind", "elements", "gpuarr", peer, f"{peer}/ga", "launches", "on the device"]
    return in_markdown([heading, *table])


def summary(figures):
    rows, peer = figures["rows"], figures["peer"]
    versions = ", ".join(f"{name} {version}" for name, version in figures["versions"].items())
    notes = [
        f"Median times in ms. A ratio above 1 means that gpuarr (ga) is faster; within a factor of "
        f"{LEVEL} the two are level.",
        f"Device: {figures['device']}. Host: {figures['host']}. {versions}.",
    ]
    if lacking := [name for name, row in rows.items() if "lacking" in row]:
        notes.append(f"{peer} lacks {len(lacking)}: {', '.join(lacking)}.")
    for kind in "differs", "failed":
        notes += [f"`{name}` {kind}: {row[kind]}" for name, row in rows.items() if kind in row]
    tables = [*counts(rows.values(), figures["sizes"]), "", *rows_behind(rows, peer), ""]
    return "\n".join([*tables, *(f"- {note}" for note in notes)])


def parse_options():
    def sizes(text):
        return [int(float(size)) for size in text.split(",")]

    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    add("--peer", choices=["cupy", "numpy"], default="cupy")
    add("--sizes", type=sizes, default="1e5,1e7", help="elements, with commas between")
    add("--rows", default="", help="texts, with commas between, of which a name must have one")
    add("--seconds", type=float, default=0.008, help="to spend on each figure")
    add("--processes", type=int, default=min(16, len(os.sched_getaffinity(0))), help="that check")
    add("--patience", type=float, default=90, help="seconds after which a row is given up")
    add("--json", type=Path, help="a file for all the figures, written after each row")
    return parser.parse_args()


def main():
    options = parse_options()
    rows = {name: {} for name in CALLS if any(text in name for text in options.rows.split(","))}
    figures = {
        "device": ga.default_device().name,
        "host": processor(),
        "versions": {name: Side(name).library.version for name in ("gpuarr", options.peer)},
        "peer": options.peer,
        "sizes": options.sizes,
        "rows": rows,
    }
    for job, processes in (check_row, options.processes), (time_row, 1):
        start = time.monotonic()
        names = [name for name, row in rows.items() if not row.keys() & {"lacking", "failed"}]
        for name, outcome in outcomes(job, names, processes, options):
            rows[name] |= outcome
            if options.json:
                options.json.write_text(json.dumps(figures) + "\n")
        print(f"{job.__name__}: {len(names)} in {time.monotonic() - start:.0f} s", file=sys.stderr)
    print(summary(figures))
    return int(any(row.keys() & {"differs", "failed"} for row in rows.values()))


if __name__ == "__main__":
    sys.exit(main())
