"""How namespace.py calls each device function, on what, and why it leaves some out."""

import math
import zlib

import numpy as np

# Arguments, and the functions that take them. `make_input` explains the names.
TOP_LEVEL = {
    "x": """abs absolute acos amax amin arccos arcsin arcsinh arctan arctanh argmax argmin argsort
        array asarray_chkfinite asin asinh atan atanh cbrt ceil copy cos cosh cumsum cumulative_sum
        deg2rad degrees diff ediff1d exp exp2 expm1 fabs fix floor frexp gradient i0 isfinite isinf
        isnan isneginf isposinf log log10 log1p log2 max mean median min modf negative ones_like
        positive ptp rad2deg radians reciprocal rint sign signbit sin sinc sinh sort spacing sqrt
        square std sum tan tanh trapezoid trim_zeros trunc unwrap var zeros_like""",
    "over_one": "acosh arccosh",
    "near_one": "cumprod cumulative_prod nancumprod nanprod prod",
    "gaps": """nan_to_num nanargmax nanargmin nancumsum nanmax nanmean nanmedian nanmin nanstd
        nansum nanvar""",
    "z": "angle conj conjugate iscomplex isreal real_if_close sort_complex",
    "i": """bincount bitwise_count bitwise_invert bitwise_not invert unique unique_all unique_counts
        unique_inverse unique_values""",
    "mask": "all any argwhere count_nonzero flatnonzero logical_not nonzero packbits",
    "octets": "unpackbits",
    "x, y": """add allclose append arctan2 array_equal array_equiv atan2 copysign divide divmod
        equal float_power floor_divide fmax fmin fmod greater greater_equal heaviside hypot inner
        isclose less less_equal logaddexp logaddexp2 maximum minimum mod multiply nextafter
        not_equal pow power remainder subtract true_divide vdot vecdot""",
    "i, j": """bitwise_and bitwise_or bitwise_xor gcd intersect1d isin lcm setdiff1d setxor1d
        union1d""",
    "i, digits": "bitwise_left_shift bitwise_right_shift left_shift right_shift",
    "mask, other_mask": "logical_and logical_or logical_xor",
    "[x, y]": "block column_stack concat concatenate dstack hstack stack vstack",
    "x, digits": "ldexp",
    "x, 3": "around full_like round",
    "x, 2": "repeat tile",
    "x, 100": "histogram histogram_bin_edges pad roll",
    "x, n // 2": "argpartition partition",
    "x, 2 * n": "resize",
    "x, 30": "percentile",
    "x, 0.3": "quantile",
    "gaps, 30": "nanpercentile",
    "gaps, 0.3": "nanquantile",
    "x, 0.2, 0.8": "clip",
    "x, 'float32'": "astype",
    "x, weights=y": "average",
    "x, taps": "convolve correlate polymul",
    "taps, x": "polyval",
    "x[:side], y[:side], 3": "polyfit",  # CuPy's SVD refuses a very tall matrix
    "x, y, 64": "histogram2d",
    "points, 16": "histogramdd",
    "points, other_points": "cross",
    "x, knots": "digitize",
    "knots, x": "searchsorted",
    "x, knots, knots": "interp",
    "x, i": "take",
    "x, i, 0": "take_along_axis",
    "x, mask": "delete",
    "x, n // 2, 0.5": "insert",
    "mask, x": "compress extract",
    "mask, x, y": "where",
    "[mask, other_mask], [x, y]": "select",
    "x, [mask, other_mask], [1.0, 2.0]": "piecewise",
    "digits, layers": "choose",
    "layers": "lexsort",
    "i, (side + 1, side + 2)": "unravel_index",
    "(i, digits), (n, 4)": "ravel_multi_index",
    "target, x": "copyto",
    "target, order, x": "put",
    "target, order, x, 0": "put_along_axis",
    "target, mask, x": "place putmask",
    "matrix_target, 1.0": "fill_diagonal",
    "matrix": "asfortranarray corrcoef cov trace tril tril_indices_from triu triu_indices_from",
    "matrix.T": "ascontiguousarray ravel",
    "matrix.T, requirements='C'": "require",
    "matrix, other_matrix": "dot matmul",
    "matrix, other_matrix, 1": "tensordot",
    "'ij,ij->i', matrix, other_matrix": "einsum",
    "matrix, row": "matvec",
    "row, matrix": "vecmat",
    "row, row": "kron meshgrid outer",
    "row": "diag diagflat vander",
    "xp.sum, matrix, [0, 1]": "apply_over_axes",
    "xp.sort, 1, layers": "apply_along_axis",
    "n": "arange bartlett blackman hamming hanning ones zeros",
    "n, 1.5": "full kaiser",
    "1, 2, n": "geomspace linspace logspace",
    "side": "eye identity tri tril_indices triu_indices",
    "side, xp.triu": "mask_indices",
    "(side, side)": "indices",
    "lambda i, j: i + j, (side, side)": "fromfunction",
    "x, near_one": "polyadd polysub",
    "over_one, 2": "polyder polyint",
}
LINALG = {
    "square": "cond det eig eigvals inv matrix_rank pinv qr slogdet svd svdvals",
    "definite": "cholesky eigh eigvalsh",
    "square, definite": "solve",
    "square, square[0], rcond=None": "lstsq",
    "square, square[0]": "tensorsolve",
    "square, 1": "tensorinv",
    "square, 5": "matrix_power",
    "[square, definite, square]": "multi_dot",
    "x": "norm vector_norm",
    "x, y": "vecdot",
    "matrix": "matrix_norm trace",
    "matrix, other_matrix": "matmul tensordot",
    "points, other_points": "cross",
    "row, row": "outer",
}
FFT = {
    "z": "fft ifft",
    "half_spectrum": "hfft irfft",
    "x": "fftshift ifftshift ihfft rfft",
    "complex_image": "fft2 fftn ifft2 ifftn",
    "complex_image, complex_image.shape, (0, 1)": "irfft2 irfftn",
    "image": "rfft2 rfftn",
    "n": "fftfreq rfftfreq",
}
# Of both ga.random and its Generator.
DRAWS = {
    "size=n": """gumbel laplace logistic lognormal normal random rayleigh
        standard_cauchy standard_exponential standard_normal uniform""",
    "3.0, size=n": """chisquare exponential gamma pareto poisson power standard_gamma standard_t
        weibull zipf""",
    "0.3, size=n": "geometric logseries",
    "2.0, 5.0, size=n": "beta f noncentral_chisquare vonmises wald",
    "20, 0.3, size=n": "binomial negative_binomial",
    "1.0, 2.0, 5.0, size=n": "noncentral_f triangular",
    "30, 20, 10, size=n": "hypergeometric",
    "shares, size=n // 4": "dirichlet",
    "20, shares, size=n // 4": "multinomial",
    "shares, covariance, size=n // 4": "multivariate_normal",
    "x, size=n": "choice",
    "x": "permutation",
    "target": "shuffle",
}
RANDOM = {"n": "rand randn random_sample ranf sample", "1, 1000, size=n": "randint random_integers"}
GENERATOR = {
    "1, 1000, size=n": "integers",
    "matrix, axis=1": "permuted",
    "[30, 20, 10, 5], 10, size=n // 4": "multivariate_hypergeometric",
}
CALLS = {
    prefix + name: arguments
    for prefix, tables in {
        "": [TOP_LEVEL],
        "linalg.": [LINALG],
        "fft.": [FFT],
        "random.": [DRAWS, RANDOM],
        "random.Generator.": [DRAWS, GENERATOR],
    }.items()
    for table in tables
    for arguments, names in table.items()
    for name in names.split()
}

