/* A plan: one launch, as a back end receives it.
 *
 * It is a loop over `outer_dims` axes and, for a reduction, a loop over `inner_dims` more inside
 * it. Each group of axes is sorted with the smallest strides last, and merged where possible.
 * There is always an outer axis, and no extent is 0.
 *
 *     for each outer position:
 *         for each inner position:
 *             run the GA_INNER steps, then the GA_INNER stores
 *             feed the operands of each GA_REDUCE step to it
 *         run the GA_OUTER steps, then the GA_OUTER stores
 *
 * In a plan that *has passes*, as a softmax does, GA_INNER steps may read GA_OUTER ones. The inner
 * loop then runs once for each depth of reductions, and once more for its stores, if it has any.
 *
 * Positions may run in any order, or at once. A store may write the very element that a load of
 * the same position reads, so a position's loads must come before its stores; nothing else
 * overlaps a store. A plan whose root writes a table reads none of it, and may have no store. */
#ifndef GA_CORE_PLAN_H
#define GA_CORE_PLAN_H

#include "base/text.h"
#include "core/layout.h"
#include "core/ops.h"

#define GA_PLAN_MAX_DIMS (GA_MAX_DIMS + 1)
#define GA_PLAN_MAX_STEPS 1280
#define GA_PLAN_MAX_LOADS 64
#define GA_PLAN_MAX_STORES 24
#define GA_PLAN_MAX_CONSTANTS 320
#define GA_PLAN_MAX_REDUCTIONS 4

/* A plan's numbers fit in this many 8-byte words: 3 an axis, 1 and 1 more an axis for each load
 * and store, and 1 for each 8 bytes of a constant. Older drivers take 4096 bytes of parameters. */
#define GA_PLAN_MAX_WORDS 496

typedef enum {
    GA_LOAD,     /* an element of memory */
    GA_INDEX,    /* an int64 that is linear in the position: a load that yields its own address */
    GA_CONSTANT, /* one value everywhere */
    GA_APPLY,    /* an elementwise op */
    GA_REDUCE,   /* an op folded over the inner loop */
    /* In graphs only: */
    GA_VIEW,      /* its operand, at other indices */
    GA_PATCH,     /* its second operand within a window, and its first elsewhere */
    GA_SELECTION, /* its first operand where the second is true; it is never an operand itself */
} ga_kind;

typedef enum {
    GA_OUTER,
    GA_INNER,
} ga_level;

/* One value. Operands are earlier steps of the same level, already of the dtypes that the op's
 * loop takes; but a GA_REDUCE step is GA_OUTER, and its operands are GA_INNER. Unused fields are
 * zero, so the bytes of the steps identify a plan's structure. */
typedef struct {
    uint8_t kind;
    uint8_t level;
    uint8_t op;
    uint8_t dtype;
    uint16_t operand_count;
    uint16_t operands[GA_MAX_OPERANDS];
    /* GA_LOAD and GA_INDEX: which load. GA_CONSTANT: which constant. GA_REDUCE: the constant that
     * is the op's identity, in the dtype of the first operand. */
    uint16_t item;
} ga_step;

/* Where a step is loaded from or stored to: `address` plus the position times `strides`, in bytes
 * and aligned to the dtype. Outer axes come first; a GA_OUTER access has zero inner strides. */
typedef struct {
    int step;
    int itemsize; /* 1 for a GA_INDEX, whose address and strides are plain numbers */
    int64_t address;
    int64_t strides[GA_PLAN_MAX_DIMS];
} ga_access;

typedef struct {
    int outer_dims;
    int inner_dims; /* 0 unless the plan reduces */
    bool has_passes;
    bool is_abandonable; /* it writes only new memory, so it may stop halfway */
    int64_t extents[GA_PLAN_MAX_DIMS];
    int cost; /* of all steps, by ga_op_cost */
    int step_count;
    int load_count;
    int store_count;
    int constant_count;
    ga_step steps[GA_PLAN_MAX_STEPS];
    ga_access loads[GA_PLAN_MAX_LOADS];
    ga_access stores[GA_PLAN_MAX_STORES];
    ga_scalar constants[GA_PLAN_MAX_CONSTANTS];
} ga_plan;

static inline int ga_plan_dims(const ga_plan *plan) {
    return plan->outer_dims + plan->inner_dims;
}

/* The loads, and then the stores. */
static inline int ga_plan_access_count(const ga_plan *plan) {
    return plan->load_count + plan->store_count;
}

static inline const ga_access *ga_plan_access(const ga_plan *plan, int index) {
    return index < plan->load_count ? &plan->loads[index] : &plan->stores[index - plan->load_count];
}

static inline int64_t ga_plan_outer_size(const ga_plan *plan) {
    return ga_shape_size(plan->outer_dims, plan->extents);
}

static inline int64_t ga_plan_inner_size(const ga_plan *plan) {
    return ga_shape_size(plan->inner_dims, plan->extents + plan->outer_dims);
}

/* The dtype of the constant that a GA_CONSTANT or GA_REDUCE step names. */
static inline ga_dtype ga_plan_constant_dtype(const ga_plan *plan, const ga_step *step) {
    return step->kind == GA_REDUCE ? plan->steps[step->operands[0]].dtype : step->dtype;
}

bool ga_plan_stores_inner(const ga_plan *plan);

/* How far one step along an axis moves the plan's accesses in all, in elements. */
int64_t ga_plan_axis_distance(const ga_plan *plan, int axis);

/* Whether a reduction walks memory more closely along its last inner axis than its last outer. */
bool ga_plan_runs_along_inner(const ga_plan *plan);

/* The pass that a GA_REDUCE step is computed in, from 0, for each such step. Returns their count.
 */
int ga_plan_number_passes(const ga_plan *plan, uint8_t *passes);

/* Sorts and merges the axes of a plan that has just been built. */
void ga_plan_simplify(ga_plan *plan);

/* Names the ops, once each, in a short line. */
void ga_plan_label(const ga_plan *plan, char *label, size_t capacity);

/* Lists the steps for a person to read. */
void ga_plan_print(const ga_plan *plan, ga_text *text);

#endif
