/* Initialisation, devices, their primary contexts, and error codes. */
#include <stdio.h>
#include <unistd.h>

#include "standin.h"

typedef struct {
    bool is_retained;
    int sticky_error;
} context;

typedef struct {
    int code;
    bool is_sticky;
    const char *name;
    const char *text;
} error_description;

static const error_description errors[] = {
    {0, false, "CUDA_SUCCESS", "no error"},
    {1, false, "CUDA_ERROR_INVALID_VALUE", "invalid argument"},
    {2, false, "CUDA_ERROR_OUT_OF_MEMORY", "out of memory"},
    {3, false, "CUDA_ERROR_NOT_INITIALIZED", "the driver is not initialised"},
    {4, false, "CUDA_ERROR_DEINITIALIZED", "the driver is shutting down"},
    {34, false, "CUDA_ERROR_STUB_LIBRARY", "the driver is a stub"},
    {100, false, "CUDA_ERROR_NO_DEVICE", "there is no device"},
    {101, false, "CUDA_ERROR_INVALID_DEVICE", "there is no such device"},
    {200, false, "CUDA_ERROR_INVALID_IMAGE", "the kernel image is invalid"},
    {201, false, "CUDA_ERROR_INVALID_CONTEXT", "invalid context"},
    {209, false, "CUDA_ERROR_NO_BINARY_FOR_GPU", "the image is for another architecture"},
    {214, true, "CUDA_ERROR_ECC_UNCORRECTABLE", "uncorrectable memory error"},
    {222, false, "CUDA_ERROR_UNSUPPORTED_PTX_VERSION", "the PTX is too new"},
    {304, false, "CUDA_ERROR_OPERATING_SYSTEM", "a system call failed"},
    {400, false, "CUDA_ERROR_INVALID_HANDLE", "invalid handle"},
    {401, false, "CUDA_ERROR_ILLEGAL_STATE", "the object is in the wrong state"},
    {500, false, "CUDA_ERROR_NOT_FOUND", "there is no such symbol"},
    {600, false, "CUDA_ERROR_NOT_READY", "the work has not finished"},
    {700, true, "CUDA_ERROR_ILLEGAL_ADDRESS", "illegal memory access"},
    {701, false, "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES", "the launch needs too many resources"},
    {702, true, "CUDA_ERROR_LAUNCH_TIMEOUT", "the launch timed out"},
    {710, true, "CUDA_ERROR_ASSERT", "an assertion failed on the device"},
    {714, true, "CUDA_ERROR_HARDWARE_STACK_ERROR", "stack error"},
    {715, true, "CUDA_ERROR_ILLEGAL_INSTRUCTION", "illegal instruction"},
    {716, true, "CUDA_ERROR_MISALIGNED_ADDRESS", "misaligned address"},
    {717, true, "CUDA_ERROR_INVALID_ADDRESS_SPACE", "wrong address space"},
    {718, true, "CUDA_ERROR_INVALID_PC", "invalid program counter"},
    {719, true, "CUDA_ERROR_LAUNCH_FAILED", "the launch failed"},
    {801, false, "CUDA_ERROR_NOT_SUPPORTED", "not supported"},
    {803, false, "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH", "the kernel module is another version"},
    {810, true, "CUDA_ERROR_MPS_CLIENT_TERMINATED", "the MPS server ended this client"},
    {900, false, "CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED", "not permitted during a capture"},
    {901, false, "CUDA_ERROR_STREAM_CAPTURE_INVALIDATED", "an earlier error broke the capture"},
    {911, true, "CUDA_ERROR_EXTERNAL_DEVICE", "an external device failed"},
    {999, false, "CUDA_ERROR_UNKNOWN", "unknown error"},
};

settings standin_settings = {
    .devices = MAX_DEVICES,
    .driver_version = 13000,
    .pools = true,
    .multiprocessors = 4,
    .device_bytes = 1 << 30,
    .architecture = 90,
    .toolkit = 13,
    .peers = true,
};

static pid_t initialised_by;
static context contexts[MAX_DEVICES];
static _Thread_local context *current;

static const error_description *describe(int code) {
    for (size_t i = 0; i < COUNT_OF(errors); i++) {
        if (errors[i].code == code) {
            return &errors[i];
        }
    }
    return NULL;
}

int standin_current_device(void) {
    return current == NULL ? NO_DEVICE : (int)(current - contexts);
}

int standin_check_requirement(requirement needs) {
    if (needs == NEEDS_NOTHING) {
        return 0;
    }
    if (initialised_by != getpid()) {
        return standin_reject(ERROR_NOT_INITIALIZED, "called %s",
                              initialised_by == 0 ? "before cuInit" : "in a forked child");
    }
    if (needs == NEEDS_INIT) {
        return 0;
    }
    if (current == NULL) {
        return standin_reject(ERROR_INVALID_CONTEXT, "this thread has no current context");
    }
    return current->sticky_error;
}

