/* A GPU's context, and the streams and events in it. The context is current only for the length of
 * a call: PyTorch, CuPy and others take their device from the thread's context, so whatever they
 * had set is put back. */
#include "cuda/runtime/gpu.h"

static int make_current(ga_gpu *gpu) {
    ga_cu_context current = NULL;
    int result = ga_driver.cuCtxGetCurrent(&current);
    if (result != GA_CUDA_SUCCESS || current == gpu->context) {
        return result;
    }
    result = ga_driver.cuCtxSetCurrent(gpu->context);
    gpu->displaced = current;
    /* To those libraries no context means the first GPU, so that one's may stay. */
    gpu->must_restore = result == GA_CUDA_SUCCESS && (current != NULL || gpu->index != 0);
    return result;
}

/* Garbage can be collected at any time. In the default mode, a free on any stream would spoil a
 * capture that is under way, such as PyTorch's. */
void ga_gpu_relax(ga_gpu *gpu) {
    if (!gpu->is_relaxed) {
        gpu->displaced_capture_mode = GA_CU_STREAM_CAPTURE_MODE_RELAXED;
        gpu->is_relaxed = ga_driver.cuThreadExchangeStreamCaptureMode(
                              &gpu->displaced_capture_mode) == GA_CUDA_SUCCESS;
    }
}

bool ga_gpu_try_activate(ga_gpu *gpu) {
    if (gpu->device.failure != NULL || make_current(gpu) != GA_CUDA_SUCCESS) {
        return false;
    }
    ga_gpu_relax(gpu);
    (void)ga_send_batch(&gpu->device);
    return true;
}

ga_status ga_gpu_activate(ga_gpu *gpu) {
    if (gpu->device.failure != NULL) {
        return GA_FAIL(GA_DEVICE_ERROR, "%s", gpu->device.failure);
    }
    GA_TRY(ga_check_driver(gpu, make_current(gpu), "cuCtxGetCurrent or cuCtxSetCurrent"));
    ga_status status = ga_check_driver(gpu, ga_send_batch(&gpu->device), "cuLaunchKernel");
    if (status != GA_OK) {
        ga_gpu_deactivate(gpu);
    }
    return status;
}

void ga_gpu_deactivate(ga_gpu *gpu) {
    if (gpu->is_relaxed) {
        gpu->is_relaxed = false;
        (void)ga_driver.cuThreadExchangeStreamCaptureMode(&gpu->displaced_capture_mode);
    }
    if (gpu->must_restore) {
        gpu->must_restore = false;
        /* This fails only if its owner has destroyed the context. Our own work is done. */
        (void)ga_driver.cuCtxSetCurrent(gpu->displaced);
    }
}

ga_status ga_gpu_reactivate(ga_gpu *gpu, ga_status status) {
    status = status == GA_OK ? ga_gpu_activate(gpu) : status;
    if (status != GA_OK) {
        /* For the caller's clean-up. */
        (void)ga_gpu_try_activate(gpu);
    }
    return status;
}

ga_status ga_gpu_yield(ga_gpu *gpu) {
    ga_gpu_deactivate(gpu);
    return ga_gpu_reactivate(gpu, ga_device_yield(&gpu->device));
}

ga_status ga_gpu_ensure_stream(ga_gpu *gpu, ga_cu_stream *stream, unsigned flags) {
    if (*stream == NULL) {
        ga_cu_stream created = NULL;
        GA_TRY(GA_DRIVER(gpu, cuStreamCreate, &created, flags));
        *stream = created;
    }
    return GA_OK;
}

ga_status ga_gpu_ensure_event(ga_gpu *gpu, ga_cu_event *event, unsigned flags) {
    if (*event == NULL) {
        ga_cu_event created = NULL;
        GA_TRY(GA_DRIVER(gpu, cuEventCreate, &created, flags));
        *event = created;
    }
    return GA_OK;
}
