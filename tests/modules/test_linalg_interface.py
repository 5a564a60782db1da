"""What all of gpuarr.linalg has in common with numpy.linalg: signatures, types and errors."""

import contextlib
import inspect

import numpy as np
import pytest
from matrices import assert_like_numpy, assert_near, call, definite, each_dtype, each_shape, regular
from oracle import assert_same_kind
from support import assert_same, sample

import gpuarr as ga

UNIQUE = ["inv", "det", "slogdet", "cholesky", "svdvals", "eigvalsh", "pinv", "matrix_rank", "cond"]
ALL = [*UNIQUE, "qr", "svd", "eigh", "eig", "eigvals"]
ITERATIVE = ["svd", "svdvals", "eigh", "eigvalsh", "eig", "eigvals", "pinv", "matrix_rank"]


def parts(result):
    return result if isinstance(result, tuple) else (result,)


def test_signatures_are_numpys():
    assert ga.linalg.LinAlgError is np.linalg.LinAlgError
    for name in sorted(set(ga.linalg.__all__) - {"LinAlgError"}):
        ours, theirs = (inspect.signature(getattr(xp.linalg, name)).parameters for xp in (ga, np))
        assert [(x.name, x.kind) for x in ours.values()] == [
            (x.name, x.kind) for x in theirs.values()
        ]
        if name != "pinv":  # whose `rtol` has a private default
            assert [x.default for x in ours.values()] == [x.default for x in theirs.values()]


@each_shape([(3, 3), (2, 3, 3)])
@pytest.mark.parametrize("name", ALL)
def test_results_are_laid_out_as_numpys(name, shape):
    a = definite(shape, "c16")
    got, want = getattr(ga.linalg, name)(a), getattr(np.linalg, name)(a)
    assert getattr(got, "_fields", None) == getattr(want, "_fields", None)
    for part, wanted in zip(parts(got), parts(want), strict=True):
        assert part.device is ga.default_device()
        assert_same_kind(part, wanted)
        assert np.isscalar(part) or (part._c_contiguous and part._writeable)


@pytest.mark.parametrize("name", UNIQUE)
@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64"])
def test_integers_count_as_float64(name, dtype):
    assert_like_numpy(name, np.array([[3, 0], [0, 2]], dtype))


@pytest.mark.parametrize("name", UNIQUE)
def test_any_strides_and_pending_operands(name):
    host = definite((2, 4, 4), "f8")
    padded = ga.zeros((2, 8, 9))
    padded[:, ::-2, 1::2] = host
    operands = padded[:, ::-2, 1::2], ga.asarray(host, order="F"), ga.asarray(host / 2) * 2
    for operand in *operands, ga.broadcast_to(ga.asarray(host), (2, 2, 4, 4))[1]:
        got, want = getattr(ga.linalg, name)(operand), getattr(np.linalg, name)(host)
        for part, wanted in zip(parts(got), parts(want), strict=True):
            assert_near(part, wanted)
        assert_same(operand, host)


def test_results_do_not_follow_later_writes():
    host = definite((4, 4), "f8")
    a = ga.asarray(host)
    results = {name: getattr(ga.linalg, name)(a) for name in ("det", "cond", "norm", "inv")}
    a[...] = 0
    for name, result in results.items():
        assert_near(result, getattr(np.linalg, name)(host))


@each_shape([(0, 0), (2, 0, 0), (0, 3, 3)])
@pytest.mark.parametrize("name", ["inv", "det", "slogdet", "cholesky", "eigh", "eigvalsh"])
def test_empty_squares(name, shape):
    assert_like_numpy(name, np.zeros(shape, "f4"))


@each_shape([(0, 3), (3, 0), (0, 4, 3)])
def test_empty_oblongs(shape):
    a = np.zeros(shape, "c8")
    for name in "svd", "svdvals", "qr", "pinv":
        assert_like_numpy(name, a)
    assert_like_numpy("qr", a, mode="complete")
    assert_same(call("matrix_rank", a), np.zeros(shape[:-2], np.intp))


def test_empty_systems():
    for a_shape, b_shape in [((3, 3), (3, 0)), ((2, 3, 3), (3, 0)), ((3, 3), (0, 3, 2))]:
        assert_like_numpy("solve", regular(a_shape, "f8"), np.ones(b_shape))
    assert_like_numpy("solve", np.ones((0, 0)), np.ones(0))
    for m, n, columns in (0, 3, 2), (3, 0, 2), (4, 2, 0):
        assert_like_numpy("lstsq", sample((m, n), "f8"), np.ones((m, columns)))
    assert call("eig", np.ones((2, 0, 0)))[1].shape == (2, 0, 0)