void standin_end_context(int device, int error) {
    const error_description *description = describe(error);
    bool is_sticky = description != NULL && description->is_sticky;
    if (is_sticky && device != NO_DEVICE && contexts[device].sticky_error == 0) {
        contexts[device].sticky_error = error;
    }
}

int standin_sticky_error(int device) {
    return contexts[device].sticky_error;
}

void standin_revive_contexts(void) {
    LOCK();
    for (int device = 0; device < MAX_DEVICES; device++) {
        contexts[device].sticky_error = 0;
    }
}

int cuGetErrorName(int error, const char **name) {
    const error_description *description = describe(error);
    *name = description == NULL ? NULL : description->name;
    return description == NULL ? ERROR_INVALID_VALUE : 0;
}

int cuGetErrorString(int error, const char **text) {
    const error_description *description = describe(error);
    *text = description == NULL ? NULL : description->text;
    return description == NULL ? ERROR_INVALID_VALUE : 0;
}

int cuInit(unsigned flags) {
    ENTER(NEEDS_NOTHING);
    if (flags != 0) {
        return standin_reject(ERROR_INVALID_VALUE, "flags must be 0, not %u", flags);
    }
    if (standin_settings.devices == 0) {
        return GA_CUDA_ERROR_NO_DEVICE;
    }
    if (initialised_by == 0) {
        initialised_by = getpid();
    }
    return standin_check_requirement(NEEDS_INIT);
}

int cuDriverGetVersion(int *version) {
    ENTER(NEEDS_NOTHING);
    *version = (int)standin_settings.driver_version;
    return 0;
}

static bool exists(int device) {
    return device >= 0 && device < standin_settings.devices;
}

int cuDeviceGetCount(int *count) {
    ENTER(NEEDS_INIT);
    *count = (int)standin_settings.devices;
    return 0;
}

int cuDeviceGet(int *device, int index) {
    ENTER(NEEDS_INIT);
    if (!exists(index)) {
        return ERROR_INVALID_DEVICE;
    }
    *device = index;
    return 0;
}

int cuDeviceGetName(char *name, int capacity, int device) {
    ENTER(NEEDS_INIT);
    if (!exists(device)) {
        return ERROR_INVALID_DEVICE;
    }
    snprintf(name, (size_t)capacity, "Stand-in GPU %d", device);
    return 0;
}

int cuDeviceGetAttribute(int *value, int attribute, int device) {
    ENTER(NEEDS_INIT);
    if (!exists(device)) {
        return ERROR_INVALID_DEVICE;
    }
    switch (attribute) {
    case GA_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
        *value = (int)standin_settings.multiprocessors;
        return 0;
    case GA_CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE:
        *value = 2500000;
        return 0;
    case GA_CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH:
        *value = 4096;
        return 0;
    case GA_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
        *value = (int)(standin_settings.architecture / 10);
        return 0;
    case GA_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
        *value = (int)(standin_settings.architecture % 10);
        return 0;
    case GA_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
        *value = 227 * 1024;
        return 0;
    case GA_CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED:
        *value = standin_settings.pools != 0;
        return 0;
    default:
        return standin_reject(ERROR_INVALID_VALUE, "the stand-in lacks attribute %d", attribute);
    }
}

int cuDeviceCanAccessPeer(int *can_access, int device, int peer) {
    ENTER(NEEDS_INIT);
    if (!exists(device) || !exists(peer)) {
        return ERROR_INVALID_DEVICE;
    }
    *can_access = device != peer && standin_settings.peers;
    return 0;
}

int cuDeviceTotalMem_v2(size_t *bytes, int device) {
    ENTER(NEEDS_INIT);
    if (!exists(device)) {
        return ERROR_INVALID_DEVICE;
    }
    *bytes = (size_t)standin_settings.device_bytes;
    return 0;
}

int cuDevicePrimaryCtxRetain(ga_cu_context *handle, int device) {
    ENTER(NEEDS_INIT);
    if (!exists(device)) {
        return ERROR_INVALID_DEVICE;
    }
    contexts[device].is_retained = true;
    *handle = &contexts[device];
    return 0;
}

int cuCtxGetCurrent(ga_cu_context *handle) {
    ENTER(NEEDS_INIT);
    *handle = current;
    return 0;
}

int standin_device_of(ga_cu_context handle) {
    for (int device = 0; device < MAX_DEVICES; device++) {
        if (handle == &contexts[device] && contexts[device].is_retained) {
            return device;
        }
    }
    return standin_reject(NO_DEVICE, "%p is not a retained context", handle);
}

int cuCtxSetCurrent(ga_cu_context handle) {
    ENTER(NEEDS_INIT);
    if (handle != NULL && standin_device_of(handle) == NO_DEVICE) {
        return ERROR_INVALID_CONTEXT;
    }
    current = handle;
    return 0;
}
