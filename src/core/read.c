/* From a view, stored or pending, to a node with its value. */
#include "core/graph.h"

/* How many of a buffer's newest readers are searched for one that reads the same view. */
#define READERS_TO_REUSE 8

static bool shows(const ga_region *region, const ga_node *node, const int64_t *strides) {
    return region->ndim == node->ndim && ga_same_values(node->ndim, region->shape, node->shape) &&
           ga_same_values(node->ndim, region->strides, strides);
}

bool ga_shows_frame(const ga_array *array) {
    const ga_storage *storage = array->storage;
    return array->offset == 0 && array->dtype == storage->dtype && array->ndim == storage->ndim &&
           ga_same_values(array->ndim, array->shape, storage->shape) &&
           ga_same_values(array->ndim, array->strides, storage->strides);
}

/* Finds the axis of the frame that one axis of the view moves along. */
static bool match_axis(const ga_array *array, int axis, ga_slice *slices) {
    const ga_storage *frame = array->storage;
    for (int own = 0; own < frame->ndim; own++) {
        int64_t stride = frame->strides[own];
        if (slices[own].axis >= 0) {
            continue;
        }
        int64_t step = array->strides[axis] == stride ? 1 : array->strides[axis] / stride;
        int64_t last = slices[own].start + step * (array->shape[axis] - 1);
        if (step * stride == array->strides[axis] && last >= 0 && last < frame->shape[own]) {
            slices[own].axis = axis;
            slices[own].step = step;
            return true;
        }
    }
    return false;
}

bool ga_find_slices(const ga_array *array, ga_slice *slices, bool *is_slice) {
    const ga_storage *frame = array->storage;
    if (array->dtype != frame->dtype && array->dtype != ga_part_dtype(frame->dtype)) {
        return false;
    }
    for (int own = 0; own < frame->ndim; own++) {
        int64_t start = array->offset / frame->strides[own] % frame->shape[own];
        slices[own] = (ga_slice){.start = start, .axis = -1};
    }
    for (int axis = 0; axis < array->ndim; axis++) {
        if (array->shape[axis] > 1 && array->strides[axis] != 0 &&
            !match_axis(array, axis, slices)) {
            return false;
        }
    }
    ga_region region = ga_array_region(array);
    *is_slice = array->offset >= ga_itemsize(frame->dtype) ||
                ga_distinct_size(&region) != ga_shape_size(frame->ndim, frame->shape);
    return true;
}

ga_node *ga_convert(ga_node *operand, ga_op op, ga_dtype dtype, const ga_region *region) {
    ga_node *node = NULL;
    if (operand != NULL) {
        node = ga_node_new(GA_APPLY, dtype, region->ndim, region->shape, region->strides);
    }
    if (node == NULL) {
        ga_node_release(operand);
        return NULL;
    }
    node->op = op;
    ga_node_add_operand(node, operand);
    return node;
}

static ga_node *read_pending(const ga_array *array) {
    ga_node *value = array->storage->node;
    if (ga_shows_frame(array)) {
        return ga_node_retain(value);
    }
    ga_region region = ga_array_region(array);
    ga_node *view = ga_node_new_view(value->dtype, &region, value->ndim);
    if (view != NULL) {
        (void)ga_find_slices(array, view->slices, &view->is_slice);
        view->has_slice = view->is_slice && !ga_node_is_leaf(value);
        value->sliced_elements += view->is_slice ? ga_smaller(view->size, value->size) : 0;
        ga_node_add_operand(view, ga_node_retain(value));
        view->source_size = ga_smaller(view->source_size, ga_distinct_size(&region));
    }
    if (array->dtype == value->dtype) {
        return view;
    }
    /* A cast keeps the real part. */
    bool is_real = array->offset % ga_itemsize(value->dtype) == 0;
    return ga_convert(view, is_real ? GA_OP_CAST : GA_OP_IMAGINARY_PART, array->dtype, &region);
}

static ga_node *load(ga_buffer *buffer, ga_dtype dtype, const ga_region *region) {
    const ga_link *link = buffer->readers.previous;
    for (int i = 0; i < READERS_TO_REUSE && link != &buffer->readers; i++) {
        ga_node *reader = GA_MEMBER(link, ga_node, reader);
        if (reader->offset == region->offset && reader->dtype == dtype && reader->storage == NULL &&
            shows(region, reader, reader->strides)) {
            return ga_node_retain(reader);
        }
        link = link->previous;
    }
    ga_node *node = ga_node_new(GA_LOAD, dtype, region->ndim, region->shape, NULL);
    if (node != NULL) {
        ga_node_become_load(node, buffer, region->offset, region->strides);
    }
    return node;
}

