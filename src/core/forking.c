/* Handing a device's arrays to a forked child, which cannot reach a GPU's memory. */
#include "core/recording.h"

#include <stdlib.h>

static ga_status copy_buffer(ga_buffer *buffer) {
    if (buffer->for_child == NULL) {
        buffer->for_child = ga_allocate((size_t)buffer->bytes);
    }
    ga_task task = {GA_DOWNLOAD_TASK, .host = buffer->for_child, .address = buffer->address,
                    .bytes = buffer->bytes};
    return task.host == NULL ? GA_MEMORY_ERROR : ga_submit(buffer->device, &task);
}

/* The copies stay, so that a pool's workers share one set. They take what NumPy's arrays would. */
static ga_status copy_buffers(ga_device *device) {
    ga_graph *graph = device->graph;
    if (device->recording != NULL) {
        return ga_refuse_in_capture("fork");
    }
    GA_TRY(ga_finish_launches(device));
    bool are_current = graph->tasks_at_fork == device->tasks_given && device->tasks_done >= 0;
    for (ga_link *link = graph->buffers.next; link != &graph->buffers; link = link->next) {
        ga_buffer *buffer = GA_MEMBER(link, ga_buffer, listed);
        if (buffer->bytes > 0 && !(are_current && buffer->for_child != NULL)) {
            GA_TRY(copy_buffer(buffer));
        }
    }
    graph->tasks_at_fork = device->tasks_given;
    return GA_OK;
}

ga_status ga_prepare_fork(ga_device *device) {
    GA_TRY(ga_device_enter(device));
    device->keeps_turn = true;
    ga_status status = copy_buffers(device);
    device->keeps_turn = false;
    if (status != GA_OK) {
        ga_device_leave(device);
    }
    return status;
}

void ga_take_copies(ga_device *device) {
    ga_graph *graph = device->graph;
    for (ga_link *link = graph->buffers.next; link != &graph->buffers; link = link->next) {
        ga_buffer *buffer = GA_MEMBER(link, ga_buffer, listed);
        if (buffer->owner.release != NULL) {
            device->bytes_in_use += buffer->bytes;
            ga_stats.bytes_in_use += buffer->bytes;
        }
        buffer->owner = (ga_owner){0};
        buffer->address = (intptr_t)buffer->for_child;
        buffer->for_child = NULL;
    }
    device->failure = NULL;
}
