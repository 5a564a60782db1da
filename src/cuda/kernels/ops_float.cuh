/* Ops on the representation of floats: class, sign, rounding, exponent and neighbours. */
#ifndef GA_KERNELS_OPS_FLOAT_CUH
#define GA_KERNELS_OPS_FLOAT_CUH

#include "ops_support.cuh"

namespace ga::op {

template <class T>
__device__ __forceinline__ T fabs(T x) {
    if constexpr (is_same<T, float16>) {
        return {uint16(x.bits & 0x7fff)};
    } else {
        return ::fabs(x);
    }
}

template <class T>
__device__ __forceinline__ bool signbit(T x) {
    if constexpr (is_same<T, float16>) {
        return x.bits >> 15;
    } else if constexpr (is_same<T, float32>) {
        return __float_as_uint(x) >> 31;
    } else {
        return __double_as_longlong(x) < 0;
    }
}

template <class T>
__device__ __forceinline__ T copysign(T a, T b) {
    if constexpr (is_same<T, float16>) {
        return {uint16((a.bits & 0x7fff) | (b.bits & 0x8000))};
    } else {
        return ::copysign(a, b);
    }
}

template <class T>
__device__ __forceinline__ bool isnan(T x) {
    return widen(x) != widen(x);
}

template <class T>
__device__ __forceinline__ bool isinf(T x) {
    if constexpr (is_float<T>) {
        return fabs(widen(x)) == infinity<float32>();
    } else {
        return false;
    }
}

template <class T>
__device__ __forceinline__ bool isfinite(T x) {
    if constexpr (is_float<T>) {
        return fabs(widen(x)) < infinity<float32>();
    } else {
        return true;
    }
}

#define GA_ROUNDING_OP(name)                                                                       \
    template <class T>                                                                             \
    __device__ __forceinline__ T name(T x) {                                                       \
        if constexpr (is_float<T>) {                                                               \
            return cast<T>(::name(widen(x)));                                                      \
        } else {                                                                                   \
            return x;                                                                              \
        }                                                                                          \
    }
GA_ROUNDING_OP(ceil)
GA_ROUNDING_OP(floor)
GA_ROUNDING_OP(rint)
GA_ROUNDING_OP(trunc)
#undef GA_ROUNDING_OP

template <class T>
__device__ __forceinline__ T modf_fraction(T x) {
    const auto value = widen(x);
    return cast<T>(copysign(isinf(value) ? 0 : value - trunc(value), value));
}

template <class T>
__device__ __forceinline__ T frexp_mantissa(T x) {
    int exponent;
    return cast<T>(::frexp(widen(x), &exponent));
}

template <class T>
__device__ __forceinline__ int32 frexp_exponent(T x) {
    int exponent;
    ::frexp(widen(x), &exponent);
    return isfinite(x) ? exponent : 0;
}

template <class T, class Integer>
__device__ __forceinline__ T ldexp(T x, Integer exponent) {
    /* Any float overflows or vanishes well before this exponent. */
    const Integer limit = 4096;
    const Integer clamped = exponent < -limit ? -limit : exponent > limit ? limit : exponent;
    return cast<T>(::ldexp(widen(x), int(clamped)));
}

template <class T>
__device__ __forceinline__ T nextafter(T a, T b) {
    if constexpr (is_same<T, float16>) {
        const float32 from = widen(a);
        const float32 to = widen(b);
        if (isnan(from) || isnan(to)) {
            return cast<T>(from + to);
        }
        if (from == to) {
            return b;
        }
        if (from == 0) {
            return copysign(T{1}, b);
        }
        return {uint16(a.bits + ((from < to) == (from > 0) ? 1 : -1))};
    } else {
        return ::nextafter(a, b);
    }
}

/* NumPy steps away from zero, except for float16, where it steps upwards. */
template <class T>
__device__ __forceinline__ T spacing(T x) {
    const auto value = widen(x);
    if (!isfinite(value)) {
        return cast<T>(not_a_number<float32>());
    }
    const bool downwards = value < 0 && !is_same<T, float16>;
    const T goal = cast<T>(downwards ? -infinity<float32>() : infinity<float32>());
    return cast<T>(widen(nextafter(x, goal)) - value);
}

} // namespace ga::op

#endif
