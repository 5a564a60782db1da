/* What an array may not do because of where it came from. Views ask their base.
 *
 * Where NumPy would view host memory we upload a copy, and a write to that would never reach the
 * original. So it is read-only for as long as anyone could look there. */
#include "python/binding.h"

static ga_py_array *base_of(PyObject *self) {
    PyObject *base = ((ga_py_array *)self)->base;
    return (ga_py_array *)(base != NULL ? base : self);
}

static bool is_alive(PyObject *reference) {
    PyObject *target = PyObject_CallNoArgs(reference);
    bool answer = target != Py_None;
    Py_XDECREF(target);
    return answer;
}

static bool has_original(PyObject *self) {
    PyObject *original = base_of(self)->original;
    if (original == NULL) {
        return false;
    }
    return PyWeakref_CheckRef(original) ? is_alive(original) : Py_REFCNT(original) > 1;
}

bool ga_py_is_writeable(PyObject *self) {
    return ((ga_py_array *)self)->writeable && !has_original(self);
}

static int check_writeable(PyObject *self, const char *name) {
    if (((ga_py_array *)self)->is_scalar) {
        PyErr_SetString(PyExc_TypeError, "a scalar is immutable: it does not support assignment");
        return -1;
    }
    if (ga_py_is_writeable(self)) {
        return 0;
    }
    PyErr_Format(PyExc_ValueError, "%s is read-only%s", name,
                 has_original(self) ? ": it is a copy of host memory, which a write would not "
                                      "reach. Write to the host's array, or to a .copy() of this"
                                    : "");
    return -1;
}

int ga_py_check_writeable(PyObject *self) {
    return check_writeable(self, "assignment destination");
}

int ga_py_check_byte_order(PyObject *self) {
    if (!base_of(self)->was_swapped) {
        return 0;
    }
    PyErr_SetString(PyExc_TypeError,
                    "this array was converted from the other byte order, so its raw bytes are not "
                    "the source's. For those use gpuarr.asnumpy(x).astype(x.dtype.newbyteorder()),"
                    " and for native ones x.copy()");
    return -1;
}

static PyObject *check_writeable_as(PyObject *self, PyObject *name) {
    const char *text = PyUnicode_AsUTF8(name);
    return text == NULL || check_writeable(self, text) < 0 ? NULL : Py_NewRef(Py_None);
}

static PyObject *check_byte_order(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    return ga_py_check_byte_order(self) < 0 ? NULL : Py_NewRef(Py_None);
}

static PyObject *tie(PyObject *self, PyObject *original) {
    Py_XSETREF(base_of(self)->original, Py_NewRef(original));
    Py_RETURN_NONE;
}

static PyObject *get_writeable(PyObject *self, void *Py_UNUSED(closure)) {
    return PyBool_FromLong(ga_py_is_writeable(self));
}

static int set_writeable(PyObject *self, PyObject *value, void *Py_UNUSED(closure)) {
    ((ga_py_array *)self)->writeable = value == Py_True;
    return 0;
}

static PyObject *get_was_swapped(PyObject *self, void *Py_UNUSED(closure)) {
    return PyBool_FromLong(base_of(self)->was_swapped);
}

PyMethodDef ga_py_origin_methods[] = {
    {"_check_writeable", check_writeable_as, METH_O,
     "_check_writeable($self, name, /)\n--\n\nRaises if the array, so named, cannot be written."},
    {"_check_byte_order", check_byte_order, METH_NOARGS,
     "_check_byte_order($self, /)\n--\n\nRaises if an upload has reversed the elements' bytes."},
    {"_tie", tie, METH_O,
     "_tie($self, original, /)\n--\n\n"
     "Refuses writes while anyone else holds `original`, or what it weakly refers to."},
    {0},
};

PyGetSetDef ga_py_origin_properties[] = {
    {"_writeable", get_writeable, set_writeable, NULL, NULL},
    {"_was_swapped", get_was_swapped, NULL, NULL, NULL},
    {0},
};
