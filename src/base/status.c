/* The thread's last error, and host allocation that reports through it. */
#include "base/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"

#define MESSAGE_BYTES 8192

static _Thread_local ga_status last_status;
static _Thread_local char last_message[MESSAGE_BYTES];

static long allocations_to_skip;
static long allocations_to_fail;

void ga_set_error(ga_status status, const char *format, ...) {
    /* The arguments may quote the last message. */
    char message[MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    memcpy(last_message, message, strlen(message) + 1);
    last_status = status;
}

ga_status ga_error_status(void) {
    return last_status;
}

const char *ga_error_message(void) {
    return last_message;
}

long ga_fail_allocations(long skip, long count) {
    long unspent = allocations_to_fail;
    allocations_to_skip = skip;
    allocations_to_fail = count;
    return unspent;
}

int ga_allocation_must_fail(void) {
    if (allocations_to_fail == 0) {
        return 0;
    }
    if (allocations_to_skip > 0) {
        allocations_to_skip--;
        return 0;
    }
    allocations_to_fail--;
    return 1;
}

void *ga_check_allocation(void *memory, size_t bytes) {
    if (memory == NULL) {
        int64_t available = sysconf(_SC_AVPHYS_PAGES) * sysconf(_SC_PAGESIZE);
        ga_set_error(GA_MEMORY_ERROR, "out of host memory: wanted %s, with %s free",
                     ga_format_bytes(bytes).text, ga_format_bytes(available).text);
    }
    return memory;
}

void *ga_allocate(size_t bytes) {
    return ga_check_allocation(ga_allocation_must_fail() ? NULL : malloc(bytes), bytes);
}

void *ga_reallocate(void *memory, size_t bytes) {
    return ga_check_allocation(ga_allocation_must_fail() ? NULL : realloc(memory, bytes), bytes);
}
