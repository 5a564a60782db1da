/* Writing a program: a section of instructions for each loop level and pass, and the states. */
#include "cuda/codegen/assemble.h"

#include <string.h>

#include "cuda/codegen/generate.h"

_Static_assert(sizeof(ga_program) <= 4096, "older drivers take no larger parameter");
_Static_assert(GA_PLAN_MAX_REDUCTIONS <= GA_PROGRAM_PASSES,
               "each has a reducer, and may have a pass");

/* Instructions of a GPU that it takes to interpret one, and to find a position. */
#define WORK_OF_AN_INSTRUCTION 50
#define WORK_OF_A_POSITION 200

#define TO_THE_END GA_PLAN_MAX_STEPS
#define UNUSED (-1)

typedef struct {
    const ga_plan *plan;
    const ga_variant *variant;
    ga_general_launch *launch;
    ga_program *program;
    bool fits;
    int length;        /* in words */
    double work;       /* of the instructions since it was last reset */
    uint64_t reserved; /* the states' slots */
    uint64_t vacant;
    int reduction_count;
    int reductions[GA_PLAN_MAX_REDUCTIONS]; /* their steps, pass by pass */
    /* For each step: */
    uint8_t places[GA_PLAN_MAX_STEPS]; /* a reduction's, in a state */
    uint8_t slots[GA_PLAN_MAX_STEPS];
    int16_t last_uses[GA_PLAN_MAX_STEPS]; /* in the sections being written */
} assembly;

static int slots_for(ga_dtype dtype) {
    return dtype == GA_COMPLEX128 ? 2 : 1;
}

static ga_dtype dtype_of(const assembly *job, int step) {
    return job->plan->steps[step].dtype;
}

static unsigned format_of(ga_dtype dtype) {
    if (dtype == GA_BOOL) {
        return GA_BOOL_FORMAT;
    }
    unsigned sign = ga_dtypes[dtype].kind == 'i' ? GA_SIGNED_FORMAT : 0;
    return (unsigned)__builtin_ctz((unsigned)ga_itemsize(dtype)) | sign;
}

static ga_instruction instruction(int code, ga_dtype dtype, int result, int first, int second) {
    return (ga_instruction){.code = (unsigned)code,
                            .format = format_of(dtype),
                            .result = (unsigned)result,
                            .first = (unsigned)first,
                            .second = (unsigned)second};
}

static int code_of(assembly *job, int op, ga_dtype first, ga_dtype last, ga_dtype result) {
    int code = ga_find_op_code(op, first, last, result, &job->launch->ops);
    job->fits = job->fits && code >= 0;
    return code;
}

/* ---- Instructions ---- */

static void emit_word(assembly *job, uint32_t word) {
    job->fits = job->fits && job->length < GA_PROGRAM_WORDS;
    if (job->fits) {
        job->program->words[job->length++] = word;
    }
}

static void emit(assembly *job, ga_instruction next) {
    emit_word(job, next.word);
    job->work += WORK_OF_AN_INSTRUCTION;
}

static void emit_number(assembly *job, uint64_t number) {
    emit_word(job, (uint32_t)number);
    emit_word(job, (uint32_t)(number >> 32));
}

static void emit_move(assembly *job, ga_dtype dtype, int result, int source) {
    for (int i = 0; i < slots_for(dtype); i++) {
        emit(job, instruction(GA_MOVE_CODE, dtype, result + i, source + i, 0));
    }
}

static void emit_access(assembly *job, int code, const ga_access *access) {
    emit(job, instruction(code, dtype_of(job, access->step), job->slots[access->step], 0, 0));
    emit_number(job, (uint64_t)access->address);
    for (int axis = 0; axis < ga_plan_dims(job->plan); axis++) {
        emit_word(job, (uint32_t)ga_element_stride(access, axis));
    }
}

static void emit_application(assembly *job, const ga_step *step, int result) {
    int slots[GA_MAX_OPERANDS] = {0};
    for (int i = 0; i < step->operand_count; i++) {
        slots[i] = job->slots[step->operands[i]];
    }
    ga_dtype first = dtype_of(job, step->operands[0]);
    ga_dtype last = dtype_of(job, step->operands[step->operand_count - 1]);
    bool keeps_bits =
        first == step->dtype || (!ga_is_inexact(first) && !ga_is_inexact(step->dtype));
    if (step->op == GA_OP_CAST && keeps_bits) {
        emit_move(job, step->dtype, result, slots[0]);
        return;
    }
    if (step->operand_count > 2) {
        emit(job, instruction(GA_MORE_OPERANDS_CODE, GA_INT64, 0, slots[2], slots[3]));
    }
    int code = code_of(job, step->op, first, last, step->dtype);
    emit(job, instruction(code, step->dtype, result, slots[0], slots[1]));
    job->work += 2 * ga_op_cost(step->op, first);
}

