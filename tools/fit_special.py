"""Writes src/core/special_fits.h: polynomials fitted with mpmath, and a rule of quadrature.

Each polynomial interpolates its function at Chebyshev's points, and is cut where the rest of its
series falls below float64's rounding. It needs clang-format.
"""

import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from mpmath import mp

TARGET = Path(__file__).parents[1] / "src" / "core" / "special_fits.h"
POINTS = 40
GAUSS_POINTS = 32
TOLERANCE = 2.0**-55

Function = Callable[[Any], Any]


class Fit(NamedTuple):
    name: str
    meaning: str
    function: Function
    low: float
    high: float
    origin: float = 0  # the polynomial is in the distance from this
    scale: float = 0  # what an error is measured against, if not the function's least magnitude


def chebyshev_series(fit: Fit) -> list[Any]:
    middle, radius = mp.mpf(fit.high + fit.low) / 2, mp.mpf(fit.high - fit.low) / 2
    angles = [mp.pi * (2 * i + 1) / (2 * POINTS) for i in range(POINTS)]
    values = [fit.function(middle + radius * mp.cos(angle)) for angle in angles]
    series = [
        mp.fdot(values, [mp.cos(k * angle) for angle in angles]) * (2 if k else 1) / POINTS
        for k in range(POINTS)
    ]
    allowed = TOLERANCE * (fit.scale or min(map(abs, values)))
    count = next(k for k in range(POINTS - 2) if mp.fsum(series[k:], absolute=True) < allowed)
    return series[:count]


def coefficients(fit: Fit) -> list[float]:
    """Of the powers of the distance from the origin, the highest first."""
    series = chebyshev_series(fit)
    slope = 2 / mp.mpf(fit.high - fit.low)
    offset = (fit.origin - fit.low) * slope - 1
    total = [mp.zero] * len(series)
    before, basis = [offset, slope, *total], [mp.one, mp.zero, *total]  # T(-1) is T(1)
    for weight in series:
        total = [old + weight * term for old, term in zip(total, basis, strict=False)]
        terms = zip(basis, [0, *basis], before, strict=False)
        before, basis = basis, [2 * (offset * own + slope * up) - old for own, up, old in terms]
    return [float(value) for value in reversed(total)]


def of_root(function: Function) -> Function:
    return lambda square: function(mp.sqrt(square))


def oscillating_fits(n: int) -> Iterator[Fit]:
    def j(x: Any) -> Any:
        return mp.besselj(n, x)

    def y(x: Any) -> Any:
        return mp.bessely(n, x)

    def slow_part(square: Any) -> Any:
        x = 1 / mp.sqrt(square)
        return mp.mpc(j(x), y(x)) * mp.expj((2 * n + 1) * mp.pi / 4 - x) * mp.sqrt(mp.pi * x / 2)

    def j_near(x: Any) -> Any:
        return (j(x) / x**n - mp.mpf(2) ** -n) / x**2

    def y_near(x: Any) -> Any:
        return (y(x) - 2 / mp.pi * (mp.log(x) * j(x) - n / x)) / x**n

    over, first, pole = (" / x", "1/2", " - 1 / x") if n else ("", "1", "")
    rest = f"(Y{n}(x) - 2 / pi (log(x) J{n}(x){pole})){over}, of x^2"
    yield Fit(f"j{n}_near", f"(J{n}(x){over} - {first}) / x^2, of x^2", of_root(j_near), 0, 9, 4.5)
    yield Fit(f"y{n}_near", rest, of_root(y_near), 0, 9, 4.5, 0.1)
    yield Fit(f"j{n}_middle", f"J{n}(x)", j, 3, 8, 5.5, 0.3)
    yield Fit(f"y{n}_middle", f"Y{n}(x)", y, 3, 8, 5.5, 0.3)
    yield Fit(f"p{n}", f"Hankel's P{n}(x), of 1 / x^2", lambda s: slow_part(s).real, 0, 1 / 64)
    yield Fit(
        f"q{n}",
        f"x times Hankel's Q{n}(x), of 1 / x^2",
        lambda s: slow_part(s).imag / mp.sqrt(s),
        *(0, 1 / 64, 0, 8),
    )


