/* The range and the repeats of index arrays. */
#include "core/indices.h"

#include <stdlib.h>
#include <string.h>

#include "core/compose.h"
#include "core/host_copy.h"

/* What indices hold at worst. */
enum {
    ALL_FROM_START,
    SOME_FROM_END,
    SOME_OUTSIDE
};

void ga_release_indices(ga_indices *indices) {
    while (indices->count > 0) {
        ga_array_release(indices->arrays[--indices->count]);
    }
}

/* NULL if none can be kept. They are good until the next call of the engine. */
static ga_index_facts *facts_of(const ga_array *index) {
    int64_t version = ga_contents_version(index);
    if (version == 0 || index->device->recording != NULL || !ga_array_is_whole(index)) {
        return NULL;
    }
    ga_index_facts *facts = &index->storage->index_facts;
    if (facts->version != version || facts->dtype != index->dtype) {
        *facts = (ga_index_facts){version, .dtype = index->dtype};
    }
    return facts;
}

/* The same, unless the array has changed since it had this version. */
static ga_index_facts *facts_at(const ga_array *index, int64_t version) {
    return version == ga_contents_version(index) ? facts_of(index) : NULL;
}

/* ---- The range ---- */

static ga_array *widened(const ga_array *index) {
    return ga_cast(ga_again(index), GA_INT64);
}

static ga_status judge_on_host(const ga_array *index, int64_t extent, int64_t *verdict) {
    int64_t least = 0;
    int64_t most = 0;
    GA_TRY(ga_read_number(ga_fold(GA_OP_MINIMUM, widened(index), UINT64_MAX), &least));
    GA_TRY(ga_read_number(ga_fold(GA_OP_MAXIMUM, widened(index), UINT64_MAX), &most));
    *verdict = least < -extent || most >= extent ? SOME_OUTSIDE : least < 0;
    return GA_OK;
}

static ga_array *pending_verdict(const ga_array *index, int64_t extent) {
    /* What lies below the range wraps around to above it. */
    ga_array *shifted = ga_cast(ga_combine_number(GA_OP_ADD, widened(index), extent), GA_UINT64);
    ga_array *is_negative = ga_combine_number(GA_OP_LESS, ga_again(shifted), extent);
    ga_array *is_outside =
        ga_combine_number(GA_OP_GREATER_EQUAL, shifted, (int64_t)(2 * (uint64_t)extent));
    ga_array *worst =
        ga_combine_number(GA_OP_MULTIPLY, ga_cast(is_outside, GA_INT32), SOME_OUTSIDE);
    return ga_fold(GA_OP_MAXIMUM, ga_combine(GA_OP_ADD, worst, ga_cast(is_negative, GA_INT32)),
                   UINT64_MAX);
}

/* A verdict that is known, or found on the host; else -1. */
static ga_status judge_at_once(const ga_array *index, int64_t extent, int64_t *verdict) {
    *verdict = ga_array_size(index) == 0 ? ALL_FROM_START : -1;
    const ga_index_facts *facts = *verdict < 0 ? facts_of(index) : NULL;
    if (facts != NULL && facts->extent > 0 && facts->extent <= extent) {
        *verdict = facts->may_be_negative ? SOME_FROM_END : ALL_FROM_START;
    }
    return *verdict < 0 && ga_is_on_host(index) ? judge_on_host(index, extent, verdict) : GA_OK;
}

/* The indices that need the device share the worst of their verdicts. */
static ga_status judge(const ga_indices *indices, int64_t *verdicts) {
    for (int i = 0; i < indices->count; i++) {
        GA_TRY(judge_at_once(indices->arrays[i], indices->extents[i], &verdicts[i]));
    }
    ga_array *pending = NULL;
    bool must_wait = false;
    for (int i = 0; i < indices->count; i++) {
        if (verdicts[i] < 0) {
            ga_array *own = pending_verdict(indices->arrays[i], indices->extents[i]);
            pending = must_wait ? ga_combine(GA_OP_MAXIMUM, pending, own) : own;
            must_wait = true;
        }
    }
    int64_t shared = 0;
    GA_TRY(must_wait ? ga_read_number(ga_cast(pending, GA_UINT8), &shared) : GA_OK);
    for (int i = 0; i < indices->count; i++) {
        verdicts[i] = verdicts[i] < 0 ? shared : verdicts[i];
    }
    return GA_OK;
}

