/* Cuts a plan's positions into blocks, and moves a block's values to and from memory. */
#include "cpu/block.h"

#include <string.h>

#include "cpu/elements.h"

/* A run of fewer elements is not worth a loop of its own. */
#define SHORT_RUN 8

/* A fill copies its own start, in pieces that stay in the cache. */
#define FILL_SEED 32
#define FILL_PIECE_BYTES 4096

/* The plan's axis that comes at this place in a block's layout. */
static int axis_at(const ga_cpu_block *block, int place) {
    const ga_plan *plan = block->plan;
    if (block->by_rows) {
        return place;
    }
    return place < plan->inner_dims ? plan->outer_dims + place : place - plan->inner_dims;
}

bool ga_cpu_reduces_by_rows(const ga_plan *plan) {
    if (plan->inner_dims == 0) {
        return false;
    }
    if (ga_plan_outer_size(plan) == 1) {
        return true;
    }
    return ga_plan_inner_size(plan) >= SHORT_RUN && ga_plan_runs_along_inner(plan);
}

void ga_cpu_first_block(ga_cpu_block *block, const ga_plan *plan, int64_t capacity) {
    block->plan = plan;
    block->by_rows = ga_cpu_reduces_by_rows(plan);
    int64_t whole = plan->has_passes ? ga_plan_inner_size(plan) : 1;
    int64_t room = capacity < whole ? 1 : capacity / whole;
    for (int place = ga_plan_dims(plan) - 1; place >= 0; place--) {
        int axis = axis_at(block, place);
        block->corner[axis] = 0;
        block->lengths[axis] = plan->extents[axis];
        if (!plan->has_passes || axis < plan->outer_dims) {
            block->lengths[axis] = ga_smaller(plan->extents[axis], room);
            room /= block->lengths[axis];
        }
    }
}

bool ga_cpu_next_block(ga_cpu_block *block, ga_level level) {
    const ga_plan *plan = block->plan;
    int first = level == GA_OUTER ? 0 : plan->outer_dims;
    int end = level == GA_OUTER ? plan->outer_dims : ga_plan_dims(plan);
    for (int axis = end - 1; axis >= first; axis--) {
        block->corner[axis] += block->lengths[axis];
        if (block->corner[axis] < plan->extents[axis]) {
            return true;
        }
        block->corner[axis] = 0;
    }
    return false;
}

void ga_cpu_measure(ga_cpu_block *block, ga_level level) {
    const ga_plan *plan = block->plan;
    block->ndim = 0;
    block->count = 1;
    for (int place = 0; place < ga_plan_dims(plan); place++) {
        int axis = axis_at(block, place);
        int64_t extent =
            ga_smaller(block->lengths[axis], plan->extents[axis] - block->corner[axis]);
        if (extent > 1 && (level == GA_INNER || axis < plan->outer_dims)) {
            block->axes[block->ndim] = axis;
            block->extents[block->ndim++] = extent;
            block->count *= extent;
        }
    }
}

/* Unsigned, since the addresses of a GA_INDEX step may wrap around. */
int64_t ga_cpu_start(const ga_cpu_block *block, const ga_access *access) {
    uint64_t address = (uint64_t)access->address;
    for (int axis = 0; axis < ga_plan_dims(block->plan); axis++) {
        address += (uint64_t)block->corner[axis] * (uint64_t)access->strides[axis];
    }
    return (int64_t)address;
}

bool ga_cpu_has_stride(const ga_cpu_block *block, const ga_access *access, int64_t stride) {
    for (int place = block->ndim - 1; place >= 0; place--) {
        if (access->strides[block->axes[place]] != stride) {
            return false;
        }
        stride *= block->extents[place];
    }
    return true;
}

/* One side of a copy, with a stride for each of the block's axes. */
typedef struct {
    char *data;
    int64_t strides[GA_PLAN_MAX_DIMS];
} side;

static inline void copy_items(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                              int64_t count, size_t itemsize) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++) {
        memcpy(to + i * to_stride, from + i * from_stride, itemsize);
    }
}

static void copy_strided(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                         int64_t count, int itemsize) {
    GA_CPU_WITH_SIZE(itemsize, copy_items, to, to_stride, from, from_stride, count);
}

void ga_cpu_fill(char *to, const void *value, int itemsize, int64_t count) {
    int64_t seeded = ga_smaller(count, FILL_SEED);
    copy_strided(to, itemsize, value, 0, seeded, itemsize);
    int64_t bytes = count * itemsize;
    for (int64_t done = seeded * itemsize; done < bytes;) {
        int64_t piece = ga_smaller(ga_smaller(done, FILL_PIECE_BYTES), bytes - done);
        memcpy(to + done, to, (size_t)piece);
        done += piece;
    }
}

