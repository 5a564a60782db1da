/* Choosing a kernel's variant and its grid. */
#include "cuda/schedule.h"

#include <stdlib.h>
#include <string.h>

#include "cuda/runtime.h"

/* A smaller launch is all latency. It takes one plain variant, whatever its strides. */
#define SMALL_SIZE 16384

#define PACKET_BYTES 16

/* Each lane and each unrolled group is a copy of the code, which takes time to compile. */
#define MAX_COST_OF_LANES 512
#define MAX_COST_OF_UNROLLING 256
#define MAX_UNROLL 4

/* What a thread's running totals may take of its registers. */
#define MAX_TOTALS_BYTES 64

/* Leaves room for the last strides of a loop. */
#define MAX_NARROW_INDEX (INT32_MAX - (1 << 26))

#define WARP_THREADS 32
#define THREADS_PER_MULTIPROCESSOR 2048
/* Whole waves, whether a multiprocessor holds 4 or 6 blocks of a kernel at once. */
#define BLOCKS_PER_MULTIPROCESSOR 12
#define GROUPS_PER_THREAD 8
#define GROUPS_PER_THREAD_OF_ROW 4
#define GROUPS_PER_THREAD_OF_BROADCAST 512
#define GROUPS_PER_THREAD_TO_SPLIT 4

static bool needs_wide_index(const ga_plan *plan) {
    if (ga_plan_outer_size(plan) > MAX_NARROW_INDEX ||
        ga_plan_inner_size(plan) > MAX_NARROW_INDEX) {
        return true;
    }
    for (int i = 0; i < ga_plan_access_count(plan); i++) {
        int64_t span = 0;
        for (int axis = 0; axis < ga_plan_dims(plan); axis++) {
            span +=
                llabs(ga_element_stride(ga_plan_access(plan, i), axis)) * (plan->extents[axis] - 1);
        }
        if (span > MAX_NARROW_INDEX) {
            return true;
        }
    }
    return false;
}

int ga_state_bytes(const ga_plan *plan) {
    int count = 0;
    int largest = 0;
    for (int index = 0; index < plan->step_count; index++) {
        const ga_step *step = &plan->steps[index];
        if (step->kind == GA_REDUCE) {
            int bytes = ga_itemsize(ga_plan_constant_dtype(plan, step));
            if (ga_op_finds_position(step->op)) {
                bytes = bytes > 8 ? 2 * bytes : 16;
            }
            largest = bytes > largest ? bytes : largest;
            count++;
        }
    }
    return count * largest;
}

/* The widest element that the busiest loop reads or writes side by side; 0 if there is none. An
 * index takes no memory, but its lanes can share work, so it counts as the narrowest float. */
static int widest_adjacent(const ga_plan *plan, int axis) {
    ga_level busiest = plan->inner_dims > 0 ? GA_INNER : GA_OUTER;
    int widest = 0;
    bool has_index = false;
    for (int i = 0; i < ga_plan_access_count(plan); i++) {
        const ga_access *access = ga_plan_access(plan, i);
        const ga_step *step = &plan->steps[access->step];
        if (step->level != busiest || access->strides[axis] != access->itemsize) {
            continue;
        }
        if (i < plan->load_count && step->kind == GA_INDEX) {
            has_index = true;
        } else if (access->itemsize > widest) {
            widest = access->itemsize;
        }
    }
    return widest == 0 && has_index ? (int)sizeof(float) : widest;
}

static bool width_suits(const ga_plan *plan, const ga_variant *variant, int width) {
    if (width * plan->cost > MAX_COST_OF_LANES) {
        return false;
    }
    if (plan->inner_dims > 0 && !variant->along_inner &&
        width * ga_state_bytes(plan) > MAX_TOTALS_BYTES) {
        return false;
    }
    int64_t length = plan->extents[ga_vector_axis(variant)];
    bool takes_short_group = plan->inner_dims == (variant->along_inner ? 1 : 0);
    return length % width == 0 || (takes_short_group && length >= (int64_t)8 * width);
}

static int choose_width(const ga_plan *plan, const ga_variant *variant) {
    int widest = widest_adjacent(plan, ga_vector_axis(variant));
    int width = widest == 0 ? 1 : PACKET_BYTES / widest;
    while (width > 1 && !width_suits(plan, variant, width)) {
        width /= 2;
    }
    return width;
}

static ga_spacing spacing_of(const ga_plan *plan, const ga_variant *variant,
                             const ga_access *access) {
    int vector_axis = ga_vector_axis(variant);
    if (access->strides[vector_axis] != access->itemsize) {
        return access->strides[vector_axis] == 0 ? GA_REPEATED : GA_STRIDED;
    }
    int64_t starts = access->address;
    for (int axis = 0; axis < ga_plan_dims(plan); axis++) {
        starts |= axis == vector_axis ? 0 : access->strides[axis];
    }
    int group_bytes = variant->width * access->itemsize;
    return group_bytes <= PACKET_BYTES && starts % group_bytes == 0 ? GA_ALIGNED : GA_ADJACENT;
}

static void vectorise(const ga_plan *plan, ga_variant *variant) {
    variant->width = (uint8_t)choose_width(plan, variant);
    /* Of several passes only the first is unrolled, which has a small part of the code. */
    int cost = plan->has_passes ? plan->cost / MAX_UNROLL : plan->cost;
    while (plan->inner_dims > 0 && variant->unroll < MAX_UNROLL &&
           2 * variant->unroll * variant->width * cost <= MAX_COST_OF_UNROLLING) {
        variant->unroll *= 2;
    }
    for (int load = 0; load < plan->load_count; load++) {
        variant->loads[load].spacing = (uint8_t)spacing_of(plan, variant, &plan->loads[load]);
    }
    for (int store = 0; store < plan->store_count; store++) {
        variant->store_spacings[store] = (uint8_t)spacing_of(plan, variant, &plan->stores[store]);
    }
}

