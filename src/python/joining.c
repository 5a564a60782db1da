/* Joining lists of device arrays. */
#include "python/binding.h"

/* Checks that a list of device arrays can be stacked, and finds their common dtype. */
static int check_parts(PyObject *parts, ga_dtype *dtype) {
    if (PyList_GET_SIZE(parts) == 0) {
        PyErr_SetString(PyExc_RuntimeError, "a list was emptied while it was being converted");
        return -1;
    }
    const ga_array *first = ga_py_unwrap(PyList_GET_ITEM(parts, 0));
    if (first->ndim == GA_MAX_DIMS) {
        PyErr_Format(PyExc_ValueError, "an array can have at most %d dimensions", GA_MAX_DIMS);
        return -1;
    }
    *dtype = first->dtype;
    for (Py_ssize_t i = 1; i < PyList_GET_SIZE(parts); i++) {
        const ga_array *part = ga_py_unwrap(PyList_GET_ITEM(parts, i));
        if (part->ndim != first->ndim || !ga_same_values(part->ndim, part->shape, first->shape)) {
            PyErr_Format(PyExc_ValueError,
                         "the sequence is inhomogeneous: its items have shapes "
                         "%s and %s",
                         ga_format_shape(first->ndim, first->shape).text,
                         ga_format_shape(part->ndim, part->shape).text);
            return -1;
        }
        if (ga_py_promote(ga_py_descriptors[part->dtype], dtype) < 0) {
            return -1;
        }
    }
    return 0;
}

/* Fills `whole`, or if that is NULL makes a new array. */
static int join_list(const ga_array *whole, const ga_blueprint *blueprint, int axis, PyObject *list,
                     ga_array **result) {
    Py_ssize_t count = PyList_GET_SIZE(list);
    const ga_array **pieces = PyMem_New(const ga_array *, (size_t)count);
    if (pieces == NULL) {
        PyErr_NoMemory();
        return -1;
    }
    for (Py_ssize_t i = 0; i < count; i++) {
        pieces[i] = ga_py_unwrap(PyList_GET_ITEM(list, i));
    }
    int64_t done = 0;
    int status = whole != NULL ? GA_CALL(ga_join(whole, axis, count, pieces, &done))
                               : GA_CALL(ga_joined(blueprint, axis, count, pieces, result));
    PyMem_Free((void *)pieces);
    return status;
}

PyObject *ga_py_stack(PyObject *parts, NPY_ORDER order) {
    ga_dtype dtype;
    if (check_parts(parts, &dtype) < 0) {
        return NULL;
    }
    const ga_array *first = ga_py_unwrap(PyList_GET_ITEM(parts, 0));
    int64_t shape[GA_MAX_DIMS] = {PyList_GET_SIZE(parts)};
    memcpy(shape + 1, first->shape, sizeof(int64_t) * (size_t)first->ndim);
    int ndim = first->ndim + 1;
    if (GA_CALL(ga_check_shape(ndim, shape, ga_itemsize(dtype))) < 0) {
        return NULL;
    }
    int64_t fortran[GA_MAX_DIMS];
    ga_fortran_strides(ndim, shape, ga_itemsize(dtype), fortran);
    ga_blueprint blueprint = {first->device, dtype, ndim, shape,
                              order == NPY_FORTRANORDER ? fortran : NULL};
    ga_array *whole = NULL;
    return join_list(NULL, &blueprint, 0, parts, &whole) < 0 ? NULL : ga_py_wrap(whole);
}

static int check_pieces(const ga_array *whole, int axis, PyObject *pieces) {
    int64_t length = 0;
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(pieces) && length >= 0; i++) {
        PyObject *item = PyList_GET_ITEM(pieces, i);
        const ga_array *piece = ga_py_is_array(item) ? ga_py_unwrap(item) : NULL;
        if (piece == NULL || piece->ndim != whole->ndim || piece->device != whole->device) {
            length = -1;
        } else if (ga_py_warn_of_cast(piece->dtype, whole->dtype) < 0 ||
                   ga_py_check_cast_values(item, whole->dtype) < 0) {
            return -1;
        } else {
            length += piece->shape[axis];
        }
    }
    if (length != whole->shape[axis]) {
        PyErr_SetString(PyExc_ValueError, "the pieces do not fill the array");
    }
    return length == whole->shape[axis] ? 0 : -1;
}

static int parse_join(PyObject *args, PyObject **whole, PyObject **pieces, int *axis) {
    if (!PyArg_ParseTuple(args, "O!O!i", ga_py_array_type, whole, &PyList_Type, pieces, axis) ||
        ga_py_normalize_axis(*axis, ga_py_unwrap(*whole)->ndim, axis) < 0) {
        return -1;
    }
    return check_pieces(ga_py_unwrap(*whole), *axis, *pieces);
}

static PyObject *join(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *whole = NULL;
    PyObject *pieces = NULL;
    int axis = 0;
    if (parse_join(args, &whole, &pieces, &axis) < 0 || ga_py_check_writeable(whole) < 0 ||
        join_list(ga_py_unwrap(whole), NULL, axis, pieces, NULL) < 0) {
        return NULL;
    }
    return Py_NewRef(whole);
}

