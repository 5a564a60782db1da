/* float32 and complex64 products on tensor cores, at full accuracy.
 *
 * Each float is exactly the sum of three bfloat16 parts, a = a1 + a2 + a3. Of the nine products of
 * parts, the six that a float32 can feel go to cuBLAS, the small ones first. With the planes of the
 * parts laid end to end along the depth, as [a3 a2 a1] and [b1 b2 b3], one call makes
 * a3 b1 + a2 b2 + a1 b3, and another a2 b1 + a1 b2. Tensor cores truncate their sums, so a1 b1 is
 * made in chunks of the depth, which are added with rounding.
 *
 * The kernels are in kernels/splitting.cuh. The last one mends whatever special values have spoilt,
 * so the host never waits to see them. */
#include <math.h>
#include <stdlib.h>

#include "base/integers.h"
#include "cuda/routines/templates.h"

#define PLANES 3
#define PART_BYTES 2
#define RANGE_BYTES 12 /* as Range in splitting.cuh */
#define HEAD_BYTES 1024

/* What cuBLAS's best kernels take at a time, and the alignment that they need. */
#define DEPTH_UNIT 64
#define SIDE_UNIT 8
#define TILE_SIZE (128 * 256)

/* A chunk's error grows with its depth, and SGEMM's with the root of the whole depth. */
#define CHUNK_PER_ROOT 8
#define LEAST_SLICE_DEPTH 256

#define THREADS 256
#define BLOCKS_PER_MULTIPROCESSOR 8
#define SQUARE_SIDE 128

/* Within these, the kernels count groups of elements in 32 bits. */
#define MOST_ELEMENTS (INT64_C(1) << 32)

/* One operand as a real matrix, and its planes. */
typedef struct {
    const ga_matrix *source;
    bool is_right;
    bool runs_down; /* along the depth, in memory */
    int64_t side;
    int64_t padded_side;
    int64_t planes; /* where they start in the workspace */
} factor;

/* Where results are too few to fill the GPU, each slice of the depth gets its own. */
typedef struct {
    const ga_product *product;
    factor left;
    factor right;
    int64_t depth;
    int64_t padded_depth;
    int64_t slices;
    int64_t sums; /* where theirs start in the workspace; 0 if they go straight to the result */
    int64_t bytes;
} layout;

static double knob(const char *name, double fallback) {  // EXPERIMENT
    return getenv(name) ? atof(getenv(name)) : fallback; // EXPERIMENT
} // EXPERIMENT

static int64_t reserve(layout *job, int64_t bytes) {
    int64_t start = job->bytes;
    job->bytes += ga_round_up(bytes, HEAD_BYTES);
    return start;
}

static factor lay_factor(layout *job, const ga_matrix *source, bool is_right, int64_t side) {
    int64_t padded = ga_round_up(side, SIDE_UNIT);
    int64_t planes = reserve(job, padded * job->padded_depth * PLANES * PART_BYTES);
    return (factor){source, is_right, source->transposed == is_right, side, padded, planes};
}

static layout lay_out(const ga_gpu *gpu, const ga_product *product) {
    int64_t reals = ga_is_complex(product->dtype) ? 2 : 1;
    layout job = {product, .depth = reals * product->depth, .bytes = HEAD_BYTES};
    int64_t columns = reals * product->columns;
    int64_t tiles = ga_divide_up(product->rows * columns, TILE_SIZE);
    job.slices = ga_larger(
        1, ga_smaller(gpu->properties.multiprocessors / tiles, job.depth / LEAST_SLICE_DEPTH));
    job.slices = (int64_t)knob("SLICES", (double)job.slices); // EXPERIMENT
    job.padded_depth = ga_round_up(job.depth, job.slices * DEPTH_UNIT);
    job.left = lay_factor(&job, &product->left, false, product->rows);
    job.right = lay_factor(&job, &product->right, true, columns);
    int64_t padded_size = job.left.padded_side * job.right.padded_side;
    if (job.slices > 1 || padded_size != product->rows * columns) {
        job.sums = reserve(&job, job.slices * padded_size * (int64_t)sizeof(float));
    }
    return job;
}

