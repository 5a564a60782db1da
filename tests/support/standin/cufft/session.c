/* cuFFT: its plans and their rules, and transforms summed straight from the definition. */
#include <complex.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cuda/routines/api_cufft.h"
#include "standin.h"

GA_CUFFT_FUNCTIONS(DECLARE_FUNCTION)

enum {
    MAX_RANK = 3,
    MAX_PLANS = 256,
    WORK_ALIGNMENT = 256,
};

typedef struct {
    bool is_live;
    int device;
    bool allocates;
    int rank; /* 0 until it is made */
    int64_t lengths[MAX_RANK];
    int64_t batch;
    bool is_interleaved;
    int type;
    size_t work_bytes;
    void *work_area;
    ga_cu_stream stream;
    int64_t queued; /* outside graphs */
    int64_t serial; /* tells it from later plans with its handle */
} fft_plan;

/* The input or the output of a transform. */
typedef struct {
    char *start;
    int parts; /* 1 if real, 2 if complex */
    int64_t last_extent;
    size_t bytes;
} side;

typedef struct {
    fft_plan *plan;
    side input, output;
    void *work_area;
    int direction;
    int64_t serial;
    bool is_captured;
} job;

static fft_plan plans[MAX_PLANS];
static int64_t created;

static fft_plan *find_plan(ga_cufft_plan handle) {
    if (handle < 0 || handle >= MAX_PLANS || !plans[handle].is_live ||
        plans[handle].device != standin_current_device()) {
        standin_reject(0, "%d is not a live plan of the current device", handle);
        return NULL;
    }
    return &plans[handle];
}

#define ENTER_WITH_PLAN(found, handle)                                                             \
    ENTER(NEEDS_CONTEXT);                                                                          \
    fft_plan *found = find_plan(handle);                                                           \
    if (found == NULL) {                                                                           \
        return GA_CUFFT_INVALID_PLAN;                                                              \
    }

static size_t part_bytes(const fft_plan *plan) {
    bool is_single =
        plan->type == GA_CUFFT_R2C || plan->type == GA_CUFFT_C2R || plan->type == GA_CUFFT_C2C;
    return is_single ? sizeof(float) : sizeof(double);
}

static bool is_from_real(const fft_plan *plan) {
    return plan->type == GA_CUFFT_R2C || plan->type == GA_CUFFT_D2Z;
}

static bool is_to_real(const fft_plan *plan) {
    return plan->type == GA_CUFFT_C2R || plan->type == GA_CUFFT_Z2D;
}

static int64_t last_length(const fft_plan *plan) {
    return plan->lengths[plan->rank - 1];
}

/* Of one transform, along its last axis. */
static int64_t count_rows(const fft_plan *plan) {
    int64_t rows = 1;
    for (int axis = 0; axis < plan->rank - 1; axis++) {
        rows *= plan->lengths[axis];
    }
    return rows;
}

static side describe_side(const fft_plan *plan, void *start, bool is_real, bool is_halved) {
    side result = {start, is_real ? 1 : 2,
                   .last_extent = is_halved ? last_length(plan) / 2 + 1 : last_length(plan)};
    result.bytes =
        plan->batch * count_rows(plan) * result.last_extent * result.parts * part_bytes(plan);
    return result;
}

static char *locate(const fft_plan *plan, const side *data, int64_t item, int64_t row,
                    int64_t column) {
    int64_t within = row * data->last_extent + column;
    int64_t index = plan->is_interleaved ? within * plan->batch + item
                                         : item * count_rows(plan) * data->last_extent + within;
    return data->start + index * data->parts * part_bytes(plan);
}

static double complex load(const fft_plan *plan, const char *element, int parts) {
    double value[2] = {0, 0};
    for (int part = 0; part < parts; part++) {
        value[part] = part_bytes(plan) == sizeof(float) ? ((const float *)element)[part]
                                                        : ((const double *)element)[part];
    }
    return CMPLX(value[0], value[1]);
}

/* A real result's imaginary part is 0 only if the input was Hermitian. Otherwise cuFFT's result is
 * undefined, so it is added in to spoil ours. */
static void store(const fft_plan *plan, char *element, int parts, double complex number) {
    double value[2] = {creal(number) + (parts == 1 ? cimag(number) : 0), cimag(number)};
    for (int part = 0; part < parts; part++) {
        if (part_bytes(plan) == sizeof(float)) {
            ((float *)element)[part] = (float)value[part];
        } else {
            ((double *)element)[part] = value[part];
        }
    }
}

