/* Complex roots, exponentials, logarithms and powers, with C99's special values and branch cuts. */
#ifndef GA_KERNELS_OPS_COMPLEX_EXPONENTIAL_CUH
#define GA_KERNELS_OPS_COMPLEX_EXPONENTIAL_CUH

#include "ops_complex_arithmetic.cuh"

namespace ga::op {

template <class Real>
__device__ __noinline__ complex<Real> sqrt(complex<Real> z) {
    if (isinf(z.imag)) {
        return {infinity<Real>(), z.imag};
    }
    if (z.real == 0 && z.imag == 0) {
        return {0, z.imag};
    }
    const int shift = shift_for_length(z);
    const Real scale = ldexp(Real(1), shift);
    const Real mean = (fabs(z.real) * scale + absolute(scaled(z, scale))) / 2;
    const Real larger = ldexp(sqrt(mean), -shift / 2);
    const Real smaller = fabs(z.imag) / (2 * larger);
    if (z.real < 0) {
        return {smaller, copysign(larger, z.imag)};
    }
    return {larger, copysign(smaller, z.imag)};
}

/* cos(angle) + i sin(angle) */
template <class Real>
__device__ __noinline__ complex<Real> direction(Real angle) {
    complex<Real> result;
    if constexpr (is_same<Real, float32>) {
        ::sincosf(angle, &result.imag, &result.real);
    } else {
        ::sincos(angle, &result.imag, &result.real);
    }
    return result;
}

/* z * weight * exp(x) for x above exp_limit, in steps, since a small part of z may keep the product
 * finite. After two steps even the least subnormal has passed 1. */
template <class Real>
__device__ __noinline__ complex<Real> times_huge_exp(complex<Real> z, Real weight, Real x) {
    constexpr Real step = exp_limit<Real>;
    const Real growth = exp(step);
    z = scaled(z, weight * growth);
    x -= step;
    if (x > step) {
        z = scaled(z, growth);
        x -= step;
    }
    return scaled(z, exp(x));
}

template <class Real>
__device__ __noinline__ complex<Real> exp(complex<Real> z) {
    const Real length = exp(z.real);
    if (z.imag == 0) {
        return {length, z.imag};
    }
    if (isinf(z.real) && !isfinite(z.imag)) {
        return {length, z.real < 0 ? copysign(Real(0), z.imag) : not_a_number<Real>()};
    }
    const complex<Real> unit = direction(z.imag);
    if (z.real > exp_limit<Real>) {
        return times_huge_exp(unit, Real(1), z.real);
    }
    return scaled(unit, length);
}

template <class Real>
__device__ __forceinline__ complex<Real> exp2(complex<Real> z) {
    return exp(scaled(z, ln_2<Real>));
}

/* cos(y) - 1 is taken as -2 sin(y / 2)^2, which does not cancel near zero. */
template <class Real>
__device__ __noinline__ complex<Real> expm1(complex<Real> z) {
    const complex<Real> unit = direction(z.imag);
    const Real half_sine = direction(z.imag / 2).imag;
    return {expm1(z.real) * unit.real - 2 * half_sine * half_sine, exp(z.real) * unit.imag};
}

/* log(abs(z)), accurate also where abs(z) is near 1, overflows or is subnormal. */
template <class Real>
__device__ __noinline__ Real log_absolute(complex<Real> z) {
    const Real larger = maximum(fabs(z.real), fabs(z.imag));
    const Real smaller = minimum(fabs(z.real), fabs(z.imag));
    if (larger > Real(0.7) && larger < Real(1.4)) {
        const extended<Real> first = extended_product<Real>({larger, 0}, {larger, 0});
        const extended<Real> second = extended_product<Real>({smaller, 0}, {smaller, 0});
        return log1p(((first.high - 1) + second.high) + (first.low + second.low)) / 2;
    }
    const int shift = shift_for_length(z);
    return log(absolute(scaled(z, ldexp(Real(1), shift)))) - Real(shift) * ln_2<Real>;
}

template <class Real>
__device__ __noinline__ complex<Real> log(complex<Real> z) {
    return {log_absolute(z), arctan2(z.imag, z.real)};
}

template <class Real>
__device__ __forceinline__ complex<Real> log2(complex<Real> z) {
    return scaled(log(z), log2_e<Real>);
}

template <class Real>
__device__ __forceinline__ complex<Real> log10(complex<Real> z) {
    return scaled(log(z), log10_e<Real>);
}

template <class Real>
__device__ __noinline__ complex<Real> log1p(complex<Real> z) {
    complex<Real> result = log(complex<Real>{1 + z.real, z.imag});
    if (fabs(z.real) < Real(0.5) && fabs(z.imag) < 1) {
        /* abs(1 + z)^2 - 1, without the bits that adding 1 would lose. */
        result.real = log1p(::fma(z.real, z.real, ::fma(z.imag, z.imag, 2 * z.real))) / 2;
    }
    return result;
}

/* Unlike its multiply, NumPy's power rounds all four products. */
template <class Real>
__device__ __forceinline__ complex<Real> unfused_product(complex<Real> a, complex<Real> b) {
    return {a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real};
}

/* The first three powers avoid a factor of 1 + 0i, whose zero would turn an infinity into NaN. */
template <class Real>
__device__ __forceinline__ complex<Real> whole_power(complex<Real> base, int exponent) {
    if (exponent == 1) {
        return base;
    }
    if (exponent == 2 || exponent == 3) {
        const complex<Real> squared = unfused_product(base, base);
        return exponent == 2 ? squared : unfused_product(base, squared);
    }
    const complex<Real> one = {1, 0};
    complex<Real> result = one;
    GA_ROLLED
    for (uint32 bits = magnitude(exponent); bits != 0; bits >>= 1) {
        if (bits & 1) {
            result = unfused_product(result, base);
        }
        base = unfused_product(base, base);
    }
    return exponent < 0 ? divide(one, result) : result;
}

/* Where z points, without NaN: if it is infinite, its parts become 1 or 0, with their signs. */
template <class Real>
__device__ __forceinline__ complex<Real> bearing(complex<Real> z) {
    if (isinf(z)) {
        return {copysign(Real(isinf(z.real)), z.real), copysign(Real(isinf(z.imag)), z.imag)};
    }
    return {isnan(z.real) ? 0 : z.real, isnan(z.imag) ? 0 : z.imag};
}

/* C99's product, in which an infinite factor gives an infinity even beside a NaN part. */
template <class Real>
__device__ __forceinline__ complex<Real> product_keeping_infinity(complex<Real> a,
                                                                  complex<Real> b) {
    const complex<Real> product = unfused_product(a, b);
    if (!isnan(product.real) || !isnan(product.imag) || !(isinf(a) || isinf(b))) {
        return product;
    }
    return scaled(unfused_product(bearing(a), bearing(b)), infinity<Real>());
}

template <class Real>
__device__ __noinline__ complex<Real> power(complex<Real> base, complex<Real> exponent) {
    if (logical_not(exponent)) {
        return {1, 0};
    }
    if (logical_not(base)) {
        const Real part = exponent.real > 0 ? 0 : not_a_number<Real>();
        return {part, part};
    }
    if (exponent.imag == 0 && fabs(exponent.real) < 100 && exponent.real == rint(exponent.real)) {
        return whole_power(base, int(exponent.real));
    }
    return exp(product_keeping_infinity(exponent, log(base)));
}

template <class Real>
__device__ __forceinline__ complex<Real> float_power(complex<Real> base, complex<Real> exponent) {
    return power(base, exponent);
}

} // namespace ga::op

#endif
