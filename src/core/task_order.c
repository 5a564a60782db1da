/* Ordering tasks. Only the edges that no others imply are kept: a GPU runs a plain chain fastest.
 */
#include "core/task_order.h"

ga_status ga_add_resource(ga_task_order *order, int64_t address, int64_t bytes) {
    GA_TRY(GA_MAKE_ROOM(order->resources));
    order->resources.items[order->resources.count++] =
        (ga_resource){.low = address, .high = address + bytes, .writer = -1};
    return GA_OK;
}

ga_resource *ga_find_resource(const ga_task_order *order, int64_t address) {
    /* A job's inputs come first, and its latest temporaries last. */
    for (int first = 0, last = order->resources.count - 1; first <= last; first++, last--) {
        ga_resource *ends[] = {&order->resources.items[first], &order->resources.items[last]};
        for (int end = 0; end < 2; end++) {
            if (ends[end]->low <= address && address < ends[end]->high) {
                return ends[end];
            }
        }
    }
    return NULL;
}

static ga_ordered_task *draft_of(const ga_task_order *order) {
    return &order->tasks.items[order->tasks.count];
}

/* A task is wanted if it has the mark, and implied by another if it has the next one. */
static void want(ga_task_order *order, int task) {
    if (task >= 0) {
        order->tasks.items[task].mark = order->last_mark;
    }
}

static ga_status mark_hazards(ga_task_order *order, const ga_use *use) {
    ga_resource *resource = ga_find_resource(order, use->address);
    if (resource == NULL) {
        return GA_OK;
    }
    want(order, resource->writer);
    for (int i = 0; use->writes && i < resource->readers.count; i++) {
        want(order, resource->readers.items[i]);
    }
    return GA_MAKE_ROOM(resource->readers);
}

/* Tasks need only earlier ones, so one pass from the latest down meets every ancestor. */
static ga_status collect_needs(ga_task_order *order, ga_ordered_task *draft) {
    ga_ordered_task *tasks = order->tasks.items;
    int wanted = order->last_mark;
    int implied = wanted + 1;
    for (int task = order->tasks.count - 1; task >= draft->floor; task--) {
        if (tasks[task].mark == wanted) {
            GA_TRY(GA_MAKE_ROOM(draft->needs));
            draft->needs.items[draft->needs.count++] = task;
        } else if (tasks[task].mark != implied) {
            continue;
        }
        draft->floor = tasks[task].floor > draft->floor ? tasks[task].floor : draft->floor;
        for (int i = 0; i < tasks[task].needs.count; i++) {
            tasks[tasks[task].needs.items[i]].mark = implied;
        }
    }
    while (draft->floor < order->tasks.count && tasks[draft->floor].mark >= wanted) {
        draft->floor++;
    }
    return GA_OK;
}

ga_status ga_draft_task(ga_task_order *order, int use_count, const ga_use *uses) {
    GA_TRY(GA_MAKE_ROOM(order->tasks));
    *draft_of(order) = (ga_ordered_task){0};
    order->last_mark += 2;
    for (int i = 0; i < use_count; i++) {
        GA_TRY(mark_hazards(order, &uses[i]));
    }
    ga_status status = collect_needs(order, draft_of(order));
    if (status != GA_OK) {
        ga_drop_task(order);
    }
    return status;
}

void ga_commit_task(ga_task_order *order, int use_count, const ga_use *uses) {
    int task = order->tasks.count++;
    for (int i = 0; i < use_count; i++) {
        ga_resource *resource = ga_find_resource(order, uses[i].address);
        if (resource == NULL || resource->writer == task) {
            continue;
        }
        int count = resource->readers.count;
        if (uses[i].writes) {
            resource->writer = task;
            resource->write_count++;
            resource->readers.count = 0;
        } else if (count == 0 || resource->readers.items[count - 1] != task) {
            resource->readers.items[resource->readers.count++] = task;
        }
    }
}

void ga_drop_task(ga_task_order *order) {
    free(draft_of(order)->needs.items);
}

void ga_free_task_order(ga_task_order *order) {
    for (int i = 0; i < order->resources.count; i++) {
        free(order->resources.items[i].readers.items);
    }
    for (int i = 0; i < order->tasks.count; i++) {
        free(order->tasks.items[i].needs.items);
    }
    free(order->resources.items);
    free(order->tasks.items);
}
