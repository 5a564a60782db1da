/* The type that public composed functions have. It offers a call to the function's twin, or lets
 * it fall through to NumPy, and publishes the result. It adds no frame, so the code that is running
 * is the caller's. */
#include "python/scalars.h"

#include <structmember.h>

typedef struct {
    PyObject_HEAD
    vectorcallfunc call;
    PyObject *function;
    vectorcallfunc builtin; /* the function's own, if it is the extension's; else NULL */
    PyObject *attributes;
    PyObject *weak_references;
    ga_py_twin twin;
    char name[32];
    ga_py_shortcut *shortcut; /* or NULL */
    PyObject *numpys;         /* what calls fall through to, or NULL */
    PyObject *parameters;     /* see ga_py_call */
    int holders;              /* see ga_py_publish_call */
} public_function;

static PyObject *compute(PyObject *object, PyObject *const *args, size_t flags,
                         PyObject *keywords) {
    const public_function *self = (public_function *)object;
    PyObject *result = NULL;
    if (self->shortcut != NULL && keywords == NULL &&
        self->shortcut(args, PyVectorcall_NARGS(flags), &result) != 0) {
        return result;
    }
    ga_py_call whole = {object,  self->numpys, self->parameters, args, PyVectorcall_NARGS(flags),
                        keywords};
    int needs_numpy = self->numpys == NULL ? 0 : ga_py_needs_numpy(&whole);
    if (needs_numpy != 0) {
        return needs_numpy < 0 ? NULL : ga_py_fall_through(&whole);
    }
    if (self->twin.function != NULL &&
        ga_py_offer_to_twin(&self->twin, args, PyVectorcall_NARGS(flags), keywords, &result) != 0) {
        return result;
    }
    result = PyObject_Vectorcall(self->function, args, flags, keywords);
    if (result == NULL && self->numpys != NULL) {
        return ga_py_after_failure(&whole);
    }
    return ga_py_publish_call(result, args, PyVectorcall_NARGS(flags), self->holders);
}

static PyObject *hand_over(PyObject *result, PyObject *const *args, size_t flags) {
    bool may_be_method = PyVectorcall_NARGS(flags) > 0 && ga_py_is_array(args[0]);
    return may_be_method ? ga_py_hand_over(result) : result;
}

static PyObject *call(PyObject *object, PyObject *const *args, size_t flags, PyObject *keywords) {
    return hand_over(compute(object, args, flags, keywords), args, flags);
}

/* The extension's own functions publish their results themselves. */
static PyObject *call_builtin(PyObject *object, PyObject *const *args, size_t flags,
                              PyObject *keywords) {
    const public_function *self = (public_function *)object;
    ga_py_call whole = {object,  self->numpys, self->parameters, args, PyVectorcall_NARGS(flags),
                        keywords};
    int needs_numpy = ga_py_needs_numpy(&whole);
    if (needs_numpy != 0) {
        return needs_numpy < 0 ? NULL : hand_over(ga_py_fall_through(&whole), args, flags);
    }
    PyObject *result = self->builtin(self->function, args, flags, keywords);
    return hand_over(result != NULL ? result : ga_py_after_failure(&whole), args, flags);
}

static PyObject *construct(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    static char *names[] = {"function",   "twin",     "name",    "element_time",
                            "multiplies", "home",     "holders", "numpys",
                            "parameters", "shortcut", NULL};
    PyObject *function = NULL;
    PyObject *numpys = NULL;
    PyObject *parameters = NULL;
    ga_py_twin twin = {.name = ""};
    int multiplies = 0;
    int holders = 1;
    const char *shortcut_name = NULL;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "O|OsdpO!iOO!z", names, &function,
                                     &twin.function, &twin.name, &twin.element_time, &multiplies,
                                     &PyDict_Type, &twin.home, &holders, &numpys, &PyTuple_Type,
                                     &parameters, &shortcut_name)) {
        return NULL;
    }
    ga_py_shortcut *shortcut = shortcut_name == NULL ? NULL : ga_py_find_shortcut(shortcut_name);
    if (shortcut_name != NULL && shortcut == NULL) {
        return PyErr_Format(PyExc_ValueError, "there is no shortcut %s", shortcut_name);
    }
    public_function *self = (public_function *)type->tp_alloc(type, 0);
    if (self != NULL) {
        snprintf(self->name, sizeof self->name, "%s", twin.name);
        self->shortcut = shortcut;
        bool is_builtin = !PyFunction_Check(function) && ga_py_given(numpys);
        self->builtin = is_builtin ? PyVectorcall_Function(function) : NULL;
        self->call = self->builtin != NULL ? call_builtin : call;
        self->holders = holders;
        self->function = Py_NewRef(function);
        self->numpys = ga_py_given(numpys) ? Py_NewRef(numpys) : NULL;
        self->parameters = Py_XNewRef(parameters);
        self->twin =
            (ga_py_twin){Py_XNewRef(twin.function), self->name, twin.element_time, multiplies, true,
                         Py_XNewRef(twin.home)};
    }
    return (PyObject *)self;
}

