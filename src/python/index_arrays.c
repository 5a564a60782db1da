/* x[key] and x[key] = value where the key is a device mask, or device arrays of integers, for the
 * leading axes. The package parses every other key with arrays, takes over whatever is unusual
 * here, and words the errors. */
#include "python/binding.h"

#include "core/compose.h"
#include "core/indices.h"
#include "core/select.h"
#include "core/selection.h"

/* A table with an entry for each possible position is used up to this size, or 8 for each given. */
#define SMALL_TABLE (1 << 22)

/* The rows that a key selects. It owns its arrays. */
typedef struct {
    ga_array *rows;      /* the array, with the axes that the key covers merged */
    ga_array *positions; /* NULL if one is out of range */
    ga_indices by_axis;  /* the same before the merge; none for a mask, whose are distinct */
} selection;

static bool is_usual_item(const ga_array *array, PyObject *object) {
    const ga_array *item = ga_py_is_array(object) ? ga_py_unwrap(object) : NULL;
    return item != NULL && item->device == array->device && !ga_is_inexact(item->dtype) &&
           item->ndim > 0 && item->ndim + array->ndim <= GA_MAX_DIMS && ga_array_size(item) > 0 &&
           (item->ndim == 1 || ga_py_is_in_order(item, NPY_CORDER));
}

static bool is_mask(const ga_indices *key) {
    return key->arrays[0]->dtype == GA_BOOL;
}

/* Borrows a key's arrays, if the result would lie in C order, and nothing is empty, mismatched or
 * left to a replay. */
