"""Runs each case of libraries.py on gpuarr and on NumPy."""

import libraries
import numpy as np
import pytest

import gpuarr as ga

CASES = {name[5:]: case for name, case in vars(libraries).items() if name.startswith("case_")}

# One a line, so that each can be taken out by itself.
KNOWN_TO_FAIL = """
series_iloc_with_a_mask
frame_rows_by_mask
groupby_an_array
boxplot_has_a_box_for_each_column
hist_has_a_series_for_each_column
ndimage_label_into_output
minimize_lbfgsb_with_gradient
gmres_of_a_dense_system
wavfile_round_trip
grid_search_over_logspace
pillow_from_grey_array
h5py_read_direct
einops_rearrange
numpy_shuffle_keeps_every_row
assign_shape
subclass_by_view
generator_as_random_state
assign_shape_of_a_view
resize_in_place
less_common_distributions
named_bit_generators
philox_splits_by_key_and_jump
legacy_state_is_a_tuple
""".split()


def results(case, xp):
    values = case(xp)
    return [ga.asnumpy(value) for value in (values if isinstance(values, tuple) else (values,))]


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=pytest.mark.xfail) if n in KNOWN_TO_FAIL else n for n in CASES]
)
@pytest.mark.filterwarnings("ignore", "error::gpuarr.HostFallbackWarning")
def test_case(name):
    try:
        wanted = results(CASES[name], np)
    except ModuleNotFoundError as error:
        pytest.skip(f"needs {error.name}")
    for got, want in zip(results(CASES[name], ga), wanted, strict=True):
        if want.dtype.kind in "fc":
            np.testing.assert_allclose(got, want, rtol=8 * np.finfo(want.dtype).eps, strict=True)
        else:
            np.testing.assert_array_equal(got, want, strict=True)
