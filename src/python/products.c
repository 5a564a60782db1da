/* matmul and `@`. */
#include "python/ufunc.h"

static PyObject *multiply(const ga_py_operand *operands, const ga_py_options *options) {
    if (operands[0].array == NULL || operands[1].array == NULL) {
        PyErr_SetString(PyExc_ValueError,
                        "matmul: an input operand does not have enough dimensions: it is a scalar");
        return NULL;
    }
    ga_py_loop loop;
    ga_array *result = NULL;
    if (ga_py_resolve(ga_py_ufuncs[GA_UFUNC_MATMUL], operands, options, &loop) < 0 ||
        GA_CALL(ga_matmul(ga_py_unwrap(operands[0].object), ga_py_unwrap(operands[1].object),
                          loop.dtypes[2], &result)) < 0) {
        return NULL;
    }
    return ga_py_wrap_result(result);
}

PyObject *ga_py_matmul(PyObject *const *inputs, const ga_py_options *options) {
    int checks = ga_py_checks_float_errors();
    if (checks != 0) {
        return checks < 0 ? NULL
                          : ga_py_call_checked(ga_py_ufuncs[GA_UFUNC_MATMUL], inputs, options);
    }
    PyObject *objects[] = {inputs[0], inputs[1], options->out[0]};
    NPY_CASTING rule = NPY_SAME_KIND_CASTING;
    NPY_ORDER order = NPY_CORDER;
    if (ga_py_parse_casting(options, &rule) < 0 || ga_py_parse_order(options->order, &order) < 0) {
        return NULL;
    }
    ga_device *device = ga_py_common_device(Py_ARRAY_LENGTH(objects), objects);
    if (device == NULL) {
        return NULL;
    }
    ga_py_operand operands[2];
    PyObject *result =
        ga_py_read_operands(2, inputs, device, operands) < 0 ? NULL : multiply(operands, options);
    ga_py_clear_operands(2, operands);
    if (result != NULL && order == NPY_FORTRANORDER) {
        Py_SETREF(result, ga_py_copy(result, ga_py_unwrap(result)->dtype, order));
    }
    return ga_py_deliver(result, options->out[0], rule);
}

static PyObject *matmul(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count,
                        PyObject *keywords) {
    return ga_py_call_with_arguments(ga_py_ufuncs[GA_UFUNC_MATMUL], args, count, keywords);
}

PyMethodDef ga_py_product_functions[] = {
    {"matmul", GA_METHOD(matmul), METH_FASTCALL | METH_KEYWORDS,
     "matmul($module, x1, x2, /, out=None, *, casting='same_kind', order='K', dtype=None)\n--\n\n"
     "The matrix product, as numpy.matmul."},
    {0},
};
