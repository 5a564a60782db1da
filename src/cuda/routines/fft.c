/* Unscaled Fourier transforms on cuFFT, and each GPU's cache of plans. */
#include <stdlib.h>
#include <string.h>

#include "cuda/routines/api_cufft.h"
#include "cuda/routines/routines.h"

#define MAX_RANK 3
#define CACHED_PLANS 32

/* A call's numbers. Its arrays are the source and the result, both contiguous. */
enum {
    IS_INVERSE,
    IS_INTERLEAVED, /* the batch varies fastest, not slowest; for complex transforms only */
    BATCH,
    LENGTHS, /* MAX_RANK of them, the unused last ones 0 */
    NUMBER_COUNT = LENGTHS + MAX_RANK,
};

/* Compared by its bytes, so it has no padding. */
typedef struct {
    long long type;
    long long is_interleaved;
    long long batch;
    long long lengths[MAX_RANK];
} problem;

typedef struct fft_plan {
    problem solves;
    ga_cufft_plan handle;
    size_t work_bytes;
    int holders; /* graphs' nodes, whose kernels read its tables */
    struct fft_plan *next;
} fft_plan;

static ga_cufft_api cufft;
static fft_plan *caches[GA_MAX_DEVICES]; /* the most recently used first */

/* cuFFT 11 came with CUDA 12, and cuFFT 12 with CUDA 13. */
static int read_version(const void *table, ga_version *version) {
    const ga_cufft_api *api = table;
    int major = 0;
    int result = api->cufftGetProperty(GA_MAJOR_VERSION, &major);
    *version = (ga_version){major + 1, 0};
    return result;
}

static ga_library library = GA_LIBRARY("cufft", "cuFFT", GA_CUFFT_FUNCTIONS, &cufft, read_version);

static const char *explain(int result) {
    switch (result) {
    case GA_CUFFT_ALLOC_FAILED:
        return "out of memory";
    case GA_CUFFT_INTERNAL_ERROR:
        return "an internal error, which often means too little memory";
    case GA_CUFFT_INVALID_SIZE:
    case GA_CUFFT_NOT_SUPPORTED:
        return "this size is not supported; try lengths with small prime factors";
    default:
        return "see cufftResult";
    }
}

/* `shortage` is the status for a lack of memory. */
static ga_status check(ga_gpu *gpu, int result, const char *call, ga_status shortage) {
    if (result == GA_CUFFT_SUCCESS) {
        return GA_OK;
    }
    GA_TRY(ga_check_earlier_fault(gpu, call));
    int cause = ga_gpu_is_nearly_full() ? GA_CUFFT_ALLOC_FAILED : result;
    bool is_short = cause == GA_CUFFT_ALLOC_FAILED || cause == GA_CUFFT_INTERNAL_ERROR;
    return GA_FAIL(is_short ? shortage : GA_DEVICE_ERROR, "%s: %s failed: %s (code %d)",
                   gpu->device.label, call, explain(cause), result);
}

/* The link to the first plan that no graph holds, after `skipped` such plans; or the last link. */
static fft_plan **find_unheld(fft_plan **link, int skipped) {
    while (*link != NULL && ((*link)->holders > 0 || skipped-- > 0)) {
        link = &(*link)->next;
    }
    return link;
}

/* Of the plans that no graph holds, destroys all but the `kept` most recent, once queued work no
 * longer reads their tables. */
static ga_status shrink_cache(ga_gpu *gpu, int kept) {
    fft_plan **link = find_unheld(&caches[gpu->device.id], kept);
    if (*link != NULL) {
        GA_TRY(GA_DRIVER_UNLOCKED(gpu, cuStreamSynchronize, gpu->stream));
    }
    for (; *link != NULL; link = find_unheld(link, 0)) {
        fft_plan *plan = *link;
        *link = plan->next;
        (void)GA_UNLOCKED(cufft.cufftDestroy(plan->handle));
        free(plan);
    }
    return GA_OK;
}

/* cuFFT may wait for the whole GPU as it frees, which would break a capture. Our own wait fails
 * only after a fatal fault, which the next call reports. */
static void trim(ga_gpu *gpu) {
    if (!ga_gpu_is_capturing(gpu)) {
        (void)shrink_cache(gpu, 0);
    }
}

static int configure_plan(fft_plan *plan) {
    problem wanted = plan->solves;
    int rank = 0;
    while (rank < MAX_RANK && wanted.lengths[rank] > 0) {
        rank++;
    }
    /* Without extents, cuFFT ignores strides and distances, and takes the data as packed. */
    long long *extents = wanted.is_interleaved ? wanted.lengths : NULL;
    long long stride = wanted.is_interleaved ? wanted.batch : 1;
    int result = cufft.cufftSetAutoAllocation(plan->handle, 0);
    if (result == GA_CUFFT_SUCCESS) {
        result = cufft.cufftMakePlanMany64(plan->handle, rank, wanted.lengths, extents, stride, 1,
                                           extents, stride, 1, (int)wanted.type, wanted.batch,
                                           &plan->work_bytes);
    }
    return result;
}

static ga_status create_plan(ga_gpu *gpu, fft_plan *plan) {
    void *token = ga_host.unlock();
    int result = cufft.cufftCreate(&plan->handle);
    if (result == GA_CUFFT_SUCCESS) {
        result = configure_plan(plan);
        if (result != GA_CUFFT_SUCCESS) {
            (void)cufft.cufftDestroy(plan->handle);
        }
    }
    ga_host.lock(token);
    return check(gpu, result, "cuFFT's planning", GA_MEMORY_ERROR);
}

