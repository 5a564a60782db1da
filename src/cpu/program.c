/* Prepares a plan: finds each step's loop, and decides where its values will lie. */
#include "cpu/program.h"

#include <limits.h>
#include <string.h>

#include "cpu/choose.h"
#include "cpu/random.h"
#include "cpu/special.h"

/* The last use of a value that is stored or reduced once all steps have run. */
#define AT_END INT_MAX

static ga_dtype operand_dtype(const ga_plan *plan, const ga_step *step, int operand) {
    return plan->steps[step->operands[operand]].dtype;
}

bool ga_cpu_is_exact(const ga_plan *plan, const ga_step *step) {
    if (step->kind != GA_APPLY || step->op >= GA_UFUNC_COUNT) {
        return false;
    }
    ga_dtype dtype = operand_dtype(plan, step, 0);
    if (ga_op_has(step->op, GA_BASIC | GA_COMPARES)) {
        return !ga_is_complex(dtype);
    }
    /* NumPy's logical loops are only fast on contiguous operands. */
    return dtype != GA_BOOL && !ga_is_inexact(dtype);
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
    if (ga_op_has(step->op, GA_SPECIAL | GA_RARE_SPECIAL)) {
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
    task->use_count++;
    task->needs_contiguous |= needs_contiguous;
}

/* Notes that a step is read at a level. Constants serve both levels as they are. */
static void note_level(ga_cpu_program *program, int index, ga_level level) {
    const ga_step *step = &program->plan->steps[index];
    program->tasks[index].needs_spreading |=
        level == GA_INNER && step->level == GA_OUTER && step->kind != GA_CONSTANT;
}

/* With passes a reducer is fed in its turn, and else after all inner steps. */
static void note_feeding(ga_cpu_program *program, const ga_cpu_reducer *reducer, int index) {
    note_use(&program->tasks[index], program->plan->has_passes ? reducer->step : AT_END, true);
    note_level(program, index, GA_INNER);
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
    note_feeding(program, reducer, step->operands[0]);
    if (!ga_op_has(step->op, GA_LOCATES)) {
        return find_loop(program, step, &reducer->loop);
    }
    reducer->rising_positions = find_rising_positions(program, step);
    if (reducer->rising_positions != NULL) {
        reducer->search = step->op == GA_OP_ARGMIN ? program->loops->argmin[reducer->dtype]
                                                   : program->loops->argmax[reducer->dtype];
    }
    if (reducer->search == NULL) {
        note_feeding(program, reducer, step->operands[1]);
    }
    return GA_OK;
}

static ga_status add_application(ga_cpu_program *program, int index) {
    const ga_step *step = &program->plan->steps[index];
    ga_cpu_task *task = &program->tasks[index];
    bool needs_contiguous = !ga_cpu_is_exact(program->plan, step);
    for (int i = 0; i < step->operand_count; i++) {
        bool is_table = ga_op_uses_table(step->op) && i < 2;
        note_use(&program->tasks[step->operands[i]], index, needs_contiguous && !is_table);
        note_level(program, step->operands[i], step->level);
    }
    if (ga_op_has(step->op, GA_WRITES_TABLE)) {
        note_use(task, AT_END, false);
    }
    if (ga_op_has(step->op, GA_DRAWS)) {
        return find_random_loop(program->plan, step, &task->loop);
    }
    bool needs_loop =
        step->op != GA_OP_CAST && step->op != GA_OP_WHERE && !ga_op_uses_table(step->op);
    return needs_loop ? find_loop(program, step, &task->loop) : GA_OK;
}

/* Lets a sum along rows take over a product that nothing else reads. One loop then keeps the
 * memory busy while it adds. */
static void absorb_product(ga_cpu_program *program, ga_cpu_reducer *reducer) {
    const ga_plan *plan = program->plan;
    int index = plan->steps[reducer->step].operands[0];
    const ga_step *product = &plan->steps[index];
    if (reducer->op != GA_OP_ADD || product->kind != GA_APPLY || product->op != GA_OP_MULTIPLY ||
        product->level != GA_INNER || program->tasks[index].use_count > 1 ||
        !ga_cpu_reduces_by_rows(plan)) {
        return;
    }
    reducer->add_products = ga_cpu_find_product_sum(reducer->dtype);
    if (reducer->add_products != NULL) {
        program->tasks[index].last_use = 0;
        note_feeding(program, reducer, product->operands[0]);
        note_feeding(program, reducer, product->operands[1]);
    }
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
    for (int i = 0; i < program->reducer_count; i++) {
        absorb_product(program, &program->reducers[i]);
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
        if (!meets_load ||
            (plan->store_count == 1 && ga_cpu_is_exact(plan, &plan->steps[store->step]))) {
            program->tasks[store->step].direct_store = store;
        }
    }
}

ga_status ga_cpu_prepare(ga_cpu_program *program, const ga_plan *plan) {
    program->plan = plan;
    GA_TRY(trace_uses(program));
    place_stores(program);
    return ga_cpu_lay_out(program);
}
