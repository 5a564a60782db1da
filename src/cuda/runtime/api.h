/* The parts of the CUDA driver, NVRTC and cuBLAS that we call, declared here so that the build
 * needs no toolkit. All exist in CUDA 12.0. tests/gpu/test_cuda_declarations.py holds them against
 * NVIDIA's headers. Enumerations are declared as int, and handles as void pointers. */
#ifndef GA_CUDA_API_H
#define GA_CUDA_API_H

#include <stddef.h>
#include <stdint.h>

typedef void *ga_cu_context;
typedef void *ga_cu_stream;
typedef void *ga_cu_event;
typedef void *ga_cu_pool;
typedef void *ga_cu_module;
typedef void *ga_cu_function;
typedef void *ga_cu_graph;
typedef void *ga_cu_node;
typedef void *ga_cu_executable;
typedef unsigned long long ga_cu_address;
typedef void *ga_nvrtc_program;
typedef void *ga_cublas_handle;

/* CUmemPoolProps. */
typedef struct {
    int allocation_type;
    int handle_types;
    int location_type;
    int location_id;
    void *security_attributes;
    unsigned char reserved[64];
} ga_cu_pool_properties;

/* CUmemAccessDesc. */
typedef struct {
    int location_type;
    int location_id;
    int flags;
} ga_cu_access;

/* CUDA_KERNEL_NODE_PARAMS_v2. */
typedef struct {
    ga_cu_function function;
    unsigned blocks[3];
    unsigned threads[3];
    unsigned shared_bytes;
    void **parameters;
    void **extra;
    void *library_kernel; /* these two count only if there is no function */
    ga_cu_context context;
} ga_cu_kernel_node;

typedef struct {
    size_t position[4];
    int memory_type;
    void *host;
    ga_cu_address address;
    void *array;
    void *reserved;
    size_t pitch;
    size_t height;
} ga_cu_copy_side;

/* CUDA_MEMCPY3D_v2. */
typedef struct {
    ga_cu_copy_side from;
    ga_cu_copy_side to;
    size_t bytes;
    size_t height;
    size_t depth;
} ga_cu_copy_node;

/* clang-format off */

/* X(NVIDIA's name, value) defines GA_ followed by that name. */
#define GA_CUDA_CONSTANTS(X) \
    X(CUDA_SUCCESS, 0) \
    X(CUDA_ERROR_OUT_OF_MEMORY, 2) \
    X(CUDA_ERROR_STUB_LIBRARY, 34) \
    X(CUDA_ERROR_NO_DEVICE, 100) \
    X(CUDA_ERROR_ECC_UNCORRECTABLE, 214) \
    X(CUDA_ERROR_UNSUPPORTED_PTX_VERSION, 222) \
    X(CUDA_ERROR_NOT_READY, 600) \
    X(CUDA_ERROR_ILLEGAL_ADDRESS, 700) \
    X(CUDA_ERROR_LAUNCH_TIMEOUT, 702) \
    X(CUDA_ERROR_ASSERT, 710) \
    X(CUDA_ERROR_HARDWARE_STACK_ERROR, 714) \
    X(CUDA_ERROR_ILLEGAL_INSTRUCTION, 715) \
    X(CUDA_ERROR_MISALIGNED_ADDRESS, 716) \
    X(CUDA_ERROR_INVALID_ADDRESS_SPACE, 717) \
    X(CUDA_ERROR_INVALID_PC, 718) \
    X(CUDA_ERROR_LAUNCH_FAILED, 719) \
    X(CUDA_ERROR_NOT_SUPPORTED, 801) \
    X(CUDA_ERROR_SYSTEM_DRIVER_MISMATCH, 803) \
    X(CUDA_ERROR_MPS_CLIENT_TERMINATED, 810) \
    X(CUDA_ERROR_EXTERNAL_DEVICE, 911) \
    X(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16) \
    X(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, 36) \
    X(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, 37) \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75) \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76) \
    X(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 97) \
    X(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, 115) \
    X(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 0) \
    X(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, 1) \
    X(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8) \
    X(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, 2) \
    X(CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, 9) \
    X(CU_STREAM_DEFAULT, 0) \
    X(CU_STREAM_NON_BLOCKING, 1) \
    X(CU_STREAM_CAPTURE_MODE_RELAXED, 2) \
    X(CU_GRAPH_NODE_TYPE_KERNEL, 0) \
    X(CU_EVENT_DISABLE_TIMING, 2) \
    X(CU_MEMORYTYPE_HOST, 1) \
    X(CU_MEMORYTYPE_DEVICE, 2) \
    X(CU_MEMHOSTALLOC_PORTABLE, 1) \
    X(CU_MEM_ACCESS_FLAGS_PROT_READWRITE, 3) \
    X(CU_MEM_ALLOCATION_TYPE_PINNED, 1) \
    X(CU_MEM_LOCATION_TYPE_DEVICE, 1) \
    X(CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, 4) \
    X(CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, 5) \
    X(CU_MEMPOOL_ATTR_USED_MEM_CURRENT, 7) \
    X(NVRTC_SUCCESS, 0) \
    X(NVRTC_ERROR_OUT_OF_MEMORY, 1) \
    X(CUBLAS_STATUS_SUCCESS, 0) \
    X(CUBLAS_STATUS_ALLOC_FAILED, 3) \
    X(CUBLAS_OP_N, 0) \
    X(CUBLAS_OP_T, 1) \
    X(CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION, 16) \
    X(CUBLAS_COMPUTE_32F, 68) \
    X(CUBLAS_COMPUTE_64F, 70) \
    X(CUBLAS_COMPUTE_32I, 72) \
    X(CUBLAS_GEMM_DEFAULT, -1) \
    X(CUDA_R_32F, 0) \
    X(CUDA_R_64F, 1) \
    X(CUDA_R_16F, 2) \
    X(CUDA_R_8I, 3) \
    X(CUDA_R_32I, 10) \
    X(CUDA_C_32F, 4) \
    X(CUDA_C_64F, 5) \
    X(MAJOR_VERSION, 0) \
    X(MINOR_VERSION, 1)

