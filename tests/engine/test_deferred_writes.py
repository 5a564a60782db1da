"""Writes wait for later statements, and then cost one pass in their array's own memory."""

import numpy as np
import pytest
from costs import cost_of, whole_numbers
from support import assert_same, counted

import gpuarr as ga

pytestmark = pytest.mark.on_device

SHAPE = (96, 100)
GRID_BYTES = 96 * 100 * 8

on_standin = pytest.mark.standin


@on_standin
def test_a_chain_of_updates_is_one_launch_and_no_memory():
    def body(xp, x, v):
        x *= 3
        x += v
        xp.clip(x, -9, 20, out=x)
        x[x < 0] = 1
        x -= v * v

    cost = cost_of(body, *whole_numbers(2, SHAPE))
    assert (cost.launches, cost.peak_bytes, cost.bytes) == (1, 0, 3 * GRID_BYTES)


@on_standin
def test_updates_of_several_arrays_share_a_launch():
    def body(xp, w, m, v, gradient):
        for _ in range(3):
            m *= 2
            m += gradient
            v *= 3
            v += gradient * gradient
            w -= m * v

    cost = cost_of(body, *whole_numbers(4, SHAPE))
    assert (cost.launches, cost.peak_bytes, cost.bytes) == (1, 0, 7 * GRID_BYTES)


@pytest.mark.parametrize(
    "view", [lambda x: x.T, lambda x: x[::-1], lambda x: x[None]], ids=["T", "reversed", "new axis"]
)
def test_updates_through_a_view_of_the_whole_need_no_memory(view):
    def body(xp, x):
        whole = view(x)
        whole += 1
        x *= 2
        whole -= 5

    assert cost_of(body, *whole_numbers(1, SHAPE)).peak_bytes == 0


@on_standin
def test_boundaries_join_the_step_before_them():
    def body(xp, new, u):
        new[1:-1, 1:-1] = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]
        new[0], new[-1] = new[1], new[-2]
        new[:, 0] = new[:, -1] = 0
        new *= 2

    cost = cost_of(body, *whole_numbers(2, SHAPE))
    assert cost.bytes < 2.2 * GRID_BYTES
    assert cost.launches <= 4 and cost.peak_bytes == 0


@pytest.mark.parametrize("key", [np.s_[3, 4], np.s_[0], np.s_[:, -1], np.s_[40:44, 50:54]], ids=str)
def test_a_small_write_to_a_large_array_stays_small(key):
    def body(xp, x):
        x[key] += 1

    (host,) = whole_numbers(1, SHAPE)
    cost = cost_of(body, host)
    assert cost.bytes <= 4 * host[key].nbytes and cost.peak_bytes <= host[key].nbytes


def test_what_a_large_write_leaves_alone_is_not_moved():
    def body(xp, x, v):
        x[:48] += v[:48]
        x[:48] *= 2

    cost = cost_of(body, *whole_numbers(2, SHAPE))
    assert (cost.launches, cost.peak_bytes, cost.bytes) == (1, 0, 1.5 * GRID_BYTES)


