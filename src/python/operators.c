/* The number slots and comparisons. */
#include "python/scalars.h"
#include "python/ufunc.h"

static bool is_weak(PyObject *object) {
    if (object != NULL && ga_py_is_array(object)) {
        return ((ga_py_array *)object)->is_weak;
    }
    return object == NULL || PyFloat_CheckExact(object) || PyLong_CheckExact(object) ||
           PyComplex_CheckExact(object);
}

/* Arithmetic on Python numbers gives a Python number, which a replay can also work out on the host.
 */
static PyObject *weaken(PyObject *result, int index, PyObject *left, PyObject *right) {
    if (ga_part_dtype(ga_py_unwrap(result)->dtype) != GA_FLOAT64) {
        return result;
    }
    ((ga_py_array *)result)->is_weak = true;
    PyObject *outcome = ga_py_call_hook("note_arithmetic", "(OsOO)", result, ga_ops[index].name,
                                        left, right == NULL ? Py_None : right);
    if (outcome == NULL) {
        Py_CLEAR(result);
    }
    Py_XDECREF(outcome);
    return result;
}

static PyObject *call(int index, PyObject *left, PyObject *right, PyObject *out) {
    PyObject *inputs[] = {left, right};
    ga_py_options options = {.out = {out}, .is_operator = true};
    PyObject *result = index == GA_UFUNC_MATMUL
                           ? ga_py_matmul(inputs, &options)
                           : ga_py_call_ufunc(ga_py_ufuncs[index], inputs, &options);
    if (is_weak(left) && is_weak(right) && result != NULL && ga_py_is_array(result)) {
        return weaken(result, index, left, right);
    }
    return ga_py_hand_over(ga_py_publish_call(result, inputs, 2, 1));
}

/* The ufunc that NumPy's `**` turns into for some Python numbers, dtype rules and all. */
static int power_ufunc(PyObject *base, PyObject *exponent) {
    if (!ga_py_is_array(base) || ga_py_is_lazy_scalar(base)) {
        return GA_OP_POWER;
    }
    bool inexact = ga_is_inexact(ga_py_peek(base)->dtype);
    if (PyFloat_CheckExact(exponent)) {
        return inexact && PyFloat_AS_DOUBLE(exponent) == 0.5 ? GA_OP_SQRT : GA_OP_POWER;
    }
    int overflow = 0;
    long value = PyLong_CheckExact(exponent) ? PyLong_AsLongAndOverflow(exponent, &overflow) : 0;
    if (value == 2) {
        return GA_OP_SQUARE;
    }
    return inexact && value == -1 && overflow == 0 ? GA_OP_RECIPROCAL : GA_OP_POWER;
}

static PyObject *operate_on_object(int index, PyObject *left, PyObject *right, bool in_place) {
    bool has_subclass = ga_py_is_subclass_instance(left) || ga_py_is_subclass_instance(right);
    const char *hook = has_subclass ? "operate_on_subclass" : "operate_on_object";
    return ga_py_publish(ga_py_call_hook(hook, "(sOOO)", ga_py_ufuncs[index]->name, left, right,
                                         in_place ? Py_True : Py_False));
}

static int needs_numpy(int index, PyObject *left, PyObject *right) {
    if (ga_py_is_plain_operand(left) && ga_py_is_plain_operand(right)) {
        return 0;
    }
    PyObject *operands[] = {left, right};
    return left == Py_None || right == Py_None
               ? 1
               : ga_py_needs_numpy(&(ga_py_call){
                     .numpys = ga_py_ufuncs[index]->numpy_ufunc, .args = operands, .count = 2});
}

static PyObject *binary(int index, PyObject *left, PyObject *right, bool in_place) {
    /* A scalar is immutable, so `s += 1` binds a new one. */
    in_place = in_place && !ga_py_is_lazy_scalar(left);
    int is_odd = needs_numpy(index, left, right);
    if (is_odd != 0) {
        return is_odd < 0 ? NULL : operate_on_object(index, left, right, in_place);
    }
    PyObject *result = call(index == GA_OP_POWER ? power_ufunc(left, right) : index, left, right,
                            in_place ? left : NULL);
    if (result == NULL && PyErr_ExceptionMatches(ga_py_host_only_error)) {
        PyErr_Clear();
        return operate_on_object(index, left, right, in_place);
    }
    return result;
}

