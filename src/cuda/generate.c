/* Writes only what differs from kernel to kernel: the operands and the expression. The loops are
 * in kernels/. No text from a user, and no number of the data's, goes into the source. */
#include "cuda/generate.h"

#include <string.h>

#define NAME_PREFIX "gpuarr_"

const char *ga_kernel_name(const ga_variant *variant) {
    static const char *const names[] = {NAME_PREFIX "map", NAME_PREFIX "reduce", NAME_PREFIX "rows",
                                        NAME_PREFIX "tiles", NAME_PREFIX "transpose"};
    return names[variant->schedule];
}

/* That of the schedule's file, and of its function. */
static const char *schedule_name(const ga_variant *variant) {
    return ga_kernel_name(variant) + strlen(NAME_PREFIX);
}

void ga_write_includes(const ga_plan *plan, const char *schedule, ga_text *text) {
    bool has_complex = false;
    bool has_random = false;
    bool has_special = false;
    bool has_table = false;
    for (int step = 0; step < plan->step_count; step++) {
        has_complex = has_complex || ga_is_complex(plan->steps[step].dtype);
        has_random = has_random || ga_op_is_random(plan->steps[step].op);
        has_special = has_special || ga_op_is_special(plan->steps[step].op);
        has_table = has_table || ga_op_uses_table(plan->steps[step].op);
    }
    ga_append(text, "#include \"cast.cuh\"\n#include \"ops.cuh\"\n");
    if (has_complex) {
        ga_append(text, "#include \"ops_complex.cuh\"\n");
    }
    if (has_special) {
        ga_append(text, "#include \"ops_special.cuh\"\n");
    }
    if (has_table) {
        ga_append(text, "#include \"ops_indexing.cuh\"\n");
    }
    if (has_random) {
        ga_append(text, "#include \"ops_random.cuh\"\n");
    }
    ga_append(text, "#include \"%s.cuh\"\n\n", schedule);
}

static void write_flag(const char *name, bool value, ga_text *text) {
    ga_append(text, "    static constexpr bool %s = %s;\n", name, value ? "true" : "false");
}

static void write_variant(const ga_variant *variant, ga_text *text) {
    ga_append(text, "    using Index = %s;\n", variant->wide_index ? "int64" : "int32");
    int dims = variant->outer_dims + variant->inner_dims;
    if (variant->schedule == GA_TILES_SCHEDULE) {
        ga_append(text, "    using At = TilePosition<Index, %d, %d, %d, %d>;\n", dims,
                  variant->row_axis, variant->column_axis, variant->depth);
    } else if (variant->schedule == GA_TRANSPOSE_SCHEDULE) {
        ga_append(text, "    using At = SquarePosition<Index, %d, %d, %d, %d>;\n", dims,
                  variant->row_axis, variant->depth, variant->width);
    } else {
        ga_append(text, "    using At = Position<Index, %d, %d>;\n", dims, ga_vector_axis(variant));
    }
    ga_append(text, "    static constexpr int OUTER_DIMS = %d, WIDTH = %d;\n", variant->outer_dims,
              variant->width);
    write_flag("SHIFTS_GROUPS", variant->shifts_groups, text);
    if (variant->inner_dims > 0) {
        ga_append(text, "    static constexpr int INNER_DIMS = %d, UNROLL = %d;\n",
                  variant->inner_dims, variant->unroll);
        write_flag("ALONG_INNER", variant->along_inner, text);
        write_flag("BROADCAST", variant->is_broadcast, text);
        write_flag("KEEPS_ROWS", variant->keeps_rows, text);
    }
}

/* ---- Reductions: a State has one member for each, named after its step. ---- */

typedef void (*reduction_writer)(const ga_plan *plan, int index, ga_text *text);

static void write_for_reductions(const ga_plan *plan, const char *opening, reduction_writer write,
                                 const char *closing, ga_text *text) {
    ga_append(text, "%s", opening);
    for (int index = 0; index < plan->step_count; index++) {
        if (plan->steps[index].kind == GA_REDUCE) {
            write(plan, index, text);
        }
    }
    ga_append(text, "%s", closing);
}

static void write_state_member(const ga_plan *plan, int index, ga_text *text) {
    const ga_step *step = &plan->steps[index];
    const char *type = ga_step_type(plan, step->operands[0]);
    if (ga_op_finds_position(step->op)) {
        ga_append(text, "        Located<%s> v%d;\n", type, index);
    } else {
        ga_append(text, "        %s v%d;\n", type, index);
    }
}

