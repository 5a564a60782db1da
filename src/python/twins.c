/* Small calls of composed functions, and small index arrays, which NumPy's or SciPy's own function
 * (the *twin*) serves from host copies. Whatever it refuses goes our usual way, and so raises our
 * errors. */
#include "core/placement.h"
#include "python/scalars.h"

#define MAX_ARGUMENTS 8

/* A composed function costs a few launches, and the Python that makes them. */
#define COMPOSED_TIME (6 * GA_LAUNCH_TIME)

typedef struct {
    const ga_py_twin *twin;
    PyObject *const *args;
    Py_ssize_t count;
    PyObject *keywords;
    ga_placement work;
    double total; /* of the sizes of the arrays and lists met */
    double product;
    int host_arrays;
    ga_device *scalars_device; /* of the first of our scalars met, or NULL */
    PyObject *result;
} twin_call;

static bool is_parameter(PyObject *value) {
    return value == Py_None || value == Py_Ellipsis || PyUnicode_CheckExact(value) ||
           PyType_Check(value) || PyArray_DescrCheck(value) || PySlice_Check(value) ||
           (ga_py_is_host_scalar(value) && !PyArray_Check(value));
}

static void note_size(twin_call *call, int64_t size) {
    call->total += (double)size;
    call->product *= (double)size;
}

/* Such as a library has returned. GPUARR_TRANSFERS must hear of it, which takes the usual way. */
static bool is_host_operand(PyObject *value) {
    if (!PyArray_CheckExact(value) || ga_py_watches_transfers()) {
        return false;
    }
    PyArrayObject *host = (PyArrayObject *)value;
    int type = PyArray_TYPE(host);
    return PyTypeNum_ISNUMBER(type) && type != NPY_LONGDOUBLE && type != NPY_CLONGDOUBLE &&
           PyArray_ISNOTSWAPPED(host) && PyArray_NDIM(host) > 0 && PyArray_SIZE(host) > 0;
}

/* False for what the twin must not be given. */
static bool gather(twin_call *call, PyObject *value, int depth) {
    ga_placement *work = &call->work;
    if (ga_py_is_array(value)) {
        const ga_array *array = ga_py_unwrap(value);
        if (work->count == GA_MAX_PLACED || ga_array_size(array) == 0 ||
            (work->count > 0 && array->device != work->device)) {
            return false;
        }
        work->device = array->device;
        work->arrays[work->count++] = array;
        note_size(call, ga_array_size(array));
        return true;
    }
    if (is_host_operand(value)) {
        call->host_arrays++;
        note_size(call, PyArray_SIZE((PyArrayObject *)value));
        return true;
    }
    if (!ga_py_is_exact_list_or_tuple(value)) {
        if (call->scalars_device == NULL && ga_py_is_real_scalar(value)) {
            call->scalars_device = ((ga_py_scalar *)value)->device;
        }
        return is_parameter(value);
    }
    Py_ssize_t length = PySequence_Fast_GET_SIZE(value);
    bool suits = depth < 2 && length <= ga_budgets.small_size;
    int arrays_before = work->count + call->host_arrays;
    for (Py_ssize_t i = 0; suits && i < length; i++) {
        suits = gather(call, PySequence_Fast_GET_ITEM(value, i), depth + 1);
    }
    bool has_arrays = work->count + call->host_arrays > arrays_before;
    if (!has_arrays && (depth > 0 || PyList_CheckExact(value))) {
        note_size(call, length);
    }
    return suits;
}

static PyObject *map_items(PyObject *sequence, PyTypeObject *type, const twin_call *call,
                           PyObject *(*convert)(PyObject *, const twin_call *)) {
    Py_ssize_t length = PySequence_Fast_GET_SIZE(sequence);
    PyObject *result = type == &PyList_Type ? PyList_New(length) : PyTuple_New(length);
    for (Py_ssize_t i = 0; result != NULL && i < length; i++) {
        PyObject *item = convert(PySequence_Fast_GET_ITEM(sequence, i), call);
        PySequence_Fast_ITEMS(result)[i] = item;
        if (item == NULL) {
            Py_CLEAR(result);
        }
    }
    return type == &PyList_Type ? result : ga_py_retype_tuple(result, type);
}

/* Views are read-only, which is what turns `out=` and its like away. */
static PyObject *for_numpy(PyObject *value, const twin_call *call) {
    if (PyArray_CheckExact(value)) {
        PyObject *view = PyArray_View((PyArrayObject *)value, NULL, NULL);
        if (view != NULL) {
            PyArray_CLEARFLAGS((PyArrayObject *)view, NPY_ARRAY_WRITEABLE);
        }
        return view;
    }
    if (!ga_py_is_array(value)) {
        return ga_py_is_exact_list_or_tuple(value)
                   ? map_items(value, Py_TYPE(value), call, for_numpy)
                   : ga_py_plain(value);
    }
    const ga_array *array = ga_py_unwrap(value);
    for (int i = 0; i < call->work.count; i++) {
        if (array == call->work.arrays[i]) {
            return ga_py_host_view(array, ga_host_address(array),
                                   array == call->work.written ? NPY_ARRAY_WRITEABLE : 0);
        }
    }
    return PyErr_Format(PyExc_RuntimeError, "another thread has changed a list of arguments");
}

