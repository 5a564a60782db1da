/* Single elements as Python numbers: item(), float(x) and their like. */
#include "python/binding.h"

/* The only element of an array, as a NumPy scalar. */
static PyObject *download_scalar(const ga_array *array) {
    ga_scalar value;
    int64_t strides[GA_MAX_DIMS];
    ga_c_strides(array->ndim, array->shape, ga_itemsize(array->dtype), strides);
    if (GA_CALL(ga_download(array, &value, strides)) < 0) {
        return NULL;
    }
    return PyArray_Scalar(&value, ga_py_descriptors[array->dtype], NULL);
}

static PyObject *convert_scalar(const ga_array *array, PyObject *(*conversion)(PyObject *)) {
    PyObject *scalar = download_scalar(array);
    PyObject *result = scalar == NULL ? NULL : conversion(scalar);
    Py_XDECREF(scalar);
    return result;
}

static PyObject *python_number(PyObject *scalar) {
    return PyObject_CallMethod(scalar, "item", NULL);
}

/* An index into `extent` elements, made non-negative; -1 on error. */
static int64_t parse_index(PyObject *object, int64_t extent) {
    if (PyBool_Check(object)) {
        PyErr_SetString(PyExc_TypeError, "item: an integer is required, not a bool");
        return -1;
    }
    Py_ssize_t index = PyNumber_AsSsize_t(object, PyExc_OverflowError);
    if (index == -1 && PyErr_Occurred()) {
        return -1;
    }
    if (index < -extent || index >= extent) {
        PyErr_Format(PyExc_IndexError, "index %zd is out of bounds for size %lld", index,
                     (long long)extent);
        return -1;
    }
    return index < 0 ? index + extent : index;
}

/* The offset of the element that a flat index, or one index for each axis, names. */
static int locate(const ga_array *array, PyObject *indices, int64_t *offset) {
    Py_ssize_t count = PyTuple_GET_SIZE(indices);
    if (count != 1 && count != array->ndim) {
        PyErr_Format(PyExc_ValueError,
                     "incorrect number of indices for array: %zd for %d "
                     "dimensions",
                     count, array->ndim);
        return -1;
    }
    int64_t flat = 0;
    for (Py_ssize_t i = 0; i < count; i++) {
        int64_t extent = count == 1 ? ga_array_size(array) : array->shape[i];
        int64_t index = parse_index(PyTuple_GET_ITEM(indices, i), extent);
        if (index < 0) {
            return -1;
        }
        flat = flat * extent + index;
    }
    *offset = array->offset;
    for (int axis = array->ndim - 1; axis >= 0; axis--) {
        *offset += flat % array->shape[axis] * array->strides[axis];
        flat /= array->shape[axis];
    }
    return 0;
}

static PyObject *item(PyObject *self, PyObject *args) {
    const ga_array *array = ga_py_unwrap(self);
    bool is_packed = PyTuple_GET_SIZE(args) == 1 && PyTuple_Check(PyTuple_GET_ITEM(args, 0));
    PyObject *indices = is_packed ? PyTuple_GET_ITEM(args, 0) : args;
    if (PyTuple_GET_SIZE(indices) == 0) {
        if (ga_array_size(array) != 1) {
            return PyErr_Format(PyExc_ValueError,
                                "can only convert an array of size 1 to a Python "
                                "scalar, not one of size %lld",
                                (long long)ga_array_size(array));
        }
        return convert_scalar(array, python_number);
    }
    ga_region region = ga_array_region(array);
    region.ndim = 0;
    ga_array *element = NULL;
    if (locate(array, indices, &region.offset) < 0 ||
        GA_CALL(ga_view(array, array->dtype, &region, &element)) < 0) {
        return NULL;
    }
    PyObject *number = convert_scalar(element, python_number);
    ga_array_release(element);
    return number;
}

static PyObject *to_number(PyObject *self, PyObject *(*conversion)(PyObject *)) {
    const ga_array *array = ga_py_unwrap(self);
    if (array->ndim != 0) {
        return PyErr_Format(PyExc_TypeError,
                            "only 0-dimensional arrays can be converted to Python "
                            "scalars, not one of shape %s",
                            ga_format_shape(array->ndim, array->shape).text);
    }
    return convert_scalar(array, conversion);
}