static void write_identity(const ga_plan *plan, int index, ga_text *text) {
    const ga_step *step = &plan->steps[index];
    if (ga_op_finds_position(step->op)) {
        ga_append(text, "{constant%d.get(), NO_POSITION},", step->item);
    } else {
        ga_append(text, "constant%d.get(),", step->item);
    }
}

static void write_combination(const ga_plan *plan, int index, ga_text *text) {
    ga_append(text, "op::%s(first.v%d, second.v%d),", ga_ops[plan->steps[index].op].name, index,
              index);
}

static void write_accumulation(const ga_plan *plan, int index, ga_text *text) {
    const ga_step *step = &plan->steps[index];
    if (step->op == GA_OP_ADD && ga_is_inexact(step->dtype) && step->dtype != GA_FLOAT16) {
        ga_append(text, "        add_compensated(total.v%d, excess.v%d, part.v%d);\n", index, index,
                  index);
    } else {
        ga_append(text, "        total.v%d = op::%s(total.v%d, part.v%d);\n", index,
                  ga_ops[step->op].name, index, index);
    }
}

static void write_term(const ga_plan *plan, int index, ga_text *text) {
    const ga_step *step = &plan->steps[index];
    if (ga_op_finds_position(step->op)) {
        ga_append(text, "Located<%s>{v%d, v%d}", ga_step_type(plan, step->operands[0]),
                  step->operands[0], step->operands[1]);
    } else {
        ga_append(text, "v%d", step->operands[0]);
    }
}

static void write_part(const ga_plan *plan, int index, ga_text *text) {
    ga_append(text, "            ");
    if (plan->has_passes) {
        ga_append(text, "if constexpr (PASS == PASS_OF_V%d) ", index);
    }
    ga_append(text, "parts.lane[lane].v%d = ", index);
    write_term(plan, index, text);
    ga_append(text, ";\n");
}

static void write_keeping(const ga_plan *plan, int index, ga_text *text) {
    (void)plan;
    ga_append(text, "        if constexpr (PASS == PASS_OF_V%d) known.v%d = totals.v%d;\n", index,
              index, index);
}

/* A product that feeds a float sum directly is contracted with it. */
static void write_folding(const ga_plan *plan, int index, ga_text *text) {
    const ga_step *step = &plan->steps[index];
    const ga_step *term = &plan->steps[step->operands[0]];
    ga_append(text, "            part.v%d = ", index);
    if (step->op == GA_OP_ADD && (step->dtype == GA_FLOAT32 || step->dtype == GA_FLOAT64) &&
        term->kind == GA_APPLY && (term->op == GA_OP_MULTIPLY || term->op == GA_OP_SQUARE)) {
        ga_append(text, "::fma(v%d, v%d, part.v%d);\n", term->operands[0],
                  term->operands[term->operand_count - 1], index);
        return;
    }
    ga_append(text, "op::%s(part.v%d, ", ga_ops[step->op].name, index);
    write_term(plan, index, text);
    ga_append(text, ");\n");
}

static void write_state(const ga_plan *plan, ga_text *text) {
    write_for_reductions(plan, "\n    struct State {\n", write_state_member, "    };\n", text);
    write_for_reductions(plan, "    GA_INLINE State identity() const {\n        return {",
                         write_identity, "};\n    }\n", text);
    write_for_reductions(plan,
                         "    static GA_INLINE State combine(const State &first, const State "
                         "&second) {\n        return {",
                         write_combination, "};\n    }\n", text);
    write_for_reductions(plan,
                         "    static GA_INLINE void accumulate(State &total, State &excess, const "
                         "State &part) {\n",
                         write_accumulation, "    }\n", text);
}

/* ---- The body of a loop level: all loads, the arithmetic lane by lane, then all stores. ---- */

static void write_application(const ga_step *step, ga_text *text) {
    if (step->op == GA_OP_CAST) {
        ga_append(text, "cast<%s>(", ga_dtypes[step->dtype].name);
    } else if (step->op == GA_OP_GATHER) {
        ga_append(text, "op::gather<%s>(", ga_dtypes[step->dtype].name);
    } else {
        ga_append(text, "op::%s(", ga_ops[step->op].name);
    }
    for (int i = 0; i < step->operand_count; i++) {
        ga_append(text, "%sv%d", i > 0 ? ", " : "", step->operands[i]);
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
                  ga_op_finds_position(step->op) ? ".position" : "");
    } else {
        ga_append(text, "loaded%d.lane[lane]", step->item);
    }
    ga_append(text, ";\n");
}

