/* Plans of one op on host copies. They take no nodes and no planner, and the CPU's loops run them.
 */
#include "core/small.h"

#include <string.h>

#include "core/tasks.h"

/* Guarded by the host's lock, which small work keeps. */
static struct {
    ga_plan plan;
    int ndim;                   /* of the shape that operands broadcast to */
    int axes[GA_PLAN_MAX_DIMS]; /* of that shape, for each of the plan's; -1 for a stand-in */
} small;

/* Axes of extent 1 are left out, but each loop has an axis. */
static int add_loop(const int64_t *shape, uint64_t wanted, int first) {
    int count = first;
    for (int axis = 0; axis < small.ndim; axis++) {
        if (shape[axis] != 1 && (wanted >> axis & 1) != 0) {
            small.axes[count] = axis;
            small.plan.extents[count++] = shape[axis];
        }
    }
    if (count == first) {
        small.axes[count] = -1;
        small.plan.extents[count++] = 1;
    }
    return count - first;
}

static void start(int ndim, const int64_t *shape, uint64_t outer_axes) {
    ga_plan *plan = &small.plan;
    small.ndim = ndim;
    plan->outer_dims = add_loop(shape, outer_axes, 0);
    plan->inner_dims = 0;
    plan->step_count = 0;
    plan->load_count = 0;
    plan->store_count = 0;
    plan->constant_count = 0;
}

static int add_step(ga_step step) {
    small.plan.steps[small.plan.step_count] = step;
    return small.plan.step_count++;
}

/* The region's offset is its address. */
static void set_access(ga_access *access, int step, const ga_region *region) {
    access->step = step;
    access->itemsize = region->itemsize;
    access->address = region->offset;
    for (int i = 0; i < ga_plan_dims(&small.plan); i++) {
        int axis = small.axes[i] - (small.ndim - region->ndim);
        bool moves = small.axes[i] >= 0 && axis >= 0 && region->shape[axis] != 1;
        access->strides[i] = moves ? region->strides[axis] : 0;
    }
}

static ga_region on_host(const ga_array *array) {
    ga_region region = ga_array_region(array);
    region.offset += (intptr_t)array->storage->host->bytes;
    return region;
}

static int add_load(ga_kind kind, ga_dtype dtype, const ga_region *region) {
    ga_plan *plan = &small.plan;
    ga_level level = plan->inner_dims > 0 ? GA_INNER : GA_OUTER;
    int step = add_step((ga_step){kind, level, .dtype = dtype, .item = (uint16_t)plan->load_count});
    set_access(&plan->loads[plan->load_count++], step, region);
    return step;
}

static uint16_t add_constant(ga_scalar value) {
    small.plan.constants[small.plan.constant_count] = value;
    return (uint16_t)small.plan.constant_count++;
}

static int cast(int step, ga_dtype dtype) {
    const ga_step *source = &small.plan.steps[step];
    return source->dtype == dtype
               ? step
               : add_step(
                     (ga_step){GA_APPLY, source->level, GA_OP_CAST, dtype, 1, {(uint16_t)step}, 0});
}

static int add_operand(const ga_operand *operand) {
    if (operand->array == NULL) {
        return add_step(
            (ga_step){GA_CONSTANT, .dtype = operand->dtype, .item = add_constant(operand->scalar)});
    }
    ga_region region = on_host(operand->array);
    return cast(add_load(GA_LOAD, operand->array->dtype, &region), operand->dtype);
}

static ga_status store_and_run(ga_device *device, int step, const ga_region *region) {
    set_access(&small.plan.stores[small.plan.store_count++], step, region);
    ga_plan_simplify(&small.plan);
    return ga_submit(device, &(ga_task){GA_PLAN_TASK, GA_FOR_SMALL_WORK, .plan = &small.plan});
}

static ga_status run_call(const ga_call *call, const ga_array *destination) {
    start(destination->ndim, destination->shape, UINT64_MAX);
    ga_step step = {GA_APPLY, GA_OUTER, call->op, call->dtype, (uint16_t)ga_ops[call->op].operands,
                    {0},      0};
    for (int i = 0; i < step.operand_count; i++) {
        step.operands[i] = (uint16_t)add_operand(&call->operands[i]);
    }
    int value = call->op == GA_OP_CAST ? cast(step.operands[0], call->dtype) : add_step(step);
    ga_region region = on_host(destination);
    return store_and_run(call->device, cast(value, destination->dtype), &region);
}

ga_status ga_place_call(const ga_call *call, const ga_shape *shape, const ga_array *destination,
                        ga_placement *work) {
    int64_t size = destination != NULL ? ga_array_size(destination)
                                       : ga_shape_size(shape->ndim, shape->extents);
    work->device = call->device;
    work->is_small = size <= ga_budgets.small_size;
    work->host_time = ga_host_time(size, ga_op_cost(call->op, call->operands[0].dtype));
    work->device_time = destination != NULL ? GA_LAUNCH_TIME : GA_RECORD_TIME;
    work->written = destination;
    work->arrays[0] = destination;
    work->count = destination != NULL;
    for (int i = 0; i < ga_ops[call->op].operands; i++) {
        work->arrays[work->count] = call->operands[i].array;
        work->count += call->operands[i].array != NULL;
    }
    return ga_place(work);
}

