/* Finding the calls that NumPy must make in our place. Arrays and numbers pass at a glance. Any
 * other argument is an *oddity*, which the package judges before the call has any effect. */
#include "python/scalars.h"
#include "python/ufunc.h"

PyObject *ga_py_host_only_error;

/* The parameters whose text is a setting, and no data. */
static PyObject *settings;

int ga_py_init_fall_through(PyObject *module) {
    PyObject *text = PyUnicode_FromString(
        "UPLO args bins bitorder casting cov indexing kind method mode norm operands optimize ord "
        "order p reflect_type requirements side trim");
    PyObject *words = text == NULL ? NULL : PyUnicode_Split(text, NULL, -1);
    settings = words == NULL ? NULL : PyFrozenSet_New(words);
    Py_XDECREF(words);
    Py_XDECREF(text);
    ga_py_host_only_error =
        settings == NULL
            ? NULL
            : PyErr_NewExceptionWithDoc("gpuarr._core.HostOnlyError",
                                        "No device can do this, and nothing has been changed.",
                                        PyExc_TypeError, NULL);
    return PyModule_AddObjectRef(module, "HostOnlyError", ga_py_host_only_error);
}

static bool fits_device(const PyArray_Descr *dtype) {
    int number = dtype->type_num;
    return PyTypeNum_ISNUMBER(number) && number != NPY_LONGDOUBLE && number != NPY_CLONGDOUBLE &&
           PyArray_ISNBO(dtype->byteorder);
}

static bool is_number_type(const PyObject *value) {
    const PyTypeObject *type = (const PyTypeObject *)value;
    bool found = type == &PyFloat_Type || type == &PyLong_Type || type == &PyBool_Type;
    for (int i = GA_DTYPE_COUNT - 1; i >= 0 && !found; i--) {
        found = type == ga_py_descriptors[i]->typeobj;
    }
    return found;
}

static bool is_plain(PyObject *value) {
    if (value == Py_None || PyBool_Check(value) || ga_py_is_real_scalar(value)) {
        return true;
    }
    if (PyType_Check(value)) {
        return is_number_type(value);
    }
    if (PyArray_CheckExact(value)) {
        return fits_device(PyArray_DESCR((PyArrayObject *)value));
    }
    if (PyArray_DescrCheck(value)) {
        return fits_device((PyArray_Descr *)value);
    }
    ga_dtype dtype = GA_BOOL;
    return PyComplex_CheckExact(value) || PySlice_Check(value) || PyRange_Check(value) ||
           value == Py_Ellipsis || Py_IS_TYPE(value, Py_TYPE(ga_py_ufuncs[0])) ||
           ga_py_find_scalar_dtype(value, &dtype);
}

/* Shapes, and lists of arrays or numbers. An empty one may be the dtype of records. */
static bool is_plain_sequence(PyObject *value) {
    Py_ssize_t length = PySequence_Fast_GET_SIZE(value);
    return length > 0 && ga_py_are_plain(PySequence_Fast_ITEMS(value), length);
}

typedef struct {
    PyObject *oddities; /* a list, or NULL while there are none */
    bool has_ended;     /* by a failure, or by nesting that the function itself will refuse */
} search;

/* Whether one of its type is much like another, so that the first of a run speaks for all. */
static bool is_told_by_type(PyObject *value) {
    return !PyArray_Check(value) && !PyArray_DescrCheck(value) && !PyType_Check(value);
}

static void note(search *found, PyObject *value) {
    if (found->oddities == NULL) {
        found->oddities = PyList_New(0);
    } else if (is_told_by_type(value) &&
               Py_IS_TYPE(PyList_GET_ITEM(found->oddities, PyList_GET_SIZE(found->oddities) - 1),
                          Py_TYPE(value))) {
        return;
    }
    found->has_ended = found->oddities == NULL || PyList_Append(found->oddities, value) < 0;
}

static void look_through(search *found, PyObject *value, bool is_setting, int depth) {
    if (!ga_py_is_list_or_tuple(value)) {
        if (!is_plain(value) && !(is_setting && PyUnicode_Check(value))) {
            note(found, value);
        }
        return;
    }
    found->has_ended = depth == GA_MAX_DIMS;
    for (Py_ssize_t i = 0; !found->has_ended && i < PySequence_Fast_GET_SIZE(value); i++) {
        PyObject *item = PySequence_Fast_GET_ITEM(value, i);
        if (!ga_py_is_plain_operand(item)) {
            look_through(found, item, is_setting, depth + 1);
        }
    }
}

/* What is no dtype at all is left to the function: `view` takes our own types there. */
static void look_at_dtype(search *found, PyObject *value) {
    PyArray_Descr *dtype = NULL;
    if (PyType_Check(value) && PyType_IsSubtype((PyTypeObject *)value, ga_py_array_type)) {
        return;
    }
    if (!PyArray_DescrConverter(value, &dtype)) {
        PyErr_Clear();
    } else if (!fits_device(dtype)) {
        note(found, (PyObject *)dtype);
    }
    Py_XDECREF(dtype);
}

static bool is_named(PyObject *name, const char *text) {
    return name != NULL && PyUnicode_CompareWithASCIIString(name, text) == 0;
}

