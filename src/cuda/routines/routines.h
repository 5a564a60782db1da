/* The routines of NVIDIA's libraries that the package composes its functions from. */
#ifndef GA_CUDA_ROUTINES_H
#define GA_CUDA_ROUTINES_H

#include "core/tasks.h"
#include "cuda/runtime/gpu.h"
#include "cuda/runtime/orders.h"

/* `run` is called with its library loaded and the GPU activated, and with these counts checked.
 * Shapes, strides and dtypes are the package's to get right. A routine can be captured if its
 * family says so or needs no library: it then queues its work on gpu->routine_stream and does not
 * wait. */
typedef struct {
    const char *name;
    int inputs;
    int outputs;
    int numbers;
    ga_status (*run)(ga_gpu *gpu, ga_routine_call *call);
} ga_cuda_routine;

typedef struct {
    ga_library *libraries[3];        /* to load first, up to a NULL */
    const ga_cuda_routine *routines; /* up to a NULL name */
    void (*trim)(ga_gpu *gpu);       /* frees what the family caches on a GPU; may be NULL */
    bool can_be_captured;            /* though it calls libraries */
} ga_routine_family;

extern const ga_routine_family ga_solver_family;
extern const ga_routine_family ga_fft_family;
extern const ga_routine_family ga_curand_family;
extern const ga_routine_family ga_sort_family;

ga_status ga_cuda_run_routine(const char *name, ga_routine_call *call);

/* The body that runs a ga_cuda_routine. */
ga_status ga_gpu_run_routine(ga_routine_call *call, const void *routine);

/* For a routine's task that is about to be captured: planning allocates and waits, so it must come
 * first. If the task is a transform, this adds one to its plan's count of holders, and the plan
 * lasts until the caller takes that off. The GPU must not be activated. */
ga_status ga_hold_fft_plan(ga_gpu *gpu, const ga_task *task, int **holders);

/* Calls each family's `trim`. */
void ga_gpu_trim_routines(ga_gpu *gpu);

/* ga_routine_workspace, ga_routine_addresses and ga_find_kernel, for a routine's `run`. */
ga_status ga_gpu_workspace(ga_gpu *gpu, ga_routine_call *call, int64_t bytes, int64_t *address);
ga_status ga_gpu_addresses(ga_gpu *gpu, ga_routine_call *call, int64_t first, int64_t step,
                           int64_t count, int64_t *address);
ga_status ga_gpu_find_kernel(const ga_kernel_order *order, ga_cuda_kernel **kernel);

/* Queues a kernel that takes one parameter, a struct. */
ga_status ga_gpu_launch(ga_gpu *gpu, ga_cuda_kernel *kernel, int64_t blocks, int threads,
                        int shared_bytes, void *parameter);

#endif
