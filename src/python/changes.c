/* The comparisons with which a graph checks, before each replay, what its function can see. */
#include "python/binding.h"

static bool has_arguments(Py_ssize_t count, Py_ssize_t wanted) {
    if (count != wanted) {
        PyErr_Format(PyExc_TypeError, "expected %zd arguments, not %zd", wanted, count);
    }
    return count == wanted;
}

static PyObject *first_change(PyObject *Py_UNUSED(module), PyObject *const *args,
                              Py_ssize_t count) {
    if (!has_arguments(count, 3)) {
        return NULL;
    }
    PyObject *probes = args[0];
    PyObject *answers = args[1];
    if (!PyTuple_Check(probes) || !PyTuple_Check(answers) ||
        PyTuple_GET_SIZE(probes) != PyTuple_GET_SIZE(answers)) {
        return PyErr_Format(PyExc_TypeError, "expected two tuples of one length");
    }
    size_t start = PyLong_AsSize_t(args[2]);
    if (PyErr_Occurred()) {
        return NULL;
    }
    for (size_t index = start; index < (size_t)PyTuple_GET_SIZE(probes); index++) {
        PyObject *answer = PyObject_CallNoArgs(PyTuple_GET_ITEM(probes, index));
        if (answer == NULL && !PyErr_ExceptionMatches(PyExc_Exception)) {
            return NULL;
        }
        bool is_same = answer == PyTuple_GET_ITEM(answers, index);
        Py_XDECREF(answer);
        if (!is_same) {
            PyErr_Clear();
            return PyLong_FromSize_t(index);
        }
    }
    return PyLong_FromLong(-1);
}

/* Each key takes `step` items: itself, and then its value if there are two. */
static bool dict_holds(PyObject *dict, PyObject *const *items, Py_ssize_t count, int step) {
    if (PyDict_GET_SIZE(dict) * step != count) {
        return false;
    }
    PyObject *key = NULL;
    PyObject *value = NULL;
    for (Py_ssize_t position = 0; PyDict_Next(dict, &position, &key, &value); items += step) {
        if (key != items[0] || (step == 2 && value != items[1])) {
            return false;
        }
    }
    return true;
}

static PyObject *holds(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
    if (!has_arguments(count, 2)) {
        return NULL;
    }
    PyObject *owner = args[0];
    if (!PyTuple_Check(args[1]) || !(PyList_Check(owner) || PyDict_Check(owner))) {
        return PyErr_Format(PyExc_TypeError, "expected a list or a dict, and a tuple");
    }
    PyObject **items = PySequence_Fast_ITEMS(args[1]);
    Py_ssize_t size = PyTuple_GET_SIZE(args[1]);
    if (PyDict_Check(owner)) {
        return PyBool_FromLong(dict_holds(owner, items, size, 2));
    }
    size_t bytes = (size_t)size * sizeof(PyObject *);
    return PyBool_FromLong(
        PyList_GET_SIZE(owner) == size &&
        (size == 0 || memcmp((void *)PySequence_Fast_ITEMS(owner), (void *)items, bytes) == 0));
}

static PyObject *has_keys(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
    if (!has_arguments(count, 2)) {
        return NULL;
    }
    PyObject *dict = PyType_Check(args[0]) ? ((PyTypeObject *)args[0])->tp_dict : args[0];
    if (dict == NULL || !PyDict_Check(dict) || !PyTuple_Check(args[1])) {
        return PyErr_Format(PyExc_TypeError, "expected a dict or a class, and a tuple");
    }
    return PyBool_FromLong(
        dict_holds(dict, PySequence_Fast_ITEMS(args[1]), PyTuple_GET_SIZE(args[1]), 1));
}

static PyObject *same_bytes(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
    if (!has_arguments(count, 2)) {
        return NULL;
    }
    if (!PyArray_Check(args[0]) || !PyArray_Check(args[1])) {
        return PyErr_Format(PyExc_TypeError, "expected two NumPy arrays");
    }
    PyArrayObject *first = (PyArrayObject *)args[0];
    PyArrayObject *second = (PyArrayObject *)args[1];
    if (!PyArray_SAMESHAPE(first, second) || !PyArray_EquivArrTypes(first, second)) {
        Py_RETURN_FALSE;
    }
    bool is_fortran = PyArray_IS_F_CONTIGUOUS(first) && PyArray_IS_F_CONTIGUOUS(second);
    int order = is_fortran ? NPY_ARRAY_F_CONTIGUOUS : NPY_ARRAY_C_CONTIGUOUS;
    first = (PyArrayObject *)PyArray_FromArray(first, NULL, order);
    second = first == NULL ? NULL : (PyArrayObject *)PyArray_FromArray(second, NULL, order);
    PyObject *result = NULL;
    if (second != NULL) {
        size_t bytes = (size_t)PyArray_NBYTES(first);
        result = PyBool_FromLong(memcmp(PyArray_DATA(first), PyArray_DATA(second), bytes) == 0);
    }
    Py_XDECREF(first);
    Py_XDECREF(second);
    return result;
}

PyMethodDef ga_py_change_functions[] = {
    {"first_change", GA_METHOD(first_change), METH_FASTCALL,
     "first_change(probes, answers, start, /)\n--\n\nThe first probe from start on that fails, or "
     "does not return the very object that is its answer; -1 if there is none."},
    {"holds", GA_METHOD(holds), METH_FASTCALL,
     "holds(owner, items, /)\n--\n\nWhether these very objects are a list's items, or a dict's "
     "keys and values by turns."},
    {"has_keys", GA_METHOD(has_keys), METH_FASTCALL,
     "has_keys(owner, keys, /)\n--\n\nWhether these very objects are a dict's or a class's keys."},
    {"same_bytes", GA_METHOD(same_bytes), METH_FASTCALL,
     "same_bytes(a, b, /)\n--\n\nWhether two NumPy arrays agree in shape, dtype and bits."},
    {0},
};
