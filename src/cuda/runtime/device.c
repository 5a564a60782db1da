/* Starts the driver, opens GPUs, and shuts them off in a forked child. Nothing is ever torn down:
 * the context is shared with other libraries, and the driver cleans up when the process ends. */
#include <limits.h>
#include <pthread.h>
#include <stdio.h>

#include "cuda/runtime/general.h"
#include "cuda/runtime/gpu.h"
#include "cuda/runtime/profile.h"

#define MAX_GPUS (GA_MAX_DEVICES - 1)
#define OLDEST_FOR_BYTE_PRODUCTS 61 /* cuBLAS has no int8 product before it */

static const char fork_message[] =
    "the GPU cannot be used in a process that was forked after CUDA had started. Use "
    "multiprocessing's 'spawn' start method, or fork before the first use of the GPU.";

static const ga_backend backend = {
    .allocate = ga_cuda_allocate,
    .release = ga_cuda_release,
    .trim = ga_cuda_trim,
    .free_bytes = ga_cuda_free_bytes,
    .upload = ga_cuda_upload,
    .download = ga_cuda_download,
    .upload_rows = ga_cuda_upload_rows,
    .copy_to_peer = ga_cuda_copy_to_peer,
    .scan = ga_cuda_scan,
    .compact = ga_cuda_compact,
    .run = ga_cuda_run,
    .mailbox = ga_cuda_mailbox,
    .wait_for_mail = ga_cuda_wait_for_mail,
    .multiply = ga_cuda_multiply,
    .product_workspace = ga_cuda_product_workspace,
    .describe = ga_cuda_describe,
    .wait = ga_cuda_wait,
    .tasks = &ga_cuda_tasks,
    .flights = &ga_cuda_flights,
    .timers = &ga_cuda_timers,
};

static ga_gpu *gpus[MAX_GPUS];
static bool is_open[MAX_GPUS];
static int gpu_count = -1; /* until the driver has started */
static bool forked;

static void shut_off_child(void) {
    forked = true;
    for (int index = 0; index < MAX_GPUS; index++) {
        if (gpus[index] != NULL && ga_is_cuda(&gpus[index]->device)) {
            gpus[index]->device.failure = fork_message;
        }
    }
}

static ga_status start_driver(void) {
    GA_TRY(ga_load_library(&ga_driver_library));
    int result = GA_UNLOCKED(ga_driver.cuInit(0));
    if (result == GA_CUDA_ERROR_NO_DEVICE) {
        gpu_count = 0;
        return GA_OK;
    }
    GA_TRY(ga_check_driver(NULL, result, "cuInit"));
    if (pthread_atfork(NULL, NULL, shut_off_child) != 0) {
        return GA_FAIL(GA_MEMORY_ERROR, "out of host memory while starting CUDA");
    }
    int count = 0;
    GA_TRY(GA_DRIVER(NULL, cuDeviceGetCount, &count));
    gpu_count = count < MAX_GPUS ? count : MAX_GPUS;
    return GA_OK;
}

ga_status ga_cuda_count(int *count) {
    if (forked) {
        return GA_FAIL(GA_DEVICE_ERROR, "%s", fork_message);
    }
    if (gpu_count < 0) {
        GA_TRY(start_driver());
    }
    *count = gpu_count;
    return GA_OK;
}

static ga_status check_index(int index) {
    int count = 0;
    GA_TRY(ga_cuda_count(&count));
    if (index < 0 || index >= count) {
        return GA_FAIL(GA_VALUE_ERROR, "there is no device cuda:%d: the driver sees %d GPU%s",
                       index, count, count == 1 ? "" : "s");
    }
    return GA_OK;
}

ga_status ga_cuda_read_properties(int index, ga_cuda_properties *properties) {
    GA_TRY(check_index(index));
    int handle = 0;
    size_t total_bytes = 0;
    GA_TRY(GA_DRIVER(NULL, cuDeviceGet, &handle, index));
    GA_TRY(GA_DRIVER(NULL, cuDeviceGetName, properties->name, sizeof properties->name, handle));
    GA_TRY(GA_DRIVER(NULL, cuDeviceTotalMem_v2, &total_bytes, handle));
    properties->total_bytes = (int64_t)total_bytes;
    GA_TRY(GA_DRIVER(NULL, cuDeviceGetAttribute, &properties->capability.major,
                     GA_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, handle));
    GA_TRY(GA_DRIVER(NULL, cuDeviceGetAttribute, &properties->capability.minor,
                     GA_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, handle));
    return GA_DRIVER(NULL, cuDeviceGetAttribute, &properties->multiprocessors,
                     GA_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, handle);
}

