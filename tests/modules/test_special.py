"""gpuarr.special against mpmath for accuracy, and against SciPy for dtypes and special values."""

import numpy as np
import pytest
from oracle import LARGE, assert_alike, on_standin
from support import DTYPES, assert_close, assert_same, counted, run_python, sample

import gpuarr as ga

mpmath = pytest.importorskip("mpmath")
scipy = pytest.importorskip("scipy")
scipy_special = pytest.importorskip("scipy.special")

needs_scipys_dtypes = pytest.mark.skipif(
    np.lib.NumpyVersion(scipy.__version__) < "1.18.0",
    reason="an older SciPy computes narrow dtypes in float64",
)

inf, nan = np.inf, np.nan
FLOATS = ["float32", "float64"]
REAL_DTYPES = [dtype for dtype in DTYPES if dtype.kind != "c"]
EXACT = {
    "erf": mpmath.erf,
    "erfc": mpmath.erfc,
    "erfinv": mpmath.erfinv,
    "gammaln": lambda x: mpmath.loggamma(x).real,
    "expit": lambda x: 1 / (1 + mpmath.exp(-x)),
    "ndtr": mpmath.ncdf,
    "logit": lambda x: mpmath.log(x / (1 - x)),
}


def agree(name, *operands, compare=assert_close, **options):
    """SciPy's result in type, dtype, shape and layout; in value too, unless `compare` is None."""

    def upload(x):
        return ga.asarray(x) if isinstance(x, np.ndarray) else x

    with np.errstate(all="ignore"):
        want = getattr(scipy_special, name)(*operands, **options)
    uploaded = {key: upload(value) for key, value in options.items()}
    assert_alike(getattr(ga.special, name)(*map(upload, operands), **uploaded), want, compare)


def assert_each_close(got, want):
    """Each element to its own precision, and zeros with their sign."""
    np.testing.assert_allclose(got, want, rtol=16 * np.finfo(want.dtype).eps)
    assert_same(np.signbit(got[want == 0]), np.signbit(want[want == 0]))


def arguments(name, dtype):
    """Points all over a function's domain, out to where its result underflows or is infinite."""
    limits = np.finfo(dtype)
    small = np.geomspace(float(limits.tiny) * 4, 0.4, 25)
    gaps = np.geomspace(float(limits.eps), 0.4, 25)
    unit = np.linspace(0.01, 0.99, 40)
    reach = -np.log(float(limits.tiny)) - 5
    points = {
        "erf": [small, -small, 6 * unit, -6 * unit],
        "erfc": [small, -6 * unit, np.sqrt(reach) * unit],
        "erfinv": [small, -small, unit, -unit, 1 - gaps, gaps - 1],
        "gammaln": [
            small,
            -small,
            1 + gaps,
            2 - gaps,
            30 * unit,
            0.01 / small,
            -0.5 - np.arange(30),
        ],
        "expit": [small, 40 * unit, -reach * unit],
        "ndtr": [small, 9 * unit, -np.sqrt(2 * reach) * unit],
        "logit": [small, unit, 0.5 + gaps, 0.5 - gaps, 1 - gaps],
    }
    return np.concatenate(points[name]).astype(dtype)


@pytest.mark.parametrize("dtype", ["float32", on_standin("float64")])
@pytest.mark.parametrize("name", EXACT)
def test_accuracy_into_the_tails(name, dtype):
    x = arguments(name, dtype)
    with mpmath.workdps(40):
        want = np.array([float(EXACT[name](mpmath.mpf(value))) for value in x.tolist()])
    got = getattr(ga.special, name)(ga.asarray(x)).get()
    assert got.dtype == dtype
    scale = np.abs(want)
    if name == "ndtr":  # the rounding of x / sqrt(2) grows in the left tail
        scale *= 1 + np.minimum(x, 0) ** 2 / 4
    if name == "gammaln":  # terms cancel around its negative zeros
        scale[x < -2] += 4
    ulps = np.abs(got - want) / np.spacing(scale.astype(dtype))
    assert ulps.max() <= 10, f"{ulps.max()} ulps at {x[ulps.argmax()]!r}"


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", EXACT)
def test_special_values(name, dtype):
    largest = np.finfo(dtype).max
    x = np.array([0, -0.0, 0.5, 1, -1, 2, -2, 1e4, -1e4, largest, -largest, inf, -inf, nan], dtype)
    agree(name, x, compare=assert_each_close)


@needs_scipys_dtypes
@pytest.mark.parametrize("name", EXACT)
def test_dtypes_and_shapes(name):
    for dtype in REAL_DTYPES:
        agree(name, sample(5, dtype), compare=None)
    for x in 0.25, 1, np.float32(0.25), np.array(0.25), [[0.25, 0.5]], np.ones((0, 3)):
        agree(name, x)
    agree(name, abs(sample((3, 4), "f8").T) / 4)


@needs_scipys_dtypes
@pytest.mark.parametrize("dtype", ["bool", "int8", "uint32", "float16"])
def test_values_of_other_dtypes(dtype):
    agree("erf", sample(20, dtype))