static void write_loads(const ga_plan *plan, ga_level level, ga_text *text) {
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

/* Opens the loop over lanes. */
static void write_steps(const ga_plan *plan, ga_level level, ga_text *text) {
    ga_append(text, "        GA_UNROLL\n        for (int lane = 0; lane < W; lane++) {\n");
    for (int index = 0; index < plan->step_count; index++) {
        if (plan->steps[index].level == level) {
            write_step(plan, index, text);
        }
    }
}

/* All that follows the loads. */
static void write_body(const ga_plan *plan, ga_level level, ga_text *text) {
    for (int store = 0; store < plan->store_count; store++) {
        if (is_stored_at(plan, store, level)) {
            ga_append(text, "        Lanes<%s, W> result%d;\n",
                      ga_step_type(plan, plan->stores[store].step), store);
        }
    }
    write_steps(plan, level, text);
    for (int store = 0; store < plan->store_count; store++) {
        if (is_stored_at(plan, store, level)) {
            ga_append(text, "            result%d.lane[lane] = v%d;\n", store,
                      plan->stores[store].step);
        }
    }
    if (level == GA_INNER) {
        write_for_reductions(plan, "", write_part, "", text);
    }
    ga_append(text, "        }\n");
    const char *condition =
        plan->has_passes && level == GA_INNER ? "if constexpr (PASS == PASSES) " : "";
    for (int store = 0; store < plan->store_count; store++) {
        if (is_stored_at(plan, store, level)) {
            ga_append(text, "        %soutput%d.store(at, result%d);\n", condition, store, store);
        }
    }
}

/* ---- What each schedule calls in the inner loop ---- */

static void write_inner(const ga_plan *plan, ga_text *text) {
    ga_append(text, "\n    template <int W>\n"
                    "    GA_INLINE Lanes<State, W> inner(const At &at) const {\n"
                    "        Lanes<State, W> parts;\n");
    write_loads(plan, GA_INNER, text);
    write_body(plan, GA_INNER, text);
    ga_append(text, "        return parts;\n    }\n");
}

static void write_pass_numbers(const ga_plan *plan, ga_text *text) {
    uint8_t passes[GA_PLAN_MAX_STEPS];
    write_flag("STORES_ROWS", ga_plan_stores_inner(plan), text);
    ga_append(text, "    static constexpr int PASSES = %d;\n", ga_plan_number_passes(plan, passes));
    for (int index = 0; index < plan->step_count; index++) {
        if (plan->steps[index].kind == GA_REDUCE) {
            ga_append(text, "    static constexpr int PASS_OF_V%d = %d;\n", index, passes[index]);
        }
    }
}

/* Writes `before`, the number and `after` for each load of the inner loop. */
static void write_for_inner_loads(const ga_plan *plan, const char *before, const char *after,
                                  ga_text *text) {
    for (int load = 0; load < plan->load_count; load++) {
        if (plan->steps[plan->loads[load].step].level == GA_INNER) {
            ga_append(text, "%s%d%s", before, load, after);
        }
    }
}

/* The loads of the inner loop, apart from its arithmetic, so that passes can share them. */
static void write_fetching(const ga_plan *plan, ga_text *text) {
    ga_append(text, "\n    template <int W>\n    struct Fetched {\n");
    for (int load = 0; load < plan->load_count; load++) {
        int step = plan->loads[load].step;
        if (plan->steps[step].level == GA_INNER) {
            ga_append(text, "        Lanes<%s, W> loaded%d;\n", ga_step_type(plan, step), load);
        }
    }
    ga_append(text, "        bool is_filled;\n    };\n    template <int W>\n"
                    "    GA_INLINE Fetched<W> fetch(const At &at) const {\n");
    write_loads(plan, GA_INNER, text);
    ga_append(text, "        return {");
    write_for_inner_loads(plan, "loaded", ", ", text);
    ga_append(text, "true};\n    }\n");
}

/* Each function has the code of every pass, and the compiler drops what its own does not use. */
static void write_passes(const ga_plan *plan, ga_text *text) {
    write_pass_numbers(plan, text);
    write_fetching(plan, text);
    write_for_reductions(plan,
                         "    template <int PASS>\n"
                         "    static GA_INLINE void keep(State &known, const State &totals) {\n",
                         write_keeping, "    }\n", text);
    ga_append(text, "\n    struct Row {\n");
    write_row_values(plan, "", NULL, text);
    ga_append(text, "    };\n    template <int W>\n"
                    "    GA_INLINE Row row(const At &at, const Lanes<State, W> &totals) const {\n"
                    "        Row values;\n");
    write_loads(plan, GA_OUTER, text);
    write_steps(plan, GA_OUTER, text);
    bool marks[GA_PLAN_MAX_STEPS];
    mark_row_values(plan, marks);
    for (int index = 0; index < plan->step_count; index++) {
        if (marks[index]) {
            ga_append(text, "            values.v%d = v%d;\n", index, index);
        }
    }
    ga_append(text, "        }\n        return values;\n    }\n\n    template <int PASS, int W>\n"
                    "    GA_INLINE Lanes<State, W> inner(const At &at, const Fetched<W> &fetched, "
                    "const Row &values) const {\n"
                    "        Lanes<State, W> parts = {};\n");
    ga_append(text, "        const auto &[");
    write_for_inner_loads(plan, "loaded", ", ", text);
    ga_append(text, "is_filled] = fetched;\n");
    write_row_values(plan, "const ", "values", text);
    write_body(plan, GA_INNER, text);
    ga_append(text, "        return parts;\n    }\n");
}

/* Everything is fetched before the barrier that frees the shared memory. */
static void write_staging(const ga_plan *plan, const ga_variant *variant, ga_text *text) {
    ga_append(text, "\n    GA_INLINE void stage(const At &at) const {\n");
    for (int load = 0; load < plan->load_count; load++) {
        if (variant->loads[load].staged_axis > 0) {
            ga_append(text, "        const auto fetched%d = input%d.fetch(at, geometry);\n", load,
                      load);
        }
    }
    ga_append(text, "%s", plan->inner_dims > 0 ? "        __syncthreads();\n" : "");
    for (int load = 0; load < plan->load_count; load++) {
        if (variant->loads[load].staged_axis > 0) {
            ga_append(text, "        input%d.put(at, fetched%d);\n", load, load);
        }
    }
    ga_append(text, "        __syncthreads();\n    }\n");
}

static void write_fold(const ga_plan *plan, ga_text *text) {
    ga_append(text, "\n    template <int W>\n"
                    "    GA_INLINE void fold(const At &at, State &part) const {\n");
    write_loads(plan, GA_INNER, text);
    write_steps(plan, GA_INNER, text);
    write_for_reductions(plan, "", write_folding, "        }\n    }\n", text);
}

static void write_levels(const ga_plan *plan, const ga_variant *variant, ga_text *text) {
    static void (*const writers[])(const ga_plan *,
                                   ga_text *) = {[GA_REDUCE_SCHEDULE] = write_inner,
                                                 [GA_ROWS_SCHEDULE] = write_passes,
                                                 [GA_TILES_SCHEDULE] = write_fold};
    bool reduces = plan->inner_dims > 0;
    if (variant->schedule >= GA_TILES_SCHEDULE) {
        write_staging(plan, variant, text);
    }
    if (reduces) {
        write_state(plan, text);
        writers[variant->schedule](plan, text);
    }
    ga_append(text, "\n    template <int W>\n    GA_INLINE void outer(const At &at%s) const {\n",
              reduces ? ", const Lanes<State, W> &totals" : "");
    write_loads(plan, GA_OUTER, text);
    write_body(plan, GA_OUTER, text);
    ga_append(text, "    }\n");
}

void ga_generate_source(const ga_plan *plan, const ga_variant *variant, ga_text *text) {
    ga_write_includes(plan, schedule_name(variant), text);
    ga_append(text, "namespace ga {\nstruct Kernel {\n");
    write_variant(variant, text);
    ga_write_members(plan, variant, text);
    write_levels(plan, variant, text);
    ga_append(text, "};\n}\n\n");
    ga_append(text, "extern \"C\" __global__ void __launch_bounds__(%d) %s(ga::Kernel kernel) {\n",
              GA_BLOCK_THREADS, ga_kernel_name(variant));
    ga_append(text, "%s    ga::%s(kernel);\n}\n",
              variant->is_broadcast ? "    kernel.restate();\n" : "", schedule_name(variant));
}
