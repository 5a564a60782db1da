/* Gathering from a table, searching it, and scattering into it. */
#include "cpu/tables.h"

#include <string.h>

#include "cpu/orders.h"

static inline void move_items(const ga_cpu_table_call *call, size_t itemsize) {
    const uint64_t *offsets = (const uint64_t *)call->keys;
    if (call->op == GA_OP_GATHER) {
        for (int64_t i = 0; i < call->count; i++) {
            uint64_t offset = offsets[i] < call->bytes ? offsets[i] : 0;
            memcpy(call->results + i * itemsize, call->table + offset, itemsize);
        }
        return;
    }
    for (int64_t i = 0; i < call->count; i++) {
        if (offsets[i] < call->bytes) {
            memcpy(call->table + offsets[i], call->values + i * itemsize, itemsize);
        }
    }
}

// NOLINTBEGIN(bugprone-macro-parentheses): `type` is a type
#define X(identifier, type, is_nan, less, sorts_before)                                            \
    static void search_##identifier(const ga_cpu_table_call *call) {                               \
        const type *table = (const type *)call->table;                                             \
        for (int64_t i = 0; i < call->count; i++) {                                                \
            type value = ((const type *)call->keys)[i];                                            \
            int64_t low = 0;                                                                       \
            int64_t high = (int64_t)(call->bytes / sizeof(type));                                  \
            while (low < high) {                                                                   \
                int64_t middle = low + (high - low) / 2;                                           \
                type probe = table[middle];                                                        \
                bool is_beyond = call->op == GA_OP_SEARCH_RIGHT                                    \
                                     ? !sorts_before(is_nan, less, value, probe)                   \
                                     : sorts_before(is_nan, less, probe, value);                   \
                low = is_beyond ? middle + 1 : low;                                                \
                high = is_beyond ? high : middle;                                                  \
            }                                                                                      \
            ((int64_t *)call->results)[i] = low;                                                   \
        }                                                                                          \
    }
GA_CPU_ORDERS(X)
#undef X

#define DEFINE_COMBINING(name, type, unsigned_type)                                                \
    static void name(const ga_cpu_table_call *call) {                                              \
        const uint64_t *offsets = (const uint64_t *)call->keys;                                    \
        for (int64_t i = 0; i < call->count; i++) {                                                \
            if (offsets[i] < call->bytes) {                                                        \
                type *place = (type *)(call->table + offsets[i]);                                  \
                type value = ((const type *)call->values)[i];                                      \
                type larger = value > *place ? value : *place;                                     \
                type sum = (type)((unsigned_type)value + (unsigned_type)(*place));                 \
                *place = call->op == GA_OP_ADD_AT ? sum : larger;                                  \
            }                                                                                      \
        }                                                                                          \
    }
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_COMBINING(combine_int32, int32_t, uint32_t)
DEFINE_COMBINING(combine_int64, int64_t, uint64_t)
DEFINE_COMBINING(combine_uint32, uint32_t, uint32_t)
DEFINE_COMBINING(combine_uint64, uint64_t, uint64_t)

typedef void (*table_loop)(const ga_cpu_table_call *call);

void ga_cpu_use_table(const ga_cpu_table_call *call) {
    static const table_loop searches[GA_DTYPE_COUNT] = {
#define X(identifier, type, is_nan, less, sorts_before) [GA_##identifier] = search_##identifier,
        GA_CPU_ORDERS(X)
#undef X
    };
    static const table_loop combinations[GA_DTYPE_COUNT] = {[GA_INT32] = combine_int32,
                                                            [GA_INT64] = combine_int64,
                                                            [GA_UINT32] = combine_uint32,
                                                            [GA_UINT64] = combine_uint64};
    if (call->op == GA_OP_GATHER || call->op == GA_OP_STORE_AT) {
        GA_CPU_WITH_SIZE(ga_itemsize(call->dtype), move_items, call);
    } else if (ga_op_has(call->op, GA_WRITES_TABLE)) {
        combinations[call->dtype](call);
    } else {
        searches[call->dtype](call);
    }
}
