/* What `gpuarr run` puts in the place of other functions. They are in C so as to add no frame,
 * which a traceback would show and a warning would count. */
#include "python/crossing.h"

#include <structmember.h>

typedef struct {
    PyObject_HEAD
    vectorcallfunc call;
    PyObject *first;
    PyObject *second;
    PyObject *keyword; /* or NULL */
    PyObject *attributes;
    PyObject *weak_references;
} pair;

static PyObject *construct(PyTypeObject *type, PyObject *args, vectorcallfunc call) {
    PyObject *first = NULL;
    PyObject *second = NULL;
    PyObject *keyword = NULL;
    pair *self = PyArg_ParseTuple(args, "OO|U", &first, &second, &keyword)
                     ? (pair *)type->tp_alloc(type, 0)
                     : NULL;
    if (self != NULL) {
        self->call = call;
        self->first = Py_NewRef(first);
        self->second = Py_NewRef(second);
        self->keyword = Py_XNewRef(keyword);
    }
    return (PyObject *)self;
}

static void deallocate(PyObject *object) {
    pair *self = (pair *)object;
    PyTypeObject *type = Py_TYPE(object);
    if (self->weak_references != NULL) {
        PyObject_ClearWeakRefs(object);
    }
    Py_XDECREF(self->first);
    Py_XDECREF(self->second);
    Py_XDECREF(self->keyword);
    Py_XDECREF(self->attributes);
    type->tp_free(object);
    Py_DECREF(type);
}

static PyObject *represent(PyObject *self) {
    return PyObject_Repr(((pair *)self)->first);
}

static PyMemberDef members[] = {
    {"__vectorcalloffset__", T_PYSSIZET, offsetof(pair, call), READONLY, NULL},
    {"__dictoffset__", T_PYSSIZET, offsetof(pair, attributes), READONLY, NULL},
    {"__weaklistoffset__", T_PYSSIZET, offsetof(pair, weak_references), READONLY, NULL},
    {0},
};

/* ---- Amended(function, amend): gives amend(result, positional arguments) ---- */

static PyObject *call_and_amend(PyObject *object, PyObject *const *args, size_t flags,
                                PyObject *keywords) {
    const pair *self = (pair *)object;
    PyObject *result = PyObject_Vectorcall(self->first, args, flags, keywords);
    PyObject *given =
        result == NULL ? NULL : ga_py_pack_arguments(args, PyVectorcall_NARGS(flags), NULL);
    PyObject *amended =
        given == NULL ? NULL : PyObject_CallFunctionObjArgs(self->second, result, given, NULL);
    Py_XDECREF(given);
    Py_XDECREF(result);
    return amended;
}

static PyObject *construct_amended(PyTypeObject *type, PyObject *args,
                                   PyObject *Py_UNUSED(keywords)) {
    return construct(type, args, call_and_amend);
}

/* ---- Viewing(numpys, ours[, keyword]): only NumPy's can give a view of host memory ---- */

/* The first, even if it is named; or the only one after einsum's subscripts. */
static PyObject *viewed_argument(PyObject *const *args, Py_ssize_t count, PyObject *keywords) {
    if (count == 2 && PyUnicode_Check(args[0])) {
        return args[1];
    }
    return count > 0 || (keywords != NULL && PyTuple_GET_SIZE(keywords) > 0) ? args[0] : Py_None;
}

static PyObject *call_by_memory(PyObject *object, PyObject *const *args, size_t flags,
                                PyObject *keywords) {
    const pair *self = (pair *)object;
    PyObject *viewed = viewed_argument(args, PyVectorcall_NARGS(flags), keywords);
    bool is_host = !ga_py_is_array(viewed) && PyObject_CheckBuffer(viewed) &&
                   !PyArray_IsScalar(viewed, Generic);
    bool may_view = self->keyword == NULL ||
                    (keywords != NULL && PySequence_Contains(keywords, self->keyword) > 0);
    return is_host && may_view && !ga_py_is_capturing()
               ? ga_py_call_across(self->first, GA_OF_LIBRARY, args, flags, keywords)
               : PyObject_Vectorcall(self->second, args, flags, keywords);
}

static PyObject *construct_viewing(PyTypeObject *type, PyObject *args,
                                   PyObject *Py_UNUSED(keywords)) {
    return construct(type, args, call_by_memory);
}

/* ---- Calling with an empty stack ---- */

static PyObject *call_outermost(PyObject *Py_UNUSED(module), PyObject *const *args,
                                Py_ssize_t count) {
    if (count == 0) {
        PyErr_SetString(PyExc_TypeError, "call_outermost() needs a function");
        return NULL;
    }
#if PY_VERSION_HEX >= 0x030d0000
    __auto_type innermost = &PyThreadState_Get()->current_frame;
#else
    __auto_type innermost = &PyThreadState_Get()->cframe->current_frame;
#endif
    __auto_type hidden = *innermost;
    *innermost = NULL;
    PyObject *result = PyObject_Vectorcall(args[0], args + 1, (size_t)count - 1, NULL);
    *innermost = hidden;
    return result;
}

int ga_py_init_stand_ins(PyObject *module) {
    static PyMethodDef functions[] = {
        {"call_outermost", GA_METHOD(call_outermost), METH_FASTCALL,
         "call_outermost($module, function, /, *args)\n--\n\n"
         "Calls a function as if no Python code had led to it."},
        {0},
    };
    ga_py_function_type amended = {
        "gpuarr._core.Amended", sizeof(pair), construct_amended, deallocate, members, represent};
    ga_py_function_type viewing = amended;
    viewing.name = "gpuarr._core.Viewing";
    viewing.construct = construct_viewing;
    bool has_failed = ga_py_add_function_type(module, &amended) < 0 ||
                      ga_py_add_function_type(module, &viewing) < 0;
    return has_failed ? -1 : PyModule_AddFunctions(module, functions);
}
