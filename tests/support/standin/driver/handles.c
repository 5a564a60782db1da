/* Handles are serial numbers, not addresses, so that a stale or mistaken one is always noticed. */
#include <stdlib.h>

#include "standin.h"

enum {
    SLOT_BITS = 24,
};

typedef struct {
    const void *handle; /* NULL if the slot is free. */
    handle_kind kind;
    int device;
    void *object;
} slot;

static const char *const kind_names[] = {
    [KIND_STREAM] = "stream",
    [KIND_EVENT] = "event",
    [KIND_POOL] = "pool",
    [KIND_MODULE] = "module",
    [KIND_FUNCTION] = "function",
    [KIND_PROGRAM] = "program",
    [KIND_CUBLAS] = "cuBLAS handle",
    [KIND_GRAPH] = "graph",
    [KIND_NODE] = "node",
    [KIND_EXECUTABLE] = "executable graph",
};

static slot *slots;
static size_t slot_count;
static uintptr_t serial;

static size_t index_of(const void *handle) {
    return (uintptr_t)handle & ((1U << SLOT_BITS) - 1);
}

void *standin_create(handle_kind kind, int device, size_t bytes, void **handle) {
    size_t index = 0;
    while (index < slot_count && slots[index].handle != NULL) {
        index++;
    }
    if (index == slot_count) {
        slots = standin_grow(slots, ++slot_count, sizeof *slots);
    }
    *handle = (void *)(++serial << SLOT_BITS | index);
    slots[index] = (slot){*handle, kind, device, standin_allocate(bytes)};
    return slots[index].object;
}

void *standin_resolve(handle_kind kind, int device, const void *handle) {
    const slot *found = index_of(handle) < slot_count ? &slots[index_of(handle)] : NULL;
    if (handle == NULL || found == NULL || found->handle != handle || found->kind != kind) {
        standin_reject(0, "%p is not a live %s", handle, kind_names[kind]);
        return NULL;
    }
    if (device != NO_DEVICE && found->device != device) {
        standin_reject(0, "the %s belongs to device %d, not to device %d", kind_names[kind],
                       found->device, device);
        return NULL;
    }
    return found->object;
}

void standin_destroy(const void *handle) {
    free(slots[index_of(handle)].object);
    slots[index_of(handle)] = (slot){0};
}

int64_t standin_count_handles(handle_kind kind) {
    int64_t count = 0;
    for (size_t i = 0; i < slot_count; i++) {
        count += slots[i].kind == kind;
    }
    return count;
}
