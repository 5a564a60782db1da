/* Prepares a plan: finds each step's loop, and decides where its values will lie. */
#include "cpu/program.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "cpu/choose.h"
#include "cpu/random.h"
#include "cpu/special.h"

/* The size of a block of the plan's widest dtype. A few must fit in the first-level cache. With at
 * most one temporary, longer runs through memory are worth more. */
#define BLOCK_BYTES 8192
#define STREAMING_BLOCK_BYTES 131072

#define CACHE_LINE 64

/* The last use of a value that is stored or reduced once all steps have run. */
#define AT_END INT_MAX

static ga_dtype operand_dtype(const ga_plan *plan, const ga_step *step, int operand) {
    return plan->steps[step->operands[operand]].dtype;
}

/* Whether a step's loop gives the same bits whatever its strides, and in place. NumPy's other loops
 * switch between vector and scalar code, or take short cuts, that round differently. */
static bool is_exact(const ga_plan *plan, const ga_step *step) {
    if (step->kind != GA_APPLY || step->op >= GA_UFUNC_COUNT) {
        return false;
    }
    ga_dtype dtype = operand_dtype(plan, step, 0);
    switch (step->op) {
    case GA_OP_ADD:
    case GA_OP_SUBTRACT:
    case GA_OP_MULTIPLY:
    case GA_OP_DIVIDE:
    case GA_OP_EQUAL:
    case GA_OP_NOT_EQUAL:
    case GA_OP_LESS:
    case GA_OP_LESS_EQUAL:
    case GA_OP_GREATER:
    case GA_OP_GREATER_EQUAL:
        return !ga_is_complex(dtype);
    default:
        /* NumPy's logical loops are only fast on contiguous operands. */
        return dtype != GA_BOOL && !ga_is_inexact(dtype);
    }
}

/* A random op has one loop, which would read past the end of narrower operands. */
static ga_status find_random_loop(const ga_plan *plan, const ga_step *step,
                                  const ga_cpu_loop **loop) {
    *loop = ga_cpu_random_loop(step->op);
    bool fits = (*loop)->result == step->dtype;
    for (int i = 0; i < step->operand_count; i++) {
        fits = fits && ga_itemsize(operand_dtype(plan, step, i)) == sizeof(uint64_t);
    }
    return fits ? GA_OK
                : GA_FAIL(GA_DEVICE_ERROR, "%s: there is no loop for these dtypes",
                          ga_ops[step->op].name);
}

static ga_status find_loop(const ga_cpu_program *program, const ga_step *step,
                           const ga_cpu_loop **loop) {
    ga_dtype first = operand_dtype(program->plan, step, 0);
    ga_dtype last = operand_dtype(program->plan, step, step->operand_count - 1);
    *loop = NULL;
    if (ga_op_is_special(step->op)) {
        *loop = ga_cpu_special_loop(step->op, first);
    } else if (step->kind == GA_APPLY) {
        *loop = ga_cpu_own_loop(step->op, first);
    }
    if (*loop == NULL) {
        *loop = &program->loops->ops[step->op][first][last];
    }
    if ((*loop)->function == NULL || (*loop)->result != step->dtype) {
        return GA_FAIL(GA_DEVICE_ERROR, "%s: NumPy has no loop from %s and %s to %s",
                       ga_ops[step->op].name, ga_dtypes[first].name, ga_dtypes[last].name,
                       ga_dtypes[step->dtype].name);
    }
    return GA_OK;
}

/* The access of an argmin's or argmax's positions, if they rise in the same way along each row. */
static const ga_access *find_rising_positions(const ga_cpu_program *program, const ga_step *step) {
    const ga_plan *plan = program->plan;
    const ga_step *positions = &plan->steps[step->operands[1]];
    if (plan->inner_dims != 1 || positions->kind != GA_INDEX || !ga_cpu_reduces_by_rows(plan)) {
        return NULL;
    }
    const ga_access *access = &plan->loads[positions->item];
    for (int axis = 0; axis < plan->outer_dims; axis++) {
        if (access->strides[axis] != 0) {
            return NULL;
        }
    }
    return access->strides[plan->outer_dims] > 0 ? access : NULL;
}

static void note_use(ga_cpu_task *task, int use, bool needs_contiguous) {
    if (use > task->last_use) {
        task->last_use = use;
    }
    task->needs_contiguous |= needs_contiguous;
}

static ga_status add_reducer(ga_cpu_program *program, int index) {
    const ga_plan *plan = program->plan;
    const ga_step *step = &plan->steps[index];
    ga_cpu_reducer *reducer = &program->reducers[program->reducer_count++];
    *reducer = (ga_cpu_reducer){
        .step = index,
        .op = step->op,
        .dtype = operand_dtype(plan, step, 0),
        .identity = &plan->constants[step->item],
    };
    note_use(&program->tasks[step->operands[0]], AT_END, true);
    if (!ga_op_finds_position(step->op)) {
        return find_loop(program, step, &reducer->loop);
    }
    reducer->rising_positions = find_rising_positions(program, step);
    if (reducer->rising_positions != NULL) {
        reducer->search = step->op == GA_OP_ARGMIN ? program->loops->argmin[reducer->dtype]
                                                   : program->loops->argmax[reducer->dtype];
    }
    if (reducer->search == NULL) {
        note_use(&program->tasks[step->operands[1]], AT_END, true);
    }
    return GA_OK;
}

