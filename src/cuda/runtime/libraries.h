/* NVIDIA's libraries, each opened at its first use and never closed. */
#ifndef GA_CUDA_LIBRARIES_H
#define GA_CUDA_LIBRARIES_H

#include "cuda/cuda.h"
#include "cuda/runtime/api.h"

extern ga_driver_api ga_driver;
extern ga_nvrtc_api ga_nvrtc;
extern ga_cublas_api ga_cublas;

/* NULL before NVRTC 12.8. */
extern int (*ga_nvrtc_set_flow_callback)(ga_nvrtc_program program, int (*callback)(void *, void *),
                                         void *context);

/* Yields the code of a library's call that may take long, and is made without the host's lock. */
#define GA_UNLOCKED(call)                                                                          \
    __extension__({                                                                                \
        void *token = ga_host.unlock();                                                            \
        int code = (call);                                                                         \
        ga_host.lock(token);                                                                       \
        code;                                                                                      \
    })

#define GA_STUB_DRIVER_MESSAGE                                                                     \
    "the libcuda.so.1 that was loaded is the CUDA toolkit's stub, not the NVIDIA driver. Take "    \
    "the toolkit's stubs folder out of LD_LIBRARY_PATH, and install the driver if it is missing."

/* Tells one build of a library from another. */
typedef struct {
    ga_version version;
    int64_t file_bytes; /* differs between patch releases, which `version` does not show */
} ga_library_identity;

#define GA_MAX_SYMBOLS 128

typedef struct {
    const char *name; /* for ga_host.find_path */
    const char *title;
    const char *const *symbols; /* in the order of the table's pointers, then NULL */
    void *table;
    /* Finds the CUDA release that the library is for, and returns its own error code. NULL for
     * more symbols of a library that has been loaded, and so checked, under its own name. */
    int (*read_version)(const void *table, ga_version *version);
    bool loaded;
    ga_library_identity identity;
} ga_library;

/* A ga_library that fills a table from a list of functions, such as GA_DRIVER_FUNCTIONS. */
#define GA_SYMBOL_NAME(result, symbol, parameters) #symbol,
#define GA_LIBRARY(file, heading, FUNCTIONS, pointers, reader)                                     \
    {                                                                                              \
        file, heading, (const char *const[]){FUNCTIONS(GA_SYMBOL_NAME) NULL}, pointers,            \
            .read_version = (reader)                                                               \
    }

extern ga_library ga_driver_library;
extern ga_library ga_nvrtc_library;
extern ga_library ga_cublas_library;

/* Fills in a library's table. It needs the host's lock and may run the host's code, so call it
 * with no GPU activated. */
ga_status ga_load_library(ga_library *self);

/* The same, and checks that the library supports the GPU. */
ga_status ga_load_library_for(const ga_cuda_properties *gpu, ga_library *self);

#endif
