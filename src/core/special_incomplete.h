/* The regularized incomplete gamma and beta functions.
 *
 * Each finds one tail of its distribution, and the other as the complement. Series and continued
 * fractions would take ever more terms as the parameters grow, so there a quadrature takes over. */
#ifndef GA_CORE_SPECIAL_INCOMPLETE_H
#define GA_CORE_SPECIAL_INCOMPLETE_H

#include "special_gamma.h"

#define GA_LEAST_INTEGRATED 100
#define GA_MOST_TERMS 500

/* A density that has fallen by this many factors of e adds nothing more. */
#define GA_NEGLIGIBLE_FALL 38

/* A distribution as seen from a point, along the logarithm of x, or for beta of x / (1 - x). */
typedef struct {
    double slope;  /* of the density's logarithm */
    double weight; /* x, or for beta (a + b) x */
    double x;      /* zero for gamma, and at most one half */
} ga_viewpoint;

/* By how much the density's logarithm is lower at a distance. That is convex. */
GA_SPECIAL_CALLED double ga_fall(ga_viewpoint view, double distance) {
    double growth = expm1(distance);
    double bend = -ga_log_excess(growth, 1 + growth);
    if (view.x > 0) {
        bend += ga_log_excess(view.x * growth, 1 + view.x * growth) / view.x;
    }
    return view.weight * bend - view.slope * distance;
}

/* The mass on the side where the density falls, over the density at the point. */
GA_SPECIAL_CALLED double ga_integrate_tail(ga_viewpoint view) {
    static const double nodes[] = GA_GAUSS_NODES;
    static const double weights[] = GA_GAUSS_WEIGHTS;
    double half = view.slope / 2;
    double spread = sqrt(view.weight * (1 - view.x)) * sqrt(GA_NEGLIGIBLE_FALL / 2.0);
    double reach = -GA_NEGLIGIBLE_FALL / (half + copysign(hypot(half, spread), half));
    reach *= fmax(1.0, GA_NEGLIGIBLE_FALL / ga_fall(view, reach));
    double sum = 0;
    GA_DRAW_ROLLED
    for (int i = GA_GAUSS_POINTS - 1; i >= 0; i--) {
        sum += weights[i] * exp(-ga_fall(view, reach * nodes[i]));
    }
    return sum * fabs(reach);
}

/* A continued fraction under way, by Steed's method: as a sum of the changes in its value. */
typedef struct {
    double value;
    double change;
    double ratio;
} ga_convergent;

/* Adds a level to one that began as {1 / b0, 1 / b0, 1 / b0}. Returns whether it has settled. */
GA_SPECIAL_INLINE bool ga_deepen(ga_convergent *fraction, double above, double below) {
    double inner = above * fraction->ratio;
    fraction->ratio = 1 / (below + inner);
    fraction->change *= -inner * fraction->ratio;
    fraction->value += fraction->change;
    return !(fabs(fraction->change) > fraction->value * (GA_ROUNDING / 4));
}

/* log(gamma(a + m) / gamma(a) x^m), to the precision of a small m. */
GA_SPECIAL_CALLED double ga_log_rise(double a, double m, double x) {
    double steps = 0;
    GA_DRAW_ROLLED
    while (a < GA_LEAST_STIRLING) {
        steps += m / a * (1 + steps);
        a += 1;
    }
    return m * log(a * x) + ga_log_rise_excess(a, m) - log1p(steps);
}

/* 1 - exp(log_lead) (1 + series), which is small with a small parameter. */
GA_SPECIAL_INLINE double ga_complement_of_series(double log_lead, double series) {
    return -expm1(log_lead) - exp(log_lead) * series;
}

GA_SPECIAL_INLINE double ga_tail_or_complement(double tail, bool is_wanted) {
    tail = tail > 1 ? 1 : tail;
    return is_wanted ? tail : 1 - tail;
}

/* ---- Gamma ---- */

/* x^a exp(-x) / gamma(a + 1) */
GA_SPECIAL_INLINE double ga_gamma_lead(double a, double x) {
    if (a < GA_LEAST_STIRLING) {
        double root = exp(-x / 2);
        double reciprocal = a < 0.5 ? 1 + a * ga_fit_rgamma(a) : ga_rgamma(a) / a;
        return root == 0 ? 0 : pow(x, a) * root * reciprocal * root;
    }
    double exponent = a * ga_log_excess((x - a) / a, x / a) - ga_stirling_rest(a);
    return exp(exponent) / (GA_ROOT_OF_TWO_PI * sqrt(a));
}

