/* The gamma and beta functions, and their kin. */
#ifndef GA_CORE_SPECIAL_GAMMA_H
#define GA_CORE_SPECIAL_GAMMA_H

#include "special_fits.h"

/* From here on, seven terms of Stirling's series are enough. */
#define GA_LEAST_STIRLING 12

/* Below this, gamma is a short product, which is exact for whole numbers. */
#define GA_PRODUCT_LIMIT (2 * GA_LEAST_STIRLING)

typedef struct {
    double above;
    double below;
} ga_fraction;

/* The slope between u and v of Stirling's series, as a polynomial in 1 / x. */
GA_SPECIAL_INLINE double ga_stirling_slope(double u, double v) {
    const double terms[] = {1.0 / 156,  -691.0 / 360360, 1.0 / 1188, -1.0 / 1680,
                            1.0 / 1260, -1.0 / 360,      1.0 / 12};
    double value = terms[0];
    double slope = 0;
    GA_DRAW_UNROLL
    for (int i = 1; i < 7; i++) {
        slope = GA_MULTIPLY_ADD(slope, v * v, value);
        value = GA_MULTIPLY_ADD(value, u * u, terms[i]);
    }
    return value + v * (u + v) * slope;
}

/* log(gamma(x)) less Stirling's formula. */
GA_SPECIAL_CALLED double ga_stirling_rest(double x) {
    return ga_stirling_slope(1 / x, 0) / x;
}

/* gamma(x), for |x| below GA_PRODUCT_LIMIT. */
GA_SPECIAL_INLINE ga_fraction ga_gamma_fraction(double x) {
    double whole = rint(x);
    double rest = x - whole;
    double product = 1;
    double factor = whole > 0 ? rest + 1 : x;
    GA_DRAW_ROLLED
    for (int count = (int)fabs(whole - 1); count > 0; count--) {
        product *= factor;
        factor += 1;
    }
    double reciprocal = GA_MULTIPLY_ADD(rest, ga_fit_rgamma(rest), 1.0);
    ga_fraction result = {whole > 0 ? product : 1, whole > 0 ? reciprocal : reciprocal * product};
    return result;
}

/* gamma(x) or its reciprocal, for other x but poles. No step overflows before the result does. */
GA_SPECIAL_INLINE double ga_far_gamma(double x, bool inverts) {
    double size = fmin(fabs(x), 200.0);
    double root = pow(size, size / 2 - 0.25);
    double rest = root * exp(-size) * (GA_ROOT_OF_TWO_PI * exp(ga_stirling_rest(size)));
    if (x < 0) {
        rest *= size * ga_sine_of_pi_times(x) / GA_PI;
    }
    return (x < 0) == inverts ? rest * root : 1 / rest / root;
}

GA_SPECIAL_CALLED double ga_gamma_or_reciprocal(double x, bool inverts) {
    if (x != x || x == 0) {
        return inverts ? x : 1 / x;
    }
    if (ga_is_pole(x)) {
        return inverts ? 0 : GA_NAN;
    }
    if (fabs(x) >= GA_PRODUCT_LIMIT) {
        return ga_far_gamma(x, inverts);
    }
    ga_fraction value = ga_gamma_fraction(x);
    return inverts ? value.below / value.above : value.above / value.below;
}

GA_SPECIAL_INLINE double ga_gamma(double x) {
    return ga_gamma_or_reciprocal(x, false);
}

GA_SPECIAL_INLINE double ga_rgamma(double x) {
    return ga_gamma_or_reciprocal(x, true);
}

GA_SPECIAL_INLINE double ga_gammasgn(double x) {
    if (x >= 0) {
        return copysign(1.0, x);
    }
    return x > floor(x) ? ga_alternate(floor(x)) : GA_NAN;
}

/* ---- Digamma ---- */

