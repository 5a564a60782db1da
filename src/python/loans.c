/* Keeping the owner of shared memory alive until neither side's work can touch it.
 *
 * A loan often ends where no Python code may run: inside the engine, on a thread of the driver, or
 * on one of another library, where waiting for the GIL could deadlock. It then joins a lock-free
 * list, which the interpreter empties at its next chance, and so does the next exchange. */
#include "python/binding.h"

#include <stdatomic.h>

#include "cuda/cuda.h"

/* Borrowed memory that waits for our queued work may be this fraction of a GPU's. */
#define BACKLOG_DIVISOR 16

struct ga_py_loan {
    struct ga_py_loan *next;
    PyObject *owner;
    const ga_device *drained;
    int64_t bytes;
    bool is_in_backlog;
};

static _Atomic(ga_py_loan *) ended;
static int64_t backlog_bytes;

static void settle(ga_py_loan *loan) {
    /* Their stream may be gone by now, so it cannot be asked about its own work. */
    if (loan->drained != NULL) {
        ga_cuda_drain(loan->drained);
    }
    backlog_bytes -= loan->is_in_backlog ? loan->bytes : 0;
    Py_DECREF(loan->owner);
    free(loan);
}

static int settle_ended(void *Py_UNUSED(nothing)) {
    ga_py_loan *loan = atomic_exchange(&ended, NULL);
    while (loan != NULL) {
        ga_py_loan *next = loan->next;
        settle(loan);
        loan = next;
    }
    return 0;
}

static void end_later(void *argument) {
    ga_py_loan *loan = argument;
    ga_py_loan *first = atomic_load(&ended);
    do {
        loan->next = first;
    } while (!atomic_compare_exchange_weak(&ended, &first, loan));
    /* If Python's queue is full, the next exchange empties the list. */
    if (first == NULL && Py_IsInitialized()) {
        (void)Py_AddPendingCall(settle_ended, NULL);
    }
}

void ga_py_end_loan(ga_py_loan *loan) {
    if (Py_IsInitialized() && PyGILState_Check()) {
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
    borrowed->is_in_backlog = true;
    backlog_bytes += borrowed->bytes;
    ga_cuda_call_when_done(device, end_later, borrowed);
}

ga_py_loan *ga_py_lend(PyObject *owner, const ga_device *drained) {
    settle_ended(NULL);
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
