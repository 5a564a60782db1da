"""Comparing gpuarr.scipy with SciPy."""

import importlib

import numpy as np
import pytest
from support import assert_close, assert_same, counted

import gpuarr as ga

# For a file's `pytestmark`, where its functions need kernels. On the CPU device, SciPy would only
# be compared with itself.
ON_GPU = [pytest.mark.gpu, pytest.mark.on_device]


def both(name):
    """Ours and SciPy's, for a name such as "ndimage.label"."""
    module, _, last = name.rpartition(".")
    homes = (importlib.import_module(f"{root}.{module}") for root in ("gpuarr.scipy", "scipy"))
    return tuple(getattr(home, last) for home in homes)


def _mapped(convert, value):
    if isinstance(value, list | tuple):
        return type(value)(_mapped(convert, item) for item in value)
    return convert(value) if isinstance(value, np.ndarray) else value


def assert_matches(got, want, ulps=None):
    """Arrays, also in lists and tuples: the same bits, or as `assert_close` judges them."""
    __tracebackhide__ = True
    if isinstance(want, list | tuple):
        assert isinstance(got, list if isinstance(want, list) else tuple)
        for ours, theirs in zip(got, want, strict=True):
            assert_matches(ours, theirs, ulps)
    elif not isinstance(want, np.ndarray | np.generic | float | complex):
        assert got == want
    elif ulps is None:
        assert_same(got, want)
    else:
        assert_close(got, want, ulps)


def check(name, /, *args, ulps=None, **options):
    """Ours, on uploads of the arrays, gives SciPy's result without asking SciPy."""
    __tracebackhide__ = True
    ours, theirs = both(name)
    with counted() as growth:
        got = ours(
            *_mapped(ga.array, args), **{k: _mapped(ga.array, v) for k, v in options.items()}
        )
    assert growth["fallbacks"] == 0
    want = theirs(*_mapped(np.array, args), **{k: _mapped(np.array, v) for k, v in options.items()})
    assert_matches(got, want, ulps)


def check_refusal(name, /, *args, **options):
    """Both raise the same type of exception."""
    ours, theirs = both(name)
    with pytest.raises(Exception) as refusal:
        theirs(*args, **options)
    with pytest.raises(refusal.type):
        ours(*_mapped(ga.array, args), **{k: _mapped(ga.array, v) for k, v in options.items()})
