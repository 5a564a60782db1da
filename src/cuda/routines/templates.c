/* Making and launching the kernel of a function template. */
#include "cuda/routines/templates.h"

#include "cuda/runtime/general.h"

#include <stdio.h>
#include <string.h>

/* The first numbers of the package's call. The constants follow, and then the kernel's numbers. */
enum {
    BLOCKS,
    THREADS,
    SHARED_BYTES,
    CONSTANT_COUNT,
    HEAD
};

static void copy_source(const void *source, ga_text *text) {
    ga_append(text, "%s", (const char *)source);
}

ga_kernel_order ga_order_of_source(ga_device *device, const char *name, const char *source) {
    return (ga_kernel_order){{device, GA_TEMPLATE_KERNELS, {source}, {strlen(source)}, false},
                             name,
                             copy_source,
                             source};
}

static ga_kernel_order order_of(ga_device *device, const ga_template *kernel,
                                char source[GA_TEMPLATE_SOURCE_BYTES]) {
    char constants[16 * GA_TEMPLATE_CONSTANTS] = "";
    for (int i = 0; i < kernel->constant_count; i++) {
        size_t used = strlen(constants);
        snprintf(constants + used, sizeof constants - used, ", %d", kernel->constants[i]);
    }
    int stem = (int)strcspn(kernel->name, ":");
    const char *function = kernel->name + stem + strlen("::");
    snprintf(
        source, GA_TEMPLATE_SOURCE_BYTES,
        "#include \"%.*s.cuh\"\n"
        "extern \"C\" __global__ void __launch_bounds__(%d) %s(const ga_template_call call) {\n"
        "    ga::%s<ga::%s, %d%s>(call);\n"
        "}\n",
        stem, kernel->name, kernel->threads, function, kernel->name, ga_dtypes[kernel->dtype].name,
        kernel->threads, constants);
    return ga_order_of_source(device, function, source);
}

ga_status ga_request_template(ga_device *device, const ga_template *kernel, ga_urgency urgency) {
    char source[GA_TEMPLATE_SOURCE_BYTES];
    ga_kernel_order order = order_of(device, kernel, source);
    return ga_request_kernel(&order, urgency);
}

ga_status ga_launch_template(ga_gpu *gpu, const ga_template *kernel, int64_t blocks,
                             ga_template_call *parameter) {
    char source[GA_TEMPLATE_SOURCE_BYTES];
    ga_kernel_order order = order_of(&gpu->device, kernel, source);
    ga_cuda_kernel *loaded = NULL;
    GA_TRY(ga_gpu_find_kernel(&order, &loaded));
    if (kernel->shared_bytes > 0) {
        GA_TRY(GA_DRIVER(gpu, cuFuncSetAttribute, loaded,
                         GA_CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, kernel->shared_bytes));
    }
    return ga_gpu_launch(gpu, loaded, blocks, kernel->threads, kernel->shared_bytes, parameter);
}

