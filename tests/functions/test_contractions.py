"""outer, inner, vdot, vecdot, tensordot and kron."""

import numpy as np
import pytest
from oracle import agree, both_raise, on_standin
from support import DTYPES, assert_close, assert_same, counted, sample

import gpuarr as ga

ARRAYS = {
    "v": sample(5, "f8"),
    "m": sample((4, 5), "f8", 1),
    "t": sample((3, 4, 5), "f8", 2),
    "z": sample((4, 5), "c16", 3),
    "i": sample((4, 5), "i1", 4),
}


def close(got, want):
    assert_close(got, want, ulps=64)


@pytest.mark.parametrize(
    "code",
    [
        "xp.outer(v, m), xp.outer(m.T, [1, 2]), xp.outer(2, 3), xp.outer(v[:0], v)",
        "xp.outer(v[:4], v, m) is m",
        "xp.inner(v, v), xp.inner(m, v), xp.inner(t, m), xp.inner(z, z)",
        "xp.inner(m, 2), xp.inner(2.5, i), xp.inner(2, 3), xp.inner(m[:, :0], m[:, :0])",
        "xp.vdot(z, m), xp.vdot(m, z), xp.vdot(z.T, z), xp.vdot(z[0], z[1])",
        "xp.vdot(1j, 2), xp.vdot(v[:0], v[:0]), xp.vdot(m[:0], m[:0]), xp.vdot(i, i)",
        on_standin("xp.vecdot(z, v)"),
        "xp.vecdot(t, m), xp.vecdot(m, m, axis=0), xp.vecdot(v, v), xp.vecdot(t, m, axis=-2)",
        "xp.vecdot(m.T, v, axis=0), xp.vecdot(t.T, t.T), xp.vecdot(m[:, :0], v[:0])",
        "xp.vecdot(t, t, axis=1, keepdims=True), xp.vecdot(v, v, keepdims=True)",
        "xp.vecdot(m, m.T, axes=[0, 1]), xp.vecdot(m, m.T, axes=[(1,), (0,), ()])",
        "xp.vecdot(m, m, axes=[1, 1, 0], keepdims=True)",
        "xp.vecdot(m, m, axes=[0, 0], keepdims=True)",
        "xp.vecdot(t, t, order='F'), xp.vecdot(t.T, t.T, order='C')",
        "xp.vecdot(i, i, dtype='i8'), xp.vecdot(m, m, dtype='i8', casting='unsafe')",
        "xp.vecdot(m[:1], m[:1], v[0, ...]), xp.vecdot(m, m, v[:4]), xp.vecdot(i, i, out=t[0].T)",
        on_standin("xp.tensordot(t, t, ([0, 2], [0, 2]))"),
        "xp.tensordot(t, m), xp.tensordot(m, m), xp.tensordot(t, v, 1), xp.tensordot(v, m, 0)",
        "xp.tensordot(t, m.T, ([1, -1], [1, 0])), xp.tensordot(t, z, (1, 0))",
        "xp.tensordot(2, 3, 0), xp.tensordot(m[:0], m[:0], (0, 0)), xp.tensordot(m, v, ([], []))",
        "xp.tensordot(t, m, np.array([[2], [1]])), xp.tensordot(t, m, np.int8(2))",
        "xp.kron(m, i), xp.kron(v, v), xp.kron(v, t), xp.kron(t, m), xp.kron(m.T, m.T)",
        "xp.kron(2, m), xp.kron(i, 2), xp.kron(2, 3), xp.kron(m[:0], m), xp.kron([[1], [2]], z)",
    ],
)
def test_as_numpy(code):
    agree(code, close, **ARRAYS)


@pytest.mark.parametrize(
    "code",
    [
        "xp.outer(v, v, m)",
        "xp.outer(v[:4], v, i)",
        "xp.inner(m, m.T)",
        "xp.inner(m, v[:1])",
        "xp.vdot(m, v)",
        "xp.vecdot(m, m.T)",
        "xp.vecdot(m, v[:1])",
        "xp.vecdot(m, m[:3])",
        "xp.vecdot(m, 2)",
        "xp.vecdot(m, v, axis=1)",
        "xp.vecdot(m, m, axis=0, axes=[0, 0])",
        "xp.vecdot(m, m, axes=(0, 0))",
        "xp.vecdot(m, m, axes=[0])",
        "xp.vecdot(m, m, dtype='i8')",
        "xp.vecdot(m, m, out=v)",
        "xp.vecdot(m, m, out=v[0, ...])",
        "xp.vecdot(m, m, out=i[:, 0])",
        "xp.vecdot(m, m, order='X')",
        "xp.tensordot(m, m.T)",
        "xp.tensordot(m, m, ([0, 1], [0]))",
        "xp.tensordot(m, m, ([0, 0], [0, 0]))",
        "xp.tensordot(m, m, (2, 0))",
        "xp.tensordot(m, m, 3)",
        "xp.tensordot(m, m, 1.0)",
        "xp.tensordot(m, m, (0, 0, 0))",
    ],
)
def test_bad_input(code):
    both_raise(code, **ARRAYS)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_dtype(dtype):
    a, b = sample((3, 40), dtype), sample((3, 40), dtype, 1)
    agree("xp.inner(a, b), xp.vecdot(a, b), xp.kron(a, b)", close, a=a, b=b)


def test_float16_products_are_summed_in_float32():
    a, b = np.array([300, 300, 1], "f2"), np.array([300, -300, 1], "f2")
    assert_same(ga.vecdot(a, b), np.float16(1))


def test_an_outer_product_fuses_into_its_reduction():
    host = sample(400, "f8")
    x = ga.wait(ga.asarray(host))
    with counted() as growth:
        largest = ga.wait(ga.outer(x, x).max(axis=1))
    assert growth["peak_bytes"] < host.nbytes * 40
    assert_same(largest, np.outer(host, host).max(axis=1))
