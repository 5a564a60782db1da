/* Kernels that users write: compiling them, learning their parameters, and launching them. All need
 * the host's lock, and enter the device by themselves. */
#ifndef GA_CUDA_USER_KERNEL_H
#define GA_CUDA_USER_KERNEL_H

#include "core/routine.h"
#include "cuda/runtime/runtime.h"

#define GA_USER_MAX_PARAMETERS 256
#define GA_USER_MAX_OPTIONS (GA_MAX_COMPILER_OPTIONS - 2)
#define GA_USER_DEFAULT_SHARED_BYTES (48 * 1024)

typedef struct {
    const char *source;
    const char *expression; /* the kernel's name in C++ */
    const char *label;      /* and in messages */
    bool is_elementwise;    /* or a reduction: it may use kernels/user_*.cuh */
    bool reads_files;       /* it may include files of the user's */
    int option_count;
    const char *options[GA_USER_MAX_OPTIONS];
} ga_user_source;

typedef enum {
    GA_BY_VALUE,
    GA_WRITTEN_POINTER,
    GA_READ_POINTER,
} ga_user_access;

/* For a pointer, all but `access` describes what it points to. */
typedef struct {
    ga_user_access access;
    char kind;        /* as in NumPy: 'b', 'i', 'u' or 'f'; 'S' for char; 'V' for any other type */
    int number_bytes; /* less than `bytes` in a vector such as float2 */
    int bytes;
    int alignment;
} ga_user_parameter;

/* It lasts as long as the process. */
typedef struct {
    ga_device *device;
    ga_cuda_kernel *function;
    int max_threads;
    int static_shared_bytes;
    int granted_shared_bytes; /* the dynamic shared memory that the driver allows it so far */
    int parameter_count;
    ga_user_parameter parameters[GA_USER_MAX_PARAMETERS];
    char label[];
} ga_user_kernel;

/* Finds the kernel among those loaded, in the disk cache, or else by compiling it. */
ga_status ga_user_load(ga_device *device, const ga_user_source *source, ga_user_kernel **kernel);

/* Lets its launches have this much dynamic shared memory, or says why they cannot. The allowance
 * never shrinks: graphs, and other users of the same source, count on it. */
ga_status ga_user_allow_shared(ga_user_kernel *kernel, int64_t bytes);

typedef struct {
    ga_user_kernel *kernel;
    int64_t grid[3];
    int64_t block[3];
    int64_t shared_bytes;
    /* Where each parameter's value lies. An array's is its entry in the call's `addresses`. */
    void *values[GA_USER_MAX_PARAMETERS];
} ga_user_launch;

/* Checks the launch against the device and the kernel, and runs it as a routine. */
ga_status ga_user_run(ga_routine_call *call, const ga_user_launch *launch);

/* For later launches of a finished graph, sets the parameters of a task that `ga_user_run`
 * recorded. `values` has an entry for each, and NULL ones are replaced by those recorded. In
 * task_graph.c. */
ga_status ga_user_set_parameters(ga_device *device, void *graph, int task, int count,
                                 void **values);

#endif
