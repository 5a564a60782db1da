/* Bessel functions of whole orders. Below, `order` is 0 or 1. */
#ifndef GA_CORE_SPECIAL_BESSEL_H
#define GA_CORE_SPECIAL_BESSEL_H

#include "special_fits.h"

/* Where the fits meet. */
#define GA_LEAST_MIDDLE 3
#define GA_LEAST_WAVE 8
#define GA_LEAST_FAR_I 10
#define GA_LEAST_FAR_K 1

/* The recurrences take a step for each order. gpuarr/scipy/special has this number too. */
#define GA_HIGHEST_ORDER 1000

/* Hankel's form of J or Y. The phase is shifted after sincos, so that x is not rounded. */
GA_SPECIAL_INLINE double ga_bessel_wave(int order, bool is_y, double x) {
    double inverse = 1 / x;
    double square = inverse * inverse;
    double p = order == 0 ? ga_fit_p0(square) : ga_fit_p1(square);
    double q = (order == 0 ? ga_fit_q0(square) : ga_fit_q1(square)) * inverse;
    double sine = 0;
    double cosine = 0;
    sincos(x, &sine, &cosine);
    double along = order + is_y == 1 ? sine - cosine : sine + cosine;
    double across = order + is_y == 1 ? sine + cosine : cosine - sine;
    double scale = (order + is_y == 2 ? -1 : 1) / GA_ROOT_OF_PI;
    return GA_MULTIPLY_ADD(p, along, q * across) * scale * sqrt(inverse);
}

GA_SPECIAL_INLINE double ga_near_j(int order, double x) {
    double square = x * x;
    return order == 0 ? GA_MULTIPLY_ADD(square, ga_fit_j0_near(square), 1.0)
                      : GA_MULTIPLY_ADD(square, ga_fit_j1_near(square), 0.5) * x;
}

GA_SPECIAL_INLINE double ga_bessel_j(int order, double x) {
    double size = fabs(x);
    if (size < GA_LEAST_MIDDLE) {
        return ga_near_j(order, x);
    }
    double value = 0;
    if (size < GA_LEAST_WAVE) {
        value = order == 0 ? ga_fit_j0_middle(size) : ga_fit_j1_middle(size);
    } else {
        value = ga_bessel_wave(order, false, size);
    }
    return order == 1 && x < 0 ? -value : value;
}

GA_SPECIAL_INLINE double ga_bessel_y(int order, double x) {
    if (x >= GA_LEAST_WAVE) {
        return ga_bessel_wave(order, true, x);
    }
    if (x >= GA_LEAST_MIDDLE) {
        return order == 0 ? ga_fit_y0_middle(x) : ga_fit_y1_middle(x);
    }
    if (x == 0) {
        return -GA_INFINITY;
    }
    double rest = order == 0 ? ga_fit_y0_near(x * x) : x * ga_fit_y1_near(x * x) - 2 / GA_PI / x;
    return GA_MULTIPLY_ADD(2 / GA_PI * log(x), ga_near_j(order, x), rest);
}

GA_SPECIAL_CALLED double ga_j0(double x) {
    return ga_bessel_j(0, x);
}

GA_SPECIAL_CALLED double ga_j1(double x) {
    return ga_bessel_j(1, x);
}

GA_SPECIAL_CALLED double ga_y0(double x) {
    return ga_bessel_y(0, x);
}

GA_SPECIAL_CALLED double ga_y1(double x) {
    return ga_bessel_y(1, x);
}

/* From orders 0 and 1 up to n, or until it overflows. For J that is stable only up to x. */
GA_SPECIAL_INLINE double ga_raise_order(double value, double next, int n, double x) {
    GA_DRAW_ROLLED
    for (int k = 1; k < n && fabs(next) < GA_INFINITY; k++) {
        double after = GA_MULTIPLY_ADD(2 * k / x, next, -value);
        value = next;
        next = after;
    }
    return n == 0 ? value : next;
}

