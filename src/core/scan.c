/* Laying arrays out for a scan. */
#include "core/scan.h"

#include "core/compose.h"

/* The array if its axes lie as the model's would, with no gaps; else such a copy. */
static ga_array *laid_like(const ga_array *array, const ga_region *model) {
    int64_t strides[GA_MAX_DIMS];
    ga_region region = ga_array_region(array);
    ga_strides_like(model->ndim, model->shape, region.itemsize, 1, model, strides);
    if (ga_has_strides(&region, strides)) {
        return ga_again(array);
    }
    ga_array *copy = NULL;
    return ga_copy(array, array->dtype, strides, &copy) == GA_OK ? copy : NULL;
}

static ga_status run(const ga_scan_request *request, ga_array *const *arrays) {
    const ga_array *result = arrays[GA_SCAN_RESULT];
    int64_t columns = result->strides[request->axis] / ga_itemsize(result->dtype);
    ga_scan_shape shape = {request->op,
                           arrays[GA_SCAN_SOURCE]->dtype,
                           result->dtype,
                           request->starts != NULL,
                           ga_array_size(result) / columns,
                           columns,
                           result->shape[request->axis]};
    ga_routine_call call = {result->device, "scan", GA_SCAN_RESULT, GA_SCAN_ARRAYS,
                            .arrays = {arrays[0], arrays[1], arrays[2]}};
    memcpy(call.numbers, &shape, sizeof shape);
    return ga_run_routine(&call, call.device->backend->scan, NULL);
}

ga_status ga_scan(const ga_array *array, const ga_scan_request *request, ga_array **result) {
    if (ga_array_size(array) == 0 || array->shape[request->axis] == 1) {
        return ga_copy(array, request->dtype, NULL, result);
    }
    int64_t strides[GA_MAX_DIMS];
    ga_region model = ga_array_region(array);
    ga_strides_like(model.ndim, model.shape, ga_itemsize(request->dtype), 1, &model, strides);
    ga_blueprint blueprint = {array->device, request->dtype, model.ndim, model.shape, strides};
    ga_array *arrays[GA_SCAN_ARRAYS] = {NULL};
    GA_TRY(ga_empty(&blueprint, &arrays[GA_SCAN_RESULT]));
    arrays[GA_SCAN_SOURCE] = laid_like(array, &model);
    if (arrays[GA_SCAN_SOURCE] != NULL) {
        arrays[GA_SCAN_STARTS] = request->starts == NULL ? ga_again(arrays[GA_SCAN_SOURCE])
                                                         : laid_like(request->starts, &model);
    }
    bool is_ready = arrays[GA_SCAN_SOURCE] != NULL && arrays[GA_SCAN_STARTS] != NULL;
    ga_status status = is_ready ? run(request, arrays) : ga_failure();
    ga_array_release(arrays[GA_SCAN_SOURCE]);
    ga_array_release(arrays[GA_SCAN_STARTS]);
    return ga_deliver(status, arrays[GA_SCAN_RESULT], result);
}
