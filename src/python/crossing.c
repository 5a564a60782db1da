/* Crossings: each stands for a library's object during one call, subscript, assignment or
 * operator. */
#include "python/crossing.h"

#define FEW_VALUES 8

/* ---- Passages: the values of one call, on their way there and back ---- */

typedef struct {
    PyObject *const *given;
    Py_ssize_t count;
    PyObject **sent;
    PyObject *few[FEW_VALUES];
    PyObject *changed; /* see ga_py_to_library */
    const PyFrameObject *outer_caller;
} passage;

/* The frame that this thread's innermost passage starts from. It is only compared. */
static _Thread_local const PyFrameObject *caller;

/* A function and its `args=`, as SciPy takes them: those only go back to the program. */
static bool only_passes_through(const passage *self, Py_ssize_t index, PyObject *keywords) {
    if (keywords == NULL) {
        return false;
    }
    Py_ssize_t first = self->count - PyTuple_GET_SIZE(keywords);
    return index >= first && first > 0 && PyFunction_Check(self->given[0]) &&
           PyUnicode_CompareWithASCIIString(PyTuple_GET_ITEM(keywords, index - first), "args") ==
               0 &&
           PyFunction_GET_GLOBALS(self->given[0]) == PyEval_GetGlobals();
}

static PyObject *send(passage *self, Py_ssize_t index, ga_py_side side, PyObject *keywords) {
    PyObject *value = self->given[index];
    if (side == GA_OF_COMPILER && (PyFunction_Check(value) || PyType_Check(value))) {
        return ga_py_call_hook("for_compiler", "(O)", value);
    }
    return only_passes_through(self, index, keywords) ? Py_NewRef(value)
                                                      : ga_py_to_library(value, &self->changed);
}

/* Close it even if this fails. */
static bool open_passage(passage *self, PyObject *const *given, Py_ssize_t count, ga_py_side side,
                         PyObject *keywords) {
    *self = (passage){given, count, self->few, .outer_caller = caller};
    caller = PyEval_GetFrame();
    if (count > FEW_VALUES) {
        self->sent = (PyObject **)PyMem_Calloc((size_t)count, sizeof(PyObject *));
    }
    if (self->sent == NULL) {
        PyErr_NoMemory();
        return false;
    }
    for (Py_ssize_t i = 0; i < count; i++) {
        self->sent[i] = send(self, i, side, keywords);
        if (self->sent[i] == NULL) {
            return false;
        }
    }
    PyObject *counted = self->changed == NULL
                            ? Py_NewRef(Py_None)
                            : ga_py_call_hook("count_holders", "(O)", self->changed);
    Py_XDECREF(counted);
    return counted != NULL;
}

/* The lists are right with either kind of array, so a failure to put ours back is only reported if
 * the call has no error of its own. */
static PyObject *restore(PyObject *changed, PyObject *result) {
    ga_py_error error = ga_py_save_error();
    PyObject *done =
        ga_py_call_hook("restore_containers", "(ON)", changed, PyLong_FromVoidPtr(result));
    if (result == NULL) {
        ga_py_restore_error(error);
    } else if (done == NULL) {
        Py_CLEAR(result);
    }
    Py_XDECREF(done);
    return result;
}

static PyObject *close_passage(passage *self, PyObject *result) {
    caller = self->outer_caller;
    if (result != NULL) {
        result = ga_py_from_library(result, self->given, self->sent, self->count);
    }
    if (self->changed != NULL) {
        result = restore(self->changed, result);
        Py_DECREF(self->changed);
    }
    for (Py_ssize_t i = 0; self->sent != NULL && i < self->count; i++) {
        Py_XDECREF(self->sent[i]);
    }
    if (self->sent != self->few) {
        PyMem_Free((void *)self->sent);
    }
    return result;
}

int ga_py_is_called_back(void) {
    PyFrameObject *running = ga_py_is_capturing() ? NULL : PyEval_GetFrame();
    PyFrameObject *frame = running == NULL ? NULL : PyFrame_GetBack(running);
    if (frame == NULL) {
        return 0;
    }
    PyObject *globals = PyFrame_GetGlobals(frame);
    /* Compiled code has no frame of its own. */
    int side = frame == caller ? GA_OF_LIBRARY : ga_py_side_of_globals(globals);
    Py_DECREF(globals);
    Py_DECREF(frame);
    return side < 0 ? -1 : side != GA_NO_CROSSING;
}

PyObject *ga_py_call_across(PyObject *function, ga_py_side side, PyObject *const *args,
                            size_t flags, PyObject *keywords) {
    Py_ssize_t positional = PyVectorcall_NARGS(flags);
    Py_ssize_t count = positional + (keywords == NULL ? 0 : PyTuple_GET_SIZE(keywords));
    passage way;
    bool is_open = open_passage(&way, args, count, side, keywords);
    return close_passage(
        &way,
        is_open ? PyObject_Vectorcall(function, way.sent, (size_t)positional, keywords) : NULL);
}

/* ---- The type ---- */

typedef struct {
    PyObject_HEAD
    vectorcallfunc call;
    PyObject *target;
    ga_py_side side;
} crossing;

static PyTypeObject crossing_type;

static PyObject *target_of(PyObject *self) {
    return ((crossing *)self)->target;
}

static PyObject *call(PyObject *self, PyObject *const *args, size_t flags, PyObject *keywords) {
    return ga_py_call_across(target_of(self), ((crossing *)self)->side, args, flags, keywords);
}

