/* The element types, and single values of them. */
#ifndef GA_CORE_DTYPE_H
#define GA_CORE_DTYPE_H

#include <stdbool.h>
#include <stdint.h>

/* X(identifier, name in NumPy and in device code, NumPy's kind letter, bytes) */
#define GA_DTYPES(X)                                                                               \
    X(BOOL, "bool", 'b', 1)                                                                        \
    X(INT8, "int8", 'i', 1)                                                                        \
    X(INT16, "int16", 'i', 2)                                                                      \
    X(INT32, "int32", 'i', 4)                                                                      \
    X(INT64, "int64", 'i', 8)                                                                      \
    X(UINT8, "uint8", 'u', 1)                                                                      \
    X(UINT16, "uint16", 'u', 2)                                                                    \
    X(UINT32, "uint32", 'u', 4)                                                                    \
    X(UINT64, "uint64", 'u', 8)                                                                    \
    X(FLOAT16, "float16", 'f', 2)                                                                  \
    X(FLOAT32, "float32", 'f', 4)                                                                  \
    X(FLOAT64, "float64", 'f', 8)                                                                  \
    X(COMPLEX64, "complex64", 'c', 8)                                                              \
    X(COMPLEX128, "complex128", 'c', 16)

typedef enum {
#define X(identifier, name, kind, bytes) GA_##identifier,
    GA_DTYPES(X)
#undef X
    GA_DTYPE_COUNT
} ga_dtype;

typedef struct {
    const char *name;
    char kind;
    int bytes;
} ga_dtype_info;

extern const ga_dtype_info ga_dtypes[GA_DTYPE_COUNT];

static inline int ga_itemsize(ga_dtype dtype) {
    return ga_dtypes[dtype].bytes;
}

static inline bool ga_is_inexact(ga_dtype dtype) {
    return dtype >= GA_FLOAT16;
}

static inline bool ga_is_complex(ga_dtype dtype) {
    return dtype >= GA_COMPLEX64;
}

/* The dtype of a complex number's two parts. Any other dtype is its own. */
static inline ga_dtype ga_part_dtype(ga_dtype dtype) {
    if (!ga_is_complex(dtype)) {
        return dtype;
    }
    return dtype == GA_COMPLEX64 ? GA_FLOAT32 : GA_FLOAT64;
}

/* The bits of a float16. */
#define GA_HALF_SIGN 0x8000
#define GA_HALF_MAGNITUDE 0x7fff
#define GA_HALF_INFINITY 0x7c00

/* One element, as it lies in memory, at the start of the union. Little-endian. */
typedef union {
    uint64_t words[2];
    int64_t integer;
    uint16_t half_bits;
    float floats[2];
    double doubles[2];
} ga_scalar;

/* 0, 1, and the values that no other is below or above (infinities, for floats). */
ga_scalar ga_scalar_zero(void);
ga_scalar ga_scalar_one(ga_dtype dtype);
ga_scalar ga_scalar_lowest(ga_dtype dtype);
ga_scalar ga_scalar_highest(ga_dtype dtype);

#endif
