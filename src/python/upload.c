/* Onto a device: asarray, to_device, and the conversion of host operands. */
#include "python/scalars.h"

#include "cuda/cuda.h"

/* What asarray is asked for. */
typedef struct {
    PyArray_Descr *dtype; /* one of ga_py_descriptors, or NULL to keep the input's */
    NPY_ORDER order;
    ga_device *device;
    bool is_operand; /* of an op: the user has not asked for the copy */
    bool may_go_on;  /* after the call, if the host's memory is pinned */
} request;

static PyObject *convert(PyObject *object, const request *wanted);

static bool has_order(const ga_array *array, NPY_ORDER order) {
    return (order != NPY_CORDER && order != NPY_FORTRANORDER) || ga_py_is_in_order(array, order);
}

/* ---- NumPy arrays ---- */

/* A dense array in a dtype, without the repeats that zero strides make. It may point into `host`,
 * which the caller keeps alive. */
static PyArrayObject *stage(PyArrayObject *host, PyArray_Descr *dtype) {
    int64_t shape[GA_MAX_DIMS];
    for (int axis = 0; axis < PyArray_NDIM(host); axis++) {
        bool repeats = PyArray_STRIDE(host, axis) == 0 && PyArray_DIM(host, axis) > 1;
        shape[axis] = repeats ? 1 : PyArray_DIM(host, axis);
    }
    Py_INCREF(PyArray_DESCR(host));
    PyArrayObject *distinct = (PyArrayObject *)PyArray_NewFromDescr(
        &PyArray_Type, PyArray_DESCR(host), PyArray_NDIM(host), shape, PyArray_STRIDES(host),
        PyArray_DATA(host), 0, NULL);
    if (distinct == NULL) {
        return NULL;
    }
    ga_region region = ga_py_host_region(distinct);
    if (PyArray_EquivTypes(PyArray_DESCR(host), dtype) && ga_is_dense(&region)) {
        return distinct;
    }
    Py_INCREF(dtype);
    PyArrayObject *staged =
        (PyArrayObject *)PyArray_NewLikeArray(distinct, NPY_KEEPORDER, dtype, 0);
    if (staged != NULL && PyArray_CopyInto(staged, distinct) < 0) {
        Py_CLEAR(staged);
    }
    Py_DECREF(distinct);
    return staged;
}

/* Copies what was staged for `host` into the host's shape and the wanted order, on the device. */
static int rearrange(const ga_array *uploaded, PyArrayObject *host, NPY_ORDER order,
                     ga_array **result) {
    int64_t strides[GA_MAX_DIMS];
    ga_region region = ga_array_region(uploaded);
    for (int axis = 0; axis < region.ndim; axis++) {
        strides[axis] = region.shape[axis] == 1 ? 0 : region.strides[axis];
    }
    region.shape = PyArray_DIMS(host);
    region.strides = strides;
    ga_array *repeated = NULL;
    if (GA_CALL(ga_check_shape(region.ndim, region.shape, region.itemsize)) < 0 ||
        GA_CALL(ga_view(uploaded, uploaded->dtype, &region, &repeated)) < 0) {
        return -1;
    }
    int64_t dense[GA_MAX_DIMS];
    ga_py_copy_strides(&region, order, region.itemsize, dense);
    int status = GA_CALL(ga_copy(repeated, repeated->dtype, dense, result));
    ga_array_release(repeated);
    return status;
}

