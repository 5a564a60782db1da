/* Computing values that have patches, part by part.
 *
 * No kernel tests where it is. The loops are cut wherever a patch begins or ends, so that each
 * *part* of the grid reads one operand of every patch, and is an ordinary plan. Parts of equal
 * extents share a launch, and with it their loads and their common work.
 *
 * Lowering finds the cuts. Where the loops cross a patch's border, it notes them and goes on with
 * either operand: the plan is then only a sample, and is made again on the finer grid. */
#include "core/planner.h"

#include <stdlib.h>
#include <string.h>

/* ---- Meeting a patch ---- */

/* The positions of a loop that lie between a span's ends, of which every `period`-th is in it. */
typedef struct {
    int64_t first;
    int64_t last;
    int64_t period;
} crossing;

static int64_t divide_down(int64_t number, int64_t divisor) {
    return number / divisor - (number % divisor < 0);
}

/* False if no position lies in the span. */
static bool cross(ga_slice index, int64_t extent, const ga_span *span, crossing *found) {
    int64_t low = ga_span_floor(span) - index.start;
    int64_t high = ga_span_ceiling(span) - 1 - index.start;
    int64_t step = index.axis < 0 ? 1 : llabs(index.step);
    int64_t first = index.step < 0 ? -high : low;
    int64_t last = index.step < 0 ? -low : high;
    found->first = ga_larger(0, step > 1 ? -divide_down(-first, step) : first);
    found->last = ga_smaller(extent - 1, step > 1 ? divide_down(last, step) : last);
    found->period = 1;
    if (span->step == 1 || found->first > found->last) {
        return found->first <= found->last;
    }
    if (found->first < found->last) {
        found->period = span->step / ga_common_divisor(step, span->step);
    }
    return found->period > 1 ||
           (index.start + index.step * found->first - span->low) % span->step == 0;
}

static void add_cut(ga_cuts *cuts, int64_t index) {
    int place = 0;
    while (place < cuts->count && cuts->indices[place] < index) {
        place++;
    }
    if (cuts->count < GA_MAX_PARTS && (place == cuts->count || cuts->indices[place] != index)) {
        memmove(cuts->indices + place + 1, cuts->indices + place,
                sizeof index * (size_t)(cuts->count++ - place));
        cuts->indices[place] = index;
    }
}

static void note_cuts(ga_planner *planner, int loop, const crossing *found) {
    const ga_map *root = &planner->maps[planner->root_map];
    int axis = 0;
    while (root->from_last[axis].axis != loop) {
        axis++;
    }
    ga_slice index = root->from_last[axis];
    ga_cuts *cuts = &planner->cuts[axis];
    if (found->first > 0) {
        add_cut(cuts, index.start + index.step * found->first);
    }
    if (found->last < planner->plan->extents[loop] - 1) {
        add_cut(cuts, index.start + index.step * found->last + 1);
    }
    int64_t stride = cuts->stride * found->period;
    cuts->wanted_stride *= stride / ga_common_divisor(stride, cuts->wanted_stride);
}

static int map_into_window(ga_planner *planner, const ga_node *patch, const ga_map *parent) {
    ga_map *draft = ga_draft_map(planner, patch->operands[1].node->ndim, parent);
    if (draft == NULL) {
        return -1;
    }
    draft->sliced = true;
    for (int axis = 0; axis < draft->ndim; axis++) {
        draft->from_last[axis] = (ga_slice){.axis = -1};
    }
    for (int axis = 0; axis < patch->ndim; axis++) {
        const ga_span *span = &patch->window[axis];
        if (span->value_axis < 0 || span->value_axis >= draft->ndim) {
            continue;
        }
        ga_slice index = ga_index_of(parent, patch->ndim, patch->shape, axis);
        index.start -= span->low;
        if (span->step > 1) { /* in a sample, the steps may not divide */
            index.start = divide_down(index.start, span->step);
            index.step = index.step % span->step == 0 ? index.step / span->step : 1;
        }
        draft->from_last[span->value_axis] =
            span->is_reversed ? (ga_slice){span->count - 1 - index.start, -index.step, index.axis}
                              : index;
    }
    return ga_keep_map(planner);
}

static int count_operands_with_patches(const ga_node *node) {
    int count = 0;
    for (int i = 0; i < node->operand_count; i++) {
        count += node->operands[i].node->has_patch &&
                 (i == 0 || node->operands[i].node != node->operands[0].node);
    }
    return count;
}

/* What to compute first where the loops cannot be cut: the uppermost value in which patches meet,
 * or rather the last above it that the user holds. */
static ga_node *worth_separating(const ga_planner *planner, const ga_frame *patch) {
    ga_node *held = NULL;
    for (const ga_frame *frame = planner->frames + planner->first_separable; frame <= patch;
         frame++) {
        ga_node *node = frame->node;
        if (node->reduction_depth > 0 || node->ndim > GA_MAX_PATCH_DIMS ||
            ga_node_is_expanded(node)) {
            held = NULL;
            continue;
        }
        held = node->storage != NULL ? node : held;
        if (node->kind == GA_PATCH || count_operands_with_patches(node) > 1) {
            return held != NULL ? held : node;
        }
    }
    return patch->node;
}

