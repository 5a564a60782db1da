"""What each row should reach on an H100: the fastest GPU peer's time over gpuarr's.

A target under 1 is for a row where the peers sit at the card's limit, or where exact division,
unfused multiply-adds and repeatable scans have a price. The small rows are judged against NumPy,
by small.py.
"""

_ROWS_BY_TARGET = {
    0.9: "cumsum normal",
    0.97: "add divide scale exp log sqrt power exp_f32 sum sum_axis0 sum_axis1 sum_tall_axis0"
    " sum_tall_axis1 norm dot add_transposed matvec matmul_f64_4000 inv_4000",
    1.0: "uniform black_scholes softmax_short_rows softmax_long_rows softmax_columns density_2d"
    " density_3d",
    1.05: "stencil layer_norm lognormal",
    1.1: "haversine rmse",
    1.15: "softmax",
    1.2: "sort_1e7",
    1.4: "nbody",
    1.8: "argmax_abs poisson matmul_f32_4000",
    2.2: "kmeans_assign",
    2.7: "gram_max_abs",
    3.8: "matmul_i32_4000",
    4.0: "gram_gaussian upload_800MB",
    5.0: "download_800MB",
}

TARGETS = {row: target for target, rows in _ROWS_BY_TARGET.items() for row in rows.split()}

FIRST_CALL_MILLISECONDS = 500
