/* Basic indexing: integers, slices, None and the ellipsis. */
#include "core/placement.h"
#include "python/scalars.h"

/* The view that an index selects, as it is being built. */
typedef struct {
    const ga_array *source;
    int next_axis; /* of the source */
    int ndim;
    int64_t offset;
    bool has_ellipsis;
    int64_t shape[GA_MAX_DIMS];
    int64_t strides[GA_MAX_DIMS];
} selection;

static ga_region region_of(const selection *selected) {
    return (ga_region){selected->ndim, ga_itemsize(selected->source->dtype), selected->offset,
                       selected->shape, selected->strides};
}

static bool is_one_element(const selection *selected) {
    return selected->ndim == 0 && !selected->has_ellipsis;
}

static int add_axis(selection *selected, int64_t extent, int64_t stride) {
    if (selected->ndim == GA_MAX_DIMS) {
        PyErr_Format(PyExc_IndexError, "number of dimensions must be within [0, %d]", GA_MAX_DIMS);
        return -1;
    }
    selected->shape[selected->ndim] = extent;
    selected->strides[selected->ndim++] = stride;
    return 0;
}

static int keep_axes(selection *selected, int count) {
    for (int i = 0; i < count; i++) {
        int axis = selected->next_axis++;
        if (add_axis(selected, selected->source->shape[axis], selected->source->strides[axis]) <
            0) {
            return -1;
        }
    }
    return 0;
}

static int take_slice(selection *selected, PyObject *slice) {
    int axis = selected->next_axis++;
    Py_ssize_t start = 0;
    Py_ssize_t stop = 0;
    Py_ssize_t step = 0;
    if (PySlice_Unpack(slice, &start, &stop, &step) < 0) {
        return -1;
    }
    Py_ssize_t length = PySlice_AdjustIndices(selected->source->shape[axis], &start, &stop, step);
    int64_t stride = selected->source->strides[axis];
    int64_t stepped = 0;
    /* Only a step that is never taken can overflow. */
    if (length == 0 || __builtin_mul_overflow(stride, step, &stepped)) {
        stepped = stride;
    }
    selected->offset += length == 0 ? 0 : start * stride;
    return add_axis(selected, length, stepped);
}

static int take_position(selection *selected, Py_ssize_t index) {
    int axis = selected->next_axis++;
    Py_ssize_t extent = selected->source->shape[axis];
    if (index < -extent || index >= extent) {
        PyErr_Format(PyExc_IndexError, "index %zd is out of bounds for axis %d with size %zd",
                     index, axis, extent);
        return -1;
    }
    selected->offset += (index < 0 ? index + extent : index) * selected->source->strides[axis];
    return 0;
}

static bool is_plain(const PyObject *item) {
    return PyLong_CheckExact(item) || PySlice_Check(item) || item == Py_None || item == Py_Ellipsis;
}

/* What is no index at all counts as basic, and is refused later. */
static bool is_basic(PyObject *item, bool reads_scalars) {
    if (is_plain(item)) {
        return true;
    }
    if (ga_py_is_array(item)) {
        char kind = ga_dtypes[ga_py_unwrap(item)->dtype].kind;
        return reads_scalars && ((ga_py_array *)item)->is_scalar && (kind == 'i' || kind == 'u');
    }
    if (PyBool_Check(item) || PyArray_IsScalar(item, Bool) || PySequence_Check(item)) {
        return PyUnicode_Check(item) || PyBytes_Check(item);
    }
    return true;
}

/* A captured function cannot read one of our scalars, so there it is an index array, wherever that
 * makes no difference: unless the result would be a view. */
static bool is_basic_key(PyObject *self, PyObject *key, bool is_write) {
    Py_ssize_t count = PyTuple_Check(key) ? PyTuple_GET_SIZE(key) : 1;
    PyObject **items = PyTuple_Check(key) ? ((PyTupleObject *)key)->ob_item : &key;
    bool gives_view = count < ga_py_unwrap(self)->ndim;
    bool are_plain = true;
    for (Py_ssize_t i = 0; i < count; i++) {
        gives_view = gives_view || (is_plain(items[i]) && !PyLong_CheckExact(items[i]));
        are_plain = are_plain && is_plain(items[i]);
    }
    for (Py_ssize_t i = 0; !are_plain && i < count; i++) {
        if (!is_basic(items[i], !ga_py_is_capturing() || (gives_view && !is_write))) {
            return false;
        }
    }
    return true;
}