/* A load covers each element once, so that its snapshot is no larger than what it reads. */
static ga_node *read_stored(const ga_array *array) {
    ga_region region = ga_array_region(array);
    if (ga_distinct_size(&region) == ga_array_size(array)) {
        return load(array->storage->buffer, array->dtype, &region);
    }
    int64_t shape[GA_MAX_DIMS];
    for (int axis = 0; axis < array->ndim; axis++) {
        shape[axis] = array->strides[axis] == 0 ? 1 : array->shape[axis];
    }
    ga_region distinct = region;
    distinct.shape = shape;
    return ga_convert(load(array->storage->buffer, array->dtype, &distinct), GA_OP_CAST,
                      array->dtype, &region);
}

ga_node *ga_read_frame(const ga_storage *storage) {
    ga_region frame = {storage->ndim, ga_itemsize(storage->dtype), 0, storage->shape,
                       storage->strides};
    return storage->node != NULL ? ga_node_retain(storage->node)
                                 : load(storage->buffer, storage->dtype, &frame);
}

ga_status ga_cast_node(ga_node **node, ga_dtype dtype) {
    ga_region region = ga_node_region(*node);
    *node = ga_convert(*node, GA_OP_CAST, dtype, &region);
    return *node == NULL ? GA_MEMORY_ERROR : GA_OK;
}

static ga_status read_view(const ga_array *array, ga_dtype dtype, ga_node **result) {
    array->storage->used = true;
    *result = array->storage->node != NULL ? read_pending(array) : read_stored(array);
    if (*result == NULL) {
        return GA_MEMORY_ERROR;
    }
    return dtype == array->dtype ? GA_OK : ga_cast_node(result, dtype);
}

ga_status ga_read(const ga_array *array, ga_dtype dtype, ga_node **result) {
    GA_TRY(ga_check_use(array));
    GA_TRY(ga_prepare_read(array));
    return read_view(array, dtype, result);
}

ga_status ga_read_target(const ga_array *array, ga_dtype dtype, ga_node **result) {
    ga_span window[GA_MAX_PATCH_DIMS];
    const ga_node *node = array->storage->node;
    return node != NULL && node->kind != GA_SELECTION && ga_find_window(array, window)
               ? read_view(array, dtype, result)
               : ga_read(array, dtype, result);
}

static ga_status peek(const ga_array *array, ga_array **result) {
    ga_slice slices[GA_MAX_DIMS];
    bool is_slice = false;
    *result = NULL;
    GA_TRY(ga_check_use(array));
    if (array->storage->node == NULL || array->storage->node->kind == GA_SELECTION ||
        ga_array_size(array) == 0) {
        return ga_lazy_copy(array, array->dtype, NULL, result);
    }
    if (!ga_find_slices(array, slices, &is_slice)) {
        return GA_OK;
    }
    int64_t strides[GA_MAX_DIMS];
    ga_c_strides(array->ndim, array->shape, ga_itemsize(array->dtype), strides);
    ga_region dense = {array->ndim, ga_itemsize(array->dtype), 0, array->shape, strides};
    array->storage->used = true;
    ga_node *node = ga_convert(read_pending(array), GA_OP_CAST, array->dtype, &dense);
    if (node == NULL) {
        return GA_MEMORY_ERROR;
    }
    ga_status status = ga_evaluate_alone(array->device, node);
    if (status != GA_OK) {
        ga_node_release(node);
        return status;
    }
    return ga_publish(array->device, node, strides, 0, NULL, result);
}

ga_status ga_peek(const ga_array *array, ga_array **result) {
    GA_RETURN_ENTERED(array->device, peek(array, result));
}

ga_status ga_read_operand(const ga_operand *operand, ga_node **result) {
    if (operand->array != NULL) {
        return ga_read(operand->array, operand->dtype, result);
    }
    *result = ga_node_new(GA_CONSTANT, operand->dtype, 0, NULL, NULL);
    if (*result == NULL) {
        return GA_MEMORY_ERROR;
    }
    (*result)->constant = operand->scalar;
    return GA_OK;
}
