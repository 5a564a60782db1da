/* Arrays that grow. Start from all zeros, and free `items`. */
#ifndef GA_CORE_VECTOR_H
#define GA_CORE_VECTOR_H

#include <stdlib.h>
#include <string.h>

#include "base/status.h"

#define GA_VECTOR(type)                                                                            \
    struct {                                                                                       \
        type *items;                                                                               \
        int count;                                                                                 \
        int capacity;                                                                              \
    }

/* Makes room for one more item, and yields a status. */
#define GA_MAKE_ROOM(vector)                                                                       \
    ga_make_room(&(vector).items, (vector).count, &(vector).capacity,                              \
                 sizeof(__typeof__(*(vector).items)))

static inline ga_status ga_make_room(void *items, int count, int *capacity, size_t item_bytes) {
    if (count < *capacity) {
        return GA_OK;
    }
    void *old = NULL;
    memcpy((void *)&old, items, sizeof old);
    int larger = 2 * count + 4;
    void *grown = ga_reallocate(old, item_bytes * (size_t)larger);
    if (grown == NULL) {
        return GA_MEMORY_ERROR;
    }
    memcpy(items, &grown, sizeof grown);
    *capacity = larger;
    return GA_OK;
}

#endif
