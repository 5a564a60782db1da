"""Writes never show in values that were asked for earlier, never race, and cost little."""

import numpy as np
import pytest
from support import assert_same, counted, sample

import gpuarr as ga
from gpuarr import _core

# Large enough to span many blocks, and for bytes to outweigh launches in the barrier's prices.
SIDE = 300


def square(seed=0):
    host = sample((SIDE, SIDE), "i8", seed) * np.arange(SIDE)
    return host, ga.asarray(host)


def shifted_sum(a):
    a[1:-1] = a[:-2] + a[2:]


def own_transpose(a):
    a[...] = (a + 1).T


def reversed_rows(a):
    a[:] = a[::-1]


def matrix_times_own_row(a):
    row = a[0]
    row[:] = a @ row


def in_place_with_own_transpose(a):
    a -= a.T


def own_row_broadcast(a):
    a[1:] *= a[5]


def own_sum(a):
    a[:, 7] = a.sum(axis=0)


def shifted_by_one_element(a):
    flat = a.ravel()
    flat[1:] += flat[:-1]


def swapped_elements(a):
    a[0, 1], a[1, 2] = a[1, 2], a[0, 1]


def shifted_reader_stored_by_the_same_launch(a):
    shared = a[1:] * 2
    companion = shared + a[:-1]
    a[1:] = shared + 1
    a[:-1] += companion


RACES = [
    shifted_sum,
    own_transpose,
    reversed_rows,
    matrix_times_own_row,
    in_place_with_own_transpose,
    own_row_broadcast,
    own_sum,
    shifted_by_one_element,
    swapped_elements,
    shifted_reader_stored_by_the_same_launch,
]


@pytest.mark.parametrize("write", RACES)
@pytest.mark.parametrize(
    "state", [pytest.param("stored", marks=pytest.mark.standin), "pending", "shared"]
)
def test_a_write_that_reads_its_own_array(write, state):
    host, a = square()
    if state == "pending":
        a = a * 1
    if state == "shared":
        _core.share(a)
    write(host)
    write(a)
    assert_same(a, host)


READERS = {
    "elementwise": lambda a: a * 2,
    "copy": lambda a: a.copy(),
    "element": lambda a: a[3, 4],
    "sum": lambda a: a.sum(axis=0),
    "expanded": lambda a: a[3, :, None] - a[3],
    "transposed": lambda a: (a + 1).T,
}

WRITES = {
    "element": lambda a: a.__setitem__((3, 4), -1),
    "row": lambda a: a[3].__iadd__(5),
    "whole": lambda a: a.__imul__(3),
    "fill": lambda a: a.fill(9),
    "out": lambda a: np.negative(a[::-1], out=a),
}


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("write", WRITES)
def test_an_earlier_result_ignores_a_write(reader, write):
    host, a = square()
    want, got = READERS[reader](host), READERS[reader](a)
    WRITES[write](host)
    WRITES[write](a)
    assert_same(got, want)
    assert_same(a, host)


def test_disjoint_readers_stay_pending():
    host, a = square()
    readers = [a[:10] * 2, a[10::2, 1::2] + 1, a[:, -1:].sum(0)]
    want = [host[:10] * 2, host[10::2, 1::2] + 1, host[:, -1:].sum(0)]
    with counted() as used:
        a[10:, 0:-2:2] = 0
        ga.wait(a)
    assert (used["launches"], used["peak_bytes"]) == (1, 0)
    for reader, expected in zip(readers, want, strict=True):
        assert reader._is_pending
        assert_same(reader, expected)


@pytest.mark.parametrize("seed", range(4))
def test_overlap_is_found_between_any_two_views(seed):
    rng = np.random.default_rng(seed)

    def random_index():
        return tuple(slice(rng.integers(7), None, rng.choice([-3, -2, 2, 3, 5])) for _ in range(3))

    for _ in range(100):
        host = np.arange(7**3).reshape(7, 7, 7)
        a = ga.asarray(host)
        read, written = random_index(), random_index()
        reader = a[read].copy()
        with counted() as used:
            a[written] = -1
            ga.wait(a)
        assert (used["launches"] > 1) == np.shares_memory(host[read], host[written])
        assert_same(reader, host[read])


@pytest.mark.standin
def test_an_update_in_place_is_one_launch_and_no_memory():
    (X, x), (V, v) = square(), square(seed=1)
    with counted() as used:
        x += v * 3
        ga.wait(x)
        x[5] += v[6]
        ga.wait(x)
        x[:, 0] = x[:, 1] * 2 + x[:, 0]
        ga.wait(x)
        x[1:3] = (v[1:3] + 1).astype("i2")
        ga.wait(x)
    X += V * 3
    X[5] += V[6]
    X[:, 0] = X[:, 1] * 2 + X[:, 0]
    X[1:3] = (V[1:3] + 1).astype("i2")
    assert (used["launches"], used["peak_bytes"]) == (4, 0)
    assert_same(x, X)


def test_a_held_right_hand_side_becomes_a_read_of_the_destination():
    host, a = square()
    value = a[1:] * 2
    with counted() as used:
        a[1:] = value
        ga.wait(a)
    assert (used["launches"], used["peak_bytes"]) == (1, 0)
    a[...] = 0
    assert_same(value, host[1:] * 2)


def test_a_held_right_hand_side_of_another_dtype_is_stored_by_the_same_launch():
    host, a = square()
    value = a[1:] * 0.5
    with counted() as used:
        a[1:] = value
        ga.wait(value)
    assert used["launches"] == 1
    assert_same(value, host[1:] * 0.5)


def test_a_temporary_that_reads_the_destination_costs_no_second_launch():
    host, a = square()
    with counted() as used:
        a[1:] += a[1:] * 2
        ga.wait(a)
    host[1:] += host[1:] * 2
    assert used["launches"] == 1
    assert_same(a, host)


def test_positions_are_kept_rather_than_their_differences():
    X = sample(2000, "f8")
    x = ga.asarray(X)
    differences = x[:, None] - x[None]
    with counted() as used:
        x += 1
        x[3] = 0
        ga.wait(x)
    assert used["peak_bytes"] <= X.nbytes
    assert_same(differences, X[:, None] - X[None])


def test_a_small_result_is_computed_rather_than_its_large_input_copied():
    host, a = square()
    total = a.sum(keepdims=True)
    with counted() as used:
        a += 1
        ga.wait(a)
    assert used["peak_bytes"] == total.nbytes
    assert_same(total, host.sum(keepdims=True))


def test_many_held_elements_cost_one_copy():
    host, a = square()
    elements = [a[i, j, ...].copy() for i in range(30) for j in range(30)]
    with counted() as used:
        a[:40] = 0
        ga.wait(a)
    assert used["launches"] == 2
    assert [int(element) for element in elements] == host[:30, :30].ravel().tolist()


def test_a_dot_product_joins_the_write_of_one_element():
    host = sample((20, 20), "f8").round()
    a = ga.asarray(host)
    with counted() as used:
        a[12, 9:10] -= a[12, :9] @ a[:9, 9:10]
        ga.wait(a)
    host[12, 9] -= host[12, :9] @ host[:9, 9]
    assert used["launches"] == 1
    assert_same(a, host)


def test_shared_memory_keeps_its_address_and_has_no_lazy_readers():
    host, a = square()
    before = a + 1
    address = _core.share(a)
    after = a * 2
    assert not before._is_pending
    assert not after._is_pending
    a[...] = a.T
    assert _core.share(a) == address
    assert_same(a, host.T)
    assert_same(before, host + 1)
    assert_same(after, host * 2)
