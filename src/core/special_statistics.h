/* The far tails of the normal distribution, divergences and losses. */
#ifndef GA_CORE_SPECIAL_STATISTICS_H
#define GA_CORE_SPECIAL_STATISTICS_H

#include "special_math.h"

/* Soon after this, erfc underflows. */
#define GA_LEAST_FAR_ERFCX 26

GA_SPECIAL_CALLED double ga_erfcx(double x) {
    if (x >= GA_LEAST_FAR_ERFCX) {
        const double terms[] = {-135135, 10395, -945, 105, -15, 3, -1, 1};
        return ga_polynomial(terms, 8, 0.5 / (x * x)) / GA_ROOT_OF_PI / x;
    }
    if (x < -2 * GA_LEAST_FAR_ERFCX) {
        return GA_INFINITY;
    }
    /* exp would magnify the rounding of the square. */
    return exp(x * x) * (erfc(x) * (1 + fma(x, x, -(x * x))));
}

GA_SPECIAL_CALLED double ga_log_ndtr(double x) {
    double scaled = x * GA_ROOT_OF_HALF;
    return x < -1 ? log(ga_erfcx(-scaled) / 2) - x * (x / 2) : log1p(-erfc(scaled) / 2);
}

GA_SPECIAL_CALLED double ga_rel_entr(double x, double y) {
    if (x != x || y != y) {
        return GA_NAN;
    }
    if (!(x > 0 && y > 0)) {
        return x == 0 && y >= 0 ? 0 : GA_INFINITY;
    }
    double ratio = x / y;
    if (ratio > 0.5 && ratio < 2) {
        return x * log1p((x - y) / y);
    }
    return x * (ga_is_moderate(ratio) ? log(ratio) : log(x) - log(y));
}

GA_SPECIAL_CALLED double ga_kl_div(double x, double y) {
    if (x > 0 && y > 0 && ga_is_moderate(y / x)) {
        return 0 - x * ga_log_excess((y - x) / x, y / x);
    }
    if (x == 0 && y >= 0) {
        return y;
    }
    return x > 0 && y > 0 ? ga_rel_entr(x, y) - x + y : ga_rel_entr(x, y);
}

GA_SPECIAL_CALLED double ga_pseudo_huber(double delta, double r) {
    if (delta < 0 || delta == 0 || r == 0) {
        return delta < 0 ? GA_INFINITY : 0;
    }
    if (delta == GA_INFINITY || fabs(r) == GA_INFINITY) {
        return delta * delta * fabs(r / delta);
    }
    double least = fmin(delta, fabs(r));
    double most = delta < fabs(r) ? fabs(r) : delta;
    double ratio = least / most;
    return r == r ? fabs(r) / (sqrt(1 + ratio * ratio) + delta / most) * least : r;
}

#endif
