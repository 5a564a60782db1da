/* Matrix products on cuBLAS, at full precision.
 *
 * cuBLAS is column-major, so it sees each of our row-major matrices as its transpose. We ask it for
 * right' @ left', which is the transposed result, and so the result as we store it. */
#include "base/integers.h"
#include "core/profile.h"
#include "cuda/runtime/gpu.h"

/* The sizes that NVIDIA advises, from compute capability 9.0 on and before it. */
#define LARGE_WORKSPACE_BYTES (32 * GA_MIB)
#define SMALL_WORKSPACE_BYTES (4 * GA_MIB)

/* Some releases of cuBLAS refuse a product of bytes with a side beyond 65,536. */
#define BYTE_TILE_SIDE 32768

/* Complex numbers, whose first halves serve the real types. */
static const _Alignas(16) float single_one[2] = {1, 0};
static const _Alignas(16) double double_one[2] = {1, 0};
static const _Alignas(16) double zero[2] = {0, 0};
static const int32_t integer_one = 1;

typedef struct {
    int element;
    int result;
    int compute;
    const void *one;
} blas_type;

static const blas_type blas_types[GA_DTYPE_COUNT] = {
    [GA_INT8] = {GA_CUDA_R_8I, GA_CUDA_R_32I, GA_CUBLAS_COMPUTE_32I, &integer_one},
    [GA_FLOAT16] = {GA_CUDA_R_16F, GA_CUDA_R_16F, GA_CUBLAS_COMPUTE_32F, single_one},
    [GA_FLOAT32] = {GA_CUDA_R_32F, GA_CUDA_R_32F, GA_CUBLAS_COMPUTE_32F, single_one},
    [GA_FLOAT64] = {GA_CUDA_R_64F, GA_CUDA_R_64F, GA_CUBLAS_COMPUTE_64F, double_one},
    [GA_COMPLEX64] = {GA_CUDA_C_32F, GA_CUDA_C_32F, GA_CUBLAS_COMPUTE_32F, single_one},
    [GA_COMPLEX128] = {GA_CUDA_C_64F, GA_CUDA_C_64F, GA_CUBLAS_COMPUTE_64F, double_one},
};

typedef int(*gemv_function) GA_GEMV_PARAMETERS;

ga_status ga_check_cublas(ga_gpu *gpu, int result, const char *call) {
    if (result == GA_CUBLAS_STATUS_SUCCESS) {
        return GA_OK;
    }
    GA_TRY(ga_check_earlier_fault(gpu, call));
    bool is_short = result == GA_CUBLAS_STATUS_ALLOC_FAILED || ga_gpu_is_nearly_full();
    return GA_FAIL(is_short ? GA_MEMORY_ERROR : GA_DEVICE_ERROR, "%s: %s %s: %s", gpu->device.label,
                   call, is_short ? "ran out of memory" : "failed",
                   ga_cublas.cublasGetStatusName(result));
}

