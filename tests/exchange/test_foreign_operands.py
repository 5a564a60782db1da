"""Every function, ufunc and operator on what no device holds, and on other libraries' objects."""

import datetime
import operator
import re
from fractions import Fraction

import numpy as np
import pytest

import gpuarr as ga

VALUES = [[3.0, 1.0, 2.0], [0.5, np.nan, 4.0], [2.0, 7.0, 1.0]]
FINITE = np.nan_to_num(VALUES, nan=9.0)


class Tagged(np.ndarray):
    pass


def library(name):
    return pytest.importorskip(name)


OPERANDS = {
    "text": lambda: np.array(["b", "a", "cc"]),
    "word": lambda: "f8",
    "words": lambda: ["b", "a", "cc"],
    "dates": lambda: np.array(["2024-03-01", "NaT", "2023-01-05"], "M8[D]"),
    "duration": lambda: np.timedelta64(3, "h"),
    "objects": lambda: np.array([5, 3, Fraction(1, 2)], object),
    "fraction": lambda: Fraction(3, 2),
    "gaps": lambda: [1, None, 2],
    "instant": lambda: datetime.timedelta(microseconds=3),  # arange of a day fills 644 GiB
    "records": lambda: np.array([(2, 1.5), (1, 2.5), (3, 0.5)], [("a", "i4"), ("b", "f8")]),
    "long_doubles": lambda: FINITE.astype(np.longdouble),
    "big_endian": lambda: FINITE.astype(">f4"),
    "masked": lambda: np.ma.masked_invalid(VALUES),
    "matrix": lambda: np.matrix(FINITE),
    "subclass": lambda: FINITE.copy().view(Tagged),
    "poly1d": lambda: np.poly1d([1.0, 2.0, 3.0]),
    "series": lambda: library("pandas").Series([3.0, np.nan, 1.0], index=[2, 0, 1]),
    "categories": lambda: library("pandas").Series(["b", "a", "b"], dtype="category"),
    "frame": lambda: library("pandas").DataFrame(FINITE, columns=list("abc"), copy=True),
    "labelled": lambda: library("xarray").DataArray(FINITE.copy(), dims=("y", "x")),
    "sparse": lambda: library("scipy.sparse").csr_array(FINITE),
}

# These touch files or settings, leave memory unset, name the device, or take no data.
NOT_SWEPT = set(
    """array_repr array_str can_cast empty empty_like finfo from_dlpack frombuffer fromfile
    genfromtxt iinfo load loadtxt matrix_rank save savetxt savez savez_compressed seterr""".split()
)
UPLOADING = "array asanyarray asarray asarray_chkfinite ascontiguousarray asfortranarray require"

# The arguments of each call: o is the operand, l a list of two, x and m are our numbers and mask.
PATTERNS = "o oo ox xo o1 l moo xox".split()

LEFT_OUT = {
    "big_endian": UPLOADING.split(),  # such data is converted
    "matrix": ["dstack"],  # NumPy's writes out of bounds
    # Once given floats and such an `out`, NumPy's take floats for the rest of the process.
    "objects": ["bitwise_count", "bitwise_invert", "bitwise_not", "invert"],
    # NaN is no edge of a bin, and each library's transform spreads it in its own way.
    "series": ["digitize", "histogram", *np.fft.__all__],
    **dict.fromkeys(["frame", "labelled"], ("eig", "eigh", "qr", "svd")),  # vectors' signs are open
    "word": ["trim_zeros"],  # an older NumPy takes any word as `trim`
}


def functions():
    for ours, numpys in (ga, np), (ga.linalg, np.linalg), (ga.fft, np.fft):
        for name in sorted(set(numpys.__all__) - NOT_SWEPT):
            function = getattr(ours, name, None)
            is_ours = isinstance(function, ga.ufunc | ga._core.Function)
            if is_ours and getattr(function, "__wrapped__", None) is not getattr(numpys, name):
                yield name, function, getattr(numpys, name)
    for method in "reduce", "accumulate", "outer":
        yield method, getattr(ga.maximum, method), getattr(np.maximum, method)
    for name in "add sub mul truediv pow matmul eq ne lt iadd imul".split():
        yield f"operator.{name}", getattr(operator, name), getattr(operator, name)


def outcome(function, pattern, make, xp):
    """What the call gives or raises, and then its arguments."""
    makers = {"o": make, "x": lambda: xp.array([1.0, 3.0, 2.0]), "1": lambda: 1}
    makers["m"] = lambda: xp.array([True, False, True])
    makers["l"] = lambda: [make(), make()]
    args = [makers[letter]() for letter in pattern]
    try:
        return function(*args), args
    except Exception as error:
        return error, None


def assert_alike(got, want):
    got = got.get() if isinstance(got, ga.ndarray) else got
    assert not isinstance(got, Exception), repr(got)
    if isinstance(want, tuple | list):
        for pair in zip(got, want, strict=True):
            assert_alike(*pair)
        return
    assert isinstance(got, np.generic) if isinstance(want, np.generic) else type(got) is type(want)
    if isinstance(want, np.ma.MaskedArray):
        assert_alike(got.mask, want.mask)
        got, want = got.data, want.data
    if type(want) is np.ndarray or isinstance(want, np.generic):
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        if want.dtype.kind in "fc":
            np.testing.assert_allclose(got, want, rtol=1e-6, atol=1e-12)
            return
    if hasattr(want, "equals"):
        assert got.equals(want)
        return
    assert " at 0x" in repr(want) or re.sub(r", device='.*?'", "", repr(got)) == repr(want)


def faults_of(name, ours, numpys, make, patterns):
    for pattern in patterns:
        want = outcome(numpys, pattern, make, np)
        if not isinstance(want[0], Exception):
            try:
                assert_alike(outcome(ours, pattern, make, ga), want)
            except AssertionError as error:
                yield f"{name}({pattern}): {error!s:.200}"


@pytest.mark.parametrize("kind", OPERANDS)
@pytest.mark.filterwarnings("ignore")
def test_every_function_does_as_numpy_does(kind):
    OPERANDS[kind]()
    swept = [entry for entry in functions() if entry[0] not in LEFT_OUT.get(kind, ())]
    assert len(swept) > 300
    assert [x for entry in swept for x in faults_of(*entry, OPERANDS[kind], PATTERNS)] == []


@pytest.mark.parametrize("module", ["emath", "ma", "polynomial.legendre", "polynomial.polyutils"])
@pytest.mark.filterwarnings("ignore")
def test_numpys_modules_take_device_arrays(module):
    ours, numpys = (operator.attrgetter(module)(xp) for xp in (ga, np))
    names = [x for x in numpys.__all__ if not x.startswith(("empty", "ids", "masked_all", "Leg"))]
    pairs = [(x, getattr(ours, x), getattr(numpys, x)) for x in names]
    patterns = "x xx x1 xm mxx xx1 xo ox".split()
    make = lambda: np.ma.masked_less([4.0, 1.0, 2.0], 2)  # noqa: E731
    assert [x for pair in pairs for x in faults_of(*pair, make, patterns)] == []
