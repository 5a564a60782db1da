"""Views in other dtypes and strides, flags, shared memory, and ndarray's constructor."""

import itertools

import numpy as np
import pytest
from oracle import agree, both_raise, on_standin
from support import DTYPES, assert_same, sample

import gpuarr as ga
from gpuarr.lib.stride_tricks import as_strided, sliding_window_view

INPUTS = {"v": sample(8, "f8"), "m": sample((4, 6), "f4"), "z": sample((3, 2), "c16")}


@pytest.mark.parametrize("source", DTYPES, ids=str)
def test_views_in_every_dtype(source):
    for target in DTYPES[1:]:
        agree("x.view(target), x[1:].view(target)", x=sample((2, 16), source), target=target)


@pytest.mark.parametrize(
    "code",
    [
        "v.view(), v.view(xp.ndarray), m.T.view('i4'), m[:, :1].view('u1'), m[:0].view('f8')",
        "v[0].view('i8'), v[0, ...].view('c8'), m[::-1, 2:].view('f8')",
        on_standin("(z + z).view('f8'), (z + z).view('f8')[:, 1::2], (z + z).view('c8') + 0"),
        on_standin("(v + v).view('i8') + 1, (v + v).view('c16'), xp.ones(4).view('u4') + 0"),
        "(z + z)[:, :1].view('f8') + 0, xp.arange(4).view('i4')[::2] + 0",
        on_standin("before = v + 1; v.view('u1')[8:24] = 0; before"),
        on_standin("y = v * 2; y.view('i8')[...] >>= 1; y"),
        "y = v * 2; y.view('f4')[...] = y.view('f4')[::-1]; y",
        "y = v * 2; y.view('i4')[...] = 7; y",
        "v.view('f4')[:8] = v",
        "z.real = 1; z.imag = v[:2]",
        "v.byteswap().view('u8'), z.byteswap().view('u8'), m.byteswap(True).byteswap(True)",
        "xp.ndarray((2, 3), 'i2', order='F').strides, xp.ndarray(shape=2).dtype",
        "xp.ndarray((2, 2), 'f4', v, 8), xp.ndarray(3, buffer=v, offset=56, strides=(-16,))",
        "xp.ndarray(2, buffer=v)[...] = 1; xp.ndarray(2, 'u1', b'abc', 1)",
        "[str(x.flags) for x in (m, m.T, m[:, ::2], xp.broadcast_to(v, (2, 8)))]",
        "m.T.flags.fnc, m.flags['C'], m.flags.contiguous, m.flags == m.T.flags",
        "v.flags.writeable = False; w = v[:]; v.setflags(write=True); v[0] = 1; w.flags['W']",
        "w = v[1:]; w.setflags(False); w.flags['WRITEABLE'] = True; w[0] = 1",
        "w = xp.lib.stride_tricks.sliding_window_view; w(v, 3), w(m, (2, 3)), w(m, 2, -1), w(v, 0)",
        on_standin("xp.lib.stride_tricks.sliding_window_view(m * 2, (2, 3), (1, 1)).max(-1)"),
        "s = xp.lib.stride_tricks.as_strided; s(v[:1], (3, 2), (16, 8)), s(v, (2, 4)), s(m.T)",
        "xp.lib.stride_tricks.as_strided(v[6:], (2, 2), (-32, 8))[...] = 0",
    ],
)
def test_views_are_numpys(code):
    agree(code, **INPUTS)


@pytest.mark.parametrize(
    "code",
    [
        "m.T.view('f8')",
        "m[:, :3].view('f8')",
        "v[0, ...].view('f4')",
        "xp.ndarray(-1)",
        "xp.ndarray(9, buffer=v)",
        "xp.ndarray(2, buffer=v[::2])",
        "xp.ndarray(4, strides=(16,))",
        "object.__new__(xp.ndarray)",
        "v.flags.writeable = False; v[0] = 1",
        "v.flags.writeable = False; v.view('i8')[0] = 1",
        "v.setflags(write=False); v[:].setflags(write=True)",
        "v.imag.imag.real[0] = 1",
        "v.flags.owndata = False",
        "v.flags['Q']",
        "v.setflags(uic=True)",
        "xp.lib.stride_tricks.sliding_window_view(v, 9)",
        "xp.lib.stride_tricks.sliding_window_view(m, 2)",
        "xp.lib.stride_tricks.sliding_window_view(v, 1)[0] = 1",
    ],
)
def test_bad_views_raise_numpys_exception(code):
    both_raise(code, **INPUTS)


def test_a_view_stays_within_its_memory_and_aligned():
    v = ga.arange(8.0)
    for shape, strides in [((9,), (8,)), ((2,), (-8,)), ((3, 3), (2**62, 2**62))]:
        with pytest.raises(ValueError, match="outside"):
            as_strided(v, shape, strides)
    with pytest.raises(ValueError, match="aligned"):
        as_strided(v, (2,), (4,))
    with pytest.raises(ValueError, match="aligned"):
        v[1:3].view(complex)
    assert v.view(">f8").tolist() == np.arange(8.0).view(">f8").tolist()


def test_what_cannot_be_written_safely_stays_read_only():
    v = ga.arange(8.0)
    windows = sliding_window_view(v, 2, writeable=True)
    for array in (windows, ga.broadcast_to(v, (2, 8)), v.imag, v[0]):
        with pytest.raises(ValueError, match=r"[Cc]annot set"):
            array.flags.writeable = True
        assert not array.flags.writeable


def test_shared_memory_is_found_exactly():
    views = "m, m[::2], m[1::2], m[:, ::2], m.T[::-1], m[3, 1:], m[:0], m.view('u1')[0, 3:5], m + 1"
    ours, theirs = (eval(views, {"m": xp.array(INPUTS["m"])}) for xp in (ga, np))
    for first, second in itertools.product(range(len(ours)), repeat=2):
        for name in ("shares_memory", "may_share_memory"):
            want = getattr(np, name)(theirs[first], theirs[second])
            assert getattr(ga, name)(ours[first], ours[second]) is want
    assert not ga.shares_memory(ours[0], theirs[0])
    assert ga.shares_memory(theirs[0], theirs[1])


def test_memory_that_came_back_from_outside_is_seen_to_be_shared():
    x = ga.arange(6.0)
    again = ga.from_dlpack(x[3:])
    assert ga.shares_memory(x, again)
    assert not ga.shares_memory(x[:3], again)
    assert_same(again.view("i8"), np.arange(3.0, 6).view("i8"))
