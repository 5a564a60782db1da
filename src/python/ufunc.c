/* The ufunc type, its instances, and NumPy's way in to them. */
#include "python/ufunc.h"
#include "python/scalars.h"

#include <structmember.h>

ga_py_ufunc *ga_py_ufuncs[GA_ALL_UFUNCS];

static bool is_matmul(const ga_py_ufunc *ufunc) {
    return ufunc == ga_py_ufuncs[GA_UFUNC_MATMUL];
}

static PyObject *unless_none(PyObject *value) {
    return value == Py_None ? NULL : value;
}

static int parse_outputs(const ga_py_ufunc *ufunc, PyObject *out, ga_py_options *options) {
    if (!PyTuple_Check(out)) {
        options->out[0] = unless_none(out);
        if (ufunc->output_count > 1) {
            PyErr_SetString(PyExc_TypeError, "'out' must be a tuple of arrays");
        }
        return ufunc->output_count > 1 ? -1 : 0;
    }
    if (PyTuple_GET_SIZE(out) != ufunc->output_count) {
        PyErr_SetString(PyExc_ValueError,
                        "The 'out' tuple must have exactly one entry per ufunc output");
        return -1;
    }
    for (int output = 0; output < ufunc->output_count; output++) {
        options->out[output] = unless_none(PyTuple_GET_ITEM(out, output));
    }
    return 0;
}

static int parse_keywords(const ga_py_ufunc *ufunc, PyObject *const *values_given,
                          PyObject *keywords, bool has_outputs, ga_py_options *options) {
    const char *const names[] = {
        "out", "dtype", "casting", "order", "subok", is_matmul(ufunc) ? NULL : "where", NULL};
    PyObject *values[6] = {NULL};
    if (ga_py_parse(&(ga_py_signature){ufunc->name, 0, 0, names}, values_given, 0, keywords,
                    values) < 0) {
        return -1;
    }
    options->dtype = unless_none(values[1]);
    options->casting = values[2];
    options->order = unless_none(values[3]);
    options->where = values[5];
    if (values[0] != NULL && has_outputs) {
        PyErr_SetString(PyExc_TypeError,
                        "cannot specify 'out' as both a positional and keyword argument");
        return -1;
    }
    return values[0] == NULL ? 0 : parse_outputs(ufunc, values[0], options);
}

PyObject *ga_py_call_with_arguments(ga_py_ufunc *ufunc, PyObject *const *args, Py_ssize_t count,
                                    PyObject *keywords) {
    Py_ssize_t outputs = count - ufunc->input_count;
    if (outputs < 0 || outputs > ufunc->output_count) {
        PyErr_Format(
            PyExc_TypeError, "%s() takes from %d to %d positional arguments but %zd were given",
            ufunc->name, ufunc->input_count, ufunc->input_count + ufunc->output_count, count);
        return NULL;
    }
    ga_py_options options = {0};
    for (Py_ssize_t output = 0; output < outputs; output++) {
        options.out[output] = unless_none(args[ufunc->input_count + output]);
    }
    if (keywords != NULL &&
        parse_keywords(ufunc, args + count, keywords, outputs > 0, &options) < 0) {
        return NULL;
    }
    PyObject *result =
        is_matmul(ufunc) ? ga_py_matmul(args, &options) : ga_py_call_ufunc(ufunc, args, &options);
    return ga_py_publish_call(result, args, ufunc->input_count, 1);
}

static PyObject *call(PyObject *self, PyObject *const *args, size_t flags, PyObject *keywords) {
    ga_py_ufunc *ufunc = (ga_py_ufunc *)self;
    ga_py_call whole = {self, ufunc->numpy_ufunc, NULL, args, PyVectorcall_NARGS(flags), keywords};
    int needs_numpy = ga_py_needs_numpy(&whole);
    if (needs_numpy != 0) {
        return needs_numpy < 0 ? NULL : ga_py_fall_through(&whole);
    }
    PyObject *result = ga_py_call_with_arguments(ufunc, args, whole.count, keywords);
    return result != NULL ? result : ga_py_after_failure(&whole);
}

