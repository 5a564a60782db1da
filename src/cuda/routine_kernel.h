/* Our own kernels in a routine's `run`, where the GPU is activated. */
#ifndef GA_CUDA_ROUTINE_KERNEL_H
#define GA_CUDA_ROUTINE_KERNEL_H

#include "cuda/gpu.h"

/* The kernel `name` of a short source, which is loaded once for each GPU. */
ga_status ga_gpu_find_kernel(ga_gpu *gpu, const char *source, const char *name,
                             ga_cuda_kernel **kernel);

/* Queues a kernel that takes one parameter, a struct. */
ga_status ga_gpu_launch(ga_gpu *gpu, ga_cuda_kernel *kernel, int64_t blocks, int threads,
                        void *parameter);

#endif
