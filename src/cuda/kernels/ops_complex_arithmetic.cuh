/* Arithmetic, classes and order of complex values, by NumPy's formulas. */
#ifndef GA_KERNELS_OPS_COMPLEX_ARITHMETIC_CUH
#define GA_KERNELS_OPS_COMPLEX_ARITHMETIC_CUH

#include "ops.cuh"

namespace ga::op {

template <class Real>
__device__ __forceinline__ bool isnan(complex<Real> z) {
    return isnan(z.real) || isnan(z.imag);
}

template <class Real>
__device__ __forceinline__ bool isinf(complex<Real> z) {
    return isinf(z.real) || isinf(z.imag);
}

template <class Real>
__device__ __forceinline__ bool isfinite(complex<Real> z) {
    return isfinite(z.real) && isfinite(z.imag);
}

template <class Real>
__device__ __forceinline__ complex<Real> negative(complex<Real> z) {
    return {-z.real, -z.imag};
}

template <class Real>
__device__ __forceinline__ Real imaginary_part(complex<Real> z) {
    return z.imag;
}

template <class Real>
__device__ __forceinline__ complex<Real> conjugate(complex<Real> z) {
    return {z.real, -z.imag};
}

template <class Real>
__device__ __forceinline__ complex<Real> rint(complex<Real> z) {
    return {rint(z.real), rint(z.imag)};
}

template <class Real>
__device__ __forceinline__ Real absolute(complex<Real> z) {
    return hypot(z.real, z.imag);
}

template <class Real>
__device__ __forceinline__ complex<Real> add(complex<Real> a, complex<Real> b) {
    return {a.real + b.real, a.imag + b.imag};
}

template <class Real>
__device__ __forceinline__ complex<Real> subtract(complex<Real> a, complex<Real> b) {
    return {a.real - b.real, a.imag - b.imag};
}

/* NumPy fuses these same two products on every processor that has the instruction. */
template <class Real>
__device__ __forceinline__ complex<Real> multiply(complex<Real> a, complex<Real> b) {
    return {::fma(a.real, b.real, -(a.imag * b.imag)), ::fma(a.real, b.imag, a.imag * b.real)};
}

template <class Real>
__device__ __forceinline__ complex<Real> square(complex<Real> z) {
    return multiply(z, z);
}

template <class Real>
__device__ __forceinline__ complex<Real> scaled(complex<Real> z, Real factor) {
    return {z.real * factor, z.imag * factor};
}

/* Smith's method: dividing through by the larger part of b avoids squaring it. */
template <class Real>
__device__ __forceinline__ complex<Real> divide(complex<Real> a, complex<Real> b) {
    if (b.real == 0 && b.imag == 0) {
        return scaled(a, infinity<Real>());
    }
    const bool is_flat = fabs(b.real) >= fabs(b.imag);
    const Real larger = is_flat ? b.real : b.imag;
    const Real smaller = is_flat ? b.imag : b.real;
    const Real ratio = smaller / larger;
    const Real real = is_flat ? a.real + a.imag * ratio : a.real * ratio + a.imag;
    const Real imag = is_flat ? a.imag - a.real * ratio : a.imag * ratio - a.real;
    return scaled<Real>({real, imag}, 1 / (larger + smaller * ratio));
}

template <class Real>
__device__ __forceinline__ complex<Real> reciprocal(complex<Real> z) {
    const bool is_flat = fabs(z.real) >= fabs(z.imag);
    const Real larger = is_flat ? z.real : z.imag;
    const Real smaller = is_flat ? z.imag : z.real;
    const Real ratio = smaller / larger;
    const Real divisor = larger + smaller * ratio;
    return {(is_flat ? 1 : ratio) / divisor, -(is_flat ? ratio : 1) / divisor};
}

/* An even exponent such that the length of z * 2 ** exponent is far from overflow and is not
 * subnormal. */
template <class Real>
__device__ __forceinline__ int shift_for_length(complex<Real> z) {
    const Real larger = maximum(fabs(z.real), fabs(z.imag));
    if (larger > 1 / smallest_normal<Real>) {
        return -2;
    }
    return larger < 4 * smallest_normal<Real> ? 60 : 0;
}

template <class Real>
__device__ __noinline__ complex<Real> sign(complex<Real> z) {
    if (isinf(z.real) && isinf(z.imag)) {
        return {not_a_number<Real>(), not_a_number<Real>()};
    }
    if (isinf(z)) {
        return {isinf(z.real) ? sign(z.real) : 0, isinf(z.imag) ? sign(z.imag) : 0};
    }
    if (z.real == 0 && z.imag == 0) {
        return {0, 0};
    }
    z = scaled(z, ldexp(Real(1), shift_for_length(z)));
    const Real length = absolute(z);
    return {z.real / length, z.imag / length};
}

template <class Real>
__device__ __forceinline__ bool equal(complex<Real> a, complex<Real> b) {
    return a.real == b.real && a.imag == b.imag;
}

template <class Real>
__device__ __forceinline__ bool not_equal(complex<Real> a, complex<Real> b) {
    return !equal(a, b);
}

/* The order is by real part, then by imaginary part. A NaN in either is unordered. */
template <class Real>
__device__ __forceinline__ bool less(complex<Real> a, complex<Real> b) {
    return a.real == b.real ? a.imag < b.imag : a.real < b.real && !isnan(a.imag) && !isnan(b.imag);
}

template <class Real>
__device__ __forceinline__ bool less_equal(complex<Real> a, complex<Real> b) {
    return less(a, b) || equal(a, b);
}

template <class Real>
__device__ __forceinline__ bool greater(complex<Real> a, complex<Real> b) {
    return less(b, a);
}

template <class Real>
__device__ __forceinline__ bool greater_equal(complex<Real> a, complex<Real> b) {
    return less_equal(b, a);
}

template <class Real>
__device__ __forceinline__ complex<Real> maximum(complex<Real> a, complex<Real> b) {
    return isnan(a) || greater_equal(a, b) ? a : b;
}

template <class Real>
__device__ __forceinline__ complex<Real> minimum(complex<Real> a, complex<Real> b) {
    return isnan(a) || less_equal(a, b) ? a : b;
}

template <class Real>
__device__ __forceinline__ complex<Real> fmax(complex<Real> a, complex<Real> b) {
    return isnan(b) || greater_equal(a, b) ? a : b;
}

template <class Real>
__device__ __forceinline__ complex<Real> fmin(complex<Real> a, complex<Real> b) {
    return isnan(b) || less_equal(a, b) ? a : b;
}

} // namespace ga::op

#endif