static PyObject *operate(PyObject *self, PyObject *other, binaryfunc operation) {
    if (!Py_IS_TYPE(self, &crossing_type)) {
        Py_RETURN_NOTIMPLEMENTED;
    }
    passage way;
    bool is_open = open_passage(&way, &other, 1, GA_OF_LIBRARY, NULL);
    return close_passage(&way, is_open ? operation(target_of(self), way.sent[0]) : NULL);
}

static PyObject *raise_to(PyObject *base, PyObject *exponent) {
    return PyNumber_Power(base, exponent, Py_None);
}

/* clang-format off */
#define OPERATORS(X) \
    X(add, PyNumber_Add) \
    X(subtract, PyNumber_Subtract) \
    X(multiply, PyNumber_Multiply) \
    X(matrix_multiply, PyNumber_MatrixMultiply) \
    X(true_divide, PyNumber_TrueDivide) \
    X(floor_divide, PyNumber_FloorDivide) \
    X(remainder, PyNumber_Remainder) \
    X(lshift, PyNumber_Lshift) \
    X(rshift, PyNumber_Rshift) \
    X(and, PyNumber_And) \
    X(or, PyNumber_Or) \
    X(xor, PyNumber_Xor)
/* clang-format on */

#define DEFINE(slot, operation)                                                                    \
    static PyObject *cross_##slot(PyObject *self, PyObject *other) {                               \
        return operate(self, other, operation);                                                    \
    }
OPERATORS(DEFINE)
DEFINE(subscript, PyObject_GetItem)
#undef DEFINE

static PyObject *cross_power(PyObject *self, PyObject *other, PyObject *Py_UNUSED(modulus)) {
    return operate(self, other, raise_to);
}

static PyObject *compare(PyObject *self, PyObject *other, int comparison) {
    passage way;
    bool is_open = open_passage(&way, &other, 1, GA_OF_LIBRARY, NULL);
    return close_passage(
        &way, is_open ? PyObject_RichCompare(target_of(self), way.sent[0], comparison) : NULL);
}

static int store(PyObject *self, PyObject *key, PyObject *value, objobjargproc operation) {
    passage way;
    PyObject *given[] = {key, value};
    bool is_done = open_passage(&way, given, value == NULL ? 1 : 2, GA_OF_LIBRARY, NULL) &&
                   operation(target_of(self), way.sent[0], way.sent[1]) == 0;
    PyObject *result = close_passage(&way, is_done ? Py_NewRef(Py_None) : NULL);
    Py_XDECREF(result);
    return result == NULL ? -1 : 0;
}

static int set_or_delete_item(PyObject *owner, PyObject *key, PyObject *value) {
    return value == NULL ? PyObject_DelItem(owner, key) : PyObject_SetItem(owner, key, value);
}

static int store_item(PyObject *self, PyObject *key, PyObject *value) {
    return store(self, key, value, set_or_delete_item);
}

/* A name that NumPy lacks, as in `np.float = float`, may be meant for an old library. */
static int store_in_numpy(PyObject *shown, PyObject *name, PyObject *value) {
    PyObject *names = PyModule_GetDict(ga_py_counterpart_of(shown));
    bool is_added = names != NULL && PyDict_SetDefault(names, name, value) != NULL;
    return is_added ? PyObject_SetAttr(shown, name, value) : -1;
}

/* The attributes that an heir adds to a library's class are the program's own. */
static int store_attribute(PyObject *self, PyObject *name, PyObject *value) {
    if (PyModule_CheckExact(target_of(self))) {
        return store_in_numpy(target_of(self), name, value);
    }
    PyTypeObject *type = Py_TYPE(target_of(self));
    int side = ga_py_side_of_type(type);
    if (side == GA_OF_HEIR && _PyType_Lookup(type, name) == NULL) {
        return PyObject_SetAttr(target_of(self), name, value);
    }
    return side < 0 ? -1 : store(self, name, value, PyObject_SetAttr);
}

/* Python words its errors about `f(**x)` from the callee's attributes. */
static PyObject *get_attribute(PyObject *self, PyObject *name) {
    return PyObject_GetAttr(target_of(self), name);
}

static void deallocate(PyObject *self) {
    Py_DECREF(target_of(self));
    PyObject_Free(self);
}

#define SLOT(slot, operation) .nb_##slot = cross_##slot,
static PyTypeObject crossing_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "gpuarr._core.Crossing",
    .tp_basicsize = sizeof(crossing),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL,
    .tp_dealloc = deallocate,
    .tp_vectorcall_offset = offsetof(crossing, call),
    .tp_call = PyVectorcall_Call,
    .tp_getattro = get_attribute,
    .tp_setattro = store_attribute,
    .tp_richcompare = compare,
    .tp_as_number = &(PyNumberMethods){OPERATORS(SLOT).nb_power = cross_power},
    .tp_as_mapping = &(PyMappingMethods){NULL, cross_subscript, store_item},
};
#undef SLOT

PyObject *ga_py_new_crossing(PyObject *target, ga_py_side side) {
    /* A captured function's arrays have no values yet, so a library gets them as they are. */
    if (ga_py_is_capturing()) {
        return Py_NewRef(target);
    }
    crossing *self = PyObject_New(crossing, &crossing_type);
    if (self != NULL) {
        self->call = call;
        self->target = Py_NewRef(target);
        self->side = side;
    }
    return (PyObject *)self;
}

int ga_py_init_crossings(PyObject *module) {
    bool has_failed = PyType_Ready(&crossing_type) < 0 || ga_py_init_gates(module) < 0 ||
                      ga_py_init_crossing_values(module) < 0 || ga_py_init_stand_ins(module) < 0 ||
                      ga_py_init_accounts(module) < 0;
    return has_failed ? -1 : 0;
}
