/* Device memory, from a stream-ordered pool that keeps what is freed until it is trimmed. Sizes go
 * to the driver unrounded, so that compute-sanitizer sees every overrun. */
#include "cuda/routines/routines.h"

/* A call of the driver costs a fifth of a launch and ends a batch, which large work never notices.
 */
#define MAX_SPARE_BYTES (8 * GA_MIB)
#define MAX_BYTES_OF_ALL_SPARES (64 * GA_MIB)

/* More than any library needs for its handle and a module of kernels. */
#define LIBRARY_BYTES (256 * GA_MIB)

ga_status ga_gpu_create_pool(ga_gpu *gpu, int handle) {
    int supported = 0;
    GA_TRY(GA_DRIVER(gpu, cuDeviceGetAttribute, &supported,
                     GA_CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, handle));
    if (!supported) {
        return GA_OK;
    }
    if (gpu->pool == NULL) {
        const ga_cu_pool_properties properties = {
            .allocation_type = GA_CU_MEM_ALLOCATION_TYPE_PINNED,
            .location_type = GA_CU_MEM_LOCATION_TYPE_DEVICE,
            .location_id = gpu->index,
        };
        ga_cu_pool pool = NULL;
        int result = ga_driver.cuMemPoolCreate(&pool, &properties);
        if (result == GA_CUDA_ERROR_NOT_SUPPORTED) {
            return GA_OK;
        }
        GA_TRY(ga_check_driver(gpu, result, "cuMemPoolCreate"));
        gpu->pool = pool;
    }
    uint64_t keep_everything = UINT64_MAX;
    return GA_DRIVER(gpu, cuMemPoolSetAttribute, gpu->pool, GA_CU_MEMPOOL_ATTR_RELEASE_THRESHOLD,
                     &keep_everything);
}

ga_status ga_gpu_allocate_unpooled(ga_gpu *gpu, int64_t bytes, int64_t *address) {
    ga_cu_address memory = 0;
    GA_TRY(GA_DRIVER(gpu, cuMemAlloc_v2, &memory, (size_t)bytes));
    *address = (int64_t)memory;
    return GA_OK;
}

ga_status ga_gpu_allocate_on(ga_gpu *gpu, ga_cu_stream stream, int64_t bytes, int64_t *address) {
    /* A shifted load may read the rest of the packet that holds an array's last element. */
    bytes = ga_round_up(bytes, GA_PACKET_BYTES);
    if (gpu->pool == NULL) {
        return ga_gpu_allocate_unpooled(gpu, bytes, address);
    }
    ga_cu_address memory = 0;
    GA_TRY(GA_DRIVER(gpu, cuMemAllocFromPoolAsync, &memory, (size_t)bytes, gpu->pool, stream));
    *address = (int64_t)memory;
    return GA_OK;
}

/* A free fails only after a fatal fault, which the next call reports, or as the process ends. */
static void release(ga_gpu *gpu, int64_t address) {
    /* The driver has refused launches that may use the block. Better to lose it than them. */
    if (gpu->batch.count > 0) {
        return;
    }
    if (gpu->pool != NULL) {
        (void)ga_driver.cuMemFreeAsync((ga_cu_address)address, gpu->stream);
    } else if (ga_driver.cuStreamSynchronize(gpu->stream) == GA_CUDA_SUCCESS) {
        (void)ga_driver.cuMemFree_v2((ga_cu_address)address);
    }
}

static ga_spare_blocks *spares_for(ga_gpu *gpu, int64_t bytes) {
    return &gpu->spares[bytes % GA_SPARE_SIZES];
}

static void release_spares(ga_gpu *gpu, ga_spare_blocks *spares) {
    while (spares->count > 0) {
        release(gpu, spares->addresses[--spares->count]);
        gpu->spare_bytes -= spares->bytes;
    }
}

static void release_all_spares(ga_gpu *gpu) {
    for (int size = 0; size < GA_SPARE_SIZES; size++) {
        release_spares(gpu, &gpu->spares[size]);
    }
}

bool ga_gpu_is_nearly_full(void) {
    size_t unclaimed = 0;
    size_t total = 0;
    return ga_driver.cuMemGetInfo_v2(&unclaimed, &total) == GA_CUDA_SUCCESS &&
           unclaimed < LIBRARY_BYTES;
}

ga_status ga_gpu_reclaim(ga_gpu *gpu) {
    release_all_spares(gpu);
    if (gpu->pool == NULL) {
        return GA_OK;
    }
    /* Another library may have queued work on memory that we have freed since. */
    if (gpu->shares_memory) {
        GA_TRY(ga_gpu_order_streams(gpu, NULL, gpu->stream));
    }
    /* A trim passes over memory whose free the host has not seen finish. */
    void *token = ga_host.unlock();
    const char *call = "cuStreamSynchronize";
    int result = ga_driver.cuStreamSynchronize(gpu->stream);
    result = result == GA_CUDA_SUCCESS ? ga_gpu_drain_flights(gpu) : result;
    if (result == GA_CUDA_SUCCESS) {
        call = "cuMemPoolTrimTo";
        result = ga_driver.cuMemPoolTrimTo(gpu->pool, 0);
    }
    ga_host.lock(token);
    return ga_check_driver(gpu, result, call);
}

/* The GPU's free memory is asked for only after the pool's size has changed. */
ga_status ga_gpu_make_room(ga_gpu *gpu) {
    uint64_t reserved = 0;
    if (gpu->pool != NULL) {
        GA_TRY(GA_DRIVER(gpu, cuMemPoolGetAttribute, gpu->pool,
                         GA_CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, &reserved));
    }
    if (reserved != gpu->roomy_pool_bytes && ga_gpu_is_nearly_full()) {
        return ga_gpu_reclaim(gpu);
    }
    gpu->roomy_pool_bytes = reserved;
    return GA_OK;
}

