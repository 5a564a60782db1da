/* Back to the host: NumPy arrays, lists, bytes and Python numbers. */
#include "python/binding.h"

static PyObject *download_dense(const ga_array *array, const int64_t *strides) {
    PyArray_Descr *dtype = ga_py_descriptors[array->dtype];
    Py_INCREF(dtype);
    PyObject *host = PyArray_NewFromDescr(&PyArray_Type, dtype, array->ndim, array->shape, strides,
                                          NULL, 0, NULL);
    if (host != NULL &&
        GA_CALL(ga_download(array, PyArray_DATA((PyArrayObject *)host), strides)) < 0) {
        Py_CLEAR(host);
    }
    return host;
}

PyObject *ga_py_download_in_order(PyObject *self, NPY_ORDER order) {
    ga_region region = ga_array_region(ga_py_unwrap(self));
    int64_t strides[GA_MAX_DIMS];
    ga_py_copy_strides(&region, order, region.itemsize, strides);
    return download_dense(ga_py_unwrap(self), strides);
}

PyObject *ga_py_download(PyObject *self) {
    return ga_py_download_in_order(self, NPY_KEEPORDER);
}

static int check_out(PyObject *out, const ga_region *source, PyArray_Descr *dtype,
                     NPY_CASTING rule) {
    if (!PyArray_Check(out)) {
        PyErr_Format(PyExc_TypeError, "out must be a NumPy array, not %s", Py_TYPE(out)->tp_name);
        return -1;
    }
    PyArrayObject *host = (PyArrayObject *)out;
    if (PyArray_NDIM(host) != source->ndim ||
        !ga_same_values(source->ndim, PyArray_DIMS(host), source->shape)) {
        PyErr_Format(PyExc_ValueError, "out has shape %s, but the array has shape %s",
                     ga_format_shape(PyArray_NDIM(host), PyArray_DIMS(host)).text,
                     ga_format_shape(source->ndim, source->shape).text);
        return -1;
    }
    if (!PyArray_CanCastTypeTo(dtype, PyArray_DESCR(host), rule)) {
        PyErr_Format(PyExc_TypeError, "cannot cast from %R to out's %R under the casting rule",
                     dtype, PyArray_DESCR(host));
        return -1;
    }
    return PyArray_FailUnlessWriteable(host, "out");
}

int ga_py_download_into(PyObject *self, PyObject *out, NPY_CASTING rule) {
    const ga_array *array = ga_py_unwrap(self);
    ga_region source = ga_array_region(array);
    PyArray_Descr *dtype = ga_py_descriptors[array->dtype];
    if (check_out(out, &source, dtype, rule) < 0) {
        return -1;
    }
    PyArrayObject *host = (PyArrayObject *)out;
    ga_region region = ga_py_host_region(host);
    if (PyArray_EquivTypes(dtype, PyArray_DESCR(host)) && ga_is_dense(&region)) {
        int64_t strides[GA_MAX_DIMS];
        ga_py_copy_strides(&region, NPY_KEEPORDER, region.itemsize, strides);
        return GA_CALL(ga_download(array, PyArray_DATA(host), strides));
    }
    PyObject *values = ga_py_download(self);
    int status = values == NULL ? -1 : PyArray_CopyInto(host, (PyArrayObject *)values);
    Py_XDECREF(values);
    return status;
}

static PyObject *copy_host_input(PyObject *object, PyObject *out) {
    if (ga_py_refuse_mask(object) < 0) {
        return NULL;
    }
    if (!ga_py_given(out)) {
        return PyArray_FromAny(object, NULL, 0, 0, NPY_ARRAY_ENSURECOPY | NPY_ARRAY_ENSUREARRAY,
                               NULL);
    }
    PyArrayObject *host = (PyArrayObject *)PyArray_FromAny(object, NULL, 0, 0, 0, NULL);
    if (host == NULL) {
        return NULL;
    }
    ga_region region = ga_py_host_region(host);
    bool copied = check_out(out, &region, PyArray_DESCR(host), NPY_SAME_KIND_CASTING) == 0 &&
                  PyArray_CopyInto((PyArrayObject *)out, host) == 0;
    Py_DECREF(host);
    return copied ? Py_NewRef(out) : NULL;
}

static PyObject *to_numpy(PyObject *object, PyObject *out) {
    if (!ga_py_is_array(object)) {
        return copy_host_input(object, out);
    }
    if (ga_py_is_capturing()) {
        return ga_py_call_hook("download_later", "(OO)", object, out == NULL ? Py_None : out);
    }
    if (!ga_py_given(out)) {
        return ga_py_download(object);
    }
    return ga_py_download_into(object, out, NPY_SAME_KIND_CASTING) < 0 ? NULL : Py_NewRef(out);
}

static PyObject *asnumpy(PyObject *module, PyObject *const *args, Py_ssize_t count,
                         PyObject *keywords) {
    (void)module;
    static const char *const names[] = {"x", "out", NULL};
    static const ga_py_signature signature = {"asnumpy", 1, 2, names};
    PyObject *values[2];
    if (ga_py_parse(&signature, args, count, keywords, values) < 0) {
        return NULL;
    }
    return to_numpy(values[0], values[1]);
}

static PyObject *get(PyObject *self, PyObject *const *args, Py_ssize_t count, PyObject *keywords) {
    static const char *const names[] = {"out", NULL};
    static const ga_py_signature signature = {"get", 0, 1, names};
    PyObject *out;
    return ga_py_parse(&signature, args, count, keywords, &out) < 0 ? NULL : to_numpy(self, out);
}

