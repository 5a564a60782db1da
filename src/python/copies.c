/* Lazy copies of arrays, in another dtype or order. */
#include "python/binding.h"

NPY_ORDER ga_py_resolve_order(const ga_region *model, NPY_ORDER order) {
    if (order != NPY_ANYORDER) {
        return order;
    }
    bool is_fortran = ga_is_fortran_contiguous(model) && !ga_is_c_contiguous(model);
    return is_fortran ? NPY_FORTRANORDER : NPY_CORDER;
}

void ga_py_copy_strides(const ga_region *model, NPY_ORDER order, int itemsize, int64_t *strides) {
    if (order == NPY_KEEPORDER) {
        ga_strides_like(model->ndim, model->shape, itemsize, 1, model, strides);
    } else if (ga_py_resolve_order(model, order) == NPY_FORTRANORDER) {
        ga_fortran_strides(model->ndim, model->shape, itemsize, strides);
    } else {
        ga_c_strides(model->ndim, model->shape, itemsize, strides);
    }
}

PyObject *ga_py_copy(PyObject *self, ga_dtype dtype, NPY_ORDER order) {
    const ga_array *array = ga_py_unwrap(self);
    if (GA_CALL(ga_check_shape(array->ndim, array->shape, ga_itemsize(dtype))) < 0) {
        return NULL;
    }
    int64_t strides[GA_MAX_DIMS];
    ga_region region = ga_array_region(array);
    ga_py_copy_strides(&region, order, ga_itemsize(dtype), strides);
    ga_array *copy = NULL;
    if (GA_CALL(ga_copy(array, dtype, strides, &copy)) < 0) {
        return NULL;
    }
    return ((ga_py_array *)self)->is_scalar ? ga_py_wrap_result(copy)
                                            : ga_py_inherit(ga_py_wrap(copy), self);
}

static PyObject *copy(PyObject *self, PyObject *const *args, Py_ssize_t count, PyObject *keywords) {
    static const char *const names[] = {"order", NULL};
    static const ga_py_signature signature = {"copy", 0, 1, names};
    PyObject *values[1];
    NPY_ORDER order = NPY_CORDER;
    if (ga_py_parse(&signature, args, count, keywords, values) < 0 ||
        ga_py_parse_order(values[0], &order) < 0) {
        return NULL;
    }
    return ga_py_hand_over(ga_py_copy(self, ga_py_unwrap(self)->dtype, order));
}

bool ga_py_is_in_order(const ga_array *array, NPY_ORDER order) {
    int64_t strides[GA_MAX_DIMS];
    ga_region region = ga_array_region(array);
    ga_py_copy_strides(&region, order, region.itemsize, strides);
    return ga_has_strides(&region, strides);
}

static PyObject *astype(PyObject *self, PyObject *const *args, Py_ssize_t count,
                        PyObject *keywords) {
    static const char *const names[] = {"dtype", "order", "casting", "subok", "copy", NULL};
    static const ga_py_signature signature = {"astype", 1, 5, names};
    const ga_array *array = ga_py_unwrap(self);
    PyObject *values[5];
    ga_dtype dtype = GA_FLOAT64;
    NPY_ORDER order = NPY_KEEPORDER;
    NPY_CASTING rule = NPY_UNSAFE_CASTING;
    if (ga_py_parse(&signature, args, count, keywords, values) < 0 ||
        ga_py_parse_dtype(values[0], &dtype) < 0 || ga_py_parse_order(values[1], &order) < 0 ||
        (values[2] != NULL && !PyArray_CastingConverter(values[2], &rule)) ||
        ga_py_check_cast(array->dtype, dtype, rule) < 0 ||
        ga_py_warn_of_cast(array->dtype, dtype) < 0 || ga_py_check_cast_values(self, dtype) < 0) {
        return NULL;
    }
    int must_copy = values[4] == NULL ? 1 : PyObject_IsTrue(values[4]);
    if (must_copy < 0) {
        return NULL;
    }
    if (!must_copy && dtype == array->dtype &&
        (order == NPY_KEEPORDER || ga_py_is_in_order(array, order))) {
        return ga_py_hand_over_at_any_size(Py_NewRef(self));
    }
    return ga_py_hand_over_at_any_size(ga_py_copy(self, dtype, order));
}

static PyObject *cast_quietly(PyObject *self, PyObject *argument) {
    ga_dtype dtype = GA_FLOAT64;
    return ga_py_parse_dtype(argument, &dtype) < 0 ? NULL : ga_py_copy(self, dtype, NPY_KEEPORDER);
}

PyMethodDef ga_py_copy_methods[] = {
    {"copy", GA_METHOD(copy), METH_FASTCALL | METH_KEYWORDS,
     "copy($self, /, order='C')\n--\n\nA copy of the array."},
    {"astype", GA_METHOD(astype), METH_FASTCALL | METH_KEYWORDS,
     "astype($self, /, dtype, order='K', casting='unsafe', subok=True, copy=True)\n--\n\n"
     "A copy of the array in another dtype."},
    {"_cast", cast_quietly, METH_O,
     "_cast($self, dtype, /)\n--\n\nastype, with no warning about imaginary parts."},
    {0},
};
