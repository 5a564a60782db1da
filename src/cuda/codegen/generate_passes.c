/* The source of what the rows schedule calls, for a plan with passes. */
#include "cuda/codegen/generate_parts.h"

#include <string.h>

static void write_keeping(const ga_plan *plan, int index, ga_text *text) {
    (void)plan;
    ga_append(text, "        if constexpr (PASS == PASS_OF_V%d) known.v%d = totals.v%d;\n", index,
              index, index);
}

/* The outer values that the inner loop of a plan with passes reads. */
static void mark_row_values(const ga_plan *plan, bool *marks) {
    memset(marks, 0, (size_t)plan->step_count);
    for (int index = 0; index < plan->step_count; index++) {
        const ga_step *step = &plan->steps[index];
        for (int i = 0;
             (step->level == GA_INNER || step->kind == GA_REDUCE) && i < step->operand_count; i++) {
            marks[step->operands[i]] = plan->steps[step->operands[i]].level == GA_OUTER;
        }
    }
}

/* Declares each, and copies it from `source` unless that is NULL. */
static void write_row_values(const ga_plan *plan, const char *before, const char *source,
                             ga_text *text) {
    bool marks[GA_PLAN_MAX_STEPS];
    mark_row_values(plan, marks);
    for (int index = 0; index < plan->step_count; index++) {
        if (!marks[index]) {
            continue;
        }
        ga_append(text, "        %s%s v%d", before, ga_step_type(plan, index), index);
        if (source != NULL) {
            ga_append(text, " = %s.v%d", source, index);
        }
        ga_append(text, ";\n");
    }
}

static void write_pass_numbers(const ga_plan *plan, ga_text *text) {
    uint8_t passes[GA_PLAN_MAX_STEPS];
    ga_write_flag("STORES_ROWS", ga_plan_stores_inner(plan), text);
    ga_append(text, "    static constexpr int PASSES = %d;\n", ga_plan_number_passes(plan, passes));
    for (int index = 0; index < plan->step_count; index++) {
        if (plan->steps[index].kind == GA_REDUCE) {
            ga_append(text, "    static constexpr int PASS_OF_V%d = %d;\n", index, passes[index]);
        }
    }
}

static void write_loaded_names(const ga_plan *plan, ga_text *text) {
    for (int load = 0; load < plan->load_count; load++) {
        if (plan->steps[plan->loads[load].step].level == GA_INNER) {
            ga_append(text, "loaded%d, ", load);
        }
    }
}

/* The loads of the inner loop, apart from its arithmetic, so that passes can share them. */
static void write_fetching(const ga_plan *plan, ga_text *text) {
    ga_append(text, "\n    template <int W>\n    struct Fetched {\n");
    for (int load = 0; load < plan->load_count; load++) {
        if (plan->steps[plan->loads[load].step].level == GA_INNER) {
            ga_append(text, "        Lanes<%s, W> loaded%d;\n", ga_load_type(plan, load), load);
        }
    }
    ga_append(text, "        bool is_filled;\n    };\n    template <int W>\n"
                    "    GA_INLINE Fetched<W> fetch(const At &at) const {\n");
    ga_write_loads(plan, GA_INNER, text);
    ga_append(text, "        return {");
    write_loaded_names(plan, text);
    ga_append(text, "true};\n    }\n");
}

static void write_row(const ga_plan *plan, ga_text *text) {
    ga_append(text, "\n    struct Row {\n");
    write_row_values(plan, "", NULL, text);
    ga_append(text, "    };\n    template <int W>\n"
                    "    GA_INLINE Row row(const At &at, const Lanes<State, W> &totals) const {\n"
                    "        Row values;\n");
    ga_write_loads(plan, GA_OUTER, text);
    ga_write_steps(plan, GA_OUTER, text);
    bool marks[GA_PLAN_MAX_STEPS];
    mark_row_values(plan, marks);
    for (int index = 0; index < plan->step_count; index++) {
        if (marks[index]) {
            ga_append(text, "            values.v%d = v%d;\n", index, index);
        }
    }
    ga_append(text, "        }\n        return values;\n    }\n");
}

static void write_flushing(const ga_plan *plan, const ga_variant *variant, ga_text *text) {
    ga_append(text, "\n    GA_INLINE void flush(const At &at, bool has_row) const {\n");
    for (int store = 0; store < plan->store_count; store++) {
        if (ga_is_gathered(plan, variant, store)) {
            ga_append(text, "        output%d.flush<WIDTH>(at, has_row);\n", store);
        }
    }
    ga_append(text, "    }\n");
}

void ga_write_passes(const ga_plan *plan, const ga_variant *variant, ga_text *text) {
    write_pass_numbers(plan, text);
    write_fetching(plan, text);
    ga_write_for_reductions(plan,
                            "    template <int PASS>\n"
                            "    static GA_INLINE void keep(State &known, const State &totals) {\n",
                            write_keeping, "    }\n", text);
    write_row(plan, text);
    write_flushing(plan, variant, text);
    ga_append(text, "\n    template <int PASS, int W>\n"
                    "    GA_INLINE Lanes<State, W> inner(const At &at, const Fetched<W> &fetched, "
                    "const Row &values) const {\n"
                    "        Lanes<State, W> parts = {};\n");
    ga_append(text, "        const auto &[");
    write_loaded_names(plan, text);
    ga_append(text, "is_filled] = fetched;\n");
    write_row_values(plan, "const ", "values", text);
    ga_write_body(plan, GA_INNER, text);
    ga_write_stores(plan, NULL, GA_INNER, text);
    ga_append(text, "        return parts;\n    }\n");
}
