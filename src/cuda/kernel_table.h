/* Each GPU's loaded kernels, found by a plan's structure without generating any text. */
#ifndef GA_CUDA_KERNEL_TABLE_H
#define GA_CUDA_KERNEL_TABLE_H

#include "cuda/runtime.h"
#include "cuda/schedule.h"

uint64_t ga_hash_structure(const ga_plan *plan, const ga_variant *variant);

/* Compiles the kernel if this is its first use. */
ga_status ga_find_kernel(ga_device *device, const ga_plan *plan, const ga_variant *variant,
                         ga_cuda_kernel **kernel);

#endif
