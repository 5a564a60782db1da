"""The bounds on the errors of gpuarr.scipy.special, and the points at which mpmath checks them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from mpmath import mp

import gpuarr as ga
from gpuarr.scipy import special


class Case(NamedTuple):
    exact: Callable
    draw: Callable  # operands, from a `Points`
    ulps: int = 10
    scale: Callable = lambda size, *operands: size  # what the ulps are those of


class Points:
    def __init__(self, count):
        self.count, self.rng = count, np.random.default_rng(0)

    def even(self, *edges):
        """As many between each two edges."""
        parts = self.rng.integers(len(edges) - 1, size=self.count)
        return self.rng.uniform(np.take(edges, parts), np.take(edges, parts + 1))

    def wide(self, *exponents):
        return 10 ** self.even(*exponents)

    def signed(self, *exponents):
        return self.wide(*exponents) * self.rng.choice([-1, 1], self.count)

    def either(self, *choices):
        return np.choose(self.rng.integers(len(choices), size=self.count), choices)


def with_logarithm(size, *operands):
    return size * (1 + abs(np.log(size)))


def at_least_one(size, *operands):
    return np.maximum(size, 1)


def of_waves(size, *operands):
    """Where a Bessel function oscillates, its amplitude."""
    order, x = abs(operands[0]) if len(operands) > 1 else 0, abs(operands[-1])
    amplitude = np.where(x > order + 0.5, 0.8 / np.sqrt(x), 0)
    return np.maximum(size, amplitude) * (1 + order / 4)


def of_normal_tail(side):
    return lambda size, x: size * (1 + np.maximum(side * x, 0) ** 2 / 4)


def among_zeros(edge):
    return lambda size, x: size + 4 * (x < edge)


def inverse_erfc(y):
    tail = min(y, 2 - y)
    root = mp.findroot(lambda x: mp.log(mp.erfc(x) / tail), mp.sqrt(-mp.log(tail)))
    return root if y < 1 else -root


def hypergeometric(upper, lower, x):
    """With 1 as another upper parameter. All terms are positive."""
    return mp.hyper([1, *upper], [lower], x, maxterms=10**6)


def gamma_tails(a, x):
    if x > a + 1:
        upper = mp.gammainc(a, x, regularized=True)
        return 1 - upper, upper
    lower = x**a * mp.exp(-x) * mp.rgamma(a + 1) * hypergeometric([], a + 1, x)
    return lower, 1 - lower


def beta_tails(a, b, x):
    if x > (a + 1) / (a + b + 2):
        return beta_tails(b, a, mp.fsub(1, x, exact=True))[::-1]
    lead = mp.exp(a * mp.log(x) + b * mp.log1p(-x)) / (a * mp.beta(a, b))
    lower = lead * hypergeometric([a + b], a + 1, x)
    return lower, 1 - lower


def draw_gamma_tails(p):
    a = p.wide(-12, -1, 1, 2, 2.5, 5).round(14)
    near = abs(a + np.sqrt(a) * p.even(-20, -3, 3, 20))
    return np.where(a > 300, a.round(), a), p.either(
        near, near, np.minimum(p.wide(-9, -1, 1, 2.5), 9 * a + 30)
    )


def draw_beta_tails(p):
    a, b = p.wide(-9, -1, 1, 2, 3), p.wide(-9, -1, 1, 2, 3)
    odds = (a + 1) / (b + 1) * np.exp(p.even(-15, -2, 2, 15) * np.sqrt(1 / (a + 1) + 1 / (b + 1)))
    return a, b, p.either(odds / (1 + odds), (a + 1) / (a + b + 2) * (1 + p.signed(-9, -3.5)))


def draw_gamma(p):
    return [p.either(p.even(-170, -24, -3, 3, 24, 171), p.even(-24, 24), p.signed(-30, 0))]


def draw_beta(p):
    return [p.either(p.wide(-20, -1, 1, 2, 9), p.even(0, 2, 30), p.even(-30, 0, 30)) for _ in "ab"]


def draw_unit(p):
    return p.either(p.wide(-300, -20, 0), p.even(0, 1), 1 - p.wide(-7, 0), 0.5 + p.signed(-9, -1))


def draw_wave(p):
    return [p.either(p.even(0, 3, 8, 30), p.even(0, 3, 8, 30), p.wide(-30, 0, 3, 15))]


def draw_orders(p):
    order = p.even(-9, 9, 30, 100).round()
    return order, p.either(p.even(0, 10, 200), (abs(order) + 1) * p.even(0.5, 1.5))


def draw_modified(p):
    return [p.either(p.even(0, 1, 10, 30), p.wide(-30, 0, 2.8))]


def draw_ratios(p):
    x = p.wide(-30, -1, 1, 30)
    return x, x * p.either(p.wide(-5, -1, 1, 5), 1 + p.signed(-7, -0.3))


def draw_line(p):
    return [p.either(p.even(-700, -30, -3, 3, 30, 700), p.signed(-30, 0))]


def draw_normal(p):
    return [p.either(p.even(-37, -5, -1, 1, 5, 37), p.signed(-30, 0))]


def bessel_case(function, order, draw, growth=0, **options):
    return Case(lambda x: function(order, x) * mp.exp(growth * x), draw, 16, **options)


CASES = {
    "gamma": Case(mp.gamma, draw_gamma, 16),
    "rgamma": Case(mp.rgamma, draw_gamma, 16),
    "gammaln": Case(lambda x: mp.loggamma(x).real, draw_gamma, 10, among_zeros(-2)),
    "loggamma": Case(mp.loggamma, lambda p: [p.wide(-30, -1, 1, 30)]),
    "psi": Case(mp.digamma, draw_gamma, 10, among_zeros(-1)),
    "beta": Case(mp.beta, draw_beta, 32, with_logarithm),
    "betaln": Case(lambda a, b: mp.log(abs(mp.beta(a, b))), draw_beta, 32, at_least_one),
    "binom": Case(
        lambda n, k: mp.nan if n < 0 and mp.isint(n) else mp.binomial(n, k),
        lambda p: [p.even(-30, 0, 30, 300).round(1), (p.even(-9, 40, 200) * 4).round() / 4],
        32,
        with_logarithm,
    ),
    "gammainc": Case(lambda *v: gamma_tails(*v)[0], draw_gamma_tails, 32, with_logarithm),
    "gammaincc": Case(lambda *v: gamma_tails(*v)[1], draw_gamma_tails, 32, with_logarithm),
    "betainc": Case(lambda *v: beta_tails(*v)[0], draw_beta_tails, 32, with_logarithm),
    "betaincc": Case(lambda *v: beta_tails(*v)[1], draw_beta_tails, 32, with_logarithm),
    "erf": Case(mp.erf, draw_normal),
    "erfc": Case(mp.erfc, draw_normal),
    "erfcx": Case(
        lambda x: mp.exp(x * x) * mp.erfc(x),
        lambda p: [p.either(p.even(-26, -2, 2, 26, 40), p.wide(-9, 9))],
        16,
    ),
    "erfinv": Case(mp.erfinv, lambda p: [draw_unit(p)]),
    "erfcinv": Case(inverse_erfc, lambda p: [2 * draw_unit(p)], 16),
    "ndtr": Case(mp.ncdf, draw_normal, 10, of_normal_tail(-1)),
    "ndtri": Case(lambda p: -mp.sqrt(2) * inverse_erfc(2 * p), lambda p: [draw_unit(p)], 16),
    "log_ndtr": Case(
        lambda x: mp.log(mp.ncdf(x)) if x < 0 else mp.log1p(-mp.ncdf(-x)),
        draw_normal,
        16,
        of_normal_tail(1),
    ),
    "jv": Case(mp.besselj, draw_orders, 16, of_waves),
    "yn": Case(mp.bessely, draw_orders, 16, of_waves),
    "entr": Case(lambda x: -x * mp.log(x), lambda p: [p.wide(-30, -1, 1, 30)]),
    "rel_entr": Case(lambda x, y: x * mp.log(x / y), draw_ratios),
    "kl_div": Case(lambda x, y: x * mp.log(x / y) - x + y, draw_ratios, 16),
    "xlogy": Case(lambda x, y: x * mp.log(y), draw_ratios),
    "xlog1py": Case(lambda x, y: x * mp.log1p(y), draw_ratios),
    "huber": Case(lambda d, r: r * r / 2 if r <= d else d * (r - d / 2), draw_ratios),
    "pseudo_huber": Case(lambda d, r: d * (mp.hypot(d, r) - d), draw_ratios),
    "expit": Case(mp.sigmoid, draw_line),
    "logit": Case(lambda p: mp.log(p / (1 - p)), lambda p: [draw_unit(p)]),
    "log_expit": Case(lambda x: -mp.log1p(mp.exp(-x)), draw_line),
    "exprel": Case(lambda x: mp.expm1(x) / x, draw_line),
    "exp10": Case(lambda x: 10**x, draw_normal),
}
for n in 0, 1:
    CASES[f"j{n}"] = bessel_case(mp.besselj, n, draw_wave, scale=of_waves)
    CASES[f"y{n}"] = bessel_case(mp.bessely, n, draw_wave, scale=of_waves)
    for letter, function, growth in ("i", mp.besseli, -1), ("k", mp.besselk, 1):
        CASES[f"{letter}{n}"] = bessel_case(function, n, draw_modified)
        CASES[f"{letter}{n}e"] = bessel_case(function, n, draw_modified, growth)


def exact_values(name, dtype, count):
    """Operands and results, where all of those are normal numbers."""
    limits = np.finfo(dtype)
    with np.errstate(all="ignore"), mp.workdps(40):
        operands = np.array(CASES[name].draw(Points(count)), dtype)
        operands = operands[:, (np.isfinite(operands) & (operands != 0) & (operands != 1)).all(0)]
        want = np.array([_exactly(name, point) for point in operands.T.tolist()])
    is_normal = (abs(want) > limits.tiny) & (abs(want) < limits.max)
    return operands[:, is_normal], want[is_normal]


def _exactly(name, point):
    try:
        return float(CASES[name].exact(*map(mp.mpf, point)))
    except ValueError:  # a pole
        return np.nan


def worst_error(name, operands, want):
    """In the units of its bound, and where it is."""
    got = getattr(special, name)(*map(ga.array, operands)).get()
    assert got.dtype == operands.dtype
    scale = CASES[name].scale(abs(want), *operands.astype(float))
    ulps = abs(got - want) / np.ldexp(float(np.finfo(got.dtype).eps), np.frexp(scale)[1] - 1)
    return ulps.max(), operands[:, ulps.argmax()].tolist()
