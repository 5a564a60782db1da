/* The source of a kernel's reductions: a State has one member for each, named after its step. */
#include "cuda/codegen/generate_parts.h"

void ga_write_for_reductions(const ga_plan *plan, const char *opening, ga_reduction_writer write,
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
    if (ga_op_has(step->op, GA_LOCATES)) {
        ga_append(text, "        Located<%s> v%d;\n", type, index);
    } else {
        ga_append(text, "        %s v%d;\n", type, index);
    }
}

static void write_identity(const ga_plan *plan, int index, ga_text *text) {
    const ga_step *step = &plan->steps[index];
    if (ga_op_has(step->op, GA_LOCATES)) {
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
    if (ga_is_compensated(step)) {
        ga_append(text, "        add_compensated(total.v%d, excess.v%d, part.v%d);\n", index, index,
                  index);
    } else {
        ga_append(text, "        total.v%d = op::%s(total.v%d, part.v%d);\n", index,
                  ga_ops[step->op].name, index, index);
    }
}

static void write_term(const ga_plan *plan, int index, ga_text *text) {
    const ga_step *step = &plan->steps[index];
    if (ga_op_has(step->op, GA_LOCATES)) {
        ga_append(text, "Located<%s>{v%d, v%d}", ga_step_type(plan, step->operands[0]),
                  step->operands[0], step->operands[1]);
    } else {
        ga_append(text, "v%d", step->operands[0]);
    }
}

void ga_write_part(const ga_plan *plan, int index, ga_text *text) {
    ga_append(text, "            ");
    if (plan->has_passes) {
        ga_append(text, "if constexpr (PASS == PASS_OF_V%d) ", index);
    }
    ga_append(text, "parts.lane[lane].v%d = ", index);
    write_term(plan, index, text);
    ga_append(text, ";\n");
}

void ga_write_folding(const ga_plan *plan, int index, ga_text *text) {
    const ga_step *step = &plan->steps[index];
    const ga_step *term = &plan->steps[step->operands[0]];
    ga_append(text, "            part.v%d = ", index);
    if (ga_adds_product(plan, step)) {
        ga_append(text, "::fma(v%d, v%d, part.v%d);\n", term->operands[0],
                  term->operands[term->operand_count - 1], index);
        return;
    }
    ga_append(text, "op::%s(part.v%d, ", ga_ops[step->op].name, index);
    write_term(plan, index, text);
    ga_append(text, ");\n");
}

void ga_write_state(const ga_plan *plan, ga_text *text) {
    ga_write_for_reductions(plan, "\n    struct State {\n", write_state_member, "    };\n", text);
    ga_write_for_reductions(plan, "    GA_INLINE State identity() const {\n        return {",
                            write_identity, "};\n    }\n", text);
    ga_write_for_reductions(plan,
                            "    static GA_INLINE State combine(const State &first, const State "
                            "&second) {\n        return {",
                            write_combination, "};\n    }\n", text);
    ga_write_for_reductions(
        plan,
        "    static GA_INLINE void accumulate(State &total, State &excess, const "
        "State &part) {\n",
        write_accumulation, "    }\n", text);
}
