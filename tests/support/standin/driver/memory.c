/* The driver's functions that allocate: plain, pinned and stream-ordered memory. */
#include "standin.h"

enum {
    POOL_GRANULE = 2 << 20,
    ALL_HOST_FLAGS = 7,
};

struct pool {
    pool *next;
    int device;
    size_t used;     /* By allocations whose free has not been called. */
    size_t draining; /* By those whose free is queued. It can be reused but not given back. */
    size_t reserved;
    uint64_t threshold;
};

static size_t taken[MAX_DEVICES]; /* By plain allocations and by pools. */
static pool *pools;

static size_t free_bytes_of(int device) {
    size_t total = (size_t)standin_settings.device_bytes;
    return total > taken[device] ? total - taken[device] : 0;
}

int cuMemGetInfo_v2(size_t *free_bytes, size_t *total_bytes) {
    ENTER(NEEDS_CONTEXT);
    *free_bytes = free_bytes_of(standin_current_device());
    *total_bytes = (size_t)standin_settings.device_bytes;
    return 0;
}

/* An unknown address is no error: its memory type is 0. */
/* NOLINTNEXTLINE(readability-non-const-parameter): NVIDIA's signature. */
int cuPointerGetAttributes(unsigned count, int *attributes, void **values, ga_cu_address address) {
    ENTER(NEEDS_INIT);
    const region *memory = standin_region_around((void *)address);
    int owner = memory == NULL ? NO_DEVICE : memory->owner;
    int type = owner == HOST ? GA_CU_MEMORYTYPE_HOST : GA_CU_MEMORYTYPE_DEVICE;
    for (unsigned i = 0; i < count; i++) {
        if (attributes[i] == GA_CU_POINTER_ATTRIBUTE_MEMORY_TYPE) {
            *(int *)values[i] = owner == NO_DEVICE ? 0 : type;
        } else if (attributes[i] == GA_CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL) {
            *(int *)values[i] = owner == HOST ? 0 : owner;
        } else {
            return standin_reject(ERROR_INVALID_VALUE, "the stand-in lacks attribute %d",
                                  attributes[i]);
        }
    }
    return 0;
}

/* NULL, with a violation, unless the address starts a live allocation of `owner`. */
static region *find_allocation(const void *address, int owner) {
    if (!standin_check_range("the allocation", address, 1, owner)) {
        return NULL;
    }
    region *memory = standin_region_at(address);
    if (memory == NULL) {
        standin_reject(0, "%p is not the start of its allocation", address);
    }
    return memory;
}

int cuMemAlloc_v2(ga_cu_address *address, size_t bytes) {
    ENTER(NEEDS_CONTEXT);
    int device = standin_current_device();
    if (bytes == 0) {
        return standin_reject(ERROR_INVALID_VALUE, "cannot allocate 0 bytes");
    }
    const region *memory = bytes <= free_bytes_of(device) ? standin_map(device, bytes) : NULL;
    if (memory == NULL) {
        return GA_CUDA_ERROR_OUT_OF_MEMORY;
    }
    taken[device] += bytes;
    *address = (uintptr_t)memory->start;
    return 0;
}

/* Freeing plain memory waits for the device. Freeing a pool's in this way does not. */
int cuMemFree_v2(ga_cu_address address) {
    ENTER(NEEDS_CONTEXT);
    int device = standin_current_device();
    const region *known = standin_region_at((void *)address);
    int error = known != NULL && known->pool == NULL ? standin_finish_device(device) : 0;
    region *memory = address == 0 ? NULL : find_allocation((void *)address, device);
    if (memory == NULL) {
        return address == 0 ? 0 : ERROR_INVALID_VALUE;
    }
    *(memory->pool == NULL ? &taken[device] : &memory->pool->used) -= memory->bytes;
    standin_unmap(memory);
    return error;
}

