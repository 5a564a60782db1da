/* Elements as C types, for the loops that we write ourselves. */
#ifndef GA_CPU_ELEMENTS_H
#define GA_CPU_ELEMENTS_H

#include "core/dtype.h"

/* Loops of a fixed length are vectorised at any optimisation level. */
#define GA_CPU_LANES 16

#define GA_CPU_CACHE_LINE 64

/* Calls an inline function whose last parameter is an item size, with that size as a literal, so
 * that each of its copies is one move. */
#define GA_CPU_WITH_SIZE(itemsize, function, ...)                                                  \
    ((itemsize) == 8   ? function(__VA_ARGS__, 8)                                                  \
     : (itemsize) == 4 ? function(__VA_ARGS__, 4)                                                  \
     : (itemsize) == 2 ? function(__VA_ARGS__, 2)                                                  \
     : (itemsize) == 1 ? function(__VA_ARGS__, 1)                                                  \
                       : function(__VA_ARGS__, 16))

/* Begins the function of a ga_cpu_loop. */
#define GA_CPU_LOOP(name)                                                                          \
    static void name(char **arguments, const intptr_t *counts,                                     \
                     __attribute__((unused)) const intptr_t *strides,                              \
                     __attribute__((unused)) void *data)

typedef struct {
    float real;
    float imag;
} ga_complex64;

typedef struct {
    double real;
    double imag;
} ga_complex128;

#endif
