/* Choosing the next launch on the way to a value. */
#include "core/planner.h"

/* One block of threads takes a row through all its passes, from its cache. So rows must be many
 * enough to fill a GPU, and short enough to stay there, unless all of them together are small. */
#define SMALL_PASSES_SIZE 8192
#define MIN_ROWS 128
#define MAX_ROW_SIZE 65536

/* Where to cut a root that is too much for one plan. A root whose operands are all leaves fits. */
static ga_node *heaviest_operand(const ga_planner *planner, const ga_node *root) {
    ga_node *heaviest = NULL;
    for (int i = 0; i < root->operand_count; i++) {
        ga_node *operand = root->operands[i].node;
        if (ga_needs_computing(planner, operand) &&
            (heaviest == NULL || operand->tree_cost > heaviest->tree_cost)) {
            heaviest = operand;
        }
    }
    return heaviest;
}

static bool lower_root(ga_planner *planner, const ga_request *request, bool may_add_passes,
                       uint64_t row_axes) {
    ga_node *root = request->root;
    ga_region region =
        request->destination ? ga_array_region(request->destination) : ga_node_region(root);
    ga_start_plan(planner, region.ndim, region.shape, row_axes);
    planner->may_add_passes = may_add_passes;
    int step = ga_lower(planner, root, 0);
    if (step < 0 || request->is_for_effect) {
        return step >= 0;
    }
    return request->destination ? ga_add_store(planner, step, 0, &region, NULL)
                                : ga_add_output(planner, root, step, 0);
}

static int64_t least_distance(const ga_plan *plan, int first, int end) {
    int64_t least = INT64_MAX;
    for (int axis = first; axis < end; axis++) {
        least = ga_smaller(least, ga_plan_axis_distance(plan, axis));
    }
    return least;
}

static bool suits_passes(const ga_planner *planner) {
    const ga_plan *plan = &planner->plan;
    if (planner->reduction == NULL || planner->level_sizes[GA_INNER] <= SMALL_PASSES_SIZE) {
        return planner->reduction != NULL;
    }
    return ga_plan_outer_size(plan) >= MIN_ROWS && ga_plan_inner_size(plan) <= MAX_ROW_SIZE &&
           least_distance(plan, plan->outer_dims, ga_plan_dims(plan)) <=
               least_distance(plan, 0, plan->outer_dims);
}

/* Gives the plan passes only if they fit and suit it. */
static bool lower_in_best_form(ga_planner *planner, const ga_request *request) {
    bool may_add_passes = !request->is_for_effect;
    bool lowered = lower_root(planner, request, may_add_passes, 0);
    if (!lowered && may_add_passes && planner->wanted_row_axes != 0) {
        lowered = lower_root(planner, request, true, planner->wanted_row_axes);
    }
    if (planner->plan.has_passes && !(lowered && suits_passes(planner))) {
        lowered = lower_root(planner, request, false, 0);
    }
    planner->may_add_passes = planner->plan.has_passes;
    return lowered;
}

/* What to compute first, for a root that could not be lowered. */
static ga_node *obstacle(const ga_planner *planner, const ga_node *root) {
    if (planner->needed != NULL) {
        return planner->needed;
    }
    return planner->unrolled != NULL ? planner->unrolled : heaviest_operand(planner, root);
}

ga_node *ga_plan_launch(ga_planner *planner, const ga_request *request) {
    if (!lower_in_best_form(planner, request)) {
        return obstacle(planner, request->root);
    }
    ga_node *first = request->alone ? NULL : ga_add_companions(planner, request);
    if (first == NULL) {
        ga_plan_simplify(&planner->plan);
    }
    return first;
}

void ga_plan_toward(ga_planner *planner, ga_node *node, bool alone) {
    ga_request request = {.root = node, .alone = alone};
    while (request.root != NULL) {
        request.root = ga_plan_launch(planner, &request);
        request.is_prerequisite = true;
    }
}
