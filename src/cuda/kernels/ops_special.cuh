/* Special functions, for float32 and float64. */
#ifndef GA_KERNELS_OPS_SPECIAL_CUH
#define GA_KERNELS_OPS_SPECIAL_CUH

#include "types.cuh"

namespace ga::op {

#define GA_SPECIAL_OP(name, function)                                                              \
    __device__ __forceinline__ float32 name(float32 x) {                                           \
        return ::function##f(x);                                                                   \
    }                                                                                              \
    __device__ __forceinline__ float64 name(float64 x) {                                           \
        return ::function(x);                                                                      \
    }
GA_SPECIAL_OP(erf, erf)
GA_SPECIAL_OP(erfc, erfc)
GA_SPECIAL_OP(inverse_erf, erfinv)
GA_SPECIAL_OP(log_gamma, lgamma)
GA_SPECIAL_OP(ndtr, normcdf)
GA_SPECIAL_OP(bessel_i0, cyl_bessel_i0)
#undef GA_SPECIAL_OP

/* As SciPy's, it gives zero no sign. */
template <class T>
__device__ __forceinline__ T erfinv(T y) {
    return inverse_erf(y) + 0;
}

/* As SciPy's, it returns either infinity as it is. */
template <class T>
__device__ __forceinline__ T gammaln(T x) {
    return x < 0 && x - x != 0 ? x : log_gamma(x);
}

/* As NumPy's, it overflows where a float64 exp does, and is NaN at infinity. */
template <class T>
__device__ __forceinline__ T i0(T x) {
    const T size = x < 0 ? -x : x;
    return size <= T(709.782712893384) ? bessel_i0(size) : 1 / (size - size);
}

/* With exp(-|x|), nothing overflows before the result itself underflows. */
template <class T>
__device__ __forceinline__ T expit(T x) {
    const T small = exp(x < 0 ? x : -x);
    return (x < 0 ? small : 1) / (1 + small);
}

} // namespace ga::op

#endif
