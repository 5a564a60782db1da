/* Special functions from the C library's, all in double precision. */
#include "cpu/special.h"

#include <math.h>
#include <stddef.h>

#include "cpu/elements.h"

#define HALLEY_STEPS 3

/* From here on, the terms of i0's asymptotic series fall below rounding before they grow. */
#define LEAST_ASYMPTOTIC 20

/* Winitzki's estimate, good to 0.2%, and then Halley's method. */
static double inverse_erf(double x) {
    double size = fabs(x);
    if (!(size < 1)) {
        return size == 1 ? x * INFINITY : NAN;
    }
    const double tuning = 0.147;
    double logarithm = log1p(-size * size);
    double middle = M_2_PI / tuning + logarithm / 2;
    double root = sqrt(sqrt(middle * middle - logarithm / tuning) - middle);
    root = size < 0.01 ? size / M_2_SQRTPI : root;
    for (int step = 0; step < HALLEY_STEPS; step++) {
        double error = size < 0.5 ? erf(root) - size : (1 - size) - erfc(root);
        root -= error / (M_2_SQRTPI * exp(-root * root) + root * error);
    }
    return copysign(root, x);
}

/* lgamma itself writes a global. */
static double log_gamma(double x) {
    int sign = 0;
    return lgamma_r(x, &sign);
}

static double expit(double x) {
    double small = exp(-fabs(x));
    return (x < 0 ? small : 1) / (1 + small);
}

static double normal_distribution(double x) {
    return erfc(-x * M_SQRT1_2) / 2;
}

/* As NumPy's, it overflows where exp does, and is NaN at infinity. */
static double bessel_i0(double x) {
    double size = fabs(x);
    bool is_near = size < LEAST_ASYMPTOTIC;
    double ratio = is_near ? size * size / 4 : 1 / (8 * size);
    double sum = 1;
    double term = 1;
    for (int k = 1; term > sum * 0x1p-55; k++) {
        term *= is_near ? ratio / (k * k) : ratio * ((2 * k - 1) * (2 * k - 1)) / k;
        sum += term;
    }
    return is_near ? sum : exp(size) / (sqrt(size) * sqrt(2 * M_PI)) * sum;
}

typedef struct {
    double (*function)(double);
} scalar_function;

// NOLINTBEGIN(bugprone-macro-parentheses): `type` is a type
#define DEFINE_LOOP(name, type)                                                                    \
    GA_CPU_LOOP(name) {                                                                            \
        const scalar_function *scalar = data;                                                      \
        for (intptr_t i = 0; i < counts[0]; i++) {                                                 \
            type operand = *(const type *)(arguments[0] + i * strides[0]);                         \
            *(type *)(arguments[1] + i * strides[1]) = (type)scalar->function(operand);            \
        }                                                                                          \
    }
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_LOOP(loop32, float)
DEFINE_LOOP(loop64, double)

#define LOOPS(function)                                                                            \
    {                                                                                              \
        {loop32, &(scalar_function){function}, GA_FLOAT32}, {                                      \
            loop64, &(scalar_function){function}, GA_FLOAT64                                       \
        }                                                                                          \
    }

static const ga_cpu_loop loops[GA_OP_COUNT][2] = {
    [GA_OP_ERF] = LOOPS(erf),
    [GA_OP_ERFC] = LOOPS(erfc),
    [GA_OP_ERFINV] = LOOPS(inverse_erf),
    [GA_OP_GAMMALN] = LOOPS(log_gamma),
    [GA_OP_EXPIT] = LOOPS(expit),
    [GA_OP_NDTR] = LOOPS(normal_distribution),
    [GA_OP_I0] = LOOPS(bessel_i0),
};

const ga_cpu_loop *ga_cpu_special_loop(ga_op op, ga_dtype dtype) {
    return dtype == GA_FLOAT32 || dtype == GA_FLOAT64 ? &loops[op][dtype == GA_FLOAT64] : NULL;
}
