/* Checks the arguments of a user's kernel against its parameters, and converts them. */
#include "python/kernel_arguments.h"

#include "python/scalars.h"

/* One argument, and where it goes. */
typedef struct {
    const ga_user_kernel *kernel;
    const ga_user_parameter *parameter;
    int index;
    PyObject *object;
} argument;

/* A scalar that one of our functions may have returned. */
static bool is_result(PyObject *object) {
    return ga_py_is_real_scalar(object) || PyArray_IsScalar(object, Bool);
}

/* The dtype of the parameter's numbers. A char's is int8, and a struct has none. */
static ga_dtype number_dtype(const ga_user_parameter *parameter) {
    int kind = parameter->kind == 'S' ? 'i' : parameter->kind;
    ga_dtype dtype = 0;
    while (dtype < GA_DTYPE_COUNT &&
           (ga_dtypes[dtype].kind != kind || ga_dtypes[dtype].bytes != parameter->number_bytes)) {
        dtype++;
    }
    return dtype;
}

static PyObject *describe(const ga_user_parameter *parameter) {
    static const char *const accesses[] = {"", "a pointer to ", "a pointer to const "};
    const char *access = accesses[parameter->access];
    if (parameter->kind == 'V') {
        return PyUnicode_FromFormat("%sa type of %d bytes", access, parameter->bytes);
    }
    const char *name = parameter->kind == 'S' ? "char" : ga_dtypes[number_dtype(parameter)].name;
    if (parameter->bytes > parameter->number_bytes) {
        return PyUnicode_FromFormat("%s%s x %d", access, name,
                                    parameter->bytes / parameter->number_bytes);
    }
    return PyUnicode_FromFormat("%s%s", access, name);
}

/* The format goes on from "args[n] ". Returns -1. */
static int refuse(const argument *given, PyObject *type, const char *format, ...) {
    va_list values;
    va_start(values, format);
    PyObject *fault = PyUnicode_FromFormatV(format, values);
    va_end(values);
    PyObject *wanted = fault == NULL ? NULL : describe(given->parameter);
    if (wanted != NULL) {
        PyErr_Format(type, "%s: args[%d] %U (the parameter is %U)", given->kernel->label,
                     given->index, fault, wanted);
    }
    Py_XDECREF(fault);
    Py_XDECREF(wanted);
    return -1;
}

static int refuse_type(const argument *given, const char *wanted) {
    return refuse(given, PyExc_TypeError, "must be %s, not %s", wanted,
                  Py_TYPE(given->object)->tp_name);
}

static bool points_to(const ga_user_parameter *parameter, ga_dtype dtype) {
    if (parameter->kind == 'V' || parameter->kind == 'S') {
        return parameter->kind == 'V' || ga_itemsize(dtype) == 1;
    }
    bool is_vector = parameter->bytes > parameter->number_bytes;
    return number_dtype(parameter) == (is_vector ? ga_part_dtype(dtype) : dtype);
}

static int check_elements(const argument *given) {
    const ga_array *array = ga_py_unwrap(given->object);
    ga_region region = ga_array_region(array);
    long long bytes = ga_array_size(array) * region.itemsize;
    if (!points_to(given->parameter, array->dtype)) {
        return refuse(given, PyExc_TypeError, "has the wrong dtype, %s",
                      ga_dtypes[array->dtype].name);
    }
    if (!ga_is_c_contiguous(&region) && !ga_is_fortran_contiguous(&region)) {
        return refuse(given, PyExc_ValueError,
                      "is not contiguous: pass gpuarr.ascontiguousarray of it");
    }
    if (bytes % given->parameter->bytes != 0) {
        return refuse(given, PyExc_ValueError, "has %lld bytes, which is no whole number of items",
                      bytes);
    }
    return 0;
}

static int bind_array(ga_py_kernel_call *bound, const argument *given) {
    ga_routine_call *call = &bound->call;
    if (!ga_py_is_array(given->object)) {
        return refuse_type(given, "a gpuarr array or None");
    }
    if (ga_py_check_device(given->object, call->device) < 0 ||
        (!bound->takes_any_strides && check_elements(given) < 0)) {
        return -1;
    }
    if (given->parameter->access == GA_WRITTEN_POINTER && !ga_py_is_writeable(given->object)) {
        return refuse(given, PyExc_ValueError,
                      "is read-only: pass a copy, or declare the parameter const");
    }
    if (call->array_count == GA_ROUTINE_MAX_ARRAYS) {
        return refuse(given, PyExc_ValueError, "is one too many: a kernel takes at most %d arrays",
                      GA_ROUTINE_MAX_ARRAYS);
    }
    bound->launch.values[given->index] = &call->addresses[call->array_count];
    call->arrays[call->array_count++] = ga_py_unwrap(given->object);
    return 0;
}

