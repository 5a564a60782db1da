"""Joining, splitting, rearranging, padding, grids and comparisons, against NumPy."""

import numpy as np
import pytest
from oracle import agree, agree_or_raise, both_raise, on_standin, run
from support import DTYPES, assert_close, assert_same, counted, sample

import gpuarr as ga

INPUTS = {
    "v": sample(6, "f8"),
    "m": sample((4, 6), "f8", 1),
    "t": sample((2, 3, 4), "f8", 2),
    "i": sample((3, 4), "i4", 3),
    "z": sample((3, 3), "c16", 4),
    "e": np.zeros((0, 3)),
    "odd": np.array([0.0, 1, np.nan, np.inf, -np.inf, 1e-9, -1.5]),
}
NUMPY = tuple(map(int, np.__version__.split(".")[:2]))


def lines(text):
    return [line.strip() for line in text.strip().splitlines()]


EXACT = """
    xp.atleast_1d(v[0]), xp.atleast_2d(v, m, 3), xp.atleast_3d(v, m, t, 3.0), xp.atleast_1d()
    xp.vstack([v, m, [1] * 6]), xp.vstack(m), xp.vstack((v, v), dtype="f4")
    xp.hstack([v, 1, v[0]]), xp.hstack([m, m[:, :1]]), xp.hstack([e, e])
    xp.dstack([m, m]), xp.dstack([v, v]), xp.column_stack([v, m.T])
    xp.append(v, 1), xp.append(m, [[1] * 6], 0), xp.append(i, 1), xp.append([], v)
    xp.block([[m, m], [v, v]]), xp.block([1, v, 2]), xp.block(m), xp.block([[[1]], [[2]]])
    xp.split(m, 2), xp.split(m, [1, 4, 9], -1), xp.split(v, xp.array([4, 2]))
    xp.array_split(v, 4), xp.array_split(v, 8), xp.array_split(e, 2)
    xp.hsplit(m, 3), xp.hsplit(v, 2), xp.vsplit(m, [1]), xp.dsplit(t, 2)
    xp.split(m, 2)[1][...] = 0; xp.flip(v)[0] = 7; xp.rot90(t)[0] = 1; xp.atleast_3d(i)[0] = 5
    xp.flip(t), xp.flip(t, (0, -1)), xp.flipud(m), xp.fliplr(m), xp.flip(v[0]), xp.flip(t, ())
    [xp.rot90(t, k, axes) for k in range(-1, 5) for axes in [(0, 1), (2, 0)]]
    [xp.rollaxis(t, axis, start) for axis in range(-1, 3) for start in range(-3, 4)]
    xp.permute_dims(t, (2, 0, -2)), xp.broadcast_shapes((2, 1), 3)
    xp.tile(v, 2), xp.tile(m, (2, 1, 3)), xp.tile(t, 2), xp.tile(v, 0), xp.tile(3, (2, 2))
    xp.tile(v, 1)[0] = 9; xp.tile(v[:1], 3)[0] = 9; xp.resize(v, 6)[0] = 9; xp.block(v)[0] = 9
    xp.resize(m, (5, 7)), xp.resize(m, 3), xp.resize(e, (2, 2)), xp.resize(v, (0, 2))
    xp.broadcast_arrays(v, m[:, :1], 1), xp.broadcast_arrays(v[0]), xp.broadcast_arrays()
    xp.meshgrid(v, i), xp.meshgrid(v, v[:2], v[:3], indexing="ij"), xp.meshgrid(v), xp.meshgrid()
    xp.meshgrid(v, [1, 2], 3, sparse=True), xp.meshgrid(v, v[:2], copy=False)
    xp.meshgrid(v, v)[0][0] = 5
    xp.indices((2, 3)), xp.indices((2, 0), "f4"), xp.indices((2, 3), sparse=True), xp.indices(())
    xp.fromfunction(lambda a, b, c: a * c - b, (3, 4), c=2), xp.fromfunction(abs, [3], dtype="i2")
    xp.mgrid[:3, 1:7:2], xp.mgrid[-1:1:5j, 0:1:0.3], xp.mgrid[2:5], xp.mgrid[0:1:7j]
    xp.ogrid[:3, -1:1:4j], xp.ogrid[0:1:1j], xp.mgrid[0 : v[0] : 3j], xp.mgrid[np.int8(1) : 3, :2]
    xp.r_[v, 1, 2:5, 0:1:3j, [1, 2]], xp.r_[i[0], 1], xp.r_[i[0], 0.5], xp.r_[1], xp.r_[m, m]
    xp.r_["1", m, m], xp.r_["0,2", v, v], xp.r_["1,2,0", v, v], xp.r_["0,3,1", v, v]
    xp.c_[v, v], xp.c_[m, v[:4]], xp.c_[1, 2], xp.c_[0:3, 3:6], m[xp.s_[1:, ::2]]
    xp.diag(v), xp.diag(v, 2), xp.diag(v, -3), xp.diag(m, 1), xp.diag(v[:0], 1), xp.diagflat(i, -1)
    xp.tri(3), xp.tri(3, 5, 1, int), xp.tri(2, k=-1, dtype=bool), xp.tri(0), xp.identity(3, "i1")
    xp.fromiter(range(5), "f4"), xp.fromiter(iter(v), float, 2), xp.frombuffer(b"abcdefgh", "i2", 2)
    xp.frombuffer(i, "i2", offset=4), xp.frombuffer(v, count=2)
    xp.isclose(odd[:, None], odd), xp.isclose(odd[:, None], odd, equal_nan=True), xp.isclose(i, 2)
    xp.isclose(1, 1.0), xp.isclose(0, odd, 0, 1.5), xp.isclose(odd, np.inf), xp.isclose(m, v, v * v)
    xp.isclose(z, z + 1e-9j), xp.isclose(odd, np.nan, equal_nan=True), xp.isclose([1], [1.1], 0.1)
    xp.allclose(v, v + 1e-9), xp.allclose(odd, odd), xp.allclose(e, 1), xp.allclose(v, 0)
    xp.array_equal(odd, odd), xp.array_equal(odd, odd, True), xp.array_equal(v, m)
    xp.array_equal(i, i * 1.0), xp.array_equal(v, [[1], [1, 2]]), xp.array_equal(v, None)
    xp.array_equiv(v, [v, v]), xp.array_equiv(v, m), xp.array_equiv(v, i)
    xp.isposinf(odd), xp.isneginf(odd), xp.isposinf(i), xp.isneginf(-np.inf)
    xp.isreal(z + z.T.conj()), xp.iscomplex(z + z.T.conj()), xp.iscomplex(v), xp.isreal(v[0])
    xp.real_if_close(v + 1e-15j), xp.real_if_close(z), xp.real_if_close(v + 0.1j, 0.2)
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
    xp.isscalar(v[0]), xp.isscalar(v[0, ...]), xp.isscalar(v), xp.isscalar(1.0)
    xp.iscomplexobj(z), xp.iscomplexobj([1j]), xp.isrealobj(v), xp.can_cast(i, "f4")
    xp.common_type(i, z), xp.min_scalar_type(i[0, 0]), xp.issubdtype(v.dtype, xp.floating)
    xp.zeros(2, like=v), xp.array([1], like=v), xp.arange(2, like=v), xp.eye(2, like=np.ones(1))
    xp.array2string(m, precision=2, separator=","), xp.array_str(m, 30, 1)
    xp.array2string(xp.tile(m, (3, 3)), threshold=5, edgeitems=2)
"""

