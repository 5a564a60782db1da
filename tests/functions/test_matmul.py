"""Matrix products. Inputs are small whole numbers, so any order of adding gives NumPy's values."""

import itertools
from functools import partial

import numpy as np
import pytest
from oracle import agree, agree_or_raise, both_raise, on_standin
from support import DTYPES, assert_close, assert_same, counted

import gpuarr as ga

pytestmark = pytest.mark.usefixtures("library_products")


def whole(shape, dtype="f8", seed=0):
    parts = np.random.default_rng(seed).integers(-2, 3, (2, *shape))
    return (parts[0] + 1j * parts[1] if np.dtype(dtype).kind == "c" else parts[0]).astype(dtype)


def assert_equal(got, want):
    """A zero's sign depends on the order of adding."""
    np.testing.assert_array_equal(got, want, strict=True)


SHAPES = [
    ((5,), (5,)),
    ((4, 5), (5,)),
    ((5,), (5, 3)),
    ((4, 5), (5, 3)),
    ((1, 5), (5, 1)),
    ((4, 1), (1, 3)),
    ((1, 1), (1, 1)),
    ((2, 4, 5), (2, 5, 3)),
    ((2, 4, 5), (5, 3)),
    ((4, 5), (2, 5, 3)),
    ((2, 4, 5), (5,)),
    ((5,), (2, 5, 3)),
    ((2, 1, 4, 5), (3, 5, 2)),
    ((1, 40, 50), (3, 50, 30)),
    ((2, 1, 40, 50), (1, 3, 50, 30)),
    ((67, 129), (129, 35)),
    ((100_003,), (100_003,)),
    ((1100, 1001), (1001,)),
    ((1100,), (1100, 1001)),
]


@pytest.mark.parametrize("dtype", ["f8", "i4"])
@pytest.mark.parametrize(("left", "right"), SHAPES, ids=str)
def test_shapes(left, right, dtype):
    agree("a @ b", assert_equal, a=whole(left, dtype), b=whole(right, dtype, 1))


@pytest.mark.standin
@pytest.mark.parametrize(("left", "right"), [SHAPES[i] for i in (0, 1, 2, 7, 13, 14, 17)], ids=str)
def test_float32_shapes(left, right):
    agree("a @ b", assert_equal, a=whole(left, "f4"), b=whole(right, "f4", 1))


@pytest.mark.parametrize(
    "dtype", [on_standin(d) if d.char in "?iefdFD" else d for d in DTYPES], ids=str
)
def test_each_dtype(dtype):
    agree("a @ b", assert_equal, a=whole((33, 47), dtype), b=whole((47, 29), dtype, 1))


@pytest.mark.parametrize("dtype", ["?", "u1", "f2", "c8"])
def test_vector_products_in_other_dtypes(dtype):
    agree("a @ a[0], a[1] @ a[0]", assert_equal, a=whole((9, 47), dtype))


def test_promotion():
    for left, right in itertools.product(DTYPES, DTYPES):
        agree("a @ b", None, a=np.ones((0, 2), left), b=np.ones((2, 2), right))
    agree("a @ b", assert_equal, a=whole((40, 50), "i4"), b=whole((50, 30), "f4"))


OPERANDS = [
    "m[:40, :40]",
    "m[:40, :40].T",
    "m[1:41, 3:43]",
    "m[::2, :40]",
    "m[:40, ::2]",
    "m[::2, ::2].T",
    "m[39::-1, :40]",
    "m[:40, 39::-1]",
    "xp.broadcast_to(m[0, :40], (40, 40))",
    "xp.broadcast_to(m[:40, :1], (40, 40))",
    "(m[:40, :40] + 1).T",
    "m[:40, 5]",
    "m[5, 39::-1]",
    "m.reshape(4, 40, 40)[::-1]",
    "m.reshape(40, 4, 40).transpose(1, 2, 0)",
    "m.reshape(40, 40, 4).T",
    "m.reshape(2, 2, 40, 40).transpose(1, 0, 2, 3)",
]


@pytest.mark.parametrize("dtype", [on_standin("f8"), "i8"])
@pytest.mark.parametrize("operand", OPERANDS)
def test_any_strides(operand, dtype):
    # NumPy lays a batch out after its operands, which it does not promise: hence the copies.
    code = f"x = {operand}; (x @ b).copy(), (b @ x).copy()"
    agree(code, assert_equal, m=whole((80, 80), dtype), b=whole((40, 40), dtype, 1))


@pytest.mark.standin
def test_thin_slices_and_parts_of_complex_numbers():
    code = "m[:, :1] @ m[:1], m[:1] @ m, m @ m[:, 7:8], m[:, 3:4].T @ m, z.real @ z.imag, z.T @ z"
    agree(code, assert_equal, m=whole((70, 70)), z=whole((40, 40), "c16"))


@pytest.mark.standin
@pytest.mark.parametrize(
    "code", ["a @ b", "a.T @ b", "a @ b.T", "a.T @ b.T", "a[1:, 2:].T @ b[1:]"]
)
@pytest.mark.on_device
def test_a_transposed_or_sliced_operand_is_not_copied(code):
    hosts = {"a": whole((96, 96)), "b": whole((96, 96), seed=1)}
    arrays = {name: ga.asarray(host) for name, host in hosts.items()}
    with counted() as growth:
        result = ga.wait(eval(code, arrays))
    assert growth["launches"] == 1
    assert growth["peak_bytes"] < 1.5 * result.nbytes
    assert_equal(result.get(), eval(code, hosts))