static int bind_pointer(ga_py_kernel_call *bound, const argument *given) {
    static int64_t null_pointer;
    if (given->object == Py_None) {
        bound->launch.values[given->index] = &null_pointer;
        return 0;
    }
    return bind_array(bound, given);
}

static int pack_integer(const argument *given, char *place) {
    const ga_user_parameter *parameter = given->parameter;
    int spare_bits = 64 - 8 * parameter->bytes;
    uint64_t bits = 0;
    bool fits = false;
    if (parameter->kind == 'i' || parameter->kind == 'S') {
        long long value = PyLong_AsLongLong(given->object);
        fits = (value < 0 ? ~value : value) <= INT64_MAX >> spare_bits;
        bits = (uint64_t)value;
    } else {
        bits = PyLong_AsUnsignedLongLong(given->object);
        fits = bits <= (parameter->kind == 'b' ? 1 : UINT64_MAX >> spare_bits);
    }
    if (PyErr_Occurred() || !fits) {
        PyErr_Clear();
        return refuse(given, PyExc_OverflowError, "is out of range: %R", given->object);
    }
    memcpy(place, &bits, (size_t)parameter->bytes);
    return 0;
}

static int pack_real(const argument *given, double value, char *place) {
    int bytes = given->parameter->number_bytes;
    int status = -1;
    if (!PyErr_Occurred()) {
        status = bytes == 2   ? PyFloat_Pack2(value, place, 1)
                 : bytes == 4 ? PyFloat_Pack4(value, place, 1)
                              : PyFloat_Pack8(value, place, 1);
    }
    if (status < 0) {
        PyErr_Clear();
        return refuse(given, PyExc_OverflowError, "is out of range: %R", given->object);
    }
    return 0;
}

static int pack_python_number(const argument *given, char *place) {
    PyObject *object = given->object;
    if (given->parameter->kind != 'f') {
        return PyLong_Check(object) ? pack_integer(given, place) : refuse_type(given, "an integer");
    }
    if (PyFloat_Check(object) || PyLong_Check(object)) {
        return pack_real(given, PyFloat_AsDouble(object), place);
    }
    return refuse_type(given, "a real number");
}

static int pack_item(const argument *given, char *place) {
    argument number = *given;
    number.object = PyObject_CallMethod(given->object, "item", NULL);
    int status = number.object == NULL ? -1 : pack_python_number(&number, place);
    Py_XDECREF(number.object);
    return status;
}

/* A NumPy scalar says what the caller takes the parameter for, so a wrong size is a mistake. The
 * caller did not choose a result's size. */
static int pack_number(const argument *given, char *place) {
    if (is_result(given->object)) {
        return pack_item(given, place);
    }
    if (ga_py_is_array(given->object)) {
        return ga_py_unwrap(given->object)->ndim == 0
                   ? pack_item(given, place)
                   : refuse(given, PyExc_TypeError, "must be a number, not an array");
    }
    if (!PyArray_CheckScalar(given->object)) {
        return pack_python_number(given, place);
    }
    PyArray_Descr *descriptor = PyArray_DescrFromObject(given->object, NULL);
    int status = -1;
    if (descriptor != NULL && PyDataType_ELSIZE(descriptor) != given->parameter->bytes) {
        refuse(given, PyExc_TypeError, "has the wrong size: it is a %S, of %zd bytes", descriptor,
               (Py_ssize_t)PyDataType_ELSIZE(descriptor));
    } else if (descriptor != NULL) {
        status = pack_item(given, place);
    }
    Py_XDECREF(descriptor);
    return status;
}

static int pack_struct(const argument *given, char *place) {
    const ga_user_parameter *parameter = given->parameter;
    if (PyComplex_CheckExact(given->object) && parameter->kind == 'f' &&
        parameter->bytes == 2 * parameter->number_bytes) {
        Py_complex value = PyComplex_AsCComplex(given->object);
        return pack_real(given, value.real, place) < 0
                   ? -1
                   : pack_real(given, value.imag, place + parameter->number_bytes);
    }
    if (ga_py_is_array(given->object) || !PyObject_CheckBuffer(given->object)) {
        return refuse_type(given, "a NumPy scalar, a NumPy array or bytes");
    }
    Py_buffer view;
    if (PyObject_GetBuffer(given->object, &view, PyBUF_STRIDED_RO) < 0) {
        return -1;
    }
    int status = view.len == parameter->bytes
                     ? PyBuffer_ToContiguous(place, &view, view.len, 'C')
                     : refuse(given, PyExc_TypeError, "has the wrong size, %zd bytes", view.len);
    PyBuffer_Release(&view);
    return status;
}

