/* The interpreter: runs each step of a prepared plan on one block after another. */
#include "cpu/program.h"

#include "cpu/cast.h"
#include "cpu/choose.h"
#include "cpu/tables.h"

#define BLOCKS_BETWEEN_QUESTIONS 64

/* A step's values, as a level sees them. */
static ga_cpu_values values_at(const ga_cpu_program *program, int index, ga_level level) {
    const ga_cpu_task *task = &program->tasks[index];
    return level == GA_INNER && task->needs_spreading ? task->spread : task->values;
}

static ga_cpu_values operand(const ga_cpu_program *program, const ga_step *step, int number) {
    return values_at(program, step->operands[number], step->level);
}

/* Where a step is to write its block. */
static char *destination(const ga_cpu_program *program, const ga_cpu_task *task, int itemsize) {
    const ga_access *store = task->direct_store;
    if (store != NULL && ga_cpu_has_stride(&program->block, store, itemsize)) {
        return ga_cpu_pointer(ga_cpu_start(&program->block, store));
    }
    return ga_cpu_slot(program, task->slot);
}

static ga_cpu_values load(const ga_cpu_program *program, const ga_step *step,
                          const ga_cpu_task *task) {
    const ga_cpu_block *block = &program->block;
    const ga_access *access = &program->plan->loads[step->item];
    int itemsize = ga_itemsize(step->dtype);
    if (!task->needs_copy) {
        char *start = ga_cpu_pointer(ga_cpu_start(block, access));
        if (ga_cpu_has_stride(block, access, itemsize)) {
            return (ga_cpu_values){start, itemsize};
        }
        if (!task->needs_contiguous && ga_cpu_has_stride(block, access, 0)) {
            return (ga_cpu_values){start, 0};
        }
    }
    char *gathered = destination(program, task, itemsize);
    ga_cpu_gather(block, access, itemsize, gathered);
    return (ga_cpu_values){gathered, itemsize};
}

/* Calls a loop that has two or three arguments. */
static void call(const ga_cpu_loop *loop, intptr_t count, ga_cpu_values first, ga_cpu_values second,
                 ga_cpu_values third) {
    char *arguments[] = {first.data, second.data, third.data};
    intptr_t strides[] = {first.stride, second.stride, third.stride};
    loop->function(arguments, &count, strides, loop->data);
}

/* Negative exponents of integers are refused at the call, but for masked-out elements. NumPy's
 * loop would raise a Python error at those, so they become 0. */
static ga_cpu_values clamp_exponents(const ga_cpu_program *program, ga_dtype dtype,
                                     ga_cpu_values exponents) {
    int64_t zero = 0;
    ga_cpu_values clamped = {ga_cpu_slot(program, 0), exponents.stride};
    call(&program->loops->ops[GA_OP_MAXIMUM][dtype][dtype],
         exponents.stride == 0 ? 1 : program->block.count, exponents,
         (ga_cpu_values){(char *)&zero, 0}, (ga_cpu_values){clamped.data, ga_itemsize(dtype)});
    return clamped;
}

/* For a loop that may have more than two operands. */
static void call_with_all(const ga_cpu_program *program, const ga_step *step,
                          const ga_cpu_loop *loop, ga_cpu_values result) {
    char *arguments[GA_MAX_OPERANDS + 1];
    intptr_t strides[GA_MAX_OPERANDS + 1];
    for (int i = 0; i <= step->operand_count; i++) {
        ga_cpu_values values = i < step->operand_count ? operand(program, step, i) : result;
        arguments[i] = values.data;
        strides[i] = values.stride;
    }
    intptr_t count = program->block.count;
    loop->function(arguments, &count, strides, loop->data);
}

