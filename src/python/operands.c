/* Reading operands, and choosing their dtypes by NumPy's own rules. */
#include "python/scalars.h"
#include "python/ufunc.h"

ga_device *ga_py_common_device(int count, PyObject *const *objects) {
    ga_device *device = NULL;
    for (int i = 0; i < count; i++) {
        if (objects[i] == NULL || !ga_py_is_array(objects[i])) {
            continue;
        }
        if (device == NULL) {
            device = ga_py_peek(objects[i])->device;
        } else if (ga_py_check_device(objects[i], device) < 0) {
            return NULL;
        }
    }
    for (int i = 0; device == NULL && i < count; i++) {
        if (objects[i] != NULL && ga_py_is_real_scalar(objects[i])) {
            device = ((ga_py_scalar *)objects[i])->device;
        }
    }
    return device != NULL ? device : ga_py_parse_device(NULL);
}

static int host_scalar_type(PyObject *object, int *type) {
    if (PyFloat_CheckExact(object) || PyLong_CheckExact(object) || PyComplex_CheckExact(object)) {
        *type = PyFloat_CheckExact(object)  ? GA_WEAK_FLOAT
                : PyLong_CheckExact(object) ? GA_WEAK_INT
                                            : GA_WEAK_COMPLEX;
        return 0;
    }
    ga_dtype dtype = GA_BOOL;
    int status = ga_py_scalar_dtype(object, &dtype);
    *type = (int)dtype;
    return status;
}

static int read_operand(PyObject *object, ga_device *device, ga_py_operand *operand) {
    if (ga_py_is_array(object)) {
        operand->temporary = ga_py_is_temporary(object);
        operand->object = Py_NewRef(object);
    } else if (ga_py_is_host_scalar(object)) {
        operand->object = Py_NewRef(object);
        return host_scalar_type(object, &operand->type);
    } else {
        operand->object = ga_py_as_array(object, NULL, device);
    }
    if (operand->object == NULL) {
        return -1;
    }
    operand->array = ga_py_peek(operand->object);
    operand->type = (int)operand->array->dtype;
    if (((ga_py_array *)operand->object)->is_weak) {
        operand->type = ga_is_complex(operand->array->dtype) ? GA_WEAK_COMPLEX : GA_WEAK_FLOAT;
    }
    return 0;
}

int ga_py_read_operands(int count, PyObject *const *objects, ga_device *device,
                        ga_py_operand *operands) {
    for (int i = 0; i < count; i++) {
        operands[i] = (ga_py_operand){0};
    }
    for (int i = 0; i < count; i++) {
        if (read_operand(objects[i], device, &operands[i]) < 0) {
            return -1;
        }
    }
    return 0;
}

void ga_py_clear_operands(int count, ga_py_operand *operands) {
    for (int i = 0; i < count; i++) {
        Py_CLEAR(operands[i].object);
    }
}

int ga_py_bind_operand(const ga_py_operand *operand, ga_dtype dtype, ga_operand *bound) {
    bound->array = operand->array;
    bound->dtype = dtype;
    bound->temporary = operand->temporary;
    if (operand->array == NULL) {
        return ga_py_pack_scalar(operand->object, dtype, &bound->scalar);
    }
    return ga_py_warn_of_cast(operand->array->dtype, dtype);
}

PyObject *ga_py_read_mask(PyObject *where, ga_device *device) {
    /* As in NumPy, an array must be bool already, and anything else is converted. */
    bool is_array = ga_py_is_array(where) || PyArray_Check(where);
    PyObject *mask = ga_py_as_array(where, is_array ? NULL : ga_py_descriptors[GA_BOOL], device);
    if (mask != NULL &&
        (ga_py_check_device(mask, device) < 0 ||
         ga_py_check_cast(ga_py_unwrap(mask)->dtype, GA_BOOL, NPY_SAFE_CASTING) < 0)) {
        Py_CLEAR(mask);
    }
    return mask;
}

int ga_py_parse_casting(const ga_py_options *options, NPY_CASTING *rule) {
    *rule = NPY_SAME_KIND_CASTING;
    return options->casting == NULL || PyArray_CastingConverter(options->casting, rule) ? 0 : -1;
}

