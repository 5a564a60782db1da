/* The CUDA source of a plan, and the parameter that goes with it. */
#ifndef GA_CUDA_GENERATE_H
#define GA_CUDA_GENERATE_H

#include "cuda/codegen/schedule.h"

#define GA_PARAMETER_WORDS (sizeof(ga_geometry) / sizeof(int64_t) + GA_PLAN_MAX_WORDS)

const char *ga_kernel_name(const ga_variant *variant);

static inline const char *ga_step_type(const ga_plan *plan, int step) {
    return ga_dtypes[plan->steps[step].dtype].name;
}

static inline const char *ga_load_type(const ga_plan *plan, int load) {
    int step = plan->loads[load].step;
    return plan->steps[step].dtype == GA_BOOL ? "Stored<bool>" : ga_step_type(plan, step);
}

/* Includes the ops of these traits, and a schedule's file. */
void ga_write_includes(int traits, bool has_complex, const char *schedule, ga_text *text);

/* Whether a thread's running total of this reduction has Kahan's correction. */
static inline bool ga_is_compensated(const ga_step *step) {
    return step->op == GA_OP_ADD && ga_is_inexact(step->dtype) && step->dtype != GA_FLOAT16;
}

/* Whether it is a float sum of products, which tiles contract. */
static inline bool ga_adds_product(const ga_plan *plan, const ga_step *step) {
    const ga_step *term = &plan->steps[step->operands[0]];
    return step->op == GA_OP_ADD && (step->dtype == GA_FLOAT32 || step->dtype == GA_FLOAT64) &&
           term->kind == GA_APPLY && (term->op == GA_OP_MULTIPLY || term->op == GA_OP_SQUARE);
}

/* Whether a store goes through shared memory: see Gathered in rows.cuh. */
static inline bool ga_is_gathered(const ga_plan *plan, const ga_variant *variant, int store) {
    return variant->has_short_rows && plan->steps[plan->stores[store].step].level == GA_INNER &&
           variant->store_spacings[store] >= GA_ADJACENT;
}

ga_extent ga_make_extent(int64_t groups);

/* Depends only on the plan's steps and on the variant. */
void ga_generate_source(const ga_plan *plan, const ga_variant *variant, ga_text *text);

/* Declares the Kernel struct's members, and what is known of them. */
void ga_write_members(const ga_plan *plan, const ga_variant *variant, ga_text *text);

/* Lays the plan's numbers out as the members of that source's Kernel struct. */
void ga_pack_parameter(const ga_plan *plan, const ga_variant *variant, const ga_geometry *geometry,
                       int64_t *words);

/* The name of the function that applies an op. */
void ga_write_function(ga_op op, ga_dtype result, ga_text *text);

#endif