/* An argument that is given twice stays one object, which `csd(x, x)` asks about. */
static PyObject *argument_for_numpy(const twin_call *call, Py_ssize_t place,
                                    PyObject *const *earlier) {
    for (Py_ssize_t i = 0; i < place; i++) {
        if (call->args[i] == call->args[place]) {
            return Py_NewRef(earlier[i]);
        }
    }
    return for_numpy(call->args[place], call);
}

/* Our type of result tuple for NumPy's. Borrowed. */
static PyTypeObject *tuple_type(PyObject *tuple, const twin_call *call) {
    PyObject *ours = call->twin->home == NULL
                         ? NULL
                         : PyDict_GetItemString(call->twin->home, Py_TYPE(tuple)->tp_name);
    bool is_found =
        ours != NULL && PyType_Check(ours) && PyType_IsSubtype((PyTypeObject *)ours, &PyTuple_Type);
    return is_found ? (PyTypeObject *)ours : &PyTuple_Type;
}

static PyObject *from_numpy(PyObject *value, const twin_call *call) {
    ga_device *device = call->work.device;
    if (PyTuple_Check(value)) {
        return map_items(value, tuple_type(value, call), call, from_numpy);
    }
    if (PyArray_Check(value) && !PyArray_ISWRITEABLE((PyArrayObject *)value)) {
        return PyErr_Format(PyExc_ValueError, "a copy cannot stand in for a view of an operand");
    }
    if (PyArray_Check(value) && PyArray_ISBYTESWAPPED((PyArrayObject *)value)) {
        return PyErr_Format(PyExc_TypeError, "no device has the other byte order");
    }
    if (PyArray_Check(value)) {
        PyObject *result = ga_py_upload_quietly(value, device);
        if (result != NULL) {
            ga_note_result(&call->work, ga_py_unwrap(result));
        }
        return result;
    }
    if (!PyArray_IsScalar(value, Generic)) {
        return Py_NewRef(value);
    }
    return ga_py_wants_real_scalars() ? ga_py_adopt(Py_NewRef(value), device)
                                      : ga_py_make_lazy(value, device);
}

/* It converts the result too, while the operands are still there. */
static ga_status run(void *context) {
    twin_call *call = context;
    Py_ssize_t count = call->count + (call->keywords ? PyTuple_GET_SIZE(call->keywords) : 0);
    PyObject *values[MAX_ARGUMENTS] = {NULL};
    Py_ssize_t made = 0;
    while (made < count && (values[made] = argument_for_numpy(call, made, values)) != NULL) {
        made++;
    }
    PyObject *result =
        made < count ? NULL
                     : ga_py_call_ignoring_errors(call->twin, values, call->count, call->keywords);
    call->result = result == NULL ? NULL : from_numpy(result, call);
    Py_XDECREF(result);
    for (Py_ssize_t i = 0; i < made; i++) {
        Py_DECREF(values[i]);
    }
    if (call->result == NULL && PyErr_ExceptionMatches(PyExc_Exception)) {
        PyErr_Clear();
        return GA_OK;
    }
    return call->result == NULL ? ga_py_host_error() : GA_OK;
}

static int offer(twin_call *call, double elements, PyObject **result) {
    ga_placement *work = &call->work;
    int is_watched = ga_py_watches_float_errors();
    if (is_watched != 0) {
        return is_watched < 0 ? -1 : 0;
    }
    work->is_small = true;
    work->host_time = elements * call->twin->element_time;
    work->device_time = COMPOSED_TIME;
    int status = GA_CALL(ga_offer_to_host(work, call->twin->name, run, call));
    *result = call->result;
    return status < 0 ? -1 : *result != NULL;
}

static void start(twin_call *call, const ga_py_twin *twin, PyObject *const *args, Py_ssize_t count,
                  PyObject *keywords) {
    call->twin = twin;
    call->args = args;
    call->count = count;
    call->keywords = keywords;
    call->work.count = 0;
    call->work.written = NULL;
    call->total = 0;
    call->product = 1;
    call->host_arrays = 0;
    call->scalars_device = NULL;
    call->result = NULL;
}

/* NumPy leaves unset what `where` masks, or warns of it, and may obey `sorted`. */
static bool has_unlike_keyword(PyObject *keywords) {
    for (Py_ssize_t i = 0; keywords != NULL && i < PyTuple_GET_SIZE(keywords); i++) {
        if (PyUnicode_CompareWithASCIIString(PyTuple_GET_ITEM(keywords, i), "where") == 0 ||
            PyUnicode_CompareWithASCIIString(PyTuple_GET_ITEM(keywords, i), "sorted") == 0) {
            return true;
        }
    }
    return false;
}

