/* Views that rearrange an array: reshape, ravel, transpose, broadcast_to, real and imag. */
#include "python/binding.h"

static PyObject *view_as(PyObject *self, int ndim, const int64_t *shape, const int64_t *strides) {
    const ga_array *array = ga_py_unwrap(self);
    ga_region region = {ndim, ga_itemsize(array->dtype), array->offset, shape, strides};
    return ga_py_view(self, array->dtype, &region);
}

/* Reads `f(2, 3)` and `f((2, 3))` alike. */
static int parse_spread_shape(PyObject *const *args, Py_ssize_t count, ga_shape *shape) {
    if (count == 1) {
        return ga_py_parse_shape(args[0], shape);
    }
    PyObject *tuple = PyTuple_New(count);
    if (tuple == NULL) {
        return -1;
    }
    for (Py_ssize_t i = 0; i < count; i++) {
        PyTuple_SET_ITEM(tuple, i, Py_NewRef(args[i]));
    }
    int status = ga_py_parse_shape(tuple, shape);
    Py_DECREF(tuple);
    return status;
}

/* Fills in the one extent that may be negative, and checks the size. */
static int complete_shape(const ga_array *array, ga_shape *shape) {
    int64_t size = ga_array_size(array);
    int64_t known = 1;
    int unknown = -1;
    bool overflows = false;
    for (int axis = 0; axis < shape->ndim; axis++) {
        if (shape->extents[axis] >= 0) {
            overflows = __builtin_mul_overflow(known, shape->extents[axis], &known) || overflows;
        } else if (unknown >= 0) {
            PyErr_SetString(PyExc_ValueError, "can only specify one unknown dimension");
            return -1;
        } else {
            unknown = axis;
        }
    }
    if (overflows || (unknown < 0 ? known != size : known == 0 || size % known != 0)) {
        PyErr_Format(PyExc_ValueError, "cannot reshape array of size %lld into shape %s",
                     (long long)size, ga_format_shape(shape->ndim, shape->extents).text);
        return -1;
    }
    if (unknown >= 0) {
        shape->extents[unknown] = size / known;
    }
    return GA_CALL(ga_check_shape(shape->ndim, shape->extents, ga_itemsize(array->dtype)));
}

static void reverse_into(int count, const int64_t *values, int64_t *reversed) {
    for (int i = 0; i < count; i++) {
        reversed[i] = values[count - 1 - i];
    }
}

/* Fortran order is C order with all axes reversed. */
static bool find_strides(const ga_array *array, const ga_shape *shape, NPY_ORDER order,
                         int64_t *strides) {
    ga_region region = ga_array_region(array);
    if (order != NPY_FORTRANORDER) {
        return ga_reshape_strides(&region, shape->ndim, shape->extents, strides);
    }
    int64_t old_shape[GA_MAX_DIMS];
    int64_t old_strides[GA_MAX_DIMS];
    int64_t new_shape[GA_MAX_DIMS];
    int64_t new_strides[GA_MAX_DIMS];
    reverse_into(array->ndim, array->shape, old_shape);
    reverse_into(array->ndim, array->strides, old_strides);
    reverse_into(shape->ndim, shape->extents, new_shape);
    region.shape = old_shape;
    region.strides = old_strides;
    if (!ga_reshape_strides(&region, shape->ndim, new_shape, new_strides)) {
        return false;
    }
    reverse_into(shape->ndim, new_strides, strides);
    return true;
}

static PyObject *reshape_in_order(PyObject *self, const ga_shape *shape, NPY_ORDER order,
                                  PyObject *copy) {
    int must_copy = ga_py_given(copy) ? PyObject_IsTrue(copy) : 0;
    int64_t strides[GA_MAX_DIMS];
    if (must_copy < 0) {
        return NULL;
    }
    if (!must_copy && find_strides(ga_py_unwrap(self), shape, order, strides)) {
        return view_as(self, shape->ndim, shape->extents, strides);
    }
    if (!must_copy && ga_py_given(copy)) {
        PyErr_SetString(PyExc_ValueError, "Unable to avoid creating a copy while reshaping.");
        return NULL;
    }
    PyObject *dense = ga_py_copy(self, ga_py_unwrap(self)->dtype, order);
    if (dense != NULL) {
        (void)find_strides(ga_py_unwrap(dense), shape, order, strides);
        Py_SETREF(dense, view_as(dense, shape->ndim, shape->extents, strides));
    }
    return dense;
}