static ga_status add_application(ga_cpu_program *program, int index) {
    const ga_step *step = &program->plan->steps[index];
    ga_cpu_task *task = &program->tasks[index];
    bool needs_contiguous = !is_exact(program->plan, step);
    for (int i = 0; i < step->operand_count; i++) {
        bool is_table = ga_op_uses_table(step->op) && i < 2;
        note_use(&program->tasks[step->operands[i]], index, needs_contiguous && !is_table);
    }
    if (ga_op_writes_table(step->op)) {
        note_use(task, AT_END, false);
    }
    if (ga_op_is_random(step->op)) {
        return find_random_loop(program->plan, step, &task->loop);
    }
    bool needs_loop =
        step->op != GA_OP_CAST && step->op != GA_OP_WHERE && !ga_op_uses_table(step->op);
    return needs_loop ? find_loop(program, step, &task->loop) : GA_OK;
}

/* Finds the loops, and how and until when each value is read. */
static ga_status trace_uses(ga_cpu_program *program) {
    const ga_plan *plan = program->plan;
    memset(program->tasks, 0, sizeof(ga_cpu_task) * (size_t)plan->step_count);
    program->reducer_count = 0;
    for (int i = 0; i < plan->store_count; i++) {
        note_use(&program->tasks[plan->stores[i].step], AT_END, false);
    }
    for (int index = 0; index < plan->step_count; index++) {
        const ga_step *step = &plan->steps[index];
        if (step->kind == GA_REDUCE) {
            GA_TRY(add_reducer(program, index));
        } else if (step->kind == GA_APPLY) {
            GA_TRY(add_application(program, index));
        }
    }
    return GA_OK;
}

typedef struct {
    int64_t low;
    int64_t high;
} span;

static span span_of(const ga_plan *plan, const ga_access *access) {
    ga_region region = {ga_plan_dims(plan), ga_itemsize(plan->steps[access->step].dtype),
                        access->address, plan->extents, access->strides};
    span bytes;
    ga_region_bounds(&region, &bytes.low, &bytes.high);
    return bytes;
}

/* Loads are read where they lie, when their readers run. So a store that may meet one waits until
 * all steps have run, unless it is the only one and its loop may work in place. Spans that merely
 * touch count too, since some versions of NumPy take those to overlap. */
static void place_stores(ga_cpu_program *program) {
    const ga_plan *plan = program->plan;
    span loads[GA_PLAN_MAX_LOADS];
    int load_count = plan->load_count;
    for (int i = 0; i < load_count; i++) {
        bool is_memory = plan->steps[plan->loads[i].step].kind == GA_LOAD;
        loads[i] = is_memory ? span_of(plan, &plan->loads[i]) : (span){INT64_MAX, INT64_MIN};
    }
    for (int s = 0; s < plan->store_count; s++) {
        const ga_access *store = &plan->stores[s];
        span written = span_of(plan, store);
        bool meets_load = false;
        for (int i = 0; i < load_count; i++) {
            if (loads[i].low <= written.high && written.low <= loads[i].high) {
                ga_cpu_task *load = &program->tasks[plan->loads[i].step];
                load->needs_copy = load->last_use == AT_END;
                meets_load = true;
            }
        }
        if (!meets_load || (plan->store_count == 1 && is_exact(plan, &plan->steps[store->step]))) {
            program->tasks[store->step].direct_store = store;
        }
    }
}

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
        if (program->tasks[index].last_use > 0 && step->kind != GA_REDUCE && itemsize > widest) {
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
        program->scratch = ga_allocate((size_t)bytes + CACHE_LINE);
        if (program->scratch == NULL) {
            return GA_MEMORY_ERROR;
        }
        program->scratch_bytes = bytes;
    }
    program->slots = program->scratch + -(uintptr_t)program->scratch % CACHE_LINE;
    return GA_OK;
}

/* The slots come first, with gaps so that no two touch, and then each reducer's memory. */
static ga_status lay_out_scratch(ga_cpu_program *program, int64_t block_bytes) {
    program->slot_bytes = (block_bytes / CACHE_LINE + 2) * CACHE_LINE;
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

ga_status ga_cpu_prepare(ga_cpu_program *program, const ga_plan *plan) {
    program->plan = plan;
    GA_TRY(trace_uses(program));
    place_stores(program);
    int itemsize = widest_itemsize(program);
    int64_t block_bytes = is_streaming(program) ? STREAMING_BLOCK_BYTES : BLOCK_BYTES;
    ga_cpu_first_block(&program->block, plan, block_bytes / itemsize);
    ga_cpu_measure(&program->block, GA_INNER);
    int64_t count = program->block.count;
    GA_TRY(lay_out_scratch(program, count * itemsize));
    place_constants(program, count);
    return GA_OK;
}