LEFT_OUT = {
    "it gives a view, or its argument": """array_split asanyarray asarray atleast_1d atleast_2d
        atleast_3d broadcast_arrays broadcast_to diagonal dsplit expand_dims flip fliplr flipud
        from_dlpack hsplit imag ix_ matrix_transpose moveaxis permute_dims real reshape rollaxis
        rot90 split squeeze swapaxes transpose unstack vsplit linalg.diagonal
        linalg.matrix_transpose""",
    "it touches no element": """can_cast common_type empty empty_like finfo iinfo iscomplexobj
        isfortran isrealobj isscalar may_share_memory min_scalar_type ndim result_type shape
        shares_memory size""",
    "it is a setting or a state": """errstate geterr seterr random.default_rng random.get_state
        random.seed random.set_state random.Generator.bit_generator random.Generator.spawn""",
    "it is a class, or is subscripted": """broadcast c_ flatiter mgrid ndarray ndenumerate ogrid
        poly1d r_ ufunc random.BitGenerator random.Philox random.RandomState""",
    "its work is text, files or the host's memory": """array2string array_repr array_str frombuffer
        fromfile fromiter genfromtxt load loadtxt save savetxt savez savez_compressed random.bytes
        random.Generator.bytes""",
    "it is for short arrays": "diag_indices diag_indices_from poly polydiv roots",
}


