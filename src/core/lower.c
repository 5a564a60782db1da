/* Lowering nodes to the steps of a plan. Views vanish here, into the strides of the loads. */
#include "core/planner.h"

#include <string.h>

/* A broadcast value gets a launch of its own if it costs this much, in a loop this large. */
#define WORTH_STORING_COST 8
#define WORTH_STORING_SIZE (1 << 20)

static const ga_slice first_index = {.axis = -1};

/* How a map indexes one axis of a shape. */
static ga_slice index_of(const ga_map *map, int ndim, const int64_t *shape, int axis) {
    return shape[axis] == 1 ? first_index : map->from_last[ndim - 1 - axis];
}

static ga_slice new_axis(ga_plan *plan, int64_t extent, int *dims) {
    if (extent == 1) {
        return first_index;
    }
    int axis = ga_plan_dims(plan);
    plan->extents[axis] = extent;
    (*dims)++;
    return (ga_slice){.step = 1, .axis = axis};
}

void ga_start_plan(ga_planner *planner, int ndim, const int64_t *shape) {
    ga_plan *plan = &planner->plan;
    memset(plan, 0, offsetof(ga_plan, steps));
    ga_map *map = &planner->maps[0];
    map->level = GA_OUTER;
    map->sliced = false;
    map->ndim = ndim;
    for (int axis = 0; axis < ndim; axis++) {
        map->from_last[ndim - 1 - axis] = new_axis(plan, shape[axis], &plan->outer_dims);
    }
    if (plan->outer_dims == 0) {
        plan->extents[plan->outer_dims++] = 1;
    }
    planner->mark = ga_new_mark(planner->graph);
    planner->progress = (ga_progress){.map_count = 1};
    planner->reduction = NULL;
    planner->may_open_loop = true;
    planner->level_sizes[GA_OUTER] = ga_shape_size(ndim, shape);
    planner->level_sizes[GA_INNER] = planner->level_sizes[GA_OUTER];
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

/* Begins a map for the operand of a node, in the first free place. NULL if there is none. */
static ga_map *draft_map(ga_planner *planner, const ga_node *node, const ga_map *parent) {
    if (planner->progress.map_count == GA_MAX_MAPS) {
        return NULL;
    }
    ga_map *draft = &planner->maps[planner->progress.map_count];
    draft->level = parent->level;
    draft->sliced = parent->sliced;
    draft->ndim = node->operands[0].node->ndim;
    return draft;
}

/* Equal maps get one number, so that a node is lowered once for them. */
static int keep_draft(ga_planner *planner) {
    int count = planner->progress.map_count;
    for (int map = 0; map < count; map++) {
        if (same_map(&planner->maps[map], &planner->maps[count])) {
            return map;
        }
    }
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
            own.axis < 0 ? first_index : index_of(parent, view->ndim, view->shape, own.axis);
        draft->from_last[draft->ndim - 1 - axis] =
            (ga_slice){own.start + own.step * outer.start, own.step * outer.step, outer.axis};
    }
    return keep_draft(planner);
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
            *index = index_of(parent, node->ndim, node->shape, own_axis++);
            continue;
        }
        own_axis += node->ndim == operand->ndim;
        *index = first_index;
        if (operand->shape[axis] > 1) {
            *index = (ga_slice){.step = 1, .axis = planner->plan.outer_dims + count};
            extents[count++] = operand->shape[axis];
        }
    }
    return count;
}

/* Accesses that were added before the loop was opened do not move along its axes. */
static void open_inner_loop(ga_planner *planner, const ga_node *node, int count,
                            const int64_t *extents) {
    ga_plan *plan = &planner->plan;
    plan->inner_dims = count > 0 ? count : 1;
    for (int axis = plan->outer_dims; axis < ga_plan_dims(plan); axis++) {
        plan->extents[axis] = count > 0 ? extents[axis - plan->outer_dims] : 1;
        for (int load = 0; load < plan->load_count; load++) {
            plan->loads[load].strides[axis] = 0;
        }
    }
    planner->reduction = node;
    planner->inner_map = keep_draft(planner);
    planner->level_sizes[GA_INNER] *= ga_plan_inner_size(plan);
}

/* A plan has one inner loop, which sibling reductions share. Any other is computed first. */
static int map_through_reduction(ga_planner *planner, ga_node *node, const ga_map *parent) {
    ga_map *draft = draft_map(planner, node, parent);
    if (draft == NULL) {
        return -1;
    }
    const ga_plan *plan = &planner->plan;
    int64_t extents[GA_MAX_DIMS];
    int count = draft_reduction(planner, node, parent, draft, extents);
    if (planner->reduction == NULL && planner->may_open_loop) {
        open_inner_loop(planner, node, count, extents);
    } else if (planner->reduction == NULL || parent->level == GA_INNER ||
               planner->progress.reduction_count == GA_PLAN_MAX_REDUCTIONS ||
               !same_map(draft, &planner->maps[planner->inner_map]) ||
               !ga_same_values(count, extents, plan->extents + plan->outer_dims)) {
        planner->needed = node;
        return -1;
    }
    planner->progress.reduction_count++;
    return planner->inner_map;
}

