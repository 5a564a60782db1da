/* Making pending arrays of elementwise ops and copies. */
#include "core/barrier.h"
#include "core/graph.h"
#include "core/selection.h"
#include "core/small.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

static ga_status refuse_shapes(const ga_call *call) {
    ga_text shapes = {0};
    for (int i = 0; i < ga_ops[call->op].operands; i++) {
        const ga_array *array = call->operands[i].array;
        ga_append(&shapes, " %s", array ? ga_format_shape(array->ndim, array->shape).text : "()");
    }
    ga_set_error(GA_VALUE_ERROR, "%s: operands could not be broadcast together with shapes%s",
                 ga_ops[call->op].name, shapes.failed ? "" : shapes.data);
    free(shapes.data);
    return GA_VALUE_ERROR;
}

ga_status ga_call_shape(const ga_call *call, ga_shape *shape) {
    shape->ndim = 0;
    for (int i = 0; i < ga_ops[call->op].operands; i++) {
        const ga_array *array = call->operands[i].array;
        if (array != NULL && !ga_broadcast_into(shape, array->ndim, array->shape)) {
            return refuse_shapes(call);
        }
    }
    return ga_check_shape(shape->ndim, shape->extents, ga_itemsize(call->dtype));
}

void ga_call_strides(const ga_call *call, const ga_shape *shape, int64_t *strides) {
    ga_region models[GA_MAX_OPERANDS];
    int count = 0;
    for (int i = 0; i < ga_ops[call->op].operands; i++) {
        if (call->operands[i].array != NULL) {
            models[count++] = ga_array_region(call->operands[i].array);
        }
    }
    ga_strides_like(shape->ndim, shape->extents, ga_itemsize(call->dtype), count, models, strides);
}

/* Dividing by a power of two has the bits of a far cheaper product, unless its inverse is out of
 * range. */
static void multiply_if_exact(ga_node *node) {
    ga_node *divisor = node->operands[1].node;
    bool is_double = divisor->dtype == GA_FLOAT64;
    if (divisor->kind != GA_CONSTANT || divisor->references > 1 ||
        (!is_double && divisor->dtype != GA_FLOAT32)) {
        return;
    }
    int exponent = 0;
    double value = is_double ? divisor->constant.doubles[0] : divisor->constant.floats[0];
    if (fabs(frexp(value, &exponent)) != 0.5 || abs(exponent) >= FLT_MAX_EXP - 2) {
        return;
    }
    node->op = GA_OP_MULTIPLY;
    node->tree_cost = ga_node_cost(node) + node->operands[0].node->tree_cost;
    if (is_double) {
        divisor->constant.doubles[0] = 1 / value;
    } else {
        divisor->constant.floats[0] = (float)(1 / value);
    }
}

static ga_status fill_in(const ga_call *call, const ga_array *target, ga_node *node) {
    node->op = call->op;
    for (int i = 0; i < ga_ops[call->op].operands; i++) {
        ga_node *operand = NULL;
        const ga_operand *given = &call->operands[i];
        GA_TRY(target != NULL && given->array != NULL && ga_is_same_view(given->array, target)
                   ? ga_read_target(target, given->dtype, &operand)
                   : ga_read_operand(given, &operand));
        ga_node_add_operand(node, operand);
    }
    if (node->op == GA_OP_DIVIDE) {
        multiply_if_exact(node);
    }
    return ga_admit(call->device, node);
}

ga_status ga_call_node(const ga_call *call, const ga_shape *shape, const ga_array *target,
                       ga_node **result) {
    ga_node *node = ga_node_new(GA_APPLY, call->dtype, shape->ndim, shape->extents, NULL);
    if (node == NULL) {
        return GA_MEMORY_ERROR;
    }
    ga_call_strides(call, shape, node->strides);
    ga_status status = fill_in(call, target, node);
    if (status != GA_OK) {
        ga_node_release(node);
        return status;
    }
    *result = node;
    return GA_OK;
}

static ga_status compute_if_eager(const ga_array *array, int input_count,
                                  const ga_array *const *inputs) {
    if (!ga_budgets.fusion) {
        return ga_store(array, GA_FOR_NO_FUSION);
    }
    /* Outside code may write shared memory at any moment. */
    for (int i = 0; i < input_count; i++) {
        if (inputs[i] != NULL && inputs[i]->storage->shared) {
            GA_TRY(ga_detach_readers(inputs[i]));
        }
    }
    return GA_OK;
}

