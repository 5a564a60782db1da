/* The source of a loop level: all loads, the arithmetic lane by lane, then all stores. */
#include "cuda/codegen/generate_parts.h"

#include <string.h>

#define OPEN_LANES "        GA_UNROLL\n        for (int lane = 0; lane < W; lane++) {\n"

void ga_write_function(ga_op op, ga_dtype result, ga_text *text) {
    ga_append(text, "%s%s", op == GA_OP_CAST ? "" : "op::", ga_ops[op].name);
    if (ga_op_has(op, GA_NAMES_RESULT)) {
        ga_append(text, "<%s>", ga_dtypes[result].name);
    }
}

static void write_application(const ga_step *step, ga_text *text) {
    ga_write_function(step->op, step->dtype, text);
    for (int i = 0; i < step->operand_count; i++) {
        ga_append(text, "%sv%d", i > 0 ? ", " : "(", step->operands[i]);
    }
    ga_append(text, ")");
}

static void write_step(const ga_plan *plan, int index, ga_text *text) {
    const ga_step *step = &plan->steps[index];
    ga_append(text, "            const %s v%d = ", ga_step_type(plan, index), index);
    if (step->kind == GA_APPLY) {
        write_application(step, text);
    } else if (step->kind == GA_CONSTANT) {
        ga_append(text, "constant%d.get()", step->item);
    } else if (step->kind == GA_REDUCE) {
        ga_append(text, "totals.lane[lane].v%d%s", index,
                  ga_op_has(step->op, GA_LOCATES) ? ".position" : "");
    } else {
        ga_append(text, "loaded%d.lane[lane]", step->item);
    }
    ga_append(text, ";\n");
}

void ga_write_loads(const ga_plan *plan, ga_level level, ga_text *text) {
    for (int load = 0; load < plan->load_count; load++) {
        const ga_step *step = &plan->steps[plan->loads[load].step];
        if (step->level == level) {
            ga_append(text, "        const auto loaded%d = input%d.%s<W>(at);\n", load, load,
                      step->kind == GA_INDEX ? "index" : "load");
        }
    }
}

static bool is_stored_at(const ga_plan *plan, int store, ga_level level) {
    return plan->steps[plan->stores[store].step].level == level;
}

/* Such a step takes all lanes at once, between two loops over them: see ops_hopeful.cuh. */
static bool takes_group(const ga_step *step) {
    return step->kind == GA_APPLY && step->dtype == GA_FLOAT32 &&
           (step->op == GA_OP_DIVIDE || step->op == GA_OP_SQRT);
}

static void note_use(const ga_step *step, int use, int *last_uses) {
    for (int i = 0; i < step->operand_count; i++) {
        int *last = &last_uses[step->operands[i]];
        *last = use > *last ? use : *last;
    }
}

/* Stores, reductions and the other level read their values after all steps. */
static void find_last_uses(const ga_plan *plan, ga_level level, int *last_uses) {
    for (int index = 0; index < plan->step_count; index++) {
        const ga_step *step = &plan->steps[index];
        bool is_late = step->kind == GA_REDUCE || step->level != level;
        last_uses[index] = index;
        note_use(step, is_late ? plan->step_count : index, last_uses);
        if (step->kind == GA_REDUCE && ga_adds_product(plan, step)) {
            note_use(&plan->steps[step->operands[0]], plan->step_count, last_uses);
        }
    }
    for (int store = 0; store < plan->store_count; store++) {
        last_uses[plan->stores[store].step] = plan->step_count;
    }
}

static void write_group_step(const ga_plan *plan, int index, const int *last_uses, ga_text *text) {
    const ga_step *step = &plan->steps[index];
    for (int i = 0; i < step->operand_count; i++) {
        ga_append(text, "            operands%d[%d].lane[lane] = v%d;\n", index, i,
                  step->operands[i]);
    }
    ga_append(text, "        }\n        kept%d = hopeful::%s(", index, ga_ops[step->op].name);
    for (int i = 0; i < step->operand_count; i++) {
        ga_append(text, "%soperands%d[%d]", i > 0 ? ", " : "", index, i);
    }
    ga_append(text, ");\n" OPEN_LANES);
    for (int kept = 0; kept <= index; kept++) {
        if (plan->steps[kept].level == step->level && last_uses[kept] > index) {
            ga_append(text, "            [[maybe_unused]] const auto v%d = kept%d.lane[lane];\n",
                      kept, kept);
        }
    }
}

