/* Copies and fills. Pinned memory is touched only when the copy runs. Pageable memory is read
 * during the call, and written before the call returns, as the real driver does. */
#include <stdlib.h>
#include <string.h>

#include "standin.h"

typedef struct {
    void *to;
    const void *from;
    size_t bytes;
    void *staged; /* Stands for a pageable source. */
    bool is_to_pageable;
    unsigned char value; /* For a fill. */
} transfer;

static void run_copy(void *payload) {
    const transfer *copy = payload;
    if ((copy->staged != NULL || standin_reach("the source", copy->from, copy->bytes)) &&
        (copy->is_to_pageable || standin_reach("the destination", copy->to, copy->bytes))) {
        memcpy(copy->to, copy->staged != NULL ? copy->staged : copy->from, copy->bytes);
    }
    free(copy->staged);
}

static void run_peer_copy(void *payload) {
    const transfer *copy = payload;
    if (standin_reach_peer("the source", copy->from, copy->bytes) &&
        standin_reach_peer("the destination", copy->to, copy->bytes)) {
        memcpy(copy->to, copy->from, copy->bytes);
    }
}

static void run_fill(void *payload) {
    const transfer *fill = payload;
    if (standin_reach("the destination", fill->to, fill->bytes)) {
        memset(fill->to, fill->value, fill->bytes);
    }
}

static bool is_pageable(const void *address) {
    return address != NULL && standin_owner_of(address) == NO_DEVICE;
}

static stream *find_copy_stream(ga_cu_stream handle, const void *host) {
    return is_pageable(host) ? standin_find_uncaptured_stream(handle) : standin_find_stream(handle);
}

/* Whether a copy may use this host side and this device side. */
static bool check_sides(const void *host, const void *device, size_t bytes) {
    return (is_pageable(host) || standin_check_range("the host side", host, bytes, HOST)) &&
           standin_check_range("the device side", device, bytes, standin_current_device());
}

int cuMemcpyHtoDAsync_v2(ga_cu_address to, const void *from, size_t bytes, ga_cu_stream handle) {
    ENTER(NEEDS_CONTEXT);
    stream *queue = find_copy_stream(handle, from);
    if (queue == NULL || bytes == 0) {
        return queue == NULL ? ERROR_INVALID_HANDLE : 0;
    }
    transfer copy = {.to = (void *)to, .from = from, .bytes = bytes};
    if (!check_sides(from, copy.to, bytes)) {
        return ERROR_INVALID_VALUE;
    }
    if (is_pageable(from)) {
        copy.staged = memcpy(standin_allocate(bytes), from, bytes);
    }
    standin_enqueue(queue, run_copy, &copy, sizeof copy);
    return 0;
}

int cuMemcpyDtoHAsync_v2(void *to, ga_cu_address from, size_t bytes, ga_cu_stream handle) {
    ENTER(NEEDS_CONTEXT);
    stream *queue = find_copy_stream(handle, to);
    if (queue == NULL || bytes == 0) {
        return queue == NULL ? ERROR_INVALID_HANDLE : 0;
    }
    transfer copy = {to, (void *)from, bytes, .is_to_pageable = is_pageable(to)};
    if (!check_sides(to, copy.from, bytes)) {
        return ERROR_INVALID_VALUE;
    }
    standin_enqueue(queue, run_copy, &copy, sizeof copy);
    return copy.is_to_pageable ? standin_finish(queue->end) : 0;
}

static bool check_peer(const char *what, const void *address, size_t bytes, ga_cu_context context) {
    int device = standin_device_of(context);
    return device != NO_DEVICE && standin_check_range(what, address, bytes, device);
}

int cuMemcpyPeerAsync(ga_cu_address to, ga_cu_context to_context, ga_cu_address from,
                      ga_cu_context from_context, size_t bytes, ga_cu_stream handle) {
    ENTER(NEEDS_CONTEXT);
    stream *queue = standin_find_uncaptured_stream(handle);
    if (queue == NULL) {
        return ERROR_INVALID_HANDLE;
    }
    transfer copy = {.to = (void *)to, .from = (void *)from, .bytes = bytes};
    if (!check_peer("the source", copy.from, bytes, from_context) ||
        !check_peer("the destination", copy.to, bytes, to_context)) {
        return ERROR_INVALID_VALUE;
    }
    standin_enqueue(queue, run_peer_copy, &copy, sizeof copy);
    return 0;
}

int cuMemsetD8Async(ga_cu_address to, unsigned char value, size_t bytes, ga_cu_stream handle) {
    ENTER(NEEDS_CONTEXT);
    stream *queue = standin_find_stream(handle);
    if (queue == NULL || bytes == 0) {
        return queue == NULL ? ERROR_INVALID_HANDLE : 0;
    }
    transfer fill = {.to = (void *)to, .bytes = bytes, .value = value};
    if (!standin_check_range("the destination", fill.to, bytes, queue->device)) {
        return ERROR_INVALID_VALUE;
    }
    standin_enqueue(queue, run_fill, &fill, sizeof fill);
    return 0;
}
