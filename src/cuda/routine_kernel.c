/* A list of the kernels that routines have loaded, keyed on their sources. */
#include "cuda/routine_kernel.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct entry {
    struct entry *next;
    const ga_gpu *gpu;
    ga_cuda_kernel *kernel;
    char source[];
} entry;

/* Guarded by the host's lock. */
static entry *loaded;

/* Loading activates the GPU by itself, and activations do not nest. */
static ga_status load(ga_gpu *gpu, const char *source, const char *name, ga_cuda_kernel **kernel) {
    ga_gpu_deactivate(gpu);
    return ga_gpu_reactivate(gpu, ga_cuda_load_kernel(&gpu->device, source, name, kernel));
}

ga_status ga_gpu_find_kernel(ga_gpu *gpu, const char *source, const char *name,
                             ga_cuda_kernel **kernel) {
    for (const entry *candidate = loaded; candidate != NULL; candidate = candidate->next) {
        if (candidate->gpu == gpu && strcmp(candidate->source, source) == 0) {
            *kernel = candidate->kernel;
            return GA_OK;
        }
    }
    size_t bytes = strlen(source) + 1;
    entry *added = ga_allocate(sizeof *added + bytes);
    ga_status status = added ? load(gpu, source, name, kernel) : GA_MEMORY_ERROR;
    if (status != GA_OK) {
        free(added);
        return status;
    }
    *added = (entry){loaded, gpu, *kernel};
    memcpy(added->source, source, bytes);
    loaded = added;
    return GA_OK;
}

ga_status ga_gpu_launch(ga_gpu *gpu, ga_cuda_kernel *kernel, int64_t blocks, int threads,
                        void *parameter) {
    if (blocks > INT32_MAX) {
        return GA_FAIL(GA_VALUE_ERROR, "%" PRId64 " blocks are too many for one launch on %s",
                       blocks, gpu->device.label);
    }
    return GA_DRIVER(gpu, cuLaunchKernel, kernel, (unsigned)blocks, 1, 1, (unsigned)threads, 1, 1,
                     0, gpu->routine_stream, &parameter, NULL);
}
