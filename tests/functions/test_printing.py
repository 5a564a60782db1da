"""repr and str give NumPy's text, and fetch only what they show."""

import re

import numpy as np
import pytest
from support import DTYPES, counted, sample

import gpuarr as ga


def details_and_elements(text):
    """Splits a repr, whose details may or may not have a line of their own."""
    elements, *details = re.split(r",\s+(?=(?:shape|dtype)=)", text.removesuffix(")"))
    if np.lib.NumpyVersion(np.__version__) < "2.2.0":  # it never shows a summarised shape
        details = [each for each in details if not each.startswith("shape")]
    return details, elements


def check(host):
    x = ga.asarray(host)
    assert details_and_elements(repr(x)) == details_and_elements(repr(host))
    assert str(x) == str(host)


def test_arrays_in_containers_print_as_numpys_do():
    """The longer one's dtype moves down, since its line is full."""
    hosts = [np.array([1.0, 2.0]), np.ones(15, "f4")]
    assert str([ga.asarray(host) for host in hosts]) == str(hosts)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_dtypes(dtype):
    check(sample((3, 20), dtype))


@pytest.mark.parametrize(
    "shape", [(), (0,), (2, 0), (1000,), (1001,), (40, 50), (6, 7, 30), (2000, 1)], ids=str
)
def test_shapes(shape):
    check(sample(shape, "f8"))


@pytest.mark.parametrize(
    "options",
    [
        {"precision": 2, "sign": "+"},
        {"threshold": 5, "edgeitems": 1},
        {"threshold": 5, "edgeitems": 10},
        {"threshold": 10_000, "linewidth": 40},
        {"edgeitems": 0, "precision": 1, "floatmode": "fixed", "sign": " ", "suppress": True},
        {"formatter": {"float": "<{:.1f}>".format}},
        {"legacy": "1.25"},
    ],
)
def test_print_options(options):
    with np.printoptions(**options):
        check(sample((15, 70), "f8"))


def test_hidden_elements_do_not_affect_the_format():
    host = np.arange(2000.0)
    host[3], host[-4] = np.nan, 1e300
    check(host)


def test_scalars_print_like_numbers():
    x = ga.asarray(np.array([0.1, 1 / 3], "f4"))
    assert (str(x[0]), f"{x[1]:.3f}", str(x[0] < x[1])) == ("0.1", "0.333", "True")
    assert repr(x[0]) == repr(np.float32(0.1))
    assert repr(x[0, ...]) == "array(0.1, dtype=float32)"


@pytest.mark.standin
@pytest.mark.on_device
def test_only_the_shown_elements_are_downloaded():
    host = sample((200, 300), "f8")
    x = ga.asarray(host).T
    with counted() as counts:
        text = str(x)
    assert text == str(host.T)
    assert counts["bytes_downloaded"] == 6 * 6 * 8


def test_a_pending_result_too_large_to_store_can_be_shown():
    x = ga.asarray(np.arange(1_000_000))
    differences = x[:, None] - x[None, :]
    with counted() as counts:
        text = repr(differences)
    assert text.startswith("array([[      0,      -1,      -2, ..., -999997, -999998, -999999],")
    assert "[ 999999,  999998,  999997, ...,       2,       1,       0]]," in text
    assert counts["bytes_downloaded"] == 6 * 6 * 8
    assert counts["peak_bytes"] < 10_000
    assert differences._is_pending
