"""Views, basic indexing, assignment, copies and scalars: layout and aliasing as in NumPy."""

import gc
import itertools
import weakref

import numpy as np
import pytest
from oracle import LARGE, agree, agree_or_raise, both_raise, on_standin, run
from support import DTYPES, assert_same, counted, sample

import gpuarr as ga

CUBE = np.arange(60.0).reshape(3, 4, 5)

INDEXED = [
    "a[1]",
    "a[-1, 2]",
    "a[1, 2, 3, ...]",
    "a[()]",
    "a[...]",
    "a[1:]",
    "a[::-1]",
    "a[:, 3:0:-2, 1::3]",
    "a[-100:100, :-100:-1]",
    "a[2:1]",
    "a[:, 4:]",
    "a[..., 2]",
    "a[1, ..., ::2]",
    "a[None, :, None, 1, ..., None]",
    "a[np.int8(1), np.uint64(2) :]",
    "a[:: 2**62, : 10**30]",
    "a[1:][::-1][0]",
]
REARRANGED = [
    "a.T",
    "a.mT",
    "a.transpose()",
    "a.transpose(1, 0, 2)",
    "a.transpose((-1, 0, 1))",
    "xp.transpose(a, [0, 2, 1])",
    "a.reshape(12, 5)",
    "a.reshape((-1, 2, 1, 3))",
    "a.reshape(60)",
    "a.reshape(5, 12, order='F')",
    "a.T.reshape(20, 3, order='F')",
    "a.T.reshape(20, 3, order='A')",
    "a.T.reshape(-1)",
    "a.T.reshape(5, 2, 2, 3)",
    "a[:, :, ::2].reshape(12, 3)",
    "a[:, :2].reshape(6, 5)",
    "a[:, :2].reshape(3, 10)",
    "a[::-1, ::-1, ::-1].reshape(-1)",
    "a[:0].reshape(5, 0, 7)",
    "a[1, 2, 3:4].reshape(())",
    "xp.reshape(a, (6, 10))",
    "a.ravel()",
    "a.T.ravel()",
    "a.T.ravel('F')",
    "a.T.ravel('A')",
    "a.transpose(1, 0, 2).ravel('K')",
    "a[::-1].ravel('K')",
    "a[0, 0, ::2].ravel()",
    "a.real",
]
COPIED = [
    "a.copy()",
    "a.T.copy()",
    "a.copy('F')",
    "a.T.copy('A')",
    "a.transpose(1, 2, 0)[::-1].copy(order='K')",
    "xp.copy(a.T)",
    "a.astype('f8')",
    "a.astype('f8', copy=False)",
    "a.T.astype('f8', order='C', copy=False)",
    "a.T.astype('f4')",
    "a.astype('f4', order='F', copy=False)",
    "a[::-1, ::2].astype(int)",
    "+a",
]


@pytest.mark.parametrize("view", INDEXED + REARRANGED + COPIED)
@pytest.mark.parametrize("source", ["a", "a + 1"])
def test_values_strides_and_aliasing(source, view):
    agree(f"a = {source}; {view}", a=CUBE)
    agree(f"a = {source}; v = {view}; v[...] = -1; a, v", a=CUBE)
    agree(f"a = {source}; v = {view}; a[...] = -1; a, v", a=CUBE)


@pytest.mark.parametrize("view", INDEXED + REARRANGED + COPIED)
def test_attributes(view):
    got, want = (run(xp, view, {"a": CUBE})[0] for xp in (ga, np))
    for name in ("ndim", "size", "itemsize", "nbytes"):
        assert getattr(got, name) == getattr(want, name)
    assert got._c_contiguous == want.flags.c_contiguous
    assert got._f_contiguous == want.flags.f_contiguous


def test_base_is_the_owner():
    agree("a.base is None, a[1:].base is a, a[1:].T[0].base is a, a.copy().base is None", a=CUBE)


def test_views_of_stored_arrays_cost_nothing():
    a = ga.asarray(CUBE)
    with counted() as growth:
        ga.evaluate(a[1:, ::-1].T, a.reshape(-1), ga.broadcast_to(a, (9, 3, 4, 5)))
    assert (growth["launches"], growth["peak_bytes"]) == (0, 0)


@pytest.mark.parametrize(
    "code",
    [
        "a[1] = 2",
        "a[1, 2, 3] = np.float32(0.1)",
        "a[1, 2, 3] = a[0, 0, 1]",
        "a[:, 1] = [1, 2, 3, 4, 5]",
        "a[...] = np.arange(4)[:, None]",
        "a[0] = a[None, None, 2]",
        "a[0, ::-1] = a[1] * a[2]",
        "a[2:1] = 7",
        "a[None, 1, ..., None] = True",
        "a[:, :, 0] = xp.arange(4, dtype='i1')",
        "a[:] = a",
        "a[1:] = a[:-1]",
        "a[:-1] = a[1:]",
        "a[:] = a[::-1]",
        "a[:] = a[1]",
        "a[:, ::2] = a[:, 1::2] + 1",
        "a[0], a[1] = a[1], a[0]",
        "a[0], a[1] = a[1].copy(), a[0].copy()",
    ],
)
def test_assignment(code):
    agree(code, a=CUBE)


