/* Arithmetic on shapes and strides. */
#include "core/layout.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

ga_shape_text ga_format_shape(int ndim, const int64_t *shape) {
    ga_shape_text result = {"("};
    size_t length = 1;
    for (int axis = 0; axis < ndim; axis++) {
        const char *comma = axis + 1 < ndim || ndim == 1 ? "," : "";
        length += (size_t)snprintf(result.text + length, sizeof result.text - length,
                                   "%" PRId64 "%s", shape[axis], comma);
    }
    result.text[length] = ')';
    return result;
}

ga_status ga_check_shape(int ndim, const int64_t *shape, int itemsize) {
    int64_t bytes = itemsize;
    for (int axis = 0; axis < ndim; axis++) {
        if (shape[axis] < 0) {
            return GA_FAIL(GA_VALUE_ERROR, "negative dimensions are not allowed: got shape %s",
                           ga_format_shape(ndim, shape).text);
        }
        if (shape[axis] > 0 && __builtin_mul_overflow(bytes, shape[axis], &bytes)) {
            return GA_FAIL(GA_VALUE_ERROR,
                           "array is too big; shape %s with %d-byte elements is larger than the "
                           "maximum possible size",
                           ga_format_shape(ndim, shape).text, itemsize);
        }
    }
    return GA_OK;
}

bool ga_broadcast_into(ga_shape *shape, int ndim, const int64_t *other) {
    int added = ndim - shape->ndim;
    if (added > 0) {
        for (int axis = ndim - 1; axis >= 0; axis--) {
            shape->extents[axis] = axis >= added ? shape->extents[axis - added] : 1;
        }
        shape->ndim = ndim;
    }
    int64_t *extents = shape->extents + (shape->ndim - ndim);
    for (int axis = 0; axis < ndim; axis++) {
        if (extents[axis] == 1) {
            extents[axis] = other[axis];
        } else if (other[axis] != 1 && other[axis] != extents[axis]) {
            return false;
        }
    }
    return true;
}

bool ga_broadcasts_to(int from_ndim, const int64_t *from, int to_ndim, const int64_t *to) {
    if (from_ndim > to_ndim) {
        return false;
    }
    for (int axis = 0; axis < from_ndim; axis++) {
        if (from[axis] != 1 && from[axis] != to[to_ndim - from_ndim + axis]) {
            return false;
        }
    }
    return true;
}

/* `order` lists the axes from the fastest to the slowest. */
static void strides_in_order(int ndim, const int64_t *shape, int itemsize, const int *order,
                             int64_t *strides) {
    /* NumPy gives an empty array zero strides. */
    int64_t stride = ga_shape_size(ndim, shape) == 0 ? 0 : itemsize;
    for (int i = 0; i < ndim; i++) {
        strides[order[i]] = stride;
        stride *= shape[order[i]];
    }
}

void ga_c_strides(int ndim, const int64_t *shape, int itemsize, int64_t *strides) {
    ga_strides_like(ndim, shape, itemsize, 0, NULL, strides);
}

void ga_fortran_strides(int ndim, const int64_t *shape, int itemsize, int64_t *strides) {
    int order[GA_MAX_DIMS];
    for (int i = 0; i < ndim; i++) {
        order[i] = i;
    }
    strides_in_order(ndim, shape, itemsize, order, strides);
}

int64_t ga_broadcast_stride(const ga_region *region, int ndim, int axis) {
    int own = axis - (ndim - region->ndim);
    return own < 0 || region->shape[own] == 1 ? 0 : region->strides[own];
}

typedef enum {
    NO_OPINION,
    FASTER,
    NOT_FASTER,
} verdict;

/* An axis counts as faster than another only if all models that move along both agree. */
static verdict compare_axes(int ndim, int count, const ga_region *models, int axis, int other) {
    verdict result = NO_OPINION;
    for (int i = 0; i < count; i++) {
        int64_t stride = llabs(ga_broadcast_stride(&models[i], ndim, axis));
        int64_t other_stride = llabs(ga_broadcast_stride(&models[i], ndim, other));
        if (stride != 0 && other_stride != 0) {
            if (stride >= other_stride) {
                return NOT_FASTER;
            }
            result = FASTER;
        }
    }
    return result;
}

