/* An open GPU, and what the files of the runtime share. Unless a comment says otherwise, a function
 * needs the host's lock, and its GPU entered and activated. */
#ifndef GA_CUDA_GPU_H
#define GA_CUDA_GPU_H

#include <time.h>

#include "cuda/runtime/batch.h"
#include "cuda/runtime/compiler.h"
#include "cuda/runtime/libraries.h"
#include "cuda/runtime/runtime.h"

#define GA_KIB ((int64_t)1 << 10)
#define GA_MIB ((int64_t)1 << 20)

#define GA_RING_SEGMENTS 4
#define GA_MAX_LANES 16

/* Pinned memory that small copies take in turn. */
typedef struct {
    char *memory;
    ga_cu_event released[GA_RING_SEGMENTS]; /* each follows the last copy through its segment */
    int64_t turn;                           /* how many segments have been left behind */
    int64_t used;                           /* bytes of the current one */
} ga_ring;

#define GA_SPARE_SIZES 61
#define GA_SPARES_OF_A_SIZE 8

/* Blocks of one size that were freed, and are handed out again without asking the driver. */
typedef struct {
    int64_t bytes;
    int count;
    int64_t addresses[GA_SPARES_OF_A_SIZE];
} ga_spare_blocks;

/* What one thread needs for its share of a large copy. Idle between slabs. */
typedef struct {
    ga_cu_stream stream;
    ga_cu_event copied[2];
    char *buffers; /* two, pinned */
    int64_t buffer_bytes;
} ga_lane;

#define GA_MAX_FLIGHTS 16
#define GA_UPLOAD_LEAD 3

/* A place for one copy that runs beside the GPU's stream. */
typedef struct {
    struct ga_pinned_block *block; /* NULL while the place is free */
    ga_cu_event ended;             /* kept for the next, so that a waiting thread never loses it */
    int64_t number;                /* a later flight's is larger */
    bool is_upload;
    const char *host;
    int64_t bytes;
    int64_t claim; /* the buffer's address, or 0 once the GPU's stream need not wait for it */
    int64_t claim_bytes;
} ga_flight;

typedef struct {
    ga_cu_stream uploads;
    ga_cu_stream downloads; /* NULL until all the handles here exist, but for the flights' */
    ga_cu_event handoff;    /* recorded only to be waited for at once */
    /* Where the GPU's stream stood at the latest uploads that had other tasks between them. */
    ga_cu_event rounds[GA_UPLOAD_LEAD];
    int64_t round_count;
    int64_t tasks_at_upload;
    ga_flight places[GA_MAX_FLIGHTS];
} ga_flights;

typedef struct {
    ga_device device;
    int index;
    ga_cuda_properties properties;
    char failure[320]; /* the text behind device.failure */

    ga_cu_context context;
    ga_cu_context displaced; /* the context to put back, if must_restore */
    bool must_restore;
    int displaced_capture_mode; /* the thread's mode to put back, if is_relaxed */
    bool is_relaxed;
    ga_cu_stream stream;
    /* Where routines and products queue their work: `stream`, or else `capture_stream` while one
     * is being captured. Allocations and frees never go there. */
    ga_cu_stream routine_stream;
    ga_cu_stream capture_stream;
    bool shares_memory; /* with another library, now or earlier */

    ga_cu_pool pool; /* NULL where the driver has none */
    uint64_t
        roomy_pool_bytes; /* the pool's size when the GPU was last seen not to be nearly full */
    int64_t scratch;
    int64_t scratch_bytes;
    int64_t counters;

    ga_spare_blocks spares[GA_SPARE_SIZES];
    int64_t spare_bytes;

    char *mailbox;
    ga_ring ring;
    ga_lane lanes[GA_MAX_LANES];
    ga_flights flights;
    uint64_t peers_met; /* a bit for each GPU that has been offered access to the pool */

    ga_compiler compiler;
    int64_t misses; /* launches that had no kernel of their own */
    int misses_of_all_ops;
    int64_t general_work_until; /* by ga_microseconds, as estimated */

    ga_cublas_handle blas;
    ga_cu_stream blas_stream; /* NULL unless the handle has both it and the workspace */
    int64_t blas_workspace;

    ga_batch batch;
} ga_gpu;

static inline ga_gpu *ga_gpu_of(ga_device *device) {
    return (ga_gpu *)device;
}

static inline bool ga_is_hopper(ga_device *device) {
    return ga_architecture(&ga_gpu_of(device)->properties) == GA_HOPPER;
}

