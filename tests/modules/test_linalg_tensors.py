"""multi_dot, tensorsolve and tensorinv against NumPy."""

import functools

import numpy as np
import pytest
from analysis_checks import matches
from oracle import both_raise
from support import assert_close, counted, sample

import gpuarr as ga

ARRAYS = {
    "a": sample((2, 3), "f8"),
    "b": sample((3, 5), "f8", 1),
    "t": (sample((6, 6), "f8") + 20 * np.eye(6)).reshape(2, 3, 3, 2),
}


def test_every_function_of_numpy_linalg_exists():
    assert set(np.linalg.__all__) <= set(ga.linalg.__all__)


@pytest.mark.parametrize(
    "code",
    [
        "xp.linalg.multi_dot([a, b]), xp.linalg.multi_dot([a, b, b.T, a.T, a])",
        "xp.linalg.multi_dot([a[0], b, b.T]), xp.linalg.multi_dot([a[0], b, b.T, a.T, a[:, 0]])",
        "out = xp.empty((2, 3)); xp.linalg.multi_dot([a, b, b.T], out=out) is out, out",
        "xp.linalg.tensorsolve(t, a), xp.linalg.tensorsolve(t, a.T, (0, 1))",
        "xp.linalg.tensorinv(t), xp.linalg.tensorinv(t.reshape(6, 3, 2), 1)",
    ],
)
def test_results(code):
    matches(code, functools.partial(assert_close, ulps=64), **ARRAYS)


def test_multi_dot_avoids_the_large_product():
    column, row = ga.wait([ga.ones((3000, 2)), ga.ones((2, 3000))])
    for chain in [column, row, column], [row, column, row]:
        ga.wait(ga.linalg.multi_dot(chain))  # a library allocates its workspace once
        with counted() as growth:
            assert ga.linalg.multi_dot(chain).min() == 6000
        assert growth["peak_bytes"] < 3000 * 3000


@pytest.mark.parametrize(
    "code",
    [
        "xp.linalg.multi_dot([a])",
        "xp.linalg.multi_dot([a, b[:, 0], a])",
        "xp.linalg.multi_dot([a, a, a])",
        "xp.linalg.tensorsolve(t, a[0])",
        "xp.linalg.tensorinv(t, 0)",
        "xp.linalg.tensorinv(t, 1)",
    ],
)
def test_bad_input(code):
    both_raise(code, **ARRAYS)
