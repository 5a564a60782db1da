/* The source of a loop level: all loads, the arithmetic lane by lane, then all stores. */
#include "cuda/codegen/generate_parts.h"

#include <string.h>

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

void ga_write_steps(const ga_plan *plan, ga_level level, ga_text *text) {
    ga_append(text, "        GA_UNROLL\n        for (int lane = 0; lane < W; lane++) {\n");
    for (int index = 0; index < plan->step_count; index++) {
        if (plan->steps[index].level == level) {
            write_step(plan, index, text);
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
