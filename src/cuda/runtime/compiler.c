/* Drives NVRTC: the target, the options, and the log of a failed compile. */
#include "cuda/runtime/compiler.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "cuda/runtime/libraries.h"

static ga_status check(int result, const char *call) {
    if (result == GA_NVRTC_SUCCESS) {
        return GA_OK;
    }
    ga_status status = result == GA_NVRTC_ERROR_OUT_OF_MEMORY ? GA_MEMORY_ERROR : GA_DEVICE_ERROR;
    return GA_FAIL(status, "%s failed: %s", call, ga_nvrtc.nvrtcGetErrorString(result));
}

#define NVRTC(function, ...) check(ga_nvrtc.function(__VA_ARGS__), #function)

/* The newest architecture that NVRTC knows and that is not past the GPU's, or 0. */
static ga_status find_architecture(int own, int *best) {
    int count = 0;
    GA_TRY(NVRTC(nvrtcGetNumSupportedArchs, &count));
    int known[count + 1];
    GA_TRY(NVRTC(nvrtcGetSupportedArchs, known));
    *best = 0;
    for (int index = 0; index < count; index++) {
        if (known[index] <= own && known[index] > *best) {
            *best = known[index];
        }
    }
    return GA_OK;
}

/* Exact division and square roots, and subnormals, are NVRTC's defaults. Contraction is too, and
 * would make a result depend on what was fused. A release with its own cache can also skip
 * declaring textures and the runtime, which is a quarter of its fixed cost, and make
 * the general kernels' long switch a table, which compiles sooner. */
ga_compile_job ga_compiler_job(const ga_compiler *compiler, const char *source) {
    return (ga_compile_job){
        .source = source,
        .emits_ptx = compiler->emits_ptx,
        .option_count = compiler->has_own_cache ? 6 : 3,
        .options = {compiler->architecture_option, "--std=c++17", "--fmad=false", "--no-cache",
                    "--minimal", "--jump-table-density=20"},
        .header_count = ga_header_count,
        .header_names = ga_header_names,
        .header_texts = ga_header_texts,
    };
}

/* The terminator goes in too, so that neighbours cannot run together. */
static void hash_strings(ga_sha256 *hash, int count, const char *const *strings) {
    for (int index = 0; index < count; index++) {
        ga_sha256_add(hash, strings[index], strlen(strings[index]) + 1);
    }
}

static ga_sha256 hash_installation(const ga_library_identity *nvrtc) {
    const int64_t build[] = {nvrtc->version.major, nvrtc->version.minor, nvrtc->file_bytes};
    ga_sha256 hash = ga_sha256_start();
    ga_sha256_add(&hash, build, sizeof build);
    hash_strings(&hash, ga_header_count, ga_header_names);
    hash_strings(&hash, ga_header_count, ga_header_texts);
    return hash;
}

/* During a process's first compile, NVRTC has handlers of its own for these signals, which end the
 * process. Then it puts back the former ones, over any set meanwhile, and with other flags. So the
 * first is made one that fails within a millisecond, on a diagnostic that does not exist. */
static void keep_signals_from_nvrtc(const ga_compiler *compiler) {
    static bool has_compiled;
    if (has_compiled) {
        return;
    }
    has_compiled = true;
    ga_compile_job job = ga_compiler_job(compiler, "");
    job.options[job.option_count++] = "--diag-suppress=999999";
    job.header_count = 0;
    ga_image image = {0};
    ga_image symbols = {0};
    struct sigaction interrupt;
    struct sigaction terminate;
    (void)sigaction(SIGINT, NULL, &interrupt);
    (void)sigaction(SIGTERM, NULL, &terminate);
    (void)ga_compile(&job, &image, &symbols);
    (void)sigaction(SIGINT, &interrupt, NULL);
    (void)sigaction(SIGTERM, &terminate, NULL);
    free(image.data);
    free(symbols.data);
}

ga_status ga_compiler_prepare(ga_compiler *compiler, const ga_cuda_properties *gpu) {
    if (compiler->ready) {
        return GA_OK;
    }
    GA_TRY(ga_load_library_for(gpu, &ga_nvrtc_library));
    ga_version version = ga_nvrtc_library.identity.version;
    int own = ga_architecture(gpu);
    int target = 0;
    GA_TRY(find_architecture(own, &target));
    if (target == 0) {
        return GA_FAIL(GA_DEVICE_ERROR,
                       "the %s (compute capability %d.%d) is too old for NVRTC %d.%d: gpuarr "
                       "needs 5.0 or later. GPUARR_DEVICE=cpu selects the CPU.",
                       gpu->name, gpu->capability.major, gpu->capability.minor, version.major,
                       version.minor);
    }
    compiler->emits_ptx = target != own;
    compiler->has_own_cache = version.major > 12 || version.minor >= 9;
    snprintf(compiler->architecture_option, sizeof compiler->architecture_option,
             "--gpu-architecture=%s_%d%s", compiler->emits_ptx ? "compute" : "sm", target,
             own == GA_HOPPER ? "a" : "");
    compiler->hash = hash_installation(&ga_nvrtc_library.identity);
    keep_signals_from_nvrtc(compiler);
    compiler->ready = true;
    return GA_OK;
}

