/* Comparisons, selection, and logical and bitwise ops. */
#ifndef GA_KERNELS_OPS_LOGIC_CUH
#define GA_KERNELS_OPS_LOGIC_CUH

#include "ops_float.cuh"

namespace ga::op {

/* The operands differ in type only as int64 and uint64, which C++ would compare as unsigned. */
#define GA_COMPARISON_OP(name, symbol)                                                             \
    template <class A, class B>                                                                    \
    __device__ __forceinline__ bool name(A a, B b) {                                               \
        if constexpr (is_same<A, B>) {                                                             \
            return widen(a) symbol widen(b);                                                       \
        } else {                                                                                   \
            const int order = is_negative(b) - is_negative(a);                                     \
            return order != 0 ? order symbol 0 : uint64(a) symbol uint64(b);                       \
        }                                                                                          \
    }
GA_COMPARISON_OP(equal, ==)
GA_COMPARISON_OP(not_equal, !=)
GA_COMPARISON_OP(less, <)
GA_COMPARISON_OP(less_equal, <=)
GA_COMPARISON_OP(greater, >)
GA_COMPARISON_OP(greater_equal, >=)
#undef GA_COMPARISON_OP

template <class T>
__device__ __forceinline__ T where(bool condition, T a, T b) {
    return condition ? a : b;
}

/* a > b, and also a == b for float16: between zeros of opposite signs, NumPy's maximum and minimum
 * on x86-64 take the first operand for float16 and the second for other floats. */
template <class T>
__device__ __forceinline__ bool beats(T a, T b) {
    return is_same<T, float16> ? greater_equal(a, b) : greater(a, b);
}

template <class T>
__device__ __forceinline__ T maximum(T a, T b) {
    return beats(a, b) || isnan(a) ? a : b;
}

template <class T>
__device__ __forceinline__ T minimum(T a, T b) {
    return beats(b, a) || isnan(a) ? a : b;
}

template <class T>
__device__ __forceinline__ T fmax(T a, T b) {
    return beats(a, b) || isnan(b) ? a : b;
}

template <class T>
__device__ __forceinline__ T fmin(T a, T b) {
    return beats(b, a) || isnan(b) ? a : b;
}

template <class T>
__device__ __forceinline__ bool logical_not(T x) {
    return !cast<bool>(x);
}

#define GA_LOGICAL_OP(name, symbol)                                                                \
    template <class T>                                                                             \
    __device__ __forceinline__ bool name(T a, T b) {                                               \
        return cast<bool>(a) symbol cast<bool>(b);                                                 \
    }
GA_LOGICAL_OP(logical_and, &&)
GA_LOGICAL_OP(logical_or, ||)
GA_LOGICAL_OP(logical_xor, !=)
#undef GA_LOGICAL_OP

template <class T>
__device__ __forceinline__ T invert(T x) {
    if constexpr (is_same<T, bool>) {
        return !x;
    } else {
        return T(~x);
    }
}

#define GA_BITWISE_OP(name, symbol)                                                                \
    template <class T>                                                                             \
    __device__ __forceinline__ T name(T a, T b) {                                                  \
        return T(a symbol b);                                                                      \
    }
GA_BITWISE_OP(bitwise_and, &)
GA_BITWISE_OP(bitwise_or, |)
GA_BITWISE_OP(bitwise_xor, ^)
#undef GA_BITWISE_OP

template <class T>
__device__ __forceinline__ uint8 bitwise_count(T x) {
    return uint8(__popcll(magnitude(x)));
}

/* A negative count, like one past the width, shifts every bit out. */
template <class T>
__device__ __forceinline__ T left_shift(T x, T count) {
    return wrapping(count) < 8 * sizeof(T) ? T(wrapping(x) << count) : T(0);
}

template <class T>
__device__ __forceinline__ T right_shift(T x, T count) {
    return wrapping(count) < 8 * sizeof(T) ? T(x >> count) : T(is_negative(x) ? -1 : 0);
}

} // namespace ga::op

#endif
