/* float16 and complex<Real>, as the texts of an ElementwiseKernel or a ReductionKernel see them. */
#ifndef GA_KERNELS_USER_NUMBERS_CUH
#define GA_KERNELS_USER_NUMBERS_CUH

#include "cast.cuh"

/* Gives a type `+=` from its `+`, and so on. */
#define GA_UPDATE(Type, sign, update)                                                              \
    template <class Other>                                                                         \
    __device__ Type &operator update(Other other) {                                                \
        return *this = *this sign other;                                                           \
    }
#define GA_UPDATES(Type)                                                                           \
    GA_UPDATE(Type, +, +=) GA_UPDATE(Type, -, -=) GA_UPDATE(Type, *, *=) GA_UPDATE(Type, /, /=)

/* Arithmetic is in float. */
struct float16 {
    ga::float16 stored;

    float16() = default;

    template <class Number>
    __device__ float16(Number value) : stored(ga::cast<ga::float16>(value)) {
    }

    __device__ operator float() const {
        return ga::cast<float>(stored);
    }

    GA_UPDATES(float16)
};

/* The functions are friends, so that a real operand converts. */
template <class Real>
struct alignas(2 * sizeof(Real)) complex {
    using value_type = Real;
    Real x, y;

    complex() = default;

    __device__ complex(Real real, Real imag = 0) : x(real), y(imag) {
    }

    template <class Other>
    __device__ complex(complex<Other> other) : x(other.x), y(other.y) {
    }

    __device__ Real real() const {
        return x;
    }

    __device__ Real imag() const {
        return y;
    }

    GA_UPDATES(complex)

    __device__ friend complex operator-(complex a) {
        return {-a.x, -a.y};
    }

    __device__ friend complex operator+(complex a, complex b) {
        return {a.x + b.x, a.y + b.y};
    }

    __device__ friend complex operator-(complex a, complex b) {
        return {a.x - b.x, a.y - b.y};
    }

    __device__ friend complex operator*(complex a, complex b) {
        return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x};
    }

    /* Scaled, so that the divisor's square does not overflow. */
    __device__ friend complex operator/(complex a, complex b) {
        const Real scale = ::fabs(b.x) + ::fabs(b.y);
        const complex unit(b.x / scale, b.y / scale);
        const complex product = complex(a.x / scale, a.y / scale) * conj(unit);
        return {product.x / norm(unit), product.y / norm(unit)};
    }

    __device__ friend bool operator==(complex a, complex b) {
        return a.x == b.x && a.y == b.y;
    }

    __device__ friend bool operator!=(complex a, complex b) {
        return !(a == b);
    }

    __device__ friend complex conj(complex a) {
        return {a.x, -a.y};
    }

    __device__ friend Real norm(complex a) {
        return a.x * a.x + a.y * a.y;
    }

    __device__ friend Real abs(complex a) {
        return ::hypot(a.x, a.y);
    }

    __device__ friend Real arg(complex a) {
        return ::atan2(a.y, a.x);
    }

    __device__ friend complex exp(complex a) {
        const Real size = ::exp(a.x);
        return complex(size * ::cos(a.y), size * ::sin(a.y));
    }

    __device__ friend complex log(complex a) {
        return complex(::log(abs(a)), arg(a));
    }
};

#undef GA_UPDATES
#undef GA_UPDATE

#endif
