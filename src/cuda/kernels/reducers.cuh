/* The ways of combining partial results that are more than one op. Include it after the ops. */
#ifndef GA_KERNELS_REDUCERS_CUH
#define GA_KERNELS_REDUCERS_CUH

#include "access.cuh"

namespace ga {

constexpr int WARP_THREADS = 32;

/* Any value as 32-bit words, which can be shuffled, and read past the first-level cache. */
template <class T>
union Words {
    static constexpr int COUNT = (sizeof(T) + 3) / 4;
    uint32 word[COUNT];
    T value;

    GA_INLINE T read_afresh() const {
        const volatile uint32 *source = word;
        Words copy;
        GA_UNROLL
        for (int i = 0; i < COUNT; i++) {
            copy.word[i] = source[i];
        }
        return copy.value;
    }
};

/* The value that another thread of the same warp has. Its number wraps around. */
template <class T>
GA_INLINE T shuffle(const T &value, int thread) {
    Words<T> words = {};
    words.value = value;
    GA_UNROLL
    for (int i = 0; i < Words<T>::COUNT; i++) {
        words.word[i] = __shfl_sync(0xffffffffU, words.word[i], thread & (WARP_THREADS - 1));
    }
    return words.value;
}

/* Of the gridDim.y blocks that share some results, true for all threads of the last to get here.
 * Threads that have written a part must fence first. */
GA_INLINE bool arrives_last(const ga_geometry &geometry) {
    __shared__ bool is_last;
    __syncthreads();
    if (threadIdx.x == 0) {
        uint32 *counter = (uint32 *)geometry.counters + blockIdx.x;
        is_last = atomicAdd(counter, 1U) == gridDim.y - 1;
        if (is_last) {
            *counter = 0;
            __threadfence();
        }
    }
    __syncthreads();
    return is_last;
}

/* Kahan's summation: `excess` is what rounding has added to the total so far. With it a thread's
 * long run of terms loses no more than a tree would. */
template <class T>
GA_INLINE void add_compensated(T &total, T &excess, T term) {
    if constexpr (is_complex<T>) {
        add_compensated(total.real, excess.real, term.real);
        add_compensated(total.imag, excess.imag, term.imag);
    } else {
        const T corrected = term - excess;
        const T sum = total + corrected;
        const T error = (sum - total) - corrected;
        /* An infinite total must not turn into NaN. */
        excess = op::isfinite(error) ? error : 0;
        total = sum;
    }
}

template <class T>
struct Located {
    T value;
    int64 position;
};

constexpr int64 NO_POSITION = 0x7fffffffffffffffLL;

/* A NaN beats every number, and a tie goes to the earlier position, in whatever order they meet. */
template <class T>
GA_INLINE Located<T> better_of(const Located<T> &first, const Located<T> &second,
                               bool second_is_beyond) {
    const bool first_is_nan = op::isnan(first.value);
    const bool second_is_nan = op::isnan(second.value);
    const bool ties = (first_is_nan & second_is_nan) | op::equal(first.value, second.value);
    const bool beats = !first_is_nan & (second_is_nan | second_is_beyond);
    const bool takes_second = (ties & (second.position < first.position)) | (!ties & beats);
    return {takes_second ? second.value : first.value,
            takes_second ? second.position : first.position};
}

namespace op {

template <class T>
GA_INLINE Located<T> argmin(const Located<T> &first, const Located<T> &second) {
    return better_of(first, second, less(second.value, first.value));
}

template <class T>
GA_INLINE Located<T> argmax(const Located<T> &first, const Located<T> &second) {
    return better_of(first, second, greater(second.value, first.value));
}

} // namespace op
} // namespace ga

#endif
