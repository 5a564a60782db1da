/* Loads kernels, from the disk cache or else the compiler, and launches them. */
#include <limits.h>
#include <stdlib.h>

#include "cuda/gpu.h"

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
    ga_status status;
    GA_ON_GPU(gpu, status, load_module(gpu, &image, name, kernel));
    free(image.data);
    return status;
}

ga_status ga_cuda_load_kernel(ga_device *device, const char *source, const char *name,
                              ga_cuda_kernel **kernel) {
    ga_gpu *gpu = ga_gpu_of(device);
    char folder[PATH_MAX];
    GA_TRY(ga_compiler_prepare(&gpu->compiler, &gpu->properties));
    GA_TRY(ga_host.find_path("cache", folder, sizeof folder));
    ga_digest key = ga_compiler_key(&gpu->compiler, source);

    ga_image image;
    void *token = ga_host.unlock();
    bool cached = ga_disk_cache_read(folder, &key, &image);
    ga_host.lock(token);
    if (cached) {
        /* An entry that the driver rejects is compiled again and replaced. */
        ga_status status = load_image(gpu, image, name, kernel);
        if (status != GA_DEVICE_ERROR || device->failure != NULL) {
            return status;
        }
    }

    GA_TRY(ga_compile(&gpu->compiler, source, &image));
    token = ga_host.unlock();
    ga_disk_cache_write(folder, &key, &image);
    ga_host.lock(token);
    return load_image(gpu, image, name, kernel);
}

ga_status ga_cuda_launch(ga_device *device, ga_cuda_kernel *kernel, unsigned blocks_x,
                         unsigned blocks_y, unsigned threads, void *parameter) {
    ga_gpu *gpu = ga_gpu_of(device);
    ga_status status;
    GA_ON_GPU(gpu, status,
              GA_DRIVER(gpu, cuLaunchKernel, kernel, blocks_x, blocks_y, 1, threads, 1, 1, 0,
                        gpu->stream, &parameter, NULL));
    return status;
}