static void remember_range(const ga_array *index, int64_t version, int64_t extent,
                           int64_t verdict) {
    ga_index_facts *facts = ga_array_size(index) > 0 ? facts_at(index, version) : NULL;
    if (facts != NULL && (facts->extent == 0 || extent < facts->extent)) {
        facts->extent = extent;
        facts->may_be_negative = verdict == SOME_FROM_END;
    }
}

static ga_array *from_start(const ga_array *index, int64_t extent) {
    ga_array *wide = widened(index);
    ga_array *is_negative = ga_combine_number(GA_OP_LESS, ga_again(wide), 0);
    ga_array *from_end = ga_combine_number(GA_OP_ADD, ga_again(wide), extent);
    return ga_choose(is_negative, from_end, wide);
}

ga_status ga_find_positions(const ga_indices *indices, ga_indices *positions) {
    int64_t versions[GA_MAX_DIMS] = {0};
    int64_t verdicts[GA_MAX_DIMS] = {0};
    positions->count = 0;
    for (int i = 0; i < indices->count; i++) {
        versions[i] = ga_contents_version(indices->arrays[i]);
    }
    GA_TRY(judge(indices, verdicts));
    for (int i = 0; i < indices->count; i++) {
        const ga_array *index = indices->arrays[i];
        int64_t extent = indices->extents[i];
        if (verdicts[i] == SOME_OUTSIDE) {
            ga_release_indices(positions);
            return GA_OK;
        }
        remember_range(index, versions[i], extent, verdicts[i]);
        positions->arrays[i] =
            verdicts[i] == SOME_FROM_END ? from_start(index, extent) : widened(index);
        positions->extents[positions->count++] = extent;
        if (positions->arrays[i] == NULL) {
            ga_release_indices(positions);
            return ga_failure();
        }
    }
    return GA_OK;
}

/* ---- Flat positions ---- */

static ga_status record(const ga_call *call, ga_array **result) {
    ga_shape shape;
    GA_TRY(ga_call_shape(call, &shape));
    GA_RETURN_ENTERED(call->device, ga_record_call(call, &shape, result));
}

ga_array *ga_scaled_on_device(const ga_array *array, int64_t factor) {
    if (array == NULL) {
        return NULL;
    }
    ga_call call = {
        array->device,
        GA_OP_MULTIPLY,
        GA_INT64,
        {{.array = array, .dtype = GA_INT64}, {.dtype = GA_INT64, .scalar.integer = factor}}};
    ga_array *result = NULL;
    return record(&call, &result) == GA_OK ? result : NULL;
}

ga_status ga_ravel_positions(const ga_indices *positions, ga_array **result) {
    ga_array *flat = ga_again(positions->arrays[0]);
    for (int i = 1; i < positions->count; i++) {
        ga_array *starts = ga_scaled_on_device(flat, positions->extents[i]);
        ga_array_release(flat);
        flat = ga_combine(GA_OP_ADD, starts, ga_again(positions->arrays[i]));
    }
    return ga_deliver(GA_OK, flat, result);
}

/* ---- Repeats ---- */

/* Whether all are on the host, and broadcast to a small shape. */
static bool suit_host(const ga_indices *positions, ga_shape *shape) {
    shape->ndim = 0;
    for (int i = 0; i < positions->count; i++) {
        const ga_array *along = positions->arrays[i];
        if (along->dtype != GA_INT64 || !ga_is_on_host(along) ||
            !ga_broadcast_into(shape, along->ndim, along->shape)) {
            return false;
        }
    }
    double size = 1;
    for (int axis = 0; axis < shape->ndim; axis++) {
        size *= (double)shape->extents[axis];
    }
    return size <= (double)ga_budgets.small_size;
}

static ga_status read_broadcast(const ga_array *array, const ga_shape *shape, uint64_t *values) {
    int64_t strides[GA_MAX_DIMS];
    for (int axis = 0; axis < shape->ndim; axis++) {
        int own = axis - (shape->ndim - array->ndim);
        strides[axis] = own < 0 || array->shape[own] == 1 ? 0 : array->strides[own];
    }
    ga_array *view = ga_viewed(
        array, &(ga_region){shape->ndim, sizeof *values, array->offset, shape->extents, strides});
    ga_c_strides(shape->ndim, shape->extents, sizeof *values, strides);
    ga_status status = view == NULL ? ga_failure() : ga_download(view, values, strides);
    ga_array_release(view);
    return status;
}

