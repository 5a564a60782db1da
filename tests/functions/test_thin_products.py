"""A GPU fuses products whose depth and one side are short, and copies no operand for them."""

import numpy as np
import pytest
from costs import cost_of, whole_numbers
from support import budgets

import gpuarr as ga

pytestmark = [pytest.mark.standin, pytest.mark.on_device]


@pytest.mark.parametrize(
    "shapes", [[(300, 3, 3), (300, 3, 3)], [(500, 8), (8, 8)], [(2, 4), (7, 4, 90)]], ids=str
)
def test_a_thin_product_is_fused(shapes):
    with budgets(product_terms=0):
        cost = cost_of(lambda xp, a, b: a @ b + 1, *(whole_numbers(1, n)[0] for n in shapes))
    assert cost.launches == 1 or ga.default_device().kind == "cpu"


@pytest.mark.parametrize("axes", [(1, 2), ([1, 0], [0, 3])], ids=str)
def test_a_gate_on_any_axes_of_a_state(axes):
    def body(xp, gate, state):
        result = xp.tensordot(gate, state, axes)
        assert result.flags.c_contiguous
        return result

    cost = cost_of(body, *whole_numbers(1, (2, 2, 3), "c16"), *whole_numbers(1, (2, 5, 2, 2, 7)))
    assert cost.launches == 1 or ga.default_device().kind == "cpu"


def test_a_stack_of_thin_products_with_moved_axes():
    def body(xp, a, b):
        return xp.einsum("bki,jbk->bij", a, b, optimize=True)

    cost_of(body, np.arange(240.0).reshape(40, 2, 3), np.arange(320.0).reshape(4, 40, 2))
