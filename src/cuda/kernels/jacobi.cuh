/* Eigenvalues and singular values of small, finite matrices, by rotations: see matrices.cuh. */
#ifndef GA_KERNELS_JACOBI_CUH
#define GA_KERNELS_JACOBI_CUH

#include "matrices.cuh"

namespace ga::jacobi {

using namespace matrices;

constexpr int UNROLLED_BYTES = 200;

/* Sweeps converge quadratically: random matrices take fewer than ten. */
constexpr int MOST_SWEEPS = 40;

constexpr float64 SQUARED_EPSILON = 0x1p-106;

/* The square of what is far below the rounding errors of a matrix that has been normalised. */
constexpr float64 NEGLIGIBLE = 0x1p-200;

template <class T>
struct RealOf {
    using Type = T;
};

template <class Real>
struct RealOf<complex<Real>> {
    using Type = Real;
};

/* Divides by a power of two, which it returns, so that squares neither overflow nor vanish. */
template <class W, int ROWS, int COLUMNS>
GA_INLINE float64 normalise(Matrix<W, ROWS, COLUMNS> &a) {
    float64 largest = 0x1p-1022;
    a.each([&](W &element, int, int) { largest = fmax(largest, size_of(element)); });
    const int64 exponent_bits = 0x7ffLL << 52;
    const float64 scale =
        __longlong_as_double(__double_as_longlong(fmin(largest, 0x1p1022)) & exponent_bits);
    const float64 inverse = 1 / scale;
    a.each([&](W &element, int, int) { element = element * inverse; });
    return scale;
}

/* The unitary matrix [[cosine, sine], [-conj(sine), conj(cosine)]], which acts from the right. */
template <class Cosine, class W>
struct Rotation {
    Cosine cosine;
    W sine;

    GA_INLINE void turn(W &first, W &second) const {
        const W turned = fused(-conjugate(sine), second, first * cosine);
        second = fused(sine, first, second * conjugate(cosine));
        first = turned;
    }

