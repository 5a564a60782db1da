/* Recordings: jobs that are captured once, as a graph of tasks, and replayed.
 *
 * While a thread records, its launches become tasks and run nothing, and other threads wait for
 * the device. An array from before is *enrolled* on its first use: computed, kept alive, and pinned
 * to its buffer. One that is born meanwhile has no value, and is refused once the recording ends.
 */
#ifndef GA_CORE_RECORDING_H
#define GA_CORE_RECORDING_H

#include "core/planner.h"
#include "core/task_order.h"
#include "core/tasks.h"

typedef struct ga_recording {
    ga_device *device;
    uint64_t number;
    bool is_suspended; /* for work that really runs */
    bool is_in_routine;
    void *graph; /* the back end's */
    ga_task_order order;
    GA_VECTOR(ga_array *) enrolled;
    GA_VECTOR(ga_buffer *) buffers; /* all that were allocated for it */
    GA_VECTOR(ga_task) waiting;     /* uploads that no task has needed yet */
    int64_t buffer_bytes;
    int64_t launches;
    int64_t bytes_uploaded;
    int64_t bytes_downloaded;
    struct ga_recording *next_released;
} ga_recording;

/* ---- For the binding. Each enters the device by itself. ---- */

ga_status ga_start_recording(ga_device *device, ga_recording **result);

/* Adds a copy between a dense array and host memory, which it allocates. An upload becomes a task
 * only when something uses the array. */
ga_status ga_record_transfer(const ga_array *array, bool is_upload, void **host);

/* Computes an array, and lets it outlast the recording. Each replay overwrites it. Sets `is_new`
 * unless it is a view of an array from before. */
ga_status ga_keep_result(const ga_array *array, bool *is_new);

/* Ends the recording, even on failure. */
ga_status ga_finish_recording(ga_recording *recording);

ga_status ga_replay(ga_recording *recording);

/* Computes an array and all that reads its elements, so that a write to it will need no memory. */
ga_status ga_make_way(const ga_array *array);

/* Ends it, if need be. Never blocks. */
void ga_release_recording(ga_recording *recording);

/* How many tasks write to an array's memory; -1 if none uses it. */
int ga_count_writes(const ga_recording *recording, const ga_array *array);

/* The recording that this thread is making, on any device, or NULL. */
ga_recording *ga_own_recording(void);

/* ---- For the core, with the device entered ---- */

static inline bool ga_is_recording(const ga_device *device) {
    return device->recording != NULL && !device->recording->is_suspended;
}

/* Fails, saying that a captured function cannot do this. */
ga_status ga_refuse_in_capture(const char *action);

/* Enrols an array if need be, or refuses one that has no value. */
ga_status ga_check_capture(const ga_array *array);

/* An idle buffer of the recording's, or a new one. */
ga_status ga_recorded_buffer(ga_recording *recording, int64_t bytes, ga_buffer **result);

/* Adds the waiting uploads into any of this memory. */
ga_status ga_add_waiting_uploads(ga_recording *recording, int use_count, const ga_use *uses);

ga_status ga_record_plan(ga_device *device, const ga_plan *plan);
ga_status ga_record_product(ga_device *device, const ga_product *product);
ga_status ga_record_routine(ga_routine_call *call, ga_routine_body body, const void *context);

/* Frees the recordings that were released while the device was entered. */
void ga_destroy_released_recordings(ga_graph *graph);

#endif
