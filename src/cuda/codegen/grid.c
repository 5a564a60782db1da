/* Spreading one launch of a variant over blocks and threads. */
#include "cuda/codegen/schedule.h"

#define THREADS_PER_MULTIPROCESSOR 2048
/* Whole waves, whether a multiprocessor holds 4 or 6 blocks of a kernel at once. */
#define BLOCKS_PER_MULTIPROCESSOR 12
/* One block merges the parts, and past this many for each of its threads that takes too long. */
#define MAX_PARTS_PER_SLOT 48
#define FEWER_BLOCKS_PER_MULTIPROCESSOR 6
#define CACHE_LINE_BYTES 128
#define GROUPS_PER_THREAD 8
#define GROUPS_PER_THREAD_OF_ROW 4
#define GROUPS_PER_THREAD_OF_BROADCAST 512
#define GROUPS_PER_THREAD_TO_SPLIT 4
/* Merging takes as long as the loop of this many parts. */
#define FEWEST_PARTS 4

int64_t ga_axis_groups(const ga_plan *plan, const ga_variant *variant, int axis) {
    int64_t extent = plan->extents[axis];
    if (variant->schedule >= GA_TILES_SCHEDULE) {
        int side = variant->schedule == GA_TILES_SCHEDULE ? GA_TILE_SIDE : variant->depth;
        bool is_tiled = axis == variant->row_axis || axis == variant->column_axis;
        return ga_divide_up(extent, is_tiled ? side : axis < plan->outer_dims ? 1 : variant->depth);
    }
    if (axis != ga_vector_axis(variant) || variant->width == 1) {
        return extent;
    }
    if (plan->inner_dims > 0) {
        return variant->shifts_groups ? ga_divide_up(extent, variant->width)
                                      : extent / variant->width;
    }
    /* A map has a thread for each element that no whole group takes. */
    return extent / variant->width +
           (variant->shifts_groups ? 2 * (variant->width - 1) : extent % variant->width);
}

int64_t ga_count_groups(const ga_plan *plan, const ga_variant *variant, int first, int end) {
    int64_t groups = 1;
    for (int axis = first; axis < end; axis++) {
        groups *= ga_axis_groups(plan, variant, axis);
    }
    return groups;
}

/* The groups that a thread should keep. Short runs pay until a row's slots read a cache line. */
static int64_t least_run(const ga_variant *variant, int shift) {
    /* A thread of a broadcast reduction first loads what it keeps, which only a long run repays. */
    if (variant->is_broadcast) {
        return GROUPS_PER_THREAD_OF_BROADCAST;
    }
    bool splits_lines = variant->along_inner && GA_PACKET_BYTES << shift < CACHE_LINE_BYTES;
    return variant->schedule == GA_ROWS_SCHEDULE || splits_lines ? GROUPS_PER_THREAD_OF_ROW
                                                                 : GROUPS_PER_THREAD;
}

/* More slots while each keeps a good run of groups, or the GPU would otherwise stand idle. */
static int choose_slot_shift(const ga_variant *variant, const ga_geometry *geometry,
                             int multiprocessors) {
    /* Across columns, neighbouring threads must be neighbouring results. */
    int most = variant->block_shift;
    for (int rows = 1;
         !variant->along_inner && rows < GA_WARP_THREADS && rows < geometry->outer_groups;
         rows *= 2) {
        most--;
    }
    int64_t threads_to_fill = (int64_t)multiprocessors * THREADS_PER_MULTIPROCESSOR;
    if (variant->is_broadcast) {
        threads_to_fill /= 2;
    }
    int shift = 0;
    while (shift < most && ((geometry->inner_groups + (2 << shift) - 1) >> (shift + 1) >=
                                least_run(variant, shift) ||
                            (geometry->outer_groups < threads_to_fill >> shift &&
                             geometry->inner_groups > 1 << shift))) {
        shift++;
    }
    return shift;
}

static void spread_reduction(const ga_plan *plan, const ga_variant *variant, int multiprocessors,
                             ga_grid *grid) {
    ga_geometry *geometry = &grid->geometry;
    geometry->slot_shift =
        variant->keeps_rows ? 0 : choose_slot_shift(variant, geometry, multiprocessors);
    while (variant->keeps_rows &&
           (int64_t)variant->unroll << geometry->slot_shift < geometry->inner_groups) {
        geometry->slot_shift++;
    }
    int64_t rows = ga_block_threads(variant) >> geometry->slot_shift;
    grid->blocks_x = ga_divide_up(geometry->outer_groups, rows);
    int64_t wanted = (int64_t)multiprocessors * BLOCKS_PER_MULTIPROCESSOR / grid->blocks_x;
    if (wanted >> geometry->slot_shift > MAX_PARTS_PER_SLOT) {
        wanted = (int64_t)multiprocessors * FEWER_BLOCKS_PER_MULTIPROCESSOR / grid->blocks_x;
    }
    int64_t possible =
        (geometry->inner_groups >> geometry->slot_shift) / GROUPS_PER_THREAD_TO_SPLIT;
    int64_t parts = wanted < possible ? wanted : possible;
    if (parts > 1 && possible > FEWEST_PARTS && grid->blocks_x <= GA_CUDA_COUNTERS &&
        !plan->has_passes) {
        int totals_bytes = (variant->along_inner ? 1 : variant->width) * ga_state_bytes(plan);
        grid->blocks_y = parts;
        grid->scratch_bytes = grid->blocks_x * parts * rows * ga_round_up(totals_bytes, 4);
    }
}

void ga_choose_grid(const ga_plan *plan, const ga_variant *variant, int multiprocessors,
                    ga_grid *grid) {
    *grid = (ga_grid){.blocks_y = 1};
    grid->geometry.outer_groups = ga_count_groups(plan, variant, 0, plan->outer_dims);
    grid->geometry.inner_groups =
        ga_count_groups(plan, variant, plan->outer_dims, ga_plan_dims(plan));
    grid->geometry.length = plan->extents[ga_vector_axis(variant)];
    grid->geometry.rows = plan->extents[variant->row_axis];
    grid->geometry.columns = plan->extents[variant->column_axis];
    if (variant->schedule == GA_TRANSPOSE_SCHEDULE) {
        grid->blocks_x = grid->geometry.outer_groups;
    } else if (plan->inner_dims == 0) {
        grid->blocks_x = ga_divide_up(grid->geometry.outer_groups, GA_BLOCK_THREADS);
    } else if (variant->schedule == GA_TILES_SCHEDULE) {
        ga_spread_tiles(plan, multiprocessors, grid);
    } else {
        spread_reduction(plan, variant, multiprocessors, grid);
    }
}