static PyObject *unary(int index, PyObject *self) {
    return ga_py_is_exact_array(self) ? call(index, self, NULL, NULL)
                                      : PyObject_CallOneArg((PyObject *)ga_py_ufuncs[index], self);
}

/* X(name of the slot, ufunc) */
#define BINARY_OPERATORS(X)                                                                        \
    X(add, GA_OP_ADD)                                                                              \
    X(subtract, GA_OP_SUBTRACT)                                                                    \
    X(multiply, GA_OP_MULTIPLY)                                                                    \
    X(true_divide, GA_OP_DIVIDE)                                                                   \
    X(floor_divide, GA_OP_FLOOR_DIVIDE)                                                            \
    X(remainder, GA_OP_REMAINDER)                                                                  \
    X(lshift, GA_OP_LEFT_SHIFT)                                                                    \
    X(rshift, GA_OP_RIGHT_SHIFT)                                                                   \
    X(and, GA_OP_BITWISE_AND)                                                                      \
    X(or, GA_OP_BITWISE_OR)                                                                        \
    X(xor, GA_OP_BITWISE_XOR)                                                                      \
    X(matrix_multiply, GA_UFUNC_MATMUL)

#define UNARY_OPERATORS(X)                                                                         \
    X(negative, GA_OP_NEGATIVE)                                                                    \
    X(positive, GA_OP_POSITIVE)                                                                    \
    X(absolute, GA_OP_ABSOLUTE)                                                                    \
    X(invert, GA_OP_INVERT)

#define DEFINE_BINARY(name, index)                                                                 \
    static PyObject *operator_##name(PyObject *left, PyObject *right) {                            \
        return binary(index, left, right, false);                                                  \
    }                                                                                              \
    static PyObject *in_place_##name(PyObject *left, PyObject *right) {                            \
        return binary(index, left, right, true);                                                   \
    }

#define DEFINE_UNARY(name, index)                                                                  \
    static PyObject *operator_##name(PyObject *self) {                                             \
        return unary(index, self);                                                                 \
    }

BINARY_OPERATORS(DEFINE_BINARY)
UNARY_OPERATORS(DEFINE_UNARY)

static PyObject *operator_divmod(PyObject *left, PyObject *right) {
    if (is_weak(left) && is_weak(right)) { /* each part stands for a Python number too */
        PyObject *quotient = PyNumber_FloorDivide(left, right);
        return quotient == NULL ? NULL
                                : Py_BuildValue("NN", quotient, PyNumber_Remainder(left, right));
    }
    return binary(GA_UFUNC_DIVMOD, left, right, false);
}

static PyObject *operator_power(PyObject *base, PyObject *exponent, PyObject *modulus) {
    return modulus == Py_None ? binary(GA_OP_POWER, base, exponent, false)
                              : Py_NewRef(Py_NotImplemented);
}

static PyObject *in_place_power(PyObject *base, PyObject *exponent, PyObject *Py_UNUSED(modulus)) {
    return binary(GA_OP_POWER, base, exponent, true);
}

static PyObject *compare(PyObject *self, PyObject *other, int comparison) {
    static const ga_op ops[] = {
        [Py_LT] = GA_OP_LESS,      [Py_LE] = GA_OP_LESS_EQUAL, [Py_EQ] = GA_OP_EQUAL,
        [Py_NE] = GA_OP_NOT_EQUAL, [Py_GT] = GA_OP_GREATER,    [Py_GE] = GA_OP_GREATER_EQUAL,
    };
    return binary((int)ops[comparison], self, other, false);
}

#define BINARY_SLOTS(name, index)                                                                  \
    {Py_nb_##name, operator_##name}, {Py_nb_inplace_##name, in_place_##name},
#define UNARY_SLOT(name, index) {Py_nb_##name, operator_##name},

PyType_Slot ga_py_operator_slots[] = {
    {Py_nb_divmod, operator_divmod},
    {Py_nb_power, operator_power},
    {Py_nb_inplace_power, in_place_power},
    {Py_tp_richcompare, compare},
    BINARY_OPERATORS(BINARY_SLOTS) UNARY_OPERATORS(UNARY_SLOT){0},
};
