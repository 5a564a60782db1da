/* New arrays that are computed from no others. */
#include "core/graph.h"
#include "core/small.h"

/* Checks a blueprint, and fills in its strides, for which `space` has room. */
static ga_status complete(ga_blueprint *blueprint, int64_t *space) {
    int itemsize = ga_itemsize(blueprint->dtype);
    GA_TRY(ga_check_shape(blueprint->ndim, blueprint->shape, itemsize));
    if (blueprint->strides == NULL) {
        ga_c_strides(blueprint->ndim, blueprint->shape, itemsize, space);
        blueprint->strides = space;
    }
    return GA_OK;
}

static int64_t bytes_of(const ga_blueprint *blueprint) {
    return ga_shape_size(blueprint->ndim, blueprint->shape) * ga_itemsize(blueprint->dtype);
}

ga_status ga_allocate_array(const ga_blueprint *blueprint, ga_array **result) {
    int64_t strides[GA_MAX_DIMS];
    ga_blueprint whole = *blueprint;
    ga_buffer *buffer = NULL;
    GA_TRY(complete(&whole, strides));
    GA_TRY(ga_limit_orphans(whole.device));
    GA_TRY(ga_buffer_new(whole.device, bytes_of(&whole), &buffer));
    return ga_array_new(&whole, buffer, NULL, result);
}

ga_status ga_allocate_on_host(const ga_blueprint *blueprint, ga_page_state state,
                              ga_array **result) {
    int64_t strides[GA_MAX_DIMS];
    ga_blueprint whole = *blueprint;
    GA_TRY(complete(&whole, strides));
    return ga_host_array(&whole, state, result);
}

bool ga_is_born_on_host(const ga_blueprint *blueprint, int64_t limit) {
    double size = 1; /* the shape has not been checked */
    for (int axis = 0; axis < blueprint->ndim; axis++) {
        size *= (double)blueprint->shape[axis];
    }
    return size > 0 && size <= (double)limit && blueprint->device->recording == NULL;
}

ga_status ga_empty(const ga_blueprint *blueprint, ga_array **result) {
    GA_RETURN_ENTERED(blueprint->device, ga_is_born_on_host(blueprint, ga_budgets.small_size)
                                             ? ga_allocate_on_host(blueprint, GA_CLEAN, result)
                                             : ga_allocate_array(blueprint, result));
}

ga_status ga_new_on_host(const ga_blueprint *blueprint, ga_array **result) {
    GA_RETURN_ENTERED(blueprint->device, ga_allocate_on_host(blueprint, GA_DIRTY, result));
}

static ga_status adopt(const ga_blueprint *blueprint, int64_t address, ga_owner owner,
                       ga_array **result) {
    int64_t strides[GA_MAX_DIMS];
    ga_blueprint whole = *blueprint;
    GA_TRY(complete(&whole, strides));
    ga_region region = {whole.ndim, ga_itemsize(whole.dtype), address, whole.shape, whole.strides};
    int64_t low = 0;
    int64_t high = 0;
    ga_region_bounds(&region, &low, &high);
    ga_buffer *buffer = NULL;
    GA_TRY(ga_buffer_adopt(whole.device, low, high - low, &buffer));
    GA_TRY(ga_array_new(&whole, buffer, NULL, result));
    buffer->owner = owner;
    (*result)->offset = address - low;
    (*result)->storage->bytes = buffer->bytes;
    (*result)->storage->shared = true;
    whole.device->tasks_done = -1;
    (*result)->storage->birth = 0;
    return GA_OK;
}

ga_status ga_adopt(const ga_blueprint *blueprint, int64_t address, ga_owner owner,
                   ga_array **result) {
    GA_RETURN_ENTERED(blueprint->device, adopt(blueprint, address, owner, result));
}

/* A constant if `steps` is NULL, else an index that starts from `value`. */
static ga_status record_leaf(const ga_blueprint *blueprint, ga_scalar value, const int64_t *steps,
                             ga_array **result) {
    int64_t strides[GA_MAX_DIMS];
    ga_blueprint whole = *blueprint;
    GA_TRY(complete(&whole, strides));
    if (bytes_of(&whole) == 0) {
        return ga_allocate_array(&whole, result);
    }
    /* Positions are often cast to something narrower, and never stored themselves. */
    int64_t least_bytes = bytes_of(&whole) / (steps == NULL ? 1 : ga_itemsize(GA_INT64));
    if (least_bytes > ga_capacity(whole.device)) {
        return ga_out_of_memory(whole.device, bytes_of(&whole));
    }
    ga_kind kind = steps == NULL ? GA_CONSTANT : GA_INDEX;
    ga_node *node = ga_node_new(kind, whole.dtype, whole.ndim, whole.shape, steps);
    if (node == NULL) {
        return GA_MEMORY_ERROR;
    }
    if (kind == GA_CONSTANT) {
        node->constant = value;
    } else {
        node->offset = value.integer;
    }
    return ga_publish(whole.device, node, whole.strides, 0, NULL, result);
}

ga_status ga_full(const ga_blueprint *blueprint, ga_scalar value, ga_array **result) {
    GA_RETURN_ENTERED(blueprint->device, record_leaf(blueprint, value, NULL, result));
}

ga_status ga_positions(const ga_blueprint *blueprint, int64_t start, const int64_t *steps,
                       ga_array **result) {
    ga_scalar value = {.integer = start};
    GA_RETURN_ENTERED(blueprint->device, record_leaf(blueprint, value, steps, result));
}
