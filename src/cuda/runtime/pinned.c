/* Page-locked host memory for users' arrays. Locking is slow and freeing waits for the GPU, so a
 * block that nothing refers to is kept as a spare, for the next array of its size. */
#include <stdlib.h>

#include "base/list.h"
#include "base/text.h"
#include "cuda/runtime/gpu.h"

/* With more, a size that has no spare frees them all. */
#define MAX_SPARE_BYTES (64 * GA_MIB)

struct ga_pinned_block {
    ga_link link;
    void *memory;
    int64_t bytes;
    int references; /* its array, and flights */
};

static ga_link in_use = {&in_use, &in_use};
static ga_link spares = {&spares, &spares};
static int64_t spare_bytes;

static ga_pinned_block *block_of(ga_link *link) {
    return GA_MEMBER(link, ga_pinned_block, link);
}

void *ga_pinned_memory(const ga_pinned_block *block) {
    return block->memory;
}

ga_pinned_block *ga_find_pinned(const void *host, int64_t bytes) {
    for (ga_link *link = in_use.next; link != &in_use; link = link->next) {
        ga_pinned_block *block = block_of(link);
        uintptr_t offset = (uintptr_t)host - (uintptr_t)block->memory;
        if (bytes <= block->bytes && offset <= (uintptr_t)(block->bytes - bytes)) {
            return block;
        }
    }
    return NULL;
}

bool ga_is_pinned(const void *host, int64_t bytes) {
    return ga_find_pinned(host, bytes) != NULL;
}

void ga_retain_pinned(ga_pinned_block *block) {
    block->references++;
}

void ga_release_pinned(ga_pinned_block *block) {
    if (--block->references == 0) {
        ga_link_remove(&block->link);
        ga_link_append(&spares, &block->link);
        spare_bytes += block->bytes;
    }
}

static ga_pinned_block *take_spare(ga_link *link) {
    ga_link_remove(link);
    spare_bytes -= block_of(link)->bytes;
    return block_of(link);
}

void ga_gpu_trim_pinned(void) {
    while (!ga_link_is_alone(&spares)) {
        ga_pinned_block *block = take_spare(spares.next);
        (void)GA_UNLOCKED(ga_driver.cuMemFreeHost(block->memory));
        free(block);
    }
}

static ga_pinned_block *reuse(int64_t bytes) {
    for (ga_link *link = spares.next; link != &spares; link = link->next) {
        if (block_of(link)->bytes == bytes) {
            return take_spare(link);
        }
    }
    return NULL;
}

static ga_status lock_pages(ga_gpu *gpu, ga_pinned_block *block) {
    return GA_DRIVER_UNLOCKED(gpu, cuMemHostAlloc, &block->memory, (size_t)block->bytes,
                              GA_CU_MEMHOSTALLOC_PORTABLE);
}

static ga_status create(ga_gpu *gpu, int64_t bytes, ga_pinned_block **result) {
    ga_pinned_block *block = ga_allocate(sizeof *block);
    if (block == NULL) {
        return GA_MEMORY_ERROR;
    }
    *block = (ga_pinned_block){.bytes = bytes};
    if (spare_bytes > MAX_SPARE_BYTES) {
        ga_gpu_trim_pinned();
    }
    ga_status status = lock_pages(gpu, block);
    if (status == GA_MEMORY_ERROR) {
        ga_gpu_trim_pinned();
        status = lock_pages(gpu, block);
    }
    if (status != GA_OK) {
        free(block);
        return status != GA_MEMORY_ERROR ? status
                                         : GA_FAIL(status, "out of pinned host memory: wanted %s",
                                                   ga_format_bytes(bytes).text);
    }
    *result = block;
    return GA_OK;
}

static ga_status allocate(ga_gpu *gpu, int64_t bytes, ga_pinned_block **block) {
    GA_TRY(ga_gpu_collect_flights(gpu));
    *block = reuse(bytes);
    GA_TRY(*block != NULL ? GA_OK : create(gpu, bytes, block));
    (*block)->references = 1;
    ga_link_append(&in_use, &(*block)->link);
    return GA_OK;
}

ga_status ga_cuda_allocate_pinned(ga_device *device, int64_t bytes, ga_pinned_block **block) {
    ga_gpu *gpu = ga_gpu_of(device);
    GA_RETURN_ENTERED(device, GA_ON_GPU(gpu, allocate(gpu, bytes, block)));
}
