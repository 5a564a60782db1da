/* Making selections, and working on them without compaction.
 *
 * A selection's node has two operands: its source, and a load of the mask with as many axes. */
#include "core/selection.h"

#include "core/compose.h"
#include "core/host_copy.h"

#include <string.h>

/* With fewer than one element in this many, it is quicker to compact them than to work on all. A
 * gather of long rows skips whole sectors of memory, and wins sooner. */
#define SPARSE 16
#define SPARSE_ROWS 3
#define SECTOR_BYTES 32

/* In adds for each element of the source: reading it once more, and compacting it. */
#define COST_OF_USE 8
#define COST_OF_COMPACTION 48

static bool is_pending_selection(const ga_array *array) {
    return array != NULL && array->storage->node != NULL &&
           array->storage->node->kind == GA_SELECTION && ga_shows_frame(array);
}

bool ga_is_selection(const ga_array *array) {
    return is_pending_selection(array) || (array != NULL && array->is_uncounted);
}

/* ---- Between a selection and arrays of its operands ---- */

/* A selection taken apart. Its parts are held, so the write barrier keeps them right. */
typedef struct {
    ga_array *source;
    ga_array *mask;
    int leading; /* the source's axes that the mask selects from */
    int wasted_work;
    int64_t length;
    ga_array *count; /* NULL unless the length is only a bound */
} unfolded;

