/* The loops of a plan, and the maps from their axes to those of each node. */
#include "core/planner.h"

#include <string.h>

/* A broadcast value gets a launch of its own if it costs this much, in a loop this large. */
#define WORTH_STORING_COST 8
#define WORTH_STORING_SIZE (1 << 20)

static const ga_slice first_index = {.axis = -1};

static ga_slice new_axis(ga_plan *plan, int64_t extent, int *dims) {
    if (extent == 1) {
        return first_index;
    }
    int axis = ga_plan_dims(plan);
    plan->extents[axis] = extent;
    (*dims)++;
    return (ga_slice){.step = 1, .axis = axis};
}

static uint64_t hash_of(const ga_map *map) {
    uint64_t hash = (uint64_t)map->ndim;
    for (int i = 0; i < map->ndim; i++) {
        hash = (hash + (uint64_t)map->from_last[i].start) * UINT64_C(0x9e3779b97f4a7c15);
    }
    return hash;
}

void ga_start_plan(ga_planner *planner, int ndim, const int64_t *shape, uint64_t row_axes) {
    planner->draft = &planner->drafts[planner->draft_count];
    planner->plan = &planner->draft->plan;
    ga_plan *plan = planner->plan;
    memset(plan, 0, offsetof(ga_plan, steps));
    ga_map *map = &planner->maps[0];
    map->level = row_axes == 0 ? GA_OUTER : GA_INNER;
    map->sliced = false;
    map->first_visit = 0;
    map->ndim = ndim;
    for (int axis = 0; axis < ndim; axis++) {
        if ((row_axes >> axis & 1) == 0) {
            map->from_last[ndim - 1 - axis] = new_axis(plan, shape[axis], &plan->outer_dims);
        }
    }
    if (plan->outer_dims == 0) {
        plan->extents[plan->outer_dims++] = 1;
    }
    for (int axis = 0; row_axes != 0 && axis < ndim; axis++) {
        if (row_axes >> axis & 1) {
            map->from_last[ndim - 1 - axis] = new_axis(plan, shape[axis], &plan->inner_dims);
        }
    }
    plan->has_passes = row_axes != 0;
    planner->map_hashes[0] = hash_of(map);
    planner->mark = ga_new_mark(planner->graph);
    planner->progress = (ga_progress){.map_count = 1};
    planner->reduction = NULL;
    planner->unrolled = NULL;
    planner->wanted_row_axes = 0;
    planner->may_open_loop = true;
    planner->may_add_passes = false;
    planner->may_cut = false;
    planner->root_map = 0;
    planner->level_sizes[GA_OUTER] = ga_plan_outer_size(plan);
    planner->level_sizes[GA_INNER] = ga_shape_size(ndim, shape);
}

static bool same_map(const ga_map *first, const ga_map *second) {
    bool same = first->level == second->level && first->sliced == second->sliced &&
                first->ndim == second->ndim;
    for (int i = 0; same && i < first->ndim; i++) {
        const ga_slice *one = &first->from_last[i];
        const ga_slice *other = &second->from_last[i];
        same = one->axis == other->axis && one->start == other->start && one->step == other->step;
    }
    return same;
}

ga_map *ga_draft_map(ga_planner *planner, int ndim, const ga_map *parent) {
    if (planner->progress.map_count == GA_MAX_MAPS) {
        return NULL;
    }
    ga_map *draft = &planner->maps[planner->progress.map_count];
    draft->level = parent->level;
    draft->sliced = parent->sliced;
    draft->ndim = ndim;
    return draft;
}

static ga_map *draft_map(ga_planner *planner, const ga_node *node, const ga_map *parent) {
    return ga_draft_map(planner, node->operands[0].node->ndim, parent);
}

int ga_keep_map(ga_planner *planner) {
    int count = planner->progress.map_count;
    uint64_t hash = hash_of(&planner->maps[count]);
    for (int map = count - 1; map >= 0; map--) {
        if (planner->map_hashes[map] == hash &&
            same_map(&planner->maps[map], &planner->maps[count])) {
            return map;
        }
    }
    planner->map_hashes[count] = hash;
    planner->maps[count].first_visit = planner->progress.visit_count;
    return planner->progress.map_count++;
}

