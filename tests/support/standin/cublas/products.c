/* gemv and gemm: their argument rules, and the one kind of product that both queue. */
#include <inttypes.h>
#include <stdlib.h>

#include "session.h"

/* An operand as the caller gives it. */
typedef struct {
    const void *address;
    int operation;
    int64_t leading;
    int64_t batch_step;
} argument;

/* `rows` and `columns` are those after the operation. False, with a violation, if it is invalid. */
static bool describe_matrix(const char *name, argument given, int64_t rows, int64_t columns,
                            matrices *result) {
    if (given.operation < GA_CUBLAS_OP_N || given.operation > OPERATION_CONJUGATE) {
        return standin_reject(false, "%s has the unknown operation %d", name, given.operation);
    }
    if (rows < 0 || columns < 0) {
        return standin_reject(false, "%s is %" PRId64 " x %" PRId64, name, rows, columns);
    }
    bool is_transposed = given.operation != GA_CUBLAS_OP_N;
    int64_t stored_rows = is_transposed ? columns : rows;
    if (given.leading < stored_rows || given.leading < 1) {
        return standin_reject(
            false, "the leading dimension of %s is %" PRId64 ", below max(1, %" PRId64 ")", name,
            given.leading, stored_rows);
    }
    *result = (matrices){
        .name = name,
        .first = (char *)given.address,
        .rows = rows,
        .columns = columns,
        .row_step = is_transposed ? given.leading : 1,
        .column_step = is_transposed ? 1 : given.leading,
        .batch_step = given.batch_step,
        .is_conjugated = given.operation == OPERATION_CONJUGATE,
    };
    return true;
}

/* With a negative increment, BLAS starts from the far end. */
static bool describe_vector(const char *name, const void *address, int64_t length,
                            int64_t increment, int type, matrices *result) {
    if (increment == 0) {
        return standin_reject(false, "the increment of %s is 0", name);
    }
    int64_t skipped = increment < 0 ? (1 - length) * increment : 0;
    char *first = (char *)address + skipped * (int64_t)standin_element_bytes(type);
    *result = (matrices){name, first, length, 1, .row_step = increment};
    return true;
}

static bool check_memory(const product *wanted, const matrices *operand) {
    extent used = standin_extent_of(wanted, operand);
    size_t alignment = wanted->type == GA_CUDA_R_8I ? 4 : standin_element_bytes(wanted->type);
    if (used.bytes > 0 && (uintptr_t)used.start % alignment != 0) {
        return standin_reject(false, "%s is misaligned, at %p", operand->name, (void *)used.start);
    }
    return used.bytes == 0 ||
           standin_check_range(operand->name, used.start, used.bytes, standin_current_device());
}

static int submit(ga_cublas_handle handle, product *wanted, const void *alpha, const void *beta) {
    const session *found = standin_find_session(handle);
    stream *queue = found == NULL ? NULL : standin_find_stream(found->stream);
    if (queue == NULL) {
        return STATUS_NOT_INITIALIZED;
    }
    if (alpha == NULL || beta == NULL || standin_owner_of(alpha) == queue->device ||
        standin_owner_of(beta) == queue->device) {
        return standin_reject(STATUS_INVALID_VALUE, "alpha and beta must be in host memory");
    }
    if (found->lost_workspace) {
        standin_reject(0, "cublasSetStream discarded the workspace, and it was not set again");
    }
    bool is_half = wanted->type == GA_CUDA_R_16F;
    if (is_half && (found->math_mode & GA_CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION) == 0) {
        standin_reject(0, "the math mode lets float16 partial sums be rounded to float16");
    }
    if (wanted->batch == 0 || wanted->c.rows == 0 || wanted->c.columns == 0) {
        return 0;
    }
    if (!check_memory(wanted, &wanted->a) || !check_memory(wanted, &wanted->b) ||
        !check_memory(wanted, &wanted->c)) {
        return STATUS_INVALID_VALUE;
    }
    int scalar_type = is_half ? GA_CUDA_R_32F : standin_type_of(wanted, &wanted->c);
    wanted->alpha = standin_load_element(scalar_type, alpha);
    wanted->beta = standin_load_element(scalar_type, beta);
    wanted->workspace = found->workspace;
    wanted->workspace_bytes = found->workspace_bytes;
    standin_enqueue(queue, standin_run_product, wanted, sizeof *wanted);
    return 0;
}

/* Unlike gemm, gemv leaves y untouched if the matrix is empty. */
#define DEFINE_GEMV(symbol, element)                                                               \
    int symbol GA_GEMV_PARAMETERS {                                                                \
        ENTER(NEEDS_CONTEXT);                                                                      \
        int64_t rows = operation == GA_CUBLAS_OP_N ? m : n;                                        \
        int64_t depth = operation == GA_CUBLAS_OP_N ? n : m;                                       \
        product wanted = {.type = (element), .batch = depth > 0};                                  \
        bool is_valid =                                                                            \
            describe_matrix("A", (argument){a, operation, lda, 0}, rows, depth, &wanted.a) &&      \
            describe_vector("x", x, depth, incx, (element), &wanted.b) &&                          \
            describe_vector("y", y, rows, incy, (element), &wanted.c);                             \
        return is_valid ? submit(handle, &wanted, alpha, beta) : STATUS_INVALID_VALUE;             \
    }

