/* Making selections, and working on them without compaction.
 *
 * A selection's node has two operands: its source, and a load of the mask with as many axes. */
#include "core/selection.h"

#include "core/compose.h"
#include "core/host_copy.h"

#include <string.h>

/* With fewer than one element in this many, it is quicker to gather them than to work on all. A
 * gather skips whole sectors of memory sooner between rows that fill one. */
#define SPARSE 16
#define SPARSE_ROWS 3
#define SECTOR_BYTES 32

/* In adds for each element of the source: reading it once more, and compacting it. */
#define COST_OF_USE 8
#define COST_OF_COMPACTION 48

bool ga_is_selection(const ga_array *array) {
    return array != NULL && array->storage->node != NULL &&
           array->storage->node->kind == GA_SELECTION && ga_shows_frame(array);
}

bool ga_recall_count(const ga_array *mask, int64_t *count) {
    int64_t version = ga_contents_version(mask);
    *count = mask->storage->true_count;
    return version != 0 && version == mask->storage->counted_version && ga_array_is_whole(mask);
}

static ga_status count_true(const ga_array *mask, int64_t *count) {
    ga_storage *storage = mask->storage;
    int64_t version = ga_array_is_whole(mask) ? ga_contents_version(mask) : 0;
    if (ga_recall_count(mask, count)) {
        return GA_OK;
    }
    ga_dtype dtype = ga_array_size(mask) <= INT32_MAX ? GA_INT32 : GA_INT64;
    ga_array *total = NULL;
    *count = 0;
    GA_TRY(ga_reduce(mask, &(ga_reduction){GA_OP_ADD, dtype, UINT64_MAX, false}, &total));
    ga_status status = ga_download(total, count, NULL);
    ga_array_release(total);
    storage->counted_version = status == GA_OK ? version : 0;
    storage->true_count = *count;
    return status;
}

/* ---- Between a selection and arrays of its operands ---- */

/* A selection taken apart. Its parts are held, so the write barrier keeps them right. */
typedef struct {
    ga_array *source;
    ga_array *mask;
    int leading; /* the source's axes that the mask selects from */
    int wasted_work;
} unfolded;

static void release_parts(const unfolded *parts) {
    ga_array_release(parts->source);
    ga_array_release(parts->mask);
}

static const ga_node *mask_of(const ga_array *selection) {
    return selection->storage->node->operands[1].node;
}

/* The barrier keeps a load's value as it was, so two of one place are equal. */
static bool is_same_mask(const ga_node *first, const ga_node *second) {
    return first->kind == GA_LOAD && second->kind == GA_LOAD && first->buffer == second->buffer &&
           first->offset == second->offset &&
           ga_node_has_shape(first, second->ndim, second->shape) &&
           ga_same_values(first->ndim, first->strides, second->strides);
}

/* A temporary array of a selection's source (0) or its mask (1). */
static ga_status hold_operand(ga_device *device, const ga_node *selection, int index,
                              ga_array **result) {
    ga_node *operand = selection->operands[index].node;
    int64_t strides[GA_MAX_DIMS];
    ga_c_strides(operand->ndim, operand->shape, ga_itemsize(operand->dtype), strides);
    ga_blueprint blueprint = {device, operand->dtype, operand->ndim, operand->shape, strides};
    ga_region region = {operand->ndim, 1, 0, operand->shape, strides};
    ga_node *copy = ga_convert(ga_node_retain(operand), GA_OP_CAST, operand->dtype, &region);
    GA_TRY(copy == NULL ? GA_MEMORY_ERROR : ga_array_new(&blueprint, NULL, copy, result));
    ga_mark_temporary(*result, true);
    return GA_OK;
}

/* A selection that keeps being worked on is better compacted, unless it is most of its source. */
static bool is_worth_unfolding(const ga_array *array) {
    if (!ga_is_selection(array) || array->device->recording != NULL) {
        return false;
    }
    const ga_node *node = array->storage->node;
    double unselected = 1 - (double)node->size / (double)node->operands[0].node->size;
    return node->wasted_work * unselected <= COST_OF_COMPACTION;
}

