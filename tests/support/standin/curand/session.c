/* cuRAND: its argument rules, ranges and offsets, over a hash of the position. */
#include <math.h>

#include "cuda/routines/api_curand.h"
#include "standin.h"

GA_CURAND_FUNCTIONS(DECLARE_FUNCTION)

enum {
    MAX_GENERATORS = 256,
    MAX_DIMENSIONS = 20000,
};

typedef struct {
    bool is_live;
    int device;
    int type;
    ga_cu_stream stream;
    uint64_t seed;
    uint64_t offset;
    uint64_t dimensions;
    int64_t queued;
} engine;

typedef enum {
    WORDS,
    UNIFORM,
    NORMAL,
    LOGNORMAL,
} distribution;

typedef struct {
    distribution wanted;
    void *output;
    size_t count;
    size_t item_bytes;
    double mean, deviation;
    engine *owner;
    engine start;
} job;

static engine engines[MAX_GENERATORS];

static engine *find_engine(ga_curand_generator handle) {
    for (engine *each = engines; each < engines + MAX_GENERATORS; each++) {
        if (each == handle && each->is_live && each->device == standin_current_device()) {
            return each;
        }
    }
    standin_reject(0, "%p is not a live generator of the current device", handle);
    return NULL;
}

#define ENTER_WITH_ENGINE(found, handle)                                                           \
    ENTER(NEEDS_CONTEXT);                                                                          \
    engine *found = find_engine(handle);                                                           \
    if (found == NULL) {                                                                           \
        return GA_CURAND_STATUS_NOT_INITIALIZED;                                                   \
    }

static bool is_quasi(const engine *self) {
    return self->type == GA_CURAND_RNG_QUASI_SOBOL64;
}

static uint64_t hash(uint64_t value) {
    for (int turn = 0; turn < 3; turn++) {
        value = (value ^ value >> 32) * 0xd1342543de82ef95 + 1;
    }
    return value ^ value >> 32;
}

static uint64_t words_each(const job *draw) {
    return draw->item_bytes == 8 && draw->start.type != GA_CURAND_RNG_PSEUDO_MRG32K3A ? 2 : 1;
}

/* Quasi-random points lie on a lattice, and are written one dimension after another. */
static uint64_t bits_at(const job *draw, size_t index) {
    const engine *start = &draw->start;
    if (is_quasi(start)) {
        size_t points = draw->count / start->dimensions;
        return (start->offset + index % points) * hash(index / points + 1);
    }
    return hash(hash(start->seed) + hash(start->type) + start->offset + index * words_each(draw));
}

/* By Newton's method, in the lower half. */
static double normal_quantile(double probability) {
    double tail = fmax(fmin(probability, 1 - probability), 0x1p-54);
    double value = 0;
    double step;
    do {
        step = (erfc(-value * M_SQRT1_2) / 2 - tail) * sqrt(2 * M_PI) * exp(value * value / 2);
        value -= step;
    } while (step > 1e-9);
    return probability < 0.5 ? value : -value;
}

static double number_at(const job *draw, size_t index) {
    double uniform = (double)((bits_at(draw, index) >> 11) + 1) * 0x1p-53;
    if (draw->wanted == UNIFORM) {
        /* Far more often than in cuRAND, so that a small test meets it. */
        return uniform > 1 - 0x1p-12 ? 1 : uniform;
    }
    double normal = draw->mean + draw->deviation * normal_quantile(uniform);
    return draw->wanted == NORMAL ? normal : exp(normal);
}

static void run_job(void *payload) {
    const job *draw = payload;
    draw->owner->queued--;
    if (!standin_reach("the output", draw->output, draw->count * draw->item_bytes)) {
        return;
    }
    for (size_t index = 0; index < draw->count; index++) {
        if (draw->wanted == WORDS && draw->item_bytes == 8) {
            ((uint64_t *)draw->output)[index] = bits_at(draw, index);
        } else if (draw->wanted == WORDS) {
            ((uint32_t *)draw->output)[index] = (uint32_t)(bits_at(draw, index) >> 32);
        } else if (draw->item_bytes == 8) {
            ((double *)draw->output)[index] = number_at(draw, index);
        } else {
            ((float *)draw->output)[index] = (float)number_at(draw, index);
        }
    }
}

static void advance(engine *self, const job *draw) {
    if (is_quasi(self)) {
        self->offset += draw->count / self->dimensions;
        return;
    }
    self->offset += draw->count * words_each(draw);
    /* Part of a round leaves cuRAND's interleaved streams in a state that no offset gives. */
    size_t round = self->type == GA_CURAND_RNG_PSEUDO_PHILOX4_32_10 ? 4 * 65536 : 2 * 4096;
    self->seed += draw->count % round;
}

