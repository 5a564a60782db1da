/* CUDA's built-ins for the host compiler. It comes before every source, so it includes no system
 * header. __global__, __launch_bounds__ and __shared__ survive preprocessing, for compiler.c. */
#define __CUDACC__ 1
#define __CUDACC_RTC__ 1

#define __host__
#define __device__
#define __forceinline__ inline /* Forcing it would double the time to compile a reduction. */
#define __noinline__ __attribute__((noinline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __grid_constant__

#define STANDIN_BUILTIN inline __attribute__((always_inline))
#define STANDIN_UNCHECKED __attribute__((no_sanitize("thread", "undefined")))

using size_t = decltype(sizeof 0);

extern "C" {
#include "kernel.h"

/* The driver changes it, but never as far as any one thread can tell. */
extern const standin_position standin_here;

extern char standin_dynamic_shared[];

/* The linker's. */
__attribute__((visibility("hidden"))) extern char __ehdr_start[], __bss_start[], _end[];

void *memcpy(void *to, const void *from, size_t bytes);
void *memset(void *to, int value, size_t bytes);
}

#include "mathematics.cuh"

#define threadIdx standin_here.thread
#define blockIdx standin_here.block
#define blockDim standin_here.block_size
#define gridDim standin_here.grid_size
constexpr int warpSize = STANDIN_WARP;

#define __syncthreads() standin_sync_block(__FILE__, __LINE__)

STANDIN_BUILTIN void __syncwarp(unsigned mask = ~0U) {
    standin_sync_warp(mask);
}

STANDIN_BUILTIN void __threadfence() {
    standin_fence();
}

namespace standin {

STANDIN_BUILTIN unsigned lane() {
    return (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % warpSize;
}

/* `position` is within the caller's group of `width` lanes. Outside it, a lane keeps its value. */
template <class T>
STANDIN_BUILTIN T shuffle(unsigned mask, T value, unsigned position, unsigned width) {
    static_assert(sizeof(T) == 4 || sizeof(T) == 8, "shuffles move 32 or 64 bits");
    unsigned long long bits = 0;
    __builtin_memcpy(&bits, &value, sizeof value);
    unsigned source = position < width ? (lane() & ~(width - 1)) + position : lane();
    bits = standin_shuffle(mask, bits, source);
    __builtin_memcpy(&value, &bits, sizeof value);
    return value;
}

template <unsigned... Indices>
struct sequence {};

template <unsigned Count, unsigned... Indices>
struct count_to : count_to<Count - 1, Count - 1, Indices...> {};

template <unsigned... Indices>
struct count_to<0, Indices...> : sequence<Indices...> {};

template <auto Kernel>
struct entry;

template <class... Parameters, void (*Kernel)(Parameters...)>
struct entry<Kernel> {
    template <unsigned... Indices>
    STANDIN_UNCHECKED static void unpack([[maybe_unused]] void **values, sequence<Indices...>) {
        Kernel(*static_cast<Parameters *>(values[Indices])...);
    }

    STANDIN_UNCHECKED static void call(void **values) {
        unpack(values, count_to<sizeof...(Parameters)>());
    }

    static constexpr standin_kernel describe(unsigned max_threads = ~0U, unsigned = 0) {
        return {call,
                max_threads,
                __ehdr_start,
                __bss_start,
                _end,
                sizeof...(Parameters),
                {{sizeof(Parameters), alignof(Parameters)}...}};
    }
};

} // namespace standin

/* How an operand of `asm` is printed as a bare symbol. */
#ifdef __x86_64__
#define STANDIN_SYMBOL(operand) "%p" #operand
#else
#define STANDIN_SYMBOL(operand) "%c" #operand
#endif

/* Only the assembler can spell a symbol. The entry knows nothing of __launch_bounds__. */
#define STANDIN_EXPORT(number, marker, ...)                                                        \
    constexpr standin_kernel standin_entry_##number = standin::entry<__VA_ARGS__>::describe();     \
    __attribute__((used)) static void standin_export_##number() {                                  \
        asm(".pushsection .rodata\n.asciz \"" marker #number STANDIN_SYMBOL(                       \
                0) "\"\n.popsection\n"                                                             \
                   ".globl standin_kernel_" STANDIN_SYMBOL(                                        \
                       0) "\n"                                                                     \
                          ".set standin_kernel_" STANDIN_SYMBOL(0) ", " STANDIN_SYMBOL(1)          \
            :                                                                                      \
            : "X"(+__VA_ARGS__), "X"(&standin_entry_##number));                                    \
    }

template <class T>
STANDIN_BUILTIN T __shfl_sync(unsigned mask, T value, int source, int width = warpSize) {
    return standin::shuffle(mask, value, source & (width - 1), width);
}

template <class T>
STANDIN_BUILTIN T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = warpSize) {
    return standin::shuffle(mask, value, (standin::lane() & (width - 1)) + delta, width);
}

template <class T>
STANDIN_BUILTIN T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = warpSize) {
    return standin::shuffle(mask, value, (standin::lane() & (width - 1)) - delta, width);
}

template <class T>
STANDIN_BUILTIN T __shfl_xor_sync(unsigned mask, T value, int flipped, int width = warpSize) {
    return standin::shuffle(mask, value, (standin::lane() & (width - 1)) ^ flipped, width);
}

/* For whole warps only. */
inline unsigned __ballot_sync(unsigned mask, int predicate) {
    unsigned votes = predicate ? 1U << standin::lane() : 0;
    for (int flipped = 1; flipped < warpSize; flipped *= 2) {
        votes |= __shfl_xor_sync(mask, votes, flipped);
    }
    return votes;
}

template <class T, class Amount>
STANDIN_UNCHECKED T atomicAdd(T *address, Amount amount) {
    standin_check_atomic(address, sizeof(T));
    T old = *address;
    *address = old + T(amount);
    return old;
}

template <class T, class Value>
STANDIN_UNCHECKED T atomicExch(T *address, Value value) {
    standin_check_atomic(address, sizeof(T));
    T old = *address;
    *address = T(value);
    return old;
}

template <class T, class Value>
STANDIN_UNCHECKED T atomicMax(T *address, Value value) {
    return atomicExch(address, max(atomicAdd(address, 0), T(value)));
}

template <class T>
STANDIN_UNCHECKED T atomicMin(T *address, T value) {
    return atomicExch(address, min(atomicAdd(address, 0), value));
}

template <class T>
STANDIN_UNCHECKED T atomicCAS(T *address, T expected, T value) {
    T old = atomicAdd(address, 0);
    return atomicExch(address, old == expected ? value : old);
}

#include "instructions.cuh"
