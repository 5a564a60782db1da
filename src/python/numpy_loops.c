/* Collects NumPy's inner loops and searches, and opens the CPU device with them. */
#include "python/draws.h"

#include "cpu/cpu.h"

static ga_cpu_loops loops;

/* Our dtype for one of NumPy's type numbers, of which two may mean the same integer. */
static bool find_dtype(int type_number, ga_dtype *dtype) {
    if (type_number == NPY_LONGLONG && sizeof(long long) == sizeof(long)) {
        type_number = NPY_LONG;
    } else if (type_number == NPY_ULONGLONG && sizeof(long long) == sizeof(long)) {
        type_number = NPY_ULONG;
    }
    for (*dtype = 0; *dtype < GA_DTYPE_COUNT; (*dtype)++) {
        if (ga_py_descriptors[*dtype]->type_num == type_number) {
            return true;
        }
    }
    return false;
}

/* Files a ufunc's loops by their first and last operands, noting the dtype of one output. Where
 * several loops have the same dtypes, NumPy uses the first. */
static int collect_ufunc(PyObject *numpy, const char *name, int output,
                         ga_cpu_loop table[GA_DTYPE_COUNT][GA_DTYPE_COUNT]) {
    PyObject *object = PyObject_GetAttrString(numpy, name);
    if (object == NULL) {
        return -1;
    }
    if (!PyObject_TypeCheck(object, &PyUFunc_Type)) {
        PyErr_Format(PyExc_TypeError, "the CPU device needs numpy.%s to be a ufunc, not %R", name,
                     object);
        Py_DECREF(object);
        return -1;
    }
    const PyUFuncObject *ufunc = (PyUFuncObject *)object;
    for (int i = 0; i < ufunc->ntypes; i++) {
        const char *types = ufunc->types + (ptrdiff_t)i * ufunc->nargs;
        ga_dtype first;
        ga_dtype last;
        ga_dtype result;
        if (find_dtype(types[0], &first) && find_dtype(types[ufunc->nin - 1], &last) &&
            find_dtype(types[ufunc->nin + output], &result) &&
            table[first][last].function == NULL) {
            void *data = ufunc->data == NULL ? NULL : ufunc->data[i];
            table[first][last] = (ga_cpu_loop){ufunc->functions[i], data, result};
        }
    }
    Py_DECREF(object);
    return 0;
}

static int collect_ufuncs(PyObject *numpy) {
    for (int op = 0; op < GA_UFUNC_COUNT; op++) {
        if (collect_ufunc(numpy, ga_ops[op].name, 0, loops.ops[op]) < 0) {
            return -1;
        }
    }
    ga_cpu_loop matmul[GA_DTYPE_COUNT][GA_DTYPE_COUNT] = {0};
    if (collect_ufunc(numpy, "modf", 0, loops.ops[GA_OP_MODF_FRACTION]) < 0 ||
        collect_ufunc(numpy, "frexp", 0, loops.ops[GA_OP_FREXP_MANTISSA]) < 0 ||
        collect_ufunc(numpy, "frexp", 1, loops.ops[GA_OP_FREXP_EXPONENT]) < 0 ||
        collect_ufunc(numpy, "matmul", 0, matmul) < 0) {
        return -1;
    }
    for (int dtype = 0; dtype < GA_DTYPE_COUNT; dtype++) {
        loops.matmul[dtype] = matmul[dtype][dtype];
    }
    return 0;
}

static int collect_loops(void) {
    /* Users and profilers sometimes replace the functions of the numpy module itself. */
    PyObject *numpy = PyImport_ImportModule("numpy._core._multiarray_umath");
    if (numpy == NULL) {
        return -1;
    }
    int result = collect_ufuncs(numpy);
    Py_DECREF(numpy);
    for (int dtype = 0; dtype < GA_DTYPE_COUNT; dtype++) {
        const PyArray_ArrFuncs *functions = PyDataType_GetArrFuncs(ga_py_descriptors[dtype]);
        loops.argmin[dtype] = functions->argmin;
        loops.argmax[dtype] = functions->argmax;
    }
    return result;
}

int ga_py_prepare_loops(void) {
    if (ga_small_backend == NULL && collect_loops() < 0) {
        return -1;
    }
    ga_cpu_take_loops(&loops);
    return 0;
}

const ga_cpu_loop *ga_py_float64_loop(ga_op op) {
    return &loops.ops[op][GA_FLOAT64][GA_FLOAT64];
}

ga_dtype ga_py_result_of_loop(ga_op op, ga_dtype first, ga_dtype last) {
    const ga_cpu_loop *loop = &loops.ops[op][first][last];
    return loop->function != NULL ? loop->result : GA_DTYPE_COUNT;
}

ga_device *ga_py_open_cpu(void) {
    static ga_device *device;
    if (device == NULL && ga_py_prepare_loops() < 0) {
        return NULL;
    }
    /* Asked again, since another thread can get ahead during an import. */
    if (device == NULL && ga_cpu_open(&device) != GA_OK) {
        ga_py_raise();
    }
    return device;
}
