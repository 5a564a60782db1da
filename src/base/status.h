/* Errors: a status code, and a message kept for the calling thread. */
#ifndef GA_CORE_STATUS_H
#define GA_CORE_STATUS_H

#include <stddef.h>

typedef enum {
    GA_OK,
    GA_VALUE_ERROR,
    GA_MEMORY_ERROR,
    GA_BUFFER_ERROR,
    GA_DEVICE_ERROR,
    GA_INTERRUPTED, /* work was dropped for Ctrl-C, whose handler has yet to run */
    GA_HOST_ERROR,  /* a host hook failed or was interrupted, and holds the error itself */
} ga_status;

void ga_set_error(ga_status status, const char *format, ...) __attribute__((format(printf, 2, 3)));
ga_status ga_error_status(void);
const char *ga_error_message(void);

/* The status of the last error, for a caller that knows of one only by a NULL. */
static inline ga_status ga_failure(void) {
    ga_status status = ga_error_status();
    return status == GA_OK ? GA_DEVICE_ERROR : status;
}

/* Records an error and yields its status. A macro, so that analysers see which. */
#define GA_FAIL(status, ...) (ga_set_error((status), __VA_ARGS__), (status))

#define GA_TRY(call)                                                                               \
    do {                                                                                           \
        ga_status tried = (call);                                                                  \
        if (tried != GA_OK) {                                                                      \
            return tried;                                                                          \
        }                                                                                          \
    } while (0)

/* malloc and realloc that record GA_MEMORY_ERROR when they return NULL. Release with free. */
void *ga_allocate(size_t bytes);
void *ga_reallocate(void *memory, size_t bytes);

/* Records that error if `memory` is NULL, and returns it. */
void *ga_check_allocation(void *memory, size_t bytes);

/* For tests: of the host and device allocations to come, `skip` succeed and then `count` fail.
 * Returns the failures left over from the last such request. */
long ga_fail_allocations(long skip, long count);

/* Whether the allocation about to be made is one of those. */
int ga_allocation_must_fail(void);

#endif