static void transform_axis(double complex *values, int64_t count, int64_t length, int64_t stride,
                           int direction) {
    double complex *roots = standin_allocate(length * sizeof *roots);
    double complex *sums = standin_allocate(count * sizeof *sums);
    for (int64_t turn = 0; turn < length; turn++) {
        roots[turn] = cexpl(direction * 2 * M_PIl * I * turn / length);
    }
    for (int64_t index = 0; index < count; index++) {
        int64_t frequency = index / stride % length;
        const double complex *line = &values[index - frequency * stride];
        for (int64_t point = 0; point < length; point++) {
            sums[index] += line[point * stride] * roots[point * frequency % length];
        }
    }
    memcpy(values, sums, count * sizeof *sums);
    free(sums);
    free(roots);
}

static void transform_item(const job *wanted, int64_t item, double complex *values) {
    const fft_plan *plan = wanted->plan;
    int64_t length = last_length(plan);
    int64_t count = count_rows(plan) * length;
    for (int64_t index = 0; index < count; index++) {
        if (index % length < wanted->input.last_extent) {
            values[index] =
                load(plan, locate(plan, &wanted->input, item, index / length, index % length),
                     wanted->input.parts);
        }
    }
    int64_t stride = count;
    for (int axis = 0; axis < plan->rank - 1; axis++) {
        stride /= plan->lengths[axis];
        transform_axis(values, count, plan->lengths[axis], stride, wanted->direction);
    }
    for (int64_t index = 0; index < count; index++) {
        if (index % length >= wanted->input.last_extent) {
            values[index] = conj(values[index + length - 2 * (index % length)]);
        }
    }
    transform_axis(values, count, length, 1, wanted->direction);
    for (int64_t index = 0; index < count; index++) {
        if (index % length < wanted->output.last_extent) {
            store(plan, locate(plan, &wanted->output, item, index / length, index % length),
                  wanted->output.parts, values[index]);
        }
    }
}

static void run_job(void *payload) {
    const job *wanted = payload;
    fft_plan *plan = wanted->plan;
    if (!plan->is_live || plan->serial != wanted->serial) {
        standin_fault(GA_CUDA_ERROR_ILLEGAL_ADDRESS, "a graph runs a plan that was destroyed");
        return;
    }
    plan->queued -= !wanted->is_captured;
    if (!standin_reach("the input", wanted->input.start, wanted->input.bytes) ||
        !standin_reach("the output", wanted->output.start, wanted->output.bytes) ||
        (plan->work_bytes > 0 &&
         !standin_reach("the work area", wanted->work_area, plan->work_bytes))) {
        return;
    }
    if (plan->work_bytes > 0) {
        memset(wanted->work_area, POISON, plan->work_bytes);
    }
    double complex *values =
        standin_allocate(count_rows(plan) * last_length(plan) * sizeof *values);
    for (int64_t item = 0; item < plan->batch; item++) {
        transform_item(wanted, item, values);
    }
    free(values);
    if (is_to_real(plan)) {
        memset(wanted->input.start, POISON, wanted->input.bytes);
    }
}

int cufftGetProperty(int property, int *value) {
    ENTER(NEEDS_NOTHING);
    *value = property == GA_MAJOR_VERSION ? 12 : 0;
    return 0;
}

int cufftCreate(ga_cufft_plan *handle) {
    ENTER(NEEDS_CONTEXT);
    for (*handle = 0; *handle < MAX_PLANS; (*handle)++) {
        if (!plans[*handle].is_live) {
            plans[*handle] =
                (fft_plan){true, standin_current_device(), .allocates = true, .serial = ++created};
            return 0;
        }
    }
    return standin_reject(GA_CUFFT_ALLOC_FAILED, "%d plans are alive", MAX_PLANS);
}

int cufftDestroy(ga_cufft_plan handle) {
    ENTER_WITH_PLAN(plan, handle);
    if (standin_break_captures(plan->device)) {
        return standin_reject(GA_CUFFT_INTERNAL_ERROR, "a stream is being captured");
    }
    if (plan->queued > 0) {
        return standin_reject(GA_CUFFT_INVALID_PLAN, "the plan's work is still queued");
    }
    plan->is_live = false;
    return 0;
}

int cufftSetAutoAllocation(ga_cufft_plan handle, int allocates) {
    ENTER_WITH_PLAN(plan, handle);
    plan->allocates = allocates;
    return 0;
}