static ga_status add_plan(ga_gpu *gpu, problem wanted, fft_plan **added) {
    GA_TRY(shrink_cache(gpu, CACHED_PLANS - 1));
    fft_plan *plan = ga_allocate(sizeof *plan);
    if (plan == NULL) {
        return GA_MEMORY_ERROR;
    }
    *plan = (fft_plan){.solves = wanted};
    ga_status status = create_plan(gpu, plan);
    if (status != GA_OK) {
        free(plan);
        return status;
    }
    *added = plan;
    return GA_OK;
}

/* Puts the problem's plan at the front of the cache. */
static ga_status find_plan(ga_gpu *gpu, problem wanted, fft_plan **found) {
    fft_plan **cache = &caches[gpu->device.id];
    fft_plan **link = cache;
    while (*link != NULL && memcmp(&(*link)->solves, &wanted, sizeof wanted) != 0) {
        link = &(*link)->next;
    }
    *found = *link;
    if (*found != NULL) {
        *link = (*found)->next;
    } else {
        GA_TRY(add_plan(gpu, wanted, found));
    }
    (*found)->next = *cache;
    *cache = *found;
    return GA_OK;
}

static int type_of(ga_dtype source, ga_dtype result) {
    switch (source) {
    case GA_FLOAT32:
        return GA_CUFFT_R2C;
    case GA_FLOAT64:
        return GA_CUFFT_D2Z;
    case GA_COMPLEX64:
        return result == source ? GA_CUFFT_C2C : GA_CUFFT_C2R;
    default:
        return result == source ? GA_CUFFT_Z2Z : GA_CUFFT_Z2D;
    }
}

static int64_t integer(const ga_routine_call *call, int index) {
    return (int64_t)call->numbers[index].words[0];
}

static problem problem_of(const ga_routine_call *call) {
    problem wanted = {
        .type = type_of(call->arrays[0]->dtype, call->arrays[1]->dtype),
        .is_interleaved = integer(call, IS_INTERLEAVED),
        .batch = integer(call, BATCH),
    };
    for (int axis = 0; axis < MAX_RANK; axis++) {
        wanted.lengths[axis] = integer(call, LENGTHS + axis);
    }
    return wanted;
}

/* A graph's nodes may run one plan at once, which cuFFT allows if each has its own work area. */
static int execute(const fft_plan *plan, const ga_routine_call *call, int64_t work_area,
                   ga_cu_stream stream) {
    int result = cufft.cufftSetStream(plan->handle, stream);
    if (result == GA_CUFFT_SUCCESS && plan->work_bytes > 0) {
        result = cufft.cufftSetWorkArea(plan->handle, (void *)(uintptr_t)work_area);
    }
    if (result != GA_CUFFT_SUCCESS) {
        return result;
    }
    return cufft.cufftXtExec(plan->handle, (void *)(uintptr_t)call->addresses[0],
                             (void *)(uintptr_t)call->addresses[1],
                             integer(call, IS_INVERSE) ? GA_CUFFT_INVERSE : GA_CUFFT_FORWARD);
}

static ga_status run_plan(ga_gpu *gpu, const fft_plan *plan, ga_routine_call *call) {
    int64_t work_area = 0;
    if (plan->work_bytes > 0) {
        GA_TRY(ga_gpu_workspace(gpu, call, (int64_t)plan->work_bytes, &work_area));
    }
    GA_TRY(ga_gpu_make_room(gpu));
    int result = GA_UNLOCKED(execute(plan, call, work_area, gpu->routine_stream));
    /* After a GA_MEMORY_ERROR the call would be repeated, perhaps on a half-written source. */
    return check(gpu, result, "cuFFT's transform", GA_DEVICE_ERROR);
}

/* The plan is held meanwhile, since a shortage of memory for its work area trims the cache. */
static ga_status transform(ga_gpu *gpu, ga_routine_call *call) {
    fft_plan *plan = NULL;
    GA_TRY(find_plan(gpu, problem_of(call), &plan));
    plan->holders++;
    ga_status status = run_plan(gpu, plan, call);
    plan->holders--;
    return status;
}

/* Returns 1, or 0 with nothing done if the source is not aligned as the complex results are, which
 * cuFFT asks even of real numbers. */
static ga_status transform_if_aligned(ga_gpu *gpu, ga_routine_call *call) {
    call->result = call->addresses[0] % ga_itemsize(call->arrays[1]->dtype) == 0;
    return call->result ? transform(gpu, call) : GA_OK;
}

static const ga_cuda_routine routines[] = {
    {"fft", 1, 1, NUMBER_COUNT, transform_if_aligned},
    /* In place, or to real numbers, which cuFFT cannot do without destroying the source. */
    {"fft_overwriting", 0, 2, NUMBER_COUNT, transform},
    {0},
};

const ga_routine_family ga_fft_family = {
    .libraries = {&library},
    .routines = routines,
    .trim = trim,
    .can_be_captured = true,
};

static ga_status hold_plan(ga_gpu *gpu, const ga_routine_call *call, int **holders) {
    fft_plan *plan = NULL;
    ga_status status = find_plan(gpu, problem_of(call), &plan);
    if (status == GA_OK) {
        plan->holders++;
        *holders = &plan->holders;
    } else if (status == GA_MEMORY_ERROR) {
        ga_gpu_trim_routines(gpu);
    }
    return status;
}

ga_status ga_hold_fft_plan(ga_gpu *gpu, const ga_task *task, int **holders) {
    for (const ga_cuda_routine *routine = routines; routine->name != NULL; routine++) {
        if (task->context == routine) {
            return GA_ON_GPU(gpu, hold_plan(gpu, task->call, holders));
        }
    }
    return GA_OK;
}
