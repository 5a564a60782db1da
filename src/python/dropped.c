/* Results that die before anything has read them, and so would never be computed. That is a saving,
 * unless someone is timing them. */
#include "python/binding.h"

/* This many large ones in a row look like a timing loop. */
#define DROPPED_RESULTS_TO_WARN 20

/* While a thread is timed, what it drops waits here for a moment at which errors can be raised. */
static _Thread_local bool is_keeping;
static _Thread_local ga_array *kept;
static int keeping_threads; /* spares the others a look at the two above */

void ga_py_drop(ga_array *array) {
    if (keeping_threads > 0 && is_keeping && ga_is_unused_work(array)) {
        array->next_released = kept;
        kept = array;
    } else {
        ga_array_release(array);
    }
}

static int compute_kept(void) {
    int status = 0;
    while (kept != NULL) {
        ga_array *array = kept;
        kept = array->next_released;
        if (status == 0 && !ga_py_is_capturing()) {
            status = GA_CALL(ga_evaluate(array));
        }
        ga_array_release(array);
    }
    return status;
}

int ga_py_attend_to_dropped(void) {
    static bool has_warned;
    if (keeping_threads > 0) {
        return compute_kept();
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
    is_keeping = enabled == Py_True;
    keeping_threads += is_keeping - was_keeping;
    return compute_kept() < 0 ? NULL : PyBool_FromLong(was_keeping);
}

PyMethodDef ga_py_dropped_functions[] = {
    {"keep_dropped_work", keep_dropped_work, METH_O,
     "keep_dropped_work($module, enabled, /)\n--\n\n"
     "Starts or stops computing what this thread drops unread. Returns the old setting."},
    {0},
};
