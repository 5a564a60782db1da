/* The lives of arrays and of the storages that they view. */
#include "core/recording.h"
#include "core/small.h"

/* Below this many elements, a result that dies unused would not distort a timing much. */
#define LARGE_RESULT (1 << 17)

static ga_array *new_view(ga_storage *storage, ga_device *device, ga_dtype dtype,
                          const ga_region *region) {
    ga_array *array = ga_allocate_object(sizeof *array + sizeof(int64_t) * 2 * region->ndim);
    if (array == NULL) {
        return NULL;
    }
    array->storage = storage;
    array->device = device;
    array->dtype = dtype;
    array->ndim = (int16_t)region->ndim;
    array->is_alias = false;
    array->is_uncounted = false;
    array->offset = region->offset;
    array->strides = array->shape + region->ndim;
    for (int axis = 0; axis < region->ndim; axis++) {
        array->shape[axis] = region->shape[axis];
        array->strides[axis] = region->strides[axis];
    }
    return array;
}

ga_status ga_view(const ga_array *array, ga_dtype dtype, const ga_region *region,
                  ga_array **result) {
    *result = new_view(array->storage, array->device, dtype, region);
    if (*result == NULL) {
        return GA_MEMORY_ERROR;
    }
    array->storage->handles++;
    return GA_OK;
}

static void set_frame(ga_storage *storage, ga_dtype dtype, const ga_region *region) {
    storage->dtype = dtype;
    storage->ndim = region->ndim;
    storage->strides = storage->shape + region->ndim;
    for (int axis = 0; axis < region->ndim; axis++) {
        storage->shape[axis] = region->shape[axis];
        storage->strides[axis] = region->strides[axis];
    }
}

static void make_pending(ga_storage *storage, ga_node *node) {
    storage->node = node;
    storage->pending_since = ga_new_mark(storage->device->graph);
    node->storage = storage;
    ga_link_append(&storage->device->graph->pending, &storage->pending);
}

ga_status ga_array_new(const ga_blueprint *blueprint, ga_buffer *buffer, ga_node *node,
                       ga_array **result) {
    int ndim = blueprint->ndim;
    ga_region region = {ndim, ga_itemsize(blueprint->dtype), 0, blueprint->shape,
                        blueprint->strides};
    size_t frame_bytes = sizeof(int64_t) * 2 * (size_t)ga_larger(ndim, GA_MAX_PATCH_DIMS);
    ga_storage *storage = ga_allocate_object(sizeof *storage + frame_bytes);
    ga_array *array = new_view(storage, blueprint->device, blueprint->dtype, &region);
    if (storage == NULL || array == NULL) {
        ga_host.free(storage);
        ga_host.free(array);
        ga_node_release(node);
        if (buffer != NULL) {
            ga_buffer_release(buffer);
        }
        return GA_MEMORY_ERROR;
    }
    *storage = (ga_storage){array->device, .handles = 1, .buffer = buffer};
    ga_link_init(&storage->due);
    storage->birth = ga_is_recording(array->device) ? array->device->recording->number : 0;
    storage->bytes = ga_array_size(array) * region.itemsize;
    set_frame(storage, array->dtype, &region);
    if (node != NULL) {
        make_pending(storage, node);
    }
    *result = array;
    return GA_OK;
}

void ga_storage_set_spared(ga_storage *storage, bool is_spared) {
    storage->device->graph->spared_bytes += (is_spared - storage->is_spared) * storage->bytes;
    storage->is_spared = is_spared;
}

static void drop_node(ga_storage *storage) {
    ga_link_remove(&storage->pending);
    ga_link_remove(&storage->due);
    ga_storage_set_spared(storage, false);
    storage->node->storage = NULL;
    ga_node_release(storage->node);
    storage->node = NULL;
}

void ga_storage_set_buffer(ga_storage *storage, ga_buffer *buffer) {
    ga_buffer *old = storage->node != NULL ? storage->home : storage->buffer;
    if (storage->node != NULL) {
        drop_node(storage);
    }
    if (old != NULL) {
        (old == buffer ? ga_buffer_release : ga_buffer_disown)(old);
    }
    storage->home = NULL;
    storage->buffer = buffer;
}