GA_SPECIAL_INLINE double ga_lower_gamma_series(double a, double x) {
    double sum = 1;
    double term = 1;
    GA_DRAW_ROLLED
    for (int k = 1; k < GA_MOST_TERMS && term > sum * (GA_ROUNDING / 4); k++) {
        term *= x / (a + k);
        sum += term;
    }
    return sum;
}

/* Legendre's. */
GA_SPECIAL_INLINE double ga_upper_gamma_fraction(double a, double x) {
    double first = 1 / (x - a + 1);
    ga_convergent fraction = {first, first, first};
    GA_DRAW_ROLLED
    for (int k = 1; k < GA_MOST_TERMS; k++) {
        if (ga_deepen(&fraction, k * (a - k), x - a + (2 * k + 1))) {
            break;
        }
    }
    return fraction.value;
}

/* For a and x up to 1. */
GA_SPECIAL_INLINE double ga_small_upper_gamma(double a, double x) {
    double sum = 0;
    double term = a;
    GA_DRAW_ROLLED
    for (int k = 1; k < 20; k++) {
        term *= -x / k;
        sum += term / (a + k);
    }
    double log_reciprocal = log1p(a * ga_fit_rgamma(a));
    return ga_complement_of_series(a * log(x) + log_reciprocal, sum);
}

GA_SPECIAL_CALLED double ga_incomplete_gamma(double a, double x, bool is_upper) {
    if (!(a >= 0 && x >= 0) || (a == x && !ga_are_positive(a, x))) {
        return GA_NAN;
    }
    if (!ga_are_positive(a, x)) {
        return ga_tail_or_complement(0, is_upper == (x > a));
    }
    if (is_upper && a < 0.5 && x <= 1) {
        return ga_small_upper_gamma(a, x);
    }
    bool is_above = x > a && x > 1;
    double tail = ga_gamma_lead(a, x);
    if (tail > 0 && a >= GA_LEAST_INTEGRATED) {
        ga_viewpoint view = {a - x, x, 0};
        tail *= a * ga_integrate_tail(view);
    } else if (tail > 0) {
        tail *= is_above ? a * ga_upper_gamma_fraction(a, x) : ga_lower_gamma_series(a, x);
    }
    return ga_tail_or_complement(tail, is_upper == is_above);
}

GA_SPECIAL_INLINE double ga_gammainc(double a, double x) {
    return ga_incomplete_gamma(a, x, false);
}

GA_SPECIAL_INLINE double ga_gammaincc(double a, double x) {
    return ga_incomplete_gamma(a, x, true);
}

/* ---- Beta ---- */

/* Of x and y, which add up to 1, the smaller is exact. */
typedef struct {
    double a;
    double b;
    double x;
    double y;
    double slope; /* a y - b x */
} ga_beta_point;

/* The same point, as seen from the other end. */
GA_SPECIAL_INLINE ga_beta_point ga_mirrored(ga_beta_point at) {
    ga_beta_point other = {at.b, at.a, at.y, at.x, -at.slope};
    return other;
}

/* x^a y^b / beta(a, b), for an x up to one half. */
GA_SPECIAL_INLINE double ga_beta_lead(ga_beta_point at) {
    double a = at.a;
    double b = at.b;
    if (a >= GA_LEAST_STIRLING && b >= GA_LEAST_STIRLING) {
        double exponent = a * ga_log_excess(-at.slope / a, at.x * (1 + b / a)) +
                          b * ga_log_excess(at.slope / b, at.y * (1 + a / b)) +
                          (ga_stirling_rest(a + b) - ga_stirling_rest(a) - ga_stirling_rest(b));
        return exp(exponent) * sqrt(a / (1 + a / b) / GA_TWO_PI);
    }
    double exponent = b * log1p(-at.x);
    double powers = pow(at.x, a) * exp(exponent);
    double whole = ga_called_beta(a, b, false);
    if (ga_is_moderate(powers) && ga_is_moderate(whole)) {
        return powers / whole;
    }
    return exp(a * log(at.x) + exponent - ga_called_beta(a, b, true));
}

