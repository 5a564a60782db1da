"""The table of times and ratios, as text, as Markdown and as JSON."""

import json
import os
import platform
import re
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path

from libraries import PEERS
from targets import FIRST_CALL_MILLISECONDS, TARGETS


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


@dataclass
class Report:
    """A run's figures, by row where they have one. Times are in milliseconds."""

    device: str
    scale: float
    host: str = field(default_factory=processor)
    python: str = platform.python_version()
    copy_bandwidth: float | None = None  # bytes read and written a second
    versions: dict = field(default_factory=dict)  # of the libraries that could be opened
    times: dict = field(default_factory=dict)  # row -> library -> time
    least_bytes: dict = field(default_factory=dict)  # of the rows that memory should bound
    first_calls: dict = field(default_factory=dict)
    wrong: list = field(default_factory=list)  # rows where gpuarr's result failed its check
    notes: list = field(default_factory=list)

    @classmethod
    def from_json(cls, text):
        return cls(**json.loads(text))

    def json(self):
        return json.dumps(asdict(self), indent=1) + "\n"

    def note_failure(self, where, error):
        lines = str(error).strip().splitlines() or [""]
        self.notes.append(f"{where}: {type(error).__name__}: {lines[0][:120]}")

    def progress(self, row):
        times = "  ".join(f"{name} {number(time)}" for name, time in self.times[row].items())
        return f"{self.label(row)}: {times}"

    def label(self, row):
        return f"{row} (WRONG)" if row in self.wrong else row

    def ratio(self, row, names=PEERS):
        """The best time of these libraries over gpuarr's, or None if none of them has one."""
        times = self.times[row]
        others = [times[name] for name in names if name in times]
        return min(others) / times["gpuarr"] if others else None

    def percent_of_limit(self, row):
        if row not in self.least_bytes or not self.copy_bandwidth:
            return None
        least_time = 1000 * self.least_bytes[row] / self.copy_bandwidth
        return 100 * least_time / self.times[row]["gpuarr"]

    def derived_columns(self):
        """The columns after the times: each heading, and what gives a row's value."""
        columns = {}
        if self.versions.keys() & PEERS:
            columns |= {"peer/ga": self.ratio, "target": TARGETS.get}
        for name in ("cupy", "numpy"):
            if name in self.versions:
                columns[f"{name}/ga"] = partial(self.ratio, names=[name])
        columns["% of limit"] = self.percent_of_limit
        if self.first_calls:
            columns["first call"] = self.first_calls.get
        return columns

    def cells(self):
        derived = self.derived_columns()
        table = [["row", *self.versions, *derived]]
        for row, times in self.times.items():
            values = [*map(times.get, self.versions), *(value(row) for value in derived.values())]
            table.append([self.label(row), *map(number, values)])
        return table

    def rows_under(self, bound, names):
        ratios = {row: self.ratio(row, names) for row in self.times}
        return {row: ratio for row, ratio in ratios.items() if ratio and ratio < bound(row)}

    def losses(self):
        """A line for each way in which some rows fall short."""
        lists = {
            "Under the target": self.rows_under(lambda row: TARGETS.get(row, 0), PEERS),
            "Slower than the fastest peer": self.rows_under(lambda row: 1, PEERS),
            "Slower than NumPy": self.rows_under(lambda row: 1, ["numpy"]),
            f"First call over {FIRST_CALL_MILLISECONDS} ms": {
                row: time
                for row, time in self.first_calls.items()
                if time > FIRST_CALL_MILLISECONDS
            },
        }
        return [
            f"{title}: {', '.join(f'{row} ({number(value)})' for row, value in rows.items())}."
            for title, rows in lists.items()
            if rows
        ]

    def caption(self):
        versions = ", ".join(f"{name} {version}" for name, version in self.versions.items())
        lines = [
            f"Median times in ms at scale {self.scale:g}. A ratio above 1 means that gpuarr (ga) "
            "is faster; `peer` is the row's fastest library other than NumPy."
        ]
        if self.copy_bandwidth:
            lines.append(
                "The limit is the time to read a row's inputs and write its result once, at the "
                f"{number(self.copy_bandwidth / 1e9)} GB/s that a plain copy reaches."
            )
        if self.first_calls:
            lines.append(
                "A first call is gpuarr's, in ms, in a new process with the kernel cache that "
                "`warm` leaves, and NVIDIA's libraries already loaded."
            )
        lines.append(f"Device: {self.device}. Host: {self.host}.")
        lines.append(f"Python {self.python}, {versions}.")
        return lines + self.losses() + self.notes

    def text(self):
        return "\n".join([*aligned(self.cells()), "", *self.caption()])

    def markdown(self):
        notes = [f"- {line}" for line in self.caption()]
        return "\n".join([*in_markdown(self.cells()), "", *notes, ""])
