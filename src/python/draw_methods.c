/* The type of a Generator's methods, which make small draws themselves and pass on the others. */
#include "core/placement.h"
#include "python/draws.h"
#include "python/scalars.h"

#include <structmember.h>

/* As in gpuarr/random/_philox.py. */
#define STREAM_WORDS (UINT64_C(1) << 63)

typedef struct {
    PyObject_HEAD
    vectorcallfunc call;
    PyObject *function;
    PyObject *name;
    PyObject *philox;     /* the class */
    PyObject *for_caller; /* see gpuarr/random/_libraries.py */
    PyObject *attributes;
    const ga_distribution *distribution; /* NULL if it has no short way */
} draw_method;

typedef struct {
    const draw_method *method;
    PyObject *const *args; /* without the generator */
    Py_ssize_t count;
    PyObject *keywords;
    ga_draw_request request;
    ga_device *device; /* may be NULL for a draw without a size */
} draw_call;

/* A way to draw from a source, under its lock. NULL with no exception set if it declines. */
typedef PyObject *draw_way(PyObject *source, draw_call *call);

enum {
    NUMPY,
    NUMPY_LOCK,
    SOURCE,
    DEVICE,
    LOCK,
    ACQUIRE,
    RELEASE,
    STREAM,
    KIND,
    ROWS,
    NAME_COUNT
};
static PyObject *names[NAME_COUNT];

static PyObject *new_result(const draw_call *call) {
    const ga_shape *shape = &call->request.shape;
    ga_blueprint blueprint = {call->device, call->request.draw.dtype, shape->ndim, shape->extents,
                              NULL};
    ga_array *array = NULL;
    return GA_CALL(ga_new_on_host(&blueprint, &array)) < 0 ? NULL : ga_py_wrap(array);
}

static PyObject *compute(draw_call *call) {
    ga_draw *draw = &call->request.draw;
    ga_stats.host_ops++;
    if (call->request.shape.ndim > 0) {
        PyObject *result = new_result(call);
        if (result != NULL) {
            call->method->distribution->fill(draw, ga_host_address(ga_py_unwrap(result)));
        }
        return result;
    }
    union {
        bool truth;
        float narrow;
        ga_draw_value wide;
    } value;
    call->method->distribution->fill(draw, &value);
    if (ga_is_inexact(draw->dtype)) {
        return PyFloat_FromDouble(draw->dtype == GA_FLOAT32 ? value.narrow : value.wide.real);
    }
    if (call->request.gives_numpy_scalar) {
        return PyArray_Scalar(&value, ga_py_descriptors[draw->dtype], NULL);
    }
    return draw->dtype == GA_BOOL ? PyBool_FromLong(value.truth)
                                  : PyLong_FromLongLong(value.wide.integer);
}

static PyObject *from_philox(PyObject *source, draw_call *call) {
    PyObject *array = PyObject_GetAttr(source, names[STREAM]);
    ga_philox_stream *stream = array == NULL ? NULL : ga_py_philox_stream(array);
    ga_philox_stream *moved = &call->request.draw.stream;
    PyObject *result = NULL;
    if (stream != NULL) {
        *moved = *stream;
        result = compute(call);
    }
    if (result != NULL && moved->position < STREAM_WORDS) {
        *stream = *moved;
    } else {
        Py_CLEAR(result);
    }
    Py_XDECREF(array);
    return result;
}

/* Whether the call is what an engine has drawn ahead for; see gpuarr/random/_curand.py. */
static bool is_of_kind(const draw_call *call, PyObject *kind) {
    const ga_draw *draw = &call->request.draw;
    if (!PyTuple_Check(kind) || PyTuple_GET_SIZE(kind) < 3) {
        return false;
    }
    PyObject *const *fields = &PyTuple_GET_ITEM(kind, 0);
    const char *routine = PyUnicode_AsUTF8(fields[0]);
    bool is_same = routine != NULL && strcmp(routine, call->method->distribution->routine) == 0 &&
                   PyLong_AsLong(fields[1]) == ga_itemsize(draw->dtype) &&
                   PyLong_AsLong(fields[2]) == call->device->id;
    for (int i = 0; i < Py_MIN(PyTuple_GET_SIZE(kind) - 3, GA_MAX_DRAW_PARAMETERS); i++) {
        is_same = is_same && PyFloat_AsDouble(fields[3 + i]) == draw->parameters[i].real;
    }
    return is_same;
}

