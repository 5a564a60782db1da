/* Powers, logarithms and trigonometry of real values. Most come from CUDA's math library, with
 * additions where it may miss a result that users expect to be exact, like 5.0 ** 3 or log2(8). */
#ifndef GA_KERNELS_OPS_TRANSCENDENTAL_CUH
#define GA_KERNELS_OPS_TRANSCENDENTAL_CUH

#include "ops_arithmetic.cuh"
#include "ops_power.cuh"

namespace ga::op {

#define GA_LIBRARY_OP(name, function)                                                              \
    template <class T>                                                                             \
    __device__ __forceinline__ T name(T x) {                                                       \
        return cast<T>(::function(widen(x)));                                                      \
    }
GA_LIBRARY_OP(arccos, acos)
GA_LIBRARY_OP(arccosh, acosh)
GA_LIBRARY_OP(arcsin, asin)
GA_LIBRARY_OP(arcsinh, asinh)
GA_LIBRARY_OP(arctan, atan)
GA_LIBRARY_OP(arctanh, atanh)
GA_LIBRARY_OP(cos, cos)
GA_LIBRARY_OP(cosh, cosh)
GA_LIBRARY_OP(exp, exp)
GA_LIBRARY_OP(expm1, expm1)
GA_LIBRARY_OP(log, log)
GA_LIBRARY_OP(log1p, log1p)
GA_LIBRARY_OP(sin, sin)
GA_LIBRARY_OP(sinh, sinh)
GA_LIBRARY_OP(tan, tan)
GA_LIBRARY_OP(tanh, tanh)
#undef GA_LIBRARY_OP

template <class T>
__device__ __forceinline__ T arctan2(T y, T x) {
    return cast<T>(::atan2(widen(y), widen(x)));
}

/* Built on the correctly rounded square root, so that hypot(3, 4) is 5. Operands whose squares
 * would overflow or underflow are scaled by a power of two. */
template <class T>
__device__ __forceinline__ T hypot(T a, T b) {
    using Real = decltype(widen(a));
    constexpr Real limit = sizeof(Real) == 4 ? 0x1p50 : 0x1p450;
    constexpr Real step = sizeof(Real) == 4 ? 0x1p90 : 0x1p600;
    const Real x = fabs(widen(a));
    const Real y = fabs(widen(b));
    const Real size = x > y ? x : y;
    const Real scale = size > limit ? 1 / step : size < 1 / limit ? step : 1;
    const Real unscale = size > limit ? step : size < 1 / limit ? 1 / step : 1;
    const Real larger = size * scale;
    const Real smaller = (x > y ? y : x) * scale;
    const Real length = sqrt(::fma(larger, larger, smaller * smaller)) * unscale;
    return cast<T>(isinf(x) || isinf(y) ? infinity<Real>() : length);
}

template <class Real>
__device__ __forceinline__ extended<Real> extended_product(extended<Real> a, extended<Real> b) {
    const Real high = a.high * b.high;
    const Real error = ::fma(a.high, b.high, -high);
    return {high, ::fma(a.low, b.high, ::fma(a.high, b.low, error))};
}

/* base ** exponent, rounded once. NaN if the result is so near either end of the range that the
 * low part would underflow. */
template <class Real>
__device__ __forceinline__ Real extended_power(extended<Real> base, int exponent) {
    extended<Real> result = {1, 0};
    GA_ROLLED
    for (uint32 bits = magnitude(exponent); bits != 0; bits >>= 1) {
        if (bits & 1) {
            result = extended_product(result, base);
        }
        base = extended_product(base, base);
    }
    constexpr Real least = smallest_normal<Real> / epsilon<Real>;
    if (!(fabs(result.high) > least && fabs(result.high) < 1 / least)) {
        return not_a_number<Real>();
    }
    if (exponent >= 0) {
        return result.high + result.low;
    }
    const Real guess = 1 / result.high;
    const Real residual = ::fma(-guess, result.low, ::fma(-guess, result.high, Real(1)));
    return ::fma(guess, residual, guess);
}

/* By multiplication, which is exact wherever it can be. NaN where that fails. */
template <class Real>
__device__ __noinline__ Real power_of_halves(Real base, int count) {
    extended<Real> factor = {base, 0};
    if (count % 2 != 0) {
        factor.high = sqrt(base);
        factor.low = ::fma(-factor.high, factor.high, base) / (2 * factor.high);
    } else if (base == 2) {
        return ldexp(Real(1), count / 2);
    } else {
        count /= 2;
    }
    return extended_power(factor, count);
}

/* Inlined, so that lanes share the tests of a constant exponent. */
template <class Real>
__device__ __forceinline__ Real real_power(Real base, Real exponent) {
    const Real halves = 2 * exponent;
    if (halves == rint(halves) && fabs(exponent) <= 2 * max_exponent<Real>) {
        const Real result = power_of_halves(base, int(halves));
        if (!isnan(result)) {
            return result;
        }
    }
    return general_power(base, exponent);
}

/* A negative integer exponent is refused before the launch. Here it would count as unsigned. */
template <class T>
__device__ __forceinline__ T power(T base, T exponent) {
    if constexpr (is_float<T>) {
        return cast<T>(real_power(widen(base), widen(exponent)));
    } else {
        T result = 1;
        GA_ROLLED
        for (auto bits = wrapping(exponent); bits != 0; bits >>= 1) {
            if (bits & 1) {
                result = multiply(result, base);
            }
            base = square(base);
        }
        return result;
    }
}

template <class T>
__device__ __forceinline__ T float_power(T base, T exponent) {
    return power(base, exponent);
}

template <class T>
__device__ __forceinline__ T exp2(T x) {
    using Real = decltype(widen(x));
    const Real value = widen(x);
    if (value == rint(value) && fabs(value) <= 2 * max_exponent<Real>) {
        return cast<T>(ldexp(Real(1), int(value)));
    }
    return cast<T>(::exp2(value));
}

template <class T>
__device__ __forceinline__ T log2(T x) {
    using Real = decltype(widen(x));
    const Real value = widen(x);
    const bool is_power = frexp_mantissa(value) == Real(0.5);
    return cast<T>(is_power ? Real(frexp_exponent(value) - 1) : ::log2(value));
}

template <class Real>
__device__ __noinline__ Real power_of_ten(int exponent) {
    return extended_power<Real>({10, 0}, exponent);
}

template <class T>
__device__ __forceinline__ T log10(T x) {
    using Real = decltype(widen(x));
    const Real result = ::log10(widen(x));
    const Real whole = rint(result);
    const bool is_near = fabs(result - whole) < 4 * epsilon<Real> * fabs(whole);
    return cast<T>(is_near && power_of_ten<Real>(int(whole)) == widen(x) ? whole : result);
}

template <class T>
__device__ __forceinline__ T cbrt(T x) {
    const auto root = ::cbrt(widen(x));
    const auto whole = rint(root);
    return cast<T>(whole * whole * whole == widen(x) ? whole : root);
}

/* Equal operands are taken apart, because the difference of equal infinities is NaN. */
template <class T>
__device__ __forceinline__ T logaddexp(T a, T b) {
    using Real = decltype(widen(a));
    const Real x = widen(a);
    const Real y = widen(b);
    const Real excess = x == y ? ln_2<Real> : log1p(exp(-fabs(x - y)));
    return cast<T>((x > y ? x : y) + excess);
}

template <class T>
__device__ __forceinline__ T logaddexp2(T a, T b) {
    using Real = decltype(widen(a));
    const Real x = widen(a);
    const Real y = widen(b);
    const Real excess = x == y ? 1 : log2_e<Real> * log1p(::exp2(-fabs(x - y)));
    return cast<T>((x > y ? x : y) + excess);
}

} // namespace ga::op

#endif