static PyObject *upload(PyArrayObject *host, const request *wanted) {
    ga_dtype dtype;
    if (ga_py_dtype_of(wanted->dtype != NULL ? wanted->dtype : PyArray_DESCR(host), &dtype) < 0 ||
        ga_py_await_flights(host, false) < 0) {
        return NULL;
    }
    PyArrayObject *staged = stage(host, ga_py_descriptors[dtype]);
    if (staged == NULL) {
        return NULL;
    }
    ga_region region = ga_py_host_region(staged);
    int64_t strides[GA_MAX_DIMS];
    ga_py_copy_strides(&region, NPY_KEEPORDER, region.itemsize, strides);
    ga_blueprint blueprint = {wanted->device, dtype, region.ndim, region.shape, strides};
    ga_array *array = NULL;
    bool flies = wanted->may_go_on && ga_py_can_fly(staged, wanted->device);
    int status =
        GA_CALL((flies ? ga_start_upload : ga_upload)(&blueprint, PyArray_DATA(staged), &array));
    Py_DECREF(staged);
    if (status == 0 && !(ga_same_values(array->ndim, array->shape, PyArray_DIMS(host)) &&
                         has_order(array, wanted->order))) {
        ga_array *uploaded = array;
        status = rearrange(uploaded, host, wanted->order, &array);
        ga_array_release(uploaded);
    }
    ga_py_array *result = status < 0 ? NULL : (ga_py_array *)ga_py_wrap(array);
    if (result != NULL) {
        result->was_swapped = wanted->dtype == NULL && PyArray_ISBYTESWAPPED(host);
    }
    return (PyObject *)result;
}

/* Takes over `host`, which may be NULL after an error. */
static PyObject *upload_temporary(PyObject *host, const request *wanted) {
    PyObject *result = host == NULL ? NULL : upload((PyArrayObject *)host, wanted);
    Py_XDECREF(host);
    return result;
}

PyObject *ga_py_upload_quietly(PyObject *host, ga_device *device) {
    return upload((PyArrayObject *)host,
                  &(request){NULL, NPY_KEEPORDER, device, .is_operand = true});
}

/* ---- Device arrays ---- */

static bool satisfies(const ga_array *array, const request *wanted) {
    return array->device == wanted->device && has_order(array, wanted->order) &&
           (wanted->dtype == NULL || wanted->dtype == ga_py_descriptors[array->dtype]);
}

static PyObject *copy_on_device(PyObject *object, const request *wanted) {
    const ga_array *array = ga_py_unwrap(object);
    ga_dtype dtype = array->dtype;
    if (wanted->dtype != NULL &&
        (ga_py_dtype_of(wanted->dtype, &dtype) < 0 || ga_py_warn_of_cast(array->dtype, dtype) < 0 ||
         ga_py_check_cast_values(object, dtype) < 0)) {
        return NULL;
    }
    ga_region region = ga_array_region(array);
    int64_t strides[GA_MAX_DIMS];
    ga_py_copy_strides(&region, wanted->order, ga_itemsize(dtype), strides);
    ga_array *copy = NULL;
    return GA_CALL(ga_copy(array, dtype, strides, &copy)) < 0 ? NULL : ga_py_wrap(copy);
}

static PyObject *copy_array(PyObject *object, const request *wanted) {
    const ga_array *array = ga_py_unwrap(object);
    if (array->device == wanted->device) {
        return copy_on_device(object, wanted);
    }
    if (!ga_suits_peer_copy(array, wanted->device)) {
        return upload_temporary(ga_py_download(object), wanted);
    }
    ga_array *moved = NULL;
    PyObject *result =
        GA_CALL(ga_cuda_move(array, wanted->device, &moved)) < 0 ? NULL : ga_py_wrap(moved);
    if (result != NULL && !satisfies(moved, wanted)) {
        Py_SETREF(result, copy_on_device(result, wanted));
    }
    return result;
}

/* ---- Nested lists and tuples ---- */

/* A device array as it is, one that shares the memory of another library's GPU array, or None. */
static PyObject *on_any_device(PyObject *object, bool may_copy) {
    if (ga_py_is_array(object)) {
        return Py_NewRef(object);
    }
    if (PyArray_Check(object) || ga_py_is_list_or_tuple(object) || ga_py_is_host_scalar(object)) {
        Py_RETURN_NONE;
    }
    return PyObject_CallMethod((PyObject *)ga_py_array_type, "_from_interface", "(OO)", object,
                               may_copy ? Py_True : Py_False);
}

