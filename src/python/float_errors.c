/* Finding out, at almost no cost, that errstate asks to hear of floating-point errors. The package
 * does the rest. */
#include "python/ufunc.h"

/* NumPy keeps its error state in a context variable, whose value is a new object at each change. */
static PyObject *state_variable;

int ga_py_init_float_errors(void) {
    PyObject *module = PyImport_ImportModule("numpy._core.umath");
    state_variable = module == NULL ? NULL : PyObject_GetAttrString(module, "_extobj_contextvar");
    Py_XDECREF(module);
    return state_variable == NULL ? -1 : 0;
}

static int ask(const char *hook) {
    PyObject *answer = ga_py_call_hook(hook, "()");
    int truth = answer == NULL ? -1 : PyObject_IsTrue(answer);
    Py_XDECREF(answer);
    return truth;
}

int ga_py_watches_float_errors(void) {
    static PyObject *known_state;
    static int known_answer;
    PyObject *state = NULL;
    if (PyContextVar_Get(state_variable, Py_None, &state) < 0) {
        return -1;
    }
    if (state == Py_None) {
        Py_DECREF(state);
        return 0;
    }
    int answer = state == known_state ? known_answer : ask("watches_errors");
    if (answer >= 0) {
        PyObject *old = known_state;
        known_state = state;
        known_answer = answer;
        state = old;
    }
    Py_XDECREF(state);
    return answer;
}

int ga_py_checks_float_errors(void) {
    int answer = ga_py_watches_float_errors();
    return answer > 0 ? ask("is_users_call") : answer;
}

int ga_py_check_cast_values(PyObject *self, ga_dtype dtype) {
    int checks = ga_py_peek(self)->dtype == dtype ? 0 : ga_py_checks_float_errors();
    if (checks <= 0) {
        return checks;
    }
    PyObject *outcome = ga_py_call_hook("check_cast", "(OO)", self, ga_py_descriptors[dtype]);
    Py_XDECREF(outcome);
    return outcome == NULL ? -1 : 0;
}

PyObject *ga_py_call_ignoring_errors(const ga_py_twin *twin, PyObject *const *args,
                                     Py_ssize_t count, PyObject *keywords) {
    static PyObject *ignoring;
    if (!twin->computes) {
        return PyObject_Vectorcall(twin->function, args, (size_t)count, keywords);
    }
    ignoring = ignoring != NULL ? ignoring : ga_py_call_hook("ignoring_state", "()");
    PyObject *token = ignoring == NULL ? NULL : PyContextVar_Set(state_variable, ignoring);
    if (token == NULL) {
        return NULL;
    }
    PyObject *result = PyObject_Vectorcall(twin->function, args, (size_t)count, keywords);
    if (PyContextVar_Reset(state_variable, token) < 0) {
        Py_CLEAR(result);
    }
    Py_DECREF(token);
    return result;
}

static PyObject *or_none(PyObject *object) {
    return object == NULL ? Py_None : object;
}

PyObject *ga_py_call_checked(const ga_py_ufunc *ufunc, PyObject *const *inputs,
                             const ga_py_options *options) {
    PyObject *out = ufunc->output_count == 1
                        ? PyTuple_Pack(1, or_none(options->out[0]))
                        : PyTuple_Pack(2, or_none(options->out[0]), or_none(options->out[1]));
    return ga_py_call_hook("call_checked", "(sN{sNsOsOsOsO}O)", ufunc->name,
                           ga_py_pack_arguments(inputs, ufunc->input_count, NULL), "out", out,
                           "where", or_none(options->where), "dtype", or_none(options->dtype),
                           "casting", or_none(options->casting), "order", or_none(options->order),
                           options->is_operator ? Py_True : Py_False);
}

static PyObject *checks_float_errors(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    int answer = ga_py_checks_float_errors();
    return answer < 0 ? NULL : PyBool_FromLong(answer);
}

PyMethodDef ga_py_float_error_functions[] = {
    {"checks_float_errors", checks_float_errors, METH_NOARGS,
     "checks_float_errors($module, /)\n--\n\nWhether errstate asks to hear of this call's errors."},
    {0},
};
