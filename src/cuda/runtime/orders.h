/* The three ways to get a kernel of ours: wait for it, see whether it is there, or ask for it to be
 * compiled in the background. The GPU must not be activated. */
#ifndef GA_CUDA_ORDERS_H
#define GA_CUDA_ORDERS_H

#include "cuda/runtime/builds.h"
#include "cuda/runtime/kernel_table.h"

typedef struct {
    ga_kernel_key key;
    const char *name;
    void (*write_source)(const void *context, ga_text *source);
    const void *context;
} ga_kernel_order;

ga_status ga_find_kernel(const ga_kernel_order *order, ga_cuda_kernel **kernel);

/* Gives NULL rather than wait. It looks in the disk cache only if it is told to. */
ga_status ga_poll_kernel(const ga_kernel_order *order, bool reads_cache, ga_cuda_kernel **kernel);

/* Does nothing if the kernel is to be had already, or the queue is full. It needs no context. */
ga_status ga_request_kernel(const ga_kernel_order *order, ga_urgency urgency);

/* Whether it has been requested, and its compile has not ended. */
bool ga_is_kernel_coming(const ga_kernel_order *order);

#endif
