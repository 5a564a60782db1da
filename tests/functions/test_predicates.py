"""isclose, array_equal and the questions about kinds of values, against NumPy."""

import pytest
from oracle import agree, both_raise
from snippets import INPUTS, lines

EXACT = """
    xp.isclose(odd[:, None], odd), xp.isclose(odd[:, None], odd, equal_nan=True), xp.isclose(i, 2)
    xp.isclose(1, 1.0), xp.isclose(0, odd, 0, 1.5), xp.isclose(odd, np.inf), xp.isclose(m, v, v * v)
    xp.isclose(z, z + 1e-9j), xp.isclose(odd, np.nan, equal_nan=True), xp.isclose([1], [1.1], 0.1)
    xp.allclose(v, v + 1e-9), xp.allclose(odd, odd), xp.allclose(e, 1), xp.allclose(v, 0)
    xp.array_equal(odd, odd), xp.array_equal(odd, odd, True), xp.array_equal(v, m)
    xp.array_equal(i, i * 1.0), xp.array_equal(v, [[1], [1, 2]]), xp.array_equal(v, None)
    xp.array_equiv(v, [v, v]), xp.array_equiv(v, m), xp.array_equiv(v, i)
    xp.isposinf(odd), xp.isneginf(odd), xp.isposinf(i), xp.isneginf(-np.inf)
    xp.isreal(z + z.T.conj()), xp.iscomplex(z + z.T.conj()), xp.iscomplex(v), xp.isreal(v[0])
    xp.real_if_close(v + 1e-15j), xp.real_if_close(z), xp.real_if_close(v + 0.1j, 0.2)
    xp.isscalar(v[0]), xp.isscalar(v[0, ...]), xp.isscalar(v), xp.isscalar(1.0)
    xp.iscomplexobj(z), xp.iscomplexobj([1j]), xp.isrealobj(v), xp.can_cast(i, "f4")
    xp.common_type(i, z), xp.min_scalar_type(i[0, 0]), xp.issubdtype(v.dtype, xp.floating)
"""


REFUSED = """
    xp.isposinf(z)
"""


@pytest.mark.parametrize("code", lines(EXACT))
def test_results_are_numpys(code):
    agree(code, **INPUTS)


@pytest.mark.parametrize("code", lines(REFUSED))
def test_bad_arguments_raise_numpys_exception(code):
    assert both_raise(code, **INPUTS)
