/* Calling a ufunc, with its outputs and its mask; and `where`. */
#include "python/ufunc.h"

/* One call in progress. It owns its objects. */
typedef struct {
    ga_py_ufunc *ufunc;
    const ga_py_options *options;
    ga_device *device;
    ga_py_operand inputs[GA_MAX_INPUTS];
    ga_py_loop loop;
    PyObject *mask;
    /* Where each output goes on the device: `out` itself, its stand-in, or the new result. */
    PyObject *targets[GA_MAX_OUTPUTS];
} invocation;

static const ga_array *mask_of(const invocation *job) {
    return job->mask == NULL ? NULL : ga_py_unwrap(job->mask);
}

static int choose_device(invocation *job, PyObject *const *inputs) {
    const ga_py_options *options = job->options;
    PyObject *objects[] = {inputs[0], inputs[job->ufunc->input_count - 1], options->out[0],
                           options->out[1], options->where};
    job->device = ga_py_common_device(Py_ARRAY_LENGTH(objects), objects);
    return job->device == NULL ? -1 : 0;
}

/* A NumPy array as `out` is computed on the device, and downloaded. */
static PyObject *stand_in_for(const invocation *job, PyObject *out) {
    if (!PyArray_Check(out)) {
        PyErr_Format(PyExc_TypeError, "out must be an array, not %s", Py_TYPE(out)->tp_name);
        return NULL;
    }
    PyArrayObject *host = (PyArrayObject *)out;
    if (job->mask != NULL) {
        PyObject *uploaded = ga_py_as_array(out, NULL, job->device);
        if (uploaded != NULL) {
            Py_SETREF(uploaded, ga_py_copy(uploaded, ga_py_unwrap(uploaded)->dtype, NPY_KEEPORDER));
        }
        return uploaded;
    }
    ga_blueprint blueprint = {job->device, GA_BOOL, PyArray_NDIM(host), PyArray_DIMS(host), NULL};
    ga_array *array = NULL;
    if (ga_py_dtype_of(PyArray_DESCR(host), &blueprint.dtype) < 0 ||
        GA_CALL(ga_empty(&blueprint, &array)) < 0) {
        return NULL;
    }
    return ga_py_wrap(array);
}

static int prepare_target(invocation *job, int output) {
    PyObject *out = job->options->out[output];
    job->targets[output] = ga_py_is_array(out) ? Py_NewRef(out) : stand_in_for(job, out);
    NPY_CASTING rule = NPY_SAME_KIND_CASTING;
    if (job->targets[output] == NULL || ga_py_check_writeable(job->targets[output]) < 0 ||
        ga_py_parse_casting(job->options, &rule) < 0) {
        return -1;
    }
    ga_dtype computed = job->loop.dtypes[job->ufunc->input_count + output];
    ga_dtype stored = ga_py_peek(job->targets[output])->dtype;
    return ga_py_check_cast(computed, stored, rule) < 0 ? -1 : ga_py_warn_of_cast(computed, stored);
}

static int prepare(invocation *job, PyObject *const *inputs) {
    const ga_py_options *options = job->options;
    int count = job->ufunc->input_count;
    if (choose_device(job, inputs) < 0 ||
        ga_py_read_operands(count, inputs, job->device, job->inputs) < 0 ||
        ga_py_resolve(job->ufunc, job->inputs, options, &job->loop) < 0) {
        return -1;
    }
    if (options->where != NULL && options->where != Py_True) {
        job->mask = ga_py_read_mask(options->where, job->device);
        if (job->mask == NULL) {
            return -1;
        }
    }
    for (int output = 0; output < job->ufunc->output_count; output++) {
        if (options->out[output] != NULL && prepare_target(job, output) < 0) {
            return -1;
        }
    }
    return 0;
}

static int build_call(const invocation *job, int output, ga_call *call) {
    call->device = job->device;
    return ga_py_build_call(job->ufunc, output, job->inputs, &job->loop, mask_of(job), call);
}

