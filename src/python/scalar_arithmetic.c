/* Arithmetic on real scalars. NumPy's is slow for a subclass, and returns its own types. So the
 * common cases that cannot raise a floating-point error are done here, and NumPy does the rest. */
#include "python/scalars.h"
#include "python/ufunc.h"

#include <math.h>

/* A real number of at most 64 bits. `type` is a dtype, GA_WEAK_INT or GA_WEAK_FLOAT. */
typedef struct {
    int type;
    bool is_float;
    union {
        __int128 integer;
        double real;
    };
} number;

static inline bool read_stored(const void *value, ga_dtype dtype, number *read) {
    read->type = (int)dtype;
    read->is_float = dtype == GA_FLOAT64 || dtype == GA_FLOAT32;
#define READ(identifier, field, type)                                                              \
    case identifier: {                                                                             \
        type stored;                                                                               \
        memcpy(&stored, value, sizeof stored);                                                     \
        read->field = stored;                                                                      \
        return true;                                                                               \
    }
    switch (dtype) {
        READ(GA_FLOAT64, real, double)
        READ(GA_FLOAT32, real, float)
        READ(GA_INT64, integer, int64_t)
        READ(GA_INT32, integer, int32_t)
        READ(GA_INT16, integer, int16_t)
        READ(GA_INT8, integer, int8_t) /* NOLINT(bugprone-signed-char-misuse,cert-str34-c) */
        READ(GA_UINT64, integer, uint64_t)
        READ(GA_UINT32, integer, uint32_t)
        READ(GA_UINT16, integer, uint16_t)
        READ(GA_UINT8, integer, uint8_t)
        READ(GA_BOOL, integer, uint8_t)
    default:
        return false;
    }
#undef READ
}

static inline bool read_number(PyObject *object, number *read) {
    if (PyFloat_CheckExact(object)) {
        *read = (number){GA_WEAK_FLOAT, true, .real = PyFloat_AS_DOUBLE(object)};
        return true;
    }
    if (PyLong_CheckExact(object)) {
        int overflow = 0;
        *read = (number){GA_WEAK_INT, .integer = PyLong_AsLongAndOverflow(object, &overflow)};
        return overflow == 0;
    }
    const ga_py_scalar *scalar = (ga_py_scalar *)object;
    if (ga_py_is_real_scalar(object)) {
        return read_stored(&scalar->value, scalar->dtype, read);
    }
    ga_dtype dtype = GA_BOOL;
    return ga_py_find_scalar_dtype(object, &dtype) && read_stored(&scalar->value, dtype, read);
}

static inline bool fits(__int128 value, ga_dtype dtype) {
    int bits = 8 * ga_itemsize(dtype);
    return ga_dtypes[dtype].kind == 'u' ? value >> bits == 0
                                        : (unsigned __int128)((value >> (bits - 1)) + 1) <= 1;
}

/* Whether the result of these two has the dtype of the first. */
static inline bool prevails(const number *first, const number *second) {
    if (first->type == second->type || first->type == GA_FLOAT64) {
        return true;
    }
    if (first->type >= GA_WEAK_INT || first->type == GA_BOOL) {
        return false;
    }
    if (second->type == GA_WEAK_INT) {
        return first->is_float || fits(second->integer, (ga_dtype)first->type);
    }
    if (second->type == GA_WEAK_FLOAT) {
        return first->is_float;
    }
    return second->type == GA_BOOL ||
           (!first->is_float && !second->is_float &&
            ga_itemsize((ga_dtype)second->type) < ga_itemsize((ga_dtype)first->type) &&
            (ga_dtypes[first->type].kind == 'i' || ga_dtypes[second->type].kind == 'u'));
}

/* Two numbers, cast to the dtype that they promote to. */
typedef struct {
    ga_dtype dtype;
    bool is_float;
    number left;
    number right;
} pair;

static inline bool make_float(number *value, ga_dtype dtype) {
    if (!value->is_float) {
        value->real =
            value->integer < 0 ? (double)(int64_t)value->integer : (double)(uint64_t)value->integer;
    }
    if (dtype == GA_FLOAT64 || value->type == GA_FLOAT32 || value->real == 0) {
        return true;
    }
    value->real = (float)value->real;
    return isnormal((float)value->real);
}

