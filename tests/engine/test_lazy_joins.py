"""A join copies nothing: the kernel that reads it reads its pieces."""

import numpy as np
import pytest
from costs import cost_of, whole_numbers
from support import assert_same, counted

import gpuarr as ga

pytestmark = pytest.mark.on_device

SHAPE = (60, 64)
GRID_BYTES = 60 * 64 * 8

# Each with the most grids that it reads.
JOINS = {
    "concatenate": (lambda xp, a, b: xp.concatenate([a, b[:20]]), 4 / 3),
    "concatenate columns": (lambda xp, a, b: xp.concatenate([a * 2, b], axis=1), 2),
    "stack": (lambda xp, a, b: xp.stack([a, b, a * b]), 2),
    "stack last": (lambda xp, a, b: xp.stack([a, b, a * b], axis=-1), 2),
    "roll": (lambda xp, a, b: xp.roll(a, 1, 0), 1),
    "roll far": (lambda xp, a, b: xp.roll(a, (25, -9), (0, 1)), 1),
    "pad": (lambda xp, a, b: xp.pad(a, 2), 1),
    "pad edge": (lambda xp, a, b: xp.pad(a, 1, mode="edge"), 1.1),
    "pad wrap": (lambda xp, a, b: xp.pad(a, 1, mode="wrap"), 1.1),
    "pad reflect": (lambda xp, a, b: xp.pad(a, 2, mode="reflect"), 1.2),
    "tile": (lambda xp, a, b: xp.tile(a, (2, 3)), 1),
    "repeat": (lambda xp, a, b: xp.repeat(a, 2, axis=1), 1),
    "diff": (lambda xp, a, b: xp.diff(a, axis=0, prepend=b[:1]), 1.1),
    "gradient": (lambda xp, a, b: xp.gradient(a, axis=1), 1.1),
    "cross": (lambda xp, a, b: xp.cross(a.reshape(-1, 3), b.reshape(-1, 3)), 2),
}
ON_STANDIN = ["concatenate", "stack last", "roll", "pad wrap", "tile", "gradient", "cross"]


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=[pytest.mark.standin] * (name in ON_STANDIN)) for name in JOINS],
)
def test_work_on_a_join_stores_only_its_result(name):
    join, grids_read = JOINS[name]
    hosts = whole_numbers(2, SHAPE)
    cost = cost_of(lambda xp, a, b: join(xp, a, b) * 2 + 1, *hosts)
    result_bytes = join(np, *hosts).nbytes
    assert cost.peak_bytes == result_bytes
    assert cost.bytes <= result_bytes + grids_read * GRID_BYTES


@pytest.mark.parametrize("name", JOINS)
def test_a_join_launches_nothing_and_ignores_later_writes_to_its_pieces(name):
    join, _ = JOINS[name]
    hosts = whole_numbers(2, SHAPE)
    a, b = map(ga.array, hosts)
    with counted() as used:
        joined = join(ga, a, b)
    assert used["launches"] == used["peak_bytes"] == 0
    a += 1
    b[3, 4] = 99
    ga.wait(a)
    assert_same(joined, join(np, *hosts))


@pytest.mark.parametrize("name", JOINS)
def test_a_write_to_a_join_leaves_its_pieces_alone(name):
    def body(xp, a, b):
        joined = JOINS[name][0](xp, a, b)
        joined[1:] += 1
        joined[0, -1] = 7
        return joined, joined.sum(axis=0)

    cost_of(body, *whole_numbers(2, SHAPE))


@pytest.mark.standin
def test_a_periodic_stencil_is_one_pass():
    def body(xp, a):
        return sum(xp.roll(a, shift, axis) for shift in (1, -1) for axis in (0, 1)) - 4 * a

    cost = cost_of(body, *whole_numbers(1, SHAPE))
    assert cost.launches <= 4 and cost.peak_bytes == GRID_BYTES
    assert cost.bytes < 2.3 * GRID_BYTES


def test_slices_of_a_padded_array_are_one_pass():
    def body(xp, a):
        padded = xp.pad(a, 1, mode="wrap")
        return sum(padded[i : i + 60, j : j + 64] for i in range(3) for j in range(3))

    cost = cost_of(body, *whole_numbers(1, SHAPE))
    assert cost.peak_bytes == GRID_BYTES and cost.bytes < 2.3 * GRID_BYTES


@pytest.mark.standin
def test_layers_that_are_stacked_and_unpacked_share_a_launch():
    def body(xp, state):
        for _ in range(2):
            x, y, z = state
            state = state + xp.stack([y - x, x * z, x * y])
        return state

    cost = cost_of(body, *whole_numbers(1, (3, *SHAPE)))
    assert (cost.launches, cost.peak_bytes, cost.bytes) == (1, 3 * GRID_BYTES, 6 * GRID_BYTES)


@pytest.mark.parametrize("count", [2, 16, 17, 40])
def test_pieces_of_any_number_length_and_dtype(count):
    def body(xp, a):
        pieces = [a[i : i + i % 5].astype(["i2", "f4", "f8"][i % 3]) for i in range(1, count + 1)]
        return xp.concatenate(pieces)[::-1] * 2

    cost_of(body, *whole_numbers(1, SHAPE))


def test_an_array_may_be_assigned_its_own_roll():
    def body(xp, a):
        for shift in range(1, 4):
            a[...] = xp.roll(a, shift, shift % 2)

    assert cost_of(body, *whole_numbers(1, SHAPE)).peak_bytes <= GRID_BYTES


def test_a_roll_is_computed_though_a_value_beside_it_has_too_many_parts():
    def body(xp, first, second):
        counts = xp.arange(4800).reshape((3, 40, 40))
        joined = xp.concatenate([counts[..., :0], first[-1, :36:-1, :, None], counts], 2)
        padded = xp.pad(joined % second[-1, 4:1:-1, :, None], [(0, 2), (0, 2), (3, 3)])
        x = xp.roll(padded[:, 40::-2, 3:47], 0, 0)
        for _ in range(7):
            x = xp.roll(x, 3, 1) + xp.roll(x, -3, -1) + xp.roll(x, 2, 0)
        return x

    first, second = whole_numbers(2, (3, 40, 40), "i2")
    cost_of(body, first, second | 1)