int cufftMakePlanMany64(ga_cufft_plan handle, int rank, long long *lengths,
                        long long *input_extents, long long input_stride, long long input_distance,
                        long long *output_extents, long long output_stride,
                        long long output_distance, int type, long long batch, size_t *work_bytes) {
    ENTER_WITH_PLAN(plan, handle);
    if (standin_break_captures(plan->device)) {
        return standin_reject(GA_CUFFT_INTERNAL_ERROR, "a stream is being captured");
    }
    if (plan->rank != 0 || plan->allocates) {
        return standin_reject(GA_CUFFT_INVALID_PLAN, "the plan is made, or would own a work area");
    }
    if (rank < 1 || rank > MAX_RANK || batch < 1) {
        return standin_reject(GA_CUFFT_INVALID_SIZE, "rank %d with a batch of %lld", rank, batch);
    }
    for (int axis = 0; axis < rank; axis++) {
        if (lengths[axis] < 1) {
            return standin_reject(GA_CUFFT_INVALID_SIZE, "a length is %lld", lengths[axis]);
        }
        plan->lengths[axis] = lengths[axis];
    }
    plan->type = type;
    plan->is_interleaved = input_extents != NULL || output_extents != NULL;
    if (plan->is_interleaved &&
        (input_extents != lengths || output_extents != lengths || input_stride != batch ||
         output_stride != batch || input_distance != 1 || output_distance != 1 ||
         is_from_real(plan) || is_to_real(plan))) {
        return standin_reject(GA_CUFFT_NOT_SUPPORTED, "the stand-in lacks this layout");
    }
    plan->rank = rank;
    plan->batch = batch;
    /* As in cuFFT, only some plans need one. */
    bool is_simple = rank == 1 && (lengths[0] & (lengths[0] - 1)) == 0;
    plan->work_bytes = is_simple ? 0 : describe_side(plan, NULL, false, false).bytes;
    *work_bytes = plan->work_bytes;
    return 0;
}

int cufftSetStream(ga_cufft_plan handle, ga_cu_stream stream_handle) {
    ENTER_WITH_PLAN(plan, handle);
    plan->stream = stream_handle;
    return standin_find_stream(stream_handle) == NULL ? GA_CUFFT_INVALID_VALUE : 0;
}

int cufftSetWorkArea(ga_cufft_plan handle, void *work_area) {
    ENTER_WITH_PLAN(plan, handle);
    if ((uintptr_t)work_area % WORK_ALIGNMENT != 0) {
        return standin_reject(GA_CUFFT_INVALID_VALUE, "the work area at %p is misaligned",
                              work_area);
    }
    plan->work_area = work_area;
    return 0;
}

/* Even real data must be aligned as complex numbers are. */
static bool check_side(const fft_plan *plan, const char *name, const side *data) {
    if ((uintptr_t)data->start % (2 * part_bytes(plan)) != 0) {
        return standin_reject(false, "%s is misaligned, at %p", name, (void *)data->start);
    }
    return standin_check_range(name, data->start, data->bytes, plan->device);
}

int cufftXtExec(ga_cufft_plan handle, void *input, void *output, int direction) {
    ENTER_WITH_PLAN(plan, handle);
    stream *queue = standin_find_stream(plan->stream);
    if (plan->rank == 0 || queue == NULL) {
        return standin_reject(GA_CUFFT_INVALID_PLAN, "the plan is not made, or its stream is gone");
    }
    bool from_real = is_from_real(plan);
    bool to_real = is_to_real(plan);
    if (abs(direction) != 1 || (from_real && direction != GA_CUFFT_FORWARD) ||
        (to_real && direction != GA_CUFFT_INVERSE)) {
        return standin_reject(GA_CUFFT_INVALID_VALUE, "direction %d does not suit the plan",
                              direction);
    }
    if (input == output && (from_real || to_real)) {
        return standin_reject(GA_CUFFT_INVALID_VALUE, "in place, real rows would need padding");
    }
    job wanted = {plan,
                  describe_side(plan, input, from_real, to_real),
                  describe_side(plan, output, to_real, from_real),
                  plan->work_area,
                  direction,
                  plan->serial,
                  queue->capture != NULL};
    if (!check_side(plan, "the input", &wanted.input) ||
        !check_side(plan, "the output", &wanted.output) ||
        (plan->work_bytes > 0 &&
         !standin_check_range("the work area", plan->work_area, plan->work_bytes, plan->device))) {
        return GA_CUFFT_INVALID_VALUE;
    }
    plan->queued += !wanted.is_captured;
    standin_enqueue(queue, run_job, &wanted, sizeof wanted);
    return 0;
}