def modified_fits(n: int) -> Iterator[Fit]:
    def i_near(x: Any) -> Any:
        return (mp.besseli(n, x) / x**n - mp.mpf(2) ** -n) / x**2

    def i_far(inverse: Any) -> Any:
        return mp.besseli(n, 1 / inverse) * mp.exp(-1 / inverse) / mp.sqrt(inverse)

    def k_near(x: Any) -> Any:
        return (mp.besselk(n, x) + (-1) ** n * mp.log(x) * mp.besseli(n, x)) * x**n

    def k_far(root: Any) -> Any:
        return mp.besselk(n, root**-2) * mp.exp(root**-2) / root

    over, first = (" / x", "1/2") if n else ("", "1")
    rest = "x (K1(x) - log(x) I1(x))" if n else "K0(x) + log(x) I0(x)"
    yield Fit(f"i{n}_near", f"(I{n}(x){over} - {first}) / x^2, of x^2", of_root(i_near), 0, 100)
    yield Fit(f"i{n}_far", f"I{n}(x) exp(-x) sqrt(x), of 1 / x", i_far, 0, 0.1, 0.05)
    yield Fit(f"k{n}_near", f"{rest}, of x^2", of_root(k_near), 0, 1, 0, 0.4)
    yield Fit(f"k{n}_far", f"K{n}(x) exp(x) sqrt(x), of 1 / sqrt(x)", k_far, 0, 1, 0.5)


def digamma_roots() -> dict[str, Any]:
    return {"POSITIVE": mp.findroot(mp.digamma, 1.46), "NEGATIVE": mp.findroot(mp.digamma, -0.5)}


def gamma_fits() -> Iterator[Fit]:
    positive, negative = digamma_roots().values()

    def reciprocal(x: Any) -> Any:
        return (mp.rgamma(1 + x) - 1) / x

    def near(x: Any) -> Any:
        return mp.digamma(x) * x / (x - positive)

    def below(x: Any) -> Any:
        return mp.digamma(x) * x * (x + 1) / (x - negative)

    def far(x: Any) -> Any:
        return (mp.digamma(1 / x) + mp.log(x) + x / 2) / x**2

    yield Fit("rgamma", "(1 / gamma(1 + x) - 1) / x", reciprocal, -0.5, 0.5, 0, 1)
    yield Fit("digamma_near", "digamma(x) x / (x - root)", near, 1, 2, 1.5)
    yield Fit("digamma_below", "digamma(x) x (x + 1) / (x - root)", below, -1, 0, -0.5)
    meaning = "(digamma(x) - log(x) + 1 / 2x) x^2, of 1 / x^2"
    yield Fit("digamma_far", meaning, of_root(far), 0, 1 / 64, 0, 64)


def braced(values: list[float]) -> str:
    return "{" + ", ".join(map(repr, values)) + "}"


def write_fit(fit: Fit) -> str:
    terms = coefficients(fit)
    distance = f"v {'-' if fit.origin > 0 else '+'} {abs(fit.origin)}" if fit.origin else "v"
    return f"""/* {fit.meaning}, for v from {fit.low} to {fit.high}. */
        GA_SPECIAL_INLINE double ga_fit_{fit.name}(double v) {{
        const double terms[] = {braced(terms)};
        return ga_polynomial(terms, {len(terms)}, {distance});}}\n"""


def write_roots() -> str:
    lines = ["/* The roots of digamma nearest to zero, and what their rounding leaves. */"]
    for name, root in digamma_roots().items():
        lines.append(f"#define GA_{name}_ROOT ({float(root)!r})")
        lines.append(f"#define GA_{name}_ROOT_REST ({float(root - float(root))!r})")
    return "\n".join(lines) + "\n"


def write_quadrature() -> str:
    nodes, weights = mp.gauss_quadrature(GAUSS_POINTS, "legendre01")
    return f"""/* Gauss and Legendre's rule for the interval from 0 to 1. */
        #define GA_GAUSS_POINTS {GAUSS_POINTS}
        #define GA_GAUSS_NODES {braced(list(map(float, nodes)))}
        #define GA_GAUSS_WEIGHTS {braced(list(map(float, weights)))}\n"""


def main() -> None:
    mp.dps = 40
    fits = [*gamma_fits()]
    for order in 0, 1:
        fits += [*oscillating_fits(order), *modified_fits(order)]
    start = """/* Written by tools/fit_special.py. A fit's v is x, unless it says otherwise. */
        #ifndef GA_CORE_SPECIAL_FITS_H
        #define GA_CORE_SPECIAL_FITS_H\n
        #include "special_math.h"\n"""
    parts = [start, write_roots(), write_quadrature(), *map(write_fit, fits), "#endif\n"]
    TARGET.write_text("\n".join(parts))
    subprocess.run(["clang-format", "-i", TARGET], check=True)


if __name__ == "__main__":
    main()
