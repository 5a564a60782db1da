/* Writing Python values into arrays. */
#include "python/scalars.h"

/* A wrong guess costs only a recomputation, so a reference count is evidence enough. */
bool ga_py_is_temporary(PyObject *self) {
    PyObject *base = ((ga_py_array *)self)->base;
#if PY_VERSION_HEX >= 0x030e0000
    bool is_last = PyUnstable_Object_IsUniqueReferencedTemporary(self);
#else
    bool is_last = Py_REFCNT(self) == 1;
#endif
    return is_last && (base == NULL || Py_REFCNT(base) == 1);
}

bool ga_py_is_host_scalar(PyObject *object) {
    return PyFloat_CheckExact(object) || PyLong_CheckExact(object) || PyBool_Check(object) ||
           ga_py_is_real_scalar(object) || PyComplex_CheckExact(object) ||
           PyArray_IsScalar(object, Generic) ||
           (PyArray_CheckExact(object) && PyArray_NDIM((PyArrayObject *)object) == 0);
}

static int assign_array(const ga_array *destination, PyObject *value, bool temporary) {
    const ga_array *array = ga_py_unwrap(value);
    if (ga_py_check_device(value, destination->device) < 0 ||
        ga_py_warn_of_cast(array->dtype, destination->dtype) < 0) {
        return -1;
    }
    /* Unlike an operand, an assigned value may have extra leading axes of extent 1. */
    ga_region region = ga_array_region(array);
    while (region.ndim > destination->ndim && region.shape[0] == 1) {
        region.ndim--;
        region.shape++;
        region.strides++;
    }
    ga_array *trimmed = NULL;
    if (region.ndim < array->ndim && GA_CALL(ga_view(array, array->dtype, &region, &trimmed)) < 0) {
        return -1;
    }
    ga_operand source = {trimmed ? trimmed : array, destination->dtype, .temporary = temporary};
    int status = GA_CALL(ga_assign(destination, &source));
    ga_array_release(trimmed);
    return status;
}

int ga_py_assign(const ga_array *destination, PyObject *value) {
    if (ga_py_is_array(value)) {
        return assign_array(destination, value, ga_py_is_temporary(value));
    }
    if (ga_py_is_host_scalar(value)) {
        ga_operand source = {.dtype = destination->dtype};
        if (ga_py_pack_scalar(value, source.dtype, &source.scalar) < 0) {
            return -1;
        }
        return GA_CALL(ga_assign(destination, &source));
    }
    PyObject *uploaded =
        ga_py_as_array(value, ga_py_descriptors[destination->dtype], destination->device);
    int status = uploaded == NULL ? -1 : assign_array(destination, uploaded, true);
    Py_XDECREF(uploaded);
    return status;
}

static int copy_to_out(PyObject *result, PyObject *out, NPY_CASTING rule) {
    if (!ga_py_is_array(out)) {
        return ga_py_download_into(result, out, rule);
    }
    const ga_array *source = ga_py_unwrap(result);
    const ga_array *destination = ga_py_unwrap(out);
    if (source->ndim != destination->ndim ||
        !ga_same_values(source->ndim, source->shape, destination->shape)) {
        PyErr_Format(PyExc_ValueError, "the output has shape %s, but the result has shape %s",
                     ga_format_shape(destination->ndim, destination->shape).text,
                     ga_format_shape(source->ndim, source->shape).text);
        return -1;
    }
    if (ga_py_check_writeable(out) < 0 ||
        ga_py_check_cast(source->dtype, destination->dtype, rule) < 0) {
        return -1;
    }
    return assign_array(destination, result, true);
}

PyObject *ga_py_deliver(PyObject *result, PyObject *out, NPY_CASTING rule) {
    if (result == NULL || !ga_py_given(out)) {
        return result;
    }
    int status = copy_to_out(result, out, rule);
    Py_DECREF(result);
    return status < 0 ? NULL : Py_NewRef(out);
}
