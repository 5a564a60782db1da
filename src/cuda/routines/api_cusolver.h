/* The parts of cuSOLVER that we call, and cuBLAS's batched LU and trsm, in the manner of api.h.
 * All but geev exist in CUDA 12.0. */
#ifndef GA_CUDA_API_CUSOLVER_H
#define GA_CUDA_API_CUSOLVER_H

#include "cuda/runtime/api.h"

/* clang-format off */

#define GA_CUSOLVER_CONSTANTS(X) \
    X(CUSOLVER_STATUS_SUCCESS, 0) \
    X(CUSOLVER_STATUS_ALLOC_FAILED, 2) \
    X(CUSOLVER_EIG_MODE_NOVECTOR, 0) \
    X(CUSOLVER_EIG_MODE_VECTOR, 1) \
    X(CUBLAS_FILL_MODE_LOWER, 0) \
    X(CUBLAS_FILL_MODE_UPPER, 1) \
    X(CUBLAS_DIAG_NON_UNIT, 0) \
    X(CUBLAS_DIAG_UNIT, 1) \
    X(CUBLAS_SIDE_LEFT, 0) \
    X(CUBLAS_SIDE_RIGHT, 1)

/* The last parameters of a 64-bit routine's query for its workspaces, and of the routine. */
#define GA_SOLVER_SIZES size_t *device_bytes, size_t *host_bytes
#define GA_SOLVER_WORK \
    void *device_work, size_t device_bytes, void *host_work, size_t host_bytes, int *info

