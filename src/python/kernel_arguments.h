/* Checks the arguments of a user's kernel against its parameters, and converts them. */
#ifndef GA_PYTHON_KERNEL_ARGUMENTS_H
#define GA_PYTHON_KERNEL_ARGUMENTS_H

#include "python/binding.h"

#include "cuda/routines/user_kernel.h"

/* The most that any GPU takes. */
#define GA_MAX_PARAMETER_BYTES 32768

typedef struct {
    ga_routine_call call;
    ga_user_launch launch;
    bool takes_any_strides;
    bool takes_float_arguments; /* of a captured function, by value */
    size_t bytes_used;
    _Alignas(16) char bytes[GA_MAX_PARAMETER_BYTES + 16 * GA_USER_MAX_PARAMETERS];
} ga_py_kernel_call;

/* A new tuple, in which each scalar result that is given for a pointer is a lazy scalar. */
PyObject *ga_py_upload_results(const ga_user_kernel *kernel, PyObject *arguments);

/* Fills in `call` and the launch's values for the launch's kernel. They borrow from the tuple. */
int ga_py_bind_arguments(ga_py_kernel_call *bound, PyObject *arguments);

#endif
