/* The general kernels, which run a plan while it has none of its own. The GPU must not be
 * activated. */
#ifndef GA_CUDA_GENERAL_H
#define GA_CUDA_GENERAL_H

#include "cuda/codegen/assemble.h"
#include "cuda/runtime/orders.h"

/* One that has these ops. Unless it is to wait, it may give NULL, and sees to it that one comes. */
ga_status ga_find_general(ga_device *device, ga_op_set ops, bool waits, ga_cuda_kernel **kernel);

ga_status ga_launch_general(ga_device *device, ga_cuda_kernel *kernel, ga_general_launch *launch);

ga_status ga_request_lean_kernel(ga_device *device);

/* All the general ones, and the usual ones of the routines. */
ga_status ga_request_common_kernels(ga_device *device);

/* In routines/. */
ga_status ga_request_common_scans(ga_device *device);
ga_status ga_request_common_sorts(ga_device *device);
ga_status ga_request_common_templates(ga_device *device);

#endif
