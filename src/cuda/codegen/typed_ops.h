/* The ops of the general kernels, each with its dtypes and its code. */
#ifndef GA_CUDA_TYPED_OPS_H
#define GA_CUDA_TYPED_OPS_H

#include "core/plan.h"

/* Each general kernel has the ops of the first two sets, if it comes after them, and those of its
 * own kind. The first is quickly compiled, and the last has all. */
typedef enum {
    GA_LEAN_OPS,
    GA_BASIC_OPS,
    GA_COMPLEX_OPS,
    GA_DRAWING_OPS,
    GA_ALL_OPS,
    GA_OP_SETS
} ga_op_set;

/* What only a reduction's own code does. */
enum {
    GA_OP_ADD_COMPENSATED = GA_OP_COUNT,
    GA_OP_ADD_PRODUCT,
    GA_GENERAL_OP_COUNT
};

/* The smallest set that has both. */
static inline ga_op_set ga_join_op_sets(ga_op_set first, ga_op_set second) {
    ga_op_set lesser = first < second ? first : second;
    ga_op_set greater = first < second ? second : first;
    return lesser <= GA_BASIC_OPS || lesser == greater ? greater : GA_ALL_OPS;
}

/* The code of an op with these first and last operands and this result, or -1 if there is none.
 * It widens `set` to hold that. */
int ga_find_op_code(int op, ga_dtype first, ga_dtype last, ga_dtype result, ga_op_set *set);

#define GA_GENERAL_NAME "gpuarr_general"

void ga_write_general_source(ga_op_set set, ga_text *text);

#endif
