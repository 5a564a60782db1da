/* Making pending arrays of reductions. */
#include "core/compose.h"
#include "core/selection.h"
#include "core/small.h"

/* Each term of an unrolled reduction has loads of its own, and is a copy of the code. */
#define MAX_SHORT_TERMS 24
#define MAX_SHORT_COST 256

static bool is_reduced(const ga_reduction *reduction, int axis) {
    return (reduction->axes >> axis & 1) != 0;
}

/* The result's shape and strides. As in NumPy, all but positions keep the order of the axes. */
static void reduced_layout(const ga_region *operand, const ga_reduction *reduction, ga_dtype dtype,
                           ga_shape *shape, int64_t *strides) {
    int64_t kept_strides[GA_MAX_DIMS];
    shape->ndim = 0;
    for (int axis = 0; axis < operand->ndim; axis++) {
        if (!is_reduced(reduction, axis) || reduction->keep_dims) {
            kept_strides[shape->ndim] = operand->strides[axis];
            shape->extents[shape->ndim++] = is_reduced(reduction, axis) ? 1 : operand->shape[axis];
        }
    }
    ga_region model = {shape->ndim, operand->itemsize, 0, shape->extents, kept_strides};
    int models = ga_op_has(reduction->op, GA_LOCATES) ? 0 : 1;
    ga_strides_like(shape->ndim, shape->extents, ga_itemsize(dtype), models, &model, strides);
}

static ga_dtype result_dtype(const ga_reduction *reduction) {
    return ga_op_has(reduction->op, GA_LOCATES) ? GA_INT64 : reduction->dtype;
}

void ga_position_steps(int ndim, const int64_t *shape, uint64_t axes, int64_t *steps) {
    int64_t step = 1;
    for (int axis = ndim - 1; axis >= 0; axis--) {
        bool counts = (axes >> axis & 1) != 0;
        steps[axis] = counts ? step : 0;
        step *= counts ? shape[axis] : 1;
    }
}

/* With the positions as an operand, the planner is free to reorder the axes. */
static ga_status add_positions(ga_node *node, const ga_reduction *reduction) {
    const ga_node *values = node->operands[0].node;
    ga_node *positions = ga_node_new(GA_INDEX, GA_INT64, values->ndim, values->shape, NULL);
    if (positions == NULL) {
        return GA_MEMORY_ERROR;
    }
    ga_position_steps(values->ndim, values->shape, reduction->axes, positions->strides);
    positions->source_size = 1;
    ga_node_add_operand(node, positions);
    return GA_OK;
}

/* Distances in a few dimensions, say: quicker computed again than stored, and far smaller. */
static void mark_if_short(ga_node *node) {
    int64_t terms = node->operands[0].node->size / node->size;
    if (ga_node_is_expanded(node) && terms <= MAX_SHORT_TERMS &&
        terms * node->tree_cost <= MAX_SHORT_COST) {
        node->is_short = true;
        node->tree_cost *= (int)terms;
        node->reduction_depth--;
    }
}

static ga_status fill_in(ga_device *device, ga_node *node, const ga_reduction *reduction) {
    if (ga_op_has(reduction->op, GA_LOCATES)) {
        GA_TRY(add_positions(node, reduction));
    } else {
        mark_if_short(node);
    }
    return ga_admit(device, node);
}

ga_status ga_reduce_node(ga_device *device, ga_node **node, const ga_reduction *reduction) {
    ga_node *operand = *node;
    ga_region region = ga_node_region(operand);
    ga_dtype dtype = result_dtype(reduction);
    ga_shape shape;
    int64_t strides[GA_MAX_DIMS];
    reduced_layout(&region, reduction, dtype, &shape, strides);
    *node = ga_node_new(GA_REDUCE, dtype, shape.ndim, shape.extents, strides);
    if (*node == NULL) {
        ga_node_release(operand);
        return GA_MEMORY_ERROR;
    }
    (*node)->op = reduction->op;
    (*node)->reduced_axes = reduction->axes;
    ga_node_add_operand(*node, operand);
    ga_status status = fill_in(device, *node, reduction);
    if (status != GA_OK) {
        ga_node_release(*node);
        *node = NULL;
    }
    return status;
}

/* In a loop such as `x = x / x.sum()`, each sum would otherwise recompute all earlier steps. */
ga_status ga_prepare_to_reduce(const ga_array *array) {
    GA_TRY(ga_limit_new_orphans(array->device));
    const ga_node *node = array->storage->node;
    if (node == NULL || node->reduction_depth < ga_budgets.reduction_depth ||
        ga_node_is_expanded(node)) {
        return GA_OK;
    }
    return ga_store(array, GA_FOR_NESTED_REDUCTIONS);
}

/* Marks what a new reduction reads. True if an earlier one reads some of it too, and the user has
 * let go of that since, as of last round's `x` in a loop that logs `x.sum()`. */
