/* The gates: quick answers to whether an object is a library's. Rewritten code uses one as
 * `gate[object]`. */
#include "python/crossing.h"
#include "python/scalars.h"

#include <dlfcn.h>

#define SHORT_CONTAINER 8

/* ---- Whose an object is ---- */

/* The package's latest answers. They hold no class and no globals, which would outlive their
 * module, and with them the files that a program leaves to be closed at its exit. */
#define KNOWN 2048
static struct {
    PyObject *name;
    ga_py_side side;
} known_modules[KNOWN];
static struct {
    PyObject *reference; /* a weak one */
    ga_py_side side;
} known_types[KNOWN];

static struct {
    PyObject *name;
    PyObject *init;
    PyObject *call;
} names;

static inline size_t place_of(const void *object) {
    return ((uintptr_t)object >> 4) % KNOWN;
}

static int ask_for_side(const char *hook, PyObject *subject) {
    PyObject *answer = ga_py_call_hook(hook, "(O)", subject);
    int side = answer == NULL ? -1 : (int)PyLong_AsLong(answer);
    Py_XDECREF(answer);
    return side;
}

static int side_of_module(PyObject *name) {
    if (name == NULL || !PyUnicode_CheckExact(name)) {
        return GA_NO_CROSSING;
    }
    __auto_type known = &known_modules[place_of(name)];
    if (known->name == name) {
        return (int)known->side;
    }
    Py_INCREF(name);
    int side = ask_for_side("side_of_module", name);
    if (side >= 0) {
        known->side = (ga_py_side)side;
        Py_XSETREF(known->name, Py_NewRef(name));
    }
    Py_DECREF(name);
    return side;
}

int ga_py_side_of_globals(PyObject *globals) {
    return side_of_module(PyDict_GetItemWithError(globals, names.name));
}

static int learn_side_of_type(PyTypeObject *type) {
    int side = ask_for_side("side_of_class", (PyObject *)type);
    PyObject *reference = side < 0 ? NULL : PyWeakref_NewRef((PyObject *)type, NULL);
    if (reference == NULL) {
        return -1;
    }
    __auto_type known = &known_types[place_of(type)];
    known->side = (ga_py_side)side;
    Py_XSETREF(known->reference, reference);
    return side;
}

static inline int side_of_type(PyTypeObject *type) {
    __auto_type known = &known_types[place_of(type)];
    const PyWeakReference *reference = (PyWeakReference *)known->reference;
    return reference != NULL && reference->wr_object == (PyObject *)type ? (int)known->side
                                                                         : learn_side_of_type(type);
}

int ga_py_side_of_type(PyTypeObject *type) {
    return side_of_type(type);
}

/* For an heir, whoever wrote the method that the call leads to. */
static int side_of_method(PyTypeObject *type, PyObject *name) {
    int side = side_of_type(type);
    if (side != GA_OF_HEIR) {
        return side;
    }
    PyObject *method = _PyType_Lookup(type, name);
    return method != NULL && PyFunction_Check(method)
               ? ga_py_side_of_globals(PyFunction_GET_GLOBALS(method))
               : GA_OF_LIBRARY;
}

static int side_of_builtin(const PyCFunctionObject *function) {
    PyObject *owner = function->m_self;
    if (function->m_module != NULL || owner == NULL) {
        return side_of_module(function->m_module);
    }
    int side = side_of_type(PyType_Check(owner) ? (PyTypeObject *)owner : Py_TYPE(owner));
    return side == GA_OF_HEIR && !ga_py_is_container(owner) ? GA_OF_LIBRARY : side;
}

static int side_of_callable(PyObject *callable) {
    if (PyMethod_Check(callable)) {
        callable = PyMethod_GET_FUNCTION(callable);
    }
    if (PyFunction_Check(callable)) {
        return ga_py_side_of_globals(PyFunction_GET_GLOBALS(callable));
    }
    if (PyCFunction_CheckExact(callable) || PyCMethod_CheckExact(callable)) {
        return side_of_builtin((PyCFunctionObject *)callable);
    }
    return PyType_Check(callable) ? side_of_method((PyTypeObject *)callable, names.init)
                                  : side_of_method(Py_TYPE(callable), names.call);
}

/* ---- What each gate gives ---- */

static PyObject *for_call(PyObject *callee) {
    int side = side_of_callable(callee);
    if (side == GA_OF_PARTIAL && !PyType_Check(callee)) {
        PyObject *function = PyObject_GetAttrString(callee, "func");
        side = function == NULL ? -1 : side_of_callable(function);
        Py_XDECREF(function);
    }
    if (side == GA_OF_LIBRARY || side == GA_OF_COMPILER) {
        return ga_py_new_crossing(callee, (ga_py_side)side);
    }
    return side < 0 ? NULL : Py_NewRef(callee);
}

/* NumPy's own arrays and scalars hand mixed work to the device by themselves. */
static inline int takes_host_arrays(PyObject *object) {
    int side = side_of_type(Py_TYPE(object));
    if (side <= GA_NO_CROSSING) {
        return side;
    }
    return side != GA_OF_PARTIAL && !PyArray_CheckExact(object) &&
           !PyArray_IsScalar(object, Generic);
}