ga_status ga_cuda_allocate(ga_device *device, int64_t bytes, int64_t *address) {
    ga_gpu *gpu = ga_gpu_of(device);
    ga_spare_blocks *spares = spares_for(gpu, bytes);
    if (spares->count > 0 && spares->bytes == bytes) {
        *address = spares->addresses[--spares->count];
        gpu->spare_bytes -= bytes;
        return GA_OK;
    }
    return GA_ON_GPU(gpu, ga_gpu_allocate_on(gpu, gpu->stream, bytes, address));
}

/* All work is ordered on one stream, so a spare block is safe to use again at once. */
static bool keep_spare(ga_gpu *gpu, int64_t address, int64_t bytes) {
    ga_spare_blocks *spares = spares_for(gpu, bytes);
    if (bytes > MAX_SPARE_BYTES || gpu->spare_bytes + bytes > MAX_BYTES_OF_ALL_SPARES ||
        spares->count == GA_SPARES_OF_A_SIZE || (spares->count > 0 && spares->bytes != bytes)) {
        return false;
    }
    spares->bytes = bytes;
    spares->addresses[spares->count++] = address;
    gpu->spare_bytes += bytes;
    return true;
}

/* For a size that is in use now. */
static void make_way(ga_gpu *gpu, int64_t bytes) {
    ga_spare_blocks *spares = spares_for(gpu, bytes);
    if (spares->bytes != bytes) {
        release_spares(gpu, spares);
    }
    if (gpu->spare_bytes + bytes > MAX_BYTES_OF_ALL_SPARES) {
        release_all_spares(gpu);
    }
}

void ga_cuda_release(ga_device *device, int64_t address, int64_t bytes) {
    ga_gpu *gpu = ga_gpu_of(device);
    if (device->flight_count > 0 && !ga_gpu_end_claims(gpu, address)) {
        return;
    }
    if (!keep_spare(gpu, address, bytes) && ga_gpu_try_activate(gpu)) {
        release(gpu, address);
        if (bytes <= MAX_SPARE_BYTES) {
            make_way(gpu, bytes);
        }
        ga_gpu_deactivate(gpu);
    }
}

static void drop_scratch(ga_gpu *gpu) {
    if (gpu->scratch != 0) {
        release(gpu, gpu->scratch);
        gpu->scratch = 0;
        gpu->scratch_bytes = 0;
    }
}

static ga_status trim(ga_gpu *gpu) {
    drop_scratch(gpu);
    ga_gpu_trim_routines(gpu);
    GA_TRY(ga_gpu_reclaim(gpu));
    GA_TRY(ga_gpu_collect_flights(gpu));
    ga_gpu_trim_pinned();
    return GA_OK;
}

ga_status ga_cuda_trim(ga_device *device) {
    ga_gpu *gpu = ga_gpu_of(device);
    return GA_ON_GPU(gpu, trim(gpu));
}

static ga_status count_free_bytes(ga_gpu *gpu, int64_t *bytes) {
    size_t unclaimed = 0;
    size_t total = 0;
    uint64_t reserved = 0;
    uint64_t used = 0;
    GA_TRY(GA_DRIVER(gpu, cuMemGetInfo_v2, &unclaimed, &total));
    if (gpu->pool != NULL) {
        GA_TRY(GA_DRIVER(gpu, cuMemPoolGetAttribute, gpu->pool,
                         GA_CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, &reserved));
        GA_TRY(GA_DRIVER(gpu, cuMemPoolGetAttribute, gpu->pool, GA_CU_MEMPOOL_ATTR_USED_MEM_CURRENT,
                         &used));
    }
    *bytes = (int64_t)(unclaimed + reserved - used) + gpu->spare_bytes;
    return GA_OK;
}

ga_status ga_cuda_free_bytes(ga_device *device, int64_t *bytes) {
    ga_gpu *gpu = ga_gpu_of(device);
    return GA_ON_GPU(gpu, count_free_bytes(gpu, bytes));
}

static ga_status create_counters(ga_gpu *gpu) {
    const int64_t bytes = GA_CUDA_COUNTERS * (int64_t)sizeof(uint32_t);
    int64_t counters = 0;
    GA_TRY(ga_gpu_allocate_unpooled(gpu, bytes, &counters));
    ga_status status =
        GA_DRIVER(gpu, cuMemsetD8Async, (ga_cu_address)counters, 0, (size_t)bytes, gpu->stream);
    if (status != GA_OK) {
        (void)ga_driver.cuMemFree_v2((ga_cu_address)counters);
        return status;
    }
    gpu->counters = counters;
    return GA_OK;
}

static ga_status grow_scratch(ga_gpu *gpu, int64_t bytes) {
    if (gpu->counters == 0) {
        GA_TRY(create_counters(gpu));
    }
    if (bytes > gpu->scratch_bytes) {
        drop_scratch(gpu);
        GA_TRY(ga_gpu_allocate_on(gpu, gpu->stream, bytes, &gpu->scratch));
        gpu->scratch_bytes = bytes;
    }
    return GA_OK;
}

/* Launches run one after another, so all can share one block, which only grows. */
ga_status ga_cuda_scratch(ga_device *device, ga_grid *grid) {
    ga_gpu *gpu = ga_gpu_of(device);
    if (gpu->counters == 0 || grid->scratch_bytes > gpu->scratch_bytes) {
        GA_TRY(GA_ON_GPU(gpu, grow_scratch(gpu, grid->scratch_bytes)));
    }
    grid->geometry.partials = gpu->scratch;
    grid->geometry.counters = gpu->counters;
    return GA_OK;
}
