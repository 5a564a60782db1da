/* ga::op::<name> computes one element of the op of that name, for bool, integers and floats.
 * The operands have the dtypes of one of NumPy's loops. ops_complex.cuh adds the complex loops.
 *
 * Every kernel parses these files, so each op is one template rather than a set of overloads, and
 * long functions are not inlined. */
#ifndef GA_KERNELS_OPS_CUH
#define GA_KERNELS_OPS_CUH

#include "ops_arithmetic.cuh"
#include "ops_float.cuh"
#include "ops_hopeful.cuh"
#include "ops_logic.cuh"
#include "ops_transcendental.cuh"

#endif
