/* cuRAND's generators. The package owns each one, and passes its handle as a call's first number.
 */
#include "cuda/routines/api_curand.h"
#include "cuda/routines/routines.h"

static ga_curand_api curand;

/* cuRAND 10.3 came with CUDA 12, and 10.4 with CUDA 13. */
static int read_version(const void *table, ga_version *version) {
    const ga_curand_api *api = table;
    int minor = 0;
    int result = api->curandGetProperty(GA_MINOR_VERSION, &minor);
    *version = (ga_version){minor < 4 ? minor + 9 : 13, 0};
    return result;
}

static const char *const symbols[] = {GA_CURAND_FUNCTIONS(GA_SYMBOL_NAME) NULL};

static ga_library library = {
    .name = "curand",
    .title = "cuRAND",
    .symbols = symbols,
    .table = &curand,
    .read_version = read_version,
};

static ga_status check(ga_gpu *gpu, int result, const char *call) {
    if (result == GA_CURAND_STATUS_SUCCESS) {
        return GA_OK;
    }
    GA_TRY(ga_check_earlier_fault(gpu, call));
    bool is_short = result == GA_CURAND_STATUS_ALLOCATION_FAILED || ga_gpu_is_nearly_full();
    return GA_FAIL(is_short ? GA_MEMORY_ERROR : GA_DEVICE_ERROR, "%s: %s failed: %s (code %d)",
                   gpu->device.label, call, is_short ? "out of memory" : "see curandStatus",
                   result);
}

#define CURAND(gpu, function, ...) check((gpu), curand.function(__VA_ARGS__), #function)

static ga_curand_generator generator_of(const ga_routine_call *call) {
    return (ga_curand_generator)(uintptr_t)call->numbers[0].words[0];
}

/* The numbers of a call that creates a generator. */
enum {
    SEED_OR_DIMENSIONS,
    OFFSET,
    CREATION_NUMBERS,
};

/* Builds the state. Tables may go up on the legacy stream, for which ours would not wait. */
static ga_status seed(ga_gpu *gpu, ga_curand_generator generator) {
    void *token = ga_host.unlock();
    int seeded = curand.curandGenerateSeeds(generator);
    int waited = ga_driver.cuStreamSynchronize(NULL);
    ga_host.lock(token);
    GA_TRY(check(gpu, seeded, "curandGenerateSeeds"));
    return ga_check_driver(gpu, waited, "cuStreamSynchronize");
}

static ga_status configure(ga_gpu *gpu, ga_curand_generator generator, int type,
                           const ga_scalar *numbers) {
    uint64_t choice = numbers[SEED_OR_DIMENSIONS].words[0];
    GA_TRY(CURAND(gpu, curandSetStream, generator, gpu->stream));
    if (type == GA_CURAND_RNG_QUASI_SOBOL64) {
        GA_TRY(CURAND(gpu, curandSetQuasiRandomGeneratorDimensions, generator, (unsigned)choice));
    } else {
        GA_TRY(CURAND(gpu, curandSetPseudoRandomGeneratorSeed, generator, choice));
        /* The one order that every release keeps, as a stored state needs. */
        GA_TRY(
            CURAND(gpu, curandSetGeneratorOrdering, generator, GA_CURAND_ORDERING_PSEUDO_LEGACY));
    }
    GA_TRY(CURAND(gpu, curandSetGeneratorOffset, generator, numbers[OFFSET].words[0]));
    return seed(gpu, generator);
}

static ga_status try_to_create(ga_gpu *gpu, ga_routine_call *call, int type) {
    ga_curand_generator generator = NULL;
    void *token = ga_host.unlock();
    int result = curand.curandCreateGenerator(&generator, type);
    ga_host.lock(token);
    GA_TRY(check(gpu, result, "curandCreateGenerator"));
    ga_status status = configure(gpu, generator, type, call->numbers);
    if (status == GA_OK) {
        call->result = (int64_t)(uintptr_t)generator;
    } else {
        (void)curand.curandDestroyGenerator(generator);
    }
    return status;
}

/* cuRAND keeps an earlier call's failure, such as a lack of memory, and fails the next call with it
 * (code 202). So it gets room beforehand, and a second attempt. */
static ga_status create(ga_gpu *gpu, ga_routine_call *call, int type) {
    GA_TRY(ga_gpu_make_room(gpu));
    ga_status status = try_to_create(gpu, call, type);
    return status == GA_DEVICE_ERROR ? try_to_create(gpu, call, type) : status;
}

