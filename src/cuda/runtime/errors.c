/* Turns the driver's error codes into messages. */
#include <stdio.h>

#include "cuda/runtime/gpu.h"

/* After one of these the driver fails every call for the rest of the process. */
static bool is_fatal(int result) {
    switch (result) {
    case GA_CUDA_ERROR_ECC_UNCORRECTABLE:
    case GA_CUDA_ERROR_ILLEGAL_ADDRESS:
    case GA_CUDA_ERROR_LAUNCH_TIMEOUT:
    case GA_CUDA_ERROR_ASSERT:
    case GA_CUDA_ERROR_HARDWARE_STACK_ERROR:
    case GA_CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case GA_CUDA_ERROR_MISALIGNED_ADDRESS:
    case GA_CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case GA_CUDA_ERROR_INVALID_PC:
    case GA_CUDA_ERROR_LAUNCH_FAILED:
    case GA_CUDA_ERROR_MPS_CLIENT_TERMINATED:
    case GA_CUDA_ERROR_EXTERNAL_DEVICE:
    /* The headers of CUDA 12.0 have no names for these two. */
    case 226: /* CUDA_ERROR_CONTAINED */
    case 721: /* CUDA_ERROR_TENSOR_MEMORY_LEAK */
        return true;
    default:
        return false;
    }
}

static const char *advice(int result) {
    if (is_fatal(result)) {
        return " The GPU cannot be used again in this process, and its arrays are lost: restart "
               "the process.";
    }
    switch (result) {
    case GA_CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
        return " The driver was probably updated while in use: reboot.";
    case GA_CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
        return " NVRTC is newer than the driver: update the driver.";
    default:
        return "";
    }
}

static const char *look_up(int (*describe)(int, const char **), int result, const char *fallback) {
    const char *text = NULL;
    return describe(result, &text) == GA_CUDA_SUCCESS && text != NULL ? text : fallback;
}

void ga_record_driver_error(ga_gpu *gpu, int result, const char *call) {
    if (result == GA_CUDA_ERROR_STUB_LIBRARY) {
        ga_set_error(GA_DEVICE_ERROR, "%s", GA_STUB_DRIVER_MESSAGE);
        return;
    }
    ga_set_error(result == GA_CUDA_ERROR_OUT_OF_MEMORY ? GA_MEMORY_ERROR : GA_DEVICE_ERROR,
                 "%s: %s failed: %s (%s, code %d).%s", gpu == NULL ? "cuda" : gpu->device.label,
                 call, look_up(ga_driver.cuGetErrorString, result, "unknown error"),
                 look_up(ga_driver.cuGetErrorName, result, "no name"), result, advice(result));
    if (gpu != NULL && gpu->device.failure == NULL && is_fatal(result)) {
        snprintf(gpu->failure, sizeof gpu->failure, "%s", ga_error_message());
        gpu->device.failure = gpu->failure;
    }
}

ga_status ga_check_earlier_fault(ga_gpu *gpu, const char *call) {
    int cause = ga_driver.cuStreamQuery(gpu->stream);
    return is_fatal(cause) ? ga_check_driver(gpu, cause, call) : GA_OK;
}
