/* What kind of Python code is calling: see gpuarr/_runtime/_callers.py, which has the rule. */
#include "python/binding.h"

/* The answers for the modules that have called lately, by the objects that are their names. */
#define KNOWN_CALLERS 32
static struct {
    PyObject *name;
    ga_py_caller_kind kind;
} known[KNOWN_CALLERS];

static ga_py_caller_kind ask_package(PyObject *globals) {
    ga_py_error outer = ga_py_save_error();
    PyObject *answer = ga_py_call_hook("kind_of_module", "(O)", globals);
    if (answer == NULL && PyErr_ExceptionMatches(PyExc_KeyboardInterrupt)) {
        PyErr_Clear();
        answer = ga_py_call_hook("kind_of_module", "(O)", globals);
        PyErr_SetInterrupt();
    }
    long kind = answer == NULL ? GA_USERS_CODE : PyLong_AsLong(answer);
    Py_XDECREF(answer);
    ga_py_restore_error(outer);
    return (ga_py_caller_kind)kind;
}

ga_py_caller_kind ga_py_caller(void) {
    static PyObject *key;
    key = key != NULL ? key : PyUnicode_InternFromString("__name__");
    PyObject *globals = PyEval_GetGlobals();
    PyObject *name = globals && key ? PyDict_GetItemWithError(globals, key) : NULL;
    if (name == NULL || !PyUnicode_CheckExact(name)) {
        return GA_USERS_CODE;
    }
    __auto_type entry = &known[((uintptr_t)name >> 4) % KNOWN_CALLERS];
    if (entry->name != name) {
        Py_INCREF(name);
        entry->kind = ask_package(globals);
        Py_XSETREF(entry->name, name);
    }
    return entry->kind;
}

static PyObject *forget_callers(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    for (int i = 0; i < KNOWN_CALLERS; i++) {
        Py_CLEAR(known[i].name);
    }
    Py_RETURN_NONE;
}

PyMethodDef ga_py_caller_functions[] = {
    {"forget_callers", forget_callers, METH_NOARGS,
     "forget_callers($module, /)\n--\n\nAsks again what kind each calling module is."},
    {0},
};
