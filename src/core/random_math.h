/* The arithmetic behind random draws.
 *
 * The random_*.h files are both C, for the CPU device, and CUDA, for kernels. They include each
 * other by bare name, which both compilers find.
 *
 * These functions have no branches, unlike the math library's. Only then can a compiler see that
 * neighbouring draws repeat the same work, and do it once. */
#ifndef GA_CORE_RANDOM_MATH_H
#define GA_CORE_RANDOM_MATH_H

#ifdef __CUDACC__

typedef int int32_t;
typedef long long int64_t;
typedef unsigned int uint32_t;
typedef unsigned long long uint64_t;

#define GA_DRAW_INLINE __device__ __forceinline__
#define GA_DRAW_CALLED inline __device__ __noinline__
#define GA_DRAW_UNROLL _Pragma("unroll")
#define GA_DRAW_ROLLED _Pragma("unroll 1")
#define GA_MULTIPLY_ADD(x, y, z) fma(x, y, z)
#define GA_HIGH_PRODUCT(x, y) __umul64hi(x, y)

#else

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define GA_DRAW_INLINE static inline __attribute__((always_inline))
#define GA_DRAW_CALLED static inline
#define GA_DRAW_UNROLL _Pragma("GCC unroll 16")
#define GA_DRAW_ROLLED
/* Not fused, which would be a library call on most builds. */
#define GA_MULTIPLY_ADD(x, y, z) ((x) * (y) + (z))
#define GA_HIGH_PRODUCT(x, y) ((uint64_t)((unsigned __int128)(x) * (y) >> 64))

#endif

#define GA_LN_2 0.69314718055994530942
#define GA_TWO_PI 6.28318530717958647693

/* The polynomials are Chebyshev fits, each with an error below its type's rounding. */

/* 3 - 2 sqrt(2): what (x - 1) / (x + 1) reaches at the square root of 2. */
#define GA_ATANH_LIMIT 0.1716

/* atanh(x) - x, for |x| up to GA_ATANH_LIMIT. */
GA_DRAW_INLINE double ga_atanh_excess(double x) {
    double square = x * x;
    double sum = GA_MULTIPLY_ADD(0.0654353579003369, square, 0.06634365269550448);
    sum = GA_MULTIPLY_ADD(sum, square, 0.07693120646867178);
    sum = GA_MULTIPLY_ADD(sum, square, 0.09090897805439521);
    sum = GA_MULTIPLY_ADD(sum, square, 0.11111111195993864);
    sum = GA_MULTIPLY_ADD(sum, square, 0.14285714285401202);
    sum = GA_MULTIPLY_ADD(sum, square, 0.2000000000000044);
    sum = GA_MULTIPLY_ADD(sum, square, 0.3333333333333333);
    return sum * square * x;
}

/* The logarithm of a positive, normal number: x is 2^exponent times a mantissa within a factor of
 * sqrt(2) of 1, and log(m) = 2 atanh((m - 1) / (m + 1)). */
GA_DRAW_INLINE double ga_log64(double x) {
    uint64_t bits = 0;
    memcpy(&bits, &x, sizeof bits);
    int32_t exponent = (int32_t)((uint32_t)(bits >> 32) - 0x3fe6a09e) >> 20;
    uint64_t mantissa_bits = bits - ((uint64_t)exponent << 52);
    double mantissa = 0;
    memcpy(&mantissa, &mantissa_bits, sizeof mantissa);
    double ratio = (mantissa - 1) / (mantissa + 1);
    return GA_MULTIPLY_ADD((double)exponent, GA_LN_2, 2 * (ratio + ga_atanh_excess(ratio)));
}

GA_DRAW_INLINE float ga_log32(float x) {
    uint32_t bits = 0;
    memcpy(&bits, &x, sizeof bits);
    int32_t exponent = (int32_t)(bits - 0x3f3504f3) >> 23;
    uint32_t mantissa_bits = bits - ((uint32_t)exponent << 23);
    float mantissa = 0;
    memcpy(&mantissa, &mantissa_bits, sizeof mantissa);
    float ratio = (mantissa - 1) / (mantissa + 1);
    float square = ratio * ratio;
    float sum = GA_MULTIPLY_ADD(0.14790139F, square, 0.19994387F);
    sum = GA_MULTIPLY_ADD(sum, square, 0.33333343F);
    sum = GA_MULTIPLY_ADD(sum * square, ratio, ratio);
    return GA_MULTIPLY_ADD((float)exponent, (float)GA_LN_2, 2 * sum);
}

/* sin(pi x) and cos(pi x), for |x| up to 1/4. */

GA_DRAW_INLINE double ga_sinpi64(double x) {
    double square = x * x;
    double sum = GA_MULTIPLY_ADD(0.000461531855383581, square, -0.007370021586907771);
    sum = GA_MULTIPLY_ADD(sum, square, 0.08214586918000175);
    sum = GA_MULTIPLY_ADD(sum, square, -0.5992645289396449);
    sum = GA_MULTIPLY_ADD(sum, square, 2.5501640398733763);
    sum = GA_MULTIPLY_ADD(sum, square, -5.167712780049954);
    return GA_MULTIPLY_ADD(sum, square, 3.141592653589793) * x;
}

GA_DRAW_INLINE double ga_cospi64(double x) {
    double square = x * x;
    double sum = GA_MULTIPLY_ADD(-0.00010370082971594627, square, 0.001929493874894941);
    sum = GA_MULTIPLY_ADD(sum, square, -0.025806887964701878);
    sum = GA_MULTIPLY_ADD(sum, square, 0.23533063028399223);
    sum = GA_MULTIPLY_ADD(sum, square, -1.3352627688538095);
    sum = GA_MULTIPLY_ADD(sum, square, 4.058712126416765);
    sum = GA_MULTIPLY_ADD(sum, square, -4.934802200544679);
    return GA_MULTIPLY_ADD(sum, square, 1.0);
}

GA_DRAW_INLINE float ga_sinpi32(float x) {
    float square = x * x;
    float sum = GA_MULTIPLY_ADD(-0.5890751F, square, 2.549767F);
    sum = GA_MULTIPLY_ADD(sum, square, -5.167708F);
    return GA_MULTIPLY_ADD(sum, square, 3.1415927F) * x;
}

GA_DRAW_INLINE float ga_cospi32(float x) {
    float square = x * x;
    float sum = GA_MULTIPLY_ADD(0.23212542F, square, -1.3351378F);
    sum = GA_MULTIPLY_ADD(sum, square, 4.0587106F);
    sum = GA_MULTIPLY_ADD(sum, square, -4.934802F);
    return GA_MULTIPLY_ADD(sum, square, 1.0F);
}

/* log(1 + x) - x for x > -1, which near 0 keeps the digits that subtracting would cancel. */
GA_DRAW_INLINE double ga_log1p_excess(double x) {
    double ratio = x / (2 + x);
    return fabs(ratio) < GA_ATANH_LIMIT ? 2 * ga_atanh_excess(ratio) - ratio * x
                                        : ga_log64(1 + x) - x;
}

#endif