static void copy_run(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                     int64_t count, int itemsize) {
    if (to_stride == itemsize && from_stride == itemsize) {
        memcpy(to, from, (size_t)(count * itemsize));
    } else if (to_stride == itemsize && from_stride == 0) {
        ga_cpu_fill(to, from, itemsize, count);
    } else {
        copy_strided(to, to_stride, from, from_stride, count, itemsize);
    }
}

/* The place of the axis for a copy's innermost loop: the last, or if that is short the longest. */
static int choose_run(const ga_cpu_block *block) {
    int run = block->ndim - 1;
    if (block->extents[run] >= SHORT_RUN) {
        return run;
    }
    for (int place = block->ndim - 2; place >= 0; place--) {
        if (block->extents[place] > block->extents[run]) {
            run = place;
        }
    }
    return run;
}

static void copy_block(const ga_cpu_block *block, side *to, side *from, int itemsize) {
    if (block->ndim == 0) {
        copy_strided(to->data, 0, from->data, 0, 1, itemsize);
        return;
    }
    int run = choose_run(block);
    int64_t index[GA_PLAN_MAX_DIMS];
    memset(index, 0, sizeof(int64_t) * (size_t)block->ndim);
    int place = 0;
    while (place >= 0) {
        copy_run(to->data, to->strides[run], from->data, from->strides[run], block->extents[run],
                 itemsize);
        for (place = block->ndim - 1; place >= 0; place--) {
            if (place != run && index[place] + 1 < block->extents[place]) {
                index[place]++;
                to->data += to->strides[place];
                from->data += from->strides[place];
                break;
            }
            to->data -= index[place] * to->strides[place];
            from->data -= index[place] * from->strides[place];
            index[place] = 0;
        }
    }
}

static void describe_sides(const ga_cpu_block *block, const ga_access *access, ga_cpu_values values,
                           side *in_memory, side *in_block) {
    in_memory->data = ga_cpu_pointer(ga_cpu_start(block, access));
    in_block->data = values.data;
    int64_t stride = values.stride;
    for (int place = block->ndim - 1; place >= 0; place--) {
        in_memory->strides[place] = access->strides[block->axes[place]];
        in_block->strides[place] = stride;
        stride *= block->extents[place];
    }
}

void ga_cpu_gather(const ga_cpu_block *block, const ga_access *access, int itemsize, char *to) {
    side in_memory;
    side in_block;
    describe_sides(block, access, (ga_cpu_values){to, itemsize}, &in_memory, &in_block);
    copy_block(block, &in_block, &in_memory, itemsize);
}

void ga_cpu_scatter(const ga_cpu_block *block, const ga_access *access, int itemsize,
                    ga_cpu_values from) {
    side in_memory;
    side in_block;
    describe_sides(block, access, from, &in_memory, &in_block);
    if (ga_cpu_has_stride(block, access, itemsize)) {
        copy_run(in_memory.data, itemsize, from.data, from.stride, block->count, itemsize);
    } else {
        copy_block(block, &in_memory, &in_block, itemsize);
    }
}

void ga_cpu_spread(const ga_cpu_block *block, ga_cpu_values from, int itemsize, char *to) {
    ga_access rows;
    rows.address = (intptr_t)from.data;
    memset(rows.strides, 0, sizeof(int64_t) * (size_t)ga_plan_dims(block->plan));
    int64_t stride = from.stride;
    for (int place = block->ndim - 1; place >= 0; place--) {
        int axis = block->axes[place];
        if (axis < block->plan->outer_dims) {
            rows.strides[axis] = stride;
            rows.address -= block->corner[axis] * stride;
            stride *= block->extents[place];
        }
    }
    ga_cpu_gather(block, &rows, itemsize, to);
}

void ga_cpu_enumerate(const ga_cpu_block *block, const ga_access *access, int64_t *to) {
    uint64_t *addresses = (uint64_t *)to;
    addresses[0] = (uint64_t)ga_cpu_start(block, access);
    int64_t done = 1;
    for (int place = block->ndim - 1; place >= 0; place--) {
        /* Each axis repeats what the faster ones wrote, shifted. Doubling keeps the loops long. */
        int64_t end = done * block->extents[place];
        for (uint64_t shift = (uint64_t)access->strides[block->axes[place]]; done < end;
             shift *= 2) {
            int64_t piece = ga_smaller(done, end - done);
            for (int64_t i = 0; i < piece; i++) {
                addresses[done + i] = addresses[i] + shift;
            }
            done += piece;
        }
    }
}
