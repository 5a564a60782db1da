/* Running a filter over an array with any number of axes, a tile at a time. */
#ifndef GA_KERNELS_STENCILS_CUH
#define GA_KERNELS_STENCILS_CUH

#include "borders.cuh"
#include "cast.cuh"
#include "template_call.h"

namespace ga::stencils {

template <int INDEX, class First, class... Rest>
struct Nth : Nth<INDEX - 1, Rest...> {};

template <class First, class... Rest>
struct Nth<0, First, Rest...> {
    using Type = First;
};

/* By its place in OUTPUT_DTYPES, in gpuarr/scipy/ndimage/_tiles.py. */
template <int CODE>
using Output = typename Nth<CODE, bool, int8, uint8, int16, uint16, int32, uint32, int64, uint64,
                            float32, float64>::Type;

/* To SciPy a bool is a byte, so that 0.5 and 256 are false. */
template <class Out, class Value>
GA_INLINE Out stored(Value value) {
    if constexpr (is_same<Out, bool>) {
        return cast<uint8>(value) != 0;
    } else {
        return cast<Out>(value);
    }
}

/* A plan has one of these for each axis, then the items, and then the filter's offsets. */
struct Axis {
    int64 length;
    int64 extent; /* of a tile's results */
    int64 span;   /* of what they need */
    int64 before; /* how much of that precedes them */
    int64 tiles;
};

/* A thread's piece of work: a run of results along the last axis that is filtered. */
struct Item {
    int64 window; /* where the first one's begins in the tile */
    int64 result;
};

/* A tile as a matrix, whose rows are all axes but the last. */
struct Matrix {
    int64 rows, width, pitch;
    int64 step; /* between neighbours in a run */
};

/* The kernel's numbers. Its arrays: the input; the plan; the filter's taps; the output. */
struct Numbers {
    int64 tiles, ndim, items;
    Matrix source, result;
    int64 results_at, words; /* in a block's memory, in units of 8 bytes */
    int64 mode;
    float64 constant;
    int64 own[3]; /* the filter's */
};

GA_INLINE const Numbers &numbers_of(const ga_template_call &call) {
    return *(const Numbers *)call.numbers;
}

/* The neighbourhood of a run: result i has the element at offset k in `at(i, k)`. */
template <class Work>
struct Window {
    const Work *first;
    int step;
    const int64 *offsets;

    GA_INLINE Work at(int i, int offset = 0) const {
        return first[i * step + offset];
    }
};

/* The elements of a matrix that fall to a thread, with no division after the first. */
template <int THREADS>
struct Walk {
    int width, row, column, down, across;

    GA_INLINE explicit Walk(int width)
        : width(width), row(threadIdx.x / width), column(threadIdx.x % width),
          down(THREADS / width), across(THREADS % width) {
    }

    GA_INLINE void advance() {
        column += across;
        row += down + (column >= width);
        column -= column >= width ? width : 0;
    }
};

/* Where in the array a row of a tile lies, or -1 if nowhere. */
GA_INLINE int64 row_start(const Axis *axes, int ndim, uint32 tile, uint32 row, bool is_source,
                          int mode) {
    int64 start = 0;
    int64 stride = axes[ndim - 1].length;
    tile /= (uint32)axes[ndim - 1].tiles;
    GA_ROLLED
    for (int i = ndim - 2; i >= 0; i--) {
        const Axis axis = axes[i];
        const uint32 size = (uint32)(is_source ? axis.span : axis.extent);
        const int64 place = tile % (uint32)axis.tiles * axis.extent + row % size;
        const int64 index = borders::extended(is_source ? place - axis.before : place, axis.length,
                                              is_source ? mode : borders::CONSTANT);
        if (index < 0) {
            return -1;
        }
        start += index * stride;
        stride *= axis.length;
        tile /= (uint32)axis.tiles;
        row /= size;
    }
    return start;
}

template <class Work, class Out>
struct Tile {
    int64 *source_rows, *result_rows, *columns;
    Work *elements;
    Out *results;

    GA_INLINE Tile(int64 *memory, const Numbers &numbers)
        : source_rows(memory), result_rows(source_rows + numbers.source.rows),
          columns(result_rows + numbers.result.rows),
          elements((Work *)(columns + numbers.source.width)),
          results((Out *)(memory + numbers.results_at)) {
    }