static int take_integer(selection *selected, PyObject *item) {
    if (!PyIndex_Check(item)) {
        PyErr_Format(PyExc_IndexError,
                     "only integers, slices (`:`), ellipsis (`...`), None and integer or boolean "
                     "arrays are valid indices, not %s",
                     Py_TYPE(item)->tp_name);
        return -1;
    }
    Py_ssize_t index = PyNumber_AsSsize_t(item, PyExc_IndexError);
    return index == -1 && PyErr_Occurred() ? -1 : take_position(selected, index);
}

static int take_item(selection *selected, PyObject *item, int unindexed_axes) {
    if (PySlice_Check(item)) {
        return take_slice(selected, item);
    }
    if (item == Py_None) {
        return add_axis(selected, 1, 0);
    }
    if (item != Py_Ellipsis) {
        return take_integer(selected, item);
    }
    if (selected->has_ellipsis) {
        PyErr_SetString(PyExc_IndexError, "an index can only have a single ellipsis ('...')");
        return -1;
    }
    selected->has_ellipsis = true;
    return keep_axes(selected, unindexed_axes);
}

static void start_selection(selection *selected, const ga_array *source) {
    selected->source = source;
    selected->next_axis = 0;
    selected->ndim = 0;
    selected->offset = source->offset;
    selected->has_ellipsis = false;
}

static int select_by_key(const ga_array *source, PyObject *key, selection *selected) {
    GA_MAY_PAUSE;
    Py_ssize_t count = PyTuple_Check(key) ? PyTuple_GET_SIZE(key) : 1;
    PyObject **items = PyTuple_Check(key) ? ((PyTupleObject *)key)->ob_item : &key;
    Py_ssize_t indexed = 0;
    for (Py_ssize_t i = 0; i < count; i++) {
        indexed += items[i] != Py_None && items[i] != Py_Ellipsis;
    }
    if (indexed > source->ndim) {
        PyErr_Format(PyExc_IndexError,
                     "too many indices for array: array is %d-dimensional, but %zd were indexed",
                     source->ndim, indexed);
        return -1;
    }
    start_selection(selected, source);
    for (Py_ssize_t i = 0; i < count; i++) {
        if (take_item(selected, items[i], source->ndim - (int)indexed) < 0) {
            return -1;
        }
    }
    return keep_axes(selected, source->ndim - selected->next_axis);
}

/* An element is a copy, so later writes to the array leave it alone. So is any view of a scalar. */
static PyObject *read_selection(PyObject *self, const selection *selected) {
    if (is_one_element(selected) && ga_py_wants_real_scalars()) {
        return ga_py_read_element(selected->source, selected->offset);
    }
    ga_region region = region_of(selected);
    ga_dtype dtype = selected->source->dtype;
    if (!is_one_element(selected) && !((ga_py_array *)self)->is_scalar) {
        return ga_py_view(self, dtype, &region);
    }
    ga_array *view = NULL;
    ga_array *copy = NULL;
    if (GA_CALL(ga_view(selected->source, dtype, &region, &view)) < 0) {
        return NULL;
    }
    int status = GA_CALL(ga_copy(view, dtype, NULL, &copy));
    ga_array_release(view);
    if (status < 0) {
        return NULL;
    }
    return is_one_element(selected) ? ga_py_wrap_result(copy) : ga_py_wrap(copy);
}

