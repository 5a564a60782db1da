/* The arithmetic that the special functions share.
 *
 * Like random_*.h, the special_*.h files are both C and CUDA. Every loop in them ends within a
 * fixed count, whatever the operands. */
#ifndef GA_CORE_SPECIAL_MATH_H
#define GA_CORE_SPECIAL_MATH_H

#include "random_math.h"

#define GA_SPECIAL_INLINE GA_DRAW_INLINE
#define GA_SPECIAL_CALLED GA_DRAW_CALLED

#ifdef __CUDACC__
#define GA_INFINITY __longlong_as_double(0x7ff0000000000000)
#define GA_NAN __longlong_as_double(0x7ff8000000000000)
#else
#define GA_INFINITY ((double)INFINITY)
#define GA_NAN ((double)NAN)
#endif

#define GA_PI (GA_TWO_PI / 2)
#define GA_ROOT_OF_PI 1.77245385090551602730
#define GA_ROOT_OF_TWO_PI 2.50662827463100050242
#define GA_ROOT_OF_HALF 0.70710678118654752440
#define GA_ROUNDING 0x1p-53

/* The first term is that of the highest power. */
GA_SPECIAL_INLINE double ga_polynomial(const double *terms, int count, double x) {
    double sum = terms[0];
    GA_DRAW_UNROLL
    for (int i = 1; i < count; i++) {
        sum = GA_MULTIPLY_ADD(sum, x, terms[i]);
    }
    return sum;
}

/* Whether it is far from overflow and underflow. */
GA_SPECIAL_INLINE bool ga_is_moderate(double x) {
    return fabs(x) > 0x1p-1000 && fabs(x) < 0x1p1000;
}

/* Whether gamma has a pole there. */
GA_SPECIAL_INLINE bool ga_is_pole(double x) {
    return x <= 0 && x == floor(x);
}

/* (-1)^n, for a whole n. */
GA_SPECIAL_INLINE double ga_alternate(double n) {
    return n / 2 == floor(n / 2) ? 1 : -1;
}

/* What rounding takes from a + b. */
GA_SPECIAL_INLINE double ga_rest_of_sum(double a, double b) {
    double part = (a + b) - a;
    return (a - ((a + b) - part)) + (b - part);
}

/* sin(pi x), which is exactly zero at whole numbers. */
GA_SPECIAL_CALLED double ga_sine_of_pi_times(double x) {
    double rest = x - rint(x);
    double sine =
        fabs(rest) <= 0.25 ? ga_sinpi64(rest) : copysign(ga_cospi64(0.5 - fabs(rest)), rest);
    return ga_alternate(rint(x)) * sine;
}

/* log(1 + x) - x. The caller gives 1 + x as `whole`, with the digits that x lacks near -1. */
GA_SPECIAL_CALLED double ga_log_excess(double x, double whole) {
    double ratio = x / (2 + x);
    if (fabs(ratio) < GA_ATANH_LIMIT) {
        return 2 * ga_atanh_excess(ratio) - ratio * x;
    }
    return (x < -0.5 ? log(whole) : log1p(x)) - x;
}

#endif