/* These live as long as their modules do, so they stay out of the garbage collector's way. */
static void deallocate(PyObject *object) {
    public_function *self = (public_function *)object;
    PyTypeObject *type = Py_TYPE(object);
    if (self->weak_references != NULL) {
        PyObject_ClearWeakRefs(object);
    }
    Py_XDECREF(self->function);
    Py_XDECREF(self->numpys);
    Py_XDECREF(self->parameters);
    Py_XDECREF(self->attributes);
    Py_XDECREF(self->twin.function);
    Py_XDECREF(self->twin.home);
    type->tp_free(object);
    Py_DECREF(type);
}

static PyObject *bind(PyObject *self, PyObject *instance, PyObject *Py_UNUSED(owner)) {
    return instance == NULL || instance == Py_None ? Py_NewRef(self) : PyMethod_New(self, instance);
}

static PyObject *represent(PyObject *self) {
    return PyObject_Repr(((public_function *)self)->function);
}

static PyObject *reduce_to_name(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    return PyObject_GetAttrString(self, "__qualname__");
}

static PyMemberDef members[] = {
    {"__vectorcalloffset__", T_PYSSIZET, offsetof(public_function, call), READONLY, NULL},
    {"__dictoffset__", T_PYSSIZET, offsetof(public_function, attributes), READONLY, NULL},
    {"__weaklistoffset__", T_PYSSIZET, offsetof(public_function, weak_references), READONLY, NULL},
    {"_numpys", T_OBJECT, offsetof(public_function, numpys), READONLY, NULL},
    {0},
};

static PyObject *get_numba_type(PyObject *self, void *Py_UNUSED(closure)) {
    return ga_py_call_hook("numba_type", "(O)", self);
}

static PyGetSetDef properties[] = {
    {"_numba_type_", get_numba_type, NULL, NULL, NULL},
    {"__dict__", PyObject_GenericGetDict, NULL, NULL, NULL},
    {0},
};

static PyMethodDef methods[] = {
    {"__reduce__", reduce_to_name, METH_NOARGS, NULL},
    {0},
};

int ga_py_add_function_type(PyObject *module, const ga_py_function_type *own) {
    PyType_Slot slots[] = {{Py_tp_new, own->construct},
                           {Py_tp_dealloc, own->deallocate},
                           {Py_tp_call, PyVectorcall_Call},
                           {Py_tp_descr_get, bind},
                           {Py_tp_members, own->members},
                           {Py_tp_getset, properties},
                           {Py_tp_methods, methods},
                           {own->represent != NULL ? Py_tp_repr : 0, own->represent},
                           {0}};
    unsigned flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL |
                     Py_TPFLAGS_METHOD_DESCRIPTOR | Py_TPFLAGS_IMMUTABLETYPE;
    PyObject *type = PyType_FromSpec(&(PyType_Spec){own->name, own->size, 0, flags, slots});
    int status = type == NULL ? -1 : PyModule_AddType(module, (PyTypeObject *)type);
    Py_XDECREF(type);
    return status;
}

int ga_py_init_functions(PyObject *module) {
    return ga_py_add_function_type(
        module, &(ga_py_function_type){"gpuarr._core.Function", sizeof(public_function), construct,
                                       deallocate, members, represent});
}
