/* What the core knows about each op. */
#include "core/ops.h"

const ga_op_info ga_ops[GA_OP_COUNT] = {
#define X(identifier, name, operands, cost, traits) {name, operands, cost, traits},
    GA_UFUNC_OPS(X) GA_INTERNAL_OPS(X)
#undef X
};

int ga_op_cost(ga_op op, ga_dtype dtype) {
    int cost = ga_ops[op].cost;
    if (ga_is_complex(dtype)) {
        return 3 * cost;
    }
    /* Single precision halves the long sequences. */
    return dtype == GA_FLOAT32 || dtype == GA_FLOAT16 ? (cost + 1) / 2 : cost;
}

/* Every bit set: -1, the highest unsigned integer, or a NaN. */
static ga_scalar all_bits(ga_dtype dtype) {
    return dtype == GA_BOOL ? ga_scalar_one(dtype) : (ga_scalar){.words = {UINT64_MAX, UINT64_MAX}};
}

ga_scalar ga_op_identity(ga_op op, ga_dtype dtype) {
    if (ga_op_has(op, GA_FROM_ALL_BITS) || (ga_op_has(op, GA_FROM_NAN) && ga_is_inexact(dtype))) {
        return all_bits(dtype);
    }
    if (ga_op_has(op, GA_FROM_LOWEST | GA_FROM_HIGHEST)) {
        return ga_op_has(op, GA_FROM_LOWEST) ? ga_scalar_lowest(dtype) : ga_scalar_highest(dtype);
    }
    return ga_op_has(op, GA_FROM_ONE) ? ga_scalar_one(dtype) : ga_scalar_zero();
}
