"""The table of times and ratios, as text and as Markdown."""

import os
import platform
import re
from collections import defaultdict
from pathlib import Path

from libraries import PEERS


def processor():
    match = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{match[1] if match else platform.machine()}, {len(os.sched_getaffinity(0))} cores"


def number(value):
    """Three significant digits, with no exponent for large values."""
    if value is None:
        return ""
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def aligned(table):
    """The lines of a table in plain text: labels to the left, and the rest to the right."""
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return [
        "  ".join([label.ljust(widths[0]), *map(str.rjust, values, widths[1:])]).rstrip()
        for label, *values in table
    ]


def in_markdown(table):
    """The lines of a table whose first row is its heading."""
    heading, *rows = table
    rule = ["---"] + ["---:"] * (len(heading) - 1)
    return [f"| {' | '.join(cells)} |" for cells in [heading, rule, *rows]]


class Report:
    def __init__(self, device, scale):
        self.device = device
        self.scale = scale
        self.versions = {}  # of the libraries that could be opened
        self.times = defaultdict(dict)  # row -> library -> milliseconds
        self.wrong = set()  # rows where gpuarr's result failed its check
        self.notes = []

    def note_failure(self, where, error):
        lines = str(error).strip().splitlines() or [""]
        self.notes.append(f"{where}: {type(error).__name__}: {lines[0][:120]}")

    def progress(self, row):
        times = "  ".join(f"{name} {number(time)}" for name, time in self.times[row].items())
        return f"{self.label(row)}: {times}"

    def label(self, row):
        return f"{row} (WRONG)" if row in self.wrong else row

    def ratios(self):
        """Each ratio's heading, and the libraries whose best time is its numerator."""
        ratios = {"peer/ga": list(PEERS), "cupy/ga": ["cupy"], "numpy/ga": ["numpy"]}
        return {title: names for title, names in ratios.items() if self.versions.keys() & names}

    def cells(self):
        ratios = self.ratios()
        table = [["row", *self.versions, *ratios]]
        for row, times in self.times.items():
            values = [times.get(name) for name in self.versions]
            for names in ratios.values():
                others = [times[name] for name in names if name in times]
                values.append(min(others) / times["gpuarr"] if others else None)
            table.append([self.label(row), *map(number, values)])
        return table

    def caption(self):
        versions = ", ".join(f"{name} {version}" for name, version in self.versions.items())
        lines = [
            f"Median times in ms at scale {self.scale:g}. A ratio above 1 means that gpuarr (ga) "
            "is faster; `peer` is the row's fastest library other than NumPy.",
            f"Device: {self.device.name}. Host: {processor()}.",
            f"Python {platform.python_version()}, {versions}.",
        ]
        return lines + self.notes

    def text(self):
        return "\n".join([*aligned(self.cells()), "", *self.caption()])

    def markdown(self):
        notes = [f"- {line}" for line in self.caption()]
        return "\n".join([*in_markdown(self.cells()), "", *notes, ""])