@pytest.mark.on_device
def test_small_vector_products_fuse_with_their_neighbours():
    host = whole((20, 20))
    a = ga.asarray(host)
    with counted() as growth:
        result = (a[0] - a @ a[1]).get(), (a[2] @ a[3] * 2).get()
    assert growth["launches"] == 2
    assert_equal(result[0], host[0] - host @ host[1])
    assert_equal(result[1], np.asarray(host[2] @ host[3] * 2))


@pytest.mark.parametrize("dtype", ["i1", "u2", "i4", "i8", "u8"])
def test_integers_wrap_exactly(dtype):
    info = np.iinfo(dtype)
    a, b = np.random.default_rng(2).integers(info.min, info.max, (2, 37, 37), dtype)
    agree("a @ b", a=a, b=b)


def test_bool_is_any_of_ands():
    a, b = np.random.default_rng(3).random((2, 256, 256)) < 0.05
    a[0] = b[:, 0] = True  # 256 of them would wrap to 0 in a byte
    agree("a @ b", a=a, b=b)


@pytest.mark.parametrize("dtype", [on_standin("f4"), "f8", "c8"])
def test_floats_keep_their_full_precision(dtype):
    a, b = np.random.default_rng(4).random((2, 128, 128)).astype(dtype)
    # Adding 128 terms in another order moves a sum by up to 8 ulps; TF32 would by hundreds.
    agree("a @ b", partial(assert_close, ulps=32), a=a, b=b)
    agree("a @ xp.eye(128, dtype=a.dtype)", assert_equal, a=a)


def test_float16_accumulates_in_float32():
    agree("a @ a.T, a @ a[0], a[0] @ a[0]", a=np.ones((16, 4096), "f2"))


def test_nan_and_infinity_propagate():
    a = whole((40, 40))
    a[3, 4], a[20, 7] = np.nan, np.inf
    agree("a @ b, a @ b[0]", assert_equal, a=a, b=whole((40, 40), seed=1))


@pytest.mark.parametrize("dtype", [on_standin("f8"), "i4"])
@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((3, 0), (0, 5)),
        ((0, 4), (4, 2)),
        ((3, 4), (4, 0)),
        ((0,), (0,)),
        ((3, 0), (0,)),
        ((0, 2, 3), (3, 6)),
        ((2, 2, 0), (1, 0, 6)),
    ],
    ids=str,
)
def test_zero_sizes(left, right, dtype):
    agree("a @ b", a=np.ones(left, dtype), b=np.ones(right, dtype))


@pytest.mark.parametrize("dtype", ["f8", "i8"])
@pytest.mark.parametrize(
    "code",
    [
        "xp.matmul(a, b, out=o) is o",
        "xp.matmul(a, b, o.T)",
        "xp.matmul(a, b, out=a)",
        "xp.matmul(a, a, out=a)",
        "xp.matmul(a, b[0], out=b[0])",
        "xp.matmul(a[0], b[0], out=o[0, 0, ...])",
        "xp.matmul(a, b, out=o.astype('c16'))",
        "xp.matmul(a, b, dtype='f4')",
        "held = o + 1; xp.matmul(a, b, out=o); held",
        "c = a; c @= b; c is a",
        "a[:5] @= b",
        "a @= a.T",
        "x = b[0]; x[:] = a @ x",
        "product = a @ b; a[...] = 0; product",
        "product = a @ b[0]; b[...] = 0; product",
        "a @ np.ones((40, 3)), np.ones((3, 40)) @ a, [1] * 40 @ a",
        "xp.matmul([[1, 2], [3, 4]], [5, 6])",
        "xp.dot(a, b), a.dot(b[0]), xp.dot(a[0], b[0]), xp.dot(a, 2)",
    ],
)
def test_outputs_overlap_and_host_operands(code, dtype):
    a, b, o = whole((3, 40, 40), dtype)
    agree(code, assert_equal, a=a, b=b, o=o)


@pytest.mark.standin
def test_a_large_matrix_vector_product_in_place_does_not_race():
    agree("x[:] = a @ x", assert_equal, a=whole((300, 300)), x=whole((300,), seed=1))


def test_dot_of_stacks_is_not_matmul():
    agree("xp.dot(a, b)", assert_equal, a=whole((2, 3, 4)), b=whole((5, 4, 6)))


@pytest.mark.parametrize("casting", ["no", "safe", "same_kind", "unsafe"])
def test_casting_rules(casting):
    for source, target in itertools.product(["i4", "f4", "f8"], repeat=2):
        arrays = {"a": np.ones((0, 0), source), "o": np.ones((0, 0), target), "rule": casting}
        agree_or_raise("xp.matmul(a, a, out=o, casting=rule)", None, **arrays)
        agree_or_raise("xp.matmul(a, a, dtype=o.dtype, casting=rule)", None, **arrays)


@pytest.mark.parametrize(
    "code",
    [
        "a @ a",
        "a @ a[:, 0]",
        "a[0] @ a[:, 0]",
        "a @ a[:1].T[:1]",
        "a @ 2",
        "2 @ a",
        "a[0, 0] @ a",
        "xp.ones((2, 3, 4)) @ xp.ones((3, 4, 5))",
        "xp.matmul(a, a.T, out=a)",
        "xp.matmul(a, a.T[:, :1], out=xp.ones((3, 3)))",
        "xp.matmul(a, a.T, out=xp.ones((3, 3), int))",
        "a @= a.T",
        "a @= a[0]",
        "a @= xp.ones((4, 1))",
        "xp.matmul(a)",
    ],
)
def test_bad_calls(code):
    both_raise(code, a=whole((3, 4)))


def test_a_refused_product_writes_nothing():
    a = ga.asarray(whole((3, 4)))
    with pytest.raises(ValueError, match="3"):
        a @= a.T
    assert_same(a.get(), whole((3, 4)))
