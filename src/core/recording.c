/* A recording's life, and the arrays and memory that it keeps. */
#include "core/recording.h"

#include "core/barrier.h"
#include "core/small.h"

/* Reusing memory orders tasks that share no data, so a recording first takes this much. */
#define BYTES_BEFORE_REUSE (64 << 20)

static _Thread_local ga_recording *own;
static int recording_threads; /* spares the others a look at that */

ga_recording *ga_own_recording(void) {
    return recording_threads > 0 ? own : NULL;
}

ga_device *ga_recording_device(const ga_recording *recording) {
    return recording->device;
}

void *ga_recording_graph(const ga_recording *recording) {
    return recording->graph;
}

const ga_task_order *ga_recording_order(const ga_recording *recording) {
    return &recording->order;
}

ga_interlude ga_begin_interlude(ga_device *device) {
    ga_interlude interlude = {device->keeps_turn, ga_is_recording(device)};
    device->keeps_turn = true;
    if (interlude.was_recording) {
        device->recording->is_suspended = true;
    }
    return interlude;
}

void ga_end_interlude(ga_device *device, ga_interlude interlude) {
    if (interlude.was_recording) {
        device->recording->is_suspended = false;
    }
    device->keeps_turn = interlude.kept_turn;
}

ga_status ga_refuse_in_capture(const char *action) {
    return GA_FAIL(GA_VALUE_ERROR, "a function that is being captured cannot %s", action);
}

static ga_status start(ga_device *device, ga_recording **result) {
    if (own != NULL) {
        return ga_refuse_in_capture("capture another");
    }
    GA_TRY(ga_finish_launches(device));
    ga_recording *recording = ga_allocate(sizeof *recording);
    if (recording == NULL) {
        return GA_MEMORY_ERROR;
    }
    *recording = (ga_recording){device, device->backend, .number = ga_new_mark(device->graph)};
    ga_status status = device->backend->tasks->create(device, &recording->graph);
    if (status != GA_OK) {
        free(recording);
        return status;
    }
    device->recording = recording;
    own = recording;
    recording_threads++;
    *result = recording;
    return GA_OK;
}

ga_status ga_start_recording(ga_device *device, ga_recording **result) {
    GA_RETURN_ENTERED(device, start(device, result));
}

/* Imports of outside memory may overlap one another, and then are one resource. */
static ga_status add_memory(ga_task_order *order, const ga_buffer *buffer) {
    int64_t end = buffer->address + buffer->bytes;
    for (int i = 0; i < order->resources.count; i++) {
        ga_resource *resource = &order->resources.items[i];
        if (buffer->address < resource->high && resource->low < end) {
            resource->low = ga_smaller(resource->low, buffer->address);
            resource->high = ga_larger(resource->high, end);
            return GA_OK;
        }
    }
    return ga_add_resource(order, buffer->address, buffer->bytes);
}

/* It keeps a view of all the storage's bytes, since other views are not enrolled again. */
static ga_status hold(ga_recording *recording, const ga_array *array) {
    ga_region region = {1, 1, 0, &array->storage->bytes, &(int64_t){1}};
    GA_TRY(GA_MAKE_ROOM(recording->enrolled));
    GA_TRY(add_memory(&recording->order, array->storage->buffer));
    GA_TRY(
        ga_view(array, GA_UINT8, &region, &recording->enrolled.items[recording->enrolled.count]));
    recording->enrolled.count++;
    array->storage->pins++;
    ga_note_device_write(array);
    array->storage->enrolment = recording->number;
    array->storage->birth = 0;
    return GA_OK;
}

/* What is pending from before, or reads the array, must really be computed: tasks will not. */
static ga_status enrol(ga_recording *recording, const ga_array *array) {
    GA_TRY(ga_flush(array));
    recording->is_suspended = true;
    ga_status status = ga_store(array, GA_FOR_CAPTURE);
    if (status == GA_OK) {
        status = ga_detach_readers(array);
    }
    recording->is_suspended = false;
    return status == GA_OK ? hold(recording, array) : status;
}

ga_status ga_check_capture(const ga_array *array) {
    ga_recording *recording = array->device->recording;
    const ga_storage *storage = array->storage;
    if (storage->birth != 0 && (recording == NULL || storage->birth != recording->number)) {
        return GA_FAIL(GA_VALUE_ERROR,
                       "this array was made while a function was being captured, so it has no "
                       "value; return it from the function, or update an array in place");
    }
    bool is_new = ga_is_recording(array->device) && storage->birth == 0 &&
                  storage->enrolment != recording->number;
    return is_new ? enrol(recording, array) : GA_OK;
}

static bool owns(const ga_recording *recording, const ga_buffer *buffer) {
    for (int i = recording->buffers.count - 1; i >= 0; i--) {
        if (recording->buffers.items[i] == buffer) {
            return true;
        }
    }
    return false;
}

static ga_status keep_result(const ga_array *array, bool *is_new) {
    ga_recording *recording = array->device->recording;
    GA_TRY(ga_check_use(array));
    GA_TRY(ga_store(array, GA_FOR_CAPTURE));
    ga_use use = {array->storage->buffer->address, false};
    GA_TRY(ga_add_waiting_uploads(recording, 1, &use));
    /* Once one view of it is kept, only its buffer shows where an array was born. */
    bool is_kept = array->storage->birth == 0;
    *is_new = !is_kept || owns(recording, array->storage->buffer);
    return is_kept ? GA_OK : hold(recording, array);
}