/* J(n, x) / J(least, x), from the ratios of neighbouring orders, which are stable downwards. */
GA_SPECIAL_INLINE double ga_decay_of_j(int least, int n, double x) {
    double ratio = 0;
    double product = 1;
    GA_DRAW_ROLLED
    for (int k = n + 12 + (int)sqrt(8 * x); k > least; k--) {
        ratio = x / GA_MULTIPLY_ADD(-x, ratio, 2.0 * k);
        product *= k <= n ? ratio : 1;
    }
    return product;
}

GA_SPECIAL_CALLED double ga_jn(double order, double x) {
    double size = fabs(x);
    if (!(fabs(order) <= GA_HIGHEST_ORDER && size < GA_INFINITY)) {
        return GA_NAN;
    }
    int n = (int)fabs(order);
    int least = size < n ? (int)size : n;
    double value = ga_raise_order(ga_j0(size), ga_j1(size), least, size);
    value *= least < n ? ga_decay_of_j(least, n, size) : 1;
    return (order < 0) != (x < 0) ? ga_alternate(n) * value : value;
}

GA_SPECIAL_CALLED double ga_yn(double order, double x) {
    if (!(fabs(order) <= GA_HIGHEST_ORDER)) {
        return GA_NAN;
    }
    double value = ga_raise_order(ga_y0(x), ga_y1(x), (int)fabs(order), x);
    return order < 0 ? ga_alternate(order) * value : value;
}

/* ---- The modified functions ---- */

GA_SPECIAL_INLINE double ga_near_i(int order, double x) {
    double square = x * x;
    return order == 0 ? GA_MULTIPLY_ADD(square, ga_fit_i0_near(square), 1.0)
                      : GA_MULTIPLY_ADD(square, ga_fit_i1_near(square), 0.5) * x;
}

/* Scaled, it is multiplied by exp(-|x|). */
GA_SPECIAL_INLINE double ga_bessel_i(int order, bool is_scaled, double x) {
    double size = fabs(x);
    if (size < GA_LEAST_FAR_I) {
        return ga_near_i(order, x) * (is_scaled ? exp(-size) : 1) + 0; /* zero has no sign */
    }
    double far = order == 0 ? ga_fit_i0_far(1 / size) : copysign(ga_fit_i1_far(1 / size), x);
    return far * (is_scaled ? 1 : exp(size)) / sqrt(size);
}

/* Scaled, it is multiplied by exp(x). */
GA_SPECIAL_INLINE double ga_bessel_k(int order, bool is_scaled, double x) {
    if (x > GA_LEAST_FAR_K) {
        double root = 1 / sqrt(x);
        double far = order == 0 ? ga_fit_k0_far(root) : ga_fit_k1_far(root);
        return far * root * (is_scaled ? 1 : exp(-x));
    }
    if (x == 0) {
        return GA_INFINITY;
    }
    double part = log(x) * ga_near_i(order, x);
    double value = order == 0 ? ga_fit_k0_near(x * x) - part : ga_fit_k1_near(x * x) / x + part;
    return value * (is_scaled ? exp(x) : 1);
}

#define GA_MODIFIED_BESSEL(name, function, order, is_scaled)                                       \
    GA_SPECIAL_CALLED double ga_##name(double x) {                                                 \
        return function(order, is_scaled, x);                                                      \
    }
GA_MODIFIED_BESSEL(i0e, ga_bessel_i, 0, true)
GA_MODIFIED_BESSEL(i1, ga_bessel_i, 1, false)
GA_MODIFIED_BESSEL(i1e, ga_bessel_i, 1, true)
GA_MODIFIED_BESSEL(k0, ga_bessel_k, 0, false)
GA_MODIFIED_BESSEL(k0e, ga_bessel_k, 0, true)
GA_MODIFIED_BESSEL(k1, ga_bessel_k, 1, false)
GA_MODIFIED_BESSEL(k1e, ga_bessel_k, 1, true)
#undef GA_MODIFIED_BESSEL

#endif
