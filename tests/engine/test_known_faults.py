"""Runs each of cases.py, faults.py and writes.py on gpuarr and on NumPy."""

import cases
import faults
import numpy as np
import pytest
import writes
from oracle import on_standin, public_type

import gpuarr as ga

ON_STANDIN = {
    "case_inplace_with_own_transpose",
    "case_duplicate_scatter_last_wins",
    "case_fusion_with_many_inputs",
    "case_lazy_result_ignores_later_write",
    "case_host_buffer_reused_after_upload",
}
CASES = {
    name: case
    for module in (cases, faults, writes)
    for name, case in vars(module).items()
    if name.startswith("case_")
}


def results(case, xp):
    values = case(xp)
    return [ga.asnumpy(value) for value in (values if isinstance(values, tuple) else (values,))]


@pytest.mark.parametrize("name", [on_standin(n) if n in ON_STANDIN else n for n in CASES])
@pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::PendingDeprecationWarning")
def test_case(name):
    case = CASES[name]
    try:
        wanted = results(case, np)
    except (TypeError, ValueError, IndexError) as error:
        with pytest.raises(public_type(error)):
            case(ga)
        return
    for got, want in zip(results(case, ga), wanted, strict=True):
        if want.dtype.kind in "fc":
            np.testing.assert_allclose(got, want, rtol=8 * np.finfo(want.dtype).eps, strict=True)
        else:
            np.testing.assert_array_equal(got, want, strict=True)