static PyObject *from_last_row(PyObject *rows, draw_call *call) {
    ga_draw *draw = &call->request.draw;
    Py_ssize_t count = PyList_Check(rows) ? PyList_GET_SIZE(rows) : 0;
    PyObject *row = count > 0 ? PyList_GET_ITEM(rows, count - 1) : Py_None;
    if (!PyBytes_Check(row) || PyBytes_GET_SIZE(row) < draw->count * ga_itemsize(draw->dtype)) {
        return NULL;
    }
    Py_INCREF(row);
    draw->ready = PyBytes_AS_STRING(row);
    PyObject *result = compute(call);
    if (result != NULL && PyList_SetSlice(rows, count - 1, count, NULL) < 0) {
        Py_CLEAR(result);
    }
    Py_DECREF(row);
    return result;
}

static PyObject *from_engine(PyObject *source, draw_call *call) {
    PyObject *kind = PyObject_GetAttr(source, names[KIND]);
    PyObject *rows = kind && is_of_kind(call, kind) ? PyObject_GetAttr(source, names[ROWS]) : NULL;
    PyObject *result = rows == NULL ? NULL : from_last_row(rows, call);
    Py_XDECREF(rows);
    Py_XDECREF(kind);
    return result;
}

static PyObject *call_numpy(PyObject *source, const draw_call *call) {
    PyObject *method = PyObject_GetAttr(source, call->method->name);
    PyObject *result =
        method ? PyObject_Vectorcall(method, call->args, call->count, call->keywords) : NULL;
    Py_XDECREF(method);
    return result;
}

/* The array comes first, since NumPy's stream cannot take back what it has given. */
static PyObject *from_numpy(PyObject *source, draw_call *call) {
    if (call->request.shape.ndim == 0) {
        return call_numpy(source, call);
    }
    PyObject *result = new_result(call);
    const ga_array *array = result ? ga_py_unwrap(result) : NULL;
    PyObject *view =
        array ? ga_py_host_view(array, ga_host_address(array), NPY_ARRAY_WRITEABLE) : NULL;
    PyObject *drawn = view ? call_numpy(source, call) : NULL;
    if (drawn == NULL || PyArray_CopyObject((PyArrayObject *)view, drawn) < 0) {
        Py_CLEAR(result);
    }
    Py_XDECREF(drawn);
    Py_XDECREF(view);
    return result;
}

static PyObject *under_lock(PyObject *owner, int name, draw_way *way, PyObject *source,
                            draw_call *call) {
    PyObject *lock = PyObject_GetAttr(owner, names[name]);
    PyObject *held = lock == NULL ? NULL : PyObject_CallMethodNoArgs(lock, names[ACQUIRE]);
    PyObject *result = NULL;
    if (held != NULL) {
        result = way(source, call);
        ga_py_error error = ga_py_save_error();
        Py_SETREF(held, PyObject_CallMethodNoArgs(lock, names[RELEASE]));
        ga_py_restore_error(error);
    }
    Py_XDECREF(held);
    Py_XDECREF(lock);
    return result;
}

/* One number needs no device, unless an engine on it has drawn the number. -1 with no exception set
 * if an argument is on another device. */
static int find_device(PyObject *generator, bool is_engine, draw_call *call) {
    call->device = NULL;
    if (call->request.shape.ndim == 0 && !is_engine) {
        return ga_small_backend != NULL ? 0 : ga_py_prepare_loops();
    }
    PyObject *fixed = PyObject_GetAttr(generator, names[DEVICE]);
    call->device = fixed == NULL ? NULL : ga_py_parse_device(fixed);
    Py_XDECREF(fixed);
    const ga_device *other = call->request.weights_device;
    return call->device == NULL || (other != NULL && other != call->device) ? -1 : 0;
}

static PyObject *from_own_source(PyObject *generator, draw_call *call) {
    PyObject *source = PyObject_GetAttr(generator, names[SOURCE]);
    if (source == NULL) {
        return NULL;
    }
    bool is_engine = !PyObject_TypeCheck(source, (PyTypeObject *)call->method->philox);
    PyObject *result = NULL;
    if ((!is_engine || call->method->distribution->routine != NULL) &&
        find_device(generator, is_engine, call) == 0) {
        result = under_lock(source, LOCK, is_engine ? from_engine : from_philox, source, call);
    }
    Py_DECREF(source);
    return result;
}