static PyObject *type_object(int type, bool weak) {
    PyTypeObject *python_types[] = {&PyLong_Type, &PyFloat_Type, &PyComplex_Type};
    static const ga_dtype defaults[] = {GA_INT64, GA_FLOAT64, GA_COMPLEX128};
    if (type < GA_WEAK_INT) {
        return (PyObject *)ga_py_descriptors[type];
    }
    return weak ? (PyObject *)python_types[type - GA_WEAK_INT]
                : (PyObject *)ga_py_descriptors[defaults[type - GA_WEAK_INT]];
}

/* A tuple with an entry for each input and output. A NULL `inputs` makes those None. */
static PyObject *type_tuple(const ga_py_ufunc *ufunc, const ga_py_operand *inputs, bool weak,
                            PyObject *output) {
    PyObject *tuple = PyTuple_New(ufunc->input_count + ufunc->output_count);
    for (int i = 0; tuple != NULL && i < PyTuple_GET_SIZE(tuple); i++) {
        PyObject *input =
            inputs && i < ufunc->input_count ? type_object(inputs[i].type, weak) : Py_None;
        PyTuple_SET_ITEM(tuple, i, Py_NewRef(i < ufunc->input_count ? input : output));
    }
    return tuple;
}

static PyObject *resolve_keywords(const ga_py_ufunc *ufunc, const ga_py_options *options) {
    PyObject *keywords = PyDict_New();
    if (keywords == NULL || options == NULL) {
        return keywords;
    }
    int status = options->casting ? PyDict_SetItemString(keywords, "casting", options->casting) : 0;
    if (status == 0 && options->dtype != NULL) {
        ga_dtype dtype = GA_BOOL;
        PyObject *signature =
            ga_py_parse_dtype(options->dtype, &dtype) < 0
                ? NULL
                : type_tuple(ufunc, NULL, false, (PyObject *)ga_py_descriptors[dtype]);
        status = signature == NULL ? -1 : PyDict_SetItemString(keywords, "signature", signature);
        Py_XDECREF(signature);
    }
    if (status < 0) {
        Py_CLEAR(keywords);
    }
    return keywords;
}

static PyObject *ask_numpy(const ga_py_ufunc *ufunc, const ga_py_operand *inputs,
                           const ga_py_options *options) {
    /* Python numbers alone have nothing to adapt to, unless a dtype is asked for. */
    bool weak = options != NULL && options->dtype != NULL;
    for (int i = 0; i < ufunc->input_count; i++) {
        weak = weak || inputs[i].type < GA_WEAK_INT;
    }
    PyObject *args = Py_BuildValue("(N)", type_tuple(ufunc, inputs, weak, Py_None));
    PyObject *keywords = args ? resolve_keywords(ufunc, options) : NULL;
    PyObject *method =
        keywords ? PyObject_GetAttrString(ufunc->numpy_ufunc, "resolve_dtypes") : NULL;
    PyObject *resolved = method ? PyObject_Call(method, args, keywords) : NULL;
    Py_XDECREF(method);
    Py_XDECREF(keywords);
    Py_XDECREF(args);
    return resolved;
}

static int resolve_afresh(const ga_py_ufunc *ufunc, const ga_py_operand *inputs,
                          const ga_py_options *options, ga_py_loop *loop) {
    PyObject *resolved = ask_numpy(ufunc, inputs, options);
    int status = resolved == NULL ? -1 : 0;
    int count = Py_MIN(ufunc->input_count + ufunc->output_count, (int)sizeof loop->dtypes);
    for (int i = 0; status == 0 && i < count; i++) {
        ga_dtype dtype = GA_BOOL;
        status = ga_py_dtype_of((PyArray_Descr *)PyTuple_GET_ITEM(resolved, i), &dtype);
        loop->dtypes[i] = (uint8_t)dtype;
    }
    Py_XDECREF(resolved);
    loop->known = status == 0;
    return status;
}

int ga_py_resolve(ga_py_ufunc *ufunc, const ga_py_operand *inputs, const ga_py_options *options,
                  ga_py_loop *loop) {
    if (options != NULL && (options->dtype != NULL || options->casting != NULL)) {
        return resolve_afresh(ufunc, inputs, options, loop);
    }
    ga_py_loop *cached = &ufunc->loops[inputs[0].type][inputs[ufunc->input_count - 1].type];
    if (!cached->known && resolve_afresh(ufunc, inputs, NULL, cached) < 0) {
        return -1;
    }
    *loop = *cached;
    return 0;
}
