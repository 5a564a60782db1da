/* Opens the driver and NVIDIA's libraries, and checks that their versions go together. */
#include "cuda/runtime/libraries.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define OLDEST_MAJOR 12
#define OLDEST_ARCHITECTURE_OF_13 75

ga_driver_api ga_driver;
ga_nvrtc_api ga_nvrtc;
ga_cublas_api ga_cublas;
int (*ga_nvrtc_set_flow_callback)(ga_nvrtc_program, int (*)(void *, void *), void *);

static int read_driver_version(const void *table, ga_version *version) {
    const ga_driver_api *api = table;
    int number = 0;
    int result = api->cuDriverGetVersion(&number);
    *version = (ga_version){number / 1000, number % 1000 / 10};
    return result;
}

static int read_nvrtc_version(const void *table, ga_version *version) {
    const ga_nvrtc_api *api = table;
    return api->nvrtcVersion(&version->major, &version->minor);
}

static int read_cublas_version(const void *table, ga_version *version) {
    const ga_cublas_api *api = table;
    int result = api->cublasGetProperty(GA_MAJOR_VERSION, &version->major);
    return result != 0 ? result : api->cublasGetProperty(GA_MINOR_VERSION, &version->minor);
}

ga_library ga_driver_library =
    GA_LIBRARY("cuda", "the NVIDIA driver", GA_DRIVER_FUNCTIONS, &ga_driver, read_driver_version);

ga_library ga_nvrtc_library =
    GA_LIBRARY("nvrtc", "NVRTC", GA_NVRTC_FUNCTIONS, &ga_nvrtc, read_nvrtc_version);

ga_library ga_cublas_library =
    GA_LIBRARY("cublas", "cuBLAS", GA_CUBLAS_FUNCTIONS, &ga_cublas, read_cublas_version);

/* Fails with what is wrong with a library, and the cure. */
__attribute__((format(printf, 2, 3))) static ga_status refuse(const ga_library *self,
                                                              const char *format, ...) {
    char problem[PATH_MAX];
    va_list values;
    va_start(values, format);
    vsnprintf(problem, sizeof problem, format, values);
    va_end(values);
    if (self == &ga_driver_library) {
        return GA_FAIL(GA_DEVICE_ERROR,
                       "%s Install an NVIDIA driver for CUDA 12 or later (release 525 or later); "
                       "in a container, pass the GPU in (docker run --gpus all).",
                       problem);
    }
    char cure[512];
    GA_TRY(ga_host.install_advice(cure, sizeof cure));
    return GA_FAIL(GA_DEVICE_ERROR, "%s %s", problem, cure);
}

static ga_status find_symbols(const ga_library *self, void *handle, const char *path, void **table,
                              size_t *count) {
    for (*count = 0; self->symbols[*count] != NULL; (*count)++) {
        table[*count] = dlsym(handle, self->symbols[*count]);
        if (table[*count] == NULL) {
            return refuse(self, "%s (%s) is too old: it lacks %s.", self->title, path,
                          self->symbols[*count]);
        }
    }
    return GA_OK;
}

static ga_status identify(const ga_library *self, const void *table, const char *path,
                          ga_library_identity *identity) {
    ga_version *version = &identity->version;
    int result = self->read_version(table, version);
    if (self == &ga_driver_library && result == GA_CUDA_ERROR_STUB_LIBRARY) {
        return GA_FAIL(GA_DEVICE_ERROR, "%s", GA_STUB_DRIVER_MESSAGE);
    }
    if (result != 0) {
        return refuse(self, "%s (%s) did not give its version: error %d.", self->title, path,
                      result);
    }
    if (version->major < OLDEST_MAJOR) {
        return refuse(self, "%s (%s) is too old: it is for CUDA %d.%d.", self->title, path,
                      version->major, version->minor);
    }
    struct stat file;
    identity->file_bytes = stat(path, &file) == 0 ? file.st_size : 0;
    return GA_OK;
}

/* Some releases of NVRTC look for this companion on the loader's path only, and miss the one that
 * lies beside them. If it cannot be had, the first compile says so. */
static void preload_nvrtc_builtins(const char *path, ga_version version) {
    const char *slash = strrchr(path, '/');
    int folder_length = slash == NULL ? 0 : (int)(slash + 1 - path);
    char companion[PATH_MAX + 64];
    snprintf(companion, sizeof companion, "%.*slibnvrtc-builtins.so.%d.%d", folder_length, path,
             version.major, version.minor);
    (void)dlopen(companion, RTLD_LAZY | RTLD_LOCAL);
}

/* Two threads may get here at once. Each fills a table of its own, and the first to be back under
 * the host's lock publishes it. */
static ga_status open_library(ga_library *self) {
    char path[PATH_MAX];
    GA_TRY(ga_host.find_path(self->name, path, sizeof path));

    void *token = ga_host.unlock();
    void *handle = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    ga_host.lock(token);
    if (handle == NULL) {
        return refuse(self, "%s could not be loaded: %s.", self->title, dlerror());
    }

    void *table[GA_MAX_SYMBOLS];
    size_t count = 0;
    ga_library_identity identity = {0};
    GA_TRY(find_symbols(self, handle, path, table, &count));
    if (self->read_version != NULL) {
        GA_TRY(identify(self, (const void *)table, path, &identity));
    }
    if (self == &ga_nvrtc_library) {
        preload_nvrtc_builtins(path, identity.version);
        *(void **)&ga_nvrtc_set_flow_callback = dlsym(handle, "nvrtcSetFlowCallback");
    }
    if (!self->loaded) {
        memcpy(self->table, (const void *)table, count * sizeof *table);
        self->identity = identity;
        self->loaded = true;
    }
    return GA_OK;
}

ga_status ga_load_library(ga_library *self) {
    if (!self->loaded) {
        GA_TRY(open_library(self));
    }
    ga_version own = self->identity.version;
    ga_version supported = ga_driver_library.identity.version;
    if (ga_driver_library.loaded && own.major > supported.major) {
        return refuse(self,
                      "%s %d.%d needs a driver for CUDA %d, but this one is for CUDA %d.%d. "
                      "Update the driver, or use older libraries.",
                      self->title, own.major, own.minor, own.major, supported.major,
                      supported.minor);
    }
    return GA_OK;
}

ga_status ga_load_library_for(const ga_cuda_properties *gpu, ga_library *self) {
    GA_TRY(ga_load_library(self));
    int major = self->identity.version.major;
    if (major >= 13 && ga_architecture(gpu) < OLDEST_ARCHITECTURE_OF_13) {
        return refuse(self, "the %s (compute capability %d.%d) is too old for the %s of CUDA %d.",
                      gpu->name, gpu->capability.major, gpu->capability.minor, self->title, major);
    }
    return GA_OK;
}
