/* Recordings: jobs that are captured once, as a graph of tasks, and replayed.
 *
 * While a thread records, its launches become tasks and run nothing, and other threads wait for
 * the device. An array from before is *enrolled* on its first use: computed, kept alive, and pinned
 * to its buffer. One that is born meanwhile has no value, and is refused once the recording ends.
 * Each function enters the device by itself. */
#ifndef GA_CORE_CAPTURE_H
#define GA_CORE_CAPTURE_H

#include "core/engine.h"
#include "core/task_order.h"

typedef struct ga_recording ga_recording;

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

ga_device *ga_recording_device(const ga_recording *recording);
void *ga_recording_graph(const ga_recording *recording); /* the back end's */
const ga_task_order *ga_recording_order(const ga_recording *recording);

#endif
