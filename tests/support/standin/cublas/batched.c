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

/* Which triangle of `a` is read, and how. */
enum {
    LOWER = 1,
    TRANSPOSED = 2,
    UNIT = 4,
    ON_RIGHT = 8
};

static double complex *element(dense a, int64_t row, int64_t column, bool is_transposed) {
    return is_transposed ? &AT(a, column, row) : &AT(a, row, column);
}

/* x a = b is solved as a' x' = b'. */
static int substitute(dense *operands, int form) {
    dense a = operands[0];
    dense b = operands[1];
    bool on_right = (form & ON_RIGHT) != 0;
    bool is_transposed = ((form & TRANSPOSED) != 0) != on_right;
    bool is_forward = ((form & LOWER) != 0) != is_transposed;
    for (int64_t system = 0; system < (on_right ? b.rows : b.columns); system++) {
        for (int64_t step = 0; step < a.rows; step++) {
            int64_t row = is_forward ? step : a.rows - 1 - step;
            double complex *x = element(b, row, system, on_right);
            for (int64_t earlier = 0; earlier < step; earlier++) {
                int64_t known = is_forward ? earlier : a.rows - 1 - earlier;
                *x -= *element(a, row, known, is_transposed) * *element(b, known, system, on_right);
            }
            if ((form & UNIT) == 0) {
                *x /= AT(a, row, row);
            }
        }
    }
    return 0;
}

/* An algorithm has no parameters but its operands, so each form is a function. */
#define FOR_EACH_FORM(X)                                                                           \
    X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15)
#define DEFINE_FORM(form)                                                                          \
    static int substitute_##form(dense *operands) {                                                \
        return substitute(operands, form);                                                         \
    }
#define LIST_FORM(form) substitute_##form,

FOR_EACH_FORM(DEFINE_FORM)

static algorithm *substitution(int side, int triangle, int operation, int diagonal) {
    static algorithm *const forms[] = {FOR_EACH_FORM(LIST_FORM)};
    return forms[(triangle == GA_CUBLAS_FILL_MODE_LOWER ? LOWER : 0) |
                 (operation == GA_CUBLAS_OP_T ? TRANSPOSED : 0) |
                 (diagonal == GA_CUBLAS_DIAG_UNIT ? UNIT : 0) |
                 (side == GA_CUBLAS_SIDE_RIGHT ? ON_RIGHT : 0)];
}

#define DEFINE_SUBSTITUTION(symbol, parameters, type, listed, count)                               \
    int symbol parameters {                                                                        \
        ENTER(NEEDS_CONTEXT);                                                                      \
        if (operation > GA_CUBLAS_OP_T || standin_load_element(type, alpha) != 1) {                \
            return standin_reject(STATUS_NOT_SUPPORTED,                                            \
                                  "the stand-in neither conjugates nor scales");                   \
        }                                                                                          \
        int order = side == GA_CUBLAS_SIDE_LEFT ? m : n;                                           \
        problem wanted = {                                                                         \
            substitution(side, triangle, operation, diagonal),                                     \
            {{MATRIX(a, type, order, order, lda), .is_listed = (listed), .is_constant = true},     \
             {MATRIX(b, type, m, n, ldb), .is_listed = (listed)}},                                 \
            .batch = (count)};                                                                     \
        return submit(handle, &wanted, NULL);                                                      \
    }

#define DEFINE_TRSM(prefix, type)                                                                  \
    DEFINE_SUBSTITUTION(prefix##_v2, GA_TRSM_PARAMETERS, type, false, 1)                           \
    DEFINE_SUBSTITUTION(prefix##Batched, GA_TRSM_BATCHED_PARAMETERS, type, true, batch)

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

DEFINE_TRSM(cublasStrsm, GA_CUDA_R_32F)
DEFINE_TRSM(cublasDtrsm, GA_CUDA_R_64F)
DEFINE_TRSM(cublasCtrsm, GA_CUDA_C_32F)
DEFINE_TRSM(cublasZtrsm, GA_CUDA_C_64F)
DEFINE_GETRF(cublasSgetrfBatched, GA_CUDA_R_32F)
DEFINE_GETRF(cublasDgetrfBatched, GA_CUDA_R_64F)
DEFINE_GETRF(cublasCgetrfBatched, GA_CUDA_C_32F)
DEFINE_GETRF(cublasZgetrfBatched, GA_CUDA_C_64F)
DEFINE_GETRS(cublasSgetrsBatched, GA_CUDA_R_32F)
DEFINE_GETRS(cublasDgetrsBatched, GA_CUDA_R_64F)
DEFINE_GETRS(cublasCgetrsBatched, GA_CUDA_C_32F)
DEFINE_GETRS(cublasZgetrsBatched, GA_CUDA_C_64F)
