/* The table of all loaded kernels. It needs the host's lock, and never forgets. */
#ifndef GA_CUDA_KERNEL_TABLE_H
#define GA_CUDA_KERNEL_TABLE_H

#include "cuda/runtime/runtime.h"

typedef enum {
    GA_PLAN_KERNELS,
    GA_INTERPRETERS,
    GA_SCAN_KERNELS,
    GA_SORT_KERNELS,
    GA_USER_KERNELS,
    GA_KERNEL_FAMILIES
} ga_kernel_family;

/* The bytes that decide a kernel's source, so that finding it again takes no text. */
typedef struct {
    ga_device *device;
    ga_kernel_family family;
    const void *parts[2];
    size_t bytes[2];
} ga_kernel_key;

uint64_t ga_hash_bytes(uint64_t hash, const void *data, size_t bytes);
uint64_t ga_hash_key(const ga_kernel_key *key);

/* What was kept under a key, or NULL. */
void *ga_look_up_kernel(const ga_kernel_key *key);
ga_status ga_keep_kernel(const ga_kernel_key *key, void *kernel);

/* The newest kernel of the key's device and family whose own key's bytes `serve`, or NULL. */
void *ga_search_kernels(const ga_kernel_key *key, bool (*serve)(const void *bytes, void *context),
                        void *context);

typedef void ga_source_writer(const void *context, ga_text *source);

/* Looks a kernel of ours up, or else writes its source and loads the kernel `name` of that. The GPU
 * must not be activated. */
ga_status ga_find_kernel(const ga_kernel_key *key, const char *name, ga_source_writer *write,
                         const void *context, ga_cuda_kernel **kernel);

#endif