ga_digest ga_compiler_key(const ga_compiler *compiler, const ga_compile_job *job) {
    const int counts[] = {job->option_count, job->header_count, job->expression_count};
    ga_sha256 hash = compiler->hash;
    ga_sha256_add(&hash, counts, sizeof counts);
    hash_strings(&hash, job->option_count, job->options);
    hash_strings(&hash, job->expression_count, job->expressions);
    if (job->header_texts != ga_header_texts) {
        hash_strings(&hash, job->header_count, job->header_names);
        hash_strings(&hash, job->header_count, job->header_texts);
    }
    hash_strings(&hash, 1, &job->source);
    return ga_sha256_finish(&hash);
}

/* One of a program's outputs, by the pair of functions that give its size and its content. */
static ga_status fetch(ga_nvrtc_program program, int (*measure)(ga_nvrtc_program, size_t *),
                       int (*copy)(ga_nvrtc_program, char *), ga_image *output) {
    size_t bytes = 0;
    GA_TRY(check(measure(program, &bytes), "measuring NVRTC's output"));
    char *data = ga_check_allocation(malloc(bytes + 1), bytes + 1);
    if (data == NULL) {
        return GA_MEMORY_ERROR;
    }
    data[bytes] = '\0';
    ga_status status = check(copy(program, data), "fetching NVRTC's output");
    if (status != GA_OK) {
        free(data);
        return status;
    }
    *output = (ga_image){data, bytes};
    return GA_OK;
}

static ga_status report_failure(const ga_compile_job *job, ga_nvrtc_program program, int result) {
    ga_image log = {0};
    if (result == GA_NVRTC_ERROR_OUT_OF_MEMORY ||
        fetch(program, ga_nvrtc.nvrtcGetProgramLogSize, ga_nvrtc.nvrtcGetProgramLog, &log) !=
            GA_OK) {
        return check(result, "nvrtcCompileProgram");
    }
    ga_set_error(GA_DEVICE_ERROR, "nvrtcCompileProgram failed%s%s: %s. The compiler's log:\n%s",
                 job->subject != NULL ? " for " : "", job->subject != NULL ? job->subject : "",
                 ga_nvrtc.nvrtcGetErrorString(result), log.data);
    free(log.data);
    return GA_DEVICE_ERROR;
}

static ga_status fetch_symbols(const ga_compile_job *job, ga_nvrtc_program program,
                               ga_image *symbols) {
    ga_text text = {0};
    ga_status status = GA_OK;
    for (int index = 0; status == GA_OK && index < job->expression_count; index++) {
        const char *symbol = "";
        status = NVRTC(nvrtcGetLoweredName, program, job->expressions[index], &symbol);
        ga_append(&text, "%s%c", status == GA_OK ? symbol : "", '\0');
    }
    status = status == GA_OK ? ga_text_status(&text) : status;
    *symbols = (ga_image){text.data, text.length};
    return status;
}

static ga_status compile_program(const ga_compile_job *job, ga_nvrtc_program program,
                                 ga_image *image, ga_image *symbols) {
    for (int index = 0; index < job->expression_count; index++) {
        GA_TRY(NVRTC(nvrtcAddNameExpression, program, job->expressions[index]));
    }
    if (job->should_cancel != NULL && ga_nvrtc_set_flow_callback != NULL) {
        (void)ga_nvrtc_set_flow_callback(program, job->should_cancel, job->context);
    }
    int result = ga_nvrtc.nvrtcCompileProgram(program, job->option_count, job->options);
    if (result != GA_NVRTC_SUCCESS) {
        return report_failure(job, program, result);
    }
    GA_TRY(job->expression_count > 0 ? fetch_symbols(job, program, symbols) : GA_OK);
    if (job->emits_ptx) {
        return fetch(program, ga_nvrtc.nvrtcGetPTXSize, ga_nvrtc.nvrtcGetPTX, image);
    }
    return fetch(program, ga_nvrtc.nvrtcGetCUBINSize, ga_nvrtc.nvrtcGetCUBIN, image);
}

ga_status ga_compile(const ga_compile_job *job, ga_image *image, ga_image *symbols) {
    ga_nvrtc_program program = NULL;
    GA_TRY(NVRTC(nvrtcCreateProgram, &program, job->source, "kernel.cu", job->header_count,
                 job->header_texts, job->header_names));
    ga_status status = compile_program(job, program, image, symbols);
    (void)ga_nvrtc.nvrtcDestroyProgram(&program);
    return status;
}
