/* Telling the package of copies between host and device, while GPUARR_TRANSFERS asks for that. */
#include "python/binding.h"

static bool is_watching;

bool ga_py_watches_transfers(void) {
    return is_watching;
}

static int report(PyObject *source, PyObject *array, bool is_operand) {
    PyObject *outcome = ga_py_call_hook("implicit_transfer", "(OOO)", source, array,
                                        is_operand ? Py_True : Py_False);
    Py_XDECREF(outcome);
    return outcome == NULL ? -1 : 0;
}

int ga_py_report_upload(PyObject *source, PyObject *host, bool is_operand) {
    return is_watching ? report(source, host, is_operand) : 0;
}

int ga_py_report_download(PyObject *self) {
    return is_watching ? report(self, self, false) : 0;
}

static PyObject *watch_transfers(PyObject *Py_UNUSED(module), PyObject *enabled) {
    is_watching = enabled == Py_True;
    Py_RETURN_NONE;
}

PyMethodDef ga_py_transfer_functions[] = {
    {"watch_transfers", watch_transfers, METH_O,
     "Start or stop calling the hook implicit_transfer."},
    {NULL, NULL, 0, NULL},
};
