/* Tasks: all the work that a device is given. Each goes through ga_submit, which runs it, under a
 * profile if there is one, or adds it to a recording. */
#ifndef GA_CORE_TASKS_H
#define GA_CORE_TASKS_H

#include "core/profile.h"
#include "core/routine.h"

typedef enum {
    GA_PLAN_TASK,
    GA_PRODUCT_TASK,
    GA_ROUTINE_TASK,
    GA_UPLOAD_TASK,
    GA_DOWNLOAD_TASK,
    GA_REPLAY_TASK, /* these three are never recorded */
    GA_PEER_TASK,
    GA_HOST_TASK,
} ga_task_kind;

/* What it points to lasts only for the call, but for `host` and `context`. */
typedef struct {
    ga_task_kind kind;
    ga_reason reason; /* of a plan; with GA_FOR_SMALL_WORK, any task runs on the host */

    int need_count;
    /* In a recording, the earlier tasks that must finish first, numbered from 0. None of them needs
     * another. */
    const int *needs;

    const ga_plan *plan;
    const ga_product *product;

    /* A body takes its workspaces as usual, and they last as long as the graph. */
    ga_routine_call *call;
    ga_routine_body body;
    const void *context;

    void *host;         /* in a recording, within memory from `allocate_host` */
    ga_host_rows *rows; /* instead, for an upload that runs beside the queued work */
    int64_t address;
    int64_t bytes;
    bool is_flight; /* `host` is pinned, and the copy goes on after the call */
    struct {
        int64_t address;
        int64_t bytes;
    } claim; /* the whole buffer that a flight uses */

    ga_device *peer; /* another GPU, and where on it the bytes go */
    int64_t peer_address;

    const char *name; /* of a host task, which calls this with `context` */
    ga_status (*function)(void *context);

    const struct ga_recording *recording; /* to replay */
} ga_task;

/* All need the device entered. The second only runs a task, and neither measures nor counts it. */
ga_status ga_submit(ga_device *device, const ga_task *task);
ga_status ga_perform(ga_device *device, const ga_task *task);

/* Adds what a task moves or launches to some counters. */
void ga_count_task(const ga_task *task, ga_counters *counters);

/* Whether a task may write to the buffer at `address`, or with `counts_reads` use it at all. */
bool ga_task_touches(const ga_task *task, int64_t address, int64_t bytes, bool counts_reads);

/* Makes all later work wait for the flights that this task would race with. */
ga_status ga_follow_flights(ga_device *device, const ga_task *task);

/* In work.c. */
void ga_name_task(const ga_task *task, char *name, size_t capacity);
ga_work ga_task_work(const ga_task *task);

/* Called with the device entered and the host's lock held. Nothing runs until `launch`. Between
 * the calls, the device may do other work as usual. */
typedef struct ga_task_backend {
    ga_status (*create)(ga_device *device, void **graph);
    /* Host memory for copies, aligned to 16 bytes, that lasts as long as the graph. */
    ga_status (*allocate_host)(ga_device *device, void *graph, int64_t bytes, void **host);
    /* After a failure the graph is as it was. */
    ga_status (*add)(ga_device *device, void *graph, const ga_task *task);
    /* Ends the adding. There may be no tasks. */
    ga_status (*finish)(ga_device *device, void *graph);
    /* Takes effect in order with the device's other work. */
    ga_status (*launch)(ga_device *device, void *graph);
    /* Launches may still be running. Like `release`, it may find the device not entered, or failed.
     */
    void (*destroy)(ga_device *device, void *graph);
} ga_task_backend;

/* A *flight* is a copy that runs beside the device's queue. A download starts after the work before
 * it, but an upload need not. The back end keeps both memories for as long as a flight uses them.
 * Called with the device entered and the host's lock held. */
typedef struct ga_flight_backend {
    /* Memory that no queued work uses, for an upload whose `start` comes next. */
    ga_status (*allocate)(ga_device *device, int64_t bytes, int64_t *address);
    /* May yield. After a failure nothing is under way. */
    ga_status (*start)(ga_device *device, const ga_task *task);
    /* See ga_follow_flights. */
    ga_status (*follow)(ga_device *device, const ga_task *task);
    /* Blocks until all have ended, which the back end's `wait` does not. May yield. */
    ga_status (*finish)(ga_device *device);
} ga_flight_backend;

#endif
