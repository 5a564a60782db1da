/* Sums of products, with no block of products in between. */
#ifndef GA_CPU_PRODUCTS_H
#define GA_CPU_PRODUCTS_H

#include "core/dtype.h"

/* Adds the products of contiguous factors to `*total`, pairwise. */
typedef void ga_cpu_product_sum(void *total, const void *left, const void *right, int64_t count);

/* NULL unless the dtype is float32 or float64. */
ga_cpu_product_sum *ga_cpu_find_product_sum(ga_dtype dtype);

#endif
