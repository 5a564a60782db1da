"""Python's operators on arrays: values, promotion, host operands and in-place forms."""

import itertools

import numpy as np
import pytest
from oracle import LARGE, agree, agree_or_raise, both_raise, on_standin
from support import DTYPES, assert_close, assert_same, counted, sample

import gpuarr as ga

ARITHMETIC = ["+", "-", "*", "/", "//", "%", "**"]
BITWISE = ["&", "|", "^", "<<", ">>"]
COMPARISONS = ["<", "<=", "==", "!=", ">", ">="]
BINARY = ARITHMETIC + BITWISE + COMPARISONS
UNARY = ["-a", "+a", "~a", "abs(a)"]

LEFT = np.array([[7, -7, 0, 12], [-3, 5, 100, 1]], np.int32)
RIGHT = np.array([2, 3, 1, 5], np.int32)


def comparison_for(operator):
    return assert_close if operator == "**" else assert_same


@pytest.mark.parametrize("operator", BINARY)
def test_integer_operators(operator):
    agree(f"a {operator} b, a {operator} 3, 3 {operator} b", a=LEFT, b=RIGHT)


@pytest.mark.parametrize("operator", ARITHMETIC + COMPARISONS)
def test_float_operators(operator):
    a = np.array([[7.5, 0.1, np.nan, 1e300], [2.0, 0.0, 3.0, 1e-310]])
    b = np.array([2.0, -0.3, 1.0, 0.7])
    agree(f"a {operator} b, 0.7 {operator} b", comparison_for(operator), a=a, b=b)


@pytest.mark.parametrize("code", [*UNARY, "divmod(a, b)", "divmod(a, -4)", "divmod(50, b)"])
def test_unary_operators_and_divmod(code):
    agree(code, a=LEFT, b=RIGHT)


@pytest.mark.standin
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_a_large_sum_of_arrays_in_each_dtype(dtype):
    agree("a + b", a=sample((LARGE,), dtype, 1), b=sample((LARGE,), dtype, 2))


@pytest.mark.parametrize(
    "code",
    [
        on_standin("a[1:] - a[:-1]"),
        on_standin("a[::-1] - a"),
        on_standin("a[::2][:50_000] - a[:50_000]"),
        on_standin("m - m[0]"),
        on_standin("m - m[:, :1]"),
        on_standin("m - m.T"),
        on_standin("m[1:, 1:] - m[:-1, :-1]"),
        on_standin("m[:, :4, None] - m[:, None, :20]"),
        on_standin("a * a.astype('i1') > a[0]"),
        "m.T - m.T[::-1]",
        "m[:, :3] - m[:, 3:6]",
    ],
)
def test_large_operands_in_any_layout(code):
    agree(code, a=abs(sample((LARGE,), "f4")), m=sample((260, 260), "f4"))


@pytest.mark.parametrize("operator", BINARY)
def test_promotion_of_every_pair_of_dtypes(operator):
    # An integer power looks at its exponents, which would take a kernel for each pair.
    size = 0 if operator == "**" else 2
    for left, right in itertools.product(DTYPES, DTYPES):
        agree_or_raise(f"a {operator} b", None, a=np.ones(size, left), b=np.ones(size, right))


@pytest.mark.parametrize("operator", BINARY)
def test_python_scalars_are_weak(operator):
    for dtype, scalar in itertools.product(DTYPES, [True, 3, 2.5, 1j]):
        agree_or_raise(f"a {operator} s", None, a=np.ones(0, dtype), s=scalar)
        agree_or_raise(f"s {operator} a", None, a=np.ones(0, dtype), s=scalar)


@pytest.mark.parametrize("code", ["a + s", "s * a", "a[0] - s", "a[0, ...] + a.dtype.type(1) * s"])
def test_numpy_scalars_are_strong(code):
    for left, right in itertools.product(DTYPES, DTYPES):
        agree_or_raise(code, None, a=np.ones(2, left), s=right.type(1))


