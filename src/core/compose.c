/* Expressions of arrays, from the engine's calls. */
#include "core/compose.h"

ga_array *ga_viewed(const ga_array *array, const ga_region *region) {
    ga_array *view = NULL;
    return ga_view(array, array->dtype, region, &view) == GA_OK ? view : NULL;
}

ga_array *ga_again(const ga_array *array) {
    if (array == NULL) {
        return NULL;
    }
    ga_region region = ga_array_region(array);
    return ga_viewed(array, &region);
}

ga_array *ga_numbered(ga_device *device, int ndim, const int64_t *shape, int64_t start) {
    int64_t steps[GA_MAX_DIMS];
    ga_c_strides(ndim, shape, 1, steps);
    ga_blueprint blueprint = {device, GA_INT64, ndim, shape, NULL};
    ga_array *result = NULL;
    return ga_positions(&blueprint, start, steps, &result) == GA_OK ? result : NULL;
}

ga_array *ga_filled(ga_device *device, ga_dtype dtype, int ndim, const int64_t *shape,
                    int64_t value) {
    ga_blueprint blueprint = {device, dtype, ndim, shape, NULL};
    ga_array *result = NULL;
    return ga_full(&blueprint, (ga_scalar){.integer = value}, &result) == GA_OK ? result : NULL;
}

ga_array *ga_cast(ga_array *array, ga_dtype dtype) {
    if (array == NULL || array->dtype == dtype) {
        return array;
    }
    ga_array *result = NULL;
    ga_status status = ga_copy(array, dtype, NULL, &result);
    ga_array_release(array);
    return status == GA_OK ? result : NULL;
}

/* The first `count` operands are arrays. Any other is the number. */
static ga_array *apply(ga_op op, int count, ga_array *const *arrays, int64_t number) {
    bool is_complete = true;
    for (int i = 0; i < count; i++) {
        is_complete = is_complete && arrays[i] != NULL;
    }
    ga_array *result = NULL;
    if (is_complete) {
        ga_dtype dtype = arrays[op == GA_OP_WHERE]->dtype;
        ga_call call = {arrays[0]->device, op, ga_op_has(op, GA_COMPARES) ? GA_BOOL : dtype, {{0}}};
        for (int i = 0; i < ga_ops[op].operands; i++) {
            call.operands[i] = (ga_operand){i < count ? arrays[i] : NULL,
                                            op == GA_OP_WHERE && i == 0 ? GA_BOOL : dtype,
                                            .scalar.integer = number};
        }
        (void)ga_apply(&call, &result);
    }
    for (int i = 0; i < count; i++) {
        ga_array_release(arrays[i]);
    }
    return result;
}

ga_array *ga_combine(ga_op op, ga_array *left, ga_array *right) {
    return apply(op, 2, (ga_array *[]){left, right}, 0);
}

ga_array *ga_combine_number(ga_op op, ga_array *left, int64_t right) {
    return apply(op, 1, &left, right);
}

ga_array *ga_choose(ga_array *mask, ga_array *chosen, ga_array *otherwise) {
    return apply(GA_OP_WHERE, 3, (ga_array *[]){mask, chosen, otherwise}, 0);
}

ga_array *ga_fold(ga_op op, ga_array *array, uint64_t axes) {
    ga_array *result = NULL;
    if (array != NULL) {
        (void)ga_reduce(array, &(ga_reduction){op, array->dtype, axes, false}, &result);
    }
    ga_array_release(array);
    return result;
}

ga_status ga_read_number(ga_array *array, int64_t *number) {
    *number = 0;
    ga_status status = array == NULL ? ga_failure() : ga_download(array, number, NULL);
    ga_array_release(array);
    return status;
}

ga_status ga_deliver(ga_status status, ga_array *array, ga_array **result) {
    if (status == GA_OK && array != NULL) {
        *result = array;
        return GA_OK;
    }
    ga_array_release(array);
    return status != GA_OK ? status : ga_failure();
}
