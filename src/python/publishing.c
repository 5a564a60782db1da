/* Who gets real scalars, and turning the one kind into the other. */
#include "core/placement.h"
#include "python/scalars.h"

bool ga_py_wants_real_scalars(void) {
    return !ga_py_is_capturing() && ga_py_caller() < GA_DEVICE_LIBRARY;
}

PyObject *ga_py_read_element(const ga_array *array, int64_t offset) {
    const char *address = ga_element_on_host(array, offset, false);
    if (address != NULL) {
        return ga_py_make_scalar(address, array->dtype, array->device);
    }
    ga_region region = {0, ga_itemsize(array->dtype), offset, NULL, NULL};
    ga_array *element = NULL;
    ga_scalar value;
    bool failed = GA_CALL(ga_view(array, array->dtype, &region, &element)) < 0 ||
                  GA_CALL(ga_read_element(element, &value)) < 0;
    ga_array_release(element);
    return failed ? NULL : ga_py_make_scalar(&value, array->dtype, array->device);
}

static PyObject *real_scalar(PyObject *Py_UNUSED(module), PyObject *object) {
    if (!ga_py_is_lazy_scalar(object) || ga_py_is_capturing()) {
        return Py_NewRef(object);
    }
    const ga_array *array = ga_py_unwrap(object);
    ga_scalar value;
    const void *address = ga_element_on_host(array, array->offset, false);
    if (address == NULL && GA_CALL(ga_download(array, &value, array->strides)) < 0) {
        return NULL;
    }
    return ga_py_make_scalar(address != NULL ? address : &value, array->dtype, array->device);
}

PyObject *ga_py_make_lazy(PyObject *scalar, ga_device *device) {
    PyObject *array = ga_py_as_array(scalar, NULL, device);
    if (array != NULL) {
        ((ga_py_array *)array)->is_scalar = true;
        ((ga_py_array *)array)->writeable = false;
    }
    return array;
}

static PyObject *lazy_scalar(PyObject *Py_UNUSED(module), PyObject *object) {
    return ga_py_is_real_scalar(object) ? ga_py_make_lazy(object, ((ga_py_scalar *)object)->device)
                                        : Py_NewRef(object);
}

static bool has_lazy_scalar(PyObject *object) {
    bool found = ga_py_is_lazy_scalar(object);
    for (Py_ssize_t i = 0; PyTuple_Check(object) && i < PyTuple_GET_SIZE(object); i++) {
        found = found || ga_py_is_lazy_scalar(PyTuple_GET_ITEM(object, i));
    }
    return found;
}

/* A type's tp_alloc would not do: since Python 3.14 it leaves a tuple with a cached hash of 0. */
PyObject *ga_py_retype_tuple(PyObject *tuple, PyTypeObject *type) {
    if (tuple == NULL || Py_IS_TYPE(tuple, type)) {
        return tuple;
    }
    PyObject *args = PyTuple_Pack(1, tuple);
    Py_SETREF(tuple, args == NULL ? NULL : PyTuple_Type.tp_new(type, args, NULL));
    Py_XDECREF(args);
    return tuple;
}

/* A tuple of the same type, which may be a named one. */
static PyObject *with_real_scalars(PyObject *tuple) {
    PyObject *result = PyTuple_New(PyTuple_GET_SIZE(tuple));
    for (Py_ssize_t i = 0; result != NULL && i < PyTuple_GET_SIZE(tuple); i++) {
        PyObject *item = real_scalar(NULL, PyTuple_GET_ITEM(tuple, i));
        PyTuple_SET_ITEM(result, i, item);
        if (item == NULL) {
            Py_CLEAR(result);
        }
    }
    return ga_py_retype_tuple(result, Py_TYPE(tuple));
}

static bool is_temporary(PyObject *operand, int holders) {
    return holders == 1 ? ga_py_is_temporary(operand)
                        : Py_REFCNT(operand) <= holders && ((ga_py_array *)operand)->base == NULL;
}

static void mark(PyObject *const *operands, Py_ssize_t count, int holders, bool is_marked) {
    for (Py_ssize_t i = 0; i < count; i++) {
        if (operands[i] != NULL && ga_py_is_array(operands[i])) {
            ga_mark_temporary(ga_py_peek(operands[i]),
                              is_marked && is_temporary(operands[i], holders));
        }
    }
}

PyObject *ga_py_publish_call(PyObject *result, PyObject *const *operands, Py_ssize_t count,
                             int holders) {
    if (result != NULL && has_lazy_scalar(result) && ga_py_wants_real_scalars()) {
        mark(operands, count, holders, true);
        Py_SETREF(result,
                  PyTuple_Check(result) ? with_real_scalars(result) : real_scalar(NULL, result));
        mark(operands, count, holders, false);
    }
    return result;
}

PyObject *ga_py_publish(PyObject *result) {
    return ga_py_publish_call(result, NULL, 0, 1);
}

PyMethodDef ga_py_publishing_functions[] = {
    {"real_scalar", real_scalar, METH_O,
     "real_scalar($module, x, /)\n--\n\nA lazy scalar as a real one; anything else as it is."},
    {"lazy_scalar", lazy_scalar, METH_O,
     "lazy_scalar($module, x, /)\n--\n\nA real scalar as a lazy one; anything else as it is."},
    {0},
};
