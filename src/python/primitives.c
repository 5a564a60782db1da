/* Low-level functions that the package composes public ones from. They trust it with all that
 * cannot corrupt memory. */
#include "python/binding.h"

#include "core/select.h"
#include "cuda/routines/routines.h"
#include "python/ufunc.h"

static int add_arrays(PyObject *tuple, bool written, ga_routine_call *call) {
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(tuple); i++) {
        PyObject *item = PyTuple_GET_ITEM(tuple, i);
        if (!ga_py_is_array(item) || call->array_count == GA_ROUTINE_MAX_ARRAYS) {
            PyErr_Format(PyExc_TypeError, "a routine takes at most %d device arrays",
                         GA_ROUTINE_MAX_ARRAYS);
            return -1;
        }
        if (ga_py_check_device(item, call->device) < 0 ||
            (written && ga_py_check_writeable(item) < 0)) {
            return -1;
        }
        call->arrays[call->array_count++] = ga_py_unwrap(item);
    }
    return 0;
}

static int add_numbers(PyObject *tuple, ga_routine_call *call) {
    if (PyTuple_GET_SIZE(tuple) > GA_ROUTINE_MAX_NUMBERS) {
        PyErr_Format(PyExc_TypeError, "a routine takes at most %d numbers", GA_ROUTINE_MAX_NUMBERS);
        return -1;
    }
    for (; call->number_count < PyTuple_GET_SIZE(tuple); call->number_count++) {
        PyObject *item = PyTuple_GET_ITEM(tuple, call->number_count);
        ga_scalar *number = &call->numbers[call->number_count];
        if (PyFloat_Check(item)) {
            number->doubles[0] = PyFloat_AS_DOUBLE(item);
        } else {
            number->words[0] = PyLong_AsUnsignedLongLongMask(item);
        }
        if (PyErr_Occurred()) {
            return -1;
        }
    }
    return 0;
}

static PyObject *run_routine(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *name = NULL;
    PyObject *device = NULL;
    PyObject *inputs = NULL;
    PyObject *outputs = NULL;
    PyObject *numbers = NULL;
    if (!PyArg_ParseTuple(args, "sOO!O!O!", &name, &device, &PyTuple_Type, &inputs, &PyTuple_Type,
                          &outputs, &PyTuple_Type, &numbers)) {
        return NULL;
    }
    ga_routine_call call = {ga_py_parse_device(device), name,
                            .input_count = (int)PyTuple_GET_SIZE(inputs)};
    if (call.device == NULL || add_arrays(inputs, false, &call) < 0 ||
        add_arrays(outputs, true, &call) < 0 || add_numbers(numbers, &call) < 0 ||
        GA_CALL(ga_cuda_run_routine(name, &call)) < 0) {
        return NULL;
    }
    return PyLong_FromLongLong(call.result);
}

/* In a forked child, what were GPUs are CPU devices too. */
static ga_device *cpu_for(PyObject *outputs) {
    PyObject *first = PyTuple_GET_SIZE(outputs) > 0 ? PyTuple_GET_ITEM(outputs, 0) : Py_None;
    ga_device *device = ga_py_is_array(first) ? ga_py_unwrap(first)->device : NULL;
    return device != NULL && device->backend->is_host ? device : ga_py_open_cpu();
}

static PyObject *run_on_host(PyObject *Py_UNUSED(module), PyObject *args) {
    ga_routine_call call = {0};
    PyObject *function = NULL;
    PyObject *inputs = NULL;
    PyObject *outputs = NULL;
    if (!PyArg_ParseTuple(args, "sOO!O!", &call.name, &function, &PyTuple_Type, &inputs,
                          &PyTuple_Type, &outputs)) {
        return NULL;
    }
    call.device = cpu_for(outputs);
    if (call.device == NULL) {
        return NULL;
    }
    call.input_count = (int)PyTuple_GET_SIZE(inputs);
    if (add_arrays(inputs, false, &call) < 0 || add_arrays(outputs, true, &call) < 0 ||
        ga_py_run_on_host(&call, function) < 0) {
        return NULL;
    }
    Py_RETURN_NONE;
}

static int find_op(const char *name, Py_ssize_t operand_count, ga_op *op) {
    for (*op = GA_UFUNC_COUNT; *op < GA_OP_COUNT; (*op)++) {
        if (strcmp(ga_ops[*op].name, name) == 0 && ga_ops[*op].operands == operand_count &&
            !ga_op_uses_table(*op)) {
            return 0;
        }
    }
    PyErr_Format(PyExc_ValueError, "there is no op '%s' of %zd operands", name, operand_count);
    return -1;
}

static int read_typed_operand(PyObject *object, const ga_device *device, ga_operand *operand) {
    if (ga_py_is_array(object)) {
        operand->array = ga_py_unwrap(object);
        operand->dtype = operand->array->dtype;
        return ga_py_check_device(object, device);
    }
    int status = ga_py_scalar_dtype(object, &operand->dtype);
    return status < 0 ? -1 : ga_py_pack_scalar(object, operand->dtype, &operand->scalar);
}

