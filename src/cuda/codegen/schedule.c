/* Choosing a kernel's variant. */
#include "cuda/codegen/schedule.h"

#include <stdlib.h>
#include <string.h>

/* Each lane and each unrolled group is a copy of the code, which takes time to compile. */
#define MAX_COST_OF_LANES 512
#define MAX_COST_OF_UNROLLING 256
#define MAX_UNROLL 4
#define MAX_KEPT_BYTES 256
#define LARGE_BLOCK_SHIFT 10

/* A thread takes a whole row within these. */
#define MOST_SHORT_ROW_GROUPS 16
#define MOST_SHORT_ROW_BYTES 128 /* read, and again written */
#define MOST_SHORT_ROW_COST 1024

/* What a thread's running totals may take of its registers. */
#define MAX_TOTALS_BYTES 64

#define STENCIL_LOADS 4
#define STENCIL_REACH 4
#define SHORT_ROW_GROUPS 128

/* Fewer layers are quick enough one by one. More bytes would not fit in shared memory. */
#define FEWEST_LAYERS 4
#define MOST_LAYER_BYTES 160

/* Leaves room for the last strides of a loop. */
#define MAX_NARROW_INDEX (INT32_MAX - (1 << 26))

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
            if (ga_op_has(step->op, GA_LOCATES)) {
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
    int copies = plan->inner_dims == 0 && ga_has_word_form(plan) ? width / 4 : width;
    if (copies * plan->cost > MAX_COST_OF_LANES) {
        return false;
    }
    if (plan->inner_dims > 0 && !variant->along_inner &&
        width * ga_state_bytes(plan) > MAX_TOTALS_BYTES) {
        return false;
    }
    int64_t length = plan->extents[ga_vector_axis(variant)];
    /* With many loads, single words fill the memory's queues too. Most warps would have an end of a
     * ragged row, and wait for memory twice. */
    if (plan->inner_dims == 0 && plan->load_count >= STENCIL_LOADS && length % width != 0 &&
        length < (int64_t)SHORT_ROW_GROUPS * width &&
        widest_adjacent(plan, ga_vector_axis(variant)) >= (int)sizeof(uint32_t)) {
        return false;
    }
    bool takes_short_group =
        variant->along_inner ? plan->inner_dims == 1 : !ga_plan_stores_inner(plan);
    return length % width == 0 || (takes_short_group && length >= (int64_t)8 * width);
}

static int choose_width(const ga_plan *plan, const ga_variant *variant) {
    int widest = widest_adjacent(plan, ga_vector_axis(variant));
    int width = widest == 0 ? 1 : GA_PACKET_BYTES / widest;
    while (width > 1 && !width_suits(plan, variant, width)) {
        width /= 2;
    }
    return width;
}

/* Whether each group of an access starts on a multiple of its size, if those of `model` do. */
static bool is_aligned_like(const ga_plan *plan, const ga_access *access, const ga_access *model,
                            int axis, int width) {
    int64_t starts = (access->address >> __builtin_ctz((unsigned)access->itemsize)) -
                     model->address / model->itemsize;
    for (int other = 0; other < ga_plan_dims(plan); other++) {
        starts |=
            other == axis ? 0 : ga_element_stride(access, other) - ga_element_stride(model, other);
    }
    return width * access->itemsize <= GA_PACKET_BYTES && (starts & (width - 1)) == 0;
}

static ga_spacing spacing_beside(const ga_plan *plan, const ga_access *access,
                                 const ga_access *model, int axis, int width) {
    if (access->strides[axis] != access->itemsize) {
        return access->strides[axis] == 0 ? GA_REPEATED : GA_STRIDED;
    }
    return is_aligned_like(plan, access, model, axis, width) ? GA_ALIGNED : GA_ADJACENT;
}

static const ga_access aligned_model = {.itemsize = 1};

ga_spacing ga_spacing_along(const ga_plan *plan, const ga_access *access, int axis, int width) {
    return spacing_beside(plan, access, &aligned_model, axis, width);
}

static bool is_stencil(const ga_plan *plan, const ga_variant *variant) {
    return plan->load_count >= STENCIL_LOADS && variant->width > 1;
}

/* Stores of less than a word are slow, so for those a map's groups follow the store instead. So do
 * a stencil's, whose other accesses are many. */
static bool should_shift(const ga_plan *plan, const ga_variant *variant) {
    int axis = ga_vector_axis(variant);
    if (plan->inner_dims > 0) {
        return !variant->along_inner && plan->extents[axis] % variant->width != 0;
    }
    return variant->schedule == GA_MAP_SCHEDULE && plan->store_count > 0 &&
           (plan->stores[0].itemsize < (int)sizeof(uint32_t) || is_stencil(plan, variant)) &&
           plan->extents[axis] >= (int64_t)8 * variant->width &&
           ga_spacing_along(plan, &plan->stores[0], axis, variant->width) == GA_ADJACENT;
}

