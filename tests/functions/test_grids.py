"""Grids, geometric ranges and other built arrays, against NumPy."""

import pytest
from oracle import agree, both_raise
from snippets import INPUTS, lines
from support import assert_close, counted

import gpuarr as ga

EXACT = """
    xp.meshgrid(v, i), xp.meshgrid(v, v[:2], v[:3], indexing="ij"), xp.meshgrid(v), xp.meshgrid()
    xp.meshgrid(v, [1, 2], 3, sparse=True), xp.meshgrid(v, v[:2], copy=False)
    xp.meshgrid(v, v)[0][0] = 5
    xp.indices((2, 3)), xp.indices((2, 0), "f4"), xp.indices((2, 3), sparse=True), xp.indices(())
    xp.fromfunction(lambda a, b, c: a * c - b, (3, 4), c=2), xp.fromfunction(abs, [3], dtype="i2")
    xp.mgrid[:3, 1:7:2], xp.mgrid[-1:1:5j, 0:1:0.3], xp.mgrid[2:5], xp.mgrid[0:1:7j]
    xp.ogrid[:3, -1:1:4j], xp.ogrid[0:1:1j], xp.mgrid[0 : v[0] : 3j], xp.mgrid[np.int8(1) : 3, :2]
    xp.diag(v), xp.diag(v, 2), xp.diag(v, -3), xp.diag(m, 1), xp.diag(v[:0], 1), xp.diagflat(i, -1)
    xp.tri(3), xp.tri(3, 5, 1, int), xp.tri(2, k=-1, dtype=bool), xp.tri(0), xp.identity(3, "i1")
    xp.fromiter(range(5), "f4"), xp.fromiter(iter(v), float, 2), xp.frombuffer(b"abcdefgh", "i2", 2)
    xp.frombuffer(i, "i2", offset=4), xp.frombuffer(v, count=2)
    xp.zeros(2, like=v), xp.array([1], like=v), xp.arange(2, like=v), xp.eye(2, like=np.ones(1))
"""


REFUSED = """
    xp.meshgrid(v, indexing="yx")
    xp.diag(t)
    xp.geomspace(0, 1)
    xp.geomspace(1, odd)
    xp.frombuffer(i[0, :3], "f8")
    xp.zeros(2, like=[1])
"""


CLOSE = """
    xp.logspace(0, 2, 5), xp.logspace(0, v, 3, False, 2, axis=1), xp.logspace(0, 1, 4, dtype="f4")
    xp.logspace(0, 1, 3, base=[2, 3]), xp.logspace(0, v[:2], 3, base=[[2], [3]], axis=-1)
    xp.geomspace(1, 1000, 4), xp.geomspace(-1, -9, 3, False), xp.geomspace(1j, -9, 5)
    xp.geomspace(1, v * v, 3, axis=-1), xp.geomspace(2, 3, 1), xp.geomspace(2, 3, 0)
"""


@pytest.mark.parametrize("code", lines(EXACT))
def test_results_are_numpys(code):
    agree(code, **INPUTS)


@pytest.mark.parametrize("code", lines(REFUSED))
def test_bad_arguments_raise_numpys_exception(code):
    assert both_raise(code, **INPUTS)


@pytest.mark.parametrize("code", lines(CLOSE))
def test_geometric_ranges(code):
    agree(code, lambda got, want: assert_close(got, want, 16), **INPUTS)


@pytest.mark.standin
def test_a_formula_of_a_grid_never_stores_it():
    ticks = ga.wait(ga.linspace(0, 1, 300))
    with counted() as growth:
        x, y = ga.meshgrid(ticks, ticks)
        total = ga.wait((x * y).sum())
    assert growth["peak_bytes"] < x.nbytes / 8
    assert float(total) == pytest.approx(150**2)