static bool is_quicker(const ga_gpu *gpu, const layout *job) {
    return gpu->properties.capability.major == 9 && job->depth >= 1024 && job->left.side >= 1024 &&
           job->right.side >= 1024;
}

int64_t ga_cuda_product_workspace(ga_device *device, const ga_product *product) {
    if (product->dtype != GA_FLOAT32 && product->dtype != GA_COMPLEX64) {
        return 0;
    }
    const ga_gpu *gpu = ga_gpu_of(device);
    layout job = lay_out(gpu, product);
    bool is_wanted =
        ga_budgets.split_products < 0 ? is_quicker(gpu, &job) : ga_budgets.split_products > 0;
    int64_t longer = ga_larger(job.left.padded_side, job.right.padded_side);
    bool is_countable = longer * job.padded_depth <= MOST_ELEMENTS &&
                        job.left.padded_side * job.right.padded_side <= MOST_ELEMENTS;
    return is_wanted && is_countable ? job.bytes : 0;
}

static int64_t side_step(const factor *operand) {
    return operand->runs_down ? operand->source->leading : 1;
}

static int64_t depth_step(const factor *operand) {
    return operand->runs_down ? 1 : operand->source->leading;
}

/* In parts, from one step of the depth to the next. */
static int64_t plane_depth_step(const factor *operand) {
    return operand->runs_down ? 1 : operand->padded_side;
}

static int64_t pitch(const layout *job, const factor *operand) {
    return operand->runs_down ? PLANES * job->padded_depth : operand->padded_side;
}

static int64_t part_address(const layout *job, const factor *operand, int64_t down) {
    return job->product->workspace + operand->planes +
           down * plane_depth_step(operand) * PART_BYTES;
}

static ga_status split(ga_gpu *gpu, const layout *job, const factor *operand) {
    int64_t lines = operand->runs_down ? operand->padded_side : job->padded_depth;
    int64_t length = operand->runs_down ? job->padded_depth : operand->padded_side;
    int64_t plane_step = job->padded_depth * plane_depth_step(operand);
    ga_template_call call = {
        {operand->source->address,
         part_address(job, operand, operand->is_right ? 0 : (PLANES - 1) * job->padded_depth),
         job->product->workspace + (operand->is_right ? RANGE_BYTES : 0)},
        {operand->side, job->depth, side_step(operand), depth_step(operand), operand->is_right,
         operand->runs_down, lines, length, pitch(job, operand),
         operand->is_right ? plane_step : -plane_step}};
    int64_t blocks = ga_smaller(ga_divide_up(lines * length, (int64_t)SIDE_UNIT * THREADS),
                                (int64_t)knob("BLOCKS", BLOCKS_PER_MULTIPROCESSOR) *
                                    gpu->properties.multiprocessors);
    ga_template kernel = {.name = "splitting::split", job->product->dtype, THREADS};
    return ga_launch_template(gpu, &kernel, blocks, &call);
}

/* A stretch of both operands' planes, for the first slice, and the distance to the next one's. */
typedef struct {
    int64_t left;
    int64_t right;
    int64_t depth;
    int64_t slice_step;
} stretch;

static void *pointer(int64_t address) {
    return (void *)(uintptr_t)address;
}

