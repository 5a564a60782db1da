"""A small call that NumPy serves gives what our own function gives."""

import warnings

import numpy as np
import pytest
from oracle import run
from support import assert_same, budgets, counted

import gpuarr as ga

SMALL_SIZE = 1 << 14
INPUTS = {
    "zeros": np.array([3, -0.0, 0.0, 1.5, -0.0, 0, 2, 3] * 6),
    "gaps": np.array([[np.nan, np.nan], [1, np.nan]]),
    "wide": np.array([100, -120], "i1"),
    "halves": np.array([60000, 60000, 1], "f2"),
}


def outcome(code, small_size):
    """The result or the type of error, and the warnings."""
    with budgets(small_size=small_size), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        warnings.filterwarnings("ignore", "gpuarr never computed")
        try:
            result = ga.asnumpy(run(ga, code, INPUTS)[0])
        except ValueError as error:
            result = np.asarray(type(error).__name__)
    return result, [str(warning.message) for warning in caught]


@pytest.mark.parametrize(
    "code",
    [
        "xp.sort(zeros)",
        "xp.sort(zeros, kind='quicksort')",
        "xp.argsort(zeros, kind='quicksort')",
        "zeros.argsort(stable=False)",
        "xp.unique(xp.arange(50) * 37 % 11, sorted=False)",
        "xp.diff(zeros, 0) is zeros",
        "xp.clip(zeros, 1, 2, where=False)",
        "zeros.mean(where=False)",
        "xp.quantile(wide, 0.5)",
        "xp.nanmax(gaps, 1)",
        "xp.nanstd(gaps, axis=0, ddof=1)",
        "xp.nanmean(halves)",
        "xp.cross(wide, wide)",
        "xp.linalg.eigvalsh(gaps)",
    ],
)
def test_placement_changes_nothing(code):
    (got, got_warnings), (want, wanted_warnings) = outcome(code, SMALL_SIZE), outcome(code, 0)
    assert_same(got, want)
    assert got_warnings == wanted_warnings


@pytest.mark.parametrize(
    "code",
    ["xp.isclose(x[:, None], x)", "xp.clip(x, 0, x[:, None])", "xp.quantile(x[:, None], x, 1)"],
)
def test_small_operands_of_large_work_go_to_the_device(code):
    with budgets(small_size=SMALL_SIZE), counted() as growth:
        ga.wait(run(ga, code, {"x": np.linspace(0, 1, 300)})[0])
    assert growth["launches"] > 0
