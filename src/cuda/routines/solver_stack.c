/* Loads cuSOLVER, provides a routine's workspaces, and takes it through a stack. */
#include "cuda/routines/solver_stack.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

/* Below any limit on a grid's axes, and it bounds the workspace of the Jacobi routines. */
#define LARGEST_BATCH 32768
#define MICROSECONDS_BETWEEN_YIELDS 50000

ga_cusolver_api ga_cusolver;
ga_geev_api ga_geev;
ga_lu_api ga_lu;

static ga_solver solvers[GA_MAX_DEVICES];

/* The method that last ran out of memory, until it succeeds. cuSOLVER may go on failing in it, with
 * another status, once there is room. */
static const ga_solver_method *starved[GA_MAX_DEVICES];

/* cuSOLVER 11 belongs to CUDA 12, and its minor number is unrelated to CUDA's. */
static int read_cusolver_version(const void *table, ga_version *version) {
    const ga_cusolver_api *api = table;
    int major = 0;
    int result = api->cusolverGetProperty(GA_MAJOR_VERSION, &major);
    *version = (ga_version){major + 1, 0};
    return result;
}

ga_library ga_cusolver_library =
    GA_LIBRARY("cusolver", "cuSOLVER", GA_CUSOLVER_FUNCTIONS, &ga_cusolver, read_cusolver_version);

/* Apart from the rest, so that an older cuSOLVER lacks nothing else. */
static ga_library geev_library =
    GA_LIBRARY("cusolver", "eig and eigvals need CUDA 12.6.2 or later, and cuSOLVER",
               GA_GEEV_FUNCTIONS, &ga_geev, NULL);

static ga_library lu_library = GA_LIBRARY("cublas", "cuBLAS", GA_LU_FUNCTIONS, &ga_lu, NULL);

static ga_status load(ga_gpu *gpu, ga_library *library) {
    ga_gpu_deactivate(gpu);
    return ga_gpu_reactivate(gpu, ga_load_library(library));
}

static ga_status check_cusolver(ga_gpu *gpu, int result, const char *call) {
    if (result == GA_CUSOLVER_STATUS_SUCCESS) {
        return GA_OK;
    }
    GA_TRY(ga_check_earlier_fault(gpu, call));
    if (result == GA_CUSOLVER_STATUS_ALLOC_FAILED || ga_gpu_is_nearly_full()) {
        return GA_FAIL(GA_MEMORY_ERROR, "%s: %s ran out of memory (cuSOLVER's status %d)",
                       gpu->device.label, call, result);
    }
    return GA_FAIL(GA_DEVICE_ERROR, "%s: %s failed with cuSOLVER's status %d", gpu->device.label,
                   call, result);
}

static int create_once(int (*create)(void **), void **object) {
    void *created = *object;
    int result = created == NULL ? create(&created) : 0;
    *object = result == 0 ? created : NULL;
    return result;
}

/* What a failed attempt has made serves the next one. */
static int create_solver(ga_solver *solver, ga_cu_stream stream) {
    int result = create_once(ga_cusolver.cusolverDnCreate, &solver->handle);
    if (result == 0) {
        result = ga_cusolver.cusolverDnSetStream(solver->handle, stream);
    }
    if (result == 0) {
        result = create_once(ga_cusolver.cusolverDnCreateParams, &solver->options);
    }
    if (result == 0) {
        result = create_once(ga_cusolver.cusolverDnCreateSyevjInfo, &solver->syevj_options);
    }
    if (result == 0) {
        result = create_once(ga_cusolver.cusolverDnCreateGesvdjInfo, &solver->gesvdj_options);
    }
    return result;
}

static ga_status find_handles(ga_gpu *gpu, const ga_solver_method *method, ga_solver_part *part) {
    if (method->is_cublas) {
        GA_TRY(load(gpu, &ga_cublas_library));
        GA_TRY(load(gpu, &lu_library));
        GA_TRY(ga_gpu_ensure_blas(gpu));
        part->blas = gpu->blas;
        return GA_OK;
    }
    if (method->needs_geev) {
        GA_TRY(load(gpu, &geev_library));
    }
    ga_solver *solver = &solvers[gpu->device.id];
    if (solver->gesvdj_options == NULL) {
        int result = GA_UNLOCKED(create_solver(solver, gpu->stream));
        GA_TRY(check_cusolver(gpu, result, "starting cuSOLVER"));
    }
    part->solver = *solver;
    return GA_OK;
}

static ga_status describe_arrays(const ga_routine_call *call, ga_solver_part *part) {
    static const int types[GA_DTYPE_COUNT] = {
        [GA_FLOAT32] = GA_CUDA_R_32F,
        [GA_FLOAT64] = GA_CUDA_R_64F,
        [GA_COMPLEX64] = GA_CUDA_C_32F,
        [GA_COMPLEX128] = GA_CUDA_C_64F,
    };
    for (int i = 0; i < call->array_count; i++) {
        const ga_array *array = call->arrays[i];
        for (int axis = 1; axis < array->ndim; axis++) {
            if (array->shape[axis] > INT_MAX) {
                return GA_FAIL(GA_VALUE_ERROR,
                               "a matrix may have at most %d rows and columns, not %" PRId64,
                               INT_MAX, array->shape[axis]);
            }
        }
        part->types[i] = types[array->dtype];
    }
    part->type = part->types[0];
    part->n = (int)call->arrays[0]->shape[1];
    part->m = (int)call->arrays[0]->shape[2];
    return GA_OK;
}