GA_SPECIAL_INLINE double ga_positive_digamma(double x) {
    if (x >= 8) {
        double inverse = 1 / x;
        return log(x) - inverse * (0.5 - inverse * ga_fit_digamma_far(inverse * inverse));
    }
    ga_fraction steps = {x < 1 ? -1.0 : 0.0, x < 1 ? x : 1};
    double near = x < 1 ? x + 1 : x;
    GA_DRAW_ROLLED
    while (near > 2) {
        near -= 1;
        steps.above = GA_MULTIPLY_ADD(steps.above, near, steps.below);
        steps.below *= near;
    }
    double distance = (near - GA_POSITIVE_ROOT) - GA_POSITIVE_ROOT_REST;
    return distance * ga_fit_digamma_near(near) / near + steps.above / steps.below;
}

GA_SPECIAL_CALLED double ga_psi(double x) {
    if (ga_is_pole(x)) {
        return x == 0 ? -1 / x : GA_NAN;
    }
    if (x < 0 && x > -1) {
        double distance = (x - GA_NEGATIVE_ROOT) - GA_NEGATIVE_ROOT_REST;
        return distance * ga_fit_digamma_below(x) / (x + 1) / x;
    }
    double value = ga_positive_digamma(x < 0 ? 1 - x : x);
    if (x < 0) {
        double rest = x - rint(x);
        value -= GA_PI * ga_sine_of_pi_times(0.5 - fabs(rest)) / ga_sine_of_pi_times(rest);
    }
    return value;
}

/* ---- Ratios of gammas ---- */

/* log(gamma(a + m) / gamma(a) / a^m), where a and a + m suit Stirling's series. */
GA_SPECIAL_CALLED double ga_log_rise_excess(double a, double m) {
    double ratio = m / a;
    double whole = (a + m) / a;
    double excess = ga_log_excess(ratio, whole);
    double rests = ratio / (a + m) * ga_stirling_slope(1 / a, 1 / (a + m));
    return a * excess + (m - 0.5) * (excess + ratio) - rests;
}

/* beta(a, b), for b up to a and a sum below GA_PRODUCT_LIMIT. */
GA_SPECIAL_INLINE double ga_near_beta(double a, double b) {
    ga_fraction first = ga_gamma_fraction(a);
    ga_fraction second = ga_gamma_fraction(b);
    ga_fraction both = ga_gamma_fraction(a + b);
    double value =
        (both.below * first.above * second.above) / (first.below * both.above) / second.below;
    /* Gamma magnifies the rounding of a large sum. */
    return a + b > 4 ? value * (1 - (b - ((a + b) - a)) * ga_log32((float)(a + b))) : value;
}

/* The same or its logarithm, for a larger sum. */
GA_SPECIAL_CALLED double ga_far_beta(double a, double b, bool as_log) {
    if (b < GA_LEAST_STIRLING) {
        double factor = ga_gamma(b) * exp(-ga_log_rise_excess(a, b));
        if (as_log) {
            return log(factor) - b * log(a);
        }
        double root = pow(a, -b / 2);
        return factor * root * root;
    }
    double rests = ga_stirling_rest(a) + ga_stirling_rest(b) - ga_stirling_rest(a + b);
    double logarithm = rests + log(GA_TWO_PI / b) / 2 - (a - 0.5) * log1p(b / a) - b * log1p(a / b);
    return as_log ? logarithm : exp(logarithm);
}

/* For positive, finite operands. */
GA_SPECIAL_INLINE double ga_positive_beta(double first, double second, bool as_log) {
    double a = first < second ? second : first;
    double b = first < second ? first : second;
    if (b < 0x1p-1000) { /* it is 1 / a + 1 / b */
        return as_log ? log1p(b / a) - log(b) : (1 + b / a) / b;
    }
    if (a + b >= GA_PRODUCT_LIMIT) {
        return ga_far_beta(a, b, as_log);
    }
    double value = ga_near_beta(a, b);
    return as_log ? log(value) : value;
}

GA_SPECIAL_CALLED double ga_called_beta(double a, double b, bool as_log) {
    return ga_positive_beta(a, b, as_log);
}

/* factor * beta(a, b) or factor / beta(a, b), or the logarithm of its magnitude. */
GA_SPECIAL_CALLED double ga_scaled_beta(double factor, double a, double b, bool divides,
                                        bool as_log) {
    double value = ga_called_beta(a, b, false);
    if (!as_log && ga_is_moderate(value)) {
        return divides ? factor / value : factor * value;
    }
    double logarithm = log(fabs(factor)) + (divides ? -1 : 1) * ga_called_beta(a, b, true);
    return as_log ? logarithm : copysign(exp(logarithm), factor);
}

