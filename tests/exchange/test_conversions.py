"""From device arrays to Python numbers, lists, bytes and text."""

import operator
import warnings

import numpy as np
import pytest
from support import DTYPES, assert_same, counted, sample

import gpuarr as ga

CONVERSIONS = {
    "float": float,
    "int": int,
    "complex": complex,
    "bool": bool,
    "index": operator.index,
    "hash": hash,
    "format": lambda x: format(x, "8.2f"),
    "format_integer": lambda x: format(x, "03d"),
    "format_empty": lambda x: f"{x}",
    "item": lambda x: x.item(),
    "tolist": lambda x: x.tolist(),
    "tobytes": lambda x: x.tobytes(),
}


def outcome(function, *arguments):
    """The result with its type, or the type of the exception or warning."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            result = function(*arguments)
    except Exception as error:
        return type(error)
    return type(result), result


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("index", [1, (1, ...)], ids=["scalar", "zero_d"])
def test_single_values_convert_as_in_numpy(dtype, index):
    host = np.array([0, 2.7]).astype(dtype)
    x = ga.asarray(host)
    for name, conversion in CONVERSIONS.items():
        want = outcome(conversion, host[index])
        # Before NumPy 2.3, a bool scalar could still be an index.
        want = TypeError if want is DeprecationWarning else want
        assert outcome(conversion, x[index]) == want, name
    assert not x[0]


@pytest.mark.parametrize("shape", [(1,), (1, 1), (0,), (3,)])
def test_errors_come_before_any_work(shape):
    x = ga.asarray(np.ones(shape, "i4")) + 1
    with counted() as growth:
        for name in ["float", "int", "complex", "index", "hash", "format"]:
            assert outcome(CONVERSIONS[name], x) is TypeError, name
        if x.size != 1:
            assert outcome(bool, x) is outcome(x.item) is ValueError
    assert growth["launches"] == growth["bytes_downloaded"] == 0
    assert f"{x}" == str(x)
    if x.size == 1:
        assert bool(x)
        assert x.item() == 2


def test_special_values():
    x = ga.asarray([np.nan, np.inf, 1e30])
    assert [outcome(int, value) for value in x] == [ValueError, OverflowError, (int, int(1e30))]
    assert int(ga.asarray([2**64 - 1])[0]) == 2**64 - 1
    nan = x[0]
    table = {nan: "found"}
    others = [np.float64(i) for i in range(10)]  # these take the addresses of any temporaries
    assert table[nan] == "found"
    assert nan not in others


def test_scalars_serve_as_keys_and_indices():
    two = ga.asarray([2])[0]
    assert {2: "found"}[two] == "found"
    assert "abcd"[two] == "c"
    assert list(range(two)) == [0, 1]


@pytest.mark.parametrize(
    "arguments",
    [
        *[(n,) for n in (0, 7, -1, -24, 24, -25, 1.0, "a", np.int8(3), 2**70)],
        *((1, 2, 1), (-1, -3, -2), ((1, 2, 1),), ((5,),), (4, 0, 0), (0, 0, -3), (1, 2), ((),)),
    ],
    ids=repr,
)
def test_item(arguments):
    host = np.arange(24.0).reshape(2, 3, 4)
    x = ga.asarray(host)
    with counted() as growth:
        got = outcome(x.T[::-1].item, *arguments)
    assert got == outcome(host.T[::-1].item, *arguments)
    assert growth["bytes_downloaded"] <= 8


def test_item_of_no_axes_or_no_elements():
    assert ga.asarray(2.5).item(0) == ga.asarray(2.5).item(-1) == 2.5
    assert outcome(ga.asarray(2.5).item, 1) is IndexError
    assert outcome(ga.asarray(np.zeros((0, 2))).item, 0) is IndexError


@pytest.mark.parametrize("order", ["C", "F", "A", "K", None])
def test_lists_and_bytes(order):
    host = sample((3, 4), "i2")
    x = ga.asarray(host)
    for view in [lambda a: a, lambda a: a.T, lambda a: a.T[::-2], lambda a: a[:0]]:
        assert view(x).tobytes(order) == view(host).tobytes(order)
        assert view(x).tolist() == view(host).tolist()


def test_array_method():
    host = sample((3, 4), "f4")
    x = ga.asarray(host)
    assert_same(x.__array__(), host)
    assert_same(x.__array__("i2", copy=True), host.astype("i2"))
    with pytest.raises(ValueError, match="copy=False"):
        x.__array__(copy=False)


@pytest.mark.parametrize("dtype", DTYPES)
def test_numpy_reads_lists_of_scalars(dtype):
    host = sample(3, dtype)
    assert_same(np.array(list(ga.asarray(host))), host)


def test_the_tools_for_arrays_take_a_scalar():
    total = ga.arange(5.0).sum()
    ga.evaluate(total)
    assert ga.wait(total) == ga.asnumpy(total) == total.get() == total.item() == 10
    assert "keepdims=True" in ga.explain(total)