/* A stack as the library takes it: where each array starts, and the bytes from item to item. */
typedef struct {
    int64_t count;
    int64_t part_count; /* matrices in a full part */
    int64_t starts[GA_ROUTINE_MAX_ARRAYS];
    int64_t steps[GA_ROUTINE_MAX_ARRAYS];
} stack;

static ga_status locate(ga_gpu *gpu, ga_routine_call *call, const ga_solver_method *method,
                        stack *all) {
    all->count = call->arrays[0]->shape[0];
    all->part_count = method->is_batched ? LARGEST_BATCH : 1;
    for (int i = 0; i < call->array_count; i++) {
        all->starts[i] = call->addresses[i];
        all->steps[i] = call->arrays[i]->strides[0];
        if (method->is_listed[i]) {
            GA_TRY(ga_gpu_addresses(gpu, call, all->starts[i], all->steps[i], all->count,
                                    &all->starts[i]));
            all->steps[i] = sizeof(int64_t);
        }
    }
    return GA_OK;
}

static void select_part(const stack *all, int64_t first, ga_solver_part *part) {
    int64_t left = all->count - first;
    part->count = (int)(left < all->part_count ? left : all->part_count);
    for (int i = 0; i < part->call->array_count; i++) {
        part->arrays[i] = (void *)(uintptr_t)(all->starts[i] + first * all->steps[i]);
    }
    part->infos = part->arrays[part->call->array_count - 1];
}

/* The first part is the largest, so its workspaces serve them all. */
static ga_status provide_workspaces(ga_gpu *gpu, ga_routine_call *call,
                                    const ga_solver_method *method, ga_solver_part *part) {
    int result = GA_UNLOCKED(method->measure(part));
    GA_TRY(check_cusolver(gpu, result, method->name));
    int64_t bytes =
        (int64_t)part->device_bytes + (int64_t)part->length * ga_itemsize(call->arrays[0]->dtype);
    int64_t address = 0;
    GA_TRY(ga_gpu_workspace(gpu, call, bytes > 0 ? bytes : 1, &address));
    part->device_work = (void *)(uintptr_t)address;
    if (part->host_bytes > 0) {
        part->host_work = ga_allocate(part->host_bytes);
        return part->host_work == NULL ? GA_MEMORY_ERROR : GA_OK;
    }
    return GA_OK;
}

static ga_status compute_part(ga_gpu *gpu, const ga_solver_method *method,
                              const ga_solver_part *part) {
    void *token = ga_host.unlock();
    int result = method->compute(part);
    /* Queued work may still be using the host's workspace. */
    int waited = part->host_work != NULL ? ga_driver.cuStreamSynchronize(gpu->stream) : 0;
    ga_host.lock(token);
    GA_TRY(ga_check_driver(gpu, waited, method->name));
    return method->is_cublas ? ga_check_cublas(gpu, result, method->name)
                             : check_cusolver(gpu, result, method->name);
}

static ga_status compute_parts(ga_gpu *gpu, const ga_solver_method *method, const stack *all,
                               ga_solver_part *part) {
    GA_TRY(ga_gpu_make_room(gpu));
    int64_t yielded = ga_microseconds();
    for (int64_t first = 0; first < all->count; first += all->part_count) {
        if (ga_microseconds() - yielded > MICROSECONDS_BETWEEN_YIELDS) {
            GA_TRY(ga_gpu_yield(gpu));
            yielded = ga_microseconds();
        }
        select_part(all, first, part);
        GA_TRY(compute_part(gpu, method, part));
    }
    return GA_OK;
}

/* This status starts the call again, and its matrices may be half factorised. The call's result
 * marks it, so that it then fails at once. */
static ga_status give_up(ga_gpu *gpu, ga_routine_call *call, const ga_solver_method *method) {
    call->result = 1;
    starved[gpu->device.id] = method;
    return GA_FAIL(GA_MEMORY_ERROR,
                   "%s: %s ran out of memory; free some, and restart Python if it still fails",
                   gpu->device.label, method->name);
}

ga_status ga_solve_stack(ga_gpu *gpu, ga_routine_call *call, const ga_solver_method *method) {
    if (call->result != 0) {
        return give_up(gpu, call, method);
    }
    ga_solver_part part = {.call = call};
    stack all = {0};
    GA_TRY(describe_arrays(call, &part));
    GA_TRY(find_handles(gpu, method, &part));
    GA_TRY(locate(gpu, call, method, &all));
    select_part(&all, 0, &part);
    if (method->measure != NULL) {
        GA_TRY(provide_workspaces(gpu, call, method, &part));
    }
    ga_status status = compute_parts(gpu, method, &all, &part);
    free(part.host_work);
    bool was_starved = starved[gpu->device.id] == method;
    if (status == GA_MEMORY_ERROR || (status == GA_DEVICE_ERROR && was_starved)) {
        return give_up(gpu, call, method);
    }
    if (status == GA_OK && was_starved) {
        starved[gpu->device.id] = NULL;
    }
    return status;
}
