"""Many floats that are added at repeating positions are summed exactly, with no sort."""

import math

import numpy as np
import pytest
from support import assert_close, assert_same, sample

import gpuarr as ga

pytestmark = [pytest.mark.standin, pytest.mark.on_device]

COUNT = 2**15 + 3
BINS = np.random.default_rng(0).integers(0, 50, COUNT)


def sorts(profile):
    return sum("sort" in launch.name for launch in profile.launches)


@pytest.mark.parametrize("decades", [0, 1, 30])
@pytest.mark.parametrize("repeats", [1, 3])
def test_each_bin_is_exact_at_its_own_scale(decades, repeats):
    bins = BINS.repeat(repeats)
    weights = sample(bins.size, "f8") * 10.0 ** (decades * (bins % 3 - 1))
    with ga.profile() as profile:
        got = ga.bincount(ga.array(bins), ga.array(weights)).get()
    want = np.array([math.fsum(weights[number == bins]) for number in range(50)])
    is_by_blocks = "counting::weigh" in [launch.name for launch in profile.launches]
    assert is_by_blocks == (repeats > 1 and ga.default_device().kind == "cuda")
    assert sorts(profile) == 0
    assert (abs(got - want) <= 2 * np.spacing(abs(want))).all()


@pytest.mark.parametrize(("dtype", "decades"), [("f4", 0), ("f8", 0), ("f8", 8), ("f8", 30)])
def test_many_bins_are_exact_too(dtype, decades):
    bins = np.random.default_rng(1).integers(0, 5000, 2 * COUNT)
    weights = (sample(bins.size, "f8") * 10.0 ** (decades * (bins % 3 - 1))).astype(dtype)
    with ga.profile() as profile:
        got = ga.bincount(ga.array(bins), ga.array(weights)).get()
    want = np.array([math.fsum(weights[number == bins]) for number in range(5000)])
    is_spread = "counting::spread" in [launch.name for launch in profile.launches]
    assert is_spread == (ga.default_device().kind == "cuda")
    assert (abs(got - want) <= 2 * np.spacing(abs(want))).all()


def test_a_bin_of_one_value_holds_its_bits():
    weights = sample(COUNT, "f8") ** 3
    with ga.profile() as profile:
        assert_same(ga.bincount(ga.arange(COUNT), ga.array(weights)), weights)
    assert sorts(profile) == 0


@pytest.mark.parametrize("odd", [np.nan, np.inf, 1e300, 1e-300, 1e140])
def test_values_that_range_too_widely_are_sorted(odd):
    weights = sample(COUNT, "i8") * 1.0
    weights[BINS == 7] = odd
    with ga.profile() as profile:
        got = ga.bincount(ga.array(BINS), ga.array(weights)).get()
    want = np.bincount(BINS, weights)
    assert sorts(profile) == 1
    assert_same(np.delete(got, 7), np.delete(want, 7))
    assert_close(got[7], want[7], ulps=500)


@pytest.mark.parametrize("dtype", ["f2", "f4", "c16"])
def test_rows_of_a_view_are_added_to(dtype):
    values = (sample((COUNT, 2), "i8") % 3 - 1).astype(dtype) * (1 + 2j if dtype == "c16" else 1)
    want = np.full((2, 60), 3, dtype)
    got = ga.array(want)
    with ga.profile() as profile:
        ga.add.at(got.T, ga.array(BINS), ga.array(values))
    np.add.at(want.T, BINS, values)
    assert sorts(profile) == 0
    assert_same(got, want)


def test_values_may_come_from_the_target():
    want = sample(COUNT, "i8") * (1 + 0j) + 1j
    got = ga.array(want)
    ga.subtract.at(got, ga.array(BINS), got * 1j)
    np.subtract.at(want, BINS, want * 1j)
    assert_close(got, want, ulps=0)


def test_zeros_and_one_number():
    for value in 0.0, 0.1:
        got = ga.zeros(50)
        ga.add.at(got, ga.array(BINS), value)
        assert_close(got, np.bincount(BINS) * value, ulps=1)


def test_a_negative_zero_changes_only_where_something_is_added():
    want = np.full(60, -0.0)
    got = ga.array(want)
    ga.add.at(got, ga.array(BINS), 0.0)
    np.add.at(want, BINS, 0.0)
    assert_same(got, want)


@pytest.mark.parametrize("dtype", ["f2", "f4", "c8"])
def test_narrow_weights_at_negative_indices(dtype):
    indices = BINS.repeat(3).astype("i1") - 25
    values = (sample(indices.size, "i8") % 3 - 1).astype(dtype)
    got, want = ga.zeros(50, dtype), np.zeros(50, dtype)
    ga.add.at(got, ga.array(indices), ga.array(values))
    np.add.at(want, indices, values)
    assert_same(got, want)