#define GA_NODE_PLACE \
    ga_cu_node *node, ga_cu_graph graph, const ga_cu_node *needs, size_t need_count

/* X(result, exported symbol, parameters). A plain name is often an older ABI, hence the suffixes. */
#define GA_DRIVER_FUNCTIONS(X) \
    X(int, cuInit, (unsigned flags)) \
    X(int, cuDriverGetVersion, (int *version)) \
    X(int, cuGetErrorName, (int error, const char **name)) \
    X(int, cuGetErrorString, (int error, const char **text)) \
    X(int, cuDeviceGetCount, (int *count)) \
    X(int, cuDeviceGet, (int *device, int index)) \
    X(int, cuDeviceGetName, (char *name, int capacity, int device)) \
    X(int, cuDeviceGetAttribute, (int *value, int attribute, int device)) \
    X(int, cuDeviceTotalMem_v2, (size_t *bytes, int device)) \
    X(int, cuDeviceCanAccessPeer, (int *can_access, int device, int peer)) \
    X(int, cuDevicePrimaryCtxRetain, (ga_cu_context *context, int device)) \
    X(int, cuCtxGetCurrent, (ga_cu_context *context)) \
    X(int, cuCtxSetCurrent, (ga_cu_context context)) \
    X(int, cuCtxSynchronize, (void)) \
    X(int, cuStreamCreate, (ga_cu_stream *stream, unsigned flags)) \
    X(int, cuStreamQuery, (ga_cu_stream stream)) \
    X(int, cuStreamSynchronize, (ga_cu_stream stream)) \
    X(int, cuStreamWaitEvent, (ga_cu_stream stream, ga_cu_event event, unsigned flags)) \
    X(int, cuLaunchHostFunc, (ga_cu_stream stream, void (*function)(void *), void *argument)) \
    X(int, cuEventCreate, (ga_cu_event *event, unsigned flags)) \
    X(int, cuEventDestroy_v2, (ga_cu_event event)) \
    X(int, cuEventRecord, (ga_cu_event event, ga_cu_stream stream)) \
    X(int, cuEventQuery, (ga_cu_event event)) \
    X(int, cuEventSynchronize, (ga_cu_event event)) \
    X(int, cuEventElapsedTime, (float *milliseconds, ga_cu_event start, ga_cu_event end)) \
    X(int, cuPointerGetAttributes, (unsigned count, int *attributes, void **values, \
                                    ga_cu_address address)) \
    X(int, cuMemGetInfo_v2, (size_t *free_bytes, size_t *total_bytes)) \
    X(int, cuMemAlloc_v2, (ga_cu_address *address, size_t bytes)) \
    X(int, cuMemFree_v2, (ga_cu_address address)) \
    X(int, cuMemPoolCreate, (ga_cu_pool *pool, const ga_cu_pool_properties *properties)) \
    X(int, cuMemPoolSetAttribute, (ga_cu_pool pool, int attribute, void *value)) \
    X(int, cuMemPoolGetAttribute, (ga_cu_pool pool, int attribute, void *value)) \
    X(int, cuMemPoolSetAccess, (ga_cu_pool pool, const ga_cu_access *accesses, size_t count)) \
    X(int, cuMemPoolTrimTo, (ga_cu_pool pool, size_t bytes_to_keep)) \
    X(int, cuMemAllocFromPoolAsync, (ga_cu_address *address, size_t bytes, ga_cu_pool pool, \
                                     ga_cu_stream stream)) \
    X(int, cuMemFreeAsync, (ga_cu_address address, ga_cu_stream stream)) \
    X(int, cuMemHostAlloc, (void **memory, size_t bytes, unsigned flags)) \
    X(int, cuMemFreeHost, (void *memory)) \
    X(int, cuMemcpyHtoDAsync_v2, (ga_cu_address to, const void *from, size_t bytes, \
                                  ga_cu_stream stream)) \
    X(int, cuMemcpyDtoHAsync_v2, (void *to, ga_cu_address from, size_t bytes, \
                                  ga_cu_stream stream)) \
    X(int, cuMemcpyPeerAsync, (ga_cu_address to, ga_cu_context to_context, ga_cu_address from, \
                               ga_cu_context from_context, size_t bytes, ga_cu_stream stream)) \
    X(int, cuMemsetD8Async, (ga_cu_address to, unsigned char value, size_t bytes, \
                             ga_cu_stream stream)) \
    X(int, cuModuleLoadData, (ga_cu_module *module, const void *image)) \
    X(int, cuModuleUnload, (ga_cu_module module)) \
    X(int, cuModuleGetFunction, (ga_cu_function *function, ga_cu_module module, const char *name)) \
    X(int, cuFuncGetAttribute, (int *value, int attribute, ga_cu_function function)) \
    X(int, cuFuncSetAttribute, (ga_cu_function function, int attribute, int value)) \
    X(int, cuLaunchKernel, (ga_cu_function function, unsigned blocks_x, unsigned blocks_y, \
                            unsigned blocks_z, unsigned threads_x, unsigned threads_y, \
                            unsigned threads_z, unsigned shared_bytes, ga_cu_stream stream, \
                            void **parameters, void **extra)) \
    X(int, cuThreadExchangeStreamCaptureMode, (int *mode)) \
    X(int, cuStreamBeginCapture_v2, (ga_cu_stream stream, int mode)) \
    X(int, cuStreamEndCapture, (ga_cu_stream stream, ga_cu_graph *graph)) \
    X(int, cuGraphCreate, (ga_cu_graph *graph, unsigned flags)) \
    X(int, cuGraphDestroy, (ga_cu_graph graph)) \
    X(int, cuGraphAddEmptyNode, (GA_NODE_PLACE)) \
    X(int, cuGraphAddKernelNode_v2, (GA_NODE_PLACE, const ga_cu_kernel_node *kernel)) \
    X(int, cuGraphAddMemcpyNode, (GA_NODE_PLACE, const ga_cu_copy_node *copy, \
                                  ga_cu_context context)) \
    X(int, cuGraphAddChildGraphNode, (GA_NODE_PLACE, ga_cu_graph child)) \
    X(int, cuGraphGetNodes, (ga_cu_graph graph, ga_cu_node *nodes, size_t *count)) \
    X(int, cuGraphNodeGetType, (ga_cu_node node, int *type)) \
    X(int, cuGraphKernelNodeGetParams_v2, (ga_cu_node node, ga_cu_kernel_node *kernel)) \
    X(int, cuGraphInstantiateWithFlags, (ga_cu_executable *executable, ga_cu_graph graph, \
                                         unsigned long long flags)) \
    X(int, cuGraphExecKernelNodeSetParams_v2, (ga_cu_executable executable, ga_cu_node node, \
                                               const ga_cu_kernel_node *kernel)) \
    X(int, cuGraphUpload, (ga_cu_executable executable, ga_cu_stream stream)) \
    X(int, cuGraphLaunch, (ga_cu_executable executable, ga_cu_stream stream)) \
    X(int, cuGraphExecDestroy, (ga_cu_executable executable))