    template <int ROWS, int COLUMNS>
    GA_INLINE void turn(Matrix<W, ROWS, COLUMNS> &a, int first, int second) const {
        GA_UNROLL
        for (int row = 0; row < ROWS; row++) {
            turn(a.at[row][first], a.at[row][second]);
        }
    }
};

/* The smaller rotation that makes [[first, off], [conj(off), second]] diagonal. It leaves the new
 * diagonal in those two. */
template <class W>
GA_INLINE Rotation<float64, W> diagonalise(float64 &first, float64 &second, W off) {
    const float64 square = squared_length(off);
    const float64 gap = second - first;
    const float64 slope = 2 / (gap + copysign(sqrt(fma(gap, gap, 4 * square)), gap));
    const float64 shift = slope * square;
    const float64 cosine = 1 / sqrt(fma(slope, shift, 1.0));
    first -= shift;
    second += shift;
    return {cosine, off * (cosine * slope)};
}

template <int N, int UNROLL, class Visit>
GA_INLINE void each_pair(Visit visit) {
    GA_UNROLL_BY(UNROLL)
    for (int first = 0; first < N; first++) {
        GA_UNROLL_BY(UNROLL)
        for (int second = 0; second < N; second++) {
            if (first < second) {
                visit(first, second);
            }
        }
    }
}

/* Until `rotate` finds no pair to rotate. */
template <int N, int UNROLL, class Rotate>
GA_INLINE void sweep(Rotate rotate) {
    bool has_rotated = true;
    GA_ROLLED
    for (int count = 0; has_rotated && count < MOST_SWEEPS; count++) {
        has_rotated = false;
        each_pair<N, UNROLL>([&](int first, int second) { has_rotated |= rotate(first, second); });
    }
}

template <class W, int ROWS, int COLUMNS>
GA_INLINE void exchange_if(bool is_wanted, Matrix<W, ROWS, COLUMNS> &a, int first, int second) {
    GA_UNROLL
    for (int row = 0; row < ROWS; row++) {
        swap_if(is_wanted, a.at[row][first], a.at[row][second]);
    }
}

/* Arrays: Hermitian matrices; their ascending eigenvalues; their eigenvectors, if wanted. */
template <class T, int THREADS, int N, bool HAS_VECTORS>
GA_INLINE void eigh(const ga_template_call &call) {
    using W = Wide<T>;
    constexpr int UNROLL = UNROLLING<W, N * N, UNROLLED_BYTES>;
    const Stack<THREADS, N * N * sizeof(T)> stack(call);
    Matrix<W, N, N> a;
    Matrix<W, N, N> vectors;
    Matrix<float64, 1, N> values;
    stack.load((const T *)call.arrays[0], a);
    const float64 scale = normalise(a);
    vectors.become_identity();
    values.each([&](float64 &value, int, int i) { value = real_part(a.at[i][i]); });
    sweep<N, UNROLL>([&](int p, int q) {
        const float64 limit = SQUARED_EPSILON * fabs(values.at[0][p] * values.at[0][q]);
        if (squared_length(a.at[p][q]) <= fmax(limit, NEGLIGIBLE)) {
            return false;
        }
        const auto rotation = diagonalise(values.at[0][p], values.at[0][q], a.at[p][q]);
        a.at[p][q] = a.at[q][p] = {};
        GA_UNROLL
        for (int k = 0; k < N; k++) {
            if (k != p && k != q) {
                rotation.turn(a.at[k][p], a.at[k][q]);
                a.at[p][k] = conjugate(a.at[k][p]);
                a.at[q][k] = conjugate(a.at[k][q]);
            }
        }
        if constexpr (HAS_VECTORS) {
            rotation.turn(vectors, p, q);
        }
        return true;
    });
    each_pair<N, UNROLL>([&](int p, int q) {
        const bool is_reversed = values.at[0][p] > values.at[0][q];
        exchange_if(is_reversed, values, p, q);
        exchange_if(HAS_VECTORS && is_reversed, vectors, p, q);
    });
    values.each([&](float64 &value, int, int) { value *= scale; });
    stack.store((typename RealOf<T>::Type *)call.arrays[1], values);
    if constexpr (HAS_VECTORS) {
        stack.store((T *)call.arrays[2], vectors);
    }
}

template <class W, int M, int N>
GA_INLINE W product_of(const Matrix<W, M, N> &a, int first, int second, float64 factor = 1) {
    W total = {};
    GA_UNROLL
    for (int row = 0; row < M; row++) {
        total = fused(conjugate(a.at[row][first] * factor), a.at[row][second] * factor, total);
    }
    return total;
}

template <class W, int M, int N>
GA_INLINE float64 length_of(const Matrix<W, M, N> &a, int column) {
    const float64 factor = real_part(product_of(a, column, column)) < NEGLIGIBLE ? 0x1p580 : 1;
    return sqrt(real_part(product_of(a, column, column, factor))) / factor;
}

/* A unitary matrix that begins with the directions of the orthogonal columns of `a`, whose lengths
 * descend. It is their Q, by Givens, since columns of next to no length have no direction. */
template <int UNROLL, class W, int M, int N>
GA_INLINE void find_directions(Matrix<W, M, N> &a, Matrix<W, M, M> &q) {
    q.become_identity();
    each_pair<M, UNROLL>([&](int column, int row) {
        if (column >= N) {
            return;
        }
        const W top = a.at[column][column];
        const W below = a.at[row][column];
        const float64 square = squared_length(top) + squared_length(below);
        if (square > NEGLIGIBLE) {
            const float64 inverse = 1 / sqrt(square);
            const Rotation<W, W> rotation = {top * inverse, -conjugate(below) * inverse};
            const Rotation<W, W> inverted = {conjugate(rotation.cosine), conjugate(rotation.sine)};
            rotation.turn(q, column, row);
            GA_UNROLL
            for (int k = 0; k < N; k++) {
                inverted.turn(a.at[column][k], a.at[row][k]);
            }
        }
    });
    const W last = a.at[N - 1][N - 1];
    if (M == N && squared_length(last) > NEGLIGIBLE) {
        const W phase = last / sqrt(squared_length(last));
        GA_UNROLL
        for (int row = 0; row < M; row++) {
            q.at[row][M - 1] = q.at[row][M - 1] * phase;
        }
    }
}

/* Arrays: matrices with M >= N; their descending singular values; if wanted, U and V, both square.
 * The columns are rotated until they are orthogonal, after Hestenes. */
template <class T, int THREADS, int M, int N, bool HAS_VECTORS>
GA_INLINE void svd(const ga_template_call &call) {
    using W = Wide<T>;
    constexpr int UNROLL = UNROLLING<W, M * M, UNROLLED_BYTES>;
    const Stack<THREADS, M * M * sizeof(T)> stack(call);
    Matrix<W, M, N> a;
    Matrix<W, N, N> v;
    Matrix<float64, 1, N> values;
    stack.load((const T *)call.arrays[0], a);
    const float64 scale = normalise(a);
    v.become_identity();
    sweep<N, UNROLL>([&](int p, int q) {
        float64 first = real_part(product_of(a, p, p));
        float64 second = real_part(product_of(a, q, q));
        const W off = product_of(a, p, q);
        if (squared_length(off) <= 4 * M * SQUARED_EPSILON * first * second ||
            fmin(first, second) <= NEGLIGIBLE) {
            return false;
        }
        const auto rotation = diagonalise(first, second, off);
        rotation.turn(a, p, q);
        if constexpr (HAS_VECTORS) {
            rotation.turn(v, p, q);
        }
        return true;
    });
    values.each([&](float64 &value, int, int i) { value = length_of(a, i); });
    each_pair<N, UNROLL>([&](int p, int q) {
        const bool is_reversed = values.at[0][p] < values.at[0][q];
        exchange_if(is_reversed, values, p, q);
        exchange_if(HAS_VECTORS && is_reversed, a, p, q);
        exchange_if(HAS_VECTORS && is_reversed, v, p, q);
    });
    values.each([&](float64 &value, int, int) { value *= scale; });
    stack.store((typename RealOf<T>::Type *)call.arrays[1], values);
    if constexpr (HAS_VECTORS) {
        stack.store((T *)call.arrays[3], v);
        Matrix<W, M, M> u;
        find_directions<UNROLL>(a, u);
        stack.store((T *)call.arrays[2], u);
    }
}

} // namespace ga::jacobi

#endif
