"""gpuarr.scipy.special: accuracy by mpmath; special values, dtypes and keywords by SciPy."""

import math
import pickle

import numpy as np
import pytest
from nvrtc_checks import assert_compiles
from oracle import LARGE, on_standin
from scipy import special as theirs
from scipy_oracle import check, check_refusal
from special_bounds import CASES, exact_values, worst_error
from support import DTYPES, assert_close, assert_same, budgets, counted, run_python, sample

import gpuarr as ga
from gpuarr.scipy import special

inf, nan = np.inf, np.nan
UFUNCS = sorted([*CASES, "cbrt", "exp2", "expm1", "gammasgn", "log1p"])
IN_CI = "betaln", "betainc", "erfcinv", "gammaincc", "jv", "k1", "psi"
HOST = np.linspace(0.25, 9, 12)


@pytest.mark.parametrize("name", [on_standin(x) if x in IN_CI else x for x in CASES])
def test_accuracy(name):
    is_slow_in_mpmath = name[:2] in ("k0", "k1", "y0", "y1", "yn")
    error, place = worst_error(name, *exact_values(name, "f8", 16 if is_slow_in_mpmath else 120))
    assert error <= CASES[name].ulps, place


@pytest.mark.parametrize("name", "betainc entr huber j1 log_expit ndtri xlog1py".split())
def test_accuracy_in_float32(name):
    error, place = worst_error(name, *exact_values(name, "f4", 40))
    assert error <= 10, place


def assert_alike(got, want, tolerance=1e-11):
    assert got.dtype == want.dtype
    np.testing.assert_allclose(got.get(), want, rtol=tolerance)
    assert_same(np.signbit(got.get()[want == 0]), np.signbit(want[want == 0]))


@pytest.mark.parametrize("name", UFUNCS)
def test_poles_infinities_zeros_and_values_outside_the_domain(name):
    values = [0, -0.0, 0.25, 0.5, 1, -1, 2, -3, -0.5, -2.5, 5.5, 1e3, inf, -inf, nan]
    count = getattr(theirs, name).nin
    first = [0.0, 1, -1, 2, -3] if name in ("jv", "yn") else values
    operands = np.meshgrid(first, *[values] * (count - 1))
    if name == "binom":  # SciPy's zeros have either sign
        operands = [x[theirs.binom(*operands) != 0] for x in operands]
    with np.errstate(all="ignore"):
        want = getattr(theirs, name)(*operands)
    assert_alike(getattr(special, name)(*map(ga.array, operands)), want)


def test_whole_results_are_exact():
    check("special.gamma", np.arange(1.0, 24))
    check("special.exp10", np.arange(20.0))
    want = [[math.comb(n, k) for k in range(50)] for n in range(50)]
    assert special.binom(ga.arange(50)[:, None], ga.arange(50)).tolist() == want


def test_large_parameters_near_the_mean():
    a, spread = 10.0 ** np.arange(3, 16, 2)[:, None], np.linspace(-3, 3, 7)
    assert_alike(
        special.gammaincc(ga.array(a), a + spread * a**0.5),
        theirs.gammaincc(a, a + spread * a**0.5),
    )
    assert_alike(special.betainc(ga.array(a), a, 0.5), np.full(a.shape, 0.5), 1e-14)
    x = (1.6 + np.linspace(-0.1, 0.1, 5)) / (1e6 + 2.6)  # where the methods meet
    assert_alike(special.betaincc(0.6, 1e6, ga.array(x)), theirs.betaincc(0.6, 1e6, x), 1e-13)


@pytest.mark.parametrize("name", ["xlogy", "xlog1py", "huber", "rel_entr"])
def test_a_number_as_either_operand(name):
    values = np.array([0, -1, -2, 0.5, inf, nan])
    for number in values.tolist():
        ours, reference = getattr(special, name), getattr(theirs, name)
        assert_alike(ours(number, ga.array(values)), reference(number, values))
        assert_alike(ours(ga.array(values), number), reference(values, number))


