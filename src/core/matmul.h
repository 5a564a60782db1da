/* What the two halves of matrix multiplication share. These enter the device by themselves. */
#ifndef GA_CORE_MATMUL_H
#define GA_CORE_MATMUL_H

#include "core/engine.h"

/* The int32 product of two int8 arrays, by the device's library. */
ga_status ga_multiply_bytes(const ga_array *left, const ga_array *right, ga_array **result);

/* Whether a product, whose shapes agree, is one for ga_byte_product. */
bool ga_suits_byte_product(const ga_array *left, const ga_array *right, ga_dtype dtype);

ga_status ga_byte_product(const ga_array *left, const ga_array *right, ga_dtype dtype,
                          ga_array **result);

#endif
