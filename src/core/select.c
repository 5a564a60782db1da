/* Masks and index arrays, as scans, gathers and scatters. */
#include "core/select.h"

#include "core/compose.h"
#include "core/indices.h"
#include "core/routine.h"
#include "core/selection.h"

/* A scatter passes over this offset. */
#define NOWHERE (-(INT64_C(1) << 62))

/* Atomic updates of one element queue up, so a small target is spread over copies. Together these
 * stay within a GPU's cache, and they pay for their two launches only when the updates are many. */
#define MOST_COPIES 1024
#define MOST_COPIED_ELEMENTS (1 << 18)
#define FEWEST_SPREAD_UPDATES (1 << 14)

static ga_dtype counting_dtype(int64_t largest) {
    return largest <= INT32_MAX ? GA_INT32 : GA_INT64;
}

static ga_array *numbered_like(const ga_array *array) {
    return ga_numbered(array->device, array->ndim, array->shape, 0);
}

static ga_array *only_where(ga_array *mask, ga_array *offsets) {
    ga_array *nowhere = offsets ? ga_filled(offsets->device, GA_INT64, 0, NULL, NOWHERE) : NULL;
    return ga_choose(mask, offsets, nowhere);
}

/* Takes over the offsets and the values. */
static ga_status scatter(ga_op op, const ga_array *destination, ga_array *offsets,
                         ga_array *values) {
    ga_status status = ga_failure();
    if (destination != NULL && offsets != NULL && values != NULL) {
        status = (op == GA_OP_STORE_AT ? ga_scatter : ga_scatter_atomically)(op, destination,
                                                                             offsets, values);
    }
    ga_array_release(offsets);
    ga_array_release(values);
    return status;
}

/* Takes over the offsets. */
static ga_array *gather(const ga_array *array, ga_array *offsets) {
    ga_array *result = NULL;
    if (offsets != NULL) {
        (void)ga_gather(array, offsets, &result);
    }
    ga_array_release(offsets);
    return result;
}

/* ---- Atomic updates ---- */

static ga_status scatter_over_copies(ga_op op, const ga_array *destination, const ga_array *offsets,
                                     const ga_array *values, const ga_shape *updates,
                                     const int64_t *table_shape) {
    ga_op fold = op == GA_OP_ADD_AT ? GA_OP_ADD : GA_OP_MAXIMUM;
    ga_region region = ga_array_region(destination);
    ga_device *device = destination->device;
    ga_array *table = ga_filled(device, destination->dtype, 2, table_shape,
                                ga_op_identity(fold, destination->dtype).integer);
    ga_array *copy = ga_combine_number(GA_OP_BITWISE_AND,
                                       ga_numbered(device, updates->ndim, updates->extents, 0),
                                       table_shape[0] - 1);
    ga_array *places = ga_combine(
        GA_OP_ADD, ga_combine_number(GA_OP_MULTIPLY, copy, table_shape[1] * region.itemsize),
        ga_again(offsets));
    ga_status status = table && places ? ga_scatter(op, table, places, values) : ga_failure();
    ga_array_release(places);
    ga_array *totals = ga_fold(fold, table, 1);
    region.offset = 0;
    ga_array *view = status == GA_OK && totals != NULL ? ga_viewed(totals, &region) : NULL;
    ga_array_release(totals);
    ga_call call = {device,
                    fold,
                    destination->dtype,
                    {{destination, destination->dtype, .temporary = false},
                     {view, destination->dtype, .temporary = true}}};
    status = view == NULL ? ga_failure() : ga_apply_into(&call, destination);
    ga_array_release(view);
    return status;
}

ga_status ga_scatter_atomically(ga_op op, const ga_array *destination, const ga_array *offsets,
                                const ga_array *values) {
    ga_shape updates = {0};
    ga_region region = ga_array_region(destination);
    int64_t size = ga_array_size(destination);
    bool is_plain = size > 0 && ga_is_dense(&region) &&
                    ga_broadcast_into(&updates, offsets->ndim, offsets->shape) &&
                    ga_broadcast_into(&updates, values->ndim, values->shape);
    int64_t count = is_plain ? ga_shape_size(updates.ndim, updates.extents) : 0;
    int64_t most =
        count < FEWEST_SPREAD_UPDATES ? 0 : ga_smaller(MOST_COPIED_ELEMENTS, count / 4) / size;
    if (most < 2) {
        return ga_scatter(op, destination, offsets, values);
    }
    int64_t copies = INT64_C(1) << (63 - __builtin_clzll((uint64_t)ga_smaller(most, MOST_COPIES)));
    return scatter_over_copies(op, destination, offsets, values, &updates,
                               (int64_t[]){copies, size});
}

/* ---- Finding positions ---- */

static ga_status list_true(const ga_array *mask, const ga_array *ranks, ga_array **result) {
    int itemsize = ga_itemsize(ranks->dtype);
    int64_t count = 0;
    ga_region last = {0, itemsize, (ranks->shape[0] - 1) * itemsize, NULL, NULL};
    GA_TRY(ga_recall_count(mask, &count) ? GA_OK : ga_read_number(ga_viewed(ranks, &last), &count));
    ga_array *found = NULL;
    GA_TRY(ga_empty(&(ga_blueprint){mask->device, GA_INT64, 1, &count, NULL}, &found));
    ga_array *places = ga_cast(ga_combine_number(GA_OP_SUBTRACT, ga_again(ranks), 1), GA_INT64);
    ga_array *offsets =
        only_where(ga_again(mask), ga_combine_number(GA_OP_MULTIPLY, places, sizeof(int64_t)));
    return ga_deliver(scatter(GA_OP_STORE_AT, found, offsets, numbered_like(mask)), found, result);
}

