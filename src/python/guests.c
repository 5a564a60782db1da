/* Our arrays in code that was written for NumPy's. See also gpuarr/_exchange/_guests.py. */
#include "python/binding.h"

/* isinstance asks for this when the type itself is no match. */
PyObject *ga_py_get_class(PyObject *self, void *Py_UNUSED(closure)) {
    if (!ga_py_is_library_calling()) {
        return Py_NewRef(Py_TYPE(self));
    }
    return ga_py_call_hook("class_for_library", "(Oi)", self, (int)ga_py_caller());
}

/* ---- Results in a library with compiled parts ---- */

static bool wants_numpys_arrays(void) {
    return ga_py_caller() == GA_COMPILED_LIBRARY && !ga_py_is_capturing();
}

/* Whether nobody but the holder of this reference can reach the array's elements. */
static bool is_new(PyObject *array) {
    return Py_REFCNT(array) == 1 && ((ga_py_array *)array)->base == NULL;
}

/* On failure the object stays as it was. */
static int replace_array(PyObject **place, bool is_needed) {
    PyObject *given = ga_py_call_hook("hand_over", "(Oii)", *place, is_new(*place), is_needed);
    if (given == NULL) {
        return -1;
    }
    Py_SETREF(*place, given);
    return 0;
}

static bool is_new_sequence(PyObject *object) {
    return (PyTuple_Check(object) || PyList_Check(object)) && Py_REFCNT(object) == 1;
}

PyObject *ga_py_hand_over(PyObject *result) {
    if (result == NULL || !(ga_py_is_array(result) || is_new_sequence(result)) ||
        !wants_numpys_arrays()) {
        return result;
    }
    Py_ssize_t count = ga_py_is_array(result) ? 1 : PySequence_Fast_GET_SIZE(result);
    PyObject **items = ga_py_is_array(result) ? &result : PySequence_Fast_ITEMS(result);
    for (Py_ssize_t i = 0; i < count; i++) {
        if (ga_py_is_array(items[i]) && replace_array(&items[i], false) < 0) {
            Py_DECREF(result);
            return NULL;
        }
    }
    return result;
}

PyObject *ga_py_hand_over_at_any_size(PyObject *result) {
    if (result != NULL && wants_numpys_arrays() && replace_array(&result, true) < 0) {
        Py_CLEAR(result);
    }
    return result;
}

/* ---- Rows that compiled code swaps ----
 *
 * NumPy's shuffle does `x[i], x[j] = x[j], x[i]` to all that is not its own array. Rows are views,
 * so that loses one, and in Python it must, as with NumPy's arrays. But Python's reads and writes
 * are separate instructions, and a compiled function's are all within one. */

static _Thread_local struct {
    ga_py_call_site site; /* at which a row was last read */
    int64_t offset;       /* of that row */
    PyObject *old_values; /* of that row, between the two writes; or NULL */
} swap;

void ga_py_note_row(PyObject *self, int64_t offset) {
    swap.site = ga_py_current_site(self);
    swap.offset = offset;
    Py_CLEAR(swap.old_values);
}

int ga_py_watch_swap(PyObject *self, const ga_region *row, PyObject *value, PyObject **other) {
    const ga_array *array = ga_py_unwrap(self);
    if (ga_py_unwrap(value)->storage != array->storage || !ga_py_is_current_site(swap.site, self)) {
        return 0;
    }
    if (swap.old_values != NULL && ga_py_unwrap(value)->offset == swap.offset) {
        *other = swap.old_values;
        swap.old_values = NULL;
    } else if (row->offset == swap.offset) {
        PyObject *view = ga_py_view(self, array->dtype, row);
        PyObject *copy = view == NULL ? NULL : ga_py_copy(view, array->dtype, NPY_KEEPORDER);
        Py_XDECREF(view);
        Py_XSETREF(swap.old_values, copy);
        return copy == NULL ? -1 : 0;
    }
    return 0;
}
