/* Stacks of small matrices, one to a thread. As in NumPy, all arithmetic is in double precision.
 *
 * A call's first number is how many matrices there are. */
#ifndef GA_KERNELS_MATRICES_CUH
#define GA_KERNELS_MATRICES_CUH

#include "algebra.cuh"
#include "template_call.h"

namespace ga::matrices {

using namespace algebra;

template <class T>
struct Widened {
    using Type = float64;
};

template <class Real>
struct Widened<complex<Real>> {
    using Type = complex128;
};

template <class T>
using Wide = typename Widened<T>::Type;

template <class To, class From>
GA_INLINE To converted(From value) {
    if constexpr (is_complex<To>) {
        return {(decltype(To::real))value.real, (decltype(To::real))value.imag};
    } else {
        return (To)value;
    }
}

template <class T>
GA_INLINE void swap_if(bool is_wanted, T &first, T &second) {
    const T kept = first;
    first = is_wanted ? second : first;
    second = is_wanted ? kept : second;
}

/* It stays in registers where all loops over it are unrolled. */
template <class W, int ROWS, int COLUMNS>
struct Matrix {
    W at[ROWS][COLUMNS];

    template <class Visit>
    GA_INLINE void each(Visit visit) {
        GA_UNROLL
        for (int i = 0; i < ROWS * COLUMNS; i++) {
            visit(at[i / COLUMNS][i % COLUMNS], i / COLUMNS, i % COLUMNS);
        }
    }

    GA_INLINE void become_identity() {
        each([](W &element, int row, int column) { element = from_real<W>(row == column); });
    }

    GA_INLINE bool is_finite() {
        W zero = {};
        each([&](W &element, int, int) { zero = fused(element, {}, zero); });
        return real_part(zero) == 0;
    }
};

/* Larger matrices would not fit in registers anyway, and unrolled they take seconds to compile. */
template <class W, int ELEMENTS, int MOST_BYTES>
constexpr int UNROLLING = ELEMENTS * sizeof(W) <= MOST_BYTES ? 8 : 1;

/* A block's matrices pass through shared memory, so that a warp reads and writes whole sectors.
 * None has more than BYTES. */
template <int THREADS, int BYTES>
struct Stack {
    int64 first;
    int count;

    GA_INLINE Stack(const ga_template_call &call)
        : first((int64)blockIdx.x * THREADS),
          count((int)min(call.numbers[0] - first, (int64)THREADS)) {
    }

    GA_INLINE bool has_own() const {
        return (int)threadIdx.x < count;
    }

    GA_INLINE static void *room() {
        __shared__ complex128 room[THREADS * (BYTES / sizeof(complex128) + 2)];
        return room;
    }

    /* An odd pitch keeps the threads on different banks. */
    template <int SIZE>
    GA_INLINE static int place(int matrix, int element) {
        return matrix * (SIZE | 1) + element;
    }

    /* A thread with no matrix repeats the last. */
    template <class T, class W, int ROWS, int COLUMNS>
    GA_INLINE void load(const T *stack, Matrix<W, ROWS, COLUMNS> &own) const {
        constexpr int SIZE = ROWS * COLUMNS;
        T *const staged = (T *)room();
        __syncthreads();
        GA_UNROLL_BY(4)
        for (int i = threadIdx.x; i < count * SIZE; i += THREADS) {
            staged[place<SIZE>(i / SIZE, i % SIZE)] = stack[first * SIZE + i];
        }
        __syncthreads();
        const T *const ours = staged + place<SIZE>(min((int)threadIdx.x, count - 1), 0);
        own.each([&](W &element, int row, int column) {
            element = converted<W>(ours[row * COLUMNS + column]);
        });
    }

    template <class T, class W, int ROWS, int COLUMNS>
    GA_INLINE void store(T *stack, Matrix<W, ROWS, COLUMNS> &own) const {
        constexpr int SIZE = ROWS * COLUMNS;
        T *const staged = (T *)room();
        __syncthreads();
        own.each([&](W &element, int row, int column) {
            staged[place<SIZE>(threadIdx.x, row * COLUMNS + column)] = converted<T>(element);
        });
        __syncthreads();
        GA_ROLLED
        for (int i = threadIdx.x; i < count * SIZE; i += THREADS) {
            stack[first * SIZE + i] = staged[place<SIZE>(i / SIZE, i % SIZE)];
        }
    }
};

} // namespace ga::matrices

#endif
