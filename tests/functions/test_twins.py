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


@pytest.mark.parametrize(
    "call",
    [
        *(
            "arange(7)",
            "arange(9, -4, -3)",
            "arange(2**51, -(2**51), -(2**50) - 1)",
            "arange(3, 3)",
        ),
        *("arange(5.5)", "arange(1, 2.5)", "arange(0.1, 9, 0.7)", "arange(1, 0, -0.1)"),
        *("arange(-0.0, 3)", "arange(0.0, -3, -1)", "arange(1e16, 1e16 + 8, 0.5)", "arange(0.5)"),
        *(
            "linspace(0, 1, 11)",
            "linspace(3.3, -1e9, 50)",
            "linspace(2, 2, 3)",
            "linspace(0, 1, 1)",
        ),
        *("linspace(0, 5e-324, 9)", "linspace(-0.0, -1, 2)", "linspace(2**60 + 1, 0, 4)"),
    ],
)
def test_a_short_range_has_numpys_bits(call):
    with budgets(small_size=SMALL_SIZE):
        got, want = eval(f"ga.{call}").get(), eval(f"np.{call}")
    assert (got.dtype, got.tobytes()) == (want.dtype, want.tobytes())


def test_a_short_range_of_floats_is_one_op():
    with budgets(small_size=SMALL_SIZE), counted() as used:
        ranges = ga.arange(0, 1, 0.1), ga.linspace(0, 1, 10)
    assert (used["host_ops"], used["launches"]) == (len(ranges), 0)
