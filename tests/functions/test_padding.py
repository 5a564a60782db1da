"""pad, in every mode, against NumPy."""

import numpy as np
import pytest
from oracle import agree, both_raise, on_standin
from snippets import INPUTS, lines
from support import assert_close, assert_same

import gpuarr as ga

REFUSED = """
    xp.pad(v, -1)
    xp.pad(v, 1.5)
    xp.pad(m, [(1, 1)] * 3)
    xp.pad(v, 1, "mirror")
    xp.pad(v, 1, "edge", constant_values=1)
    xp.pad(e, 1, "wrap")
    xp.pad(v, 1, "maximum", stat_length=0)
"""


PADDINGS = [
    on_standin("constant", {"constant_values": ((1, 2.5), (3, 4))}),
    ("constant", {}),
    ("edge", {}),
    ("wrap", {}),
    on_standin("reflect", {}),
    ("symmetric", {}),
    ("reflect", {"reflect_type": "odd"}),
    ("symmetric", {"reflect_type": "odd"}),
    ("linear_ramp", {"end_values": (5, -3)}),
    ("maximum", {}),
    ("minimum", {"stat_length": 2}),
    ("mean", {"stat_length": ((1, 2), (9, 3))}),
    ("median", {}),
]


@pytest.mark.parametrize("code", lines(REFUSED))
def test_bad_arguments_raise_numpys_exception(code):
    assert both_raise(code, **INPUTS)


@pytest.mark.parametrize(("mode", "options"), PADDINGS, ids=str)
def test_pad(mode, options):
    for x in (INPUTS["m"], INPUTS["i"], INPUTS["m"].T, INPUTS["m"][:1]):
        for width in (0, (1, 2), ((0, 13), (17, 2))):
            code = "xp.pad(x, width, mode, **options)"
            agree(code, assert_close, x=x, width=width, mode=mode, options=options)


def test_pad_in_other_ways():
    def fill(lane, width, axis, options):
        lane[: width[0]] = options["value"] + axis

    agree(
        "xp.pad(m, (2, 1), fill, value=3), xp.pad(e, ((0, 0), (1, 1)), 'edge')", fill=fill, **INPUTS
    )
    agree("xp.pad(v, xp.array([1, 2]), constant_values=v.max())", **INPUTS)
    agree("xp.pad(m, 1, 'empty')[1:-1, 1:-1], xp.pad(e, 1)", **INPUTS)
    assert_same(ga.pad(INPUTS["m"], {-1: (1, 2)}), np.pad(INPUTS["m"], ((0, 0), (1, 2))))


@pytest.mark.parametrize("mode", ["constant", "edge", "wrap", "reflect", "symmetric"])
def test_margins_up_to_the_array_s_own_width_in_any_layout(mode):
    x = np.arange(3 * 4 * 3 * 3, dtype="i2").reshape(3, 4, 3, 3)
    for view in ("x[0]", "x[0].T", "x[0].swapaxes(0, 1)", "(x[0] + 1)[::-1]", "x"):
        for width in (1, (0, 2), (3, 1), 4):
            agree(f"xp.pad({view}, width, mode)", x=x, width=width, mode=mode)


def test_constants_are_converted_as_in_an_assignment():
    agree("xp.pad(x, 1, constant_values=(-1, 2.7))", x=np.ones(2, "i1"))
    both_raise("xp.pad(x, 0, constant_values=np.nan)", x=np.ones(2, "i1"))
