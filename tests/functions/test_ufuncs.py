"""The ufunc objects: their types, keywords and outputs; NumPy's ufuncs on our arrays; `where`."""

import itertools

import numpy as np
import pytest
from oracle import LARGE, agree, agree_or_raise, both_raise, on_standin
from support import DTYPES, assert_close, assert_same, counted, sample

import gpuarr as ga
from gpuarr import _core

A = np.array([[1.5, -2.25, 0.0, 9.0], [4.0, 0.1, -7.5, 3.0]])
B = np.array([2.0, -1.0, 0.5, 4.0])
MASK = np.array([[True, False, False, True], [False, True, True, False]])


@pytest.mark.parametrize("name", sorted(_core.ufuncs))
def test_each_ufunc_has_numpy_s_signature_and_result_dtypes(name):
    ours, theirs = getattr(ga, name), getattr(np, name)
    assert (ours.__name__, ours.nin, ours.nout) == (theirs.__name__, theirs.nin, theirs.nout)
    if ours.nin == 1:
        for dtype in DTYPES:
            agree_or_raise(f"xp.{name}(a)", None, a=np.ones(0, dtype))
        return
    for left, right in itertools.product(DTYPES, ["?", "i1", "u8", "f4", "c16"]):
        agree_or_raise(f"xp.{name}(a, b)", None, a=np.ones(0, left), b=np.ones(0, right))
    for dtype, scalar in itertools.product(DTYPES, [3, 2.5]):
        agree_or_raise(f"xp.{name}(a, s)", None, a=np.ones(0, dtype), s=scalar)


@pytest.mark.parametrize(
    "code",
    [
        "xp.add(a, b, out=o) is o",
        "xp.add(a, b, o) is o",
        "xp.add(a, b, out=(o,)) is o",
        "xp.add(a, b, out=None)",
        "xp.add(b, 1, out=o)",
        "xp.add(2, 3, out=o)",
        "xp.add(a, b, out=a)",
        "xp.add(a, a[::-1], out=a)",
        "xp.add(a[0], b, out=o[1, ::-1])",
        "xp.add(a[0, 0], 1, out=o[0, 0, ...])",
        "xp.negative(a.T, out=o.reshape(4, 2))",
        "xp.less(a, b, out=o)",
        "xp.add(a, b, out=o.astype('f2'))",
        "xp.add(a, b, out=o.astype('i2'), casting='unsafe')",
        "held = o * 2; xp.add(a, b, out=o); held",
    ],
)
def test_out(code):
    agree(code, a=A, b=B, o=np.full((2, 4), 7.0))


@pytest.mark.parametrize(
    "code",
    [
        on_standin("xp.add(a, b, out=o, where=m)"),
        "xp.add(a, b, out=o, where=m[0])",
        "xp.add(a, b, out=o, where=True)",
        "xp.add(a, b, out=o, where=False)",
        "xp.add(a, b, out=o, where=[True, False, True, True])",
        "xp.add(b, 1, out=o, where=np.array([[True], [False]]))",
        "xp.divide(1, a, out=a, where=a != 0)",
        "xp.negative(a[::-1], out=a, where=m)",
        "xp.logical_not(m, out=m, where=m[::-1, ::-1])",
        "xp.add(a, b, out=o.astype('f4'), where=m)",
        "xp.where(m, xp.add(b, 1, out=None, where=m), 0)",
    ],
)
def test_where_keyword(code):
    agree(code, a=A, b=B, m=MASK, o=np.full((2, 4), 7.0))


def test_a_mask_leaves_other_elements_untouched_by_the_loop_s_dtype():
    agree("xp.add(a, a, out=o, where=m)", a=A.astype("f4"), m=MASK, o=np.full((2, 4), 0.1))


def test_a_masked_negative_exponent_is_no_error():
    agree("xp.power(2, e, out=o, where=e >= 0)", e=np.array([3, -1, 0]), o=np.full(3, 7))


@pytest.mark.standin
def test_a_large_masked_write():
    agree("xp.subtract(a, a[::-1], out=a, where=a > 1)", a=sample((LARGE,), "i2"))


@pytest.mark.parametrize(
    "code",
    [
        "xp.add(i, i, dtype='i2')",
        "xp.add(i, 1000, dtype='i2')",
        "xp.multiply(a, 0.1, dtype=np.float32)",
        "xp.multiply(a, 0.1, dtype='f4', out=a)",
        "xp.add(a, a, dtype=int, casting='unsafe')",
        "xp.sqrt(i, dtype=float)",
        "xp.divide(i, 7, dtype='f4')",
        "xp.less(a, 1, dtype=bool)",
        "xp.add(i, i, out=a[0])",
    ],
)
def test_dtype_chooses_the_loop(code):
    agree(code, a=A, i=np.array([100, 127, 3, 64], "i1"))


@pytest.mark.parametrize("casting", ["no", "equiv", "safe", "same_kind", "unsafe"])
def test_casting_rules(casting):
    for source, target in itertools.product(DTYPES, DTYPES):
        arrays = {"a": np.ones(0, source), "o": np.ones(0, target), "rule": casting}
        agree_or_raise("xp.add(a, a, out=o, casting=rule)", None, **arrays)
        agree_or_raise("xp.add(a, a, dtype=o.dtype, casting=rule)", None, **arrays)
        agree_or_raise("xp.add(a, o, casting=rule)", None, **arrays)


