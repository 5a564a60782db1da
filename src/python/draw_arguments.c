/* Reading the arguments of a small draw. A reader may leave an exception set when it declines. */
#include "core/placement.h"
#include "python/draws.h"

#include <math.h>

static int64_t most_values(void) {
    return Py_MIN(ga_budgets.small_size, GA_MOST_SMALL_DRAWS);
}

static bool read_integer(PyObject *object, int64_t *value) {
    if (object == NULL || !(PyLong_CheckExact(object) || PyArray_IsScalar(object, Integer))) {
        return false;
    }
    *value = PyLong_AsLongLong(object);
    return *value != -1 || !PyErr_Occurred();
}

/* A finite number. `fallback` stands for one that is not given, and is NaN if it must be. */
static bool read_real(PyObject *object, double fallback, double *value) {
    int64_t integer = 0;
    if (object == NULL || PyFloat_Check(object)) {
        *value = object == NULL ? fallback : PyFloat_AS_DOUBLE(object);
        return isfinite(*value);
    }
    bool is_read = read_integer(object, &integer);
    *value = (double)integer;
    return is_read;
}

static bool read_precision(PyObject *dtype, ga_draw *draw) {
    return (dtype == NULL || ga_py_parse_dtype(dtype, &draw->dtype) == 0) &&
           (draw->dtype == GA_FLOAT32 || draw->dtype == GA_FLOAT64);
}

/* The parameters are the lowest value, and the most that is added to it. */
static bool read_bounds(PyObject *first, PyObject *second, bool includes_top, ga_draw *draw) {
    int64_t low = 0;
    int64_t high = 0;
    bool is_read = ga_py_given(second) ? read_integer(first, &low) && read_integer(second, &high)
                                       : read_integer(first, &high);
    draw->parameters[0].integer = low;
    draw->parameters[1].bits = (uint64_t)high - (uint64_t)low - !includes_top;
    return is_read && (includes_top ? low <= high : low < high);
}

/* Whether the dtype is bool or an integer one, and holds the bounds. */
static bool read_integer_dtype(PyObject *dtype, ga_draw *draw) {
    if (ga_py_parse_dtype(dtype, &draw->dtype) < 0 || ga_is_inexact(draw->dtype)) {
        return false;
    }
    bool is_signed = PyDataType_ISSIGNED(ga_py_descriptors[draw->dtype]);
    int bits = draw->dtype == GA_BOOL ? 1 : 8 * ga_itemsize(draw->dtype) - is_signed;
    __int128 end = (__int128)1 << bits;
    __int128 low = draw->parameters[0].integer;
    return low >= (is_signed ? -end : 0) && low + draw->parameters[1].bits < end;
}

static bool read_range(PyObject *const *arguments, int size_index, ga_draw_request *request) {
    PyObject *dtype = arguments[3];
    PyObject *endpoint = arguments[4];
    if (dtype != NULL) {
        request->gives_numpy_scalar =
            dtype != (PyObject *)&PyLong_Type && dtype != (PyObject *)&PyBool_Type;
    }
    return (endpoint == NULL || PyBool_Check(endpoint)) &&
           read_bounds(arguments[0], size_index > 1 ? arguments[1] : NULL, endpoint == Py_True,
                       &request->draw) &&
           (dtype == NULL || read_integer_dtype(dtype, &request->draw));
}

/* A list, a tuple or an array, as NumPy's array. NULL for anything else, or a long one. */
static PyObject *short_vector(PyObject *object, ga_draw_request *request) {
    bool is_ours = object != NULL && ga_py_is_array(object);
    if (object == NULL ||
        !(is_ours || PyArray_CheckExact(object) || ga_py_is_exact_list_or_tuple(object))) {
        return NULL;
    }
    if (is_ours) {
        const ga_array *array = ga_py_unwrap(object);
        request->weights_device = array->device;
        return ga_array_size(array) <= GA_MOST_CATEGORIES ? ga_py_download(object) : NULL;
    }
    return PyObject_Length(object) <= GA_MOST_CATEGORIES && !PyErr_Occurred()
               ? PyArray_FROM_O(object)
               : NULL;
}

