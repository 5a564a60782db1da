/* where, fmax, fmin, imaginary parts, and the comparisons of argmin and argmax. */
#include "cpu/choose.h"

#include <math.h>
#include <string.h>

#include "cpu/orders.h"

/* Masks rather than branches, as conditions are often unpredictable. */
#define DEFINE_WHERE(bits)                                                                         \
    static inline void where_some##bits(                                                           \
        const char *restrict condition, const uint##bits##_t *restrict if_true,                    \
        const uint##bits##_t *restrict if_false, uint##bits##_t *restrict result, int64_t count) { \
        for (int64_t i = 0; i < count; i++) {                                                      \
            uint##bits##_t mask = (uint##bits##_t)0 - (condition[i] != 0);                         \
            result[i] = (if_true[i] & mask) | (if_false[i] & ~mask);                               \
        }                                                                                          \
    }                                                                                              \
    static void where##bits(const char *condition, const char *first, const char *second,          \
                            char *chosen, int64_t count) {                                         \
        const uint##bits##_t *if_true = (const void *)first;                                       \
        const uint##bits##_t *if_false = (const void *)second;                                     \
        uint##bits##_t *result = (void *)chosen;                                                   \
        int64_t i = 0;                                                                             \
        for (; i + GA_CPU_LANES <= count; i += GA_CPU_LANES) {                                     \
            where_some##bits(condition + i, if_true + i, if_false + i, result + i, GA_CPU_LANES);  \
        }                                                                                          \
        where_some##bits(condition + i, if_true + i, if_false + i, result + i, count - i);         \
    }

DEFINE_WHERE(8)
DEFINE_WHERE(16)
DEFINE_WHERE(32)
DEFINE_WHERE(64)

static void where128(const char *condition, const char *if_true, const char *if_false, char *result,
                     int64_t count) {
    const char *sources[] = {if_false, if_true};
    for (int64_t i = 0; i < count; i++) {
        memcpy(result + i * 16, sources[condition[i] != 0] + i * 16, 16);
    }
}

void ga_cpu_where(const char *condition, const char *if_true, const char *if_false, char *result,
                  int64_t count, int itemsize) {
    static __typeof__(&where8) const loops[] = {
        [1] = where8, [2] = where16, [4] = where32, [8] = where64, [16] = where128};
    loops[itemsize](condition, if_true, if_false, result, count);
}

// NOLINTBEGIN(bugprone-macro-parentheses): `type` is a type
#define DEFINE_NAN_IGNORING(name, type, beats)                                                     \
    static inline void name##_some(const type *restrict x, const type *restrict y,                 \
                                   type *restrict result, intptr_t count) {                        \
        for (intptr_t i = 0; i < count; i++) {                                                     \
            type extreme = x[i] beats y[i] ? x[i] : y[i];                                          \
            result[i] = isnan(y[i]) ? x[i] : extreme;                                              \
        }                                                                                          \
    }                                                                                              \
    GA_CPU_LOOP(name) {                                                                            \
        const type *x = (const type *)arguments[0];                                                \
        const type *y = (const type *)arguments[1];                                                \
        type *result = (type *)arguments[2];                                                       \
        intptr_t i = 0;                                                                            \
        for (; i + GA_CPU_LANES <= counts[0]; i += GA_CPU_LANES) {                                 \
            name##_some(x + i, y + i, result + i, GA_CPU_LANES);                                   \
        }                                                                                          \
        name##_some(x + i, y + i, result + i, counts[0] - i);                                      \
    }
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_NAN_IGNORING(fmax32, float, >)
DEFINE_NAN_IGNORING(fmax64, double, >)
DEFINE_NAN_IGNORING(fmin32, float, <)
DEFINE_NAN_IGNORING(fmin64, double, <)

#define DEFINE_IMAGINARY_PART(name, type)                                                          \
    GA_CPU_LOOP(name) {                                                                            \
        for (intptr_t i = 0; i < counts[0]; i++) {                                                 \
            memcpy(arguments[1] + i * strides[1], arguments[0] + i * strides[0] + sizeof(type),    \
                   sizeof(type));                                                                  \
        }                                                                                          \
    }

DEFINE_IMAGINARY_PART(imaginary_part32, float)
DEFINE_IMAGINARY_PART(imaginary_part64, double)

const ga_cpu_loop *ga_cpu_own_loop(ga_op op, ga_dtype dtype) {
    static const ga_cpu_loop parts[2] = {{imaginary_part32, NULL, GA_FLOAT32},
                                         {imaginary_part64, NULL, GA_FLOAT64}};
    if (op == GA_OP_IMAGINARY_PART) {
        return &parts[dtype == GA_COMPLEX128];
    }
    static const ga_cpu_loop loops[2][2] = {
        {{fmax32, NULL, GA_FLOAT32}, {fmax64, NULL, GA_FLOAT64}},
        {{fmin32, NULL, GA_FLOAT32}, {fmin64, NULL, GA_FLOAT64}},
    };
    if ((op != GA_OP_FMAX && op != GA_OP_FMIN) || (dtype != GA_FLOAT32 && dtype != GA_FLOAT64)) {
        return NULL;
    }
    return &loops[op == GA_OP_FMIN][dtype == GA_FLOAT64];
}

// NOLINTBEGIN(bugprone-macro-parentheses): `type` is a type
#define X(identifier, type, is_nan, less, sorts_before)                                            \
    static inline bool beats_##identifier(bool largest, type x, type y) {                          \
        return !is_nan(y) && (is_nan(x) || (largest ? less(y, x) : less(x, y)));                   \
    }                                                                                              \
    static void keep_best_##identifier(bool largest, ga_cpu_candidates best, int64_t best_step,    \
                                       ga_cpu_candidates challengers, int64_t count) {             \
        type *kept = (type *)best.values;                                                          \
        const type *values = (const type *)challengers.values;                                     \
        for (int64_t i = 0, at = 0; i < count; i++, at += best_step) {                             \
            if (!beats_##identifier(largest, kept[at], values[i]) &&                               \
                (beats_##identifier(largest, values[i], kept[at]) ||                               \
                 challengers.positions[i] < best.positions[at])) {                                 \
                kept[at] = values[i];                                                              \
                best.positions[at] = challengers.positions[i];                                     \
            }                                                                                      \
        }                                                                                          \
    }
GA_CPU_ORDERS(X)
#undef X
// NOLINTEND(bugprone-macro-parentheses)

void ga_cpu_keep_best(ga_op op, ga_dtype dtype, ga_cpu_candidates best, int64_t best_step,
                      ga_cpu_candidates challengers, int64_t count) {
    static void (*const loops[GA_DTYPE_COUNT])(bool, ga_cpu_candidates, int64_t, ga_cpu_candidates,
                                               int64_t) = {
#define X(identifier, type, is_nan, less, sorts_before) [GA_##identifier] = keep_best_##identifier,
        GA_CPU_ORDERS(X)
#undef X
    };
    loops[dtype](op == GA_OP_ARGMAX, best, best_step, challengers, count);
}