/* As in blas.c, cuBLAS is asked for the transposed result. */
static ga_status add_product(ga_gpu *gpu, const layout *job, stretch part, bool is_first) {
    static const float one = 1;
    static const float zero = 0;
    const factor *a = &job->right;
    const factor *b = &job->left;
    int64_t sums = job->sums > 0 ? job->product->workspace + job->sums : job->product->result;
    int result = GA_UNLOCKED(ga_cublas.cublasGemmStridedBatchedEx_64(
        gpu->blas, a->runs_down ? GA_CUBLAS_OP_T : GA_CUBLAS_OP_N,
        b->runs_down ? GA_CUBLAS_OP_N : GA_CUBLAS_OP_T, a->padded_side, b->padded_side, part.depth,
        &one, pointer(part_address(job, a, part.right)), GA_CUDA_R_16BF, pitch(job, a),
        part.slice_step * plane_depth_step(a), pointer(part_address(job, b, part.left)),
        GA_CUDA_R_16BF, pitch(job, b), part.slice_step * plane_depth_step(b),
        is_first ? &zero : &one, pointer(sums), GA_CUDA_R_32F, a->padded_side,
        a->padded_side * b->padded_side, job->slices, GA_CUBLAS_COMPUTE_32F,
        GA_CUBLAS_GEMM_DEFAULT));
    return ga_check_cublas(gpu, result, "cuBLAS's gemm");
}

static ga_status multiply_parts(ga_gpu *gpu, const layout *job) {
    int64_t whole = job->padded_depth;
    int64_t slice = whole / job->slices;
    GA_TRY(add_product(gpu, job, (stretch){0, 0, 3 * slice, 3 * slice}, true));
    GA_TRY(add_product(gpu, job, (stretch){whole, 0, 2 * slice, 2 * slice}, false));
    int64_t chunks =
        (int64_t)ceil((double)slice / (knob("ROOT", CHUNK_PER_ROOT) * sqrt((double)whole)));
    int64_t chunk = ga_round_up(ga_divide_up(slice, chunks), DEPTH_UNIT);
    for (int64_t down = 0; down < slice; down += chunk) {
        stretch leading = {2 * whole + down, down, ga_smaller(chunk, slice - down), slice};
        GA_TRY(add_product(gpu, job, leading, false));
    }
    return GA_OK;
}

static ga_status join(ga_gpu *gpu, const layout *job) {
    const factor *right = &job->right;
    ga_template_call call = {
        {job->product->workspace + job->sums, job->product->result},
        {job->left.side, right->side, job->slices, job->left.padded_side, right->padded_side}};
    ga_template kernel = {.name = "splitting::join", GA_FLOAT32, THREADS};
    int64_t blocks = ga_divide_up(job->left.side * right->padded_side / 4, THREADS);
    return ga_launch_template(gpu, &kernel, blocks, &call);
}

static ga_status mend(ga_gpu *gpu, const layout *job) {
    const ga_product *product = job->product;
    const factor *left = &job->left;
    const factor *right = &job->right;
    ga_template_call call = {
        {product->left.address, product->right.address, product->workspace, product->result},
        {left->side, right->side, job->depth, side_step(left), depth_step(left), side_step(right),
         depth_step(right)}};
    ga_template kernel = {"splitting::mend", product->dtype, THREADS, 1, {SQUARE_SIDE}};
    int64_t blocks = ga_divide_up(left->side, SQUARE_SIDE) * ga_divide_up(right->side, SQUARE_SIDE);
    return ga_launch_template(gpu, &kernel, blocks, &call);
}

static ga_status multiply_pair(ga_gpu *gpu, const ga_product *product) {
    layout job = lay_out(gpu, product);
    GA_TRY(GA_DRIVER(gpu, cuMemsetD8Async, (ga_cu_address)product->workspace, 0,
                     (size_t)2 * RANGE_BYTES, gpu->routine_stream));
    GA_TRY(split(gpu, &job, &job.left));
    GA_TRY(split(gpu, &job, &job.right));
    GA_TRY(multiply_parts(gpu, &job));
    GA_TRY(job.sums > 0 ? join(gpu, &job) : GA_OK);
    return mend(gpu, &job);
}

ga_status ga_multiply_by_parts(ga_gpu *gpu, const ga_product *product) {
    int64_t itemsize = ga_itemsize(product->dtype);
    ga_product pair = *product;
    for (int64_t i = 0; i < product->batch; i++) {
        GA_TRY(multiply_pair(gpu, &pair));
        pair.left.address += pair.left.batch_stride * itemsize;
        pair.right.address += pair.right.batch_stride * itemsize;
        pair.result += pair.rows * pair.columns * itemsize;
    }
    return GA_OK;
}
