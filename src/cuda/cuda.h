/* Finding and opening GPUs. All need the host's lock, and may drop it for a while. */
#ifndef GA_CUDA_CUDA_H
#define GA_CUDA_CUDA_H

#include "core/device.h"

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
