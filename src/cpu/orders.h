/* How the elements of each dtype compare. */
#ifndef GA_CPU_ORDERS_H
#define GA_CPU_ORDERS_H

#include <math.h>
#include <stdint.h>

#include "cpu/elements.h"

/* An integer that is ordered as the float16 is. */
static inline int half_rank(uint16_t bits) {
    return bits & GA_HALF_SIGN ? -(bits & GA_HALF_MAGNITUDE) : bits;
}

#define NEVER_NAN(x) false
#define HALF_IS_NAN(x) (((x)&GA_HALF_MAGNITUDE) > GA_HALF_INFINITY)
#define COMPLEX_IS_NAN(x) (isnan((x).real) || isnan((x).imag))

#define REAL_LESS(x, y) ((x) < (y))
#define BOOL_LESS(x, y) (!(x) && (y))
#define HALF_LESS(x, y) (half_rank(x) < half_rank(y))
#define COMPLEX_LESS(x, y) ((x).real < (y).real || ((x).real == (y).real && (x).imag < (y).imag))

/* A sort ranks complex numbers first by which parts are NaN. */
#define NAN_RANK(x) (2 * (isnan((x).real) != 0) + (isnan((x).imag) != 0))
#define NAN_PARTS_LAST(is_nan, less, x, y)                                                         \
    (NAN_RANK(x) != NAN_RANK(y)                                                                    \
         ? NAN_RANK(x) < NAN_RANK(y)                                                               \
         : (x).real < (y).real || (!((y).real < (x).real) && (x).imag < (y).imag))
#define NAN_LAST(is_nan, less, x, y) (!is_nan(x) && (is_nan(y) || less(x, y)))

/* X(identifier, type, test for NaN, order of the other values, order of a sort) */
#define GA_CPU_ORDERS(X)                                                                           \
    X(BOOL, uint8_t, NEVER_NAN, BOOL_LESS, NAN_LAST)                                               \
    X(INT8, int8_t, NEVER_NAN, REAL_LESS, NAN_LAST)                                                \
    X(INT16, int16_t, NEVER_NAN, REAL_LESS, NAN_LAST)                                              \
    X(INT32, int32_t, NEVER_NAN, REAL_LESS, NAN_LAST)                                              \
    X(INT64, int64_t, NEVER_NAN, REAL_LESS, NAN_LAST)                                              \
    X(UINT8, uint8_t, NEVER_NAN, REAL_LESS, NAN_LAST)                                              \
    X(UINT16, uint16_t, NEVER_NAN, REAL_LESS, NAN_LAST)                                            \
    X(UINT32, uint32_t, NEVER_NAN, REAL_LESS, NAN_LAST)                                            \
    X(UINT64, uint64_t, NEVER_NAN, REAL_LESS, NAN_LAST)                                            \
    X(FLOAT16, uint16_t, HALF_IS_NAN, HALF_LESS, NAN_LAST)                                         \
    X(FLOAT32, float, isnan, REAL_LESS, NAN_LAST)                                                  \
    X(FLOAT64, double, isnan, REAL_LESS, NAN_LAST)                                                 \
    X(COMPLEX64, ga_complex64, COMPLEX_IS_NAN, COMPLEX_LESS, NAN_PARTS_LAST)                       \
    X(COMPLEX128, ga_complex128, COMPLEX_IS_NAN, COMPLEX_LESS, NAN_PARTS_LAST)

#endif
