/* Lowering nodes to the steps of a plan. Views vanish here, into the strides of the loads. */
#include "core/planner.h"

static bool has_room(const ga_planner *planner, int accesses, int constant_words) {
    const ga_plan *plan = planner->plan;
    int dims = ga_plan_dims(plan);
    int all_accesses = plan->load_count + plan->store_count + accesses;
    int words = 3 * dims + all_accesses * (1 + dims) + planner->progress.constant_words;
    return words + constant_words <= GA_PLAN_MAX_WORDS;
}

static void fill_access(const ga_planner *planner, int map, const ga_region *region,
                        ga_access *access) {
    access->itemsize = region->itemsize;
    access->address = region->offset;
    for (int axis = 0; axis < ga_plan_dims(planner->plan); axis++) {
        access->strides[axis] = 0;
    }
    for (int axis = 0; axis < region->ndim; axis++) {
        ga_slice index = ga_index_of(&planner->maps[map], region->ndim, region->shape, axis);
        access->address += index.start * region->strides[axis];
        if (index.axis >= 0) {
            access->strides[index.axis] = index.step * region->strides[axis];
        }
    }
}

static bool add_load(ga_planner *planner, const ga_node *node, int map, ga_step *step) {
    ga_plan *plan = planner->plan;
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
    planner->draft->sources[step->item] = source;
    plan->loads[step->item].step = plan->step_count;
    fill_access(planner, map, &region, &plan->loads[step->item]);
    return true;
}

/* A table's step is its address: an index that never moves. */
static int add_table(ga_planner *planner, const ga_node *table, int map) {
    ga_plan *plan = planner->plan;
    if (plan->step_count == GA_PLAN_MAX_STEPS || plan->load_count == GA_PLAN_MAX_LOADS ||
        !has_room(planner, 1, 0)) {
        return -1;
    }
    int load = plan->load_count++;
    ga_region start = {.itemsize = 1, .offset = table->buffer->address + table->offset};
    fill_access(planner, map, &start, &plan->loads[load]);
    plan->loads[load].step = plan->step_count;
    planner->draft->sources[load] = table;
    plan->steps[plan->step_count] = (ga_step){.kind = GA_INDEX,
                                              .level = (uint8_t)planner->maps[map].level,
                                              .dtype = GA_INT64,
                                              .item = (uint16_t)load};
    return plan->step_count++;
}

static bool add_constant(ga_planner *planner, ga_dtype dtype, ga_scalar value, ga_step *step) {
    ga_plan *plan = planner->plan;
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
    step->kind = frame->terms > 0 ? GA_APPLY : step->kind;
    step->op = (uint8_t)node->op;
    step->operand_count = (uint16_t)frame->next_operand;
    for (int i = 0; i < step->operand_count; i++) {
        step->operands[i] = (uint16_t)frame->operand_steps[i];
    }
    planner->plan->cost += ga_node_cost(node);
    ga_dtype dtype = node->operands[0].node->dtype;
    return step->kind == GA_APPLY ||
           add_constant(planner, dtype, ga_op_identity(node->op, dtype), step);
}