void ga_strides_like(int ndim, const int64_t *shape, int itemsize, int count,
                     const ga_region *models, int64_t *strides) {
    int order[GA_MAX_DIMS];
    for (int i = 0; i < ndim; i++) {
        int axis = ndim - 1 - i;
        int place = i;
        for (int earlier = i - 1; earlier >= 0; earlier--) {
            verdict found = compare_axes(ndim, count, models, axis, order[earlier]);
            if (found == NOT_FASTER) {
                break;
            }
            place = found == FASTER ? earlier : place;
        }
        for (int moved = i; moved > place; moved--) {
            order[moved] = order[moved - 1];
        }
        order[place] = axis;
    }
    strides_in_order(ndim, shape, itemsize, order, strides);
}

bool ga_has_strides(const ga_region *region, const int64_t *strides) {
    if (ga_shape_size(region->ndim, region->shape) == 0) {
        return true;
    }
    for (int axis = 0; axis < region->ndim; axis++) {
        if (region->shape[axis] != 1 && region->strides[axis] != strides[axis]) {
            return false;
        }
    }
    return true;
}

bool ga_is_c_contiguous(const ga_region *region) {
    int64_t strides[GA_MAX_DIMS];
    ga_c_strides(region->ndim, region->shape, region->itemsize, strides);
    return ga_has_strides(region, strides);
}

bool ga_is_fortran_contiguous(const ga_region *region) {
    int64_t strides[GA_MAX_DIMS];
    ga_fortran_strides(region->ndim, region->shape, region->itemsize, strides);
    return ga_has_strides(region, strides);
}

bool ga_is_dense(const ga_region *region) {
    int64_t strides[GA_MAX_DIMS];
    ga_strides_like(region->ndim, region->shape, region->itemsize, 1, region, strides);
    return ga_has_strides(region, strides);
}

int64_t ga_distinct_size(const ga_region *region) {
    int64_t size = 1;
    for (int axis = 0; axis < region->ndim; axis++) {
        if (region->strides[axis] != 0 || region->shape[axis] == 0) {
            size *= region->shape[axis];
        }
    }
    return size;
}

void ga_region_bounds(const ga_region *region, int64_t *low, int64_t *high) {
    *low = region->offset;
    *high = region->offset + region->itemsize;
    for (int axis = 0; axis < region->ndim; axis++) {
        int64_t span = (region->shape[axis] - 1) * region->strides[axis];
        *(span < 0 ? low : high) += span;
    }
}

/* Joins the region's axes before `*end` into the longest evenly spaced run of elements. */
static int64_t take_run(const ga_region *region, int *end, int64_t *stride) {
    int64_t length = 1;
    for (; *end > 0; (*end)--) {
        int axis = *end - 1;
        if (region->shape[axis] == 1) {
            continue;
        }
        if (length == 1) {
            *stride = region->strides[axis];
        } else if (region->strides[axis] != *stride * length) {
            break;
        }
        length *= region->shape[axis];
    }
    return length;
}

bool ga_reshape_strides(const ga_region *region, int ndim, const int64_t *shape, int64_t *strides) {
    if (ga_shape_size(ndim, shape) == 0) {
        ga_c_strides(ndim, shape, region->itemsize, strides);
        return true;
    }
    /* Each new axis must divide what is left of one run. */
    int end = region->ndim;
    int64_t stride = region->itemsize;
    int64_t left = take_run(region, &end, &stride);
    for (int axis = ndim - 1; axis >= 0; axis--) {
        if (left == 1 && shape[axis] != 1) {
            left = take_run(region, &end, &stride);
        }
        if (left % shape[axis] != 0) {
            return false;
        }
        strides[axis] = stride;
        stride *= shape[axis];
        left /= shape[axis];
    }
    return true;
}