@pytest.mark.parametrize("rows", [96, 11_000], ids=["light", "heavy"])
@pytest.mark.parametrize("share", [8, 2])
def test_a_racing_write_to_a_part_needs_memory_for_that_part_only(rows, share):
    def body(xp, x):
        x[1 : rows // share] = x[: rows // share - 1] * 2

    (host,) = whole_numbers(1, (rows, 100))
    assert cost_of(body, host).peak_bytes <= host.nbytes // share


@pytest.mark.parametrize("rows", [96, 11_000], ids=["light", "heavy"])
def test_a_stencil_on_its_own_array_needs_one_copy(rows):
    def body(xp, u):
        for _ in range(4):
            u[1:-1] = u[2:] - u[:-2]
            u[0] = 0

    (host,) = whole_numbers(1, (rows, 100))
    assert cost_of(body, host).peak_bytes <= host.nbytes


@on_standin
def test_layers_share_a_launch():
    def body(xp, out, x):
        common = x * x
        for layer in range(3):
            out[layer] = common + layer

    cost = cost_of(body, *whole_numbers(1, (3, *SHAPE)), *whole_numbers(1, SHAPE))
    assert (cost.launches, cost.peak_bytes, cost.bytes) == (1, 0, 4 * GRID_BYTES)


@pytest.mark.parametrize("length", [pytest.param(600, marks=on_standin), 601])
@pytest.mark.parametrize("step", [2, pytest.param(3, marks=on_standin), 4])
def test_interleaved_writes_are_one_pass(step, length):
    def body(xp, x, v):
        for start in range(step):
            x[start::step] += v[start::step] * start
        x *= 2

    x, v = whole_numbers(2, length)
    cost = cost_of(body, x, v)
    assert cost.launches <= 2  # some may have one more element
    assert (cost.peak_bytes, cost.bytes) == (0, 3 * x.nbytes)


@pytest.mark.parametrize("step", [-5, -3, -2, 2, 3, 5])
def test_strided_writes_that_cross(step):
    def body(xp, x, v):
        x += 1
        x[::step] = v[::step] * 2
        x[1::2, ::step] -= v[1::2, ::step]
        x[:, 2::3] *= 3
        return x[::-2, 1::4] + 1

    cost_of(body, *whole_numbers(2, (31, 29)))


@on_standin
def test_a_sweep_of_two_colours_needs_no_memory():
    def body(xp, u):
        for _ in range(3):
            u[1:-1:2] = u[:-2:2] + u[2::2]
            u[2:-1:2] = u[1:-2:2] - u[3::2]

    assert cost_of(body, *whole_numbers(1, 1001)).peak_bytes == 0


# ---- What pending writes keep alive ----

MEGABYTE = 1 << 20


def test_a_sum_of_uploads_keeps_few_of_them():
    def body(xp, total):
        for _ in range(12):
            total += xp.array(host)

    (host,) = whole_numbers(1, MEGABYTE // 16)
    assert cost_of(body, host).peak_bytes <= host.nbytes + MEGABYTE


@pytest.mark.parametrize("blank", ["zeros", "empty"])
def test_rows_that_are_uploaded_into_a_blank_are_not_kept(blank):
    def body(xp):
        rows = getattr(xp, blank)((12, host.size))
        for row in range(12):
            rows[row] = xp.array(host)
        return rows

    (host,) = whole_numbers(1, MEGABYTE // 16)
    assert cost_of(body).peak_bytes <= 13 * host.nbytes + MEGABYTE


def test_an_optimiser_over_many_arrays_needs_memory_for_a_few_temporaries():
    def body(xp, *arrays):
        for _ in range(40):
            for w, m, v in zip(arrays[::3], arrays[1::3], arrays[2::3], strict=True):
                gradient = w * 2 - 1
                m *= 0.9
                m += 0.1 * gradient
                v *= 0.99
                v += 0.01 * gradient * gradient
                w -= 0.01 * m / (xp.sqrt(v) + 1e-3)

    host = abs(*whole_numbers(1, MEGABYTE // 16, "f4"))
    assert cost_of(body, *[host] * 60).peak_bytes <= 4 * host.nbytes + MEGABYTE


# ---- Writes that read each other's old values ----


def swap(xp, a, b, c):
    old = a.copy()
    a[...] = b
    b[...] = old


def rotate_three(xp, a, b, c):
    a[...], b[...], c[...] = b + 1, c * 2, a - 3


def swap_transposed(xp, a, b, c):
    a[...], b[...] = b.T + 1, a.T * 2


def rotate_shifted(xp, a, b, c):
    a[1:], b[1:], c[1:] = b[:-1] + 1, c[:-1] * 2, a[:-1] - 3


def exchange_rolled(xp, a, b, c):
    da, db = xp.roll(b, 1, 0) - a, xp.roll(a, -1, 1) - b
    a += da
    b += db


def exchange_totals(xp, a, b, c):
    of_a, of_b = a.max(axis=0), b.min(axis=1, keepdims=True)
    a -= of_b
    b -= of_a


CYCLES = [swap, rotate_three, swap_transposed, rotate_shifted, exchange_rolled, exchange_totals]


@pytest.mark.parametrize("rounds", [pytest.param(1, marks=on_standin), 5])
@pytest.mark.parametrize("cycle", CYCLES)
def test_writes_that_read_each_other_s_old_values(cycle, rounds):
    def body(xp, *arrays):
        for _ in range(rounds):
            cycle(xp, *arrays)

    hosts = whole_numbers(3, (40, 40))
    assert cost_of(body, *hosts).peak_bytes <= 3 * hosts[0].nbytes


@pytest.mark.parametrize("first", range(3))
@pytest.mark.parametrize("cycle", CYCLES)
def test_any_array_of_a_cycle_may_be_read_first(cycle, first):
    hosts = whole_numbers(3, (200, 200))
    arrays = [ga.array(host) for host in hosts]
    cycle(ga, *arrays)
    cycle(np, *hosts)
    for i in range(first - 3, first):
        assert_same(arrays[i], hosts[i])


def test_a_ring_of_many_arrays_turns():
    def body(xp, *arrays):
        values = [array[::-1] + 1 for array in arrays]
        for array in arrays[1:] + arrays[:1]:
            array[...] = values.pop(0)

    cost_of(body, *whole_numbers(40, 50))


# ---- Timers ----


@pytest.mark.parametrize(
    "finish",
    [ga.wait, lambda x: ga.wait(None), lambda x: ga.wait(x[:0]), lambda x: ga.synchronize()],
    ids=["wait", "wait for nothing", "wait for a view", "synchronize"],
)
def test_a_wait_computes_every_write(finish):
    x, other = map(ga.array, whole_numbers(2, 50))
    with counted() as writing:
        x += 1
        other[1:] = 0
    with counted() as waiting:
        finish(x)
    with counted() as reading:
        x.get(), other.get()
    assert [each["launches"] for each in (writing, waiting, reading)] == [0, 2, 0]


@pytest.mark.parametrize("key", [np.s_[...], np.s_[1:-1]], ids=["whole", "part"])
def test_a_write_that_is_repeated_unread_runs_each_time(key):
    def body(xp, a, b, c):
        for _ in range(10):
            np.add(a[key], b[key], out=c[key])

    assert cost_of(body, *whole_numbers(3, 50)).launches == 10


def test_timeit_computes_the_writes_of_each_call(monkeypatch):
    monkeypatch.setattr("gpuarr._diagnostics._timing._LEAST_SECONDS", 0)
    x, launches = ga.array(np.zeros(50)), []

    def update():
        launches.append(ga.stats()["launches"])
        ga.add(x, 1, out=x)

    ga.timeit(update)
    launches.append(ga.stats()["launches"])
    assert set(np.diff(launches)) == {1}
    assert_same(x, np.full(50, len(launches) - 1.0))
