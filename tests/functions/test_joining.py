"""Joining and rolling arrays, moving axes, triangles and diagonals, and the modules loaded late."""

import itertools

import numpy as np
import pytest
from oracle import LARGE, agree, agree_or_raise, both_raise, on_standin
from support import DTYPES, assert_close, assert_same, counted, run_python, sample

import gpuarr as ga
from gpuarr import _core

ARRAYS = {
    "v": sample(5, "f8"),
    "m": sample((4, 5), "f8", 1),
    "t": sample((3, 4, 5), "f8", 2),
    "i": sample((4, 5), "i1", 3),
}


@pytest.mark.parametrize(
    "code",
    [
        on_standin("xp.concatenate([m, m * 2, m[:1]])"),
        "xp.concat((m, m[:, ::-2]), axis=-1)",
        "xp.concatenate([m.T, m.T]), xp.concatenate([m.T, m.T.copy()], 1)",
        "xp.concatenate([m.T, m.T[:1].copy()]), xp.concatenate([m.T[:, :1], m.T[:, :1]], 1)",
        "xp.concatenate([t.transpose(1, 2, 0)] * 2, 1)",
        "xp.concatenate([m, i, np.ones((1, 5), 'f4'), [[1, 2, 3, 4, 5]]])",
        "xp.concatenate([m.T, v, v[0], 3], axis=None)",
        "xp.concatenate([i, 3], axis=None), xp.concatenate([1, 2.5], axis=None)",
        "xp.concatenate(t), xp.concatenate(t, 1), xp.concatenate([v])",
        "xp.concatenate([m[:0], m, m[:0]]), xp.concatenate([m[:0], m[:0]], 1)",
        "xp.concatenate([i, i], dtype='f8'), xp.concatenate([m], dtype='i1', casting='unsafe')",
        "o = xp.zeros((10, 4)).T; xp.concatenate([m, i], 1, o) is o, o",
        "xp.concatenate([v[:2] * 2, m[0, :3]], out=v)",
        "c = xp.concatenate([v]); c[0] = 7; c.base is None, c",
        "xp.stack([m, m + 1]), xp.stack([m, i], 1), xp.stack((m, m), axis=-1)",
        "xp.stack([m.T, m.T]), xp.stack([m.T, m.T], 1), xp.stack([m.T, m.T], 2)",
        "xp.stack([v[0], v[1], 2.5]), xp.stack(t, 2), xp.stack([i], dtype='f8')",
        "xp.stack([v, v, v, -v], out=m) is m",
        on_standin("xp.roll(m, 2), xp.roll(m, -1, 0), xp.roll(m, (1, 2), (0, 1))"),
        "xp.roll(m.T, 3), xp.roll(m.T, 3, 1), xp.roll(t, 1, (0, -1))",
        "xp.roll(m + 1, 10**20 + 1, 1)",
        "xp.roll(m, (1, 2), (1, 1)), xp.roll(m, (1, 2), 0), xp.roll(m, [1, 2]), xp.roll(m, 1, ())",
        "xp.roll(m[:0], 1, 0), xp.roll(v[0, ...], 1), xp.roll([1, 2, 3], xp.asarray(1))",
        "r = xp.roll(v, 5); r[0] = 7; r",
        "xp.moveaxis(t, 0, -1), xp.moveaxis(t, [0, 1], [-1, 0]), xp.moveaxis(t, (), ())",
        "xp.moveaxis(t, 2, 0)[1] = 0",
        "xp.matrix_transpose(t), xp.matrix_transpose([[1, 2]])",
        "xp.expand_dims(m, 0), xp.expand_dims(m.T, -1), xp.expand_dims(m, (3, 0))",
        "xp.expand_dims(v[0], 0), xp.expand_dims(2.5, [0, 1]), xp.expand_dims(v[0], ())",
        "xp.expand_dims(m, 1)[2] = 0",
        on_standin("xp.triu(m), xp.tril(m, -1)"),
        "xp.triu(t, 1), xp.tril(t.T, 2), xp.triu(m.T), xp.tril(v), xp.triu(m[:0])",
        "xp.triu(m, 99), xp.triu(m, -99), xp.tril([[1, 2], [3, 4]])",
        "xp.triu(m * np.inf), xp.tril(m * np.nan)",
        "u = xp.triu(m); m[...] = 0; u",
        "m.diagonal(), xp.diagonal(m.T, 1), m[::-1].diagonal(-2), (m + 1).diagonal(1)",
        "m.diagonal(5), m.diagonal(-99), m[:0].diagonal(), m[:1, :1].diagonal()",
        "(v[:, None] - v * 2).diagonal(1), xp.broadcast_to(v, (3, 5)).diagonal()",
        "d = m.diagonal(); m[...] = 3; d",
    ],
)
def test_as_numpy(code):
    agree(code, **ARRAYS)


