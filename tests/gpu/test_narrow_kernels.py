"""Bytes are computed four to a word, and the layers of a short last axis are stored together."""

import re

import narrow
import numpy as np
import pytest
from support import SOURCE, assert_same, counted, sample

import gpuarr as ga
from gpuarr import _core

pytestmark = pytest.mark.standin


def source_of(array):
    """What a GPU compiles for it."""
    return "\n".join(_core.kernel_sources(array))


def random_bytes(shape, dtype):
    size = np.dtype(dtype).itemsize
    values = np.random.default_rng(0).integers(0, 256**size, shape).astype(f"u{size}")
    return values.view(dtype)


def plain(host):
    """NumPy's own loops differ on bools that are neither 0 nor 1."""
    return host.view("u1") != 0 if host.dtype == bool else host


@pytest.mark.parametrize("ops", [narrow.every_op, narrow.sums_of_bools])
@pytest.mark.parametrize("dtype", narrow.BYTE_DTYPES)
def test_every_pair_of_bytes(dtype, ops):
    hosts = narrow.all_pairs(dtype)
    x, y = (ga.array(host.view("u1")).view(dtype) for host in hosts)
    want = ops(np, *map(plain, hosts))
    for start in range(0, len(want), 10):
        got = narrow.stacked(ga, ops(ga, x, y)[start : start + 10])
        source = source_of(got)
        assert "BY_WORDS = true" in source and "BY_WORDS = false" not in source
        assert_same(got, narrow.stacked(np, want[start : start + 10]))


def test_no_op_on_words_is_left_out():
    header = (SOURCE / "cuda" / "kernels" / "words.cuh").read_text()
    assert {*re.findall(r"^GA_OF_TWO\((\w+)\)", header, re.MULTILINE)} == {*narrow.BINARY}


@pytest.mark.parametrize("dtype", [*narrow.BYTE_DTYPES, "i2"])
def test_neighbours_are_read_from_aligned_words(dtype):
    host = random_bytes(2**15 + 18, dtype)
    a = ga.array(host.view("u1")).view(dtype)
    # The middle is aligned, and the last neighbour is the buffer's last element.
    got = narrow.shifted(ga, a[14:])
    source = source_of(got)
    width = 16 // host.itemsize
    assert {*map(int, re.findall(r", 1, (\d+)> input", source))} >= {width - 2, width - 1, 1, 2}
    assert source.count(".follow_in_row(") >= 4
    assert ("BY_WORDS = true" in source) == (host.itemsize == 1)
    assert_same(got, narrow.shifted(np, plain(host)[14:]))


@pytest.mark.parametrize("shape", [(70, 304), (70, 301), (200, 135), (2**15 + 1,)], ids=str)
def test_a_stencil_of_bytes_in_rows_of_any_length(shape):
    host = random_bytes(shape, "u1")
    a, out, want = ga.array(host), ga.array(host), host.copy()
    out[..., 2:-2] = narrow.shifted(ga, a)
    want[..., 2:-2] = narrow.shifted(np, host)
    assert "BY_WORDS = true" in source_of(out)
    assert_same(out, want)
    assert_same(narrow.shifted(ga, a), want[..., 2:-2])


def test_bytes_are_updated_once_at_any_length():
    for length in range(2**15, 2**15 + 18):
        host = random_bytes(length, "u1")
        x = ga.array(host)
        x += 200
        assert "BY_WORDS = true" in source_of(x)
        assert_same(x, host + 200)


# Neither fills its last warp.
GRID = (129, 131)


@pytest.mark.parametrize(
    ("count", "dtype"),
    [(4, "f4"), (5, "u1"), (7, "f2"), (8, "c16"), (9, "f8"), (13, "c8"), (16, "i2"), (16, "i8")],
)
def test_layers_are_stored_together(count, dtype):
    host = sample(GRID, dtype)
    got = narrow.layers(ga, ga.array(host), count)
    assert source_of(got).count("store_layers(") == 1
    assert_same(got, narrow.layers(np, host, count))


@pytest.mark.parametrize("length", [2**14 + 31, 2**14 + 32, 2**14 + 33])
def test_layers_that_end_around_a_warp_s_end(length):
    host = np.arange(length, dtype="f4")
    got = narrow.layers(ga, ga.array(host), 4)
    assert "store_layers(" in source_of(got)
    assert_same(got, narrow.layers(np, host, 4))


def test_layers_of_two_arrays_are_updated_in_place():
    def update(f, g, x):
        for layer in range(5):
            f[..., layer] += x * layer
            g[..., layer] -= x + layer

    hosts = sample((*GRID, 5), "f8"), sample((*GRID, 5), "f4", 1), sample(GRID, "f4", 2)
    arrays = [ga.array(host) for host in hosts]
    update(*arrays), update(*hosts)
    assert source_of(arrays[0]).count("store_layers(") == 2
    with counted() as used:
        ga.wait(arrays)
    assert (used["launches"], used["peak_bytes"]) == (1, 0)
    for got, want in zip(arrays, hosts, strict=True):
        assert_same(got, want)


def test_layers_that_trade_places_in_their_own_array():
    host = sample((*GRID, 6), "i4")
    x = ga.array(host)
    x[...] = ga.stack([x[..., layer - 1] + layer for layer in range(6)], axis=-1)
    assert "store_layers(" in source_of(x)
    assert_same(x, np.roll(host, 1, -1) + np.arange(6, dtype="i4"))


def test_layers_of_a_part_leave_the_rest_alone():
    host = sample((140, 141, 4), "f4")
    x = ga.array(host)
    for array in x, host:
        for layer in range(4):
            array[1:-1, 2:-2, layer] += layer + 1
    assert_same(x, host)
