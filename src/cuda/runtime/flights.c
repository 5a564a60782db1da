/* Copies of pinned memory that run beside the GPU's stream, on a stream for each direction. A
 * flight *claims* its buffer: the first task that would race with it, or the buffer's release,
 * makes the GPU's stream wait for its event. */
#include "core/tasks.h"
#include "cuda/runtime/gpu.h"

static ga_flight *first_place(ga_gpu *gpu) {
    return gpu->flights.places;
}

static const ga_flight *end_of_places(const ga_gpu *gpu) {
    return gpu->flights.places + GA_MAX_FLIGHTS;
}

static ga_status prepare(ga_gpu *gpu) {
    ga_flights *flights = &gpu->flights;
    for (int round = 0; round < GA_UPLOAD_LEAD; round++) {
        GA_TRY(ga_gpu_ensure_event(gpu, &flights->rounds[round], GA_CU_EVENT_DISABLE_TIMING));
    }
    GA_TRY(ga_gpu_ensure_event(gpu, &flights->handoff, GA_CU_EVENT_DISABLE_TIMING));
    GA_TRY(ga_gpu_ensure_stream(gpu, &flights->uploads, GA_CU_STREAM_NON_BLOCKING));
    return ga_gpu_ensure_stream(gpu, &flights->downloads, GA_CU_STREAM_NON_BLOCKING);
}

/* Later downloads wait for what a stream has now. Returns the driver's code. */
static int hand_to_downloads(const ga_gpu *gpu, ga_cu_stream earlier) {
    const ga_flights *flights = &gpu->flights;
    int result = ga_driver.cuEventRecord(flights->handoff, earlier);
    return result == GA_CUDA_SUCCESS
               ? ga_driver.cuStreamWaitEvent(flights->downloads, flights->handoff, 0)
               : result;
}

static ga_status order_downloads_after(ga_gpu *gpu, ga_cu_stream earlier) {
    return ga_check_driver(gpu, hand_to_downloads(gpu, earlier),
                           "cuEventRecord or cuStreamWaitEvent");
}

/* ---- Ending ---- */

ga_status ga_gpu_collect_flights(ga_gpu *gpu) {
    for (ga_flight *flight = first_place(gpu); flight < end_of_places(gpu); flight++) {
        bool has_ended = false;
        if (flight->block != NULL) {
            GA_TRY(ga_check_query(gpu, ga_driver.cuEventQuery(flight->ended), "cuEventQuery",
                                  &has_ended));
        }
        if (has_ended) {
            ga_release_pinned(flight->block);
            *flight = (ga_flight){.ended = flight->ended};
            gpu->device.flight_count--;
        }
    }
    return GA_OK;
}

static ga_status await_flight(ga_gpu *gpu, const ga_flight *flight) {
    GA_TRY(ga_gpu_wait_for_event(gpu, flight->ended));
    return ga_gpu_collect_flights(gpu);
}

static ga_status await_streams(ga_gpu *gpu) {
    GA_TRY(ga_gpu_wait_for_stream(gpu, gpu->flights.uploads));
    GA_TRY(ga_gpu_wait_for_stream(gpu, gpu->flights.downloads));
    return ga_gpu_collect_flights(gpu);
}

/* Events and frees may be left on the streams after the last flight. */
static ga_status finish(ga_device *device) {
    ga_gpu *gpu = ga_gpu_of(device);
    return gpu->flights.downloads == NULL ? GA_OK : GA_ON_GPU(gpu, await_streams(gpu));
}

int ga_gpu_drain_flights(const ga_gpu *gpu) {
    if (gpu->flights.downloads == NULL) {
        return GA_CUDA_SUCCESS;
    }
    int result = ga_driver.cuStreamSynchronize(gpu->flights.uploads);
    return result == GA_CUDA_SUCCESS ? ga_driver.cuStreamSynchronize(gpu->flights.downloads)
                                     : result;
}

ga_status ga_gpu_query_flights(ga_gpu *gpu, bool *are_done) {
    int result = GA_CUDA_SUCCESS;
    if (gpu->flights.downloads != NULL) {
        result = ga_driver.cuStreamQuery(gpu->flights.uploads);
        result =
            result == GA_CUDA_SUCCESS ? ga_driver.cuStreamQuery(gpu->flights.downloads) : result;
    }
    return ga_check_query(gpu, result, "cuStreamQuery", are_done);
}