/* Whether a fixed index lies outside a patch's window, as for another layer or an edge. */
static bool passes_by(const ga_node *patch, const ga_map *map) {
    for (int axis = patch->ndim - 1; axis >= 0; axis--) {
        ga_slice index = ga_index_of(map, patch->ndim, patch->shape, axis);
        const ga_span *span = &patch->window[axis];
        if (index.axis < 0 &&
            (index.start < ga_span_floor(span) || index.start >= ga_span_ceiling(span))) {
            return true;
        }
    }
    return false;
}

/* What lies under a patch. Visits to the earlier patches that it skips would be most of planning.
 */
static ga_node *beneath(const ga_planner *planner, const ga_node *patch, const ga_map *map) {
    ga_node *node = patch->operands[0].node;
    while (node->kind == GA_PATCH && node->storage == NULL && ga_needs_computing(planner, node) &&
           passes_by(node, map)) {
        node = node->operands[0].node;
    }
    return node;
}

int ga_map_through_patch(ga_planner *planner, ga_frame *frame) {
    const ga_node *patch = frame->node;
    const ga_map *map = &planner->maps[frame->map];
    crossing crossings[GA_MAX_PATCH_DIMS];
    int loops[GA_MAX_PATCH_DIMS]; /* that cross a border, or -1 */
    bool is_cut = false;
    bool has_middle = true;
    for (int axis = 0; axis < patch->ndim; axis++) {
        ga_slice index = ga_index_of(map, patch->ndim, patch->shape, axis);
        int64_t extent = index.axis < 0 ? 1 : planner->plan->extents[index.axis];
        crossing *found = &crossings[axis];
        if (!cross(index, extent, &patch->window[axis], found)) {
            frame->branch = beneath(planner, patch, map);
            return frame->map;
        }
        loops[axis] =
            found->last - found->first + 1 < extent || found->period > 1 ? index.axis : -1;
        is_cut = is_cut || loops[axis] >= 0;
        has_middle = has_middle && found->first <= extent / 2 && extent / 2 <= found->last;
    }
    if (is_cut && (!planner->may_cut || planner->plan->inner_dims > 0)) {
        bool is_beside_reduction =
            planner->may_cut && map->level == GA_OUTER && planner->reduction != NULL;
        planner->needed =
            is_beside_reduction ? (ga_node *)planner->reduction : worth_separating(planner, frame);
        return -1;
    }
    for (int axis = 0; is_cut && axis < patch->ndim; axis++) {
        if (loops[axis] >= 0) {
            note_cuts(planner, loops[axis], &crossings[axis]);
        }
    }
    planner->progress.is_cut = planner->progress.is_cut || is_cut;
    frame->branch = patch->operands[has_middle].node;
    return has_middle ? map_into_window(planner, patch, map) : frame->map;
}

/* ---- The grid ---- */

/* Its axes count from the last. */
typedef struct {
    int64_t starts[GA_MAX_PATCH_DIMS];
    int64_t counts[GA_MAX_PATCH_DIMS];
    int64_t size; /* 0 once a draft has it */
} part;

typedef struct {
    ga_planner *planner;
    int ndim;
    int count;
    part parts[GA_MAX_PARTS];
    bool must_repeat;
} grid;

void ga_forget_cuts(ga_planner *planner) {
    for (int axis = 0; axis < GA_MAX_PATCH_DIMS; axis++) {
        planner->cuts[axis].count = 0;
        planner->cuts[axis].stride = 1;
        planner->cuts[axis].wanted_stride = 1;
    }
}

/* Repeats the parts so far for each stretch of another axis. */
static bool spread_along(grid *all, int axis, int64_t extent) {
    ga_cuts *cuts = &all->planner->cuts[axis];
    int before = all->count;
    cuts->stride = cuts->wanted_stride;
    all->count = 0;
    for (int cut = 0; cut <= cuts->count; cut++) {
        int64_t low = cut == 0 ? 0 : cuts->indices[cut - 1];
        int64_t high = cut == cuts->count ? extent : cuts->indices[cut];
        for (int64_t start = low; start < ga_smaller(high, low + cuts->stride); start++) {
            if (all->count + before > GA_MAX_PARTS) {
                return false;
            }
            for (int i = 0; i < before; i++) {
                part *next = &all->parts[all->count++];
                *next = all->parts[i];
                next->starts[axis] = start;
                next->counts[axis] = ga_divide_up(high - start, cuts->stride);
            }
        }
    }
    return true;
}

static bool list_parts(grid *all) {
    const ga_node *root = all->planner->results[0].node;
    all->count = 1;
    all->parts[0] = (part){0};
    for (int axis = 0; axis < all->ndim; axis++) {
        if (!spread_along(all, axis, root->shape[all->ndim - 1 - axis])) {
            return false;
        }
    }
    for (int i = 0; i < all->count; i++) {
        all->parts[i].size = ga_shape_size(all->ndim, all->parts[i].counts);
    }
    return true;
}