ga_status ga_cuda_read_bandwidth(int index, double *bandwidth) {
    GA_TRY(check_index(index));
    int handle = 0;
    int kilohertz = 0;
    int bits = 0;
    GA_TRY(GA_DRIVER(NULL, cuDeviceGet, &handle, index));
    GA_TRY(GA_DRIVER(NULL, cuDeviceGetAttribute, &kilohertz,
                     GA_CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, handle));
    GA_TRY(GA_DRIVER(NULL, cuDeviceGetAttribute, &bits,
                     GA_CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, handle));
    /* Data moves on both edges of the clock. */
    *bandwidth = 2e3 * kilohertz * bits / 8;
    return GA_OK;
}

static ga_status create_gpu(int index) {
    ga_cuda_properties properties = {0};
    GA_TRY(ga_cuda_read_properties(index, &properties));
    ga_gpu *gpu = ga_allocate(sizeof *gpu);
    if (gpu == NULL) {
        return GA_MEMORY_ERROR;
    }
    *gpu = (ga_gpu){
        .device = {.backend = &backend, .total_bytes = properties.total_bytes},
        .index = index,
        .properties = properties,
    };
    gpu->device.multiplies_bytes = ga_architecture(&properties) >= OLDEST_FOR_BYTE_PRODUCTS;
    snprintf(gpu->device.label, sizeof gpu->device.label, "cuda:%d", index);
    gpus[index] = gpu;
    return GA_OK;
}

/* Threads that race here get the same context. */
static ga_status retain_context(ga_gpu *gpu, int handle) {
    ga_cu_context context = NULL;
    GA_TRY(GA_DRIVER_UNLOCKED(gpu, cuDevicePrimaryCtxRetain, &context, handle));
    if (gpu->context == NULL) {
        gpu->context = context;
    }
    return GA_OK;
}

static ga_status create_stream_and_pool(ga_gpu *gpu, int handle) {
    /* A blocking stream keeps its place among the work on the legacy default stream, which is where
     * PyTorch, CuPy and Numba use the memory that they share with us. */
    GA_TRY(ga_gpu_ensure_stream(gpu, &gpu->stream, GA_CU_STREAM_DEFAULT));
    gpu->routine_stream = gpu->stream;
    return ga_gpu_create_pool(gpu, handle);
}

/* What a failed attempt has made is kept for the next one. */
static ga_status open_gpu(ga_gpu *gpu) {
    int handle = 0;
    GA_TRY(GA_DRIVER(gpu, cuDeviceGet, &handle, gpu->index));
    if (gpu->context == NULL) {
        GA_TRY(retain_context(gpu, handle));
    }
    if (is_open[gpu->index]) {
        return GA_OK;
    }
    GA_TRY(ga_gpu_activate(gpu));
    ga_status status = create_stream_and_pool(gpu, handle);
    ga_gpu_deactivate(gpu);
    GA_TRY(status);
    GA_TRY(ga_device_register(&gpu->device));
    is_open[gpu->index] = true;
    return GA_OK;
}

ga_status ga_cuda_open(int index, ga_device **device) {
    GA_TRY(check_index(index));
    if (gpus[index] == NULL) {
        GA_TRY(create_gpu(index));
    }
    if (!is_open[index]) {
        GA_TRY(open_gpu(gpus[index]));
    }
    *device = &gpus[index]->device;
    return GA_OK;
}

ga_status ga_cuda_start_compiling(int index, bool takes_all) {
    char folder[PATH_MAX];
    GA_TRY(check_index(index));
    if (gpus[index] == NULL) {
        GA_TRY(create_gpu(index));
    }
    GA_TRY(ga_compiler_prepare(&gpus[index]->compiler, &gpus[index]->properties));
    GA_TRY(ga_host.find_path("cache", folder, sizeof folder));
    if (takes_all) {
        return ga_request_common_kernels(&gpus[index]->device);
    }
    bool is_wanted = ga_disk_cache_is_new(folder) && !ga_wants_own_kernels();
    return is_wanted ? ga_request_lean_kernel(&gpus[index]->device) : GA_OK;
}

bool ga_is_cuda(const ga_device *device) {
    return device->backend == &backend;
}
