"""What the tests share: sample data, comparisons with NumPy, counters and subprocesses."""

import contextlib
import gc
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np

import gpuarr as ga
from gpuarr import _core

ROOT = Path(__file__).resolve().parents[2]
SOURCE = ROOT / "src"
FIXTURES = Path(__file__).with_name("fixtures")

ON_STANDIN = os.environ.get("GPUARR_TEST_STANDIN") == "1"

DTYPES = [np.dtype(code) for code in "? i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 c8 c16".split()]


def sample(shape, dtype, seed=0):
    """A host array of small varied values: integers within 9 of zero, floats within 4."""
    dtype = np.dtype(dtype)
    rng = np.random.default_rng(seed)
    if dtype.kind == "b":
        values = rng.integers(0, 2, shape)
    elif dtype.kind in "iu":
        values = rng.integers(-9 if dtype.kind == "i" else 0, 10, shape)
    elif dtype.kind == "f":
        values = rng.uniform(-4, 4, shape)
    else:
        values = rng.uniform(-4, 4, shape) + 1j * rng.uniform(-4, 4, shape)
    return np.asarray(values).astype(dtype)


def _on_host(got, want):
    __tracebackhide__ = True
    got, want = (ga.asnumpy(x) if isinstance(x, ga.ndarray) else np.asarray(x) for x in (got, want))
    assert got.shape == want.shape, f"shape {got.shape}, expected {want.shape}"
    assert got.dtype == want.dtype, f"dtype {got.dtype}, expected {want.dtype}"
    return got, want


def _parts(array):
    """The array with a last axis that holds the real part and, if complex, the imaginary part."""
    return np.stack([array.real, array.imag] if array.dtype.kind == "c" else [array], axis=-1)


def _assert_everywhere(agrees, got, want, what):
    __tracebackhide__ = True
    if not agrees.all():
        first = tuple(int(i) for i in np.unravel_index(np.argmin(agrees), got.shape))
        raise AssertionError(
            f"{agrees.size - np.count_nonzero(agrees)} of {agrees.size} elements {what}; at {first}"
            f" got {got[first]!r}, expected {want[first]!r}\ngot:\n{got}\nexpected:\n{want}"
        )


def assert_same(got, want):
    """The same shape, dtype and bits. Any NaN equals any NaN."""
    __tracebackhide__ = True
    got, want = _on_host(got, want)
    if want.dtype.kind in "fc":
        a, b = _parts(got), _parts(want)
        bits = f"u{a.itemsize}"
        agrees = ((a.view(bits) == b.view(bits)) | (np.isnan(a) & np.isnan(b))).all(axis=-1)
    else:
        agrees = got == want
    _assert_everywhere(agrees, got, want, "differ")


def assert_close(got, want, ulps=8):
    """The same shape and dtype, and errors within ulps * eps of the largest finite magnitude.

    Integers, infinities and NaN must match exactly.
    """
    __tracebackhide__ = True
    got, want = _on_host(got, want)
    if want.dtype.kind not in "fc":
        assert_same(got, want)
        return
    limits = np.finfo(want.dtype)
    with np.errstate(all="ignore"):
        a, b = _parts(got).astype(np.float64), _parts(want).astype(np.float64)
        scaled = np.where(np.isfinite(b), b, 0) * float(limits.eps)
        unit = np.hypot.reduce(np.abs(scaled), axis=-1).max(initial=0)
        tolerance = ulps * max(unit, float(limits.smallest_subnormal))
        agrees = (np.abs(a - b) <= tolerance) | (a == b) | (np.isnan(a) & np.isnan(b))
    _assert_everywhere(agrees.all(axis=-1), got, want, f"are off by over {tolerance:.3g}")


@contextlib.contextmanager
def counted():
    """Yields a dict that, on exit, holds the growth of each counter.

    Its peak_bytes is the peak above the starting bytes_in_use. Since that takes a reset of the
    counters, these blocks do not nest.
    """
    growth = {}
    # Collecting the arrays of earlier tests in mid-count would take their bytes off this one's.
    gc.disable()
    _core.reset_counters()
    before = _core.counters() | ga.stats()
    try:
        yield growth
    finally:
        after = _core.counters() | ga.stats()
        gc.enable()
        growth.update({name: after[name] - before[name] for name in after})
        growth["peak_bytes"] = after["peak_bytes"] - before["bytes_in_use"]


@contextlib.contextmanager
def budgets(**limits):
    """Runs a block under other limits on fusion."""
    previous = _core.set_budgets(**limits)
    try:
        yield
    finally:
        _core.set_budgets(**previous)


def run_python(code, env=None, timeout=120):
    """Runs code in a new interpreter on the same device. A None in `env` unsets that variable."""
    folders = [Path(ga.__file__).parents[1], Path(__file__).parent, os.environ.get("PYTHONPATH")]
    variables = {
        **os.environ,
        "PYTHONPATH": os.pathsep.join(str(folder) for folder in folders if folder),
        "GPUARR_DEVICE": str(ga.default_device()),
        **(env or {}),
    }
    variables = {name: str(value) for name, value in variables.items() if value is not None}
    code = textwrap.dedent(code)
    if variables.get("GPUARR_TEST_STANDIN") == "1":
        code = f"import standin; standin.install()\n{code}"
    return subprocess.run(
        [sys.executable, "-P", "-c", code],
        env=variables,
        timeout=timeout,
        capture_output=True,
        text=True,
        check=False,
    )
