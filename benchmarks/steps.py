"""Time steps of several statements, against CuPy, jax.jit, torch.compile and the memory floor.

usage: python benchmarks/steps.py [--rows NAME,...] [--peers NAME,...] [--profile] [--json FILE]
"""

import argparse
import json
import sys
from collections import defaultdict
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
import step_compilers
from checks import check_values
from libraries import CuPy, Gpuarr
from report import in_markdown, number, processor
from step_rows import (
    FLOORS,
    SOLVER_TARGET,
    TARGETS,
    arrays_in,
    inputs_of,
    milliseconds,
    row_named,
    sample,
)

import gpuarr as ga

COMPILERS = ["jax.jit", "torch.compile"]
PEERS = ["cupy", *COMPILERS]
CHECKED_ELEMENTS = 160_000  # of the grid on which NumPy is the reference
LEVEL = 0.97  # a compiler's time over gpuarr's, at least


@dataclass
class Figures:
    """One row's. Times are in ms, and the peak is counted beyond the inputs."""

    name: str
    times: dict
    launches: int
    peak_bytes: int
    wrong: str | None = None
    notes: list = field(default_factory=list)
    host_time: float | None = None
    profile: list = field(default_factory=list)


def on_host(xp, result):
    return [np.asarray(xp.asnumpy(array)) for array in arrays_in(result)]


def difference(got, want):
    """How two lists of arrays differ, or None."""
    try:
        for ours, theirs in zip(got, want, strict=True):
            check_values(ours, np.asarray(theirs))
    except AssertionError as error:
        return " ".join(str(error).split())[:80] or "another shape or dtype"
    return None


def difference_from_numpy(row, elements):
    inputs = inputs_of(row, elements)
    got = on_host(ga, row.run(ga, *map(ga.asarray, inputs)))
    return difference(got, arrays_in(row.run(np, *inputs)))


def grouped_launches(call):
    """The name, reason, count, ms and bytes of each kind of launch, the costliest first."""
    with ga.profile() as profile:
        _held = call()
    groups = defaultdict(list)
    for launch in profile.launches:
        groups[launch.name, launch.reason].append(launch)
    rows = [
        (*key, len(group), 1000 * sum(x.seconds for x in group), sum(x.bytes for x in group))
        for key, group in groups.items()
    ]
    return sorted(rows, key=lambda row: -row[3])


def measure_gpuarr(row, inputs, options):
    """The row's figures, and its result on the host."""
    arrays = ga.wait([ga.asarray(host) for host in inputs])

    def call():
        return ga.wait(row.run(ga, *arrays))

    Gpuarr(ga.default_device()).warm_up(call)
    ga.reset_stats()
    before = ga.stats()["bytes_in_use"]
    result = call()
    launches, peak = ga.stats()["launches"], ga.stats()["peak_bytes"] - before
    result = on_host(ga, result)
    figures = Figures(row.name, {"gpuarr": milliseconds(call, options.seconds)}, launches, peak)
    if options.profile:
        figures.host_time = milliseconds(lambda: row.run(ga, *arrays), 0, untimed=ga.wait)
        figures.profile = grouped_launches(call)
    return figures, result


def measure_cupy(row, inputs, options):
    """Its time, and its result on the host."""
    library = CuPy(ga.default_device())
    call = library.prepare(row, inputs)
    result = on_host(library.xp, call())
    return milliseconds(call, options.seconds), result


def measure(name, options):
    """The figures of gpuarr and CuPy, and samples of gpuarr's result."""
    row = row_named(name)
    inputs = inputs_of(row, options.elements)
    figures, result = measure_gpuarr(row, inputs, options)
    if "cupy" in options.peers:
        try:
            figures.times["cupy"], wanted = measure_cupy(row, inputs, options)
        except Exception as error:
            figures.notes.append(f"cupy failed: {error!r:.200}")
    if "cupy" in figures.times:
        figures.wrong = difference(result, wanted)
    else:
        figures.wrong = difference_from_numpy(row, options.elements or CHECKED_ELEMENTS)
    return figures, [sample(array) for array in result]


def verdict_beside_cupy(figures, target):
    if figures.wrong:
        return f"WRONG: {figures.wrong}"
    if "cupy" not in figures.times:
        return ""
    return "met" if figures.times["cupy"] / figures.times["gpuarr"] >= target else "missed"


