"""python -m gpuarr gram."""

from __future__ import annotations

import argparse
import sys
import time
import warnings
from typing import Any

import numpy as np

from gpuarr.pairwise._formulas import KERNELS, METRICS
from gpuarr.pairwise._functions import gram
from gpuarr.pairwise._sources import RawFile


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("x", help="a .npy or .csv file with a vector in each row, or raw data (see --dtype)")
    add("y", nargs="?", help="the vectors to compare them with (default: x)")
    add("-o", "--out", required=True, help="the .npy file to write; run again to resume")
    add("--kernel", choices=KERNELS, default="gaussian", help="(default: gaussian)")
    add("--metric", choices=METRICS, default="euclidean", help="the Gaussian's distance")
    add("--gamma", type=float, help="(default: 1 / the length of a vector)")
    add("--degree", type=float, default=3, help="of the polynomial (default: 3)")
    add("--coef0", type=float, default=1, help="of the polynomial (default: 1)")
    add("--devices", help="all, or a list such as 0,1 or cpu (default: the selected one)")
    add("--memory-limit", metavar="SIZE", help="on each device, such as 2GB or 512MiB")
    add("--progress", action=argparse.BooleanOptionalAction, help="(default: in a terminal)")
    add("--dtype", type=_dtype, help="of raw binary data, such as float32, uint8 or '>f8'")
    add("--dim", type=_length, help="the length of a vector in raw data")


def _dtype(text: str) -> np.dtype[Any]:
    try:
        dtype = np.dtype(text)
    except (TypeError, ValueError, SyntaxError):
        dtype = None
    if dtype is None or dtype.kind not in "biuf":
        raise argparse.ArgumentTypeError(f"{text!r} is not a real dtype, such as float32")
    return dtype


def _length(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive integer")
    return int(text)


def _input(path: str | None, options: argparse.Namespace) -> RawFile | str | None:
    if path is None or options.dtype is None:
        return path
    return RawFile(path, options.dtype, options.dim)


def _devices(text: str | None) -> list[str | int] | str | None:
    if text is None or text == "all":
        return text
    labels = [label.strip() for label in text.split(",")]
    return [int(label) if label.isdecimal() else label for label in labels]


def _complain(message: object, *details: object) -> None:
    print(f"gpuarr gram: {message}", file=sys.stderr)


def main(options: argparse.Namespace) -> int:
    if (options.dtype is None) != (options.dim is None):
        raise ValueError("raw data needs both --dtype and --dim")
    start = time.perf_counter()
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _complain  # type: ignore[assignment]
            result = gram(
                _input(options.x, options),
                _input(options.y, options),
                options.kernel,
                options.gamma,
                metric=options.metric,
                degree=options.degree,
                coef0=options.coef0,
                out=options.out,
                devices=_devices(options.devices),
                memory_limit=options.memory_limit,
                progress=options.progress,
            )
    except KeyboardInterrupt:
        _complain("interrupted; the same command resumes the job")
        return 130
    except (OSError, TypeError) as error:
        _complain(error)
        return 1
    rows, columns = result.shape
    seconds = time.perf_counter() - start
    print(f"{options.out}: {rows} x {columns} {result.dtype}, in {seconds:.1f} s")
    return 0
