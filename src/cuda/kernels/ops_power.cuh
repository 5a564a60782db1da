/* A float64 power in its ordinary case, with half the instructions of the math library's. */
#ifndef GA_KERNELS_OPS_POWER_CUH
#define GA_KERNELS_OPS_POWER_CUH

#include "ops_support.cuh"

namespace ga::op {

/* The unrounded sum high + low, which has about twice the precision of Real. */
template <class Real>
struct extended {
    Real high;
    Real low;
};

union Float64Bits {
    float64 value;
    uint64 bits;
};

/* The high part has 40 bits, so its product with any exponent is exact. */
constexpr float64 LN_2_HIGH = 0x1.62e42fefa2000p-1;
constexpr float64 LN_2_LOW = 0x1.9ef35793c7673p-41;

/* The first must be the larger, or zero. */
template <class Real>
__device__ __forceinline__ extended<Real> ordered_sum(Real first, Real second) {
    const Real high = first + second;
    return {high, (first - high) + second};
}

/* Of a positive normal number, to about 63 bits. With m its mantissa and u = 2 (m - 1) / (m + 1),
 * log m = u + u^3 / 12 + u^5 / 80 + ... */
template <class Real>
__device__ __forceinline__ extended<Real> extended_log(Real x) {
    constexpr uint64 ROOT_HALF_BITS = 0x3fe6a09e667f3bcdLL;
    Float64Bits mantissa = {x};
    const int exponent = (int)((int64)(mantissa.bits - ROOT_HALF_BITS) >> 52);
    mantissa.bits -= (uint64)(int64)exponent << 52;
    const Real f = mantissa.value - 1;
    const Real inverse = 1 / (mantissa.value + 1);
    const Real u = (f + f) * inverse;
    const Real u_low = ::fma(-u, f, 2 * (f - u)) * inverse;
    const Real square = u * u;
    Real series = 0;
    GA_UNROLL
    for (int term = 12; term >= 2; term--) {
        series = ::fma(series, square, 1 / (Real(2 * term + 1) * Real(1 << 2 * term)));
    }
    const extended<Real> factor =
        ordered_sum<Real>(1.0 / 12, ::fma(series, square, 0x1.5555555555555p-58));
    const Real cube = square * u;
    const Real cube_low =
        ::fma(3 * square, u_low, ::fma(::fma(u, u, -square), u, ::fma(square, u, -cube)));
    const Real rest = cube * factor.high;
    const Real rest_low =
        ::fma(cube_low, factor.high, ::fma(cube, factor.low, ::fma(cube, factor.high, -rest)));
    const extended<Real> own = ordered_sum(u, rest);
    const extended<Real> whole = ordered_sum(exponent * LN_2_HIGH, own.high);
    return {whole.high,
            ::fma(Real(exponent), LN_2_LOW, whole.low + (own.low + (rest_low + u_low)))};
}

/* The result must be a normal number. */
template <class Real>
__device__ __forceinline__ Real extended_exp(extended<Real> x) {
    constexpr Real ROUNDER = 0x1.8p52;
    const Float64Bits rounded = {::fma(x.high, 1 / (LN_2_HIGH + LN_2_LOW), ROUNDER)};
    const Real twos = rounded.value - ROUNDER;
    const Real rest = ::fma(-twos, LN_2_HIGH, x.high) + ::fma(-twos, LN_2_LOW, x.low);
    Real series = 0;
    Real factorial = 6227020800.0;
    GA_UNROLL
    for (int term = 13; term >= 1; term--) {
        series = ::fma(series, rest, 1 / factorial);
        factorial /= term;
    }
    Float64Bits result = {::fma(series, rest, Real(1))};
    result.bits += rounded.bits << 52;
    return result.value;
}

template <class Real>
__device__ __noinline__ Real library_power(Real base, Real exponent) {
    return ::pow(base, exponent);
}

template <class Real>
__device__ __forceinline__ Real general_power(Real base, Real exponent) {
    if constexpr (sizeof(Real) == 4) {
        return ::pow(base, exponent);
    } else {
        const extended<Real> logarithm = extended_log(base);
        const Real high = exponent * logarithm.high;
        const Real low = ::fma(exponent, logarithm.low, ::fma(exponent, logarithm.high, -high));
        const bool is_ordinary = base >= 0x1p-1022 && base < 0x1p1023 && ::fabs(high) < 700;
        return is_ordinary ? extended_exp<Real>({high, low}) : library_power(base, exponent);
    }
}

} // namespace ga::op

#endif
