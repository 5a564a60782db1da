"""errstate and seterr report what NumPy reports, and cost nothing by default."""

import pickle
import sys
import warnings

import numpy as np
import pytest
from support import assert_same, counted, run_python

import gpuarr as ga
from gpuarr._float_errors import _checks

ORDINARY = [1.0, 2.5, -3.0, 4.0]
DATA = {
    "ordinary": ORDINARY,
    "zero": [0.0, *ORDINARY],
    "huge": [1e308, 1e308, 900.0, 2.0],
    "tiny": [1e-300, 1e-200, 1e-310, -900.0],
    "infinite": [np.inf, -np.inf, 1.0, 2.0],
    "nan": [np.nan, *ORDINARY],
}
SNIPPETS = """
    1 / a; a / a; a * a; a - a[::-1]; a ** 0.5; a ** a; a % 0; a // 0; divmod(a, a); a < 1; -a
    xp.exp(a); xp.log(a); xp.sqrt(a); xp.sin(a); np.exp(a); np.log(a); xp.arccos(a[0])
    xp.log(a, where=a > 0, out=xp.zeros(len(a))); xp.divide(1, a, where=a != 0, out=a)
    a.__imul__(a); a.__itruediv__(a); xp.multiply(a, 1e30, out=xp.ones(len(a), "f4"))
    1 / (a * 1j); xp.ones(2, "f4") * 1e300; xp.divide(a[:, None], a); xp.divide([1.0], 0)
    a.sum(); xp.sum(a); np.sum(a); a.prod(); a.max(); a.mean(); np.mean(a); xp.var(a); a.std()
    a.cumsum(); xp.cumprod(a); xp.diff(a); xp.nansum(a); xp.linalg.norm(a, 1); xp.outer(a, a)
    xp.add.reduce(a); np.multiply.accumulate(a); xp.divide.outer(a, a); xp.divide.at(a, [0], 0)
    a.astype("f4"); a.astype("i4"); a.astype(bool); xp.asarray(a, "f2"); xp.array(a, "i8")
    xp.zeros(len(a), "f4").__setitem__(..., a); xp.copyto(xp.zeros(len(a), "f2"), a)
    xp.sort(a); xp.where(a > 0, a, 0); xp.nan_to_num(a); xp.unique(a); xp.clip(a, 0, 1)
    xp.arange(3) // 0; 5 % xp.arange(3); xp.arange(3) // 2; xp.full(2, -128, "i1") // -1
    xp.full(2, 100, "i1") * 2; xp.full(2, 100, "i1")[0] * 2; xp.floor_divide.outer([1], [0])
    +xp.arange(2)[0]; xp.floor_divide(xp.arange(2), 0, out=xp.ones(2)); xp.polyadd(a, a)
    xp.divide(1, a, out=xp.arange(len(a)), casting="unsafe"); xp.concatenate([a, a], dtype="f4")
    xp.stack([a, a], dtype="f2"); xp.put(xp.zeros(2, "f4"), [0, 1], a[:2])
"""


def reported(xp, code, values, **modes):
    """The kinds of error that a snippet's callback hears of."""
    heard = set()
    a = xp.asarray(np.array(values))
    with xp.errstate(call=lambda kind, flag: heard.add(kind), **modes):
        eval(code, {"xp": xp, "np": np, "a": a})
    return heard


@pytest.mark.parametrize("code", SNIPPETS.strip().replace("\n", ";").split(";"))
def test_the_callback_hears_what_numpys_does(code):
    for name, values in DATA.items():
        modes = {"all": "call", "under": "call" if name == "tiny" else "ignore"}
        if name == "tiny" and any(word in code for word in ("var", "std", "sin")):
            continue  # an underflow on the way leaves no trace
        got, want = (reported(xp, code.strip(), values, **modes) for xp in (ga, np))
        assert got == want, name


@pytest.mark.standin
@pytest.mark.parametrize("errstate", [ga.errstate, np.errstate])
def test_raise(errstate):
    x = ga.asarray([1.0, 0.0])
    with errstate(divide="raise"):
        assert_same(x + 1, np.array([2.0, 1.0]))
        with pytest.raises(FloatingPointError, match="divide by zero encountered in divide"):
            1 / x
        with errstate(divide="ignore"):
            assert_same(1 / x, np.array([1.0, np.inf]))


def test_the_modules_that_pass_calls_on_exist():
    assert sys.modules.keys() >= _checks._PASSING_ON


def test_only_a_warning_that_was_asked_for_is_given():
    x = ga.asarray([1.0, 0.0])
    for errstate, modes in ((ga.errstate, {"divide": "warn"}), (np.errstate, {"all": "warn"})):
        with errstate(**modes), pytest.warns(RuntimeWarning, match="divide by zero"):
            1 / x
    with counted() as count, warnings.catch_warnings(action="error"):
        results = [1 / x]
        with ga.errstate(over="ignore"):
            results.append(1 / x)
            ga.seterr(**ga.seterr(all="raise"))
            results.append(1 / x)
    assert count["launches"] == 0


def test_reporting_functions_pickle():
    for function in (ga.mean, ga.around, ga.linalg.norm, ga.ndarray.mean, ga.ufunc.reduce):
        assert pickle.loads(pickle.dumps(function)) is function


def test_errstate_decorates():
    @ga.errstate(invalid="raise")
    def root(x):
        return ga.sqrt(x)

    for _ in range(2):
        with pytest.raises(FloatingPointError):
            root(ga.asarray([-1.0]))
    assert ga.geterr() == np.geterr() != {}
    assert ga.isnan(ga.sqrt(ga.asarray([-1.0])))


def test_only_the_suspects_come_to_the_host():
    x = ga.arange(100_000.0)
    with counted() as count, ga.errstate(all="raise"):
        (ga.exp(-x / 1e5) * x).sum()
        with pytest.raises(FloatingPointError):
            ga.log(x)
    assert count["bytes_downloaded"] < 1000


def test_a_result_that_can_hold_no_error_is_not_searched():
    x = ga.arange(1_000_000)
    with ga.errstate(all="raise"):
        differences = x[:, None] - x
    assert differences[3, 1] == 2


def test_our_own_discarded_values_are_not_reported():
    x = ga.asarray([0.0, 0.5, 1.0])
    with ga.errstate(all="raise"):
        assert_same(ga.special.xlogy(x, x)[0], np.float64(0))
        assert ga.random.default_rng(0).standard_gamma(x).shape == (3,)


def test_a_graph_refuses_to_ignore_errors():
    x = ga.ones(2)
    graph = ga.capture(lambda v: 1 / v, x)
    with ga.errstate(divide="raise"):
        for call in (lambda: ga.capture(lambda v: 1 / v, x), lambda: graph(x)):
            with pytest.raises(ValueError, match="errstate"):
                call()


def test_the_package_loads_without_numpys_newer_functions():
    code = """
import numpy as np
for name in ("cumulative_prod", "cumulative_sum", "matvec", "vecmat"):
    vars(np).pop(name, None)
import gpuarr as ga
assert ga.cumulative_sum(ga.ones(2, device="cpu")).tolist() == [1, 2]
"""
    process = run_python(code)
    assert process.returncode == 0, process.stderr
