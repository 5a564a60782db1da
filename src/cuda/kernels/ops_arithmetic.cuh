/* Arithmetic that gives NumPy's results bit for bit. Integers wrap; divided by zero they give 0. */
#ifndef GA_KERNELS_OPS_ARITHMETIC_CUH
#define GA_KERNELS_OPS_ARITHMETIC_CUH

#include "ops_float.cuh"

namespace ga::op {

#define GA_WRAPPING_OP(name, symbol)                                                               \
    template <class T>                                                                             \
    __device__ __forceinline__ T name(T a, T b) {                                                  \
        return cast<T>(wrapping(a) symbol wrapping(b));                                            \
    }
GA_WRAPPING_OP(add, +)
GA_WRAPPING_OP(subtract, -)
GA_WRAPPING_OP(multiply, *)
#undef GA_WRAPPING_OP

template <class T>
__device__ __forceinline__ T divide(T a, T b) {
    return cast<T>(widen(a) / widen(b));
}

template <class T>
__device__ __forceinline__ T square(T x) {
    return multiply(x, x);
}

template <class T>
__device__ __forceinline__ T sqrt(T x) {
    return cast<T>(::sqrt(widen(x)));
}

/* For integers NumPy truncates 1.0 / x, so the reciprocal of zero is a cast of infinity. */
template <class T>
__device__ __forceinline__ T reciprocal(T x) {
    if constexpr (is_float<T>) {
        return cast<T>(1 / widen(x));
    } else {
        return x == 0 ? cast<T>(infinity<float32>()) : magnitude(x) == 1 ? x : T(0);
    }
}

template <class T>
__device__ __forceinline__ T positive(T x) {
    return x;
}

template <class T>
__device__ __forceinline__ T conjugate(T x) {
    return x;
}

template <class T>
__device__ __forceinline__ T negative(T x) {
    if constexpr (is_same<T, float16>) {
        return {uint16(x.bits ^ 0x8000)};
    } else if constexpr (is_float<T>) {
        return -x;
    } else {
        return T(0 - wrapping(x));
    }
}

template <class T>
__device__ __forceinline__ T absolute(T x) {
    if constexpr (is_float<T>) {
        return fabs(x);
    } else {
        return T(magnitude(x));
    }
}

template <class T>
__device__ __forceinline__ T sign(T x) {
    if constexpr (is_float<T>) {
        const auto value = widen(x);
        return cast<T>(value > 0 ? 1 : value < 0 ? -1 : value == 0 ? 0 : value);
    } else {
        return T(is_negative(x) ? -1 : x != 0);
    }
}

template <class T>
__device__ __forceinline__ T heaviside(T x, T at_zero) {
    const auto value = widen(x);
    return value == 0 ? at_zero : cast<T>(value > 0 ? 1 : value < 0 ? 0 : value);
}

template <class T>
__device__ __forceinline__ T radians(T x) {
    using Real = decltype(widen(x));
    return cast<T>(widen(x) * (pi<Real> / 180));
}

template <class T>
__device__ __forceinline__ T degrees(T x) {
    using Real = decltype(widen(x));
    return cast<T>(widen(x) * (180 / pi<Real>));
}

template <class T>
__device__ __forceinline__ T deg2rad(T x) {
    return radians(x);
}

template <class T>
__device__ __forceinline__ T rad2deg(T x) {
    return degrees(x);
}

/* Dividing the lowest integer by -1 overflows, so that divisor never reaches / or %. */
template <class T>
__device__ __forceinline__ bool is_minus_one(T x) {
    return is_signed_integer<T> && x == T(-1);
}

template <class T>
__device__ __forceinline__ T fmod(T a, T b) {
    if constexpr (is_float<T>) {
        return cast<T>(::fmod(widen(a), widen(b)));
    } else {
        return b == 0 || is_minus_one(b) ? T(0) : T(a % b);
    }
}

/* Whether a truncated division that leaves `rest` gave a quotient above the floored one. */
template <class T>
__device__ __forceinline__ bool was_rounded_up(T rest, T divisor) {
    if constexpr (is_float<T> || is_signed_integer<T>) {
        return rest != 0 && (rest < 0) != (divisor < 0);
    } else {
        return false;
    }
}

template <class T>
__device__ __forceinline__ T remainder(T a, T b) {
    const auto divisor = widen(b);
    auto rest = fmod(widen(a), divisor);
    if (was_rounded_up(rest, divisor)) {
        rest = add(rest, divisor);
    }
    if constexpr (is_float<T>) {
        rest = copysign(rest, divisor);
    }
    return cast<T>(rest);
}

/* floor(a / b) would be one too high where a / b rounds up to an integer, as 1 / 0.1 does. Taking
 * the exact remainder off first leaves a quotient that is an integer but for rounding. */
template <class Real>
__device__ __noinline__ Real floored_quotient(Real a, Real b) {
    if (b == 0) {
        return a / b;
    }
    const Real rest = fmod(a, b);
    Real quotient = (a - rest) / b;
    if (was_rounded_up(rest, b)) {
        quotient -= 1;
    }
    if (quotient == 0) {
        return signbit(a) != signbit(b) ? Real(-0.0) : Real(0);
    }
    const Real below = floor(quotient);
    return quotient - below > Real(0.5) ? below + 1 : below;
}

/* Below this limit those steps give the true floor. So does floor(a / b), unless it is one too
 * high, which the sign of a fused remainder tells. */
template <class Real>
__device__ __forceinline__ Real quickly_floored_quotient(Real a, Real b) {
    constexpr Real limit = is_same<Real, float32> ? 0x1p20 : 0x1p49;
    const Real guess = floor(a / b);
    if (fabs(guess) < limit && isfinite(b)) {
        return was_rounded_up(fma(-guess, b, a), b) ? guess - 1 : guess;
    }
    return floored_quotient(a, b);
}

template <class T>
__device__ __forceinline__ T floor_divide(T a, T b) {
    if constexpr (is_float<T>) {
        return cast<T>(quickly_floored_quotient(widen(a), widen(b)));
    } else {
        if (b == 0) {
            return 0;
        }
        return is_minus_one(b) ? negative(a) : T(a / b - was_rounded_up(T(a % b), b));
    }
}

template <class Unsigned>
__device__ __noinline__ Unsigned common_divisor(Unsigned a, Unsigned b) {
    while (b != 0) {
        const Unsigned rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

template <class T>
__device__ __forceinline__ T gcd(T a, T b) {
    return T(common_divisor(magnitude(a), magnitude(b)));
}

template <class T>
__device__ __forceinline__ T lcm(T a, T b) {
    const auto divisor = common_divisor(magnitude(a), magnitude(b));
    return divisor == 0 ? T(0) : T(magnitude(a) / divisor * magnitude(b));
}

} // namespace ga::op

#endif
