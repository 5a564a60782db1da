/* Running a library's routine on arrays: a factorisation, say, or a transform. */
#ifndef GA_CORE_ROUTINE_H
#define GA_CORE_ROUTINE_H

#include "core/engine.h"

#define GA_ROUTINE_MAX_ARRAYS 64
#define GA_ROUTINE_MAX_NUMBERS 32
#define GA_ROUTINE_MAX_WORKSPACES 8

/* The caller fills in the first group of fields, and zeroes the rest. */
typedef struct ga_routine_call {
    ga_device *device;
    const char *name; /* for drawings and profiles */
    int input_count;  /* the first arrays are only read; the rest are written, or both */
    int array_count;
    const ga_array *arrays[GA_ROUTINE_MAX_ARRAYS];
    int number_count;
    ga_scalar numbers[GA_ROUTINE_MAX_NUMBERS]; /* each an int64 or a float64 */

    int64_t addresses[GA_ROUTINE_MAX_ARRAYS]; /* of each array's first element */
    int64_t result;                           /* whatever the routine wants to return */
    int workspace_count;
    struct ga_buffer *workspaces[GA_ROUTINE_MAX_WORKSPACES];
} ga_routine_call;

/* After GA_MEMORY_ERROR it may be called again, so it must allocate before it writes. */
typedef ga_status (*ga_routine_body)(ga_routine_call *call, const void *context);

/* Enters the device, computes the arrays, passes the written ones through the write barrier, and
 * runs `body`. A call with arrays counts as a launch. */
ga_status ga_run_routine(ga_routine_call *call, ga_routine_body body, const void *context);

/* The same, for the thread that has entered the device. */
ga_status ga_call_routine(ga_routine_call *call, ga_routine_body body, const void *context);

/* For a body: memory that lasts for the work that it queues, and counts toward the limit. */
ga_status ga_routine_workspace(ga_routine_call *call, int64_t bytes, int64_t *address);

/* The same, holding `count` addresses `step` bytes apart, as batched routines take them. */
ga_status ga_routine_addresses(ga_routine_call *call, int64_t first, int64_t step, int64_t count,
                               int64_t *address);

/* For a body that is about to start again. The end of a call does it too. */
void ga_routine_release_workspaces(ga_routine_call *call);

#endif