#define GA_NVRTC_FUNCTIONS(X) \
    X(int, nvrtcVersion, (int *major, int *minor)) \
    X(const char *, nvrtcGetErrorString, (int error)) \
    X(int, nvrtcGetNumSupportedArchs, (int *count)) \
    X(int, nvrtcGetSupportedArchs, (int *architectures)) \
    X(int, nvrtcCreateProgram, (ga_nvrtc_program *program, const char *source, const char *name, \
                                int header_count, const char *const *headers, \
                                const char *const *header_names)) \
    X(int, nvrtcDestroyProgram, (ga_nvrtc_program *program)) \
    X(int, nvrtcAddNameExpression, (ga_nvrtc_program program, const char *expression)) \
    X(int, nvrtcGetLoweredName, (ga_nvrtc_program program, const char *expression, \
                                 const char **name)) \
    X(int, nvrtcCompileProgram, (ga_nvrtc_program program, int option_count, \
                                 const char *const *options)) \
    X(int, nvrtcGetProgramLogSize, (ga_nvrtc_program program, size_t *bytes)) \
    X(int, nvrtcGetProgramLog, (ga_nvrtc_program program, char *log)) \
    X(int, nvrtcGetCUBINSize, (ga_nvrtc_program program, size_t *bytes)) \
    X(int, nvrtcGetCUBIN, (ga_nvrtc_program program, char *image)) \
    X(int, nvrtcGetPTXSize, (ga_nvrtc_program program, size_t *bytes)) \
    X(int, nvrtcGetPTX, (ga_nvrtc_program program, char *image))

