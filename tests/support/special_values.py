"""Inputs that elementwise functions get wrong, and the judge of a function's results on them."""

import numpy as np

# Largest error in ULP for float32, float64, complex64 and complex128; None where there is no loop
# and 0 where it is exact. Ops that are not listed equal NumPy bit for bit.
ULP_BOUNDS = {
    "absolute": (0, 0, 2, 2),
    "arccos": (3, 3, 8, 8),
    "arccosh": (5, 4, 8, 8),
    "arcsin": (3, 3, 8, 8),
    "arcsinh": (4, 4, 8, 8),
    "arctan": (3, 3, 8, 8),
    "arctan2": (4, 3, None, None),
    "arctanh": (4, 3, 8, 8),
    "cbrt": (2, 4, None, None),
    "cos": (3, 3, 8, 8),
    "cosh": (3, 3, 8, 8),
    "exp": (3, 2, 8, 8),
    "exp2": (3, 2, 8, 8),
    "expm1": (2, 2, 8, 8),
    "float_power": (None, 3, None, 8),
    "hypot": (2, 2, None, None),
    "log": (2, 2, 4, 4),
    "log10": (3, 2, 6, 6),
    "log1p": (2, 2, 6, 6),
    "log2": (2, 2, 6, 6),
    "logaddexp": (3, 3, None, None),
    "logaddexp2": (3, 3, None, None),
    "multiply": (0, 0, 2, 2),
    "power": (5, 3, 8, 8),
    "sign": (0, 0, 3, 3),
    "sin": (3, 3, 8, 8),
    "sinh": (4, 3, 8, 8),
    "sqrt": (0, 0, 3, 3),
    "square": (0, 0, 2, 2),
    "tan": (5, 3, 12, 12),
    "tanh": (3, 3, 12, 12),
}
_BOUNDED_DTYPES = ["float32", "float64", "complex64", "complex128"]

# One part of these complex results can cancel, so its error is in ULP of the larger part.
_BY_LARGER_PART = {"multiply", "square", "power", "float_power", "exp2", "expm1"}
_BY_LARGER_PART |= {"log", "log2", "log10", "log1p"}

# Which of 0.0 and -0.0 NumPy picks depends on the processor and on the position in the array.
_ZEROS_TIE = {"maximum", "minimum", "fmax", "fmin", "nextafter"}

_ORDINARY_COUNT = 1500


def ulp_bound(name, dtype):
    if name not in ULP_BOUNDS or dtype.kind not in "fc":
        return 0
    if dtype == np.float16:
        return min(ULP_BOUNDS[name][0], 1)
    return ULP_BOUNDS[name][_BOUNDED_DTYPES.index(dtype.name)]