/* A captured function's float has no value yet: each replay sets the parameter. */
static int bind_float_argument(ga_py_kernel_call *bound, const argument *given, char *place) {
    if (!((const ga_py_array *)given->object)->is_weak) {
        return refuse(given, PyExc_ValueError,
                      "is a value on the device, which a function that is being captured cannot "
                      "read: pass a float argument of the function, or Python's arithmetic on "
                      "such, or else declare the parameter a const pointer");
    }
    if (given->parameter->kind != 'f') {
        return refuse(given, PyExc_TypeError, "must be an integer, not a float argument");
    }
    if (ga_py_unwrap(given->object)->dtype != GA_FLOAT64) {
        return refuse(given, PyExc_TypeError, "must be a real number, not a complex one");
    }
    memset(place, 0, (size_t)given->parameter->bytes);
    bound->takes_float_arguments = true;
    return 0;
}

static int bind_value(ga_py_kernel_call *bound, const argument *given) {
    const ga_user_parameter *parameter = given->parameter;
    char *place = bound->bytes + bound->bytes_used;
    bound->bytes_used += ((size_t)parameter->bytes + 15) / 16 * 16;
    if (bound->bytes_used > sizeof bound->bytes) {
        return refuse(given, PyExc_ValueError, "is past the %d bytes that parameters may have",
                      GA_MAX_PARAMETER_BYTES);
    }
    bound->launch.values[given->index] = place;
    if (parameter->bytes != parameter->number_bytes) {
        return pack_struct(given, place);
    }
    bool is_unknown = ga_py_is_array(given->object) && ga_py_unwrap(given->object)->ndim == 0 &&
                      ga_py_is_capturing();
    return is_unknown ? bind_float_argument(bound, given, place) : pack_number(given, place);
}

static int bind_all_with(ga_user_access access, ga_py_kernel_call *bound, PyObject *arguments) {
    const ga_user_kernel *kernel = bound->launch.kernel;
    for (int index = 0; index < kernel->parameter_count; index++) {
        argument given = {kernel, &kernel->parameters[index], index,
                          PyTuple_GET_ITEM(arguments, index)};
        if (given.parameter->access == access &&
            (access == GA_BY_VALUE ? bind_value : bind_pointer)(bound, &given) < 0) {
            return -1;
        }
    }
    return 0;
}

PyObject *ga_py_upload_results(const ga_user_kernel *kernel, PyObject *arguments) {
    Py_ssize_t count = PyTuple_GET_SIZE(arguments);
    PyObject *uploaded = PyTuple_New(count);
    for (Py_ssize_t index = 0; uploaded != NULL && index < count; index++) {
        PyObject *item = PyTuple_GET_ITEM(arguments, index);
        bool is_pointer =
            index < kernel->parameter_count && kernel->parameters[index].access != GA_BY_VALUE;
        item =
            is_pointer && is_result(item) ? ga_py_make_lazy(item, kernel->device) : Py_NewRef(item);
        PyTuple_SET_ITEM(uploaded, index, item);
        if (item == NULL) {
            Py_CLEAR(uploaded);
        }
    }
    return uploaded;
}

int ga_py_bind_arguments(ga_py_kernel_call *bound, PyObject *arguments) {
    const ga_user_kernel *kernel = bound->launch.kernel;
    if (PyTuple_GET_SIZE(arguments) != kernel->parameter_count) {
        PyErr_Format(PyExc_TypeError, "%s takes %d arguments, but args has %zd", kernel->label,
                     kernel->parameter_count, PyTuple_GET_SIZE(arguments));
        return -1;
    }
    bound->call = (ga_routine_call){.device = kernel->device};
    bound->takes_float_arguments = false;
    bound->bytes_used = 0;
    if (bind_all_with(GA_BY_VALUE, bound, arguments) < 0 ||
        bind_all_with(GA_READ_POINTER, bound, arguments) < 0) {
        return -1;
    }
    bound->call.input_count = bound->call.array_count;
    return bind_all_with(GA_WRITTEN_POINTER, bound, arguments);
}