static ga_spacing spacing_of(const ga_plan *plan, const ga_variant *variant,
                             const ga_access *access) {
    bool follows_store = variant->shifts_groups && plan->inner_dims == 0;
    ga_spacing spacing =
        spacing_beside(plan, access, follows_store ? &plan->stores[0] : &aligned_model,
                       ga_vector_axis(variant), variant->width);
    return spacing == GA_ALIGNED && variant->shifts_groups && !follows_store ? GA_ADJACENT
                                                                             : spacing;
}

/* A stencil's neighbours are parts of two aligned groups. Other plans would take a kernel for each
 * place of a sliding window. */
static int shift_of(const ga_plan *plan, const ga_variant *variant, int load) {
    const ga_access *access = &plan->loads[load];
    if (variant->schedule != GA_MAP_SCHEDULE || !is_stencil(plan, variant) ||
        plan->steps[access->step].kind != GA_LOAD || variant->loads[load].spacing != GA_ADJACENT) {
        return 0;
    }
    ga_access moved = *access;
    for (int shift = 1; shift < variant->width; shift++) {
        moved.address -= access->itemsize;
        if (spacing_of(plan, variant, &moved) == GA_ALIGNED) {
            return shift;
        }
    }
    return 0;
}

/* Neighbours in one row share an address, and so the aligned groups that they are cut from. */
static void follow_neighbour(const ga_plan *plan, ga_variant *variant, int load) {
    const ga_access *access = &plan->loads[load];
    for (int other = 0; other < load && plan->steps[access->step].kind == GA_LOAD; other++) {
        const ga_access *leader = &plan->loads[other];
        int64_t bytes = access->address - leader->address;
        if (llabs(bytes) <= (int64_t)STENCIL_REACH * access->itemsize &&
            variant->loads[other].leader == 0 && plan->steps[leader->step].kind == GA_LOAD &&
            leader->itemsize == access->itemsize && bytes % access->itemsize == 0 &&
            ga_same_values(plan->outer_dims, leader->strides, access->strides)) {
            variant->loads[load].leader = (uint8_t)(other + 1);
            variant->loads[load].distance = (int8_t)(bytes / access->itemsize);
            return;
        }
    }
}

/* The store that writes so many elements past another, all along; or -1. */
static int find_layer(const ga_plan *plan, const ga_access *first, int distance) {
    for (int store = 0; store < plan->store_count; store++) {
        const ga_access *other = &plan->stores[store];
        if (other->address == first->address + (int64_t)distance * first->itemsize &&
            plan->steps[other->step].dtype == plan->steps[first->step].dtype &&
            ga_same_values(plan->outer_dims, other->strides, first->strides)) {
            return store;
        }
    }
    return -1;
}

/* Links the stores that together fill a short last axis. Returns whether there are any. */
static bool link_layers(const ga_plan *plan, ga_variant *variant) {
    int64_t bytes = 0;
    for (int store = 0; plan->inner_dims == 0 && store < plan->store_count; store++) {
        const ga_access *first = &plan->stores[store];
        int64_t row_bytes = first->strides[plan->outer_dims - 1];
        int64_t count = row_bytes / first->itemsize;
        if (count < FEWEST_LAYERS || count > plan->store_count ||
            bytes + row_bytes > MOST_LAYER_BYTES || find_layer(plan, first, -1) >= 0) {
            continue;
        }
        int layers[GA_PLAN_MAX_STORES] = {store};
        int found = 1;
        while (found < count && (layers[found] = find_layer(plan, first, found)) >= 0) {
            found++;
        }
        for (int layer = 1; found == count && layer < count; layer++) {
            variant->next_layers[layers[layer - 1]] = (uint8_t)(layers[layer] + 1);
        }
        bytes += found == count ? row_bytes : 0;
    }
    return bytes > 0;
}

static int choose_unroll(const ga_plan *plan, const ga_variant *variant) {
    /* Of several passes, each has only a part of the code. */
    int cost = variant->width * (plan->has_passes ? plan->cost / MAX_UNROLL : plan->cost);
    int unroll = 1;
    while (plan->inner_dims > 0 && unroll < MAX_UNROLL &&
           2 * unroll * cost <= MAX_COST_OF_UNROLLING) {
        unroll *= 2;
    }
    return unroll;
}

