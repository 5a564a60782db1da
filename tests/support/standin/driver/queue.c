/* Queued work, run as late as CUDA's rules allow. Each piece carries a vector clock of what is
 * ordered before it, by its stream, by events and by the host's waits; a wait runs only that. */
#include <stdlib.h>
#include <string.h>

#include "standin.h"

enum {
    QUEUE_DEPTH = 1024, /* A stream falls no further behind than this. */
};

/* The first of these are the devices' legacy streams. */
static stream streams[MAX_STREAMS];
static moment seen_by_host;
static const work *running;

stream *standin_legacy_stream(int device) {
    streams[device].index = device;
    streams[device].device = device;
    return &streams[device];
}

/* A slot's count of work carries on when it is used again, so old moments keep their meaning. */
stream *standin_open_stream(int device, bool is_blocking) {
    for (int index = MAX_DEVICES; index < MAX_STREAMS; index++) {
        stream *each = &streams[index];
        if (!each->is_in_use && each->first == NULL) {
            each->index = index;
            each->device = device;
            each->is_in_use = true;
            each->is_blocking = is_blocking;
            each->was_polled = false;
            return each;
        }
    }
    return NULL;
}

void standin_join(moment *into, const moment *other) {
    for (int index = 0; index < MAX_STREAMS; index++) {
        if (into->of[index] < other->of[index]) {
            into->of[index] = other->of[index];
        }
    }
}

static bool has_passed(const moment *when) {
    for (int index = 0; index < MAX_STREAMS; index++) {
        if (streams[index].finished < when->of[index]) {
            return false;
        }
    }
    return true;
}

static bool can_start(const work *piece) {
    moment start = piece->end;
    start.of[piece->stream->index]--;
    return has_passed(&start);
}

static void run_first(stream *queue) {
    work *piece = queue->first;
    if (piece->run != NULL) {
        running = piece;
        piece->run(piece->payload);
        standin_close_regions();
        running = NULL;
    }
    queue->first = piece->next;
    queue->finished++;
    free(piece);
}

static void run_until(const moment *when) {
    while (!has_passed(when)) {
        for (int index = MAX_STREAMS - 1; index >= 0; index--) {
            stream *queue = &streams[index];
            while (queue->finished < when->of[index] && can_start(queue->first)) {
                run_first(queue);
            }
        }
    }
}

static void wait_until(moment when) {
    if (!has_passed(&when)) {
        standin_wait_while_held();
        run_until(&when);
    }
}

static void order_with_legacy_stream(stream *queue) {
    const stream *legacy = standin_legacy_stream(queue->device);
    if (queue->is_blocking) {
        standin_join(&queue->end, &legacy->end);
    }
    for (int index = MAX_DEVICES; queue == legacy && index < MAX_STREAMS; index++) {
        if (streams[index].is_blocking && streams[index].device == queue->device) {
            standin_join(&queue->end, &streams[index].end);
        }
    }
}

void standin_enqueue(stream *queue, void (*run)(void *), const void *payload, size_t bytes) {
    if (queue->capture != NULL) {
        standin_capture(queue->capture, run, payload, bytes);
        return;
    }
    /* Not while the devices are held: that would release the lock under the caller. */
    if (queue->end.of[queue->index] - queue->finished >= QUEUE_DEPTH && !standin_is_held()) {
        wait_until(queue->first->end);
    }
    standin_join(&queue->end, &seen_by_host);
    order_with_legacy_stream(queue);
    queue->end.of[queue->index]++;

    work *piece = standin_allocate(sizeof *piece + bytes);
    piece->name = standin_current_function();
    piece->stream = queue;
    piece->end = queue->end;
    piece->run = run;
    if (bytes > 0) {
        memcpy(piece->payload, payload, bytes);
    }
    if (queue->first == NULL) {
        queue->first = piece;
    } else {
        queue->last->next = piece;
    }
    queue->last = piece;
}

const work *standin_running_work(void) {
    return running;
}

int standin_finish(moment when) {
    wait_until(when);
    standin_join(&seen_by_host, &when);
    standin_settle_pools();
    return standin_sticky_error(standin_current_device());
}

static moment end_of_device(int device) {
    moment end = {0};
    for (int index = 0; index < MAX_STREAMS; index++) {
        if (streams[index].device == device) {
            standin_join(&end, &streams[index].end);
        }
    }
    return end;
}

int standin_finish_device(int device) {
    return standin_finish(end_of_device(device));
}

bool standin_break_captures(int device) {
    bool were_any = false;
    for (int index = MAX_DEVICES; index < MAX_STREAMS; index++) {
        if (streams[index].device == device && streams[index].capture != NULL) {
            streams[index].is_capture_broken = true;
            were_any = true;
        }
    }
    return were_any;
}

static _Thread_local int capture_mode; /* global at first */

int cuThreadExchangeStreamCaptureMode(int *mode) {
    ENTER(NEEDS_INIT);
    int previous = capture_mode;
    capture_mode = *mode;
    *mode = previous;
    return 0;
}

bool standin_break_global_captures(void) {
    bool were_any = false;
    for (int index = MAX_DEVICES; index < MAX_STREAMS; index++) {
        if (streams[index].capture != NULL && streams[index].is_capture_global &&
            capture_mode != GA_CU_STREAM_CAPTURE_MODE_RELAXED) {
            streams[index].is_capture_broken = true;
            were_any = true;
        }
    }
    return were_any;
}

static bool is_eager;

void standin_set_eager(int wanted) {
    LOCK();
    is_eager = wanted;
}

int standin_poll(moment when, bool *was_polled) {
    if (!has_passed(&when) && (!*was_polled || standin_is_held())) {
        *was_polled = true;
        if (is_eager && !standin_is_held()) {
            run_until(&when);
        }
        return GA_CUDA_ERROR_NOT_READY;
    }
    *was_polled = false;
    return standin_finish(when);
}

/* Runs the kernels' streams, which are the blocking ones, or else the others. */
void standin_advance(int are_blocking) {
    LOCK();
    moment end = {0};
    for (int index = MAX_DEVICES; index < MAX_STREAMS; index++) {
        if (streams[index].is_blocking == (are_blocking != 0)) {
            standin_join(&end, &streams[index].end);
        }
    }
    run_until(&end);
}

int64_t standin_count_queued(const char *name) {
    LOCK();
    int64_t count = 0;
    for (int index = 0; index < MAX_STREAMS; index++) {
        for (const work *piece = streams[index].first; piece != NULL; piece = piece->next) {
            count += strncmp(piece->name, name, strlen(name)) == 0;
        }
    }
    return count;
}

void standin_drain(void) {
    LOCK();
    for (int device = 0; device < MAX_DEVICES; device++) {
        moment end = end_of_device(device);
        run_until(&end);
    }
}
