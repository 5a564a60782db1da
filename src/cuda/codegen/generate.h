/* The CUDA source of a plan, and the parameter that goes with it. */
#ifndef GA_CUDA_GENERATE_H
#define GA_CUDA_GENERATE_H

#include "cuda/codegen/schedule.h"

#define GA_PARAMETER_WORDS (sizeof(ga_geometry) / sizeof(int64_t) + GA_PLAN_MAX_WORDS)

const char *ga_kernel_name(const ga_variant *variant);

static inline const char *ga_step_type(const ga_plan *plan, int step) {
    return ga_dtypes[plan->steps[step].dtype].name;
}

/* Includes the ops that a plan uses, and a schedule's file. */
void ga_write_includes(const ga_plan *plan, const char *schedule, ga_text *text);

/* Depends only on the plan's steps and on the variant. */
void ga_generate_source(const ga_plan *plan, const ga_variant *variant, ga_text *text);

/* Declares the Kernel struct's members, and what is known of them. */
void ga_write_members(const ga_plan *plan, const ga_variant *variant, ga_text *text);

/* Lays the plan's numbers out as the members of that source's Kernel struct, and returns their end.
 */
int64_t *ga_pack_parameter(const ga_plan *plan, const ga_variant *variant,
                           const ga_geometry *geometry, int64_t *words);

/* The name of the function that applies an op. */
void ga_write_function(ga_op op, ga_dtype result, ga_text *text);

#endif
