/* What gpuarr.cuda is made of. A *mark* is one recording of an event, and never changes. */
#include "python/binding.h"

#include "core/profile.h"
#include "cuda/cuda.h"

#define CAPSULE_NAME "gpuarr.mark"

typedef struct {
    ga_cuda_event event; /* with no handle on the CPU device, whose work is done by then */
    double seconds;      /* by the host's clock */
    bool keeps_time;
} mark;

/* In a forked child, a GPU may have become a CPU device. */
static bool is_on_gpu(const mark *point) {
    return ga_is_cuda(point->event.device);
}

static int to_mark(PyObject *capsule, mark **point) {
    *point = PyCapsule_GetPointer(capsule, CAPSULE_NAME);
    return *point != NULL;
}

static int to_device(PyObject *object, ga_device **device) {
    *device = ga_py_parse_device(object);
    return *device != NULL;
}

static int check_not_capturing(void) {
    if (ga_py_is_capturing()) {
        PyErr_SetString(PyExc_ValueError,
                        "a function that is being captured cannot use events or wait for a "
                        "stream: nothing is computed until the graph is called");
        return -1;
    }
    return 0;
}

/* Starts all that has been asked of a device. */
static int start_work(ga_device *device) {
    bool failed = check_not_capturing() < 0 || ga_py_attend_to_dropped() < 0 ||
                  GA_CALL(ga_evaluate_held(device)) < 0;
    return failed ? -1 : 0;
}

static void destroy_mark(PyObject *capsule) {
    mark *point = PyCapsule_GetPointer(capsule, CAPSULE_NAME);
    ga_cuda_destroy_event(&point->event);
    ga_py_count_timing_event(-point->keeps_time);
    PyMem_Free(point);
}

static PyObject *record_mark(PyObject *Py_UNUSED(module), PyObject *args) {
    ga_device *device = NULL;
    int keeps_time = 0;
    if (!PyArg_ParseTuple(args, "O&p:record_mark", to_device, &device, &keeps_time) ||
        start_work(device) < 0) {
        return NULL;
    }
    mark *point = PyMem_Malloc(sizeof *point);
    if (point == NULL) {
        return PyErr_NoMemory();
    }
    PyObject *capsule = PyCapsule_New(point, CAPSULE_NAME, destroy_mark);
    if (capsule == NULL) {
        PyMem_Free(point);
        return NULL;
    }
    *point = (mark){{.device = device}, ga_host_seconds(), keeps_time};
    ga_py_count_timing_event(point->keeps_time);
    ga_event_kind kind = keeps_time ? GA_TIMING_EVENT : GA_PLAIN_EVENT;
    if (is_on_gpu(point) && GA_CALL(ga_cuda_record_event(&point->event, kind)) < 0) {
        Py_CLEAR(capsule);
    }
    return capsule;
}

static PyObject *is_mark_reached(PyObject *Py_UNUSED(module), PyObject *capsule) {
    mark *point = NULL;
    bool is_done = true;
    bool failed = !to_mark(capsule, &point) || check_not_capturing() < 0 ||
                  (is_on_gpu(point) && GA_CALL(ga_cuda_query_event(&point->event, &is_done)) < 0);
    return failed ? NULL : PyBool_FromLong(is_done);
}

static int await_mark(const mark *point) {
    if (check_not_capturing() < 0) {
        return -1;
    }
    return is_on_gpu(point) ? GA_CALL(ga_cuda_wait_for_event(&point->event)) : 0;
}

static PyObject *wait_for_mark(PyObject *Py_UNUSED(module), PyObject *capsule) {
    mark *point = NULL;
    return !to_mark(capsule, &point) || await_mark(point) < 0 ? NULL : Py_NewRef(Py_None);
}

static PyObject *follow_mark(PyObject *Py_UNUSED(module), PyObject *args) {
    ga_device *device = NULL;
    mark *point = NULL;
    if (!PyArg_ParseTuple(args, "O&O&:follow_mark", to_device, &device, to_mark, &point) ||
        check_not_capturing() < 0) {
        return NULL;
    }
    if (device == point->event.device || !is_on_gpu(point)) {
        Py_RETURN_NONE;
    }
    int status = ga_is_cuda(device) ? GA_CALL(ga_cuda_follow_event(device, &point->event))
                                    : await_mark(point);
    return status < 0 ? NULL : Py_NewRef(Py_None);
}

static PyObject *milliseconds_between(PyObject *Py_UNUSED(module), PyObject *args) {
    mark *start = NULL;
    mark *end = NULL;
    if (!PyArg_ParseTuple(args, "O&O&:milliseconds_between", to_mark, &start, to_mark, &end)) {
        return NULL;
    }
    if (start->event.device != end->event.device) {
        return PyErr_Format(PyExc_ValueError, "the events were recorded on two devices, %s and %s",
                            start->event.device->label, end->event.device->label);
    }
    if (!start->keeps_time || !end->keeps_time) {
        return PyErr_Format(PyExc_ValueError, "an event with disable_timing=True has no time");
    }
    if (!is_on_gpu(start)) {
        return PyFloat_FromDouble(1e3 * (end->seconds - start->seconds));
    }
    float milliseconds = 0;
    bool failed = await_mark(start) < 0 || await_mark(end) < 0 ||
                  GA_CALL(ga_cuda_elapsed(&start->event, &end->event, &milliseconds)) < 0;
    return failed ? NULL : PyFloat_FromDouble(milliseconds);
}

static PyObject *synchronize_device(PyObject *Py_UNUSED(module), PyObject *object) {
    ga_device *device = NULL;
    bool failed =
        !to_device(object, &device) || start_work(device) < 0 || GA_CALL(ga_wait(device)) < 0;
    return failed ? NULL : Py_NewRef(Py_None);
}

static PyObject *is_device_done(PyObject *Py_UNUSED(module), PyObject *object) {
    ga_device *device = NULL;
    bool is_done = true;
    bool failed = !to_device(object, &device) || start_work(device) < 0 ||
                  (ga_is_cuda(device) && GA_CALL(ga_cuda_query(device, &is_done)) < 0);
    return failed ? NULL : PyBool_FromLong(is_done);
}

PyMethodDef ga_py_event_functions[] = {
    {"record_mark", record_mark, METH_VARARGS, "Start a device's pending work, and mark its end."},
    {"is_mark_reached", is_mark_reached, METH_O, "Whether all before a mark is done."},
    {"wait_for_mark", wait_for_mark, METH_O, "Block until it is."},
    {"follow_mark", follow_mark, METH_VARARGS, "Make a device's later work wait for a mark."},
    {"milliseconds_between", milliseconds_between, METH_VARARGS, "Wait for two, and time them."},
    {"synchronize_device", synchronize_device, METH_O, "Compute a device's pending work; block."},
    {"is_device_done", is_device_done, METH_O, "Start that work, and say whether all is done."},
    {0},
};
