/* Compiles device code with NVRTC. Only preparing needs the host's lock. */
#ifndef GA_CUDA_COMPILER_H
#define GA_CUDA_COMPILER_H

#include "cuda/cuda.h"
#include "cuda/runtime/disk_cache.h"

/* The settings for one GPU. Start from all zeros. */
typedef struct {
    bool ready;
    bool emits_ptx; /* for a GPU that NVRTC does not know; the driver finishes the job */
    bool has_own_cache;
    char architecture_option[48];
    ga_sha256 hash; /* of NVRTC's version and the files of kernels/ */
} ga_compiler;

/* Loads NVRTC and chooses the settings, once. */
ga_status ga_compiler_prepare(ga_compiler *compiler, const ga_cuda_properties *gpu);

#define GA_MAX_COMPILER_OPTIONS 128

/* All that one compile is given. It borrows every string. */
typedef struct {
    const char *source;
    const char *subject; /* for messages: the user's name for the kernel, or NULL for ours */
    bool emits_ptx;
    bool reads_files; /* which may change, so that its output is never cached */
    int option_count;
    const char *options[GA_MAX_COMPILER_OPTIONS];
    int header_count;
    const char *const *header_names;
    const char *const *header_texts;
    int expression_count;
    const char *expressions[2]; /* C++ names of kernels, whose symbols are wanted */
    /* Asked now and then, from NVRTC 12.8 on. May be NULL. */
    int (*should_cancel)(void *context, void *unused);
    void *context;
} ga_compile_job;

/* The job for a source of ours, which may include the files of kernels/ by name. */
ga_compile_job ga_compiler_job(const ga_compiler *compiler, const char *source);

/* Names what ga_compile would make of a job. */
ga_digest ga_compiler_key(const ga_compiler *compiler, const ga_compile_job *job);

/* The expressions' symbols, if it has any, come in `symbols`, each with its terminator. The
 * caller frees them, even after a failure. With no expressions it may be NULL. */
ga_status ga_compile(const ga_compile_job *job, ga_image *image, ga_image *symbols);

/* The files of kernels/, embedded by headers.c. */
extern const char *const ga_header_names[];
extern const char *const ga_header_texts[];
extern const int ga_header_count;

#endif
