/* A plan in words: its label, and the list of its steps. */
#include <stdio.h>
#include <string.h>

#include "core/plan.h"

static const char *name_of(const ga_step *step) {
    static const char *const reductions[GA_OP_COUNT] = {
        [GA_OP_ADD] = "sum",     [GA_OP_MULTIPLY] = "prod",  [GA_OP_MINIMUM] = "min",
        [GA_OP_MAXIMUM] = "max", [GA_OP_LOGICAL_OR] = "any", [GA_OP_LOGICAL_AND] = "all"};
    bool has_own_name = step->kind == GA_REDUCE && reductions[step->op] != NULL;
    return has_own_name ? reductions[step->op] : ga_ops[step->op].name;
}

/* Whether it sums the products of two loads, of which one has the rows and one the columns. */
static bool is_matrix_product(const ga_plan *plan) {
    if (plan->step_count != 4 || plan->load_count != 2 || plan->outer_dims < 2 ||
        plan->steps[2].op != GA_OP_MULTIPLY || plan->steps[3].kind != GA_REDUCE ||
        plan->steps[3].op != GA_OP_ADD) {
        return false;
    }
    const int64_t *left = plan->loads[0].strides + plan->outer_dims - 2;
    const int64_t *right = plan->loads[1].strides + plan->outer_dims - 2;
    return (left[0] == 0 && right[1] == 0) || (left[1] == 0 && right[0] == 0);
}

void ga_plan_label(const ga_plan *plan, char *label, size_t capacity) {
    static const char more[] = ", ...";
    bool named[2][GA_OP_COUNT] = {{false}};
    size_t length = 0;
    if (is_matrix_product(plan)) {
        (void)snprintf(label, capacity, "matmul");
        return;
    }
    (void)snprintf(label, capacity, "%s", plan->load_count > 0 ? "copy" : "fill");
    for (int index = 0; index < plan->step_count; index++) {
        const ga_step *step = &plan->steps[index];
        bool *is_named = &named[step->kind == GA_REDUCE][step->op];
        if (step->operand_count == 0 || *is_named) {
            continue;
        }
        *is_named = true;
        if (length + 2 + strlen(name_of(step)) + sizeof more > capacity) {
            (void)snprintf(label + length, capacity - length, "%s", more);
            return;
        }
        length += (size_t)snprintf(label + length, capacity - length, "%s%s",
                                   length > 0 ? ", " : "", name_of(step));
    }
}

static void print_step(const ga_step *step, int index, ga_text *text) {
    static const char *const kinds[] = {"load", "index", "constant", "", "reduce "};
    ga_append(text, "  v%d: %s = %s", index, ga_dtypes[step->dtype].name, kinds[step->kind]);
    for (int i = 0; i < step->operand_count; i++) {
        ga_append(text, "%s%sv%d", i == 0 ? ga_ops[step->op].name : "", i == 0 ? "(" : ", ",
                  step->operands[i]);
    }
    ga_append(text, "%s\n", step->operand_count > 0 ? ")" : "");
}

void ga_plan_print(const ga_plan *plan, ga_text *text) {
    ga_shape_text outer = ga_format_shape(plan->outer_dims, plan->extents);
    if (plan->inner_dims == 0) {
        ga_append(text, "map over %s\n", outer.text);
    } else {
        ga_append(text, "%s over %s for each of %s\n", plan->has_passes ? "passes" : "reduce",
                  ga_format_shape(plan->inner_dims, plan->extents + plan->outer_dims).text,
                  outer.text);
    }
    for (int index = 0; index < plan->step_count; index++) {
        print_step(&plan->steps[index], index, text);
    }
    for (int store = 0; store < plan->store_count; store++) {
        ga_append(text, "  store v%d\n", plan->stores[store].step);
    }
}
