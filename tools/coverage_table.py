"""Writes docs/reference/coverage.md: which of the installed NumPy's public names gpuarr has.

Run it from the repository's root, with the newest NumPy: python tools/coverage_table.py
"""

import textwrap
from pathlib import Path

import numpy as np

import gpuarr as ga

PAGE = Path(__file__).parents[1] / "docs" / "reference" / "coverage.md"
NUMPY = ".".join(np.__version__.split(".")[:2])
PARTS = {
    "numpy": (np, ga),
    "ndarray": (np.ndarray, ga.ndarray),
    "ufunc": (np.ufunc, ga.ufunc),
    "fft": (np.fft, ga.fft),
    "linalg": (np.linalg, ga.linalg),
    "random": (np.random, ga.random),
    "random.Generator": (np.random.Generator, ga.random.Generator),
    "lib.stride_tricks": (np.lib.stride_tricks, ga.lib.stride_tricks),
}
INTRODUCTION = f"""# Coverage

The public names of NumPy {NUMPY} that gpuarr has and lacks. `python tools/coverage_table.py` writes
this page. [Differences](differences.md) says where a name that we have behaves otherwise.
"""


def public_names(owner):
    names = getattr(owner, "__all__", None) or dir(owner)
    return sorted({name for name in names if not name.startswith("_")})


def paragraph(label, names):
    return textwrap.fill(f"{label}: `{' '.join(names)}`", 100) + "\n"


def page():
    blocks = [INTRODUCTION]
    for title, (theirs, ours) in PARTS.items():
        names = public_names(theirs)
        present = [name for name in names if hasattr(ours, name)]
        blocks += [f"## {title}: {len(present)} of {len(names)}\n", paragraph("Has", present)]
        if absent := [name for name in names if name not in present]:
            blocks.append(paragraph("Lacks", absent))
    return "\n".join(blocks)


if __name__ == "__main__":
    PAGE.write_text(page())
