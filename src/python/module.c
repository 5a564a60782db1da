/* The extension module, gpuarr._core. */
#define GA_IMPORTS_NUMPY
#include "python/crossing.h"
#include "python/draws.h"
#include "python/scalars.h"

static struct PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "gpuarr._core",
    .m_doc = "The engine and the types of gpuarr. Use it through the package.",
    .m_size = -1,
};

static int add_functions(PyObject *module) {
    PyMethodDef *tables[] = {
        ga_py_control_functions,     ga_py_creation_functions,     ga_py_device_functions,
        ga_py_download_functions,    ga_py_indexing_functions,     ga_py_product_functions,
        ga_py_elementwise_functions, ga_py_reduction_functions,    ga_py_shape_functions,
        ga_py_upload_functions,      ga_py_primitive_functions,    ga_py_transfer_functions,
        ga_py_sharing_functions,     ga_py_dlpack_functions,       ga_py_row_functions,
        ga_py_profile_functions,     ga_py_peek_functions,         ga_py_hook_functions,
        ga_py_dropped_functions,     ga_py_float_error_functions,  ga_py_change_functions,
        ga_py_joining_functions,     ga_py_fall_through_functions, ga_py_index_array_functions,
        ga_py_publishing_functions,  ga_py_caller_functions,       ga_py_alias_functions,
        ga_py_handle_functions,      ga_py_subclass_functions,     ga_py_pinned_functions,
        ga_py_event_functions,
    };
    for (size_t i = 0; i < Py_ARRAY_LENGTH(tables); i++) {
        if (PyModule_AddFunctions(module, tables[i]) < 0) {
            return -1;
        }
    }
    return 0;
}

static int fill_module(PyObject *module) {
    ga_py_init_dtypes();
    ga_py_device_error = PyErr_NewExceptionWithDoc(
        "gpuarr.DeviceError", "A GPU, its driver or one of its libraries is missing or has failed.",
        PyExc_RuntimeError, NULL);
    if (PyModule_AddObjectRef(module, "DeviceError", ga_py_device_error) < 0 ||
        ga_py_init_hooks() < 0 || ga_py_init_fall_through(module) < 0 ||
        ga_py_init_float_errors() < 0 || ga_py_init_loans() < 0 || ga_py_init_array() < 0 ||
        ga_py_init_scalars() < 0 || ga_py_init_functions(module) < 0 ||
        PyModule_AddObjectRef(module, "ndarray", (PyObject *)ga_py_array_type) < 0 ||
        ga_py_init_ufuncs(module) < 0 || ga_py_init_recording(module) < 0 ||
        ga_py_init_kernels(module) < 0 || ga_py_init_blocks(module) < 0 ||
        ga_py_init_draws(module) < 0 || ga_py_init_crossings(module) < 0) {
        return -1;
    }
    return add_functions(module);
}

/* A free-threaded Python turns the GIL on to import this module, unless it was told not to. */
static int require_gil(void) {
    PyObject *is_enabled = PySys_GetObject("_is_gil_enabled");
    PyObject *answer = is_enabled == NULL ? Py_NewRef(Py_True) : PyObject_CallNoArgs(is_enabled);
    if (answer == Py_False) {
        PyErr_SetString(PyExc_ImportError,
                        "gpuarr needs the GIL: start Python without PYTHON_GIL=0 or -X gil=0");
    }
    int status = answer == Py_True ? 0 : -1;
    Py_XDECREF(answer);
    return status;
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): Python's name. */
PyMODINIT_FUNC PyInit__core(void) {
    if (require_gil() < 0 || PyArray_ImportNumPyAPI() < 0 || PyUFunc_ImportUFuncAPI() < 0) {
        return NULL;
    }
    PyObject *module = PyModule_Create(&definition);
    if (module != NULL && fill_module(module) < 0) {
        Py_CLEAR(module);
    }
    return module;
}
