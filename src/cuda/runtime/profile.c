/* Timing queued work with a pair of events on the GPU's stream. */
#include "cuda/runtime/profile.h"

#include "cuda/runtime/gpu.h"

static ga_status record_start(ga_gpu *gpu, ga_timer *timer) {
    GA_TRY(ga_gpu_ensure_event(gpu, &timer->start, 0));
    GA_TRY(ga_gpu_ensure_event(gpu, &timer->end, 0));
    return GA_DRIVER(gpu, cuEventRecord, timer->start, gpu->stream);
}

static ga_status start_timer(ga_device *device, ga_timer *timer) {
    ga_gpu *gpu = ga_gpu_of(device);
    return GA_ON_GPU(gpu, record_start(gpu, timer));
}

static void stop_timer(ga_device *device, ga_timer *timer) {
    ga_gpu *gpu = ga_gpu_of(device);
    if (ga_gpu_try_activate(gpu)) {
        (void)ga_driver.cuEventRecord(timer->end, gpu->stream);
        ga_gpu_deactivate(gpu);
    }
}

static ga_status read_timer(ga_device *device, const ga_timer *timer, double *seconds) {
    ga_gpu *gpu = ga_gpu_of(device);
    float milliseconds = 0;
    ga_status status =
        GA_ON_GPU(gpu, GA_DRIVER(gpu, cuEventElapsedTime, &milliseconds, timer->start, timer->end));
    *seconds = milliseconds / 1e3;
    return status;
}

static void destroy_timer(ga_device *device, ga_timer *timer) {
    ga_gpu *gpu = ga_gpu_of(device);
    if (timer->start != NULL && ga_gpu_try_activate(gpu)) {
        (void)ga_driver.cuEventDestroy_v2(timer->start);
        if (timer->end != NULL) {
            (void)ga_driver.cuEventDestroy_v2(timer->end);
        }
        ga_gpu_deactivate(gpu);
    }
}

const ga_timer_backend ga_cuda_timers = {
    .start = start_timer,
    .stop = stop_timer,
    .read = read_timer,
    .destroy = destroy_timer,
};