/* How many different elements of a node the loops read. */
static int64_t elements_read(const ga_planner *planner, const ga_node *node, const ga_map *map) {
    if (!map->sliced) {
        return node->size;
    }
    int64_t count = 1;
    for (int axis = 0; axis < node->ndim; axis++) {
        ga_slice index = index_of(map, node->ndim, node->shape, axis);
        count *= index.axis < 0 ? 1 : planner->plan.extents[index.axis];
    }
    return count;
}

/* Whether fusing would repeat too much work for each element of a broadcast node. */
static bool is_worth_storing(const ga_planner *planner, const ga_node *node, const ga_map *map) {
    int64_t loop_size = planner->level_sizes[map->level];
    if (node->kind == GA_VIEW || elements_read(planner, node, map) == loop_size) {
        return false;
    }
    return node->reduction_depth > 0 ||
           (!ga_node_is_expanded(node) && node->tree_cost >= WORTH_STORING_COST &&
            loop_size >= WORTH_STORING_SIZE);
}

static int operand_map(ga_planner *planner, ga_node *node, int map) {
    const ga_map *own = &planner->maps[map];
    if (is_worth_storing(planner, node, own)) {
        planner->needed = node;
        return -1;
    }
    if (node->kind == GA_VIEW) {
        return map_through_view(planner, node, own);
    }
    return node->kind == GA_REDUCE ? map_through_reduction(planner, node, own) : map;
}

static bool has_room(const ga_planner *planner, int accesses, int constant_words) {
    const ga_plan *plan = &planner->plan;
    int dims = ga_plan_dims(plan);
    int all_accesses = plan->load_count + plan->store_count + accesses;
    int words = 3 * dims + all_accesses * (1 + dims) + planner->progress.constant_words;
    return words + constant_words <= GA_PLAN_MAX_WORDS;
}

static void fill_access(const ga_planner *planner, int map, const ga_region *region,
                        ga_access *access) {
    access->itemsize = region->itemsize;
    access->address = region->offset;
    for (int axis = 0; axis < ga_plan_dims(&planner->plan); axis++) {
        access->strides[axis] = 0;
    }
    for (int axis = 0; axis < region->ndim; axis++) {
        ga_slice index = index_of(&planner->maps[map], region->ndim, region->shape, axis);
        access->address += index.start * region->strides[axis];
        if (index.axis >= 0) {
            access->strides[index.axis] = index.step * region->strides[axis];
        }
    }
}

static bool add_load(ga_planner *planner, const ga_node *node, int map, ga_step *step) {
    ga_plan *plan = &planner->plan;
    if (plan->load_count == GA_PLAN_MAX_LOADS || !has_room(planner, 1, 0)) {
        return false;
    }
    int64_t layout[GA_MAX_DIMS];
    ga_region region = ga_node_region(node);
    const ga_node *source = NULL;
    if (ga_is_rehearsed(planner, node)) {
        ga_node_layout(node, layout);
        region.strides = layout;
        region.offset = 0;
    } else if (node->kind == GA_LOAD) {
        source = node;
        region.offset += node->buffer->address;
    } else {
        region.offset = node->offset;
        region.itemsize = 1;
    }
    step->item = (uint16_t)plan->load_count++;
    planner->sources[step->item] = source;
    plan->loads[step->item].step = plan->step_count;
    fill_access(planner, map, &region, &plan->loads[step->item]);
    return true;
}

/* A table's step is its address: an index that never moves. */
static int add_table(ga_planner *planner, const ga_node *table, int map) {
    ga_plan *plan = &planner->plan;
    if (plan->step_count == GA_PLAN_MAX_STEPS || plan->load_count == GA_PLAN_MAX_LOADS ||
        !has_room(planner, 1, 0)) {
        return -1;
    }
    int load = plan->load_count++;
    ga_region start = {.itemsize = 1, .offset = table->buffer->address + table->offset};
    fill_access(planner, map, &start, &plan->loads[load]);
    plan->loads[load].step = plan->step_count;
    planner->sources[load] = table;
    plan->steps[plan->step_count] = (ga_step){.kind = GA_INDEX,
                                              .level = (uint8_t)planner->maps[map].level,
                                              .dtype = GA_INT64,
                                              .item = (uint16_t)load};
    return plan->step_count++;
}

static bool add_constant(ga_planner *planner, ga_dtype dtype, ga_scalar value, ga_step *step) {
    ga_plan *plan = &planner->plan;
    int words = (ga_itemsize(dtype) + 7) / 8;
    if (plan->constant_count == GA_PLAN_MAX_CONSTANTS || !has_room(planner, 0, words)) {
        return false;
    }
    planner->progress.constant_words += words;
    step->item = (uint16_t)plan->constant_count++;
    plan->constants[step->item] = value;
    return true;
}