/* The devices of the first device array found, and of one that is elsewhere. */
typedef struct {
    ga_device *first;
    ga_device *other;
    ga_device *scalars; /* that of a real scalar, which counts only if there is no array */
} devices_found;

static int survey_item(PyObject *object, devices_found *found) {
    /* NumPy is about to read it, to join it with the others. */
    if (PyArray_Check(object) && ga_py_await_flights((PyArrayObject *)object, false) < 0) {
        return -1;
    }
    PyObject *array = on_any_device(object, true);
    if (array == NULL) {
        return -1;
    }
    ga_device *device = ga_py_is_array(array) ? ga_py_unwrap(array)->device : NULL;
    Py_DECREF(array);
    if (device == NULL) {
        return 0;
    }
    if (found->first == NULL) {
        found->first = device;
    } else if (device != found->first) {
        found->other = device;
    }
    return 0;
}

/* Looks through the input for device arrays. */
static int survey(PyObject *object, int depth, devices_found *found) {
    if (PyFloat_CheckExact(object) || PyLong_CheckExact(object)) {
        return 0;
    }
    if (ga_py_is_real_scalar(object)) {
        found->scalars = ((ga_py_scalar *)object)->device;
        return 0;
    }
    if (!ga_py_is_list_or_tuple(object)) {
        return survey_item(object, found);
    }
    if (depth == GA_MAX_DIMS) {
        PyErr_Format(PyExc_ValueError,
                     "a sequence is nested more deeply than the %d dimensions "
                     "that an array can have",
                     GA_MAX_DIMS);
        return -1;
    }
    int status = 0;
    for (Py_ssize_t i = 0; status == 0 && i < PySequence_Fast_GET_SIZE(object); i++) {
        PyObject *item = Py_NewRef(PySequence_Fast_GET_ITEM(object, i));
        status = survey(item, depth + 1, found);
        Py_DECREF(item);
    }
    return status;
}

/* Joins a sequence that holds device arrays, which do not pass through the host. */
static PyObject *stack(PyObject *sequence, const request *wanted) {
    PyObject *parts = PySequence_List(sequence);
    request for_part = {wanted->dtype, NPY_KEEPORDER, wanted->device,
                        .is_operand = wanted->is_operand};
    for (Py_ssize_t i = 0; parts != NULL && i < PyList_GET_SIZE(parts); i++) {
        PyObject *item = PyList_GET_ITEM(parts, i);
        if (ga_py_is_array(item) && satisfies(ga_py_unwrap(item), &for_part)) {
            continue;
        }
        PyObject *part = convert(item, &for_part);
        if (part == NULL || PyList_SetItem(parts, i, part) < 0) {
            Py_CLEAR(parts);
        }
    }
    PyObject *result = parts == NULL ? NULL : ga_py_stack(parts, wanted->order);
    Py_XDECREF(parts);
    return result;
}

/* ---- Any input ---- */

static ga_device *choose_device(const devices_found *found) {
    if (found->other != NULL) {
        PyErr_Format(PyExc_ValueError,
                     "the sequence holds arrays on %s and on %s: choose one with "
                     "device=",
                     found->first->label, found->other->label);
        return NULL;
    }
    ga_device *device = found->first != NULL ? found->first : found->scalars;
    return device != NULL ? device : ga_py_parse_device(NULL);
}

/* With its import changed, a class's `__array__` gives one of our arrays, which NumPy refuses. */
static PyObject *convert_own_result(PyObject *object, const request *wanted) {
    ga_py_error error = ga_py_save_error();
    PyObject *array = PyObject_CallMethod(object, "__array__", NULL);
    if (array == NULL || !ga_py_is_array(array)) {
        Py_XDECREF(array);
        ga_py_restore_error(error);
        return NULL;
    }
    ga_py_drop_error(error);
    Py_SETREF(array, copy_array(array, wanted));
    return array;
}

