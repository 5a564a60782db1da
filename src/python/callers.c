/* What kind of Python code is calling: see gpuarr/_runtime/_callers.py, which has the rule. */
#include "python/binding.h"

/* The answers so far by the modules' names, and the latest of them. */
static PyObject *known;
static PyObject *latest_name;
static ga_py_caller_kind latest_kind;

static PyObject *ask_package(PyObject *globals) {
    PyObject *answer = ga_py_call_hook("kind_of_module", "(O)", globals);
    if (answer == NULL && PyErr_ExceptionMatches(PyExc_KeyboardInterrupt)) {
        PyErr_Clear();
        answer = ga_py_call_hook("kind_of_module", "(O)", globals);
        PyErr_SetInterrupt();
    }
    return answer;
}

static ga_py_caller_kind look_up(PyObject *name, PyObject *globals) {
    PyObject *answer = known == NULL ? NULL : PyDict_GetItemWithError(known, name);
    if (answer != NULL) {
        return (ga_py_caller_kind)PyLong_AsLong(answer);
    }
    ga_py_error outer = ga_py_save_error();
    answer = ask_package(globals);
    long kind = answer == NULL ? GA_USERS_CODE : PyLong_AsLong(answer);
    known = known != NULL ? known : PyDict_New();
    if (answer != NULL && known != NULL) {
        (void)PyDict_SetItem(known, name, answer);
    }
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
    if (name != latest_name) {
        Py_INCREF(name);
        latest_kind = look_up(name, globals);
        Py_XSETREF(latest_name, name);
    }
    return latest_kind;
}

ga_py_call_site ga_py_current_site(PyObject *self) {
    PyFrameObject *frame = PyEval_GetFrame();
    PyCodeObject *code = frame == NULL ? NULL : PyFrame_GetCode(frame);
    Py_XDECREF(code); /* the frame holds it */
    return (ga_py_call_site){self, code, frame == NULL ? 0 : PyFrame_GetLasti(frame)};
}

bool ga_py_is_current_site(ga_py_call_site site, PyObject *self) {
    ga_py_call_site now = ga_py_current_site(self);
    return site.array == now.array && site.code == now.code && site.instruction == now.instruction;
}

static PyObject *forget_callers(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    Py_CLEAR(known);
    Py_CLEAR(latest_name);
    Py_RETURN_NONE;
}

PyMethodDef ga_py_caller_functions[] = {
    {"forget_callers", forget_callers, METH_NOARGS,
     "forget_callers($module, /)\n--\n\nAsks again what kind each calling module is."},
    {0},
};
