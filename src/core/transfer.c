/* Copies between arrays and host memory. */
#include "core/recording.h"

static ga_status upload(const ga_blueprint *blueprint, const void *host, ga_array **result) {
    ga_device *device = blueprint->device;
    ga_array *array = NULL;
    GA_TRY(ga_allocate_array(blueprint, &array));
    const ga_buffer *buffer = array->storage->buffer;
    if (buffer->bytes > 0) {
        ga_status status =
            GA_PROFILED(device, ga_named_work("upload", buffer->bytes, GA_FOR_TRANSFER),
                        device->backend->upload(device, buffer->address, host, buffer->bytes));
        if (status != GA_OK) {
            ga_array_destroy(array);
            return status;
        }
    }
    ga_stats.bytes_uploaded += buffer->bytes;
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

ga_status ga_upload(const ga_blueprint *blueprint, const void *host, ga_array **result) {
    ga_device *device = blueprint->device;
    GA_RETURN_ENTERED(device,
                      (device->recording ? upload_constant : upload)(blueprint, host, result));
}

static ga_status download_bytes(ga_buffer *buffer, int64_t offset, int64_t bytes, void *host) {
    ga_device *device = buffer->device;
    /* The back end may yield, and another thread may then move the storage off this buffer. */
    buffer->references++;
    ga_status status =
        GA_PROFILED(device, ga_named_work("download", bytes, GA_FOR_TRANSFER),
                    device->backend->download(device, host, buffer->address + offset, bytes));
    ga_buffer_release(buffer);
    ga_stats.bytes_downloaded += status == GA_OK ? bytes : 0;
    return status;
}

/* A scalar's own kernel posts it to the host, which spares a copy behind that kernel. */
static ga_status download_by_mail(const ga_array *array, char *mailbox, void *host, bool *arrived) {
    const uint64_t slots = GA_MAILBOX_BYTES / sizeof(ga_scalar);
    ga_device *device = array->device;
    uint64_t number = device->graph->mail_count++;
    char *slot = mailbox + number % slots * sizeof(ga_scalar);
    GA_TRY(ga_evaluate_with_echo(device, array->storage->node, (int64_t)(intptr_t)slot, arrived));
    GA_TRY(device->backend->wait(device));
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
    GA_TRY(mailbox != NULL ? download_by_mail(array, mailbox, host, &arrived)
                           : ga_store(array, GA_FOR_REQUEST));
    return arrived ? GA_OK : download_bytes(array->storage->buffer, array->offset, bytes, host);
}

static ga_status download(const ga_array *array, void *host, const int64_t *strides) {
    if (array->device->recording != NULL && ga_array_size(array) > 0) {
        return ga_refuse_in_capture("read an array's value, as float(x), `if x` and indexing by a "
                                    "mask do: nothing is computed until the graph is called");
    }
    GA_TRY(ga_begin_demand(array));
    if (ga_array_size(array) == 0) {
        return GA_OK;
    }
    GA_TRY(ga_prepare_read(array));
    ga_region region = ga_array_region(array);
    /* Of a value that is still pending, compute no more than the part that is asked for. */
    if (ga_has_strides(&region, strides) && (!ga_is_pending(array) || ga_array_is_whole(array))) {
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
