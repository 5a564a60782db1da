"""Runs a snippet on NumPy and on gpuarr, and compares all that a user could see.

A snippet is statements, of which the last may be an expression. It sees the module as `xp`, NumPy
as `np`, and each keyword argument: a NumPy array as a fresh array of that module's, all else as is.
"""

import ast
import warnings

import numpy as np
import pytest
from support import assert_same

import gpuarr as ga

# Arrays under 16384 elements take a simpler kernel. These sizes do not, and leave a ragged end.
LARGE = 100_003


def on_standin(*values):
    """A parameter set that is also worth running on the stand-in driver."""
    return pytest.param(*values, marks=pytest.mark.standin)


def run(xp, code, inputs):
    """The snippet's value, and the arrays that it was given."""
    arrays = {name: xp.array(x) for name, x in inputs.items() if isinstance(x, np.ndarray)}
    names = {"xp": xp, "np": np, **inputs, **arrays}
    tree = ast.parse(code)
    last = tree.body.pop().value if isinstance(tree.body[-1], ast.Expr) else None
    with np.errstate(all="ignore"):
        exec(compile(tree, code, "exec"), names)
        return last and eval(compile(ast.Expression(last), code, "eval"), names), arrays


def steps(array):
    """The strides that mean something."""
    return [s for s, n in zip(array.strides, array.shape, strict=True) if n > 1 and array.size]


def assert_same_kind(got, want):
    """A real scalar for NumPy's scalar, and an array for its array."""
    assert not getattr(got, "_is_scalar", False), "a lazy scalar has got out"
    assert isinstance(got, np.generic if isinstance(want, np.generic) else ga.ndarray)


def assert_alike(got, want, compare):
    """`compare` judges the values; with None, nothing is evaluated."""
    if isinstance(want, tuple | list):
        assert type(got) is type(want)
        for got_item, want_item in zip(got, want, strict=True):
            assert_alike(got_item, want_item, compare)
    elif isinstance(want, np.ndarray | np.generic):
        assert_same_kind(got, want)
        assert (got.shape, got.dtype) == (want.shape, want.dtype)
        assert steps(got) == steps(want)
        if compare:
            compare(ga.asnumpy(got), np.asarray(want))
    else:
        assert (type(got), got) == (type(want), want)


def agree(code, compare=assert_same, **inputs):
    """Both give the same result, and leave their inputs the same."""
    want, wanted_arrays = run(np, code, inputs)
    got, arrays = run(ga, code, inputs)
    assert_alike(got, want, compare)
    assert_alike(list(arrays.values()), list(wanted_arrays.values()), compare)


def public_type(error):
    return next(
        kind for kind in type(error).__mro__ if not kind.__name__.startswith(("_", "UFunc"))
    )


def both_raise(code, **inputs):
    """gpuarr raises NumPy's type of exception, at the call. Returns the message."""
    with pytest.raises(Exception) as wanted:
        run(np, code, inputs)
    assert not isinstance(wanted.value, NameError | SyntaxError), "the snippet is broken"
    with pytest.raises(public_type(wanted.value)) as caught:
        run(ga, code, inputs)
    return str(caught.value)


def agree_or_raise(code, compare=assert_same, **inputs):
    """For tables over dtypes, of which NumPy refuses some entries."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", np.exceptions.ComplexWarning)
        try:
            run(np, code, inputs)
            refused = False
        except (TypeError, ValueError, OverflowError):
            refused = True
        try:
            both_raise(code, **inputs) if refused else agree(code, compare, **inputs)
        except BaseException as error:
            given = {name: getattr(x, "dtype", x) for name, x in inputs.items()}
            error.add_note(f"in `{code}` with {given}")
            raise
