/* The CPU back end: it interprets plans block by block, with inner loops that are handed to it. */
#ifndef GA_CPU_CPU_H
#define GA_CPU_CPU_H

#include "core/device.h"

/* An inner loop with the calling convention of NumPy's ufuncs. */
typedef struct {
    void (*function)(char **arguments, const intptr_t *counts, const intptr_t *strides, void *data);
    void *data;
    ga_dtype result;
} ga_cpu_loop;

/* Finds the first extreme value or NaN among contiguous elements. */
typedef int ga_cpu_search(void *values, intptr_t count, intptr_t *index, void *unused);

/* None of these needs the host's lock. */
typedef struct ga_cpu_loops {
    /* By op and the dtypes of the first and last operands; zero where there is none. The ops that
     * are one output of modf or frexp have the loop that writes both. */
    ga_cpu_loop ops[GA_OP_COUNT][GA_DTYPE_COUNT][GA_DTYPE_COUNT];
    ga_cpu_loop matmul[GA_DTYPE_COUNT];
    ga_cpu_search *argmin[GA_DTYPE_COUNT];
    ga_cpu_search *argmax[GA_DTYPE_COUNT];
} ga_cpu_loops;

extern const struct ga_task_backend ga_cpu_tasks;

/* Comes before any device opens, since small work needs them too. They must stay. */
void ga_cpu_take_loops(const ga_cpu_loops *loops);

/* Makes and registers the CPU device. */
ga_status ga_cpu_open(ga_device **device);

/* Makes a registered device a CPU device. Its buffers must be in memory from malloc. */
void ga_cpu_take_over(ga_device *device);

#endif