static PyObject *convert_host_data(PyObject *object, const request *wanted) {
    PyObject *host = NULL;
    if (PyArray_Check(object)) {
        host = Py_NewRef(object);
    } else {
        Py_XINCREF(wanted->dtype);
        host = PyArray_FromAny(object, wanted->dtype, 0, 0, NPY_ARRAY_FORCECAST, NULL);
    }
    if (host == NULL && PyErr_ExceptionMatches(PyExc_ValueError)) {
        return convert_own_result(object, wanted);
    }
    if (host != NULL && ga_py_report_upload(object, host, wanted->is_operand) < 0) {
        Py_CLEAR(host);
    }
    return upload_temporary(host, wanted);
}

static PyObject *convert_array(PyObject *object, const request *wanted) {
    PyObject *array = on_any_device(object, true);
    if (array == NULL ||
        (wanted->is_operand && ga_py_is_array(array) && satisfies(ga_py_unwrap(array), wanted))) {
        return array;
    }
    PyObject *copy =
        ga_py_is_array(array) ? copy_array(array, wanted) : convert_host_data(object, wanted);
    Py_DECREF(array);
    return copy;
}

/* Makes a new array, though an operand may share another library's memory. With no device wanted,
 * it goes where the input's device arrays are. */
static PyObject *convert(PyObject *object, const request *wanted) {
    GA_MAY_PAUSE;
    devices_found found = {0};
    if (survey(object, 0, &found) < 0) {
        return NULL;
    }
    request placed = *wanted;
    if (placed.device == NULL) {
        placed.device = choose_device(&found);
    }
    if (placed.device == NULL) {
        return NULL;
    }
    if (found.first == NULL) {
        return convert_host_data(object, &placed);
    }
    return ga_py_is_list_or_tuple(object) ? stack(object, &placed) : convert_array(object, &placed);
}

PyObject *ga_py_new_array_from(PyObject *object) {
    return convert(object, &(request){.order = NPY_KEEPORDER});
}

PyObject *ga_py_as_array(PyObject *object, PyArray_Descr *dtype, ga_device *device) {
    if (ga_py_is_array(object)) {
        return Py_NewRef(object);
    }
    request wanted = {NULL, NPY_KEEPORDER, device != NULL ? device : ga_py_parse_device(NULL),
                      .is_operand = true};
    ga_dtype ours;
    if (wanted.device == NULL || (dtype != NULL && ga_py_dtype_of(dtype, &ours) < 0)) {
        return NULL;
    }
    if (dtype != NULL) {
        wanted.dtype = ga_py_descriptors[ours];
    }
    return convert(object, &wanted);
}

static int parse_request(PyObject *dtype, PyObject *order, PyObject *device, request *wanted) {
    *wanted = (request){.order = NPY_KEEPORDER};
    if (ga_py_given(dtype)) {
        ga_dtype ours;
        if (ga_py_parse_dtype(dtype, &ours) < 0) {
            return -1;
        }
        wanted->dtype = ga_py_descriptors[ours];
    }
    if (ga_py_parse_order(order, &wanted->order) < 0) {
        return -1;
    }
    if (ga_py_given(device)) {
        wanted->device = ga_py_parse_device(device);
        return wanted->device == NULL ? -1 : 0;
    }
    return 0;
}

int ga_py_parse_copy(PyObject *object, ga_py_copy_mode *mode) {
    *mode = GA_COPY_IF_NEEDED;
    if (!ga_py_given(object)) {
        return 0;
    }
    if (PyUnicode_Check(object)) {
        PyErr_Format(PyExc_ValueError, "copy must be True, False or None, not %R", object);
        return -1;
    }
    int truth = PyObject_IsTrue(object);
    *mode = truth ? GA_COPY_ALWAYS : GA_COPY_NEVER;
    return truth < 0 ? -1 : 0;
}

