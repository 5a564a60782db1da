/* A sparse matrix in compressed rows, times a dense vector or matrix.
 *
 * A block takes one tile: a stretch of the entries, and the rows that end in it. Tiles have about
 * equal work, so a long row is cut among several. What a tile has of a row that it does not finish
 * is its carry. gpuarr/scipy/sparse/_tiles.py makes the tiles, from indices that it has checked. */
#ifndef GA_KERNELS_SPARSE_CUH
#define GA_KERNELS_SPARSE_CUH

#include "algebra.cuh"
#include "template_call.h"

namespace ga::sparse {

using namespace algebra;

constexpr int WARP = 32;
constexpr uint32 ALL_LANES = ~0U;

/* The arrays of both products. Only if a row is cut are there carries. */
enum {
    VALUES,
    COLUMNS,
    ROW_ENDS, /* each counted from the first entry of the row's last tile */
    STARTS,   /* of each tile, and of one more */
    DENSE,
    RESULT,
    CARRIES
};

struct alignas(16) Start {
    int64 row;
    int64 entry;
};

/* The matrix passes through once, and must not push the dense operand out of the caches. */
template <class T>
GA_INLINE T load_once(const T *address) {
#ifdef __CUDA_ARCH__
    if constexpr (!is_complex<T>) {
        return __ldcs(address);
    }
#endif
    return *address;
}

/* Over each group of so many lanes, a power of two. The whole warp takes part. */
template <class T>
GA_INLINE T sum_of_lanes(T value, int lanes) {
    if constexpr (is_complex<T>) {
        return {sum_of_lanes(value.real, lanes), sum_of_lanes(value.imag, lanes)};
    } else {
        for (int step = lanes / 2; step > 0; step /= 2) {
            value += __shfl_xor_sync(ALL_LANES, value, step);
        }
        return value;
    }
}

/* The logarithm of how many workers, up to `most`, each of so many rows can have. */
GA_INLINE int sharing(int rows, int workers, int most) {
    return 31 - __clz(max(min(workers / rows, most), 1));
}

template <class T, int THREADS, int SIZE>
struct Tile {
    const ga_template_call &call;
    const int64 number;
    Start start;
    int entries;
    int finished; /* rows; one more stands for the carry */

    GA_INLINE Tile(const ga_template_call &call, int64 number) : call(call), number(number) {
        start = ((const Start *)call.arrays[STARTS])[number];
        const Start next = ((const Start *)call.arrays[STARTS])[number + 1];
        entries = (int)(next.entry - start.entry);
        finished = (int)(next.row - start.row);
    }

    /* Row i has the entries from bounds[i] up to bounds[i + 1]. */
    GA_INLINE void load_bounds(uint16 *bounds) const {
        const uint16 *ends = (const uint16 *)call.arrays[ROW_ENDS] + start.row;
        GA_UNROLL_BY(2)
        for (int row = threadIdx.x; row < finished; row += THREADS) {
            bounds[row + 1] = load_once(ends + row);
        }
        if (threadIdx.x == 0) {
            bounds[0] = 0;
            bounds[finished + 1] = (uint16)entries;
        }
    }

