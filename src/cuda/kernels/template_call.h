/* The parameter of a kernel that src/cuda/routines/templates.c makes from a function template. */
#ifndef GA_KERNELS_TEMPLATE_CALL_H
#define GA_KERNELS_TEMPLATE_CALL_H

#define GA_TEMPLATE_ARRAYS 8
#define GA_TEMPLATE_NUMBERS 20

/* The compiler knows that a pointer in a kernel's parameter is not to shared memory. */
#ifdef __CUDACC__
typedef void *ga_address;
#else
typedef long long ga_address;
#endif

typedef struct {
    ga_address arrays[GA_TEMPLATE_ARRAYS];  /* the inputs, and then the outputs */
    long long numbers[GA_TEMPLATE_NUMBERS]; /* a float comes as the bits of a double */
} ga_template_call;

#ifdef __CUDACC__
/* For naming them in one declaration. */
template <int COUNT>
__device__ __forceinline__ auto leading_numbers(const ga_template_call &call) -> const
    long long (&)[COUNT] {
    return *(const long long(*)[COUNT])call.numbers;
}
#endif

#endif