static ga_status take_apart(const ga_array *selection, unfolded *parts) {
    ga_node *node = selection->storage->node;
    GA_TRY(ga_check_not_lent(selection));
    parts->wasted_work = node->wasted_work;
    node->wasted_work = (int)ga_smaller(node->wasted_work + COST_OF_USE, INT16_MAX);
    selection->storage->used = true;
    parts->leading = mask_of(selection)->ndim - node->ndim + 1;
    GA_TRY(hold_operand(selection->device, node, 0, &parts->source));
    return hold_operand(selection->device, node, 1, &parts->mask);
}

/* Reads an array, without the copies that holding it has added. */
static ga_status read_plainly(const ga_array *array, ga_node **result) {
    ga_node *node = NULL;
    GA_TRY(ga_read(array, array->dtype, &node));
    ga_node *plain = node;
    while (plain->kind == GA_APPLY && ga_node_only_passes_on(plain) &&
           ga_node_has_shape(plain->operands[0].node, plain->ndim, plain->shape)) {
        plain = plain->operands[0].node;
    }
    *result = ga_node_retain(plain);
    ga_node_release(node);
    return GA_OK;
}

static ga_status record_selection(const unfolded *parts, int64_t count, ga_array **result) {
    const ga_array *inputs[] = {parts->source, parts->mask};
    int ndim = parts->source->ndim - parts->leading + 1;
    int64_t shape[GA_MAX_DIMS];
    memcpy(shape, parts->source->shape + parts->leading - 1, sizeof *shape * (size_t)ndim);
    shape[0] = count;
    /* Nothing may be computed between the two reads, which nothing holds yet. */
    for (int i = 0; i < 2; i++) {
        GA_TRY(ga_check_use(inputs[i]));
        GA_TRY(ga_prepare_read(inputs[i]));
    }
    ga_node *node = ga_node_new(GA_SELECTION, parts->source->dtype, ndim, shape, NULL);
    ga_status status = node == NULL ? GA_MEMORY_ERROR : GA_OK;
    for (int i = 0; i < 2 && status == GA_OK; i++) {
        ga_node *operand = NULL;
        status = read_plainly(inputs[i], &operand);
        if (status == GA_OK) {
            ga_node_add_operand(node, operand);
        }
    }
    if (status != GA_OK) {
        ga_node_release(node);
        return status;
    }
    node->source_size = node->size;
    node->wasted_work = (int)ga_smaller(parts->wasted_work, INT16_MAX);
    ga_c_strides(ndim, shape, ga_itemsize(node->dtype), node->strides);
    return ga_publish(parts->source->device, node, node->strides, 2, inputs, result);
}

static ga_status put_together(const unfolded *parts, int64_t count, ga_array **result) {
    GA_RETURN_ENTERED(parts->source->device, record_selection(parts, count, result));
}

/* A view of a mask with axes of extent 1 added, for those within the rows that it selects. */
static ga_array *over_rows(const ga_array *mask, int ndim) {
    int64_t shape[GA_MAX_DIMS];
    int64_t strides[GA_MAX_DIMS];
    for (int axis = 0; axis < ndim; axis++) {
        shape[axis] = axis < mask->ndim ? mask->shape[axis] : 1;
        strides[axis] = axis < mask->ndim ? mask->strides[axis] : 0;
    }
    return ga_viewed(mask, &(ga_region){ndim, 1, mask->offset, shape, strides});
}

/* ---- Selecting, and writing back ---- */

ga_status ga_select(const ga_array *array, const ga_array *mask, ga_array **result) {
    int64_t count = 0;
    int64_t version = ga_contents_version(mask);
    *result = NULL;
    if (!ga_budgets.fusion || version == 0 ||
        ga_array_size(mask) <= ga_larger(ga_budgets.small_size, 1)) {
        return GA_OK;
    }
    GA_TRY(count_true(mask, &count));
    int64_t row_bytes = ga_array_size(array) / ga_array_size(mask) * ga_itemsize(array->dtype);
    if (count * (row_bytes < SECTOR_BYTES ? SPARSE : SPARSE_ROWS) < ga_array_size(mask)) {
        return GA_OK;
    }
    GA_TRY(ga_evaluate(mask));
    /* Should the mask have changed during the wait, a scan will count it again. */
    if (version != ga_contents_version(mask)) {
        return GA_OK;
    }
    unfolded parts = {ga_again(array), over_rows(mask, array->ndim), mask->ndim, 0};
    ga_status status = parts.source == NULL || parts.mask == NULL
                           ? ga_failure()
                           : put_together(&parts, count, result);
    release_parts(&parts);
    return status;
}

