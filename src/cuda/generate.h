/* The CUDA source of a plan, and the parameter that goes with it. */
#ifndef GA_CUDA_GENERATE_H
#define GA_CUDA_GENERATE_H

#include "cuda/schedule.h"

#define GA_PARAMETER_WORDS (sizeof(ga_geometry) / sizeof(int64_t) + GA_PLAN_MAX_WORDS)

static inline const char *ga_kernel_name(const ga_plan *plan) {
    return plan->inner_dims > 0 ? "gpuarr_reduce" : "gpuarr_map";
}

/* Depends only on the plan's steps and on the variant. */
void ga_generate_source(const ga_plan *plan, const ga_variant *variant, ga_text *text);

/* Lays the plan's numbers out as the members of that source's Kernel struct. */
void ga_pack_parameter(const ga_plan *plan, const ga_variant *variant, const ga_geometry *geometry,
                       int64_t *words);

#endif
