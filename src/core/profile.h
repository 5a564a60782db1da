/* Profiles: what was launched and why, how long it took, and how many bytes it moved. All of it
 * needs the host's lock. */
#ifndef GA_CORE_PROFILE_H
#define GA_CORE_PROFILE_H

#include "core/device.h"

/* clang-format off */
#define GA_REASONS(X) \
    X(REQUEST, "asked for") \
    X(HOLDER, "held at a synchronize") \
    X(LATER_KERNEL, "needed by a later kernel") \
    X(WRITE, "a write") \
    X(PARTIAL_WRITE, "about to be written to") \
    X(OVERLAP, "overlaps its destination") \
    X(LONG_WRITE, "too long for a write, which Ctrl-C cannot stop") \
    X(BARRIER, "its input is about to change") \
    X(BUDGET, "expression too long") \
    X(BROADCAST, "about to be broadcast") \
    X(SLICE, "sliced or reshaped") \
    X(INDEXING, "indexed by an array") \
    X(NESTED_REDUCTIONS, "nested reductions") \
    X(LOOP, "a reduction in a loop") \
    X(MEMORY, "frees its inputs") \
    X(OPERAND, "operand of a call") \
    X(CALL, "a call that is not fused") \
    X(SHARING, "shared with other code") \
    X(CAPTURE, "used by a capture") \
    X(REPLAY, "a replay") \
    X(TRANSFER, "a transfer") \
    X(SMALL_WORK, "small, so on the host") \
    X(NO_FUSION, "fusion is off")
/* clang-format on */

#define GA_REASON_NAME(name, text) GA_FOR_##name,
typedef enum {
    GA_REASONS(GA_REASON_NAME)
} ga_reason;
#undef GA_REASON_NAME

const char *ga_reason_text(ga_reason reason);

/* A task, as a profile shows it. */
typedef struct {
    char name[56];
    int64_t bytes; /* of each distinct element that is read, and each that is written */
    ga_reason reason;
} ga_work;

/* A clock that never goes back. It needs no lock. */
double ga_host_seconds(void);

/* Two marks in a device's queue of work. It starts as zeros. */
typedef struct {
    void *start;
    void *end;
} ga_timer;

/* Called with the device entered. */
typedef struct ga_timer_backend {
    /* May be repeated, to start again. */
    ga_status (*start)(ga_device *device, ga_timer *timer);
    /* The work has taken effect by now, so a failure is left for `read` to report. */
    void (*stop)(ga_device *device, ga_timer *timer);
    /* After the device has been waited for. */
    ga_status (*read)(ga_device *device, const ga_timer *timer, double *seconds);
    /* Keeps the thread's last error. */
    void (*destroy)(ga_device *device, ga_timer *timer);
} ga_timer_backend;

typedef struct ga_measurement {
    struct ga_measurement *next;
    ga_device *device;
    ga_work work;
    double seconds;
    bool has_compiled;

    ga_timer timer;
    int64_t profile;
    int64_t compiles_before;
} ga_measurement;

/* The number of the profile that is running, or 0. It covers every thread and device. */
extern int64_t ga_running_profile;

void ga_start_profile(void);

/* Ends the profile even on failure, and waits for its work. The caller frees the list, which is in
 * the order of the launches, whatever the status. */
ga_status ga_stop_profile(ga_measurement **first);
void ga_free_measurements(ga_measurement *first);

/* These enclose the queueing of work on an entered device. The second passes its status on. */
ga_status ga_begin_measurement(ga_device *device, ga_work work);
ga_status ga_end_measurement(ga_status status);

/* For a back end that has queued nothing yet: leaves out the time that it has taken to get ready.
 */
ga_status ga_restart_measurement(ga_device *device);

#endif