CLOSE = """
    xp.logspace(0, 2, 5), xp.logspace(0, v, 3, False, 2, axis=1), xp.logspace(0, 1, 4, dtype="f4")
    xp.logspace(0, 1, 3, base=[2, 3]), xp.logspace(0, v[:2], 3, base=[[2], [3]], axis=-1)
    xp.geomspace(1, 1000, 4), xp.geomspace(-1, -9, 3, False), xp.geomspace(1j, -9, 5)
    xp.geomspace(1, v * v, 3, axis=-1), xp.geomspace(2, 3, 1), xp.geomspace(2, 3, 0)
"""

REFUSED = """
    xp.vstack([v, i])
    xp.vstack([])
    xp.hstack(x for x in m)
    xp.vstack([v], dtype=int)
    xp.block([[v], v])
    xp.block([(v, v)])
    xp.block([[], [v]])
    xp.split(v, 4)
    xp.split(v, 2, 1)
    xp.array_split(v, 0)
    xp.vsplit(v, 2)
    xp.fliplr(v)
    xp.rot90(m, 1, (0, -2))
    xp.rot90(t, 1, (0, 1, 2))
    xp.rollaxis(t, 0, 4)
    xp.tile(v, -1)
    xp.resize(v, (-1, -1))
    xp.broadcast_arrays(v, i)
    xp.meshgrid(v, indexing="yx")
    xp.r_[v, "0"]
    xp.r_["x", v]
    xp.diag(t)
    xp.geomspace(0, 1)
    xp.geomspace(1, odd)
    xp.frombuffer(i[0, :3], "f8")
    xp.isposinf(z)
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
    xp.zeros(2, like=[1])
    xp.pad(v, -1)
    xp.pad(v, 1.5)
    xp.pad(m, [(1, 1)] * 3)
    xp.pad(v, 1, "mirror")
    xp.pad(v, 1, "edge", constant_values=1)
    xp.pad(e, 1, "wrap")
    xp.pad(v, 1, "maximum", stat_length=0)
"""


@pytest.mark.parametrize("code", lines(EXACT))
def test_results_are_numpys(code):
    agree(code, **INPUTS)


@pytest.mark.parametrize("code", lines(CLOSE))
def test_geometric_ranges(code):
    agree(code, lambda got, want: assert_close(got, want, 16), **INPUTS)


