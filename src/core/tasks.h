/* Tasks: the launches and copies of a captured job, as a back end receives them. */
#ifndef GA_CORE_TASKS_H
#define GA_CORE_TASKS_H

#include "core/routine.h"

typedef enum {
    GA_PLAN_TASK,
    GA_PRODUCT_TASK,
    GA_ROUTINE_TASK,
    GA_UPLOAD_TASK,
    GA_DOWNLOAD_TASK,
} ga_task_kind;

/* What it points to lasts only for the call, but for `host` and `context`. */
typedef struct {
    ga_task_kind kind;
    int need_count;
    /* The earlier tasks that must finish first, numbered from 0. None of them needs another. */
    const int *needs;

    const ga_plan *plan;
    const ga_product *product;

    /* A body takes its workspaces as usual, and they last as long as the graph. */
    ga_routine_call *call;
    ga_routine_body body;
    const void *context;

    void *host; /* within memory from `allocate_host` */
    int64_t address;
    int64_t bytes;
} ga_task;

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

#endif
