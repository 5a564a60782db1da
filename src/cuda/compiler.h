/* Compiles device code with NVRTC. All need the host's lock. */
#ifndef GA_CUDA_COMPILER_H
#define GA_CUDA_COMPILER_H

#include "cuda/cuda.h"
#include "cuda/disk_cache.h"

/* The settings for one GPU. Start from all zeros. */
typedef struct {
    bool ready;
    bool emits_ptx; /* for a GPU that NVRTC does not know; the driver finishes the job */
    bool has_own_cache;
    char architecture_option[48];
    ga_sha256 hash; /* of everything but the source that decides the output */
} ga_compiler;

/* Loads NVRTC and chooses the settings, once. */
ga_status ga_compiler_prepare(ga_compiler *compiler, const ga_cuda_properties *gpu);

/* Names what ga_compile would make of a source. */
ga_digest ga_compiler_key(const ga_compiler *compiler, const char *source);

ga_status ga_compile(const ga_compiler *compiler, const char *source, ga_image *image);

/* The files of kernels/, embedded by headers.c. */
extern const char *const ga_header_names[];
extern const char *const ga_header_texts[];
extern const int ga_header_count;

#endif