@pytest.mark.parametrize("code", lines(REFUSED))
def test_bad_arguments_raise_numpys_exception(code):
    assert both_raise(code, **INPUTS)


@pytest.mark.skipif(NUMPY < (2, 2), reason="NumPy lacks these")
def test_newer_functions():
    agree("xp.unstack(t, axis=1), xp.unstack(v)", **INPUTS)
    products = "xp.matvec(t, m[:2, :4]), xp.vecmat(z[0], z), xp.vecmat(v[:3], t, out=m[:2, :4])"
    agree(products, assert_close, **INPUTS)
    for code in ("xp.unstack(v[0])", "xp.matvec(v, v)", "xp.vecmat(v, m)"):
        both_raise(code, **INPUTS)


def test_vectorize_warns_that_it_runs_on_the_host():
    @ga.vectorize(otypes=[float])
    def ramp(x, least):
        return x if x > least else least

    with pytest.warns(ga.HostFallbackWarning, match="vectorized"):
        result = ramp(ga.asarray(INPUTS["i"]), 1)
    assert isinstance(result, ga.ndarray)
    assert_same(result, np.maximum(INPUTS["i"], 1.0))


def test_fix_rounds_toward_zero():
    assert_same(ga.fix(ga.asarray(INPUTS["odd"])), np.trunc(INPUTS["odd"]))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_dtype(dtype):
    code = "xp.diag(x[0]), xp.isclose(x, x[0]), xp.pad(x, 1, constant_values=1), xp.isreal(x)"
    agree_or_raise(code, x=sample((3, 4), dtype))


PADDINGS = [
    on_standin("constant", {"constant_values": ((1, 2.5), (3, 4))}),
    ("constant", {}),
    ("edge", {}),
    ("wrap", {}),
    on_standin("reflect", {}),
    ("symmetric", {}),
    ("reflect", {"reflect_type": "odd"}),
    ("symmetric", {"reflect_type": "odd"}),
    ("linear_ramp", {"end_values": (5, -3)}),
    ("maximum", {}),
    ("minimum", {"stat_length": 2}),
    ("mean", {"stat_length": ((1, 2), (9, 3))}),
    ("median", {}),
]


@pytest.mark.parametrize(("mode", "options"), PADDINGS, ids=str)
def test_pad(mode, options):
    for x in (INPUTS["m"], INPUTS["i"], INPUTS["m"].T, INPUTS["m"][:1]):
        for width in (0, (1, 2), ((0, 13), (17, 2))):
            code = "xp.pad(x, width, mode, **options)"
            agree(code, assert_close, x=x, width=width, mode=mode, options=options)


def test_pad_in_other_ways():
    def fill(lane, width, axis, options):
        lane[: width[0]] = options["value"] + axis

    agree(
        "xp.pad(m, (2, 1), fill, value=3), xp.pad(e, ((0, 0), (1, 1)), 'edge')", fill=fill, **INPUTS
    )
    agree("xp.pad(v, xp.array([1, 2]), constant_values=v.max())", **INPUTS)
    agree("xp.pad(m, 1, 'empty')[1:-1, 1:-1], xp.pad(e, 1)", **INPUTS)
    assert_same(ga.pad(INPUTS["m"], {-1: (1, 2)}), np.pad(INPUTS["m"], ((0, 0), (1, 2))))


@pytest.mark.standin
def test_a_formula_of_a_grid_never_stores_it():
    ticks = ga.wait(ga.linspace(0, 1, 300))
    with counted() as growth:
        x, y = ga.meshgrid(ticks, ticks)
        total = ga.wait((x * y).sum())
    assert growth["peak_bytes"] < x.nbytes / 8
    assert float(total) == pytest.approx(150**2)


@pytest.mark.parametrize(
    "code",
    [
        "xp.pad(m, 2, 'mean')",
        "xp.block([[m], [v]])",
        "xp.isclose(m, v)",
        "xp.diag(v)",
        "xp.r_[v, 1]",
    ],
)
def test_nothing_is_downloaded(code):
    with counted() as growth:
        ga.wait(run(ga, code, INPUTS)[0])
    assert growth["bytes_downloaded"] == 0


@pytest.mark.gpu
@pytest.mark.standin
def test_results_stay_on_the_operands_device():
    v = ga.asarray([1.0, 2.0], device="cpu")
    results = [
        *(ga.vstack([v, [1, 2]]), ga.r_[v, 0:2, 1], ga.block([1, v]), ga.isclose([1, 2], v, [1])),
        *(ga.pad(v, 1, mode) for mode in ("constant", "wrap", "linear_ramp", "mean")),
        *(ga.geomspace(1, v), ga.logspace(0, 1, base=v), ga.diag(v), ga.ones(1, like=v)),
        *(ga.meshgrid([1], v)[0], ga.packbits(v > 1), ga.resize(v[:0], 2)),
    ]
    assert {str(result.device) for result in results} == {"cpu"}
    with pytest.raises(ValueError, match="different devices"):
        ga.array_equal(v, ga.ones(2))