ga_status ga_gpu_gather_streams(ga_gpu *gpu, ga_cu_stream *stream) {
    bool are_done = true;
    GA_TRY(ga_gpu_query_flights(gpu, &are_done));
    *stream = are_done ? gpu->stream : gpu->flights.downloads;
    GA_TRY(are_done ? GA_OK : order_downloads_after(gpu, gpu->stream));
    return are_done ? GA_OK : order_downloads_after(gpu, gpu->flights.uploads);
}

/* ---- Starting ---- */

/* The pool hands the uploads' stream only memory whose free it follows, or that is idle. So uploads
 * that ran far ahead of the kernels would each take new memory. */
static ga_status limit_lead(ga_gpu *gpu) {
    ga_flights *flights = &gpu->flights;
    /* An upload's own allocation and copy count as a task each. */
    if (gpu->device.tasks_given > flights->tasks_at_upload + 2) {
        ga_cu_event newest = flights->rounds[flights->round_count % GA_UPLOAD_LEAD];
        ga_cu_event oldest = flights->rounds[(flights->round_count + 1) % GA_UPLOAD_LEAD];
        GA_TRY(GA_DRIVER(gpu, cuEventRecord, newest, gpu->stream));
        GA_TRY(GA_DRIVER(gpu, cuStreamWaitEvent, flights->uploads, oldest, 0));
        flights->round_count++;
    }
    flights->tasks_at_upload = gpu->device.tasks_given;
    return GA_OK;
}

static ga_status allocate_for_upload(ga_gpu *gpu, int64_t bytes, int64_t *address) {
    GA_TRY(prepare(gpu));
    GA_TRY(limit_lead(gpu));
    return ga_gpu_allocate_on(gpu, gpu->flights.uploads, bytes, address);
}

static ga_status allocate(ga_device *device, int64_t bytes, int64_t *address) {
    ga_gpu *gpu = ga_gpu_of(device);
    return GA_ON_GPU(gpu, allocate_for_upload(gpu, bytes, address));
}

static ga_status find_place(ga_gpu *gpu, ga_flight **place) {
    GA_TRY(ga_gpu_collect_flights(gpu));
    while (gpu->device.flight_count == GA_MAX_FLIGHTS) {
        const ga_flight *oldest = first_place(gpu);
        for (ga_flight *flight = first_place(gpu); flight < end_of_places(gpu); flight++) {
            oldest = flight->number < oldest->number ? flight : oldest;
        }
        GA_TRY(await_flight(gpu, oldest));
    }
    for (*place = first_place(gpu); (*place)->block != NULL; (*place)++) {
    }
    return ga_gpu_ensure_event(gpu, &(*place)->ended, GA_CU_EVENT_DISABLE_TIMING);
}

static ga_status queue_copy(ga_gpu *gpu, const ga_task *task, ga_cu_stream stream) {
    ga_cu_address address = (ga_cu_address)task->address;
    size_t bytes = (size_t)task->bytes;
    if (task->kind == GA_UPLOAD_TASK) {
        return GA_DRIVER(gpu, cuMemcpyHtoDAsync_v2, address, task->host, bytes, stream);
    }
    GA_TRY(order_downloads_after(gpu, gpu->stream));
    return GA_DRIVER(gpu, cuMemcpyDtoHAsync_v2, task->host, address, bytes, stream);
}

static ga_status take_off(ga_gpu *gpu, const ga_task *task) {
    ga_flight *flight = NULL;
    GA_TRY(prepare(gpu));
    GA_TRY(find_place(gpu, &flight));
    bool is_upload = task->kind == GA_UPLOAD_TASK;
    ga_cu_stream stream = is_upload ? gpu->flights.uploads : gpu->flights.downloads;
    GA_TRY(queue_copy(gpu, task, stream));
    GA_TRY(GA_DRIVER(gpu, cuEventRecord, flight->ended, stream));
    *flight = (ga_flight){
        .block = ga_find_pinned(task->host, task->bytes),
        .ended = flight->ended,
        .number = gpu->device.tasks_given,
        .is_upload = is_upload,
        .host = task->host,
        .bytes = task->bytes,
        .claim = task->claim.address,
        .claim_bytes = task->claim.bytes,
    };
    ga_retain_pinned(flight->block);
    gpu->device.flight_count++;
    return GA_OK;
}

