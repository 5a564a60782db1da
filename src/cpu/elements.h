/* Elements as C types, for the loops that we write ourselves. */
#ifndef GA_CPU_ELEMENTS_H
#define GA_CPU_ELEMENTS_H

#include "core/dtype.h"

/* Loops of a fixed length are vectorised at any optimisation level. */
#define GA_CPU_LANES 16

#define GA_CPU_CACHE_LINE 64

typedef struct {
    float real;
    float imag;
} ga_complex64;

typedef struct {
    double real;
    double imag;
} ga_complex128;

#endif
