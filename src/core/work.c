/* For profiles: the name of a launch, and the least that it must move to and from memory. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/tasks.h"

/* The addresses that an access spans, and how many bytes of them it touches. */
typedef struct {
    int64_t low;
    int64_t high;
    int64_t bytes;
} footprint;

static footprint footprint_of(const ga_plan *plan, const ga_access *access) {
    footprint result = {access->address, access->address + access->itemsize, access->itemsize};
    for (int axis = 0; axis < ga_plan_dims(plan); axis++) {
        int64_t reach = access->strides[axis] * (plan->extents[axis] - 1);
        result.low += ga_smaller(reach, 0);
        result.high += ga_larger(reach, 0);
        result.bytes *= reach == 0 ? 1 : plan->extents[axis];
    }
    return result;
}

static int compare_starts(const void *first, const void *second) {
    int64_t left = ((const footprint *)first)->low;
    int64_t right = ((const footprint *)second)->low;
    return (left > right) - (left < right);
}

/* Accesses that overlap, as a stencil's do, touch no more than they span together. */
static int64_t united_bytes(footprint *parts, int count) {
    qsort(parts, (size_t)count, sizeof *parts, compare_starts);
    int64_t total = 0;
    for (int next = 0; next < count;) {
        footprint group = parts[next++];
        for (; next < count && parts[next].low < group.high; next++) {
            group.high = ga_larger(group.high, parts[next].high);
            group.bytes += parts[next].bytes;
        }
        total += ga_smaller(group.bytes, group.high - group.low);
    }
    return total;
}

/* Which elements of a table are used depends on the data: assume a new one at each position. */
static int64_t table_bytes(const ga_plan *plan, const ga_step *step) {
    const ga_step *element = ga_op_has(step->op, GA_WRITES_TABLE)
                                 ? &plan->steps[step->operands[step->operand_count - 1]]
                                 : step;
    int64_t positions =
        ga_plan_outer_size(plan) * (step->level == GA_INNER ? ga_plan_inner_size(plan) : 1);
    int64_t size = 0;
    memcpy(&size, &plan->constants[plan->steps[step->operands[1]].item], sizeof size);
    return ga_smaller(size, positions * ga_itemsize(element->dtype));
}

static int64_t plan_bytes(const ga_plan *plan) {
    footprint reads[GA_PLAN_MAX_LOADS];
    int read_count = 0;
    int64_t bytes = 0;
    for (int load = 0; load < plan->load_count; load++) {
        if (plan->steps[plan->loads[load].step].kind == GA_LOAD) {
            reads[read_count++] = footprint_of(plan, &plan->loads[load]);
        }
    }
    for (int store = 0; store < plan->store_count; store++) {
        bytes += footprint_of(plan, &plan->stores[store]).bytes;
    }
    for (int index = 0; index < plan->step_count; index++) {
        const ga_step *step = &plan->steps[index];
        if (step->kind == GA_APPLY && ga_op_uses_table(step->op)) {
            bytes += table_bytes(plan, step);
        }
    }
    return bytes + united_bytes(reads, read_count);
}

static int64_t product_bytes(const ga_product *product) {
    int64_t lefts = product->left.batch_stride == 0 ? 1 : product->batch;
    int64_t rights = product->right.batch_stride == 0 ? 1 : product->batch;
    int64_t read = (lefts * product->rows + rights * product->columns) * product->depth;
    int64_t written = product->batch * product->rows * product->columns;
    ga_dtype result = product->dtype == GA_INT8 ? GA_INT32 : product->dtype;
    return read * ga_itemsize(product->dtype) + written * ga_itemsize(result);
}

static int64_t routine_bytes(const ga_routine_call *call) {
    int64_t bytes = 0;
    for (int i = 0; i < call->array_count; i++) {
        ga_region region = ga_array_region(call->arrays[i]);
        bytes += ga_distinct_size(&region) * region.itemsize;
    }
    return bytes;
}

void ga_name_task(const ga_task *task, char *name, size_t capacity) {
    static const char *const names[] = {
        [GA_PRODUCT_TASK] = "matmul",     [GA_UPLOAD_TASK] = "upload",
        [GA_DOWNLOAD_TASK] = "download",  [GA_REPLAY_TASK] = "captured graph",
        [GA_PEER_TASK] = "copy to a GPU",
    };
    if (task->kind == GA_PLAN_TASK) {
        ga_plan_label(task->plan, name, capacity);
    } else {
        (void)snprintf(name, capacity, "%s",
                       task->kind == GA_ROUTINE_TASK ? task->call->name
                       : task->kind == GA_HOST_TASK  ? task->name
                                                     : names[task->kind]);
    }
}

ga_work ga_task_work(const ga_task *task) {
    ga_work work = {.bytes = task->bytes,
                    .reason = task->reason == GA_FOR_SMALL_WORK ? GA_FOR_SMALL_WORK : GA_FOR_CALL};
    ga_name_task(task, work.name, sizeof work.name);
    if (task->kind == GA_PLAN_TASK) {
        work.bytes = plan_bytes(task->plan);
        work.reason = task->reason;
    } else if (task->kind == GA_PRODUCT_TASK) {
        work.bytes = product_bytes(task->product);
    } else if (task->kind == GA_ROUTINE_TASK) {
        work.bytes = routine_bytes(task->call);
    } else if (task->kind != GA_HOST_TASK) {
        work.reason = task->kind == GA_REPLAY_TASK ? GA_FOR_REPLAY : GA_FOR_TRANSFER;
    }
    return work;
}
