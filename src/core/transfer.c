/* Copies between arrays and host memory, and from one GPU to another. */
#include "core/accounts.h"
#include "core/recording.h"
#include "core/small.h"

/* The back end may yield, and another thread may then move the storage off the buffer. */
static ga_status copy(ga_buffer *buffer, int64_t offset, ga_task task) {
    task.address = buffer->address + offset;
    task.claim.address = buffer->address;
    task.claim.bytes = buffer->bytes;
    buffer->references++;
    ga_status status = task.bytes == 0 ? GA_OK : ga_submit(buffer->device, &task);
    ga_buffer_release(buffer);
    return status;
}

static ga_status upload(const ga_blueprint *blueprint, const void *host, ga_array **result) {
    ga_array *array = NULL;
    GA_TRY(ga_allocate_array(blueprint, &array));
    ga_buffer *buffer = array->storage->buffer;
    ga_task task = {GA_UPLOAD_TASK, .host = (void *)host, .bytes = buffer->bytes};
    ga_status status = copy(buffer, 0, task);
    if (status != GA_OK) {
        ga_array_destroy(array);
        return status;
    }
    *result = array;
    return GA_OK;
}

/* Host data is a constant of a recording. The result is a copy, so that writes leave it alone. */
static ga_status upload_constant(const ga_blueprint *blueprint, const void *host,
                                 ga_array **result) {
    ga_recording *recording = blueprint->device->recording;
    ga_array *constant = NULL;
    recording->is_suspended = true;
    ga_status status = upload(blueprint, host, &constant);
    recording->is_suspended = false;
    if (status == GA_OK) {
        status = ga_lazy_copy(constant, constant->dtype, constant->strides, result);
    }
    ga_array_destroy(constant);
    return status;
}

static ga_status take_host_data(const ga_blueprint *blueprint, const void *host,
                                ga_array **result) {
    if (!ga_is_born_on_host(blueprint, GA_PRODUCT_ALLOWANCE * ga_budgets.small_size)) {
        return (blueprint->device->recording ? upload_constant : upload)(blueprint, host, result);
    }
    GA_TRY(ga_allocate_on_host(blueprint, GA_DIRTY, result));
    memcpy(ga_host_address(*result), host, (size_t)(*result)->storage->bytes);
    return GA_OK;
}

ga_status ga_upload(const ga_blueprint *blueprint, const void *host, ga_array **result) {
    GA_RETURN_ENTERED(blueprint->device, take_host_data(blueprint, host, result));
}

/* Profiles and accounts time each task by itself. */
static bool may_fly(const ga_device *device) {
    return device->recording == NULL && ga_running_profile == 0 && !ga_keeps_accounts;
}

static ga_status start_upload(const ga_blueprint *blueprint, const void *host, ga_array **result) {
    ga_device *device = blueprint->device;
    int64_t bytes =
        ga_shape_size(blueprint->ndim, blueprint->shape) * ga_itemsize(blueprint->dtype);
    GA_TRY(ga_limit_orphans(device));
    if (bytes == 0 || !may_fly(device) || ga_is_born_on_host(blueprint, ga_budgets.small_size)) {
        return take_host_data(blueprint, host, result);
    }
    ga_buffer *buffer = NULL;
    GA_TRY(ga_buffer_for_flight(device, bytes, &buffer));
    ga_task task = {GA_UPLOAD_TASK, .host = (void *)host, .bytes = bytes, .is_flight = true};
    ga_status status = copy(buffer, 0, task);
    if (status != GA_OK) {
        ga_buffer_release(buffer);
        return status;
    }
    return ga_array_new(blueprint, buffer, NULL, result);
}

ga_status ga_start_upload(const ga_blueprint *blueprint, const void *host, ga_array **result) {
    GA_RETURN_ENTERED(blueprint->device, start_upload(blueprint, host, result));
}

static ga_status upload_rows(const ga_array *block, ga_host_rows *rows) {
    bool is_allocated = block->storage->buffer != NULL;
    GA_TRY(ga_check_use(block));
    GA_TRY(is_allocated ? GA_OK : block->device->backend->wait(block->device));
    ga_note_device_write(block);
    ga_buffer *buffer = block->storage->buffer;
    if (buffer == NULL || !ga_link_is_alone(&buffer->readers) || block->device->recording != NULL) {
        return GA_FAIL(GA_VALUE_ERROR, "upload_rows: the block is pending, or has readers");
    }
    int64_t bytes = block->shape[0] * rows->row_bytes;
    return copy(buffer, block->offset, (ga_task){GA_UPLOAD_TASK, .rows = rows, .bytes = bytes});
}

ga_status ga_upload_rows(const ga_array *block, ga_host_rows *rows) {
    GA_RETURN_ENTERED(block->device, upload_rows(block, rows));
}

static ga_status download_bytes(ga_buffer *buffer, int64_t offset, int64_t bytes, void *host) {
    return copy(buffer, offset, (ga_task){GA_DOWNLOAD_TASK, .host = host, .bytes = bytes});
}

/* A scalar's own kernel posts it to the host, which spares a copy behind that kernel. It shows
 * there some microseconds before the device reports that the kernel has ended. */
