/* What running a plan shares with batching it, and with making it a node of a graph. */
#ifndef GA_CUDA_RUN_H
#define GA_CUDA_RUN_H

#include "cuda/codegen/generate.h"
#include "cuda/runtime/runtime.h"

typedef struct {
    const ga_plan *plan;
    ga_variant variant;
    ga_grid grid;
    ga_cuda_kernel *kernel;
} ga_ready_launch;

/* All but the scratch memory and the parameter. The GPU must not be activated. */
ga_status ga_prepare_launch(ga_device *device, const ga_plan *plan, ga_ready_launch *launch);

#endif
