/* Which slices of a pending value stay fused.
 *
 * Slices of slices would make a stencil loop's kernel grow without end. So a slice computes its
 * value, unless it is of a kind that cannot multiply the work from step to step. */
#include "core/graph.h"

#include <stdlib.h>

bool ga_find_window(const ga_array *array, ga_span *window) {
    const ga_storage *frame = array->storage;
    ga_slice slices[GA_MAX_PATCH_DIMS];
    ga_region region = ga_array_region(array);
    bool is_slice = false;
    if (frame->ndim > GA_MAX_PATCH_DIMS || array->dtype != frame->dtype ||
        ga_distinct_size(&region) != ga_array_size(array) ||
        !ga_find_slices(array, slices, &is_slice)) {
        return false;
    }
    for (int axis = 0; axis < frame->ndim; axis++) {
        ga_slice slice = slices[axis];
        int64_t count = slice.axis < 0 ? 1 : array->shape[slice.axis];
        window[axis] = (ga_span){slice.start + ga_smaller(slice.step, 0) * (count - 1),
                                 slice.axis < 0 ? 1 : llabs(slice.step), count,
                                 slice.axis < 0 ? -1 : array->ndim - 1 - slice.axis, slice.step < 0};
    }
    return true;
}

static bool is_inland(int64_t index, int64_t extent) {
    return index > GA_EDGE && index < extent - GA_EDGE;
}

int ga_count_inland_axes(const ga_storage *frame, const ga_span *window) {
    int count = 0;
    for (int axis = 0; axis < frame->ndim; axis++) {
        count += is_inland(window[axis].low, frame->shape[axis]) ||
                 is_inland(ga_span_end(&window[axis]), frame->shape[axis]);
    }
    return count;
}

bool ga_is_layer(const ga_storage *frame, const ga_span *window) {
    for (int axis = 0; axis < frame->ndim; axis++) {
        bool is_picked = window[axis].count == 1 && frame->shape[axis] <= GA_SHORT_AXIS;
        if (!is_picked && window[axis].count != frame->shape[axis]) {
            return false;
        }
    }
    return true;
}

/* A few rows at an edge, as boundary conditions read. */
static bool is_strip(const ga_storage *frame, const ga_span *window) {
    bool is_thin = false;
    for (int axis = 0; axis < frame->ndim; axis++) {
        is_thin = is_thin || (window[axis].count <= GA_EDGE && frame->shape[axis] > GA_SHORT_AXIS);
    }
    return is_thin && ga_count_inland_axes(frame, window) == 0;
}

bool ga_is_same_window(int ndim, const ga_span *first, const ga_span *second) {
    bool is_same = true;
    for (int axis = 0; is_same && axis < ndim; axis++) {
        is_same = first[axis].low == second[axis].low && first[axis].count == second[axis].count &&
                  first[axis].step == second[axis].step;
    }
    return is_same;
}

static bool are_apart(int ndim, const ga_span *first, const ga_span *second) {
    for (int axis = 0; axis < ndim; axis++) {
        const ga_span *one = &first[axis];
        const ga_span *other = &second[axis];
        if (ga_span_end(one) <= other->low || ga_span_end(other) <= one->low ||
            (one->step == other->step && (one->low - other->low) % one->step != 0)) {
            return true;
        }
    }
    return false;
}

/* What lies under the patches that a window misses. */
static ga_node *uppermost_in(ga_node *node, const ga_span *window) {
    while (node->kind == GA_PATCH && are_apart(node->ndim, node->window, window)) {
        node = node->operands[0].node;
    }
    return node;
}

static bool only_moves(const ga_node *node) {
    return node->kind == GA_PATCH || ga_node_only_passes_on(node);
}

/* Looks under the joins and copies at the top of a value. Returns NULL if only leaves lie there.
 * Else it is what to compute first: another array if all are such, and else the value itself. */
static ga_node *first_to_compute(ga_graph *graph, ga_node *value, ga_node *top) {
    ga_node *first = NULL;
    ga_walk walk = ga_walk_start(graph);
    ga_walk_add(&walk, top);
    for (ga_node *node = ga_walk_next(&walk); node != NULL; node = ga_walk_next(&walk)) {
        if (only_moves(node)) {
            ga_walk_add_operands(&walk, node);
        } else if (!ga_node_is_leaf(node) && node->storage == NULL) {
            return value;
        } else if (!ga_node_is_leaf(node)) {
            first = node;
        }
    }
    return first;
}

/* What must be computed before a slice of a value with patches is read, or NULL. */
static ga_node *needed_for_patches(const ga_array *array) {
    const ga_storage *storage = array->storage;
    ga_span window[GA_MAX_PATCH_DIMS];
    if (!ga_find_window(array, window)) {
        return storage->node;
    }
    ga_node *top = uppermost_in(storage->node, window);
    bool is_piece = top->kind == GA_PATCH && ga_is_same_window(top->ndim, top->window, window);
    if (is_piece || ga_is_layer(storage, window) || is_strip(storage, window)) {
        return NULL;
    }
    return first_to_compute(storage->device->graph, storage->node, top);
}

static ga_node *needed_for(const ga_array *array) {
    ga_node *node = array->storage->node;
    ga_slice slices[GA_MAX_DIMS];
    bool is_slice = false;
    if (node == NULL || node->kind == GA_SELECTION) {
        return node;
    }
    if (ga_shows_frame(array)) {
        return NULL;
    }
    if (!ga_find_slices(array, slices, &is_slice)) {
        return node;
    }
    /* Storing an expanded value would be a waste, so it may be sliced once. */
    if (!is_slice || ga_node_is_leaf(node) || (ga_node_is_expanded(node) && !node->has_slice)) {
        return NULL;
    }
    return node->has_patch ? needed_for_patches(array) : node;
}

ga_status ga_prepare_read(const ga_array *array) {
    for (ga_node *needed = needed_for(array); needed != NULL; needed = needed_for(array)) {
        GA_TRY(needed == array->storage->node
                   ? ga_store(array, GA_FOR_SLICE)
                   : ga_evaluate_node(array->device, needed, GA_FOR_SLICE));
    }
    return GA_OK;
}
