/* What the core knows about each op. */
#include "core/ops.h"

const ga_op_info ga_ops[GA_OP_COUNT] = {
#define X(identifier, name, operands, cost) {name, operands, cost},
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
    switch (op) {
    case GA_OP_MULTIPLY:
    case GA_OP_LOGICAL_AND:
        return ga_scalar_one(dtype);
    case GA_OP_BITWISE_AND:
        return all_bits(dtype);
    case GA_OP_FMIN:
        return ga_is_inexact(dtype) ? all_bits(dtype) : ga_scalar_highest(dtype);
    case GA_OP_FMAX:
        return ga_is_inexact(dtype) ? all_bits(dtype) : ga_scalar_lowest(dtype);
    case GA_OP_MINIMUM:
    case GA_OP_ARGMIN:
        return ga_scalar_highest(dtype);
    case GA_OP_MAXIMUM:
    case GA_OP_ARGMAX:
    case GA_OP_LOGADDEXP:
    case GA_OP_LOGADDEXP2:
        return ga_scalar_lowest(dtype);
    default:
        return ga_scalar_zero();
    }
}
