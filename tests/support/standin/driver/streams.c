/* The driver's functions for streams and events. */
#include "standin.h"

#include <time.h>

enum {
    LEGACY_STREAM = 1,
    ALL_EVENT_FLAGS = 7,
};

typedef struct {
    moment recorded;
    bool was_polled;
    bool keeps_time;
    double milliseconds; /* on the host's clock, when it was recorded; 0 before that */
} event;

typedef struct {
    void (*function)(void *);
    void *argument;
} host_call;

_Thread_local stream *standin_diversion;

stream *standin_find_stream(ga_cu_stream handle) {
    if (standin_diversion != NULL) {
        return standin_diversion;
    }
    if ((uintptr_t)handle <= LEGACY_STREAM) {
        return standin_legacy_stream(standin_current_device());
    }
    stream **found = standin_resolve(KIND_STREAM, standin_current_device(), handle);
    return found == NULL ? NULL : *found;
}

stream *standin_find_uncaptured_stream(ga_cu_stream handle) {
    stream *queue = standin_find_stream(handle);
    if (queue != NULL && queue->capture != NULL) {
        queue->is_capture_broken = true;
        standin_reject(0, "a capture cannot hold this call");
        return NULL;
    }
    return queue;
}

static event *find_event(ga_cu_event handle) {
    return standin_resolve(KIND_EVENT, standin_current_device(), handle);
}

int cuStreamCreate(ga_cu_stream *handle, unsigned flags) {
    ENTER(NEEDS_CONTEXT);
    if (flags > GA_CU_STREAM_NON_BLOCKING) {
        return standin_reject(ERROR_INVALID_VALUE, "unknown flags %u", flags);
    }
    stream *queue = standin_open_stream(standin_current_device(), flags == 0);
    if (queue == NULL) {
        return standin_reject(GA_CUDA_ERROR_OUT_OF_MEMORY, "the stand-in has no more streams");
    }
    *(stream **)standin_create(KIND_STREAM, queue->device, sizeof(stream *), handle) = queue;
    return 0;
}

int cuStreamDestroy_v2(ga_cu_stream handle) {
    ENTER(NEEDS_CONTEXT);
    stream **found = standin_resolve(KIND_STREAM, standin_current_device(), handle);
    if (found == NULL || standin_find_uncaptured_stream(handle) == NULL) {
        return ERROR_INVALID_HANDLE;
    }
    (*found)->is_in_use = false;
    standin_destroy(handle);
    return 0;
}

int cuStreamQuery(ga_cu_stream handle) {
    ENTER(NEEDS_CONTEXT);
    stream *queue = standin_find_uncaptured_stream(handle);
    return queue == NULL ? ERROR_INVALID_HANDLE : standin_poll(queue->end, &queue->was_polled);
}

int cuStreamSynchronize(ga_cu_stream handle) {
    ENTER(NEEDS_CONTEXT);
    const stream *queue = standin_find_uncaptured_stream(handle);
    return queue == NULL ? ERROR_INVALID_HANDLE : standin_finish(queue->end);
}

/* The event may be another device's. */
int cuStreamWaitEvent(ga_cu_stream stream_handle, ga_cu_event event_handle, unsigned flags) {
    ENTER(NEEDS_CONTEXT);
    stream *queue = standin_find_uncaptured_stream(stream_handle);
    const event *awaited = standin_resolve(KIND_EVENT, NO_DEVICE, event_handle);
    if (queue == NULL || awaited == NULL) {
        return ERROR_INVALID_HANDLE;
    }
    if (flags != 0) {
        return standin_reject(ERROR_INVALID_VALUE, "unknown flags %u", flags);
    }
    standin_join(&queue->end, &awaited->recorded);
    return 0;
}

int cuCtxSynchronize(void) {
    ENTER(NEEDS_CONTEXT);
    if (standin_break_captures(standin_current_device())) {
        return standin_reject(ERROR_CAPTURE_UNSUPPORTED, "a stream is being captured");
    }
    return standin_finish_device(standin_current_device());
}

static void run_host_call(void *payload) {
    const host_call *call = payload;
    if (standin_sticky_error(standin_running_work()->stream->device) == 0) {
        call->function(call->argument);
    }
}

int cuLaunchHostFunc(ga_cu_stream handle, void (*function)(void *), void *argument) {
    ENTER(NEEDS_CONTEXT);
    stream *queue = standin_find_uncaptured_stream(handle);
    if (queue == NULL) {
        return ERROR_INVALID_HANDLE;
    }
    standin_enqueue(queue, run_host_call, &(host_call){function, argument}, sizeof(host_call));
    return 0;
}

int cuEventCreate(ga_cu_event *handle, unsigned flags) {
    ENTER(NEEDS_CONTEXT);
    if (flags > ALL_EVENT_FLAGS) {
        return standin_reject(ERROR_INVALID_VALUE, "unknown flags %u", flags);
    }
    event *mark = standin_create(KIND_EVENT, standin_current_device(), sizeof(event), handle);
    mark->keeps_time = (flags & GA_CU_EVENT_DISABLE_TIMING) == 0;
    return 0;
}

int cuEventDestroy_v2(ga_cu_event handle) {
    ENTER(NEEDS_CONTEXT);
    if (find_event(handle) == NULL) {
        return ERROR_INVALID_HANDLE;
    }
    standin_destroy(handle);
    return 0;
}

int cuEventRecord(ga_cu_event event_handle, ga_cu_stream stream_handle) {
    ENTER(NEEDS_CONTEXT);
    event *mark = find_event(event_handle);
    stream *queue = standin_find_uncaptured_stream(stream_handle);
    if (mark == NULL || queue == NULL) {
        return ERROR_INVALID_HANDLE;
    }
    standin_enqueue(queue, NULL, NULL, 0);
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    mark->recorded = queue->end;
    mark->was_polled = false;
    mark->milliseconds = (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
    return 0;
}

int cuEventQuery(ga_cu_event handle) {
    ENTER(NEEDS_CONTEXT);
    event *mark = find_event(handle);
    return mark == NULL ? ERROR_INVALID_HANDLE : standin_poll(mark->recorded, &mark->was_polled);
}

int cuEventSynchronize(ga_cu_event handle) {
    ENTER(NEEDS_CONTEXT);
    const event *mark = find_event(handle);
    return mark == NULL ? ERROR_INVALID_HANDLE : standin_finish(mark->recorded);
}

int cuEventElapsedTime(float *milliseconds, ga_cu_event start_handle, ga_cu_event end_handle) {
    ENTER(NEEDS_CONTEXT);
    event *marks[] = {find_event(start_handle), find_event(end_handle)};
    for (int i = 0; i < 2; i++) {
        if (marks[i] == NULL || !marks[i]->keeps_time || marks[i]->milliseconds == 0) {
            return standin_reject(ERROR_INVALID_HANDLE, "an event has recorded no time");
        }
        int result = standin_poll(marks[i]->recorded, &marks[i]->was_polled);
        if (result != 0) {
            return result;
        }
    }
    *milliseconds = (float)(marks[1]->milliseconds - marks[0]->milliseconds);
    return 0;
}
