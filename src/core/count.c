/* The length of a selection: counted on the device at once, and read only when it is needed. */
#include "core/compose.h"
#include "core/recording.h"
#include "core/selection.h"

static bool has_count(const ga_array *mask) {
    int64_t version = ga_contents_version(mask);
    return version != 0 && version == mask->storage->counted_version && ga_array_is_whole(mask);
}

bool ga_recall_count(const ga_array *mask, int64_t *count) {
    *count = has_count(mask) ? mask->storage->count->storage->known_count - 1 : -1;
    return *count >= 0;
}

ga_status ga_start_count(const ga_array *mask, ga_array **count) {
    ga_storage *storage = mask->storage;
    int64_t version = ga_contents_version(mask);
    *count = NULL;
    if (version == 0 || has_count(mask)) {
        return version == 0 ? GA_OK : ga_deliver(GA_OK, ga_again(storage->count), count);
    }
    ga_dtype dtype = ga_array_size(mask) <= INT32_MAX ? GA_INT32 : GA_INT64;
    ga_array *total = NULL;
    GA_TRY(ga_reduce(mask, &(ga_reduction){GA_OP_ADD, dtype, UINT64_MAX, false}, &total));
    ga_status status = ga_evaluate(total);
    status = status == GA_OK ? ga_evaluate(mask) : status;
    /* Another thread may have written the mask meanwhile. */
    if (status != GA_OK || version != ga_contents_version(mask) || total->storage->buffer == NULL) {
        ga_array_release(total);
        return status;
    }
    if (ga_array_is_whole(mask)) {
        ga_array_release(storage->count);
        storage->count = ga_again(total);
        storage->counted_version = storage->count != NULL ? version : 0;
    }
    *count = total;
    return GA_OK;
}

static ga_status read_count(const ga_array *count, int64_t *value) {
    ga_storage *storage = count->storage;
    ga_device *device = count->device;
    if (storage->known_count == 0) {
        ga_task task = {GA_DOWNLOAD_TASK, .host = value, .address = storage->buffer->address,
                        .bytes = storage->bytes};
        *value = 0;
        ga_interlude interlude = ga_begin_interlude(device);
        ga_status status = ga_submit(device, &task);
        ga_end_interlude(device, interlude);
        GA_TRY(status);
        storage->known_count = *value + 1;
    }
    *value = storage->known_count - 1;
    return GA_OK;
}

ga_status ga_wait_for_count(const ga_array *count, int64_t *value) {
    GA_RETURN_ENTERED(count->device, read_count(count, value));
}

ga_status ga_count_storage(ga_storage *storage) {
    ga_node *node = storage->node;
    if (storage->count == NULL || node == NULL || node->kind != GA_SELECTION) {
        return GA_OK;
    }
    int64_t length = 0;
    GA_TRY(read_count(storage->count, &length));
    ga_array_destroy(storage->count);
    storage->count = NULL;
    storage->bytes = storage->bytes / storage->shape[0] * length;
    storage->shape[0] = length;
    if (length == 0) {
        storage->device->graph->nothing.references++;
        ga_storage_set_buffer(storage, &storage->device->graph->nothing);
    } else {
        node->shape[0] = length;
        node->size = ga_shape_size(node->ndim, node->shape);
        node->source_size = node->size;
    }
    return GA_OK;
}

ga_status ga_count_array(const ga_array *array) {
    if (array != NULL && array->is_uncounted) {
        GA_TRY(ga_count_storage(array->storage));
        ((ga_array *)array)->shape[0] = array->storage->shape[0];
        ((ga_array *)array)->is_uncounted = false;
    }
    return GA_OK;
}

ga_status ga_settle_length(const ga_array *array) {
    GA_RETURN_ENTERED(array->device, ga_count_array(array));
}

ga_status ga_insist_on_length(const ga_array *array) {
    ga_device *device = array->device;
    ga_status status = ga_device_enter_uninterrupted(device);
    if (status == GA_OK) {
        status = ga_count_array(array);
        /* A profile's measurement takes memory. */
        status = status == GA_MEMORY_ERROR ? ga_count_array(array) : status;
        ga_device_leave(device);
    }
    if (status != GA_OK && device->failure == NULL) {
        device->failure = "the length of an array that a mask had selected could not be read";
    }
    return status;
}
