/* Writes that become the pending value of their storage, so that later statements fuse with them.
 *
 * A write to all of it is that value. A write to a window is a patch on the value before. */
#include "core/host_copy.h"

/* A window is large if it has this share of the elements. */
#define LARGE_SHARE 16

/* In a smaller array, a launch takes longer than a pass over its memory. */
#define BYTES_WORTH_LAUNCHES (8 << 20)

#define LONGEST_STEP 4

bool ga_may_defer(const ga_storage *storage) {
    return ga_budgets.fusion && ga_storage_can_move(storage) && !ga_is_aliased(storage) &&
           storage->device->recording == NULL &&
           storage->bytes > ga_budgets.small_size * ga_itemsize(storage->dtype);
}

static void rebind(ga_storage *storage, ga_node *node) {
    node->source_size = node->size;
    ga_storage_set_node(storage, node);
    ga_link_append(&storage->device->graph->due, &storage->due);
}

/* A loop that times one write must not find all but the last of them dropped. */
static ga_status compute_if_unread(const ga_array *destination) {
    const ga_storage *storage = destination->storage;
    return ga_is_due(storage) && !storage->used ? ga_store(destination, GA_FOR_WRITE) : GA_OK;
}

static ga_status defer_whole(const ga_array *destination, ga_node *value) {
    GA_TRY(compute_if_unread(destination));
    ga_region region = ga_array_region(destination);
    bool is_own = value->references == 1 && value->kind == GA_APPLY && value->ndim == region.ndim &&
                  value->size == ga_array_size(destination);
    ga_node *node = ga_node_retain(value);
    if (!is_own) {
        node = ga_convert(node, GA_OP_CAST, node->dtype, &region);
    }
    if (node == NULL) {
        return GA_MEMORY_ERROR;
    }
    /* An axis of extent 1 may have any stride in a view, but not in a frame. */
    for (int axis = 0; axis < region.ndim; axis++) {
        node->strides[axis] = region.shape[axis] == 1 && region.strides[axis] <= 0
                                  ? region.itemsize
                                  : region.strides[axis];
    }
    rebind(destination->storage, node);
    return GA_OK;
}

/* The parts that a patch alone cuts its frame into; INT64_MAX if its steps are too long. */
static int64_t count_parts(const ga_storage *frame, const ga_span *window) {
    int64_t parts = 1;
    for (int axis = 0; axis < frame->ndim; axis++) {
        const ga_span *span = &window[axis];
        if (span->step > LONGEST_STEP) {
            return INT64_MAX;
        }
        parts *= ga_smaller(span->low, span->step) + span->step +
                 ga_smaller(frame->shape[axis] - ga_span_end(span), span->step);
    }
    return parts;
}

/* Whether a value reads its destination's storage where the write would race with it: among the
 * stored elements that it replaces, or in a pending write that runs in another launch. */
static bool reads_neighbours(ga_node *value, const ga_array *destination) {
    const ga_storage *storage = destination->storage;
    ga_region written = ga_array_region(destination);
    ga_walk walk = ga_walk_start(destination->device->graph);
    ga_walk_add(&walk, value);
    for (ga_node *node = ga_walk_next(&walk); node != NULL; node = ga_walk_next(&walk)) {
        ga_region read = ga_node_region(node);
        if (node->kind == GA_LOAD
                ? node->buffer == storage->buffer && read.offset != written.offset &&
                      ga_may_overlap(&read, &written)
                : node->kind == GA_VIEW && node->operands[0].node == storage->node &&
                      node->size != ga_array_size(destination)) {
            return true;
        }
        if (node != storage->node) {
            ga_walk_add_operands(&walk, node);
        }
    }
    return false;
}

/* A patch saves passes over the array, but the launch that it joins is cut into parts. */
static bool is_worth_patching(const ga_array *destination, const ga_span *window, ga_node *value) {
    const ga_storage *storage = destination->storage;
    bool is_large =
        ga_array_size(destination) * LARGE_SHARE >= ga_shape_size(storage->ndim, storage->shape);
    bool is_heavy = storage->bytes >= BYTES_WORTH_LAUNCHES;
    int inland_axes = ga_count_inland_axes(storage, window);
    if (count_parts(storage, window) > GA_MAX_LAUNCHES ||
        inland_axes > (!is_large  ? 0
                       : is_heavy ? GA_MAX_PATCH_DIMS
                                  : 1)) {
        return false;
    }
    if (storage->node != NULL) {
        return storage->node->kind != GA_SELECTION &&
               (!is_large || storage->home == NULL || ga_is_layer(storage, window) ||
                !reads_neighbours(value, destination));
    }
    /* Neither of these could be computed into the array together with other parts. */
    return is_large && value->reduction_depth == 0 &&
           (is_heavy || ga_is_layer(storage, window) || !reads_neighbours(value, destination));
}

static ga_status defer_patch(const ga_array *destination, const ga_span *window, ga_node *value,
                             bool *is_deferred) {
    ga_storage *storage = destination->storage;
    const ga_node *top = storage->node;
    if (top != NULL && top->kind == GA_PATCH && ga_is_same_window(top->ndim, top->window, window)) {
        GA_TRY(compute_if_unread(destination));
    }
    if (!is_worth_patching(destination, window, value)) {
        return GA_OK;
    }
    ga_node *patch =
        ga_node_new_patch(storage, window, ga_read_frame(storage), ga_node_retain(value));
    ga_status status =
        patch == NULL ? GA_MEMORY_ERROR : ga_try_to_admit(storage->device, patch, is_deferred);
    if (status == GA_OK && *is_deferred) {
        rebind(storage, patch);
    } else {
        ga_node_release(patch);
    }
    return status;
}

ga_status ga_defer_write(const ga_array *destination, ga_node *value, bool is_kept,
                         bool *is_deferred) {
    ga_span window[GA_MAX_PATCH_DIMS];
    *is_deferred = false;
    /* A value that the user keeps can read the array afterwards, and so needs no memory. */
    if (!ga_may_defer(destination->storage) || (is_kept && !ga_is_pending(destination))) {
        return GA_OK;
    }
    /* On the CPU a reduction can take long, and Ctrl-C must be able to take the write back. */
    if (destination->device->backend->is_host && value->reduction_depth > 0) {
        return GA_OK;
    }
    if (!ga_array_is_whole(destination)) {
        return ga_find_window(destination, window)
                   ? defer_patch(destination, window, value, is_deferred)
                   : GA_OK;
    }
    *is_deferred = destination->ndim <= GA_MAX_PATCH_DIMS;
    return *is_deferred ? defer_whole(destination, value) : GA_OK;
}