/* The step for a node whose operands have theirs, or -1. */
static int add_step(ga_planner *planner, const ga_frame *frame) {
    const ga_node *node = frame->node;
    ga_plan *plan = planner->plan;
    bool rehearsed = ga_is_rehearsed(planner, node);
    if (!rehearsed && (node->kind == GA_PATCH || ga_node_only_passes_on(node))) {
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

/* A constant is the same under all maps of a level. */
static int known_step(const ga_planner *planner, const ga_node *node, int map) {
    int latest = ga_last_visit(planner, node);
    if (latest >= 0 && node->kind == GA_CONSTANT && !ga_is_rehearsed(planner, node) &&
        planner->maps[planner->visits[latest].map].level == planner->maps[map].level) {
        return planner->visits[latest].step;
    }
    for (int i = latest; i >= planner->maps[map].first_visit; i = planner->visits[i].earlier) {
        if (planner->visits[i].map == map) {
            return planner->visits[i].step;
        }
    }
    return -1;
}

/* The first step of an unrolled reduction. */
static int add_identity(ga_planner *planner, const ga_frame *frame) {
    const ga_node *node = frame->node;
    ga_plan *plan = planner->plan;
    if (plan->step_count == GA_PLAN_MAX_STEPS) {
        return -1;
    }
    ga_step *step = &plan->steps[plan->step_count];
    *step = (ga_step){.kind = GA_CONSTANT,
                      .level = (uint8_t)planner->maps[frame->map].level,
                      .dtype = (uint8_t)node->dtype};
    ga_scalar identity = ga_op_identity(node->op, node->dtype);
    return add_constant(planner, node->dtype, identity, step) ? plan->step_count++ : -1;
}

static bool open_frame(ga_planner *planner, ga_frame *frame, ga_node *node, int map) {
    frame->node = node;
    frame->map = map;
    frame->next_operand = 0;
    frame->operand_map = map;
    frame->terms = 0;
    frame->term = 0;
    if (!ga_needs_computing(planner, node)) {
        return true;
    }
    frame->operand_map = ga_operand_map(planner, frame);
    if (frame->operand_map < 0 || (frame->terms == 0 && !ga_op_uses_table(node->op))) {
        return frame->operand_map >= 0;
    }
    frame->operand_steps[frame->next_operand++] =
        frame->terms > 0 ? add_identity(planner, frame)
                         : add_table(planner, node->operands[0].node, map);
    return frame->operand_steps[0] >= 0;
}

/* Takes the step of an operand. An unrolled reduction has two: its total so far, and a term. */
static bool receive(ga_planner *planner, ga_frame *frame, int step) {
    frame->operand_steps[frame->next_operand++] = step;
    if (frame->terms == 0 || ++frame->term == frame->terms) {
        return true;
    }
    frame->operand_steps[0] = add_step(planner, frame);
    frame->next_operand = 1;
    frame->operand_map = ga_map_of_term(planner, frame, frame->term);
    return frame->operand_steps[0] >= 0 && frame->operand_map >= 0;
}

static ga_node *next_operand(const ga_planner *planner, const ga_frame *frame) {
    const ga_node *node = frame->node;
    if (frame->terms > 0) {
        return frame->term < frame->terms ? node->operands[0].node : NULL;
    }
    if (!ga_needs_computing(planner, node)) {
        return NULL;
    }
    if (node->kind == GA_PATCH) {
        return frame->next_operand == 0 ? frame->branch : NULL;
    }
    return frame->next_operand < node->operand_count ? node->operands[frame->next_operand].node
                                                     : NULL;
}

int ga_lower(ga_planner *planner, ga_node *node, int map) {
    planner->needed = NULL;
    int depth = 0;
    for (;;) {
        int step = -1;
        if (node != NULL) {
            map = node->reduction_depth > 0 ? ga_lift_map(planner, node, map) : map;
            step = known_step(planner, node, map);
            if (step < 0 && (depth == GA_MAX_VISITS ||
                             !open_frame(planner, &planner->frames[depth++], node, map))) {
                return -1;
            }
        } else {
            step = finish_visit(planner, &planner->frames[--depth]);
            if (step < 0) {
                return -1;
            }
        }
        if (depth == 0) {
            return step;
        }
        ga_frame *frame = &planner->frames[depth - 1];
        if (step >= 0 && !receive(planner, frame, step)) {
            return -1;
        }
        node = next_operand(planner, frame);
        map = frame->operand_map;
    }
}

ga_checkpoint ga_take_checkpoint(const ga_planner *planner) {
    const ga_plan *plan = planner->plan;
    return (ga_checkpoint){planner->progress, plan->cost,        plan->step_count,
                           plan->load_count,  plan->store_count, plan->constant_count};
}

void ga_go_back(ga_planner *planner, const ga_checkpoint *checkpoint) {
    for (int i = planner->progress.visit_count - 1; i >= checkpoint->progress.visit_count; i--) {
        planner->visits[i].node->last_visit = planner->visits[i].earlier;
    }
    ga_plan *plan = planner->plan;
    planner->progress = checkpoint->progress;
    plan->cost = checkpoint->cost;
    plan->step_count = checkpoint->step_count;
    plan->load_count = checkpoint->load_count;
    plan->store_count = checkpoint->store_count;
    plan->constant_count = checkpoint->constant_count;
}

bool ga_add_store(ga_planner *planner, int step, int map, const ga_region *region,
                  ga_node *output) {
    ga_plan *plan = planner->plan;
    /* A value that was lifted out of the inner loop cannot be stored there. */
    if (plan->store_count == GA_PLAN_MAX_STORES || !has_room(planner, 1, 0) ||
        plan->steps[step].level != planner->maps[map].level) {
        return false;
    }
    planner->draft->outputs[plan->store_count] = output;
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

bool ga_add_echo(ga_planner *planner, int store, int64_t address) {
    ga_plan *plan = planner->plan;
    if (plan->store_count == GA_PLAN_MAX_STORES || !has_room(planner, 1, 0)) {
        return false;
    }
    planner->draft->outputs[plan->store_count] = NULL;
    ga_access *echo = &plan->stores[plan->store_count++];
    *echo = plan->stores[store];
    echo->address = address;
    return true;
}
