"""ga.profile(): what a block of code launches, and why."""

from __future__ import annotations

import functools
from typing import NamedTuple, final

import numpy as np

from gpuarr import _core
from gpuarr._runtime import _devices
from gpuarr._runtime._devices import Device
from gpuarr._runtime._tables import Table, format_bytes, format_seconds

_TRANSFER = "a transfer"
_COPIED_BYTES = 64 << 20  # too many for most caches
_COLUMNS = {
    "kernel": "left",
    "device": "left",
    "calls": "right",
    "time": "right",
    "bytes": "right",
    "rate": "right",
    "share": "right",
    "why": "left",
}


class Launch(NamedTuple):
    """One kernel, library call or transfer."""

    name: str
    device: Device
    seconds: float
    bytes: int
    reason: str
    compiled: bool


@functools.cache
def _bandwidth(device: Device) -> float:
    """The bytes a second that a share is taken of."""
    if device.index is not None:
        return _core.cuda_bandwidth(device.index)
    from timeit import repeat

    source, target = np.ones((2, _COPIED_BYTES), np.uint8)
    return 2 * _COPIED_BYTES / min(repeat(lambda: np.copyto(target, source), number=1, repeat=3))


def _bandwidth_note(device: Device) -> str:
    origin = "one core's measured copy" if device.index is None else "memory clock x bus width"
    return f"Shares on {device} are of {format_bytes(_bandwidth(device))}/s ({origin})."


def _row(group: list[Launch]) -> list[str]:
    name, device, _, _, reason, _ = group[0]
    seconds = sum(launch.seconds for launch in group)
    moved = sum(launch.bytes for launch in group)
    rate = moved / seconds if seconds > 0 else 0
    has_share = rate > 0 and reason != _TRANSFER and _bandwidth(device) > 0
    return [
        f"{name} *" if any(launch.compiled for launch in group) else name,
        str(device),
        str(len(group)),
        format_seconds(seconds),
        format_bytes(moved) if moved else "",
        f"{format_bytes(rate)}/s" if rate else "",
        f"{rate / _bandwidth(device):.0%}" if has_share else "",
        reason,
    ]


def _table(launches: tuple[Launch, ...]) -> Table:
    groups: dict[tuple[str, Device, str], list[Launch]] = {}
    for launch in launches:
        groups.setdefault((launch.name, launch.device, launch.reason), []).append(launch)
    seconds = sum(launch.seconds for launch in launches)
    notes = [f"{len(launches)} in all, taking {format_seconds(seconds)}."]
    if not launches:
        notes.append("Launches appear when the block ends. A result that is dropped never runs.")
    notes += map(_bandwidth_note, dict.fromkeys(launch.device for launch in launches))
    if any(launch.compiled for launch in launches):
        notes.append("* Compiled in this block: run it again for steady times.")
    return Table(_COLUMNS, [_row(group) for group in groups.values()], notes)


@final
class profile(_core.ProfileBlock):
    """Measure each kernel, library call and transfer in a ``with`` block, on every thread.

    After ``with ga.profile() as p:``, `p` shows as a table of their times, bytes, shares of the
    device's bandwidth, and why each was launched. ``p.launches`` has them one by one, with the
    fields ``name``, ``device``, ``seconds``, ``bytes``, ``reason`` and ``compiled``.

    Both ends of the block call `synchronize`, so pending work from before is left out, and results
    that the block keeps are counted.
    """

    __slots__ = ("_rows",)

    def __init__(self) -> None:
        self._rows = []

    @property
    def launches(self) -> tuple[Launch, ...]:
        """What the block launched, in order."""
        return tuple(
            Launch(name, _devices.opened[number], seconds, moved, reason, compiled)
            for name, number, seconds, moved, reason, compiled in self._rows
        )

    def __repr__(self) -> str:
        return _table(self.launches).text()

    def _repr_html_(self) -> str:
        return _table(self.launches).html()