/* NULL with no exception set if the call is left to the function. */
static PyObject *try_on_host(PyObject *generator, draw_call *call) {
    if (!ga_py_read_draw(call->method->distribution, call->args, call->count, call->keywords,
                         &call->request)) {
        if (PyErr_Occurred() && PyErr_ExceptionMatches(PyExc_Exception)) {
            PyErr_Clear();
        }
        return NULL;
    }
    PyObject *numpys = PyObject_GetAttr(generator, names[NUMPY]);
    PyObject *result = NULL;
    if (numpys == Py_None) {
        result = from_own_source(generator, call);
    } else if (numpys != NULL && call->request.weights_device == NULL &&
               find_device(generator, false, call) == 0) {
        result = under_lock(generator, NUMPY_LOCK, from_numpy, numpys, call);
    }
    Py_XDECREF(numpys);
    return result;
}

static PyObject *draw(const draw_method *self, PyObject *const *args, size_t flags,
                      PyObject *keywords) {
    Py_ssize_t count = PyVectorcall_NARGS(flags);
    if (self->distribution && count > 0 && ga_budgets.small_size > 0 && !ga_py_is_capturing()) {
        draw_call call; /* its shape is too large to clear at each call */
        call.method = self;
        call.args = args + 1;
        call.count = count - 1;
        call.keywords = keywords;
        PyObject *result = try_on_host(args[0], &call);
        if (result != NULL || PyErr_Occurred()) {
            return result;
        }
    }
    return PyObject_Vectorcall(self->function, args, flags, keywords);
}

static PyObject *draw_for_caller(PyObject *object, PyObject *const *args, size_t flags,
                                 PyObject *keywords) {
    const draw_method *self = (draw_method *)object;
    PyObject *result = draw(self, args, flags, keywords);
    /* An array that anyone else holds is the caller's own `out`. */
    if (result != NULL && ga_py_is_array(result) && Py_REFCNT(result) == 1 &&
        ga_py_caller() != GA_USERS_CODE && !ga_py_is_capturing()) {
        Py_SETREF(result, PyObject_CallFunctionObjArgs(self->for_caller, args[0], result, NULL));
    }
    return result;
}

static PyObject *construct(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    static char *parameters[] = {"function", "name", "philox", "for_caller", NULL};
    PyObject *function = NULL;
    const char *name = NULL;
    PyObject *philox = NULL;
    PyObject *for_caller = NULL;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "OsO!O", parameters, &function, &name,
                                     &PyType_Type, &philox, &for_caller)) {
        return NULL;
    }
    PyObject *interned = PyUnicode_InternFromString(name);
    draw_method *self = interned == NULL ? NULL : (draw_method *)type->tp_alloc(type, 0);
    if (self != NULL) {
        self->call = draw_for_caller;
        self->name = Py_NewRef(interned);
        self->function = Py_NewRef(function);
        self->philox = Py_NewRef(philox);
        self->for_caller = Py_NewRef(for_caller);
        self->distribution = ga_py_find_distribution(name);
    }
    Py_XDECREF(interned);
    return (PyObject *)self;
}

/* These live as long as their classes do, so they stay out of the garbage collector's way. */
static void deallocate(PyObject *object) {
    draw_method *self = (draw_method *)object;
    PyTypeObject *type = Py_TYPE(object);
    Py_XDECREF(self->function);
    Py_XDECREF(self->name);
    Py_XDECREF(self->philox);
    Py_XDECREF(self->for_caller);
    Py_XDECREF(self->attributes);
    type->tp_free(object);
    Py_DECREF(type);
}

static PyMemberDef members[] = {
    {"__vectorcalloffset__", T_PYSSIZET, offsetof(draw_method, call), READONLY, NULL},
    {"__dictoffset__", T_PYSSIZET, offsetof(draw_method, attributes), READONLY, NULL},
    {0},
};

int ga_py_init_draws(PyObject *module) {
    static const char *const spellings[NAME_COUNT] = {"_numpy", "_numpy_lock", "_source", "_device",
                                                      "lock",   "acquire",     "release", "_stream",
                                                      "_kind",  "_rows"};
    for (int i = 0; i < NAME_COUNT; i++) {
        names[i] = PyUnicode_InternFromString(spellings[i]);
        if (names[i] == NULL) {
            return -1;
        }
    }
    if (PyModule_AddFunctions(module, ga_py_bit_generator_functions) < 0) {
        return -1;
    }
    return ga_py_add_function_type(module, &(ga_py_function_type){"gpuarr._core.DrawMethod",
                                                                  sizeof(draw_method), construct,
                                                                  deallocate, members, NULL});
}
