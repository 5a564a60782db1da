"""Named inputs for tables of one-line snippets, which `oracle` runs on both libraries."""

import numpy as np
from support import sample

INPUTS = {
    "v": sample(6, "f8"),
    "m": sample((4, 6), "f8", 1),
    "t": sample((2, 3, 4), "f8", 2),
    "i": sample((3, 4), "i4", 3),
    "z": sample((3, 3), "c16", 4),
    "e": np.zeros((0, 3)),
    "odd": np.array([0.0, 1, np.nan, np.inf, -np.inf, 1e-9, -1.5]),
}


SIGNALS = {
    "a": sample((5, 7), "f8"),
    "f": sample((5, 7), "f4", 1),
    "i": sample((5, 7), "i2"),
    "z": sample((5, 7), "c16"),
    "x": np.sort(sample(7, "f8", 3)),
    "odd": np.array([np.nan, np.inf, -np.inf, 0, 1, 2.5]),
}


def lines(text):
    return [line.strip() for line in text.strip().splitlines()]
