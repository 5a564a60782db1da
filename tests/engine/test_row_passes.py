"""Reductions of a row and what follows them run as passes of one launch."""

import numpy as np
import pytest
from support import assert_close, counted, sample

import gpuarr as ga


def softmax(xp, x, axis=-1):
    e = xp.exp(x - x.max(axis=axis, keepdims=True))
    return e / e.sum(axis=axis, keepdims=True)


def layer_norm(xp, x):
    d = x - x.mean(axis=-1, keepdims=True)
    return d / xp.sqrt((d * d).mean(axis=-1, keepdims=True) + 1e-5) * x[0] + x[..., :1]


def log_sum_exp(xp, x):
    largest = x.max(axis=-1)
    return xp.log(xp.exp(x - largest[..., None]).sum(axis=-1)) + largest


def variance(xp, x):
    return x.var(axis=-1)


def place_of_peak(xp, x):
    return (x > 0) * x.argmax(axis=-1, keepdims=True)


def check(formula, host, launches=1):
    array = ga.asarray(host)
    with counted() as used:
        got = ga.wait(formula(ga, array))
    assert_close(got, formula(np, host), ulps=16)
    assert used["launches"] == launches


@pytest.mark.standin
@pytest.mark.parametrize("formula", [softmax, layer_norm, log_sum_exp, variance, place_of_peak])
def test_small_rows(formula):
    check(formula, sample((7, 33), "f8"))


@pytest.mark.standin
@pytest.mark.parametrize("shape", [(130, 2000), (129, 135), (4100, 4), (1000,)], ids=str)
def test_softmax_of_long_short_and_odd_rows(shape):
    check(softmax, sample(shape, "f4"))


@pytest.mark.parametrize("formula", [layer_norm, log_sum_exp, variance, place_of_peak])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_large_rows(formula, dtype):
    check(formula, sample((3, 50, 1003), dtype))


@pytest.mark.standin
def test_rows_of_one_element_and_rows_of_one_value():
    def formula(xp, x):
        peaks = xp.broadcast_to(x.max(axis=1, keepdims=True), x.shape)
        return peaks.sum(axis=1) + x[:, :1].var(axis=1)

    host = sample((5, 6), "f8")
    assert_close(formula(ga, ga.asarray(host)), formula(np, host))


@pytest.mark.parametrize("columns", [4100, 16_385, 30_001])
def test_rows_that_take_large_blocks(columns):
    check(softmax, sample((129, columns), "f4"))
    check(layer_norm, sample((129, columns), "f8"))


def test_rows_over_two_axes_that_do_not_merge():
    check(lambda xp, x: softmax(xp, x[:, :, :20], axis=(1, 2)), sample((200, 9, 24), "f4"))


def test_a_nan_or_an_infinity_stays_in_its_row():
    host = sample((200, 300), "f4")
    host[5, 299], host[6, 0], host[7, 3] = np.nan, -np.inf, np.inf
    with np.errstate(invalid="ignore"):
        check(softmax, host)


@pytest.mark.standin
@pytest.mark.parametrize("shape", [(5, 20), (130, 600)], ids=str)
def test_rows_are_centred_in_place(shape):
    def centre(xp, x):
        x -= x.mean(axis=1, keepdims=True)
        return x

    check(centre, sample(shape, "f8"))


def test_a_write_in_place_waits_for_the_rows_that_others_read():
    def centre_on_others(xp, x):
        x -= x[::-1].mean(axis=1, keepdims=True)
        x[:, :1] += (x - x.min(axis=1, keepdims=True)).max(axis=1, keepdims=True)
        return x

    host = sample((300, 600), "f8")
    assert_close(centre_on_others(ga, ga.asarray(host)), centre_on_others(np, host.copy()), ulps=16)


def test_held_values_come_out_of_the_same_launch():
    host = sample((200, 300), "f8")
    x = ga.asarray(host)
    largest = x.max(axis=1, keepdims=True)
    shifted = x - largest
    total = ga.wait((shifted / 2).sum(axis=1))
    assert_close(largest, host.max(axis=1, keepdims=True))
    assert_close(shifted, host - host.max(axis=1, keepdims=True))
    assert_close(total, ga.asnumpy(shifted).sum(axis=1) / 2)


@pytest.mark.parametrize(("shape", "axis"), [((2, 100_000), 1), ((300, 400), 0)], ids=str)
def test_few_long_rows_and_columns_take_a_launch_for_each_pass(shape, axis):
    check(lambda xp, x: softmax(xp, x, axis), sample(shape, "f4"), launches=3)