static int map_through_view(ga_planner *planner, const ga_node *view, const ga_map *parent) {
    ga_map *draft = draft_map(planner, view, parent);
    if (draft == NULL) {
        return -1;
    }
    draft->sliced = draft->sliced || view->is_slice;
    for (int axis = 0; axis < draft->ndim; axis++) {
        ga_slice own = view->slices[axis];
        ga_slice outer =
            own.axis < 0 ? first_index : ga_index_of(parent, view->ndim, view->shape, own.axis);
        draft->from_last[draft->ndim - 1 - axis] =
            (ga_slice){own.start + own.step * outer.start, own.step * outer.step, outer.axis};
    }
    return ga_keep_map(planner);
}

/* Numbers the reduced axes from the first inner axis on, and returns how many there are. */
static int draft_reduction(ga_planner *planner, const ga_node *node, const ga_map *parent,
                           ga_map *draft, int64_t *extents) {
    const ga_node *operand = node->operands[0].node;
    int count = 0;
    int own_axis = 0;
    draft->level = GA_INNER;
    for (int axis = 0; axis < operand->ndim; axis++) {
        ga_slice *index = &draft->from_last[operand->ndim - 1 - axis];
        if ((node->reduced_axes >> axis & 1) == 0) {
            *index = ga_index_of(parent, node->ndim, node->shape, own_axis++);
            continue;
        }
        own_axis += node->ndim == operand->ndim;
        *index = first_index;
        if (operand->shape[axis] > 1) {
            *index = (ga_slice){.step = 1, .axis = planner->plan->outer_dims + count};
            extents[count++] = operand->shape[axis];
        }
    }
    return count;
}

/* Accesses that were added before the loop was opened do not move along its axes. */
static void open_inner_loop(ga_planner *planner, int count, const int64_t *extents) {
    ga_plan *plan = planner->plan;
    plan->inner_dims = count > 0 ? count : 1;
    for (int axis = plan->outer_dims; axis < ga_plan_dims(plan); axis++) {
        plan->extents[axis] = count > 0 ? extents[axis - plan->outer_dims] : 1;
        for (int load = 0; load < plan->load_count; load++) {
            plan->loads[load].strides[axis] = 0;
        }
    }
    planner->level_sizes[GA_INNER] *= ga_plan_inner_size(plan);
}

static bool can_join_loop(const ga_planner *planner, const ga_map *draft, int count,
                          const int64_t *extents) {
    const ga_plan *plan = planner->plan;
    if (planner->progress.reduction_count == GA_PLAN_MAX_REDUCTIONS ||
        (count != plan->inner_dims && (count > 0 || ga_plan_inner_size(plan) > 1)) ||
        !ga_same_values(count, extents, plan->extents + plan->outer_dims)) {
        return false;
    }
    return plan->has_passes || same_map(draft, &planner->maps[planner->inner_map]);
}

/* A plan has one inner loop, which sibling reductions share. Any other is unrolled if it is short,
 * and else computed first. */
static int map_through_reduction(ga_planner *planner, ga_frame *frame) {
    ga_node *node = frame->node;
    const ga_map *parent = &planner->maps[frame->map];
    ga_map *draft = draft_map(planner, node, parent);
    if (draft == NULL) {
        return -1;
    }
    int64_t extents[GA_MAX_DIMS];
    int count = draft_reduction(planner, node, parent, draft, extents);
    bool opens = planner->plan->inner_dims == 0;
    if (opens ? !planner->may_open_loop || planner->progress.is_cut
              : parent->level == GA_INNER || !can_join_loop(planner, draft, count, extents)) {
        frame->terms = node->is_short ? ga_shape_size(count, extents) : 0;
        planner->needed = node->is_short ? NULL : node;
        planner->unrolled = node->is_short ? node : planner->unrolled;
        return node->is_short ? ga_map_of_term(planner, frame, 0) : -1;
    }
    if (opens) {
        open_inner_loop(planner, count, extents);
    }
    int map = ga_keep_map(planner);
    if (planner->reduction == NULL) {
        planner->reduction = node;
        planner->inner_map = map;
    }
    planner->progress.reduction_count++;
    return map;
}

