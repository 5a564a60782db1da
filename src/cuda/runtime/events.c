/* Points in a GPU's work, for the host or another GPU to wait for, and the time between two. */
#include "cuda/runtime/gpu.h"

static ga_status record(ga_gpu *gpu, ga_cuda_event *event, ga_event_kind kind) {
    ga_cu_stream stream = gpu->stream;
    unsigned flags = kind == GA_TIMING_EVENT ? 0 : GA_CU_EVENT_DISABLE_TIMING;
    GA_TRY(ga_gpu_ensure_event(gpu, &event->handle, flags));
    GA_TRY(kind == GA_ORDERING_EVENT ? GA_OK : ga_gpu_gather_streams(gpu, &stream));
    gpu->device.tasks_given++; /* so that the next wait covers it */
    return GA_DRIVER(gpu, cuEventRecord, event->handle, stream);
}

ga_status ga_cuda_record_event(ga_cuda_event *event, ga_event_kind kind) {
    ga_gpu *gpu = ga_gpu_of(event->device);
    GA_RETURN_ENTERED(event->device, GA_ON_GPU(gpu, record(gpu, event, kind)));
}

static ga_status query_event(ga_gpu *gpu, ga_cu_event event, bool *is_done) {
    return ga_check_query(gpu, ga_driver.cuEventQuery(event), "cuEventQuery", is_done);
}

ga_status ga_cuda_query_event(const ga_cuda_event *event, bool *is_done) {
    ga_gpu *gpu = ga_gpu_of(event->device);
    GA_RETURN_ENTERED(event->device, GA_ON_GPU(gpu, query_event(gpu, event->handle, is_done)));
}

ga_status ga_cuda_wait_for_event(const ga_cuda_event *event) {
    ga_gpu *gpu = ga_gpu_of(event->device);
    GA_RETURN_ENTERED(event->device, GA_ON_GPU(gpu, ga_gpu_wait_for_event(gpu, event->handle)));
}

static ga_status query(ga_gpu *gpu, bool *is_done) {
    GA_TRY(ga_check_query(gpu, ga_driver.cuStreamQuery(gpu->stream), "cuStreamQuery", is_done));
    return *is_done ? ga_gpu_query_flights(gpu, is_done) : GA_OK;
}

ga_status ga_cuda_query(ga_device *device, bool *is_done) {
    ga_gpu *gpu = ga_gpu_of(device);
    GA_RETURN_ENTERED(device, GA_ON_GPU(gpu, query(gpu, is_done)));
}

static ga_status follow(ga_gpu *gpu, ga_cu_event event) {
    gpu->device.tasks_given++;
    return GA_DRIVER(gpu, cuStreamWaitEvent, gpu->stream, event, 0);
}

ga_status ga_cuda_follow_event(ga_device *device, const ga_cuda_event *event) {
    ga_gpu *gpu = ga_gpu_of(device);
    GA_RETURN_ENTERED(device, GA_ON_GPU(gpu, follow(gpu, event->handle)));
}

ga_status ga_cuda_elapsed(const ga_cuda_event *start, const ga_cuda_event *end,
                          float *milliseconds) {
    ga_gpu *gpu = ga_gpu_of(start->device);
    GA_RETURN_ENTERED(start->device, GA_ON_GPU(gpu, GA_DRIVER(gpu, cuEventElapsedTime, milliseconds,
                                                              start->handle, end->handle)));
}

static void destroy(void *event) {
    (void)ga_driver.cuEventDestroy_v2(event);
}

/* The driver keeps an event until it has happened. */
void ga_cuda_destroy_event(ga_cuda_event *event) {
    if (event->handle != NULL && ga_is_cuda(event->device) && event->device->failure == NULL) {
        ga_cuda_call_in_context(event->device, destroy, event->handle);
    }
    event->handle = NULL;
}
