/* The source of a loop level: all loads, the arithmetic lane by lane, then all stores. */
#include "cuda/codegen/generate_parts.h"

#include <stdlib.h> // EXPERIMENT
#include <string.h>

/* Memory bounds a cheaper map, which would only take longer to compile. */
#define LEAST_HOPEFUL_MAP_COST 24

void ga_write_function(ga_op op, ga_dtype result, ga_text *text) {
    ga_append(text, "%s%s", op == GA_OP_CAST ? "" : "op::", ga_ops[op].name);
    if (ga_op_has(op, GA_NAMES_RESULT)) {
        ga_append(text, "<%s>", ga_dtypes[result].name);
    }
}

static bool has_hopeful_form(const ga_step *step) {
    return step->kind == GA_APPLY && step->dtype == GA_FLOAT32 &&
           (step->op == GA_OP_DIVIDE || step->op == GA_OP_SQRT);
}

/* Lanes may be computed twice, and at first from wrong values, which draws and scatters mind. */
static bool is_hopeful(const ga_plan *plan, ga_level level) {
    bool has_form = false;
    for (int index = 0; index < plan->step_count; index++) {
        const ga_step *step = &plan->steps[index];
        if (step->kind == GA_APPLY && ga_op_has(step->op, GA_DRAWS | GA_WRITES_TABLE)) {
            return false;
        }
        has_form = has_form || (step->level == level && has_hopeful_form(step));
    }
    has_form = has_form && !getenv("HOPELESS"); // EXPERIMENT
    return has_form &&
           (plan->inner_dims > 0 ? level == GA_INNER : plan->cost >= LEAST_HOPEFUL_MAP_COST);
}

/* For each step, a bit for each pass that uses it. The stores come in a pass after the last. */
static void find_uses(const ga_plan *plan, uint32_t *uses) {
    uint8_t passes[GA_PLAN_MAX_STEPS];
    int last = ga_plan_number_passes(plan, passes);
    memset(uses, 0, sizeof *uses * (size_t)plan->step_count);
    for (int store = 0; store < plan->store_count; store++) {
        uses[plan->stores[store].step] = 1U << last;
    }
    for (int index = plan->step_count - 1; index >= 0; index--) {
        const ga_step *step = &plan->steps[index];
        for (int i = 0; i < step->operand_count; i++) {
            uses[step->operands[i]] |= step->kind == GA_REDUCE ? 1U << passes[index] : uses[index];
        }
    }
}

/* With `uses`, it takes a hopeful form. */
static void write_application(const ga_plan *plan, int index, const uint32_t *uses, ga_text *text) {
    const ga_step *step = &plan->steps[index];
    if (uses == NULL || !has_hopeful_form(step)) {
        ga_write_function(step->op, step->dtype, text);
    } else if (plan->has_passes) {
        ga_append(text, "hope.%s<(%u >> PASS & 1)>", ga_ops[step->op].name, uses[index]);
    } else {
        ga_append(text, "hope.%s<true>", ga_ops[step->op].name);
    }
    for (int i = 0; i < step->operand_count; i++) {
        ga_append(text, "%sv%d", i > 0 ? ", " : "(", step->operands[i]);
    }
    ga_append(text, ")");
}

static void write_step(const ga_plan *plan, int index, const uint32_t *uses, ga_text *text) {
    const ga_step *step = &plan->steps[index];
    ga_append(text, "            const %s v%d = ", ga_step_type(plan, index), index);
    if (step->kind == GA_APPLY) {
        write_application(plan, index, uses, text);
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

static void open_lanes(const ga_plan *plan, ga_level level, const uint32_t *uses, ga_text *text) {
    ga_append(text, "        GA_UNROLL\n        for (int lane = 0; lane < W; lane++) {\n");
    for (int index = 0; index < plan->step_count; index++) {
        if (plan->steps[index].level == level) {
            write_step(plan, index, uses, text);
        }
    }
}

void ga_write_steps(const ga_plan *plan, ga_level level, ga_text *text) {
    open_lanes(plan, level, NULL, text);
}

static void write_lanes(const ga_plan *plan, ga_level level, const uint32_t *uses, ga_text *text) {
    open_lanes(plan, level, uses, text);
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

void ga_write_body(const ga_plan *plan, ga_level level, ga_text *text) {
    for (int store = 0; store < plan->store_count; store++) {
        if (is_stored_at(plan, store, level)) {
            ga_append(text, "        Lanes<%s, W> result%d;\n",
                      ga_step_type(plan, plan->stores[store].step), store);
        }
    }
    if (!is_hopeful(plan, level)) {
        write_lanes(plan, level, NULL, text);
        return;
    }
    uint32_t uses[GA_PLAN_MAX_STEPS];
    find_uses(plan, uses);
    ga_append(text, "        Hope hope = {W > 1};\n        if constexpr (W > 1) {\n");
    write_lanes(plan, level, uses, text);
    ga_append(text, "        }\n        if (__builtin_expect(!hope.holds, 0)) {\n");
    write_lanes(plan, level, NULL, text);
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