static void use_table(const ga_cpu_program *program, const ga_step *step, ga_cpu_values result) {
    int last = step->operands[step->operand_count - 1];
    ga_cpu_use_table(&(ga_cpu_table_call){
        .op = step->op,
        .dtype = step->op == GA_OP_GATHER ? step->dtype : program->plan->steps[last].dtype,
        .table = ga_cpu_pointer(*(const int64_t *)operand(program, step, 0).data),
        .bytes = *(const uint64_t *)operand(program, step, 1).data,
        .count = program->block.count,
        .keys = operand(program, step, 2).data,
        .values = values_at(program, last, step->level).data,
        .results = result.data,
    });
}

static void apply(const ga_cpu_program *program, const ga_step *step, const ga_cpu_loop *loop,
                  ga_cpu_values result) {
    int64_t count = program->block.count;
    ga_cpu_values first = operand(program, step, 0);
    ga_cpu_values second = operand(program, step, 1);
    /* Takes the other output of modf or frexp. */
    char *spare = ga_cpu_slot(program, 0);
    switch (step->op) {
    case GA_OP_CAST:
        ga_cpu_cast(program->plan->steps[step->operands[0]].dtype, first.data, step->dtype,
                    result.data, count);
        break;
    case GA_OP_WHERE:
        ga_cpu_where(first.data, second.data, operand(program, step, 2).data, result.data, count,
                     (int)result.stride);
        break;
    case GA_OP_MODF_FRACTION:
        call(loop, count, first, result, (ga_cpu_values){spare, first.stride});
        break;
    case GA_OP_FREXP_MANTISSA:
        call(loop, count, first, result, (ga_cpu_values){spare, sizeof(int)});
        break;
    case GA_OP_FREXP_EXPONENT:
        call(loop, count, first, (ga_cpu_values){spare, first.stride}, result);
        break;
    default:
        if (step->op == GA_OP_POWER && ga_dtypes[step->dtype].kind == 'i') {
            second = clamp_exponents(program, step->dtype, second);
        }
        call(loop, count, first, step->operand_count == 1 ? result : second, result);
    }
}

static void run_step(ga_cpu_program *program, int index) {
    const ga_step *step = &program->plan->steps[index];
    ga_cpu_task *task = &program->tasks[index];
    if (step->kind == GA_LOAD) {
        task->values = load(program, step, task);
    } else if (step->kind == GA_INDEX || step->kind == GA_APPLY) {
        int itemsize = ga_itemsize(step->dtype);
        task->values = (ga_cpu_values){destination(program, task, itemsize), itemsize};
        if (step->kind == GA_INDEX) {
            ga_cpu_enumerate(&program->block, &program->plan->loads[step->item],
                             (int64_t *)task->values.data);
        } else if (ga_op_uses_table(step->op)) {
            use_table(program, step, task->values);
        } else if (ga_op_has(step->op, GA_DRAWS | GA_RARE_SPECIAL)) {
            call_with_all(program, step, task->loop, task->values);
        } else {
            apply(program, step, task->loop, task->values);
        }
    }
}

static void run_stores(const ga_cpu_program *program, ga_level level) {
    const ga_plan *plan = program->plan;
    const ga_cpu_block *block = &program->block;
    for (int i = 0; i < plan->store_count; i++) {
        const ga_access *store = &plan->stores[i];
        const ga_step *step = &plan->steps[store->step];
        ga_cpu_values values = program->tasks[store->step].values;
        if (step->level == level && values.data != ga_cpu_pointer(ga_cpu_start(block, store))) {
            ga_cpu_scatter(block, store, ga_itemsize(step->dtype), values);
        }
    }
}

/* Runs one level's steps and stores on the current block. */
static void run_level(ga_cpu_program *program, ga_level level) {
    const ga_plan *plan = program->plan;
    ga_cpu_measure(&program->block, level);
    for (int index = 0; index < plan->step_count; index++) {
        if (plan->steps[index].level == level && program->tasks[index].last_use > 0) {
            run_step(program, index);
        }
    }
    run_stores(program, level);
}

