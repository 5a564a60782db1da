"""Runs each case of libraries.py on gpuarr and on NumPy."""

import libraries
import numpy as np
import pytest

import gpuarr as ga

CASES = {name[5:]: case for name, case in vars(libraries).items() if name.startswith("case_")}

# Their compiled code gets the array as it was given, and takes only NumPy's own type.
REFUSED = ("ndimage_label_into_output", "h5py_read_direct")


def results(case, xp):
    values = case(xp)
    return [ga.asnumpy(value) for value in (values if isinstance(values, tuple) else (values,))]


@pytest.mark.parametrize("name", CASES)
@pytest.mark.filterwarnings("ignore", "error::gpuarr.HostFallbackWarning")
def test_case(name):
    try:
        wanted = results(CASES[name], np)
    except ModuleNotFoundError as error:
        pytest.skip(f"needs {error.name}")
    if name in REFUSED:
        with pytest.raises(TypeError, match=r"expected numpy\.ndarray"):
            CASES[name](ga)
        return
    for got, want in zip(results(CASES[name], ga), wanted, strict=True):
        if want.dtype.kind in "fc":
            np.testing.assert_allclose(got, want, rtol=8 * np.finfo(want.dtype).eps, strict=True)
        else:
            np.testing.assert_array_equal(got, want, strict=True)
