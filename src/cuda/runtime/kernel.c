/* Loads kernels, from the disk cache or else the compiler, and launches them. */
#include <limits.h>
#include <stdlib.h>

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

/* Takes over the image. */
static ga_status load_image(ga_gpu *gpu, ga_image image, const char *name,
                            ga_cuda_kernel **kernel) {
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

ga_status ga_cuda_load_job(ga_device *device, const ga_compile_job *job, const char *name,
                           ga_cuda_kernel **kernel, ga_image *symbols) {
    ga_gpu *gpu = ga_gpu_of(device);
    char folder[PATH_MAX] = "";
    if (!job->reads_files) {
        GA_TRY(ga_host.find_path("cache", folder, sizeof folder));
    }
    ga_digest key = ga_compiler_key(&gpu->compiler, job);
    ga_image *kept_symbols = name == NULL ? symbols : NULL;

    ga_image image;
    if (read_cache(folder, &key, &image, kept_symbols)) {
        /* An entry that the driver rejects is compiled again and replaced. */
        ga_status status = load_image(gpu, image, name != NULL ? name : symbols->data, kernel);
        if (status != GA_DEVICE_ERROR || device->failure != NULL) {
            return status;
        }
    }
    free(symbols->data);
    *symbols = (ga_image){0};

    GA_TRY(ga_compile(job, &image, symbols));
    write_cache(folder, &key, &image, kept_symbols);
    return load_image(gpu, image, name != NULL ? name : symbols->data, kernel);
}

ga_status ga_cuda_load_kernel(ga_device *device, const char *source, const char *name,
                              ga_cuda_kernel **kernel) {
    ga_gpu *gpu = ga_gpu_of(device);
    GA_TRY(ga_compiler_prepare(&gpu->compiler, &gpu->properties));
    ga_compile_job job = ga_compiler_job(&gpu->compiler, source);
    ga_image symbols = {0};
    ga_status status = ga_cuda_load_job(device, &job, name, kernel, &symbols);
    free(symbols.data);
    return status;
}

ga_status ga_cuda_launch(ga_device *device, ga_cuda_kernel *kernel, unsigned blocks_x,
                         unsigned blocks_y, unsigned threads, void *parameter) {
    ga_gpu *gpu = ga_gpu_of(device);
    GA_TRY(ga_restart_measurement(device));
    return GA_ON_GPU(gpu, GA_DRIVER(gpu, cuLaunchKernel, kernel, blocks_x, blocks_y, 1, threads, 1,
                                    1, 0, gpu->stream, &parameter, NULL));
}