static ga_status take_apart_under(const ga_array *selection, const ga_array *mask,
                                  unfolded *parts) {
    GA_TRY(ga_check_use(mask));
    if (!ga_is_selection(selection) || ga_is_pending(mask)) {
        return GA_OK;
    }
    ga_node *present = NULL;
    GA_TRY(ga_read(mask, GA_BOOL, &present));
    bool is_same = is_same_mask(present, mask_of(selection));
    ga_node_release(present);
    return is_same ? take_apart(selection, parts) : GA_OK;
}

static ga_status unfold_under(const ga_array *selection, const ga_array *mask, unfolded *parts) {
    GA_RETURN_ENTERED(mask->device, take_apart_under(selection, mask, parts));
}

ga_status ga_put_selection(const ga_array *array, const ga_array *mask, const ga_array *selection,
                           bool *is_done) {
    unfolded parts = {0};
    ga_array *rows = over_rows(mask, array->ndim);
    ga_status status = rows == NULL ? ga_failure() : unfold_under(selection, rows, &parts);
    *is_done = status == GA_OK && parts.leading == mask->ndim &&
               ga_broadcasts_to(array->ndim, parts.source->shape, array->ndim, array->shape);
    if (*is_done) {
        status = ga_assign_where(array, rows, &(ga_operand){parts.source, .temporary = true});
    }
    release_parts(&parts);
    ga_array_release(rows);
    return status;
}

/* ---- Elementwise work ---- */

/* The call's first selection, if each other operand is one by the same mask, or fills a row. */
static const ga_array *leading_selection(const ga_call *call) {
    const ga_array *first = NULL;
    for (int i = ga_ops[call->op].operands - 1; i >= 0; i--) {
        first = ga_is_selection(call->operands[i].array) ? call->operands[i].array : first;
    }
    for (int i = 0; first != NULL && i < ga_ops[call->op].operands; i++) {
        const ga_array *array = call->operands[i].array;
        bool suits = ga_is_selection(array)
                         ? is_worth_unfolding(array) && array->ndim == first->ndim &&
                               is_same_mask(mask_of(array), mask_of(first))
                         : array == NULL || (array->ndim < first->ndim && ga_array_size(array) > 0);
        first = suits ? first : NULL;
    }
    return first;
}

static ga_status take_operands_apart(const ga_call *call, unfolded *parts, int64_t *count) {
    const ga_array *first = leading_selection(call);
    ga_shape shape;
    if (first == NULL) {
        return GA_OK;
    }
    GA_TRY(ga_call_shape(call, &shape));
    for (int i = 0; i < ga_ops[call->op].operands; i++) {
        const ga_array *array = call->operands[i].array;
        GA_TRY(ga_is_selection(array) ? take_apart(array, &parts[i]) : GA_OK);
    }
    *count = first->shape[0];
    return GA_OK;
}

static ga_status unfold_operands(const ga_call *call, unfolded *parts, int64_t *count) {
    GA_RETURN_ENTERED(call->device, take_operands_apart(call, parts, count));
}

