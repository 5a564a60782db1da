/* CUDA's mathematical functions and arithmetic intrinsics, from the host's libm. */

/* The C names, and the overload for float that CUDA adds. */
#define STANDIN_UNARY(name)                                                                        \
    extern "C" double name(double);                                                                \
    extern "C" float name##f(float);                                                               \
    STANDIN_BUILTIN float name(float x) {                                                          \
        return name##f(x);                                                                         \
    }

#define STANDIN_BINARY(name, double_second, float_second)                                          \
    extern "C" double name(double, double_second);                                                 \
    extern "C" float name##f(float, float_second);                                                 \
    STANDIN_BUILTIN float name(float x, float_second y) {                                          \
        return name##f(x, y);                                                                      \
    }

#define STANDIN_TEST(name)                                                                         \
    STANDIN_BUILTIN bool name(double x) {                                                          \
        return __builtin_##name(x);                                                                \
    }                                                                                              \
    STANDIN_BUILTIN bool name(float x) {                                                           \
        return __builtin_##name(x);                                                                \
    }

#define STANDIN_REINTERPRET(name, To, From)                                                        \
    STANDIN_BUILTIN To name(From x) {                                                              \
        return __builtin_bit_cast(To, x);                                                          \
    }

STANDIN_UNARY(acos)
STANDIN_UNARY(acosh)
STANDIN_UNARY(asin)
STANDIN_UNARY(asinh)
STANDIN_UNARY(atan)
STANDIN_UNARY(atanh)
STANDIN_UNARY(cbrt)
STANDIN_UNARY(ceil)
STANDIN_UNARY(cos)
STANDIN_UNARY(cosh)
STANDIN_UNARY(erf)
STANDIN_UNARY(erfc)
STANDIN_UNARY(exp)
STANDIN_UNARY(exp2)
STANDIN_UNARY(expm1)
STANDIN_UNARY(fabs)
STANDIN_UNARY(floor)
STANDIN_UNARY(lgamma)
STANDIN_UNARY(log)
STANDIN_UNARY(log10)
STANDIN_UNARY(log1p)
STANDIN_UNARY(log2)
STANDIN_UNARY(rint)
STANDIN_UNARY(round)
STANDIN_UNARY(sin)
STANDIN_UNARY(sinh)
STANDIN_UNARY(sqrt)
STANDIN_UNARY(tan)
STANDIN_UNARY(tanh)
STANDIN_UNARY(trunc)

STANDIN_BINARY(atan2, double, float)
STANDIN_BINARY(copysign, double, float)
STANDIN_BINARY(fmax, double, float)
STANDIN_BINARY(fmin, double, float)
STANDIN_BINARY(fmod, double, float)
STANDIN_BINARY(hypot, double, float)
STANDIN_BINARY(nextafter, double, float)
STANDIN_BINARY(pow, double, float)
STANDIN_BINARY(frexp, int *, int *)
STANDIN_BINARY(ldexp, int, int)
STANDIN_BINARY(modf, double *, float *)

STANDIN_TEST(isfinite)
STANDIN_TEST(isinf)
STANDIN_TEST(isnan)
STANDIN_TEST(signbit)

STANDIN_REINTERPRET(__float_as_int, int, float)
STANDIN_REINTERPRET(__float_as_uint, unsigned, float)
STANDIN_REINTERPRET(__int_as_float, float, int)
STANDIN_REINTERPRET(__uint_as_float, float, unsigned)
STANDIN_REINTERPRET(__double_as_longlong, long long, double)
STANDIN_REINTERPRET(__longlong_as_double, double, long long)

extern "C" {
double fma(double, double, double);
float fmaf(float, float, float);
void sincos(double, double *, double *);
void sincosf(float, float *, float *);
int abs(int);
}

STANDIN_BUILTIN float fma(float x, float y, float z) {
    return fmaf(x, y, z);
}

STANDIN_BUILTIN double normcdf(double x) {
    return double(__builtin_erfcl(x * -0.707106781186547524401L) / 2);
}

/* Newton's method: on erf near zero, and elsewhere on log(erfc), which is nearly a parabola. */
inline double erfinv(double y) {
    const long double size = __builtin_fabsl(y);
    if (!(size < 1)) {
        return size == 1 ? y * __builtin_inf() : __builtin_nan("");
    }
    long double x = size;
    for (int step = 0; step < 12; step++) {
        const long double slope = 1.128379167095512573896L * __builtin_expl(-x * x);
        const long double tail = __builtin_erfcl(x);
        x += (size < 0.5L ? size - __builtin_erfl(x) : tail * __builtin_logl(tail / (1 - size))) /
             slope;
    }
    return double(__builtin_copysignl(x, y));
}

/* The same in the tails, where 1 - y would lose digits. */
inline double erfcinv(double y) {
    const long double goal = y > 1 ? 2 - y : y;
    if (!(goal > 0 && goal < 0.5L)) {
        return goal < 0 ? __builtin_nan("") : erfinv(1 - y);
    }
    long double x = __builtin_sqrtl(-__builtin_logl(goal));
    for (int step = 0; step < 8; step++) {
        const long double tail = __builtin_erfcl(x);
        x += tail * __builtin_logl(tail / goal) * __builtin_expl(x * x) / 1.128379167095512573896L;
    }
    return double(y > 1 ? -x : x);
}

inline double cyl_bessel_i0(double x) {
    long double sum = 1;
    long double term = 1;
    for (int k = 1; term > sum * 0x1p-66L; k++) {
        term *= (long double)x * x / (4.0L * k * k);
        sum += term;
    }
    return double(sum);
}

STANDIN_BUILTIN float cyl_bessel_i0f(float x) {
    return float(cyl_bessel_i0(x));
}

STANDIN_BUILTIN float normcdff(float x) {
    return float(normcdf(x));
}

STANDIN_BUILTIN float erfinvf(float y) {
    return float(erfinv(y));
}

STANDIN_BUILTIN float abs(float x) {
    return fabs(x);
}

STANDIN_BUILTIN double abs(double x) {
    return fabs(x);
}

STANDIN_BUILTIN long long abs(long long x) {
    return __builtin_llabs(x);
}

template <class A, class B>
STANDIN_BUILTIN auto min(A x, B y) {
    return y < x || x != x ? y : x;
}

template <class A, class B>
STANDIN_BUILTIN auto max(A x, B y) {
    return y > x || x != x ? y : x;
}

STANDIN_BUILTIN unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
    return (static_cast<unsigned long long>(high) << 32 | low) >> (shift & 31);
}

STANDIN_BUILTIN unsigned __umulhi(unsigned x, unsigned y) {
    return static_cast<unsigned long long>(x) * y >> 32;
}

STANDIN_BUILTIN unsigned long long __umul64hi(unsigned long long x, unsigned long long y) {
    return static_cast<unsigned __int128>(x) * y >> 64;
}

STANDIN_BUILTIN unsigned __brev(unsigned x) {
    unsigned reversed = 0;
    for (int bit = 0; bit < 32; bit++) {
        reversed = reversed << 1 | (x >> bit & 1);
    }
    return reversed;
}

STANDIN_BUILTIN int __popc(unsigned x) {
    return __builtin_popcount(x);
}

STANDIN_BUILTIN int __popcll(unsigned long long x) {
    return __builtin_popcountll(x);
}

STANDIN_BUILTIN int __clz(int x) {
    return x == 0 ? 32 : __builtin_clz(x);
}

STANDIN_BUILTIN int __clzll(long long x) {
    return x == 0 ? 64 : __builtin_clzll(x);
}