void ga_storage_set_node(ga_storage *storage, ga_node *node) {
    if (storage->node != NULL) {
        drop_node(storage);
    } else {
        storage->home = storage->buffer;
        storage->buffer = NULL;
    }
    ga_region region = ga_node_region(node);
    set_frame(storage, node->dtype, &region);
    storage->used = false;
    make_pending(storage, node);
}

void ga_mark_temporary(const ga_array *array, bool is_temporary) {
    array->storage->is_temporary = is_temporary;
}

int ga_count_handles(const ga_array *array) {
    return array->storage->handles;
}

bool ga_is_unused_work(const ga_array *array) {
    const ga_storage *storage = array->storage;
    return storage->handles == 1 && storage->node != NULL && storage->host == NULL &&
           !storage->used && storage->birth == 0;
}

static bool is_large_work(const ga_node *node) {
    return !ga_node_is_leaf(node) && ga_larger(node->size, node->source_size) >= LARGE_RESULT;
}

/* Returns the count that has died with it, or NULL. */
static ga_array *destroy(ga_array *array) {
    ga_array *count = NULL;
    ga_storage *storage = array->storage;
    ga_stats.dropped_results += ga_is_unused_work(array) && is_large_work(storage->node);
    if (array->is_alias) {
        ga_end_alias(storage);
    }
    ga_host.free(array);
    if (--storage->handles == 0) {
        ga_storage_set_buffer(storage, NULL);
        ga_free_host_copy(storage);
        count = storage->count;
        ga_host.free(storage);
    } else if (storage->host != NULL && storage->handles == storage->host->aliases) {
        ga_storage_set_buffer(storage, NULL); /* nothing can reach the device's side again */
    }
    return count;
}

void ga_array_destroy(ga_array *array) {
    while (array != NULL) {
        array = destroy(array);
    }
}

void ga_array_release(ga_array *array) {
    if (array == NULL || array->device->owner == NULL) {
        ga_array_destroy(array);
        return;
    }
    ga_graph *graph = array->device->graph;
    array->next_released = graph->released;
    graph->released = array;
}

ga_memory ga_memory_of(const ga_array *array) {
    const ga_storage *storage = array->storage;
    /* Two shared storages may be the same memory, so only their addresses tell them apart. */
    return storage->shared ? (ga_memory){array->device, storage->buffer->address, storage->bytes}
                           : (ga_memory){storage, 0, storage->bytes};
}

bool ga_is_pending(const ga_array *array) {
    return array->storage->node != NULL;
}

int64_t ga_contents_version(const ga_array *array) {
    const ga_storage *storage = array->storage;
    return ga_storage_can_move(storage) && !ga_is_aliased(storage) ? storage->writes + 1 : 0;
}

bool ga_is_same_view(const ga_array *first, const ga_array *second) {
    return first->storage == second->storage && first->offset == second->offset &&
           first->dtype == second->dtype && first->ndim == second->ndim &&
           ga_same_values(first->ndim, first->shape, second->shape) &&
           ga_same_values(first->ndim, first->strides, second->strides);
}

bool ga_array_is_whole(const ga_array *array) {
    ga_region region = ga_array_region(array);
    return ga_array_size(array) * region.itemsize == array->storage->bytes && ga_is_dense(&region);
}

void ga_set_lent_to_host(const ga_array *array, bool lent) {
    array->storage->loans += lent ? 1 : -1;
}

ga_status ga_check_not_lent(const ga_array *array) {
    if (array->storage->loans > 0) {
        return GA_FAIL(GA_BUFFER_ERROR, "the array cannot be used while a writable buffer of it "
                                        "is exported; release that buffer first");
    }
    return GA_OK;
}

ga_status ga_check_use(const ga_array *array) {
    const ga_storage *storage = array->storage;
    GA_TRY(ga_check_not_lent(array));
    GA_TRY(ga_flush(array));
    return storage->birth != 0 || array->device->recording != NULL ? ga_check_capture(array)
                                                                   : GA_OK;
}