/* `name` is the parameter's, or NULL for an operand. */
static void look_at_argument(search *found, PyObject *value, PyObject *name) {
    if (ga_py_is_list_or_tuple(value) ? is_plain_sequence(value) : is_plain(value)) {
        return;
    }
    if (is_named(name, "dtype")) {
        look_at_dtype(found, value);
    } else if (is_named(name, "casting") && PyUnicode_Check(value) &&
               is_named(value, "same_value")) {
        note(found, value);
    } else if (!is_named(name, "device")) {
        look_through(found, value, name != NULL && PySet_Contains(settings, name) > 0, 0);
    }
}

static PyObject *name_of(const ga_py_call *call, Py_ssize_t position) {
    if (position >= call->count) {
        return PyTuple_GET_ITEM(call->keywords, position - call->count);
    }
    Py_ssize_t named = call->parameters == NULL ? 0 : PyTuple_GET_SIZE(call->parameters);
    return named == 0 ? NULL : PyTuple_GET_ITEM(call->parameters, Py_MIN(position, named - 1));
}

/* Takes over a hook's answer. */
static int is_true(PyObject *answer) {
    int truth = answer == NULL ? -1 : PyObject_IsTrue(answer);
    Py_XDECREF(answer);
    return truth;
}

int ga_py_has_oddity_for_numpy(const ga_py_call *call) {
    Py_ssize_t total = call->count + (call->keywords ? PyTuple_GET_SIZE(call->keywords) : 0);
    search found = {NULL, false};
    for (Py_ssize_t i = 0; i < total && !found.has_ended; i++) {
        if (!ga_py_is_plain_operand(call->args[i])) {
            look_at_argument(&found, call->args[i], name_of(call, i));
        }
    }
    int answer = found.has_ended && PyErr_Occurred() ? -1 : 0;
    if (found.oddities != NULL && !found.has_ended) {
        answer = is_true(ga_py_call_hook("needs_numpy", "(OO)", call->numpys, found.oddities));
    }
    Py_XDECREF(found.oddities);
    return answer;
}

/* A hook's arguments: two objects, and then the call's as a tuple and a dict. */
static PyObject *ask_about(const char *hook, PyObject *first, const ga_py_call *call) {
    PyObject *options = PyDict_New();
    Py_ssize_t count = call->keywords == NULL ? 0 : PyTuple_GET_SIZE(call->keywords);
    for (Py_ssize_t i = 0; options != NULL && i < count; i++) {
        if (PyDict_SetItem(options, PyTuple_GET_ITEM(call->keywords, i),
                           call->args[call->count + i]) < 0) {
            Py_CLEAR(options);
        }
    }
    return options == NULL
               ? NULL
               : ga_py_call_hook(hook, "(OONN)", first, call->numpys,
                                 ga_py_pack_arguments(call->args, call->count, NULL), options);
}

PyObject *ga_py_fall_through(const ga_py_call *call) {
    return ga_py_publish(ask_about("fall_through", call->ours, call));
}

PyObject *ga_py_after_failure(const ga_py_call *call) {
    bool was_refused = PyErr_ExceptionMatches(ga_py_host_only_error);
    if (!was_refused && (call->keywords == NULL || !PyErr_ExceptionMatches(PyExc_TypeError))) {
        return NULL;
    }
    ga_py_error error = ga_py_save_error();
    int goes_on =
        is_true(ask_about(was_refused ? "may_start_again" : "lacks_keyword", call->ours, call));
    if (goes_on == 0) {
        ga_py_restore_error(error);
        return NULL;
    }
    ga_py_drop_error(error);
    return goes_on < 0 ? NULL : ga_py_fall_through(call);
}

/* 1 if the nesting is too deep for an array, which ends the search, and -1 on failure. */
static int gather_arrays(PyObject *found, PyObject *value, int depth) {
    if (!ga_py_is_list_or_tuple(value)) {
        bool is_array = PyObject_TypeCheck(value, ga_py_array_type) || PyArray_Check(value);
        return is_array ? PyList_Append(found, value) : 0;
    }
    int status = depth > GA_MAX_DIMS;
    for (Py_ssize_t i = 0; status == 0 && i < PySequence_Fast_GET_SIZE(value); i++) {
        status = gather_arrays(found, PySequence_Fast_GET_ITEM(value, i), depth + 1);
    }
    return status;
}

static PyObject *arrays_among(PyObject *Py_UNUSED(module), PyObject *values) {
    PyObject *found = PyList_New(0);
    if (found != NULL && gather_arrays(found, values, 0) < 0) {
        Py_CLEAR(found);
    }
    return found;
}

static PyObject *adopt_scalar(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *scalar = NULL;
    PyObject *named = NULL;
    ga_device *device =
        PyArg_ParseTuple(args, "OO", &scalar, &named) ? ga_py_parse_device(named) : NULL;
    return device == NULL ? NULL : ga_py_adopt(Py_NewRef(scalar), device);
}

PyMethodDef ga_py_fall_through_functions[] = {
    {"adopt_scalar", adopt_scalar, METH_VARARGS,
     "adopt_scalar($module, scalar, device, /)\n--\n\nOne of NumPy's scalars as a real one of "
     "ours."},
    {"arrays_among", arrays_among, METH_O,
     "arrays_among($module, values, /)\n--\n\nOur arrays and NumPy's, in nested lists and tuples."},
    {0},
};