/* For an x up to one half. */
GA_SPECIAL_INLINE double ga_lower_beta_series(ga_beta_point at) {
    double sum = 1;
    double term = 1;
    GA_DRAW_ROLLED
    for (int k = 1; k < GA_MOST_TERMS && term > sum * (GA_ROUNDING / 4); k++) {
        term *= ((at.a + (k - 1)) * at.x + at.b * at.x) / (at.a + k);
        sum += term;
    }
    return sum / at.a;
}

/* For a larger x: the even part of Gauss's, in which nothing cancels however large a is. */
GA_SPECIAL_INLINE double ga_lower_beta_fraction(ga_beta_point at) {
    double a = at.a;
    double first = (a + 1) / (at.slope + 1);
    ga_convergent fraction = {first, first, first};
    GA_DRAW_ROLLED
    for (int k = 1; k < GA_MOST_TERMS; k++) {
        double before = 1 / (a + (2 * k - 1));
        double after = 1 / (a + (2 * k + 1));
        double rise = k * (at.b - k) * at.x * before;
        double share = k == 1 ? 1 : a + (k - 1); /* the first level is divided by a */
        double above = share * before * (rise * ((a + at.b + (k - 1)) * at.x));
        double below = k + rise + (a + k) * after * (at.slope + 1 + k * (1 + at.y));
        if (ga_deepen(&fraction, above, below)) {
            break;
        }
    }
    return fraction.value / a;
}

/* For a small a, and b x up to about 1. */
GA_SPECIAL_INLINE double ga_small_upper_beta(ga_beta_point at) {
    double sum = 0;
    double term = 1;
    GA_DRAW_ROLLED
    for (int k = 1; k < GA_MOST_TERMS && fabs(term) > GA_ROUNDING / 16; k++) {
        term *= (k - at.b) * at.x / k;
        sum += term / (at.a + k);
    }
    double log_lead = ga_log_rise(at.b, at.a, at.x) + log1p(at.a * ga_fit_rgamma(at.a));
    return ga_complement_of_series(log_lead, at.a * sum);
}

/* For an x up to one half. */
GA_SPECIAL_INLINE double ga_beta_tail(ga_beta_point at, bool is_upper) {
    double lead = ga_beta_lead(at);
    if (at.a >= GA_LEAST_INTEGRATED && at.b >= GA_LEAST_INTEGRATED) {
        ga_viewpoint view = {at.slope, at.a * at.x + at.b * at.x, at.x};
        double tail = lead > 0 ? lead * ga_integrate_tail(view) : 0;
        return ga_tail_or_complement(tail, is_upper == (at.slope < 0));
    }
    if (at.slope + at.y - at.x < 0) { /* x is above (a + 1) / (a + b + 2) */
        at = ga_mirrored(at);
        is_upper = !is_upper;
    }
    if (is_upper && at.a < 0.5) {
        return ga_small_upper_beta(at);
    }
    if (lead > 0) {
        lead *= at.x <= 0.5 ? ga_lower_beta_series(at) : ga_lower_beta_fraction(at);
    }
    return ga_tail_or_complement(lead, !is_upper);
}

GA_SPECIAL_CALLED double ga_incomplete_beta(double a, double b, double x, bool is_upper) {
    if (!(a >= 0 && b >= 0 && x >= 0 && x <= 1) || (a == b && !ga_are_positive(a, b))) {
        return GA_NAN;
    }
    if (x == 0 || x == 1 || !ga_are_positive(a, b)) {
        bool is_past_all = x == 1 || (x > 0 && a < b);
        return ga_tail_or_complement(0, is_upper == is_past_all);
    }
    ga_beta_point at = {a, b, x, 1 - x, 0};
    if (x > 0.5) {
        at = ga_mirrored(at);
    }
    /* Near the mean most digits cancel. Halves keep the sum finite. */
    double rest = ga_rest_of_sum(at.a / 2, at.b / 2);
    at.slope = fma(at.a / 2 + at.b / 2, -2 * at.x, at.a) - 2 * at.x * rest;
    return ga_beta_tail(at, is_upper != (x > 0.5));
}

GA_SPECIAL_INLINE double ga_betainc(double a, double b, double x) {
    return ga_incomplete_beta(a, b, x, false);
}

GA_SPECIAL_INLINE double ga_betaincc(double a, double b, double x) {
    return ga_incomplete_beta(a, b, x, true);
}

#endif