static inline bool ga_gpu_is_capturing(const ga_gpu *gpu) {
    return gpu->routine_stream != gpu->stream;
}

static inline int64_t ga_microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/* ---- errors.c ---- */

/* Records a failed driver call, and marks the GPU if the fault is fatal. `gpu` may be NULL. */
void ga_record_driver_error(ga_gpu *gpu, int result, const char *call);

/* For a library's call that has failed: it reports an earlier fatal fault as a failure of its own.
 */
ga_status ga_check_earlier_fault(ga_gpu *gpu, const char *call);

static inline ga_status ga_check_driver(ga_gpu *gpu, int result, const char *call) {
    if (result == GA_CUDA_SUCCESS) {
        return GA_OK;
    }
    ga_record_driver_error(gpu, result, call);
    return result == GA_CUDA_ERROR_OUT_OF_MEMORY ? GA_MEMORY_ERROR : GA_DEVICE_ERROR;
}

/* Calls the driver, and yields a status. */
#define GA_DRIVER(gpu, function, ...)                                                              \
    ga_check_driver((gpu), ga_driver.function(__VA_ARGS__), #function)
#define GA_DRIVER_UNLOCKED(gpu, function, ...)                                                     \
    ga_check_driver((gpu), GA_UNLOCKED(ga_driver.function(__VA_ARGS__)), #function)

/* ---- context.c ---- */

/* Makes the GPU's context current in this thread, and sends the launches that are held. Activations
 * do not nest. Both refuse a GPU that has failed. The first is for cleaning up: it relaxes, records
 * no error, and succeeds even if the driver refuses those launches. */
bool ga_gpu_try_activate(ga_gpu *gpu);
ga_status ga_gpu_activate(ga_gpu *gpu);

/* Until deactivation, lets the thread make and free things while another library captures a graph.
 */
void ga_gpu_relax(ga_gpu *gpu);

/* Puts back whatever activation displaced. Harmless if there is nothing. */
void ga_gpu_deactivate(ga_gpu *gpu);

/* Follows a call that had to be made with the GPU deactivated, and passes its failure on. */
ga_status ga_gpu_reactivate(ga_gpu *gpu, ga_status status);

/* ga_device_yield. Afterwards all of the GPU's state may have changed. */
ga_status ga_gpu_yield(ga_gpu *gpu);

/* Each creates its object, unless the handle is set already. */
ga_status ga_gpu_ensure_stream(ga_gpu *gpu, ga_cu_stream *stream, unsigned flags);
ga_status ga_gpu_ensure_event(ga_gpu *gpu, ga_cu_event *event, unsigned flags);

/* Yields the status of a call made with the GPU activated. If memory ran out, the pool may be
 * holding it, so the call is made once more after that has been given back. */
#define GA_ON_GPU(gpu, call)                                                                       \
    __extension__({                                                                                \
        ga_status on_gpu = ga_gpu_activate(gpu);                                                   \
        if (on_gpu == GA_OK) {                                                                     \
            on_gpu = (call);                                                                       \
            if (on_gpu == GA_MEMORY_ERROR) {                                                       \
                on_gpu = ga_gpu_reclaim(gpu);                                                      \
                on_gpu = on_gpu == GA_OK ? (call) : on_gpu;                                        \
            }                                                                                      \
            ga_gpu_deactivate(gpu);                                                                \
        }                                                                                          \
        on_gpu;                                                                                    \
    })

/* ---- memory.c ---- */

ga_status ga_gpu_create_pool(ga_gpu *gpu, int handle);

/* Memory outside the pool, aligned to 256 bytes, for what lives as long as the process. */
ga_status ga_gpu_allocate_unpooled(ga_gpu *gpu, int64_t bytes, int64_t *address);

/* Memory of the pool, if there is one, for work that follows on this stream. */
ga_status ga_gpu_allocate_on(ga_gpu *gpu, ga_cu_stream stream, int64_t bytes, int64_t *address);

/* Whether the driver has so little memory left that a library may fail to start or to load a
 * kernel. The libraries report that as almost any kind of failure. */
bool ga_gpu_is_nearly_full(void);

/* Waits for the GPU, without yielding, and returns the pool's spare memory to the driver. */
ga_status ga_gpu_reclaim(ga_gpu *gpu);

/* Reclaims if the pool has left the GPU nearly full. For a library's call that cannot be repeated.
 */
ga_status ga_gpu_make_room(ga_gpu *gpu);

/* ---- blas.c ---- */

/* Creates gpu->blas, unless it exists, and sets it to the routine stream. cuBLAS must be loaded. */
ga_status ga_gpu_ensure_blas(ga_gpu *gpu);

/* Loads cuBLAS and creates gpu->blas, unless that exists. The GPU must not be activated. */
ga_status ga_cuda_prepare_blas(ga_device *device);

ga_status ga_check_cublas(ga_gpu *gpu, int result, const char *call);

/* ---- split_product.c ---- */

/* For a product that has its workspace. The GPU must not be activated. */
ga_status ga_multiply_by_parts(ga_gpu *gpu, const ga_product *product);

/* ---- sharing.c ---- */

/* Makes the work queued on `later` from now on wait for that queued on `earlier` so far. */
ga_status ga_gpu_order_streams(ga_gpu *gpu, ga_cu_stream earlier, ga_cu_stream later);

/* ---- wait.c ---- */

/* Blocks until the work queued so far is done, but for flights. All three may yield. */
ga_status ga_gpu_wait(ga_gpu *gpu);
ga_status ga_gpu_wait_for_stream(ga_gpu *gpu, ga_cu_stream stream);
ga_status ga_gpu_wait_for_event(ga_gpu *gpu, ga_cu_event event);

/* Takes the driver's answer to a query. */
ga_status ga_check_query(ga_gpu *gpu, int result, const char *call, bool *is_done);

/* ---- flights.c ---- */

/* Frees the places of the flights that have ended. */
ga_status ga_gpu_collect_flights(ga_gpu *gpu);

/* Whether the streams of flights have nothing left to do. */
ga_status ga_gpu_query_flights(ga_gpu *gpu, bool *are_done);

/* A stream on which what comes next follows all work and all flights, and delays no kernel. */
ga_status ga_gpu_gather_streams(ga_gpu *gpu, ga_cu_stream *stream);

/* Waits for those streams without yielding, and returns the driver's code. Needs no lock. */
int ga_gpu_drain_flights(const ga_gpu *gpu);

/* Comes before a buffer's release, with the GPU not activated. False if a flight has taken that
 * over, or the buffer must be lost. */
bool ga_gpu_end_claims(ga_gpu *gpu, int64_t address);

/* ---- pinned.c ---- */

/* The block that holds all these bytes, or NULL. The first two need only the host's lock. */
struct ga_pinned_block *ga_find_pinned(const void *host, int64_t bytes);
void ga_retain_pinned(struct ga_pinned_block *block);

/* Frees the blocks that nothing refers to, which waits for the GPU. */
void ga_gpu_trim_pinned(void);

/* ---- staging.c ---- */

typedef struct {
    char *host; /* an upload only reads it */
    int64_t address;
    int64_t bytes;
    bool is_upload;
} ga_transfer;

/* Waits for the queued work, and then copies until the transfer is complete. May yield. */
ga_status ga_gpu_stage(ga_gpu *gpu, const ga_transfer *transfer);

/* ---- The back end's table. These activate the GPU by themselves. ---- */

ga_status ga_cuda_allocate(ga_device *device, int64_t bytes, int64_t *address);
void ga_cuda_release(ga_device *device, int64_t address, int64_t bytes);
ga_status ga_cuda_trim(ga_device *device);
ga_status ga_cuda_free_bytes(ga_device *device, int64_t *bytes);
ga_status ga_cuda_upload(ga_device *device, int64_t address, const void *host, int64_t bytes);
ga_status ga_cuda_upload_rows(ga_device *device, int64_t address, ga_host_rows *rows,
                              int64_t bytes);
ga_status ga_cuda_scan(struct ga_routine_call *call, const void *unused);
ga_status ga_cuda_compact(struct ga_routine_call *call, const void *unused);
ga_status ga_cuda_download(ga_device *device, void *host, int64_t address, int64_t bytes);
char *ga_cuda_mailbox(ga_device *device);
ga_status ga_cuda_multiply(ga_device *device, const ga_product *product);
int64_t ga_cuda_product_workspace(ga_device *device, const ga_product *product);
ga_status ga_cuda_wait(ga_device *device);
ga_status ga_cuda_wait_for_mail(ga_device *device, const uint64_t *word);
ga_status ga_cuda_copy_to_peer(ga_device *device, int64_t address, int64_t bytes, ga_device *peer,
                               int64_t peer_address);
extern const struct ga_task_backend ga_cuda_tasks;
extern const struct ga_flight_backend ga_cuda_flights;

#endif
