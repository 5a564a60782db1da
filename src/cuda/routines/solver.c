/* The factorisations behind gpuarr.linalg, under LAPACK's names. A comment gives each one's arrays,
 * less the infos, and then its numbers. solver_stack.h gives their layout. */
#include "cuda/routines/solver_stack.h"

/* The function for the matrices' type, of the four in a table. */
#define TYPED(table, prefix, real_name, complex_name)                                              \
    (part->type == GA_CUDA_R_32F   ? (table).prefix##S##real_name                                  \
     : part->type == GA_CUDA_R_64F ? (table).prefix##D##real_name                                  \
     : part->type == GA_CUDA_C_32F ? (table).prefix##C##complex_name                               \
                                   : (table).prefix##Z##complex_name)
#define CUSOLVER(real_name, complex_name) TYPED(ga_cusolver, cusolverDn, real_name, complex_name)
#define CUBLAS(name) TYPED(ga_lu, cublas, name, name)

/* Arguments that the 64-bit routines share. All types are given, and no matrix is padded. */
#define HANDLES part->solver.handle, part->solver.options
#define ARRAY(index) part->types[index], part->arrays[index]
#define SIZES part->type, &part->device_bytes, &part->host_bytes
#define WORK                                                                                       \
    part->type, part->device_work, part->device_bytes, part->host_work, part->host_bytes,          \
        part->infos

/* Defines a routine's `run` from the fields of its method. */
#define DEFINE_ROUTINE(routine, ...)                                                               \
    static ga_status routine(ga_gpu *gpu, ga_routine_call *call) {                                 \
        static const ga_solver_method method = {.name = #routine, __VA_ARGS__};                    \
        return ga_solve_stack(gpu, call, &method);                                                 \
    }

static int length_of(const ga_solver_part *part, int index) {
    return (int)part->call->arrays[index]->shape[1];
}

static bool is_set(const ga_solver_part *part, int number) {
    return part->call->numbers[number].words[0] != 0;
}

static int vector_mode(const ga_solver_part *part) {
    return is_set(part, 0) ? GA_CUSOLVER_EIG_MODE_VECTOR : GA_CUSOLVER_EIG_MODE_NOVECTOR;
}

/* ---- getrf(a, pivots). Pivots count from 1, in int64 or, if batched, in int32. ---- */

static int measure_getrf(ga_solver_part *part) {
    return ga_cusolver.cusolverDnXgetrf_bufferSize(HANDLES, part->m, part->n, ARRAY(0), part->m,
                                                   SIZES);
}

static int compute_getrf(const ga_solver_part *part) {
    return ga_cusolver.cusolverDnXgetrf(HANDLES, part->m, part->n, ARRAY(0), part->m,
                                        part->arrays[1], WORK);
}

static int compute_getrf_batched(const ga_solver_part *part) {
    return CUBLAS(getrfBatched)(part->blas, part->n, part->arrays[0], part->n, part->arrays[1],
                                part->infos, part->count);
}

DEFINE_ROUTINE(getrf, .measure = measure_getrf, .compute = compute_getrf)
DEFINE_ROUTINE(getrf_batched, .compute = compute_getrf_batched, .is_batched = true,
               .is_cublas = true, .is_listed = {[0] = true})

/* ---- getrs(factors, pivots, b) ---- */

static int compute_getrs(const ga_solver_part *part) {
    return ga_cusolver.cusolverDnXgetrs(HANDLES, GA_CUBLAS_OP_N, part->n, length_of(part, 2),
                                        ARRAY(0), part->n, part->arrays[1], ARRAY(2), part->n,
                                        part->infos);
}

static int compute_getrs_batched(const ga_solver_part *part) {
    int bad_argument = 0; /* The status tells of it too. */
    return CUBLAS(getrsBatched)(part->blas, GA_CUBLAS_OP_N, part->n, length_of(part, 2),
                                part->arrays[0], part->n, part->arrays[1], part->arrays[2], part->n,
                                &bad_argument, part->count);
}

DEFINE_ROUTINE(getrs, .compute = compute_getrs)
DEFINE_ROUTINE(getrs_batched, .compute = compute_getrs_batched, .is_batched = true,
               .is_cublas = true, .is_listed = {[0] = true, [2] = true})

/* ---- trsm(a, b; is lower, is transposed, has a unit diagonal), which solves a x = b ---- */

static const void *one(const ga_solver_part *part) {
    /* Complex numbers, whose first halves serve the real types. */
    static const _Alignas(16) float single_one[2] = {1, 0};
    static const _Alignas(16) double double_one[2] = {1, 0};
    bool is_single = part->type == GA_CUDA_R_32F || part->type == GA_CUDA_C_32F;
    return is_single ? (const void *)single_one : double_one;
}

#define TRSM_ARGUMENTS                                                                             \
    part->blas, GA_CUBLAS_SIDE_LEFT,                                                               \
        is_set(part, 0) ? GA_CUBLAS_FILL_MODE_LOWER : GA_CUBLAS_FILL_MODE_UPPER,                   \
        is_set(part, 1) ? GA_CUBLAS_OP_T : GA_CUBLAS_OP_N,                                         \
        is_set(part, 2) ? GA_CUBLAS_DIAG_UNIT : GA_CUBLAS_DIAG_NON_UNIT, part->n,                  \
        length_of(part, 1), one(part), part->arrays[0], part->n, part->arrays[1], part->n

static int compute_trsm(const ga_solver_part *part) {
    return CUBLAS(trsm_v2)(TRSM_ARGUMENTS);
}

static int compute_trsm_batched(const ga_solver_part *part) {
    return CUBLAS(trsmBatched)(TRSM_ARGUMENTS, part->count);
}

DEFINE_ROUTINE(trsm, .compute = compute_trsm, .is_cublas = true)
DEFINE_ROUTINE(trsm_batched, .compute = compute_trsm_batched, .is_batched = true, .is_cublas = true,
               .is_listed = {[0] = true, [1] = true})

/* ---- divide_by_lu(factors, b), which solves x (LU)' = b, with no conjugation ---- */

static int divide_by_triangle(const ga_solver_part *part, int triangle, int diagonal) {
    return CUBLAS(trsm_v2)(part->blas, GA_CUBLAS_SIDE_RIGHT, triangle, GA_CUBLAS_OP_T, diagonal,
                           part->n, part->n, one(part), part->arrays[0], part->n, part->arrays[1],
                           part->n);
}

static int compute_division(const ga_solver_part *part) {
    int result = divide_by_triangle(part, GA_CUBLAS_FILL_MODE_LOWER, GA_CUBLAS_DIAG_UNIT);
    return result != 0
               ? result
               : divide_by_triangle(part, GA_CUBLAS_FILL_MODE_UPPER, GA_CUBLAS_DIAG_NON_UNIT);
}

DEFINE_ROUTINE(divide_by_lu, .compute = compute_division, .is_cublas = true)

/* ---- potrf(a), in the lower triangle ---- */

static int measure_potrf(ga_solver_part *part) {
    return ga_cusolver.cusolverDnXpotrf_bufferSize(HANDLES, GA_CUBLAS_FILL_MODE_LOWER, part->n,
                                                   ARRAY(0), part->n, SIZES);
}

static int compute_potrf(const ga_solver_part *part) {
    return ga_cusolver.cusolverDnXpotrf(HANDLES, GA_CUBLAS_FILL_MODE_LOWER, part->n, ARRAY(0),
                                        part->n, WORK);
}

static int compute_potrf_batched(const ga_solver_part *part) {
    return CUSOLVER(potrfBatched, potrfBatched)(part->solver.handle, GA_CUBLAS_FILL_MODE_LOWER,
                                                part->n, part->arrays[0], part->n, part->infos,
                                                part->count);
}

DEFINE_ROUTINE(potrf, .measure = measure_potrf, .compute = compute_potrf)
DEFINE_ROUTINE(potrf_batched, .compute = compute_potrf_batched, .is_batched = true,
               .is_listed = {[0] = true})

/* ---- geqrf(a, tau) ---- */

static int measure_geqrf(ga_solver_part *part) {
    return ga_cusolver.cusolverDnXgeqrf_bufferSize(HANDLES, part->m, part->n, ARRAY(0), part->m,
                                                   ARRAY(1), SIZES);
}

static int compute_geqrf(const ga_solver_part *part) {
    return ga_cusolver.cusolverDnXgeqrf(HANDLES, part->m, part->n, ARRAY(0), part->m, ARRAY(1),
                                        WORK);
}

DEFINE_ROUTINE(geqrf, .measure = measure_geqrf, .compute = compute_geqrf)

/* ---- orgqr(reflectors, tau) ---- */

static int measure_orgqr(ga_solver_part *part) {
    return CUSOLVER(orgqr_bufferSize, ungqr_bufferSize)(part->solver.handle, part->m, part->n,
                                                        length_of(part, 1), part->arrays[0],
                                                        part->m, part->arrays[1], &part->length);
}

static int compute_orgqr(const ga_solver_part *part) {
    return CUSOLVER(orgqr, ungqr)(part->solver.handle, part->m, part->n, length_of(part, 1),
                                  part->arrays[0], part->m, part->arrays[1], part->device_work,
                                  part->length, part->infos);
}

DEFINE_ROUTINE(orgqr, .measure = measure_orgqr, .compute = compute_orgqr)

/* ---- syevd and syevj(a, values; wants vectors). They read the lower triangle. ---- */

static int measure_syevd(ga_solver_part *part) {
    return ga_cusolver.cusolverDnXsyevd_bufferSize(HANDLES, vector_mode(part),
                                                   GA_CUBLAS_FILL_MODE_LOWER, part->n, ARRAY(0),
                                                   part->n, ARRAY(1), SIZES);
}

static int compute_syevd(const ga_solver_part *part) {
    return ga_cusolver.cusolverDnXsyevd(HANDLES, vector_mode(part), GA_CUBLAS_FILL_MODE_LOWER,
                                        part->n, ARRAY(0), part->n, ARRAY(1), WORK);
}

static int measure_syevj(ga_solver_part *part) {
    return CUSOLVER(syevjBatched_bufferSize, heevjBatched_bufferSize)(
        part->solver.handle, vector_mode(part), GA_CUBLAS_FILL_MODE_LOWER, part->n, part->arrays[0],
        part->n, part->arrays[1], &part->length, part->solver.syevj_options, part->count);
}

static int compute_syevj(const ga_solver_part *part) {
    return CUSOLVER(syevjBatched, heevjBatched)(
        part->solver.handle, vector_mode(part), GA_CUBLAS_FILL_MODE_LOWER, part->n, part->arrays[0],
        part->n, part->arrays[1], part->device_work, part->length, part->infos,
        part->solver.syevj_options, part->count);
}

DEFINE_ROUTINE(syevd, .measure = measure_syevd, .compute = compute_syevd)
DEFINE_ROUTINE(syevj_batched, .measure = measure_syevj, .compute = compute_syevj,
               .is_batched = true)

/* ---- gesvd(a, values, u, vh; wants vectors), for m >= n. u has n or m columns. ---- */

static signed char svd_job(const ga_solver_part *part) {
    if (vector_mode(part) == GA_CUSOLVER_EIG_MODE_NOVECTOR) {
        return 'N';
    }
    return length_of(part, 2) == part->m ? 'A' : 'S';
}

static int measure_gesvd(ga_solver_part *part) {
    return ga_cusolver.cusolverDnXgesvd_bufferSize(HANDLES, svd_job(part), svd_job(part), part->m,
                                                   part->n, ARRAY(0), part->m, ARRAY(1), ARRAY(2),
                                                   part->m, ARRAY(3), part->n, SIZES);
}

static int compute_gesvd(const ga_solver_part *part) {
    return ga_cusolver.cusolverDnXgesvd(HANDLES, svd_job(part), svd_job(part), part->m, part->n,
                                        ARRAY(0), part->m, ARRAY(1), ARRAY(2), part->m, ARRAY(3),
                                        part->n, WORK);
}

DEFINE_ROUTINE(gesvd, .measure = measure_gesvd, .compute = compute_gesvd)

/* ---- gesvdj(a, values, u, v; wants vectors). u and v are square, wanted or not. ---- */

static int measure_gesvdj(ga_solver_part *part) {
    return CUSOLVER(gesvdjBatched_bufferSize, gesvdjBatched_bufferSize)(
        part->solver.handle, vector_mode(part), part->m, part->n, part->arrays[0], part->m,
        part->arrays[1], part->arrays[2], part->m, part->arrays[3], part->n, &part->length,
        part->solver.gesvdj_options, part->count);
}

static int compute_gesvdj(const ga_solver_part *part) {
    return CUSOLVER(gesvdjBatched, gesvdjBatched)(
        part->solver.handle, vector_mode(part), part->m, part->n, part->arrays[0], part->m,
        part->arrays[1], part->arrays[2], part->m, part->arrays[3], part->n, part->device_work,
        part->length, part->infos, part->solver.gesvdj_options, part->count);
}

DEFINE_ROUTINE(gesvdj_batched, .measure = measure_gesvdj, .compute = compute_gesvdj,
               .is_batched = true)

/* ---- geev(a, complex values, right vectors of a's type; wants vectors) ---- */

static int measure_geev(ga_solver_part *part) {
    return ga_geev.cusolverDnXgeev_bufferSize(
        HANDLES, GA_CUSOLVER_EIG_MODE_NOVECTOR, vector_mode(part), part->n, ARRAY(0), part->n,
        ARRAY(1), part->type, NULL, part->n, ARRAY(2), part->n, SIZES);
}

static int compute_geev(const ga_solver_part *part) {
    return ga_geev.cusolverDnXgeev(HANDLES, GA_CUSOLVER_EIG_MODE_NOVECTOR, vector_mode(part),
                                   part->n, ARRAY(0), part->n, ARRAY(1), part->type, NULL, part->n,
                                   ARRAY(2), part->n, WORK);
}

DEFINE_ROUTINE(geev, .measure = measure_geev, .compute = compute_geev, .needs_geev = true)

static const ga_cuda_routine routines[] = {
    {"getrf", 0, 3, 0, getrf},
    {"getrf_batched", 0, 3, 0, getrf_batched},
    {"getrs", 2, 2, 0, getrs},
    {"getrs_batched", 2, 2, 0, getrs_batched},
    {"trsm", 1, 2, 3, trsm},
    {"trsm_batched", 1, 2, 3, trsm_batched},
    {"divide_by_lu", 1, 2, 0, divide_by_lu},
    {"potrf", 0, 2, 0, potrf},
    {"potrf_batched", 0, 2, 0, potrf_batched},
    {"geqrf", 0, 3, 0, geqrf},
    {"orgqr", 0, 3, 0, orgqr},
    {"syevd", 0, 3, 1, syevd},
    {"syevj_batched", 0, 3, 1, syevj_batched},
    {"gesvd", 0, 5, 1, gesvd},
    {"gesvdj_batched", 0, 5, 1, gesvdj_batched},
    {"geev", 0, 4, 1, geev},
    {0},
};

const ga_routine_family ga_solver_family = {
    .libraries = {&ga_cusolver_library},
    .routines = routines,
};
