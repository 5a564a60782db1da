/* Device memory: the limit, the counts and the list of orphans. */
#include "core/recording.h"

#include <stdlib.h>

#include "base/text.h"

int64_t ga_capacity(const ga_device *device) {
    return ga_smaller(device->total_bytes, device->memory_limit);
}

static ga_status free_bytes(ga_device *device, int64_t *bytes) {
    GA_TRY(device->backend->free_bytes(device, bytes));
    *bytes = ga_larger(0, ga_smaller(*bytes, device->memory_limit - device->bytes_in_use));
    return GA_OK;
}

ga_status ga_out_of_memory(ga_device *device, int64_t bytes) {
    int64_t available = 0;
    device->graph->is_starved = true;
    GA_TRY(free_bytes(device, &available));
    return GA_FAIL(GA_MEMORY_ERROR,
                   "out of memory on %s: wanted %s, with %s free of %s%s; arrays hold %s",
                   device->label, ga_format_bytes(bytes).text, ga_format_bytes(available).text,
                   ga_format_bytes(ga_capacity(device)).text,
                   device->memory_limit < device->total_bytes ? " (the memory limit)" : "",
                   ga_format_bytes(device->bytes_in_use).text);
}

typedef ga_status allocator(ga_device *device, int64_t bytes, int64_t *address);

static ga_status allocate(ga_device *device, allocator *source, int64_t bytes, int64_t *address) {
    if (bytes > ga_capacity(device) - device->bytes_in_use || ga_allocation_must_fail()) {
        return ga_out_of_memory(device, bytes);
    }
    device->tasks_given++; /* a GPU allocates in the order of its work */
    ga_status status = source(device, bytes, address);
    return status == GA_MEMORY_ERROR ? ga_out_of_memory(device, bytes) : status;
}

static ga_buffer *new_buffer(ga_device *device, int64_t address, int64_t bytes) {
    ga_buffer *buffer = ga_allocate(sizeof *buffer);
    if (buffer != NULL) {
        *buffer = (ga_buffer){device, address, bytes, .references = 1};
        ga_link_init(&buffer->readers);
        ga_link_init(&buffer->orphan);
        ga_link_append(&device->graph->buffers, &buffer->listed);
    }
    return buffer;
}

static void free_buffer(ga_buffer *buffer) {
    ga_link_remove(&buffer->listed);
    free(buffer->for_child);
    free(buffer);
}

static void keep_memory(ga_device *device, void *context) {
    (void)device;
    (void)context;
}

ga_status ga_buffer_adopt(ga_device *device, int64_t address, int64_t bytes, ga_buffer **result) {
    *result = new_buffer(device, address, bytes);
    if (*result == NULL) {
        return GA_MEMORY_ERROR;
    }
    (*result)->owner.release = keep_memory;
    return GA_OK;
}

static ga_status allocate_buffer(ga_device *device, allocator *source, int64_t bytes,
                                 ga_buffer **result) {
    ga_buffer *buffer = new_buffer(device, 0, bytes);
    if (buffer == NULL) {
        return GA_MEMORY_ERROR;
    }
    ga_status status = bytes > 0 ? allocate(device, source, bytes, &buffer->address) : GA_OK;
    if (status != GA_OK) {
        free_buffer(buffer);
        return status;
    }
    device->bytes_in_use += bytes;
    ga_stats.bytes_in_use += bytes;
    ga_stats.peak_bytes = ga_larger(ga_stats.peak_bytes, ga_stats.bytes_in_use);
    *result = buffer;
    return GA_OK;
}

ga_status ga_buffer_allocate(ga_device *device, int64_t bytes, ga_buffer **result) {
    return allocate_buffer(device, device->backend->allocate, bytes, result);
}

ga_status ga_buffer_for_flight(ga_device *device, int64_t bytes, ga_buffer **result) {
    return allocate_buffer(device, device->backend->flights->allocate, bytes, result);
}

ga_status ga_buffer_new(ga_device *device, int64_t bytes, ga_buffer **result) {
    return ga_is_recording(device) ? ga_recorded_buffer(device->recording, bytes, result)
                                   : ga_buffer_allocate(device, bytes, result);
}

void ga_buffer_unlist(ga_buffer *buffer) {
    if (!ga_is_orphan(buffer)) {
        return;
    }
    ga_graph *graph = buffer->device->graph;
    ga_link_remove(&buffer->orphan);
    graph->orphan_bytes -= buffer->bytes;
    graph->largest_orphan = ga_smaller(graph->largest_orphan, graph->orphan_bytes);
}

void ga_buffer_release(ga_buffer *buffer) {
    if (--buffer->references > 0) {
        return;
    }
    ga_device *device = buffer->device;
    ga_buffer_unlist(buffer);
    if (buffer->owner.release != NULL) {
        buffer->owner.release(device, buffer->owner.context);
    } else if (buffer->bytes > 0) {
        device->backend->release(device, buffer->address, buffer->bytes);
        device->bytes_in_use -= buffer->bytes;
        ga_stats.bytes_in_use -= buffer->bytes;
    }
    free_buffer(buffer);
}

void ga_buffer_disown(ga_buffer *buffer) {
    if (!ga_link_is_alone(&buffer->readers) && !ga_is_recording(buffer->device)) {
        ga_graph *graph = buffer->device->graph;
        ga_link_append(&graph->orphans, &buffer->orphan);
        buffer->orphaned = ga_new_mark(graph);
        graph->orphan_bytes += buffer->bytes;
        graph->largest_orphan = ga_larger(graph->largest_orphan, buffer->bytes);
    }
    ga_buffer_release(buffer);
}

ga_status ga_trim(ga_device *device) {
    GA_RETURN_ENTERED(device, device->backend->trim(device));
}

ga_status ga_free_bytes(ga_device *device, int64_t *bytes) {
    GA_RETURN_ENTERED(device, free_bytes(device, bytes));
}