/* The map under which the plan's loops run over a part; -1 if they cannot. */
static int map_of_part(const grid *all, const part *one) {
    ga_planner *planner = all->planner;
    ga_map *draft = ga_draft_map(planner, all->ndim, &planner->maps[0]);
    int loop = 0;
    for (int axis = (int)ga_smaller(all->ndim, GA_MAX_PATCH_DIMS) - 1; draft != NULL && axis >= 0;
         axis--) {
        draft->sliced = true;
        draft->from_last[axis] = (ga_slice){one->starts[axis], .axis = -1};
        if (one->counts[axis] > 1) {
            if (one->counts[axis] != planner->plan->extents[loop]) {
                return -1;
            }
            draft->from_last[axis].step = planner->cuts[axis].stride;
            draft->from_last[axis].axis = loop++;
        }
    }
    return draft == NULL ? -1 : ga_keep_map(planner);
}

/* Whether the latest store puts back what its storage's home holds there. */
static bool stores_old_value(const ga_planner *planner, const ga_result *result) {
    const ga_plan *plan = planner->plan;
    const ga_access *store = &plan->stores[plan->store_count - 1];
    const ga_step *step = &plan->steps[store->step];
    const ga_buffer *home = ga_home_of(result->node);
    const ga_node *source = step->kind == GA_LOAD ? planner->draft->sources[step->item] : NULL;
    return source != NULL && source->buffer == home &&
           plan->loads[step->item].address == home->address + store->address &&
           ga_same_values(plan->outer_dims, plan->loads[step->item].strides, store->strides);
}

/* Adds the stores of one part, or leaves the plan as it was. */
static bool add_part(grid *all, part *one) {
    ga_planner *planner = all->planner;
    ga_checkpoint empty = ga_take_checkpoint(planner);
    bool is_unchanged[GA_PLAN_MAX_STORES];
    planner->root_map = map_of_part(all, one);
    bool fits = planner->root_map >= 0;
    for (int i = 0; fits && i < planner->result_count; i++) {
        const ga_result *result = &planner->results[i];
        ga_checkpoint before = ga_take_checkpoint(planner);
        int step = ga_lower(planner, result->node, planner->root_map);
        all->must_repeat = all->must_repeat || planner->progress.is_cut;
        fits = step >= 0 && ga_add_output(planner, result->node, step, planner->root_map);
        is_unchanged[i] = fits && stores_old_value(planner, result);
        if (is_unchanged[i] && result->home != NULL) {
            ga_go_back(planner, &before);
        }
    }
    if (!fits || (empty.store_count > 0 && !ga_is_affordable(planner->plan))) {
        ga_go_back(planner, &empty);
        return false;
    }
    for (int i = 0; i < planner->result_count; i++) {
        planner->results[i].unchanged += is_unchanged[i] ? one->size : 0;
    }
    one->size = 0;
    return true;
}

/* Drafts the launch of a part, and of as many others as can run in its loops. */
static bool draft_launch(grid *all, part *first) {
    ga_planner *planner = all->planner;
    int64_t shape[GA_MAX_PATCH_DIMS] = {0};
    int64_t size = first->size;
    for (int axis = 0; axis < all->ndim; axis++) {
        shape[axis] = first->counts[all->ndim - 1 - axis];
    }
    ga_start_plan(planner, all->ndim, shape, 0);
    planner->may_open_loop = false;
    planner->may_cut = true;
    if (!add_part(all, first)) {
        return false;
    }
    for (part *other = first + 1; other < all->parts + all->count; other++) {
        if (other->size == size) {
            (void)add_part(all, other);
        }
    }
    if (planner->plan->store_count == 0 || all->must_repeat) {
        return true;
    }
    if (planner->draft_count == GA_MAX_LAUNCHES) {
        planner->needed = NULL;
        return false;
    }
    ga_keep_plan(planner);
    all->must_repeat = ga_evict_racers(planner);
    return true;
}

static part *largest_left(grid *all) {
    part *largest = all->parts;
    for (int i = 1; i < all->count; i++) {
        largest = all->parts[i].size > largest->size ? &all->parts[i] : largest;
    }
    return largest->size > 0 ? largest : NULL;
}

/* The largest parts are drafted first and so run last, since a boundary is often computed from the
 * old interior. */
bool ga_plan_parts(ga_planner *planner) {
    grid all;
    all.planner = planner;
    all.ndim = planner->results[0].node->ndim;
    do {
        all.must_repeat = false;
        planner->draft_count = 0;
        planner->needed = NULL;
        for (int i = 0; i < planner->result_count; i++) {
            planner->results[i].unchanged = 0;
        }
        if (!list_parts(&all)) {
            return false;
        }
        for (part *next = largest_left(&all); next != NULL && !all.must_repeat;
             next = largest_left(&all)) {
            if (!draft_launch(&all, next)) {
                return false;
            }
        }
    } while (all.must_repeat);
    return true;
}