static ga_status create_xorwow(ga_gpu *gpu, ga_routine_call *call) {
    return create(gpu, call, GA_CURAND_RNG_PSEUDO_XORWOW);
}

static ga_status create_mrg32k3a(ga_gpu *gpu, ga_routine_call *call) {
    return create(gpu, call, GA_CURAND_RNG_PSEUDO_MRG32K3A);
}

static ga_status create_philox(ga_gpu *gpu, ga_routine_call *call) {
    return create(gpu, call, GA_CURAND_RNG_PSEUDO_PHILOX4_32_10);
}

static ga_status create_sobol(ga_gpu *gpu, ga_routine_call *call) {
    return create(gpu, call, GA_CURAND_RNG_QUASI_SOBOL64);
}

/* Waits first, since queued draws use the generator's state. */
static ga_status destroy(ga_gpu *gpu, ga_routine_call *call) {
    void *token = ga_host.unlock();
    int result = ga_driver.cuStreamSynchronize(gpu->stream);
    if (result == GA_CUDA_SUCCESS) {
        (void)curand.curandDestroyGenerator(generator_of(call));
    }
    ga_host.lock(token);
    return ga_check_driver(gpu, result, "cuStreamSynchronize");
}

typedef enum {
    WORDS,
    UNIFORM,
    NORMAL,
    LOGNORMAL, /* float64 only; its mean and sigma follow the handle */
} distribution;

/* Fills the call's one array, which is contiguous. */
static int generate(const ga_routine_call *call, distribution wanted) {
    ga_curand_generator generator = generator_of(call);
    void *output = (void *)(uintptr_t)call->addresses[0];
    size_t count = (size_t)ga_array_size(call->arrays[0]);
    bool is_wide = ga_itemsize(call->arrays[0]->dtype) == 8;
    switch (wanted) {
    case WORDS:
        return is_wide ? curand.curandGenerateLongLong(generator, output, count)
                       : curand.curandGenerate(generator, output, count);
    case UNIFORM:
        return is_wide ? curand.curandGenerateUniformDouble(generator, output, count)
                       : curand.curandGenerateUniform(generator, output, count);
    case NORMAL:
        return is_wide ? curand.curandGenerateNormalDouble(generator, output, count, 0, 1)
                       : curand.curandGenerateNormal(generator, output, count, 0, 1);
    default:
        return curand.curandGenerateLogNormalDouble(
            generator, output, count, call->numbers[1].doubles[0], call->numbers[2].doubles[0]);
    }
}

static ga_status draw(ga_gpu *gpu, const ga_routine_call *call, distribution wanted) {
    GA_TRY(ga_gpu_make_room(gpu));
    void *token = ga_host.unlock();
    int result = generate(call, wanted);
    ga_host.lock(token);
    return check(gpu, result, "cuRAND's draw");
}

static ga_status draw_words(ga_gpu *gpu, ga_routine_call *call) {
    return draw(gpu, call, WORDS);
}

static ga_status draw_uniform(ga_gpu *gpu, ga_routine_call *call) {
    return draw(gpu, call, UNIFORM);
}

static ga_status draw_normal(ga_gpu *gpu, ga_routine_call *call) {
    return draw(gpu, call, NORMAL);
}

static ga_status draw_lognormal(ga_gpu *gpu, ga_routine_call *call) {
    return draw(gpu, call, LOGNORMAL);
}

static const ga_cuda_routine routines[] = {
    {"curand_xorwow", 0, 0, CREATION_NUMBERS, create_xorwow},
    {"curand_mrg32k3a", 0, 0, CREATION_NUMBERS, create_mrg32k3a},
    {"curand_philox", 0, 0, CREATION_NUMBERS, create_philox},
    {"curand_sobol", 0, 0, CREATION_NUMBERS, create_sobol},
    {"curand_destroy", 0, 0, 1, destroy},
    {"curand_words", 0, 1, 1, draw_words},
    {"curand_uniform", 0, 1, 1, draw_uniform},
    {"curand_normal", 0, 1, 1, draw_normal},
    {"curand_lognormal", 0, 1, 3, draw_lognormal},
    {0},
};

const ga_routine_family ga_curand_family = {.libraries = {&library}, .routines = routines};
