/* Finding and opening GPUs. All need the host's lock, and may drop it for a while. */
#ifndef GA_CUDA_CUDA_H
#define GA_CUDA_CUDA_H

#include "core/device.h"

typedef struct {
    int major;
    int minor;
} ga_version;

typedef struct {
    char name[256];
    int64_t total_bytes;
    ga_version capability;
    int multiprocessors;
} ga_cuda_properties;

/* Loads "cuda" (the driver) or a library, such as "nvrtc", and checks that we can use it. */
ga_status ga_cuda_library_version(const char *name, ga_version *version);

/* Starts the driver. It is no error if that sees no GPU. */
ga_status ga_cuda_count(int *count);

/* Creates no context. */
ga_status ga_cuda_read_properties(int index, ga_cuda_properties *properties);

/* Gives the same registered device each time. */
ga_status ga_cuda_open(int index, ga_device **device);

#endif
