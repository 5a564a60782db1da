/* Answers to the C headers that pasted kernels include out of habit and that NVRTC lacks. printf,
 * assert and the mathematical functions are built in. */
#ifndef GA_KERNELS_USER_STANDARD_CUH
#define GA_KERNELS_USER_STANDARD_CUH

#define GA_STANDARD_TYPES                                                                          \
    typedef signed char int8_t;                                                                    \
    typedef short int16_t;                                                                         \
    typedef int int32_t;                                                                           \
    typedef long long int64_t;                                                                     \
    typedef unsigned char uint8_t;                                                                 \
    typedef unsigned short uint16_t;                                                               \
    typedef unsigned uint32_t;                                                                     \
    typedef unsigned long long uint64_t;                                                           \
    typedef decltype(sizeof 0) size_t;                                                             \
    typedef long ptrdiff_t;

GA_STANDARD_TYPES
namespace std {
GA_STANDARD_TYPES
#ifdef __CUDA_ARCH__
/* clang-format off */
using ::abs; using ::acos; using ::asin; using ::atan; using ::atan2; using ::cbrt; using ::ceil;
using ::copysign; using ::cos; using ::cosh; using ::erf; using ::erfc; using ::exp; using ::exp2;
using ::expm1; using ::fabs; using ::floor; using ::fma; using ::fmax; using ::fmin; using ::fmod;
using ::hypot; using ::isfinite; using ::isinf; using ::isnan; using ::log; using ::log10;
using ::log1p; using ::log2; using ::pow; using ::rint; using ::round; using ::sin; using ::sinh;
using ::sqrt; using ::tan; using ::tanh; using ::trunc;
/* clang-format on */
#endif
} // namespace std

#ifndef M_PI
#define M_PI 3.14159265358979323846
#endif

#undef GA_STANDARD_TYPES

#endif
