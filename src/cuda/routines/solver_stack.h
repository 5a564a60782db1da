/* Running a routine of cuSOLVER, or of cuBLAS, over a stack of matrices.
 *
 * Each array of a call is contiguous, and its first axis counts the matrices. The first array holds
 * them in column-major order, so its shape is (count, n, m). The last has an int32 `info` for each.
 * Nothing is empty, and no other thread knows the arrays. */
#ifndef GA_CUDA_SOLVER_STACK_H
#define GA_CUDA_SOLVER_STACK_H

#include "cuda/routines/api_cusolver.h"
#include "cuda/routines/routines.h"

extern ga_cusolver_api ga_cusolver;
extern ga_geev_api ga_geev;
extern ga_lu_api ga_lu;

extern ga_library ga_cusolver_library;

/* What a GPU keeps of cuSOLVER, for good. The options are left at their defaults. */
typedef struct {
    void *handle;
    void *options;
    void *syevj_options;
    void *gesvdj_options;
} ga_solver;

/* The matrices of one call to the library: a single one, unless the routine is batched. */
typedef struct {
    const ga_routine_call *call;
    ga_solver solver;
    ga_cublas_handle blas;
    int m, n;
    int count;
    int type; /* a cudaDataType, like `types` */
    int types[GA_ROUTINE_MAX_ARRAYS];
    void *arrays[GA_ROUTINE_MAX_ARRAYS]; /* each array's part, or the list of its addresses */
    int *infos;

    /* A method's `measure` sets either the two sizes in bytes, or a length in elements. */
    size_t device_bytes;
    size_t host_bytes;
    int length;
    void *device_work;
    void *host_work;
} ga_solver_part;

/* Both functions run without the host's lock, and return the library's code. */
typedef struct {
    const char *name;
    int (*measure)(ga_solver_part *part); /* NULL if there is no workspace */
    int (*compute)(const ga_solver_part *part);
    bool is_batched;
    bool is_cublas;
    bool needs_geev;
    bool is_listed[GA_ROUTINE_MAX_ARRAYS]; /* which arrays it takes as lists of addresses */
} ga_solver_method;

ga_status ga_solve_stack(ga_gpu *gpu, ga_routine_call *call, const ga_solver_method *method);

#endif
