/* What becomes of the values that go to a library, and of those that come back. */
#include "python/crossing.h"
#include "python/scalars.h"

/* Containers are searched to this depth, and each this far for a first array. Otherwise a loop that
 * gives a library a long table, to look up one item, would take as many steps as it has. */
#define DEEPEST 4
#define SEARCHED_ITEMS 256

/* A library's result with more elements than this is large work. */
#define SMALL_SIZE 16384

/* By the address of a function, class or module that stands for NumPy's: that one. */
static PyObject *counterparts;

/* ---- To a library ---- */

PyObject *ga_py_counterpart_of(PyObject *value) {
    if (Py_TYPE(value)->tp_call == NULL && !PyModule_CheckExact(value)) {
        return NULL;
    }
    PyObject *address = PyLong_FromVoidPtr(value);
    PyObject *found = address == NULL ? NULL : PyDict_GetItemWithError(counterparts, address);
    if (address == NULL) {
        PyErr_Clear();
    }
    Py_XDECREF(address);
    return found;
}

/* Steps through a container's items without running any of its code. */
static bool next_item(PyObject *container, Py_ssize_t *position, PyObject **key, PyObject **item) {
    if (PyDict_Check(container)) {
        return PyDict_Next(container, position, key, item);
    }
    if (*position >= Py_SIZE(container)) {
        return false;
    }
    *item = PySequence_Fast_ITEMS(container)[(*position)++];
    return true;
}

/* 1 the first time for each container and depth, then 0. Otherwise a graph that is kept as lists of
 * lists would be searched once for each path. */
static int is_new(PyObject *container, int depth, PyObject **seen) {
    if (Py_REFCNT(container) == 1 || depth == 0 ||
        (!PyDict_Check(container) && Py_SIZE(container) < 8)) {
        return 1;
    }
    *seen = *seen != NULL ? *seen : PySet_New(NULL);
    PyObject *mark = *seen == NULL ? NULL : PyLong_FromVoidPtr((char *)container + depth);
    Py_ssize_t before = mark == NULL ? 0 : PySet_GET_SIZE(*seen);
    int status = mark == NULL ? -1 : PySet_Add(*seen, mark);
    Py_XDECREF(mark);
    return status < 0 ? -1 : PySet_GET_SIZE(*seen) > before;
}

/* NOLINTNEXTLINE(misc-no-recursion): to DEEPEST at most. */
static int holds_ours(PyObject *value, int depth, PyObject **seen) {
    if (!ga_py_is_container(value)) {
        return ga_py_is_array(value) || ga_py_counterpart_of(value) != NULL;
    }
    int status = depth == DEEPEST ? 0 : is_new(value, depth, seen);
    if (status <= 0) {
        return status;
    }
    int found = 0;
    PyObject *item = NULL;
    Py_ssize_t position = 0;
    for (int i = 0; i < SEARCHED_ITEMS && found == 0 && next_item(value, &position, NULL, &item);
         i++) {
        Py_INCREF(item);
        found = holds_ours(item, depth + 1, seen);
        Py_DECREF(item);
    }
    return found;
}

int ga_py_must_cross(PyObject *value) {
    PyObject *seen = NULL;
    int found = holds_ours(value, 0, &seen);
    Py_XDECREF(seen);
    return found;
}

static PyObject *must_cross(PyObject *Py_UNUSED(module), PyObject *value) {
    int found = ga_py_must_cross(value);
    return found < 0 ? NULL : PyBool_FromLong(found);
}

static PyObject *container_to_library(PyObject *container, PyObject **changed) {
    int found = ga_py_must_cross(container);
    if (found <= 0) {
        return found < 0 ? NULL : Py_NewRef(container);
    }
    if (changed != NULL && *changed == NULL && (*changed = PyList_New(0)) == NULL) {
        return NULL;
    }
    return ga_py_call_hook("convert_container", "(OOi)", container,
                           changed == NULL ? Py_None : *changed, DEEPEST);
}

PyObject *ga_py_to_library(PyObject *value, PyObject **changed) {
    if (ga_py_is_array(value)) {
        return ga_py_alias(value);
    }
    if (ga_py_is_container(value)) {
        return container_to_library(value, changed);
    }
    PyObject *counterpart = ga_py_counterpart_of(value);
    return counterpart != NULL ? Py_NewRef(counterpart) : ga_py_plain(value);
}

