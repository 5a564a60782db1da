"""Small inputs of the kinds that GPU array libraries have got wrong.

Each case takes a NumPy-like module. What NumPy returns, or the type it raises, is the right answer.
"""

import pickle

import numpy as np


def case_int_floor_divide_signs(xp):
    """Integer // and % truncating toward zero as in C instead of flooring."""
    a = xp.asarray(np.array([-23, 23, -23, 23, -24, 0, 126, -128], dtype=np.int8))
    b = xp.asarray(np.array([4, -4, -4, 4, 6, -9, -50, 127], dtype=np.int8))
    wide_a, wide_b = a.astype(np.int64), b.astype(np.int64)
    return a // b, a % b, wide_a // wide_b, wide_a % wide_b, wide_a // 8, wide_a % -8


def case_int_divide_by_zero(xp):
    """Integer // and % by zero giving hardware junk where NumPy gives 0."""
    out = []
    with np.errstate(all="ignore"):
        for dt in (np.int32, np.int64, np.uint8):
            a = xp.asarray(np.array([17, 0, 90, 44], dtype=dt))
            b = xp.asarray(np.array([0, 0, 7, 0], dtype=dt))
            out += [a // b, a % b, a // 0, a % 0]
    return tuple(out)


def case_float_floor_divide_near_multiple(xp):
    """Float // done as floor(a / b), one too high when the quotient rounds up."""
    host = np.array([1.0, 2.0, 7.0, -3.0, 0.35])
    a64, a32 = xp.asarray(host), xp.asarray(host.astype(np.float32))
    return a64 // 0.2, a32 // 0.2, a64 % 0.2


def case_int_power_exact(xp):
    """Integer power passing through a double and losing the low digits."""
    base = xp.asarray(np.array([3, 7, -5, 2_000_003], dtype=np.int64))
    exponent = xp.asarray(np.array([39, 22, 27, 3], dtype=np.int64))
    result = base**exponent
    return result, result % 1000


def case_int_true_divide(xp):
    """True division of integer arrays staying integer."""
    a = xp.asarray(np.array([3, -9, 14], dtype=np.int16))
    b = xp.asarray(np.array([4, 2, -8], dtype=np.int16))
    return a / b, a / 8, 5 / b


def case_round_half_to_even(xp):
    """Ties rounded away from zero instead of to the even neighbour."""
    a = xp.asarray([-6.5, -1.5, 0.5, 8.5, 9.5])
    return xp.round(a), xp.round(a.astype(np.float32)), xp.round(xp.asarray([0.125, 0.625]), 2)


def case_float32_subnormals_survive(xp):
    """Subnormal float32 values being flushed to zero."""
    a = xp.asarray(np.array([3e-38, 5e-41, -7e-43], dtype=np.float32))
    shrunk = a * 0.125
    return shrunk != 0, a > 0, shrunk.astype(np.float64) * 1e44


def case_python_scalar_keeps_dtype(xp):
    """A Python scalar operand widening the array's dtype."""
    f = xp.asarray(np.array([1.25, -3.0], dtype=np.float32))
    i = xp.asarray(np.array([11, -12], dtype=np.int16))
    return 7 * f, f + 0.3, f * 1j, i - 9, i * 1.5, f * np.float64(2)


def case_bool_subtract_raises(xp):
    """Subtracting two masks being accepted where NumPy raises TypeError."""
    a = xp.arange(6)
    return (a > 1) - (a > 3)


def case_bool_sum_counts(xp):
    """Sum or product of a mask staying bool instead of becoming an integer."""
    mask = xp.arange(900).reshape(3, 300) % 11 != 0
    return xp.sum(mask), mask.sum(axis=1), xp.prod(mask[:, 1:4], axis=1)


def case_min_max_propagate_nan(xp):
    """min and max skipping NaN instead of returning it."""
    host = np.linspace(-4, 4, 3 * 700).reshape(3, 700)
    host[0, 0] = host[2, 699] = np.nan
    a = xp.asarray(host)
    return a.max(), a.min(), a.max(axis=1), a.min(axis=0)


def case_float32_sum_accuracy(xp):
    """A long float32 sum drifting because it is accumulated one term at a time."""
    n = 3_000_001
    a = xp.asarray(np.full(n, 0.7, dtype=np.float32))
    exact = n * float(np.float32(0.7))
    total = a.sum()
    return str(total.dtype), bool(abs(float(total) / exact - 1) < 2e-6)


def case_inplace_with_own_transpose(xp):
    """An in-place update racing with a transposed view of its own output."""
    a = (xp.arange(301 * 301) % 997).reshape(301, 301)
    a -= a.T
    return a


def case_byte_swapped_host_input(xp):
    """Big-endian host data being uploaded as raw bytes without swapping."""
    floats = xp.asarray(np.array([0.75, -19.0, 3e8], dtype=">f8"))
    ints = xp.asarray(np.array([1, -300, 7000], dtype=">i2"))
    return floats + 1, ints * 2


def case_mixed_c_and_fortran_order(xp):
    """Copies between C-order and Fortran-order arrays ignoring the strides."""
    host = np.arange(30.0).reshape(2, 3, 5)
    f = xp.asarray(np.asfortranarray(host))
    c = xp.asarray(host * 100)
    total, flat = f + c, f.ravel().copy()
    f[...] = c
    return total, flat, f


def case_host_buffer_reused_after_upload(xp):
    """A deferred or aliased upload seeing later writes to the host buffer."""
    host = np.arange(50_000, dtype=np.float32)
    copied = xp.array(host)
    derived = xp.asarray(host) + 2
    host[:] = -1
    return copied, derived


def case_matmul_zero_sizes(xp):
    """matmul with a zero-length dimension failing or leaving the output unset."""
    return (
        xp.ones((3, 0)) @ xp.ones((0, 5)),
        xp.ones((0, 4)) @ xp.ones((4, 2)),
        xp.ones((0, 2, 3)) @ xp.ones((3, 6)),
        xp.ones(0) @ xp.ones(0),
    )


def case_matmul_odd_strides(xp):
    """matmul assuming unit stride for sliced, reversed or broadcast operands."""
    m = (xp.arange(63, dtype=np.float32) % 10).reshape(7, 9)
    repeated = xp.broadcast_to(m[0, :5], (4, 5))
    return (
        m[1:6, :5] @ m[2:, 7:8],
        m[:5, :5] @ m[:5, 8],
        m[::-2, ::2] @ m[:5, ::-3],
        repeated @ m[2:, 1:3],
    )


def case_int_matmul_exact(xp):
    """Integer matmul being computed in floating point and losing low bits."""
    a = xp.arange(12, dtype=np.int64).reshape(2, 2, 3) + 700_000_001
    b = xp.arange(6, dtype=np.int64).reshape(3, 2) + 900_000_007
    return a @ b, (a @ b) % 1000, (a[0] @ b) % 1000


def case_float32_matmul_full_precision(xp):
    """float32 matmul quietly using a shorter mantissa (TF32)."""
    a = (xp.arange(128 * 128, dtype=np.float32) + 0.25).reshape(128, 128)
    return bool(((a @ xp.eye(128, dtype=np.float32)) == a).all())


def case_lazy_result_ignores_later_write(xp):
    """Deferred work seeing a write made to its input after it was requested."""
    source = xp.arange(24.0).reshape(4, 6)
    snapshot = xp.zeros((4, 6))
    snapshot[...] = source[...]
    scaled, totals = source * 3 + 1, source.sum(axis=0)
    source[1:3] *= -10
    source += 5
    return snapshot, scaled, totals, source


def case_fusion_with_many_inputs(xp):
    """A fused expression having more inputs than a kernel can take as arguments."""
    total = xp.zeros((3, 4))
    for k in range(600):
        total = total + xp.asarray(np.arange(4.0) + k)
    return total


def case_long_unevaluated_chain(xp):
    """A time loop that never reads its result growing the graph until it crashes."""
    state = xp.arange(6, dtype=np.int64)
    for _ in range(10_000):
        state = (state * 31 + 7) % 10_007
    return state


def case_fused_constant_keeps_all_digits(xp):
    """A scalar being printed into kernel source with too few digits."""
    checks = []
    for dt, value in ((np.float32, 1 / 7), (np.float32, 11**-0.5), (np.float64, 0.1 + 0.2)):
        product = xp.ones(5, dtype=dt) * value
        checks.append(bool((product == xp.asarray(np.full(5, value, dtype=dt))).all()))
    return tuple(checks)


def case_fusion_does_not_contract_to_fma(xp):
    """Fused multiply-add making the difference of two equal products non-zero."""
    host = np.linspace(0.3, 9.1, 257, dtype=np.float32)
    p, q = xp.array(host), xp.array(host)
    return (p * p - q * q) == 0


def case_divide_by_constant_is_exact(xp):
    """Division by a scalar being rewritten as multiplication by its reciprocal."""
    whole = xp.arange(1, 400)
    f64, f32 = whole.astype(np.float64), whole.astype(np.float32)
    return (f64 * 49) / 49 == f64, (f32 * 41) / 41 == f32


def case_singular_inverse_raises(xp):
    """Inverting a singular matrix returning inf or NaN instead of LinAlgError."""
    return xp.linalg.inv(xp.asarray([[4.0, 0.0, 1.0], [2.0, 0.0, 5.0], [8.0, 0.0, 3.0]]))


def case_normal_odd_sizes(xp):
    """Normal draws failing, or leaving the last slot unset, for an odd count."""
    rng = xp.random.default_rng(31)
    small = [rng.standard_normal(shape) for shape in ((1,), (7,), (5, 3))]
    big = rng.standard_normal(100_001)
    return (
        bool([x.shape for x in small] == [(1,), (7,), (5, 3)]),
        all(0 < abs(float(x.ravel()[-1])) < 7 for x in small + [big]),
        bool(abs(float(big.mean())) < 0.02),
        bool(abs(float(big.std()) - 1) < 0.02),
    )


def case_poisson_large_lambda(xp):
    """Poisson draws saturating or having the wrong spread for a huge rate."""
    rng = xp.random.default_rng(32)
    n, checks = 50_000, []
    for lam in (2e4, 3e7, 6e10):
        z = (rng.poisson(lam, size=n) - lam) / lam**0.5
        checks += [bool(abs(float(z.mean())) < 0.03), bool(abs(float(z.var()) - 1) < 0.04)]
    return tuple(checks)


def case_integers_reach_both_ends(xp):
    """Random integers never producing the top value of the range."""
    rng = xp.random.default_rng(33)
    half_open = rng.integers(-3, 4, size=5000)
    closed = rng.integers(-3, 4, size=5000, endpoint=True)
    return (
        int(half_open.min()) == -3,
        int(half_open.max()) == 3,
        int(closed.min()) == -3,
        int(closed.max()) == 4,
    )


def case_sort_puts_nan_last(xp):
    """A NaN of either sign breaking the order instead of going to the end."""
    a = xp.asarray([[9.0, np.nan, -2.0, np.inf, 4.0], [-np.nan, 3.0, -np.inf, np.nan, 1.0]])
    return xp.sort(a, axis=1), xp.sort(a, axis=0), xp.argsort(a, axis=1, kind="stable")


def case_index_out_of_range_raises(xp):
    """An out-of-range index array wrapping round silently instead of IndexError."""
    a = xp.asarray([2.5, 3.5, 4.5])
    return a[xp.asarray([1, 3])]


def case_duplicate_scatter_last_wins(xp):
    """Assignment through repeated indices keeping an arbitrary value, not the last."""
    a = xp.zeros(13, dtype=np.int64)
    values = xp.arange(40_000)
    a[values * 7 % 11] = values
    return a


def case_pickle_keeps_fortran_order(xp):
    """A pickle round trip losing the memory order, the values or the array type."""
    a = xp.asarray(np.asfortranarray(np.arange(15, dtype=np.int32).reshape(3, 5)))
    b = pickle.loads(pickle.dumps(a))
    return b, bool(b.flags.f_contiguous), type(b) is type(a)
