/* The variant for a map that reads across the axis along which it writes. */
#include "cuda/codegen/schedule.h"

#include <stdlib.h>

#define MIN_SIZE (1 << 18)
#define MIN_EXTENT 16
#define SECTOR_BYTES 32
#define MAX_STAGED_BYTES (48 << 10)

/* Whether it wastes most of each sector along the last axis, and runs along this one instead. */
static bool is_transposed(const ga_plan *plan, int load, int axis) {
    const ga_access *access = &plan->loads[load];
    return plan->steps[access->step].kind == GA_LOAD && access->strides[axis] == access->itemsize &&
           llabs(access->strides[plan->outer_dims - 1]) >= SECTOR_BYTES;
}

/* -1 if no load is transposed. */
static int choose_row_axis(const ga_plan *plan) {
    for (int axis = plan->outer_dims - 2; axis >= 0; axis--) {
        for (int load = 0; plan->extents[axis] >= MIN_EXTENT && load < plan->load_count; load++) {
            if (is_transposed(plan, load, axis)) {
                return axis;
            }
        }
    }
    return -1;
}

/* Rows of a tile are 128 bytes or more, both ways. */
static int side_for(int width) {
    return width >= 8 ? 128 : width == 4 ? 64 : 32;
}

/* Narrows the groups until those of every transposed load are one packet. Returns the side of a
 * tile that they all fit in, or 0. */
static int choose_side(const ga_plan *plan, int axis, ga_variant *variant) {
    int bytes = 0;
    for (int load = 0; load < plan->load_count; load++) {
        int itemsize = is_transposed(plan, load, axis) ? plan->loads[load].itemsize : 0;
        while (variant->width * itemsize > GA_PACKET_BYTES) {
            variant->width /= 2;
        }
        bytes += itemsize;
    }
    int side = side_for(variant->width);
    while (side * side * bytes > MAX_STAGED_BYTES) {
        side /= 2;
    }
    return side >= side_for(1) ? side : 0;
}

void ga_stage_transposed(const ga_plan *plan, ga_variant *variant) {
    int last = plan->outer_dims - 1;
    int axis = choose_row_axis(plan);
    if (axis < 0 || plan->extents[last] < MIN_EXTENT || ga_plan_outer_size(plan) < MIN_SIZE) {
        return;
    }
    int side = choose_side(plan, axis, variant);
    if (side == 0) {
        return;
    }
    /* Each thread needs a group of the tile. */
    while (variant->width * GA_BLOCK_THREADS > side * side) {
        variant->width /= 2;
    }
    variant->schedule = GA_TRANSPOSE_SCHEDULE;
    variant->row_axis = (uint8_t)axis;
    variant->column_axis = (uint8_t)last;
    variant->depth = (uint8_t)side;
    for (int load = 0; load < plan->load_count; load++) {
        if (is_transposed(plan, load, axis)) {
            variant->loads[load].staged_axis = (uint8_t)(axis + 1);
            variant->loads[load].spacing =
                (uint8_t)ga_spacing_along(plan, &plan->loads[load], axis, variant->width);
        }
    }
}
