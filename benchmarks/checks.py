"""Checks gpuarr's result of a workload against NumPy."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np

SAMPLED_ROWS = 32
CHUNK = 1 << 18


def check(workload, inputs, got, want):
    """`want` is NumPy's result if it has been timed, else None."""
    if workload.group == "draw":
        check_draws(got, workload.run(np.random.default_rng(0)) if want is None else want)
    elif workload.on_numpy:
        check_values(got, np.asarray(workload.run(np, *inputs) if want is None else want))
    else:
        assert len(got) == len(inputs[0])
        rows = np.linspace(0, len(got) - 1, SAMPLED_ROWS).astype(int)
        check_values(got[rows], reference_rows(workload, inputs, rows))


def reference_rows(workload, inputs, rows):
    dtype = inputs[0].dtype
    # In float32, NumPy's own sums along an outer axis would be the larger error. Fortran order
    # makes its integer product ten times faster.
    inputs = [x.astype(np.float64) if dtype.kind == "f" else np.asfortranarray(x) for x in inputs]
    sample = np.ascontiguousarray(inputs[0][rows])
    if workload.run_rows:
        result = workload.run_rows(np, sample, *inputs)
    else:
        result = workload.run(np, sample, *inputs[1:])
    return result.astype(dtype) if result.dtype.kind == "f" else result


def check_values(got, want):
    """Integers must be equal, and floats agree in over half their digits, at the largest one."""
    assert (got.shape, got.dtype) == (want.shape, want.dtype)
    if want.dtype.kind != "f":
        np.testing.assert_array_equal(got, want)
        return
    got, want = got.reshape(-1), want.reshape(-1)

    def measure(start):
        chunk = slice(start, start + CHUNK)
        return abs(got[chunk] - want[chunk]).max(), abs(want[chunk]).max()

    with ThreadPoolExecutor(os.cpu_count()) as threads:
        error, largest = np.max(list(threads.map(measure, range(0, want.size, CHUNK))), axis=0)
    tolerance = np.finfo(want.dtype).eps ** 0.5 / 10 * largest
    assert error <= tolerance, f"off by {error:.3g}, where {tolerance:.3g} is allowed"


def check_draws(got, want):
    """The streams differ, so compare how many draws lie under each of NumPy's deciles."""
    assert (got.shape, got.dtype) == (want.shape, want.dtype)
    step = max(1, want.size // 1_000_000)
    got, want = got[::step].copy(), want[::step].copy()
    for decile in np.quantile(want, np.arange(1, 10) / 10):
        assert abs(np.mean(got <= decile) - np.mean(want <= decile)) < 4 / want.size**0.5
