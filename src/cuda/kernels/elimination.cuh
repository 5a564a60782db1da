/* Solutions, determinants and Cholesky factors of small matrices: see matrices.cuh. */
#ifndef GA_KERNELS_ELIMINATION_CUH
#define GA_KERNELS_ELIMINATION_CUH

#include "matrices.cuh"

namespace ga::elimination {

using namespace matrices;

constexpr int UNROLLED_BYTES = 1024;

/* Bits of a call's outcome. */
enum {
    FAILED = 1,
    NOT_FINITE = 2,
};

GA_INLINE void report(void *outcome, int bits) {
    if (bits != 0) {
        atomicMax((int *)outcome, bits);
    }
}

template <class W, int ROWS, int COLUMNS>
GA_INLINE void exchange_if(bool is_wanted, Matrix<W, ROWS, COLUMNS> &a, int row, int other,
                           int first) {
    GA_UNROLL
    for (int column = 0; column < COLUMNS; column++) {
        if (column >= first) {
            swap_if(is_wanted, a.at[row][column], a.at[other][column]);
        }
    }
}

/* The product is rounded, which mostly undoes the factor's error: proportional rows cancel. */
template <class W, int ROWS, int COLUMNS>
GA_INLINE void add_multiple(Matrix<W, ROWS, COLUMNS> &a, int row, W factor, int other, int first) {
    GA_UNROLL
    for (int column = 0; column < COLUMNS; column++) {
        if (column >= first) {
            a.at[row][column] = a.at[row][column] + factor * a.at[other][column];
        }
    }
}

/* Makes `a` upper triangular, with partial pivoting, and does the same to the rows of `b`. Returns
 * the determinant of the exchanges, or 0 after a pivot of 0. */
template <int UNROLL, class W, int N, int K>
GA_INLINE int eliminate(Matrix<W, N, N> &a, Matrix<W, N, K> &b) {
    int sign = 1;
    GA_UNROLL_BY(UNROLL)
    for (int pivot = 0; pivot < N; pivot++) {
        GA_UNROLL_BY(UNROLL)
        for (int row = 0; row < N; row++) {
            if (row > pivot) {
                const bool is_larger = size_of(a.at[row][pivot]) > size_of(a.at[pivot][pivot]);
                exchange_if(is_larger, a, pivot, row, pivot);
                exchange_if(is_larger, b, pivot, row, 0);
                sign = is_larger ? -sign : sign;
            }
        }
        sign = size_of(a.at[pivot][pivot]) == 0 ? 0 : sign;
        GA_UNROLL_BY(UNROLL)
        for (int row = 0; row < N; row++) {
            if (row > pivot) {
                /* A quotient, unlike a product with the inverse, cancels an equal row exactly. */
                const W factor = -(a.at[row][pivot] / a.at[pivot][pivot]);
                add_multiple(a, row, factor, pivot, pivot + 1);
                add_multiple(b, row, factor, pivot, 0);
            }
        }
    }
    return sign;
}

template <int UNROLL, class W, int N, int K>
GA_INLINE void substitute(Matrix<W, N, N> &upper, Matrix<W, N, K> &b) {
    GA_UNROLL_BY(UNROLL)
    for (int pivot = N - 1; pivot >= 0; pivot--) {
        GA_UNROLL_BY(UNROLL)
        for (int column = 0; column < K; column++) {
            b.at[pivot][column] = b.at[pivot][column] / upper.at[pivot][pivot];
        }
        GA_UNROLL_BY(UNROLL)
        for (int row = 0; row < N; row++) {
            if (row < pivot) {
                add_multiple(b, row, -upper.at[row][pivot], pivot, 0);
            }
        }
    }
}

/* Arrays: a, b, the solutions, the outcome. If the second number is not 0, b is the identity. */
template <class T, int THREADS, int N, int K>
GA_INLINE void solve(const ga_template_call &call) {
    using W = Wide<T>;
    constexpr int UNROLL = UNROLLING<W, N *(N + K), UNROLLED_BYTES>;
    const Stack<THREADS, N *(N > K ? N : K) * sizeof(T)> stack(call);
    Matrix<W, N, N> a;
    Matrix<W, N, K> b;
    stack.load((const T *)call.arrays[0], a);
    if (N == K && call.numbers[1] != 0) {
        b.become_identity();
    } else {
        stack.load((const T *)call.arrays[1], b);
    }
    const bool is_finite = a.is_finite();
    const bool is_singular = eliminate<UNROLL>(a, b) == 0;
    report(call.arrays[3], !is_finite ? NOT_FINITE : is_singular ? FAILED : 0);
    substitute<UNROLL>(a, b);
    stack.store((T *)call.arrays[2], b);
}

/* Arrays: a; the determinants' signs and logarithms, in double precision. */
template <class T, int THREADS, int N>
GA_INLINE void slogdet(const ga_template_call &call) {
    using W = Wide<T>;
    constexpr int UNROLL = UNROLLING<W, N * N, UNROLLED_BYTES>;
    const Stack<THREADS, N * N * sizeof(T)> stack(call);
    Matrix<W, N, N> a;
    Matrix<W, N, 1> unused = {};
    stack.load((const T *)call.arrays[0], a);
    const bool is_finite = a.is_finite();
    const int exchanges = eliminate<UNROLL>(a, unused);
    W sign = from_real<W>(exchanges);
    float64 logarithm = 0;
    GA_UNROLL_BY(UNROLL)
    for (int i = 0; i < N; i++) {
        const float64 size = length(a.at[i][i]);
        sign = sign * (a.at[i][i] / size);
        logarithm += log(size);
    }
    if (!is_finite || exchanges == 0) {
        logarithm = log(is_finite ? 0.0 : -1.0);
        sign = from_real<W>(0) * (is_finite ? 1 : logarithm);
    }
    if (stack.has_own()) {
        ((W *)call.arrays[1])[stack.first + threadIdx.x] = sign;
        ((float64 *)call.arrays[2])[stack.first + threadIdx.x] = logarithm;
    }
}

/* Arrays: a, of which only the lower triangle counts; the factors; the outcome. */
template <class T, int THREADS, int N>
GA_INLINE void cholesky(const ga_template_call &call) {
    using W = Wide<T>;
    constexpr int UNROLL = UNROLLING<W, N * N, UNROLLED_BYTES>;
    const Stack<THREADS, N * N * sizeof(T)> stack(call);
    Matrix<W, N, N> a;
    stack.load((const T *)call.arrays[0], a);
    GA_UNROLL_BY(UNROLL)
    for (int column = 0; column < N; column++) {
        float64 root = 0;
        GA_UNROLL_BY(UNROLL)
        for (int row = 0; row < N; row++) {
            W rest = a.at[row][column];
            GA_UNROLL
            for (int k = 0; k < N; k++) {
                rest = k < column ? fused(-a.at[row][k], conjugate(a.at[column][k]), rest) : rest;
            }
            if (row == column) {
                report(call.arrays[2], real_part(rest) <= 0 ? FAILED : 0);
                root = sqrt(real_part(rest));
            }
            a.at[row][column] = row > column ? rest / root : from_real<W>(root);
        }
    }
    stack.store((T *)call.arrays[1], a);
}

} // namespace ga::elimination

#endif
