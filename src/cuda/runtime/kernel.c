/* Loads kernels, from the disk cache or else the compiler, and launches them. */
#include <limits.h>
#include <stdlib.h>

#include "core/accounts.h"
#include "core/profile.h"
#include "cuda/runtime/gpu.h"

/* A ga_cuda_kernel is the driver's function handle. Its module is never unloaded. */
static ga_status load_module(ga_gpu *gpu, const ga_image *image, const char *name,
                             ga_cuda_kernel **kernel) {
    ga_cu_module module = NULL;
    ga_cu_function function = NULL;
    void *token = ga_host.unlock();
    const char *call = "cuModuleLoadData";
    int result = ga_driver.cuModuleLoadData(&module, image->data);
    if (result == GA_CUDA_SUCCESS) {
        call = "cuModuleGetFunction";
        result = ga_driver.cuModuleGetFunction(&function, module, name);
        if (result != GA_CUDA_SUCCESS) {
            (void)ga_driver.cuModuleUnload(module);
        }
    }
    ga_host.lock(token);
    GA_TRY(ga_check_driver(gpu, result, call));
    *kernel = function;
    ga_stats.kernels++;
    return GA_OK;
}

ga_status ga_cuda_load_image(ga_device *device, ga_image image, const char *name,
                             ga_cuda_kernel **kernel) {
    ga_gpu *gpu = ga_gpu_of(device);
    ga_status status = GA_ON_GPU(gpu, load_module(gpu, &image, name, kernel));
    free(image.data);
    return status;
}

/* A job's symbols are an entry of their own, beside its image. */
static ga_digest key_of_symbols(const ga_digest *key) {
    ga_sha256 hash = ga_sha256_start();
    ga_sha256_add(&hash, key, sizeof *key);
    return ga_sha256_finish(&hash);
}

static bool read_cache(const char *folder, const ga_digest *key, ga_image *image,
                       ga_image *symbols) {
    ga_digest second = key_of_symbols(key);
    void *token = ga_host.unlock();
    bool found = (symbols == NULL || ga_disk_cache_read(folder, &second, symbols)) &&
                 ga_disk_cache_read(folder, key, image);
    ga_host.lock(token);
    return found;
}

static void write_cache(const char *folder, const ga_digest *key, const ga_image *image,
                        const ga_image *symbols) {
    ga_digest second = key_of_symbols(key);
    void *token = ga_host.unlock();
    ga_disk_cache_write(folder, key, image);
    if (symbols != NULL) {
        ga_disk_cache_write(folder, &second, symbols);
    }
    ga_host.lock(token);
}

static ga_status compile(const ga_compile_job *job, ga_image *image, ga_image *symbols) {
    ga_stats.compiles++;
    ga_stats.compile_waits++;
    ga_activity outer = ga_begin_activity(GA_COMPILING, 1);
    ga_status status = (ga_status)GA_UNLOCKED(ga_compile(job, image, symbols));
    ga_end_activity(outer);
    return status;
}

static ga_status find_folder(const ga_compile_job *job, char folder[PATH_MAX]) {
    folder[0] = '\0';
    return job->reads_files ? GA_OK : ga_host.find_path("cache", folder, PATH_MAX);
}

ga_status ga_cuda_load_cached(ga_device *device, const ga_compile_job *job, const char *name,
                              ga_cuda_kernel **kernel, ga_image *symbols) {
    char folder[PATH_MAX];
    GA_TRY(find_folder(job, folder));
    ga_digest key = ga_compiler_key(&ga_gpu_of(device)->compiler, job);
    ga_image image;
    *kernel = NULL;
    if (!read_cache(folder, &key, &image, name == NULL ? symbols : NULL)) {
        return GA_OK;
    }
    ga_status status =
        ga_cuda_load_image(device, image, name != NULL ? name : symbols->data, kernel);
    /* An entry that the driver rejects is compiled again and replaced. */
    return status == GA_DEVICE_ERROR && device->failure == NULL ? GA_OK : status;
}

ga_status ga_cuda_load_job(ga_device *device, const ga_compile_job *job, const char *name,
                           ga_cuda_kernel **kernel, ga_image *symbols) {
    GA_TRY(ga_cuda_load_cached(device, job, name, kernel, symbols));
    if (*kernel != NULL) {
        return GA_OK;
    }
    free(symbols->data);
    *symbols = (ga_image){0};
    char folder[PATH_MAX];
    ga_image image;
    GA_TRY(find_folder(job, folder));
    GA_TRY(compile(job, &image, symbols));
    ga_digest key = ga_compiler_key(&ga_gpu_of(device)->compiler, job);
    write_cache(folder, &key, &image, name == NULL ? symbols : NULL);
    return ga_cuda_load_image(device, image, name != NULL ? name : symbols->data, kernel);
}

ga_status ga_cuda_launch(ga_device *device, ga_cuda_kernel *kernel, unsigned blocks_x,
                         unsigned blocks_y, unsigned threads, void *parameter) {
    ga_gpu *gpu = ga_gpu_of(device);
    GA_TRY(ga_restart_measurement(device));
    return GA_ON_GPU(gpu, GA_DRIVER(gpu, cuLaunchKernel, kernel, blocks_x, blocks_y, 1, threads, 1,
                                    1, 0, gpu->stream, &parameter, NULL));
}
