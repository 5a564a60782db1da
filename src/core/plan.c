/* Ordering and merging a plan's axes, and numbering its passes. */
#include "core/plan.h"

#include <stdlib.h>

static int64_t *strides_at(ga_plan *plan, int index) {
    return ((ga_access *)ga_plan_access(plan, index))->strides;
}

bool ga_plan_stores_inner(const ga_plan *plan) {
    for (int store = 0; store < plan->store_count; store++) {
        if (plan->steps[plan->stores[store].step].level == GA_INNER) {
            return true;
        }
    }
    return false;
}

/* A reduction's outer accesses are too rare to count. */
static int64_t distance_of(const ga_plan *plan, const ga_access *access, int axis) {
    if (plan->inner_dims > 0 && plan->steps[access->step].level == GA_OUTER) {
        return 0;
    }
    return llabs(access->strides[axis]) >> __builtin_ctz((unsigned)access->itemsize);
}

int64_t ga_plan_axis_distance(const ga_plan *plan, int axis) {
    int64_t distance = 0;
    for (int load = 0; load < plan->load_count; load++) {
        if (plan->steps[plan->loads[load].step].kind == GA_LOAD) {
            distance += distance_of(plan, &plan->loads[load], axis);
        }
    }
    for (int store = 0; store < plan->store_count; store++) {
        distance += distance_of(plan, &plan->stores[store], axis);
    }
    return distance;
}

bool ga_plan_runs_along_inner(const ga_plan *plan) {
    int outer = plan->outer_dims - 1;
    int inner = ga_plan_dims(plan) - 1;
    if (plan->extents[outer] == 1 || plan->extents[inner] == 1) {
        return plan->extents[outer] == 1;
    }
    int64_t outer_distance = ga_plan_axis_distance(plan, outer);
    return outer_distance == 0 || ga_plan_axis_distance(plan, inner) <= outer_distance;
}

int ga_plan_number_passes(const ga_plan *plan, uint8_t *passes) {
    int count = 0;
    for (int index = 0; index < plan->step_count; index++) {
        const ga_step *step = &plan->steps[index];
        passes[index] = 0;
        for (int i = 0; i < step->operand_count; i++) {
            int operand = step->operands[i];
            int ready = passes[operand] + (plan->steps[operand].kind == GA_REDUCE);
            passes[index] = (uint8_t)(ready > passes[index] ? ready : passes[index]);
        }
        count = step->kind == GA_REDUCE && passes[index] >= count ? passes[index] + 1 : count;
    }
    return count;
}

static void swap(int64_t *values, int axis) {
    int64_t moved = values[axis];
    values[axis] = values[axis - 1];
    values[axis - 1] = moved;
}

/* A map follows its first store, since scattered writes cost more than scattered reads. */
static void sort_axes(ga_plan *plan, int first, int end) {
    int64_t keys[GA_PLAN_MAX_DIMS];
    for (int axis = first; axis < end; axis++) {
        keys[axis] = plan->inner_dims > 0 || plan->store_count == 0
                         ? ga_plan_axis_distance(plan, axis)
                         : llabs(plan->stores[0].strides[axis]);
        for (int place = axis; place > first && keys[place] > keys[place - 1]; place--) {
            swap(keys, place);
            swap(plan->extents, place);
            for (int i = 0; i < ga_plan_access_count(plan); i++) {
                swap(strides_at(plan, i), place);
            }
        }
    }
}

static bool continues(ga_plan *plan, int slow, int fast) {
    for (int i = 0; i < ga_plan_access_count(plan); i++) {
        const int64_t *strides = strides_at(plan, i);
        if (strides[slow] != strides[fast] * plan->extents[fast]) {
            return false;
        }
    }
    return true;
}

/* Merges the axes from `first` to `end`, and moves them down to `target`. Returns their count. */
static int merge_axes(ga_plan *plan, int first, int end, int target) {
    int count = 0;
    for (int axis = first; axis < end; axis++) {
        int64_t extent = plan->extents[axis];
        if (count > 0 && continues(plan, target + count - 1, axis)) {
            extent *= plan->extents[target + count - 1];
        } else {
            count++;
        }
        plan->extents[target + count - 1] = extent;
        for (int i = 0; i < ga_plan_access_count(plan); i++) {
            int64_t *strides = strides_at(plan, i);
            strides[target + count - 1] = strides[axis];
        }
    }
    return count;
}

void ga_plan_simplify(ga_plan *plan) {
    int outer_end = plan->outer_dims;
    int end = ga_plan_dims(plan);
    if (plan->outer_dims == 1 && plan->inner_dims <= 1) {
        return;
    }
    sort_axes(plan, 0, outer_end);
    sort_axes(plan, outer_end, end);
    plan->outer_dims = merge_axes(plan, 0, outer_end, 0);
    plan->inner_dims = merge_axes(plan, outer_end, end, plan->outer_dims);
}
