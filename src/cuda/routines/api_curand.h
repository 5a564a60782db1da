/* The parts of cuRAND that we call, declared as in api.h. */
#ifndef GA_CUDA_API_CURAND_H
#define GA_CUDA_API_CURAND_H

#include "cuda/runtime/api.h"

typedef void *ga_curand_generator;

/* clang-format off */

#define GA_CURAND_CONSTANTS(X) \
    X(CURAND_STATUS_SUCCESS, 0) \
    X(CURAND_STATUS_NOT_INITIALIZED, 101) \
    X(CURAND_STATUS_ALLOCATION_FAILED, 102) \
    X(CURAND_STATUS_TYPE_ERROR, 103) \
    X(CURAND_STATUS_OUT_OF_RANGE, 104) \
    X(CURAND_STATUS_LENGTH_NOT_MULTIPLE, 105) \
    X(CURAND_STATUS_LAUNCH_FAILURE, 201) \
    X(CURAND_RNG_PSEUDO_XORWOW, 101) \
    X(CURAND_RNG_PSEUDO_MRG32K3A, 121) \
    X(CURAND_RNG_PSEUDO_PHILOX4_32_10, 161) \
    X(CURAND_RNG_QUASI_SOBOL64, 203) \
    X(CURAND_ORDERING_PSEUDO_LEGACY, 103)

#define GA_CURAND_FUNCTIONS(X) \
    X(int, curandGetProperty, (int property, int *value)) \
    X(int, curandCreateGenerator, (ga_curand_generator *generator, int type)) \
    X(int, curandDestroyGenerator, (ga_curand_generator generator)) \
    X(int, curandSetStream, (ga_curand_generator generator, ga_cu_stream stream)) \
    X(int, curandSetPseudoRandomGeneratorSeed, \
      (ga_curand_generator generator, unsigned long long seed)) \
    X(int, curandSetGeneratorOrdering, (ga_curand_generator generator, int ordering)) \
    X(int, curandSetQuasiRandomGeneratorDimensions, \
      (ga_curand_generator generator, unsigned dimensions)) \
    X(int, curandSetGeneratorOffset, (ga_curand_generator generator, unsigned long long offset)) \
    X(int, curandGenerateSeeds, (ga_curand_generator generator)) \
    X(int, curandGenerate, (ga_curand_generator generator, unsigned *output, size_t count)) \
    X(int, curandGenerateLongLong, \
      (ga_curand_generator generator, unsigned long long *output, size_t count)) \
    X(int, curandGenerateUniform, (ga_curand_generator generator, float *output, size_t count)) \
    X(int, curandGenerateUniformDouble, \
      (ga_curand_generator generator, double *output, size_t count)) \
    X(int, curandGenerateNormal, \
      (ga_curand_generator generator, float *output, size_t count, float mean, float deviation)) \
    X(int, curandGenerateNormalDouble, \
      (ga_curand_generator generator, double *output, size_t count, double mean, \
       double deviation)) \
    X(int, curandGenerateLogNormalDouble, \
      (ga_curand_generator generator, double *output, size_t count, double mean, double deviation))

/* clang-format on */

enum {
    GA_CURAND_CONSTANTS(GA_DEFINE_CONSTANT)
};

typedef struct {
    GA_CURAND_FUNCTIONS(GA_DECLARE_POINTER)
} ga_curand_api;

#endif