/* ---- Steps ---- */

static uint64_t mask_of(const assembly *job, int step) {
    return (uint64_t)(2 * slots_for(dtype_of(job, step)) - 1) << job->slots[step];
}

static int take_slots(assembly *job, int step) {
    uint64_t suitable =
        slots_for(dtype_of(job, step)) == 2 ? job->vacant & job->vacant >> 1 : job->vacant;
    job->fits = job->fits && suitable != 0;
    job->slots[step] = suitable == 0 ? 0 : (uint8_t)__builtin_ctzll(suitable);
    job->vacant &= ~mask_of(job, step);
    return job->slots[step];
}

static int in_state(const assembly *job, int state, int step) {
    return state * job->program->state_slots + job->places[step];
}

static void emit_step(assembly *job, int index) {
    const ga_plan *plan = job->plan;
    const ga_step *step = &plan->steps[index];
    if (step->kind == GA_REDUCE) {
        int value =
            ga_op_has(step->op, GA_LOCATES) ? slots_for(dtype_of(job, step->operands[0])) : 0;
        job->slots[index] = (uint8_t)(in_state(job, GA_KNOWN_STATE, index) + value);
        return;
    }
    int slot = take_slots(job, index);
    if (step->kind == GA_APPLY) {
        emit_application(job, step, slot);
    } else if (step->kind == GA_CONSTANT) {
        for (int i = 0; i < slots_for(step->dtype); i++) {
            emit(job, instruction(GA_CONSTANT_CODE, step->dtype, slot + i, 0, 0));
            emit_number(job, plan->constants[step->item].words[i]);
        }
    } else {
        emit_access(job, step->kind == GA_LOAD ? GA_LOAD_CODE : GA_INDEX_CODE,
                    &plan->loads[step->item]);
    }
    for (int i = 0; i < step->operand_count; i++) {
        if (job->last_uses[step->operands[i]] == index) {
            job->vacant |= mask_of(job, step->operands[i]) & ~job->reserved;
        }
    }
}

static void start_sections(assembly *job) {
    job->vacant = ~job->reserved;
    job->work = 0;
    for (int index = 0; index < job->plan->step_count; index++) {
        job->last_uses[index] = UNUSED;
    }
}

/* A level's stores, and its writes to a table. */
static void want_effects(assembly *job, ga_level level) {
    const ga_plan *plan = job->plan;
    for (int store = 0; store < plan->store_count; store++) {
        if (plan->steps[plan->stores[store].step].level == level) {
            job->last_uses[plan->stores[store].step] = TO_THE_END;
        }
    }
    for (int index = 0; index < plan->step_count; index++) {
        const ga_step *step = &plan->steps[index];
        if (step->kind == GA_APPLY && step->level == level &&
            ga_op_has(step->op, GA_WRITES_TABLE)) {
            job->last_uses[index] = TO_THE_END;
        }
    }
}

/* What the inner loop reads of the outer one must last through all its rounds. */
static void want_operands(assembly *job) {
    for (int index = job->plan->step_count - 1; index >= 0; index--) {
        const ga_step *step = &job->plan->steps[index];
        bool is_wanted = job->last_uses[index] != UNUSED && step->kind == GA_APPLY;
        for (int i = 0; is_wanted && i < step->operand_count; i++) {
            int operand = step->operands[i];
            int use = job->plan->steps[operand].level == step->level ? index : TO_THE_END;
            job->last_uses[operand] = (int16_t)ga_larger(job->last_uses[operand], use);
        }
    }
}

static void emit_level(assembly *job, ga_level level, bool stores) {
    const ga_plan *plan = job->plan;
    for (int index = 0; index < plan->step_count; index++) {
        if (job->last_uses[index] != UNUSED && plan->steps[index].level == level) {
            emit_step(job, index);
        }
    }
    for (int store = 0; stores && store < plan->store_count; store++) {
        if (plan->steps[plan->stores[store].step].level == level) {
            emit_access(job, GA_STORE_CODE, &plan->stores[store]);
        }
    }
}

