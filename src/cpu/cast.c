/* A loop for each pair of dtypes, and the conversions of float16. */
#include "cpu/cast.h"

#include <math.h>
#include <string.h>

#include "cpu/elements.h"

#define HALF_SMALLEST_NORMAL 0x0400
#define HALF_NAN 0x7e00

static inline float half_to_float(uint16_t half) {
    uint32_t magnitude = half & GA_HALF_MAGNITUDE;
    uint32_t bits = (magnitude << 13) + ((127 - 15) << 23);
    if (magnitude >= GA_HALF_INFINITY) {
        bits |= 0xffU << 23;
    } else if (magnitude < HALF_SMALLEST_NORMAL) {
        float subnormal = (float)magnitude * 0x1p-24F;
        memcpy(&bits, &subnormal, sizeof bits);
    }
    bits |= (uint32_t)(half & GA_HALF_SIGN) << 16;
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint64_t bits_of(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* Rounds once, to even. A double holds every value that is finite as a float16 exactly. */
static inline uint16_t half_from_double(double value) {
    uint16_t sign = bits_of(value) >> 48 & GA_HALF_SIGN;
    double magnitude = fabs(value);
    if (!(magnitude < 0x1p16)) {
        return sign | (isnan(value) ? HALF_NAN : GA_HALF_INFINITY);
    }
    if (magnitude < 0x1p-14) {
        /* The last bit of this sum is worth a float16's smallest step, so the addition rounds. */
        return sign | (uint16_t)bits_of(magnitude + 0x1p28);
    }
    uint64_t bits = bits_of(magnitude) - ((uint64_t)(1023 - 15) << 52);
    uint64_t to_even = ((uint64_t)1 << 41) - 1 + (bits >> 42 & 1);
    return sign | (uint16_t)((bits + to_even) >> 42);
}

/* How each sort of element is taken apart, and put together. */
#define REAL_OF_truth(x) ((x) != 0)
#define REAL_OF_number(x) (x)
#define REAL_OF_half(x) half_to_float(x)
#define REAL_OF_complex(x) (x).real

#define IMAG_OF_truth(x) 0
#define IMAG_OF_number(x) 0
#define IMAG_OF_half(x) 0
#define IMAG_OF_complex(x) (x).imag

#define MAKE_truth(type, real, imag) (((real) != 0) | ((imag) != 0))
#define MAKE_number(type, real, imag) (type)(real)
#define MAKE_half(type, real, imag) half_from_double((double)(real))
#define MAKE_complex(type, real, imag) ((type){(real), (imag)})

/* X(identifier, type, sort, ...) */
#define ELEMENTS(X, ...)                                                                           \
    X(BOOL, uint8_t, truth, __VA_ARGS__)                                                           \
    X(INT8, int8_t, number, __VA_ARGS__)                                                           \
    X(INT16, int16_t, number, __VA_ARGS__)                                                         \
    X(INT32, int32_t, number, __VA_ARGS__)                                                         \
    X(INT64, int64_t, number, __VA_ARGS__)                                                         \
    X(UINT8, uint8_t, number, __VA_ARGS__)                                                         \
    X(UINT16, uint16_t, number, __VA_ARGS__)                                                       \
    X(UINT32, uint32_t, number, __VA_ARGS__)                                                       \
    X(UINT64, uint64_t, number, __VA_ARGS__)                                                       \
    X(FLOAT16, uint16_t, half, __VA_ARGS__)                                                        \
    X(FLOAT32, float, number, __VA_ARGS__)                                                         \
    X(FLOAT64, double, number, __VA_ARGS__)                                                        \
    X(COMPLEX64, ga_complex64, complex, __VA_ARGS__)                                               \
    X(COMPLEX128, ga_complex128, complex, __VA_ARGS__)

// NOLINTBEGIN(bugprone-*,cert-str34-c): types are macro arguments, and narrowing is the job
#define DEFINE_LOOP(to, to_type, to_sort, from, from_type, from_sort)                              \
    static inline void some_##from##_to_##to(const from_type *restrict values,                     \
                                             to_type *restrict result, int64_t count) {            \
        for (int64_t i = 0; i < count; i++) {                                                      \
            result[i] = MAKE_##to_sort(to_type, REAL_OF_##from_sort(values[i]),                    \
                                       IMAG_OF_##from_sort(values[i]));                            \
        }                                                                                          \
    }                                                                                              \
    static void from##_to_##to(const void *values, void *result, int64_t count) {                  \
        int64_t i = 0;                                                                             \
        for (; i + GA_CPU_LANES <= count; i += GA_CPU_LANES) {                                     \
            some_##from##_to_##to((const from_type *)values + i, (to_type *)result + i,            \
                                  GA_CPU_LANES);                                                   \
        }                                                                                          \
        some_##from##_to_##to((const from_type *)values + i, (to_type *)result + i, count - i);    \
    }

ELEMENTS(DEFINE_LOOP, BOOL, uint8_t, truth)
ELEMENTS(DEFINE_LOOP, INT8, int8_t, number)
ELEMENTS(DEFINE_LOOP, INT16, int16_t, number)
ELEMENTS(DEFINE_LOOP, INT32, int32_t, number)
ELEMENTS(DEFINE_LOOP, INT64, int64_t, number)
ELEMENTS(DEFINE_LOOP, UINT8, uint8_t, number)
ELEMENTS(DEFINE_LOOP, UINT16, uint16_t, number)
ELEMENTS(DEFINE_LOOP, UINT32, uint32_t, number)
ELEMENTS(DEFINE_LOOP, UINT64, uint64_t, number)
ELEMENTS(DEFINE_LOOP, FLOAT16, uint16_t, half)
ELEMENTS(DEFINE_LOOP, FLOAT32, float, number)
ELEMENTS(DEFINE_LOOP, FLOAT64, double, number)
ELEMENTS(DEFINE_LOOP, COMPLEX64, ga_complex64, complex)
ELEMENTS(DEFINE_LOOP, COMPLEX128, ga_complex128, complex)
// NOLINTEND(bugprone-*,cert-str34-c)

#define ENTRY(to, to_type, to_sort, from) [GA_##to] = from##_to_##to,
#define ROW(from, name, kind, bytes) [GA_##from] = {ELEMENTS(ENTRY, from)},

static void (*const loops[GA_DTYPE_COUNT][GA_DTYPE_COUNT])(const void *, void *,
                                                           int64_t) = {GA_DTYPES(ROW)};

void ga_cpu_cast(ga_dtype from, const void *values, ga_dtype to, void *result, int64_t count) {
    if (from == to) {
        memcpy(result, values, (size_t)(count * ga_itemsize(to)));
    } else {
        loops[from][to](values, result, count);
    }
}
