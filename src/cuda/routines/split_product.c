/* float32 and complex64 products on tensor cores, at full accuracy.
 *
 * Each float is exactly the sum of three bfloat16 parts. Of the nine products of two floats' parts,
 * six are large enough for a float32 to feel. One kernel splits the operands, one multiplies them,
 * and the last mends whatever special values have spoilt, so the host never waits to see those.
 * They are in kernels/splitting.cuh and tensor_cores.cuh. */
#include <math.h>

#include "base/integers.h"
#include "cuda/kernels/split_layout.h"
#include "cuda/routines/templates.h"

#define SPLITTING_BLOCKS_PER_MULTIPROCESSOR 4
#define MOST_SLICES 32

/* With fewer terms of widely differing sizes, a plain sum is the more accurate. */
#define LEAST_DEPTH 128

/* Times in microseconds, on an H100 or H200. All but the first two are one multiprocessor's. */
#define LAUNCHES_TIME 14.0
#define BYTE_TIME (1 / 2.8e6)
#define SLAB_TIME 1.0
#define SQUARE_TIME 3.0 /* to start and to store one */
#define PLAIN_TERM_TIME (1 / 1.9e5)

/* Where squares are too few to fill the GPU, each slice of the depth gets its own. */
typedef struct {
    int64_t rows; /* these three as of real matrices */
    int64_t columns;
    int64_t depth;
    int64_t slabs;
    int64_t squares;
    bool is_symmetric;
    int64_t share; /* the slabs of a slice */
    int64_t slices;
    double time;
    int64_t lefts; /* where these start in the workspace, after the ranges */
    int64_t rights;
    int64_t sums;
    int64_t bytes;
} layout;

typedef enum {
    SPLITTING,
    MULTIPLYING,
    FINISHING,
    STAGE_COUNT
} stage;

static ga_template kernel_for(stage wanted, ga_dtype dtype) {
    const ga_template kernels[] = {
        {.name = "splitting::split", dtype, 512},
        {"tensor_cores::multiply", GA_FLOAT32, 256,
         .shared_bytes = GA_SPLIT_STAGES * 2 * GA_SLAB_BYTES + GA_STAGE_ALIGNMENT},
        {.name = "splitting::finish", dtype, 256},
    };
    return kernels[wanted];
}

ga_status ga_request_split_kernels(ga_device *device, ga_dtype dtype, ga_urgency urgency) {
    for (stage wanted = 0; ga_is_hopper(device) && wanted < STAGE_COUNT; wanted++) {
        ga_template kernel = kernel_for(wanted, dtype);
        GA_TRY(ga_request_template(device, &kernel, urgency));
    }
    return GA_OK;
}

static int64_t strips(int64_t side) {
    return ga_divide_up(side, GA_SQUARE_SIDE);
}

/* As in x @ x.T, which NumPy too makes exactly symmetric. */
static bool is_symmetric(const ga_product *product) {
    const ga_matrix *left = &product->left;
    const ga_matrix *right = &product->right;
    return product->dtype == GA_FLOAT32 && product->rows == product->columns &&
           left->address == right->address && left->leading == right->leading &&
           left->batch_stride == right->batch_stride && left->transposed != right->transposed;
}

static void choose_slices(layout *job, int multiprocessors) {
    int64_t computed = job->is_symmetric ? (job->squares + strips(job->rows)) / 2 : job->squares;
    job->time = INFINITY;
    for (int64_t wanted = 1; wanted <= ga_smaller(job->slabs, MOST_SLICES); wanted++) {
        int64_t share = ga_divide_up(job->slabs, wanted);
        int64_t slices = ga_divide_up(job->slabs, share);
        int64_t waves = ga_divide_up(computed * slices, multiprocessors);
        int64_t joined = slices > 1 ? 2 * slices * job->rows * job->columns : 0;
        double time = (double)waves * ((double)share * SLAB_TIME + SQUARE_TIME) +
                      (double)(joined * (int64_t)sizeof(float)) * BYTE_TIME;
        if (time < job->time) {
            job->time = time;
            job->share = share;
            job->slices = slices;
        }
    }
}