ga_status ga_keep_result(const ga_array *array, bool *is_new) {
    GA_RETURN_ENTERED(array->device, keep_result(array, is_new));
}

static ga_buffer *idle_buffer(const ga_recording *recording, int64_t bytes) {
    /* A routine's needs are settled before it takes its workspace. */
    if (recording->buffer_bytes + bytes < BYTES_BEFORE_REUSE || recording->is_in_routine) {
        return NULL;
    }
    for (int i = recording->buffers.count - 1; i >= 0; i--) {
        ga_buffer *buffer = recording->buffers.items[i];
        if (buffer->references == 1 && buffer->bytes == bytes) {
            return buffer;
        }
    }
    return NULL;
}

ga_status ga_recorded_buffer(ga_recording *recording, int64_t bytes, ga_buffer **result) {
    ga_buffer *buffer = idle_buffer(recording, bytes);
    if (buffer == NULL) {
        GA_TRY(GA_MAKE_ROOM(recording->buffers));
        GA_TRY(ga_buffer_allocate(recording->device, bytes, &buffer));
        recording->buffers.items[recording->buffers.count++] = buffer;
        recording->buffer_bytes += bytes;
        GA_TRY(ga_add_resource(&recording->order, buffer->address, bytes));
    }
    buffer->references++;
    *result = buffer;
    return GA_OK;
}

static void stop(ga_recording *recording) {
    if (recording->device->recording == recording) {
        recording->device->recording = NULL;
        own = NULL;
        recording_threads--;
    }
}

ga_status ga_finish_recording(ga_recording *recording) {
    ga_device *device = recording->device;
    stop(recording);
    GA_RETURN_ENTERED(device, device->backend->tasks->finish(device, recording->graph));
}

int ga_count_writes(const ga_recording *recording, const ga_array *array) {
    const ga_buffer *buffer = array->storage->buffer;
    if (array->device != recording->device || buffer == NULL || ga_array_size(array) == 0) {
        return -1;
    }
    const ga_resource *resource =
        ga_find_resource(&recording->order, buffer->address + array->offset);
    return resource == NULL ? -1 : resource->write_count;
}

static bool writes_storage(const ga_recording *recording, const ga_array *array) {
    const ga_resource *resource =
        ga_find_resource(&recording->order, array->storage->buffer->address);
    return resource != NULL && resource->write_count > 0;
}

static ga_status replay(ga_recording *recording) {
    ga_device *device = recording->device;
    if (device->recording != NULL) {
        return ga_refuse_in_capture("replay a graph; call that graph's function instead");
    }
    if (recording->backend != device->backend) {
        return GA_FAIL(GA_DEVICE_ERROR, "a forked process cannot replay a graph of its parent's "
                                        "GPU: capture the function in this process");
    }
    for (int i = 0; i < recording->enrolled.count; i++) {
        const ga_array *array = recording->enrolled.items[i];
        GA_TRY(ga_check_use(array));
        if (!ga_link_is_alone(&array->storage->buffer->readers) &&
            writes_storage(recording, array)) {
            GA_TRY(ga_detach_readers(array));
        }
    }
    /* Only now, since the above may yield to a thread that fetches pages. */
    for (int i = 0; i < recording->enrolled.count; i++) {
        const ga_array *array = recording->enrolled.items[i];
        GA_TRY(ga_flush(array));
        if (array->storage->host != NULL && writes_storage(recording, array)) {
            ga_note_device_write(array);
        }
    }
    return ga_submit(device, &(ga_task){GA_REPLAY_TASK, .recording = recording});
}

ga_status ga_replay(ga_recording *recording) {
    GA_RETURN_ENTERED(recording->device, replay(recording));
}

static ga_status make_way(const ga_array *array) {
    ga_region region = ga_array_region(array);
    GA_TRY(ga_check_use(array));
    GA_TRY(ga_store(array, GA_FOR_REPLAY));
    return ga_clear_readers(array, &region);
}

ga_status ga_make_way(const ga_array *array) {
    GA_RETURN_ENTERED(array->device, make_way(array));
}

static void destroy(ga_recording *recording) {
    ga_device *device = recording->device;
    if (recording->backend == device->backend) {
        device->backend->tasks->destroy(device, recording->graph);
    }
    for (int i = 0; i < recording->enrolled.count; i++) {
        recording->enrolled.items[i]->storage->pins--;
        ga_array_destroy(recording->enrolled.items[i]);
    }
    for (int i = 0; i < recording->buffers.count; i++) {
        ga_buffer_release(recording->buffers.items[i]);
    }
    ga_free_task_order(&recording->order);
    free((void *)recording->enrolled.items);
    free((void *)recording->buffers.items);
    free(recording->waiting.items);
    free(recording);
}

void ga_release_recording(ga_recording *recording) {
    ga_graph *graph = recording->device->graph;
    stop(recording);
    recording->next_released = graph->released_recordings;
    graph->released_recordings = recording;
    if (recording->device->owner == NULL) {
        ga_destroy_released_recordings(graph);
    }
}

void ga_destroy_released_recordings(ga_graph *graph) {
    while (graph->released_recordings != NULL) {
        ga_recording *recording = graph->released_recordings;
        graph->released_recordings = recording->next_released;
        destroy(recording);
    }
}