def middle(arrays):
    return [arrays[0][arrays[0].size // 2]]


def magnitudes(arrays):
    return [abs(array) for array in arrays]


def sorted_magnitudes(arrays):
    return [np.sort(abs(arrays[0]))]


# Where libraries may rightly differ, what of the results they must agree on.
COMPARED = {
    **dict.fromkeys(["argpartition", "partition"], middle),
    **dict.fromkeys(["linalg.eigh", "linalg.qr", "linalg.svd"], magnitudes),
    **dict.fromkeys(["linalg.eig", "linalg.eigvals", "unique_values"], sorted_magnitudes),
}

# CuPy computes its windows in float32, whatever their dtype.
TOLERANCES = dict.fromkeys(["bartlett", "blackman", "hamming", "hanning", "kaiser"], 1e-5)


def make_input(name, n):
    """What a name in the arguments stands for, at about n elements. None for any other name."""
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    side = math.isqrt(n)
    image = (1 << round(math.log2(side)),) * 2
    cubic = round(2.4 * n ** (1 / 3))

    def square():
        return np.eye(cubic) + rng.standard_normal((cubic, cubic)) / (4 * math.sqrt(cubic))

    makers = {
        "n": lambda: n,
        "side": lambda: side,
        "x y target": lambda: rng.uniform(0.1, 0.9, n),
        "over_one": lambda: rng.uniform(1.1, 9, n),
        "near_one": lambda: 1 + rng.uniform(-1, 1, n) / side,
        "gaps": lambda: np.where(rng.random(n) < 0.1, np.nan, rng.random(n)),
        "z": lambda: rng.random(2 * n).view(complex),
        "i j": lambda: rng.integers(n, size=n),
        "digits": lambda: rng.integers(4, size=n),
        "octets": lambda: rng.integers(256, size=n // 8, dtype=np.uint8),
        "order": lambda: rng.permutation(n),
        "mask other_mask": lambda: rng.random(n) < 0.5,
        "taps": lambda: rng.random(16),
        "knots": lambda: np.linspace(0, 1, 1000),
        "row": lambda: rng.random(side),
        "layers": lambda: rng.random((4, n)),
        "points other_points": lambda: rng.random((n // 3, 3)),
        "matrix other_matrix matrix_target": lambda: rng.random((side, side)),
        "half_spectrum": lambda: np.fft.rfft(rng.random(n)),
        "image": lambda: rng.random(image),
        "complex_image": lambda: np.fft.fft2(rng.random(image)),
        "square": square,
        "definite": lambda: (factor := square()) @ factor.T,
        "shares": lambda: np.array([0.1, 0.2, 0.3, 0.4]),
        "covariance": lambda: np.eye(4) + 0.5,
    }
    return next((make() for names, make in makers.items() if name in names.split()), None)