static ga_status download_by_mail(const ga_array *array, char *mailbox, void *host, bool *arrived) {
    const uint64_t slots = GA_MAILBOX_BYTES / sizeof(ga_scalar);
    ga_device *device = array->device;
    uint64_t number = device->graph->mail_count++;
    char *slot = mailbox + number % slots * sizeof(ga_scalar);
    /* A complex number comes in halves, and an abandoned wait may have left mail on its way here.
     */
    bool is_watched = !ga_is_complex(array->dtype) && number - device->mail_done < slots;
    *(uint64_t *)slot = GA_NO_MAIL;
    GA_TRY(ga_evaluate_with_echo(device, array->storage->node, (int64_t)(intptr_t)slot, arrived));
    GA_TRY(is_watched && *arrived ? device->backend->wait_for_mail(device, (uint64_t *)slot)
                                  : device->backend->wait(device));
    device->mail_done = number < device->mail_done ? device->mail_done : number + 1;
    /* During a long wait, other threads may have gone all the way round. */
    *arrived = *arrived && device->graph->mail_count - number <= slots;
    if (*arrived) {
        memcpy(host, slot, (size_t)ga_itemsize(array->dtype));
        ga_stats.bytes_downloaded += ga_itemsize(array->dtype);
    }
    return GA_OK;
}

static ga_status download_dense(const ga_array *array, void *host) {
    int64_t bytes = ga_array_size(array) * ga_itemsize(array->dtype);
    const ga_node *node = array->storage->node;
    /* An element taken from an array is a lazy copy, which is not worth a launch. */
    if (node != NULL && node->kind == GA_LOAD && node->size == 1) {
        return download_bytes(node->buffer, node->offset, bytes, host);
    }
    const ga_backend *backend = array->device->backend;
    bool is_scalar = node != NULL && node->size == 1 && node->dtype == array->dtype;
    char *mailbox = is_scalar && backend->mailbox != NULL ? backend->mailbox(array->device) : NULL;
    bool arrived = false;
    GA_TRY(mailbox != NULL ? download_by_mail(array, mailbox, host, &arrived) : GA_OK);
    GA_TRY(arrived ? GA_OK : ga_store(array, GA_FOR_REQUEST));
    return arrived ? GA_OK : download_bytes(array->storage->buffer, array->offset, bytes, host);
}

/* Of a value that is still pending, no more is computed than the part that is asked for. */
static bool is_sent_as_it_is(const ga_array *array, const int64_t *strides) {
    ga_region region = ga_array_region(array);
    return ga_has_strides(&region, strides) && (!ga_is_pending(array) || ga_array_is_whole(array));
}

static ga_status download(const ga_array *array, void *host, const int64_t *strides) {
    if (array->device->recording != NULL && ga_array_size(array) > 0) {
        return ga_refuse_in_capture("read an array's value, as float(x), `if x` and indexing by a "
                                    "mask do: nothing is computed until the graph is called");
    }
    ga_note_look(array->storage);
    if (ga_is_on_host(array)) {
        GA_TRY(ga_fetch(array));
        return ga_copy_from_host(array, host, strides);
    }
    GA_TRY(ga_begin_demand(array));
    if (ga_array_size(array) == 0) {
        return GA_OK;
    }
    GA_TRY(ga_prepare_read(array));
    if (is_sent_as_it_is(array, strides)) {
        return download_dense(array, host);
    }
    ga_array *dense = NULL;
    GA_TRY(ga_lazy_copy(array, array->dtype, strides, &dense));
    ga_status status = download_dense(dense, host);
    ga_array_destroy(dense);
    return status;
}

ga_status ga_download(const ga_array *array, void *host, const int64_t *strides) {
    GA_RETURN_ENTERED(array->device, download(array, host, strides));
}

/* Submits a copy out of an array, which is not empty, as if it had these dense strides. */
static ga_status send(const ga_array *array, const int64_t *strides, ga_task task) {
    GA_TRY(ga_begin_demand(array));
    GA_TRY(ga_prepare_read(array));
    ga_array *dense = NULL;
    /* Another library could write to shared memory, or free it, during a flight. */
    if (!is_sent_as_it_is(array, strides) || (task.is_flight && array->storage->shared)) {
        GA_TRY(ga_lazy_copy(array, array->dtype, strides, &dense));
    }
    const ga_array *sent = dense != NULL ? dense : array;
    task.bytes = ga_array_size(array) * ga_itemsize(array->dtype);
    ga_status status = ga_store(sent, GA_FOR_REQUEST);
    status = status == GA_OK ? copy(sent->storage->buffer, sent->offset, task) : status;
    ga_array_destroy(dense);
    return status;
}

static ga_status start_download(const ga_array *array, void *host, const int64_t *strides) {
    if (ga_array_size(array) == 0 || !may_fly(array->device) || ga_is_on_host(array)) {
        return download(array, host, strides);
    }
    return send(array, strides, (ga_task){GA_DOWNLOAD_TASK, .host = host, .is_flight = true});
}

ga_status ga_start_download(const ga_array *array, void *host, const int64_t *strides) {
    GA_RETURN_ENTERED(array->device, start_download(array, host, strides));
}

/* Small arrays are better off with host copies. */
bool ga_suits_peer_copy(const ga_array *array, const ga_device *peer) {
    const ga_device *device = array->device;
    return device->backend == peer->backend && device->backend->copy_to_peer != NULL &&
           ga_own_recording() == NULL && ga_array_size(array) > ga_budgets.small_size;
}

ga_status ga_empty_on_peer(const ga_array *array, ga_device *peer, ga_array **result) {
    ga_region region = ga_array_region(array);
    int64_t strides[GA_MAX_DIMS];
    ga_strides_like(array->ndim, array->shape, region.itemsize, 1, &region, strides);
    ga_blueprint blueprint = {peer, array->dtype, array->ndim, array->shape, strides};
    GA_RETURN_ENTERED(peer, ga_allocate_array(&blueprint, result));
}

ga_status ga_copy_to_peer(const ga_array *array, const ga_array *destination) {
    ga_task task = {GA_PEER_TASK, .peer = destination->device,
                    .peer_address = destination->storage->buffer->address};
    GA_RETURN_ENTERED(array->device, send(array, destination->strides, task));
}
