/* How a plan is laid over a GPU's threads. */
#ifndef GA_CUDA_SCHEDULE_H
#define GA_CUDA_SCHEDULE_H

#include "core/plan.h"
#include "cuda/kernels/parameters.h"

/* As Spacing in access.cuh. */
typedef enum {
    GA_STRIDED,
    GA_REPEATED,
    GA_ADJACENT,
    GA_ALIGNED,
} ga_spacing;

/* All that a kernel's source depends on besides the plan's steps. It holds no extent, so one
 * kernel serves arrays of many sizes. */
typedef struct {
    uint8_t outer_dims;
    uint8_t inner_dims;
    uint8_t along_inner; /* the vector axis is the last inner one, not the last outer one */
    uint8_t width;       /* elements in a group */
    uint8_t unroll;      /* groups that a thread of a reduction reads at once */
    uint8_t wide_index;  /* 64-bit indices */
    uint8_t store_count;
    uint8_t load_count;
    uint16_t stored_steps[GA_PLAN_MAX_STORES];
    uint8_t store_spacings[GA_PLAN_MAX_STORES];
    uint8_t load_spacings[GA_PLAN_MAX_LOADS];
} ga_variant;

/* One launch of a variant. The geometry's scratch addresses are left for the caller. */
typedef struct {
    ga_geometry geometry;
    int64_t blocks_x;
    int64_t blocks_y;
    int64_t scratch_bytes;
} ga_grid;

void ga_choose_variant(const ga_plan *plan, ga_variant *variant);
void ga_choose_grid(const ga_plan *plan, const ga_variant *variant, int multiprocessors,
                    ga_grid *grid);

static inline int ga_vector_axis(const ga_variant *variant) {
    return variant->outer_dims - 1 + (variant->along_inner ? variant->inner_dims : 0);
}

/* The groups along an axis. A map counts a short last group; a reduction deals with it apart. */
int64_t ga_axis_groups(const ga_plan *plan, const ga_variant *variant, int axis);

/* An access's stride as a kernel takes it: in elements. */
static inline int64_t ga_element_stride(const ga_access *access, int axis) {
    return access->strides[axis] >> __builtin_ctz((unsigned)access->itemsize);
}

#endif