static PyObject *apply(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *name = NULL;
    PyObject *dtype = NULL;
    PyObject *device = NULL;
    PyObject *operands = NULL;
    ga_call call = {0};
    if (!PyArg_ParseTuple(args, "sOOO!", &name, &dtype, &device, &PyTuple_Type, &operands) ||
        find_op(name, PyTuple_GET_SIZE(operands), &call.op) < 0 ||
        ga_py_parse_dtype(dtype, &call.dtype) < 0) {
        return NULL;
    }
    call.device = ga_py_parse_device(device);
    if (call.device == NULL) {
        return NULL;
    }
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(operands); i++) {
        if (read_typed_operand(PyTuple_GET_ITEM(operands, i), call.device, &call.operands[i]) < 0) {
            return NULL;
        }
    }
    ga_array *result = NULL;
    return GA_CALL(ga_apply(&call, &result)) < 0 ? NULL : ga_py_wrap_result(result);
}

static PyObject *gather(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *self = NULL;
    PyObject *offsets = NULL;
    ga_array *result = NULL;
    if (!PyArg_ParseTuple(args, "O!O!", ga_py_array_type, &self, ga_py_array_type, &offsets) ||
        ga_py_check_device(offsets, ga_py_unwrap(self)->device) < 0 ||
        GA_CALL(ga_gather(ga_py_unwrap(self), ga_py_unwrap(offsets), &result)) < 0) {
        return NULL;
    }
    return ga_py_wrap_result(result);
}

static PyObject *search(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *ordered = NULL;
    PyObject *values = NULL;
    int right = 0;
    ga_array *result = NULL;
    if (!PyArg_ParseTuple(args, "O!O!p", ga_py_array_type, &ordered, ga_py_array_type, &values,
                          &right) ||
        ga_py_check_device(values, ga_py_unwrap(ordered)->device) < 0 ||
        GA_CALL(ga_search(ga_py_unwrap(ordered), ga_py_unwrap(values), right, &result)) < 0) {
        return NULL;
    }
    return ga_py_wrap_result(result);
}

static PyObject *scatter(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *self = NULL;
    PyObject *offsets = NULL;
    PyObject *values = NULL;
    const char *combine = NULL;
    if (!PyArg_ParseTuple(args, "O!O!O!s", ga_py_array_type, &self, ga_py_array_type, &offsets,
                          ga_py_array_type, &values, &combine)) {
        return NULL;
    }
    const ga_array *destination = ga_py_unwrap(self);
    ga_op combining = strcmp(combine, "add") == 0 ? GA_OP_ADD_AT : GA_OP_MAXIMUM_AT;
    ga_op op = strcmp(combine, "assign") == 0 ? GA_OP_STORE_AT : combining;
    if (ga_py_check_writeable(self) < 0 || ga_py_check_device(offsets, destination->device) < 0 ||
        ga_py_check_device(values, destination->device) < 0 ||
        GA_CALL((op == GA_OP_STORE_AT ? ga_scatter : ga_scatter_atomically)(
            op, destination, ga_py_unwrap(offsets), ga_py_unwrap(values))) < 0) {
        return NULL;
    }
    Py_RETURN_NONE;
}

static PyObject *scan(PyObject *Py_UNUSED(module), PyObject *args) {
    ga_py_ufunc *ufunc = NULL;
    PyObject *self = NULL;
    PyObject *starts = NULL;
    PyObject *dtype = NULL;
    ga_scan_request request = {0};
    if (!PyArg_ParseTuple(args, "O!O!iOO", Py_TYPE(ga_py_ufuncs[0]), &ufunc, ga_py_array_type,
                          &self, &request.axis, &starts, &dtype) ||
        ga_py_normalize_axis(request.axis, ga_py_unwrap(self)->ndim, &request.axis) < 0 ||
        ga_py_parse_dtype(dtype, &request.dtype) < 0) {
        return NULL;
    }
    request.op = ufunc->ops[0];
    request.starts = ga_py_is_array(starts) ? ga_py_unwrap(starts) : NULL;
    ga_py_operand operands[2] = {{.type = (int)request.dtype}, {.type = (int)request.dtype}};
    ga_py_loop loop;
    if (!ga_op_has(request.op, GA_SCANS) || ga_py_resolve(ufunc, operands, NULL, &loop) < 0 ||
        loop.dtypes[2] != request.dtype) {
        return PyErr_Format(PyExc_TypeError, "ufunc '%s' cannot accumulate in %s", ufunc->name,
                            ga_dtypes[request.dtype].name);
    }
    ga_array *result = NULL;
    return GA_CALL(ga_scan(ga_py_unwrap(self), &request, &result)) < 0 ? NULL : ga_py_wrap(result);
}