DEFINE_GEMV(cublasSgemv_v2_64, GA_CUDA_R_32F)
DEFINE_GEMV(cublasDgemv_v2_64, GA_CUDA_R_64F)
DEFINE_GEMV(cublasCgemv_v2_64, GA_CUDA_C_32F)
DEFINE_GEMV(cublasZgemv_v2_64, GA_CUDA_C_64F)

static int check_types(int a_type, int b_type, int c_type, int compute_type, int algorithm) {
    bool is_double = a_type == GA_CUDA_R_64F || a_type == GA_CUDA_C_64F;
    bool is_bytes = a_type == GA_CUDA_R_8I;
    int float_compute = is_double ? GA_CUBLAS_COMPUTE_64F : GA_CUBLAS_COMPUTE_32F;
    if (standin_element_bytes(a_type) == 0 || a_type == GA_CUDA_R_32I || b_type != a_type ||
        c_type != (is_bytes ? GA_CUDA_R_32I : a_type) ||
        compute_type != (is_bytes ? GA_CUBLAS_COMPUTE_32I : float_compute) ||
        algorithm != GA_CUBLAS_GEMM_DEFAULT) {
        return standin_reject(STATUS_NOT_SUPPORTED,
                              "unsupported types %d, %d, %d with compute type %d and algorithm %d",
                              a_type, b_type, c_type, compute_type, algorithm);
    }
    if (is_bytes && standin_settings.architecture < 61) {
        return standin_reject(STATUS_NOT_SUPPORTED,
                              "products of bytes need compute capability 6.1");
    }
    return 0;
}

static bool describe_gemm(product *wanted, int64_t m, int64_t n, int64_t k, argument a, argument b,
                          argument c) {
    if (wanted->batch < 0) {
        return standin_reject(false, "the batch count is %" PRId64, wanted->batch);
    }
    if (!describe_matrix("A", a, m, k, &wanted->a) || !describe_matrix("B", b, k, n, &wanted->b) ||
        !describe_matrix("C", c, m, n, &wanted->c)) {
        return false;
    }
    int64_t sizes = m | k | a.leading | b.leading | c.leading | a.batch_step | b.batch_step;
    if (wanted->type == GA_CUDA_R_8I &&
        (a.operation != GA_CUBLAS_OP_T || b.operation != GA_CUBLAS_OP_N || sizes % 4 != 0)) {
        return standin_reject(false, "tensor cores need a TN product of bytes, in multiples of 4");
    }
    if (wanted->type == GA_CUDA_R_8I && (m > 65536 || n > 65536)) {
        return standin_reject(false, "some releases refuse so long a product of bytes");
    }
    int64_t step = llabs(c.batch_step);
    bool are_stacked = step >= (n - 1) * c.leading + m;
    bool are_interleaved = step >= m && (wanted->batch - 1) * step + m <= c.leading;
    if (wanted->batch > 1 && m > 0 && n > 0 && !are_stacked && !are_interleaved) {
        return standin_reject(false, "the results overlap, at a stride of %" PRId64, c.batch_step);
    }
    return true;
}

int cublasGemmEx_64(ga_cublas_handle handle, int a_operation, int b_operation, int64_t m, int64_t n,
                    int64_t k, const void *alpha, const void *a, int a_type, int64_t lda,
                    const void *b, int b_type, int64_t ldb, const void *beta, void *c, int c_type,
                    int64_t ldc, int compute_type, int algorithm) {
    ENTER(NEEDS_CONTEXT);
    product wanted = {.type = a_type, .batch = 1};
    if (!describe_gemm(&wanted, m, n, k, (argument){a, a_operation, lda, 0},
                       (argument){b, b_operation, ldb, 0}, (argument){c, GA_CUBLAS_OP_N, ldc, 0})) {
        return STATUS_INVALID_VALUE;
    }
    int status = check_types(a_type, b_type, c_type, compute_type, algorithm);
    return status != 0 ? status : submit(handle, &wanted, alpha, beta);
}

int cublasGemmStridedBatchedEx_64(ga_cublas_handle handle, int a_operation, int b_operation,
                                  int64_t m, int64_t n, int64_t k, const void *alpha, const void *a,
                                  int a_type, int64_t lda, long long a_stride, const void *b,
                                  int b_type, int64_t ldb, long long b_stride, const void *beta,
                                  void *c, int c_type, int64_t ldc, long long c_stride,
                                  int64_t batch, int compute_type, int algorithm) {
    ENTER(NEEDS_CONTEXT);
    product wanted = {.type = a_type, .batch = batch};
    if (!describe_gemm(&wanted, m, n, k, (argument){a, a_operation, lda, a_stride},
                       (argument){b, b_operation, ldb, b_stride},
                       (argument){c, GA_CUBLAS_OP_N, ldc, c_stride})) {
        return STATUS_INVALID_VALUE;
    }
    int status = check_types(a_type, b_type, c_type, compute_type, algorithm);
    return status != 0 ? status : submit(handle, &wanted, alpha, beta);
}
