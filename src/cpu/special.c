/* Special functions from the C library's and our own, all in double precision. */
#include "cpu/special.h"

#include <math.h>
#include <stddef.h>

#include "core/special_bessel.h"
#include "core/special_incomplete.h"
#include "core/special_statistics.h"
#include "cpu/elements.h"

#define HALLEY_STEPS 3
#define NEWTON_STEPS 5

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
    return x < 0 ? -root : root;
}

/* In the tails, Newton's method on log(erfc), which is nearly a parabola and cannot underflow. */
static double inverse_erfc(double y) {
    double tail = fmin(y, 2 - y);
    if (!(tail > 0 && tail < 0.5)) {
        return tail < 0 ? NAN : -inverse_erf(y - 1);
    }
    double goal = -log(tail);
    double root = sqrt(goal - log1p(M_PI * goal) / 2);
    for (int step = 0; step < NEWTON_STEPS; step++) {
        double scaled = ga_erfcx(root);
        root += (goal - root * root + log(scaled)) * scaled / M_2_SQRTPI;
    }
    return y > 1 ? -root : root;
}

/* lgamma itself writes a global. */
static double log_gamma(double x) {
    int sign = 0;
    return x == -INFINITY ? x : lgamma_r(x, &sign);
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

typedef union {
    double (*function)(double);
    double (*of_two)(double, double);
    double (*of_three)(double, double, double);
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

#define ELEMENT(argument) (*(double *)(arguments[argument] + i * strides[argument]))

GA_CPU_LOOP(loop_of_two) {
    const scalar_function *scalar = data;
    for (intptr_t i = 0; i < counts[0]; i++) {
        ELEMENT(2) = scalar->of_two(ELEMENT(0), ELEMENT(1));
    }
}

GA_CPU_LOOP(loop_of_three) {
    const scalar_function *scalar = data;
    for (intptr_t i = 0; i < counts[0]; i++) {
        ELEMENT(3) = scalar->of_three(ELEMENT(0), ELEMENT(1), ELEMENT(2));
    }
}

#define RARE(loop, member, value)                                                                  \
    {                                                                                              \
        [1] = { loop, &(scalar_function){.member = (value)}, GA_FLOAT64 }                          \
    }
#define OF_ONE(value) RARE(loop64, function, value)
#define OF_TWO(value) RARE(loop_of_two, of_two, value)
#define OF_THREE(value) RARE(loop_of_three, of_three, value)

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
    [GA_OP_GAMMA] = OF_ONE(ga_gamma),
    [GA_OP_RGAMMA] = OF_ONE(ga_rgamma),
    [GA_OP_GAMMASGN] = OF_ONE(ga_gammasgn),
    [GA_OP_PSI] = OF_ONE(ga_psi),
    [GA_OP_BETA] = OF_TWO(ga_beta),
    [GA_OP_BETALN] = OF_TWO(ga_betaln),
    [GA_OP_BINOM] = OF_TWO(ga_binom),
    [GA_OP_GAMMAINC] = OF_TWO(ga_gammainc),
    [GA_OP_GAMMAINCC] = OF_TWO(ga_gammaincc),
    [GA_OP_BETAINC] = OF_THREE(ga_betainc),
    [GA_OP_BETAINCC] = OF_THREE(ga_betaincc),
    [GA_OP_ERFCX] = OF_ONE(ga_erfcx),
    [GA_OP_LOG_NDTR] = OF_ONE(ga_log_ndtr),
    [GA_OP_J0] = OF_ONE(ga_j0),
    [GA_OP_J1] = OF_ONE(ga_j1),
    [GA_OP_Y0] = OF_ONE(ga_y0),
    [GA_OP_Y1] = OF_ONE(ga_y1),
    [GA_OP_JN] = OF_TWO(ga_jn),
    [GA_OP_YN] = OF_TWO(ga_yn),
    [GA_OP_I0E] = OF_ONE(ga_i0e),
    [GA_OP_I1] = OF_ONE(ga_i1),
    [GA_OP_I1E] = OF_ONE(ga_i1e),
    [GA_OP_K0] = OF_ONE(ga_k0),
    [GA_OP_K0E] = OF_ONE(ga_k0e),
    [GA_OP_K1] = OF_ONE(ga_k1),
    [GA_OP_K1E] = OF_ONE(ga_k1e),
    [GA_OP_REL_ENTR] = OF_TWO(ga_rel_entr),
    [GA_OP_KL_DIV] = OF_TWO(ga_kl_div),
    [GA_OP_PSEUDO_HUBER] = OF_TWO(ga_pseudo_huber),
    [GA_OP_ERFCINV] = OF_ONE(inverse_erfc),
};

const ga_cpu_loop *ga_cpu_special_loop(ga_op op, ga_dtype dtype) {
    return dtype == GA_FLOAT32 || dtype == GA_FLOAT64 ? &loops[op][dtype == GA_FLOAT64] : NULL;
}