static int inner_read_bytes(const ga_plan *plan) {
    int bytes = 0;
    for (int load = 0; load < plan->load_count; load++) {
        bytes += ga_is_inner_read(plan, load) ? plan->loads[load].itemsize : 0;
    }
    return bytes;
}

static bool has_short_rows(const ga_plan *plan, const ga_variant *variant) {
    int written = 0;
    for (int store = 0; store < plan->store_count; store++) {
        const ga_access *access = &plan->stores[store];
        written += plan->steps[access->step].level == GA_INNER ? access->itemsize : 0;
    }
    int64_t length = ga_plan_inner_size(plan);
    return plan->inner_dims == 1 && length % variant->width == 0 &&
           length / variant->width <= MOST_SHORT_ROW_GROUPS &&
           length * ga_larger(inner_read_bytes(plan), written) <= MOST_SHORT_ROW_BYTES &&
           length * plan->cost <= MOST_SHORT_ROW_COST;
}

/* Rows stay in registers where they fit, spread over as few threads as can hold them. */
static void arrange_rows(const ga_plan *plan, ga_variant *variant) {
    int64_t groups = ga_count_groups(plan, variant, plan->outer_dims, ga_plan_dims(plan));
    if (has_short_rows(plan, variant)) {
        variant->keeps_rows = variant->has_short_rows = true;
        variant->unroll = (uint8_t)groups;
        return;
    }
    /* Larger blocks keep longer rows, and leave fewer others to compete for the cache. */
    bool is_long = groups > (int64_t)GA_BLOCK_THREADS * MAX_UNROLL;
    variant->block_shift = is_long ? LARGE_BLOCK_SHIFT : GA_BLOCK_SHIFT;
    int64_t slots = 1;
    while (slots * variant->unroll < groups && slots < ga_block_threads(variant)) {
        slots *= 2;
    }
    int64_t each = ga_divide_up(groups, slots);
    variant->keeps_rows =
        each <= (is_long ? 2 : 1) * (int64_t)variant->unroll &&
        each * variant->width * inner_read_bytes(plan) <= MAX_KEPT_BYTES / (is_long ? 2 : 1);
    variant->unroll = variant->keeps_rows ? (uint8_t)each : variant->unroll;
}

static void vectorise(const ga_plan *plan, ga_variant *variant) {
    bool has_layers = link_layers(plan, variant);
    variant->width = has_layers ? 1 : (uint8_t)choose_width(plan, variant);
    variant->unroll = (uint8_t)choose_unroll(plan, variant);
    if (plan->inner_dims == 0 && !has_layers) {
        ga_stage_transposed(plan, variant);
    }
    variant->shifts_groups = should_shift(plan, variant);
    if (plan->has_passes) {
        arrange_rows(plan, variant);
    }
    for (int load = 0; load < plan->load_count; load++) {
        if (variant->loads[load].staged_axis == 0) {
            variant->loads[load].spacing = (uint8_t)spacing_of(plan, variant, &plan->loads[load]);
            variant->loads[load].shift = (uint8_t)shift_of(plan, variant, load);
        }
        if (variant->schedule == GA_MAP_SCHEDULE && is_stencil(plan, variant)) {
            follow_neighbour(plan, variant, load);
        }
    }
    for (int store = 0; store < plan->store_count; store++) {
        variant->store_spacings[store] = (uint8_t)spacing_of(plan, variant, &plan->stores[store]);
    }
}

void ga_choose_variant(const ga_plan *plan, ga_variant *variant) {
    memset(variant, 0, ga_variant_bytes(plan->load_count));
    variant->schedule = plan->inner_dims > 0 ? GA_REDUCE_SCHEDULE : GA_MAP_SCHEDULE;
    variant->outer_dims = (uint8_t)plan->outer_dims;
    variant->inner_dims = (uint8_t)plan->inner_dims;
    variant->along_inner = plan->inner_dims > 0 && ga_plan_runs_along_inner(plan);
    if (plan->has_passes) {
        variant->schedule = GA_ROWS_SCHEDULE;
        variant->along_inner = true;
    }
    variant->block_shift = GA_BLOCK_SHIFT;
    variant->width = 1;
    variant->unroll = 1;
    variant->wide_index = needs_wide_index(plan);
    variant->load_count = (uint8_t)plan->load_count;
    variant->store_count = (uint8_t)plan->store_count;
    for (int store = 0; store < plan->store_count; store++) {
        variant->stored_steps[store] = (uint16_t)plan->stores[store].step;
    }
    if (ga_shape_size(ga_plan_dims(plan), plan->extents) >= GA_SMALL_LAUNCH_SIZE &&
        !ga_try_tiles(plan, variant) && !ga_try_broadcast(plan, variant)) {
        vectorise(plan, variant);
    }
}