static ga_status start(ga_device *device, const ga_task *task) {
    ga_gpu *gpu = ga_gpu_of(device);
    ga_status status = GA_ON_GPU(gpu, take_off(gpu, task));
    /* No event stands for what may have been queued: the allocation, or the copy itself. */
    if (status != GA_OK && ga_gpu_try_activate(gpu)) {
        (void)GA_UNLOCKED(ga_gpu_drain_flights(gpu));
        ga_gpu_deactivate(gpu);
    }
    return status;
}

/* ---- Keeping clear of them ---- */

static ga_status follow(ga_device *device, const ga_task *task) {
    ga_gpu *gpu = ga_gpu_of(device);
    for (ga_flight *flight = first_place(gpu); flight < end_of_places(gpu); flight++) {
        if (flight->claim != 0 &&
            ga_task_touches(task, flight->claim, flight->claim_bytes, flight->is_upload)) {
            GA_TRY(
                GA_ON_GPU(gpu, GA_DRIVER(gpu, cuStreamWaitEvent, gpu->stream, flight->ended, 0)));
            flight->claim = 0;
        }
    }
    return GA_OK;
}

static bool is_claimed(ga_gpu *gpu, int64_t address) {
    for (ga_flight *flight = first_place(gpu); flight < end_of_places(gpu); flight++) {
        if (flight->claim == address) {
            return true;
        }
    }
    return false;
}

static bool end_claims(ga_gpu *gpu, int64_t address) {
    bool is_leaving = false;
    bool is_safe = true;
    for (ga_flight *flight = first_place(gpu); flight < end_of_places(gpu); flight++) {
        if (flight->claim != address) {
            continue;
        }
        flight->claim = 0;
        /* Behind its download, a free delays no kernel. */
        is_leaving =
            is_leaving || (!flight->is_upload && gpu->pool != NULL && gpu->batch.count == 0 &&
                           hand_to_downloads(gpu, gpu->stream) == GA_CUDA_SUCCESS);
        is_safe &= is_leaving ||
                   ga_driver.cuStreamWaitEvent(gpu->stream, flight->ended, 0) == GA_CUDA_SUCCESS ||
                   ga_driver.cuEventSynchronize(flight->ended) == GA_CUDA_SUCCESS;
    }
    if (is_leaving) {
        (void)ga_driver.cuMemFreeAsync((ga_cu_address)address, gpu->flights.downloads);
    }
    return is_safe && !is_leaving;
}

bool ga_gpu_end_claims(ga_gpu *gpu, int64_t address) {
    if (!is_claimed(gpu, address)) {
        return true;
    }
    bool is_ours = ga_gpu_try_activate(gpu) && end_claims(gpu, address);
    ga_gpu_deactivate(gpu);
    return is_ours;
}

static bool races(const ga_flight *flight, const char *host, int64_t bytes, bool is_write) {
    return flight->block != NULL && (is_write || !flight->is_upload) &&
           (uintptr_t)host < (uintptr_t)flight->host + (uintptr_t)flight->bytes &&
           (uintptr_t)flight->host < (uintptr_t)host + (uintptr_t)bytes;
}

static ga_status enter_and_await(ga_gpu *gpu, const ga_flight *flight) {
    GA_RETURN_ENTERED(&gpu->device, GA_ON_GPU(gpu, await_flight(gpu, flight)));
}

ga_status ga_cuda_await_host_memory(const void *host, int64_t bytes, bool is_write) {
    for (int id = 0; id < ga_device_count; id++) {
        ga_device *device = ga_devices[id];
        if (device->flight_count == 0 || !ga_is_cuda(device) || device->failure != NULL) {
            continue;
        }
        ga_gpu *gpu = ga_gpu_of(device);
        for (ga_flight *flight = first_place(gpu); flight < end_of_places(gpu); flight++) {
            if (races(flight, host, bytes, is_write)) {
                GA_TRY(enter_and_await(gpu, flight));
            }
        }
    }
    return GA_OK;
}

const ga_flight_backend ga_cuda_flights = {
    .allocate = allocate,
    .start = start,
    .follow = follow,
    .finish = finish,
};