static inline bool read_pair(PyObject *left, PyObject *right, bool divides, pair *read) {
    if (!read_number(left, &read->left) || !read_number(right, &read->right)) {
        return false;
    }
    const number *leader = prevails(&read->left, &read->right)   ? &read->left
                           : prevails(&read->right, &read->left) ? &read->right
                                                                 : NULL;
    if (leader == NULL && read->left.type != GA_WEAK_FLOAT && read->right.type != GA_WEAK_FLOAT) {
        return false;
    }
    bool widens = leader == NULL || (divides && !leader->is_float);
    read->dtype = widens ? GA_FLOAT64 : (ga_dtype)leader->type;
    read->is_float = widens || leader->is_float;
    return !read->is_float ||
           (make_float(&read->left, read->dtype) && make_float(&read->right, read->dtype));
}

/* A double holds each of these results for two floats well enough to round to the right float. */
static inline bool compute_float(ga_op op, const pair *given, ga_scalar *result) {
    double left = given->left.real;
    double right = given->right.real;
    double value = op == GA_OP_ADD        ? left + right
                   : op == GA_OP_SUBTRACT ? left - right
                   : op == GA_OP_MULTIPLY ? left * right
                   : op == GA_OP_DIVIDE   ? left / right
                                          : NAN;
    bool is_exact_zero =
        value == 0 && (op == GA_OP_ADD || op == GA_OP_SUBTRACT || left == 0 || right == 0);
    if (given->dtype == GA_FLOAT32) {
        result->floats[0] = (float)value;
        return isnormal(result->floats[0]) || is_exact_zero;
    }
    result->doubles[0] = value;
    return isnormal(value) || is_exact_zero;
}

static inline bool compute_integer(ga_op op, const pair *given, ga_scalar *result) {
    __int128 left = given->left.integer;
    __int128 right = given->right.integer;
    bool is_natural = left >= 0 && right >= 0;
    bool is_shift = is_natural && right < 8 * (__int128)ga_itemsize(given->dtype);
    __int128 value = 0;
    if (op == GA_OP_ADD || op == GA_OP_SUBTRACT) {
        value = op == GA_OP_ADD ? left + right : left - right;
    } else if (op == GA_OP_BITWISE_AND || op == GA_OP_BITWISE_OR || op == GA_OP_BITWISE_XOR) {
        value = op == GA_OP_BITWISE_AND  ? left & right
                : op == GA_OP_BITWISE_OR ? left | right
                                         : left ^ right;
    } else if ((op == GA_OP_LEFT_SHIFT || op == GA_OP_RIGHT_SHIFT) && is_shift) {
        value = op == GA_OP_LEFT_SHIFT ? left << right : left >> right;
    } else if ((op == GA_OP_FLOOR_DIVIDE || op == GA_OP_REMAINDER) && is_natural && right > 0) {
        value = op == GA_OP_REMAINDER ? (uint64_t)left % (uint64_t)right
                                      : (uint64_t)left / (uint64_t)right;
    } else if (op != GA_OP_MULTIPLY || __builtin_mul_overflow(left, right, &value)) {
        return false;
    }
    result->integer = (int64_t)value; /* its low bytes come first */
    return fits(value, given->dtype);
}

static ga_device *device_of(PyObject *left, PyObject *right) {
    return ((ga_py_scalar *)(ga_py_is_real_scalar(left) ? left : right))->device;
}

static PyNumberMethods *numpy_slots(PyObject *left, PyObject *right) {
    return Py_TYPE(ga_py_is_real_scalar(left) ? left : right)->tp_base->tp_as_number;
}

static PyObject *numpys_power(PyObject *base, PyObject *exponent) {
    return PyNumber_Power(base, exponent, Py_None);
}

static bool is_number(PyObject *object) {
    return PyArray_IsScalar(object, Number) || PyArray_IsScalar(object, Bool) ||
           PyFloat_CheckExact(object) || PyLong_CheckExact(object) || PyComplex_CheckExact(object);
}

/* Among numbers, Python's operator finds the slot that answers. With anything else, only NumPy's
 * own slot may run, since it is the caller who goes on to the other operand's. */
static PyObject *leave_to_numpy(PyObject *left, PyObject *right, binaryfunc python,
                                binaryfunc slot) {
    if (ga_py_is_array(left) || ga_py_is_array(right) || slot == NULL) {
        Py_RETURN_NOTIMPLEMENTED;
    }
    PyObject *first = ga_py_plain(left);
    PyObject *second = first == NULL ? NULL : ga_py_plain(right);
    binaryfunc function = is_number(left) && is_number(right) ? python : slot;
    PyObject *result = second == NULL ? NULL : function(first, second);
    Py_XDECREF(first);
    Py_XDECREF(second);
    return ga_py_adopt(result, device_of(left, right));
}

