/* Elements as C types, for the loops that we write ourselves. */
#ifndef GA_CPU_ELEMENTS_H
#define GA_CPU_ELEMENTS_H

/* Loops of a fixed length are vectorised at any optimisation level. */
#define GA_CPU_LANES 16

#define GA_CPU_CACHE_LINE 64

#define GA_HALF_SIGN 0x8000
#define GA_HALF_MAGNITUDE 0x7fff
#define GA_HALF_INFINITY 0x7c00

typedef struct {
    float real;
    float imag;
} ga_complex64;

typedef struct {
    double real;
    double imag;
} ga_complex128;

#endif