@pytest.mark.parametrize(
    "code",
    [
        on_standin("xp.divmod(a, b)"),
        "xp.modf(a)",
        "xp.frexp(a)",
        "xp.modf(a[0, 0])",
        "r = xp.divmod(a, b, out=(o, p)); r[0] is o, r[1] is p",
        "xp.divmod(a, b, o, p)",
        "xp.modf(a, xp.zeros((2, *a.shape)))",
        "xp.frexp(a, out=(None, xp.zeros((1, *a.shape), 'i4')))",
        "xp.divmod(7.0, 2, o)",
        "xp.modf(a, out=(None, p))",
        "xp.modf(a, o)",
        "xp.divmod(a, b, out=(a, p))",
        "xp.divmod(a, p, out=(p, a))",
        "xp.modf(a, out=(o, p), where=m)",
        "xp.frexp(a, out=(a, o))",
    ],
)
def test_two_outputs(code):
    agree(code, a=A, b=B, m=MASK, o=np.full((2, 4), 7.0), p=np.full((2, 4), 2.0))


@pytest.mark.parametrize(
    "code",
    [
        "xp.add(1, 2.5)",
        "xp.add(1, 2)",
        "xp.sqrt(4)",
        "xp.negative(np.float32(2))",
        "xp.add([1, 2], [[3], [4]])",
        "xp.add(np.ones(2, 'f4'), 2.5)",
        "xp.negative(xp.asarray(2.5))",
    ],
)
def test_host_and_zero_dimensional_operands(code):
    agree(code)


@pytest.mark.parametrize(
    "code",
    [
        "np.exp(a)",
        "np.add(a, 1)",
        "np.subtract(np.arange(4), a)",
        "np.add(a, b, out=a) is a",
        "np.add(np.ones(4), 2, out=a, where=m)",
        "np.multiply(a, b, dtype='f4')",
        "np.modf(a)",
        "np.matmul(a, b)",
        "np.float32(2) * a",
    ],
)
def test_numpy_s_ufuncs_stay_on_the_device(code):
    agree(code, assert_close, a=A, b=B, m=MASK)


def test_numpy_s_ufuncs_are_lazy_and_download_nothing():
    a = ga.asarray(A)
    with counted() as growth:
        result = np.sqrt(np.abs(a))
    assert (growth["launches"], growth["bytes_downloaded"]) == (0, 0)
    assert_same(result.get(), np.sqrt(np.abs(A)))


@pytest.mark.parametrize(
    "code",
    [
        "xp.add(a)",
        "xp.add(a, a, a, a)",
        "xp.exp()",
        "xp.add(a, a, colour=1)",
        "xp.add(a, a, a, out=a)",
        "xp.add(a, a, out=b)",
        "xp.add(a, a, out=a.T)",
        "xp.add(a, a, out=3)",
        "xp.add(a, a, out=[0, 0])",
        "xp.add(a, a, out=(a, a))",
        "xp.add(1, 1, out=a[0, 0])",
        "xp.add(a, a, out=xp.broadcast_to(b, (2, 4)))",
        "xp.add(a, a, out=a.astype(int))",
        "xp.add(a, a, out=a, where=a)",
        "xp.add(a, a, out=a, where=(a > 0).T)",
        "xp.add(b, b, out=b, where=a > 0)",
        "xp.add(a, a, casting='sometimes')",
        "xp.add(a, a, dtype=int)",
        "xp.sqrt(a, dtype=int)",
        "xp.invert(a)",
        "xp.modf(a, out=a)",
        "xp.modf(a, out=(a,))",
    ],
)
def test_bad_calls(code):
    both_raise(code, a=A, b=B)


def test_a_bad_second_output_leaves_the_first_unwritten():
    first = ga.asarray(B)
    with pytest.raises(ValueError, match="shape"):
        ga.modf(ga.asarray(B), out=(first, ga.zeros(3)))
    assert_same(first.get(), B)


@pytest.mark.parametrize(
    "code",
    [
        on_standin("xp.where(m, a, b)"),
        "xp.where(m, a, 0)",
        "xp.where(m, 1, 2.5)",
        "xp.where(a, 1, 0)",
        "xp.where(a * np.nan, a, b)",
        "xp.where(a * 1j, a, b)",
        "xp.where(m[:, :1], b, [1, 2, 3, 4])",
        "xp.where(True, a, b)",
        "xp.where(m[0, 0], a[0, 0], 2)",
        "xp.where(m.T, a.T, 0)",
        "xp.where(m, 1 / a, np.nan)",
        "xp.where(m[:0], a[:0], b)",
    ],
)
def test_where_function(code):
    agree(code, a=A, b=B, m=MASK)


def test_where_promotes_its_branches():
    for left in DTYPES:
        for right in [*(np.ones(4, dtype) for dtype in DTYPES), True, 3, 2.5, 1j, np.float32(1)]:
            agree_or_raise("xp.where(m, a, b)", None, m=MASK, a=np.ones(4, left), b=right)


@pytest.mark.parametrize("code", ["xp.where(m, a)", "xp.where(m, a, a.T)", "xp.where(m.T, a, 0)"])
def test_bad_calls_of_where(code):
    both_raise(code, a=A, m=MASK)
