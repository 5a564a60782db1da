/* The element types, and single values of them. */
#include "core/dtype.h"

#include <math.h>

#define HALF_ONE 0x3c00

const ga_dtype_info ga_dtypes[GA_DTYPE_COUNT] = {
#define X(identifier, name, kind, bytes) {name, kind, bytes},
    GA_DTYPES(X)
#undef X
};

ga_scalar ga_scalar_zero(void) {
    return (ga_scalar){{0, 0}};
}

static ga_scalar from_bits(uint64_t bits) {
    return (ga_scalar){{bits, 0}};
}

static ga_scalar from_parts(ga_dtype dtype, double real, double imaginary) {
    ga_scalar scalar = ga_scalar_zero();
    double second = ga_is_complex(dtype) ? imaginary : 0;
    if (dtype == GA_FLOAT32 || dtype == GA_COMPLEX64) {
        scalar.floats[0] = (float)real;
        scalar.floats[1] = (float)second;
    } else {
        scalar.doubles[0] = real;
        scalar.doubles[1] = second;
    }
    return scalar;
}

static uint64_t top_bit(ga_dtype dtype) {
    return UINT64_C(1) << (8 * ga_itemsize(dtype) - 1);
}

ga_scalar ga_scalar_one(ga_dtype dtype) {
    if (dtype == GA_FLOAT16) {
        return from_bits(HALF_ONE);
    }
    return ga_is_inexact(dtype) ? from_parts(dtype, 1, 0) : from_bits(1);
}

ga_scalar ga_scalar_lowest(ga_dtype dtype) {
    if (dtype == GA_FLOAT16) {
        return from_bits(GA_HALF_SIGN | GA_HALF_INFINITY);
    }
    if (ga_is_inexact(dtype)) {
        return from_parts(dtype, -INFINITY, -INFINITY);
    }
    return from_bits(ga_dtypes[dtype].kind == 'i' ? top_bit(dtype) : 0);
}

ga_scalar ga_scalar_highest(ga_dtype dtype) {
    if (dtype == GA_FLOAT16) {
        return from_bits(GA_HALF_INFINITY);
    }
    if (ga_is_inexact(dtype)) {
        return from_parts(dtype, INFINITY, INFINITY);
    }
    if (dtype == GA_BOOL) {
        return from_bits(1);
    }
    uint64_t below_top = top_bit(dtype) - 1;
    return from_bits(ga_dtypes[dtype].kind == 'i' ? below_top : below_top | top_bit(dtype));
}
