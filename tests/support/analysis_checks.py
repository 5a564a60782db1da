"""The oracle for results whose layout in memory is not NumPy's concern, or not promised."""

import warnings

import numpy as np
from oracle import assert_same_kind, both_raise, run
from support import assert_same, sample

import gpuarr as ga

# Each dtype costs a GPU several kernels. These cover every kind, and the narrow and wide ends.
DTYPES = [np.dtype(code) for code in "? i1 u8 f2 f4 c8".split()]


def with_nan(shape, dtype="f8", seed=0):
    """A sample of which about a quarter is NaN, if its dtype has NaN."""
    values = sample(shape, dtype, seed)
    if values.dtype.kind in "fc":
        values[np.random.default_rng(seed + 1).random(shape) < 0.25] = np.nan
    return values


def _assert_matches(got, want, compare):
    __tracebackhide__ = True
    if isinstance(want, tuple | list):
        assert type(got).__name__ == type(want).__name__
        assert getattr(got, "_fields", None) == getattr(want, "_fields", None)
        for got_item, want_item in zip(got, want, strict=True):
            _assert_matches(got_item, want_item, compare)
    elif isinstance(want, np.ndarray | np.generic):
        assert_same_kind(got, want)
        compare(got, want)
    else:
        assert got == want


def matches(code, compare=assert_same, may_raise=False, **inputs):
    """Like `oracle.agree`, but for strides and warnings. With `may_raise`, both may refuse."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        try:
            want, wanted_arrays = run(np, code, inputs)
        except (TypeError, ValueError):
            if not may_raise:
                raise
            both_raise(code, **inputs)
            return
        got, arrays = run(ga, code, inputs)
    try:
        _assert_matches(got, want, compare)
        _assert_matches(list(arrays.values()), list(wanted_arrays.values()), compare)
    except AssertionError as error:
        error.add_note(f"in `{code}` with {inputs}")
        raise
