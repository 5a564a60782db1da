"""Composed functions take every dtype, download nothing, and keep to their operands' device."""

import pytest
from oracle import agree_or_raise, run
from snippets import INPUTS
from support import DTYPES, counted, sample

import gpuarr as ga


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_dtype(dtype):
    code = "xp.diag(x[0]), xp.isclose(x, x[0]), xp.pad(x, 1, constant_values=1), xp.isreal(x)"
    agree_or_raise(code, x=sample((3, 4), dtype))


@pytest.mark.parametrize(
    "code",
    [
        "xp.pad(m, 2, 'mean')",
        "xp.block([[m], [v]])",
        "xp.isclose(m, v)",
        "xp.diag(v)",
        "xp.r_[v, 1]",
    ],
)
def test_nothing_is_downloaded(code):
    with counted() as growth:
        ga.wait(run(ga, code, INPUTS)[0])
    assert growth["bytes_downloaded"] == 0


@pytest.mark.gpu
@pytest.mark.standin
def test_results_stay_on_the_operands_device():
    v = ga.asarray([1.0, 2.0], device="cpu")
    results = [
        *(ga.vstack([v, [1, 2]]), ga.r_[v, 0:2, 1], ga.block([1, v]), ga.isclose([1, 2], v, [1])),
        *(ga.pad(v, 1, mode) for mode in ("constant", "wrap", "linear_ramp", "mean")),
        *(ga.geomspace(1, v), ga.logspace(0, 1, base=v), ga.diag(v), ga.ones(1, like=v)),
        *(ga.meshgrid([1], v)[0], ga.packbits(v > 1), ga.resize(v[:0], 2)),
    ]
    assert {str(result.device) for result in results} == {"cpu"}
    with pytest.raises(ValueError, match="different devices"):
        ga.array_equal(v, ga.ones(2))
