/* Complex circular and hyperbolic functions and their inverses, with C99's special values and
 * branch cuts. Each function has a twin that is the same but for a quarter turn of the plane. */
#ifndef GA_KERNELS_OPS_COMPLEX_TRIGONOMETRIC_CUH
#define GA_KERNELS_OPS_COMPLEX_TRIGONOMETRIC_CUH

#include "ops_complex_exponential.cuh"

namespace ga::op {

template <class Real>
__device__ __forceinline__ complex<Real> times_i(complex<Real> z) {
    return {-z.imag, z.real};
}

template <class Real>
__device__ __forceinline__ complex<Real> over_i(complex<Real> z) {
    return {z.imag, -z.real};
}

/* sinh(x) * weights.real + i cosh(x) * weights.imag, for the sine and cosine of an angle. An exact
 * zero among the factors wins over an infinity or a NaN. */
template <class Real>
__device__ __noinline__ complex<Real> weighted_sinh_cosh(Real x, complex<Real> weights) {
    complex<Real> result = {sinh(x) * weights.real, cosh(x) * weights.imag};
    const Real side = copysign(Real(1), x);
    if (fabs(x) > exp_limit<Real>) {
        result = times_huge_exp<Real>({side * weights.real, weights.imag}, 0.5, fabs(x));
    }
    if (weights.real == 0) {
        result.real = side * weights.real;
    } else if (x == 0 && isnan(weights.real)) {
        result.real = x;
    }
    if (weights.imag == 0) {
        result.imag = weights.imag;
    }
    return result;
}

template <class Real>
__device__ __forceinline__ complex<Real> sinh(complex<Real> z) {
    if (isinf(z.real) && !isfinite(z.imag)) {
        return {infinity<Real>(), not_a_number<Real>()};
    }
    return weighted_sinh_cosh(z.real, direction(z.imag));
}

template <class Real>
__device__ __forceinline__ complex<Real> cosh(complex<Real> z) {
    if (isinf(z.real) && !isfinite(z.imag)) {
        return {infinity<Real>(), not_a_number<Real>()};
    }
    const complex<Real> unit = direction(z.imag);
    const complex<Real> swapped = weighted_sinh_cosh<Real>(z.real, {unit.imag, unit.real});
    return {swapped.imag, swapped.real};
}

template <class Real>
__device__ __noinline__ complex<Real> tanh(complex<Real> z) {
    if (z.imag == 0) {
        return {tanh(z.real), z.imag};
    }
    if (isinf(z.real) && !isfinite(z.imag)) {
        return {sign(z.real), copysign(Real(0), z.imag)};
    }
    if (!isfinite(z.imag)) {
        return {z.real == 0 ? z.real : not_a_number<Real>(), not_a_number<Real>()};
    }
    const complex<Real> unit = direction(z.imag);
    const Real turn = unit.imag * unit.real;
    /* From here on the real part rounds to 1, and the squares below would soon overflow. */
    if (fabs(z.real) > 20) {
        const Real decay = exp(-fabs(z.real));
        return {sign(z.real), 4 * turn * decay * decay};
    }
    const Real stretch = sinh(z.real);
    const Real divisor = ::fma(stretch, stretch, unit.real * unit.real);
    return {stretch * sqrt(::fma(stretch, stretch, Real(1))) / divisor, turn / divisor};
}

/* Whether z is so large that 1 is lost beside it. */
template <class Real>
__device__ __forceinline__ bool is_far(complex<Real> z) {
    constexpr Real limit = 4 / epsilon<Real>;
    return fabs(z.real) > limit || fabs(z.imag) > limit;
}

/* arccos(z) if `is_cosine`, else arcsin(z), by Kahan's formulas in sqrt(1 - z) and sqrt(1 + z):
 * their terms never cancel, and the signs of zeros choose the side of a cut. */
template <class Real>
__device__ __noinline__ complex<Real> inverse_circular(complex<Real> z, bool is_cosine) {
    const Real x = z.real;
    const Real y = z.imag;
    Real angle;
    Real height;
    if (is_far(z)) {
        angle = arctan2(is_cosine ? fabs(y) : x, is_cosine ? x : fabs(y));
        height = log_absolute(z) + ln_2<Real>;
    } else if (fabs(x) < epsilon<Real> && fabs(y) < epsilon<Real>) {
        angle = is_cosine ? pi<Real> / 2 - x : x;
        height = y;
    } else if (x == 0) {
        angle = is_cosine ? pi<Real> / 2 : x;
        height = arcsinh(y);
    } else {
        const complex<Real> minus = sqrt(complex<Real>{1 - x, -y});
        const complex<Real> plus = sqrt(complex<Real>{1 + x, y});
        const Real cosine = minus.real * plus.real - minus.imag * plus.imag;
        angle = is_cosine ? 2 * arctan2(minus.real, plus.real) : arctan2(x, cosine);
        height = arcsinh(minus.real * plus.imag - minus.imag * plus.real);
    }
    height = copysign(height, y); /* the sign of a negated NaN would be the compiler's choice */
    return {angle, is_cosine ? -height : height};
}

template <class Real>
__device__ __forceinline__ complex<Real> arcsin(complex<Real> z) {
    return inverse_circular(z, false);
}

template <class Real>
__device__ __forceinline__ complex<Real> arccos(complex<Real> z) {
    return inverse_circular(z, true);
}

template <class Real>
__device__ __noinline__ complex<Real> arctanh(complex<Real> z) {
    const Real x = fabs(z.real);
    const Real y = z.imag;
    if (x == 0) {
        return {z.real, arctan(y)};
    }
    if (is_far(z)) {
        /* The real part of 1 / z. Halving keeps the length finite. */
        const Real length = absolute(scaled(z, Real(0.5)));
        const Real real = isinf(z) ? 0 : x / length / 4 / length;
        const Real imag = isnan(y) || isnan(real) ? not_a_number<Real>() : pi<Real> / 2;
        return {copysign(real, z.real), copysign(imag, y)};
    }
    const Real gap = 1 - x;
    /* Right beside the pole, y * y may underflow. */
    const bool is_at_pole = gap == 0 && fabs(y) < epsilon<Real>;
    const Real real =
        is_at_pole ? (ln_2<Real> - log(fabs(y))) / 2 : log1p(4 * x / (gap * gap + y * y)) / 4;
    return {copysign(real, z.real), arctan2(2 * y, gap * (1 + x) - y * y) / 2};
}

#define GA_TURNED_OP(name, twin)                                                                   \
    template <class Real>                                                                          \
    __device__ __forceinline__ complex<Real> name(complex<Real> z) {                               \
        return over_i(twin(times_i(z)));                                                           \
    }
GA_TURNED_OP(sin, sinh)
GA_TURNED_OP(tan, tanh)
GA_TURNED_OP(arcsinh, arcsin)
GA_TURNED_OP(arctan, arctanh)
#undef GA_TURNED_OP

template <class Real>
__device__ __forceinline__ complex<Real> cos(complex<Real> z) {
    return cosh(times_i(z));
}

template <class Real>
__device__ __forceinline__ complex<Real> arccosh(complex<Real> z) {
    const complex<Real> turned = arccos(z);
    return {fabs(turned.imag), copysign(turned.real, z.imag)};
}

} // namespace ga::op

#endif