static PyObject *as_numpy_array(PyObject *self, PyObject *const *args, Py_ssize_t count,
                                PyObject *keywords) {
    static const char *const names[] = {"dtype", "copy", NULL};
    static const ga_py_signature signature = {"__array__", 0, 2, names};
    PyObject *values[2];
    ga_py_copy_mode mode;
    if (ga_py_raise_swallowed(self) < 0 ||
        ga_py_parse(&signature, args, count, keywords, values) < 0 ||
        ga_py_parse_copy(values[1], &mode) < 0) {
        return NULL;
    }
    if (mode == GA_COPY_NEVER) {
        return PyErr_Format(PyExc_ValueError,
                            "unable to avoid a copy, as copy=False asks: the "
                            "array is on device %s",
                            ga_py_unwrap(self)->device->label);
    }
    PyArray_Descr *dtype = NULL;
    if (ga_py_report_download(self) < 0 ||
        (ga_py_given(values[0]) && !PyArray_DescrConverter(values[0], &dtype))) {
        return NULL;
    }
    PyObject *host = ga_py_download(self);
    if (host == NULL || dtype == NULL) {
        Py_XDECREF(dtype);
        return host;
    }
    PyObject *cast = PyArray_FromAny(host, dtype, 0, 0, NPY_ARRAY_FORCECAST, NULL);
    Py_DECREF(host);
    return cast;
}

static PyObject *tolist(PyObject *self, PyObject *unused) {
    (void)unused;
    PyObject *host = ga_py_download(self);
    PyObject *list = host == NULL ? NULL : PyArray_ToList((PyArrayObject *)host);
    Py_XDECREF(host);
    return list;
}

static PyObject *tobytes(PyObject *self, PyObject *const *args, Py_ssize_t count,
                         PyObject *keywords) {
    static const char *const names[] = {"order", NULL};
    static const ga_py_signature signature = {"tobytes", 0, 1, names};
    PyObject *given;
    NPY_ORDER order = NPY_CORDER;
    if (ga_py_parse(&signature, args, count, keywords, &given) < 0 ||
        ga_py_parse_order(given, &order) < 0) {
        return NULL;
    }
    const ga_array *array = ga_py_unwrap(self);
    ga_region region = ga_array_region(array);
    int64_t strides[GA_MAX_DIMS];
    /* NumPy's tobytes takes "K" to mean "C". */
    ga_py_copy_strides(&region, order == NPY_KEEPORDER ? NPY_CORDER : order, region.itemsize,
                       strides);
    PyObject *bytes = PyBytes_FromStringAndSize(NULL, ga_array_size(array) * region.itemsize);
    if (bytes != NULL && GA_CALL(ga_download(array, PyBytes_AS_STRING(bytes), strides)) < 0) {
        Py_CLEAR(bytes);
    }
    return bytes;
}

/* ---- Single elements ---- */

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

static Py_hash_t hash(PyObject *self) {
    if (!((ga_py_array *)self)->is_scalar) {
        return PyObject_HashNotImplemented(self);
    }
    PyObject *scalar = download_scalar(ga_py_unwrap(self));
    PyObject *unequal = scalar == NULL ? NULL : PyObject_RichCompare(scalar, scalar, Py_NE);
    int is_nan = unequal == NULL ? -1 : PyObject_IsTrue(unequal);
    Py_hash_t result = -1;
    if (is_nan >= 0) {
        /* A NaN hashes by identity, and the host scalar is a new object each time. */
        result = is_nan ? PyBaseObject_Type.tp_hash(self) : PyObject_Hash(scalar);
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

PyMethodDef ga_py_download_functions[] = {
    {"asnumpy", GA_METHOD(asnumpy), METH_FASTCALL | METH_KEYWORDS,
     "asnumpy($module, /, x, out=None)\n--\n\n"
     "Return a writable NumPy copy of a device array, or of host data.\n\n"
     "`out` is a NumPy array of the same shape to copy into, with same_kind casting."},
    {NULL, NULL, 0, NULL},
};

PyMethodDef ga_py_download_methods[] = {
    {"get", GA_METHOD(get), METH_FASTCALL | METH_KEYWORDS,
     "get($self, /, out=None)\n--\n\nReturn a writable NumPy copy, as gpuarr.asnumpy does."},
    {"item", item, METH_VARARGS,
     "item($self, /, *args)\n--\n\n"
     "Return one element as a Python number: the only one, the one at a flat index, or\n"
     "the one at an index for each axis."},
    {"tolist", tolist, METH_NOARGS,
     "tolist($self, /)\n--\n\nReturn the elements as nested lists of Python numbers."},
    {"tobytes", GA_METHOD(tobytes), METH_FASTCALL | METH_KEYWORDS,
     "tobytes($self, /, order='C')\n--\n\nReturn the elements' bytes, in C or Fortran order."},
    {"__array__", GA_METHOD(as_numpy_array), METH_FASTCALL | METH_KEYWORDS,
     "__array__($self, /, dtype=None, copy=None)\n--\n\n"
     "Return a NumPy copy. copy=False raises ValueError."},
    {"__complex__", to_complex, METH_NOARGS,
     "__complex__($self, /)\n--\n\nReturn a 0-d array's value as a Python complex."},
    {"__format__", format, METH_O,
     "__format__($self, format_spec, /)\n--\n\nFormat a 0-d array as its value would be."},
    {NULL, NULL, 0, NULL},
};

PyType_Slot ga_py_download_slots[] = {
    {Py_nb_float, to_float}, {Py_nb_int, to_int}, {Py_nb_bool, to_bool},
    {Py_nb_index, to_index}, {Py_tp_hash, hash},  {0, NULL},
};