static PyObject *reshape(PyObject *self, PyObject *const *args, Py_ssize_t count,
                         PyObject *keywords) {
    static const char *const names[] = {"order", "copy", NULL};
    static const ga_py_signature signature = {"reshape", 0, 0, names};
    const ga_array *array = ga_py_unwrap(self);
    PyObject *values[2];
    ga_shape shape;
    NPY_ORDER order = NPY_CORDER;
    if (count == 0) {
        PyErr_SetString(PyExc_TypeError, "reshape() takes a shape");
        return NULL;
    }
    if (ga_py_parse(&signature, args + count, 0, keywords, values) < 0 ||
        ga_py_parse_order(values[0], &order) < 0 || parse_spread_shape(args, count, &shape) < 0 ||
        complete_shape(array, &shape) < 0) {
        return NULL;
    }
    if (order == NPY_KEEPORDER) {
        PyErr_SetString(PyExc_ValueError, "order 'K' is not permitted for reshaping");
        return NULL;
    }
    ga_region region = ga_array_region(array);
    return reshape_in_order(self, &shape, ga_py_resolve_order(&region, order), values[1]);
}

static PyObject *ravel(PyObject *self, PyObject *const *args, Py_ssize_t count,
                       PyObject *keywords) {
    static const char *const names[] = {"order", NULL};
    static const ga_py_signature signature = {"ravel", 0, 1, names};
    const ga_array *array = ga_py_unwrap(self);
    PyObject *values[1];
    NPY_ORDER order = NPY_CORDER;
    if (ga_py_parse(&signature, args, count, keywords, values) < 0 ||
        ga_py_parse_order(values[0], &order) < 0) {
        return NULL;
    }
    int64_t size = ga_array_size(array);
    int64_t stride = ga_itemsize(array->dtype);
    PyObject *dense =
        ga_py_is_in_order(array, order) ? Py_NewRef(self) : ga_py_copy(self, array->dtype, order);
    if (dense != NULL) {
        Py_SETREF(dense, view_as(dense, 1, &size, &stride));
    }
    return ga_py_hand_over(dense);
}

static PyObject *permute(PyObject *self, const int64_t *axes) {
    const ga_array *array = ga_py_unwrap(self);
    int64_t shape[GA_MAX_DIMS];
    int64_t strides[GA_MAX_DIMS];
    for (int axis = 0; axis < array->ndim; axis++) {
        int64_t source = axes == NULL ? array->ndim - 1 - axis : axes[axis];
        shape[axis] = array->shape[source];
        strides[axis] = array->strides[source];
    }
    return view_as(self, array->ndim, shape, strides);
}

static int check_permutation(ga_shape *axes, int ndim) {
    if (axes->ndim != ndim) {
        PyErr_Format(PyExc_ValueError, "axes don't match array: got %d for %d dimensions",
                     axes->ndim, ndim);
        return -1;
    }
    uint64_t seen = 0;
    for (int i = 0; i < ndim; i++) {
        int axis = 0;
        if (ga_py_normalize_axis(axes->extents[i], ndim, &axis) < 0) {
            return -1;
        }
        if (seen >> axis & 1) {
            PyErr_Format(PyExc_ValueError, "repeated axis %d in transpose", axis);
            return -1;
        }
        seen |= UINT64_C(1) << axis;
        axes->extents[i] = axis;
    }
    return 0;
}

static PyObject *transpose(PyObject *self, PyObject *const *args, Py_ssize_t count) {
    if (count == 0 || (count == 1 && args[0] == Py_None)) {
        return permute(self, NULL);
    }
    ga_shape axes;
    if (parse_spread_shape(args, count, &axes) < 0 ||
        check_permutation(&axes, ga_py_unwrap(self)->ndim) < 0) {
        return NULL;
    }
    return permute(self, axes.extents);
}

static PyObject *get_transpose(PyObject *self, void *Py_UNUSED(closure)) {
    return permute(self, NULL);
}

static PyObject *get_matrix_transpose(PyObject *self, void *Py_UNUSED(closure)) {
    int ndim = ga_py_unwrap(self)->ndim;
    if (ndim < 2) {
        PyErr_SetString(PyExc_ValueError, "matrix transpose with ndim < 2 is undefined");
        return NULL;
    }
    int64_t axes[GA_MAX_DIMS] = {0};
    for (int axis = 0; axis < ndim; axis++) {
        axes[axis] = axis < ndim - 2 ? axis : 2 * ndim - 3 - axis;
    }
    return permute(self, axes);
}

static PyObject *complex_part(PyObject *self, int part) {
    const ga_array *array = ga_py_unwrap(self);
    ga_dtype dtype = ga_part_dtype(array->dtype);
    ga_region region = ga_array_region(array);
    region.itemsize = ga_itemsize(dtype);
    region.offset += (int64_t)part * region.itemsize;
    return ga_py_view(self, dtype, &region);
}

static PyObject *get_real(PyObject *self, void *Py_UNUSED(closure)) {
    return ga_is_complex(ga_py_unwrap(self)->dtype) ? complex_part(self, 0) : Py_NewRef(self);
}

