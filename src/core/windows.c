/* Windows: the boxes of a frame that views show and patches replace. */
#include "core/graph.h"

#include <stdlib.h>

#define MOST_BORDERS 4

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
        window[axis] =
            (ga_span){slice.start + ga_smaller(slice.step, 0) * (count - 1),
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

bool ga_is_strip(const ga_storage *frame, const ga_span *window) {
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

ga_node *ga_uppermost_in(ga_node *node, const ga_span *window) {
    while (node->kind == GA_PATCH && are_apart(node->ndim, node->window, window)) {
        node = node->operands[0].node;
    }
    return node;
}

/* A bit for each index at an edge, and one of a few for the others. */
static uint32_t border_bit(int64_t index, int64_t extent) {
    if (index <= 0 || index >= extent) {
        return 0;
    }
    int64_t bit = index <= GA_EDGE ? index - 1 : index - (extent - GA_EDGE) + GA_EDGE;
    return 1U << (is_inland(index, extent) ? 2 * GA_EDGE + index % 13 : bit);
}

bool ga_add_borders(const ga_node *patch, uint32_t *borders) {
    bool is_ragged = false;
    for (int axis = 0; axis < patch->ndim && !patch->is_covered; axis++) {
        uint32_t *own = &borders[patch->ndim - 1 - axis];
        int64_t extent = patch->shape[axis];
        uint32_t before = *own;
        if (extent > GA_SHORT_AXIS) {
            *own |= border_bit(ga_span_floor(&patch->window[axis]), extent) |
                    border_bit(ga_span_ceiling(&patch->window[axis]), extent);
        }
        /* Those inland count twice, since their parts are large, and seldom share a launch. */
        is_ragged =
            is_ragged ||
            (*own != before &&
             __builtin_popcount(*own) + __builtin_popcount(*own >> 2 * GA_EDGE) > MOST_BORDERS);
    }
    return is_ragged;
}