static layout lay_out(const ga_gpu *gpu, const ga_product *product) {
    int64_t reals = ga_is_complex(product->dtype) ? 2 : 1;
    layout job = {.rows = product->rows,
                  .columns = reals * product->columns,
                  .depth = reals * product->depth};
    job.slabs = ga_divide_up(job.depth, GA_SLAB_DEPTH);
    job.squares = strips(job.rows) * strips(job.columns);
    job.is_symmetric = is_symmetric(product);
    choose_slices(&job, gpu->properties.multiprocessors);
    job.lefts = GA_STAGE_ALIGNMENT;
    job.rights = job.lefts + strips(job.rows) * job.slabs * GA_SLAB_BYTES;
    job.sums = job.rights + strips(job.columns) * job.slabs * GA_SLAB_BYTES;
    job.bytes = job.sums +
                (job.slices > 1 ? job.slices * job.rows * job.columns * (int64_t)sizeof(float) : 0);
    /* Splitting reads four bytes for each six that it writes. */
    job.time += LAUNCHES_TIME + (double)job.sums * BYTE_TIME * 10 / 6;
    return job;
}

int64_t ga_cuda_product_workspace(ga_device *device, const ga_product *product) {
    const ga_gpu *gpu = ga_gpu_of(device);
    if ((product->dtype != GA_FLOAT32 && product->dtype != GA_COMPLEX64) || !ga_is_hopper(device) ||
        ga_budgets.split_products == 0) {
        return 0;
    }
    layout job = lay_out(gpu, product);
    double terms = (double)job.rows * (double)job.columns * (double)job.depth;
    bool is_quicker = job.time < terms * PLAIN_TERM_TIME / gpu->properties.multiprocessors;
    return (is_quicker && job.depth >= LEAST_DEPTH) || ga_budgets.split_products > 0 ? job.bytes
                                                                                     : 0;
}

/* What the kernels of splitting.cuh have in common, and then their own two arrays and number. */
static ga_template_call describe(const ga_product *product, const layout *job, int64_t first,
                                 int64_t second, int64_t number) {
    const ga_matrix *left = &product->left;
    const ga_matrix *right = &product->right;
    return (ga_template_call){
        {left->address, right->address, product->workspace, first, second},
        {job->rows, job->columns, job->depth, left->transposed ? 1 : left->leading,
         left->transposed ? left->leading : 1, right->transposed ? right->leading : 1,
         right->transposed ? 1 : right->leading, number}};
}

static ga_status split(ga_gpu *gpu, const ga_product *product, const layout *job) {
    int64_t lefts = strips(job->rows) * job->slabs;
    int64_t rights = strips(job->columns) * job->slabs;
    int64_t most = (int64_t)SPLITTING_BLOCKS_PER_MULTIPROCESSOR * gpu->properties.multiprocessors;
    int64_t each = ga_divide_up(lefts + rights, most - 1);
    int64_t left_blocks = ga_divide_up(lefts, each);
    ga_template_call call = describe(product, job, product->workspace + job->lefts,
                                     product->workspace + job->rights, left_blocks);
    ga_template kernel = kernel_for(SPLITTING, product->dtype);
    GA_TRY(GA_DRIVER(gpu, cuMemsetD8Async, (ga_cu_address)product->workspace, 0, GA_RANGES_BYTES,
                     gpu->routine_stream));
    return ga_launch_template(gpu, &kernel, left_blocks + ga_divide_up(rights, each), &call);
}

static ga_status multiply_pair(ga_gpu *gpu, const ga_product *product, const layout *job) {
    ga_template multiplying = kernel_for(MULTIPLYING, product->dtype);
    ga_template finishing = kernel_for(FINISHING, product->dtype);
    int64_t sums = job->slices > 1 ? product->workspace + job->sums : product->result;
    GA_TRY(split(gpu, product, job));
    ga_template_call call = {
        {product->workspace + job->lefts, product->workspace + job->rights, sums},
        {job->rows, job->columns, job->slabs, job->share, job->is_symmetric}};
    GA_TRY(ga_launch_template(gpu, &multiplying, job->squares * job->slices, &call));
    call = describe(product, job, sums, product->result, job->slices);
    return ga_launch_template(gpu, &finishing, job->squares, &call);
}

static ga_status multiply_batch(ga_gpu *gpu, const ga_product *product) {
    int64_t itemsize = ga_itemsize(product->dtype);
    layout job = lay_out(gpu, product);
    ga_product pair = *product;
    for (int64_t i = 0; i < product->batch; i++) {
        GA_TRY(multiply_pair(gpu, &pair, &job));
        pair.left.address += pair.left.batch_stride * itemsize;
        pair.right.address += pair.right.batch_stride * itemsize;
        pair.result += pair.rows * pair.columns * itemsize;
    }
    return GA_OK;
}

ga_status ga_multiply_by_parts(ga_gpu *gpu, const ga_product *product) {
    /* So that they compile side by side. */
    GA_TRY(ga_request_split_kernels(&gpu->device, product->dtype, GA_FOR_ONE_PLAN));
    return GA_ON_GPU(gpu, multiply_batch(gpu, product));
}
