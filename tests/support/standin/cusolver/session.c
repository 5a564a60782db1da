/* cuSOLVER's handles, and the argument rules of its routines. */
#include <string.h>

#include "problems.h"

GA_CUSOLVER_FUNCTIONS(DECLARE_FUNCTION)
GA_GEEV_FUNCTIONS(DECLARE_FUNCTION)

enum {
    INVALID_VALUE = 3,
    LARGEST_JACOBI_SIDE = 32,
    HOST_BYTES = 64,
};

/* A handle is the address of its device's stream, and options are that of a marker. */
static ga_cu_stream streams[MAX_DEVICES];
static char general_options, syevj_options, gesvdj_options;

#define REQUIRE(condition)                                                                         \
    if (!(condition)) {                                                                            \
        return standin_reject(INVALID_VALUE, "it requires that %s", #condition);                   \
    }

#define ENTER_WITH_HANDLE()                                                                        \
    ENTER(NEEDS_CONTEXT);                                                                          \
    REQUIRE(handle == (void *)&streams[standin_current_device()])

int cusolverGetProperty(int property, int *value) {
    ENTER(NEEDS_NOTHING);
    *value = property == GA_MAJOR_VERSION ? 12 : 999;
    return 0;
}

int cusolverDnCreate(void **handle) {
    ENTER(NEEDS_CONTEXT);
    *handle = (void *)&streams[standin_current_device()];
    return 0;
}

int cusolverDnSetStream(void *handle, ga_cu_stream stream) {
    ENTER_WITH_HANDLE();
    *(ga_cu_stream *)handle = stream;
    return 0;
}

#define DEFINE_CREATE(symbol, marker)                                                              \
    int symbol(void **options) {                                                                   \
        ENTER(NEEDS_NOTHING);                                                                      \
        *options = &(marker);                                                                      \
        return 0;                                                                                  \
    }

DEFINE_CREATE(cusolverDnCreateParams, general_options)
DEFINE_CREATE(cusolverDnCreateSyevjInfo, syevj_options)
DEFINE_CREATE(cusolverDnCreateGesvdjInfo, gesvdj_options)

/* What a routine has been offered to work in. */
typedef struct {
    void *device;
    size_t device_bytes;
    void *host;
    size_t host_bytes;
    int *infos;
} room;

#define ROOM ((room){device_work, device_bytes, host_work, host_bytes, info})

/* In elements. It varies with the problem, so that a query for another one is noticed. */
static int workspace_length(int64_t m, int64_t n, int64_t batch) {
    return (int)((m + 2 * n) * batch);
}

static int submit(void *handle, problem wanted, room given) {
    const operand *a = &wanted.operands[0];
    size_t needed =
        (size_t)workspace_length(a->rows, a->columns, wanted.batch) * standin_type_bytes(a->type);
    bool needs_room = wanted.solve != standin_getrs && !a->is_listed;
    REQUIRE(!needs_room || given.device_bytes >= needed);
    REQUIRE(given.infos != NULL && wanted.batch > 0);
    if (wanted.solve == standin_geev) {
        REQUIRE(given.host_bytes >= HOST_BYTES && standin_owner_of(given.host) == NO_DEVICE);
        memset(given.host, POISON, HOST_BYTES);
    }
    wanted.infos = given.infos;
    wanted.work = given.device;
    wanted.work_bytes = given.device_bytes;
    return standin_queue_problem(*(ga_cu_stream *)handle, &wanted) ? 0 : INVALID_VALUE;
}

static int64_t smaller(int64_t m, int64_t n) {
    return m < n ? m : n;
}

/* ---- The 64-bit routines. Queries leave most of their arguments to the routine to check. ---- */

#pragma GCC diagnostic ignored "-Wunused-parameter"

#define ENTER_GENERAL()                                                                            \
    ENTER_WITH_HANDLE();                                                                           \
    REQUIRE(options == &general_options && compute_type == a_type)

#define ANSWER_QUERY(m, host)                                                                      \
    ENTER_GENERAL();                                                                               \
    *device_bytes = (size_t)workspace_length(m, n, 1) * standin_type_bytes(a_type);                \
    *host_bytes = (host);                                                                          \
    return 0

int cusolverDnXgetrf_bufferSize(void *handle, void *options, int64_t m, int64_t n, int a_type,
                                const void *a, int64_t lda, int compute_type, GA_SOLVER_SIZES) {
    ANSWER_QUERY(m, 0);
}

int cusolverDnXgetrf(void *handle, void *options, int64_t m, int64_t n, int a_type, void *a,
                     int64_t lda, int64_t *pivots, int compute_type, GA_SOLVER_WORK) {
    ENTER_GENERAL();
    problem wanted = {standin_getrf,
                      {{MATRIX(a, a_type, m, n, lda)}, {VECTOR(pivots, TYPE_INT64, smaller(m, n))}},
                      .batch = 1};
    return submit(handle, wanted, ROOM);
}

int cusolverDnXpotrf_bufferSize(void *handle, void *options, int triangle, int64_t n, int a_type,
                                const void *a, int64_t lda, int compute_type, GA_SOLVER_SIZES) {
    ANSWER_QUERY(n, 0);
}

int cusolverDnXpotrf(void *handle, void *options, int triangle, int64_t n, int a_type, void *a,
                     int64_t lda, int compute_type, GA_SOLVER_WORK) {
    ENTER_GENERAL();
    REQUIRE(triangle == GA_CUBLAS_FILL_MODE_LOWER);
    problem wanted = {standin_potrf, {{MATRIX(a, a_type, n, n, lda)}}, .batch = 1};
    return submit(handle, wanted, ROOM);
}

int cusolverDnXgeqrf_bufferSize(void *handle, void *options, int64_t m, int64_t n, int a_type,
                                const void *a, int64_t lda, int tau_type, const void *tau,
                                int compute_type, GA_SOLVER_SIZES) {
    ANSWER_QUERY(m, 0);
}

int cusolverDnXgeqrf(void *handle, void *options, int64_t m, int64_t n, int a_type, void *a,
                     int64_t lda, int tau_type, void *tau, int compute_type, GA_SOLVER_WORK) {
    ENTER_GENERAL();
    REQUIRE(tau_type == a_type);
    problem wanted = {standin_geqrf,
                      {{MATRIX(a, a_type, m, n, lda)}, {VECTOR(tau, a_type, smaller(m, n))}},
                      .batch = 1};
    return submit(handle, wanted, ROOM);
}

int cusolverDnXsyevd_bufferSize(void *handle, void *options, int mode, int triangle, int64_t n,
                                int a_type, const void *a, int64_t lda, int w_type, const void *w,
                                int compute_type, GA_SOLVER_SIZES) {
    ANSWER_QUERY(n, 0);
}

int cusolverDnXsyevd(void *handle, void *options, int mode, int triangle, int64_t n, int a_type,
                     void *a, int64_t lda, int w_type, void *w, int compute_type, GA_SOLVER_WORK) {
    ENTER_GENERAL();
    REQUIRE(triangle == GA_CUBLAS_FILL_MODE_LOWER && w_type == standin_real_type(a_type));
    problem wanted = {
        standin_syev,
        {{MATRIX(a, a_type, n, n, lda), .is_destroyed = !mode}, {VECTOR(w, w_type, n)}},
        .batch = 1};
    return submit(handle, wanted, ROOM);
}

int cusolverDnXgesvd_bufferSize(void *handle, void *options, signed char u_job, signed char vh_job,
                                int64_t m, int64_t n, int a_type, const void *a, int64_t lda,
                                int s_type, const void *s, int u_type, const void *u, int64_t ldu,
                                int vh_type, const void *vh, int64_t ldvh, int compute_type,
                                GA_SOLVER_SIZES) {
    ANSWER_QUERY(m, 0);
}

int cusolverDnXgesvd(void *handle, void *options, signed char u_job, signed char vh_job, int64_t m,
                     int64_t n, int a_type, void *a, int64_t lda, int s_type, void *s, int u_type,
                     void *u, int64_t ldu, int vh_type, void *vh, int64_t ldvh, int compute_type,
                     GA_SOLVER_WORK) {
    ENTER_GENERAL();
    REQUIRE(m >= n && strchr("ASN", u_job) && strchr("ASN", vh_job));
    REQUIRE(s_type == standin_real_type(a_type) && u_type == a_type && vh_type == a_type);
    int64_t width = u_job == 'A' ? m : n;
    problem wanted = {standin_gesvd,
                      {{MATRIX(a, a_type, m, n, lda), .is_destroyed = true},
                       {VECTOR(s, s_type, n)},
                       {MATRIX(u, a_type, m, u_job == 'N' ? 0 : width, ldu)},
                       {MATRIX(vh, a_type, n, vh_job == 'N' ? 0 : n, ldvh)}},
                      .batch = 1};
    return submit(handle, wanted, ROOM);
}

int cusolverDnXgeev_bufferSize(void *handle, void *options, int left_mode, int right_mode,
                               int64_t n, int a_type, const void *a, int64_t lda, int w_type,
                               const void *w, int left_type, const void *left, int64_t ldl,
                               int right_type, const void *right, int64_t ldr, int compute_type,
                               GA_SOLVER_SIZES) {
    ANSWER_QUERY(n, HOST_BYTES);
}

int cusolverDnXgeev(void *handle, void *options, int left_mode, int right_mode, int64_t n,
                    int a_type, void *a, int64_t lda, int w_type, void *w, int left_type,
                    void *left, int64_t ldl, int right_type, void *right, int64_t ldr,
                    int compute_type, GA_SOLVER_WORK) {
    ENTER_GENERAL();
    REQUIRE(left_mode == GA_CUSOLVER_EIG_MODE_NOVECTOR && right_type == a_type);
    REQUIRE(w_type != standin_real_type(w_type) &&
            standin_real_type(w_type) == standin_real_type(a_type));
    problem wanted = {standin_geev,
                      {{MATRIX(a, a_type, n, n, lda), .is_destroyed = true},
                       {VECTOR(w, w_type, n)},
                       {MATRIX(right, a_type, n, right_mode ? n : 0, ldr)}},
                      .batch = 1};
    return submit(handle, wanted, ROOM);
}

int cusolverDnXgetrs(void *handle, void *options, int operation, int64_t n, int64_t columns,
                     int a_type, const void *a, int64_t lda, const int64_t *pivots, int b_type,
                     void *b, int64_t ldb, int *info) {
    ENTER_WITH_HANDLE();
    REQUIRE(options == &general_options && operation == GA_CUBLAS_OP_N && b_type == a_type);
    problem wanted = {standin_getrs,
                      {{MATRIX(a, a_type, n, n, lda), .is_constant = true},
                       {VECTOR(pivots, TYPE_INT64, n), .is_constant = true},
                       {MATRIX(b, a_type, n, columns, ldb)}},
                      .batch = 1};
    return submit(handle, wanted, (room){.infos = info});
}

/* ---- The routines with a symbol for each type ---- */

#define TYPED_ROOM(type, infos)                                                                    \
    ((room){work, (size_t)length * standin_type_bytes(type), NULL, 0, infos})

#define DEFINE_QUERY(symbol, parameters, m, batch)                                                 \
    int symbol parameters {                                                                        \
        ENTER_WITH_HANDLE();                                                                       \
        *length = workspace_length(m, n, batch);                                                   \
        return 0;                                                                                  \
    }

#define DEFINE_POTRF(symbol, type)                                                                 \
    int symbol GA_POTRF_BATCHED_PARAMETERS {                                                       \
        ENTER_WITH_HANDLE();                                                                       \
        REQUIRE(triangle == GA_CUBLAS_FILL_MODE_LOWER);                                            \
        problem wanted = {                                                                         \
            standin_potrf, {{MATRIX(a, type, n, n, lda), .is_listed = true}}, .batch = batch};     \
        return submit(handle, wanted, (room){.infos = infos});                                     \
    }

#define DEFINE_ORGQR(symbol, type)                                                                 \
    DEFINE_QUERY(symbol##_bufferSize, GA_ORGQR_SIZE_PARAMETERS, m, 1)                              \
    int symbol GA_ORGQR_PARAMETERS {                                                               \
        ENTER_WITH_HANDLE();                                                                       \
        REQUIRE(m >= n && n >= k);                                                                 \
        problem wanted = {                                                                         \
            standin_orgqr,                                                                         \
            {{MATRIX(a, type, m, n, lda)}, {VECTOR(tau, type, k), .is_constant = true}},           \
            .batch = 1};                                                                           \
        return submit(handle, wanted, TYPED_ROOM(type, info));                                     \
    }

#define DEFINE_SYEVJ(symbol, type)                                                                 \
    DEFINE_QUERY(symbol##_bufferSize, GA_SYEVJ_SIZE_PARAMETERS, n, batch)                          \
    int symbol GA_SYEVJ_PARAMETERS {                                                               \
        ENTER_WITH_HANDLE();                                                                       \
        REQUIRE(options == &syevj_options && triangle == GA_CUBLAS_FILL_MODE_LOWER);               \
        problem wanted = {standin_syev,                                                            \
                          {{MATRIX(a, type, n, n, lda), .is_destroyed = !mode},                    \
                           {VECTOR(w, standin_real_type(type), n)}},                               \
                          .batch = batch};                                                         \
        return submit(handle, wanted, TYPED_ROOM(type, infos));                                    \
    }

#define DEFINE_GESVDJ(symbol, type)                                                                \
    DEFINE_QUERY(symbol##_bufferSize, GA_GESVDJ_SIZE_PARAMETERS, m, batch)                         \
    int symbol GA_GESVDJ_PARAMETERS {                                                              \
        ENTER_WITH_HANDLE();                                                                       \
        REQUIRE(options == &gesvdj_options && m <= LARGEST_JACOBI_SIDE &&                          \
                n <= LARGEST_JACOBI_SIDE);                                                         \
        problem wanted = {standin_gesvdj,                                                          \
                          {{MATRIX(a, type, m, n, lda), .is_destroyed = true},                     \
                           {VECTOR(s, standin_real_type(type), smaller(m, n))},                    \
                           {MATRIX(u, type, m, m, ldu), .is_destroyed = !mode},                    \
                           {MATRIX(v, type, n, n, ldv), .is_destroyed = !mode}},                   \
                          .batch = batch};                                                         \
        return submit(handle, wanted, TYPED_ROOM(type, infos));                                    \
    }

DEFINE_POTRF(cusolverDnSpotrfBatched, GA_CUDA_R_32F)
DEFINE_POTRF(cusolverDnDpotrfBatched, GA_CUDA_R_64F)
DEFINE_POTRF(cusolverDnCpotrfBatched, GA_CUDA_C_32F)
DEFINE_POTRF(cusolverDnZpotrfBatched, GA_CUDA_C_64F)
DEFINE_ORGQR(cusolverDnSorgqr, GA_CUDA_R_32F)
DEFINE_ORGQR(cusolverDnDorgqr, GA_CUDA_R_64F)
DEFINE_ORGQR(cusolverDnCungqr, GA_CUDA_C_32F)
DEFINE_ORGQR(cusolverDnZungqr, GA_CUDA_C_64F)
DEFINE_SYEVJ(cusolverDnSsyevjBatched, GA_CUDA_R_32F)
DEFINE_SYEVJ(cusolverDnDsyevjBatched, GA_CUDA_R_64F)
DEFINE_SYEVJ(cusolverDnCheevjBatched, GA_CUDA_C_32F)
DEFINE_SYEVJ(cusolverDnZheevjBatched, GA_CUDA_C_64F)
DEFINE_GESVDJ(cusolverDnSgesvdjBatched, GA_CUDA_R_32F)
DEFINE_GESVDJ(cusolverDnDgesvdjBatched, GA_CUDA_R_64F)
DEFINE_GESVDJ(cusolverDnCgesvdjBatched, GA_CUDA_C_32F)
DEFINE_GESVDJ(cusolverDnZgesvdjBatched, GA_CUDA_C_64F)