int cuMemHostAlloc(void **address, size_t bytes, unsigned flags) {
    ENTER(NEEDS_CONTEXT);
    if (bytes == 0 || flags > ALL_HOST_FLAGS) {
        return standin_reject(ERROR_INVALID_VALUE, "%zu bytes with flags %u", bytes, flags);
    }
    const region *memory = standin_map(HOST, bytes);
    if (memory == NULL) {
        return GA_CUDA_ERROR_OUT_OF_MEMORY;
    }
    *address = memory->start;
    return 0;
}

int cuMemFreeHost(void *address) {
    ENTER(NEEDS_CONTEXT);
    if (address == NULL) {
        return 0;
    }
    int error = standin_finish_device(standin_current_device());
    region *memory = find_allocation(address, HOST);
    if (memory == NULL) {
        return ERROR_INVALID_VALUE;
    }
    standin_unmap(memory);
    return error;
}

int cuMemPoolCreate(ga_cu_pool *handle, const ga_cu_pool_properties *properties) {
    ENTER(NEEDS_INIT);
    if (!standin_settings.pools) {
        return GA_CUDA_ERROR_NOT_SUPPORTED;
    }
    bool is_valid = properties->allocation_type == GA_CU_MEM_ALLOCATION_TYPE_PINNED &&
                    properties->location_type == GA_CU_MEM_LOCATION_TYPE_DEVICE &&
                    properties->location_id >= 0 &&
                    properties->location_id < standin_settings.devices &&
                    properties->handle_types == 0 && properties->security_attributes == NULL;
    for (size_t i = 0; i < sizeof properties->reserved; i++) {
        is_valid &= properties->reserved[i] == 0;
    }
    if (!is_valid) {
        return standin_reject(ERROR_INVALID_VALUE, "the pool's properties are invalid");
    }
    pool *created = standin_create(KIND_POOL, properties->location_id, sizeof *created, handle);
    *created = (pool){.next = pools, .device = properties->location_id};
    pools = created;
    return 0;
}

int cuMemPoolSetAttribute(ga_cu_pool handle, int attribute, void *value) {
    ENTER(NEEDS_INIT);
    pool *found = standin_resolve(KIND_POOL, NO_DEVICE, handle);
    if (found == NULL) {
        return ERROR_INVALID_VALUE;
    }
    if (attribute != GA_CU_MEMPOOL_ATTR_RELEASE_THRESHOLD) {
        return standin_reject(ERROR_INVALID_VALUE, "cannot set attribute %d", attribute);
    }
    found->threshold = *(const uint64_t *)value;
    return 0;
}

int cuMemPoolGetAttribute(ga_cu_pool handle, int attribute, void *value) {
    ENTER(NEEDS_INIT);
    const pool *found = standin_resolve(KIND_POOL, NO_DEVICE, handle);
    if (found == NULL) {
        return ERROR_INVALID_VALUE;
    }
    switch (attribute) {
    case GA_CU_MEMPOOL_ATTR_RELEASE_THRESHOLD:
        *(uint64_t *)value = found->threshold;
        return 0;
    case GA_CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT:
        *(uint64_t *)value = found->reserved;
        return 0;
    case GA_CU_MEMPOOL_ATTR_USED_MEM_CURRENT:
        *(uint64_t *)value = found->used;
        return 0;
    default:
        return standin_reject(ERROR_INVALID_VALUE, "the stand-in lacks attribute %d", attribute);
    }
}

int cuMemPoolSetAccess(ga_cu_pool handle, const ga_cu_access *accesses, size_t count) {
    ENTER(NEEDS_INIT);
    if (standin_resolve(KIND_POOL, NO_DEVICE, handle) == NULL) {
        return ERROR_INVALID_VALUE;
    }
    for (const ga_cu_access *access = accesses; access < accesses + count; access++) {
        if (access->location_type != GA_CU_MEM_LOCATION_TYPE_DEVICE || access->location_id < 0 ||
            access->location_id >= standin_settings.devices || !standin_settings.peers ||
            access->flags != GA_CU_MEM_ACCESS_FLAGS_PROT_READWRITE) {
            return standin_reject(ERROR_INVALID_DEVICE, "that device cannot have this access");
        }
    }
    return 0;
}

