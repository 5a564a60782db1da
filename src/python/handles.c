/* Changing an array in place: assigning its shape, dtype or strides, `resize` and `__setstate__`.
 *
 * The package makes the array that is wanted, and the object swaps its handle for one like that.
 * A call that is paused, in this thread or another, may still point to the former handle, so the
 * object keeps it. One on the same memory costs little, and serves again if its layout returns.
 * Those on replaced memory go as soon as a replacement finds that no call can be using them. */
#include "python/binding.h"

int ga_py_paused_calls;

/* An object that is new at each change of any array. */
static PyObject *last_change;

/* Takes it off the list. NULL if there is none. */
static ga_array *take_former(ga_py_array *self, const ga_array *wanted) {
    for (ga_array **link = &self->former; *link != NULL; link = &(*link)->next_released) {
        ga_array *found = *link;
        if (ga_is_same_view(found, wanted)) {
            *link = found->next_released;
            return found;
        }
    }
    return NULL;
}

void ga_py_release_former(ga_py_array *self) {
    while (self->former != NULL) {
        ga_array *former = self->former;
        self->former = former->next_released;
        ga_array_release(former);
    }
}

static int swap_handle(ga_py_array *self, const ga_array *wanted) {
    ga_region region = ga_array_region(wanted);
    ga_array *fresh = NULL;
    PyObject *token = PyObject_CallNoArgs((PyObject *)&PyBaseObject_Type);
    if (token == NULL || GA_CALL(ga_view(wanted, wanted->dtype, &region, &fresh)) < 0) {
        Py_XDECREF(token);
        return -1;
    }
    Py_XSETREF(last_change, token);
    self->changes += !ga_is_same_view(ga_py_unwrap((PyObject *)self), wanted);
    self->array->next_released = self->former;
    self->former = self->array;
    ga_array *known = take_former(self, wanted);
    self->array = known != NULL ? known : fresh;
    ga_array_release(known != NULL ? fresh : NULL);
    return 0;
}

int ga_py_set_layout(PyObject *object, PyObject *value, void *name) {
    ga_py_array *self = (ga_py_array *)object;
    if (value == NULL || self->is_scalar) {
        PyErr_Format(PyExc_AttributeError,
                     value == NULL ? "Cannot delete array %s" : "a scalar's %s cannot be assigned",
                     (const char *)name);
        return -1;
    }
    PyObject *view = ga_py_call_hook("with_attribute", "(OsO)", object, name, value);
    int status = view == NULL ? -1 : swap_handle(self, ga_py_unwrap(view));
    if (status == 0) {
        self->writeable = self->writeable && ((ga_py_array *)view)->writeable;
    }
    Py_XDECREF(view);
    return status;
}

/* Takes over `wanted`, which may be NULL after a failure. `is_sole` says that nothing else refers
 * to the object, so that no other call can be at work on it. */
static PyObject *become(ga_py_array *self, PyObject *wanted, bool is_sole) {
    if (wanted == NULL) {
        return NULL;
    }
    bool moves = ga_py_unwrap(wanted)->storage != ga_py_unwrap((PyObject *)self)->storage;
    int status = -1;
    if (moves && ga_memory_of(self->array).address != 0) {
        PyErr_SetString(PyExc_ValueError, "cannot replace this array's memory, which another "
                                          "library shares; work on a .copy() of it");
    } else {
        status = swap_handle(self, ga_py_unwrap(wanted));
    }
    if (status == 0 && moves) {
        if (is_sole || ga_py_paused_calls == 0) {
            ga_py_release_former(self);
        }
        Py_CLEAR(self->original);
        Py_CLEAR(self->base);
    }
    Py_DECREF(wanted);
    return status < 0 ? NULL : Py_NewRef(Py_None);
}

/* Views and aliases. Since Python 3.14 a reference count may not show a single one. */
static bool has_other_handles(const ga_py_array *self) {
    int own = 1;
    for (const ga_array *former = self->former; former != NULL; former = former->next_released) {
        own += former->storage == self->array->storage;
    }
    return ga_count_handles(self->array) > own;
}

static PyObject *resize(PyObject *object, PyObject *const *args, Py_ssize_t count,
                        PyObject *keywords) {
    static const char *const names[] = {"refcheck", NULL};
    static const ga_py_signature signature = {"resize", 0, 0, names};
    ga_py_array *self = (ga_py_array *)object;
    PyObject *values[1];
    if (ga_py_parse(&signature, args + count, 0, keywords, values) < 0) {
        return NULL;
    }
    int checks = values[0] == NULL ? 1 : PyObject_IsTrue(values[0]);
    if (checks < 0) {
        return NULL;
    }
    if (count == 0 || (count == 1 && args[0] == Py_None)) {
        Py_RETURN_NONE;
    }
    /* One reference is the array's name, and one is this call's. */
    bool is_referenced = Py_REFCNT(object) > 2 || has_other_handles(self);
    PyObject *shape = count == 1 ? Py_NewRef(args[0]) : ga_py_pack_arguments(args, count, NULL);
    PyObject *wanted = ga_py_call_hook("resized", "(ONi)", object, shape, checks && is_referenced);
    return become(self, wanted,
                  PY_VERSION_HEX < 0x030e0000 && Py_REFCNT(object) <= 2 &&
                      self->weak_references == NULL && !is_referenced);
}

static PyObject *set_state(PyObject *object, PyObject *state) {
    ga_py_array *self = (ga_py_array *)object;
    PyObject *result = become(self, ga_py_call_hook("with_state", "(OO)", object, state), false);
    if (result != NULL) {
        self->writeable = true;
        self->was_swapped = false;
    }
    return result;
}

static PyObject *get_last_change(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    return Py_NewRef(last_change != NULL ? last_change : Py_None);
}

PyMethodDef ga_py_handle_methods[] = {
    {"resize", GA_METHOD(resize), METH_FASTCALL | METH_KEYWORDS,
     "resize($self, /, *new_shape, refcheck=True)\n--\n\n"
     "Change the shape and size in place. New elements are zero."},
    {"__setstate__", set_state, METH_O,
     "__setstate__($self, state, /)\n--\n\nTake the shape, dtype and elements from a pickle."},
    {0},
};

PyMethodDef ga_py_handle_functions[] = {
    {"last_change", get_last_change, METH_NOARGS,
     "last_change($module, /)\n--\n\nAn object that is new whenever any array changes in place."},
    {0},
};