static bool rereads_dropped_value(ga_graph *graph, const ga_node *reduction) {
    bool rereads = false;
    ga_walk walk = ga_walk_start(graph);
    ga_walk_add(&walk, reduction->operands[0].node);
    for (ga_node *node = ga_walk_next(&walk); node != NULL; node = ga_walk_next(&walk)) {
        if (ga_node_is_leaf(node) || node->kind == GA_REDUCE) {
            continue;
        }
        if (node->is_reduced) {
            rereads = rereads || (node->storage == NULL && !ga_node_is_expanded(node));
            continue;
        }
        node->is_reduced = true;
        ga_walk_add_operands(&walk, node);
    }
    return rereads;
}

ga_status ga_publish_reduction(ga_device *device, ga_node *node, const int64_t *strides,
                               int input_count, const ga_array *const *inputs, ga_array **result) {
    /* Launching now stores the loop's variables, while they are held. Later, each reduction would
     * replay a history of another length, in a kernel of its own. */
    const ga_node *reduction = node->kind == GA_APPLY ? node->operands[0].node : node;
    bool is_due = reduction->kind == GA_REDUCE && rereads_dropped_value(device->graph, reduction) &&
                  !ga_node_is_expanded(node);
    GA_TRY(ga_publish(device, node, strides, input_count, inputs, result));
    ga_status status = is_due ? ga_store(*result, GA_FOR_LOOP) : GA_OK;
    if (status != GA_OK) {
        ga_array_destroy(*result);
        *result = NULL;
    }
    return status;
}

static ga_status record_empty_reduction(const ga_array *array, const ga_reduction *reduction,
                                        ga_array **result) {
    ga_region region = ga_array_region(array);
    ga_dtype dtype = result_dtype(reduction);
    ga_shape shape;
    int64_t strides[GA_MAX_DIMS];
    reduced_layout(&region, reduction, dtype, &shape, strides);
    ga_blueprint blueprint = {array->device, dtype, shape.ndim, shape.extents, NULL};
    return ga_full(&blueprint, ga_op_identity(reduction->op, dtype), result);
}

static ga_status record_reduction(const ga_array *array, const ga_reduction *reduction,
                                  ga_reduction wide, const int64_t *strides, ga_array **result) {
    ga_node *node = NULL;
    GA_TRY(ga_prepare_to_reduce(array));
    GA_TRY(ga_read(array, reduction->dtype, &node));
    if (wide.dtype != reduction->dtype) {
        GA_TRY(ga_cast_node(&node, wide.dtype));
    }
    GA_TRY(ga_reduce_node(array->device, &node, &wide));
    if (wide.dtype != reduction->dtype) {
        GA_TRY(ga_cast_node(&node, reduction->dtype));
    }
    return ga_publish_reduction(array->device, node, strides, 1, &array, result);
}

static ga_status reduce(const ga_array *array, const ga_reduction *reduction, ga_array **result) {
    /* As in NumPy, float16 accumulates in float32. */
    ga_reduction wide = *reduction;
    if (wide.dtype == GA_FLOAT16 && ga_op_has(wide.op, GA_ACCUMULATES)) {
        wide.dtype = GA_FLOAT32;
    }
    /* A node's own strides will not do: they follow its operand's, which a pending copy in another
     * order does not share, and may be those of the wider dtype. */
    ga_region region = ga_array_region(array);
    ga_shape shape;
    int64_t strides[GA_MAX_DIMS];
    reduced_layout(&region, reduction, result_dtype(reduction), &shape, strides);
    int64_t size = ga_array_size(array);
    ga_placement work = {array->device,
                         size <= ga_budgets.small_size,
                         ga_host_time(size, ga_op_cost(wide.op, wide.dtype)),
                         shape.ndim == 0 ? GA_WAIT_TIME : GA_RECORD_TIME,
                         .count = 1,
                         .arrays = {array}};
    GA_TRY(ga_place(&work));
    ga_array *total = NULL;
    ga_blueprint blueprint = {array->device, result_dtype(reduction), shape.ndim, shape.extents,
                              strides};
    GA_TRY(work.is_on_host ? ga_host_array(&blueprint, GA_DIRTY, &total)
                           : record_reduction(array, reduction, wide, strides, &total));
    ga_note_result(&work, total);
    return ga_deliver(work.is_on_host ? ga_reduce_on_host(array, reduction, wide.dtype, total)
                                      : GA_OK,
                      total, result);
}

ga_status ga_reduce(const ga_array *array, const ga_reduction *reduction, ga_array **result) {
    if (ga_is_selection(array)) {
        GA_TRY(ga_reduce_selection(array, reduction, result));
        if (*result != NULL) {
            return GA_OK;
        }
    }
    GA_TRY(ga_check_shape(array->ndim, array->shape, ga_itemsize(result_dtype(reduction))));
    if (ga_array_size(array) == 0) {
        return record_empty_reduction(array, reduction, result);
    }
    GA_RETURN_ENTERED(array->device, reduce(array, reduction, result));
}
