"""The tests for which an old NumPy is no oracle, since gpuarr behaves as the newer ones do."""

import numpy as np

IS_OLD = np.lib.NumpyVersion(np.__version__) < "2.4.0"

# How the ids of those tests start, in each file.
_CHANGED = {
    "test_bad_input.py": ["test_bad_types_and_arguments[xp.full(3, 300,"],
    "test_cases.py": ["test_case[case_float32_sum_accuracy]"],
    "test_clip_round.py": [
        "test_bad_input_gets_numpys_exception[ValueError",
        "test_clip_bounds['f4'-None",
        "test_clip_bounds['u1'",
        "test_round_of_each_dtype[complex",
    ],
    "test_histograms.py": [
        "test_bad_input[xp.histogram([1e16,",
        "test_exact_results[xp.bincount(i, minlength",
        "test_rules[",
    ],
    "test_indexing.py": ["test_errors[a[[3], :0]]", "test_overlap[i[i] =", "test_random_keys["],
    "test_indexing_functions.py": [
        "test_errors[xp.nonzero(",
        "test_errors[xp.take_along_axis(",
        "test_errors[xp.trim_zeros(",
        "test_reads[xp.count_nonzero(a > 0)]",
        "test_reads[xp.insert(v, v > 0,",
        "test_reads[xp.take_along_axis(a, a % 4)]",
        "test_reads[xp.trim_zeros(",
    ],
    "test_linalg_norms.py": [
        f"test_cond[{order}-complex" for order in ("fro", "nuc", 1, -1, "inf", "-inf")
    ],
    "test_quantiles.py": [
        "test_axes_and_corners[xp.quantile(f, [0.3])",
        "test_bad_input[xp.quantile(a, 0.5, weights=0",
        "test_dtypes[float16]",
        "test_dtypes[float32]",
        "test_weights[",
    ],
    "test_sets.py": ["test_results[xp.unique(n, True"],
    "test_ufunc_methods.py": ["test_arguments[add.reduce(i, out=...)]"],
}


def lacks_an_oracle(item):
    return IS_OLD and item.name.startswith(tuple(_CHANGED.get(item.path.name, ())))
