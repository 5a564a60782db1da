"""Making the runs, and saying whether they agree."""

from __future__ import annotations

import linecache
import signal
import sys
import tempfile
from pathlib import Path

from gpuarr._run._check import _undoing
from gpuarr._run._check._comparing import Comparison, Difference, in_any_order
from gpuarr._run._check._inside import ON_GPUARR
from gpuarr._run._check._runs import Run
from gpuarr._run._launching import Program
from gpuarr._run._sides import short_path

_SHOWN_BYTES = 50  # on each side of a difference


def _say(first: str, *rest: str) -> None:
    print(f"gpuarr run --check: {first}", *rest, sep="\n", file=sys.stderr, flush=True)


def _excerpt(label: str, output: bytes, offset: int) -> list[str]:
    """The line with this byte, and a mark beneath that."""
    if offset == len(output):
        return [f"  {label} (nothing more)"]
    before = output[max(offset - _SHOWN_BYTES, 0) : offset].rpartition(b"\n")[2]
    after = output[offset : offset + _SHOWN_BYTES].partition(b"\n")[0]
    start, end = (part.decode(errors="replace").expandtabs(1) for part in (before, after))
    return [f"  {label} {start}{end}", " " * (len(label) + 3 + len(start)) + "^"]


def _place(run: Run, offset: int) -> list[str]:
    if (place := run.place_of(offset)) is None:
        return []
    return [f"  {short_path(place[0])}:{place[1]}: {linecache.getline(*place).strip()}"]


def _show_difference(ours: Run, numpys: Run, difference: Difference) -> None:
    got, wanted = ours.read("output"), numpys.read("output")
    has_ended = difference.ours == len(got)
    line = wanted.count(b"\n", 0, difference.numpys) + 1
    _say(
        f"the results differ, first in line {line} of the output.",
        *(_place(numpys, difference.numpys) if has_ended else _place(ours, difference.ours)),
        *_excerpt("NumPy: ", wanted, difference.numpys),
        *_excerpt("gpuarr:", got, difference.ours),
    )


def _show_endings(ours: Run, numpys: Run) -> None:
    errors = numpys.read("errors").decode(errors="replace").splitlines() if numpys.status else []
    _say(f"on gpuarr the program {ours.ending}, but on NumPy it {numpys.ending}.", *errors[-1:])


def _show_agreement(ours: Run, comparison: Comparison) -> bool:
    """Whether there was an output, and all of it could be compared."""
    counts = {
        "Numbers that differ by rounding": comparison.rounded,
        "Numbers that differ, but are too near 0 to judge": comparison.residues,
        "Words left out, since they differ between NumPy's own runs": comparison.varying,
    }
    notes = [f"  {what}: {count}." for what, count in counts.items() if count]
    if comparison.ignores_order:
        notes.append("  Several threads or processes printed, and lines came in another order.")
    if comparison.given_up is not None:
        notes.append("  NumPy's own runs print other things from here on, which were not compared:")
        notes += _place(ours, comparison.given_up)
    if ours.status:
        notes.append(f"  In both runs the program {ours.ending}.")
    doubt = ""
    if not ours.read("output").strip():
        doubt = "nothing was printed on standard output to compare."
    elif comparison.given_up is not None:
        doubt = "only the start of the output could be compared."
    _say(doubt or "gpuarr and NumPy agree.", *notes)
    return not doubt


def _compare(ours: Run, *numpys: Run) -> Comparison:
    outputs = [run.read("output") for run in (ours, *numpys)]
    comparison = Comparison(*outputs)
    if comparison.difference and ours.has_several_writers():
        unordered = Comparison(*map(in_any_order, outputs))
        if not unordered.difference and unordered.given_up is None:
            unordered.ignores_order = True
            return unordered
    return comparison


def _run_on_numpy(before: Run, name: str, program: Program) -> Run:
    _undoing.undo(before.folder / "journal")
    run = Run(before.folder.with_name(name), program.words())
    run.out_of_sight()
    return run


def _check(folder: Path, program: Program, options: list[str]) -> int:
    ours = Run(folder / ON_GPUARR, [*options, *program.words()])
    ours.in_sight()
    if ours.status == -signal.SIGINT:
        raise KeyboardInterrupt
    _say("running the program again, on NumPy.")
    numpys = _run_on_numpy(ours, "numpy", program)
    comparison = _compare(ours, numpys)
    ends_alike = (ours.status, ours.ending) == (numpys.status, numpys.ending)
    if comparison.difference and ends_alike:
        _say("running it once more, to see what differs from run to run anyway.")
        comparison = _compare(ours, numpys, _run_on_numpy(numpys, "again", program))
    if comparison.difference:
        _show_difference(ours, numpys, comparison.difference)
    if not ends_alike:
        _show_endings(ours, numpys)
    elif not comparison.difference:
        return 0 if _show_agreement(ours, comparison) else 2
    return 1


def check(program: Program, options: list[str]) -> int:
    """0 if they agree, 1 if not, and 2 if that is unknown. `options` are for the run on gpuarr."""
    try:
        with tempfile.TemporaryDirectory(prefix="gpuarr-check-") as folder:
            return _check(Path(folder), program, options)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except OSError as error:
        _say(f"the check could not be finished: {error}")
        return 2
