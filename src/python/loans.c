/* Keeping the owner of shared memory alive until neither side's work can touch it.
 *
 * A loan often ends where no Python code may run: inside the engine, on a thread of the driver, or
 * on one of another library, where waiting for the GIL could deadlock. It then joins a lock-free
 * list, which is emptied as an array is dropped or the engine is called. Where neither happens
 * soon, a short-lived thread does it: Python's pending calls would wait for the main thread. */
#include "python/binding.h"

#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

#include "cuda/cuda.h"

/* Borrowed memory that waits for our queued work may be this fraction of a GPU's. */
#define BACKLOG_DIVISOR 16

/* Long enough that a busy program settles its own loans, and need not give up the GIL. */
#define COLLECTOR_DELAY_NANOSECONDS 10000000

#if PY_VERSION_HEX < 0x030D0000
#define PyThreadState_GetUnchecked _PyThreadState_UncheckedGet
#endif

struct ga_py_loan {
    struct ga_py_loan *next;
    PyObject *owner;
    const ga_device *drained;
    const ga_device *borrower; /* a GPU, once the loan is in the backlog */
    int64_t bytes;
};

typedef _Atomic(ga_py_loan *) loan_list;

static loan_list ended;
/* These wait for our next call, since draining would break a graph capture of another library. */
static loan_list undrained;
static int64_t backlog_bytes;

enum {
    ABSENT,
    PRESENT,
    RETIRED
};
static atomic_int collector;

static void push(loan_list *list, ga_py_loan *loan) {
    ga_py_loan *first = atomic_load(list);
    do {
        loan->next = first;
    } while (!atomic_compare_exchange_weak(list, &first, loan));
}

static ga_py_loan *take_all(loan_list *list) {
    return atomic_load(list) == NULL ? NULL : atomic_exchange(list, NULL);
}

static void drop_owner(void *owner) {
    Py_DECREF((PyObject *)owner);
}

static void settle(ga_py_loan *loan) {
    if (loan->borrower != NULL) {
        backlog_bytes -= loan->bytes;
        /* The owner may free its memory, and this thread may never have used the GPU. */
        ga_cuda_call_in_context(loan->borrower, drop_owner, loan->owner);
    } else {
        drop_owner(loan->owner);
    }
    free(loan);
}

static void settle_all(ga_py_loan *loan) {
    const ga_device *drained = NULL;
    while (loan != NULL) {
        ga_py_loan *next = loan->next;
        /* Their stream may be gone by now, so it cannot be asked about its own work. */
        if (loan->drained != drained) {
            drained = loan->drained;
            ga_cuda_drain(drained);
        }
        settle(loan);
        loan = next;
    }
}

/* An owner may hold the next of a long chain of loans, which recursion could not follow. */
void ga_py_settle_ended_loans(void) {
    static _Thread_local bool is_settling;
    if (ended == NULL) {
        return;
    }
    while (ended != NULL && !is_settling) {
        is_settling = true;
        settle_all(take_all(&ended));
        is_settling = false;
    }
}

void ga_py_settle_loans(void) {
    settle_all(take_all(&undrained));
    ga_py_settle_ended_loans();
}

/* ---- The collector ---- */

static bool change_collector(int from, int to) {
    return atomic_compare_exchange_strong(&collector, &from, to);
}

static void *collect(void *Py_UNUSED(nothing)) {
    do {
        (void)nanosleep(&(struct timespec){.tv_nsec = COLLECTOR_DELAY_NANOSECONDS}, NULL);
        if (ended != NULL) {
            PyGILState_STATE state = PyGILState_Ensure();
            ga_py_settle_ended_loans();
            PyGILState_Release(state);
        }
        collector = ABSENT;
    } while (ended != NULL && change_collector(ABSENT, PRESENT));
    return NULL;
}

static void end_later(void *loan) {
    push(&ended, loan);
    if (!change_collector(ABSENT, PRESENT)) {
        return;
    }
    pthread_t thread;
    if (pthread_create(&thread, NULL, collect, NULL) == 0) {
        (void)pthread_detach(thread);
    } else {
        collector = ABSENT;
    }
}

/* No new thread may ask for the GIL once Python has begun to shut down. */
static PyObject *retire_collector(PyObject *Py_UNUSED(self), PyObject *Py_UNUSED(nothing)) {
    PyThreadState *state = PyEval_SaveThread();
    while (collector != RETIRED && !change_collector(ABSENT, RETIRED)) {
        (void)nanosleep(&(struct timespec){.tv_nsec = COLLECTOR_DELAY_NANOSECONDS / 10}, NULL);
    }
    PyEval_RestoreThread(state);
    Py_RETURN_NONE;
}

static void forget_collector(void) {
    (void)change_collector(PRESENT, ABSENT);
}

int ga_py_init_loans(void) {
    static PyMethodDef retire = {"retire_collector", retire_collector, METH_NOARGS, NULL};
    if (pthread_atfork(NULL, NULL, forget_collector) != 0) {
        PyErr_NoMemory();
        return -1;
    }
    PyObject *atexit = PyImport_ImportModule("atexit");
    if (atexit == NULL) {
        return -1;
    }
    PyObject *done = PyObject_CallMethod(atexit, "register", "N", PyCFunction_New(&retire, NULL));
    Py_DECREF(atexit);
    Py_XDECREF(done);
    return done == NULL ? -1 : 0;
}

/* ---- Starting and ending ---- */

/* PyGILState_Check says yes to every thread once a subinterpreter has existed. */
static bool holds_gil(void) {
    PyThreadState *own = Py_IsInitialized() ? PyGILState_GetThisThreadState() : NULL;
    return own != NULL && own == PyThreadState_GetUnchecked() &&
           PyThreadState_GetInterpreter(own) == PyInterpreterState_Main();
}

void ga_py_end_loan(ga_py_loan *loan) {
    if (loan->drained != NULL) {
        push(&undrained, loan);
    } else if (holds_gil()) {
        settle(loan);
    } else {
        end_later(loan);
    }
}

void ga_py_give_back(ga_device *device, void *loan) {
    ga_py_loan *borrowed = loan;
    if (!ga_is_cuda(device)) {
        end_later(borrowed);
        return;
    }
    borrowed->borrower = device;
    backlog_bytes += borrowed->bytes;
    ga_cuda_call_when_done(device, end_later, borrowed);
}

ga_py_loan *ga_py_lend(PyObject *owner, const ga_device *drained) {
    ga_py_loan *loan = ga_allocate(sizeof *loan);
    if (loan == NULL) {
        ga_py_raise();
        return NULL;
    }
    *loan = (ga_py_loan){.owner = Py_NewRef(owner), .drained = drained};
    return loan;
}

ga_py_loan *ga_py_borrow(PyObject *owner, ga_device *device, int64_t bytes) {
    /* A loop that runs ahead of the GPU would otherwise use up the lender's memory. */
    if (backlog_bytes > device->total_bytes / BACKLOG_DIVISOR && GA_CALL(ga_wait(device)) < 0) {
        return NULL;
    }
    ga_py_loan *loan = ga_py_lend(owner, NULL);
    if (loan != NULL) {
        loan->bytes = bytes;
    }
    return loan;
}
