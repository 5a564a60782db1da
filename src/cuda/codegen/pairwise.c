/* The variants for reductions over operands that are broadcast against each other. Arithmetic
 * bounds these, not memory, so what counts is how often each loaded element is used. */
#include "cuda/codegen/schedule.h"

#include <stdlib.h>

/* Smaller launches are over before a larger kernel could pay for its compiling. */
#define MIN_SIZE (1 << 20)

/* A load's still axes are the bits of a byte. */
#define MAX_DIMS 8

#define MAX_STAGED_BYTES (47 << 10)
#define MIN_DEPTH 8
#define MAX_DEPTH 32
#define MAX_DISTANCE 32 /* from a load to the leader whose elements it shares */
#define MAX_TILE_STATE_BYTES 16
/* A thread has 16 copies of the inner loop's code, and as many again for each step unrolled. */
#define MAX_TILE_COST 48
#define MAX_UNROLLED_TILE_COST 16
#define MAX_TILE_UNROLL 4
/* Tiles that are emptier than this waste more than they save. */
#define MAX_TILE_WASTE 16
#define MAX_SHALLOW_TILE_WASTE 6 /* with one slab of the least depth */
#define TILES_PER_MULTIPROCESSOR 2
#define MIN_SLABS_PER_BLOCK 4

#define MIN_BROADCAST_RESULTS 1024
#define MIN_REUSE 16
#define MAX_LANES 4
#define MAX_COST_OF_LANES 320
#define MAX_REGISTER_BYTES 320

/* Whether it is a large reduction, with no other access to memory in its inner loop than reads. */
static bool is_candidate(const ga_plan *plan) {
    return plan->inner_dims == 1 && !plan->has_passes && ga_plan_dims(plan) <= MAX_DIMS &&
           ga_shape_size(ga_plan_dims(plan), plan->extents) >= MIN_SIZE &&
           !ga_plan_stores_inner(plan);
}

static int inner_cost(const ga_plan *plan) {
    int cost = 0;
    for (int index = 0; index < plan->step_count; index++) {
        const ga_step *step = &plan->steps[index];
        if (step->kind == GA_REDUCE || (step->kind == GA_APPLY && step->level == GA_INNER)) {
            cost += ga_op_cost(step->op, plan->steps[step->operands[0]].dtype);
        }
    }
    return cost;
}

static uint8_t still_axes(const ga_plan *plan, const ga_access *access) {
    unsigned axes = 0;
    for (int axis = 0; axis < ga_plan_dims(plan); axis++) {
        axes |= (unsigned)(access->strides[axis] == 0) << axis;
    }
    return (uint8_t)axes;
}

/* ---- Tiles ---- */

static int64_t padded(int64_t extent) {
    return ga_round_up(extent, GA_TILE_SIDE);
}

/* The share of the tiles' results that two axes would fill; 0 if a read follows both. */
static double tile_fill(const ga_plan *plan, int first, int second) {
    for (int load = 0; load < plan->load_count; load++) {
        const int64_t *strides = plan->loads[load].strides;
        if (ga_is_inner_read(plan, load) && strides[first] != 0 && strides[second] != 0) {
            return 0;
        }
    }
    const int64_t *extents = plan->extents;
    return (double)extents[first] / (double)padded(extents[first]) * (double)extents[second] /
           (double)padded(extents[second]);
}

/* Neighbouring threads take columns, so those run along the first store. */
static bool choose_tile_axes(const ga_plan *plan, int *row_axis, int *column_axis) {
    bool is_shallow = ga_plan_inner_size(plan) <= MIN_DEPTH;
    double best = 1.0 / (is_shallow ? MAX_SHALLOW_TILE_WASTE : MAX_TILE_WASTE);
    bool found = false;
    for (int first = 0; first < plan->outer_dims; first++) {
        for (int second = first + 1; second < plan->outer_dims; second++) {
            double fill = tile_fill(plan, first, second);
            if (fill >= best) {
                const int64_t *strides = plan->stores[0].strides;
                bool is_swapped =
                    plan->store_count > 0 && llabs(strides[first]) < llabs(strides[second]);
                *row_axis = is_swapped ? second : first;
                *column_axis = is_swapped ? first : second;
                best = fill;
                found = true;
            }
        }
    }
    return found;
}

