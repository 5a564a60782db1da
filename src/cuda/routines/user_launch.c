/* Checks and queues a launch of a user's kernel. */
#include <inttypes.h>

#include "cuda/routines/user_kernel.h"
#include "cuda/runtime/gpu.h"

/* The same on every GPU that CUDA 12 supports. */
static const int64_t largest_grid[] = {INT32_MAX, UINT16_MAX, UINT16_MAX};
static const int64_t largest_block[] = {1024, 1024, 64};

static ga_status check_extents(const ga_user_kernel *kernel, const char *what,
                               const int64_t *extents, const int64_t *largest) {
    for (int axis = 0; axis < 3; axis++) {
        if (extents[axis] < 1 || extents[axis] > largest[axis]) {
            return GA_FAIL(
                GA_VALUE_ERROR, "%s: the %s is %s, but its %c extent must be from 1 to %" PRId64,
                kernel->label, what, ga_format_shape(3, extents).text, "xyz"[axis], largest[axis]);
        }
    }
    return GA_OK;
}

static ga_status check_shape(const ga_user_launch *launch) {
    const ga_user_kernel *kernel = launch->kernel;
    GA_TRY(check_extents(kernel, "grid", launch->grid, largest_grid));
    GA_TRY(check_extents(kernel, "block", launch->block, largest_block));
    int64_t threads = ga_shape_size(3, launch->block);
    if (threads > kernel->max_threads) {
        return GA_FAIL(GA_VALUE_ERROR,
                       "%s: the block %s has %" PRId64 " threads, but on %s this kernel can have "
                       "at most %d",
                       kernel->label, ga_format_shape(3, launch->block).text, threads,
                       kernel->device->label, kernel->max_threads);
    }
    return GA_OK;
}

/* Past 48 KB a kernel must ask. It asks for all there is, so that it need not ask again. */
static ga_status request_shared_memory(ga_gpu *gpu, ga_user_kernel *kernel, int64_t bytes) {
    int handle = 0;
    int available = 0;
    GA_TRY(GA_DRIVER(gpu, cuDeviceGet, &handle, gpu->index));
    GA_TRY(GA_DRIVER(gpu, cuDeviceGetAttribute, &available,
                     GA_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, handle));
    available -= kernel->static_shared_bytes;
    if (bytes < 0 || bytes > available) {
        return GA_FAIL(GA_VALUE_ERROR,
                       "%s: the dynamic shared memory is %" PRId64 " bytes, but on %s it must be "
                       "from 0 to %d, beside the %d that the kernel declares",
                       kernel->label, bytes, gpu->device.label, available,
                       kernel->static_shared_bytes);
    }
    GA_TRY(GA_DRIVER(gpu, cuFuncSetAttribute, kernel->function,
                     GA_CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, available));
    kernel->granted_shared_bytes = available;
    return GA_OK;
}

ga_status ga_user_allow_shared(ga_user_kernel *kernel, int64_t bytes) {
    if (bytes >= 0 && bytes <= kernel->granted_shared_bytes) {
        return GA_OK;
    }
    ga_gpu *gpu = ga_gpu_of(kernel->device);
    GA_RETURN_ENTERED(kernel->device, GA_ON_GPU(gpu, request_shared_memory(gpu, kernel, bytes)));
}

/* A misaligned access would end the process's use of the GPU. */
static ga_status check_alignment(const ga_user_launch *launch) {
    const ga_user_kernel *kernel = launch->kernel;
    for (int index = 0; index < kernel->parameter_count; index++) {
        const ga_user_parameter *parameter = &kernel->parameters[index];
        if (parameter->access != GA_BY_VALUE &&
            *(const int64_t *)launch->values[index] % parameter->alignment != 0) {
            return GA_FAIL(GA_VALUE_ERROR,
                           "%s: args[%d] must start at a multiple of %d bytes, as the type that "
                           "the parameter points to does; pass a copy",
                           kernel->label, index, parameter->alignment);
        }
    }
    return GA_OK;
}

static ga_status queue(ga_routine_call *call, const void *context) {
    const ga_user_launch *launch = context;
    const int64_t *grid = launch->grid;
    const int64_t *block = launch->block;
    ga_gpu *gpu = ga_gpu_of(call->device);
    GA_TRY(check_alignment(launch));
    return GA_ON_GPU(gpu, GA_DRIVER(gpu, cuLaunchKernel, launch->kernel->function,
                                    (unsigned)grid[0], (unsigned)grid[1], (unsigned)grid[2],
                                    (unsigned)block[0], (unsigned)block[1], (unsigned)block[2],
                                    (unsigned)launch->shared_bytes, gpu->routine_stream,
                                    (void **)launch->values, NULL));
}

ga_status ga_user_run(ga_routine_call *call, const ga_user_launch *launch) {
    GA_TRY(check_shape(launch));
    GA_TRY(ga_user_allow_shared(launch->kernel, launch->shared_bytes));
    call->name = launch->kernel->label;
    return ga_run_routine(call, queue, launch);
}