static const ga_array *target_of(const invocation *job, int output) {
    return job->targets[output] == NULL ? NULL : ga_py_unwrap(job->targets[output]);
}

/* Records an output's value. A new array is zero where the mask is false. */
static PyObject *record_value(const invocation *job, int output) {
    ga_call call;
    ga_array *value = NULL;
    if (build_call(job, output, &call) < 0 || GA_CALL(ga_apply(&call, &value)) < 0) {
        return NULL;
    }
    if (job->mask == NULL || job->targets[output] != NULL) {
        return ga_py_wrap_result(value);
    }
    ga_dtype dtype = value->dtype;
    ga_call choice = {job->device,
                      GA_OP_WHERE,
                      dtype,
                      {{.array = mask_of(job), .dtype = GA_BOOL},
                       {.array = value, .dtype = dtype},
                       {.dtype = dtype}}};
    ga_array *chosen = NULL;
    int status = GA_CALL(ga_apply(&choice, &chosen));
    ga_array_release(value);
    return status < 0 ? NULL : ga_py_wrap_result(chosen);
}

static int write_values(const invocation *job, PyObject *const *values) {
    const ga_array *targets[GA_MAX_OUTPUTS];
    const ga_array *sources[GA_MAX_OUTPUTS];
    int count = 0;
    for (int output = 0; output < GA_MAX_OUTPUTS; output++) {
        if (job->targets[output] != NULL && values[output] != NULL) {
            targets[count] = target_of(job, output);
            sources[count++] = ga_py_unwrap(values[output]);
        }
    }
    if (count != 1) {
        return count == 0 ? 0 : GA_CALL(ga_assign_both(targets, mask_of(job), sources));
    }
    ga_operand source = {sources[0], targets[0]->dtype, .temporary = true};
    return GA_CALL(job->mask == NULL ? ga_assign(targets[0], &source)
                                     : ga_assign_where(targets[0], mask_of(job), &source));
}

/* An `out` that is larger than the inputs gives its shape to the other output too. */
static int spread(PyObject **value, const ga_array *out) {
    const ga_array *array = ga_py_unwrap(*value);
    if (array->ndim == out->ndim && ga_array_size(array) == ga_array_size(out)) {
        return 0;
    }
    ga_blueprint blueprint = {out->device, array->dtype, out->ndim, out->shape, NULL};
    ga_array *larger = NULL;
    PyObject *result = GA_CALL(ga_empty(&blueprint, &larger)) < 0 ? NULL : ga_py_wrap(larger);
    if (result == NULL ||
        GA_CALL(ga_assign(larger, &(ga_operand){.array = array, .dtype = array->dtype})) < 0) {
        Py_XDECREF(result);
        return -1;
    }
    Py_SETREF(*value, result);
    return 0;
}

static int spread_new_output(const invocation *job, PyObject **values) {
    int given = job->targets[0] == NULL;
    bool has_one_of_each = values[1] != NULL && job->targets[given] && !job->targets[!given];
    return has_one_of_each ? spread(&values[!given], target_of(job, given)) : 0;
}

/* Records every output before it writes any, since an output may be an input too. */
static int record_then_write(invocation *job) {
    int count = job->ufunc->output_count;
    PyObject *values[GA_MAX_OUTPUTS] = {record_value(job, 0), NULL};
    if (values[0] != NULL && count > 1) {
        values[1] = record_value(job, 1);
    }
    bool has_values = values[count > 1] != NULL && spread_new_output(job, values) == 0;
    int status = has_values ? write_values(job, values) : -1;
    for (int output = 0; output < GA_MAX_OUTPUTS; output++) {
        if (job->targets[output] == NULL) {
            job->targets[output] = values[output];
        } else {
            Py_XDECREF(values[output]);
        }
    }
    return status;
}

static int run(invocation *job) {
    if (job->mask != NULL || job->ufunc->output_count > 1 || job->targets[0] == NULL) {
        return record_then_write(job);
    }
    ga_call call;
    return build_call(job, 0, &call) < 0
               ? -1
               : GA_CALL(ga_apply_into(&call, ga_py_peek(job->targets[0])));
}