ga_status ga_publish(ga_device *device, ga_node *node, const int64_t *strides, int input_count,
                     const ga_array *const *inputs, ga_array **result) {
    ga_blueprint blueprint = {device, node->dtype, node->ndim, node->shape, strides};
    ga_array *array = NULL;
    GA_TRY(ga_array_new(&blueprint, NULL, node, &array));
    ga_status status = compute_if_eager(array, input_count, inputs);
    if (status != GA_OK) {
        ga_array_destroy(array);
        return status;
    }
    *result = array;
    return GA_OK;
}

ga_status ga_record_call(const ga_call *call, const ga_shape *shape, ga_array **result) {
    GA_TRY(ga_limit_new_orphans(call->device));
    if (ga_shape_size(shape->ndim, shape->extents) == 0) {
        ga_blueprint blueprint = {call->device, call->dtype, shape->ndim, shape->extents, NULL};
        return ga_allocate_array(&blueprint, result);
    }
    ga_node *node = NULL;
    GA_TRY(ga_call_node(call, shape, NULL, &node));
    const ga_array *inputs[GA_MAX_OPERANDS];
    int count = ga_ops[call->op].operands;
    for (int i = 0; i < count; i++) {
        inputs[i] = call->operands[i].array;
    }
    return ga_publish(call->device, node, node->strides, count, inputs, result);
}

/* `strides` are those that a cast's result must have, or NULL. */
static ga_status apply(const ga_call *call, const int64_t *strides, ga_array **result) {
    ga_shape shape;
    ga_placement work;
    work.is_small = false;
    work.is_on_host = false;
    GA_TRY(ga_call_shape(call, &shape));
    if (ga_shape_size(shape.ndim, shape.extents) > 0) {
        GA_TRY(ga_place_call(call, &shape, NULL, &work));
    }
    if (work.is_on_host) {
        int64_t own_strides[GA_MAX_DIMS];
        if (strides == NULL) {
            ga_call_strides(call, &shape, own_strides);
        }
        GA_TRY(ga_apply_on_host(call, &shape, strides != NULL ? strides : own_strides, result));
    } else if (call->op == GA_OP_CAST && call->operands[0].array != NULL) {
        GA_TRY(ga_lazy_copy(call->operands[0].array, call->dtype, strides, result));
    } else {
        GA_TRY(ga_record_call(call, &shape, result));
    }
    ga_note_result(&work, *result);
    return GA_OK;
}

ga_status ga_apply(const ga_call *call, ga_array **result) {
    if (ga_has_selection(call)) {
        GA_TRY(ga_apply_to_selections(call, result));
        if (*result != NULL) {
            return GA_OK;
        }
    }
    GA_RETURN_ENTERED(call->device, apply(call, NULL, result));
}

ga_status ga_lazy_copy(const ga_array *array, ga_dtype dtype, const int64_t *strides,
                       ga_array **result) {
    int64_t own_strides[GA_MAX_DIMS];
    GA_TRY(ga_check_shape(array->ndim, array->shape, ga_itemsize(dtype)));
    GA_TRY(ga_limit_new_orphans(array->device));
    if (strides == NULL) {
        ga_region model = ga_array_region(array);
        ga_strides_like(array->ndim, array->shape, ga_itemsize(dtype), 1, &model, own_strides);
        strides = own_strides;
    }
    if (ga_array_size(array) == 0) {
        ga_blueprint blueprint = {array->device, dtype, array->ndim, array->shape, strides};
        return ga_allocate_array(&blueprint, result);
    }
    ga_node *node = NULL;
    GA_TRY(ga_read(array, dtype, &node));
    /* A node is the value of one storage at most. */
    if (node->storage != NULL) {
        GA_TRY(ga_cast_node(&node, dtype));
    }
    ga_status status = ga_admit(array->device, node);
    if (status != GA_OK) {
        ga_node_release(node);
        return status;
    }
    return ga_publish(array->device, node, strides, 1, &array, result);
}

ga_status ga_copy(const ga_array *array, ga_dtype dtype, const int64_t *strides,
                  ga_array **result) {
    ga_call call = ga_cast_call(&(ga_operand){.array = array, .dtype = dtype}, array->device);
    if (strides == NULL || (array->ndim == 1 && ga_is_selection(array))) {
        return ga_apply(&call, result);
    }
    GA_RETURN_ENTERED(array->device, apply(&call, strides, result));
}