/* NumPy's complex scalars drop their imaginary part with a warning. Its arrays refuse. */
static PyObject *to_real_number(PyObject *self, PyObject *(*conversion)(PyObject *)) {
    ga_dtype dtype = ga_py_unwrap(self)->dtype;
    if (ga_is_complex(dtype) && !((ga_py_array *)self)->is_scalar) {
        return PyErr_Format(PyExc_TypeError, "cannot convert a %s array to a real number",
                            ga_dtypes[dtype].name);
    }
    return to_number(self, conversion);
}

static PyObject *to_float(PyObject *self) {
    return to_real_number(self, PyNumber_Float);
}

static PyObject *to_int(PyObject *self) {
    return to_real_number(self, PyNumber_Long);
}

static PyObject *python_complex(PyObject *scalar) {
    return PyObject_CallOneArg((PyObject *)&PyComplex_Type, scalar);
}

static PyObject *to_complex(PyObject *self, PyObject *unused) {
    (void)unused;
    return to_number(self, python_complex);
}

static PyObject *to_index(PyObject *self) {
    const ga_array *array = ga_py_unwrap(self);
    if (array->ndim != 0 || array->dtype == GA_BOOL || ga_is_inexact(array->dtype)) {
        PyErr_SetString(PyExc_TypeError,
                        "only integer scalar arrays can be converted to a scalar index");
        return NULL;
    }
    return convert_scalar(array, PyNumber_Long);
}

static int to_bool(PyObject *self) {
    const ga_array *array = ga_py_unwrap(self);
    if (ga_array_size(array) != 1) {
        PyErr_SetString(PyExc_ValueError,
                        ga_array_size(array) == 0
                            ? "The truth value of an empty array is ambiguous. Use a.size > 0"
                            : "The truth value of an array with more than one element is "
                              "ambiguous. Use a.any() or a.all()");
        return -1;
    }
    PyObject *scalar = download_scalar(array);
    int truth = scalar == NULL ? -1 : PyObject_IsTrue(scalar);
    Py_XDECREF(scalar);
    return truth;
}

/* A library that computes with lazy scalars may use them as keys, as it would NumPy's. */
static Py_hash_t hash(PyObject *self) {
    if (!((ga_py_array *)self)->is_scalar) {
        return PyObject_HashNotImplemented(self);
    }
    PyObject *scalar = download_scalar(ga_py_unwrap(self));
    PyObject *unequal = scalar == NULL ? NULL : PyObject_RichCompare(scalar, scalar, Py_NE);
    Py_hash_t result = -1;
    if (unequal != NULL) {
        /* A NaN hashes by identity, and the host's scalar is a new object each time. */
        result = PyObject_IsTrue(unequal) ? PyBaseObject_Type.tp_hash(self) : PyObject_Hash(scalar);
    }
    Py_XDECREF(unequal);
    Py_XDECREF(scalar);
    return result;
}

static PyObject *format(PyObject *self, PyObject *specification) {
    const ga_array *array = ga_py_unwrap(self);
    if (array->ndim != 0 || !PyUnicode_Check(specification)) {
        return PyObject_CallMethod((PyObject *)&PyBaseObject_Type, "__format__", "OO", self,
                                   specification);
    }
    PyObject *scalar = download_scalar(array);
    PyObject *text = scalar == NULL ? NULL : PyObject_Format(scalar, specification);
    Py_XDECREF(scalar);
    return text;
}

PyMethodDef ga_py_number_methods[] = {
    {"item", item, METH_VARARGS,
     "item($self, /, *args)\n--\n\n"
     "Return one element as a Python number: the only one, the one at a flat index, or\n"
     "the one at an index for each axis."},
    {"__complex__", to_complex, METH_NOARGS,
     "__complex__($self, /)\n--\n\nReturn a 0-d array's value as a Python complex."},
    {"__format__", format, METH_O,
     "__format__($self, format_spec, /)\n--\n\nFormat a 0-d array as its value would be."},
    {0},
};

PyType_Slot ga_py_number_slots[] = {
    {Py_nb_float, to_float}, {Py_nb_int, to_int}, {Py_nb_bool, to_bool},
    {Py_nb_index, to_index}, {Py_tp_hash, hash},  {0, NULL},
};
