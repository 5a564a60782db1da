"""Real scalars: their types, their arithmetic, and what they keep of an array."""

import copy
import itertools
import operator
import pickle
import warnings

import numpy as np
import pytest
from support import budgets

import gpuarr as ga

DTYPES = [np.dtype(code) for code in "? i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 c8 c16".split()]
OPERATORS = "add sub mul truediv floordiv mod pow lshift rshift and_ or_ xor lt le eq ne gt ge"
NUMBERS = [0, 3, -1, 63, 200, 2**24 + 1, 2**63, True, 0.1, -0.0, 1e300, 1e-60, np.nan, 2j]


def edges(dtype):
    if dtype.kind in "iu":
        return np.array([0, 1, 7, np.iinfo(dtype).max, np.iinfo(dtype).min], dtype)
    if dtype.kind == "f":
        return np.array([-0.0, 0.1, np.finfo(dtype).max, np.finfo(dtype).tiny, np.inf], dtype)
    return np.array([0, 3]).astype(dtype)


def outcome(function, *operands):
    """With NumPy's warnings as errors, so that they are compared too."""
    try:
        result = function(*operands)
    except (TypeError, ValueError, ArithmeticError, RuntimeWarning) as error:
        return type(error)
    return np.asarray(result).dtype, repr(result)


@pytest.mark.parametrize("name", OPERATORS.split())
def test_arithmetic_is_numpys(name):
    function = getattr(operator, name)
    pairs = [pair for t in DTYPES for pair in zip(ga.asarray(edges(t)), edges(t), strict=True)]
    others = pairs + [(host, host) for _, host in pairs[::3]] + [(x, x) for x in NUMBERS]
    with warnings.catch_warnings(), np.errstate(all="warn"):
        warnings.simplefilter("error")
        for (a, host_a), (b, host_b) in itertools.product(pairs, others):
            assert outcome(function, a, b) == outcome(function, host_a, host_b), (a, b)
            assert outcome(function, b, a) == outcome(function, host_b, host_a), (b, a)


@pytest.mark.parametrize("dtype", DTYPES[1:], ids=str)
def test_a_scalar_is_numpys_and_keeps_what_an_array_has(dtype):
    array = ga.asarray([2, 3], dtype)
    for scalar in array[1], array.max(), array[0] + 1, abs(array[1]), array[1] ** 1:
        want = scalar.dtype.type(3)
        assert isinstance(scalar, type(want))
        assert (repr(scalar), hash(scalar), scalar.item()) == (repr(want), hash(want), 3)
        assert scalar.device is ga.asarray(scalar).device is array.device
        assert scalar.get() == ga.asnumpy(scalar) == scalar.to_device("cpu") == 3
        assert ga.wait(scalar) is scalar
        assert pickle.loads(pickle.dumps(scalar)) == copy.deepcopy(scalar) == type(scalar)(3)


def test_a_scalar_leaves_other_operands_their_turn():
    count = ga.asarray([2])[0]
    items = same = [1]
    items *= count
    assert items is same
    assert items == count * [1] == [1, 1]
    assert isinstance(count * ga.ones(2), ga.ndarray)
    assert type(count * np.ones(2)) is np.ndarray


def test_every_way_to_an_element_gives_a_real_one():
    a = ga.asarray([1.5, 2.5])
    found = [*a, *a.flat, a.flat[1], a[ga.asarray(1)], a.take(0), np.sum(a), np.add.reduce(a)]
    found += [next(ga.ndenumerate(a))[1], *next(iter(ga.broadcast(a, a))), ga.exp(1.0), a @ a]
    found += [*ga.linalg.slogdet(ga.diag(a)), ga.blas.nrm2(a), ga.special.logsumexp(a)]
    assert [x for x in found if not isinstance(x, float)] == []


def test_a_graph_takes_and_gives_real_scalars():
    a = ga.arange(4)
    graph = ga.capture(lambda x, n: (x * n).sum(), a, a[1])
    assert [graph(a, n) for n in a] == [0, 6, 12, 18]
    assert isinstance(graph(a, a[1]), np.int64)


@pytest.mark.parametrize("small_size", [0, 16384])
def test_a_tuple_of_scalars_is_a_dict_key(small_size):
    with budgets(small_size=small_size):
        place = ga.unravel_index(ga.arange(6).argmax(), (2, 3))
        named = ga.linalg.slogdet(ga.asarray(np.eye(2)))
    assert place in {(1, 2)}
    assert named in {(1.0, 0.0)}
    assert named.sign == 1
