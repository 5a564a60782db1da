/* Compiles a user's kernel, and reads its parameters and limits. */
#include "cuda/routines/user_kernel.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "cuda/runtime/embed.h"
#include "cuda/runtime/gpu.h"
#include "cuda/runtime/kernel_table.h"

/* These stay out of headers.c's table: a user's header may have the name of one in there. */
#define EMBED(stem) GA_EMBED(stem, "src/cuda/kernels/" #stem ".cuh")

EMBED(user_signature)
EMBED(user_standard)
EMBED(user_numbers)
EMBED(user_loops)
EMBED(user_reduction)

#define STANDARD_HEADERS(X)                                                                        \
    X("assert") X("math") X("stddef") X("stdint") X("stdio") X("stdlib") X("string")
#define STANDARD_NAMES(stem) stem ".h", "c" stem,
#define STANDARD_TEXTS(stem) ga_header_user_standard, ga_header_user_standard,

static const char *const standard_names[] = {STANDARD_HEADERS(STANDARD_NAMES)};
static const char *const standard_texts[] = {STANDARD_HEADERS(STANDARD_TEXTS)};

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

/* NVRTC's defaults hold, but for the architecture, which the user may also choose. */
static void set_options(const ga_compiler *compiler, const ga_user_source *source,
                        ga_compile_job *job) {
    bool has_architecture = false;
    job->option_count = 0;
    for (int index = 0; index < source->option_count; index++) {
        const char *option = source->options[index];
        if (starts_with(option, "-arch") || starts_with(option, "--gpu-architecture")) {
            has_architecture = true;
            job->emits_ptx = strstr(option, "compute_") != NULL;
        }
        job->options[job->option_count++] = option;
    }
    if (!has_architecture) {
        job->options[job->option_count++] = compiler->architecture_option;
    }
    if (compiler->has_own_cache) {
        job->options[job->option_count++] = "--no-cache";
    }
}

/* Each "Ly<number>E" of the symbol is a code of kernels/user_signature.cuh. */
static ga_status read_parameters(const char *symbol, ga_user_kernel *kernel) {
    for (const char *next = strstr(symbol, "Ly"); next != NULL; next = strstr(next + 2, "Ly")) {
        if (kernel->parameter_count == GA_USER_MAX_PARAMETERS) {
            return GA_FAIL(GA_VALUE_ERROR, "%s has more than %d parameters", kernel->label,
                           GA_USER_MAX_PARAMETERS);
        }
        uint64_t code = strtoull(next + 2, NULL, 10);
        kernel->parameters[kernel->parameter_count++] = (ga_user_parameter){
            .kind = (char)(code & 0xff),
            .number_bytes = (int)(code >> 8 & 0xff),
            .access = (ga_user_access)(code >> 16 & 3),
            .alignment = (int)(code >> 18 & 0x3fff),
            .bytes = (int)(code >> 32),
        };
    }
    return GA_OK;
}

static ga_status read_limits(ga_gpu *gpu, ga_user_kernel *kernel) {
    GA_TRY(GA_DRIVER(gpu, cuFuncGetAttribute, &kernel->max_threads,
                     GA_CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, kernel->function));
    GA_TRY(GA_DRIVER(gpu, cuFuncGetAttribute, &kernel->static_shared_bytes,
                     GA_CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, kernel->function));
    kernel->granted_shared_bytes = GA_USER_DEFAULT_SHARED_BYTES - kernel->static_shared_bytes;
    return GA_OK;
}

static ga_status fill(const ga_compile_job *job, ga_user_kernel *kernel) {
    ga_gpu *gpu = ga_gpu_of(kernel->device);
    ga_image symbols = {0};
    ga_status status = ga_cuda_load_job(kernel->device, job, NULL, &kernel->function, &symbols);
    if (status == GA_OK) {
        status = read_parameters(symbols.data + strlen(symbols.data) + 1, kernel);
    }
    free(symbols.data);
    GA_TRY(status);
    return GA_ON_GPU(gpu, read_limits(gpu, kernel));
}

static ga_status find_or_add(ga_gpu *gpu, const ga_compile_job *job, ga_user_kernel **kernel) {
    ga_digest digest = ga_compiler_key(&gpu->compiler, job);
    ga_kernel_key key = {&gpu->device, GA_USER_KERNELS, {&digest}, {sizeof digest}, false};
    *kernel = job->reads_files ? NULL : ga_look_up_kernel(&key);
    if (*kernel != NULL) {
        return GA_OK;
    }
    size_t label_bytes = strlen(job->subject) + 1;
    ga_user_kernel *added = ga_allocate(sizeof *added + label_bytes);
    if (added == NULL) {
        return GA_MEMORY_ERROR;
    }
    *added = (ga_user_kernel){.device = &gpu->device};
    memcpy(added->label, job->subject, label_bytes);
    ga_status status = fill(job, added);
    status = status == GA_OK ? ga_keep_kernel(&key, added) : status;
    if (status != GA_OK) {
        free(added);
        return status;
    }
    *kernel = added;
    return GA_OK;
}

static ga_status load_texts(ga_gpu *gpu, const ga_user_source *source, const char *whole,
                            const char *signature, ga_user_kernel **kernel) {
    ga_compile_job job = ga_compiler_job(&gpu->compiler, whole);
    job.subject = source->label;
    job.reads_files = source->reads_files;
    job.expressions[job.expression_count++] = source->expression;
    job.expressions[job.expression_count++] = signature;
    if (!source->is_elementwise) {
        job.header_count = sizeof standard_names / sizeof *standard_names;
        job.header_names = standard_names;
        job.header_texts = standard_texts;
    }
    set_options(&gpu->compiler, source, &job);
    return find_or_add(gpu, &job, kernel);
}

static ga_status load(ga_gpu *gpu, const ga_user_source *source, ga_user_kernel **kernel) {
    GA_TRY(ga_compiler_prepare(&gpu->compiler, &gpu->properties));
    ga_text whole = {0};
    ga_text signature = {0};
    ga_append(&whole, "#line 1 \"gpuarr\"\n%s", ga_header_user_signature);
    if (source->is_elementwise) {
        ga_append(&whole, "%s%s%s%s", ga_header_user_standard, ga_header_user_numbers,
                  ga_header_user_loops, ga_header_user_reduction);
    }
    ga_append(&whole, "#line 1 \"kernel.cu\"\n%s\n", source->source);
    ga_append(&signature, "ga_signature<decltype(ga_describe(%s))>", source->expression);
    ga_status status = whole.failed || signature.failed
                           ? GA_MEMORY_ERROR
                           : load_texts(gpu, source, whole.data, signature.data, kernel);
    free(whole.data);
    free(signature.data);
    return status;
}

ga_status ga_user_load(ga_device *device, const ga_user_source *source, ga_user_kernel **kernel) {
    GA_RETURN_ENTERED(device, load(ga_gpu_of(device), source, kernel));
}