int ga_map_of_term(ga_planner *planner, const ga_frame *frame, int64_t term) {
    const ga_node *node = frame->node;
    const ga_node *operand = node->operands[0].node;
    const ga_map *parent = &planner->maps[frame->map];
    ga_map *draft = draft_map(planner, node, parent);
    if (draft == NULL) {
        return -1;
    }
    int64_t extents[GA_MAX_DIMS];
    (void)draft_reduction(planner, node, parent, draft, extents);
    draft->level = parent->level;
    draft->sliced = true;
    for (int axis = operand->ndim - 1; axis >= 0; axis--) {
        if (node->reduced_axes >> axis & 1) {
            draft->from_last[operand->ndim - 1 - axis] =
                (ga_slice){.start = term % operand->shape[axis], .axis = -1};
            term /= operand->shape[axis];
        }
    }
    return ga_keep_map(planner);
}

/* The axes of the plan that a node moves along, as bits. Those past the 64th count as that one. */
static uint64_t axes_followed(const ga_node *node, const ga_map *map) {
    uint64_t axes = 0;
    for (int axis = 0; axis < node->ndim; axis++) {
        ga_slice index = ga_index_of(map, node->ndim, node->shape, axis);
        axes |= index.axis < 0 ? 0 : UINT64_C(1) << ga_smaller(index.axis, GA_MAX_DIMS - 1);
    }
    return axes;
}

/* The axes of the root that a node is broadcast along. */
static uint64_t row_axes_of(const ga_planner *planner, const ga_node *node, const ga_map *map) {
    const ga_map *root = &planner->maps[0];
    uint64_t followed = axes_followed(node, map);
    uint64_t axes = 0;
    for (int axis = 0; axis < root->ndim; axis++) {
        int own = root->from_last[root->ndim - 1 - axis].axis;
        axes |= own >= 0 && (followed >> own & 1) == 0 ? UINT64_C(1) << axis : 0;
    }
    return axes;
}

int ga_lift_map(ga_planner *planner, const ga_node *node, int map) {
    const ga_map *own = &planner->maps[map];
    if (!planner->may_add_passes || own->level != GA_INNER || !ga_needs_computing(planner, node) ||
        planner->progress.map_count == GA_MAX_MAPS || planner->plan->outer_dims >= GA_MAX_DIMS ||
        ga_plan_inner_size(planner->plan) == 1 ||
        axes_followed(node, own) >> planner->plan->outer_dims != 0) {
        return map;
    }
    ga_map *draft = &planner->maps[planner->progress.map_count];
    draft->level = GA_OUTER;
    draft->sliced = own->sliced;
    draft->ndim = node->ndim;
    for (int axis = 0; axis < node->ndim; axis++) {
        draft->from_last[node->ndim - 1 - axis] = ga_index_of(own, node->ndim, node->shape, axis);
    }
    planner->plan->has_passes = true;
    return ga_keep_map(planner);
}

/* How many different elements of a node the loops read. */
static int64_t elements_read(const ga_planner *planner, const ga_node *node, const ga_map *map) {
    if (!map->sliced) {
        return node->size;
    }
    int64_t count = 1;
    for (int axis = 0; axis < node->ndim; axis++) {
        ga_slice index = ga_index_of(map, node->ndim, node->shape, axis);
        count *= index.axis < 0 ? 1 : planner->plan->extents[index.axis];
    }
    return count;
}

/* Whether fusing would repeat too much work for each element of a broadcast node. */
static bool is_worth_storing(const ga_planner *planner, const ga_node *node, const ga_map *map) {
    int64_t loop_size = planner->level_sizes[map->level];
    bool is_costly = node->reduction_depth > 0 ||
                     (loop_size >= WORTH_STORING_SIZE && node->tree_cost >= WORTH_STORING_COST &&
                      !ga_node_is_expanded(node));
    return is_costly && node->kind != GA_VIEW && !planner->progress.is_cut &&
           elements_read(planner, node, map) < loop_size;
}

int ga_operand_map(ga_planner *planner, ga_frame *frame) {
    ga_node *node = frame->node;
    const ga_map *own = &planner->maps[frame->map];
    if (is_worth_storing(planner, node, own)) {
        planner->needed = node;
        if (node->reduction_depth > 0 && planner->plan->inner_dims == 0) {
            planner->wanted_row_axes = row_axes_of(planner, node, own);
        }
        return -1;
    }
    if (node->kind == GA_PATCH) {
        return ga_map_through_patch(planner, frame);
    }
    if (node->kind == GA_VIEW) {
        return map_through_view(planner, node, own);
    }
    return node->kind == GA_REDUCE ? map_through_reduction(planner, frame) : frame->map;
}