@pytest.mark.parametrize(
    ("dtype", "value"),
    [
        ("i4", "2.9"),
        ("i4", "-2.9"),
        ("i4", "[1.5, 2.5]"),
        ("i4", "xp.asarray([1.5, -2.5])"),
        ("i4", "float('nan')"),
        ("u1", "256"),
        ("u1", "-1"),
        ("u1", "[1, 300]"),
        ("u1", "np.array([1, 300])"),
        ("u8", "2**64 - 1"),
        ("?", "0.5"),
        ("f2", "0.1"),
        ("f8", "1j"),
        ("f8", "'text'"),
        ("c8", "0.1 + 2j"),
    ],
)
def test_assignment_converts(dtype, value):
    agree_or_raise(f"a[:] = {value}", a=np.zeros(2, dtype))


@pytest.mark.parametrize(
    "code",
    [
        on_standin("a[1:-1] = a[:-2] + a[2:]"),
        on_standin("m[...] = (m + 1).T"),
        on_standin("a[:] = a[::-1]"),
        on_standin("a[3:-2] = 9"),
        on_standin("m[1:-1, 1:-1] = m[:-2, 1:-1] + m[1:-1, 2:]"),
        on_standin("m[:, 5] = m[7]"),
        on_standin("m.T.copy()"),
        "a[::2] = a[::-2]",
        "m[:] = m[3]",
        "m[:] = m[:, 3:4]",
    ],
)
def test_large_writes_do_not_race(code):
    agree(code, a=sample((LARGE,), "f8"), m=sample((260, 260), "f8"))


@pytest.mark.parametrize(
    "code",
    [
        "xp.broadcast_to(a[0, 0], (2, 3, 5))",
        "xp.broadcast_to(a[:, :1], (3, 7, 5))",
        "xp.broadcast_to(a[:1], (0, 4, 5))",
        "xp.broadcast_to(a[0, 0, 1], 4)",
        "xp.broadcast_to(2.5, (2, 2))",
        "xp.broadcast_to(a[0] + 1, (2, 4, 5))",
        "xp.broadcast_to(a[0], (2, 4, 5)).reshape(-1)",
        "v = xp.broadcast_to(a[0], (2, 4, 5)); a += 1; v",
        "v = xp.broadcast_to(a[0], (2, 4, 5)).copy(); v[0] = 1; v",
    ],
)
def test_broadcast_to(code):
    agree(code, a=CUBE)


@pytest.mark.parametrize("write", ["v[...] = 1", "v += 1", "v[0].T[0] = 1", "v.real[0] = 1"])
def test_a_broadcast_is_read_only(write):
    assert "read-only" in both_raise(f"v = xp.broadcast_to(a, (2, 3, 4, 5)); {write}", a=CUBE)


@pytest.mark.parametrize("source", [on_standin("f8"), "?", "i1", "u8", "f2", "c8"])
def test_astype_values(source):
    a = abs(sample((40,), source)).astype(source)
    for target in ["?", "u1", "i8", "f2", "c16"]:
        agree_or_raise("a.astype(target)", a=a, target=target)


@pytest.mark.parametrize("casting", ["no", "safe", "same_kind", "unsafe"])
def test_astype_casting_rules(casting):
    for source, target in itertools.product(DTYPES, DTYPES):
        agree_or_raise("a.astype(t, casting=c)", None, a=np.ones(2, source), t=target, c=casting)


def test_chained_casts_each_round():
    agree("a.astype('f2').astype('f8'), a.astype('i1').astype('f4')", a=CUBE / 7)


@pytest.mark.parametrize("code", ["z.astype(float)", "ga.zeros(2).__setitem__(..., z)"])
def test_dropping_an_imaginary_part_warns(code):
    with pytest.warns(np.exceptions.ComplexWarning):
        eval(code, {"ga": ga, "z": ga.asarray([1j, 2])})


@pytest.mark.parametrize("dtype", ["c8", "c16"])
@pytest.mark.parametrize(
    "code",
    [
        "z.real, z.imag, z.T[::-1].imag",
        "(z + 1).real, (z + 1).imag * 2",
        "z[0, 1].real, z[0, 1].imag",
        "z.imag[1:] = 5",
        "z.real[...] = z.imag",
        "z[...] = z.imag",
        "z.real = 3; z.imag = z.real[0] + 1",
        "w = z + 1; held = w - 2; w.imag[...] = 0; w, held",
    ],
)
def test_real_and_imag(code, dtype):
    agree(code, z=sample((3, 4), dtype))


@pytest.mark.standin
def test_large_writes_between_the_parts_of_complex_numbers():
    agree("z.real[...] = z.imag * 2; z[...] = z.imag + z", z=sample((LARGE,), "c8"))


def test_imag_of_a_real_array_is_read_only_zeros():
    agree("a.imag", a=CUBE)
    both_raise("a.imag[0] = 1", a=CUBE)
    both_raise("a.imag = 1", a=CUBE)


