/* Collecting the measurements of a profile. */
#include <stdlib.h>
#include <time.h>

#include "core/graph.h"

int64_t ga_running_profile;

static ga_measurement *finished;
static ga_measurement **finished_end = &finished;

/* The innermost first: a routine may launch a plan, and a signal handler may interrupt a copy. */
static _Thread_local ga_measurement *unfinished;

const char *ga_reason_text(ga_reason reason) {
#define TEXT(name, text) text,
    static const char *const texts[] = {GA_REASONS(TEXT)};
#undef TEXT
    return texts[reason];
}

double ga_host_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static const ga_timer_backend *timers_of(const ga_measurement *measurement) {
    return measurement->work.reason == GA_FOR_SMALL_WORK ? NULL
                                                         : measurement->device->backend->timers;
}

static ga_status start_timer(ga_measurement *measurement) {
    const ga_timer_backend *timers = timers_of(measurement);
    measurement->seconds = -ga_host_seconds();
    return timers == NULL ? GA_OK : timers->start(measurement->device, &measurement->timer);
}

static void discard(ga_measurement *measurement) {
    const ga_timer_backend *timers = timers_of(measurement);
    if (timers != NULL) {
        timers->destroy(measurement->device, &measurement->timer);
    }
    free(measurement);
}

ga_status ga_begin_measurement(ga_device *device, ga_work work) {
    ga_measurement *measurement = ga_allocate(sizeof *measurement);
    if (measurement == NULL) {
        return GA_MEMORY_ERROR;
    }
    *measurement = (ga_measurement){unfinished, device, work, .profile = ga_running_profile,
                                    .compiles_before = ga_stats.compiles};
    ga_status status = start_timer(measurement);
    if (status != GA_OK) {
        discard(measurement);
        return status;
    }
    unfinished = measurement;
    return GA_OK;
}

ga_status ga_restart_measurement(ga_device *device) {
    bool is_measuring =
        ga_running_profile != 0 && unfinished != NULL && unfinished->device == device;
    return is_measuring ? start_timer(unfinished) : GA_OK;
}

ga_status ga_end_measurement(ga_status status) {
    ga_measurement *measurement = unfinished;
    unfinished = measurement->next;
    /* Another thread may have stopped the profile meanwhile. */
    if (status != GA_OK || measurement->profile != ga_running_profile) {
        discard(measurement);
        return status;
    }
    const ga_timer_backend *timers = timers_of(measurement);
    if (timers != NULL) {
        timers->stop(measurement->device, &measurement->timer);
    }
    measurement->seconds += ga_host_seconds();
    measurement->has_compiled = ga_stats.compiles > measurement->compiles_before;
    measurement->next = NULL;
    *finished_end = measurement;
    finished_end = &measurement->next;
    return GA_OK;
}

void ga_start_profile(void) {
    static int64_t count;
    ga_running_profile = ++count;
}

static ga_status read_timers(ga_device *device, ga_measurement *first) {
    const ga_timer_backend *timers = device->backend->timers;
    ga_status status = device->backend->wait(device);
    for (ga_measurement *each = first; each != NULL; each = each->next) {
        if (each->device == device && timers_of(each) != NULL) {
            status = status == GA_OK ? timers->read(device, &each->timer, &each->seconds) : status;
            timers->destroy(device, &each->timer);
        }
    }
    return status;
}

static ga_status enter_and_read_timers(ga_device *device, ga_measurement *first) {
    GA_RETURN_ENTERED(device, read_timers(device, first));
}

ga_status ga_stop_profile(ga_measurement **first) {
    ga_running_profile = 0;
    *first = finished;
    finished = NULL;
    finished_end = &finished;
    for (int id = 0; id < ga_device_count; id++) {
        if (ga_devices[id]->backend->timers != NULL) {
            GA_TRY(enter_and_read_timers(ga_devices[id], *first));
        }
    }
    return GA_OK;
}

void ga_free_measurements(ga_measurement *first) {
    while (first != NULL) {
        ga_measurement *next = first->next;
        free(first);
        first = next;
    }
}
