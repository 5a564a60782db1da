/* The source of a map whose values are all bytes or bools, for whole groups: see words.cuh. */
#include "cuda/codegen/generate_parts.h"

static bool is_word_op(ga_op op) {
    static const ga_op others[] = {GA_OP_CAST,        GA_OP_WHERE,       GA_OP_INVERT,
                                   GA_OP_LOGICAL_NOT, GA_OP_BITWISE_AND, GA_OP_BITWISE_OR,
                                   GA_OP_BITWISE_XOR, GA_OP_MAXIMUM,     GA_OP_MINIMUM};
    bool has = ga_op_has(op, GA_BASIC | GA_COMPARES | GA_LOGICAL);
    for (size_t i = 0; i < sizeof others / sizeof *others; i++) {
        has = has || op == others[i];
    }
    return has;
}

bool ga_has_word_form(const ga_plan *plan) {
    bool has = true;
    for (int index = 0; has && index < plan->step_count; index++) {
        const ga_step *step = &plan->steps[index];
        has = ga_itemsize(step->dtype) == 1 && (step->kind != GA_APPLY || is_word_op(step->op));
    }
    return has;
}

bool ga_works_on_words(const ga_plan *plan, const ga_variant *variant) {
    return variant->schedule == GA_MAP_SCHEDULE && variant->width >= 2 * sizeof(uint32_t) &&
           ga_has_word_form(plan);
}

static void write_word_step(const ga_plan *plan, int index, ga_text *text) {
    const ga_step *step = &plan->steps[index];
    const char *type = ga_step_type(plan, index);
    ga_append(text, "            const auto v%d = words::", index);
    if (step->kind == GA_LOAD) {
        ga_append(text, "loaded<%s>(loaded%d.lane[word]", type, step->item);
    } else if (step->kind == GA_CONSTANT) {
        ga_append(text, "repeated(constant%d.get()", step->item);
    } else if (step->op == GA_OP_CAST) {
        ga_append(text, "cast<%s>(", type);
    } else {
        ga_append(text, "%s(", ga_ops[step->op].name);
    }
    for (int i = 0; i < step->operand_count; i++) {
        ga_append(text, "%sv%d", i > 0 ? ", " : "", step->operands[i]);
    }
    ga_append(text, ");\n");
}

void ga_write_words(const ga_plan *plan, ga_text *text) {
    ga_append(text,
              "\n    template <int W>\n    GA_INLINE void outer_by_words(const At &at) const {\n");
    for (int load = 0; load < plan->load_count; load++) {
        ga_append(text, "        const auto loaded%d = words::load<W>(input%d, at);\n", load, load);
    }
    ga_append(text,
              "        Lanes<uint32, W / 4> results[%d];\n"
              "        GA_UNROLL\n        for (int word = 0; word < W / 4; word++) {\n",
              plan->store_count);
    for (int index = 0; index < plan->step_count; index++) {
        write_word_step(plan, index, text);
    }
    for (int store = 0; store < plan->store_count; store++) {
        ga_append(text, "            results[%d].lane[word] = words::number(v%d).bits;\n", store,
                  plan->stores[store].step);
    }
    ga_append(text, "        }\n");
    for (int store = 0; store < plan->store_count; store++) {
        ga_append(text, "        words::store<W>(output%d, at, results[%d]);\n", store, store);
    }
    ga_append(text, "    }\n");
}
