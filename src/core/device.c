/* The list of open devices, and taking turns on them. */
#include "core/host_copy.h"
#include "core/recording.h"

#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#define PAUSE_NANOSECONDS 100000

ga_device *ga_devices[GA_MAX_DEVICES];
int ga_device_count;
const ga_backend *ga_small_backend;
ga_host_hooks ga_host;
ga_counters ga_stats;

static const void *this_thread(void) {
    return (const void *)pthread_self();
}

/* Only the forking thread lives on in the child. */
static void forget_other_threads(void) {
    for (int id = 0; id < ga_device_count; id++) {
        ga_device *device = ga_devices[id];
        device->waiters = 0;
        if (device->owner != this_thread()) {
            device->owner = NULL;
        }
        if (device->recording != ga_own_recording()) {
            device->recording = NULL;
        }
    }
}

ga_status ga_device_register(ga_device *device) {
    if (ga_device_count == GA_MAX_DEVICES) {
        return GA_FAIL(GA_DEVICE_ERROR, "at most %d devices can be open", GA_MAX_DEVICES);
    }
    ga_graph *graph = ga_allocate(sizeof *graph);
    ga_planner *planner = ga_allocate(sizeof *planner);
    if (graph == NULL || planner == NULL) {
        free(graph);
        free(planner);
        return GA_MEMORY_ERROR;
    }
    *graph = (ga_graph){.planner = planner};
    ga_link_init(&graph->pending);
    ga_link_init(&graph->due);
    ga_link_init(&graph->orphans);
    ga_link_init(&graph->buffers);
    graph->nothing = (ga_buffer){device, .references = 1};
    ga_link_init(&graph->nothing.readers);
    ga_link_init(&graph->nothing.orphan);
    ga_reset_tally(graph);
    planner->graph = graph;
    planner->unfinished = 0;
    planner->rehearsal_mark = ga_new_mark(graph);
    if (ga_device_count == 0) {
        (void)pthread_atfork(NULL, NULL, forget_other_threads);
    }
    device->graph = graph;
    device->memory_limit = INT64_MAX;
    device->id = ga_device_count;
    ga_devices[ga_device_count++] = device;
    return GA_OK;
}

/* Waiting by polling needs no second lock, which a fork or a dying thread could leave locked. */
static void let_others_run(void) {
    void *token = ga_host.unlock();
    (void)nanosleep(&(struct timespec){.tv_nsec = PAUSE_NANOSECONDS}, NULL);
    ga_host.lock(token);
}

static bool is_taken(const ga_device *device) {
    return device->owner != NULL ||
           (device->recording != NULL && device->recording != ga_own_recording());
}

static ga_status wait_for_turn(ga_device *device, bool interruptible) {
    ga_status status = GA_OK;
    while (is_taken(device) && status == GA_OK) {
        device->waiters++;
        let_others_run();
        device->waiters--;
        status = interruptible ? ga_host.check_signals() : GA_OK;
    }
    return status;
}

ga_status ga_device_enter(ga_device *device) {
    const void *thread = this_thread();
    if (device->owner == thread) {
        return GA_FAIL(GA_DEVICE_ERROR,
                       "%s was used from a finalizer or signal handler while loading a library",
                       device->label);
    }
    const ga_recording *recording = ga_own_recording();
    if (recording != NULL && device->recording != recording) {
        return GA_FAIL(GA_VALUE_ERROR, "a function that is being captured on %s cannot use %s",
                       recording->device->label, device->label);
    }
    GA_TRY(wait_for_turn(device, true));
    if (device->failure != NULL) {
        return GA_FAIL(GA_DEVICE_ERROR, "%s", device->failure);
    }
    device->owner = thread;
    return GA_OK;
}

ga_status ga_device_enter_uninterrupted(ga_device *device) {
    if (device->owner == this_thread() || device->failure != NULL) {
        return ga_device_enter(device); /* which says why not */
    }
    (void)wait_for_turn(device, false);
    device->owner = this_thread();
    return GA_OK;
}

void ga_device_leave(ga_device *device) {
    ga_graph *graph = device->graph;
    if (graph->alias_uses != NULL) {
        ga_settle_aliases(device);
    }
    while (graph->released != NULL) {
        ga_array *array = graph->released;
        graph->released = array->next_released;
        ga_array_destroy(array);
    }
    if (graph->released_recordings != NULL) {
        ga_destroy_released_recordings(graph);
    }
    device->owner = NULL;
    /* Otherwise a busy thread would drop the host's lock only while it has the device. */
    if (device->waiters > 0) {
        let_others_run();
    }
}

ga_status ga_device_yield(ga_device *device) {
    if (device->keeps_turn || device->graph->alias_uses != NULL) {
        return GA_OK;
    }
    ga_device_leave(device);
    ga_status status = ga_host.check_signals();
    (void)wait_for_turn(device, false);
    device->owner = this_thread();
    return status;
}

/* Small work gives the device nothing, and then there is nothing to ask it. */
static ga_status wait_for_tasks(ga_device *device) {
    int64_t given = device->tasks_given;
    if (device->tasks_done == given && device->recording == NULL) {
        return GA_OK;
    }
    GA_TRY(device->backend->wait(device));
    GA_TRY(device->backend->flights != NULL ? device->backend->flights->finish(device) : GA_OK);
    device->tasks_done = device->tasks_done < 0 ? -1 : given;
    return GA_OK;
}

bool ga_is_settled(const ga_array *array) {
    const ga_device *device = array->device;
    const ga_storage *storage = array->storage;
    return storage->host != NULL && storage->host->present == storage->host->page_count &&
           storage->loans == 0 && device->tasks_done == device->tasks_given &&
           ga_link_is_alone(&device->graph->due) && device->recording == NULL &&
           device->failure == NULL;
}

ga_status ga_wait(ga_device *device) {
    GA_RETURN_ENTERED(device, wait_for_tasks(device));
}
