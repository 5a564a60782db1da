/* What running a plan shares with making it a node of a graph. */
#ifndef GA_CUDA_RUN_H
#define GA_CUDA_RUN_H

#include "cuda/generate.h"
#include "cuda/runtime.h"

typedef struct {
    ga_variant variant;
    ga_grid grid;
    ga_cuda_kernel *kernel;
} ga_ready_launch;

/* All but the scratch memory and the parameter. The GPU must not be activated. */
ga_status ga_prepare_launch(ga_device *device, const ga_plan *plan, ga_ready_launch *launch);

/* Runs a long map over a small array without a kernel of its own, until it has recurred often. */
ga_status ga_try_to_interpret(ga_device *device, const ga_plan *plan, bool *has_run);

#endif