static ga_section section_from(const assembly *job, int first) {
    return (ga_section){(short)first, (short)job->length};
}

/* ---- Reductions ---- */

static const ga_step *reduction_of(const assembly *job, int reducer) {
    return &job->plan->steps[job->reductions[reducer]];
}

static void add_reducer(assembly *job, int index) {
    const ga_step *step = &job->plan->steps[index];
    ga_program *program = job->program;
    ga_dtype dtype = dtype_of(job, step->operands[0]);
    int place = program->state_slots;
    job->places[index] = (uint8_t)place;
    memcpy(&program->identity[place], &job->plan->constants[step->item],
           (size_t)ga_itemsize(dtype));
    if (ga_dtypes[dtype].kind == 'i') {
        int spare = 64 - 8 * ga_itemsize(dtype);
        program->identity[place] =
            (uint64_t)((int64_t)(program->identity[place] << spare) >> spare);
    }
    program->state_slots += slots_for(dtype);
    if (ga_op_has(step->op, GA_LOCATES)) {
        program->identity[program->state_slots++] = INT64_MAX;
    }
    ga_reducer *reducer = &program->reducers[job->reduction_count];
    job->reductions[job->reduction_count++] = index;
    reducer->combine =
        instruction(code_of(job, step->op, dtype, dtype, dtype), dtype, place, place, place);
    reducer->accumulate = reducer->combine;
    if (ga_is_compensated(step)) {
        reducer->accumulate.code =
            (unsigned)code_of(job, GA_OP_ADD_COMPENSATED, dtype, dtype, dtype);
    }
}

static void lay_out_states(assembly *job) {
    const ga_plan *plan = job->plan;
    ga_program *program = job->program;
    uint8_t passes[GA_PLAN_MAX_STEPS];
    program->pass_count = plan->has_passes ? ga_plan_number_passes(plan, passes) : 1;
    for (int number = 0; number < program->pass_count; number++) {
        ga_pass *pass = &program->passes[number];
        pass->first_reducer = (short)job->reduction_count;
        pass->first_slot = (short)program->state_slots;
        for (int index = 0; index < plan->step_count; index++) {
            if (plan->steps[index].kind == GA_REDUCE &&
                (!plan->has_passes || passes[index] == number)) {
                add_reducer(job, index);
            }
        }
        pass->end_reducer = (short)job->reduction_count;
        pass->end_slot = (short)program->state_slots;
    }
    program->pass_count += plan->has_passes && ga_plan_stores_inner(plan);
    int levels =
        program->lane_shift + (program->schedule == GA_AS_REDUCE ? program->unroll_shift : 0);
    int reserved = (GA_TREE_STATES + levels) * program->state_slots;
    job->fits = job->fits && reserved < GA_SLOTS;
    job->reserved = job->fits ? (UINT64_C(1) << reserved) - 1 : 0;
}

static const ga_step *fused_product(const assembly *job, const ga_step *reduction) {
    bool is_fused = job->program->schedule == GA_AS_TILES && ga_adds_product(job->plan, reduction);
    return is_fused ? &job->plan->steps[reduction->operands[0]] : NULL;
}

static void want_terms(assembly *job, const ga_step *reduction) {
    const ga_step *product = fused_product(job, reduction);
    const ga_step *reader = product != NULL ? product : reduction;
    for (int i = 0; i < reader->operand_count; i++) {
        job->last_uses[reader->operands[i]] = TO_THE_END;
    }
}

static void emit_term(assembly *job, int reducer) {
    const ga_step *step = reduction_of(job, reducer);
    int slot = in_state(job, GA_TERM_STATE, job->reductions[reducer]);
    for (int i = 0; fused_product(job, step) == NULL && i < step->operand_count; i++) {
        emit_move(job, dtype_of(job, step->operands[i]), slot, job->slots[step->operands[i]]);
        slot += slots_for(dtype_of(job, step->operands[i]));
    }
}

