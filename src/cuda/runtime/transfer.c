/* Copies between host and device. A small one is queued on the GPU's stream through a ring of
 * pinned memory, so that an upload need not wait for the GPU. The rest go to staging.c. */
#include <string.h>

#include "cuda/runtime/gpu.h"

#define SEGMENT_BYTES (512 * GA_KIB)
#define SLOT_ALIGNMENT 256

static bool ring_can_take(ga_ring *ring, int64_t bytes) {
    if (bytes > SEGMENT_BYTES) {
        return false;
    }
    void *memory = NULL;
    if (ring->memory == NULL &&
        ga_driver.cuMemHostAlloc(&memory, GA_RING_SEGMENTS * SEGMENT_BYTES, 0) == GA_CUDA_SUCCESS) {
        ring->memory = memory;
    }
    return ring->memory != NULL;
}

/* Moves on to the next segment, or else waits until the GPU is done with that. A wait may let other
 * threads move the ring, so the caller must look again. */
static ga_status advance_or_wait(ga_gpu *gpu) {
    ga_ring *ring = &gpu->ring;
    ga_cu_event *current = &ring->released[ring->turn % GA_RING_SEGMENTS];
    ga_cu_event next = ring->released[(ring->turn + 1) % GA_RING_SEGMENTS];
    int result = next == NULL ? GA_CUDA_SUCCESS : ga_driver.cuEventQuery(next);
    if (result == GA_CUDA_ERROR_NOT_READY) {
        return ga_gpu_wait(gpu);
    }
    GA_TRY(ga_check_driver(gpu, result, "cuEventQuery"));
    GA_TRY(ga_gpu_ensure_event(gpu, current, GA_CU_EVENT_DISABLE_TIMING));
    GA_TRY(GA_DRIVER(gpu, cuEventRecord, *current, gpu->stream));
    ring->turn++;
    ring->used = 0;
    return GA_OK;
}

/* The slot's copy must be queued before the next yield. */
static ga_status take_slot(ga_gpu *gpu, int64_t bytes, char **slot) {
    ga_ring *ring = &gpu->ring;
    while (ring->used + bytes > SEGMENT_BYTES) {
        GA_TRY(advance_or_wait(gpu));
    }
    *slot = ring->memory + ring->turn % GA_RING_SEGMENTS * SEGMENT_BYTES + ring->used;
    ring->used += ga_round_up(bytes, SLOT_ALIGNMENT);
    return GA_OK;
}

static ga_status upload_through_ring(ga_gpu *gpu, const ga_transfer *transfer) {
    size_t bytes = (size_t)transfer->bytes;
    char *slot = NULL;
    GA_TRY(take_slot(gpu, transfer->bytes, &slot));
    memcpy(slot, transfer->host, bytes);
    return GA_DRIVER(gpu, cuMemcpyHtoDAsync_v2, (ga_cu_address)transfer->address, slot, bytes,
                     gpu->stream);
}

static ga_status download_through_ring(ga_gpu *gpu, const ga_transfer *transfer) {
    size_t bytes = (size_t)transfer->bytes;
    char *slot = NULL;
    GA_TRY(take_slot(gpu, transfer->bytes, &slot));
    int64_t turn = gpu->ring.turn;
    GA_TRY(GA_DRIVER(gpu, cuMemcpyDtoHAsync_v2, slot, (ga_cu_address)transfer->address, bytes,
                     gpu->stream));
    GA_TRY(ga_gpu_wait(gpu));
    if (gpu->ring.turn - turn >= GA_RING_SEGMENTS) {
        /* Other threads went all the way round while we waited, and may have reused the slot. */
        return ga_gpu_stage(gpu, transfer);
    }
    memcpy(transfer->host, slot, bytes);
    return GA_OK;
}

static ga_status route(ga_gpu *gpu, const ga_transfer *transfer) {
    if (!ring_can_take(&gpu->ring, transfer->bytes)) {
        return ga_gpu_stage(gpu, transfer);
    }
    return transfer->is_upload ? upload_through_ring(gpu, transfer)
                               : download_through_ring(gpu, transfer);
}

ga_status ga_cuda_upload(ga_device *device, int64_t address, const void *host, int64_t bytes) {
    ga_gpu *gpu = ga_gpu_of(device);
    return GA_ON_GPU(gpu,
                     route(gpu, &(ga_transfer){(char *)host, address, bytes, .is_upload = true}));
}

ga_status ga_cuda_download(ga_device *device, void *host, int64_t address, int64_t bytes) {
    ga_gpu *gpu = ga_gpu_of(device);
    return GA_ON_GPU(gpu, route(gpu, &(ga_transfer){host, address, bytes, .is_upload = false}));
}

/* With unified addressing, kernels reach pinned memory by its host address. */
char *ga_cuda_mailbox(ga_device *device) {
    ga_gpu *gpu = ga_gpu_of(device);
    if (gpu->mailbox == NULL && ga_gpu_try_activate(gpu)) {
        void *memory = NULL;
        if (ga_driver.cuMemHostAlloc(&memory, GA_MAILBOX_BYTES, 0) == GA_CUDA_SUCCESS) {
            gpu->mailbox = memory;
        }
        ga_gpu_deactivate(gpu);
    }
    return gpu->mailbox;
}