static PyObject *joined(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *model = NULL;
    PyObject *pieces = NULL;
    int axis = 0;
    if (parse_join(args, &model, &pieces, &axis) < 0) {
        return NULL;
    }
    const ga_array *like = ga_py_unwrap(model);
    ga_blueprint blueprint = {like->device, like->dtype, like->ndim, like->shape, like->strides};
    ga_array *whole = NULL;
    return join_list(NULL, &blueprint, axis, pieces, &whole) < 0 ? NULL : ga_py_wrap(whole);
}

static bool runs_in_c_order(const ga_array *array) {
    int64_t before = INT64_MAX;
    for (int axis = 0; axis < array->ndim; axis++) {
        int64_t stride = array->shape[axis] == 1 ? before : llabs(array->strides[axis]);
        if (stride == 0 || stride > before) {
            return false;
        }
        before = stride;
    }
    return true;
}

/* The result's extent along the axis, if the pieces need no thought; else -1. */
static int64_t plain_length(PyObject *pieces, int axis, bool is_new) {
    const ga_array *first = ga_py_unwrap(PyList_GET_ITEM(pieces, 0));
    int64_t length = 0;
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(pieces); i++) {
        PyObject *item = PyList_GET_ITEM(pieces, i);
        const ga_array *piece = ga_py_is_exact_array(item) ? ga_py_unwrap(item) : NULL;
        bool is_plain = piece != NULL && piece->dtype == first->dtype &&
                        piece->ndim == first->ndim && piece->device == first->device &&
                        runs_in_c_order(piece);
        for (int own = 0; is_plain && own < first->ndim; own++) {
            is_plain = piece->shape[own] == first->shape[own] || (own == axis && !is_new);
        }
        if (!is_plain || __builtin_add_overflow(length, is_new ? 1 : piece->shape[axis], &length)) {
            return -1;
        }
    }
    return length;
}

static PyObject *joined_plainly(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *pieces = NULL;
    PyObject *given_axis = NULL;
    int is_new = 0;
    if (!PyArg_ParseTuple(args, "O!Op", &PyList_Type, &pieces, &given_axis, &is_new)) {
        return NULL;
    }
    if (PyList_GET_SIZE(pieces) == 0 || !ga_py_is_exact_array(PyList_GET_ITEM(pieces, 0)) ||
        !PyLong_CheckExact(given_axis)) {
        return Py_NewRef(Py_None);
    }
    const ga_array *first = ga_py_unwrap(PyList_GET_ITEM(pieces, 0));
    int64_t shape[GA_MAX_DIMS + 1];
    ga_blueprint blueprint = {first->device, first->dtype, first->ndim + is_new, shape, NULL};
    Py_ssize_t axis = PyNumber_AsSsize_t(given_axis, NULL);
    axis += axis < 0 ? blueprint.ndim : 0;
    int64_t length = axis < 0 || axis >= blueprint.ndim || blueprint.ndim > GA_MAX_DIMS
                         ? -1
                         : plain_length(pieces, (int)axis, is_new);
    if (length < 0) {
        return Py_NewRef(Py_None);
    }
    for (int own = 0; own < blueprint.ndim; own++) {
        shape[own] = own == axis ? length : first->shape[own - (is_new && own > axis)];
    }
    ga_array *whole = NULL;
    return GA_CALL(ga_check_shape(blueprint.ndim, shape, ga_itemsize(first->dtype))) < 0 ||
                   join_list(NULL, &blueprint, (int)axis, pieces, &whole) < 0
               ? NULL
               : ga_py_wrap(whole);
}

static PyObject *roll(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *object = NULL;
    int axis = 0;
    int64_t shift = 0;
    if (!PyArg_ParseTuple(args, "O!li", ga_py_array_type, &object, &shift, &axis) ||
        ga_py_normalize_axis(axis, ga_py_unwrap(object)->ndim, &axis) < 0) {
        return NULL;
    }
    const ga_array *array = ga_py_unwrap(object);
    if (shift <= 0 || shift >= array->shape[axis]) {
        return PyErr_Format(PyExc_ValueError, "the shift must lie within the axis");
    }
    ga_array *result = NULL;
    return GA_CALL(ga_roll(array, axis, shift, &result)) < 0 ? NULL : ga_py_wrap(result);
}

PyMethodDef ga_py_joining_functions[] = {
    {"join", join, METH_VARARGS,
     "join($module, whole, pieces, axis, /)\n--\n\nFills an array with a list of pieces; returns "
     "it."},
    {"joined", joined, METH_VARARGS,
     "joined($module, model, pieces, axis, /)\n--\n\n"
     "A new array of a list of pieces, with the dtype, shape and strides of a new model."},
    {"joined_plainly", joined_plainly, METH_VARARGS,
     "joined_plainly($module, pieces, axis, is_new, /)\n--\n\n"
     "Joins arrays of one dtype, in C order, along an old or a new axis. None for anything else."},
    {"roll", roll, METH_VARARGS,
     "roll($module, x, shift, axis, /)\n--\n\nA copy that is rolled forward along one axis."},
    {0},
};