/* "A" is Fortran order only if every input has it. */
static PyObject *in_order(const invocation *job, PyObject *result) {
    NPY_ORDER order = NPY_KEEPORDER;
    if (ga_py_parse_order(job->options->order, &order) < 0) {
        return NULL;
    }
    for (int i = 0; order == NPY_ANYORDER && i < job->ufunc->input_count; i++) {
        const ga_array *input = job->inputs[i].array ? ga_py_unwrap(job->inputs[i].object) : NULL;
        order = input == NULL || ga_py_is_in_order(input, NPY_FORTRANORDER) ? order : NPY_CORDER;
    }
    return ga_py_copy(result, ga_py_unwrap(result)->dtype, order);
}

static PyObject *output_of(const invocation *job, int output) {
    PyObject *out = job->options->out[output];
    PyObject *target = job->targets[output];
    if (out == NULL) {
        return job->options->order == NULL ? Py_NewRef(target) : in_order(job, target);
    }
    if (out != target && ga_py_download_into(target, out, NPY_UNSAFE_CASTING) < 0) {
        return NULL;
    }
    return Py_NewRef(out);
}

static PyObject *outputs_of(const invocation *job) {
    PyObject *first = output_of(job, 0);
    if (first == NULL || job->targets[1] == NULL) {
        return first;
    }
    return Py_BuildValue("(NN)", first, output_of(job, 1));
}

PyObject *ga_py_call_ufunc(ga_py_ufunc *ufunc, PyObject *const *inputs,
                           const ga_py_options *options) {
    int checks = ga_py_checks_float_errors();
    if (checks != 0) {
        return checks < 0 ? NULL : ga_py_call_checked(ufunc, inputs, options);
    }
    invocation job = {.ufunc = ufunc, .options = options};
    PyObject *result = prepare(&job, inputs) < 0 || run(&job) < 0 ? NULL : outputs_of(&job);
    ga_py_clear_operands(ufunc->input_count, job.inputs);
    Py_XDECREF(job.mask);
    Py_XDECREF(job.targets[0]);
    Py_XDECREF(job.targets[1]);
    return result;
}

static PyObject *choose(ga_device *device, const ga_py_operand *operands) {
    /* The two choices promote as the operands of `maximum` do. */
    ga_py_loop loop;
    if (ga_py_resolve(ga_py_ufuncs[GA_OP_MAXIMUM], operands + 1, NULL, &loop) < 0) {
        return NULL;
    }
    ga_call call = {.device = device, .op = GA_OP_WHERE, .dtype = loop.dtypes[2]};
    for (int i = 0; i < 3; i++) {
        if (ga_py_bind_operand(&operands[i], i == 0 ? GA_BOOL : call.dtype, &call.operands[i]) <
            0) {
            return NULL;
        }
    }
    ga_array *result = NULL;
    return GA_CALL(ga_apply(&call, &result)) < 0 ? NULL : ga_py_wrap(result);
}

static PyObject *where(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
    if (count == 1) {
        return ga_py_call_hook("nonzero", "(O)", args[0]);
    }
    if (count != 3) {
        PyErr_Format(count == 2 ? PyExc_ValueError : PyExc_TypeError,
                     "where() takes a condition and both of x and y, but got %zd arguments", count);
        return NULL;
    }
    ga_device *device = ga_py_common_device(3, args);
    if (device == NULL) {
        return NULL;
    }
    ga_py_operand operands[3];
    PyObject *result =
        ga_py_read_operands(3, args, device, operands) < 0 ? NULL : choose(device, operands);
    ga_py_clear_operands(3, operands);
    return result;
}

PyMethodDef ga_py_elementwise_functions[] = {
    {"where", GA_METHOD(where), METH_FASTCALL,
     "where($module, condition, x=..., y=..., /)\n--\n\n"
     "x where the condition holds, and y elsewhere. Without those two, nonzero(condition)."},
    {0},
};
