/* The transpose schedule: a map, square by square, for operands that run across its stores.
 *
 * A block reads such an operand's square along its own axis, and lays it out in shared memory by
 * rows of the result. Within a row the groups are shuffled, so that neither way of going through
 * the square meets one bank again and again. */
#ifndef GA_KERNELS_TRANSPOSE_CUH
#define GA_KERNELS_TRANSPOSE_CUH

#include "access.cuh"

namespace ga {

template <class Index, int DIMS, int ROWS, int SQUARE_SIDE, int GROUP_WIDTH>
struct SquarePosition : Position<Index, DIMS, DIMS - 1> {
    static constexpr int ROW_AXIS = ROWS, SIDE = SQUARE_SIDE, WIDTH = GROUP_WIDTH;
    static constexpr int ACROSS = SIDE / WIDTH;            /* groups in a line of the square */
    static constexpr int STEP = GA_BLOCK_THREADS / ACROSS; /* lines that a block takes at once */
    static constexpr int SHARE = SIDE / STEP;
    char *staged;
    bool has_whole_group; /* for this thread to fetch */
    bool is_whole;        /* the square */

    template <class Place, class Values>
    GA_INLINE void store_straddling(const Place &place, const Values &values) const {
        if (is_whole) {
            place.template store_in_runs<ACROSS>(values);
        } else {
            place.store(values);
        }
    }

    static GA_INLINE int slot_of(uint32 row, uint32 column) {
        return (int)(row * SIDE + (column ^ row / WIDTH % ACROSS * WIDTH));
    }
};

/* An operand that runs along AXIS, and has its square START bytes into the shared memory. */
template <class T, Spacing SPACING, int DIMS, int AXIS, int START>
struct Transposed : Access<T, SPACING, DIMS> {
    template <class At>
    using Share = Lanes<Lanes<T, At::WIDTH>, At::SHARE>;

    /* Past an edge it reads the edge again. */
    template <class At>
    GA_INLINE Share<At> fetch(const At &corner, const ga_geometry &geometry) const {
        using Index = typename At::Index;
        const Index rows = (Index)geometry.rows;
        const Index last = (Index)geometry.columns - 1;
        Position<Index, DIMS, AXIS> at;
        GA_UNROLL
        for (int axis = 0; axis < DIMS; axis++) {
            at.on[axis] = corner.on[axis];
        }
        const Index row = corner.on[AXIS] + (Index)(threadIdx.x % At::ACROSS * At::WIDTH);
        const Index first = corner.on[DIMS - 1] + (Index)(threadIdx.x / At::ACROSS);
        const auto place = [&](int line, Index along) {
            at.on[AXIS] = along;
            at.on[DIMS - 1] = first + line * At::STEP < last ? first + line * At::STEP : last;
            return at;
        };
        Share<At> share = {};
        if (corner.has_whole_group) {
            GA_UNROLL
            for (int line = 0; line < At::SHARE; line++) {
                share.lane[line] =
                    Access<T, SPACING, DIMS>::template load<At::WIDTH>(place(line, row));
            }
        } else {
            GA_ROLLED
            for (int lane = 0; row + lane < rows; lane++) {
                GA_ROLLED
                for (int line = 0; line < At::SHARE; line++) {
                    const T value =
                        ((const T *)this->address)[this->offset(place(line, row + lane))];
                    *own_slot(corner, line, lane) = value;
                }
            }
        }
        return share;
    }

    template <class At>
    static GA_INLINE T *own_slot(const At &corner, int line, int lane) {
        const uint32 row = threadIdx.x % At::ACROSS * At::WIDTH + lane;
        const uint32 column = threadIdx.x / At::ACROSS + line * At::STEP;
        return (T *)(corner.staged + START) + At::slot_of(row, column);
    }

    /* A short group is in place already. */
    template <class At>
    GA_INLINE void put(const At &corner, const Share<At> &share) const {
        if (!corner.has_whole_group) {
            return;
        }
        GA_UNROLL
        for (int line = 0; line < At::SHARE; line++) {
            GA_UNROLL
            for (int lane = 0; lane < At::WIDTH; lane++) {
                *own_slot(corner, line, lane) = share.lane[line].lane[lane];
            }
        }
    }

    template <int W, class At>
    GA_INLINE Lanes<T, W> load(const At &at) const {
        const int slot =
            At::slot_of((uint32)at.on[AXIS] % At::SIDE, (uint32)at.on[DIMS - 1] % At::SIDE);
        const Packet<T, W> packet = *(const Packet<T, W> *)((const T *)(at.staged + START) + slot);
        Lanes<T, W> values;
        GA_UNROLL
        for (int lane = 0; lane < W; lane++) {
            values.lane[lane] = packet.lane[lane];
        }
        return values;
    }
};

/* The group at the end of a row may be short. */
template <class Kernel>
GA_INLINE void map_group(const Kernel &kernel, typename Kernel::At at) {
    using Index = typename Kernel::Index;
    const Index length = (Index)kernel.geometry.length;
    Index &column = at.on[Kernel::OUTER_DIMS - 1];
    if (Kernel::WIDTH == 1 || column + Kernel::WIDTH <= length) {
        kernel.template outer<Kernel::WIDTH>(at);
        return;
    }
    GA_ROLLED
    for (; column < length; column++) {
        kernel.template outer<1>(at);
    }
}

template <class Kernel>
GA_INLINE void transpose(const Kernel &kernel) {
    using Index = typename Kernel::Index;
    using At = typename Kernel::At;
    __shared__ Packet<char, 16> staged[Kernel::STAGED_BYTES / 16];
    const Index rows = (Index)kernel.geometry.rows;
    const Index across = (Index)(threadIdx.x % At::ACROSS * At::WIDTH);
    At at;
    locate<0, Kernel::OUTER_DIMS>(kernel, (Index)blockIdx.x, at);
    Index &row = at.on[At::ROW_AXIS];
    Index &column = at.on[Kernel::OUTER_DIMS - 1];
    row *= At::SIDE;
    column *= At::ACROSS;
    at.staged = (char *)staged;
    at.has_whole_group = row + across + At::WIDTH <= rows;
    at.is_whole = row + At::SIDE <= rows && column + At::SIDE <= (Index)kernel.geometry.columns;
    kernel.stage(at);
    row += (Index)(threadIdx.x / At::ACROSS);
    column += across;
    if (column >= (Index)kernel.geometry.columns) {
        return;
    }
    GA_ROLLED
    for (int line = 0; line < At::SHARE && row < rows; line++, row += At::STEP) {
        map_group(kernel, at);
    }
}

} // namespace ga

#endif