static PyObject *for_operation(PyObject *object) {
    int crosses = PyModule_CheckExact(object) ? ga_py_counterpart_of(object) != NULL
                                              : takes_host_arrays(object);
    if (crosses == 0) {
        return Py_NewRef(object);
    }
    return crosses < 0 ? NULL : ga_py_new_crossing(object, GA_OF_LIBRARY);
}

static PyObject *for_return(PyObject *value) {
    int crosses = ga_py_is_array(value);
    /* Looking at the caller costs about as much as searching a short container. */
    if (ga_py_is_container(value)) {
        Py_ssize_t length = PyDict_Check(value) ? PyDict_GET_SIZE(value) : Py_SIZE(value);
        crosses = length > SHORT_CONTAINER ? 1 : ga_py_must_cross(value);
    }
    crosses = crosses > 0 ? ga_py_is_called_back() : crosses;
    if (crosses == 0) {
        return Py_NewRef(value);
    }
    return crosses < 0 ? NULL : ga_py_to_library(value, NULL);
}

static PyObject *for_type(PyObject *type) {
    if (type == (PyObject *)ga_py_array_type || type == (PyObject *)&PyArray_Type) {
        return ga_py_call_hook("shown_array_type", "()");
    }
    bool is_scalar = PyType_Check(type) && ((PyTypeObject *)type)->tp_dealloc == ga_py_free_scalar;
    return Py_NewRef(is_scalar ? (PyObject *)((PyTypeObject *)type)->tp_base : type);
}

static PyObject *unchanged(PyObject *value) {
    return Py_NewRef(value);
}

static PyObject *converted(PyObject *value) {
    return ga_py_to_library(value, NULL);
}

/* ---- The type ---- */

typedef struct {
    PyObject_HEAD
    PyObject *(*pass)(PyObject *object);
    const char *name;
} gate;

static PyObject *for_update(PyObject *target);

static gate gates[] = {
    {.pass = unchanged, .name = "unchanged"}, {.pass = converted, .name = "converted"},
    {.pass = for_call, .name = "call"},       {.pass = for_operation, .name = "operation"},
    {.pass = for_update, .name = "update"},   {.pass = for_return, .name = "return"},
    {.pass = for_type, .name = "type"},
};

/* The target of `x += y` cannot be replaced, so it picks one of the first two gates for `y`. */
static PyObject *for_update(PyObject *target) {
    int crosses = takes_host_arrays(target);
    return crosses < 0 ? NULL : Py_NewRef(&gates[crosses]);
}

static PyObject *pass(PyObject *self, PyObject *object) {
    return ((gate *)self)->pass(object);
}

/* Code that is pickled by value, as joblib's workers get it, takes its gates along. */
static PyObject *reduce(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    return ga_py_call_hook("reduce_gate", "(s)", ((gate *)self)->name);
}

static PyTypeObject gate_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "gpuarr._core.Gate",
    .tp_basicsize = sizeof(gate),
    .tp_as_mapping = &(PyMappingMethods){.mp_subscript = pass},
    .tp_methods = (PyMethodDef[]){{"__reduce__", reduce, METH_NOARGS, NULL}, {0}},
};

static PyObject *is_from_extension(PyObject *Py_UNUSED(module), PyObject *args) {
    PyTypeObject *type = NULL;
    if (!PyArg_ParseTuple(args, "O!", &PyType_Type, &type)) {
        return NULL;
    }
    const void *part =
        PyType_HasFeature(type, Py_TPFLAGS_HEAPTYPE) ? (void *)type->tp_dealloc : type;
    Dl_info own;
    Dl_info pythons;
    return PyBool_FromLong(dladdr(part, &own) && dladdr(&PyType_Type, &pythons) &&
                           own.dli_fbase != pythons.dli_fbase);
}

int ga_py_init_gates(PyObject *module) {
    static PyMethodDef functions[] = {
        {"is_from_extension", is_from_extension, METH_VARARGS,
         "is_from_extension($module, kind, /)\n--\n\n"
         "Whether a class is compiled code of another binary than the interpreter."},
        {0},
    };
    names.name = PyUnicode_InternFromString("__name__");
    names.init = PyUnicode_InternFromString("__init__");
    names.call = PyUnicode_InternFromString("__call__");
    bool is_ready = names.name && names.init && names.call && PyType_Ready(&gate_type) == 0;
    PyObject *by_name = is_ready ? PyDict_New() : NULL;
    int status = PyModule_AddObjectRef(module, "gates", by_name);
    for (size_t i = 0; i < Py_ARRAY_LENGTH(gates) && status == 0; i++) {
        PyObject *each = PyObject_Init((PyObject *)&gates[i], &gate_type);
        status = PyDict_SetItemString(by_name, gates[i].name, each);
    }
    Py_XDECREF(by_name);
    return status < 0 ? -1 : PyModule_AddFunctions(module, functions);
}
