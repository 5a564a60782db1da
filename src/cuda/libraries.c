/* Opens the driver, NVRTC and cuBLAS, and checks that their versions go together. */
#include "cuda/libraries.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define OLDEST_MAJOR 12
#define NEWEST_MAJOR 13

ga_driver_api ga_driver;
ga_nvrtc_api ga_nvrtc;
ga_cublas_api ga_cublas;

typedef union {
    ga_driver_api driver;
    ga_nvrtc_api nvrtc;
    ga_cublas_api cublas;
} any_api;

typedef struct {
    const char *name; /* for ga_host.find_path */
    const char *title;
    const char *const *symbols; /* in the order of the table's pointers, then NULL */
    void *table;
    size_t table_bytes;
    /* Returns the library's own error code. */
    int (*read_version)(const any_api *api, ga_version *version);
    bool loaded;
    ga_library_identity identity;
} library;

static int read_driver_version(const any_api *api, ga_version *version) {
    int number = 0;
    int result = api->driver.cuDriverGetVersion(&number);
    *version = (ga_version){number / 1000, number % 1000 / 10};
    return result;
}

static int read_nvrtc_version(const any_api *api, ga_version *version) {
    return api->nvrtc.nvrtcVersion(&version->major, &version->minor);
}

static int read_cublas_version(const any_api *api, ga_version *version) {
    int result = api->cublas.cublasGetProperty(GA_MAJOR_VERSION, &version->major);
    return result != 0 ? result : api->cublas.cublasGetProperty(GA_MINOR_VERSION, &version->minor);
}

#define SYMBOL(result, symbol, parameters) #symbol,
static const char *const driver_symbols[] = {GA_DRIVER_FUNCTIONS(SYMBOL) NULL};
static const char *const nvrtc_symbols[] = {GA_NVRTC_FUNCTIONS(SYMBOL) NULL};
static const char *const cublas_symbols[] = {GA_CUBLAS_FUNCTIONS(SYMBOL) NULL};
#undef SYMBOL

static library driver = {
    .name = "cuda",
    .title = "the NVIDIA driver",
    .symbols = driver_symbols,
    .table = &ga_driver,
    .table_bytes = sizeof ga_driver,
    .read_version = read_driver_version,
};

static library nvrtc = {
    .name = "nvrtc",
    .title = "NVRTC",
    .symbols = nvrtc_symbols,
    .table = &ga_nvrtc,
    .table_bytes = sizeof ga_nvrtc,
    .read_version = read_nvrtc_version,
};

static library cublas = {
    .name = "cublas",
    .title = "cuBLAS",
    .symbols = cublas_symbols,
    .table = &ga_cublas,
    .table_bytes = sizeof ga_cublas,
    .read_version = read_cublas_version,
};

static const char *cure(const library *self) {
    if (self == &driver) {
        return "Install an NVIDIA driver for CUDA 12 or later (release 525 or later); in a "
               "container, pass the GPU in (docker run --gpus all).";
    }
    if (driver.loaded && driver.identity.version.major < NEWEST_MAJOR) {
        return "In gpuarr's source folder, run: pip install '.[cuda12]' (and uninstall NVIDIA's "
               "wheels for any other CUDA version).";
    }
    return "In gpuarr's source folder, run: pip install '.[cuda13]'";
}

static ga_status find_symbols(const library *self, void *handle, const char *path, any_api *api) {
    for (size_t index = 0; self->symbols[index] != NULL; index++) {
        void *symbol = dlsym(handle, self->symbols[index]);
        if (symbol == NULL) {
            return GA_FAIL(GA_DEVICE_ERROR, "%s (%s) is too old: it lacks %s. %s", self->title,
                           path, self->symbols[index], cure(self));
        }
        memcpy((char *)api + index * sizeof symbol, (const void *)&symbol, sizeof symbol);
    }
    return GA_OK;
}

static ga_status identify(const library *self, const any_api *api, const char *path,
                          ga_library_identity *identity) {
    ga_version *version = &identity->version;
    int result = self->read_version(api, version);
    if (self == &driver && result == GA_CUDA_ERROR_STUB_LIBRARY) {
        return GA_FAIL(GA_DEVICE_ERROR, "%s", GA_STUB_DRIVER_MESSAGE);
    }
    if (result != 0) {
        return GA_FAIL(GA_DEVICE_ERROR, "%s (%s) did not give its version: error %d. %s",
                       self->title, path, result, cure(self));
    }
    if (version->major < OLDEST_MAJOR) {
        return GA_FAIL(GA_DEVICE_ERROR, "%s (%s) is too old: it is for CUDA %d.%d. %s", self->title,
                       path, version->major, version->minor, cure(self));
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
static ga_status open_library(library *self) {
    char path[PATH_MAX];
    GA_TRY(ga_host.find_path(self->name, path, sizeof path));

    void *token = ga_host.unlock();
    void *handle = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    ga_host.lock(token);
    if (handle == NULL) {
        return GA_FAIL(GA_DEVICE_ERROR, "%s could not be loaded: %s. %s", self->title, dlerror(),
                       cure(self));
    }

    any_api api;
    ga_library_identity identity = {0};
    GA_TRY(find_symbols(self, handle, path, &api));
    GA_TRY(identify(self, &api, path, &identity));
    if (self == &nvrtc) {
        preload_nvrtc_builtins(path, identity.version);
    }
    if (!self->loaded) {
        memcpy(self->table, &api, self->table_bytes);
        self->identity = identity;
        self->loaded = true;
    }
    return GA_OK;
}

static ga_status load(library *self, ga_library_identity *identity) {
    if (!self->loaded) {
        GA_TRY(open_library(self));
    }
    ga_version own = self->identity.version;
    ga_version supported = driver.identity.version;
    if (driver.loaded && own.major > supported.major) {
        return GA_FAIL(GA_DEVICE_ERROR,
                       "%s %d.%d needs a driver for CUDA %d, but this one is for CUDA %d.%d. "
                       "Update the driver, or use older libraries. %s",
                       self->title, own.major, own.minor, own.major, supported.major,
                       supported.minor, cure(self));
    }
    if (identity != NULL) {
        *identity = self->identity;
    }
    return GA_OK;
}

ga_status ga_load_driver(ga_library_identity *identity) {
    return load(&driver, identity);
}

ga_status ga_load_nvrtc(ga_library_identity *identity) {
    return load(&nvrtc, identity);
}

ga_status ga_load_cublas(ga_library_identity *identity) {
    return load(&cublas, identity);
}

ga_status ga_cuda_library_version(const char *name, ga_version *version) {
    library *const libraries[] = {&driver, &nvrtc, &cublas, NULL};
    for (library *const *entry = libraries; *entry != NULL; entry++) {
        if (strcmp(name, (*entry)->name) == 0) {
            GA_TRY(load(*entry, NULL));
            *version = (*entry)->identity.version;
            return GA_OK;
        }
    }
    return GA_FAIL(GA_VALUE_ERROR, "unknown library '%s': expected cuda, nvrtc or cublas", name);
}
