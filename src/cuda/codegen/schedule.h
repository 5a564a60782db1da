/* How a plan is laid over a GPU's threads. */
#ifndef GA_CUDA_SCHEDULE_H
#define GA_CUDA_SCHEDULE_H

#include <stddef.h>

#include "core/plan.h"
#include "cuda/kernels/parameters.h"

#define GA_WARP_THREADS 32

/* The most that one load or store moves. */
#define GA_PACKET_BYTES 16

/* A smaller launch is all latency. It takes one plain variant, whatever its strides. */
#define GA_SMALL_LAUNCH_SIZE 16384

/* The most results that several blocks can each share. */
#define GA_CUDA_COUNTERS 4096

/* As Spacing in access.cuh. */
typedef enum {
    GA_STRIDED,
    GA_REPEATED,
    GA_ADJACENT,
    GA_ALIGNED,
} ga_spacing;

/* Each is a file of kernels/. */
typedef enum {
    GA_MAP_SCHEDULE,
    GA_REDUCE_SCHEDULE,
    GA_ROWS_SCHEDULE,
    GA_TILES_SCHEDULE,
    GA_TRANSPOSE_SCHEDULE,
} ga_schedule;

/* What a kernel knows of a load when it is compiled. */
typedef struct {
    uint8_t spacing;
    uint8_t staged_axis; /* unless it is 0, the load is staged along this axis less 1 */
    uint8_t still_axes;  /* bit n: the stride along axis n is 0 */
    /* Unless it is 0, the load runs `distance` elements ahead of load `leader` - 1. */
    uint8_t leader;
    int8_t distance;
    uint8_t shift; /* as in Access, in access.cuh */
} ga_load_facts;

/* All that a kernel's source depends on besides the plan's steps. It holds no extent, so one
 * kernel serves arrays of many sizes. Unused fields are zero. */
typedef struct {
    uint8_t schedule;
    uint8_t block_shift; /* a block has 2 to this power threads */
    uint8_t outer_dims;
    uint8_t inner_dims;
    uint8_t along_inner;  /* the vector axis is the last inner one, not the last outer one */
    uint8_t width;        /* elements in a group */
    uint8_t unroll;       /* groups that a thread of a reduction reads at once */
    uint8_t wide_index;   /* 64-bit indices */
    uint8_t is_broadcast; /* a reduction that reads each element many times over */
    uint8_t is_one_group; /* along the vector axis */
    /* A map's groups start where its first store is aligned, and a reduction's last group of
     * results ends with its axis. */
    uint8_t shifts_groups;
    uint8_t keeps_rows;     /* in registers, from pass to pass */
    uint8_t has_short_rows; /* a thread takes a row, which is `unroll` whole groups */
    uint8_t row_axis; /* these three describe a tile; for a transposition the depth is its side */
    uint8_t column_axis;
    uint8_t depth;
    uint8_t store_count;
    uint8_t load_count;
    uint16_t stored_steps[GA_PLAN_MAX_STORES];
    uint8_t store_spacings[GA_PLAN_MAX_STORES];
    /* Unless it is 0, store `next_layers[n]` - 1 writes the element after that of store n, and a
     * warp stores them together. */
    uint8_t next_layers[GA_PLAN_MAX_STORES];
    ga_load_facts loads[GA_PLAN_MAX_LOADS];
} ga_variant;

static inline size_t ga_variant_bytes(int load_count) {
    return offsetof(ga_variant, loads) + sizeof(ga_load_facts) * (size_t)load_count;
}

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

static inline unsigned ga_block_threads(const ga_variant *variant) {
    return 1U << variant->block_shift;
}

static inline int ga_vector_axis(const ga_variant *variant) {
    return variant->outer_dims - 1 + (variant->along_inner ? variant->inner_dims : 0);
}

/* The groups along an axis. A map counts the elements beside them too; a reduction deals with
 * those apart. */
int64_t ga_axis_groups(const ga_plan *plan, const ga_variant *variant, int axis);

int64_t ga_count_groups(const ga_plan *plan, const ga_variant *variant, int first, int end);

/* An access's stride as a kernel takes it: in elements. */
static inline int64_t ga_element_stride(const ga_access *access, int axis) {
    return access->strides[axis] >> __builtin_ctz((unsigned)access->itemsize);
}

/* Whether a load reads memory in the inner loop. */
static inline bool ga_is_inner_read(const ga_plan *plan, int load) {
    const ga_step *step = &plan->steps[plan->loads[load].step];
    return step->kind == GA_LOAD && step->level == GA_INNER;
}

/* How an access is spaced along an axis. */
ga_spacing ga_spacing_along(const ga_plan *plan, const ga_access *access, int axis, int width);

/* At least the size of the generated State struct. */
int ga_state_bytes(const ga_plan *plan);

/* Whether words.cuh has all of a plan's steps. In generate_words.c. */
bool ga_has_word_form(const ga_plan *plan);

/* ---- pairwise.c: large reductions over operands that are broadcast against each other ---- */

/* Each fills in a variant and returns true, if the plan suits its way. */
bool ga_try_tiles(const ga_plan *plan, ga_variant *variant);
bool ga_try_broadcast(const ga_plan *plan, ga_variant *variant);

/* Finishes a grid whose groups are counted. */
void ga_spread_tiles(const ga_plan *plan, int multiprocessors, ga_grid *grid);

/* ---- transpose.c ---- */

/* Turns a map's variant, whose width is chosen, into one that stages its transposed loads. */
void ga_stage_transposed(const ga_plan *plan, ga_variant *variant);

#endif
