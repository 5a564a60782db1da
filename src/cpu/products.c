/* Sums of products of floats, in an order that their count alone decides. */
#include "cpu/products.h"

#include <stddef.h>

#include "cpu/elements.h"

#define UNROLL _Pragma("GCC unroll 8")

#define VECTOR_BYTES 16

/* Enough independent sums to hide an addition's latency. */
#define SUMS 8

/* Each lane adds at most 16 products in a row, as in NumPy's sums. */
#define RUN_STEPS 16

#define PREFETCH_DISTANCE 2048

/* The processor's own prefetching falls behind. The address may lie beyond the array, which a
 * prefetch ignores. */
static inline void prefetch_step(const void *values) {
    for (int offset = 0; offset < SUMS * VECTOR_BYTES; offset += GA_CPU_CACHE_LINE) {
        __builtin_prefetch((const void *)((uintptr_t)values + PREFETCH_DISTANCE + offset));
    }
}

// NOLINTBEGIN(bugprone-macro-parentheses,misc-no-recursion): `type` is a type; the depth is a log
#define DEFINE_PRODUCT_SUM(name, type)                                                             \
    typedef type name##_vector __attribute__((vector_size(VECTOR_BYTES), aligned(1), may_alias));  \
    enum {                                                                                         \
        name##_lanes = VECTOR_BYTES / sizeof(type),                                                \
        name##_step = SUMS * name##_lanes                                                          \
    };                                                                                             \
    static inline type name##_run(const type *left, const type *right, int64_t count) {            \
        name##_vector sums[SUMS] = {0};                                                            \
        for (; count >= name##_step; count -= name##_step) {                                       \
            prefetch_step(left);                                                                   \
            prefetch_step(right);                                                                  \
            UNROLL                                                                                 \
            for (int i = 0; i < SUMS; i++, left += name##_lanes, right += name##_lanes) {          \
                sums[i] += *(const name##_vector *)left * *(const name##_vector *)right;           \
            }                                                                                      \
        }                                                                                          \
        name##_vector rest = {0};                                                                  \
        for (; count >= name##_lanes; count -= name##_lanes) {                                     \
            rest += *(const name##_vector *)left * *(const name##_vector *)right;                  \
            left += name##_lanes;                                                                  \
            right += name##_lanes;                                                                 \
        }                                                                                          \
        rest += ((sums[0] + sums[1]) + (sums[2] + sums[3])) +                                      \
                ((sums[4] + sums[5]) + (sums[6] + sums[7]));                                       \
        type total = 0;                                                                            \
        for (int64_t i = 0; i < count; i++) {                                                      \
            total += left[i] * right[i];                                                           \
        }                                                                                          \
        UNROLL                                                                                     \
        for (int lane = 0; lane < name##_lanes; lane += 2) {                                       \
            total += rest[lane] + rest[lane + 1];                                                  \
        }                                                                                          \
        return total;                                                                              \
    }                                                                                              \
    static type name##_halves(const type *left, const type *right, int64_t count) {                \
        if (count <= (int64_t)RUN_STEPS * name##_step) {                                           \
            return name##_run(left, right, count);                                                 \
        }                                                                                          \
        int64_t half = count / 2 / name##_step * name##_step;                                      \
        type first = name##_halves(left, right, half);                                             \
        return first + name##_halves(left + half, right + half, count - half);                     \
    }                                                                                              \
    static void name(void *total, const void *left, const void *right, int64_t count) {            \
        *(type *)total += name##_halves(left, right, count);                                       \
    }

DEFINE_PRODUCT_SUM(add_products32, float)
DEFINE_PRODUCT_SUM(add_products64, double)
// NOLINTEND(bugprone-macro-parentheses,misc-no-recursion)

ga_cpu_product_sum *ga_cpu_find_product_sum(ga_dtype dtype) {
    if (dtype == GA_FLOAT32) {
        return add_products32;
    }
    return dtype == GA_FLOAT64 ? add_products64 : NULL;
}