/* Each as its caller instantiates it: tests/gpu/test_first_runs.py checks that. */
static const ga_template common[] = {
    {"dealing::compact", GA_UINT64, 256, 1, .constants = {true}},
    {"dealing::compact", GA_UINT64, 256, 1, .constants = {false}},
    {"dealing::compact", GA_UINT32, 256, 1, .constants = {false}},
    {"dealing::partition", GA_UINT64, 256, 3, .constants = {true, true, false}},
    {"dealing::partition", GA_UINT32, 256, 3, .constants = {true, true, false}},
    {"ranks::pick", GA_UINT64, 512, 4, .constants = {true, true, 3, 11}},
    {"ranks::pick", GA_UINT32, 512, 4, .constants = {true, true, 3, 11}},
    {"ranks::pick", GA_UINT64, 512, 4, .constants = {true, true, 1, 11}},
    {"ranks::pick", GA_UINT32, 512, 4, .constants = {true, true, 1, 11}},
    {"counting::count", GA_FLOAT64, 512, 2, .constants = {8192, true}},
    {"counting::count", GA_INT64, 512, 2, .constants = {8192, false}},
    {"counting::weigh", GA_FLOAT64, 512, 1, .constants = {4096}},
    {"counting::spread", GA_FLOAT64, 512, 0, .constants = {0}},
    {"windows::correlate", GA_FLOAT64, 64, 2, .constants = {9, 512}},
    /* The matrices of geometry. */
    {"elimination::solve", GA_FLOAT64, 128, 2, .constants = {3, 1}},
    {"elimination::solve", GA_FLOAT64, 128, 2, .constants = {3, 3}},
    {"elimination::solve", GA_FLOAT64, 128, 2, .constants = {4, 1}},
    {"elimination::solve", GA_FLOAT64, 128, 2, .constants = {4, 4}},
    {"elimination::slogdet", GA_FLOAT64, 128, 1, .constants = {3}},
    {"jacobi::eigh", GA_FLOAT64, 128, 2, .constants = {3, false}},
    {"jacobi::eigh", GA_FLOAT64, 128, 2, .constants = {3, true}},
    {"jacobi::svd", GA_FLOAT64, 128, 3, .constants = {3, 3, true}},
};

static const ga_template hoppers = {"toeplitz::correlate", GA_FLOAT64, 128, 2,
                                    .constants = {2, 1024}};

ga_status ga_request_common_templates(ga_device *device) {
    for (size_t i = 0; i < sizeof common / sizeof *common; i++) {
        GA_TRY(ga_request_template(device, &common[i], GA_JUST_IN_CASE));
    }
    if (ga_is_hopper(device)) {
        GA_TRY(ga_request_template(device, &hoppers, GA_JUST_IN_CASE));
    }
    return ga_request_split_kernels(device, GA_FLOAT32, GA_JUST_IN_CASE);
}

/* The dtype is the first array's. */
static ga_status launch(ga_gpu *gpu, ga_routine_call *call) {
    const ga_scalar *numbers = call->numbers;
    ga_template kernel = {call->name, call->arrays[0]->dtype, (int)numbers[THREADS].integer,
                          .constant_count = (int)numbers[CONSTANT_COUNT].integer,
                          .shared_bytes = (int)numbers[SHARED_BYTES].integer};
    ga_template_call parameter = {0};
    for (int i = 0; i < call->array_count; i++) {
        parameter.arrays[i] = call->addresses[i];
    }
    for (int i = 0; i < call->number_count - HEAD; i++) {
        if (i < kernel.constant_count) {
            kernel.constants[i] = (int)numbers[HEAD + i].integer;
        } else {
            parameter.numbers[i - kernel.constant_count] = numbers[HEAD + i].integer;
        }
    }
    return ga_launch_template(gpu, &kernel, numbers[BLOCKS].integer, &parameter);
}

ga_status ga_find_template_routine(const ga_routine_call *call, ga_cuda_routine *routine) {
    int64_t constants = call->number_count < HEAD ? -1 : call->numbers[CONSTANT_COUNT].integer;
    int64_t numbers = call->number_count - HEAD - constants;
    if (call->array_count < 1 || call->array_count > GA_TEMPLATE_ARRAYS || constants < 0 ||
        constants > GA_TEMPLATE_CONSTANTS || numbers < 0 || numbers > GA_TEMPLATE_NUMBERS) {
        return GA_FAIL(GA_VALUE_ERROR, "%s may have 1 to %d arrays, %d constants and %d numbers",
                       call->name, GA_TEMPLATE_ARRAYS, GA_TEMPLATE_CONSTANTS, GA_TEMPLATE_NUMBERS);
    }
    *routine = (ga_cuda_routine){call->name, call->input_count,
                                 call->array_count - call->input_count, call->number_count, launch};
    return GA_OK;
}
