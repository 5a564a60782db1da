/* The parts of cuFFT that we call, declared as in api.h. */
#ifndef GA_CUDA_API_CUFFT_H
#define GA_CUDA_API_CUFFT_H

#include "cuda/runtime/api.h"

typedef int ga_cufft_plan;

/* clang-format off */

#define GA_CUFFT_CONSTANTS(X) \
    X(CUFFT_SUCCESS, 0) \
    X(CUFFT_INVALID_PLAN, 1) \
    X(CUFFT_ALLOC_FAILED, 2) \
    X(CUFFT_INVALID_VALUE, 4) \
    X(CUFFT_INTERNAL_ERROR, 5) \
    X(CUFFT_INVALID_SIZE, 8) \
    X(CUFFT_NOT_SUPPORTED, 16) \
    X(CUFFT_FORWARD, -1) \
    X(CUFFT_INVERSE, 1) \
    X(CUFFT_R2C, 0x2a) \
    X(CUFFT_C2R, 0x2c) \
    X(CUFFT_C2C, 0x29) \
    X(CUFFT_D2Z, 0x6a) \
    X(CUFFT_Z2D, 0x6c) \
    X(CUFFT_Z2Z, 0x69)

#define GA_CUFFT_FUNCTIONS(X) \
    X(int, cufftGetProperty, (int property, int *value)) \
    X(int, cufftCreate, (ga_cufft_plan *plan)) \
    X(int, cufftDestroy, (ga_cufft_plan plan)) \
    X(int, cufftSetAutoAllocation, (ga_cufft_plan plan, int allocates)) \
    X(int, cufftMakePlanMany64, \
      (ga_cufft_plan plan, int rank, long long *lengths, long long *input_extents, \
       long long input_stride, long long input_distance, long long *output_extents, \
       long long output_stride, long long output_distance, int type, long long batch, \
       size_t *work_bytes)) \
    X(int, cufftSetStream, (ga_cufft_plan plan, ga_cu_stream stream)) \
    X(int, cufftSetWorkArea, (ga_cufft_plan plan, void *work_area)) \
    X(int, cufftXtExec, (ga_cufft_plan plan, void *input, void *output, int direction))

/* clang-format on */

enum {
    GA_CUFFT_CONSTANTS(GA_DEFINE_CONSTANT)
};

typedef struct {
    GA_CUFFT_FUNCTIONS(GA_DECLARE_POINTER)
} ga_cufft_api;

#endif
