"""require, copyto, packbits, apply_along_axis, vectorize and their kin, against NumPy."""

import itertools

import numpy as np
import pytest
from oracle import agree, both_raise, on_standin
from snippets import INPUTS, lines
from support import assert_same, counted, sample

import gpuarr as ga

EXACT = """
    xp.packbits(i), xp.packbits(i > 0, 0), xp.packbits(i, 1, bitorder="little"), xp.packbits(e > 0)
    b = i.astype("u1"); [xp.unpackbits(b, 0, count=n) for n in (None, 5, -3, 30)]
    xp.unpackbits(i.astype("u1"), bitorder="little")
    xp.ascontiguousarray(m.T), xp.asfortranarray(m, "f4"), xp.ascontiguousarray(1)
    xp.isfortran(m.T), xp.isfortran(v), xp.asarray_chkfinite(v)
    b = xp.broadcast(v[:2], m[:, :1]); b.shape, b.ndim, b.size, b.numiter, list(b)
    xp.ascontiguousarray(m) is m, xp.asanyarray(m) is m, xp.require(m, None, "CW") is m
    xp.require(m, "f4", ["F", "owndata"]), xp.require(m[1:], None, "O").base
    xp.require(xp.broadcast_to(v, (2, 6)), requirements="W")[0] = 1
    xp.copyto(m, v); xp.copyto(v, 2, where=v > 0); xp.copyto(i, t[0], "unsafe", [1, 0, 1, 0])
    xp.copyto(v[1:], v[:-1], where=v[1:] > 0); xp.copyto(i, 3)
    xp.apply_along_axis(lambda x, k: x[k], 1, t, 2), xp.apply_along_axis(xp.diag, 1, t)
    xp.apply_along_axis(xp.max, 0, v), xp.apply_over_axes(xp.max, t, [0, -1])
    list(xp.ndenumerate(i)), list(xp.ndindex(2, 2)), xp.iterable(v), xp.iterable(v[0])
    xp.array2string(m, precision=2, separator=","), xp.array_str(m, 30, 1)
    xp.array2string(xp.tile(m, (3, 3)), threshold=5, edgeitems=2)
"""


REFUSED = """
    xp.packbits(v)
    xp.unpackbits(i)
    xp.asarray_chkfinite(odd)
    xp.require(m, None, "CF")
    xp.copyto(i, 0.5)
    xp.copyto(i, v[0])
    xp.copyto(v, m)
    xp.copyto(v, 1, where=v)
    xp.copyto(xp.broadcast_to(v, (2, 6)), 1)
    xp.apply_along_axis(xp.sum, 1, e)
"""


@pytest.mark.parametrize("code", lines(EXACT))
def test_results_are_numpys(code):
    agree(code, **INPUTS)


@pytest.mark.parametrize("code", lines(REFUSED))
def test_bad_arguments_raise_numpys_exception(code):
    assert both_raise(code, **INPUTS)


def test_vectorize_gives_a_device_array():
    @ga.vectorize(otypes=[float])
    def ramp(x, least):
        return x if x > least else least

    result = ramp(ga.asarray(INPUTS["i"]), 1)
    assert isinstance(result, ga.ndarray)
    assert_same(result, np.maximum(INPUTS["i"], 1.0))


def test_fix_rounds_toward_zero():
    assert_same(ga.fix(ga.asarray(INPUTS["odd"])), np.trunc(INPUTS["odd"]))


@pytest.mark.parametrize("order", [on_standin("big"), "little"])
def test_bits_of_every_byte_in_any_layout(order):
    octets = np.arange(256, dtype="u1")
    bytes_ = np.unpackbits(octets) * np.resize(octets[1:], 2048)
    views = [
        lambda x: x,
        lambda x: x[3:-5],
        lambda x: x[::-2],
        lambda x: x.reshape(16, -1).T,
        lambda x: x.reshape(16, -1)[:, :0],
    ]
    for view, axis in itertools.product(views, [None, 0, -1]):
        for name, data in ("unpackbits", octets), ("packbits", bytes_), ("packbits", bytes_ > 0):
            got = getattr(ga, name)(view(ga.asarray(data)), axis, bitorder=order)
            assert_same(got, getattr(np, name)(view(data), axis, bitorder=order))


@pytest.mark.on_device
@pytest.mark.standin
@pytest.mark.parametrize(("name", "dtype"), [("packbits", "?"), ("unpackbits", "u1")])
def test_bits_take_one_launch_and_no_upload(name, dtype):
    array = ga.wait(ga.asarray(sample(4096, dtype)))
    with counted() as growth:
        ga.wait(getattr(ga, name)(array))
    assert (growth["launches"], growth["bytes_uploaded"]) == (1, 0)
