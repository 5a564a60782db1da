/* What the kernel generator needs of an open GPU. */
#ifndef GA_CUDA_RUNTIME_H
#define GA_CUDA_RUNTIME_H

#include "core/engine.h"
#include "core/profile.h"
#include "cuda/codegen/schedule.h"
#include "cuda/runtime/compiler.h"

typedef struct ga_cuda_kernel ga_cuda_kernel;

/* Loads the kernel `name` of a job, from the disk cache or else the compiler, for good. With no
 * `name` it loads the job's first expression. `symbols` starts empty, and ends as ga_compile leaves
 * it. Counts in ga_stats. */
ga_status ga_cuda_load_job(ga_device *device, const ga_compile_job *job, const char *name,
                           ga_cuda_kernel **kernel, ga_image *symbols);

/* The same from the cache alone. The kernel is NULL if that has none that the driver takes. */
ga_status ga_cuda_load_cached(ga_device *device, const ga_compile_job *job, const char *name,
                              ga_cuda_kernel **kernel, ga_image *symbols);

/* Takes over the image. */
ga_status ga_cuda_load_image(ga_device *device, ga_image image, const char *name,
                             ga_cuda_kernel **kernel);

/* Whether a launch must wait for its own kernel. A profile is about those. */
static inline bool ga_wants_own_kernels(void) {
    return ga_budgets.general_launches == 0 || ga_running_profile != 0;
}

/* Queues a kernel that takes one parameter, a struct, on a grid of blocks_x by blocks_y. */
ga_status ga_cuda_launch(ga_device *device, ga_cuda_kernel *kernel, unsigned blocks_x,
                         unsigned blocks_y, unsigned threads, void *parameter);

/* Gives a grid its scratch memory, for the next launch alone: partials with any content, and
 * GA_CUDA_COUNTERS 32-bit counters that are zero and that the kernel must leave zero. */
ga_status ga_cuda_scratch(ga_device *device, ga_grid *grid);

/* The back end's `run` and `describe`. */
ga_status ga_cuda_run(ga_device *device, const ga_plan *plan);
void ga_cuda_describe(ga_device *device, const ga_plan *plan, ga_text *text);

#endif