/* The commonest key, an integer within bounds for each axis, without the general way's costs. */
static inline bool find_element(const ga_array *array, PyObject *key, int64_t *offset) {
    bool is_tuple = PyTuple_CheckExact(key);
    if ((is_tuple ? PyTuple_GET_SIZE(key) : 1) != array->ndim) {
        return false;
    }
    *offset = array->offset;
    for (int axis = 0; axis < array->ndim; axis++) {
        PyObject *item = is_tuple ? PyTuple_GET_ITEM(key, axis) : key;
        int64_t index = 0;
        int overflow = 0;
        if (PyLong_CheckExact(item)) {
            index = PyLong_AsLongAndOverflow(item, &overflow);
        } else if (ga_py_is_real_scalar(item) && ((ga_py_scalar *)item)->dtype == GA_INT64) {
            index = ((ga_py_scalar *)item)->value.integer;
        } else {
            return false;
        }
        index += index < 0 ? array->shape[axis] : 0;
        if (overflow != 0 || index < 0 || index >= array->shape[axis]) {
            return false;
        }
        *offset += index * array->strides[axis];
    }
    return true;
}

static PyObject *get_item(PyObject *self, PyObject *key) {
    int64_t offset = 0;
    if (find_element(ga_py_unwrap(self), key, &offset) && ga_py_wants_real_scalars()) {
        return ga_py_read_element(ga_py_unwrap(self), offset);
    }
    if (!is_basic_key(self, key, false)) {
        PyObject *result = NULL;
        if (ga_py_offer_index_to_twin(self, key, NULL, &result) == 0) {
            result = ga_py_publish(ga_py_get_by_arrays(self, key));
        }
        return ga_py_hand_over(ga_py_inherit(result, self));
    }
    selection selected;
    if (select_by_key(ga_py_unwrap(self), key, &selected) < 0) {
        return NULL;
    }
    if (PyLong_CheckExact(key) && selected.ndim > 0) {
        ga_py_note_row(self, selected.offset);
    }
    return read_selection(self, &selected);
}

static bool has_axes(PyObject *value) {
    if (ga_py_is_array(value)) {
        return ga_py_unwrap(value)->ndim > 0;
    }
    if (PyArray_Check(value)) {
        return PyArray_NDIM((PyArrayObject *)value) > 0;
    }
    return PyList_Check(value) || PyTuple_Check(value);
}

/* The one write that a scalar takes. SciPy does it to the results of any library but NumPy. */
static int set_scalar_by_mask(PyObject *self, PyObject *mask, PyObject *value) {
    const ga_array *array = ga_py_unwrap(self);
    ga_region region = ga_array_region(array);
    ga_array *view = NULL;
    PyObject *target =
        GA_CALL(ga_view(array, array->dtype, &region, &view)) < 0 ? NULL : ga_py_wrap(view);
    int status = target == NULL ? -1 : ga_py_set_by_arrays(target, mask, value);
    Py_XDECREF(target);
    return status;
}

static int set_element(const ga_array *array, int64_t offset, PyObject *value) {
    ga_operand source = {.dtype = array->dtype};
    if (ga_py_pack_scalar(value, source.dtype, &source.scalar) < 0) {
        return -1;
    }
    char *address = ga_element_on_host(array, offset, true);
    if (address != NULL) {
        memcpy(address, &source.scalar, (size_t)ga_itemsize(source.dtype));
        return 0;
    }
    ga_region region = {0, ga_itemsize(source.dtype), offset, NULL, NULL};
    ga_array *element = NULL;
    bool failed = GA_CALL(ga_view(array, source.dtype, &region, &element)) < 0 ||
                  GA_CALL(ga_assign(element, &source)) < 0;
    ga_array_release(element);
    return failed ? -1 : 0;
}

static int set_by_arrays(PyObject *self, PyObject *key, PyObject *value) {
    PyObject *nothing = NULL;
    int outcome = ga_py_offer_index_to_twin(self, key, value, &nothing);
    Py_XDECREF(nothing);
    return outcome == 0 ? ga_py_set_by_arrays(self, key, value) : Py_MIN(outcome, 0);
}

static int set_region(const ga_array *array, const ga_region *region, PyObject *value) {
    ga_array *destination = NULL;
    if (GA_CALL(ga_view(array, array->dtype, region, &destination)) < 0) {
        return -1;
    }
    int status = ga_py_assign(destination, value);
    ga_array_release(destination);
    return status;
}

