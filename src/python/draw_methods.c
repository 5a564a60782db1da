/* The type of a Generator's methods that make small draws themselves, and pass on the others. */
#include "core/placement.h"
#include "python/draws.h"
#include "python/scalars.h"

#include <structmember.h>

/* More values take the host longer than recording and launching them would. */
#define MOST_VALUES 4096

/* As in gpuarr/random/_philox.py. */
#define ALIGNMENT 16
#define STREAM_WORDS (UINT64_C(1) << 63)

typedef struct {
    PyObject_HEAD
    vectorcallfunc call;
    PyObject *function;
    PyObject *philox; /* the class */
    PyObject *attributes;
    const ga_distribution *distribution;
} draw_method;

typedef struct {
    ga_draw draw;
    ga_shape shape;
    int64_t count;
    ga_device *device; /* NULL for a draw without a size */
    bool gives_numpy_scalar;
} request;

enum {
    NUMPY,
    SOURCE,
    DEVICE,
    LOCK,
    ACQUIRE,
    RELEASE,
    KEY,
    POSITION,
    NAME_COUNT
};
static PyObject *names[NAME_COUNT];

static bool read_extents(PyObject *const *extents, Py_ssize_t ndim, request *wanted) {
    int64_t limit = Py_MIN(ga_budgets.small_size, MOST_VALUES);
    if (ndim > GA_MAX_DIMS) {
        return false;
    }
    wanted->shape.ndim = (int)ndim;
    wanted->count = 1;
    for (Py_ssize_t axis = 0; axis < ndim; axis++) {
        int64_t extent = PyLong_CheckExact(extents[axis]) ? PyLong_AsLongLong(extents[axis]) : 0;
        if (extent < 1 || extent > limit || extent * wanted->count > limit) {
            return false;
        }
        wanted->shape.extents[axis] = extent;
        wanted->count *= extent;
    }
    return true;
}

static bool read_size(PyObject *size, request *wanted) {
    if (size != NULL && PyTuple_CheckExact(size)) {
        return PyTuple_GET_SIZE(size) > 0 &&
               read_extents(&PyTuple_GET_ITEM(size, 0), PyTuple_GET_SIZE(size), wanted);
    }
    return read_extents(&size, ga_py_given(size), wanted);
}

/* It may leave an exception set when it declines. */
static bool read_arguments(const ga_distribution *distribution, PyObject *const *args,
                           Py_ssize_t count, PyObject *keywords, request *wanted) {
    PyObject *values[Py_ARRAY_LENGTH(distribution->parameters)] = {0};
    wanted->draw = (ga_draw){.dtype = GA_FLOAT64, .scale = 1};
    wanted->gives_numpy_scalar = distribution->gives_numpy_scalar;
    if (distribution->size_index < 0) {
        return keywords == NULL && read_extents(args, count, wanted) &&
               distribution->read(values, &wanted->draw);
    }
    ga_py_signature signature = {distribution->name, 0, 0, distribution->parameters};
    while (signature.names[signature.positional] != NULL) {
        signature.positional++;
    }
    return ga_py_parse(&signature, args, count, keywords, values) == 0 &&
           read_size(values[distribution->size_index], wanted) &&
           distribution->read(values, &wanted->draw);
}

/* NULL if it has another bit generator, and then perhaps with an exception set. */
static PyObject *philox_of(const draw_method *self, PyObject *generator) {
    PyObject *numpys = PyObject_GetAttr(generator, names[NUMPY]);
    PyObject *source = numpys == Py_None ? PyObject_GetAttr(generator, names[SOURCE]) : NULL;
    Py_XDECREF(numpys);
    if (source != NULL && (PyObject *)Py_TYPE(source) != self->philox) {
        Py_CLEAR(source);
    }
    return source;
}

static int find_device(PyObject *generator, request *wanted) {
    wanted->device = NULL;
    if (wanted->shape.ndim == 0) {
        return ga_small_backend != NULL ? 0 : ga_py_prepare_loops();
    }
    PyObject *fixed = PyObject_GetAttr(generator, names[DEVICE]);
    wanted->device = fixed == NULL ? NULL : ga_py_parse_device(fixed);
    Py_XDECREF(fixed);
    return wanted->device == NULL ? -1 : 0;
}

static PyObject *compute(const request *wanted, uint64_t key, uint64_t start) {
    const ga_draw *draw = &wanted->draw;
    ga_stats.host_ops++;
    if (wanted->device != NULL) {
        ga_blueprint blueprint = {wanted->device, draw->dtype, wanted->shape.ndim,
                                  wanted->shape.extents, NULL};
        ga_array *array = NULL;
        if (GA_CALL(ga_new_on_host(&blueprint, &array)) < 0) {
            return NULL;
        }
        ga_py_fill_draw(draw, key, start, wanted->count, ga_host_address(array));
        return ga_py_wrap(array);
    }
    union {
        float narrow;
        ga_draw_value wide;
    } value;
    ga_py_fill_draw(draw, key, start, 1, (char *)&value);
    if (draw->dtype != GA_INT64) {
        return PyFloat_FromDouble(draw->dtype == GA_FLOAT32 ? value.narrow : value.wide.real);
    }
    return wanted->gives_numpy_scalar ? PyArray_Scalar(&value, ga_py_descriptors[GA_INT64], NULL)
                                      : PyLong_FromLongLong(value.wide.integer);
}

