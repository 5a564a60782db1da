/* What the ops share: constants, and the types in which values are computed. */
#ifndef GA_KERNELS_OPS_SUPPORT_CUH
#define GA_KERNELS_OPS_SUPPORT_CUH

#include "cast.cuh"

namespace ga::op {

constexpr float64 pi = 3.14159265358979323846;
constexpr float64 ln_2 = 0.69314718055994530942;
constexpr float64 log2_e = 1.44269504088896340736;
constexpr float64 log10_e = 0.43429448190325182765;

/* Limits of float32 and float64. */
template <class Real>
struct limits;

template <>
struct limits<float32> {
    static constexpr float32 epsilon = 0x1p-23f;
    static constexpr float32 smallest_normal = 0x1p-126f;
    static constexpr float32 largest = 0x1.fffffep127f;
    static constexpr int max_exponent = 128;
    static constexpr float32 exp_limit = 88;         /* exp overflows before the next integer */
    static constexpr float32 square_limit = 0x1p50f; /* see scale_for_squaring */
    static constexpr float32 square_scale = 0x1p90f;
};

template <>
struct limits<float64> {
    static constexpr float64 epsilon = 0x1p-52;
    static constexpr float64 smallest_normal = 0x1p-1022;
    static constexpr float64 largest = 0x1.fffffffffffffp1023;
    static constexpr int max_exponent = 1024;
    static constexpr float64 exp_limit = 709;
    static constexpr float64 square_limit = 0x1p450;
    static constexpr float64 square_scale = 0x1p600;
};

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
