/* Writes only what differs from kernel to kernel: the operands and the expression. The loops are
 * in kernels/. No text from a user, and no number of the data's, goes into the source. */
#include "cuda/generate.h"

#include <string.h>

static const char *type_of(const ga_plan *plan, int step) {
    return ga_dtypes[plan->steps[step].dtype].name;
}

static bool has_constant(const ga_step *step) {
    return step->kind == GA_CONSTANT || step->kind == GA_REDUCE;
}

static void write_includes(const ga_plan *plan, ga_text *text) {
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
    ga_append(text, "#include \"%s.cuh\"\n\n", plan->inner_dims > 0 ? "reduce" : "map");
}

static void write_variant(const ga_variant *variant, ga_text *text) {
    ga_append(text, "    using Index = %s;\n", variant->wide_index ? "int64" : "int32");
    ga_append(text, "    using At = Position<Index, %d, %d>;\n",
              variant->outer_dims + variant->inner_dims, ga_vector_axis(variant));
    ga_append(text, "    static constexpr int OUTER_DIMS = %d, WIDTH = %d;\n", variant->outer_dims,
              variant->width);
    if (variant->inner_dims > 0) {
        ga_append(text, "    static constexpr int INNER_DIMS = %d, UNROLL = %d;\n",
                  variant->inner_dims, variant->unroll);
        ga_append(text, "    static constexpr bool ALONG_INNER = %s;\n",
                  variant->along_inner ? "true" : "false");
    }
}

/* ---- The parameter. write_members and ga_pack_parameter must agree. ---- */

static void write_accesses(const ga_plan *plan, const char *name, int count,
                           const ga_access *accesses, const uint8_t *spacings, ga_text *text) {
    static const char *const spacing_names[] = {"STRIDED", "REPEATED", "ADJACENT", "ALIGNED"};
    for (int i = 0; i < count; i++) {
        ga_append(text, "    Access<%s, %s, %d> %s%d;\n", type_of(plan, accesses[i].step),
                  spacing_names[spacings[i]], ga_plan_dims(plan), name, i);
    }
}

static void write_members(const ga_plan *plan, const ga_variant *variant, ga_text *text) {
    ga_append(text, "\n    ga_geometry geometry;\n    ga_extent extents[%d];\n",
              ga_plan_dims(plan));
    write_accesses(plan, "input", plan->load_count, plan->loads, variant->load_spacings, text);
    write_accesses(plan, "output", plan->store_count, plan->stores, variant->store_spacings, text);
    for (int index = 0; index < plan->step_count; index++) {
        const ga_step *step = &plan->steps[index];
        if (has_constant(step)) {
            ga_append(text, "    Constant<%s> constant%d;\n",
                      ga_dtypes[ga_plan_constant_dtype(plan, step)].name, step->item);
        }
    }
}

/* Division by a multiply and a shift, after Granlund and Montgomery. */
static ga_extent make_extent(int64_t groups) {
    ga_extent extent = {.groups = groups};
    if (groups > 1 && groups <= INT32_MAX) {
        extent.shift = 64 - (unsigned)__builtin_clzll((uint64_t)groups - 1);
        uint64_t excess = (UINT64_C(1) << extent.shift) - (uint64_t)groups;
        extent.multiplier = (unsigned)((excess << 32) / (uint64_t)groups + 1);
    }
    return extent;
}

static int64_t *pack_bytes(int64_t *words, const void *source, size_t bytes) {
    memcpy(words, source, bytes);
    return words + bytes / sizeof *words;
}

static int64_t *pack_accesses(const ga_plan *plan, int count, const ga_access *accesses,
                              int64_t *words) {
    for (int i = 0; i < count; i++) {
        *words++ = accesses[i].address;
        for (int axis = 0; axis < ga_plan_dims(plan); axis++) {
            *words++ = ga_element_stride(&accesses[i], axis);
        }
    }
    return words;
}

