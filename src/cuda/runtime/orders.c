/* Between the table of kernels, the disk cache and the background compiles. */
#include "cuda/runtime/orders.h"

#include <limits.h>
#include <stdlib.h>

#include "core/accounts.h"
#include "cuda/runtime/gpu.h"

static ga_kernel_key key_of_build(const ga_kernel_order *order) {
    ga_kernel_key key = order->key;
    key.is_for_build = true;
    return key;
}

static ga_build *build_of(const ga_kernel_order *order) {
    ga_kernel_key key = key_of_build(order);
    return ga_look_up_kernel(&key);
}

bool ga_is_kernel_coming(const ga_kernel_order *order) {
    const ga_build *build = build_of(order);
    return build != NULL && !ga_has_build_ended(build);
}

/* The caller frees its data, even after a failure. */
static ga_status write_source(const ga_kernel_order *order, ga_text *source) {
    ga_gpu *gpu = ga_gpu_of(order->key.device);
    GA_TRY(ga_compiler_prepare(&gpu->compiler, &gpu->properties));
    order->write_source(order->context, source);
    return ga_text_status(source);
}

static ga_status load_from_source(const ga_kernel_order *order, bool may_compile,
                                  ga_cuda_kernel **kernel) {
    ga_text source = {0};
    ga_image symbols = {0};
    ga_status status = write_source(order, &source);
    if (status == GA_OK) {
        ga_compile_job job = ga_compiler_job(&ga_gpu_of(order->key.device)->compiler, source.data);
        status = (may_compile ? ga_cuda_load_job : ga_cuda_load_cached)(
            order->key.device, &job, order->name, kernel, &symbols);
    }
    free(source.data);
    free(symbols.data);
    return status;
}

static ga_status report_failure(const char *message) {
    static bool has_reported;
    bool is_first = !has_reported;
    has_reported = true;
    return is_first ? ga_host.note_failed_compile(message) : GA_OK;
}

static ga_build_outcome wait_for(ga_build *build) {
    ga_activity outer = ga_begin_activity(GA_COMPILING, 0);
    void *token = ga_host.unlock();
    ga_build_outcome outcome = ga_end_build(build);
    ga_host.lock(token);
    ga_end_activity(outer);
    bool has_run = outcome.image.data != NULL || outcome.failure != NULL;
    ga_stats.compile_waits += has_run;
    ga_stats.compiles -= !has_run && ga_stats.compiles > 0;
    return outcome;
}

/* If the kernel cannot be had this way, it stays NULL: the usual way then fails, or does better. */
static ga_status load_from_build(const ga_kernel_order *order, ga_build *build,
                                 ga_cuda_kernel **kernel) {
    ga_build_outcome outcome = ga_has_build_ended(build) ? ga_end_build(build) : wait_for(build);
    ga_status status = GA_OK;
    if (outcome.image.data != NULL) {
        status = ga_cuda_load_image(order->key.device, outcome.image, order->name, kernel);
    } else if (outcome.failure != NULL) {
        status = report_failure(outcome.failure);
    }
    free(outcome.failure);
    return status;
}

static ga_status obtain(const ga_kernel_order *order, bool waits, bool reads_cache,
                        ga_cuda_kernel **kernel) {
    *kernel = ga_look_up_kernel(&order->key);
    if (*kernel != NULL) {
        return GA_OK;
    }
    ga_build *build = build_of(order);
    if (build != NULL && (waits || ga_has_build_ended(build))) {
        GA_TRY(load_from_build(order, build, kernel));
    }
    if (*kernel == NULL && (waits || (reads_cache && build == NULL))) {
        GA_TRY(load_from_source(order, waits, kernel));
    }
    return *kernel == NULL ? GA_OK : ga_keep_kernel(&order->key, *kernel);
}

ga_status ga_find_kernel(const ga_kernel_order *order, ga_cuda_kernel **kernel) {
    return obtain(order, true, true, kernel);
}

ga_status ga_poll_kernel(const ga_kernel_order *order, bool reads_cache, ga_cuda_kernel **kernel) {
    return obtain(order, false, reads_cache, kernel);
}

/* A damaged entry does not count, but a guess is not worth the reading. */
static bool is_cached(const char *folder, const ga_digest *digest, ga_urgency urgency) {
    if (urgency == GA_JUST_IN_CASE) {
        return ga_disk_cache_has(folder, digest);
    }
    ga_image image = {0};
    bool is_sound = ga_disk_cache_read(folder, digest, &image);
    free(image.data);
    return is_sound;
}

/* Takes over the source. */
static ga_status start_build(const ga_kernel_order *order, const char *folder, char *source,
                             ga_urgency urgency) {
    const ga_compiler *compiler = &ga_gpu_of(order->key.device)->compiler;
    ga_compile_job job = ga_compiler_job(compiler, source);
    ga_digest digest = ga_compiler_key(compiler, &job);
    if (is_cached(folder, &digest, urgency)) {
        free(source);
        return GA_OK;
    }
    ga_kernel_key key = key_of_build(order);
    ga_build *build = ga_start_build(compiler, source, folder, urgency);
    ga_stats.compiles += build != NULL;
    return build == NULL ? GA_OK : ga_keep_kernel(&key, build);
}

ga_status ga_request_kernel(const ga_kernel_order *order, ga_urgency urgency) {
    ga_build *build = build_of(order);
    if (build != NULL) {
        ga_hurry_build(build, urgency);
    }
    if (build != NULL || ga_look_up_kernel(&order->key) != NULL || !ga_can_start_build(urgency)) {
        return GA_OK;
    }
    char folder[PATH_MAX];
    ga_text source = {0};
    GA_TRY(ga_host.find_path("cache", folder, sizeof folder));
    ga_status status = write_source(order, &source);
    if (status != GA_OK) {
        free(source.data);
        return status;
    }
    return start_build(order, folder, source.data, urgency);
}