static PyObject *read_only(PyObject *self) {
    if (self != NULL) {
        ((ga_py_array *)self)->writeable = false;
    }
    return self;
}

static PyObject *get_imag(PyObject *self, void *Py_UNUSED(closure)) {
    const ga_array *array = ga_py_unwrap(self);
    if (ga_is_complex(array->dtype)) {
        return complex_part(self, 1);
    }
    int64_t strides[GA_MAX_DIMS];
    ga_region region = ga_array_region(array);
    ga_py_copy_strides(&region, NPY_ANYORDER, region.itemsize, strides);
    ga_blueprint blueprint = {array->device, array->dtype, array->ndim, array->shape, strides};
    ga_array *zeros = NULL;
    if (GA_CALL(ga_full(&blueprint, ga_scalar_zero(), &zeros)) < 0) {
        return NULL;
    }
    return ((ga_py_array *)self)->is_scalar ? ga_py_wrap_result(zeros)
                                            : read_only(ga_py_inherit(ga_py_wrap(zeros), self));
}

/* Takes over `part`, which may be NULL after a failure. */
static int set_part(PyObject *part, PyObject *value) {
    int status = -1;
    if (part != NULL && value == NULL) {
        PyErr_SetString(PyExc_AttributeError, "cannot delete a part of an array");
    } else if (part != NULL && ga_py_check_writeable(part) == 0) {
        status = ga_py_assign(ga_py_unwrap(part), value);
    }
    Py_XDECREF(part);
    return status;
}

static int set_real(PyObject *self, PyObject *value, void *closure) {
    return set_part(get_real(self, closure), value);
}

static int set_imag(PyObject *self, PyObject *value, void *closure) {
    if (!ga_is_complex(ga_py_unwrap(self)->dtype)) {
        PyErr_SetString(PyExc_TypeError, "array does not have imaginary part to set");
        return -1;
    }
    return set_part(get_imag(self, closure), value);
}

static PyObject *broadcast_to(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *self = NULL;
    PyObject *shape_object = NULL;
    ga_shape shape;
    if (!PyArg_ParseTuple(args, "O!O", ga_py_array_type, &self, &shape_object) ||
        ga_py_parse_shape(shape_object, &shape) < 0) {
        return NULL;
    }
    ga_region source = ga_array_region(ga_py_unwrap(self));
    if (GA_CALL(ga_check_shape(shape.ndim, shape.extents, source.itemsize)) < 0) {
        return NULL;
    }
    if (!ga_broadcasts_to(source.ndim, source.shape, shape.ndim, shape.extents)) {
        PyErr_Format(PyExc_ValueError, "cannot broadcast an array of shape %s to shape %s",
                     ga_format_shape(source.ndim, source.shape).text,
                     ga_format_shape(shape.ndim, shape.extents).text);
        return NULL;
    }
    int64_t strides[GA_MAX_DIMS];
    for (int axis = 0; axis < shape.ndim; axis++) {
        strides[axis] = ga_broadcast_stride(&source, shape.ndim, axis);
    }
    /* The view must repeat one element, where that of a scalar would be a full copy. */
    PyObject *array =
        ((ga_py_array *)self)->is_scalar ? PyObject_GetItem(self, Py_Ellipsis) : Py_NewRef(self);
    if (array != NULL) {
        Py_SETREF(array, view_as(array, shape.ndim, shape.extents, strides));
    }
    return read_only(array);
}

PyMethodDef ga_py_shape_methods[] = {
    {"reshape", GA_METHOD(reshape), METH_FASTCALL | METH_KEYWORDS,
     "reshape($self, /, *shape, order='C', copy=None)\n--\n\n"
     "The same elements in a new shape: a view if possible, else a copy."},
    {"ravel", GA_METHOD(ravel), METH_FASTCALL | METH_KEYWORDS,
     "ravel($self, /, order='C')\n--\n\n"
     "The elements on one contiguous axis: a view if possible, else a copy."},
    {"transpose", GA_METHOD(transpose), METH_FASTCALL,
     "transpose($self, /, *axes)\n--\n\nA view with the axes permuted; by default, reversed."},
    {0},
};

PyGetSetDef ga_py_shape_properties[] = {
    {"T", get_transpose, NULL, "A view with the axes reversed.", NULL},
    {"mT", get_matrix_transpose, NULL, "A view with the last two axes swapped.", NULL},
    {"real", get_real, set_real, "A view of the real part.", NULL},
    {"imag", get_imag, set_imag, "A view of the imaginary part.", NULL},
    {0},
};

PyMethodDef ga_py_shape_functions[] = {
    {"broadcast_to", broadcast_to, METH_VARARGS,
     "broadcast_to($module, x, shape, /)\n--\n\nA read-only view in a larger shape."},
    {0},
};
