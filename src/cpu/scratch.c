/* Chooses the size of a program's blocks, and lays out its temporary memory. */
#include <stdlib.h>

#include "cpu/elements.h"
#include "cpu/program.h"

/* The size of a block of the plan's widest dtype. A few must fit in the first-level cache. With at
 * most one temporary, longer runs through memory are worth more. */
#define BLOCK_BYTES 8192
#define STREAMING_BLOCK_BYTES 131072

/* Gives steps their temporary blocks, and returns how many there are. A result never shares one
 * with its operands. A constant that must be contiguous is written once, so it keeps its own. */
static int assign_slots(ga_cpu_program *program) {
    const ga_plan *plan = program->plan;
    bool released[GA_PLAN_MAX_STEPS];
    int vacant[GA_PLAN_MAX_STEPS];
    int vacant_count = 0;
    int slot_count = 1;
    for (int index = 0; index < plan->step_count; index++) {
        const ga_step *step = &plan->steps[index];
        ga_cpu_task *task = &program->tasks[index];
        released[index] = step->kind == GA_CONSTANT || step->kind == GA_REDUCE;
        if (step->kind == GA_CONSTANT && task->needs_contiguous) {
            task->slot = slot_count++;
        } else if (!released[index]) {
            task->slot = vacant_count > 0 ? vacant[--vacant_count] : slot_count++;
        }
        if (task->needs_spreading) {
            task->spread_slot = slot_count++;
        }
        for (int i = 0; i < step->operand_count; i++) {
            int operand = step->operands[i];
            if (program->tasks[operand].last_use == index && !released[operand]) {
                released[operand] = true;
                vacant[vacant_count++] = program->tasks[operand].slot;
            }
        }
    }
    return slot_count;
}

/* Of the values that may need a slot. */
static int widest_itemsize(const ga_cpu_program *program) {
    int widest = 1;
    for (int index = 0; index < program->plan->step_count; index++) {
        const ga_step *step = &program->plan->steps[index];
        /* Both halves of frexp write its int exponents somewhere. */
        bool has_exponents = step->kind == GA_APPLY && step->op == GA_OP_FREXP_MANTISSA;
        int itemsize = has_exponents ? (int)sizeof(int) : ga_itemsize(step->dtype);
        const ga_cpu_task *task = &program->tasks[index];
        bool has_slot = step->kind != GA_REDUCE || task->needs_spreading;
        if (task->last_use > 0 && has_slot && itemsize > widest) {
            widest = itemsize;
        }
    }
    return widest;
}

/* Whether the plan is a single op or reduction on memory that it can use where it lies. */
static bool is_streaming(const ga_cpu_program *program) {
    const ga_plan *plan = program->plan;
    if (plan->outer_dims > 1 || plan->inner_dims > 1) {
        return false;
    }
    int last = ga_cpu_reduces_by_rows(plan) ? 1 : 0;
    int computed = 0;
    for (int index = 0; index < plan->step_count; index++) {
        const ga_step *step = &plan->steps[index];
        if (step->kind == GA_LOAD) {
            if (plan->loads[step->item].strides[last] != ga_itemsize(step->dtype)) {
                return false;
            }
        } else if (step->kind != GA_CONSTANT && program->tasks[index].last_use > 0) {
            computed++;
        }
    }
    return computed <= 1;
}

void ga_cpu_free_scratch(ga_cpu_program *program) {
    free(program->scratch);
    program->scratch = NULL;
    program->scratch_bytes = 0;
}

static ga_status reserve_scratch(ga_cpu_program *program, int64_t bytes) {
    if (bytes > program->scratch_bytes) {
        ga_cpu_free_scratch(program);
        program->scratch = ga_allocate((size_t)bytes + GA_CPU_CACHE_LINE);
        if (program->scratch == NULL) {
            return GA_MEMORY_ERROR;
        }
        program->scratch_bytes = bytes;
    }
    program->slots = program->scratch + -(uintptr_t)program->scratch % GA_CPU_CACHE_LINE;
    return GA_OK;
}

/* The slots come first, with gaps so that no two touch, and then each reducer's memory. */
static ga_status lay_out_scratch(ga_cpu_program *program, int64_t block_bytes) {
    program->slot_bytes = (block_bytes / GA_CPU_CACHE_LINE + 2) * GA_CPU_CACHE_LINE;
    int64_t bytes = assign_slots(program) * program->slot_bytes;
    int64_t offsets[GA_PLAN_MAX_REDUCTIONS];
    int reducer_count = program->reducer_count;
    for (int i = 0; i < reducer_count; i++) {
        offsets[i] = bytes;
        bytes += ga_cpu_reducer_prepare(&program->reducers[i], &program->block);
    }
    GA_TRY(reserve_scratch(program, bytes));
    for (int i = 0; i < reducer_count; i++) {
        program->reducers[i].memory = program->slots + offsets[i];
    }
    return GA_OK;
}

static void place_constants(ga_cpu_program *program, int64_t count) {
    const ga_plan *plan = program->plan;
    for (int index = 0; index < plan->step_count; index++) {
        const ga_step *step = &plan->steps[index];
        ga_cpu_task *task = &program->tasks[index];
        if (step->kind != GA_CONSTANT) {
            continue;
        }
        const ga_scalar *constant = &plan->constants[step->item];
        if (task->needs_contiguous) {
            int itemsize = ga_itemsize(step->dtype);
            task->values = (ga_cpu_values){ga_cpu_slot(program, task->slot), itemsize};
            ga_cpu_fill(task->values.data, constant, itemsize, count);
        } else {
            task->values = (ga_cpu_values){(char *)constant, 0};
        }
    }
}

ga_status ga_cpu_lay_out(ga_cpu_program *program) {
    int itemsize = widest_itemsize(program);
    int64_t block_bytes = is_streaming(program) ? STREAMING_BLOCK_BYTES : BLOCK_BYTES;
    ga_cpu_first_block(&program->block, program->plan, block_bytes / itemsize);
    ga_cpu_measure(&program->block, GA_INNER);
    int64_t count = program->block.count;
    GA_TRY(lay_out_scratch(program, count * itemsize));
    place_constants(program, count);
    return GA_OK;
}
