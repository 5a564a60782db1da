/* The CPU device's graphs: lists of tasks, which run in the order of their recording. */
#include "base/vector.h"
#include "core/tasks.h"
#include "cpu/cpu.h"

#include <stddef.h>

/* A task with its own copy of what it points to. */
typedef struct {
    ga_task task;
    void *copy;
} kept_task;

typedef struct {
    GA_VECTOR(kept_task) tasks;
    GA_VECTOR(void *) host_blocks;
} task_list;

static ga_status create(ga_device *device, void **graph) {
    (void)device;
    task_list *list = ga_allocate(sizeof *list);
    if (list == NULL) {
        return GA_MEMORY_ERROR;
    }
    memset(list, 0, sizeof *list);
    *graph = list;
    return GA_OK;
}

static ga_status allocate_host(ga_device *device, void *graph, int64_t bytes, void **host) {
    (void)device;
    task_list *list = graph;
    GA_TRY(GA_MAKE_ROOM(list->host_blocks));
    *host = ga_allocate((size_t)bytes);
    list->host_blocks.items[list->host_blocks.count++] = *host;
    return *host == NULL ? GA_MEMORY_ERROR : GA_OK;
}

/* Most of a plan is unused room, whose pages this leaves untouched. */
static void copy_plan(ga_plan *copy, const ga_plan *plan) {
    memcpy(copy, plan, offsetof(ga_plan, steps) + sizeof(ga_step) * plan->step_count);
    memcpy(copy->loads, plan->loads, sizeof(ga_access) * plan->load_count);
    memcpy(copy->stores, plan->stores, sizeof(ga_access) * plan->store_count);
    memcpy(copy->constants, plan->constants, sizeof(ga_scalar) * plan->constant_count);
}

static ga_status add(ga_device *device, void *graph, const ga_task *task) {
    (void)device;
    task_list *list = graph;
    GA_TRY(GA_MAKE_ROOM(list->tasks));
    size_t bytes = task->kind == GA_ROUTINE_TASK ? sizeof *task->call : sizeof *task->product;
    kept_task kept = {*task, ga_allocate(task->kind == GA_PLAN_TASK ? sizeof *task->plan : bytes)};
    if (kept.copy == NULL) {
        return GA_MEMORY_ERROR;
    }
    if (task->kind == GA_PLAN_TASK) {
        copy_plan(kept.copy, task->plan);
        kept.task.plan = kept.copy;
    } else if (task->kind == GA_PRODUCT_TASK) {
        kept.task.product = memcpy(kept.copy, task->product, bytes);
    } else if (task->kind == GA_ROUTINE_TASK) {
        /* Its arrays will be gone: only their addresses serve. */
        kept.task.call = memcpy(kept.copy, task->call, bytes);
    }
    list->tasks.items[list->tasks.count++] = kept;
    return GA_OK;
}

static ga_status finish(ga_device *device, void *graph) {
    (void)device;
    (void)graph;
    return GA_OK;
}

static ga_status launch(ga_device *device, void *graph) {
    const task_list *list = graph;
    for (int i = 0; i < list->tasks.count; i++) {
        GA_TRY(ga_perform(device, &list->tasks.items[i].task));
    }
    return GA_OK;
}

static void destroy(ga_device *device, void *graph) {
    (void)device;
    task_list *list = graph;
    for (int i = 0; i < list->tasks.count; i++) {
        free(list->tasks.items[i].copy);
    }
    for (int i = 0; i < list->host_blocks.count; i++) {
        free(list->host_blocks.items[i]);
    }
    free(list->tasks.items);
    free((void *)list->host_blocks.items);
    free(list);
}

const ga_task_backend ga_cpu_tasks = {create, allocate_host, add, finish, launch, destroy};
