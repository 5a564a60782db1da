/* A list of device arrays, or of scalars, joined into one array on the device. */
#include "python/binding.h"

/* This many scalars are written by one launch. Every group is full, so all share a kernel. */
#define GROUP 16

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

/* Writes the item at `start` of the first axis or, if `count` is not 0, that many scalars. */
static int assign_part(const ga_array *whole, int64_t start, int64_t count, const ga_array *part) {
    ga_region region = {whole->ndim - 1, ga_itemsize(whole->dtype),
                        whole->offset + start * whole->strides[0], whole->shape + 1,
                        whole->strides + 1};
    if (count > 0) {
        region = (ga_region){1, region.itemsize, region.offset, &count, whole->strides};
    }
    ga_array *view = NULL;
    if (GA_CALL(ga_view(whole, whole->dtype, &region, &view)) < 0) {
        return -1;
    }
    ga_operand source = {.array = part, .dtype = whole->dtype, .temporary = count > 0};
    int status = GA_CALL(ga_assign(view, &source));
    ga_array_release(view);
    return status;
}

/* A group's lazy values: `part` from a position on, and `before` up to there. */
static int overlay(const ga_array *before, int64_t position, const ga_array *part,
                   ga_array **result) {
    const int64_t count = GROUP;
    const int64_t step = 1;
    ga_blueprint blueprint = {part->device, GA_INT64, 1, &count, NULL};
    ga_array *distances = NULL;
    ga_array *is_before = NULL;
    int status = GA_CALL(ga_positions(&blueprint, -position, &step, &distances));
    if (status == 0) {
        ga_call test = {part->device,
                        GA_OP_LESS,
                        GA_BOOL,
                        {{.array = distances, .dtype = GA_INT64}, {.dtype = GA_INT64}}};
        status = GA_CALL(ga_apply(&test, &is_before));
    }
    ga_array_release(distances);
    if (status == 0) {
        ga_call choice = {part->device,
                          GA_OP_WHERE,
                          part->dtype,
                          {{.array = is_before, .dtype = GA_BOOL},
                           {.array = before, .dtype = part->dtype},
                           {.array = part, .dtype = part->dtype}}};
        status = GA_CALL(ga_apply(&choice, result));
    }
    ga_array_release(is_before);
    return status;
}

static const ga_array *part_at(PyObject *parts, int64_t index) {
    return ga_py_unwrap(PyList_GET_ITEM(parts, index));
}

static int assign_group(const ga_array *whole, PyObject *parts, int64_t start) {
    ga_array *values = NULL;
    int status = 0;
    for (int64_t i = 1; status == 0 && i < GROUP; i++) {
        ga_array *before = values;
        values = NULL;
        status =
            overlay(i == 1 ? part_at(parts, start) : before, i, part_at(parts, start + i), &values);
        ga_array_release(before);
    }
    if (status == 0) {
        status = assign_part(whole, start, GROUP, values);
    }
    ga_array_release(values);
    return status;
}

static bool suits_groups(const ga_array *whole, PyObject *parts) {
    bool suits = whole->ndim == 1 && whole->shape[0] >= GROUP;
    for (int64_t i = 0; suits && i < whole->shape[0]; i++) {
        suits = part_at(parts, i)->dtype == whole->dtype;
    }
    return suits;
}

static int fill(const ga_array *whole, PyObject *parts) {
    int64_t count = whole->shape[0];
    bool in_groups = suits_groups(whole, parts);
    int status = 0;
    for (int64_t i = 0; status == 0 && i < count; i += in_groups ? GROUP : 1) {
        status = in_groups ? assign_group(whole, parts, Py_MIN(i, count - GROUP))
                           : assign_part(whole, i, 0, part_at(parts, i));
    }
    return status;
}

PyObject *ga_py_stack(PyObject *parts, NPY_ORDER order) {
    ga_dtype dtype;
    if (check_parts(parts, &dtype) < 0) {
        return NULL;
    }
    const ga_array *first = part_at(parts, 0);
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
    if (GA_CALL(ga_empty(&blueprint, &whole)) < 0 || fill(whole, parts) < 0) {
        ga_array_release(whole);
        return NULL;
    }
    return ga_py_wrap(whole);
}