@each_shape([(5, 5), (3, 5, 5), (2, 70, 70)])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_iterative_routines_refuse_what_is_not_finite(shape, value):
    a = definite(shape, "f8")
    a[..., 2, 1] = value
    for name in ITERATIVE:
        with pytest.raises(np.linalg.LinAlgError, match="infs or NaNs"):
            getattr(ga.linalg, name)(a)


@each_dtype
@each_shape([(1, 5, 5), (5, 5, 5), (5, 70, 70), (2, 140, 140)])
@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.filterwarnings("ignore::gpuarr.HostFallbackWarning")
def test_direct_routines_finish_and_spare_the_other_matrices(shape, dtype, value):
    a = (sample(shape, dtype) / shape[-1] + 9 * np.eye(shape[-1])).astype(dtype)
    a[0] = value
    for name, options in ("inv", {}), ("slogdet", {}), ("cholesky", {}), ("qr", {"mode": "r"}):
        with contextlib.suppress(np.linalg.LinAlgError if name == "cholesky" else ()):
            got = parts(call(name, a, **options))[-1]
            assert not np.isfinite(got[0]).all()
            assert name != "slogdet" or got[0] != -np.inf
            assert_near(got[1:], parts(getattr(np.linalg, name)(a[1:], **options))[-1], shape[-1])
    assert_like_numpy("inv", regular((3, 3), dtype))


@pytest.mark.parametrize("shape", [(2, 2), (40, 2, 2), (70, 70)], ids=str)
def test_one_nan_is_never_lost(shape):
    a = np.broadcast_to(1 + np.eye(shape[-1]), shape).copy()
    a[..., 0, 0] = np.nan
    assert np.isnan(call("det", a)).all()
    assert np.isnan(call("inv", a)).any((-2, -1)).all()
    assert np.isnan(call("solve", a, np.ones(shape[-1]))).any(-1).all()


SQUARE, OBLONG, VECTOR = np.eye(3), np.ones((3, 2)), np.ones(3)
MISTAKES = {
    **{f"{name} of a vector": (name, VECTOR) for name in ALL if name != "matrix_rank"},
    **{f"{name} of float16": (name, SQUARE.astype("f2")) for name in ALL},
    **{
        f"{name} of an oblong": (name, OBLONG)
        for name in ("inv", "det", "slogdet", "cholesky", "eigh", "eigvalsh", "eig", "eigvals")
    },
    "solve with too few rows": ("solve", SQUARE, np.ones(2)),
    "solve with a scalar": ("solve", SQUARE, 1.0),
    "solve with unequal stacks": ("solve", np.stack([SQUARE] * 2), np.ones((3, 3, 1))),
    "lstsq with too few rows": ("lstsq", OBLONG, np.ones(2)),
    "lstsq of a stack": ("lstsq", SQUARE[None], VECTOR),
    "qr in an unknown mode": ("qr", SQUARE, "thin"),
    "eigh of an unknown triangle": ("eigh", SQUARE, "X"),
    "a fractional power": ("matrix_power", SQUARE, 0.5),
    "a power of an oblong": ("matrix_power", OBLONG, 2),
    "cond of nothing": ("cond", np.ones((0, 0))),
    "cond of an oblong": ("cond", OBLONG, 1),
    "a matrix order for a vector": ("norm", VECTOR, "fro"),
    "a vector order for a matrix": ("norm", SQUARE, 3),
    "a norm over three axes": ("norm", SQUARE[None], 2),
    "a norm over one axis twice": ("norm", SQUARE, None, (0, -2)),
    "a norm over a missing axis": ("norm", SQUARE, None, (0, 2)),
    "a norm over a list of axes": ("norm", SQUARE, None, [0, 1]),
    "outer of a matrix": ("outer", SQUARE, VECTOR),
    "cross of four elements": ("cross", VECTOR, np.ones(4)),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_errors_have_numpys_types(mistake):
    name, *arguments = MISTAKES[mistake]
    with pytest.raises((ValueError, TypeError)) as expected:
        getattr(np.linalg, name)(*arguments)
    with pytest.raises(expected.type):
        getattr(ga.linalg, name)(*arguments)


@pytest.mark.parametrize("name", ["pinv", "matrix_rank"])
def test_two_cut_offs_are_refused(name):
    with pytest.raises(ValueError, match="can't be both set"):
        getattr(ga.linalg, name)(SQUARE, 0.1, rtol=0.1)


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["solve", "lstsq"])
def test_operands_on_two_devices_are_refused(name):
    with pytest.raises(ValueError, match="different devices"):
        getattr(ga.linalg, name)(ga.asarray(SQUARE), ga.asarray(VECTOR, device="cpu"))
