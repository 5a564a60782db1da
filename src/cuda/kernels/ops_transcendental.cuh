/* Powers, logarithms and trigonometry of real values. Most come from CUDA's math library, with
 * additions where it may miss a result that users expect to be exact, like 5.0 ** 3 or log2(8). */
#ifndef GA_KERNELS_OPS_TRANSCENDENTAL_CUH
#define GA_KERNELS_OPS_TRANSCENDENTAL_CUH

#include "ops_arithmetic.cuh"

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

/* A power of two that brings `size` to where its square neither overflows nor underflows. */
template <class Real>
__device__ __forceinline__ Real scale_for_squaring(Real size) {
    constexpr Real limit = limits<Real>::square_limit;
    constexpr Real scale = limits<Real>::square_scale;
    return size > limit ? 1 / scale : size < 1 / limit ? scale : 1;
}

/* Built on the correctly rounded square root, so that hypot(3, 4) is 5. */
template <class T>
__device__ __forceinline__ T hypot(T a, T b) {
    using Real = decltype(widen(a));
    const Real x = fabs(widen(a));
    const Real y = fabs(widen(b));
    const Real scale = scale_for_squaring(x > y ? x : y);
    const Real larger = (x > y ? x : y) * scale;
    const Real smaller = (x > y ? y : x) * scale;
    const Real unscale = scale == 1  ? 1
                         : scale < 1 ? limits<Real>::square_scale
                                     : 1 / limits<Real>::square_scale;
    const Real length = sqrt(::fma(larger, larger, smaller * smaller)) * unscale;
    return cast<T>(isinf(x) || isinf(y) ? infinity<Real>() : length);
}

/* The unrounded sum high + low, which has about twice the precision of Real. */
template <class Real>
struct extended {
    Real high;
    Real low;
};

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
    for (uint32 bits = magnitude(exponent); bits != 0; bits >>= 1) {
        if (bits & 1) {
            result = extended_product(result, base);
        }
        base = extended_product(base, base);
    }
    constexpr Real least = limits<Real>::smallest_normal / limits<Real>::epsilon;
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

/* Small whole and half exponents go by multiplication, which is exact wherever it can be. */
template <class Real>
__device__ __noinline__ Real real_power(Real base, Real exponent) {
    const Real halves = 2 * exponent;
    if (halves == rint(halves) && fabs(exponent) <= 2 * limits<Real>::max_exponent) {
        extended<Real> factor = {base, 0};
        int count = int(halves);
        if (count % 2 != 0) {
            factor.high = sqrt(base);
            factor.low = ::fma(-factor.high, factor.high, base) / (2 * factor.high);
        } else if (base == 2) {
            return ldexp(Real(1), count / 2);
        } else {
            count /= 2;
        }
        const Real result = extended_power(factor, count);
        if (!isnan(result)) {
            return result;
        }
    }
    return ::pow(base, exponent);
}

/* A negative integer exponent is refused before the launch. Here it would count as unsigned. */
template <class T>
__device__ __forceinline__ T power(T base, T exponent) {
    if constexpr (is_float<T>) {
        return cast<T>(real_power(widen(base), widen(exponent)));
    } else {
        T result = 1;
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
    if (value == rint(value) && fabs(value) <= 2 * limits<Real>::max_exponent) {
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
    const bool is_near = fabs(result - whole) < 4 * limits<Real>::epsilon * fabs(whole);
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
    const Real excess = x == y ? Real(ln_2) : log1p(exp(-fabs(x - y)));
    return cast<T>((x > y ? x : y) + excess);
}

template <class T>
__device__ __forceinline__ T logaddexp2(T a, T b) {
    using Real = decltype(widen(a));
    const Real x = widen(a);
    const Real y = widen(b);
    const Real excess = x == y ? 1 : Real(log2_e) * log1p(::exp2(-fabs(x - y)));
    return cast<T>((x > y ? x : y) + excess);
}

} // namespace ga::op

#endif
