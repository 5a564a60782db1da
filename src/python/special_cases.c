/* From a ufunc's operands to the engine's call, with the cases in which a value matters. */
#include "core/selection.h"
#include "python/ufunc.h"

/* An integer array compares with a Python int beyond its range as it would with an infinity. */
static int compare_out_of_range(const ga_py_operand *inputs, int beyond, ga_call *call) {
    int other = 1 - beyond;
    if (!ga_op_has(call->op, GA_COMPARES) || !PyErr_ExceptionMatches(PyExc_OverflowError) ||
        inputs[beyond].type != GA_WEAK_INT || inputs[other].type < GA_INT8 ||
        inputs[other].type > GA_UINT64) {
        return -1;
    }
    PyErr_Clear();
    int overflow = 0;
    long long value = PyLong_AsLongLongAndOverflow(inputs[beyond].object, &overflow);
    bool is_above = overflow != 0 ? overflow > 0 : value > 0;
    call->operands[beyond].dtype = GA_FLOAT32;
    call->operands[beyond].scalar =
        is_above ? ga_scalar_highest(GA_FLOAT32) : ga_scalar_lowest(GA_FLOAT32);
    return ga_py_bind_operand(&inputs[other], GA_FLOAT32, &call->operands[other]);
}

static const char negative_power[] = "Integers to negative integer powers are not allowed.";

/* Records whether any exponent that counts is negative. */
static ga_status find_negative(const ga_call *power, const ga_array *mask, ga_array **found) {
    const ga_operand *exponent = &power->operands[1];
    ga_call less = {power->device, GA_OP_LESS, GA_BOOL, {*exponent, {.dtype = exponent->dtype}}};
    ga_array *negative = NULL;
    GA_TRY(ga_apply(&less, &negative));
    ga_status status = GA_OK;
    if (mask != NULL) {
        ga_array *unmasked = negative;
        ga_call both = {power->device,
                        GA_OP_LOGICAL_AND,
                        GA_BOOL,
                        {{.array = unmasked, .dtype = GA_BOOL}, {.array = mask, .dtype = GA_BOOL}}};
        negative = NULL;
        status = ga_apply(&both, &negative);
        ga_array_release(unmasked);
    }
    if (status == GA_OK) {
        status = ga_reduce(negative, &(ga_reduction){GA_OP_LOGICAL_OR, GA_BOOL, UINT64_MAX, false},
                           found);
    }
    ga_array_release(negative);
    return status;
}

/* This waits for the device; in a captured function it leaves the check to each replay. */
static int has_negative(const ga_call *power, const ga_array *mask) {
    ga_array *found = NULL;
    PyObject *flag = GA_CALL(find_negative(power, mask, &found)) < 0 ? NULL : ga_py_wrap(found);
    if (flag != NULL && ga_py_is_capturing()) {
        Py_SETREF(flag,
                  ga_py_call_hook("check_later", "(OOs)", flag, PyExc_ValueError, negative_power));
    }
    int negative = flag == NULL ? -1 : PyObject_IsTrue(flag);
    Py_XDECREF(flag);
    return negative;
}

static int refuse_negative_exponent(const ga_call *call, const ga_array *mask) {
    const ga_operand *exponent = &call->operands[1];
    const ga_array *base = call->operands[0].array;
    int negative = 0;
    if (exponent->array == NULL && mask == NULL) {
        negative = (exponent->scalar.words[0] & ga_scalar_lowest(exponent->dtype).words[0]) != 0;
    } else if (exponent->array == NULL || ga_dtypes[exponent->array->dtype].kind == 'i') {
        negative = has_negative(call, mask);
    }
    if (negative > 0 && base != NULL) {
        negative = GA_CALL(ga_settle_length(base)) < 0 ? -1 : ga_array_size(base) > 0;
    }
    if (negative > 0) {
        PyErr_SetString(PyExc_ValueError, negative_power);
    }
    return negative == 0 ? 0 : -1;
}

/* NumPy's loops give these exponents cheaper and more exact ops, and no compiler would. */
static ga_op op_for_exponent(const ga_operand *exponent) {
    if (exponent->dtype != GA_FLOAT32 && exponent->dtype != GA_FLOAT64) {
        bool is_two = !ga_is_inexact(exponent->dtype) && exponent->scalar.integer == 2;
        return is_two ? GA_OP_SQUARE : GA_OP_POWER;
    }
    double value =
        exponent->dtype == GA_FLOAT32 ? exponent->scalar.floats[0] : exponent->scalar.doubles[0];
    if (value == 2 || value == 0.5) {
        return value == 2 ? GA_OP_SQUARE : GA_OP_SQRT;
    }
    if (value == 1 || value == -1) {
        return value == 1 ? GA_OP_POSITIVE : GA_OP_RECIPROCAL;
    }
    return GA_OP_POWER;
}

int ga_py_build_call(const ga_py_ufunc *ufunc, int output, const ga_py_operand *inputs,
                     const ga_py_loop *loop, const ga_array *mask, ga_call *call) {
    call->op = ufunc->ops[output];
    call->dtype = loop->dtypes[ufunc->input_count + output];
    for (int i = 0; i < ufunc->input_count; i++) {
        if (ga_py_bind_operand(&inputs[i], loop->dtypes[i], &call->operands[i]) < 0) {
            return compare_out_of_range(inputs, i, call);
        }
    }
    if (call->op != GA_OP_POWER) {
        return 0;
    }
    if (ga_dtypes[call->dtype].kind == 'i' && refuse_negative_exponent(call, mask) < 0) {
        return -1;
    }
    if (call->operands[1].array == NULL) {
        call->op = op_for_exponent(&call->operands[1]);
    }
    return 0;
}
