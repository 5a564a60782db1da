/* x[key] and x[key] = value where the key is one device array, for the leading axes. The package
 * parses every other key with arrays, takes over whatever is unusual here, and words the errors. */
#include "python/binding.h"

#include "core/compose.h"
#include "core/select.h"
#include "core/selection.h"

/* A table with an entry for each possible position is used up to this size, or 8 for each given. */
#define SMALL_TABLE (1 << 22)

/* The rows that a key selects. It owns its arrays. */
typedef struct {
    ga_array *rows;      /* the array, with the axes that a mask covers merged */
    ga_array *positions; /* NULL if one is out of range */
    bool is_distinct;
} selection;

/* Whether the result would lie in C order, and nothing is empty or left to a replay. */
static bool is_usual(PyObject *self, PyObject *key_object) {
    if (!ga_py_is_array(key_object) || ga_py_is_capturing()) {
        return false;
    }
    const ga_array *array = ga_py_unwrap(self);
    const ga_array *key = ga_py_unwrap(key_object);
    return key->device == array->device && !ga_is_inexact(key->dtype) && key->ndim > 0 &&
           array->ndim > 0 && key->ndim + array->ndim <= GA_MAX_DIMS && ga_array_size(key) > 0 &&
           ga_array_size(array) > 0 && (array->ndim == 1 || ga_py_is_in_order(array, NPY_CORDER)) &&
           (key->ndim == 1 || ga_py_is_in_order(key, NPY_CORDER)) &&
           (key->dtype != GA_BOOL ||
            (key->ndim <= array->ndim && ga_same_values(key->ndim, key->shape, array->shape)));
}

/* A view with the first `count` axes as one. If there are several, the array is in C order. */
static ga_array *merged(const ga_array *array, int count) {
    if (count == 1) {
        return ga_again(array);
    }
    int64_t shape[GA_MAX_DIMS];
    int64_t strides[GA_MAX_DIMS];
    ga_region region = {array->ndim - count + 1, ga_itemsize(array->dtype), array->offset, shape,
                        strides};
    memcpy(shape, array->shape + count - 1, sizeof *shape * (size_t)region.ndim);
    shape[0] = ga_shape_size(count, array->shape);
    ga_c_strides(region.ndim, shape, region.itemsize, strides);
    return ga_viewed(array, &region);
}

static ga_status select_rows(const ga_array *array, const ga_array *key, selection *selected) {
    *selected = (selection){.is_distinct = key->dtype == GA_BOOL};
    if (selected->is_distinct) {
        ga_array *mask = merged(key, key->ndim);
        ga_status status = mask == NULL ? ga_failure() : ga_find_true(mask, &selected->positions);
        ga_array_release(mask);
        GA_TRY(status);
    } else {
        GA_TRY(ga_find_positions(key, array->shape[0], &selected->positions));
    }
    selected->rows = merged(array, selected->is_distinct ? key->ndim : 1);
    if (selected->rows == NULL) {
        ga_array_release(selected->positions);
        return ga_failure();
    }
    return GA_OK;
}

PyObject *ga_py_get_by_arrays(PyObject *self, PyObject *key) {
    selection selected = {0};
    ga_array *taken = NULL;
    bool is_ours = is_usual(self, key);
    if (is_ours && ga_py_unwrap(key)->dtype == GA_BOOL &&
        GA_CALL(ga_select(ga_py_unwrap(self), ga_py_unwrap(key), &taken)) < 0) {
        return NULL;
    }
    if (taken != NULL) {
        return ga_py_wrap_result(taken);
    }
    if (is_ours && GA_CALL(select_rows(ga_py_unwrap(self), ga_py_unwrap(key), &selected)) < 0) {
        return NULL;
    }
    PyObject *result = NULL;
    if (selected.positions == NULL) {
        result = ga_py_call_hook("get_advanced", "(OO)", self, key);
    } else if (GA_CALL(ga_take_rows(selected.rows, selected.positions, &taken)) == 0) {
        result = ga_py_wrap_result(taken);
    }
    ga_array_release(selected.rows);
    ga_array_release(selected.positions);
    return result;
}

static PyObject *find_last(const ga_array *positions, int64_t extent) {
    if (extent > ga_larger(SMALL_TABLE, 8 * ga_array_size(positions))) {
        ga_array *handle = ga_again(positions);
        PyObject *wrapped = handle == NULL ? PyErr_NoMemory() : ga_py_wrap(handle);
        return ga_py_call_hook("find_last_by_sorting", "(Nl)", wrapped, extent);
    }
    ga_array *result = NULL;
    return GA_CALL(ga_find_last(positions, extent, &result)) < 0 ? NULL : ga_py_wrap(result);
}

static bool fits(const ga_array *values, const selection *selected) {
    const ga_array *rows = selected->rows;
    ga_shape shape = {selected->positions->ndim, {0}};
    memcpy(shape.extents, selected->positions->shape, sizeof(int64_t) * (size_t)shape.ndim);
    for (int axis = 1; axis < rows->ndim; axis++) {
        shape.extents[shape.ndim++] = rows->shape[axis];
    }
    return ga_broadcasts_to(values->ndim, values->shape, shape.ndim, shape.extents);
}