static void set_reserved(pool *source, size_t bytes) {
    taken[source->device] += bytes - source->reserved;
    source->reserved = bytes;
}

static void trim(pool *source, size_t bytes_to_keep) {
    size_t busy = source->used + source->draining;
    size_t kept = busy > bytes_to_keep ? busy : bytes_to_keep;
    if (kept < source->reserved) {
        set_reserved(source, round_up(kept, POOL_GRANULE));
    }
}

void standin_settle_pools(void) {
    for (pool *each = pools; each != NULL; each = each->next) {
        trim(each, each->threshold);
    }
}

int cuMemPoolTrimTo(ga_cu_pool handle, size_t bytes_to_keep) {
    ENTER(NEEDS_INIT);
    pool *found = standin_resolve(KIND_POOL, NO_DEVICE, handle);
    if (found == NULL) {
        return ERROR_INVALID_VALUE;
    }
    trim(found, bytes_to_keep);
    return 0;
}

int cuMemAllocFromPoolAsync(ga_cu_address *address, size_t bytes, ga_cu_pool pool_handle,
                            ga_cu_stream stream_handle) {
    ENTER(NEEDS_CONTEXT);
    pool *source = standin_resolve(KIND_POOL, standin_current_device(), pool_handle);
    stream *queue = standin_find_uncaptured_stream(stream_handle);
    if (source == NULL || queue == NULL) {
        return ERROR_INVALID_HANDLE;
    }
    if (bytes == 0) {
        *address = 0;
        return 0;
    }
    size_t available = source->reserved + free_bytes_of(source->device);
    size_t needed = round_up(source->used + bytes, POOL_GRANULE);
    bool fits = bytes <= available && needed <= available;
    region *memory = fits ? standin_map(source->device, bytes) : NULL;
    if (memory == NULL) {
        return GA_CUDA_ERROR_OUT_OF_MEMORY;
    }
    source->used += bytes;
    set_reserved(source, needed > source->reserved ? needed : source->reserved);
    standin_enqueue(queue, NULL, NULL, 0);
    memory->pool = source;
    memory->birth_stream = queue;
    memory->birth = queue->end.of[queue->index];
    *address = (uintptr_t)memory->start;
    return 0;
}

static void run_free(void *payload) {
    region *memory = *(region **)payload;
    standin_check_use("the free", memory->start, memory->bytes);
    *(memory->pool == NULL ? &taken[memory->owner] : &memory->pool->draining) -= memory->bytes;
    standin_unmap(memory);
}

int cuMemFreeAsync(ga_cu_address address, ga_cu_stream stream_handle) {
    ENTER(NEEDS_CONTEXT);
    if (!standin_settings.pools) {
        return standin_reject(GA_CUDA_ERROR_NOT_SUPPORTED, "the device has no pools");
    }
    stream *queue = standin_find_uncaptured_stream(stream_handle);
    if (queue == NULL) {
        return ERROR_INVALID_HANDLE;
    }
    if (standin_break_global_captures()) {
        return standin_reject(ERROR_CAPTURE_UNSUPPORTED, "a capture forbids this thread to free");
    }
    region *memory = address == 0 ? NULL : find_allocation((void *)address, queue->device);
    if (memory == NULL) {
        return address == 0 ? 0 : ERROR_INVALID_VALUE;
    }
    standin_enqueue(queue, run_free, &memory, sizeof(region *));
    memory->death = standin_allocate(sizeof *memory->death);
    *memory->death = queue->end;
    if (memory->pool != NULL) {
        memory->pool->used -= memory->bytes;
        memory->pool->draining += memory->bytes;
    }
    return 0;
}
