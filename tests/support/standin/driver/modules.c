/* Loads the stand-in NVRTC's images, which are host shared objects, and finds their kernels. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "execution.h"
#include "image.h"

enum {
    MAX_FUNCTIONS = 32,
};

typedef struct {
    void *library;
    size_t function_count;
    const standin_kernel *kernels[MAX_FUNCTIONS];
    ga_cu_function functions[MAX_FUNCTIONS];
} module;

uint64_t standin_hash(uint64_t hash, const void *data, size_t bytes) {
    for (size_t i = 0; i < bytes; i++) {
        hash = (hash ^ ((const unsigned char *)data)[i]) * 0x100000001b3U;
    }
    return hash;
}

/* The loader knows a library by its path, so each gets one of its own. */
static void *open_library(const void *content, size_t bytes) {
    static unsigned long serial;
    char path[sizeof STANDIN_FOLDER + 64];
    snprintf(path, sizeof path, STANDIN_FOLDER "/module-%d-%lu.so", (int)getpid(), ++serial);
    FILE *file = fopen(path, "wbe");
    if (file == NULL) {
        standin_reject(0, "cannot create %s", path);
        return NULL;
    }
    bool is_written = fwrite(content, 1, bytes, file) == bytes;
    is_written &= fclose(file) == 0;
    void *library = is_written ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL;
    if (library == NULL) {
        standin_reject(0, "cannot load the module: %s", is_written ? dlerror() : "disk full");
    }
    unlink(path);
    return library;
}

/* A bad image is no violation: it is how a damaged cache entry may be found. */
int cuModuleLoadData(ga_cu_module *handle, const void *image) {
    ENTER(NEEDS_CONTEXT);
    if (image == NULL) {
        return standin_reject(ERROR_INVALID_VALUE, "the image is NULL");
    }
    if (strncmp(image, STANDIN_IMAGE_MAGIC, sizeof STANDIN_IMAGE_MAGIC) != 0) {
        return ERROR_INVALID_IMAGE;
    }
    standin_image header;
    memcpy(&header, image, sizeof header);
    const char *content = (const char *)image + sizeof header;
    if (standin_hash(STANDIN_HASH_SEED, content, header.bytes) != header.checksum) {
        return ERROR_INVALID_IMAGE;
    }
    if (header.is_portable ? header.architecture > standin_settings.architecture
                           : header.architecture != standin_settings.architecture) {
        return ERROR_NO_BINARY_FOR_GPU;
    }
    void *library = open_library(content, header.bytes);
    if (library == NULL) {
        return ERROR_OPERATING_SYSTEM;
    }
    module *loaded = standin_create(KIND_MODULE, standin_current_device(), sizeof *loaded, handle);
    loaded->library = library;
    return 0;
}

int cuModuleUnload(ga_cu_module handle) {
    ENTER(NEEDS_CONTEXT);
    int error = standin_finish_device(standin_current_device());
    const module *loaded = standin_resolve(KIND_MODULE, standin_current_device(), handle);
    if (loaded == NULL) {
        return ERROR_INVALID_HANDLE;
    }
    for (size_t i = 0; i < loaded->function_count; i++) {
        standin_destroy(loaded->functions[i]);
    }
    dlclose(loaded->library);
    standin_destroy(handle);
    return error;
}

static int declared_shared(const standin_kernel *kernel) {
    return (int)(kernel->shared_end - kernel->shared);
}

static int add_function(module *loaded, const standin_kernel *kernel, const char *name) {
    if (kernel->shared_end - kernel->shared > MAX_SHARED_BYTES) {
        return standin_reject(ERROR_INVALID_IMAGE, "%s has %td bytes of shared memory, above %d",
                              name, kernel->shared_end - kernel->shared, MAX_SHARED_BYTES);
    }
    if (loaded->function_count == MAX_FUNCTIONS) {
        return standin_reject(ERROR_INVALID_IMAGE, "the module has too many kernels");
    }
    size_t index = loaded->function_count++;
    function *code = standin_create(KIND_FUNCTION, standin_current_device(), sizeof *code,
                                    &loaded->functions[index]);
    code->kernel = kernel;
    code->max_dynamic_shared = MAX_SHARED_BYTES - declared_shared(kernel);
    snprintf(code->name, sizeof code->name, "%s", name);
    loaded->kernels[index] = kernel;
    return 0;
}

int cuModuleGetFunction(ga_cu_function *result, ga_cu_module handle, const char *name) {
    ENTER(NEEDS_CONTEXT);
    module *loaded = standin_resolve(KIND_MODULE, standin_current_device(), handle);
    if (loaded == NULL) {
        return ERROR_INVALID_HANDLE;
    }
    char symbol[4096];
    snprintf(symbol, sizeof symbol, "standin_kernel_%s", name);
    const standin_kernel *kernel = dlsym(loaded->library, symbol);
    if (kernel == NULL) {
        return ERROR_NOT_FOUND;
    }
    size_t index = 0;
    while (index < loaded->function_count && loaded->kernels[index] != kernel) {
        index++;
    }
    int error = index < loaded->function_count ? 0 : add_function(loaded, kernel, name);
    if (error == 0) {
        *result = loaded->functions[index];
    }
    return error;
}

int cuFuncGetAttribute(int *value, int attribute, ga_cu_function handle) {
    ENTER(NEEDS_CONTEXT);
    const function *code = standin_resolve(KIND_FUNCTION, standin_current_device(), handle);
    if (code == NULL) {
        return ERROR_INVALID_HANDLE;
    }
    unsigned threads = code->kernel->max_threads;
    switch (attribute) {
    case GA_CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
        *value = threads < MAX_THREADS ? (int)threads : MAX_THREADS;
        return 0;
    case GA_CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES:
        *value = declared_shared(code->kernel);
        return 0;
    default:
        return standin_reject(ERROR_INVALID_VALUE, "the stand-in lacks attribute %d", attribute);
    }
}

int cuFuncSetAttribute(ga_cu_function handle, int attribute, int value) {
    ENTER(NEEDS_CONTEXT);
    function *code = standin_resolve(KIND_FUNCTION, standin_current_device(), handle);
    if (code == NULL) {
        return ERROR_INVALID_HANDLE;
    }
    if (attribute != GA_CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES || value < 0 ||
        value > MAX_REQUESTED_SHARED_BYTES - declared_shared(code->kernel)) {
        return standin_reject(ERROR_INVALID_VALUE, "attribute %d cannot be %d", attribute, value);
    }
    code->max_dynamic_shared = value;
    return 0;
}
