"""Stacking, splitting and tiling, against NumPy."""

import numpy as np
import pytest
from oracle import agree, both_raise
from snippets import INPUTS, lines
from support import assert_close

EXACT = """
    xp.atleast_1d(v[0]), xp.atleast_2d(v, m, 3), xp.atleast_3d(v, m, t, 3.0), xp.atleast_1d()
    xp.vstack([v, m, [1] * 6]), xp.vstack(m), xp.vstack((v, v), dtype="f4")
    xp.hstack([v, 1, v[0]]), xp.hstack([m, m[:, :1]]), xp.hstack([e, e])
    xp.dstack([m, m]), xp.dstack([v, v]), xp.column_stack([v, m.T])
    xp.append(v, 1), xp.append(m, [[1] * 6], 0), xp.append(i, 1), xp.append([], v)
    xp.block([[m, m], [v, v]]), xp.block([1, v, 2]), xp.block(m), xp.block([[[1]], [[2]]])
    xp.split(m, 2), xp.split(m, [1, 4, 9], -1), xp.split(v, xp.array([4, 2]))
    xp.array_split(v, 4), xp.array_split(v, 8), xp.array_split(e, 2)
    xp.hsplit(m, 3), xp.hsplit(v, 2), xp.vsplit(m, [1]), xp.dsplit(t, 2)
    xp.split(m, 2)[1][...] = 0; xp.flip(v)[0] = 7; xp.rot90(t)[0] = 1; xp.atleast_3d(i)[0] = 5
    xp.tile(v, 2), xp.tile(m, (2, 1, 3)), xp.tile(t, 2), xp.tile(v, 0), xp.tile(3, (2, 2))
    xp.tile(m.T, (2, 2)), xp.tile(m, (5, 4)), xp.tile(v + 1, 17)
    xp.tile(v, 1)[0] = 9; xp.tile(v[:1], 3)[0] = 9; xp.resize(v, 6)[0] = 9; xp.block(v)[0] = 9
    xp.resize(m, (5, 7)), xp.resize(m, 3), xp.resize(e, (2, 2)), xp.resize(v, (0, 2))
    xp.r_[v, 1, 2:5, 0:1:3j, [1, 2]], xp.r_[i[0], 1], xp.r_[i[0], 0.5], xp.r_[1], xp.r_[m, m]
    xp.r_["1", m, m], xp.r_["0,2", v, v], xp.r_["1,2,0", v, v], xp.r_["0,3,1", v, v]
    xp.c_[v, v], xp.c_[m, v[:4]], xp.c_[1, 2], xp.c_[0:3, 3:6], m[xp.s_[1:, ::2]]
"""


REFUSED = """
    xp.vstack([v, i])
    xp.vstack([])
    xp.hstack(x for x in m)
    xp.vstack([v], dtype=int)
    xp.block([[v], v])
    xp.block([(v, v)])
    xp.block([[], [v]])
    xp.split(v, 4)
    xp.split(v, 2, 1)
    xp.array_split(v, 0)
    xp.vsplit(v, 2)
    xp.tile(v, -1)
    xp.resize(v, (-1, -1))
    xp.r_[v, "0"]
    xp.r_["x", v]
"""


NUMPY = tuple(map(int, np.__version__.split(".")[:2]))


@pytest.mark.parametrize("code", lines(EXACT))
def test_results_are_numpys(code):
    agree(code, **INPUTS)


@pytest.mark.parametrize("code", lines(REFUSED))
def test_bad_arguments_raise_numpys_exception(code):
    assert both_raise(code, **INPUTS)


@pytest.mark.skipif(NUMPY < (2, 2), reason="NumPy lacks these")
def test_newer_functions():
    agree("xp.unstack(t, axis=1), xp.unstack(v)", **INPUTS)
    products = "xp.matvec(t, m[:2, :4]), xp.vecmat(z[0], z), xp.vecmat(v[:3], t, out=m[:2, :4])"
    agree(products, assert_close, **INPUTS)
    for code in ("xp.unstack(v[0])", "xp.matvec(v, v)", "xp.vecmat(v, m)"):
        both_raise(code, **INPUTS)
