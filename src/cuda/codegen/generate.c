/* Writes only what differs from kernel to kernel: the operands and the expression. The loops are
 * in kernels/. No text from a user, and no number of the data's, goes into the source. */
#include "cuda/codegen/generate_parts.h"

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

void ga_write_includes(int traits, bool has_complex, const char *schedule, ga_text *text) {
    ga_append(text, "#include \"cast.cuh\"\n#include \"ops.cuh\"\n");
    if (has_complex) {
        ga_append(text, "#include \"ops_complex.cuh\"\n");
    }
    if (traits & GA_SPECIAL) {
        ga_append(text, "#include \"ops_special.cuh\"\n");
    }
    if (traits & GA_RARE_SPECIAL) {
        ga_append(text, "#include \"ops_special_rare.cuh\"\n");
    }
    if (traits & (GA_READS_TABLE | GA_WRITES_TABLE)) {
        ga_append(text, "#include \"ops_indexing.cuh\"\n");
    }
    if (traits & GA_DRAWS) {
        ga_append(text, "#include \"ops_random%s.cuh\"\n", traits & GA_DRAWS_RARELY ? "_rare" : "");
    }
    ga_append(text, "#include \"%s.cuh\"\n\n", schedule);
}

static void write_includes(const ga_plan *plan, const ga_variant *variant, ga_text *text) {
    bool has_complex = false;
    int traits = 0;
    for (int step = 0; step < plan->step_count; step++) {
        has_complex = has_complex || ga_is_complex(plan->steps[step].dtype);
        traits |= ga_ops[plan->steps[step].op].traits;
    }
    ga_append(text, "%s", ga_works_on_words(plan, variant) ? "#include \"words.cuh\"\n" : "");
    ga_write_includes(traits, has_complex, schedule_name(variant), text);
}

void ga_write_flag(const char *name, bool value, ga_text *text) {
    ga_append(text, "    static constexpr bool %s = %s;\n", name, value ? "true" : "false");
}

static void write_variant(const ga_plan *plan, const ga_variant *variant, ga_text *text) {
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
    ga_write_flag("SHIFTS_GROUPS", variant->shifts_groups, text);
    if (variant->inner_dims > 0) {
        ga_append(text, "    static constexpr int INNER_DIMS = %d, UNROLL = %d;\n",
                  variant->inner_dims, variant->unroll);
        ga_write_flag("ALONG_INNER", variant->along_inner, text);
        ga_write_flag("BROADCAST", variant->is_broadcast, text);
        ga_write_flag("KEEPS_ROWS", variant->keeps_rows, text);
    } else {
        ga_write_flag("BY_WORDS", ga_works_on_words(plan, variant), text);
    }
}

static void write_inner(const ga_plan *plan, ga_text *text) {
    ga_append(text, "\n    template <int W>\n"
                    "    GA_INLINE Lanes<State, W> inner(const At &at) const {\n"
                    "        Lanes<State, W> parts;\n");
    ga_write_loads(plan, GA_INNER, text);
    ga_write_body(plan, GA_INNER, text);
    ga_write_stores(plan, NULL, GA_INNER, text);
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
    ga_write_loads(plan, GA_INNER, text);
    ga_write_steps(plan, GA_INNER, text);
    ga_write_for_reductions(plan, "", ga_write_folding, "        }\n    }\n", text);
}

static void write_inner_loop(const ga_plan *plan, const ga_variant *variant, ga_text *text) {
    if (variant->schedule == GA_ROWS_SCHEDULE) {
        ga_write_passes(plan, variant, text);
    } else if (variant->schedule == GA_TILES_SCHEDULE) {
        write_fold(plan, text);
    } else {
        write_inner(plan, text);
    }
}

static void write_levels(const ga_plan *plan, const ga_variant *variant, ga_text *text) {
    bool reduces = plan->inner_dims > 0;
    if (variant->schedule >= GA_TILES_SCHEDULE) {
        write_staging(plan, variant, text);
    }
    if (reduces) {
        ga_write_state(plan, text);
        write_inner_loop(plan, variant, text);
    }
    if (ga_works_on_words(plan, variant)) {
        ga_write_words(plan, text);
    }
    ga_append(text, "\n    template <int W>\n    GA_INLINE void outer(const At &at%s) const {\n",
              reduces ? ", const Lanes<State, W> &totals" : "");
    ga_write_loads(plan, GA_OUTER, text);
    ga_write_body(plan, GA_OUTER, text);
    ga_write_stores(plan, variant, GA_OUTER, text);
    ga_append(text, "    }\n");
}

void ga_generate_source(const ga_plan *plan, const ga_variant *variant, ga_text *text) {
    ga_append(text, "#define GA_BLOCK_SHIFT %d\n", variant->block_shift);
    write_includes(plan, variant, text);
    ga_append(text, "namespace ga {\nstruct Kernel {\n");
    write_variant(plan, variant, text);
    ga_write_members(plan, variant, text);
    write_levels(plan, variant, text);
    ga_append(text, "};\n}\n\n");
    ga_append(text, "extern \"C\" __global__ void __launch_bounds__(%d) %s(ga::Kernel kernel) {\n",
              (int)ga_block_threads(variant), ga_kernel_name(variant));
    ga_append(text, "    kernel.restate();\n    ga::%s(kernel);\n}\n", schedule_name(variant));
}