/* X(name of the slot, op, Python's operator) */
#define BINARY_OPERATORS(X)                                                                        \
    X(add, GA_OP_ADD, PyNumber_Add)                                                                \
    X(subtract, GA_OP_SUBTRACT, PyNumber_Subtract)                                                 \
    X(multiply, GA_OP_MULTIPLY, PyNumber_Multiply)                                                 \
    X(true_divide, GA_OP_DIVIDE, PyNumber_TrueDivide)                                              \
    X(floor_divide, GA_OP_FLOOR_DIVIDE, PyNumber_FloorDivide)                                      \
    X(remainder, GA_OP_REMAINDER, PyNumber_Remainder)                                              \
    X(lshift, GA_OP_LEFT_SHIFT, PyNumber_Lshift)                                                   \
    X(rshift, GA_OP_RIGHT_SHIFT, PyNumber_Rshift)                                                  \
    X(and, GA_OP_BITWISE_AND, PyNumber_And)                                                        \
    X(or, GA_OP_BITWISE_OR, PyNumber_Or)                                                           \
    X(xor, GA_OP_BITWISE_XOR, PyNumber_Xor)

#define DEFINE_BINARY(name, op, python)                                                            \
    __attribute__((flatten)) static PyObject *scalar_##name(PyObject *left, PyObject *right) {     \
        pair given;                                                                                \
        ga_scalar result;                                                                          \
        if (read_pair(left, right, (op) == GA_OP_DIVIDE, &given) &&                                \
            (given.is_float ? compute_float : compute_integer)(op, &given, &result)) {             \
            return ga_py_make_scalar(&result, given.dtype, device_of(left, right));                \
        }                                                                                          \
        return leave_to_numpy(left, right, python, numpy_slots(left, right)->nb_##name);           \
    }

BINARY_OPERATORS(DEFINE_BINARY)

static PyObject *power_slot(PyObject *base, PyObject *exponent) {
    return PyGenericArrType_Type.tp_as_number->nb_power(base, exponent, Py_None);
}

static PyObject *scalar_power(PyObject *base, PyObject *exponent, PyObject *modulus) {
    return modulus == Py_None ? leave_to_numpy(base, exponent, numpys_power, power_slot)
                              : Py_NewRef(Py_NotImplemented);
}

#define DEFINE_UNARY(name)                                                                         \
    static PyObject *scalar_##name(PyObject *self) {                                               \
        return ga_py_adopt(numpy_slots(self, self)->nb_##name(self), device_of(self, self));       \
    }

DEFINE_UNARY(negative)
DEFINE_UNARY(absolute)

__attribute__((flatten)) static PyObject *compare(PyObject *self, PyObject *other, int comparison) {
    pair given;
    if (!read_pair(self, other, false, &given)) {
        return ga_py_is_array(other)
                   ? Py_NewRef(Py_NotImplemented)
                   : Py_TYPE(self)->tp_base->tp_richcompare(self, other, comparison);
    }
    const number *left = &given.left;
    const number *right = &given.right;
    bool is_less = given.is_float ? left->real < right->real : left->integer < right->integer;
    bool is_more = given.is_float ? left->real > right->real : left->integer > right->integer;
    bool is_equal = given.is_float ? left->real == right->real : left->integer == right->integer;
    const bool answers[] = {
        [Py_LT] = is_less, [Py_LE] = is_less || is_equal, [Py_EQ] = is_equal, [Py_NE] = !is_equal,
        [Py_GT] = is_more, [Py_GE] = is_more || is_equal,
    };
    PyArrayScalar_RETURN_BOOL_FROM_LONG(answers[comparison]);
}

#define BINARY_SLOT(name, op, python) {Py_nb_##name, scalar_##name},

PyType_Slot ga_py_scalar_arithmetic_slots[] = {
    {Py_nb_power, scalar_power},       {Py_nb_negative, scalar_negative},
    {Py_nb_absolute, scalar_absolute}, {Py_tp_richcompare, compare},
    BINARY_OPERATORS(BINARY_SLOT){0},
};
