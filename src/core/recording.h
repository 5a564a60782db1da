/* A recording from within, for the core. All of it needs the device entered. See capture.h. */
#ifndef GA_CORE_RECORDING_H
#define GA_CORE_RECORDING_H

#include "core/capture.h"
#include "core/planner.h"
#include "core/tasks.h"

struct ga_recording {
    ga_device *device;
    const ga_backend *backend; /* a fork may give the device another */
    uint64_t number;
    bool is_suspended; /* for work that really runs */
    bool is_in_routine;
    void *graph; /* the back end's */
    ga_task_order order;
    GA_VECTOR(ga_array *) enrolled;
    GA_VECTOR(ga_buffer *) buffers; /* all that were allocated for it */
    GA_VECTOR(ga_task) waiting;     /* uploads that no task has needed yet */
    int64_t buffer_bytes;
    ga_counters counts; /* of one replay */
    struct ga_recording *next_released;
};

static inline bool ga_is_recording(const ga_device *device) {
    return device->recording != NULL && !device->recording->is_suspended;
}

/* These enclose work that must really happen, even in a recording, in the middle of other work that
 * counts on keeping its turn. */
typedef struct {
    bool kept_turn;
    bool was_recording;
} ga_interlude;

ga_interlude ga_begin_interlude(ga_device *device);
void ga_end_interlude(ga_device *device, ga_interlude interlude);

/* Fails, saying that a captured function cannot do this. */
ga_status ga_refuse_in_capture(const char *action);

/* Enrols an array if need be, or refuses one that has no value. */
ga_status ga_check_capture(const ga_array *array);

/* An idle buffer of the recording's, or a new one. */
ga_status ga_recorded_buffer(ga_recording *recording, int64_t bytes, ga_buffer **result);

/* Adds the waiting uploads into any of this memory. */
ga_status ga_add_waiting_uploads(ga_recording *recording, int use_count, const ga_use *uses);

ga_status ga_record_task(ga_recording *recording, const ga_task *task);

/* Frees the recordings that were released while the device was entered. */
void ga_destroy_released_recordings(ga_graph *graph);

#endif
