/* Back to the host: NumPy arrays, lists and bytes. */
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

/* Callers combine an array's strides with its export's address, so the two must agree. */
PyObject *ga_py_snapshot(PyObject *self) {
    const ga_array *array = ga_py_unwrap(self);
    ga_region region = ga_array_region(array);
    bool is_plain = ga_array_size(array) == 0 || ga_is_dense(&region) || ga_py_is_capturing();
    PyObject *host = is_plain ? ga_py_download(self) : ga_py_call_hook("copy_view", "(O)", self);
    if (host != NULL) {
        /* They differ at most where they are never used. */
        for (int axis = 0; axis < array->ndim; axis++) {
            PyArray_STRIDES((PyArrayObject *)host)[axis] = array->strides[axis];
        }
        PyArray_CLEARFLAGS((PyArrayObject *)host, NPY_ARRAY_WRITEABLE);
    }
    return host;
}

PyObject *ga_py_export(PyObject *self) {
    return ga_py_is_library_calling() ? ga_py_alias(self) : ga_py_snapshot(self);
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

static int download_into(PyObject *self, PyObject *out, NPY_CASTING rule, bool may_go_on) {
    const ga_array *array = ga_py_unwrap(self);
    ga_region source = ga_array_region(array);
    PyArray_Descr *dtype = ga_py_descriptors[array->dtype];
    if (check_out(out, &source, dtype, rule) < 0 ||
        ga_py_await_flights((PyArrayObject *)out, true) < 0) {
        return -1;
    }
    PyArrayObject *host = (PyArrayObject *)out;
    ga_region region = ga_py_host_region(host);
    if (PyArray_EquivTypes(dtype, PyArray_DESCR(host)) && ga_is_dense(&region)) {
        int64_t strides[GA_MAX_DIMS];
        ga_py_copy_strides(&region, NPY_KEEPORDER, region.itemsize, strides);
        bool flies = may_go_on && ga_py_can_fly(host, array->device);
        return GA_CALL(
            (flies ? ga_start_download : ga_download)(array, PyArray_DATA(host), strides));
    }
    PyObject *values = ga_py_download(self);
    int status = values == NULL ? -1 : PyArray_CopyInto(host, (PyArrayObject *)values);
    Py_XDECREF(values);
    return status;
}

int ga_py_download_into(PyObject *self, PyObject *out, NPY_CASTING rule) {
    return download_into(self, out, rule, false);
}

static PyObject *copy_host_input(PyObject *object, PyObject *out) {
    if (PyArray_Check(object) && ga_py_await_flights((PyArrayObject *)object, false) < 0) {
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
                  ga_py_await_flights((PyArrayObject *)out, true) == 0 &&
                  PyArray_CopyInto((PyArrayObject *)out, host) == 0;
    Py_DECREF(host);
    return copied ? Py_NewRef(out) : NULL;
}

static PyObject *to_numpy(PyObject *object, PyObject *out, PyObject *blocking) {
    bool may_go_on = false;
    if (ga_py_parse_blocking(blocking, &may_go_on) < 0) {
        return NULL;
    }
    if (!ga_py_is_array(object)) {
        return copy_host_input(object, out);
    }
    if (ga_py_is_capturing()) {
        return ga_py_call_hook("download_later", "(OO)", object, out == NULL ? Py_None : out);
    }
    if (!ga_py_given(out)) {
        return ga_py_download(object);
    }
    return download_into(object, out, NPY_SAME_KIND_CASTING, may_go_on) < 0 ? NULL : Py_NewRef(out);
}

static PyObject *asnumpy(PyObject *module, PyObject *const *args, Py_ssize_t count,
                         PyObject *keywords) {
    (void)module;
    static const char *const names[] = {"x", "out", "blocking", NULL};
    static const ga_py_signature signature = {"asnumpy", 1, 2, names};
    PyObject *values[3];
    if (ga_py_parse(&signature, args, count, keywords, values) < 0) {
        return NULL;
    }
    return to_numpy(values[0], values[1], values[2]);
}

static PyObject *get(PyObject *self, PyObject *const *args, Py_ssize_t count, PyObject *keywords) {
    static const char *const names[] = {"out", "blocking", NULL};
    static const ga_py_signature signature = {"get", 0, 1, names};
    PyObject *values[2];
    if (ga_py_parse(&signature, args, count, keywords, values) < 0) {
        return NULL;
    }
    return to_numpy(self, values[0], values[1]);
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
    bool is_own_copy =
        mode == GA_COPY_ALWAYS ||
        (dtype != NULL && !PyArray_EquivTypes(dtype, ga_py_descriptors[ga_py_unwrap(self)->dtype]));
    PyObject *host = is_own_copy ? ga_py_download(self) : ga_py_export(self);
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
        ga_py_parse_order(given, &order) < 0 || ga_py_check_byte_order(self) < 0) {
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

PyMethodDef ga_py_download_functions[] = {
    {"asnumpy", GA_METHOD(asnumpy), METH_FASTCALL | METH_KEYWORDS,
     "asnumpy($module, /, x, out=None, *, blocking=True)\n--\n\n"
     "Return a writable NumPy copy of a device array, or of host data.\n\n"
     "`out` is a NumPy array of the same shape to copy into, with same_kind casting.\n"
     "With blocking=False and an `out` from gpuarr.empty_pinned, the copy goes on beside other\n"
     "work. Do not touch `out` until gpuarr.synchronize() or a later event."},
    {NULL, NULL, 0, NULL},
};

PyMethodDef ga_py_download_methods[] = {
    {"get", GA_METHOD(get), METH_FASTCALL | METH_KEYWORDS,
     "get($self, /, out=None, *, blocking=True)\n--\n\n"
     "Return a writable NumPy copy, as gpuarr.asnumpy does."},
    {"tolist", tolist, METH_NOARGS,
     "tolist($self, /)\n--\n\nReturn the elements as nested lists of Python numbers."},
    {"tobytes", GA_METHOD(tobytes), METH_FASTCALL | METH_KEYWORDS,
     "tobytes($self, /, order='C')\n--\n\nReturn the elements' bytes, in C or Fortran order."},
    {"__array__", GA_METHOD(as_numpy_array), METH_FASTCALL | METH_KEYWORDS,
     "__array__($self, /, dtype=None, copy=None)\n--\n\n"
     "Return a NumPy copy, which is read-only unless `copy` or `dtype` asks for one."},
    {NULL, NULL, 0, NULL},
};