static bool fill_step(ga_planner *planner, const ga_frame *frame, ga_step *step) {
    const ga_node *node = frame->node;
    if (step->kind == GA_LOAD || step->kind == GA_INDEX) {
        return add_load(planner, node, frame->map, step);
    }
    if (step->kind == GA_CONSTANT) {
        return add_constant(planner, node->dtype, node->constant, step);
    }
    step->op = (uint8_t)node->op;
    step->operand_count = (uint16_t)node->operand_count;
    for (int i = 0; i < node->operand_count; i++) {
        step->operands[i] = (uint16_t)frame->operand_steps[i];
    }
    planner->plan.cost += ga_node_cost(node);
    ga_dtype dtype = node->operands[0].node->dtype;
    return step->kind == GA_APPLY ||
           add_constant(planner, dtype, ga_op_identity(node->op, dtype), step);
}

static bool only_passes_on(const ga_node *node) {
    return node->kind == GA_VIEW || (node->kind == GA_APPLY && node->op == GA_OP_CAST &&
                                     node->dtype == node->operands[0].node->dtype);
}

/* The step for a node whose operands have theirs, or -1. */
static int add_step(ga_planner *planner, const ga_frame *frame) {
    const ga_node *node = frame->node;
    ga_plan *plan = &planner->plan;
    bool rehearsed = ga_is_rehearsed(planner, node);
    if (!rehearsed && only_passes_on(node)) {
        return frame->operand_steps[0];
    }
    if (plan->step_count == GA_PLAN_MAX_STEPS) {
        return -1;
    }
    ga_step *step = &plan->steps[plan->step_count];
    *step = (ga_step){.kind = (uint8_t)(rehearsed ? GA_LOAD : node->kind),
                      .level = (uint8_t)planner->maps[frame->map].level,
                      .dtype = (uint8_t)node->dtype};
    return fill_step(planner, frame, step) ? plan->step_count++ : -1;
}

static int finish_visit(ga_planner *planner, const ga_frame *frame) {
    ga_node *node = frame->node;
    int step = planner->progress.visit_count < GA_MAX_VISITS ? add_step(planner, frame) : -1;
    if (step >= 0) {
        int visit = planner->progress.visit_count++;
        planner->visits[visit] = (ga_visit){node, frame->map, step, ga_last_visit(planner, node)};
        node->plan_mark = planner->mark;
        node->last_visit = visit;
    }
    return step;
}

static int known_step(const ga_planner *planner, const ga_node *node, int map) {
    for (int i = ga_last_visit(planner, node); i >= 0; i = planner->visits[i].earlier) {
        if (planner->visits[i].map == map) {
            return planner->visits[i].step;
        }
    }
    return -1;
}

static bool push_frame(ga_planner *planner, int *depth, ga_node *node, int map) {
    if (*depth == GA_MAX_VISITS) {
        return false;
    }
    ga_frame *frame = &planner->frames[(*depth)++];
    frame->node = node;
    frame->map = map;
    frame->next_operand = 0;
    frame->operand_map = map;
    if (!ga_needs_computing(planner, node)) {
        return true;
    }
    frame->operand_map = operand_map(planner, node, map);
    if (frame->operand_map >= 0 && ga_op_uses_table(node->op)) {
        frame->operand_steps[frame->next_operand++] =
            add_table(planner, node->operands[0].node, map);
        return frame->operand_steps[0] >= 0;
    }
    return frame->operand_map >= 0;
}

int ga_lower(ga_planner *planner, ga_node *node, int map) {
    planner->needed = NULL;
    int depth = 0;
    int step = known_step(planner, node, map);
    if (step < 0 && !push_frame(planner, &depth, node, map)) {
        return -1;
    }
    while (depth > 0) {
        ga_frame *frame = &planner->frames[depth - 1];
        if (step >= 0) {
            frame->operand_steps[frame->next_operand++] = step;
        }
        if (ga_needs_computing(planner, frame->node) &&
            frame->next_operand < frame->node->operand_count) {
            ga_node *operand = frame->node->operands[frame->next_operand].node;
            step = known_step(planner, operand, frame->operand_map);
            if (step < 0 && !push_frame(planner, &depth, operand, frame->operand_map)) {
                return -1;
            }
            continue;
        }
        step = finish_visit(planner, frame);
        if (step < 0) {
            return -1;
        }
        depth--;
    }
    return step;
}

bool ga_add_store(ga_planner *planner, int step, int map, const ga_region *region,
                  ga_node *output) {
    ga_plan *plan = &planner->plan;
    if (plan->store_count == GA_PLAN_MAX_STORES || !has_room(planner, 1, 0)) {
        return false;
    }
    planner->outputs[plan->store_count] = output;
    ga_access *store = &plan->stores[plan->store_count++];
    store->step = step;
    fill_access(planner, map, region, store);
    return true;
}

bool ga_add_output(ga_planner *planner, ga_node *node, int step, int map) {
    int64_t layout[GA_MAX_DIMS];
    ga_node_layout(node, layout);
    ga_region region = {node->ndim, ga_itemsize(node->dtype), 0, node->shape, layout};
    return ga_add_store(planner, step, map, &region, node);
}
