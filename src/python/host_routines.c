/* NumPy's functions as routines of the CPU device, so that they can be captured too. A routine's
 * context is a list: the function, and then its arguments. */
#include "python/binding.h"

PyObject *ga_py_host_view(const ga_array *array, void *memory, int flags) {
    PyArray_Descr *descriptor = ga_py_descriptors[array->dtype];
    return PyArray_NewFromDescr(&PyArray_Type, (PyArray_Descr *)Py_NewRef(descriptor), array->ndim,
                                array->shape, array->strides, memory, flags, NULL);
}

static ga_status add_views(const ga_routine_call *call, PyObject *context) {
    for (int i = 0; i < call->array_count; i++) {
        PyObject *view = ga_py_host_view(call->arrays[i], (void *)(intptr_t)call->addresses[i],
                                         i < call->input_count ? 0 : NPY_ARRAY_WRITEABLE);
        int status = view == NULL ? -1 : PyList_Append(context, view);
        Py_XDECREF(view);
        if (status < 0) {
            return ga_py_host_error();
        }
    }
    return GA_OK;
}

static ga_status call_function(ga_routine_call *call, const void *context) {
    PyObject *list = (PyObject *)context;
    if (PyList_GET_SIZE(list) == 1) {
        GA_TRY(add_views(call, list));
    }
    PyObject *const *items = &PyList_GET_ITEM(list, 0);
    PyObject *outcome = PyObject_Vectorcall(items[0], items + 1, call->array_count, NULL);
    Py_XDECREF(outcome);
    return outcome == NULL ? ga_py_host_error() : GA_OK;
}

int ga_py_run_on_host(ga_routine_call *call, PyObject *function) {
    PyObject *context = Py_BuildValue("[O]", function);
    if (context == NULL) {
        return -1;
    }
    bool is_recorded = ga_py_is_capturing();
    int status = is_recorded ? ga_py_keep_for_replay(context) : 0;
    if (status == 0) {
        status = GA_CALL(ga_run_routine(call, call_function, context));
    }
    if (status == 0 && is_recorded && add_views(call, context) != GA_OK) {
        status = -1;
    }
    Py_DECREF(context);
    return status;
}
