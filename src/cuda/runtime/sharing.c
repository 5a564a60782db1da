/* What sharing memory with other libraries needs of the driver: ordering our stream with theirs,
 * finding a pointer's GPU, and learning when work is done. */
#include "cuda/runtime/gpu.h"

static ga_status share_stream(ga_gpu *gpu, uintptr_t *stream) {
    gpu->shares_memory = true;
    *stream = (uintptr_t)gpu->stream;
    return GA_OK;
}

/* Activation puts the held launches on the stream, where the other library expects them. */
ga_status ga_cuda_share_stream(ga_device *device, uintptr_t *stream) {
    ga_gpu *gpu = ga_gpu_of(device);
    GA_RETURN_ENTERED(device, GA_ON_GPU(gpu, share_stream(gpu, stream)));
}

ga_status ga_gpu_order_streams(ga_gpu *gpu, ga_cu_stream earlier, ga_cu_stream later) {
    ga_cu_event event = NULL;
    GA_TRY(ga_gpu_ensure_event(gpu, &event, GA_CU_EVENT_DISABLE_TIMING));
    ga_status status = GA_DRIVER(gpu, cuEventRecord, event, earlier);
    if (status == GA_OK) {
        status = GA_DRIVER(gpu, cuStreamWaitEvent, later, event, 0);
    }
    if (gpu->device.failure == NULL) {
        (void)ga_driver.cuEventDestroy_v2(event);
    }
    return status;
}

ga_status ga_cuda_order_streams(ga_device *device, uintptr_t earlier, uintptr_t later) {
    ga_gpu *gpu = ga_gpu_of(device);
    GA_RETURN_ENTERED(device, GA_ON_GPU(gpu, ga_gpu_order_streams(gpu, (ga_cu_stream)earlier,
                                                                  (ga_cu_stream)later)));
}

ga_status ga_cuda_locate(int64_t address, int *index) {
    int count = 0;
    GA_TRY(ga_cuda_count(&count));
    int attributes[] = {GA_CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                        GA_CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    unsigned type = 0;
    int ordinal = -1;
    void *values[] = {&type, &ordinal};
    if (count > 0) {
        GA_TRY(
            GA_DRIVER(NULL, cuPointerGetAttributes, 2, attributes, values, (ga_cu_address)address));
    }
    *index = type != 0 && ordinal >= 0 ? ordinal : -1;
    return GA_OK;
}

void ga_cuda_call_when_done(ga_device *device, void (*function)(void *), void *argument) {
    ga_gpu *gpu = ga_gpu_of(device);
    if (!ga_gpu_try_activate(gpu)) {
        return;
    }
    if (ga_driver.cuLaunchHostFunc(gpu->stream, function, argument) != GA_CUDA_SUCCESS &&
        ga_driver.cuStreamSynchronize(gpu->stream) == GA_CUDA_SUCCESS) {
        function(argument);
    }
    ga_gpu_deactivate(gpu);
}

/* A failure is fatal or comes as the process ends, and either way no work is left running. */
static bool displace_context(const ga_device *device, ga_cu_context *displaced) {
    return ga_is_cuda(device) && device->failure == NULL &&
           ga_driver.cuCtxGetCurrent(displaced) == GA_CUDA_SUCCESS &&
           ga_driver.cuCtxSetCurrent(((const ga_gpu *)device)->context) == GA_CUDA_SUCCESS;
}

void ga_cuda_call_in_context(const ga_device *device, void (*function)(void *), void *argument) {
    ga_cu_context displaced = NULL;
    bool must_restore = displace_context(device, &displaced);
    function(argument);
    if (must_restore) {
        (void)ga_driver.cuCtxSetCurrent(displaced);
    }
}

void ga_cuda_drain(const ga_device *device) {
    ga_cu_context displaced = NULL;
    if (displace_context(device, &displaced)) {
        (void)GA_UNLOCKED(ga_driver.cuCtxSynchronize());
        (void)ga_driver.cuCtxSetCurrent(displaced);
    }
}
