"""Tables that show as text in a terminal and as HTML in a notebook, and that of the devices."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gpuarr import _core
from gpuarr._runtime._devices import Device


def format_bytes(count: float) -> str:
    """Three digits and a decimal unit, such as "1.25 GB"."""
    rounded = float(f"{count:.3g}")
    for unit, size in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if rounded >= size:
            return f"{rounded / size:g} {unit}"
    return f"{rounded:g} B"


class Table(NamedTuple):
    columns: dict[str, str]  # each heading, and its side: "left" or "right"
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()

    def text(self) -> str:
        rows = [list(self.columns), *self.rows]
        widths = [max(map(len, column)) for column in zip(*rows)]
        pads = [str.ljust if side == "left" else str.rjust for side in self.columns.values()]
        lines = [
            "  ".join(pad(cell, width) for pad, cell, width in zip(pads, row, widths)).rstrip()
            for row in rows
        ]
        return "\n".join([*lines, *self.notes])

    def html(self) -> str:
        from html import escape

        def line(tag: str, row: Iterable[str]) -> str:
            cells = (
                f'<{tag} style="text-align: {side}">{escape(cell)}</{tag}>'
                for cell, side in zip(row, self.columns.values())
            )
            return f"<tr>{''.join(cells)}</tr>"

        body = "".join(line("td", row) for row in self.rows)
        table = f"<table><thead>{line('th', self.columns)}</thead><tbody>{body}</tbody></table>"
        notes = "<br>".join(map(escape, self.notes))
        return f"{table}<p>{notes}</p>" if notes else table


def _device_row(device: Device) -> list[str]:
    if device.index is None:
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        return [str(device), device.name, format_bytes(memory), "", ""]
    properties = _core.cuda_properties(device.index)
    return [
        str(device),
        device.name,
        format_bytes(properties["total_bytes"]),
        f"{format_bytes(_core.cuda_bandwidth(device.index))}/s",
        "{}.{}".format(*properties["capability"]),
    ]


def device_table(devices: Iterable[Device]) -> Table:
    """It opens no device, since a context takes memory from a GPU that others may be using."""
    columns = {
        "device": "left",
        "name": "left",
        "memory": "right",
        "bandwidth": "right",
        "capability": "right",
    }
    return Table(columns, [_device_row(device) for device in devices])


def format_seconds(seconds: float) -> str:
    """Three digits and a unit, such as "1.25 ms"."""
    rounded = float(f"{seconds:.3g}")
    for unit, size in (("s", 1.0), ("ms", 1e-3), ("us", 1e-6)):
        if rounded >= size:
            return f"{rounded / size:g} {unit}"
    return f"{rounded * 1e9:g} ns"