@pytest.mark.parametrize(
    "code",
    [
        "xp.concatenate([])",
        "xp.concatenate(x for x in [v, v])",
        "xp.concatenate(v)",
        "xp.concatenate([v, m])",
        "xp.concatenate([m, v], 1)",
        "xp.concatenate([m, m.T])",
        "xp.concatenate([m, m[:, :1]])",
        "xp.concatenate([m, m], 2)",
        "xp.concatenate([m, m], 1.0)",
        "xp.concatenate([m, m], dtype='i8')",
        "xp.concatenate([m, i], casting='no')",
        "xp.concatenate([m, i], casting='rough')",
        "xp.concatenate([m], out=i)",
        "xp.concatenate([v], out=m)",
        "xp.concatenate([v], out=[0] * 5)",
        "xp.concatenate([m], out=m, dtype='f8')",
        "xp.concatenate([v[:4]], out=m.diagonal())",
        "xp.stack([])",
        "xp.stack(x for x in [v, v])",
        "xp.stack([m, m[:1]])",
        "xp.stack([m, m], 3)",
        "xp.roll(m, 1, 2)",
        "xp.roll(m, 1, 1.0)",
        "xp.roll(m, (1, 2, 3), (0, 1))",
        "xp.roll(m, [[1]], 0)",
        "xp.moveaxis(t, 3, 0)",
        "xp.moveaxis(t, (0, 0), (1, 2))",
        "xp.moveaxis(t, (0, 1), 2)",
        "xp.matrix_transpose(v)",
        "xp.expand_dims(v, 2)",
        "xp.expand_dims(v, (0, 0))",
        "xp.triu(v[0])",
        "v.diagonal()",
        "m.diagonal(0, 1, -1)",
        "m.diagonal(0, 0, 2)",
        "m.diagonal(0.5)",
        "m.diagonal()[0] = 1",
        "v.trace()",
    ],
)
def test_bad_input(code):
    both_raise(code, **ARRAYS)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_dtype(dtype):
    a = sample((3, 3), dtype)
    agree("xp.concatenate([a, a]), xp.triu(a)", a=a)
    agree("a.trace()", assert_close, a=a)
    agree_or_raise("xp.stack([a, a], dtype='f4')", a=a)


def test_diagonals_and_traces_of_every_pair_of_axes():
    for axes, offset in itertools.product(itertools.permutations(range(3), 2), (-2, 0, 1, 6)):
        code = "t.diagonal(offset, *axes), xp.trace(t, offset, *axes)"
        agree(code, assert_close, offset=offset, axes=axes, **ARRAYS)
    agree("i.trace(dtype='i1'), t.trace(out=v) is v", assert_close, **ARRAYS)


def test_joined_layouts_follow_the_pieces():
    orders = list(itertools.permutations(range(3)))
    for first, second, shape in itertools.product(orders, orders, [(2, 2, 2), (2, 1, 2)]):
        a, b = (
            sample(np.take(shape, order), "f8").transpose(np.argsort(order))
            for order in (first, second)
        )
        agree("xp.concatenate([a, b], 1), xp.stack([a, b], 1)", a=a, b=b)


# Pieces of one dtype, most of which the extension joins with no help from the package.
VIEWS = ["t", "t[::-1]", "t[:, ::2, ::-2]", "t[:1]", "t[:, :0]", "t[1]", "t.T"]
VIEWS += ["t[:, None, 0]", "(t * 2)"]


