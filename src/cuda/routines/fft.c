/* Unscaled Fourier transforms on cuFFT, and each GPU's cache of plans. */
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

typedef struct {
    problem solves;
    ga_cufft_plan handle;
    size_t work_bytes;
} fft_plan;

typedef struct {
    int count;
    fft_plan plans[CACHED_PLANS]; /* the most recently used first */
} plan_cache;

static ga_cufft_api cufft;
static plan_cache caches[GA_MAX_DEVICES];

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

/* Destroys all but the `kept` most recent plans, once queued work no longer reads their tables. */
static ga_status shrink_cache(ga_gpu *gpu, int kept) {
    plan_cache *cache = &caches[gpu->device.id];
    if (cache->count <= kept) {
        return GA_OK;
    }
    void *token = ga_host.unlock();
    int result = ga_driver.cuStreamSynchronize(gpu->stream);
    while (result == GA_CUDA_SUCCESS && cache->count > kept) {
        (void)cufft.cufftDestroy(cache->plans[--cache->count].handle);
    }
    ga_host.lock(token);
    return ga_check_driver(gpu, result, "cuStreamSynchronize");
}

/* A wait fails only after a fatal fault, which the next call reports. */
static void trim(ga_gpu *gpu) {
    (void)shrink_cache(gpu, 0);
}

static int configure_plan(fft_plan *plan, ga_cu_stream stream) {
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
    return result == GA_CUFFT_SUCCESS ? cufft.cufftSetStream(plan->handle, stream) : result;
}

static ga_status create_plan(ga_gpu *gpu, fft_plan *plan) {
    void *token = ga_host.unlock();
    int result = cufft.cufftCreate(&plan->handle);
    if (result == GA_CUFFT_SUCCESS) {
        result = configure_plan(plan, gpu->stream);
        if (result != GA_CUFFT_SUCCESS) {
            (void)cufft.cufftDestroy(plan->handle);
        }
    }
    ga_host.lock(token);
    return check(gpu, result, "cuFFT's planning", GA_MEMORY_ERROR);
}

/* Fills in a plan for its problem, and puts it at the front of the cache. */
static ga_status find_plan(ga_gpu *gpu, fft_plan *plan) {
    plan_cache *cache = &caches[gpu->device.id];
    int place = 0;
    while (place < cache->count &&
           memcmp(&cache->plans[place].solves, &plan->solves, sizeof(problem)) != 0) {
        place++;
    }
    if (place < cache->count) {
        *plan = cache->plans[place];
    } else {
        GA_TRY(shrink_cache(gpu, CACHED_PLANS - 1));
        GA_TRY(create_plan(gpu, plan));
        place = cache->count++;
    }
    memmove(&cache->plans[1], &cache->plans[0], (size_t)place * sizeof *plan);
    cache->plans[0] = *plan;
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

static int execute(const fft_plan *plan, const ga_routine_call *call, int64_t work_area) {
    if (plan->work_bytes > 0) {
        int result = cufft.cufftSetWorkArea(plan->handle, (void *)(uintptr_t)work_area);
        if (result != GA_CUFFT_SUCCESS) {
            return result;
        }
    }
    return cufft.cufftXtExec(plan->handle, (void *)(uintptr_t)call->addresses[0],
                             (void *)(uintptr_t)call->addresses[1],
                             integer(call, IS_INVERSE) ? GA_CUFFT_INVERSE : GA_CUFFT_FORWARD);
}

static ga_status transform(ga_gpu *gpu, ga_routine_call *call) {
    fft_plan plan = {.solves = problem_of(call)};
    int64_t work_area = 0;
    GA_TRY(find_plan(gpu, &plan));
    if (plan.work_bytes > 0) {
        GA_TRY(ga_gpu_workspace(gpu, call, (int64_t)plan.work_bytes, &work_area));
    }
    GA_TRY(ga_gpu_make_room(gpu));
    int result = GA_UNLOCKED(execute(&plan, call, work_area));
    /* After a GA_MEMORY_ERROR the call would be repeated, perhaps on a half-written source. */
    return check(gpu, result, "cuFFT's transform", GA_DEVICE_ERROR);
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

const ga_routine_family ga_fft_family = {{&library}, routines, trim};