void ga_pack_parameter(const ga_plan *plan, const ga_variant *variant, const ga_geometry *geometry,
                       int64_t *words) {
    words = pack_bytes(words, geometry, sizeof *geometry);
    for (int axis = 0; axis < ga_plan_dims(plan); axis++) {
        ga_extent extent = make_extent(ga_axis_groups(plan, variant, axis));
        words = pack_bytes(words, &extent, sizeof extent);
    }
    words = pack_accesses(plan, plan->load_count, plan->loads, words);
    words = pack_accesses(plan, plan->store_count, plan->stores, words);
    for (int index = 0; index < plan->step_count; index++) {
        const ga_step *step = &plan->steps[index];
        if (has_constant(step)) {
            const ga_scalar *constant = &plan->constants[step->item];
            *words++ = constant->integer;
            if (ga_plan_constant_dtype(plan, step) == GA_COMPLEX128) {
                words = pack_bytes(words, &constant->words[1], sizeof *words);
            }
        }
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
    const char *type = type_of(plan, step->operands[0]);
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

static void write_part(const ga_plan *plan, int index, ga_text *text) {
    const ga_step *step = &plan->steps[index];
    if (ga_op_finds_position(step->op)) {
        ga_append(text, "{v%d, v%d},", step->operands[0], step->operands[1]);
    } else {
        ga_append(text, "v%d,", step->operands[0]);
    }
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
    ga_append(text, "            const %s v%d = ", type_of(plan, index), index);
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

static void write_lanes(const ga_plan *plan, ga_level level, ga_text *text) {
    ga_append(text, "        GA_UNROLL\n        for (int lane = 0; lane < W; lane++) {\n");
    for (int index = 0; index < plan->step_count; index++) {
        if (plan->steps[index].level == level) {
            write_step(plan, index, text);
        }
    }
    for (int store = 0; store < plan->store_count; store++) {
        if (is_stored_at(plan, store, level)) {
            ga_append(text, "            result%d.lane[lane] = v%d;\n", store,
                      plan->stores[store].step);
        }
    }
    if (level == GA_INNER) {
        write_for_reductions(plan, "            parts.lane[lane] = {", write_part, "};\n", text);
    }
    ga_append(text, "        }\n");
}

static void write_body(const ga_plan *plan, ga_level level, ga_text *text) {
    write_loads(plan, level, text);
    for (int store = 0; store < plan->store_count; store++) {
        if (is_stored_at(plan, store, level)) {
            ga_append(text, "        Lanes<%s, W> result%d;\n",
                      type_of(plan, plan->stores[store].step), store);
        }
    }
    write_lanes(plan, level, text);
    for (int store = 0; store < plan->store_count; store++) {
        if (is_stored_at(plan, store, level)) {
            ga_append(text, "        output%d.store(at, result%d);\n", store, store);
        }
    }
}

static void write_levels(const ga_plan *plan, ga_text *text) {
    bool reduces = plan->inner_dims > 0;
    if (reduces) {
        write_state(plan, text);
        ga_append(text, "\n    template <int W>\n"
                        "    GA_INLINE Lanes<State, W> inner(const At &at) const {\n"
                        "        Lanes<State, W> parts;\n");
        write_body(plan, GA_INNER, text);
        ga_append(text, "        return parts;\n    }\n");
    }
    ga_append(text, "\n    template <int W>\n    GA_INLINE void outer(const At &at%s) const {\n",
              reduces ? ", const Lanes<State, W> &totals" : "");
    write_body(plan, GA_OUTER, text);
    ga_append(text, "    }\n");
}

void ga_generate_source(const ga_plan *plan, const ga_variant *variant, ga_text *text) {
    write_includes(plan, text);
    ga_append(text, "namespace ga {\nstruct Kernel {\n");
    write_variant(variant, text);
    write_members(plan, variant, text);
    write_levels(plan, text);
    ga_append(text, "};\n}\n\n");
    ga_append(text,
              "extern \"C\" __global__ void __launch_bounds__(%d) %s(const ga::Kernel kernel) {\n"
              "    ga::%s(kernel);\n}\n",
              GA_BLOCK_THREADS, ga_kernel_name(plan), plan->inner_dims > 0 ? "reduce" : "map");
}
