"""Flipping, rotating and broadcasting, against NumPy."""

import pytest
from oracle import agree, both_raise
from snippets import INPUTS, lines

EXACT = """
    xp.flip(t), xp.flip(t, (0, -1)), xp.flipud(m), xp.fliplr(m), xp.flip(v[0]), xp.flip(t, ())
    [xp.rot90(t, k, axes) for k in range(-1, 5) for axes in [(0, 1), (2, 0)]]
    [xp.rollaxis(t, axis, start) for axis in range(-1, 3) for start in range(-3, 4)]
    xp.permute_dims(t, (2, 0, -2)), xp.broadcast_shapes((2, 1), 3)
    xp.broadcast_arrays(v, m[:, :1], 1), xp.broadcast_arrays(v[0]), xp.broadcast_arrays()
"""


REFUSED = """
    xp.fliplr(v)
    xp.rot90(m, 1, (0, -2))
    xp.rot90(t, 1, (0, 1, 2))
    xp.rollaxis(t, 0, 4)
    xp.broadcast_arrays(v, i)
"""


@pytest.mark.parametrize("code", lines(EXACT))
def test_results_are_numpys(code):
    agree(code, **INPUTS)


@pytest.mark.parametrize("code", lines(REFUSED))
def test_bad_arguments_raise_numpys_exception(code):
    assert both_raise(code, **INPUTS)