def _special_integers(dtype):
    info = np.iinfo(dtype)
    sizes = [0, 1, 2, 3, 6, 7, 8, 15, 16, 31, 32, 63, 64, 100, 150, 255, 1075, 2049, 65519, 65520]
    sizes += [2**24 + 1, 2**32, 2**53 + 1, 2**60 + 2**36 + 1, 2**63, info.max // 2, info.max]
    values = {sign * size for size in sizes for sign in (1, -1)} | {info.min, info.max - 1}
    return np.array(sorted(value for value in values if info.min <= value <= info.max), dtype)


def _special_floats(dtype, few):
    info = np.finfo(dtype)
    sizes = [0, info.smallest_subnormal, 1, 2.5, info.max, np.inf]
    if not few:
        overflow = np.log(float(info.max))
        sizes += [info.smallest_normal, info.smallest_normal - info.smallest_subnormal, info.eps]
        sizes += [0.1, 0.3, 0.5, 1 - info.epsneg, 1 + info.eps, 1.5, 2, 3, 10, 21, np.pi / 2, np.pi]
        sizes += [overflow - 0.1, overflow + 0.5, 2 * overflow + 1, 1 / info.eps - 0.5]
        sizes += [np.sqrt(info.max) * 2, np.sqrt(info.smallest_normal) / 2]
    sizes = np.array(sizes, dtype)
    return np.concatenate([sizes, -sizes, np.array([np.nan], dtype)])


def _as_complex(real, imag, dtype):
    result = np.empty(len(real), dtype)
    result.real, result.imag = real, imag
    return result


def _all_pairs(first, second):
    return np.repeat(first, len(second)), np.tile(second, len(first))


def _special(dtype, few=False):
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind == "c":
        parts = _special_floats(np.finfo(dtype).dtype, few)
        return _as_complex(*_all_pairs(parts, parts), dtype)
    return _special_floats(dtype, few=False) if dtype.kind == "f" else _special_integers(dtype)


def _ordinary(dtype, rng):
    count = _ORDINARY_COUNT
    if dtype.kind == "c":
        part = np.finfo(dtype).dtype
        return _as_complex(_ordinary(part, rng), _ordinary(part, rng), dtype)
    if dtype.kind != "f":
        bits = rng.integers(-(2**63), 2**63, count) >> rng.integers(0, 64, count)
        return (bits & 1 if dtype.kind == "b" else bits).astype(dtype)
    info = np.finfo(dtype)
    exponents = rng.integers(info.minexp - info.nmant, info.maxexp, count)
    families = [
        rng.uniform(-1, 1, count),
        rng.normal(0, 10, count),
        rng.integers(-24, 25, count) / 2,
        np.ldexp(rng.uniform(-1, 1, count), exponents),
    ]
    return np.choose(rng.integers(0, len(families), count), families).astype(dtype)


def operands_for(dtype_names, seed=0):
    """One array for each operand: all combinations of special values, then ordinary values."""
    dtypes = [np.dtype(name) for name in dtype_names]
    rng = np.random.default_rng(seed)
    special = [_special(dtype, few=len(dtypes) == 2) for dtype in dtypes]
    if len(dtypes) == 2:
        special = _all_pairs(*special)
    return [np.concatenate([values, _ordinary(values.dtype, rng)]) for values in special]


def cast_operand(dtype_name):
    """Special values, and ones at the edges of the other dtypes or next to their rounding ties."""
    (values,) = operands_for([dtype_name])
    if values.dtype.kind not in "fc":
        return values
    ties = np.array([1 + 2**-11, 1 + 3 * 2**-11, 2**-25, 3 * 2**-25, 65520, 1 + 2**-24, 2**-150])
    edges = np.array([127.9, 128, 255.9, 300, 32768, 65535, 2**31 - 1, 2**31, 2**32 - 1, 2.0**63])
    sizes = np.concatenate([ties, ties * (1 + 2**-40), ties * (1 - 2**-40), edges, edges * 1.5])
    with np.errstate(all="ignore"):
        return np.concatenate([values, sizes.astype(values.dtype), (-sizes).astype(values.dtype)])


def exact_cases(dtype):
    """(ufunc name, operands, result) where the result is a round number that must come out."""
    info = np.finfo(dtype)
    twos = range(info.minexp - info.nmant, info.maxexp)
    tens = range(-info.precision, info.precision + 1)
    small = range(1, 32)
    limit = 2 ** (info.nmant + 1)
    powers = [(x, n) for x in range(-12, 13) for n in range(1, 54) if x and abs(x**n) <= limit]
    rows = {
        "power": [(x, n, x**n) for x, n in powers]
        + [(x, -n, 1 / x**n) for x, n in powers]
        + [(2, n, 2.0**n) for n in twos]
        + [(x * x, 0.5, x) for x in small]
        + [(x * x, 1.5, x**3) for x in small],
        "exp2": [(n, 2.0**n) for n in twos],
        "log2": [(2.0**n, n) for n in twos],
        "log10": [(float(f"1e{n}"), n) for n in tens],
        "cbrt": [(x**3, x) for x in range(-12, 13)],
        "hypot": [(m * m - n * n, 2 * m * n, m * m + n * n) for m in small for n in range(m)],
        "exp": [(0, 1)],
        "log": [(1, 0)],
        "cos": [(0, 1)],
    }
    columns = {name: np.array(table, np.float64).T.astype(dtype) for name, table in rows.items()}
    return [(name, list(table[:-1]), table[-1]) for name, table in columns.items()]


def _parts(values):
    """Shape (parts, elements): real and imaginary parts, or the values themselves."""
    return np.stack([values.real, values.imag]) if values.dtype.kind == "c" else values[None]


def _same_bits(got, want):
    if want.dtype.kind not in "fc":
        return got == want
    got, want = _parts(got), _parts(want)
    equal = (got == want) & (np.signbit(got) == np.signbit(want))
    return (equal | (np.isnan(got) & np.isnan(want))).all(axis=0)


def _reference(name, operands):
    """The result in long double."""
    result = getattr(np, name)(*operands)
    if name == "log1p" and result.dtype.kind == "c":
        # NumPy adds 1 first, which loses a small operand even in long double.
        x, y = _parts(operands[0])
        result.real = np.where(
            abs(operands[0]) < 0.5, np.log1p(x * (2 + x) + y * y) / 2, result.real
        )
    return result


def _error_scale(name, operands, reference):
    """The magnitude in whose ULP the error of each part of a result is counted."""
    sizes = np.nan_to_num(abs(_parts(reference)), nan=0, posinf=0)
    if name in ("logaddexp", "logaddexp2"):
        return np.maximum(sizes, 1)
    if reference.dtype.kind != "c" or name not in _BY_LARGER_PART:
        return sizes
    scale = sizes.max(axis=0, keepdims=True)
    if name in ("power", "float_power", "exp2"):
        # These are exp(w), for a w that was rounded.
        logarithm = np.log(2) if name == "exp2" else np.log(operands[0])
        scale = scale * np.maximum(np.nan_to_num(abs(operands[-1] * logarithm), posinf=1), 1)
    return scale


def _ulp_errors(name, operands, got):
    """The distance of each result from the true one; infinite for a wrong kind of value."""
    operands = [x.astype(np.result_type(x, np.longdouble)) for x in operands]
    reference = _reference(name, operands)
    info = np.finfo(got.dtype)
    scale = np.maximum(_error_scale(name, operands, reference), info.smallest_normal)
    unit = np.ldexp(np.longdouble(info.eps), np.frexp(scale)[1] - 1)
    got, reference = _parts(got).astype(np.longdouble), _parts(reference)
    beyond = np.ldexp(np.longdouble(1), info.maxexp)
    errors = abs(got.clip(-beyond, beyond) - reference.clip(-beyond, beyond)) / unit
    errors[np.isinf(reference) & np.isfinite(got)] = np.inf
    errors[(got == 0) & (reference == 0) & (np.signbit(got) != np.signbit(reference))] = np.inf
    if len(got) == 2:
        # C99 leaves most signs open where a complex function meets a NaN.
        has_nan = np.isnan(reference).any(axis=0) | np.isnan(operands).any(axis=0)
        errors[has_nan & (abs(got) == abs(reference.astype(info.dtype)))] = 0
    errors[np.isnan(got) != np.isnan(reference)] = np.inf
    errors[np.isnan(got) & np.isnan(reference)] = 0
    return errors.max(axis=0)


def _is_arbitrary(name, operands, got, want):
    """Where NumPy's own result depends on the platform."""
    first, last = operands[0], operands[-1]
    if name in _ZEROS_TIE and first.dtype.kind == "f":
        return (first == 0) & (last == 0) & (got == 0)
    if name == "reciprocal" and first.dtype.kind in "iu":
        return first == 0
    if name in ("power", "float_power") and first.dtype.kind == "c":
        # The signs of a zero come from a NaN angle, or rounding decides a huge angle's quadrant.
        size = abs(last * np.log(first.astype(np.clongdouble)))
        is_huge = size * np.finfo(first.dtype).eps > 1e-3
        # In exponent * log(base), a term that overflows and an infinite one make a NaN, unless the
        # C library fuses the multiply and the add, as it does on aarch64.
        terms = abs(_parts(last)).min(axis=0) * _parts(np.log(first))
        overflows = np.isinf(last) & np.isinf(terms).any(axis=0) & np.isfinite(np.log(first))
        is_open = (got == 0) & (want == 0) | overflows & np.isnan(got)
        return np.where(np.isfinite(size), is_huge, is_open)
    return np.zeros(len(first), bool)


def _describe(label, operands, got, want, failed, errors=None, bound=0):
    if not failed.any():
        return []
    lines = [f"{label}: {failed.sum()} of {len(failed)} wrong, with a bound of {bound} ULP"]
    places = np.flatnonzero(failed)
    if errors is not None:
        places = places[np.argsort(-errors[places], kind="stable")]
    for place in places[:: max(len(places) // 4, 1)][:5]:
        inputs = ", ".join(str(operand[place]) for operand in operands)
        error = "" if errors is None else f", {float(errors[place]):.3g} ULP"
        lines.append(f"    ({inputs}) gave {got[place]!s}, not {want[place]!s}{error}")
    return ["\n".join(lines)]


def judge_exactly(name, operands, got, want):
    return _describe(f"{name}({want.dtype})", operands, got, want, ~_same_bits(got, want))


@np.errstate(all="ignore")
def judge(name, operands, results):
    """Reports on the results of a ufunc that are neither NumPy's nor near enough to the truth."""
    label = f"{name}({', '.join(operand.dtype.name for operand in operands)})"
    wanted = getattr(np, name)(*operands)
    bound = ulp_bound(name, operands[0].dtype)
    reports = []
    for got, want in zip(results, wanted if isinstance(wanted, tuple) else [wanted], strict=True):
        assert (got.dtype, got.shape) == (want.dtype, want.shape), label
        failed = ~_same_bits(got, want) & ~_is_arbitrary(name, operands, got, want)
        errors = None
        if bound and failed.any():
            errors = _ulp_errors(name, operands, got)
            failed &= ~(errors <= bound)
        reports += _describe(label, operands, got, want, failed, errors, bound)
    return reports


@np.errstate(all="ignore")
def judge_cast(operand, got):
    """Reports on a cast's results, leaving out floats that do not fit the integer type."""
    source = operand if got.dtype.kind in "bc" else operand.real
    want = source.astype(got.dtype)
    failed = ~_same_bits(got, want)
    if source.dtype.kind == "f" and got.dtype.kind in "iu":
        info = np.iinfo(got.dtype)
        whole = np.trunc(source.astype(np.longdouble))
        failed &= (whole >= info.min) & (whole <= info.max)
    return _describe(f"{operand.dtype} to {got.dtype}", [operand], got, want, failed)