    template <int THREADS>
    GA_INLINE void locate(const Numbers &numbers, const Axis *axes, uint32 tile, int64 left) {
        const int rows = (int)numbers.source.rows, mode = (int)numbers.mode;
        const Axis &last = axes[numbers.ndim - 1];
        GA_ROLLED
        for (int i = threadIdx.x; i < rows + (int)numbers.result.rows; i += THREADS) {
            source_rows[i] =
                row_start(axes, (int)numbers.ndim, tile, i < rows ? i : i - rows, i < rows, mode);
        }
        GA_ROLLED
        for (int i = threadIdx.x; i < (int)numbers.source.width; i += THREADS) {
            columns[i] = borders::extended(left - last.before + i, last.length, mode);
        }
    }

    /* In batches, so that many loads are under way at once. */
    template <int THREADS, class T, class Filter>
    GA_INLINE void load(const Numbers &numbers, const T *input, const Filter &filter) {
        constexpr int BATCH = 8;
        const int rows = (int)numbers.source.rows;
        const Work constant = filter.admit_constant(numbers.constant);
        Walk<THREADS> walk((int)numbers.source.width);
        GA_ROLLED
        while (walk.row < rows) {
            T values[BATCH];
            int places[BATCH];
            GA_UNROLL
            for (int i = 0; i < BATCH; i++, walk.advance()) {
                const int row = min(walk.row, rows - 1);
                const int64 start = source_rows[row], column = columns[walk.column];
                const bool exists = (start | column) >= 0;
                const int place = row * (int)numbers.source.pitch + walk.column;
                values[i] = input[exists ? start + column : 0];
                places[i] = walk.row >= rows ? NOWHERE : exists ? place : ~place;
            }
            GA_UNROLL
            for (int i = 0; i < BATCH; i++) {
                const Work value = filter.admit(values[i]);
                if (places[i] != NOWHERE) {
                    elements[max(places[i], ~places[i])] = places[i] < 0 ? constant : value;
                }
            }
        }
    }

    template <int THREADS>
    GA_INLINE void store(const Numbers &numbers, Out *output, int64 room) const {
        const int width = (int)min(room, numbers.result.width);
        GA_UNROLL_BY(2)
        for (Walk<THREADS> walk(width); walk.row < (int)numbers.result.rows; walk.advance()) {
            const int64 start = result_rows[walk.row];
            const Out result = results[walk.row * (int)numbers.result.pitch + walk.column];
            if (start >= 0) {
                output[start + walk.column] = result;
            }
        }
    }

    static constexpr int NOWHERE = 0x7fffffff;
};

/* A filter has: the type Work, in which a tile holds elements; `admit` and `admit_constant`, which
 * convert to it; and `run(window, emit)`, which calls `emit(i, value)` for each result of a run.
 * A tile that is too large for shared memory SPILLS to the array of that index, if it is not 0. */
template <class T, int THREADS, int OUT, int SPILLS, class Filter>
GA_INLINE void slide(const ga_template_call &call, const Filter &filter) {
    using Work = typename Filter::Work;
    using Out = Output<OUT>;
    extern __shared__ int64 memory[];
    const Numbers &numbers = numbers_of(call);
    const Axis *axes = (const Axis *)call.arrays[1];
    const Axis &last = axes[numbers.ndim - 1];
    const Item *items = (const Item *)(axes + numbers.ndim);
    Tile<Work, Out> tile(
        SPILLS ? (int64 *)call.arrays[SPILLS] + blockIdx.x * numbers.words : &memory[0], numbers);
    uint32 index = blockIdx.x;
    do {
        const int64 left = index % (uint32)last.tiles * last.extent;
        tile.template locate<THREADS>(numbers, axes, index, left);
        __syncthreads();
        tile.template load<THREADS>(numbers, (const T *)call.arrays[0], filter);
        __syncthreads();
        GA_ROLLED
        for (int item = threadIdx.x; item < (int)numbers.items; item += THREADS) {
            Out *results = tile.results + (int)items[item].result;
            const Window<Work> window = {tile.elements + (int)items[item].window,
                                         (int)numbers.source.step,
                                         (const int64 *)(items + numbers.items)};
            filter.run(window, [&](int i, auto value) {
                results[i * (int)numbers.result.step] = stored<Out>(value);
            });
        }
        __syncthreads();
        tile.template store<THREADS>(numbers, (Out *)call.arrays[3] + left, last.length - left);
        if constexpr (SPILLS != 0) {
            __syncthreads();
        }
    } while (SPILLS != 0 && (index += gridDim.x) < numbers.tiles);
}

} // namespace ga::stencils

#endif
