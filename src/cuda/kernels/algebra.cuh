/* Real and complex arithmetic under one notation, for sums of products. */
#ifndef GA_KERNELS_ALGEBRA_CUH
#define GA_KERNELS_ALGEBRA_CUH

#include "types.cuh"

namespace ga::algebra {

template <class Real>
GA_INLINE complex<Real> operator+(complex<Real> a, complex<Real> b) {
    return {a.real + b.real, a.imag + b.imag};
}

template <class Real>
GA_INLINE complex<Real> operator-(complex<Real> z) {
    return {-z.real, -z.imag};
}

template <class Real>
GA_INLINE complex<Real> operator*(complex<Real> z, Real factor) {
    return {z.real * factor, z.imag * factor};
}

template <class Real>
GA_INLINE complex<Real> operator/(complex<Real> z, Real divisor) {
    return {z.real / divisor, z.imag / divisor};
}

/* a * b + c */
template <class T>
GA_INLINE T fused(T a, T b, T c) {
    if constexpr (is_complex<T>) {
        return {fma(a.real, b.real, fma(-a.imag, b.imag, c.real)),
                fma(a.real, b.imag, fma(a.imag, b.real, c.imag))};
    } else if constexpr (is_float<T>) {
        return fma(a, b, c);
    } else {
        return a * b + c;
    }
}

template <class Real>
GA_INLINE complex<Real> operator*(complex<Real> a, complex<Real> b) {
    return fused(a, b, {});
}

/* Smith's method, in which z / z is 1. */
template <class Real>
GA_INLINE complex<Real> operator/(complex<Real> a, complex<Real> b) {
    if (fabs(b.real) < fabs(b.imag)) {
        a = {a.imag, -a.real};
        b = {b.imag, -b.real};
    }
    const Real ratio = b.imag / b.real;
    const complex<Real> turned = {a.real + a.imag * ratio, a.imag - a.real * ratio};
    return turned / (b.real + b.imag * ratio);
}

template <class T>
GA_INLINE T conjugate(T z) {
    if constexpr (is_complex<T>) {
        z.imag = -z.imag;
    }
    return z;
}

/* Not T{x}: as an arm of a conditional, NVRTC leaves the imaginary part of that unset. */
template <class T>
GA_INLINE T from_real(float64 x) {
    if constexpr (is_complex<T>) {
        return {x, 0};
    } else {
        return x;
    }
}

GA_INLINE float64 real_part(float64 x) {
    return x;
}

GA_INLINE float64 real_part(complex128 z) {
    return z.real;
}

GA_INLINE float64 imaginary_part(float64) {
    return 0;
}

GA_INLINE float64 imaginary_part(complex128 z) {
    return z.imag;
}

template <class T>
GA_INLINE float64 length(T z) {
    return is_complex<T> ? hypot(real_part(z), imaginary_part(z)) : fabs(real_part(z));
}

template <class T>
GA_INLINE float64 squared_length(T z) {
    return real_part(z * conjugate(z));
}

/* Near the length, and cheaper. LAPACK picks its pivots by it. */
template <class T>
GA_INLINE float64 size_of(T z) {
    return is_complex<T> ? fabs(real_part(z)) + fabs(imaginary_part(z)) : fabs(real_part(z));
}

} // namespace ga::algebra

#endif