@pytest.mark.parametrize("name", ["erf", "logit"])
def test_out(name):
    function = getattr(ga.special, name)
    host = np.linspace(0.1, 0.9, 4)
    want = getattr(scipy_special, name)(host)
    x = ga.asarray(host)
    wider = ga.zeros((2, 4), "f4")
    assert function(x, wider) is wider
    assert_close(wider, np.tile(want, (2, 1)).astype("f4"))
    function(x[::-1], out=x)
    assert_close(x, want[::-1])
    with pytest.raises(TypeError, match="int64"):
        function(x, out=ga.zeros(4, int))
    with pytest.raises(ValueError, match="broadcast"):
        function(x, out=ga.zeros(3))
    with pytest.raises(TypeError, match="must be a gpuarr array"):
        function(x, out=host)


@pytest.mark.parametrize("name", [*EXACT, "xlogy"])
def test_complex_numbers_are_refused(name):
    operands = [2.0, 1j] if name == "xlogy" else [ga.ones(2, complex)]
    with pytest.raises(TypeError, match=f"{name} takes real numbers, not complex128"):
        getattr(ga.special, name)(*operands)


def test_a_composition_is_one_kernel():
    host = sample(LARGE, "f8")
    x = ga.wait(ga.asarray(host))
    with counted() as growth:
        got = ga.wait(x * ga.special.ndtr(x) + ga.special.expit(2 * x))
    assert growth["launches"] == 1
    assert_close(got, host * scipy_special.ndtr(host) + scipy_special.expit(2 * host))


def test_scipy_is_not_needed():
    done = run_python("""
        import sys
        sys.modules["scipy"] = None
        import gpuarr as ga
        print(f"{ga.special.erfinv(ga.special.erf(0.5)):.9f}")
    """)
    assert done.stdout == "0.500000000\n", done.stderr


def test_xlogy():
    values = np.array([0, -1, 0.5, 3, inf, nan])
    agree("xlogy", values[:, None], values)


@needs_scipys_dtypes
def test_xlogy_dtypes():
    operands = [2, 2.0, np.float64(2), *(np.ones(2, dtype) for dtype in ["i1", "i8", "f2", "f4"])]
    for x in operands:
        for y in operands:
            agree("xlogy", x, y, compare=None)


@pytest.mark.parametrize("keepdims", [False, True])
@pytest.mark.parametrize("axis", [None, on_standin(-1), (0, 2)], ids=str)
def test_logsumexp_along_axes(axis, keepdims):
    a = 300 * sample((3, 4, 5), "f8")
    agree("logsumexp", a, axis=axis, keepdims=keepdims)
    agree("logsumexp", a, axis=axis, keepdims=keepdims, b=sample((4, 1), "f8"), return_sign=True)


@pytest.mark.parametrize("return_sign", [False, True])
def test_logsumexp_of_special_values(return_sign):
    exponents = [-inf, -3, 1, inf, nan]
    weights = [-1, 0, 1, 2, inf, nan]
    pairs = np.stack(np.meshgrid(exponents, exponents, weights, weights), axis=-1).reshape(-1, 4)
    a, b = pairs[:, :2].copy(), pairs[:, 2:].copy()
    agree("logsumexp", a, axis=1, return_sign=return_sign)
    a[b == 0] = 0
    agree("logsumexp", a, axis=1, b=b, return_sign=return_sign)


def test_logsumexp_leaves_out_what_has_no_weight():
    got = ga.special.logsumexp([inf, nan, 2], axis=1, b=[[0, 0, 1], [0, 0, 0]])
    assert_same(got, np.array([2, -inf]))


def test_logsumexp_keeps_a_tiny_remainder():
    agree("logsumexp", [0.0, -40.0])


def test_logsumexp_of_nothing_is_that_of_zero():
    agree("logsumexp", np.ones((0, 3)), axis=0)
    logarithm, sign = ga.special.logsumexp([], return_sign=True)
    assert (logarithm, sign) == (-inf, 0)


def test_logsumexp_dtypes():
    for dtype in DTYPES:
        for b in None, 2.0, [1, 2, 3], np.ones(3, "f4"):
            agree("logsumexp", sample(3, dtype), b=b, return_sign=True, compare=None)
    agree("logsumexp", 3)
    agree("logsumexp", 3.0, axis=0, keepdims=True)
    agree("logsumexp", 3.0, b=[1, 2])


@pytest.mark.parametrize("return_sign", [False, True])
def test_logsumexp_of_complex_numbers(return_sign):
    a, b = sample((2, 6, 5), "c16")
    agree("logsumexp", a, axis=1, b=b, return_sign=return_sign)


def test_logsumexp_of_infinite_complex_numbers():
    a = np.array([[1, complex(inf, 1)], [-inf, complex(inf, 4)]])
    agree("logsumexp", a, axis=1, compare=np.testing.assert_allclose)


def test_float16_sums_do_not_overflow():
    assert_close(ga.special.logsumexp(ga.zeros(LARGE, "f2")), np.float16(np.log(LARGE)), ulps=1)


@pytest.mark.parametrize("name", ["softmax", "log_softmax"])
def test_softmax(name):
    for axis in None, 0, (0, 2):
        agree(name, 300 * sample((3, 4, 5), "f8"), axis=axis)
    agree(name, np.array([[inf, 1], [-inf, -inf], [-inf, 1], [nan, 0]]), axis=1)
    agree(name, 3.0)
    for dtype in DTYPES[1:]:
        agree(name, sample(3, dtype), compare=None)


@pytest.mark.parametrize("name", ["logsumexp", "softmax", "log_softmax"])
def test_a_bad_axis(name):
    with pytest.raises(np.exceptions.AxisError):
        getattr(ga.special, name)(ga.ones(3), axis=1)