/* ---- From a library ---- */

/* Whether the one reference to an array is the only way to its memory. */
static bool is_unshared(PyObject *object) {
    while (object != NULL && PyArray_CheckExact(object) && Py_REFCNT(object) == 1 &&
           ((PyArrayObject_fields *)object)->weakreflist == NULL) {
        if (PyArray_CHKFLAGS((PyArrayObject *)object, NPY_ARRAY_OWNDATA)) {
            return true;
        }
        object = PyArray_BASE((PyArrayObject *)object);
    }
    return false;
}

static bool belongs_on_device(PyArrayObject *host) {
    int type = PyArray_TYPE(host);
    return PyArray_SIZE(host) > SMALL_SIZE && PyTypeNum_ISNUMBER(type) && type != NPY_LONGDOUBLE &&
           type != NPY_CLONGDOUBLE && PyArray_ISBEHAVED(host) && is_unshared((PyObject *)host);
}

typedef struct {
    PyObject *const *given;
    PyObject *const *sent;
    Py_ssize_t count;
} arguments;

/* Both are new references, or NULL: with no exception, if the value stays as it is. */
static PyObject *replacement(PyObject *value, const arguments *call, int depth);

static PyObject *array_replacement(PyObject *host, const arguments *call) {
    for (Py_ssize_t i = 0; i < call->count; i++) {
        if (host == call->sent[i]) {
            return Py_NewRef(call->given[i]);
        }
    }
    ga_device *device = belongs_on_device((PyArrayObject *)host) ? ga_py_parse_device(NULL) : NULL;
    PyObject *array = device == NULL ? NULL : ga_py_upload_quietly(host, device);
    if (array == NULL && PyErr_Occurred() && PyErr_ExceptionMatches(PyExc_MemoryError)) {
        PyErr_Clear();
    }
    return array;
}

/* Nobody else holds the container, so even a tuple can be changed.
 * NOLINTNEXTLINE(misc-no-recursion): to DEEPEST at most. */
static void replace_items(PyObject *container, const arguments *call, int depth) {
    PyObject *key = NULL;
    PyObject *item = NULL;
    for (Py_ssize_t position = 0; next_item(container, &position, &key, &item);) {
        PyObject *other = replacement(item, call, depth + 1);
        if (other != NULL && key != NULL) {
            (void)PyDict_SetItem(container, key, other);
            Py_DECREF(other);
        } else if (other != NULL) {
            Py_SETREF(PySequence_Fast_ITEMS(container)[position - 1], other);
        }
        if (PyErr_Occurred()) {
            return;
        }
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): to DEEPEST at most. */
static PyObject *replacement(PyObject *value, const arguments *call, int depth) {
    if (PyArray_CheckExact(value)) {
        return array_replacement(value, call);
    }
    /* A subclass of list or dict has methods, which expect what they have put there. */
    bool is_plain = PyTuple_Check(value) || PyList_CheckExact(value) || PyDict_CheckExact(value);
    if (is_plain && Py_REFCNT(value) == 1 && depth < DEEPEST) {
        replace_items(value, call, depth);
    }
    return NULL;
}

PyObject *ga_py_from_library(PyObject *result, PyObject *const *given, PyObject *const *sent,
                             Py_ssize_t count) {
    PyObject *other = PyModule_CheckExact(result)
                          ? ga_py_call_hook("shown_module", "(O)", result)
                          : replacement(result, &(arguments){given, sent, count}, 0);
    if (other != NULL || PyErr_Occurred()) {
        Py_SETREF(result, other);
    }
    return result;
}

int ga_py_init_crossing_values(PyObject *module) {
    static PyMethodDef functions[] = {
        {"must_cross", must_cross, METH_O,
         "must_cross($module, value, /)\n--\n\nWhether it is or holds what a library cannot take."},
        {0},
    };
    counterparts = PyDict_New();
    return PyModule_AddObjectRef(module, "counterparts", counterparts) < 0
               ? -1
               : PyModule_AddFunctions(module, functions);
}
