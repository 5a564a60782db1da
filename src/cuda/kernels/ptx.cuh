/* All inline PTX. The tests' stand-in driver has an equivalent of each function for the host. */
#ifndef GA_KERNELS_PTX_CUH
#define GA_KERNELS_PTX_CUH

#include "types.cuh"

namespace ga::ptx {

#ifdef __CUDA_ARCH__

__device__ __forceinline__ float32 from_half(float16 value) {
    float32 result;
    asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(value.bits));
    return result;
}

__device__ __forceinline__ float16 to_half(float32 value) {
    float16 result;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(result.bits) : "f"(value));
    return result;
}

__device__ __forceinline__ float16 to_half(float64 value) {
    float16 result;
    asm("cvt.rn.f16.f64 %0, %1;" : "=h"(result.bits) : "d"(value));
    return result;
}

/* Both are good to about an ulp, and take a subnormal operand or result for 0. */

__device__ __forceinline__ float32 rough_reciprocal(float32 value) {
    float32 result;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(value));
    return result;
}

__device__ __forceinline__ float32 rough_inverse_root(float32 value) {
    float32 result;
    asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(value));
    return result;
}

/* A word of global memory that other blocks use meanwhile. Each access is whole and passes the
 * first-level cache, but orders no other access. */

#if __CUDA_ARCH__ >= 700
#define GA_RELAXED "relaxed.gpu.global"
#else
#define GA_RELAXED "volatile.global"
#endif

#define GA_RELAXED_ACCESS(Word, suffix, holder)                                                    \
    __device__ __forceinline__ Word load_relaxed(const Word *address) {                            \
        Word word;                                                                                 \
        asm volatile("ld." GA_RELAXED suffix " %0, [%1];"                                          \
                     : "=" holder(word)                                                            \
                     : "l"(address)                                                                \
                     : "memory");                                                                  \
        return word;                                                                               \
    }                                                                                              \
    __device__ __forceinline__ void store_relaxed(Word *address, Word word) {                      \
        asm volatile("st." GA_RELAXED suffix " [%0], %1;"                                          \
                     :                                                                             \
                     : "l"(address), holder(word)                                                  \
                     : "memory");                                                                  \
    }
GA_RELAXED_ACCESS(uint32, ".u32", "r")
GA_RELAXED_ACCESS(uint64, ".u64", "l")
#undef GA_RELAXED_ACCESS
#undef GA_RELAXED

/* Between two looks at such a word. */
__device__ __forceinline__ void pause([[maybe_unused]] uint32 nanoseconds) {
#if __CUDA_ARCH__ >= 700
    asm volatile("nanosleep.u32 %0;" : : "r"(nanoseconds));
#endif
}

/* Fills each byte with its own high bit. */
__device__ __forceinline__ uint32 spread_high_bits(uint32 word) {
    uint32 bytes;
    asm("prmt.b32 %0, %1, 0, 0xba98;" : "=r"(bytes) : "r"(word));
    return bytes;
}

/* The lanes of a whole warp whose `value` agrees with this one's in the single `bit`. Written in
 * C++, the bit is tested twice, and with shifts. */
__device__ __forceinline__ uint32 lanes_agreeing(uint32 value, uint32 bit) {
    uint32 lanes;
    asm volatile("{ .reg .pred is_set; .reg .b32 masked;"
                 " and.b32 masked, %1, %2; setp.ne.u32 is_set, masked, 0;"
                 " vote.sync.ballot.b32 %0, is_set, 0xffffffff; @!is_set not.b32 %0, %0; }"
                 : "=r"(lanes)
                 : "r"(value), "r"(bit));
    return lanes;
}

#endif

} // namespace ga::ptx

#endif
