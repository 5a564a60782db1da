/* Computing only the part of a pending array that is to be shown. */
#include "python/binding.h"

static PyObject *peek(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *array = NULL;
    ga_array *part = NULL;
    if (!PyArg_ParseTuple(args, "O!:peek", ga_py_array_type, &array) ||
        GA_CALL(ga_peek(ga_py_unwrap(array), &part)) < 0) {
        return NULL;
    }
    return part == NULL ? Py_NewRef(Py_None) : ga_py_wrap(part);
}

PyMethodDef ga_py_peek_functions[] = {
    {"peek", peek, METH_VARARGS,
     "peek($module, x, /)\n--\n\n"
     "A copy of a view, whose base stays pending; None if slicing cannot describe the view."},
    {0},
};
