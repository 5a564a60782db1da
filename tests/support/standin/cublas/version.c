/* What cuBLAS says about itself. */
#include "session.h"

int cublasGetProperty(int property, int *value) {
    ENTER(NEEDS_NOTHING);
    const int version[] = {(int)standin_settings.toolkit, 999, 0};
    if ((size_t)property >= COUNT_OF(version)) {
        return standin_reject(STATUS_INVALID_VALUE, "there is no property %d", property);
    }
    *value = version[property];
    return 0;
}

const char *cublasGetStatusName(int status) {
    static const char *const names[] = {
        [0] = "CUBLAS_STATUS_SUCCESS",           [1] = "CUBLAS_STATUS_NOT_INITIALIZED",
        [3] = "CUBLAS_STATUS_ALLOC_FAILED",      [7] = "CUBLAS_STATUS_INVALID_VALUE",
        [13] = "CUBLAS_STATUS_EXECUTION_FAILED", [14] = "CUBLAS_STATUS_INTERNAL_ERROR",
        [15] = "CUBLAS_STATUS_NOT_SUPPORTED",
    };
    return (size_t)status < COUNT_OF(names) && names[status] != NULL ? names[status] : "<unknown>";
}