/* 0 if there is nothing to stage, or too much. */
static int choose_depth(const ga_plan *plan) {
    int bytes = 0;
    for (int load = 0; load < plan->load_count; load++) {
        bytes += ga_is_inner_read(plan, load) ? GA_TILE_PITCH * plan->loads[load].itemsize : 0;
    }
    int depth = ga_plan_inner_size(plan) <= MIN_DEPTH ? MIN_DEPTH : MAX_DEPTH;
    while (depth * bytes > MAX_STAGED_BYTES) {
        depth /= 2;
    }
    return bytes > 0 && depth >= MIN_DEPTH ? depth : 0;
}

static void describe_staging(const ga_plan *plan, ga_variant *variant, int load) {
    const ga_access *access = &plan->loads[load];
    ga_load_facts *facts = &variant->loads[load];
    int axis = access->strides[variant->row_axis] == 0 ? variant->column_axis : variant->row_axis;
    facts->staged_axis = (uint8_t)(axis + 1);
    int64_t across = llabs(access->strides[axis]);
    int64_t along = llabs(access->strides[plan->outer_dims]);
    facts->spacing = across != 0 && across < along ? GA_ADJACENT : GA_STRIDED;
}

bool ga_try_tiles(const ga_plan *plan, ga_variant *variant) {
    int row_axis = 0;
    int column_axis = 0;
    if (plan->outer_dims < 2 || !is_candidate(plan) || inner_cost(plan) > MAX_TILE_COST ||
        ga_state_bytes(plan) > MAX_TILE_STATE_BYTES || choose_depth(plan) == 0 ||
        !choose_tile_axes(plan, &row_axis, &column_axis)) {
        return false;
    }
    variant->schedule = GA_TILES_SCHEDULE;
    variant->along_inner = true;
    variant->row_axis = (uint8_t)row_axis;
    variant->column_axis = (uint8_t)column_axis;
    variant->depth = (uint8_t)choose_depth(plan);
    while (variant->unroll < MAX_TILE_UNROLL &&
           2 * variant->unroll * inner_cost(plan) <= MAX_UNROLLED_TILE_COST) {
        variant->unroll *= 2;
    }
    for (int load = 0; load < plan->load_count; load++) {
        if (ga_is_inner_read(plan, load)) {
            describe_staging(plan, variant, load);
        }
    }
    return true;
}

void ga_spread_tiles(const ga_plan *plan, int multiprocessors, ga_grid *grid) {
    ga_geometry *geometry = &grid->geometry;
    grid->blocks_x = geometry->outer_groups;
    int64_t wanted = (int64_t)multiprocessors * TILES_PER_MULTIPROCESSOR / grid->blocks_x;
    int64_t possible = geometry->inner_groups / MIN_SLABS_PER_BLOCK;
    int64_t parts = wanted < possible ? wanted : possible;
    if (parts > 1) {
        int64_t state_bytes = ga_round_up(ga_state_bytes(plan), 4);
        grid->blocks_y = parts;
        grid->scratch_bytes = grid->blocks_x * parts * GA_TILE_SIDE * GA_TILE_SIDE * state_bytes;
    }
}

/* ---- The reduce schedule, with each thread keeping its own operands in registers ---- */

