/* cuBLAS's batched LU and its trsm, which share their code with the stand-in cuSOLVER. */
#include "session.h"

/* NOLINTBEGIN(bugprone-suspicious-include): the two libraries are linked separately. */
#include "cusolver/direct.c"
#include "cusolver/problems.c"
/* NOLINTEND(bugprone-suspicious-include) */

GA_LU_FUNCTIONS(DECLARE_FUNCTION)

/* getrf has an `info` for each matrix, on the device. getrs has one, on the host. */
static int submit(ga_cublas_handle handle, const problem *wanted, int *host_info) {
    const session *found = standin_find_session(handle);
    if (found == NULL) {
        return STATUS_NOT_INITIALIZED;
    }
    if (wanted->solve == standin_getrs) {
        if (host_info == NULL || standin_owner_of(host_info) != NO_DEVICE) {
            return standin_reject(STATUS_INVALID_VALUE, "info must be in host memory");
        }
        *host_info = 0;
    }
    return standin_queue_problem(found->stream, wanted) ? 0 : STATUS_INVALID_VALUE;
}

/* Solves x a' = b, a column of x at a time. */
static int divide(dense a, dense b, bool is_unit_lower) {
    for (int64_t step = 0; step < a.rows; step++) {
        int64_t column = is_unit_lower ? step : a.rows - 1 - step;
        for (int64_t earlier = 0; earlier < step; earlier++) {
            int64_t known = is_unit_lower ? earlier : a.rows - 1 - earlier;
            for (int64_t row = 0; row < b.rows; row++) {
                AT(b, row, column) -= AT(b, row, known) * AT(a, column, known);
            }
        }
        for (int64_t row = 0; row < b.rows && !is_unit_lower; row++) {
            AT(b, row, column) /= AT(a, column, column);
        }
    }
    return 0;
}

static int divide_by_lower(dense *operands) {
    return divide(operands[0], operands[1], true);
}

static int divide_by_upper(dense *operands) {
    return divide(operands[0], operands[1], false);
}

#define DEFINE_TRSM(symbol, type)                                                                  \
    int symbol GA_TRSM_PARAMETERS {                                                                \
        ENTER(NEEDS_CONTEXT);                                                                      \
        bool is_lower = triangle == GA_CUBLAS_FILL_MODE_LOWER;                                     \
        if (side != GA_CUBLAS_SIDE_RIGHT || operation != GA_CUBLAS_OP_T ||                         \
            is_lower != (diagonal == GA_CUBLAS_DIAG_UNIT) ||                                       \
            standin_load_element(type, alpha) != 1) {                                              \
            return standin_reject(STATUS_NOT_SUPPORTED,                                            \
                                  "the stand-in only divides by LU's factors");                    \
        }                                                                                          \
        problem wanted = {                                                                         \
            is_lower ? divide_by_lower : divide_by_upper,                                          \
            {{MATRIX(a, type, n, n, lda), .is_constant = true}, {MATRIX(b, type, m, n, ldb)}},     \
            .batch = 1};                                                                           \
        return submit(handle, &wanted, NULL);                                                      \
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

DEFINE_TRSM(cublasStrsm_v2, GA_CUDA_R_32F)
DEFINE_TRSM(cublasDtrsm_v2, GA_CUDA_R_64F)
DEFINE_TRSM(cublasCtrsm_v2, GA_CUDA_C_32F)
DEFINE_TRSM(cublasZtrsm_v2, GA_CUDA_C_64F)
DEFINE_GETRF(cublasSgetrfBatched, GA_CUDA_R_32F)
DEFINE_GETRF(cublasDgetrfBatched, GA_CUDA_R_64F)
DEFINE_GETRF(cublasCgetrfBatched, GA_CUDA_C_32F)
DEFINE_GETRF(cublasZgetrfBatched, GA_CUDA_C_64F)
DEFINE_GETRS(cublasSgetrsBatched, GA_CUDA_R_32F)
DEFINE_GETRS(cublasDgetrsBatched, GA_CUDA_R_64F)
DEFINE_GETRS(cublasCgetrsBatched, GA_CUDA_C_32F)
DEFINE_GETRS(cublasZgetrsBatched, GA_CUDA_C_64F)