/* sin(pi (a + b)), with no rounding of the sum. */
GA_SPECIAL_INLINE double ga_sine_of_sum(double a, double b) {
    double whole = rint(a + b);
    return ga_alternate(whole) * ga_sine_of_pi_times((a + b - whole) + ga_rest_of_sum(a, b));
}

/* For finite operands, of which b is the lesser, negative, and neither is a pole. */
GA_SPECIAL_INLINE double ga_reflected_beta(double a, double b, bool as_log) {
    double sum = a + b;
    if (ga_is_pole(sum)) {
        return as_log ? -GA_INFINITY : 0 * ga_gammasgn(a) * ga_gammasgn(b);
    }
    double sine = ga_sine_of_pi_times(b);
    if (sum > 0) {
        return ga_scaled_beta(GA_PI / sine / a, sum, 1 - b, true, as_log);
    }
    double sines = ga_sine_of_sum(a, b) / sine;
    if (a > 0) {
        return ga_scaled_beta(sines, a, 1 - sum, false, as_log);
    }
    double factor = sines * GA_PI / ga_sine_of_pi_times(a) / (1 - sum);
    return ga_scaled_beta(factor, 1 - a, 1 - b, true, as_log);
}

/* For operands that are not both positive and finite. */
GA_SPECIAL_CALLED double ga_other_beta(double first, double second, bool as_log) {
    double a = first < second ? second : first;
    double b = first < second ? first : second;
    if (ga_is_pole(a) && ga_is_pole(b) && b > -GA_INFINITY) {
        return as_log ? GA_INFINITY : ga_alternate(second) * GA_INFINITY; /* SciPy's sign */
    }
    if (ga_is_pole(a) || ga_is_pole(b)) { /* one in gamma(a + b) may cancel it */
        bool is_finite = a > 0 && a == floor(a) && a + b <= 0 && b > -GA_INFINITY;
        return is_finite ? ga_scaled_beta(ga_alternate(a), a, 1 - (a + b), false, as_log)
                         : GA_INFINITY;
    }
    if (a != a || b != b || b == GA_INFINITY) {
        return GA_NAN;
    }
    if (a == GA_INFINITY) {
        return as_log ? -b * a : ga_gammasgn(b) * exp(-b * a);
    }
    return ga_reflected_beta(a, b, as_log);
}

GA_SPECIAL_INLINE bool ga_are_positive(double a, double b) {
    return a > 0 && b > 0 && a < GA_INFINITY && b < GA_INFINITY;
}

GA_SPECIAL_CALLED double ga_beta(double a, double b) {
    return ga_are_positive(a, b) ? ga_positive_beta(a, b, false) : ga_other_beta(a, b, false);
}

GA_SPECIAL_CALLED double ga_betaln(double a, double b) {
    return ga_are_positive(a, b) ? ga_positive_beta(a, b, true) : ga_other_beta(a, b, true);
}

/* A short product is exact while its steps are whole numbers below 2^53. */
GA_SPECIAL_CALLED double ga_binom(double n, double k) {
    if (n != n || k != k || (n < 0 && ga_is_pole(n))) {
        return GA_NAN;
    }
    double least = n == floor(n) && k == floor(k) && n - k < k ? n - k : k;
    if (least >= 0 && least < 32 && least == floor(least)) {
        double product = 1;
        GA_DRAW_ROLLED
        for (int i = 0; i < (int)least; i++) {
            product = product * (n - i) / (i + 1);
        }
        return product + 0; /* zero has no sign */
    }
    if (k > n + 1 && k > 0) { /* reflected, so that a large k does not round away n's digits */
        return ga_sine_of_sum(k, -n) / GA_PI * ga_beta(n + 1, k - n) + 0;
    }
    if (ga_are_positive(n - k + 1, k + 1)) {
        return ga_scaled_beta(1 / (n + 1), n - k + 1, k + 1, true, false);
    }
    return 1 / (n + 1) / ga_beta(n - k + 1, k + 1);
}

#endif
