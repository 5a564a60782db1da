"""Writes docs/reference/coverage.md: where each of the installed NumPy's public names runs.

Run it from the repository's root, with the newest NumPy: python tools/coverage_table.py
"""

import importlib
import inspect
import textwrap
import warnings
from pathlib import Path

import numpy as np

import gpuarr as ga

PAGE = Path(__file__).parents[1] / "docs" / "reference" / "coverage.md"
NUMPY = ".".join(np.__version__.split(".")[:2])
TITLES = """numpy ndarray ufunc char ctypeslib dtypes emath exceptions fft lib lib.array_utils
    lib.format lib.introspect lib.mixins lib.npyio lib.recfunctions lib.scimath lib.stride_tricks
    linalg ma polynomial polynomial.chebyshev polynomial.hermite polynomial.hermite_e
    polynomial.laguerre polynomial.legendre polynomial.polynomial polynomial.polyutils random
    random.Generator rec strings testing typing""".split()

# These are gpuarr's own objects, which leave the work to NumPy.
ON_HOST = "assert_almost_equal assert_equal bmat einsum_path nditer vectorize".split()

INTRODUCTION = f"""# Coverage

Where each public name of NumPy {NUMPY} runs. `python tools/coverage_table.py` writes this page.

- **Device**: gpuarr's own version. [Differences](differences.md) says where one behaves otherwise.
  A call with text, dates or other data that no device holds still goes to NumPy.
- **NumPy**: NumPy's own constant, type or class, or a function that
  [falls through](../features/fall-through.md) to NumPy's on the host.

A module with a section of its own is left out of its parent's.
"""


def find(package, title):
    value = package
    for name in title.split(".") if title != "numpy" else ():
        if not hasattr(value, name):
            importlib.import_module(f"{value.__name__}.{name}")
        value = getattr(value, name)
    return value


def public_names(title):
    owner = find(np, title)
    names = getattr(owner, "__all__", None) or dir(owner)
    prefix = "" if title == "numpy" else f"{title}."
    return sorted({x for x in names if not x.startswith("_") and prefix + x not in TITLES[3:]})


def label(title, name):
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        if not hasattr(find(ga, title), name):
            return "Lacks"
        ours, numpys = getattr(find(ga, title), name), getattr(find(np, title), name, None)
    is_mirror = inspect.ismodule(ours) or getattr(ours, "_is_mirror", False)
    is_numpys = ours is numpys and ours is not np.poly1d  # whose calls come back to polyval
    return "NumPy" if is_mirror or is_numpys or name in ON_HOST else "Device"


def section(title):
    yield f"## {title}\n"
    labels = {name: label(title, name) for name in public_names(title)}
    for heading in "Device", "NumPy", "Lacks":
        if names := [name for name in labels if labels[name] == heading]:
            yield textwrap.fill(f"{heading}: `{' '.join(names)}`", 100) + "\n"


def page():
    return "\n".join([INTRODUCTION, *(block for title in TITLES for block in section(title))])


if __name__ == "__main__":
    PAGE.write_text(page())