/* Declares groups for the values that outlast their loop, and marks those. */
static void write_groups(const ga_plan *plan, ga_level level, const int *last_uses, bool *is_kept,
                         ga_text *text) {
    int loop_end = plan->step_count;
    for (int index = plan->step_count; index-- > 0;) {
        const ga_step *step = &plan->steps[index];
        if (step->level == level && takes_group(step)) {
            loop_end = index;
            ga_append(text, "        Lanes<float32, W> operands%d[%d];\n", index,
                      step->operand_count);
        }
        is_kept[index] = step->level == level && (last_uses[index] > loop_end || loop_end == index);
        if (is_kept[index]) {
            ga_append(text, "        Lanes<%s, W> kept%d;\n", ga_step_type(plan, index), index);
        }
    }
}

void ga_write_steps(const ga_plan *plan, ga_level level, ga_text *text) {
    int last_uses[GA_PLAN_MAX_STEPS];
    bool is_kept[GA_PLAN_MAX_STEPS];
    find_last_uses(plan, level, last_uses);
    write_groups(plan, level, last_uses, is_kept, text);
    ga_append(text, OPEN_LANES);
    for (int index = 0; index < plan->step_count; index++) {
        if (plan->steps[index].level != level) {
            continue;
        }
        if (takes_group(&plan->steps[index])) {
            write_group_step(plan, index, last_uses, text);
            continue;
        }
        write_step(plan, index, text);
        if (is_kept[index]) {
            ga_append(text, "            kept%d.lane[lane] = v%d;\n", index, index);
        }
    }
}

void ga_write_body(const ga_plan *plan, ga_level level, ga_text *text) {
    for (int store = 0; store < plan->store_count; store++) {
        if (is_stored_at(plan, store, level)) {
            ga_append(text, "        Lanes<%s, W> result%d;\n",
                      ga_step_type(plan, plan->stores[store].step), store);
        }
    }
    ga_write_steps(plan, level, text);
    for (int store = 0; store < plan->store_count; store++) {
        if (is_stored_at(plan, store, level)) {
            ga_append(text, "            result%d.lane[lane] = v%d;\n", store,
                      plan->stores[store].step);
        }
    }
    if (level == GA_INNER) {
        ga_write_for_reductions(plan, "", ga_write_part, "", text);
    }
    ga_append(text, "        }\n");
}

static void write_layers(const ga_plan *plan, const ga_variant *variant, int first, ga_text *text) {
    const uint8_t *next = variant->next_layers;
    int count = 0;
    for (int store = first + 1; store > 0; store = next[store - 1]) {
        count++;
    }
    ga_append(text, "        store_layers(output%d, at, geometry, Lanes<%s, %d>{{", first,
              ga_step_type(plan, plan->stores[first].step), count);
    for (int store = first + 1; store > 0; store = next[store - 1]) {
        ga_append(text, "result%d.lane[0], ", store - 1);
    }
    ga_append(text, "}});\n");
}

void ga_write_stores(const ga_plan *plan, const ga_variant *variant, ga_level level,
                     ga_text *text) {
    const char *condition =
        plan->has_passes && level == GA_INNER ? "if constexpr (PASS == PASSES) " : "";
    for (int store = 0; store < plan->store_count; store++) {
        if (!is_stored_at(plan, store, level) ||
            (variant != NULL && memchr(variant->next_layers, store + 1, GA_PLAN_MAX_STORES))) {
            continue;
        }
        if (variant != NULL && variant->next_layers[store] > 0) {
            write_layers(plan, variant, store, text);
        } else {
            ga_append(text, "        %soutput%d.store(at, result%d);\n", condition, store, store);
        }
    }
}
