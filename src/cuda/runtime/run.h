/* What running a plan shares with making it a node of a graph. */
#ifndef GA_CUDA_RUN_H
#define GA_CUDA_RUN_H

#include "cuda/codegen/generate.h"
#include "cuda/runtime/kernel_table.h"

typedef struct {
    const ga_plan *plan;
    ga_variant variant;
    ga_grid grid;
    ga_cuda_kernel *kernel;
} ga_ready_launch;

/* All but the scratch memory and the parameter. The GPU must not be activated. */
ga_status ga_prepare_launch(ga_device *device, const ga_plan *plan, ga_ready_launch *launch);

/* Runs a long map over a small array without a kernel of its own, until it has recurred often. The
 * launch has its variant and its grid. */
ga_status ga_try_to_interpret(ga_device *device, const ga_ready_launch *launch, bool *has_run);

static inline ga_kernel_key ga_launch_key(ga_device *device, const ga_ready_launch *launch) {
    return (ga_kernel_key){device,
                           GA_PLAN_KERNELS,
                           {launch->plan->steps, &launch->variant},
                           {sizeof(ga_step) * (size_t)launch->plan->step_count,
                            ga_variant_bytes(launch->plan->load_count)}};
}

#endif