/* Whether each read stays put along the inner axis, or else is shared by many results. */
static bool reuses_every_read(const ga_plan *plan) {
    bool has_shared_read = false;
    for (int load = 0; load < plan->load_count; load++) {
        const ga_access *access = &plan->loads[load];
        if (!ga_is_inner_read(plan, load) || access->strides[plan->outer_dims] == 0) {
            continue;
        }
        ga_region results = {plan->outer_dims, 1, 0, plan->extents, access->strides};
        if (ga_distinct_size(&results) > MAX_LANES) {
            return false;
        }
        has_shared_read = true;
    }
    return has_shared_read;
}

static int choose_lanes(const ga_plan *plan) {
    int axis = plan->outer_dims - 1;
    int cost = inner_cost(plan);
    /* What lanes have in common is computed once, so a short axis is taken whole. */
    if (plan->extents[axis] <= MAX_LANES) {
        return plan->extents[axis] * cost <= 2 * (int64_t)MAX_COST_OF_LANES
                   ? (int)plan->extents[axis]
                   : 1;
    }
    int bytes = ga_state_bytes(plan);
    for (int load = 0; load < plan->load_count; load++) {
        const ga_access *access = &plan->loads[load];
        bytes += ga_is_inner_read(plan, load) && access->strides[axis] != 0 ? access->itemsize : 0;
    }
    int lanes = MAX_LANES;
    while (lanes > 1 && (lanes * cost > MAX_COST_OF_LANES || lanes * bytes > MAX_REGISTER_BYTES)) {
        lanes /= 2;
    }
    return lanes;
}

/* The terms of an unrolled reduction read neighbours, which need one address between them. */
static void find_leader(const ga_plan *plan, ga_variant *variant, int load) {
    const ga_access *access = &plan->loads[load];
    int axis = ga_vector_axis(variant);
    for (int other = 0; other < load; other++) {
        const ga_access *leader = &plan->loads[other];
        int64_t distance = (access->address - leader->address) / access->itemsize;
        bool is_in_step = ga_same_values(axis, leader->strides, access->strides) &&
                          leader->strides[axis + 1] == access->strides[axis + 1] &&
                          (leader->strides[axis] == access->strides[axis] ||
                           variant->loads[load].spacing != GA_STRIDED);
        if (ga_is_inner_read(plan, other) && variant->loads[other].leader == 0 && is_in_step &&
            leader->itemsize == access->itemsize && distance >= 0 && distance < MAX_DISTANCE &&
            leader->address + distance * access->itemsize == access->address) {
            variant->loads[load].leader = (uint8_t)(other + 1);
            variant->loads[load].distance = (int8_t)distance;
            return;
        }
    }
}

static void describe_read(const ga_plan *plan, ga_variant *variant, int load) {
    const ga_access *access = &plan->loads[load];
    int64_t stride = access->strides[ga_vector_axis(variant)];
    ga_load_facts *facts = &variant->loads[load];
    facts->spacing = stride == access->itemsize ? GA_ADJACENT
                     : stride == 0              ? GA_REPEATED
                                                : GA_STRIDED;
    facts->still_axes = still_axes(plan, access);
    if (ga_is_inner_read(plan, load)) {
        find_leader(plan, variant, load);
    }
}

bool ga_try_broadcast(const ga_plan *plan, ga_variant *variant) {
    if (!is_candidate(plan) || ga_plan_outer_size(plan) < MIN_BROADCAST_RESULTS ||
        ga_plan_inner_size(plan) < MIN_REUSE || !reuses_every_read(plan)) {
        return false;
    }
    variant->is_broadcast = true;
    variant->shifts_groups = true;
    variant->along_inner = false;
    variant->width = (uint8_t)choose_lanes(plan);
    variant->is_one_group = plan->extents[plan->outer_dims - 1] == variant->width;
    /* Unrolling spares most steps of a compensated sum. */
    variant->unroll = variant->width * inner_cost(plan) <= MAX_COST_OF_LANES / 2 ? 4 : 1;
    for (int load = 0; load < plan->load_count; load++) {
        describe_read(plan, variant, load);
    }
    return true;
}
