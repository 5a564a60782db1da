/* The three kinds of new array that the package's creation functions are composed from. */
#include "python/binding.h"

typedef struct {
    ga_blueprint blueprint;
    ga_shape shape;
    int64_t strides[GA_MAX_DIMS];
} request;

static int parse_layout(PyObject *layout, request *wanted) {
    const ga_shape *shape = &wanted->shape;
    int itemsize = ga_itemsize(wanted->blueprint.dtype);
    if (ga_py_is_array(layout) && ga_py_unwrap(layout)->ndim == shape->ndim) {
        ga_region model = ga_array_region(ga_py_unwrap(layout));
        ga_strides_like(shape->ndim, shape->extents, itemsize, 1, &model, wanted->strides);
        return 0;
    }
    NPY_ORDER order = NPY_CORDER;
    if (ga_py_parse_order(layout, &order) < 0) {
        return -1;
    }
    if (order != NPY_CORDER && order != NPY_FORTRANORDER) {
        PyErr_Format(PyExc_ValueError, "only 'C' or 'F' order is permitted, not %R", layout);
        return -1;
    }
    (order == NPY_CORDER ? ga_c_strides : ga_fortran_strides)(shape->ndim, shape->extents, itemsize,
                                                              wanted->strides);
    return 0;
}

static int parse_request(PyObject *shape, ga_dtype dtype, PyObject *layout, PyObject *device,
                         request *wanted) {
    ga_shape *parsed = &wanted->shape;
    if (ga_py_parse_shape(shape, parsed) < 0 ||
        GA_CALL(ga_check_shape(parsed->ndim, parsed->extents, ga_itemsize(dtype))) < 0) {
        return -1;
    }
    wanted->blueprint = (ga_blueprint){ga_py_parse_device(device), dtype, parsed->ndim,
                                       parsed->extents, wanted->strides};
    return wanted->blueprint.device == NULL ? -1 : parse_layout(layout, wanted);
}

static PyObject *empty(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *shape = NULL;
    PyObject *dtype_object = NULL;
    PyObject *layout = NULL;
    PyObject *device = NULL;
    ga_dtype dtype = GA_FLOAT64;
    request wanted;
    ga_array *array = NULL;
    if (!PyArg_ParseTuple(args, "OOOO", &shape, &dtype_object, &layout, &device) ||
        ga_py_parse_dtype(dtype_object, &dtype) < 0 ||
        parse_request(shape, dtype, layout, device, &wanted) < 0 ||
        GA_CALL(ga_empty(&wanted.blueprint, &array)) < 0) {
        return NULL;
    }
    return ga_py_wrap(array);
}

static PyObject *full(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *shape = NULL;
    PyObject *value = NULL;
    PyObject *dtype_object = NULL;
    PyObject *layout = NULL;
    PyObject *device = NULL;
    ga_dtype dtype = GA_FLOAT64;
    ga_scalar scalar;
    request wanted;
    ga_array *array = NULL;
    if (!PyArg_ParseTuple(args, "OOOOO", &shape, &value, &dtype_object, &layout, &device) ||
        ga_py_parse_dtype(dtype_object, &dtype) < 0 ||
        ga_py_pack_scalar(value, dtype, &scalar) < 0 ||
        parse_request(shape, dtype, layout, device, &wanted) < 0 ||
        GA_CALL(ga_full(&wanted.blueprint, scalar, &array)) < 0) {
        return NULL;
    }
    return ga_py_wrap(array);
}

PyObject *ga_py_new_floats(PyObject *shape, const double *fill) {
    request wanted;
    if (parse_request(shape, GA_FLOAT64, Py_None, Py_None, &wanted) < 0) {
        return NULL;
    }
    ga_array *array = NULL;
    int status =
        GA_CALL(fill == NULL ? ga_empty(&wanted.blueprint, &array)
                             : ga_full(&wanted.blueprint, (ga_scalar){.doubles = {*fill}}, &array));
    return status < 0 ? NULL : ga_py_wrap(array);
}

static PyObject *positions(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *shape = NULL;
    long long start = 0;
    PyObject *steps_object = NULL;
    PyObject *device = NULL;
    ga_shape steps;
    request wanted;
    if (!PyArg_ParseTuple(args, "OLOO", &shape, &start, &steps_object, &device) ||
        ga_py_parse_shape(steps_object, &steps) < 0 ||
        parse_request(shape, GA_INT64, Py_None, device, &wanted) < 0) {
        return NULL;
    }
    if (steps.ndim != wanted.shape.ndim) {
        PyErr_Format(PyExc_ValueError, "%d steps for %d axes", steps.ndim, wanted.shape.ndim);
        return NULL;
    }
    ga_array *array = NULL;
    if (GA_CALL(ga_positions(&wanted.blueprint, start, steps.extents, &array)) < 0) {
        return NULL;
    }
    return ga_py_wrap(array);
}

PyMethodDef ga_py_creation_functions[] = {
    {"empty", empty, METH_VARARGS,
     "empty($module, shape, dtype, layout, device, /)\n--\n\n"
     "Unset memory. The layout is 'C', 'F' or an array whose order of axes to follow."},
    {"full", full, METH_VARARGS,
     "full($module, shape, value, dtype, layout, device, /)\n--\n\nOne value everywhere, lazily."},
    {"positions", positions, METH_VARARGS,
     "positions($module, shape, start, steps, device, /)\n--\n\n"
     "A lazy int64 array whose element at p is start + sum(p * steps)."},
    {0},
};