/* `keys` has room for twice the shape. */
static ga_status ravel_on_host(const ga_indices *positions, const ga_shape *shape, uint64_t *keys) {
    int64_t size = ga_shape_size(shape->ndim, shape->extents);
    GA_TRY(read_broadcast(positions->arrays[0], shape, keys));
    for (int i = 1; i < positions->count; i++) {
        uint64_t extent = (uint64_t)positions->extents[i];
        GA_TRY(read_broadcast(positions->arrays[i], shape, keys + size));
        for (int64_t k = 0; k < size; k++) {
            keys[k] = keys[k] * extent + keys[size + k];
        }
    }
    return GA_OK;
}

static bool is_ascending(const uint64_t *keys, int64_t size) {
    int64_t next = 1;
    while (next < size && keys[next - 1] < keys[next]) {
        next++;
    }
    return next >= size;
}

/* By a hash table of the keys' numbers from 1, at most a quarter full. */
static ga_status mark_last(const uint64_t *keys, int64_t size, bool *is_last, bool *is_distinct) {
    int bits = 66 - __builtin_clzll((uint64_t)size);
    size_t slots = (size_t)1 << bits;
    uint32_t *table = ga_allocate(slots * sizeof *table);
    if (table == NULL) {
        return GA_MEMORY_ERROR;
    }
    memset(table, 0, slots * sizeof *table);
    for (int64_t k = size - 1; k >= 0; k--) {
        size_t slot = keys[k] * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits);
        while (table[slot] != 0 && keys[table[slot] - 1] != keys[k]) {
            slot = (slot + 1) & (slots - 1);
        }
        is_last[k] = table[slot] == 0;
        *is_distinct = *is_distinct && is_last[k];
        table[slot] = (uint32_t)k + 1;
    }
    free(table);
    return GA_OK;
}

static ga_status settle_on_host(const ga_indices *positions, const ga_shape *shape,
                                ga_array **winners) {
    int64_t size = ga_shape_size(shape->ndim, shape->extents);
    uint64_t *keys = ga_allocate(2 * (size_t)size * sizeof *keys);
    if (keys == NULL) {
        return GA_MEMORY_ERROR;
    }
    bool *is_last = (bool *)(keys + size);
    bool is_distinct = true;
    ga_status status = ravel_on_host(positions, shape, keys);
    if (status == GA_OK && !is_ascending(keys, size)) {
        status = mark_last(keys, size, is_last, &is_distinct);
    }
    if (status == GA_OK && !is_distinct) {
        ga_device *device = positions->arrays[0]->device;
        status = ga_upload(&(ga_blueprint){device, GA_BOOL, shape->ndim, shape->extents, NULL},
                           is_last, winners);
    }
    free(keys);
    return status;
}

ga_status ga_settle_repeats(const ga_indices *positions, bool *is_settled, ga_array **winners) {
    *winners = NULL;
    ga_index_facts *facts = positions->count == 1 ? facts_of(positions->arrays[0]) : NULL;
    if (facts != NULL && facts->is_distinct) {
        *is_settled = true;
        return GA_OK;
    }
    if (facts != NULL && facts->searches < UINT8_MAX) {
        facts->searches++;
    }
    ga_shape shape;
    *is_settled = suit_host(positions, &shape);
    return *is_settled ? settle_on_host(positions, &shape, winners) : GA_OK;
}

ga_status ga_learn_from_winners(const ga_indices *positions, const ga_array *winners) {
    ga_index_facts *facts = positions->count == 1 ? facts_of(positions->arrays[0]) : NULL;
    if (facts == NULL || facts->searches != 2) {
        return GA_OK;
    }
    int64_t version = facts->version;
    int64_t all_win = 0;
    GA_TRY(ga_read_number(ga_fold(GA_OP_LOGICAL_AND, ga_again(winners), UINT64_MAX), &all_win));
    facts = facts_at(positions->arrays[0], version);
    if (facts != NULL) {
        facts->is_distinct = all_win;
    }
    return GA_OK;
}
