/* What the ops share: constants, and the types in which values are computed. */
#ifndef GA_KERNELS_OPS_SUPPORT_CUH
#define GA_KERNELS_OPS_SUPPORT_CUH

#include "cast.cuh"

namespace ga::op {

/* Real is float32 or float64. NVRTC would store a constant that is no template in every module. */
template <class Real>
constexpr Real pi = 3.14159265358979323846;
template <class Real>
constexpr Real ln_2 = 0.69314718055994530942;
template <class Real>
constexpr Real log2_e = 1.44269504088896340736;
template <class Real>
constexpr Real log10_e = 0.43429448190325182765;

template <class Real>
constexpr Real epsilon = sizeof(Real) == 4 ? 0x1p-23 : 0x1p-52;
template <class Real>
constexpr Real smallest_normal = sizeof(Real) == 4 ? 0x1p-126 : 0x1p-1022;
template <class Real>
constexpr int max_exponent = sizeof(Real) == 4 ? 128 : 1024;

/* The largest integer whose exp is finite. */
template <class Real>
constexpr Real exp_limit = sizeof(Real) == 4 ? 88 : 709;

template <class Real>
__device__ __forceinline__ Real infinity() {
    return Real(__uint_as_float(0x7f800000));
}

template <class Real>
__device__ __forceinline__ Real not_a_number() {
    return Real(__uint_as_float(0x7fc00000));
}

/* float16 as float32, in which NumPy computes it. Other values are unchanged. */
template <class T>
__device__ __forceinline__ auto widen(T x) {
    if constexpr (is_same<T, float16>) {
        return ptx::from_half(x);
    } else {
        return x;
    }
}

/* The value in a type where + - * cannot overflow. Integers become unsigned, and at least as wide
 * as int, to which C++ would otherwise promote them. */
template <class T>
__device__ __forceinline__ auto wrapping(T x) {
    if constexpr (is_float<T>) {
        return widen(x);
    } else if constexpr (sizeof(T) == 8) {
        return uint64(x);
    } else {
        return uint32(x);
    }
}

/* Whether an integer is below zero, without a warning for unsigned ones. */
template <class T>
__device__ __forceinline__ bool is_negative(T x) {
    if constexpr (is_signed_integer<T>) {
        return x < 0;
    } else {
        return false;
    }
}

/* The absolute value of an integer, unsigned so that the lowest one has one too. */
template <class T>
__device__ __forceinline__ auto magnitude(T x) {
    return is_negative(x) ? 0 - wrapping(x) : wrapping(x);
}

} // namespace ga::op

#endif
