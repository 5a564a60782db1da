"""Vectors in text files: reading CSV, and telling text from raw data."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

CSV_ADVICE = "Text is read from a .csv file: UTF-8, only numbers and commas, a vector on each line"

_CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0e-\x19]")
_NUMBER_IN_A_TABLE = re.compile(rb'[-+.\de"]{0,32}\d"?[\s,;|]+', re.IGNORECASE)


def is_csv(path: str) -> bool:
    return Path(path).suffix.lower() == ".csv"


def is_text(path: str, start: bytes) -> bool:
    """By its name, or because it starts with a table of numbers. Raw bytes may be letters too."""
    if Path(path).suffix.lower() in (".csv", ".tsv", ".txt"):
        return True
    in_numbers = sum(map(len, _NUMBER_IN_A_TABLE.findall(start)))
    return 3 * in_numbers > len(start) and not _CONTROL_BYTE.search(start)


def read_csv(path: str) -> NDArray[Any]:
    try:
        with open(path, encoding="utf-8-sig") as file:
            # NumPy's own comments would drop a row that starts with a spreadsheet's #N/A.
            lines = [line for line in file if line.strip() and not line.startswith("# ")]
        if not lines:
            raise ValueError("it has no rows")
        vectors = np.loadtxt(lines, delimiter=",", comments=None, quotechar='"', ndmin=2)
    except ValueError as error:
        cause = str(error).partition("; use `usecols`")[0].rstrip(".")
        raise ValueError(f"{path}: {cause}. {CSV_ADVICE}, with no header") from None
    if vectors.shape[1] > 2 and lines[0].strip() == ",".join(map(str, range(vectors.shape[1]))):
        raise ValueError(
            f"{path} starts with 0,1,2, as a header that pandas wrote does. Remove that line, or"
            " if it is a vector, write its 0 as 0.0"
        )
    return vectors