static bool read_usual_key(PyObject *self, PyObject *object, ga_indices *key) {
    const ga_array *array = ga_py_unwrap(self);
    Py_ssize_t count = PyTuple_CheckExact(object) ? PyTuple_GET_SIZE(object) : 1;
    PyObject **items = PyTuple_CheckExact(object) ? ((PyTupleObject *)object)->ob_item : &object;
    if (count == 0 || count > array->ndim || ga_py_is_capturing() || ga_array_size(array) == 0 ||
        (array->ndim > 1 && !ga_py_is_in_order(array, NPY_CORDER))) {
        return false;
    }
    ga_shape block = {0};
    for (key->count = 0; key->count < count; key->count++) {
        if (!is_usual_item(array, items[key->count])) {
            return false;
        }
        ga_array *item = ga_py_unwrap(items[key->count]);
        if ((count > 1 && item->dtype == GA_BOOL) ||
            !ga_broadcast_into(&block, item->ndim, item->shape)) {
            return false;
        }
        key->arrays[key->count] = item;
        key->extents[key->count] = array->shape[key->count];
    }
    return !is_mask(key) ||
           (block.ndim <= array->ndim && ga_same_values(block.ndim, block.extents, array->shape));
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

static void release_selection(selection *selected) {
    ga_array_release(selected->rows);
    ga_array_release(selected->positions);
    ga_release_indices(&selected->by_axis);
    selected->rows = selected->positions = NULL;
}

/* The selection starts as zeros, and is to be released even after a failure. */
static ga_status select_rows(const ga_array *array, const ga_indices *key, selection *selected) {
    release_selection(selected);
    selected->rows = merged(array, is_mask(key) ? key->arrays[0]->ndim : key->count);
    if (selected->rows == NULL) {
        return ga_failure();
    }
    if (is_mask(key)) {
        ga_array *mask = merged(key->arrays[0], key->arrays[0]->ndim);
        ga_status status = mask == NULL ? ga_failure() : ga_find_true(mask, &selected->positions);
        ga_array_release(mask);
        return status;
    }
    GA_TRY(ga_find_positions(key, &selected->by_axis));
    return selected->by_axis.count == 0
               ? GA_OK
               : ga_ravel_positions(&selected->by_axis, &selected->positions);
}

/* Leaves the result NULL if an index is out of range. */
static int take_rows(const ga_array *array, const ga_indices *key, ga_array **result) {
    selection selected = {0};
    int status = GA_CALL(select_rows(array, key, &selected));
    if (status == 0 && selected.positions != NULL) {
        status = GA_CALL(ga_take_rows(selected.rows, selected.positions, result));
    }
    release_selection(&selected);
    return status;
}

PyObject *ga_py_get_by_arrays(PyObject *self, PyObject *key_object) {
    GA_MAY_PAUSE;
    ga_indices key;
    ga_array *taken = NULL;
    if (read_usual_key(self, key_object, &key)) {
        const ga_array *array = ga_py_unwrap(self);
        if ((is_mask(&key) && GA_CALL(ga_select(array, key.arrays[0], &taken)) < 0) ||
            (taken == NULL && take_rows(array, &key, &taken) < 0)) {
            return NULL;
        }
    }
    return taken != NULL ? ga_py_wrap_result(taken)
                         : ga_py_call_hook("get_advanced", "(OO)", self, key_object);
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

/* Where positions are not repeated later; or None, if they are known to be distinct. */
static PyObject *find_winners(const ga_indices *positions) {
    bool is_settled = false;
    ga_array *found = NULL;
    if (GA_CALL(ga_settle_repeats(positions, &is_settled, &found)) < 0) {
        return NULL;
    }
    if (is_settled) {
        return found == NULL ? Py_NewRef(Py_None) : ga_py_wrap(found);
    }
    ga_array *flat = NULL;
    if (GA_CALL(ga_ravel_positions(positions, &flat)) < 0) {
        return NULL;
    }
    PyObject *winners = find_last(flat, ga_shape_size(positions->count, positions->extents));
    ga_array_release(flat);
    if (winners != NULL && GA_CALL(ga_learn_from_winners(positions, ga_py_unwrap(winners))) < 0) {
        Py_CLEAR(winners);
    }
    return winners;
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
    if (selected->by_axis.count > 0 && ga_shape_size(leading, values->shape) > 1) {
        winners = find_winners(&selected->by_axis);
        if (winners == NULL) {
            return -1;
        }
    }
    int status = GA_CALL(ga_put_rows(selected->rows, selected->positions,
                                     ga_py_given(winners) ? ga_py_unwrap(winners) : NULL, values));
    Py_XDECREF(winners);
    return status;
}

/* NumPy may visit several indices from their ends, and then another repeat is last. A broadcast
 * index leaves the direction to the values. */
static bool may_run_backwards(const ga_indices *key) {
    for (int i = 0; i < key->count; i++) {
        if (key->arrays[i]->ndim == 1 && key->arrays[i]->strides[0] <= 0) {
            return true;
        }
    }
    return false;
}

/* 1 if it has assigned, 0 if the package must, or -1. */
static int assign(const ga_array *array, const ga_indices *key, const ga_array *values) {
    if (key->count > 1 && may_run_backwards(key)) {
        return 0;
    }
    const ga_array *mask = is_mask(key) ? key->arrays[0] : NULL;
    if (mask != NULL &&
        ga_shape_size(values->ndim - (array->ndim - mask->ndim), values->shape) == 1) {
        /* The same all along the mask, so there is no need to wait for its count. */
        if (values->ndim > 0 || mask->ndim < array->ndim) {
            return 0;
        }
        ga_operand source = {values, .temporary = true};
        return GA_CALL(ga_assign_where(array, mask, &source)) < 0 ? -1 : 1;
    }
    selection selected = {0};
    int status = GA_CALL(select_rows(array, key, &selected));
    if (status == 0 && selected.positions != NULL && fits(values, &selected)) {
        status = put_rows(&selected, values) < 0 ? -1 : 1;
    }
    release_selection(&selected);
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

int ga_py_set_by_arrays(PyObject *self, PyObject *key_object, PyObject *value) {
    GA_MAY_PAUSE;
    ga_indices key;
    ga_array *values = NULL;
    bool is_ours = read_usual_key(self, key_object, &key);
    int status = is_ours ? put_selection(ga_py_unwrap(self), key.arrays[0], value) : 0;
    if (is_ours && status == 0) {
        status = read_values(value, ga_py_unwrap(self), &values);
    }
    if (values != NULL) {
        status = assign(ga_py_unwrap(self), &key, values);
        ga_array_release(values);
    }
    if (status != 0) {
        return status < 0 ? -1 : 0;
    }
    PyObject *nothing = ga_py_call_hook("set_advanced", "(OOO)", self, key_object, value);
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

/* Borrows the arrays of two tuples: integer arrays on one device, and their axes' lengths. */
static int read_indices(PyObject *args, ga_indices *indices) {
    PyObject *arrays = NULL;
    PyObject *lengths = NULL;
    ga_shape extents;
    if (!PyArg_ParseTuple(args, "O!O!", &PyTuple_Type, &arrays, &PyTuple_Type, &lengths) ||
        ga_py_parse_shape(lengths, &extents) < 0) {
        return -1;
    }
    bool is_valid = extents.ndim > 0 && extents.ndim == PyTuple_GET_SIZE(arrays);
    indices->count = extents.ndim;
    for (int i = 0; is_valid && i < indices->count; i++) {
        PyObject *item = PyTuple_GET_ITEM(arrays, i);
        indices->arrays[i] = ga_py_is_array(item) ? ga_py_unwrap(item) : NULL;
        indices->extents[i] = extents.extents[i];
        is_valid = indices->arrays[i] != NULL && indices->arrays[i]->dtype == GA_INT64 &&
                   indices->arrays[i]->device == indices->arrays[0]->device;
    }
    if (!is_valid) {
        PyErr_SetString(PyExc_TypeError, "expected int64 arrays on one device, and an extent each");
        return -1;
    }
    return 0;
}

static PyObject *find_positions(PyObject *Py_UNUSED(module), PyObject *args) {
    GA_MAY_PAUSE;
    ga_indices indices;
    ga_indices positions = {0};
    if (read_indices(args, &indices) < 0 || GA_CALL(ga_find_positions(&indices, &positions)) < 0) {
        return NULL;
    }
    PyObject *result = PyList_New(positions.count);
    while (result != NULL && positions.count > 0) {
        PyObject *item = ga_py_wrap(positions.arrays[--positions.count]);
        PyList_SET_ITEM(result, positions.count, item);
        if (item == NULL) {
            Py_CLEAR(result);
        }
    }
    ga_release_indices(&positions);
    return result;
}

static PyObject *winners_among(PyObject *Py_UNUSED(module), PyObject *args) {
    GA_MAY_PAUSE;
    ga_indices positions;
    return read_indices(args, &positions) < 0 ? NULL : find_winners(&positions);
}

PyMethodDef ga_py_index_array_functions[] = {
    {"find_positions", find_positions, METH_VARARGS,
     "find_positions($module, indices, extents, /)\n--\n\n"
     "Each index counted from its axis's start; or an empty list, if one misses its axis."},
    {"winners_among", winners_among, METH_VARARGS,
     "winners_among($module, positions, extents, /)\n--\n\n"
     "Where positions on some axes are not repeated later in C order; None if known distinct."},
    {"find_true", find_true, METH_O,
     "find_true($module, mask, /)\n--\n\nThe positions at which a vector of bools is true."},
    {"last_occurrences", last_occurrences, METH_VARARGS,
     "last_occurrences($module, positions, extent, /)\n--\n\n"
     "Where an int64 below `extent` is not repeated later in C order."},
    {0},
};
