/* Starting a profile, and handing its measurements to the package. */
#include "python/binding.h"

#include "cuda/runtime/profile.h"

int ga_py_start_profile(void) {
    if (ga_running_profile != 0) {
        PyErr_SetString(PyExc_RuntimeError,
                        "a profile is running already, and covers every thread");
        return -1;
    }
    ga_start_profile();
    return 0;
}

static PyObject *list_measurements(const ga_measurement *first) {
    PyObject *list = PyList_New(0);
    for (const ga_measurement *each = first; each != NULL && list != NULL; each = each->next) {
        /* A name that was cut short may end within a character. */
        PyObject *row = Py_BuildValue("(NidLsO)", PyUnicode_FromFormat("%s", each->work.name),
                                      each->device->id, each->seconds, (long long)each->work.bytes,
                                      ga_reason_text(each->work.reason),
                                      each->has_compiled ? Py_True : Py_False);
        if (row == NULL || PyList_Append(list, row) < 0) {
            Py_CLEAR(list);
        }
        Py_XDECREF(row);
    }
    return list;
}

PyObject *ga_py_stop_profile(void) {
    ga_measurement *first = NULL;
    PyObject *list = NULL;
    if (ga_stop_profile(&first) == GA_OK) {
        list = list_measurements(first);
    } else {
        ga_py_raise();
    }
    ga_free_measurements(first);
    return list;
}

static PyObject *cuda_bandwidth(PyObject *Py_UNUSED(module), PyObject *args) {
    int index = 0;
    double bandwidth = 0;
    if (!PyArg_ParseTuple(args, "i:cuda_bandwidth", &index) ||
        GA_CALL(ga_cuda_read_bandwidth(index, &bandwidth)) < 0) {
        return NULL;
    }
    return PyFloat_FromDouble(bandwidth);
}

PyMethodDef ga_py_profile_functions[] = {
    {"cuda_bandwidth", cuda_bandwidth, METH_VARARGS,
     "cuda_bandwidth($module, index, /)\n--\n\nThe peak of a GPU's memory, in bytes a second."},
    {0},
};