static int submit(engine *self, job draw) {
    if (draw.wanted == WORDS && is_quasi(self) != (draw.item_bytes == 8)) {
        return standin_reject(GA_CURAND_STATUS_TYPE_ERROR, "the engine has words of another size");
    }
    bool is_paired = draw.wanted >= NORMAL && !is_quasi(self);
    if (draw.count % (is_paired ? 2 : self->dimensions) != 0) {
        return standin_reject(GA_CURAND_STATUS_LENGTH_NOT_MULTIPLE, "a count of %zu", draw.count);
    }
    stream *queue = standin_find_stream(self->stream);
    if (queue == NULL || !standin_check_range("the output", draw.output,
                                              draw.count * draw.item_bytes, self->device)) {
        return GA_CURAND_STATUS_LAUNCH_FAILURE;
    }
    draw.owner = self;
    draw.start = *self;
    self->queued++;
    advance(self, &draw);
    standin_enqueue(queue, run_job, &draw, sizeof draw);
    return 0;
}

int curandGetProperty(int property, int *value) {
    ENTER(NEEDS_NOTHING);
    *value = property == GA_MAJOR_VERSION ? 10 : 4;
    return 0;
}

int curandCreateGenerator(ga_curand_generator *handle, int type) {
    ENTER(NEEDS_CONTEXT);
    for (engine *each = engines; each < engines + MAX_GENERATORS; each++) {
        if (!each->is_live) {
            *each = (engine){true, standin_current_device(), type, .dimensions = 1};
            *handle = each;
            return 0;
        }
    }
    return standin_reject(GA_CURAND_STATUS_ALLOCATION_FAILED, "%d generators are alive",
                          MAX_GENERATORS);
}

int curandDestroyGenerator(ga_curand_generator handle) {
    ENTER_WITH_ENGINE(self, handle);
    if (self->queued > 0) {
        return standin_reject(GA_CURAND_STATUS_LAUNCH_FAILURE,
                              "the generator's work is still queued");
    }
    self->is_live = false;
    return 0;
}

int curandSetStream(ga_curand_generator handle, ga_cu_stream stream_handle) {
    ENTER_WITH_ENGINE(self, handle);
    self->stream = stream_handle;
    return 0;
}

int curandSetPseudoRandomGeneratorSeed(ga_curand_generator handle, unsigned long long seed) {
    ENTER_WITH_ENGINE(self, handle);
    self->seed = seed;
    return is_quasi(self) ? standin_reject(GA_CURAND_STATUS_TYPE_ERROR, "Sobol has no seed") : 0;
}

int curandSetGeneratorOrdering(ga_curand_generator handle, int ordering) {
    ENTER_WITH_ENGINE(self, handle);
    if (is_quasi(self) || ordering != GA_CURAND_ORDERING_PSEUDO_LEGACY) {
        return standin_reject(GA_CURAND_STATUS_OUT_OF_RANGE, "ordering %d does not suit", ordering);
    }
    return 0;
}

int curandSetQuasiRandomGeneratorDimensions(ga_curand_generator handle, unsigned dimensions) {
    ENTER_WITH_ENGINE(self, handle);
    if (!is_quasi(self) || dimensions < 1 || dimensions > MAX_DIMENSIONS) {
        return standin_reject(GA_CURAND_STATUS_OUT_OF_RANGE, "%u dimensions do not suit",
                              dimensions);
    }
    self->dimensions = dimensions;
    return 0;
}

int curandSetGeneratorOffset(ga_curand_generator handle, unsigned long long offset) {
    ENTER_WITH_ENGINE(self, handle);
    self->offset = offset;
    return 0;
}

int curandGenerateSeeds(ga_curand_generator handle) {
    ENTER_WITH_ENGINE(self, handle);
    return 0;
}

#define DEFINE_DRAW(symbol, type, kind)                                                            \
    int symbol(ga_curand_generator handle, type *output, size_t count) {                           \
        ENTER_WITH_ENGINE(self, handle);                                                           \
        return submit(self, (job){kind, output, count, .item_bytes = sizeof(type)});               \
    }

#define DEFINE_SCALED_DRAW(symbol, type, kind)                                                     \
    int symbol(ga_curand_generator handle, type *output, size_t count, type mean,                  \
               type deviation) {                                                                   \
        ENTER_WITH_ENGINE(self, handle);                                                           \
        return submit(self,                                                                        \
                      (job){kind, output, count, sizeof(type), mean, .deviation = deviation});     \
    }

DEFINE_DRAW(curandGenerate, unsigned, WORDS)
DEFINE_DRAW(curandGenerateLongLong, unsigned long long, WORDS)
DEFINE_DRAW(curandGenerateUniform, float, UNIFORM)
DEFINE_DRAW(curandGenerateUniformDouble, double, UNIFORM)
DEFINE_SCALED_DRAW(curandGenerateNormal, float, NORMAL)
DEFINE_SCALED_DRAW(curandGenerateNormalDouble, double, NORMAL)
DEFINE_SCALED_DRAW(curandGenerateLogNormalDouble, double, LOGNORMAL)