#define GA_GEMV_PARAMETERS \
    (ga_cublas_handle handle, int operation, int64_t m, int64_t n, const void *alpha, \
     const void *a, int64_t lda, const void *x, int64_t incx, const void *beta, void *y, \
     int64_t incy)

#define GA_CUBLAS_FUNCTIONS(X) \
    X(int, cublasGetProperty, (int property, int *value)) \
    X(const char *, cublasGetStatusName, (int status)) \
    X(int, cublasCreate_v2, (ga_cublas_handle *handle)) \
    X(int, cublasDestroy_v2, (ga_cublas_handle handle)) \
    X(int, cublasSetStream_v2, (ga_cublas_handle handle, ga_cu_stream stream)) \
    X(int, cublasSetWorkspace_v2, (ga_cublas_handle handle, void *workspace, size_t bytes)) \
    X(int, cublasSetMathMode, (ga_cublas_handle handle, int mode)) \
    X(int, cublasSgemv_v2_64, GA_GEMV_PARAMETERS) \
    X(int, cublasDgemv_v2_64, GA_GEMV_PARAMETERS) \
    X(int, cublasCgemv_v2_64, GA_GEMV_PARAMETERS) \
    X(int, cublasZgemv_v2_64, GA_GEMV_PARAMETERS) \
    X(int, cublasGemmEx_64, \
      (ga_cublas_handle handle, int a_operation, int b_operation, int64_t m, int64_t n, int64_t k, \
       const void *alpha, const void *a, int a_type, int64_t lda, const void *b, int b_type, \
       int64_t ldb, const void *beta, void *c, int c_type, int64_t ldc, int compute_type, \
       int algorithm)) \
    X(int, cublasGemmStridedBatchedEx_64, \
      (ga_cublas_handle handle, int a_operation, int b_operation, int64_t m, int64_t n, int64_t k, \
       const void *alpha, const void *a, int a_type, int64_t lda, long long a_stride, \
       const void *b, int b_type, int64_t ldb, long long b_stride, const void *beta, void *c, \
       int c_type, int64_t ldc, long long c_stride, int64_t batch, int compute_type, int algorithm))

/* clang-format on */

#define GA_DEFINE_CONSTANT(name, value) GA_##name = (value),
enum {
    GA_CUDA_CONSTANTS(GA_DEFINE_CONSTANT)
};

/* NOLINTNEXTLINE(bugprone-macro-parentheses): these are parts of a declarator. */
#define GA_DECLARE_POINTER(result, symbol, parameters) result(*symbol) parameters;

typedef struct {
    GA_DRIVER_FUNCTIONS(GA_DECLARE_POINTER)
} ga_driver_api;

typedef struct {
    GA_NVRTC_FUNCTIONS(GA_DECLARE_POINTER)
} ga_nvrtc_api;

typedef struct {
    GA_CUBLAS_FUNCTIONS(GA_DECLARE_POINTER)
} ga_cublas_api;

#endif