@pytest.mark.parametrize(
    "code",
    [
        "len(a), len(a[0]), len(a[:0])",
        "list(a)",
        "list(a[0, 0])",
        "list(a[:0])",
        "list(reversed(a[0, 0] + 1))",
        "x, y, z = a; z",
        "for row in a: row += 1",
        "for x in a[0, 0]: x += 1",
    ],
)
def test_length_and_iteration(code):
    agree(code, a=CUBE)


def test_weak_references_die_with_the_array():
    a = ga.asarray(CUBE)
    pending = a + 1
    reference = weakref.ref(a)
    assert reference() is a
    del a
    gc.collect()
    assert reference() is None
    assert_same(pending.get(), CUBE + 1)


def test_a_view_outlives_its_owner_s_name():
    agree("b = a * 2; v = b[1:].T; del b; v[0] = 1; v", a=CUBE)


@pytest.mark.parametrize(
    "code",
    [
        "s = v[1]; v[1] = 50; s",
        "v[0], v[1] = v[1], v[0]",
        "s = t = v[1]; s += 1; s, t, s is t",
        "s = t = v.sum(); s *= 2; s, t",
        "s = v[1]; s += v; s",
        "s = v[1]; s /= 2; s",
        "s = v[1]; w = s[...]; w[...] = 9; s, xp.asarray(w)",
        "s = v[1]; w = s[None]; w[0] = 9; s, xp.asarray(w)",
        "s = v[1]; w = s.reshape(1); w[0] = 9; s, xp.asarray(w)",
        "s = v[1]; w = xp.asarray(s); w[...] = 9; s, w",
        "v[1][()], v[1].T, v[1].astype('f4'), v[1].copy(), -v[1]",
        "hash(v[1]) == hash(1), {1: 'one'}[v[1]], len({v[1], v[1] * 1})",
        "hash(v[1] / 2) == hash(0.5)",
        "f'{v[1] / 3:.3f} {v[2]:03d} {v[1]}', str(v[2] / 4), '%d %.1f' % (v[1], v[2])",
        "int(v[2]), float(v[2]), complex(v[2]), bool(v[0]), v[2].item()",
        "round(v[2] / 3)",
        "'abcd'[v[2]], list(range(v[2]))",
        "v[v[2]], v[v[1] : v[3]]",
        "xp.zeros(v[2]), v.reshape(v[2], -1)",
    ],
)
def test_scalars_behave_as_numbers(code):
    agree(code, v=np.arange(4))


@pytest.mark.parametrize(
    "code",
    [
        "z = v[1, ...]; v[1] = 50; z",
        "z = w = v[1, ...]; z += 1; z is w",
        "z = v[1, ...]; z[()] = 7; z[...], z[()], z[None], z + 1",
        "z = xp.asarray(5); s = z[()]; z[...] = 6; s, z, z.copy(), z.T",
    ],
)
def test_zero_dimensional_arrays_alias_and_mutate(code):
    agree(code, v=np.arange(4))


@pytest.mark.parametrize(
    "code",
    [
        "v[1][...] = 3",
        "v[1][0]",
        "len(v[1])",
        "len(v[1, ...])",
        "iter(v[1])",
        "iter(v[1, ...])",
        "hash(v)",
        "hash(v[1, ...])",
        "range(v[1] / 2)",
    ],
)
def test_what_scalars_and_arrays_refuse(code):
    both_raise(code, v=np.arange(4))


@pytest.mark.parametrize(
    "code",
    [
        on_standin("a + a.T"),
        "a[(0,) * 64], a[..., ::-1] * 2",
        "a.T.reshape(-1)",
        "a.sum(axis=63), a.max(axis=(0, 31), keepdims=True)",
        "a[...] = a.T",
        "xp.broadcast_to(a.ravel()[:2], a.shape).copy()",
    ],
)
def test_64_dimensions(code):
    shape = [2 if axis in (0, 5, 31, 32, 58, 63) else 1 for axis in range(64)]
    agree(code, a=np.arange(64).reshape(shape))


@pytest.mark.parametrize("code", ["a[None]", "a.reshape((1,) * 65)", "xp.zeros((1,) * 65)"])
def test_65_dimensions_are_refused(code):
    both_raise(code, a=np.zeros((1,) * 64))


@pytest.mark.standin
@pytest.mark.parametrize(
    "use",
    [
        lambda xp, x: x.sum(),
        lambda xp, x: ~x & x.T,
        lambda xp, x: x / x.sum(1, keepdims=True),
        lambda xp, x: x[xp.asarray([3, 2])].sum(),
        lambda xp, x: x.cumsum(),
        lambda xp, x: x[:4].cumsum(0),
        lambda xp, x: xp.flatnonzero(x),
    ],
)
def test_any_byte_but_zero_is_true(use):
    """Pillow's masks have 255, and so do views of OpenCV's."""
    host = np.resize(np.array([0, 1, 2, 255, 0], "u1"), (256, 256))
    assert_same(use(ga, ga.asarray(host).view(bool)), use(np, host != 0))
