"""Reductions: their keywords, edge cases and accuracy, over the shapes that choose a schedule."""

import itertools

import numpy as np
import pytest
from oracle import LARGE, agree, agree_or_raise, both_raise, on_standin
from support import DTYPES, assert_close, assert_same, counted, sample

import gpuarr as ga

FOLDS = ["sum", "prod", "min", "max", "any", "all"]
SEARCHES = ["argmin", "argmax"]
MOMENTS = ["mean", "var", "std"]

CUBE = np.random.default_rng(0).integers(-4, 5, (3, 4, 5))


def integers(shape, dtype="i4"):
    """Varied enough that a lost or doubled element shows, and exact in any order of adding."""
    return np.random.default_rng(1).integers(1, 8, shape).astype(dtype)


@pytest.mark.parametrize("name", FOLDS + SEARCHES + MOMENTS)
def test_every_axis(name):
    axes = [None, 0, 1, 2, -1]
    if name not in SEARCHES:
        axes += [(), (1,), (0, 1), (2, 0), (-1, 1), (0, 1, 2)]
    compare = assert_close if name in MOMENTS else assert_same
    for axis, keepdims in itertools.product(axes, [False, True]):
        agree(f"a.{name}(axis={axis}, keepdims={keepdims})", compare, a=CUBE)


@pytest.mark.parametrize("name", FOLDS + SEARCHES + MOMENTS)
def test_result_dtypes(name):
    for dtype in DTYPES:
        agree(f"a.{name}(), xp.{name}(a, 0)", None, a=np.ones((2, 2), dtype))


@pytest.mark.parametrize("name", FOLDS + SEARCHES)
def test_host_input_and_zero_dimensions(name):
    agree(f"xp.{name}([[1, 5], [7, 0]], axis=1), xp.{name}(3), xp.{name}(np.arange(4))")
    agree(f"a[0, 0, 0].{name}(), a[0, 0, 0, ...].{name}(keepdims=True)", a=CUBE)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_large_reductions_in_each_dtype(dtype):
    a = sample((LARGE,), dtype)
    agree("a.max(), a.argmin()", a=np.where(a == 0, 0, a).astype(dtype))
    agree("a.sum()", a=(np.arange(LARGE) % 97 == 0).astype(dtype))


@pytest.mark.parametrize(
    "code",
    [
        "a.T.sum(axis=1)",
        "a.transpose(1, 2, 0).max(axis=0)",
        "a.T.argmax(axis=1)",
        "a.T.argmax()",
        "a[::-1, :, ::-2].argmin()",
        "a[::-1, :, ::-2].sum(axis=(0, 2))",
        "xp.broadcast_to(a[0], (6, 4, 5)).sum(axis=0)",
        "xp.broadcast_to(a[0], (6, 4, 5)).argmax(axis=0)",
        "xp.ones((3, 4), int).sum(axis=1)",
        "xp.arange(12).reshape(3, 4).sum(axis=0)",
        "a[:, :1].sum(axis=1)",
        "a[:, :1].argmax(axis=1)",
        "a.sum(axis=2).max(axis=0).sum()",
        "a - a.max(axis=1, keepdims=True)",
        "a.sum(axis=0) * a.min(axis=0) + a[0]",
        "a.sum(axis=0).T + a.sum()",
        "(a[:, None] * a[None]).sum(axis=3).argmin(axis=1)",
        "s = a.sum(axis=0); a[...] = 0; s",
        "a[0] = a.sum(axis=0)",
        "a -= a.sum(axis=2, keepdims=True)",
    ],
)
def test_views_and_compositions(code):
    agree(code, a=CUBE)


@pytest.mark.parametrize(
    "code",
    [
        "b.sum(), b.prod()",
        "b.sum(dtype='i1')",
        "b.sum(axis=0, dtype='f4')",
        "b.sum(dtype=bool)",
        "(a / 2).sum(dtype=int)",
        "b.mean(dtype='f4')",
        "a.sum(0, None, o) is o",
        "a.max(axis=0, out=o) is o",
        "a.argmax(axis=0, out=o) is o",
        "a.any(axis=0, out=o)",
        "a.sum(axis=0, out=o[None], keepdims=True)",
        "a.sum(out=o[0, 0, ...])",
        "a.sum(axis=0, out=a[1])",
        "a.sum(axis=0, out=o.astype('f4'))",
        "a.sum(initial=10), a.prod(axis=0, initial=2)",
        "a.max(axis=1, initial=3), a.min(initial=-100)",
        "a.sum(initial=2.5)",
        "a.sum(where=a > 0), a.prod(axis=1, where=a != 0)",
        "a.sum(axis=0, where=[True, False, True, True, False])",
        "a.sum(where=False), a.sum(where=True)",
        "a.max(axis=2, where=a < 0, initial=-9), a.min(axis=2, where=a > 0, initial=2)",
        "a.all(axis=0, where=a != 0), a.any(axis=0, where=a > 3)",
        "(a / 0).sum(axis=1, where=a == 9)",
    ],
)
def test_keywords(code):
    agree(code, a=CUBE, b=np.full((2, 2), 100, "i1"), o=np.zeros((4, 5), int))


