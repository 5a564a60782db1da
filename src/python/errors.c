/* From the engine's statuses to Python's exceptions. */
#include "python/binding.h"

PyObject *ga_py_device_error;

static PyObject *exception_type(ga_status status) {
    switch (status) {
    case GA_VALUE_ERROR:
        return PyExc_ValueError;
    case GA_BUFFER_ERROR:
        return PyExc_BufferError;
    default:
        return ga_py_device_error;
    }
}

static void raise_memory_error(void) {
    /* First, since the hook may run code that replaces the message. */
    PyObject *message = PyUnicode_FromFormat("%s", ga_error_message());
    if (message == NULL) {
        return;
    }
    PyObject *advised = ga_py_call_hook("memory_advice", "(O)", message);
    if (advised != NULL || PyErr_ExceptionMatches(PyExc_Exception)) {
        PyErr_SetObject(PyExc_MemoryError, advised != NULL ? advised : message);
    }
    Py_XDECREF(advised);
    Py_DECREF(message);
}

int ga_py_raise(void) {
    ga_status status = ga_error_status();
    if (status == GA_MEMORY_ERROR) {
        PyErr_Clear();
        raise_memory_error();
    } else if (status != GA_HOST_ERROR || !PyErr_Occurred()) {
        /* Unlike PyErr_SetString, this survives a log that is not UTF-8. */
        PyErr_Format(exception_type(status), "%s", ga_error_message());
    }
    return -1;
}

bool ga_py_recover(bool *has_collected) {
    if (ga_error_status() == GA_INTERRUPTED) {
        return ga_host.check_signals() == GA_OK;
    }
    /* Garbage may hold memory, or an alias. */
    bool may_help = ga_error_status() == GA_MEMORY_ERROR || ga_error_status() == GA_BUFFER_ERROR;
    if (!may_help || *has_collected) {
        return false;
    }
    *has_collected = true;
    PyGC_Collect();
    ga_py_forget_dropped();
    ga_py_settle_loans();
    return true;
}