/* Of the values that meet at a row, the last stays. */
static int put_rows(const selection *selected, const ga_array *values) {
    int leading = values->ndim - (selected->rows->ndim - 1);
    PyObject *winners = NULL;
    if (!selected->is_distinct && ga_shape_size(leading, values->shape) > 1) {
        winners = find_last(selected->positions, selected->rows->shape[0]);
        if (winners == NULL) {
            return -1;
        }
    }
    int status = GA_CALL(ga_put_rows(selected->rows, selected->positions,
                                     winners == NULL ? NULL : ga_py_unwrap(winners), values));
    Py_XDECREF(winners);
    return status;
}

/* 1 if it has assigned, 0 if the package must, or -1. */
static int assign(const ga_array *array, const ga_array *key, const ga_array *values) {
    int leading = values->ndim - (array->ndim - key->ndim);
    if (key->dtype == GA_BOOL && ga_shape_size(leading, values->shape) == 1) {
        /* The same all along the mask, so there is no need to wait for its count. */
        if (values->ndim > 0 || key->ndim < array->ndim) {
            return 0;
        }
        ga_operand source = {values, .temporary = true};
        return GA_CALL(ga_assign_where(array, key, &source)) < 0 ? -1 : 1;
    }
    selection selected = {0};
    int status = GA_CALL(select_rows(array, key, &selected));
    if (status == 0) {
        if (selected.positions != NULL && fits(values, &selected)) {
            status = put_rows(&selected, values) < 0 ? -1 : 1;
        }
        ga_array_release(selected.rows);
        ga_array_release(selected.positions);
    }
    return status;
}

/* A new handle on a device array, or a constant for a Python number; else NULL. */
static int read_values(PyObject *value, const ga_array *array, ga_array **values) {
    if (ga_py_is_array(value) && ga_py_unwrap(value)->device == array->device &&
        ga_py_unwrap(value)->dtype == array->dtype) {
        ga_region region = ga_array_region(ga_py_unwrap(value));
        return GA_CALL(ga_view(ga_py_unwrap(value), array->dtype, &region, values));
    }
    if (!PyFloat_CheckExact(value) && !PyLong_Check(value)) {
        return 0;
    }
    ga_scalar number;
    ga_blueprint blueprint = {array->device, array->dtype, 0, NULL, NULL};
    return ga_py_pack_scalar(value, array->dtype, &number) < 0
               ? -1
               : GA_CALL(ga_full(&blueprint, number, values));
}

/* 1 if the value is a selection by this very mask, and has been written back; 0 if not; or -1. */
static int put_selection(const ga_array *array, const ga_array *key, PyObject *value) {
    const ga_array *values = ga_py_is_array(value) ? ga_py_peek(value) : NULL;
    bool is_done = false;
    if (key->dtype != GA_BOOL || values == NULL || !ga_is_selection(values) ||
        values->device != array->device ||
        (values->dtype != array->dtype && ga_is_inexact(values->dtype) &&
         ga_dtypes[values->dtype].kind != ga_dtypes[array->dtype].kind)) {
        return 0;
    }
    return GA_CALL(ga_put_selection(array, key, values, &is_done)) < 0 ? -1 : is_done;
}

int ga_py_set_by_arrays(PyObject *self, PyObject *key, PyObject *value) {
    ga_array *values = NULL;
    bool is_ours = is_usual(self, key);
    int status = is_ours ? put_selection(ga_py_unwrap(self), ga_py_unwrap(key), value) : 0;
    if (is_ours && status == 0) {
        status = read_values(value, ga_py_unwrap(self), &values);
    }
    if (values != NULL) {
        status = assign(ga_py_unwrap(self), ga_py_unwrap(key), values);
        ga_array_release(values);
    }
    if (status != 0) {
        return status < 0 ? -1 : 0;
    }
    PyObject *nothing = ga_py_call_hook("set_advanced", "(OOO)", self, key, value);
    Py_XDECREF(nothing);
    return nothing == NULL ? -1 : 0;
}

static PyObject *find_true(PyObject *Py_UNUSED(module), PyObject *mask) {
    if (!ga_py_is_array(mask) || ga_py_unwrap(mask)->ndim != 1 ||
        ga_py_unwrap(mask)->dtype != GA_BOOL) {
        return PyErr_Format(PyExc_TypeError, "expected a vector of bools on a device");
    }
    ga_array *result = NULL;
    return GA_CALL(ga_find_true(ga_py_unwrap(mask), &result)) < 0 ? NULL : ga_py_wrap(result);
}

static PyObject *last_occurrences(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *positions = NULL;
    int64_t extent = 0;
    return PyArg_ParseTuple(args, "O!l", ga_py_array_type, &positions, &extent)
               ? find_last(ga_py_unwrap(positions), extent)
               : NULL;
}

PyMethodDef ga_py_index_array_functions[] = {
    {"find_true", find_true, METH_O,
     "find_true($module, mask, /)\n--\n\nThe positions at which a vector of bools is true."},
    {"last_occurrences", last_occurrences, METH_VARARGS,
     "last_occurrences($module, positions, extent, /)\n--\n\n"
     "Where an int64 below `extent` is not repeated later in C order."},
    {0},
};