def test_dtypes_are_scipys():
    reals = [np.ones(2, dtype) for dtype in DTYPES if dtype.kind != "c"]
    for name in UFUNCS:
        ours, reference = getattr(special, name), getattr(theirs, name)
        for x in reals:
            others = [x, True, 1, 1.0, np.float32(1), np.ones(2, "f4"), [1, 1]]
            for other in others if ours.nin > 1 and name not in ("jv", "yn") else [1]:
                first = [other] * (ours.nin - 1)
                assert ours(*first, ga.array(x)).dtype == reference(*first, x).dtype, (
                    name,
                    x,
                    other,
                )


def test_scalars_and_shapes():
    assert isinstance(special.gamma(5), np.float64)
    assert isinstance(special.gamma(ga.array(5.0)), np.float64)
    assert special.gamma(ga.array([2.0, 3]).sum()) == special.gamma(5.0) == 24
    check("special.beta", HOST[:, None], HOST[::-2], ulps=200)
    check("special.j0", np.ones((0, 3)))
    assert special.j0(ga.ones((3, 4), order="F")).flags.f_contiguous


@pytest.mark.parametrize("home", [special, theirs], ids=["ours", "by dispatch"])
def test_keywords(home):
    x, want = ga.array(HOST), theirs.i1(HOST)
    with counted() as growth:
        out = ga.zeros((2, 12), "f4")
        assert home.i1(x, out) is out
        assert_close(out, np.tile(want, (2, 1)).astype("f4"))
        out = ga.zeros(12)
        assert home.i1(HOST, out=(out,), where=x > 3) is out
        assert_close(out, np.where(HOST > 3, want, 0))
        assert_close(home.i1(x, dtype="f4"), theirs.i1(HOST, dtype="f4"))
        host = np.zeros(12)
        assert home.i1(x, out=host) is host
        assert_close(host, want)
        home.i1(x[::-1], out=x)
        assert_close(x, want[::-1])
    assert growth["fallbacks"] == 0


def test_bad_calls():
    check_refusal("special.j0", HOST, HOST, HOST)
    check_refusal("special.beta", HOST)
    check_refusal("special.beta", HOST, HOST[1:])
    check_refusal("special.j0", HOST * 1j)
    check_refusal("special.beta", HOST, "text")
    check_refusal("special.beta", HOST, None)
    check_refusal("special.j0", HOST, HOST, out=HOST)
    check_refusal("special.j0", HOST, out=np.zeros(3))
    check_refusal("special.j0", HOST, dtype=int)
    check_refusal("special.j0", HOST, dtype="f4", casting="safe")
    check_refusal("special.j0", HOST, colour=1)
    with pytest.raises(TypeError, match="int64"):
        special.j0(ga.array(HOST), out=ga.zeros(12, int))


@pytest.mark.parametrize("home", [special, theirs], ids=["ours", "by dispatch"])
def test_what_is_left_to_scipy(home):
    x = ga.array(HOST)
    calls = [("gamma", HOST * 1j), ("jv", 0.5, HOST), ("jv", HOST, 2), ("jv", 1001, HOST * 200)]
    for name, *operands in [*calls, ("xlogy", 1j, HOST), ("dawsn", HOST)]:
        got = getattr(home, name)(*(ga.array(v) if np.ndim(v) else v for v in operands))
        assert got.device == x.device
        assert_same(got, getattr(theirs, name)(*operands))
    assert_same(home.beta.outer(x, x), theirs.beta.outer(HOST, HOST))
    masked = np.ma.masked_less(HOST, 2)
    assert_same(home.beta(x, masked).mask, masked.mask)
    with pytest.warns(ga.HostFallbackWarning, match="special.jv"):
        home.jv(0.5, ga.ones(2**16 + 1))


@pytest.mark.parametrize("home", [special, theirs], ids=["ours", "by dispatch"])
def test_scipys_errstate(home):
    poles = ga.zeros(3)
    with special.errstate(singular="raise"), pytest.raises(special.SpecialFunctionError):
        home.gammaln(poles)
    with special.errstate(all="warn"), pytest.warns(special.SpecialFunctionWarning):
        home.betainc(-1, 1, poles, out=poles)
    assert ga.isnan(poles).all()


