/* cuBLAS's batched factorisations, which share their arithmetic with the stand-in cuSOLVER. */
#include "session.h"

/* NOLINTBEGIN(bugprone-suspicious-include): the two libraries are linked separately. */
#include "cusolver/direct.c"
#include "cusolver/problems.c"
/* NOLINTEND(bugprone-suspicious-include) */

GA_BATCHED_FUNCTIONS(DECLARE_FUNCTION)

/* getrf has an `info` for each matrix, on the device. The others have one, on the host. */
static int submit(ga_cublas_handle handle, const problem *wanted, int *host_info) {
    const session *found = standin_find_session(handle);
    if (found == NULL) {
        return STATUS_NOT_INITIALIZED;
    }
    if (wanted->solve != standin_getrf) {
        if (host_info == NULL || standin_owner_of(host_info) != NO_DEVICE) {
            return standin_reject(STATUS_INVALID_VALUE, "info must be in host memory");
        }
        *host_info = 0;
    }
    return standin_queue_problem(found->stream, wanted) ? 0 : STATUS_INVALID_VALUE;
}

#define DEFINE_GETRF(symbol, type)                                                                 \
    int symbol GA_GETRF_BATCHED_PARAMETERS {                                                       \
        ENTER(NEEDS_CONTEXT);                                                                      \
        problem wanted = {                                                                         \
            standin_getrf,                                                                         \
            {{MATRIX(a, type, n, n, lda), .is_listed = true}, {VECTOR(pivots, GA_CUDA_R_32I, n)}}, \
            .batch = batch,                                                                        \
            .infos = infos};                                                                       \
        return submit(handle, &wanted, NULL);                                                      \
    }

#define DEFINE_GETRS(symbol, type)                                                                 \
    int symbol GA_GETRS_BATCHED_PARAMETERS {                                                       \
        ENTER(NEEDS_CONTEXT);                                                                      \
        if (operation != GA_CUBLAS_OP_N) {                                                         \
            return standin_reject(STATUS_NOT_SUPPORTED, "the stand-in does not transpose");        \
        }                                                                                          \
        problem wanted = {standin_getrs,                                                           \
                          {{MATRIX(a, type, n, n, lda), .is_listed = true, .is_constant = true},   \
                           {VECTOR(pivots, GA_CUDA_R_32I, n), .is_constant = true},                \
                           {MATRIX(b, type, n, columns, ldb), .is_listed = true}},                 \
                          .batch = batch};                                                         \
        return submit(handle, &wanted, host_info);                                                 \
    }

#define DEFINE_GEQRF(symbol, type)                                                                 \
    int symbol GA_GEQRF_BATCHED_PARAMETERS {                                                       \
        ENTER(NEEDS_CONTEXT);                                                                      \
        problem wanted = {standin_geqrf,                                                           \
                          {{MATRIX(a, type, m, n, lda), .is_listed = true},                        \
                           {VECTOR(tau, type, m < n ? m : n), .is_listed = true}},                 \
                          .batch = batch};                                                         \
        return submit(handle, &wanted, host_info);                                                 \
    }

DEFINE_GETRF(cublasSgetrfBatched, GA_CUDA_R_32F)
DEFINE_GETRF(cublasDgetrfBatched, GA_CUDA_R_64F)
DEFINE_GETRF(cublasCgetrfBatched, GA_CUDA_C_32F)
DEFINE_GETRF(cublasZgetrfBatched, GA_CUDA_C_64F)
DEFINE_GETRS(cublasSgetrsBatched, GA_CUDA_R_32F)
DEFINE_GETRS(cublasDgetrsBatched, GA_CUDA_R_64F)
DEFINE_GETRS(cublasCgetrsBatched, GA_CUDA_C_32F)
DEFINE_GETRS(cublasZgetrsBatched, GA_CUDA_C_64F)
DEFINE_GEQRF(cublasSgeqrfBatched, GA_CUDA_R_32F)
DEFINE_GEQRF(cublasDgeqrfBatched, GA_CUDA_R_64F)
DEFINE_GEQRF(cublasCgeqrfBatched, GA_CUDA_C_32F)
DEFINE_GEQRF(cublasZgeqrfBatched, GA_CUDA_C_64F)