static ga_status list_true_by_back_end(const ga_array *mask, ga_array **result) {
    int64_t count = 0;
    if (!ga_recall_count(mask, &count)) {
        ga_array *ones = ga_cast(ga_again(mask), counting_dtype(mask->shape[0]));
        GA_TRY(ga_read_number(ga_fold(GA_OP_ADD, ones, 1), &count));
    }
    ga_array *found = NULL;
    GA_TRY(ga_empty(&(ga_blueprint){mask->device, GA_INT64, 1, &count, NULL}, &found));
    ga_routine_call call = {mask->device,
                            "compact",
                            GA_COMPACT_RESULT,
                            GA_COMPACT_ARRAYS,
                            .arrays = {mask, mask, found},
                            .numbers = {{.integer = true}}};
    return ga_deliver(count == 0 ? GA_OK
                                 : ga_run_routine(&call, mask->device->backend->compact, NULL),
                      found, result);
}

ga_status ga_find_true(const ga_array *mask, ga_array **result) {
    if (mask->shape[0] == 0) {
        return ga_copy(mask, GA_INT64, NULL, result);
    }
    GA_TRY(ga_evaluate(mask)); /* both passes must see the very same bits */
    /* Were it changed after the count, the back end might leave positions unwritten. */
    int64_t version = ga_contents_version(mask);
    if (ga_suits_compactor(mask->device, mask->shape[0]) && mask->strides[0] == 1 && version != 0) {
        GA_TRY(list_true_by_back_end(mask, result));
        if (version == ga_contents_version(mask)) {
            return GA_OK;
        }
        ga_array_release(*result);
        *result = NULL;
    }
    ga_array *ranks = NULL;
    GA_TRY(ga_scan(mask, &(ga_scan_request){GA_OP_ADD, counting_dtype(mask->shape[0]), 0, NULL},
                   &ranks));
    ga_status status = list_true(mask, ranks, result);
    ga_array_release(ranks);
    return status;
}

static ga_array *offsets_in(const ga_array *vector, const ga_array *positions) {
    return ga_scaled_on_device(positions, vector->strides[0]);
}

/* Zeros; of a large table, only the entries that will be read are cleared. */
static ga_status clear_table(const ga_array *positions, int64_t extent, ga_array **result) {
    ga_device *device = positions->device;
    ga_dtype dtype = counting_dtype(ga_array_size(positions));
    if (extent <= ga_array_size(positions)) {
        return ga_deliver(GA_OK, ga_filled(device, dtype, 1, &extent, 0), result);
    }
    ga_array *table = NULL;
    GA_TRY(ga_empty(&(ga_blueprint){device, dtype, 1, &extent, NULL}, &table));
    ga_array *zero = ga_filled(device, dtype, 0, NULL, 0);
    return ga_deliver(scatter(GA_OP_STORE_AT, table, offsets_in(table, positions), zero), table,
                      result);
}

ga_status ga_find_last(const ga_array *positions, int64_t extent, ga_array **result) {
    ga_array *latest = NULL;
    GA_TRY(clear_table(positions, extent, &latest));
    ga_status status = scatter(GA_OP_MAXIMUM_AT, latest, offsets_in(latest, positions),
                               ga_cast(numbered_like(positions), latest->dtype));
    ga_array *found = status == GA_OK ? gather(latest, offsets_in(latest, positions)) : NULL;
    ga_array_release(latest);
    return ga_deliver(status, ga_combine(GA_OP_EQUAL, numbered_like(positions), found), result);
}

/* ---- Rows ---- */

/* A view with axes of extent 1 added, for those that lie within the array's rows. */
static ga_array *before_rows(const ga_array *leading, const ga_array *array) {
    int64_t shape[GA_MAX_DIMS];
    int64_t strides[GA_MAX_DIMS];
    ga_region region = ga_array_region(leading);
    region.ndim += array->ndim - 1;
    for (int axis = 0; axis < region.ndim; axis++) {
        shape[axis] = axis < leading->ndim ? leading->shape[axis] : 1;
        strides[axis] = axis < leading->ndim ? leading->strides[axis] : 0;
    }
    return ga_viewed(leading,
                     &(ga_region){region.ndim, region.itemsize, region.offset, shape, strides});
}

static ga_array *offsets_of_rows(const ga_array *array, const ga_array *positions) {
    if (array->ndim == 1) {
        return offsets_in(array, positions);
    }
    int64_t shape[GA_MAX_DIMS];
    int64_t steps[GA_MAX_DIMS];
    ga_blueprint blueprint = {array->device, GA_INT64, positions->ndim + array->ndim - 1, shape,
                              NULL};
    for (int axis = 0; axis < blueprint.ndim; axis++) {
        int own = axis - positions->ndim + 1;
        shape[axis] = own > 0 ? array->shape[own] : positions->shape[axis];
        steps[axis] = own > 0 ? array->strides[own] : 0;
    }
    ga_array *within = NULL;
    (void)ga_positions(&blueprint, 0, steps, &within);
    ga_array *spread = before_rows(positions, array);
    ga_array *starts = offsets_in(array, spread);
    ga_array_release(spread);
    return ga_combine(GA_OP_ADD, starts, within);
}

ga_status ga_take_rows(const ga_array *array, const ga_array *positions, ga_array **result) {
    return ga_deliver(GA_OK, gather(array, offsets_of_rows(array, positions)), result);
}

ga_status ga_put_rows(const ga_array *array, const ga_array *positions, const ga_array *winners,
                      const ga_array *values) {
    ga_array *offsets = offsets_of_rows(array, positions);
    if (winners != NULL) {
        offsets = only_where(before_rows(winners, array), offsets);
    }
    return scatter(GA_OP_STORE_AT, array, offsets, ga_again(values));
}