void ga_choose_variant(const ga_plan *plan, ga_variant *variant) {
    variant->load_count = (uint8_t)plan->load_count;
    memset(variant, 0, ga_variant_bytes(variant));
    variant->schedule = plan->inner_dims > 0 ? GA_REDUCE_SCHEDULE : GA_MAP_SCHEDULE;
    variant->outer_dims = (uint8_t)plan->outer_dims;
    variant->inner_dims = (uint8_t)plan->inner_dims;
    variant->along_inner = plan->inner_dims > 0 && ga_plan_runs_along_inner(plan);
    if (plan->has_passes) {
        variant->schedule = GA_ROWS_SCHEDULE;
        variant->along_inner = true;
    }
    variant->width = 1;
    variant->unroll = 1;
    variant->wide_index = needs_wide_index(plan);
    variant->load_count = (uint8_t)plan->load_count;
    variant->store_count = (uint8_t)plan->store_count;
    for (int store = 0; store < plan->store_count; store++) {
        variant->stored_steps[store] = (uint16_t)plan->stores[store].step;
    }
    if (ga_shape_size(ga_plan_dims(plan), plan->extents) >= SMALL_SIZE &&
        !ga_try_tiles(plan, variant) && !ga_try_broadcast(plan, variant)) {
        vectorise(plan, variant);
    }
}

int64_t ga_axis_groups(const ga_plan *plan, const ga_variant *variant, int axis) {
    int64_t extent = plan->extents[axis];
    if (variant->schedule == GA_TILES_SCHEDULE) {
        bool is_tiled = axis == variant->row_axis || axis == variant->column_axis;
        return ga_divide_up(extent, is_tiled                  ? GA_TILE_SIDE
                                    : axis < plan->outer_dims ? 1
                                                              : variant->depth);
    }
    if (axis != ga_vector_axis(variant) || variant->width == 1) {
        return extent;
    }
    return plan->inner_dims == 0 || variant->is_broadcast ? ga_divide_up(extent, variant->width)
                                                          : extent / variant->width;
}

static int64_t count_groups(const ga_plan *plan, const ga_variant *variant, int first, int end) {
    int64_t groups = 1;
    for (int axis = first; axis < end; axis++) {
        groups *= ga_axis_groups(plan, variant, axis);
    }
    return groups;
}

/* More slots while each keeps a good run of groups, or the GPU would otherwise stand idle. */
static int choose_slot_shift(const ga_variant *variant, const ga_geometry *geometry,
                             int multiprocessors) {
    /* Across columns, neighbouring threads must be neighbouring results. */
    int most = GA_BLOCK_SHIFT;
    for (int rows = 1;
         !variant->along_inner && rows < WARP_THREADS && rows < geometry->outer_groups; rows *= 2) {
        most--;
    }
    int64_t threads_to_fill = (int64_t)multiprocessors * THREADS_PER_MULTIPROCESSOR;
    int64_t run =
        variant->schedule == GA_ROWS_SCHEDULE ? GROUPS_PER_THREAD_OF_ROW : GROUPS_PER_THREAD;
    /* A thread of a broadcast reduction first loads what it keeps, which only a long run repays. */
    if (variant->is_broadcast) {
        run = GROUPS_PER_THREAD_OF_BROADCAST;
        threads_to_fill /= 2;
    }
    int shift = 0;
    while (shift < most && ((geometry->inner_groups + (2 << shift) - 1) >> (shift + 1) >= run ||
                            (geometry->outer_groups < threads_to_fill >> shift &&
                             geometry->inner_groups > 1 << shift))) {
        shift++;
    }
    return shift;
}

static void spread_reduction(const ga_plan *plan, const ga_variant *variant, int multiprocessors,
                             ga_grid *grid) {
    ga_geometry *geometry = &grid->geometry;
    geometry->slot_shift = choose_slot_shift(variant, geometry, multiprocessors);
    int64_t rows = GA_BLOCK_THREADS >> geometry->slot_shift;
    grid->blocks_x = ga_divide_up(geometry->outer_groups, rows);
    int64_t wanted = (int64_t)multiprocessors * BLOCKS_PER_MULTIPROCESSOR / grid->blocks_x;
    int64_t possible =
        (geometry->inner_groups >> geometry->slot_shift) / GROUPS_PER_THREAD_TO_SPLIT;
    int64_t parts = wanted < possible ? wanted : possible;
    if (parts > 1 && grid->blocks_x <= GA_CUDA_COUNTERS && !plan->has_passes) {
        int totals_bytes = (variant->along_inner ? 1 : variant->width) * ga_state_bytes(plan);
        grid->blocks_y = parts;
        grid->scratch_bytes = grid->blocks_x * parts * rows * ga_divide_up(totals_bytes, 4) * 4;
    }
}

void ga_choose_grid(const ga_plan *plan, const ga_variant *variant, int multiprocessors,
                    ga_grid *grid) {
    *grid = (ga_grid){.blocks_y = 1};
    grid->geometry.outer_groups = count_groups(plan, variant, 0, plan->outer_dims);
    grid->geometry.inner_groups = count_groups(plan, variant, plan->outer_dims, ga_plan_dims(plan));
    grid->geometry.length = plan->extents[ga_vector_axis(variant)];
    if (plan->inner_dims == 0) {
        grid->blocks_x = ga_divide_up(grid->geometry.outer_groups, GA_BLOCK_THREADS);
    } else if (variant->schedule == GA_TILES_SCHEDULE) {
        ga_spread_tiles(plan, variant, multiprocessors, grid);
    } else {
        spread_reduction(plan, variant, multiprocessors, grid);
    }
}
