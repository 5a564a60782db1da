/* Large copies. The bus is several times faster than one core's memcpy, so several threads share
 * the chunks of a copy. Each has a lane: a stream, and two pinned buffers so that it can work on
 * one while the other crosses the bus.
 *
 * A copy starts once the GPU's own stream has drained, and is complete when it returns. That orders
 * it after the allocation and every earlier kernel, and before later kernels and the free. It runs
 * in slabs of bounded time, between which the lanes are idle and the device is yielded. An
 * upload of rows leaves out the wait, so that it overlaps the kernels. */

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "cuda/runtime/gpu.h"

#define SMALL_CHUNK_BYTES GA_MIB
#define LARGE_CHUNK_BYTES (4 * GA_MIB)
#define LARGE_COPY_BYTES (64 * GA_MIB)
#define SLAB_MICROSECONDS 50000

typedef struct {
    const ga_transfer *transfer;
    const ga_host_rows *rows; /* what an upload reads */
    _Atomic int read_error;
    ga_cu_context context;
    int64_t chunk_bytes;
    /* Where the next chunk starts. It begins at or below 0, so that chunks are aligned in host
     * memory and two threads seldom fault in the same huge page. */
    _Atomic int64_t cursor;
    int64_t deadline; /* of the current slab */
} copy_job;

typedef struct {
    int64_t offset;
    size_t bytes;
} chunk;

typedef struct {
    copy_job *job;
    const ga_lane *lane;
    int chunks_taken;
    int result; /* of the first call that failed */
    const char *failed_call;
    pthread_t thread;
} worker;

static bool note(worker *self, int result, const char *call) {
    if (self->result == GA_CUDA_SUCCESS) {
        self->result = result;
        self->failed_call = call;
    }
    return self->result == GA_CUDA_SUCCESS;
}

/* Calls the driver, and tells whether all of this worker's calls have succeeded. */
#define WORKER_CALL(self, function, ...) note((self), ga_driver.function(__VA_ARGS__), #function)

/* The first chunk ignores the deadline, so that every slab makes progress. */
static bool take_chunk(worker *self, chunk *taken) {
    copy_job *job = self->job;
    if (job->read_error != 0 || (self->chunks_taken > 0 && ga_microseconds() > job->deadline)) {
        return false;
    }
    int64_t start = atomic_fetch_add(&job->cursor, job->chunk_bytes);
    int64_t end = start + job->chunk_bytes;
    start = start < 0 ? 0 : start;
    end = end < job->transfer->bytes ? end : job->transfer->bytes;
    if (start >= end) {
        return false;
    }
    *taken = (chunk){start, (size_t)(end - start)};
    self->chunks_taken++;
    return true;
}

static char *buffer_of(const worker *self, int side) {
    return self->lane->buffers + side * self->lane->buffer_bytes;
}

static bool queue_copy(worker *self, chunk piece, char *host) {
    const ga_transfer *transfer = self->job->transfer;
    ga_cu_address address = (ga_cu_address)transfer->address + (ga_cu_address)piece.offset;
    ga_cu_stream stream = self->lane->stream;
    if (transfer->is_upload) {
        return WORKER_CALL(self, cuMemcpyHtoDAsync_v2, address, host, piece.bytes, stream);
    }
    return WORKER_CALL(self, cuMemcpyDtoHAsync_v2, host, address, piece.bytes, stream);
}

static bool queue_buffer(worker *self, chunk piece, int side) {
    return queue_copy(self, piece, buffer_of(self, side)) &&
           WORKER_CALL(self, cuEventRecord, self->lane->copied[side], self->lane->stream);
}

static bool await_buffer(worker *self, int side) {
    return WORKER_CALL(self, cuEventSynchronize, self->lane->copied[side]);
}

static bool read_chunk(worker *self, chunk piece, char *buffer) {
    int error = ga_read_rows(self->job->rows, piece.offset, (int64_t)piece.bytes, buffer);
    if (error != 0) {
        self->job->read_error = error;
    }
    return error == 0;
}

static void upload_chunks(worker *self) {
    chunk piece;
    for (int side = 0; take_chunk(self, &piece) && await_buffer(self, side); side ^= 1) {
        if (!read_chunk(self, piece, buffer_of(self, side)) || !queue_buffer(self, piece, side)) {
            return;
        }
    }
}

static void download_chunks(worker *self) {
    chunk pieces[2];
    bool queued = take_chunk(self, &pieces[0]) && queue_buffer(self, pieces[0], 0);
    for (int side = 0; queued; side ^= 1) {
        int other = side ^ 1;
        queued = take_chunk(self, &pieces[other]) && queue_buffer(self, pieces[other], other);
        if (!await_buffer(self, side)) {
            return;
        }
        memcpy(self->job->transfer->host + pieces[side].offset, buffer_of(self, side),
               pieces[side].bytes);
    }
}

/* Without pinned memory the driver stages each chunk itself, more slowly. */
static void copy_chunks_unpinned(worker *self) {
    chunk piece;
    bool going = true;
    while (going && take_chunk(self, &piece)) {
        going = queue_copy(self, piece, self->job->transfer->host + piece.offset);
    }
}

static void upload_rows_unpinned(worker *self) {
    char *buffer = malloc((size_t)self->job->chunk_bytes);
    if (buffer == NULL) {
        self->job->read_error = ENOMEM;
        return;
    }
    chunk piece;
    bool going = true;
    while (going && take_chunk(self, &piece)) {
        going = read_chunk(self, piece, buffer) && queue_copy(self, piece, buffer) &&
                WORKER_CALL(self, cuStreamSynchronize, self->lane->stream);
    }
    free(buffer);
}

