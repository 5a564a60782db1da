/* NVIDIA's libraries, each opened at its first use and never closed. */
#ifndef GA_CUDA_LIBRARIES_H
#define GA_CUDA_LIBRARIES_H

#include "cuda/api.h"
#include "cuda/cuda.h"

extern ga_driver_api ga_driver;
extern ga_nvrtc_api ga_nvrtc;
extern ga_cublas_api ga_cublas;

#define GA_STUB_DRIVER_MESSAGE                                                                     \
    "the libcuda.so.1 that was loaded is the CUDA toolkit's stub, not the NVIDIA driver. Take "    \
    "the toolkit's stubs folder out of LD_LIBRARY_PATH, and install the driver if it is missing."

/* Tells one build of a library from another. */
typedef struct {
    ga_version version;
    int64_t file_bytes; /* differs between patch releases, which `version` does not show */
} ga_library_identity;

/* Each fills in its table. They need the host's lock and may run the host's code, so call them
 * with no GPU activated. `identity` may be NULL. */
ga_status ga_load_driver(ga_library_identity *identity);
ga_status ga_load_nvrtc(ga_library_identity *identity);
ga_status ga_load_cublas(ga_library_identity *identity);

#endif
