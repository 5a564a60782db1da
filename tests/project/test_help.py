"""Every public function, class and member has what help() and editors show."""

import inspect
import pydoc
import warnings
from types import ModuleType

import numpy as np
import pytest

import gpuarr as ga


def is_ours(value):
    home = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", "")
    return (home or "").partition(".")[0] == "gpuarr"


def is_numpys(function):
    home = getattr(inspect.unwrap(function), "__module__", "")
    return home is None or home.startswith("numpy")


def members(cls):
    inherited = (base for base in cls.__mro__ if is_ours(base))
    names = {name for base in inherited for name in vars(base) if not name.startswith("_")}
    return {name: getattr(cls, name) for name in sorted(names)}


def public_objects(module):
    """Yields the dotted name and the value of all that a module offers, at any depth."""
    yield module.__name__, module
    for name in (name for name in dir(module) if not name.startswith("_")):
        value, path = getattr(module, name), f"{module.__name__}.{name}"
        if isinstance(value, ModuleType):
            if is_ours(value):
                yield from public_objects(value)
        elif isinstance(value, type):
            if is_ours(value):
                yield path, value
                yield from ((f"{path}.{key}", each) for key, each in members(value).items())
        elif callable(value) and not is_numpys(value):
            yield path, value


@pytest.fixture(scope="module")
def public():
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # NumPy's names
        found = dict(public_objects(ga))
    samples = "sum add ndarray.reshape ufunc.at linalg.svd random.Generator.normal special.erf"
    assert {f"gpuarr.{name}" for name in samples.split()} <= set(found)
    # NumPy's own objects, which pass through, are for NumPy to describe.
    return {
        path: value
        for path, value in found.items()
        if not path.startswith("gpuarr.testing.") and not isinstance(value, np.ufunc)
    }


def has_signature(function):
    try:
        parameters = inspect.signature(function).parameters
    except (TypeError, ValueError):
        return False
    return [name for name in parameters if name != "self"] != ["args", "kwargs"]


def test_everything_public_has_a_docstring(public):
    described = {
        path: value
        for path, value in public.items()
        if callable(value) or inspect.ismodule(value) or inspect.isdatadescriptor(value)
    }
    assert [path for path, value in described.items() if not pydoc.getdoc(value)] == []


def test_every_public_function_has_a_signature(public):
    functions = {
        path: value
        for path, value in public.items()
        if callable(value) and not (isinstance(value, type) and issubclass(value, Exception))
    }
    assert [path for path, value in functions.items() if not has_signature(value)] == []


@pytest.mark.parametrize("function", [ga.exp, ga.add])
def test_a_ufunc_takes_what_its_help_says(function):
    signature = inspect.signature(function)
    assert f"{function.__name__}{signature}" in pydoc.render_doc(function)
    operands = [ga.zeros(2)] * function.nin
    call = signature.bind(*operands)
    call.apply_defaults()
    assert function(*call.args, **call.kwargs).tolist() == function(*operands).tolist()
