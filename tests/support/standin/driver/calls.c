/* What every call passes through: the lock, the counts, planned failures and the busy state. */
#include <fnmatch.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "standin.h"

enum {
    MAX_FUNCTIONS = 256,
    CUBLAS_NOT_INITIALIZED = 1,
    CUBLAS_EXECUTION_FAILED = 13,
};

typedef struct {
    const char *symbol;
    char name[64]; /* Without the ABI suffixes. */
    int64_t calls;
} tally;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local const char *current_function;
static tally tallies[MAX_FUNCTIONS];
static double held_until;

static struct {
    char pattern[128];
    int64_t to_skip, to_fail;
    int error;
    int failed;
} plan;

int standin_lock(void) {
    return pthread_mutex_lock(&lock);
}

void standin_leave(const int *unused) {
    (void)unused;
    if (standin_diversion == NULL) {
        pthread_mutex_unlock(&lock);
    }
}

static void lock_for_fork(void) {
    standin_lock();
}

static void unlock_after_fork(void) {
    standin_leave(NULL);
}

__attribute__((constructor)) static void keep_lock_usable_after_fork(void) {
    pthread_atfork(lock_for_fork, unlock_after_fork, unlock_after_fork);
}

static tally *find_tally(const char *symbol) {
    tally *entry = tallies;
    while (entry->symbol != NULL && entry->symbol != symbol) {
        entry++;
    }
    if (entry->symbol == NULL) {
        entry->symbol = symbol;
        snprintf(entry->name, sizeof entry->name, "%.*s", (int)strcspn(symbol, "_"), symbol);
    }
    return entry;
}

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool is_due_to_fail(const char *name) {
    if (plan.to_fail == 0 || fnmatch(plan.pattern, name, 0) != 0) {
        return false;
    }
    if (plan.to_skip > 0) {
        plan.to_skip--;
        return false;
    }
    plan.to_fail--;
    plan.failed++;
    return true;
}

static int planned_error(const char *name) {
    if (plan.error != 0) {
        standin_end_context(standin_current_device(), plan.error);
        return plan.error;
    }
    if (starts_with(name, "nvrtc")) {
        return GA_NVRTC_ERROR_OUT_OF_MEMORY;
    }
    return starts_with(name, "cublas") ? GA_CUBLAS_STATUS_ALLOC_FAILED
                                       : GA_CUDA_ERROR_OUT_OF_MEMORY;
}

int standin_enter(const char *function, requirement needs) {
    if (standin_diversion != NULL) {
        return 0;
    }
    standin_lock();
    tally *entry = find_tally(function);
    entry->calls++;
    current_function = entry->name;
    int error = standin_check_requirement(needs);
    if (error != 0 && starts_with(function, "cublas")) {
        bool is_unready = error == ERROR_NOT_INITIALIZED || error == ERROR_INVALID_CONTEXT;
        return is_unready ? CUBLAS_NOT_INITIALIZED : CUBLAS_EXECUTION_FAILED;
    }
    if (error == 0 && is_due_to_fail(entry->name)) {
        return planned_error(entry->name);
    }
    return error;
}

const char *standin_current_function(void) {
    return current_function;
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

bool standin_is_held(void) {
    return now() < held_until;
}

/* As in the real driver, a signal does not end the wait. */
void standin_wait_while_held(void) {
    while (standin_is_held()) {
        standin_leave(NULL);
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
        standin_lock();
    }
}

static void *or_give_up(void *memory) {
    if (memory == NULL) {
        fputs("the stand-in driver is out of host memory\n", stderr);
        abort();
    }
    return memory;
}

void *standin_allocate(size_t bytes) {
    return or_give_up(calloc(1, bytes > 0 ? bytes : 1));
}

void *standin_grow(void *array, size_t count, size_t item_bytes) {
    bool is_power_of_two = (count & (count - 1)) == 0;
    return is_power_of_two ? or_give_up(realloc(array, 2 * count * item_bytes)) : array;
}

/* The rest is for Python. */

void standin_plan_failures(const char *pattern, int64_t to_skip, int64_t to_fail, int error) {
    LOCK();
    snprintf(plan.pattern, sizeof plan.pattern, "%s", pattern);
    plan.to_skip = to_skip;
    plan.to_fail = to_fail;
    plan.error = error;
    plan.failed = 0;
}

int standin_stop_failing(void) {
    LOCK();
    plan.to_fail = 0;
    return plan.failed;
}

int64_t standin_count_calls(const char *pattern) {
    LOCK();
    int64_t total = 0;
    for (const tally *each = tallies; each->symbol != NULL; each++) {
        total += fnmatch(pattern, each->name, 0) == 0 ? each->calls : 0;
    }
    return total;
}

void standin_hold(double seconds) {
    LOCK();
    held_until = now() + seconds;
}

typedef struct {
    int64_t allocations, bytes, pinned_allocations, pinned_bytes;
    int64_t streams, events, modules, programs, cublas_handles;
} usage;

void standin_measure_usage(usage *result) {
    LOCK();
    standin_total_regions(false, &result->allocations, &result->bytes);
    standin_total_regions(true, &result->pinned_allocations, &result->pinned_bytes);
    result->streams = standin_count_handles(KIND_STREAM);
    result->events = standin_count_handles(KIND_EVENT);
    result->modules = standin_count_handles(KIND_MODULE);
    result->programs = standin_count_handles(KIND_PROGRAM);
    result->cublas_handles = standin_count_handles(KIND_CUBLAS);
}