ga_status ga_apply_to_selections(const ga_call *call, ga_array **result) {
    unfolded parts[GA_MAX_OPERANDS] = {{0}};
    unfolded whole = {0};
    ga_call on_sources = *call;
    int64_t count = 0;
    *result = NULL;
    ga_status status = unfold_operands(call, parts, &count);
    for (int i = 0; i < GA_MAX_OPERANDS; i++) {
        if (parts[i].mask != NULL) {
            on_sources.operands[i].array = parts[i].source;
            int work = parts[i].wasted_work + ga_op_cost(call->op, call->operands[i].dtype);
            whole = (unfolded){NULL, parts[i].mask, parts[i].leading,
                               (int)ga_larger(whole.wasted_work, work)};
        }
    }
    if (status == GA_OK && count > 0) {
        status = ga_apply(&on_sources, &whole.source);
        status = status == GA_OK ? put_together(&whole, count, result) : status;
    }
    ga_array_release(whole.source);
    for (int i = 0; i < GA_MAX_OPERANDS; i++) {
        release_parts(&parts[i]);
    }
    return status;
}

/* Gives a selection the value of another, which nothing else refers to. */
static ga_status take_over(const ga_array *destination, const ga_array *source, bool *is_done) {
    *is_done = ga_is_selection(destination) && ga_is_selection(source) &&
               ga_node_has_shape(source->storage->node, destination->ndim, destination->shape);
    if (*is_done) {
        ga_node *node = ga_node_retain(source->storage->node);
        ga_note_device_write(destination);
        ga_storage_set_buffer(source->storage, NULL);
        ga_storage_set_node(destination->storage, node);
    }
    return GA_OK;
}

static ga_status enter_and_take_over(const ga_array *destination, const ga_array *source,
                                     bool *is_done) {
    GA_RETURN_ENTERED(destination->device, take_over(destination, source, is_done));
}

ga_status ga_update_selection(const ga_call *call, const ga_array *destination, bool *is_done) {
    ga_array *value = NULL;
    *is_done = false;
    GA_TRY(ga_check_not_lent(destination));
    GA_TRY(ga_apply_to_selections(call, &value));
    if (value == NULL) {
        return GA_OK;
    }
    value = ga_cast(value, destination->dtype);
    ga_status status =
        value == NULL ? ga_failure() : enter_and_take_over(destination, value, is_done);
    ga_array_release(value);
    return status;
}

/* ---- Reductions ---- */

static ga_status unfold(const ga_array *selection, unfolded *parts) {
    GA_RETURN_ENTERED(selection->device,
                      is_worth_unfolding(selection) ? take_apart(selection, parts) : GA_OK);
}

static ga_status reduce_under_mask(const unfolded *parts, ga_reduction reduction,
                                   ga_array **result) {
    ga_dtype dtype = reduction.dtype;
    ga_call padding = {parts->source->device,
                       GA_OP_WHERE,
                       dtype,
                       {{.array = parts->mask, .dtype = GA_BOOL},
                        {.array = parts->source, .dtype = dtype},
                        {.dtype = dtype, .scalar = ga_op_identity(reduction.op, dtype)}}};
    ga_array *padded = NULL;
    GA_TRY(ga_apply(&padding, &padded));
    ga_mark_temporary(padded, true);
    int extra = parts->leading - 1;
    reduction.axes = reduction.axes << extra | ((UINT64_C(1) << extra) - 1);
    ga_array *total = NULL;
    ga_status status = ga_reduce(padded, &reduction, &total);
    ga_array_release(padded);
    GA_TRY(status);
    extra = reduction.keep_dims ? extra : 0;
    ga_array *view =
        ga_viewed(total, &(ga_region){total->ndim - extra, ga_itemsize(total->dtype), 0,
                                      total->shape + extra, total->strides + extra});
    ga_array_release(total);
    return ga_deliver(GA_OK, view, result);
}

ga_status ga_reduce_selection(const ga_array *array, const ga_reduction *reduction,
                              ga_array **result) {
    *result = NULL;
    /* A complex 1 would turn an infinity into NaN. */
    if ((reduction->axes & 1) == 0 || ga_op_has(reduction->op, GA_LOCATES) ||
        (reduction->op == GA_OP_MULTIPLY && ga_is_complex(reduction->dtype))) {
        return GA_OK;
    }
    unfolded parts = {0};
    ga_status status = unfold(array, &parts);
    if (status == GA_OK && parts.mask != NULL) {
        status = reduce_under_mask(&parts, *reduction, result);
    }
    release_parts(&parts);
    return status;
}
