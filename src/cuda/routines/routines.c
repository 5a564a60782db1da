/* Finding a routine or a library by name, and running a routine. */
#include "cuda/routines/routines.h"

#include "cuda/routines/templates.h"

#include <inttypes.h>
#include <string.h>

static const ga_routine_family *const families[] = {&ga_solver_family, &ga_fft_family,
                                                    &ga_curand_family, &ga_sort_family, NULL};

static ga_status attempt(ga_gpu *gpu, const ga_cuda_routine *routine, ga_routine_call *call) {
    ga_status status = routine->run(gpu, call);
    if (status == GA_MEMORY_ERROR) {
        ga_gpu_trim_routines(gpu);
        ga_gpu_deactivate(gpu);
        ga_routine_release_workspaces(call);
        (void)ga_gpu_try_activate(gpu);
    }
    return status;
}

ga_status ga_gpu_run_routine(ga_routine_call *call, const void *routine) {
    ga_gpu *gpu = ga_gpu_of(call->device);
    if (ga_gpu_is_capturing(gpu)) {
        /* No second attempt: the capture would keep what the first had queued on its workspaces. */
        GA_TRY(ga_gpu_activate(gpu));
        ga_status status = attempt(gpu, routine, call);
        ga_gpu_deactivate(gpu);
        return status;
    }
    return GA_ON_GPU(gpu, attempt(gpu, routine, call));
}

static ga_status run_found(const ga_routine_family *family, const ga_cuda_routine *routine,
                           ga_routine_call *call) {
    if (call->device->backend->run != ga_cuda_run) {
        return GA_FAIL(GA_VALUE_ERROR, "%s needs a GPU, not %s", routine->name,
                       call->device->label);
    }
    if (call->input_count != routine->inputs || call->number_count != routine->numbers ||
        call->array_count != routine->inputs + routine->outputs) {
        return GA_FAIL(GA_VALUE_ERROR, "%s takes %d inputs, %d outputs and %d numbers",
                       routine->name, routine->inputs, routine->outputs, routine->numbers);
    }
    if (call->device->recording != NULL && family->libraries[0] != NULL &&
        !family->can_be_captured) {
        return GA_FAIL(GA_VALUE_ERROR,
                       "capture cannot hold a call of %s (%s): make that call outside the "
                       "captured function",
                       family->libraries[0]->title, routine->name);
    }
    for (ga_library *const *library = family->libraries; *library != NULL; library++) {
        GA_TRY(ga_load_library_for(&ga_gpu_of(call->device)->properties, *library));
    }
    return ga_run_routine(call, ga_gpu_run_routine, routine);
}

ga_status ga_cuda_run_routine(const char *name, ga_routine_call *call) {
    if (strstr(name, "::") != NULL) {
        ga_cuda_routine routine;
        GA_TRY(ga_find_template_routine(call, &routine));
        return run_found(&(ga_routine_family){0}, &routine, call);
    }
    for (const ga_routine_family *const *family = families; *family != NULL; family++) {
        for (const ga_cuda_routine *routine = (*family)->routines; routine->name; routine++) {
            if (strcmp(routine->name, name) == 0) {
                return run_found(*family, routine, call);
            }
        }
    }
    return GA_FAIL(GA_VALUE_ERROR, "there is no routine '%s'", name);
}

void ga_gpu_trim_routines(ga_gpu *gpu) {
    for (const ga_routine_family *const *family = families; *family != NULL; family++) {
        if ((*family)->trim != NULL) {
            (*family)->trim(gpu);
        }
    }
}

/* The core activates the GPU by itself, and activations do not nest. */
ga_status ga_gpu_workspace(ga_gpu *gpu, ga_routine_call *call, int64_t bytes, int64_t *address) {
    ga_gpu_deactivate(gpu);
    return ga_gpu_reactivate(gpu, ga_routine_workspace(call, bytes, address));
}

ga_status ga_gpu_addresses(ga_gpu *gpu, ga_routine_call *call, int64_t first, int64_t step,
                           int64_t count, int64_t *address) {
    ga_gpu_deactivate(gpu);
    return ga_gpu_reactivate(gpu, ga_routine_addresses(call, first, step, count, address));
}

ga_status ga_gpu_find_kernel(const ga_kernel_order *order, ga_cuda_kernel **kernel) {
    *kernel = ga_look_up_kernel(&order->key);
    if (*kernel != NULL) {
        return GA_OK;
    }
    ga_gpu *gpu = ga_gpu_of(order->key.device);
    ga_gpu_deactivate(gpu);
    return ga_gpu_reactivate(gpu, ga_find_kernel(order, kernel));
}

ga_status ga_gpu_launch(ga_gpu *gpu, ga_cuda_kernel *kernel, int64_t blocks, int threads,
                        int shared_bytes, void *parameter) {
    if (blocks > INT32_MAX) {
        return GA_FAIL(GA_VALUE_ERROR, "%" PRId64 " blocks are too many for one launch on %s",
                       blocks, gpu->device.label);
    }
    return GA_DRIVER(gpu, cuLaunchKernel, kernel, (unsigned)blocks, 1, 1, (unsigned)threads, 1, 1,
                     (unsigned)shared_bytes, gpu->routine_stream, &parameter, NULL);
}

static ga_library *named_in(ga_library *const *libraries, const char *name) {
    while (*libraries != NULL && strcmp((*libraries)->name, name) != 0) {
        libraries++;
    }
    return *libraries;
}

ga_status ga_cuda_library_version(const char *name, ga_version *version) {
    ga_library *const basic[] = {&ga_driver_library, &ga_nvrtc_library, &ga_cublas_library, NULL};
    ga_library *library = named_in(basic, name);
    for (const ga_routine_family *const *family = families; !library && *family; family++) {
        library = named_in((*family)->libraries, name);
    }
    if (library == NULL) {
        return GA_FAIL(GA_VALUE_ERROR, "unknown library '%s'", name);
    }
    GA_TRY(ga_load_library(library));
    *version = library->identity.version;
    return GA_OK;
}
