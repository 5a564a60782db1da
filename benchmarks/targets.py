"""What each row should reach on an H100: the fastest GPU peer's time over gpuarr's.

A target under 1 is for a row where the peers sit at the card's limit, or where exact division,
unfused multiply-adds and repeatable scans have a price.
"""

_ROWS_BY_TARGET = {
    0.7: "sort_1e7",
    0.8: "cumsum",
    0.9: "black_scholes normal",
    0.95: "uniform lognormal",
    0.97: "add divide scale exp log sqrt power exp_f32 sum sum_axis0 sum_axis1 sum_tall_axis0"
    " sum_tall_axis1 norm dot add_transposed matvec matmul_f64_4000 matmul_f32_4000 inv_4000",
    1.0: "haversine poisson",
    1.05: "stencil layer_norm",
    1.1: "rmse softmax",
    1.5: "nbody matmul_100_x200",
    1.8: "argmax_abs readback_200_times",
    2.0: "kmeans_assign",
    2.5: "matmul_i32_4000 gram_max_abs",
    3.0: "logistic_200_steps",
    4.0: "gram_gaussian jacobi_300_steps upload_800MB",
    5.0: "download_800MB",
    6.0: "forward_substitution element_recurrence",
    10.0: "loop_1000_steps",
}

TARGETS = {row: target for target, rows in _ROWS_BY_TARGET.items() for row in rows.split()}

FIRST_CALL_MILLISECONDS = 500
