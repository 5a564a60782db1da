/* cuBLAS's handles and their settings. */
#include "session.h"

enum {
    WORKSPACE_ALIGNMENT = 256,
    PEDANTIC_MATH = 2,
};

session *standin_find_session(ga_cublas_handle handle) {
    return standin_resolve(KIND_CUBLAS, standin_current_device(), handle);
}

int cublasCreate_v2(ga_cublas_handle *handle) {
    ENTER(NEEDS_CONTEXT);
    standin_create(KIND_CUBLAS, standin_current_device(), sizeof(session), handle);
    return 0;
}

int cublasDestroy_v2(ga_cublas_handle handle) {
    ENTER(NEEDS_CONTEXT);
    standin_finish_device(standin_current_device());
    if (standin_find_session(handle) == NULL) {
        return STATUS_NOT_INITIALIZED;
    }
    standin_destroy(handle);
    return 0;
}

int cublasSetStream_v2(ga_cublas_handle handle, ga_cu_stream stream_handle) {
    ENTER(NEEDS_CONTEXT);
    session *found = standin_find_session(handle);
    if (found == NULL || standin_find_stream(stream_handle) == NULL) {
        return found == NULL ? STATUS_NOT_INITIALIZED : STATUS_INVALID_VALUE;
    }
    found->stream = stream_handle;
    found->lost_workspace |= found->workspace_bytes > 0;
    found->workspace_bytes = 0;
    return 0;
}

int cublasSetWorkspace_v2(ga_cublas_handle handle, void *workspace, size_t bytes) {
    ENTER(NEEDS_CONTEXT);
    session *found = standin_find_session(handle);
    if (found == NULL) {
        return STATUS_NOT_INITIALIZED;
    }
    if ((uintptr_t)workspace % WORKSPACE_ALIGNMENT != 0) {
        return standin_reject(STATUS_INVALID_VALUE,
                              "the workspace at %p is not aligned to %d bytes", workspace,
                              WORKSPACE_ALIGNMENT);
    }
    if (bytes > 0 &&
        !standin_check_range("the workspace", workspace, bytes, standin_current_device())) {
        return STATUS_INVALID_VALUE;
    }
    found->workspace = workspace;
    found->workspace_bytes = bytes;
    found->lost_workspace = false;
    return 0;
}

/* The other modes are valid in cuBLAS, but they give up precision, which gpuarr must not. */
int cublasSetMathMode(ga_cublas_handle handle, int mode) {
    ENTER(NEEDS_CONTEXT);
    session *found = standin_find_session(handle);
    if (found == NULL) {
        return STATUS_NOT_INITIALIZED;
    }
    if ((mode & ~(PEDANTIC_MATH | GA_CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION)) != 0) {
        return standin_reject(STATUS_INVALID_VALUE, "math mode %d is not of full precision", mode);
    }
    found->math_mode = mode;
    return 0;
}