/* They give the result its last axis. */
static bool read_weights(PyObject *object, ga_draw_request *request) {
    PyObject *given = short_vector(object, request);
    PyArrayObject *array =
        given ? (PyArrayObject *)PyArray_FROMANY(given, NPY_DOUBLE, 1, 1, NPY_ARRAY_CARRAY_RO)
              : NULL;
    Py_XDECREF(given);
    if (array == NULL) {
        return false;
    }
    ga_draw *draw = &request->draw;
    draw->categories = (int)PyArray_SIZE(array);
    draw->weights = memcpy(request->weights, PyArray_DATA(array), PyArray_NBYTES(array));
    Py_DECREF(array);
    draw->count *= draw->categories;
    bool is_read =
        draw->count > 0 && draw->count <= most_values() && request->shape.ndim < GA_MAX_DIMS;
    for (int i = 0; i < draw->categories; i++) {
        is_read = is_read && isfinite(draw->weights[i]) && draw->weights[i] >= 0;
    }
    if (is_read) {
        request->shape.extents[request->shape.ndim++] = draw->categories;
    }
    return is_read;
}

static bool read_parameter(ga_draw_rule rule, PyObject *object, ga_draw_value *value) {
    switch (rule) {
    case GA_REAL:
        return read_real(object, NAN, &value->real);
    case GA_REAL_OR_ZERO:
    case GA_REAL_OR_ONE:
        return read_real(object, rule == GA_REAL_OR_ONE, &value->real);
    case GA_POSITIVE:
    case GA_POSITIVE_OR_ONE:
        return read_real(object, rule == GA_POSITIVE ? NAN : 1, &value->real) && value->real > 0;
    case GA_CHANCE:
        return read_real(object, NAN, &value->real) && value->real >= 0 && value->real <= 1;
    case GA_COUNT:
        return read_integer(object, &value->integer) && value->integer >= 0;
    default:
        return true;
    }
}

static bool read_parameters(const ga_distribution *distribution, PyObject *const *arguments,
                            int size_index, ga_draw_request *request) {
    ga_draw *draw = &request->draw;
    const ga_draw_rule *rules = distribution->rules;
    if (rules[0] == GA_PRECISION) {
        return read_precision(arguments[1], draw);
    }
    if (rules[0] == GA_BOUNDS) {
        return read_range(arguments, size_index, request);
    }
    for (int i = 0; i < size_index; i++) {
        bool is_read = rules[i] == GA_WEIGHTS
                           ? read_weights(arguments[i], request)
                           : read_parameter(rules[i], arguments[i], &draw->parameters[i]);
        if (!is_read) {
            return false;
        }
    }
    return distribution->suits == NULL || distribution->suits(draw);
}

static bool read_extents(PyObject *const *extents, Py_ssize_t ndim, ga_draw_request *request) {
    int64_t limit = most_values();
    if (ndim > GA_MAX_DIMS) {
        return false;
    }
    request->shape.ndim = (int)ndim;
    for (Py_ssize_t axis = 0; axis < ndim; axis++) {
        int64_t extent = PyLong_CheckExact(extents[axis]) ? PyLong_AsLongLong(extents[axis]) : 0;
        if (extent < 1 || extent > limit || extent * request->draw.count > limit) {
            return false;
        }
        request->shape.extents[axis] = extent;
        request->draw.count *= extent;
    }
    return true;
}

static bool read_size(PyObject *size, ga_draw_request *request) {
    if (size != NULL && PyTuple_CheckExact(size)) {
        return PyTuple_GET_SIZE(size) > 0 &&
               read_extents(&PyTuple_GET_ITEM(size, 0), PyTuple_GET_SIZE(size), request);
    }
    return read_extents(&size, ga_py_given(size), request);
}

bool ga_py_read_draw(const ga_distribution *distribution, PyObject *const *args, Py_ssize_t count,
                     PyObject *keywords, ga_draw_request *request) {
    request->draw = (ga_draw){.dtype = distribution->dtype, .count = 1};
    request->weights_device = NULL;
    request->gives_numpy_scalar = distribution->gives_numpy_scalar;
    if (distribution->parameters[0] == NULL) {
        return keywords == NULL && (count == 1 || distribution->rules[0] != GA_LENGTH) &&
               read_extents(args, count, request);
    }
    PyObject *values[Py_ARRAY_LENGTH(distribution->parameters)] = {0};
    ga_py_signature signature = {distribution->name, 0, 0, distribution->parameters};
    int size_index = 0;
    for (; signature.names[signature.positional] != NULL; signature.positional++) {
        if (strcmp(signature.names[signature.positional], "size") == 0) {
            size_index = signature.positional;
        }
    }
    return ga_py_parse(&signature, args, count, keywords, values) == 0 &&
           read_size(values[size_index], request) &&
           read_parameters(distribution, values, size_index, request);
}