@pytest.mark.parametrize("join", ["concatenate", "stack"])
@pytest.mark.parametrize("first", [*VIEWS, "t[1, 2, 3, ...]", "xp.broadcast_to(v, (3, 4, 5))"])
def test_views_are_joined_or_refused_along_any_axis(join, first):
    for second, axis in itertools.product({first, "t", "t[:1]"}, range(-5, 5)):
        agree_or_raise(f"xp.{join}([{first}, {second}, {first}], {axis})", **ARRAYS)


def test_the_extension_joins_only_plain_pieces():
    host, m = ARRAYS["m"], ga.array(ARRAYS["m"])
    assert_same(_core.joined_plainly([m, m[:1]], -2, False), np.concatenate([host, host[:1]]))
    assert_same(_core.joined_plainly([m, -m], 2, True), np.stack([host, -host], 2))
    others = [m.astype("f4"), m[0], m[:, 1:], m.T.copy().T, host, None]
    for pieces in [], *([m, other] for other in others), [host, m]:
        assert _core.joined_plainly(pieces, 0, False) is None
    for axis in 2, -3, 2**32, 10**30, -(10**30), None, 0.0, True:
        assert _core.joined_plainly([m, m], axis, False) is None


@pytest.mark.parametrize("join", ["concatenate", "stack"])
def test_a_join_of_one_piece_is_a_copy(join):
    agree(f"r = xp.{join}([m]); r += 1; m *= 2; r", **ARRAYS)


def test_a_join_with_too_many_axes_or_elements_is_refused():
    both_raise("xp.stack([xp.ones((1,) * 64)] * 2)")
    with pytest.raises(ValueError, match="dimension"):  # NumPy's length wraps around
        ga.concatenate([ga.empty((2**62, 0), "i1")] * 4)
    both_raise("xp.stack([xp.empty((2**62, 0), 'i1')] * 4)")


@pytest.mark.parametrize("view", VIEWS)
def test_views_are_rolled_by_any_shift_along_any_axis(view):
    for axis in range(-4, 4):
        agree_or_raise(f"[xp.roll({view}, n, {axis}) for n in range(-6, 7)]", **ARRAYS)


@pytest.mark.parametrize(
    ("shift", "axis", "phrase"),
    [(0, 0, "shift"), (4, 0, "shift"), (-1, 1, "shift"), (1, 2, "axis 2"), (1, -3, "axis -3")],
)
def test_the_extension_refuses_a_roll_beyond_its_array(shift, axis, phrase):
    with pytest.raises(ValueError, match=phrase):
        _core.roll(ga.array(ARRAYS["m"]), shift, axis)


def test_large_pieces_at_odd_offsets():
    agree("xp.concatenate([x[:3], x, x * 2]), xp.roll(x, 7)", x=sample(LARGE, "f4"))


def test_a_refused_join_writes_nothing():
    out = ga.zeros(4, "i8")
    with pytest.raises(TypeError, match="float64"):
        ga.concatenate([[1, 2], [0.5, 1.5]], out=out)
    assert_same(out, np.zeros(4, "i8"))


@pytest.mark.on_device
def test_a_triangle_fuses_into_its_sum():
    host = sample((300, 300), "f8")
    matrix = ga.wait(ga.asarray(host))
    with counted() as growth:
        total = ga.wait(ga.triu(matrix, 1).sum())
    assert growth["launches"] == 1
    assert growth["peak_bytes"] < host.nbytes / 8
    assert float(total) == pytest.approx(np.triu(host, 1).sum())


def test_submodules_load_on_first_use():
    finished = run_python(
        """
        import sys, gpuarr as ga
        for name in ("blas", "fft", "linalg", "random"):
            assert name in dir(ga) and f"gpuarr.{name}" not in sys.modules, name
        assert ga.blas is sys.modules["gpuarr.blas"]
        assert not hasattr(ga, "lapack")
        """
    )
    assert finished.returncode == 0, finished.stderr