@pytest.mark.parametrize("code", [*UNARY, "divmod(a, a)", "a[0] + 1", "a[0] * 2.5"])
def test_result_dtypes_of_one_array(code):
    for dtype in DTYPES:
        agree_or_raise(code, None, a=np.ones(2, dtype))


@pytest.mark.parametrize("operator", ARITHMETIC + BITWISE)
def test_in_place_operators_refuse_what_numpy_does(operator):
    for left, right in itertools.product(DTYPES, DTYPES):
        agree_or_raise(f"a {operator}= b", None, a=np.ones(0, left), b=np.ones(0, right))
    for dtype, scalar in itertools.product(DTYPES, [True, 3, 2.5, 1j]):
        agree_or_raise(f"a {operator}= s", None, a=np.ones(0, dtype), s=scalar)


@pytest.mark.parametrize("operator", ARITHMETIC + BITWISE)
def test_in_place_operators_write_through_views(operator):
    a = LEFT.astype(float) if operator == "/" else LEFT
    agree(f"v = w = a[::-1]; v {operator}= b; v is w", a=a, b=RIGHT)


@pytest.mark.parametrize(
    "code",
    [
        "a += b",
        "a *= 0.1",
        "a[1] -= b",
        "a[1, 2] += 5",
        "a[:, 1:] += a[:, :-1]",
        "a -= a[0]",
        "a += a",
        "a.T[1] /= a[:, 0]",
        "held = a * 2; a += 1; held",
        "c = a + 1; view = c[0]; c *= 2; view",
    ],
)
def test_in_place_operators_round_alias_and_overlap(code):
    agree(code, a=LEFT.astype("f4") / 3, b=RIGHT / 7)


@pytest.mark.standin
@pytest.mark.parametrize("code", ["a[1:] += a[:-1]", "a += a[::-1]", "a -= a[7]", "a *= 3"])
def test_large_in_place_operators_do_not_race(code):
    agree(code, a=sample((LARGE,), "i4"))


@pytest.mark.parametrize("host", ["np.array([2, 3, 1, 5])", "[2, 3, 1, 5]", "np.int64(3)"])
@pytest.mark.parametrize("operator", BINARY)
def test_host_operands_on_either_side(operator, host):
    agree(f"h = {host}; a {operator} h, h {operator} a", None, a=abs(LEFT))


@pytest.mark.parametrize(
    "host",
    [
        "np.arange(4.0)",
        "np.arange(4.0)[::-1]",
        "np.arange(4).astype('>f8')",
        "np.array(2.5)",
        "np.float64(2.5)",
        "[[1.5], [2.5]]",
        "(1.0, 2.0, 3.0, 4.0)",
    ],
)
def test_values_with_host_operands(host):
    agree(f"h = {host}; a - h, h - a, h < a", a=LEFT / 4)


def test_a_host_operand_is_read_at_the_call():
    agree("h = np.arange(4); r = a + h; h[:] = 0; r", a=LEFT)


def test_a_numpy_array_updated_in_place_stays_itself():
    host = same = np.ones((2, 4))
    host += ga.asarray(LEFT)
    assert host is same
    assert_same(host, LEFT + 1.0)


@pytest.mark.parametrize(
    ("dtype", "code"),
    [
        ("i1", "a + 128"),
        ("i1", "-129 * a"),
        ("u1", "a + -1"),
        ("u1", "a += 256"),
        ("u8", "a & -1"),
        ("i8", "a + 2**63"),
        ("i8", "a // 10**30"),
        ("f8", "a + 10**400"),
    ],
)
def test_a_python_integer_out_of_range_raises(dtype, code):
    both_raise(code, a=np.ones(3, dtype))


