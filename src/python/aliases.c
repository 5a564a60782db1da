/* NumPy arrays that alias ours: see core/alias.c. */
#include "python/binding.h"

#include "core/capture.h"
#include "core/placement.h"

#define ALIAS "gpuarr.alias"

/* A stand-in's values go to the array that it is a copy of, which has been out of use meanwhile.
 * Nobody can raise from here, and Ctrl-C is put off until the data is safe. */
static void write_back(const ga_array *stand_in, const ga_array *target) {
    ga_py_error outer = ga_py_save_error();
    ga_operand source = {.array = stand_in, .dtype = stand_in->dtype};
    bool was_interrupted = false;
    ga_set_lent_to_host(target, false);
    while (GA_CALL(ga_assign(target, &source)) < 0) {
        if (!PyErr_ExceptionMatches(PyExc_KeyboardInterrupt)) {
            PyErr_WriteUnraisable(NULL);
            break;
        }
        PyErr_Clear();
        was_interrupted = true;
    }
    if (was_interrupted) {
        PyErr_SetInterrupt();
    }
    ga_py_restore_error(outer);
}

static void end_alias(PyObject *capsule) {
    ga_array *alias = PyCapsule_GetPointer(capsule, ALIAS);
    PyObject *target = PyCapsule_GetContext(capsule);
    if (target != NULL) {
        write_back(alias, ga_py_unwrap(target));
        Py_DECREF(target);
    }
    ga_array_release(alias);
}

int ga_py_try_alias(PyObject *self, PyObject **result) {
    ga_array *alias = NULL;
    if (((ga_py_array *)self)->is_scalar) {
        return 0;
    }
    if (GA_CALL(ga_make_alias(ga_py_unwrap(self), &alias)) < 0) {
        return -1;
    }
    if (alias == NULL) {
        return 0;
    }
    PyObject *owner = PyCapsule_New(alias, ALIAS, end_alias);
    if (owner == NULL) {
        ga_array_release(alias);
        return -1;
    }
    int flags = ga_py_is_writeable(self) ? NPY_ARRAY_WRITEABLE : 0;
    *result = ga_py_host_view(alias, ga_host_address(alias), flags);
    if (*result == NULL) {
        Py_DECREF(owner);
    } else if (PyArray_SetBaseObject((PyArrayObject *)*result, owner) < 0) {
        Py_CLEAR(*result);
    }
    return *result == NULL ? -1 : 1;
}

PyObject *ga_py_alias(PyObject *self) {
    PyObject *alias = NULL;
    if (ga_array_size(ga_py_unwrap(self)) == 0 && ga_py_is_writeable(self)) {
        return ga_py_download(self);
    }
    return ga_py_try_alias(self, &alias) == 0 ? ga_py_snapshot(self) : alias;
}

PyObject *ga_py_stand_in(PyObject *self, NPY_ORDER order) {
    const ga_array *array = ga_py_unwrap(self);
    /* The array itself may change its shape before the write. */
    PyObject *target = ga_py_plain_view(self);
    PyObject *copy = target == NULL ? NULL : ga_py_copy(target, array->dtype, order);
    PyObject *alias = copy == NULL ? NULL : ga_py_alias(copy);
    PyObject *owner = alias == NULL ? NULL : PyArray_BASE((PyArrayObject *)alias);
    /* The write then needs no memory that could be lacking. */
    if (owner != NULL && GA_CALL(ga_make_way(array)) < 0) {
        Py_CLEAR(alias);
    } else if (owner != NULL) {
        (void)PyCapsule_SetContext(owner, Py_NewRef(target));
        ga_set_lent_to_host(array, true);
    }
    Py_XDECREF(copy);
    Py_XDECREF(target);
    return alias;
}

static PyObject *alias_method(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    return ga_py_alias(self);
}

static PyObject *is_alias(PyObject *Py_UNUSED(module), PyObject *owner) {
    while (owner != NULL && (PyArray_Check(owner) || PyMemoryView_Check(owner))) {
        owner = PyArray_Check(owner) ? PyArray_BASE((PyArrayObject *)owner)
                                     : PyMemoryView_GET_BASE(owner);
    }
    return PyBool_FromLong(PyCapsule_IsValid(owner, ALIAS));
}

PyMethodDef ga_py_alias_functions[] = {
    {"is_alias", is_alias, METH_O,
     "is_alias($module, host, /)\n--\n\nWhether a NumPy array lies in the memory of one of ours."},
    {0},
};

PyMethodDef ga_py_alias_methods[] = {
    {"_alias", alias_method, METH_NOARGS,
     "_alias($self, /)\n--\n\n"
     "A NumPy array that follows writes to this one, and whose writes come back.\n\n"
     "A scalar, and memory that another library shares, give a read-only snapshot."},
    {0},
};