/* The older routines have a symbol for each type. Their workspaces are counted in elements. */
#define GA_FOR_EACH_TYPE(X, prefix, real_name, complex_name, parameters) \
    X(int, prefix##S##real_name, parameters) X(int, prefix##D##real_name, parameters) \
    X(int, prefix##C##complex_name, parameters) X(int, prefix##Z##complex_name, parameters)

#define GA_POTRF_BATCHED_PARAMETERS \
    (void *handle, int triangle, int n, void *a, int lda, int *infos, int batch)
#define GA_ORGQR_SIZE_PARAMETERS \
    (void *handle, int m, int n, int k, const void *a, int lda, const void *tau, int *length)
#define GA_ORGQR_PARAMETERS \
    (void *handle, int m, int n, int k, void *a, int lda, const void *tau, void *work, int length, \
     int *info)
#define GA_SYEVJ_SIZE_PARAMETERS \
    (void *handle, int mode, int triangle, int n, const void *a, int lda, const void *w, \
     int *length, void *options, int batch)
#define GA_SYEVJ_PARAMETERS \
    (void *handle, int mode, int triangle, int n, void *a, int lda, void *w, void *work, \
     int length, int *infos, void *options, int batch)
#define GA_GESVDJ_SIZE_PARAMETERS \
    (void *handle, int mode, int m, int n, const void *a, int lda, const void *s, const void *u, \
     int ldu, const void *v, int ldv, int *length, void *options, int batch)
#define GA_GESVDJ_PARAMETERS \
    (void *handle, int mode, int m, int n, void *a, int lda, void *s, void *u, int ldu, void *v, \
     int ldv, void *work, int length, int *infos, void *options, int batch)

#define GA_CUSOLVER_FUNCTIONS(X) \
    X(int, cusolverGetProperty, (int property, int *value)) \
    X(int, cusolverDnCreate, (void **handle)) \
    X(int, cusolverDnSetStream, (void *handle, ga_cu_stream stream)) \
    X(int, cusolverDnCreateParams, (void **options)) \
    X(int, cusolverDnCreateSyevjInfo, (void **options)) \
    X(int, cusolverDnCreateGesvdjInfo, (void **options)) \
    X(int, cusolverDnXgetrf_bufferSize, \
      (void *handle, void *options, int64_t m, int64_t n, int a_type, const void *a, int64_t lda, \
       int compute_type, GA_SOLVER_SIZES)) \
    X(int, cusolverDnXgetrf, \
      (void *handle, void *options, int64_t m, int64_t n, int a_type, void *a, int64_t lda, \
       int64_t *pivots, int compute_type, GA_SOLVER_WORK)) \
    X(int, cusolverDnXgetrs, \
      (void *handle, void *options, int operation, int64_t n, int64_t columns, int a_type, \
       const void *a, int64_t lda, const int64_t *pivots, int b_type, void *b, int64_t ldb, \
       int *info)) \
    X(int, cusolverDnXpotrf_bufferSize, \
      (void *handle, void *options, int triangle, int64_t n, int a_type, const void *a, \
       int64_t lda, int compute_type, GA_SOLVER_SIZES)) \
    X(int, cusolverDnXpotrf, \
      (void *handle, void *options, int triangle, int64_t n, int a_type, void *a, int64_t lda, \
       int compute_type, GA_SOLVER_WORK)) \
    X(int, cusolverDnXgeqrf_bufferSize, \
      (void *handle, void *options, int64_t m, int64_t n, int a_type, const void *a, int64_t lda, \
       int tau_type, const void *tau, int compute_type, GA_SOLVER_SIZES)) \
    X(int, cusolverDnXgeqrf, \
      (void *handle, void *options, int64_t m, int64_t n, int a_type, void *a, int64_t lda, \
       int tau_type, void *tau, int compute_type, GA_SOLVER_WORK)) \
    X(int, cusolverDnXsyevd_bufferSize, \
      (void *handle, void *options, int mode, int triangle, int64_t n, int a_type, const void *a, \
       int64_t lda, int w_type, const void *w, int compute_type, GA_SOLVER_SIZES)) \
    X(int, cusolverDnXsyevd, \
      (void *handle, void *options, int mode, int triangle, int64_t n, int a_type, void *a, \
       int64_t lda, int w_type, void *w, int compute_type, GA_SOLVER_WORK)) \
    X(int, cusolverDnXgesvd_bufferSize, \
      (void *handle, void *options, signed char u_job, signed char vh_job, int64_t m, int64_t n, \
       int a_type, const void *a, int64_t lda, int s_type, const void *s, int u_type, \
       const void *u, int64_t ldu, int vh_type, const void *vh, int64_t ldvh, int compute_type, \
       GA_SOLVER_SIZES)) \
    X(int, cusolverDnXgesvd, \
      (void *handle, void *options, signed char u_job, signed char vh_job, int64_t m, int64_t n, \
       int a_type, void *a, int64_t lda, int s_type, void *s, int u_type, void *u, int64_t ldu, \
       int vh_type, void *vh, int64_t ldvh, int compute_type, GA_SOLVER_WORK)) \
    GA_FOR_EACH_TYPE(X, cusolverDn, potrfBatched, potrfBatched, GA_POTRF_BATCHED_PARAMETERS) \
    GA_FOR_EACH_TYPE(X, cusolverDn, orgqr_bufferSize, ungqr_bufferSize, GA_ORGQR_SIZE_PARAMETERS) \
    GA_FOR_EACH_TYPE(X, cusolverDn, orgqr, ungqr, GA_ORGQR_PARAMETERS) \
    GA_FOR_EACH_TYPE(X, cusolverDn, syevjBatched_bufferSize, heevjBatched_bufferSize, \
                     GA_SYEVJ_SIZE_PARAMETERS) \
    GA_FOR_EACH_TYPE(X, cusolverDn, syevjBatched, heevjBatched, GA_SYEVJ_PARAMETERS) \
    GA_FOR_EACH_TYPE(X, cusolverDn, gesvdjBatched_bufferSize, gesvdjBatched_bufferSize, \
                     GA_GESVDJ_SIZE_PARAMETERS) \
    GA_FOR_EACH_TYPE(X, cusolverDn, gesvdjBatched, gesvdjBatched, GA_GESVDJ_PARAMETERS)

#define GA_GEEV_FUNCTIONS(X) \
    X(int, cusolverDnXgeev_bufferSize, \
      (void *handle, void *options, int left_mode, int right_mode, int64_t n, int a_type, \
       const void *a, int64_t lda, int w_type, const void *w, int left_type, const void *left, \
       int64_t ldl, int right_type, const void *right, int64_t ldr, int compute_type, \
       GA_SOLVER_SIZES)) \
    X(int, cusolverDnXgeev, \
      (void *handle, void *options, int left_mode, int right_mode, int64_t n, int a_type, void *a, \
       int64_t lda, int w_type, void *w, int left_type, void *left, int64_t ldl, int right_type, \
       void *right, int64_t ldr, int compute_type, GA_SOLVER_WORK))

/* Here, as in potrfBatched, the matrices are lists of addresses on the device. */
#define GA_GETRF_BATCHED_PARAMETERS \
    (ga_cublas_handle handle, int n, const void *a, int lda, int *pivots, int *infos, int batch)
#define GA_GETRS_BATCHED_PARAMETERS \
    (ga_cublas_handle handle, int operation, int n, int columns, const void *a, int lda, \
     const int *pivots, const void *b, int ldb, int *host_info, int batch)

#define GA_TRSM_PARAMETERS \
    (ga_cublas_handle handle, int side, int triangle, int operation, int diagonal, int m, int n, \
     const void *alpha, const void *a, int lda, void *b, int ldb)
#define GA_TRSM_BATCHED_PARAMETERS \
    (ga_cublas_handle handle, int side, int triangle, int operation, int diagonal, int m, int n, \
     const void *alpha, const void *a, int lda, const void *b, int ldb, int batch)

#define GA_LU_FUNCTIONS(X) \
    GA_FOR_EACH_TYPE(X, cublas, trsmBatched, trsmBatched, GA_TRSM_BATCHED_PARAMETERS) \
    GA_FOR_EACH_TYPE(X, cublas, trsm_v2, trsm_v2, GA_TRSM_PARAMETERS) \
    GA_FOR_EACH_TYPE(X, cublas, getrfBatched, getrfBatched, GA_GETRF_BATCHED_PARAMETERS) \
    GA_FOR_EACH_TYPE(X, cublas, getrsBatched, getrsBatched, GA_GETRS_BATCHED_PARAMETERS)

/* clang-format on */

enum {
    GA_CUSOLVER_CONSTANTS(GA_DEFINE_CONSTANT)
};

typedef struct {
    GA_CUSOLVER_FUNCTIONS(GA_DECLARE_POINTER)
} ga_cusolver_api;

typedef struct {
    GA_GEEV_FUNCTIONS(GA_DECLARE_POINTER)
} ga_geev_api;

typedef struct {
    GA_LU_FUNCTIONS(GA_DECLARE_POINTER)
} ga_lu_api;

#endif