static PyObject *represent(PyObject *self) {
    return PyUnicode_FromFormat("<gpuarr ufunc '%s'>", ((ga_py_ufunc *)self)->name);
}

static PyObject *get_from_numpy(PyObject *self, void *name) {
    return PyObject_GetAttrString(((ga_py_ufunc *)self)->numpy_ufunc, name);
}

static PyObject *has_trait(PyObject *self, void *traits) {
    const ga_py_ufunc *ufunc = (ga_py_ufunc *)self;
    return PyBool_FromLong(ga_op_has(ufunc->ops[0], (int)(intptr_t)traits));
}

static PyObject *reduce_to_name(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    return PyUnicode_FromString(((ga_py_ufunc *)self)->name);
}

static PyGetSetDef properties[] = {
    {"identity", get_from_numpy, NULL, "The value that leaves others unchanged, or None.",
     "identity"},
    {"nargs", get_from_numpy, NULL, "The number of inputs and outputs.", "nargs"},
    {"ntypes", get_from_numpy, NULL, "The number of NumPy's loops.", "ntypes"},
    {"types", get_from_numpy, NULL, "The dtypes of each of NumPy's loops.", "types"},
    {"signature", get_from_numpy, NULL, "None, since it works element by element.", "signature"},
    {"resolve_dtypes", get_from_numpy, NULL, "Finds the dtypes that a call would use.",
     "resolve_dtypes"},
    {"_scans", has_trait, NULL, NULL, (void *)GA_SCANS},
    {"_folds", has_trait, NULL, NULL, (void *)(GA_SCANS | GA_FOLDS)},
    {"_is_logical", has_trait, NULL, NULL, (void *)GA_LOGICAL},
    {0},
};

static PyMemberDef members[] = {
    {"__name__", T_STRING, offsetof(ga_py_ufunc, name), READONLY, NULL},
    {"nin", T_INT, offsetof(ga_py_ufunc, input_count), READONLY, "The number of inputs."},
    {"nout", T_INT, offsetof(ga_py_ufunc, output_count), READONLY, "The number of outputs."},
    {"__vectorcalloffset__", T_PYSSIZET, offsetof(ga_py_ufunc, call), READONLY, NULL},
    {0},
};

static PyMethodDef methods[] = {
    {"__reduce__", reduce_to_name, METH_NOARGS, NULL},
    {0},
};

static PyObject *make_type(void) {
    PyType_Slot slots[] = {{Py_tp_call, PyVectorcall_Call}, {Py_tp_repr, represent},
                           {Py_tp_getset, properties},      {Py_tp_members, members},
                           {Py_tp_methods, methods},        {0}};
    unsigned flags =
        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_DISALLOW_INSTANTIATION;
    return PyType_FromSpec(&(PyType_Spec){"gpuarr.ufunc", sizeof(ga_py_ufunc), 0, flags, slots});
}

static int make_ufunc(PyObject *type, PyObject *numpy, int index) {
    static const struct {
        const char *name;
        ga_op ops[GA_MAX_OUTPUTS];
    } compounds[] = {
        {"divmod", {GA_OP_FLOOR_DIVIDE, GA_OP_REMAINDER}},
        {"modf", {GA_OP_MODF_FRACTION, GA_OP_TRUNC}},
        {"frexp", {GA_OP_FREXP_MANTISSA, GA_OP_FREXP_EXPONENT}},
        {"matmul", {GA_OP_MULTIPLY, GA_OP_ADD}},
    };
    ga_py_ufunc *ufunc = (ga_py_ufunc *)PyType_GenericAlloc((PyTypeObject *)type, 0);
    if (ufunc == NULL) {
        return -1;
    }
    ga_py_ufuncs[index] = ufunc;
    ufunc->call = call;
    if (index < GA_UFUNC_COUNT) {
        ufunc->name = ga_ops[index].name;
        ufunc->ops[0] = (ga_op)index;
    } else {
        ufunc->name = compounds[index - GA_UFUNC_COUNT].name;
        memcpy(ufunc->ops, compounds[index - GA_UFUNC_COUNT].ops, sizeof ufunc->ops);
    }
    ufunc->input_count = ga_ops[ufunc->ops[0]].operands;
    ufunc->output_count = index < GA_UFUNC_COUNT || index == GA_UFUNC_MATMUL ? 1 : 2;
    ufunc->numpy_ufunc = PyObject_GetAttrString(numpy, ufunc->name);
    return ufunc->numpy_ufunc == NULL ? -1 : 0;
}