@pytest.mark.parametrize("dtype", ["u1", "i8", "u8"])
@pytest.mark.parametrize("number", [-1, 256, 2**63, 2**64, -(10**30)])
def test_comparisons_take_any_python_integer(dtype, number):
    a = np.array([np.iinfo(dtype).min, 1, np.iinfo(dtype).max], dtype)
    agree("a < n, a == n, n <= a, a != n", a=a, n=number)


def test_large_python_integers_where_numpy_takes_them():
    agree(
        "a + (2**64 - 1), b / 1000, c * 10**30", a=np.ones(2, "u8"), b=LEFT.astype("i1"), c=LEFT / 2
    )


@pytest.mark.parametrize("operator", ["<", "==", ">="])
def test_signed_and_unsigned_64_bit_integers_compare_exactly(operator):
    a = np.array([-1, 2**63 - 1, 2**62 + 1, 5], "i8")
    b = np.array([2**64 - 1, 2**63, 2**62, 5], "u8")
    agree(f"a {operator} b, b {operator} a", a=a, b=b)


@pytest.mark.parametrize(
    "code", ["a ** -1", "a ** np.int32(-2)", "b ** a", "2 ** a", "b ** (b - 3)", "b **= a[0]"]
)
def test_a_negative_integer_power_raises_at_the_call(code):
    assert "negative" in both_raise(code, a=LEFT, b=RIGHT)


def test_a_refused_power_writes_nothing():
    a = ga.asarray(RIGHT)
    with pytest.raises(ValueError, match="negative"):
        a **= ga.asarray(LEFT[0])
    assert_same(a.get(), RIGHT)


@pytest.mark.parametrize("exponent", [2, 2.0, 0.5, -1, 1, 0])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_special_exponents_are_exact(dtype, exponent):
    a = np.array([0.1, 3.0, 1e10, -0.0, -2.5, np.inf, -np.inf, np.nan], dtype)
    agree("a ** e", a=a, e=exponent)


@pytest.mark.parametrize("exponent", [2, 2.0, 0.5, 1, 0])
def test_special_exponents_keep_numpy_s_dtypes(exponent):
    for dtype in DTYPES[1:]:
        agree_or_raise("a ** e", None, a=np.ones(2, dtype), e=exponent)


@pytest.mark.parametrize(
    "code",
    [
        "a.T + 1",
        "a.T + a.T",
        "a.T + a.T.copy()",
        "a[::-1, ::2] * 2",
        "a.transpose(1, 0, 2) - a[0, 0]",
        "a.T + a.T[:, :1]",
        "a[:, :1, 0] + a[0, :, 0]",
        "-xp.broadcast_to(a[0, 0], (5, 4))",
        "a[:0] + a[0]",
    ],
)
def test_results_follow_their_operands_order_of_axes(code):
    agree(code, a=sample((2, 3, 4), "f8"))


@pytest.mark.on_device
def test_operators_launch_nothing_until_read():
    a = ga.asarray(LEFT)
    with counted() as recording:
        result = (-a + 2) * a // 3 > 1
    with counted() as reading:
        values = result.get()
    assert (recording["launches"], reading["launches"]) == (0, 1)
    assert_same(values, (-LEFT + 2) * LEFT // 3 > 1)


def test_operators_defer_to_other_types():
    class Reflects:
        __array_ufunc__ = None

        def __radd__(self, other):
            return "radd"

        def __gt__(self, other):
            return "gt"

        def __rmatmul__(self, other):
            return "rmatmul"

    agree("a + other, a < other, a @ other", a=LEFT, other=Reflects())


@pytest.mark.parametrize("code", ["a + None", "a * 'x'", "a < None", "{} - a", "pow(a, 2, 5)"])
def test_operands_that_are_no_numbers_raise(code):
    both_raise(code, a=LEFT / 2)


@pytest.mark.parametrize("code", ["a == None", "a != None"])
def test_equality_with_none_is_elementwise(code):
    agree(code, a=LEFT)


def test_membership():
    agree("12 in a, 13 in a, 12.0 in a[0]", a=LEFT)