static int set_item(PyObject *self, PyObject *key, PyObject *value) {
    if (value == NULL) {
        PyErr_SetString(PyExc_ValueError, "cannot delete array elements");
        return -1;
    }
    if (((ga_py_array *)self)->is_scalar && ga_py_is_array(key) &&
        ga_py_unwrap(key)->dtype == GA_BOOL) {
        return set_scalar_by_mask(self, key, value);
    }
    if (ga_py_check_writeable(self) < 0 ||
        (ga_py_is_array(value) && ga_py_check_cast_values(value, ga_py_unwrap(self)->dtype) < 0)) {
        return -1;
    }
    const ga_array *array = ga_py_unwrap(self);
    int64_t offset = 0;
    if (find_element(array, key, &offset) && ga_py_is_host_scalar(value)) {
        return set_element(array, offset, value);
    }
    if (!is_basic_key(self, key, true)) {
        return set_by_arrays(self, key, value);
    }
    selection selected;
    if (select_by_key(array, key, &selected) < 0) {
        return -1;
    }
    if (is_one_element(&selected) && has_axes(value)) {
        PyErr_SetString(PyExc_ValueError, "setting an array element with a sequence.");
        return -1;
    }
    ga_region region = region_of(&selected);
    if (!PyLong_CheckExact(key) || !ga_py_is_array(value)) {
        return set_region(array, &region, value);
    }
    PyObject *other = NULL;
    int status = ga_py_watch_swap(self, &region, value, &other);
    status = status < 0 ? -1 : set_region(array, &region, other != NULL ? other : value);
    Py_XDECREF(other);
    return status;
}

static Py_ssize_t get_length(PyObject *self) {
    if (ga_py_count(self) < 0) {
        return -1;
    }
    const ga_array *array = ga_py_unwrap(self);
    if (array->ndim == 0) {
        PyErr_SetString(PyExc_TypeError, "len() of unsized object");
        return -1;
    }
    return array->shape[0];
}

static PyObject *get_row(PyObject *self, Py_ssize_t index) {
    const ga_array *array = ga_py_unwrap(self);
    selection selected;
    start_selection(&selected, array);
    if (get_length(self) < 0 || take_position(&selected, index) < 0 ||
        keep_axes(&selected, array->ndim - 1) < 0) {
        return NULL;
    }
    if (selected.ndim > 0) {
        ga_py_note_row(self, selected.offset);
    }
    return read_selection(self, &selected);
}

static PyObject *iterate(PyObject *self) {
    if (ga_py_unwrap(self)->ndim == 0) {
        PyErr_SetString(PyExc_TypeError, "iteration over a 0-d array");
        return NULL;
    }
    return PySeqIter_New(self);
}

static int contains(PyObject *self, PyObject *value) {
    PyObject *equal = PyObject_RichCompare(self, value, Py_EQ);
    if (equal != NULL && ga_py_is_array(equal)) {
        Py_SETREF(equal, PyObject_CallMethod(equal, "any", NULL));
    }
    int found = equal == NULL ? -1 : PyObject_IsTrue(equal);
    Py_XDECREF(equal);
    return found;
}

PyType_Slot ga_py_indexing_slots[] = {
    {Py_mp_subscript, get_item}, {Py_mp_ass_subscript, set_item},
    {Py_mp_length, get_length},  {Py_sq_length, get_length},
    {Py_sq_item, get_row},       {Py_sq_contains, contains},
    {Py_tp_iter, iterate},       {0},
};

static PyObject *as_scalar(PyObject *Py_UNUSED(module), PyObject *object) {
    PyObject *nothing = PyTuple_New(0);
    PyObject *result = nothing == NULL ? NULL : PyObject_GetItem(object, nothing);
    Py_XDECREF(nothing);
    return result;
}

PyMethodDef ga_py_indexing_functions[] = {
    {"as_scalar", as_scalar, METH_O, "as_scalar($module, x, /)\n--\n\nx[()]."},
    {0},
};