/* The size that the arrays broadcast to, or 0 if they do not. */
static double broadcast_size(const ga_placement *work) {
    double size = 1;
    for (int back = 1, found = 1; found > 0; back++) {
        int64_t length = 1;
        found = 0;
        for (int i = 0; i < work->count; i++) {
            const ga_array *array = work->arrays[i];
            int64_t own = back <= array->ndim ? array->shape[array->ndim - back] : 1;
            if (own != 1 && length != 1 && own != length) {
                return 0;
            }
            length = own != 1 ? own : length;
            found += back < array->ndim;
        }
        size *= (double)length;
    }
    return size;
}

/* A call that has only lists or NumPy's arrays. Scalars alone are as quick the usual way. */
static int offer_host_data(twin_call *call, double elements, PyObject **result) {
    if (call->total == 0 || call->product == 0 || ga_py_watches_transfers()) {
        return 0;
    }
    ga_device *device = call->scalars_device;
    call->work.device = device != NULL ? device : ga_py_parse_device(NULL);
    return call->work.device == NULL ? -1 : offer(call, elements, result);
}

int ga_py_offer_to_twin(const ga_py_twin *twin, PyObject *const *args, Py_ssize_t count,
                        PyObject *keywords, PyObject **result) {
    Py_ssize_t total = count + (keywords == NULL ? 0 : PyTuple_GET_SIZE(keywords));
    twin_call call;
    start(&call, twin, args, count, keywords);
    bool suits = total <= MAX_ARGUMENTS && !has_unlike_keyword(keywords);
    for (Py_ssize_t i = 0; suits && i < total; i++) {
        suits = gather(&call, args[i], 0);
    }
    double elements = twin->multiplies ? call.product : call.total;
    double stretched = broadcast_size(&call.work);
    elements = stretched > elements ? stretched : elements;
    int arrays = call.work.count + call.host_arrays;
    double limit = (double)ga_budgets.small_size * (twin->multiplies || arrays == 0 ? 1 : arrays);
    if (!suits || elements > limit) {
        return 0;
    }
    return call.work.count > 0 ? offer(&call, elements, result)
                               : offer_host_data(&call, elements, result);
}

/* At most how many elements one position of an index array selects. */
static int64_t lane_size(const ga_array *array, PyObject *key) {
    int64_t size = ga_array_size(array);
    Py_ssize_t count = PyTuple_Check(key) ? PyTuple_GET_SIZE(key) : 1;
    for (Py_ssize_t axis = 0; axis < count && axis < array->ndim; axis++) {
        PyObject *item = PyTuple_Check(key) ? PyTuple_GET_ITEM(key, axis) : key;
        bool is_array = ga_py_is_array(item);
        if (item == Py_None || item == Py_Ellipsis || PyBool_Check(item) ||
            PyArray_IsScalar(item, Bool)) {
            break;
        }
        size /= PySlice_Check(item) ? 1 : array->shape[axis];
        if (is_array && ga_py_unwrap(item)->dtype == GA_BOOL && ga_py_unwrap(item)->ndim != 1) {
            return count == 1 && ga_py_unwrap(item)->ndim > 0
                       ? ga_array_size(array) / ga_array_size(ga_py_unwrap(item))
                       : ga_array_size(array);
        }
    }
    return size;
}

int ga_py_offer_index_to_twin(PyObject *self, PyObject *key, PyObject *value, PyObject **result) {
    static ga_py_twin twins[] = {{.name = "getitem", .element_time = 4},
                                 {.name = "setitem", .element_time = 4}};
    ga_py_twin *twin = &twins[value != NULL];
    if (twin->function == NULL) {
        twin->function = PyObject_GetAttrString((PyObject *)&PyArray_Type,
                                                value == NULL ? "__getitem__" : "__setitem__");
    }
    const ga_array *array = ga_py_unwrap(self);
    PyObject *args[] = {self, key, value};
    twin_call call;
    start(&call, twin, args, value == NULL ? 2 : 3, NULL);
    if (twin->function == NULL || !gather(&call, self, 0)) {
        return twin->function == NULL ? -1 : 0;
    }
    call.product = 1;
    if (!gather(&call, key, 0)) {
        return 0;
    }
    /* A read may pick from any array. A write makes all of it dirty. */
    double elements = call.product * (double)lane_size(array, key);
    int64_t limit = ga_budgets.small_size;
    if (elements > (double)limit ||
        (value != NULL &&
         (ga_array_size(array) > GA_PRODUCT_ALLOWANCE * limit || !gather(&call, value, 0)))) {
        return 0;
    }
    /* NumPy may read a view of the destination while it writes. */
    for (int i = 1; value != NULL && i < call.work.count; i++) {
        if (call.work.arrays[i]->storage == array->storage) {
            return 0;
        }
    }
    call.work.written = value == NULL ? NULL : array;
    return offer(&call, elements, result);
}