static int make_ufuncs(PyObject *type, PyObject *numpy, PyObject *by_name) {
    for (int index = 0; index < GA_ALL_UFUNCS; index++) {
        if (make_ufunc(type, numpy, index) < 0) {
            return -1;
        }
        ga_py_ufunc *ufunc = ga_py_ufuncs[index];
        if (!is_matmul(ufunc) &&
            PyDict_SetItemString(by_name, ufunc->name, (PyObject *)ufunc) < 0) {
            return -1;
        }
    }
    return 0;
}

int ga_py_init_ufuncs(PyObject *module) {
    PyObject *type = make_type();
    PyObject *numpy = type ? PyImport_ImportModule("numpy") : NULL;
    PyObject *by_name = numpy ? PyDict_New() : NULL;
    bool failed = by_name == NULL || make_ufuncs(type, numpy, by_name) < 0 ||
                  PyModule_AddObjectRef(module, "ufunc", type) < 0 ||
                  PyModule_AddObjectRef(module, "ufuncs", by_name) < 0;
    Py_XDECREF(by_name);
    Py_XDECREF(numpy);
    Py_XDECREF(type);
    return failed ? -1 : 0;
}

static ga_py_ufunc *counterpart_of(const PyObject *numpy_ufunc) {
    for (int index = 0; index < GA_ALL_UFUNCS; index++) {
        if (ga_py_ufuncs[index]->numpy_ufunc == numpy_ufunc) {
            return ga_py_ufuncs[index];
        }
    }
    return NULL;
}

/* Gives the package a tuple of the values, positional ones first, and the keywords' names. */
static PyObject *leave_to_package(const char *hook, PyObject *const *args, Py_ssize_t count,
                                  PyObject *keywords) {
    PyObject *values = ga_py_pack_arguments(args, count, keywords);
    if (values == NULL) {
        return NULL;
    }
    PyObject *result = keywords == NULL ? ga_py_call_hook(hook, "(O())", values)
                                        : ga_py_call_hook(hook, "(OO)", values, keywords);
    Py_DECREF(values);
    return ga_py_publish(result);
}

static bool has_subclass(PyObject *const *args, Py_ssize_t count) {
    bool found = false;
    for (Py_ssize_t i = 0; i < count; i++) {
        found = found || ga_py_is_subclass_instance(args[i]);
    }
    return found;
}

/* NumPy calls this for `np.exp(x)`, and for its own operators with one of our arrays. */
static PyObject *array_ufunc(PyObject *self, PyObject *const *args, Py_ssize_t count,
                             PyObject *keywords) {
    if (count < 3 || !PyUnicode_Check(args[1])) {
        Py_RETURN_NOTIMPLEMENTED;
    }
    if (!ga_py_is_exact_array(self) || !Py_IS_TYPE(args[0], &PyUFunc_Type) ||
        has_subclass(args, count)) {
        return leave_to_package("subclass_ufunc", args, count, keywords);
    }
    bool is_call = PyUnicode_CompareWithASCIIString(args[1], "__call__") == 0;
    ga_py_ufunc *ufunc = is_call ? counterpart_of(args[0]) : NULL;
    return ga_py_hand_over(ufunc == NULL
                               ? leave_to_package("array_ufunc", args, count, keywords)
                               : call((PyObject *)ufunc, args + 2, (size_t)count - 2, keywords));
}

PyMethodDef ga_py_ufunc_methods[] = {
    {"__array_ufunc__", GA_METHOD(array_ufunc), METH_FASTCALL | METH_KEYWORDS,
     "__array_ufunc__($self, ufunc, method, /, *inputs, **kwargs)\n--\n\n"
     "Runs a NumPy ufunc on the device."},
    {0},
};
