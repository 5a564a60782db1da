/* Reading the arguments of calls. */
#include "python/binding.h"

static int place_keyword(const ga_py_signature *signature, PyObject *keyword, PyObject *value,
                         PyObject **values) {
    for (int i = 0; signature->names[i] != NULL; i++) {
        if (PyUnicode_CompareWithASCIIString(keyword, signature->names[i]) != 0) {
            continue;
        }
        if (values[i] != NULL) {
            PyErr_Format(PyExc_TypeError, "%s() got multiple values for argument '%U'",
                         signature->function, keyword);
            return -1;
        }
        values[i] = value;
        return 0;
    }
    PyErr_Format(PyExc_TypeError, "%s() got an unexpected keyword argument '%U'",
                 signature->function, keyword);
    return -1;
}

int ga_py_parse(const ga_py_signature *signature, PyObject *const *args, Py_ssize_t count,
                PyObject *keywords, PyObject **values) {
    if (count > signature->positional) {
        PyErr_Format(PyExc_TypeError, "%s() takes at most %d positional arguments (%zd given)",
                     signature->function, signature->positional, count);
        return -1;
    }
    for (int i = 0; signature->names[i] != NULL; i++) {
        values[i] = i < count ? args[i] : NULL;
    }
    for (Py_ssize_t i = 0; keywords != NULL && i < PyTuple_GET_SIZE(keywords); i++) {
        if (place_keyword(signature, PyTuple_GET_ITEM(keywords, i), args[count + i], values) < 0) {
            return -1;
        }
    }
    for (int i = 0; i < signature->required; i++) {
        if (values[i] == NULL) {
            PyErr_Format(PyExc_TypeError, "%s() missing required argument '%s'",
                         signature->function, signature->names[i]);
            return -1;
        }
    }
    return 0;
}

int ga_py_parse_shape(PyObject *object, ga_shape *shape) {
    GA_MAY_PAUSE;
    /* NumPy would take any of our arrays for a sequence. */
    bool is_one_integer = ga_py_is_array(object) && ga_py_unwrap(object)->ndim == 0;
    PyObject *plain = is_one_integer ? PyNumber_Index(object) : Py_NewRef(object);
    if (plain == Py_None) {
        PyErr_SetString(PyExc_TypeError, "a shape is an integer or a sequence of them, not None");
        Py_CLEAR(plain);
    }
    PyArray_Dims dims = {NULL, 0};
    int converted = plain != NULL && PyArray_IntpConverter(plain, &dims);
    Py_XDECREF(plain);
    if (!converted) {
        return -1;
    }
    shape->ndim = dims.len;
    for (int axis = 0; axis < dims.len; axis++) {
        shape->extents[axis] = dims.ptr[axis];
    }
    PyDimMem_FREE(dims.ptr);
    return 0;
}

static int raise_axis_error(Py_ssize_t axis, int ndim) {
    PyObject *module = PyImport_ImportModule("numpy.exceptions");
    PyObject *error = module ? PyObject_CallMethod(module, "AxisError", "ni", axis, ndim) : NULL;
    if (error != NULL) {
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    }
    Py_XDECREF(error);
    Py_XDECREF(module);
    return -1;
}

int ga_py_normalize_axis(Py_ssize_t value, int ndim, int *axis) {
    if (value < -ndim || value >= ndim) {
        return raise_axis_error(value, ndim);
    }
    *axis = (int)(value < 0 ? value + ndim : value);
    return 0;
}

int ga_py_parse_axis(PyObject *object, int ndim, int *axis) {
    GA_MAY_PAUSE;
    if (PyBool_Check(object)) {
        PyErr_SetString(PyExc_TypeError, "an integer is required for the axis, not a bool");
        return -1;
    }
    Py_ssize_t value = PyNumber_AsSsize_t(object, PyExc_OverflowError);
    return value == -1 && PyErr_Occurred() ? -1 : ga_py_normalize_axis(value, ndim, axis);
}

int ga_py_parse_order(PyObject *object, NPY_ORDER *order) {
    return !ga_py_given(object) || PyArray_OrderConverter(object, order) ? 0 : -1;
}

PyObject *ga_py_integer_tuple(int count, const int64_t *values) {
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple != NULL && i < count; i++) {
        PyObject *item = PyLong_FromLongLong(values[i]);
        if (item == NULL) {
            Py_CLEAR(tuple);
        } else {
            PyTuple_SET_ITEM(tuple, i, item);
        }
    }
    return tuple;
}

PyObject *ga_py_pack_arguments(PyObject *const *args, Py_ssize_t count, PyObject *keywords) {
    Py_ssize_t total = count + (keywords == NULL ? 0 : PyTuple_GET_SIZE(keywords));
    PyObject *values = PyTuple_New(total);
    for (Py_ssize_t i = 0; values != NULL && i < total; i++) {
        PyTuple_SET_ITEM(values, i, Py_NewRef(args[i]));
    }
    return values;
}
