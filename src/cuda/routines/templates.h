/* Kernels that are one function template of kernels/, with its arguments. */
#ifndef GA_CUDA_TEMPLATES_H
#define GA_CUDA_TEMPLATES_H

#include "cuda/kernels/template_call.h"
#include "cuda/routines/routines.h"

#define GA_TEMPLATE_SOURCE_BYTES 512
#define GA_TEMPLATE_CONSTANTS 8

/* `name` is "header::function". The function's template takes a dtype, the threads of a block, and
 * the constants. */
typedef struct {
    const char *name;
    ga_dtype dtype;
    int threads;
    int constant_count;
    int constants[GA_TEMPLATE_CONSTANTS];
    int shared_bytes; /* beyond those that it declares */
} ga_template;

/* The order refers to both strings. */
ga_kernel_order ga_order_of_source(ga_device *device, const char *name, const char *source);

/* As ga_request_kernel. The second asks for all that split_product.c may launch on that GPU. */
ga_status ga_request_template(ga_device *device, const ga_template *kernel, ga_urgency urgency);
ga_status ga_request_split_kernels(ga_device *device, ga_dtype dtype, ga_urgency urgency);

/* For a routine's `run`. */
ga_status ga_launch_template(ga_gpu *gpu, const ga_template *kernel, int64_t blocks,
                             ga_template_call *parameter);

/* The package launches any template by its name: see gpuarr/_compose/_templates.py. */
ga_status ga_find_template_routine(const ga_routine_call *call, ga_cuda_routine *routine);

#endif