static int read_field(PyObject *source, int name, uint64_t *value) {
    PyObject *field = PyObject_GetAttr(source, names[name]);
    if (field == NULL) {
        return -1;
    }
    *value = PyArray_IsScalar(field, UInt64) ? PyArrayScalar_VAL(field, UInt64)
                                             : PyLong_AsUnsignedLongLong(field);
    Py_DECREF(field);
    return PyErr_Occurred() ? -1 : 0;
}

/* NULL with no exception set if the stream is too near its end. */
static PyObject *draw_and_advance(PyObject *source, const request *wanted) {
    uint64_t key = 0;
    uint64_t position = 0;
    if (read_field(source, KEY, &key) < 0 || read_field(source, POSITION, &position) < 0) {
        return NULL;
    }
    int word_shift = wanted->draw.dtype != GA_FLOAT32;
    uint64_t step = ALIGNMENT << word_shift;
    uint64_t first_word = (position + step - 1) & ~(step - 1);
    uint64_t end = first_word + ((uint64_t)wanted->count << word_shift);
    PyObject *result = end < STREAM_WORDS ? compute(wanted, key, first_word >> word_shift) : NULL;
    PyObject *next = result == NULL ? NULL : PyLong_FromUnsignedLongLong(end);
    if (next == NULL || PyObject_SetAttr(source, names[POSITION], next) < 0) {
        Py_CLEAR(result);
    }
    Py_XDECREF(next);
    return result;
}

static PyObject *draw_under_lock(PyObject *source, const request *wanted) {
    PyObject *lock = PyObject_GetAttr(source, names[LOCK]);
    PyObject *held = lock == NULL ? NULL : PyObject_CallMethodNoArgs(lock, names[ACQUIRE]);
    PyObject *result = NULL;
    if (held != NULL) {
        result = draw_and_advance(source, wanted);
        ga_py_error error = ga_py_save_error();
        Py_SETREF(held, PyObject_CallMethodNoArgs(lock, names[RELEASE]));
        ga_py_restore_error(error);
    }
    Py_XDECREF(held);
    Py_XDECREF(lock);
    return result;
}

/* NULL with no exception set if the call is left to the function. */
static PyObject *try_on_host(const draw_method *self, PyObject *const *args, Py_ssize_t count,
                             PyObject *keywords) {
    request wanted;
    PyObject *source = philox_of(self, args[0]);
    PyObject *result = NULL;
    if (source == NULL ||
        !read_arguments(self->distribution, args + 1, count - 1, keywords, &wanted)) {
        if (PyErr_Occurred() && PyErr_ExceptionMatches(PyExc_Exception)) {
            PyErr_Clear();
        }
    } else if (find_device(args[0], &wanted) == 0) {
        result = draw_under_lock(source, &wanted);
    }
    Py_XDECREF(source);
    return result;
}

static PyObject *call(PyObject *object, PyObject *const *args, size_t flags, PyObject *keywords) {
    const draw_method *self = (draw_method *)object;
    Py_ssize_t count = PyVectorcall_NARGS(flags);
    if (count > 0 && ga_budgets.small_size > 0 && !ga_py_is_capturing()) {
        PyObject *result = try_on_host(self, args, count, keywords);
        if (result != NULL || PyErr_Occurred()) {
            return result;
        }
    }
    return PyObject_Vectorcall(self->function, args, flags, keywords);
}

static PyObject *construct(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    static char *parameters[] = {"function", "name", "philox", NULL};
    PyObject *function = NULL;
    const char *name = NULL;
    PyObject *philox = NULL;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "OsO", parameters, &function, &name,
                                     &philox)) {
        return NULL;
    }
    const ga_distribution *distribution = ga_py_find_distribution(name);
    if (distribution == NULL) {
        return PyErr_Format(PyExc_ValueError, "the extension has no draw named '%s'", name);
    }
    draw_method *self = (draw_method *)type->tp_alloc(type, 0);
    if (self != NULL) {
        self->call = call;
        self->function = Py_NewRef(function);
        self->philox = Py_NewRef(philox);
        self->distribution = distribution;
    }
    return (PyObject *)self;
}

/* These live as long as their classes do, so they stay out of the garbage collector's way. */
static void deallocate(PyObject *object) {
    draw_method *self = (draw_method *)object;
    PyTypeObject *type = Py_TYPE(object);
    Py_XDECREF(self->function);
    Py_XDECREF(self->philox);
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
    static const char *const spellings[NAME_COUNT] = {"_numpy",  "_source", "_device", "lock",
                                                      "acquire", "release", "_key",    "_position"};
    for (int i = 0; i < NAME_COUNT; i++) {
        names[i] = PyUnicode_InternFromString(spellings[i]);
        if (names[i] == NULL) {
            return -1;
        }
    }
    return ga_py_add_function_type(module, &(ga_py_function_type){"gpuarr._core.DrawMethod",
                                                                  sizeof(draw_method), construct,
                                                                  deallocate, members, NULL});
}