static void feed(const ga_cpu_program *program, ga_cpu_reducer *reducer) {
    const ga_step *step = &program->plan->steps[reducer->step];
    if (reducer->add_products != NULL) {
        step = &program->plan->steps[step->operands[0]];
    }
    char *others = NULL;
    if (step->operand_count > 1 && reducer->search == NULL) {
        others = values_at(program, step->operands[1], GA_INNER).data;
    }
    ga_cpu_reducer_feed(reducer, &program->block,
                        values_at(program, step->operands[0], GA_INNER).data, others);
}

static void finish(ga_cpu_program *program, ga_cpu_reducer *reducer) {
    program->tasks[reducer->step].values = (ga_cpu_values){
        ga_cpu_reducer_finish(reducer), ga_itemsize(program->plan->steps[reducer->step].dtype)};
}

static bool must_stop(ga_cpu_program *program) {
    return program->must_stop != NULL && ++program->blocks_run % BLOCKS_BETWEEN_QUESTIONS == 0 &&
           program->must_stop(program->context);
}

/* Runs the inner loop for the current block of outer positions; false if it was given up. */
static bool reduce(ga_cpu_program *program) {
    ga_cpu_measure(&program->block, GA_OUTER);
    for (int i = 0; i < program->reducer_count; i++) {
        ga_cpu_reducer_start(&program->reducers[i], program->block.count);
    }
    do {
        if (must_stop(program)) {
            return false;
        }
        run_level(program, GA_INNER);
        for (int i = 0; i < program->reducer_count; i++) {
            feed(program, &program->reducers[i]);
        }
    } while (ga_cpu_next_block(&program->block, GA_INNER));
    for (int i = 0; i < program->reducer_count; i++) {
        finish(program, &program->reducers[i]);
    }
    return true;
}

static void spread(ga_cpu_program *program, int index) {
    ga_cpu_task *task = &program->tasks[index];
    bool is_one_value = program->block.count == 1 || task->values.stride == 0;
    if (is_one_value && !task->needs_contiguous) {
        task->spread = (ga_cpu_values){task->values.data, 0};
        return;
    }
    int itemsize = ga_itemsize(program->plan->steps[index].dtype);
    task->spread = (ga_cpu_values){ga_cpu_slot(program, task->spread_slot), itemsize};
    ga_cpu_measure(&program->block, GA_INNER);
    ga_cpu_spread(&program->block, task->values, itemsize, task->spread.data);
}

/* The block holds whole inner loops, so each step runs once, in its turn, for all passes. */
static void run_passes(ga_cpu_program *program) {
    const ga_plan *plan = program->plan;
    ga_cpu_block *block = &program->block;
    ga_cpu_reducer *reducer = program->reducers;
    for (int index = 0; index < plan->step_count; index++) {
        const ga_step *step = &plan->steps[index];
        ga_cpu_measure(block, step->level);
        if (step->kind == GA_REDUCE) {
            ga_cpu_reducer_start(reducer, block->count);
            ga_cpu_measure(block, GA_INNER);
            feed(program, reducer);
            finish(program, reducer++);
            ga_cpu_measure(block, GA_OUTER);
        } else if (program->tasks[index].last_use > 0) {
            run_step(program, index);
        }
        if (program->tasks[index].needs_spreading) {
            spread(program, index);
        }
    }
    ga_cpu_measure(block, GA_INNER);
    run_stores(program, GA_INNER);
    ga_cpu_measure(block, GA_OUTER);
    run_stores(program, GA_OUTER);
}

bool ga_cpu_interpret(ga_cpu_program *program) {
    do {
        if (must_stop(program)) {
            return false;
        }
        if (program->plan->has_passes) {
            run_passes(program);
            continue;
        }
        if (program->reducer_count > 0 && !reduce(program)) {
            return false;
        }
        run_level(program, GA_OUTER);
    } while (ga_cpu_next_block(&program->block, GA_OUTER));
    return true;
}
