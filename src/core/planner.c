/* Choosing the next launch on the way to a value. */
#include "core/planner.h"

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

static bool lower_root(ga_planner *planner, const ga_request *request) {
    ga_node *root = request->root;
    ga_region region =
        request->destination ? ga_array_region(request->destination) : ga_node_region(root);
    ga_start_plan(planner, region.ndim, region.shape);
    int step = ga_lower(planner, root, 0);
    if (step < 0 || request->is_for_effect) {
        return step >= 0;
    }
    return request->destination ? ga_add_store(planner, step, 0, &region, NULL)
                                : ga_add_output(planner, root, step, 0);
}

ga_node *ga_plan_launch(ga_planner *planner, const ga_request *request) {
    if (!lower_root(planner, request)) {
        return planner->needed ? planner->needed : heaviest_operand(planner, request->root);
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
