"""Draws the figures that `pytest benchmarks --figures=FILE` saved. It needs no GPU.

usage: python benchmarks/plot.py FIGURES.json PICTURE.png
"""

import argparse
from pathlib import Path

from libraries import PEERS
from matplotlib.figure import Figure
from report import Report
from targets import TARGETS

STYLES = {
    "numpy": ("x", "0.45"),
    "cupy": ("o", "tab:green"),
    "torch": ("s", "tab:orange"),
    "torch.compile": ("D", "tab:red"),
    "jax.jit": ("^", "tab:blue"),
}


def draw_ratios(panel, report, names):
    for name in names:
        marker, colour = STYLES[name]
        ratios = [report.ratio(row, [name]) for row in report.times]
        panel.plot(ratios, range(len(ratios)), marker, color=colour, markersize=4, label=name)
    panel.set_xscale("log")
    panel.xaxis.set_major_formatter("{x:g}")
    panel.minorticks_off()
    panel.tick_params(axis="x", labelsize=8)
    panel.axvline(1, color="black", linewidth=0.8)
    panel.grid(alpha=0.25)


def draw(report):
    """A line for each row: the peers in one panel, and NumPy, far further off, in another."""
    rows = list(report.times)
    peers = [name for name in PEERS if name in report.versions]
    groups = {"A peer": peers, "NumPy": ["numpy"] * ("numpy" in report.versions)}
    groups = {title: names for title, names in groups.items() if names}
    if not rows or not groups:
        raise SystemExit("there is nothing to draw: that run timed no library beside gpuarr")

    figure = Figure(figsize=(9, 1.6 + 0.19 * len(rows)), layout="constrained")
    widths = [2 if names is peers else 1 for names in groups.values()]
    (panels,) = figure.subplots(1, len(groups), sharey=True, squeeze=False, width_ratios=widths)
    for panel, (title, names) in zip(panels, groups.items(), strict=True):
        draw_ratios(panel, report, names)
        panel.set_xlabel(f"{title}'s time over gpuarr's")
    if peers:
        targets = [TARGETS.get(row, float("nan")) for row in rows]
        panels[0].plot(targets, range(len(rows)), "|", color="tab:purple", label="target")
    panels[0].set_yticks(range(len(rows)), map(report.label, rows), fontsize=8)
    panels[0].set_ylim(len(rows) - 0.5, -0.5)
    figure.legend(loc="outside lower center", ncols=6, frameon=False)
    figure.suptitle(f"{report.device}: right of the line, gpuarr is faster")
    return figure


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("figures", type=Path, help="the JSON file of a run")
    parser.add_argument("picture", type=Path, help="the .png or .svg file to write")
    arguments = parser.parse_args()
    if not arguments.figures.is_file():
        parser.error(f"there is no file {arguments.figures}")
    draw(Report.from_json(arguments.figures.read_text())).savefig(arguments.picture, dpi=100)


if __name__ == "__main__":
    main()
