/* The inline PTX of compute capability 9.0's copy engine and tensor cores. The tests' stand-in
 * driver has an equivalent of each function. */
#ifndef GA_KERNELS_PTX_TENSOR_CUH
#define GA_KERNELS_PTX_TENSOR_CUH

#include "types.cuh"

namespace ga::ptx {

#ifdef __CUDA_ARCH__

GA_INLINE uint32 shared_address(const void *pointer) {
    return (uint32)__cvta_generic_to_shared(pointer);
}

/* A signal is a word of shared memory. Its phase ends when the bytes that it expects have come. */
GA_INLINE void create_signal(uint64 *signal) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], 1; fence.proxy.async.shared::cta;"
                 :
                 : "r"(shared_address(signal))
                 : "memory");
}

GA_INLINE void expect_bytes(uint64 *signal, uint32 bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
                 :
                 : "r"(shared_address(signal)), "r"(bytes)
                 : "memory");
}

GA_INLINE void start_copy(void *shared, const void *global, uint32 bytes, uint64 *signal) {
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"
                 " [%0], [%1], %2, [%3];"
                 :
                 : "r"(shared_address(shared)), "l"(global), "r"(bytes), "r"(shared_address(signal))
                 : "memory");
}

GA_INLINE void await_phase(uint64 *signal, uint32 phase) {
    asm volatile("{ .reg .pred has_ended; again:"
                 " mbarrier.try_wait.parity.shared::cta.b64 has_ended, [%0], %1;"
                 " @!has_ended bra again; }"
                 :
                 : "r"(shared_address(signal)), "r"(phase & 1)
                 : "memory");
}

/* Rows of 64 bytes, in which bits 4 and 5 of an address are flipped by bits 7 and 8. */
GA_INLINE uint64 describe_rows(const void *first) {
    constexpr uint64 SWIZZLE_OF_64_BYTES = 2, EIGHT_ROWS = 512 / 16;
    return SWIZZLE_OF_64_BYTES << 62 | EIGHT_ROWS << 32 | 1 << 16 |
           (shared_address(first) & 0x3ffff) >> 4;
}

#define GA_FOUR(n) "+f"(sums[n]), "+f"(sums[(n) + 1]), "+f"(sums[(n) + 2]), "+f"(sums[(n) + 3])
#define GA_SIXTEEN(n) GA_FOUR(n), GA_FOUR((n) + 4), GA_FOUR((n) + 8), GA_FOUR((n) + 12)
#define GA_ALL_SUMS GA_SIXTEEN(0), GA_SIXTEEN(16), GA_SIXTEEN(32), GA_SIXTEEN(48)

/* Four warps start on 64 x 128 dot products, of 16 bfloat16 each, from such rows. Sum 4j + 2h + i
 * of lane l in warp w is that of row 16w + 8h + l / 4 and column 8j + 2 (l % 4) + i. */
GA_INLINE void start_product(float32 (&sums)[64], const void *left, const void *right, bool adds) {
    asm volatile(
        "{ .reg .pred adds; setp.ne.b32 adds, %66, 0;"
        " wgmma.mma_async.sync.aligned.m64n128k16.f32.bf16.bf16 {"
        "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, "
        "%19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, %32, %33, %34, %35, "
        "%36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, %48, %49, %50, %51, %52, "
        "%53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63 "
        "}, %64, %65, adds, 1, 1, 0, 0; }"
        : GA_ALL_SUMS
        : "l"(describe_rows(left)), "l"(describe_rows(right)), "r"((int)adds)
        : "memory");
}

/* Before products into sums that other instructions have used. */
GA_INLINE void open_products() {
    asm volatile("wgmma.fence.sync.aligned;" : : : "memory");
}

/* Those started since the last call become a batch. */
GA_INLINE void close_products() {
    asm volatile("wgmma.commit_group.sync.aligned;" : : : "memory");
}

/* Waits for all but the last so many batches, after which these sums may be read. */
template <int RUNNING>
GA_INLINE void await_products(float32 (&sums)[64]) {
    asm volatile("wgmma.wait_group.sync.aligned %0;" : : "n"(RUNNING) : "memory");
    asm volatile("" : GA_ALL_SUMS : : "memory");
}

#undef GA_ALL_SUMS
#undef GA_SIXTEEN
#undef GA_FOUR

/* A warp adds a 16 x 8 matrix times an 8 x 8 one to its sums. With r = lane / 4 and c = lane % 4, a
 * lane has left[i] at (r + 8 (i % 2), c + 4 (i / 2)), right[i] at (c + 4i, r), and sums[i] at
 * (r + 8 (i / 2), 2c + i % 2). */
GA_INLINE void add_product(float64 (&sums)[4], const float64 (&left)[4],
                           const float64 (&right)[2]) {
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64"
                 " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
                 : "d"(left[0]), "d"(left[1]), "d"(left[2]), "d"(left[3]), "d"(right[0]),
                   "d"(right[1]));
}

#endif

} // namespace ga::ptx

#endif
