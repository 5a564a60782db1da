"""The package's names, the array API's entry points, and the page that lists our coverage."""

import ast
import importlib
import math
import re
import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from support import ROOT

import gpuarr as ga
from gpuarr import _namespace


def test_a_missing_name_says_what_to_do():
    with pytest.raises(AttributeError, match=r"has no attribute 'zeroes'$"):
        _ = ga.zeroes
    with pytest.raises(AttributeError, match="'fuse': plain code fuses by itself"):
        _ = ga.fuse


def test_only_public_names_are_listed_and_each_is_imported_once():
    tree = ast.parse(Path(_namespace.__file__).read_text())
    imports = [node for node in tree.body if isinstance(node, ast.ImportFrom)]
    names = [name.asname or name.name for node in imports for name in node.names]
    assert [name for name in names if names.count(name) > 1] == []
    public = {name for name in dir(ga) if not name.startswith("_")}
    assert public - set(ga.__all__) == set(
        "blas cuda pairwise profile special stats timeit".split()
    )
    assert "Timing" not in public


@pytest.mark.parametrize(
    "name", "blas cuda fft lib lib.stride_tricks linalg pairwise random special testing".split()
)
def test_a_submodule_shows_only_its_public_names(name):
    module = importlib.import_module(f"gpuarr.{name}")
    assert {name for name in dir(module) if not name.startswith("_")} <= set(module.__all__)


def test_numpys_modules_pass_through():
    assert ga.exceptions is np.exceptions
    assert ga.testing.assert_allclose is np.testing.assert_allclose


def test_the_array_type_takes_parameters_in_annotations():
    assert ga.ndarray[tuple[int], np.dtype].__origin__ is ga.ndarray


def test_the_namespace_is_found_from_an_array():
    x = ga.ones(2)
    assert x.__array_namespace__() is x.__array_namespace__(api_version="2023.12") is ga
    assert ga.__array_api_version__ == "2025.12"
    with pytest.raises(ValueError, match="2020.10"):
        x.__array_namespace__(api_version="2020.10")
    assert ga.get_array_module(1, x) is ga
    assert ga.get_array_module(np.ones(2), [1]) is np


def test_inspection():
    info = ga.__array_namespace_info__()
    assert info.default_device() == ga.ones(1).device in info.devices()
    assert ga.ones((1,) * info.capabilities()["max dimensions"]).size == 1
    assert info.default_dtypes(device="cpu")["real floating"] == ga.ones(1).dtype
    assert len(info.dtypes()) == 13
    assert list(info.dtypes(kind=("bool", "real floating"))) == ["bool", "float32", "float64"]
    with pytest.raises(ValueError, match="tpu"):
        info.dtypes(device="tpu")
    with pytest.raises(ValueError, match="whole"):
        info.dtypes(kind="whole")


def test_limits_of_arrays():
    assert ga.finfo(ga.ones(1, "c8")).eps == np.finfo("f4").eps
    assert ga.iinfo(ga.ones(1, "i1")).max == ga.iinfo(ga.int8).max == 127


def test_scalars_have_the_methods_of_numbers():
    half, large = ga.asarray([-2.5])[0], ga.asarray([2**62 + 1])[0]
    assert (half.is_integer(), (half * 2).is_integer(), large.is_integer()) == (False, True, True)
    assert (half.as_integer_ratio(), half.hex()) == ((-5, 2), (-2.5).hex())
    assert (math.floor(half), math.ceil(half), int(large)) == (-3, -2, 2**62 + 1)
    assert math.floor(large) == math.floor(np.int64(2**62 + 1))
    assert large.bit_count() == 2
    assert not hasattr(half, "bit_count")
    assert not hasattr(ga.ones(1), "is_integer")


def test_repr_takes_print_options():
    assert ga.array_repr(ga.asarray([1 / 3]), precision=2) == "array([0.33])"
    with ga.printoptions(precision=1):
        assert str(ga.asarray([1 / 3])) == "[0.3]"


def test_the_coverage_page_is_current():
    script = ROOT / "tools" / "coverage_table.py"
    tool = SimpleNamespace(**runpy.run_path(str(script)))
    text, cure = tool.PAGE.read_text(), "run tools/coverage_table.py"
    if f"NumPy {tool.NUMPY} " in text:
        assert text == tool.page(), cure
    # Another NumPy has other names, but what the page says of those that it shares must hold.
    for section, title in zip(text.split("\n## ")[1:], tool.TITLES, strict=True):
        for label, names in re.findall(r"(\w+): `([^`]*)`", section):
            for name in set(names.split()) & set(tool.public_names(title)):
                assert tool.label(title, name) == label, f"{title}.{name}: {cure}"
