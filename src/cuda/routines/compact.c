/* Compaction by a mask, with kernels/dealing.cuh. */
#include "core/select.h"
#include "cuda/codegen/schedule.h"
#include "cuda/routines/templates.h"

#define THREADS 256
#define WARPS_PER_MULTIPROCESSOR 32
#define ELEMENTS_AT_ONCE 256 /* of a warp */

enum {
    LENGTH,
    SHARE,
    SHARES,
    IS_COUNTING,
    ROOM
};

static ga_template kernel_for(int itemsize, bool has_indices) {
    static const ga_dtype words[] = {GA_UINT8, GA_UINT16, GA_UINT32, GA_UINT64, GA_COMPLEX128};
    return (ga_template){"dealing::compact", words[__builtin_ctz((unsigned)itemsize)], THREADS, 1,
                         .constants = {has_indices}};
}

static ga_status count_and_deal(ga_gpu *gpu, ga_routine_call *call) {
    const ga_array *result = call->arrays[GA_COMPACT_RESULT];
    ga_template kernel = kernel_for(ga_itemsize(result->dtype), call->numbers[0].integer != 0);
    int64_t length = ga_array_size(call->arrays[GA_COMPACT_MASK]);
    int64_t warps = (int64_t)WARPS_PER_MULTIPROCESSOR * gpu->properties.multiprocessors;
    int64_t share = ga_round_up(ga_divide_up(length, warps), ELEMENTS_AT_ONCE);
    int64_t shares = ga_divide_up(length, share);
    int64_t counts = 0;
    GA_TRY(ga_gpu_workspace(gpu, call, shares * (int64_t)sizeof(uint32_t), &counts));
    ga_template_call parameter = {{call->addresses[GA_COMPACT_MASK],
                                   call->addresses[GA_COMPACT_SOURCE],
                                   call->addresses[GA_COMPACT_RESULT], counts},
                                  {[LENGTH] = length,
                                   [SHARE] = share,
                                   [SHARES] = shares,
                                   [IS_COUNTING] = true,
                                   [ROOM] = ga_array_size(result)}};
    int64_t blocks = ga_divide_up(shares, THREADS / GA_WARP_THREADS);
    GA_TRY(ga_launch_template(gpu, &kernel, blocks, &parameter));
    parameter.numbers[IS_COUNTING] = false;
    return ga_launch_template(gpu, &kernel, blocks, &parameter);
}

ga_status ga_cuda_compact(ga_routine_call *call, const void *unused) {
    static const ga_cuda_routine routine = {.run = count_and_deal};
    (void)unused;
    return ga_gpu_run_routine(call, &routine);
}
