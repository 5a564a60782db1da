/* A kernel's one parameter: its members in the source, and their values. The two must agree. */
#include "cuda/codegen/generate.h"

#include <string.h>

static bool has_constant(const ga_step *step) {
    return step->kind == GA_CONSTANT || step->kind == GA_REDUCE;
}

static void write_access(const ga_plan *plan, const char *kind, const char *type, int spacing,
                         ga_text *text) {
    static const char *const spacing_names[] = {"STRIDED", "REPEATED", "ADJACENT", "ALIGNED"};
    ga_append(text, "    %s<%s, %s, %d", kind, type, spacing_names[spacing], ga_plan_dims(plan));
}

static void write_inputs(const ga_plan *plan, const ga_variant *variant, ga_text *text) {
    bool has_tiles = variant->schedule == GA_TILES_SCHEDULE;
    int staged_bytes = 0;
    for (int load = 0; load < plan->load_count; load++) {
        const ga_load_facts *facts = &variant->loads[load];
        const char *staged_kind = has_tiles ? "Staged" : "Transposed";
        write_access(plan, facts->staged_axis > 0 ? staged_kind : "Access",
                     ga_load_type(plan, load), facts->spacing, text);
        if (facts->staged_axis > 0) {
            ga_append(text, ", %d, %d", facts->staged_axis - 1, staged_bytes);
            int pitch = has_tiles ? GA_TILE_PITCH : variant->depth;
            staged_bytes += variant->depth * pitch * plan->loads[load].itemsize;
        }
        if (facts->shift != 0) {
            ga_append(text, ", %d", facts->shift);
        }
        ga_append(text, "> input%d;\n", load);
    }
    if (staged_bytes > 0) {
        ga_append(text, "    static constexpr int STAGED_BYTES = %d;\n", staged_bytes);
    }
}

/* Restating in code what the members hold lets the compiler drop, share and hoist loads. */
static void write_facts(const ga_plan *plan, const ga_variant *variant, ga_text *text) {
    ga_append(text, "\n    GA_INLINE void restate() {\n");
    if (variant->is_one_group) {
        ga_append(text, "        extents[%d] = {1, 0, 0};\n        geometry.length = WIDTH;\n",
                  ga_vector_axis(variant));
    }
    if (variant->has_short_rows) {
        ga_append(text,
                  "        geometry.slot_shift = 0;\n        geometry.inner_groups = UNROLL;\n"
                  "        geometry.length = UNROLL * WIDTH;\n");
    }
    for (int load = 0; load < plan->load_count; load++) {
        const ga_load_facts *facts = &variant->loads[load];
        if (facts->leader > 0) {
            ga_append(text, "        input%d.follow%s(input%d, %d);\n", load,
                      variant->is_broadcast ? "" : "_in_row", facts->leader - 1, facts->distance);
        }
        for (int axis = 0; facts->still_axes >> axis != 0; axis++) {
            if (facts->still_axes >> axis & 1) {
                ga_append(text, "        input%d.strides[%d] = 0;\n", load, axis);
            }
        }
    }
    ga_append(text, "    }\n");
}

void ga_write_members(const ga_plan *plan, const ga_variant *variant, ga_text *text) {
    ga_append(text, "\n    ga_geometry geometry;\n    ga_extent extents[%d];\n",
              ga_plan_dims(plan));
    write_inputs(plan, variant, text);
    for (int store = 0; store < plan->store_count; store++) {
        bool is_gathered = ga_is_gathered(plan, variant, store);
        write_access(plan, is_gathered ? "Gathered" : "Access",
                     ga_step_type(plan, plan->stores[store].step), variant->store_spacings[store],
                     text);
        if (is_gathered) {
            ga_append(text, ", UNROLL * WIDTH, %d", store);
        }
        ga_append(text, "> output%d;\n", store);
    }
    for (int index = 0; index < plan->step_count; index++) {
        const ga_step *step = &plan->steps[index];
        if (has_constant(step)) {
            ga_append(text, "    Constant<%s> constant%d;\n",
                      ga_dtypes[ga_plan_constant_dtype(plan, step)].name, step->item);
        }
    }
    write_facts(plan, variant, text);
}

/* Division by a multiply and a shift, after Granlund and Montgomery. */
ga_extent ga_make_extent(int64_t groups) {
    ga_extent extent = {.groups = groups};
    if (groups > 1 && groups <= INT32_MAX) {
        extent.shift = (unsigned)ga_bits_to_count(groups);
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
        ga_extent extent = ga_make_extent(ga_axis_groups(plan, variant, axis));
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
