/* Waits for the GPU by polling, since the driver's own waits cannot be interrupted. A wait spins at
 * first, for the lowest latency, and sleeps once a late wake-up no longer matters. */
#include "core/accounts.h"
#include "cuda/runtime/gpu.h"

/* All in microseconds. Retaking the host's lock from a busy thread costs milliseconds, so the
 * shortest waits keep it. */
#define LOCKED_SPIN 50
#define MAIL_SPIN 30
#define SLICE 20000
#define LONGEST_NAP 1000

/* A nap lasts this fraction of the time waited so far. */
#define NAP_DIVISOR 256

/* cuStreamQuery or cuEventQuery. */
typedef int query(void *handle);

static int spin_until(query *ask, void *handle, int64_t deadline) {
    int result;
    do {
        result = ask(handle);
    } while (result == GA_CUDA_ERROR_NOT_READY && ga_microseconds() < deadline);
    return result;
}

static int spin(query *ask, void *handle, int64_t start) {
    int result = spin_until(ask, handle, start + LOCKED_SPIN);
    return result == GA_CUDA_ERROR_NOT_READY ? GA_UNLOCKED(spin_until(ask, handle, start + SLICE))
                                             : result;
}

static int sleep_on_event(ga_cu_event event, int64_t start) {
    int64_t now = ga_microseconds();
    int64_t nap = (now - start) / NAP_DIVISOR;
    const struct timespec pause = {.tv_nsec = 1000 * (nap < LONGEST_NAP ? nap : LONGEST_NAP)};
    int result = ga_driver.cuEventQuery(event);
    while (result == GA_CUDA_ERROR_NOT_READY && ga_microseconds() < now + SLICE) {
        nanosleep(&pause, NULL);
        result = ga_driver.cuEventQuery(event);
    }
    return result;
}

static ga_status sleep_and_yield(ga_gpu *gpu, ga_cu_event event, int64_t start) {
    int result;
    do {
        GA_TRY(ga_gpu_yield(gpu));
        result = GA_UNLOCKED(sleep_on_event(event, start));
    } while (result == GA_CUDA_ERROR_NOT_READY);
    return ga_check_driver(gpu, result, "cuEventQuery");
}

ga_status ga_gpu_wait_for_event(ga_gpu *gpu, ga_cu_event event) {
    int64_t start = ga_microseconds();
    int result = spin(ga_driver.cuEventQuery, event, start);
    return result == GA_CUDA_ERROR_NOT_READY ? sleep_and_yield(gpu, event, start)
                                             : ga_check_driver(gpu, result, "cuEventQuery");
}

ga_status ga_gpu_wait_for_stream(ga_gpu *gpu, ga_cu_stream stream) {
    int64_t start = ga_microseconds();
    int result = spin(ga_driver.cuStreamQuery, stream, start);
    if (result != GA_CUDA_ERROR_NOT_READY) {
        return ga_check_driver(gpu, result, "cuStreamQuery");
    }

    /* Other threads may queue more work at each yield, so an event marks where ours ends. */
    ga_cu_event event = NULL;
    GA_TRY(ga_gpu_ensure_event(gpu, &event, GA_CU_EVENT_DISABLE_TIMING));
    ga_status status = GA_DRIVER(gpu, cuEventRecord, event, stream);
    status = status == GA_OK ? sleep_and_yield(gpu, event, start) : status;
    if (gpu->device.failure == NULL) {
        (void)ga_driver.cuEventDestroy_v2(event);
    }
    return status;
}

ga_status ga_gpu_wait(ga_gpu *gpu) {
    gpu->batch.launches_since_wait = 0;
    /* An idle stream does not wait for the legacy one, which may be writing to shared memory. */
    if (gpu->shares_memory) {
        GA_TRY(ga_gpu_order_streams(gpu, NULL, gpu->stream));
    }
    return ga_gpu_wait_for_stream(gpu, gpu->stream);
}

ga_status ga_check_query(ga_gpu *gpu, int result, const char *call, bool *is_done) {
    *is_done = result == GA_CUDA_SUCCESS;
    return result == GA_CUDA_ERROR_NOT_READY ? GA_OK : ga_check_driver(gpu, result, call);
}

static bool spin_on_mail(const uint64_t *word) {
    int64_t deadline = ga_microseconds() + MAIL_SPIN;
    while (__atomic_load_n(word, __ATOMIC_ACQUIRE) == GA_NO_MAIL) {
        if (ga_microseconds() >= deadline) {
            return false;
        }
    }
    return true;
}

static ga_status wait_for_mail(ga_gpu *gpu, const uint64_t *word) {
    gpu->batch.launches_since_wait = 0;
    /* Under WSL, a launch may lie in the driver until someone asks about it. */
    int result = ga_driver.cuStreamQuery(gpu->stream);
    if (result != GA_CUDA_ERROR_NOT_READY) {
        return ga_check_driver(gpu, result, "cuStreamQuery");
    }
    return spin_on_mail(word) ? GA_OK : ga_gpu_wait(gpu);
}

/* With shared memory, the caller may rely on the end of all work, the legacy stream's too. */
ga_status ga_cuda_wait_for_mail(ga_device *device, const uint64_t *word) {
    ga_gpu *gpu = ga_gpu_of(device);
    bool waits_for_all = word == NULL || gpu->shares_memory;
    ga_activity outer = ga_begin_activity(GA_ON_DEVICE, 0);
    ga_status status = GA_ON_GPU(gpu, waits_for_all ? ga_gpu_wait(gpu) : wait_for_mail(gpu, word));
    ga_end_activity(outer);
    return status;
}

ga_status ga_cuda_wait(ga_device *device) {
    return ga_cuda_wait_for_mail(device, NULL);
}
