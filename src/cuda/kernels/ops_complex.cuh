/* The complex loops of ga::op. A qualified call sees only the overloads declared before it, so
 * include this before any template that applies an op to complex values. */
#ifndef GA_KERNELS_OPS_COMPLEX_CUH
#define GA_KERNELS_OPS_COMPLEX_CUH

#include "ops_complex_arithmetic.cuh"
#include "ops_complex_exponential.cuh"
#include "ops_complex_trigonometric.cuh"

#endif