@pytest.mark.parametrize("name", FOLDS + SEARCHES)
def test_empty_arrays(name):
    for shape, axis in itertools.product([(0, 3), (3, 0), (0, 0)], [None, 0, 1]):
        agree_or_raise(f"a.{name}(axis={axis})", a=np.zeros(shape))


def test_an_initial_value_lets_an_empty_extreme_pass():
    agree("a.max(initial=2), a.min(axis=0, initial=-1.5), a.sum(initial=3)", a=np.zeros((0, 3)))


@pytest.mark.parametrize("name", ["min", "max", "argmin", "argmax", "sum", "any", "all"])
@pytest.mark.parametrize("size", [9, LARGE])
def test_nan_propagates_from_anywhere(name, size):
    for places in [[0], [size - 1], [size // 2, size - 2]]:
        a = integers(size, "f4")
        a[places] = np.nan
        agree(f"a.{name}()", a=a)


@pytest.mark.parametrize("name", ["min", "max", "argmin", "argmax"])
def test_values_equal_to_the_identity(name):
    for dtype, values in [("f4", [-np.inf, np.inf]), ("i8", [-(2**63), 2**63 - 1]), ("?", [0, 1])]:
        agree(f"a.{name}(axis=1)", a=np.array(values, dtype).repeat(40).reshape(2, 40))


def test_complex_extremes_are_lexicographic():
    z = np.array([[1 + 5j, 2 - 1j, 2 + 3j, 1 - 4j], [1, complex(0, np.nan), 3, 0]])
    agree("z.argmax(axis=1), z.argmin(axis=1), z[0].max(), z[0].min()", z=z)


SHAPES = [
    on_standin((1, 200_001), 1),
    on_standin((3, 70_001), 1),
    on_standin((64, 4096), 1),
    on_standin((700, 301), 1),
    on_standin((9001, 24), 1),
    on_standin((50_001, 4), 1),
    ((70_001, 3), 1),
    ((200_001, 1), 1),
    ((1, 200_001), 0),
    on_standin((3, 70_001), 0),
    on_standin((64, 4096), 0),
    on_standin((700, 301), 0),
    ((9001, 24), 0),
    on_standin((50_001, 4), 0),
    on_standin((70_001, 3), 0),
    ((200_001, 1), 0),
    on_standin((7, 1001, 20), 1),
    ((300, 5, 128), 1),
    ((2, 50_000, 2), 1),
    on_standin((41, 50, 64), (0, 2)),
    ((1000, 1000), None),
    on_standin((37, 11), 0),
    on_standin((37, 111), 1),
    on_standin((5001,), 0),
]


@pytest.mark.parametrize(("shape", "axis"), SHAPES, ids=str)
def test_sums_of_every_shape(shape, axis):
    agree("a.sum(axis=axis)", a=integers(shape, "f4"), axis=axis)


@pytest.mark.parametrize(
    ("shape", "axis"),
    [
        on_standin((300_001,), 0),
        on_standin((64, 4096), 1),
        on_standin((9001, 24), 0),
        on_standin((300, 401), None),
        ((3, 70_001), 1),
        ((3, 70_001), 0),
        ((50_001, 4), 1),
        ((50_001, 4), 0),
        ((700, 301), 0),
        ((7, 1001, 20), 1),
    ],
    ids=str,
)
def test_ties_go_to_the_first(shape, axis):
    # A few equal peaks along each line, so that they fall in different blocks.
    length = np.prod(shape) if axis is None else shape[axis]
    a = (np.random.default_rng(2).random(shape) < min(0.5, 5 / length)).astype("f4")
    agree("a.argmax(axis=axis)", a=np.asfortranarray(a) if axis is None else a, axis=axis)


@pytest.mark.parametrize(
    "code",
    [
        on_standin("v[1:].sum()"),
        on_standin("v[::-1].sum()"),
        "v[3:-2:3].sum()",
        "v[::-1].argmax()",
        on_standin("m[1:, 1:].sum(axis=1)"),
        on_standin("m[1:, 1:].sum(axis=0)"),
        on_standin("m[1:, 1:].sum()"),
        "m[:, :-1].sum(axis=1)",
        "m[::-1, ::-1].sum(axis=0)",
        "m.T.sum(axis=1)",
        "(m * m.T).sum(axis=1)",
        on_standin("(m * m[0] + m[:, :1]).sum(axis=1) * 2 + m[0]"),
        on_standin("(m * m[0] + m[:, :1]).sum(axis=0) * 2 + m[0]"),
        on_standin("held = m * 3; held.sum(axis=1), held"),
        on_standin("held = v * 3; held.sum(), held"),
        on_standin("m.sum(axis=1) - m.max(axis=1)"),
        on_standin("abs(m[:40, None, :64] - m[None, :50, :64]).max(axis=2)"),
        "m - m.max(axis=1, keepdims=True)",
        "m[0] = m.sum(axis=0)",
        "m[:, 0] = m.sum(axis=1)",
        "v -= v.max()",
        on_standin("(v > 6).any(), (v > 0).all()"),
        "(v | 1).prod()",
    ],
)
def test_large_views_and_fused_work(code):
    agree(code, v=integers(LARGE), m=integers((360, 360)))


@pytest.mark.parametrize("size", [31, 32, 33, 255, 257, 1023, 1025, 16_383, 16_384, 16_385, 65_537])
def test_lengths_around_a_warp_a_block_and_a_vector(size):
    agree("a.sum(), a[:, 0].sum(), a.sum(axis=0), a.T.copy().sum(axis=1)", a=integers((size, 2)))


@pytest.mark.parametrize(
    ("dtype", "shape", "axis"),
    [
        on_standin("f4", (1_000_000,), 0),
        on_standin("f2", (60_000,), 0),
        on_standin("c8", (300_000,), 0),
        ("f8", (1_000_000,), 0),
        ("f4", (10, 100_000), 1),
        ("f4", (100_000, 10), 0),
        ("f4", (1000, 1000), 1),
        ("f4", (1000, 1000), 0),
        ("f4", (10_000,), 0),
    ],
    ids=str,
)
@pytest.mark.parametrize("constant", [False, True])
def test_a_sum_s_error_is_within_twice_numpy_s(dtype, shape, axis, constant):
    a = (np.full(shape, 0.7) if constant else np.random.default_rng(3).random(shape)).astype(dtype)
    exact = a.astype(np.clongdouble).sum(axis=axis)
    error = abs(ga.asarray(a).sum(axis=axis).get() - exact).max()
    # NumPy's can be exact by luck, so count it as one rounding at least.
    numpy_error = max(abs(a.sum(axis=axis) - exact).max(), np.finfo(dtype).eps * abs(exact).max())
    assert error <= 2 * numpy_error


def test_float16_accumulates_in_float32():
    agree("a.sum(), a.mean()", a=np.ones(5000, "f2"))


def test_variance_survives_a_large_offset():
    a = 1e8 + np.random.default_rng(4).random(LARGE)
    got = ga.asarray(a).var(ddof=1)
    assert float(got) == pytest.approx(a.var(ddof=1), rel=1e-9)


def test_a_float_sum_has_the_same_bits_on_each_run():
    a = ga.asarray(np.random.default_rng(5).standard_normal((1000, 1000)).astype("f4"))
    for axis in (None, 0, 1):
        first = a.sum(axis=axis).get()
        for _ in range(5):
            assert_same(a.sum(axis=axis).get(), first)


@pytest.mark.standin
@pytest.mark.on_device
def test_a_reduction_fuses_with_what_feeds_it():
    x, y = np.random.default_rng(6).random((2, 500_000))
    a, b = ga.asarray(x), ga.asarray(y)
    with counted() as growth:
        total = ga.exp(-((a - b) ** 2)).sum().get()
    assert_close(total, np.asarray(np.exp(-((x - y) ** 2)).sum()))
    assert growth["launches"] <= 2
    assert growth["peak_bytes"] < x.nbytes / 4


@pytest.mark.parametrize(
    "code",
    [
        "a.sum(axis=3)",
        "a.max(axis=-4)",
        "a.argmax(axis=3)",
        "a.mean(axis=3)",
        "a.sum(axis=(0, 0))",
        "a.sum(axis=(0, -3))",
        "a.sum(axis=1.0)",
        "a.sum(axis=[0, 1])",
        "a.argmax(axis=(0, 1))",
        "a.max(dtype=float)",
        "a.max(where=a > 0)",
        "a.sum(where=a)",
        "a.sum(where=(a > 0).T)",
        "a[0].sum(where=a > 0)",
        "a.sum(axis=0, out=a)",
        "a.sum(axis=0, out=a[0].T)",
        "a[:, :1].sum(axis=0, out=a[0])",
        "a.sum(out=3)",
        "a.argmax(axis=0, out=a[0] / 2)",
        "a.sum(initial='x')",
        "a.sum(colour=1)",
        "xp.sum()",
    ],
)
def test_bad_calls(code):
    both_raise(code, a=CUBE)