static void emit_link(assembly *job, int reducer) {
    const ga_step *product = fused_product(job, reduction_of(job, reducer));
    ga_instruction link = job->program->reducers[reducer].combine;
    link.result = (unsigned)in_state(job, GA_CHAIN_STATE, job->reductions[reducer]);
    link.first = link.result;
    link.second = (unsigned)in_state(job, GA_TERM_STATE, job->reductions[reducer]);
    if (product != NULL) {
        ga_dtype dtype = product->dtype;
        link.code = (unsigned)code_of(job, GA_OP_ADD_PRODUCT, dtype, dtype, dtype);
        link.first = job->slots[product->operands[0]];
        link.second = job->slots[product->operands[product->operand_count - 1]];
    }
    emit(job, link);
}

static void emit_pass(assembly *job, int number) {
    ga_pass *pass = &job->program->passes[number];
    bool stores = number == job->program->pass_count - 1;
    start_sections(job);
    for (int reducer = pass->first_reducer; reducer < pass->end_reducer; reducer++) {
        want_terms(job, reduction_of(job, reducer));
    }
    if (stores) {
        want_effects(job, GA_INNER);
    }
    want_operands(job);
    int first = job->length;
    emit_level(job, GA_OUTER, false);
    pass->before = section_from(job, first);
    emit_level(job, GA_INNER, stores);
    for (int reducer = pass->first_reducer; reducer < pass->end_reducer; reducer++) {
        emit_term(job, reducer);
    }
    pass->term = section_from(job, pass->before.end);
    for (int reducer = pass->first_reducer; reducer < pass->end_reducer; reducer++) {
        emit_link(job, reducer);
    }
    pass->link = section_from(job, pass->term.end);
    job->launch->work +=
        (job->work + WORK_OF_A_POSITION) * job->program->results * job->program->terms;
}

/* Lanes that are other results do not change the order of any. */
static void follow_schedule(assembly *job, const ga_grid *grid) {
    const ga_variant *variant = job->variant;
    ga_program *program = job->program;
    bool is_tiled = variant->schedule == GA_TILES_SCHEDULE;
    program->schedule = is_tiled ? GA_AS_TILES : job->plan->has_passes ? GA_AS_ROWS : GA_AS_REDUCE;
    program->runs_along_inner = variant->along_inner;
    program->slot_shift = (int)grid->geometry.slot_shift;
    program->lane_shift = variant->along_inner ? __builtin_ctz(variant->width) : 0;
    program->unroll_shift = ga_bits_to_count(is_tiled ? variant->depth : variant->unroll);
    program->parts = (int)grid->blocks_y;
    lay_out_states(job);
    for (int number = 0; job->fits && number < program->pass_count; number++) {
        emit_pass(job, number);
    }
}

bool ga_assemble(const ga_plan *plan, const ga_variant *variant, const ga_grid *grid,
                 ga_general_launch *launch) {
    if (variant->wide_index || ga_plan_dims(plan) > GA_PROGRAM_DIMS) {
        return false;
    }
    ga_program *program = &launch->program;
    memset(program, 0, offsetof(ga_program, words));
    program->outer_dims = plan->outer_dims;
    program->dims = ga_plan_dims(plan);
    program->results = (int)ga_plan_outer_size(plan);
    program->terms = (int)ga_plan_inner_size(plan);
    for (int axis = 0; axis < program->dims; axis++) {
        program->extents[axis] = ga_make_extent(plan->extents[axis]);
    }
    launch->ops = GA_LEAN_OPS;
    launch->work = 0;
    assembly job;
    memset(&job, 0, offsetof(assembly, places));
    job.plan = plan;
    job.variant = variant;
    job.launch = launch;
    job.program = program;
    job.fits = true;
    if (plan->inner_dims > 0) {
        follow_schedule(&job, grid);
    }
    start_sections(&job);
    want_effects(&job, GA_OUTER);
    want_operands(&job);
    int first = job.length;
    emit_level(&job, GA_OUTER, true);
    program->outer = section_from(&job, first);
    launch->work += (job.work + WORK_OF_A_POSITION) * program->results;

    int64_t rows = GA_BLOCK_THREADS >> ga_smaller(program->slot_shift, GA_BLOCK_SHIFT);
    int64_t partials = (int64_t)program->parts * program->results * program->state_slots;
    launch->grid =
        (ga_grid){.blocks_x = ga_divide_up(program->results, rows),
                  .blocks_y = grid->blocks_y,
                  .scratch_bytes = grid->blocks_y > 1 ? partials * (int64_t)sizeof(uint64_t) : 0};
    return job.fits;
}
