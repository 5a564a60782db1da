/* The short way for the commonest small plans: one op or one copy, or the fold of one vector. */
#include <string.h>

#include "cpu/choose.h"
#include "cpu/program.h"

/* Shorter rows are quicker gathered into blocks. */
#define SHORTEST_ROW 8
#define FEW_ROWS 8

/* Where an operand or a result lies. */
typedef struct {
    char *data;
    intptr_t stride;
    intptr_t row_stride;
} place;

static place place_of(const ga_plan *plan, const ga_access *access) {
    return (place){ga_cpu_pointer(access->address), access->strides[ga_plan_dims(plan) - 1],
                   access->strides[0]};
}

static bool find_operand(const ga_plan *plan, int index, place *found) {
    const ga_step *step = &plan->steps[index];
    *found = step->kind == GA_LOAD ? place_of(plan, &plan->loads[step->item])
                                   : (place){(char *)&plan->constants[step->item], 0, 0};
    return step->kind == GA_LOAD || step->kind == GA_CONSTANT;
}

static const ga_cpu_loop *numpys_loop(const ga_cpu_loops *loops, const ga_plan *plan,
                                      const ga_step *step) {
    ga_dtype first = plan->steps[step->operands[0]].dtype;
    ga_dtype last = plan->steps[step->operands[step->operand_count - 1]].dtype;
    const ga_cpu_loop *loop = &loops->ops[step->op][first][last];
    bool is_plain = step->op < GA_UFUNC_COUNT && ga_cpu_own_loop(step->op, first) == NULL &&
                    (step->op != GA_OP_POWER || ga_is_inexact(first));
    return is_plain && loop->function != NULL && loop->result == step->dtype ? loop : NULL;
}

#define EACH_ROW                                                                                   \
    for (int64_t row = 0; row < rows; row++, from.data += from.row_stride, to.data += to.row_stride)

#define COPY_ELEMENTS(size)                                                                        \
    EACH_ROW {                                                                                     \
        _Pragma("GCC unroll 2") for (intptr_t i = 0; i < count; i++) {                             \
            memcpy(to.data + i * to.stride, from.data + i * from.stride, size);                    \
        }                                                                                          \
    }

/* Inlined, its loops would run short of registers. */
__attribute__((noinline)) static void copy_rows(place from, place to, int64_t rows, intptr_t count,
                                                int itemsize) {
    if (from.stride == itemsize && to.stride == itemsize) {
        EACH_ROW {
            memmove(to.data, from.data, (size_t)(count * itemsize));
        }
    } else if (from.stride == 0 && to.stride == itemsize) {
        EACH_ROW {
            ga_cpu_fill(to.data, from.data, itemsize, count);
        }
    } else if (itemsize == sizeof(uint64_t)) {
        COPY_ELEMENTS(sizeof(uint64_t))
    } else if (itemsize == sizeof(uint32_t)) {
        COPY_ELEMENTS(sizeof(uint32_t))
    } else {
        COPY_ELEMENTS((size_t)itemsize)
    }
}

/* As the interpreter would call it: contiguous, and not in place. */
static bool is_plain_call(const ga_plan *plan, const ga_step *step, const place *places) {
    bool is_plain = plan->outer_dims == 1;
    const place *result = &places[step->operand_count];
    for (int i = 0; is_plain && i <= step->operand_count; i++) {
        ga_dtype dtype =
            i < step->operand_count ? plan->steps[step->operands[i]].dtype : step->dtype;
        is_plain = places[i].stride == ga_itemsize(dtype) &&
                   (&places[i] == result || places[i].data != result->data);
    }
    return is_plain;
}

static bool run_map(const ga_cpu_loops *loops, const ga_plan *plan) {
    const ga_step *step = &plan->steps[plan->step_count - 1];
    intptr_t count = plan->extents[plan->outer_dims - 1];
    int64_t rows = plan->outer_dims == 1 ? 1 : plan->extents[0];
    int operands = step->kind == GA_APPLY ? step->operand_count : 1;
    const ga_cpu_loop *loop = step->kind == GA_APPLY ? numpys_loop(loops, plan, step) : NULL;
    place places[3];
    if ((step->kind == GA_APPLY && loop == NULL) || (count < SHORTEST_ROW && rows > FEW_ROWS)) {
        return false;
    }
    for (int i = 0; i < operands; i++) {
        if (!find_operand(plan, loop != NULL ? step->operands[i] : plan->step_count - 1,
                          &places[i])) {
            return false;
        }
    }
    places[operands] = place_of(plan, &plan->stores[0]);
    for (int i = 0; count == 1 && i <= operands; i++) {
        /* With no strides, a loop would take this for a reduction. */
        places[i].stride = ga_itemsize(
            i < operands && loop != NULL ? plan->steps[step->operands[i]].dtype : step->dtype);
    }
    if (loop == NULL) {
        copy_rows(places[0], places[1], rows, count, ga_itemsize(step->dtype));
        return true;
    }
    if (!ga_cpu_is_exact(plan, step) && !is_plain_call(plan, step, places)) {
        return false;
    }
    for (int64_t row = 0; row < rows; row++) {
        char *arguments[] = {places[0].data, places[1].data, places[operands].data};
        intptr_t strides[] = {places[0].stride, places[1].stride, places[operands].stride};
        loop->function(arguments, &count, strides, loop->data);
        for (int i = 0; i <= operands; i++) {
            places[i].data += places[i].row_stride;
        }
    }
    return true;
}

static bool fold_vector(const ga_cpu_loops *loops, const ga_plan *plan) {
    const ga_step *step = &plan->steps[plan->step_count - 1];
    if (step->kind != GA_REDUCE || plan->step_count != step->operand_count + 1 ||
        plan->inner_dims != 1 || ga_plan_outer_size(plan) != 1) {
        return false;
    }
    ga_dtype dtype = plan->steps[0].dtype;
    place values = place_of(plan, &plan->loads[0]);
    char *total = ga_cpu_pointer(plan->stores[0].address);
    intptr_t count = plan->extents[1];
    if (ga_op_has(step->op, GA_LOCATES)) {
        ga_cpu_search *search = (step->op == GA_OP_ARGMIN ? loops->argmin : loops->argmax)[dtype];
        bool suits =
            count == 1 || (values.stride == ga_itemsize(dtype) && plan->loads[1].strides[1] == 1);
        return suits && search != NULL && search(values.data, count, (intptr_t *)total, NULL) == 0;
    }
    const ga_cpu_loop *loop = numpys_loop(loops, plan, step);
    if (loop != NULL) {
        memcpy(total, &plan->constants[step->item], (size_t)ga_itemsize(dtype));
        loop->function((char *[]){total, values.data, total}, &count,
                       (intptr_t[]){0, values.stride, 0}, loop->data);
    }
    return loop != NULL;
}

bool ga_cpu_run_directly(const ga_cpu_loops *loops, const ga_plan *plan) {
    return plan->inner_dims > 0 ? fold_vector(loops, plan)
                                : plan->outer_dims <= 2 && run_map(loops, plan);
}