    GA_INLINE void store(int row, int64 column, int64 width, T sum) const {
        if (row < finished) {
            ((T *)call.arrays[RESULT])[(start.row + row) * width + column] = sum;
        } else if (row == finished && call.arrays[CARRIES]) {
            ((T *)call.arrays[CARRIES])[number * width + column] = sum;
        }
    }
};

/* The gaps keep rows of 8, 16 or 32 entries off each other's banks. */
GA_INLINE constexpr int spaced(int entry) {
    return entry + (entry >> 4);
}

template <class T>
GA_INLINE T sum_of_terms(const T *terms, int first, int end, int step) {
    T sum = {};
    GA_UNROLL_BY(2)
    for (int entry = first; entry < end; entry += step) {
        sum = sum + terms[spaced(entry)];
    }
    return sum;
}

/* Each row gets an equal group of lanes, but one that is far longer than the rest gets a warp. */
template <class T, int THREADS, int SIZE>
GA_INLINE void sum_rows(const Tile<T, THREADS, SIZE> &tile, const T *terms, const uint16 *bounds) {
    const int rows = tile.finished + 1;
    const int shift = sharing(rows, THREADS, WARP);
    const int lanes = 1 << shift;
    const int lane = threadIdx.x % WARP;
    const int part = lane & (lanes - 1);
    GA_ROLLED
    for (int place = threadIdx.x; (place - lane) >> shift < rows; place += THREADS) {
        const int row = place >> shift;
        const int first = bounds[min(row, rows)];
        const int end = bounds[min(row + 1, rows)];
        const bool is_long = end - first > 2 * WARP * lanes;
        T sum = sum_of_lanes(sum_of_terms(terms, first + part, is_long ? 0 : end, lanes), lanes);
        for (uint32 left = __ballot_sync(ALL_LANES, is_long && part == 0); left; left &= left - 1) {
            const int owner = 31 - __clz(left & -left);
            const int from = __shfl_sync(ALL_LANES, first, owner);
            const int to = __shfl_sync(ALL_LANES, end, owner);
            const T whole = sum_of_lanes(sum_of_terms(terms, from + lane, to, WARP), WARP);
            if (lane == owner) {
                sum = whole;
            }
        }
        if (part == 0) {
            tile.store(row, 0, 1, sum);
        }
    }
}

/* A tile has at most SIZE entries, and finishes at most as many rows. */
template <class T, int THREADS, int SIZE, bool IS_WIDE>
GA_INLINE void times_vector(const ga_template_call &call) {
    using Index = typename Nth<IS_WIDE, int32, int64>::Type;
    constexpr int EACH = SIZE / THREADS;
    __shared__ T terms[spaced(SIZE)];
    __shared__ uint16 bounds[SIZE + 2];
    const Tile<T, THREADS, SIZE> tile(call, blockIdx.x);
    const Index *columns = (const Index *)call.arrays[COLUMNS] + tile.start.entry + threadIdx.x;
    const T *values = (const T *)call.arrays[VALUES] + tile.start.entry + threadIdx.x;
    const int left = tile.entries - (int)threadIdx.x;
    Index places[EACH] = {};
    T factors[EACH] = {};
    T elements[EACH] = {};
    GA_UNROLL
    for (int i = 0; i < EACH; i++) {
        if (i * THREADS < left) {
            places[i] = load_once(columns + i * THREADS);
            factors[i] = load_once(values + i * THREADS);
        }
    }
    tile.load_bounds(bounds);
    GA_UNROLL
    for (int i = 0; i < EACH; i++) {
        if (i * THREADS < left) {
            elements[i] = ((const T *)call.arrays[DENSE])[places[i]];
        }
    }
    GA_UNROLL
    for (int i = 0; i < EACH; i++) {
        terms[spaced(threadIdx.x) + i * spaced(THREADS)] = factors[i] * elements[i];
    }
    __syncthreads();
    sum_rows(tile, terms, bounds);
}

/* A block has one tile and a band of the dense columns, with a thread for each in every group.
 * Numbers: the dense width; the logarithm of a band's; the count of bands. */
template <class T, int THREADS, int SIZE, bool IS_WIDE>
GA_INLINE void times_matrix(const ga_template_call &call) {
    using Index = typename Nth<IS_WIDE, int32, int64>::Type;
    __shared__ T values[SIZE];
    __shared__ Index columns[SIZE];
    __shared__ uint16 bounds[SIZE + 2];
    __shared__ T parts[THREADS];
    const int64 width = call.numbers[0];
    const int band_shift = (int)call.numbers[1];
    const uint32 bands = (uint32)call.numbers[2];
    const Tile<T, THREADS, SIZE> tile(call, blockIdx.x / bands);
    GA_UNROLL_BY(4)
    for (int entry = threadIdx.x; entry < tile.entries; entry += THREADS) {
        values[entry] = ((const T *)call.arrays[VALUES])[tile.start.entry + entry];
        columns[entry] = ((const Index *)call.arrays[COLUMNS])[tile.start.entry + entry];
    }
    tile.load_bounds(bounds);
    __syncthreads();
    const int rows = tile.finished + 1;
    const int groups = THREADS >> band_shift;
    const int shift = sharing(rows, groups, WARP);
    const int group = threadIdx.x >> band_shift;
    const int part = group & ((1 << shift) - 1);
    const int64 column =
        ((int64)(blockIdx.x % bands) << band_shift) + (threadIdx.x & ((1 << band_shift) - 1));
    const T *dense = (const T *)call.arrays[DENSE] + column;
    T sum = {};
    GA_ROLLED
    for (int row = group >> shift; row < rows && column < width; row += groups >> shift) {
        const int end = bounds[row + 1];
        sum = T{};
        GA_ROLLED
        for (int first = bounds[row] + part; first < end; first += 6 << shift) {
            T elements[6] = {};
            GA_UNROLL
            for (int i = 0; i < 6; i++) {
                if (first + (i << shift) < end) {
                    elements[i] = dense[columns[first + (i << shift)] * width];
                }
            }
            GA_UNROLL
            for (int i = 0; i < 6; i++) {
                if (first + (i << shift) < end) {
                    sum = fused(values[first + (i << shift)], elements[i], sum);
                }
            }
        }
        if (shift == 0) {
            tile.store(row, column, width, sum);
        }
    }
    if (shift > 0) { /* then no group has had a second row */
        parts[threadIdx.x] = sum;
        __syncthreads();
        if (part == 0 && column < width) {
            for (int other = 1; other < 1 << shift; other++) {
                sum = sum + parts[threadIdx.x + (other << band_shift)];
            }
            tile.store(group >> shift, column, width, sum);
        }
    }
}

/* A warp for each cut row and dense column.
 * Arrays: the carries; for each cut row, its number, its first tile and its last; the result.
 * Numbers: the dense width; the count of cut rows. */
template <class T, int THREADS>
GA_INLINE void add_carries(const ga_template_call &call) {
    const int64 width = call.numbers[0];
    const int64 warp = (int64)blockIdx.x * (THREADS / WARP) + threadIdx.x / WARP;
    if (warp >= width * call.numbers[1]) {
        return;
    }
    const int64 column = warp % width;
    const int64 *cut = (const int64 *)call.arrays[1] + warp / width * 3;
    T sum = {};
    GA_UNROLL_BY(4)
    for (int64 tile = cut[1] + threadIdx.x % WARP; tile < cut[2]; tile += WARP) {
        sum = sum + ((const T *)call.arrays[0])[tile * width + column];
    }
    sum = sum_of_lanes(sum, WARP);
    if (threadIdx.x % WARP == 0) {
        T &result = ((T *)call.arrays[2])[cut[0] * width + column];
        result = sum + result;
    }
}

} // namespace ga::sparse

#endif
