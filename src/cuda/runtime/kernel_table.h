/* The table of all loaded kernels. It needs the host's lock, and never forgets. */
#ifndef GA_CUDA_KERNEL_TABLE_H
#define GA_CUDA_KERNEL_TABLE_H

#include "cuda/runtime/runtime.h"

typedef enum {
    GA_PLAN_KERNELS,
    GA_GENERAL_KERNELS,
    GA_SCAN_KERNELS,
    GA_TEMPLATE_KERNELS, /* whose source is a few lines, and is the key */
    GA_USER_KERNELS,
} ga_kernel_family;

/* The bytes that decide a kernel's source, so that finding it again takes no text. */
typedef struct {
    ga_device *device;
    ga_kernel_family family;
    const void *parts[2];
    size_t bytes[2];
    bool is_for_build; /* it finds the kernel's background compile instead */
} ga_kernel_key;

uint64_t ga_hash_key(const ga_kernel_key *key);

/* What was kept under a key, or NULL. */
void *ga_look_up_kernel(const ga_kernel_key *key);
ga_status ga_keep_kernel(const ga_kernel_key *key, void *kernel);

#endif