static void release_parts(const unfolded *parts) {
    ga_array_release(parts->source);
    ga_array_release(parts->mask);
    ga_array_release(parts->count);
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

/* Cheap work on the source is no slower than compacting it. More is worth its while only if the
 * selection is most of the source, and to know that takes a wait. */
static ga_status weigh_unfolding(const ga_array *array, int cost, bool *is_worth) {
    bool is_blind = array->is_uncounted && is_pending_selection(array) &&
                    array->storage->count != NULL &&
                    array->storage->count->storage->known_count == 0 &&
                    array->storage->node->wasted_work + cost <= COST_OF_COMPACTION;
    GA_TRY(is_blind ? GA_OK : ga_count_array(array));
    *is_worth = is_pending_selection(array) && array->device->recording == NULL;
    if (*is_worth && !is_blind) {
        const ga_node *node = array->storage->node;
        double share = (double)node->size / (double)node->operands[0].node->size;
        *is_worth = share * SPARSE >= 1 && node->wasted_work * (1 - share) <= COST_OF_COMPACTION;
    }
    return GA_OK;
}

static ga_status take_apart(const ga_array *selection, unfolded *parts) {
    ga_node *node = selection->storage->node;
    GA_TRY(ga_check_not_lent(selection));
    parts->wasted_work = node->wasted_work;
    node->wasted_work = (int)ga_smaller(node->wasted_work + COST_OF_USE, INT16_MAX);
    selection->storage->used = true;
    parts->leading = mask_of(selection)->ndim - node->ndim + 1;
    parts->length = node->shape[0];
    if (selection->storage->count != NULL) {
        GA_TRY(ga_deliver(GA_OK, ga_again(selection->storage->count), &parts->count));
    }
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

static ga_status record_selection(unfolded *parts, ga_array **result) {
    const ga_array *inputs[] = {parts->source, parts->mask};
    int ndim = parts->source->ndim - parts->leading + 1;
    int64_t shape[GA_MAX_DIMS];
    memcpy(shape, parts->source->shape + parts->leading - 1, sizeof *shape * (size_t)ndim);
    shape[0] = parts->length;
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
    ga_blueprint blueprint = {parts->source->device, node->dtype, ndim, shape, node->strides};
    GA_TRY(ga_array_new(&blueprint, NULL, node, result));
    (*result)->is_uncounted = parts->count != NULL;
    (*result)->storage->count = parts->count;
    parts->count = NULL;
    return GA_OK;
}

/* Takes over the count. */
static ga_status put_together(unfolded *parts, ga_array **result) {
    GA_RETURN_ENTERED(parts->source->device, record_selection(parts, result));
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
    int64_t size = ga_array_size(mask);
    int64_t version = ga_contents_version(mask);
    unfolded parts = {.leading = mask->ndim, .length = size};
    *result = NULL;
    /* Outside code may write shared memory at any moment. */
    if (!ga_budgets.fusion || array->storage->shared ||
        size <= ga_larger(ga_budgets.small_size, 1)) {
        return GA_OK;
    }
    GA_TRY(ga_start_count(mask, &parts.count));
    int64_t count = size;
    bool has_long_rows = ga_array_size(array) / size * ga_itemsize(array->dtype) >= SECTOR_BYTES;
    ga_status status =
        parts.count != NULL && has_long_rows ? ga_wait_for_count(parts.count, &count) : GA_OK;
    if (status == GA_OK && parts.count != NULL && count * SPARSE_ROWS >= size) {
        parts.source = ga_again(array);
        parts.mask = over_rows(mask, array->ndim);
        status = parts.source == NULL || parts.mask == NULL ? ga_failure()
                                                            : put_together(&parts, result);
    }
    release_parts(&parts);
    /* Should another thread have changed the mask, a scan will count it again. */
    if (version != ga_contents_version(mask)) {
        ga_array_release(*result);
        *result = NULL;
    }
    return status;
}

static ga_status take_apart_under(const ga_array *selection, const ga_array *mask,
                                  unfolded *parts) {
    GA_TRY(ga_check_use(mask));
    if (!is_pending_selection(selection) || ga_is_pending(mask)) {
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

/* Whether each operand is a selection by one mask, or fills a row. */
static bool has_one_mask(const ga_call *call) {
    const ga_array *first = NULL;
    for (int i = ga_ops[call->op].operands - 1; i >= 0; i--) {
        first = is_pending_selection(call->operands[i].array) ? call->operands[i].array : first;
    }
    for (int i = 0; first != NULL && i < ga_ops[call->op].operands; i++) {
        const ga_array *array = call->operands[i].array;
        bool suits = is_pending_selection(array)
                         ? array->ndim == first->ndim &&
                               array->is_uncounted == first->is_uncounted &&
                               is_same_mask(mask_of(array), mask_of(first))
                         : array == NULL || (array->ndim < first->ndim && ga_array_size(array) > 0);
        first = suits ? first : NULL;
    }
    return first != NULL;
}

static ga_status weigh_operands(const ga_call *call, bool *is_worth) {
    *is_worth = true;
    for (int i = 0; *is_worth && i < ga_ops[call->op].operands; i++) {
        const ga_operand *operand = &call->operands[i];
        GA_TRY(ga_is_selection(operand->array)
                   ? weigh_unfolding(operand->array, ga_op_cost(call->op, operand->dtype), is_worth)
                   : GA_OK);
    }
    *is_worth = *is_worth && has_one_mask(call);
    return GA_OK;
}

static ga_status count_operands(const ga_call *call) {
    for (int i = 0; i < ga_ops[call->op].operands; i++) {
        GA_TRY(ga_count_array(call->operands[i].array));
    }
    return GA_OK;
}

/* Rows that grow would multiply the work on the elements that are not selected. */
static bool widens_rows(const ga_call *call, const ga_shape *shape) {
    bool widens = false;
    for (int i = 0; i < ga_ops[call->op].operands; i++) {
        const ga_array *array = call->operands[i].array;
        widens = widens || (ga_is_selection(array) &&
                            ga_array_size(array) < ga_shape_size(shape->ndim, shape->extents));
    }
    return widens;
}

static ga_status take_operands_apart(const ga_call *call, unfolded *parts) {
    bool is_worth = false;
    ga_shape shape;
    GA_TRY(weigh_operands(call, &is_worth));
    /* Operands that do not fit get a message with their true shapes. */
    if (!is_worth || ga_call_shape(call, &shape) != GA_OK || widens_rows(call, &shape)) {
        GA_TRY(count_operands(call));
        GA_TRY(ga_call_shape(call, &shape));
        GA_TRY(weigh_operands(call, &is_worth));
    }
    for (int i = 0; is_worth && i < ga_ops[call->op].operands; i++) {
        const ga_array *array = call->operands[i].array;
        GA_TRY(is_pending_selection(array) ? take_apart(array, &parts[i]) : GA_OK);
    }
    return GA_OK;
}

static ga_status unfold_operands(const ga_call *call, unfolded *parts) {
    GA_RETURN_ENTERED(call->device, take_operands_apart(call, parts));
}

ga_status ga_apply_to_selections(const ga_call *call, ga_array **result) {
    unfolded parts[GA_MAX_OPERANDS] = {{0}};
    unfolded *whole = NULL; /* the operand that has wasted most, and then the result */
    ga_call on_sources = *call;
    *result = NULL;
    ga_status status = unfold_operands(call, parts);
    for (int i = 0; i < GA_MAX_OPERANDS; i++) {
        if (parts[i].mask != NULL) {
            on_sources.operands[i].array = parts[i].source;
            parts[i].wasted_work += ga_op_cost(call->op, call->operands[i].dtype);
            whole = whole == NULL || parts[i].wasted_work > whole->wasted_work ? &parts[i] : whole;
        }
    }
    ga_array *value = NULL;
    status = status == GA_OK && whole != NULL ? ga_apply(&on_sources, &value) : status;
    if (value != NULL) {
        ga_array_release(whole->source);
        whole->source = value;
        status = put_together(whole, result);
    }
    for (int i = 0; i < GA_MAX_OPERANDS; i++) {
        release_parts(&parts[i]);
    }
    return status;
}

/* Gives a selection the value of another, which nothing else refers to. */
static ga_status take_over(const ga_call *call, const ga_array *destination, const ga_array *source,
                           bool *is_done) {
    bool are_alike = source != NULL && is_pending_selection(destination) &&
                     is_pending_selection(source) &&
                     source->is_uncounted == destination->is_uncounted;
    *is_done = are_alike && is_same_mask(mask_of(source), mask_of(destination)) &&
               ga_node_has_shape(source->storage->node, destination->ndim, destination->shape);
    if (*is_done) {
        ga_node *node = ga_node_retain(source->storage->node);
        ga_note_device_write(destination);
        ga_storage_set_buffer(source->storage, NULL);
        ga_storage_set_node(destination->storage, node);
        return GA_OK;
    }
    GA_TRY(count_operands(call));
    return ga_count_array(destination);
}

static ga_status enter_and_take_over(const ga_call *call, const ga_array *destination,
                                     const ga_array *source, bool *is_done) {
    GA_RETURN_ENTERED(destination->device, take_over(call, destination, source, is_done));
}

ga_status ga_update_selection(const ga_call *call, const ga_array *destination, bool *is_done) {
    ga_array *value = NULL;
    *is_done = false;
    GA_TRY(ga_check_not_lent(destination));
    GA_TRY(ga_is_selection(destination) ? ga_apply_to_selections(call, &value) : GA_OK);
    if (value != NULL) {
        GA_TRY(ga_deliver(GA_OK, ga_cast(value, destination->dtype), &value));
    }
    ga_status status = enter_and_take_over(call, destination, value, is_done);
    ga_array_release(value);
    return status;
}

/* ---- Reductions ---- */

static ga_status take_apart_for(const ga_array *selection, const ga_reduction *reduction,
                                unfolded *parts) {
    /* A complex 1 would turn an infinity into NaN. */
    bool is_worth = (reduction->axes & 1) != 0 && !ga_op_has(reduction->op, GA_LOCATES) &&
                    (reduction->op != GA_OP_MULTIPLY || !ga_is_complex(reduction->dtype));
    GA_TRY(is_worth ? weigh_unfolding(selection, 0, &is_worth) : GA_OK);
    return is_worth ? take_apart(selection, parts) : ga_count_array(selection);
}

static ga_status unfold_for(const ga_array *selection, const ga_reduction *reduction,
                            unfolded *parts) {
    GA_RETURN_ENTERED(selection->device, take_apart_for(selection, reduction, parts));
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
    unfolded parts = {0};
    ga_status status = unfold_for(array, reduction, &parts);
    if (status == GA_OK && parts.mask != NULL) {
        status = reduce_under_mask(&parts, *reduction, result);
    }
    release_parts(&parts);
    return status;
}

ga_status ga_mean_of_selection(const ga_array *vector, ga_array **result) {
    ga_dtype dtype = ga_is_inexact(vector->dtype) ? vector->dtype : GA_FLOAT64;
    const ga_storage *storage = vector->storage;
    bool is_uncounted = vector->is_uncounted && storage->count != NULL;
    ga_array *count = is_uncounted
                          ? ga_again(storage->count)
                          : ga_filled(vector->device, GA_INT64, 0, NULL, storage->shape[0]);
    ga_array *total = NULL;
    (void)ga_reduce(vector, &(ga_reduction){GA_OP_ADD, dtype, 1, false}, &total);
    ga_array *mean = ga_combine(GA_OP_DIVIDE, ga_cast(total, GA_FLOAT64), count);
    return ga_deliver(GA_OK, ga_cast(mean, dtype), result);
}
