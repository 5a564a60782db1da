/* Results that die before anything has read them, and so would never be computed. That is a saving,
 * unless someone is timing them. */
#include "python/binding.h"

/* This many large ones in a row look like a timing loop. */
#define DROPPED_RESULTS_TO_WARN 20

/* What timed code drops waits here for a moment at which errors can be raised. */
static ga_array *kept;
static _Thread_local bool is_keeping;
static int keeping_threads; /* spares the others a look at their own flag */
static int64_t timing_events;

void ga_py_drop(ga_array *array) {
    if ((timing_events > 0 || (keeping_threads > 0 && is_keeping)) && ga_is_unused_work(array)) {
        array->next_released = kept;
        kept = array;
    } else {
        ga_array_release(array);
    }
}

/* An event may outlive its timing, so for its sake no call fails, least of all on another device.
 */
static int compute(const ga_array *array) {
    int status = GA_CALL(ga_evaluate(array));
    if (status < 0 && !is_keeping && PyErr_ExceptionMatches(PyExc_Exception)) {
        PyErr_Clear();
        return 0;
    }
    return status;
}

static int release_kept(bool computes) {
    int status = 0;
    while (kept != NULL) {
        ga_array *array = kept;
        kept = array->next_released;
        if (computes && status == 0 && !ga_py_is_capturing()) {
            status = compute(array);
        }
        ga_array_release(array);
    }
    return status;
}

void ga_py_forget_dropped(void) {
    (void)release_kept(false);
}

void ga_py_count_timing_event(int change) {
    timing_events += change;
    if (timing_events == 0 && keeping_threads == 0) {
        ga_py_forget_dropped();
    }
}

int ga_py_attend_to_dropped(void) {
    static bool has_warned;
    if (keeping_threads > 0 || timing_events > 0) {
        return release_kept(true);
    }
    if (has_warned || ga_stats.dropped_results < DROPPED_RESULTS_TO_WARN) {
        return 0;
    }
    has_warned = true;
    PyObject *outcome = ga_py_call_hook("warn_dropped", "()");
    Py_XDECREF(outcome);
    return outcome == NULL ? -1 : 0;
}

static PyObject *keep_dropped_work(PyObject *Py_UNUSED(module), PyObject *enabled) {
    bool was_keeping = is_keeping;
    int status = release_kept(true);
    is_keeping = enabled == Py_True;
    keeping_threads += is_keeping - was_keeping;
    return status < 0 ? NULL : PyBool_FromLong(was_keeping);
}

PyMethodDef ga_py_dropped_functions[] = {
    {"keep_dropped_work", keep_dropped_work, METH_O,
     "keep_dropped_work($module, enabled, /)\n--\n\n"
     "Starts or stops computing what this thread drops unread. Returns the old setting."},
    {0},
};