static PyObject *convert_as_needed(PyObject *object, request wanted, ga_py_copy_mode mode) {
    bool is_true_array = ga_py_is_array(object) && !((ga_py_array *)object)->is_scalar;
    if (is_true_array && wanted.device == NULL) {
        wanted.device = ga_py_unwrap(object)->device;
    }
    if (is_true_array && mode != GA_COPY_ALWAYS && satisfies(ga_py_unwrap(object), &wanted)) {
        return ga_py_strip(object);
    }
    if (mode == GA_COPY_NEVER) {
        return PyErr_Format(PyExc_ValueError,
                            "asarray: unable to avoid a copy, as copy=False "
                            "asks: %s",
                            is_true_array ? "the dtype, order or device must change"
                                          : "the input is not a device array");
    }
    return convert(object, &wanted);
}

static PyObject *asarray(PyObject *module, PyObject *const *args, Py_ssize_t count,
                         PyObject *keywords) {
    (void)module;
    static const char *const names[] = {"x",    "dtype", "order",    "device",
                                        "copy", "like",  "blocking", NULL};
    static const ga_py_signature signature = {"asarray", 1, 3, names};
    PyObject *values[7];
    request wanted;
    ga_py_copy_mode mode;
    if (ga_py_parse(&signature, args, count, keywords, values) < 0 ||
        parse_request(values[1], values[2], values[3], &wanted) < 0 ||
        ga_py_parse_copy(values[4], &mode) < 0 ||
        ga_py_parse_blocking(values[6], &wanted.may_go_on) < 0) {
        return NULL;
    }
    if (wanted.device == NULL && values[5] != NULL && ga_py_is_array(values[5])) {
        wanted.device = ga_py_unwrap(values[5])->device;
    }
    PyObject *array = on_any_device(values[0], mode != GA_COPY_NEVER);
    if (array == NULL) {
        return NULL;
    }
    PyObject *result = convert_as_needed(array == Py_None ? values[0] : array, wanted, mode);
    Py_DECREF(array);
    return result;
}

static PyObject *to_device(PyObject *self, PyObject *args, PyObject *keywords) {
    static char *names[] = {"", "stream", NULL};
    PyObject *device = NULL;
    PyObject *stream = Py_None;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "O|$O:to_device", names, &device, &stream)) {
        return NULL;
    }
    if (stream != Py_None) {
        return PyErr_Format(PyExc_ValueError, "to_device: stream must be None, not %R", stream);
    }
    request wanted = {.order = NPY_KEEPORDER, .device = ga_py_parse_device(device)};
    if (wanted.device == NULL) {
        return NULL;
    }
    if (satisfies(ga_py_unwrap(self), &wanted)) {
        return Py_NewRef(self);
    }
    ga_py_array *moved = (ga_py_array *)copy_array(self, &wanted);
    if (moved != NULL && ((ga_py_array *)self)->is_scalar) {
        moved->is_scalar = true;
        moved->writeable = false;
    }
    return ga_py_inherit((PyObject *)moved, self);
}

PyMethodDef ga_py_upload_functions[] = {
    {"asarray", GA_METHOD(asarray), METH_FASTCALL | METH_KEYWORDS,
     "asarray($module, /, x, dtype=None, order=None, *, device=None, copy=None, like=None, "
     "blocking=True)\n--\n\n"
     "Convert to a device array, as numpy.asarray does.\n\n"
     "Host data is copied at the call, to `device` or else the selected device. A device\n"
     "array stays where it is unless `device` is given, and is returned itself if nothing\n"
     "need change. copy=True always copies; copy=False raises ValueError rather than copy.\n"
     "An object with __cuda_array_interface__ counts as a device array, and is shared.\n"
     "A device array as `like` stands for its device.\n\n"
     "With blocking=False, a copy from gpuarr.empty_pinned's memory goes on beside other\n"
     "work. Leave the host array unchanged until gpuarr.synchronize() or a later event."},
    {NULL, NULL, 0, NULL},
};

PyMethodDef ga_py_upload_methods[] = {
    {"to_device", GA_METHOD(to_device), METH_VARARGS | METH_KEYWORDS,
     "to_device($self, device, /, *, stream=None)\n--\n\n"
     "Return a copy on another device, or the array itself if it is already there."},
    {NULL, NULL, 0, NULL},
};
