/* Instances of ndarray's subclasses. The extension's own views and copies keep the class here. All
 * other calls treat an instance as an oddity, and go through gpuarr/_subclassing. */
#include "python/binding.h"

static PyObject *new_instance(PyTypeObject *type, PyObject *source, bool is_owner) {
    const ga_py_array *from = (const ga_py_array *)source;
    ga_region region = ga_array_region(ga_py_unwrap(source));
    ga_array *view = NULL;
    if (GA_CALL(ga_view(ga_py_unwrap(source), ga_py_unwrap(source)->dtype, &region, &view)) < 0) {
        return NULL;
    }
    ga_py_array *self = (ga_py_array *)type->tp_alloc(type, 0);
    if (self == NULL) {
        ga_array_release(view);
        return NULL;
    }
    self->array = view;
    self->writeable = from->writeable;
    self->base = is_owner ? NULL : Py_NewRef(from->base != NULL ? from->base : source);
    return (PyObject *)self;
}

PyObject *ga_py_plain_view(PyObject *self) {
    return new_instance(ga_py_array_type, self, false);
}

PyObject *ga_py_strip(PyObject *object) {
    return ga_py_is_subclass_instance(object) ? ga_py_plain_view(object) : Py_NewRef(object);
}

/* An owner that knows nothing of where its memory came from can be replaced by another. */
static bool is_replaceable(const ga_py_array *array) {
    return array->base == NULL && array->original == NULL && array->loan == NULL &&
           !array->was_swapped;
}

static PyObject *retype(PyObject *array, PyTypeObject *type, PyObject *parent, bool is_new) {
    PyObject *result = new_instance(type, array, is_new && is_replaceable((ga_py_array *)array));
    if (result == NULL || type == ga_py_array_type) {
        return result;
    }
    PyObject *finalize = PyObject_GetAttrString(result, "__array_finalize__");
    PyObject *outcome =
        ga_py_given(finalize) ? PyObject_CallOneArg(finalize, parent) : Py_XNewRef(finalize);
    if (outcome == NULL) {
        Py_CLEAR(result);
    }
    Py_XDECREF(outcome);
    Py_XDECREF(finalize);
    return result;
}

PyObject *ga_py_as_subclass(PyObject *result, PyTypeObject *type, PyObject *parent) {
    if (result != NULL && ga_py_is_exact_array(result) && !((ga_py_array *)result)->is_scalar) {
        Py_SETREF(result, retype(result, type, parent, Py_REFCNT(result) == 1));
    }
    return result;
}

int ga_py_set_class(PyObject *self, PyObject *type, void *Py_UNUSED(closure)) {
    PyObject *names = PyObject_GetAttrString((PyObject *)&PyBaseObject_Type, "__dict__");
    PyObject *setter = names == NULL ? NULL : PyMapping_GetItemString(names, "__class__");
    int status = setter == NULL ? -1 : Py_TYPE(setter)->tp_descr_set(setter, self, type);
    Py_XDECREF(setter);
    Py_XDECREF(names);
    return status;
}

static PyObject *retyped(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *array = NULL;
    PyTypeObject *type = NULL;
    PyObject *parent = NULL;
    int is_new = 0;
    if (!PyArg_ParseTuple(args, "O!O!O|p:retyped", ga_py_array_type, &array, &PyType_Type, &type,
                          &parent, &is_new)) {
        return NULL;
    }
    if (!PyType_IsSubtype(type, ga_py_array_type) || ((ga_py_array *)array)->is_scalar) {
        return PyErr_Format(PyExc_TypeError, "retyped takes an array, and a subclass of ndarray");
    }
    return retype(array, type, parent, is_new);
}

static PyObject *strip(PyObject *Py_UNUSED(module), PyObject *object) {
    return ga_py_strip(object);
}

PyMethodDef ga_py_subclass_functions[] = {
    {"retyped", retyped, METH_VARARGS,
     "retyped($module, x, kind, parent, is_new=False, /)\n--\n\n"
     "A view of another class, whose __array_finalize__ has seen `parent`. If x is new, and is\n"
     "now dropped, the result owns the memory in its place."},
    {"strip", strip, METH_O,
     "strip($module, x, /)\n--\n\nA plain view of a subclass's instance; anything else as it is."},
    {0},
};
