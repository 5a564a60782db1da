"""On a GPU, long expressions over small arrays share an interpreter until they recur often."""

import random

import numpy as np
import pytest
from support import assert_same, counted, sample

import gpuarr as ga

pytestmark = pytest.mark.standin


def branching_loop(xp, x, v, steps):
    choices = random.Random(0)
    for _ in range(steps):
        v = v - x / 7.0 if choices.random() < 0.5 else xp.sqrt(abs(v)) * 0.5
        x = x + 0.01 * v
    return x


def test_a_loop_that_branches_compiles_few_kernels():
    hosts = sample(20, "f8"), sample(20, "f8", 1)
    with counted() as used:
        got = ga.wait(branching_loop(ga, *map(ga.asarray, hosts), 1000))
    assert_same(got, branching_loop(np, *hosts, 1000))
    assert used["launches"] > 20
    assert used["kernels"] <= 2


def test_every_width_of_element_views_positions_and_a_write_in_place():
    def formula(xp, table, flags, small, half, pairs):
        value = table[::-1, 1:] + xp.arange(4)
        for divisor in range(3, 15):
            value = xp.where(flags, value / divisor, small[:, None] - value) + half
        table[::-1, 1:] = value + pairs.conj().real
        return table

    hosts = [sample(*x) for x in (((3, 5), "f4"), (4, "?"), (3, "i1"), ((), "f2"), (4, "c8"))]
    assert_same(formula(ga, *map(ga.asarray, hosts)), formula(np, *hosts))


def test_an_expression_that_recurs_often_gets_its_own_kernel():
    def formula(x):
        for divisor in range(2, 24):
            x = x / divisor - x
        return x

    host = sample(2, "f4")
    x = ga.asarray(host)
    assert_same(formula(x), formula(host))
    with counted() as used:
        for _ in range(2100):
            ga.evaluate(formula(x))
    assert used["kernels"] == (x.device.kind == "cuda")
    assert_same(formula(x), formula(host))