static void work(worker *self) {
    bool is_pinned = self->lane->buffer_bytes >= self->job->chunk_bytes;
    if (!is_pinned && self->job->transfer->host == NULL) {
        upload_rows_unpinned(self);
    } else if (!is_pinned) {
        copy_chunks_unpinned(self);
    } else if (self->job->transfer->is_upload) {
        upload_chunks(self);
    } else {
        download_chunks(self);
    }
    WORKER_CALL(self, cuStreamSynchronize, self->lane->stream);
}

static void *work_in_thread(void *argument) {
    worker *self = argument;
    if (WORKER_CALL(self, cuCtxSetCurrent, self->job->context)) {
        work(self);
    }
    return NULL;
}

/* Gives a lane buffers of this size if the system allows; else it keeps those it has. */
static bool pin_buffers(ga_lane *lane, int64_t bytes) {
    if (lane->buffer_bytes >= bytes) {
        return true;
    }
    void *buffers = NULL;
    if (ga_driver.cuMemHostAlloc(&buffers, 2 * (size_t)bytes, 0) != GA_CUDA_SUCCESS) {
        return false;
    }
    if (lane->buffers != NULL) {
        (void)ga_driver.cuMemFreeHost(lane->buffers);
    }
    lane->buffers = buffers;
    lane->buffer_bytes = bytes;
    return true;
}

/* Runs without the host's lock. The calling thread is the first worker, so the copy goes on even if
 * no other can be started. Returns how many took part. */
static int run_workers(worker *workers, ga_lane *lanes, int wanted) {
    copy_job *job = workers[0].job;
    int pinned = 0;
    while (pinned < wanted && pin_buffers(&lanes[pinned], job->chunk_bytes)) {
        pinned++;
    }
    job->deadline = ga_microseconds() + SLAB_MICROSECONDS;
    int count = 1;
    while (count < pinned &&
           pthread_create(&workers[count].thread, NULL, work_in_thread, &workers[count]) == 0) {
        count++;
    }
    work(&workers[0]);
    for (int index = 1; index < count; index++) {
        pthread_join(workers[index].thread, NULL);
    }
    return count;
}

static ga_status copy_slab(ga_gpu *gpu, copy_job *job, int lane_count) {
    worker workers[GA_MAX_LANES];
    for (int index = 0; index < GA_MAX_LANES; index++) {
        workers[index] = (worker){.job = job, .lane = &gpu->lanes[index]};
    }
    void *token = ga_host.unlock();
    int count = run_workers(workers, gpu->lanes, lane_count);
    ga_host.lock(token);
    for (int index = 0; index < count; index++) {
        GA_TRY(ga_check_driver(gpu, workers[index].result, workers[index].failed_call));
    }
    return GA_OK;
}

/* One lane for each two chunks, so that a copy pins no more than about its own size. */
static int choose_lane_count(const copy_job *job) {
    int64_t count = job->transfer->bytes / (2 * job->chunk_bytes);
    if (count <= 1) {
        return 1;
    }
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0 && CPU_COUNT(&allowed) < count) {
        count = CPU_COUNT(&allowed);
    }
    return count < GA_MAX_LANES ? (int)count : GA_MAX_LANES;
}

static ga_status prepare_lane(ga_gpu *gpu, ga_lane *lane) {
    GA_TRY(ga_gpu_ensure_stream(gpu, &lane->stream, GA_CU_STREAM_NON_BLOCKING));
    GA_TRY(ga_gpu_ensure_event(gpu, &lane->copied[0], GA_CU_EVENT_DISABLE_TIMING));
    return ga_gpu_ensure_event(gpu, &lane->copied[1], GA_CU_EVENT_DISABLE_TIMING);
}

static ga_status copy_slabs(ga_gpu *gpu, copy_job *job) {
    const ga_transfer *transfer = job->transfer;
    job->context = gpu->context;
    job->chunk_bytes = transfer->bytes < LARGE_COPY_BYTES ? SMALL_CHUNK_BYTES : LARGE_CHUNK_BYTES;
    job->cursor = -(int64_t)((uintptr_t)transfer->host % (uintptr_t)job->chunk_bytes);
    int lane_count = choose_lane_count(job);
    for (int index = 0; index < lane_count; index++) {
        GA_TRY(prepare_lane(gpu, &gpu->lanes[index]));
    }
    GA_TRY(copy_slab(gpu, job, lane_count));
    while (job->cursor < transfer->bytes && job->read_error == 0) {
        GA_TRY(ga_gpu_yield(gpu));
        GA_TRY(copy_slab(gpu, job, lane_count));
    }
    return GA_OK;
}

ga_status ga_gpu_stage(ga_gpu *gpu, const ga_transfer *transfer) {
    ga_host_rows row = {
        .memory = transfer->host, .row_bytes = transfer->bytes, .pitch = transfer->bytes};
    copy_job job = {.transfer = transfer, .rows = &row};
    GA_TRY(ga_gpu_wait(gpu));
    return copy_slabs(gpu, &job);
}

ga_status ga_cuda_upload_rows(ga_device *device, int64_t address, ga_host_rows *rows,
                              int64_t bytes) {
    ga_gpu *gpu = ga_gpu_of(device);
    ga_transfer transfer = {.address = address, .bytes = bytes, .is_upload = true};
    copy_job job = {.transfer = &transfer, .rows = rows};
    ga_status status = GA_ON_GPU(gpu, copy_slabs(gpu, &job));
    rows->error = job.read_error;
    return status;
}
