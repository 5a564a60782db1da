/* Running a filter over an array with any number of axes, a tile at a time. */
#ifndef GA_KERNELS_STENCILS_CUH
#define GA_KERNELS_STENCILS_CUH

#include "borders.cuh"
#include "cast.cuh"
#include "template_call.h"

namespace ga::stencils {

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

template <class Out>
struct Emitter {
    Out *first;
    int step;

    template <class Value>
    GA_INLINE void operator()(int i, Value value) const {
        first[i * step] = stored<Out>(value);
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

    /* A thread takes DOWN rows and ACROSS columns at a time, so that many loads are under way.
     * Returns the first row that is left over. */
    template <int THREADS, int DOWN, int ACROSS, class T, class Filter>
    GA_INLINE int load(const Matrix &shape, int top, const T *input, Work constant,
                       const Filter &filter) {
        const int width = (int)shape.width, pitch = (int)shape.pitch;
        const int bands = ((int)shape.rows - top) / DOWN, apart = (width + ACROSS - 1) / ACROSS;
        if (bands == 0) {
            return top;
        }
        GA_ROLLED
        for (Walk<THREADS> walk(apart); walk.row < bands; walk.advance()) {
            const int row = top + walk.row * DOWN;
            T values[ACROSS][DOWN];
            bool exists[ACROSS][DOWN];
            GA_UNROLL
            for (int j = 0; j < ACROSS; j++) {
                const int64 column = columns[min(walk.column + j * apart, width - 1)];
                GA_UNROLL
                for (int i = 0; i < DOWN; i++) {
                    const int64 start = source_rows[row + i];
                    exists[j][i] = int32(start >> 32 | column >> 32) >= 0;
                    values[j][i] = exists[j][i] ? (input + column)[start] : T();
                }
            }
            GA_UNROLL
            for (int j = 0; j < ACROSS && (j == 0 || walk.column + j * apart < width); j++) {
                Work *place = elements + row * pitch + walk.column + j * apart;
                GA_UNROLL
                for (int i = 0; i < DOWN; i++, place += pitch) {
                    const Work value = filter.admit(values[j][i]);
                    *place = exists[j][i] ? value : constant;
                }
            }
        }
        return top + bands * DOWN;
    }

    template <int THREADS, int DOWN>
    GA_INLINE int store(const Matrix &shape, int top, Out *output, int width) const {
        const int bands = ((int)shape.rows - top) / DOWN, pitch = (int)shape.pitch;
        if (bands == 0) {
            return top;
        }
        GA_ROLLED
        for (Walk<THREADS> walk(width); walk.row < bands; walk.advance()) {
            const int row = top + walk.row * DOWN;
            const Out *place = results + row * pitch + walk.column;
            GA_UNROLL
            for (int i = 0; i < DOWN; i++, place += pitch) {
                const int64 start = result_rows[row + i];
                const Out result = *place;
                if (int32(start >> 32) >= 0) {
                    (output + walk.column)[start] = result;
                }
            }
        }
        return top + bands * DOWN;
    }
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
    const T *input = (const T *)call.arrays[0];
    const Work constant = filter.admit_constant(numbers.constant);
    uint32 index = blockIdx.x;
    do {
        const int64 left = index % (uint32)last.tiles * last.extent;
        tile.template locate<THREADS>(numbers, axes, index, left);
        __syncthreads();
        const int loaded =
            tile.template load<THREADS, 8, 1>(numbers.source, 0, input, constant, filter);
        tile.template load<THREADS, 1, 4>(numbers.source, loaded, input, constant, filter);
        __syncthreads();
        GA_ROLLED
        for (int item = threadIdx.x; item < (int)numbers.items; item += THREADS) {
            Out *results = tile.results + (int)items[item].result;
            const Window<Work> window = {tile.elements + (int)items[item].window,
                                         (int)numbers.source.step,
                                         (const int64 *)(items + numbers.items)};
            filter.run(window, Emitter<Out>{results, (int)numbers.result.step});
        }
        __syncthreads();
        Out *output = (Out *)call.arrays[3] + left;
        const int width = (int)min(last.length - left, numbers.result.width);
        const int written = tile.template store<THREADS, 8>(numbers.result, 0, output, width);
        tile.template store<THREADS, 1>(numbers.result, written, output, width);
        if constexpr (SPILLS != 0) {
            __syncthreads();
        }
    } while (SPILLS != 0 && (index += gridDim.x) < numbers.tiles);
}

} // namespace ga::stencils

#endif
