/* Finding and opening GPUs. All need the host's lock, and may drop it for a while. */
#ifndef GA_CUDA_CUDA_H
#define GA_CUDA_CUDA_H

#include "core/engine.h"

typedef struct {
    int major;
    int minor;
} ga_version;

typedef struct {
    char name[256];
    int64_t total_bytes;
    ga_version capability;
    int multiprocessors;
} ga_cuda_properties;

/* The one compute capability whose own instructions some kernels use. */
#define GA_HOPPER 90

/* The compute capability as one number: 75 for 7.5. */
static inline int ga_architecture(const ga_cuda_properties *gpu) {
    return 10 * gpu->capability.major + gpu->capability.minor;
}

/* Loads "cuda" (the driver) or a library, such as "nvrtc", and checks that we can use it. */
ga_status ga_cuda_library_version(const char *name, ga_version *version);

/* Starts the driver. It is no error if that sees no GPU. */
ga_status ga_cuda_count(int *count);

/* Creates no context. */
ga_status ga_cuda_read_properties(int index, ga_cuda_properties *properties);

/* Loads NVRTC, and starts on the kernels that programs are likely to need: on all of them, or else
 * on the first if the cache is new. It creates no context, and so can run beside ga_cuda_open. */
ga_status ga_cuda_start_compiling(int index, bool takes_all);

/* Gives the same registered device each time. */
ga_status ga_cuda_open(int index, ga_device **device);

/* ---- events.c: all but the last enter the device ---- */

/* A point in a GPU's work. It starts with no handle, and is recorded once. */
typedef struct {
    ga_device *device;
    void *handle;
} ga_cuda_event;

typedef enum {
    GA_ORDERING_EVENT, /* follows the queued work */
    GA_PLAIN_EVENT,    /* and the flights */
    GA_TIMING_EVENT,   /* and keeps its time */
} ga_event_kind;

ga_status ga_cuda_record_event(ga_cuda_event *event, ga_event_kind kind);
ga_status ga_cuda_query_event(const ga_cuda_event *event, bool *is_done);
ga_status ga_cuda_wait_for_event(const ga_cuda_event *event);

/* Whether all the queued work and all flights have ended. */
ga_status ga_cuda_query(ga_device *device, bool *is_done);

/* Makes a GPU's later work wait for an event, which may be another's. */
ga_status ga_cuda_follow_event(ga_device *device, const ga_cuda_event *event);

/* Between two timing events of one GPU that are done. */
ga_status ga_cuda_elapsed(const ga_cuda_event *start, const ga_cuda_event *end,
                          float *milliseconds);

/* Keeps the thread's last error. */
void ga_cuda_destroy_event(ga_cuda_event *event);

/* ---- peers.c ---- */

/* Copies an array for which ga_suits_peer_copy holds. The host does not wait. */
ga_status ga_cuda_move(const ga_array *array, ga_device *peer, ga_array **result);

/* ---- pinned.c, flights.c ---- */

/* Page-locked memory that every GPU can reach. `bytes` is above 0. The block lasts until it is
 * released and its flights have ended. A release makes no call of the driver. */
typedef struct ga_pinned_block ga_pinned_block;
ga_status ga_cuda_allocate_pinned(ga_device *device, int64_t bytes, ga_pinned_block **block);
void *ga_pinned_memory(const ga_pinned_block *block);
void ga_release_pinned(ga_pinned_block *block);

/* Whether all these bytes lie in one such block. */
bool ga_is_pinned(const void *host, int64_t bytes);

/* Waits for the flights of any GPU that write to this memory, or with `is_write` use it at all. */
ga_status ga_cuda_await_host_memory(const void *host, int64_t bytes, bool is_write);

/* ---- sharing.c: streams are other libraries' handles, with 1 for the legacy default stream ----
 */

bool ga_is_cuda(const ga_device *device);

/* Our stream. From now on, no launch is held back, and our waits also cover the legacy default
 * stream. */
ga_status ga_cuda_share_stream(ga_device *device, uintptr_t *stream);

/* Makes the work queued on `later` from now on wait for that queued on `earlier` so far. */
ga_status ga_cuda_order_streams(ga_device *device, uintptr_t earlier, uintptr_t later);

/* The index of the GPU that an address belongs to, or -1 if the driver does not know it. */
ga_status ga_cuda_locate(int64_t address, int *index);

/* Calls `function`, from any thread, once our queued work is done; after a fatal fault, never. It
 * must not call CUDA. For use where the back end's `release` could be called. */
void ga_cuda_call_when_done(ga_device *device, void (*function)(void *), void *argument);

/* Calls `function` now, with the GPU's context current unless it has failed. Like the next, it does
 * not enter the device. */
void ga_cuda_call_in_context(const ga_device *device, void (*function)(void *), void *argument);

/* Blocks until every library's work on the GPU is done. That breaks any capture of a graph. */
void ga_cuda_drain(const ga_device *device);

#endif