static PyObject *assign_where(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *self = NULL;
    PyObject *mask = NULL;
    PyObject *values = NULL;
    if (!PyArg_ParseTuple(args, "O!O!O!", ga_py_array_type, &self, ga_py_array_type, &mask,
                          ga_py_array_type, &values)) {
        return NULL;
    }
    const ga_array *destination = ga_py_unwrap(self);
    ga_operand source = {ga_py_unwrap(values), .temporary = true};
    if (ga_py_check_writeable(self) < 0 || ga_py_check_device(mask, destination->device) < 0 ||
        ga_py_check_device(values, destination->device) < 0 ||
        GA_CALL(ga_assign_where(destination, ga_py_unwrap(mask), &source)) < 0) {
        return NULL;
    }
    Py_RETURN_NONE;
}

/* Whether a region is aligned, and lies between an array's first and last bytes. */
static bool lies_within(const ga_region *region, const ga_array *array) {
    if (ga_shape_size(region->ndim, region->shape) == 0) {
        return true;
    }
    int64_t starts = region->offset;
    int64_t span = 0;
    for (int axis = 0; axis < region->ndim; axis++) {
        int64_t length = 0;
        starts |= region->strides[axis];
        if (__builtin_mul_overflow(region->strides[axis], region->shape[axis] - 1, &length) ||
            length == INT64_MIN || __builtin_add_overflow(span, llabs(length), &span)) {
            return false;
        }
    }
    ga_region whole = ga_array_region(array);
    int64_t bounds[4];
    ga_region_bounds(&whole, &bounds[0], &bounds[1]);
    if (ga_array_size(array) == 0 || starts % region->itemsize != 0 || span >= bounds[1]) {
        return false;
    }
    ga_region_bounds(region, &bounds[2], &bounds[3]);
    return bounds[0] <= bounds[2] && bounds[3] <= bounds[1];
}

static PyObject *strided(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *self = NULL;
    PyObject *shape_object = NULL;
    PyObject *strides_object = NULL;
    int writeable = 0;
    ga_shape shape;
    ga_shape strides;
    if (!PyArg_ParseTuple(args, "O!OOp", ga_py_array_type, &self, &shape_object, &strides_object,
                          &writeable) ||
        ga_py_parse_shape(shape_object, &shape) < 0 ||
        ga_py_parse_shape(strides_object, &strides) < 0) {
        return NULL;
    }
    const ga_array *array = ga_py_unwrap(self);
    ga_region region = {shape.ndim, ga_itemsize(array->dtype), array->offset, shape.extents,
                        strides.extents};
    if (GA_CALL(ga_check_shape(shape.ndim, shape.extents, region.itemsize)) < 0) {
        return NULL;
    }
    if (strides.ndim != shape.ndim || !lies_within(&region, array)) {
        PyErr_Format(PyExc_ValueError, "shape %R and strides %R do not fit the array", shape_object,
                     strides_object);
        return NULL;
    }
    ga_py_array *view = (ga_py_array *)ga_py_view(self, array->dtype, &region);
    if (view != NULL && !writeable) {
        view->writeable = false;
    }
    return (PyObject *)view;
}

PyMethodDef ga_py_primitive_functions[] = {
    {"run_routine", run_routine, METH_VARARGS,
     "run_routine($module, name, device, inputs, outputs, numbers, /)\n--\n\n"
     "Runs a routine of one of NVIDIA's libraries, and returns its integer result."},
    {"run_on_host", run_on_host, METH_VARARGS,
     "run_on_host($module, name, function, inputs, outputs, /)\n--\n\n"
     "Calls a function with NumPy views of arrays on the CPU device. It must not keep them."},
    {"apply", apply, METH_VARARGS,
     "apply($module, name, dtype, device, operands, /)\n--\n\n"
     "Records an op that has no ufunc. Operands are arrays or NumPy scalars of its exact dtypes."},
    {"gather", gather, METH_VARARGS,
     "gather($module, x, offsets, /)\n--\n\n"
     "The elements that lie so many bytes from x's first. They must be multiples of the item "
     "size."},
    {"scatter", scatter, METH_VARARGS,
     "scatter($module, x, offsets, values, combine, /)\n--\n\n"
     "Writes at such offsets, and passes over those beyond x's bytes."},
    {"scan", scan, METH_VARARGS,
     "scan($module, ufunc, x, axis, starts, dtype, /)\n--\n\n"
     "Running results. x casts safely to the dtype; `starts` is None, or bools of x's shape."},
    {"assign_where", assign_where, METH_VARARGS,
     "assign_where($module, x, mask, values, /)\n--\n\n"
     "Writes values, broadcast and cast, where a mask is true, and undoes no other thread's "
     "write."},
    {"search", search, METH_VARARGS,
     "search($module, ordered, values, right, /)\n--\n\n"
     "Where each value belongs in a sorted 1-d array of its dtype."},
    {"strided", strided, METH_VARARGS,
     "strided($module, x, shape, strides, writeable, /)\n--\n\n"
     "A view from x's first element. One whose elements overlap must not be writeable."},
    {0},
};