#define CUBLAS(gpu, function, ...)                                                                 \
    ga_check_cublas((gpu), ga_cublas.function(__VA_ARGS__), #function)

static void *device_pointer(int64_t address) {
    return (void *)(uintptr_t)address;
}

static ga_status set_stream(ga_gpu *gpu, ga_cublas_handle handle) {
    int64_t bytes =
        gpu->properties.capability.major >= 9 ? LARGE_WORKSPACE_BYTES : SMALL_WORKSPACE_BYTES;
    if (gpu->blas_workspace == 0) {
        GA_TRY(ga_gpu_allocate_unpooled(gpu, bytes, &gpu->blas_workspace));
    }
    gpu->blas_stream = NULL;
    /* In this order, since setting the stream discards the workspace. */
    GA_TRY(CUBLAS(gpu, cublasSetStream_v2, handle, gpu->routine_stream));
    GA_TRY(CUBLAS(gpu, cublasSetWorkspace_v2, handle, device_pointer(gpu->blas_workspace),
                  (size_t)bytes));
    gpu->blas_stream = gpu->routine_stream;
    return GA_OK;
}

static ga_status configure_handle(ga_gpu *gpu, ga_cublas_handle handle) {
    GA_TRY(set_stream(gpu, handle));
    /* The default mode, which has no TF32 and no emulation, less its one loss of precision. */
    return CUBLAS(gpu, cublasSetMathMode, handle,
                  GA_CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
}

ga_status ga_gpu_ensure_blas(ga_gpu *gpu) {
    if (gpu->blas != NULL) {
        return gpu->blas_stream == gpu->routine_stream ? GA_OK : set_stream(gpu, gpu->blas);
    }
    ga_cublas_handle handle = NULL;
    int result = GA_UNLOCKED(ga_cublas.cublasCreate_v2(&handle));
    if (result != GA_CUBLAS_STATUS_SUCCESS) {
        return ga_check_cublas(gpu, result, "cublasCreate_v2");
    }
    ga_status status = configure_handle(gpu, handle);
    if (status != GA_OK) {
        (void)ga_cublas.cublasDestroy_v2(handle);
        return status;
    }
    gpu->blas = handle;
    return GA_OK;
}

ga_status ga_cuda_prepare_blas(ga_device *device) {
    ga_gpu *gpu = ga_gpu_of(device);
    if (gpu->blas != NULL) {
        return GA_OK;
    }
    GA_TRY(ga_load_library_for(&gpu->properties, &ga_cublas_library));
    return GA_ON_GPU(gpu, ga_gpu_ensure_blas(gpu));
}

/* NULL where a matrix product has to serve. */
static gemv_function choose_gemv(const ga_product *product) {
    if (product->batch != 1 || (product->rows != 1 && product->columns != 1)) {
        return NULL;
    }
    switch (product->dtype) {
    case GA_FLOAT32:
        return ga_cublas.cublasSgemv_v2_64;
    case GA_FLOAT64:
        return ga_cublas.cublasDgemv_v2_64;
    case GA_COMPLEX64:
        return ga_cublas.cublasCgemv_v2_64;
    case GA_COMPLEX128:
        return ga_cublas.cublasZgemv_v2_64;
    default:
        return NULL;
    }
}

static ga_matrix transpose(ga_matrix matrix) {
    matrix.transposed = !matrix.transposed;
    return matrix;
}

static int multiply_vector(ga_cublas_handle handle, gemv_function gemv, const ga_product *product) {
    /* A row times a matrix is that matrix, transposed, times a column. */
    bool is_column = product->columns == 1;
    ga_matrix matrix = is_column ? product->left : transpose(product->right);
    ga_matrix column = is_column ? product->right : transpose(product->left);
    int64_t length = is_column ? product->rows : product->columns;
    int64_t stored_width = matrix.transposed ? length : product->depth;
    int64_t stored_height = matrix.transposed ? product->depth : length;
    return gemv(handle, matrix.transposed ? GA_CUBLAS_OP_N : GA_CUBLAS_OP_T, stored_width,
                stored_height, blas_types[product->dtype].one, device_pointer(matrix.address),
                matrix.leading, device_pointer(column.address),
                column.transposed ? 1 : column.leading, zero, device_pointer(product->result), 1);
}

static int operation_of(const ga_matrix *matrix) {
    return matrix->transposed ? GA_CUBLAS_OP_T : GA_CUBLAS_OP_N;
}

/* `whole` gives the spacing of the result, of which `product` may be a tile. */
static int multiply_tile(ga_cublas_handle handle, const ga_product *product,
                         const ga_product *whole) {
    const blas_type *type = &blas_types[product->dtype];
    const ga_matrix *a = &product->right;
    const ga_matrix *b = &product->left;
    int64_t m = product->columns;
    int64_t n = product->rows;
    if (product->batch == 1) {
        return ga_cublas.cublasGemmEx_64(
            handle, operation_of(a), operation_of(b), m, n, product->depth, type->one,
            device_pointer(a->address), type->element, a->leading, device_pointer(b->address),
            type->element, b->leading, zero, device_pointer(product->result), type->result,
            whole->columns, type->compute, GA_CUBLAS_GEMM_DEFAULT);
    }
    return ga_cublas.cublasGemmStridedBatchedEx_64(
        handle, operation_of(a), operation_of(b), m, n, product->depth, type->one,
        device_pointer(a->address), type->element, a->leading, a->batch_stride,
        device_pointer(b->address), type->element, b->leading, b->batch_stride, zero,
        device_pointer(product->result), type->result, whole->columns, whole->rows * whole->columns,
        product->batch, type->compute, GA_CUBLAS_GEMM_DEFAULT);
}

static ga_product tile_of_bytes(const ga_product *whole, int64_t row, int64_t column) {
    ga_product tile = *whole;
    tile.rows = ga_smaller(whole->rows - row, BYTE_TILE_SIDE);
    tile.columns = ga_smaller(whole->columns - column, BYTE_TILE_SIDE);
    tile.left.address += row * (whole->left.transposed ? 1 : whole->left.leading);
    tile.right.address += column * (whole->right.transposed ? whole->right.leading : 1);
    tile.result += (row * whole->columns + column) * (int64_t)sizeof(int32_t);
    return tile;
}

static int multiply_matrices(ga_cublas_handle handle, const ga_product *product) {
    if (product->dtype != GA_INT8) {
        return multiply_tile(handle, product, product);
    }
    for (int64_t row = 0; row < product->rows; row += BYTE_TILE_SIDE) {
        for (int64_t column = 0; column < product->columns; column += BYTE_TILE_SIDE) {
            ga_product tile = tile_of_bytes(product, row, column);
            int result = multiply_tile(handle, &tile, product);
            if (result != GA_CUBLAS_STATUS_SUCCESS) {
                return result;
            }
        }
    }
    return GA_CUBLAS_STATUS_SUCCESS;
}

static ga_status multiply(ga_gpu *gpu, const ga_product *product) {
    GA_TRY(ga_gpu_ensure_blas(gpu));
    gemv_function gemv = choose_gemv(product);
    /* Any call may be the one for which cuBLAS has to load a kernel. */
    int result = GA_UNLOCKED(gemv != NULL ? multiply_vector(gpu->blas, gemv, product)
                                          : multiply_matrices(gpu->blas, product));
    return ga_check_cublas(gpu, result, gemv != NULL ? "cuBLAS's gemv" : "cuBLAS's gemm");
}

ga_status ga_cuda_multiply(ga_device *device, const ga_product *product) {
    ga_gpu *gpu = ga_gpu_of(device);
    if (product->workspace != 0) {
        return ga_multiply_by_parts(gpu, product);
    }
    GA_TRY(ga_cuda_prepare_blas(device));
    GA_TRY(ga_restart_measurement(device));
    return GA_ON_GPU(gpu, multiply(gpu, product));
}