@pytest.mark.parametrize("x", [0.3, 2, 1j, np.float32(0.3), HOST], ids=lambda x: type(x).__name__)
def test_numbers_and_short_host_arrays_go_straight_to_scipy(x):
    with counted() as growth:
        got = special.gamma(x)
    assert (growth["fallbacks"], growth["launches"]) == (0, 0)
    assert got.device == ga.default_device()
    assert isinstance(got, ga.ndarray if np.ndim(x) else type(theirs.gamma(x)))
    assert_same(got, theirs.gamma(x))


def test_steps_of_a_formula_report_no_errors():
    zeros = ga.zeros(3)
    with ga.errstate(all="raise"):
        assert special.entr(zeros).tolist() == special.xlogy(zeros, zeros).tolist() == [0] * 3


@pytest.mark.gpu
@pytest.mark.standin
@pytest.mark.on_device
def test_an_op_that_no_general_kernel_has_waits_for_its_own():
    with budgets(general_launches=2**30):
        assert_alike(special.y0(ga.array(HOST)), theirs.y0(HOST))


def test_a_subclass_keeps_its_class():
    class Marked(ga.ndarray):
        pass

    assert type(special.j0(ga.array(HOST).view(Marked))) is Marked


def test_attributes():
    assert (special.jn, special.digamma) == (special.jv, special.psi)
    assert (special.betainc.nin, special.betainc.types) == (3, theirs.betainc.types)
    assert special.j1.__doc__ == theirs.j1.__doc__
    for function in special.j1, special.digamma, special.softmax:
        assert pickle.loads(pickle.dumps(function)) is function


@pytest.mark.on_device
@pytest.mark.parametrize("home", [special, theirs], ids=["ours", "by dispatch"])
def test_a_density_is_one_kernel(home):
    def density(xp, s, a, b):
        return xp.exp(s.xlogy(a - 1, 0.3) + s.xlog1py(b - 1, -0.3) - s.betaln(a, b))

    host = abs(sample((2, LARGE), "f8")) + 0.5
    a, b = (ga.wait(ga.array(row)) for row in host)
    with counted() as growth:
        got = ga.wait(density(ga, home, a, b))
    assert (growth["launches"], growth["bytes_downloaded"]) == (1, 0)
    assert_alike(got, density(np, theirs, *host))


@pytest.mark.standin
def test_beside_draws_in_one_kernel():
    draws = ga.wait(ga.random.default_rng(1).normal(size=LARGE)).get()
    got = special.i0e(ga.random.default_rng(1).normal(size=LARGE))
    assert_alike(got, theirs.i0e(draws))


@pytest.mark.usefixtures("composed")
def test_functions_that_are_no_ufuncs():
    for name in "logsumexp", "softmax", "log_softmax", "sinc":
        check(f"special.{name}", HOST, ulps=16)
    check("special.multigammaln", HOST + 2, 4, ulps=16)
    check_refusal("special.multigammaln", HOST, 4)


def test_with_scipys_array_api_dispatch():
    code = "import gpuarr.scipy.special as s, gpuarr as ga; print(s.gamma(ga.array([4.0])))"
    done = run_python(code, {"SCIPY_ARRAY_API": "1"})
    assert done.stdout == "[6.]\n", done.stderr


@pytest.mark.toolkit
def test_the_real_compiler_takes_every_op():
    names = "beta binom gammaincc jn yn kl_div pseudo_huber rel_entr".split()
    calls = [f"{name}(x[0], x[1])" for name in names] + ["betainc(x[0], x[1], x[2])"]
    calls += [f"{name}(x[0])" for name in "erfcinv gammasgn i1 k1e log_ndtr psi".split()]
    source = f"""#include "ops.cuh"
        #include "ops_special_rare.cuh"
        #include "ops_random.cuh"
        __global__ void run(double *x) {{ *x = ga::op::{" + ga::op::".join(calls)}; }}"""
    assert_compiles({"special": source}, "75")