ga_status ga_apply_on_host(const ga_call *call, const ga_shape *shape, const int64_t *strides,
                           ga_array **result) {
    ga_blueprint blueprint = {call->device, call->dtype, shape->ndim, shape->extents, strides};
    ga_array *array = NULL;
    GA_TRY(ga_host_array(&blueprint, GA_DIRTY, &array));
    ga_status status = run_call(call, array);
    if (status != GA_OK) {
        ga_array_destroy(array);
        return status;
    }
    *result = array;
    return GA_OK;
}

static bool races(const ga_array *source, const ga_array *destination) {
    if (source == NULL || source->storage != destination->storage ||
        ga_is_same_view(source, destination)) {
        return false;
    }
    ga_region read = ga_array_region(source);
    ga_region written = ga_array_region(destination);
    return ga_may_overlap(&read, &written);
}

ga_status ga_write_on_host(const ga_call *call, const ga_array *destination) {
    bool has_race = false;
    for (int i = 0; i < ga_ops[call->op].operands; i++) {
        has_race = has_race || races(call->operands[i].array, destination);
    }
    ga_note_host_write(destination);
    if (!has_race) {
        return run_call(call, destination);
    }
    ga_shape shape;
    int64_t strides[GA_MAX_DIMS];
    ga_array *value = NULL;
    GA_TRY(ga_call_shape(call, &shape));
    ga_call_strides(call, &shape, strides);
    GA_TRY(ga_apply_on_host(call, &shape, strides, &value));
    ga_call copy = ga_cast_call(&(ga_operand){.array = value, .dtype = value->dtype}, call->device);
    ga_status status = run_call(&copy, destination);
    ga_array_destroy(value);
    return status;
}

ga_status ga_reduce_on_host(const ga_array *array, const ga_reduction *reduction, ga_dtype wide,
                            const ga_array *result) {
    start(array->ndim, array->shape, ~reduction->axes);
    small.plan.inner_dims = add_loop(array->shape, reduction->axes, small.plan.outer_dims);
    bool locates = ga_op_has(reduction->op, GA_LOCATES);
    ga_step fold = {GA_REDUCE,
                    GA_OUTER,
                    reduction->op,
                    locates ? GA_INT64 : wide,
                    1 + locates,
                    {0},
                    add_constant(ga_op_identity(reduction->op, wide))};
    fold.operands[0] =
        (uint16_t)cast(add_operand(&(ga_operand){.array = array, .dtype = reduction->dtype}), wide);
    int64_t strides[GA_MAX_DIMS];
    ga_region spread = {array->ndim, 1, 0, array->shape, strides};
    if (locates) {
        ga_position_steps(array->ndim, array->shape, reduction->axes, strides);
        fold.operands[1] = (uint16_t)add_load(GA_INDEX, GA_INT64, &spread);
    }
    for (int axis = 0, own = 0; axis < array->ndim; axis++) {
        bool is_kept = (reduction->axes >> axis & 1) == 0;
        strides[axis] = is_kept ? result->strides[own] : 0;
        own += is_kept || reduction->keep_dims;
    }
    spread.itemsize = ga_itemsize(result->dtype);
    spread.offset = on_host(result).offset;
    return store_and_run(array->device, cast(add_step(fold), result->dtype), &spread);
}

ga_status ga_copy_from_host(const ga_array *array, void *memory, const int64_t *strides) {
    ga_region region = ga_array_region(array);
    if (ga_has_strides(&region, strides)) {
        memcpy(memory, ga_host_address(array), (size_t)(ga_array_size(array) * region.itemsize));
        return GA_OK;
    }
    start(array->ndim, array->shape, UINT64_MAX);
    region.offset = (intptr_t)memory;
    region.strides = strides;
    return store_and_run(
        array->device, add_operand(&(ga_operand){.array = array, .dtype = array->dtype}), &region);
}

ga_status ga_write_out_formula(ga_device *device, const ga_storage *storage) {
    const ga_node *node = storage->node;
    start(node->ndim, node->shape, UINT64_MAX);
    int step =
        node->kind == GA_CONSTANT
            ? add_operand(&(ga_operand){.dtype = node->dtype, .scalar = node->constant})
            : add_load(GA_INDEX, GA_INT64,
                       &(ga_region){node->ndim, 1, node->offset, node->shape, node->strides});
    ga_region whole = {node->ndim, ga_itemsize(node->dtype), (intptr_t)storage->host->bytes,
                       node->shape, storage->strides};
    return store_and_run(device, step, &whole);
}