def add_compilers(rows, samples, options):
    ga.free_memory()
    for worker, time in step_compilers.measure(options.peers, rows, ga.default_device(), options):
        figures = rows[worker.name]
        if worker.failure:
            figures.notes.append(f"{worker.peer} failed: {worker.failure}")
        elif wrong := difference([np.array(*x) for x in worker.samples], samples[worker.name]):
            figures.notes.append(f"{worker.peer} ({number(time)} ms) has another result: {wrong}")
        else:
            figures.times[worker.peer] = time


def verdict(figures, over_floor, speedup):
    if figures.wrong:
        return f"WRONG: {figures.wrong}"
    times, words = figures.times, []
    if figures.name not in TARGETS:
        words.append("met" if over_floor <= SOLVER_TARGET else "missed")
    elif speedup is not None:
        words.append("met" if speedup >= TARGETS[figures.name] else "missed")
    ahead = [peer for peer in COMPILERS if times.get(peer, np.inf) < LEVEL * times["gpuarr"]]
    return ", ".join(words + [f"behind {peer}" for peer in ahead])


def cells(figures):
    ours, floor = figures.times["gpuarr"], FLOORS[figures.name]
    over_floor = floor and ours / floor
    speedup = figures.times["cupy"] / ours if "cupy" in figures.times else None
    return {
        "row": figures.name,
        "gpuarr": number(ours),
        "launches": str(figures.launches),
        "peak MB": number(figures.peak_bytes / 1e6),
        **{peer: number(figures.times.get(peer)) for peer in PEERS},
        "floor": number(floor),
        "ga/floor": number(over_floor),
        "cupy/ga": number(speedup),
        "target": str(TARGETS.get(figures.name, f"{SOLVER_TARGET} x floor")),
        "verdict": verdict(figures, over_floor, speedup),
    }


def print_profile(figures):
    ours, host = number(figures.times["gpuarr"]), number(figures.host_time)
    print(f"{figures.name}: {ours} ms; the call without the wait takes {host}.")
    for name, reason, count, time, size in figures.profile:
        print(f"  {count:5} x {number(time):>7} ms {number(size / 1e6):>7} MB  {name}: {reason}")
    print(flush=True)


def print_table(table, rows):
    """With the machine, and the rows' notes."""
    print(*in_markdown(table), "", sep="\n")
    print(f"Median times in ms. Device: {ga.default_device().name}. Host: {processor()}.")
    for figures in rows:
        for note in figures.notes:
            print(f"{figures.name}: {note}")


def save(rows, path):
    if path:
        saved = {"device": ga.default_device().name, "rows": [asdict(row) for row in rows]}
        path.write_text(json.dumps(saved, indent=1))


def read_options():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rows", default="", help="parts of names, with commas between them")
    parser.add_argument(
        "--peers", default=",".join(PEERS), help="with commas between them, or none"
    )
    parser.add_argument("--profile", action="store_true", help="list gpuarr's launches too")
    parser.add_argument("--json", type=Path, help="a file for the figures")
    parser.add_argument("--seconds", type=float, default=0.1, help="of rounds for each time")
    parser.add_argument("--timeout", type=float, default=120, help="seconds for a peer's compile")
    parser.add_argument("--elements", type=int, help="of smaller grids; the floors do not follow")
    options = parser.parse_args()
    options.rows = [name for name in FLOORS if any(x in name for x in options.rows.split(","))]
    if not options.rows:
        parser.error(f"no row matches; they are {', '.join(FLOORS)}")
    options.peers = set(options.peers.split(",")) - {"", "none"}
    if not options.peers <= set(PEERS):
        parser.error(f"the peers are {', '.join(PEERS)}")
    return options


def main():
    options = read_options()
    rows, samples = {}, {}
    for name in options.rows:
        rows[name], samples[name] = measure(name, options)
        save(rows.values(), options.json)  # so that a run which is cut short leaves its figures
        if options.profile:
            print_profile(rows[name])
    add_compilers(rows, samples, options)
    save(rows.values(), options.json)
    table = [cells(figures) for figures in rows.values()]
    print_table([list(table[0]), *(list(row.values()) for row in table)], rows.values())
    return int(any(figures.wrong for figures in rows.values()))


if __name__ == "__main__":
    sys.exit(main())
