/* The tiles schedule, for a reduction whose operands each follow the rows or the columns of the
 * result, but not both.
 *
 * A block takes a square tile of results, and a thread 4 x 4 of them. Slab by slab along the
 * reduced axis, the operands are staged in shared memory, so that each element which is fetched
 * serves a whole row or column. With few tiles, gridDim.y blocks share the slabs of each. */
#ifndef GA_KERNELS_TILES_CUH
#define GA_KERNELS_TILES_CUH

#include "reducers.cuh"

namespace ga {

constexpr int THREAD_SIDE = 4;
constexpr int THREAD_RESULTS = THREAD_SIDE * THREAD_SIDE;
constexpr int THREADS_ACROSS = GA_TILE_SIDE / THREAD_SIDE;

/* A thread's rows lie THREADS_ACROSS apart, so that its warp stores neighbouring results. In shared
 * memory they have neighbouring slots, so that it reads them at once. Likewise its columns. */
GA_INLINE int place_of(int slot) {
    return slot % THREAD_SIDE * THREADS_ACROSS + slot / THREAD_SIDE;
}

GA_INLINE int slot_of(int place) {
    return place % THREADS_ACROSS * THREAD_SIDE + place / THREADS_ACROSS;
}

template <class Index, int DIMS, int ROWS, int COLUMNS, int SLAB>
struct TilePosition : Position<Index, DIMS, DIMS - 1> {
    static constexpr int ROW_AXIS = ROWS, COLUMN_AXIS = COLUMNS, DEPTH = SLAB;
    char *staged;
    int depth; /* within the slab */
    int row;   /* of the thread's own */
    int column;
};

/* An operand that follows AXIS, and has its slab START bytes into the shared memory. It is
 * ADJACENT if memory runs along that axis, and not along the reduced one. */
template <class T, Spacing SPACING, int DIMS, int AXIS, int START>
struct Staged : Access<T, STRIDED, DIMS> {
    template <class At>
    static constexpr int SHARE = At::DEPTH *GA_TILE_SIDE / GA_BLOCK_THREADS;

    /* The slot and depth of one element of a thread's share, so that a warp reads whole sectors. */
    static GA_INLINE void find(int element, int &slot, int &depth) {
        const int thread = (int)threadIdx.x;
        if constexpr (SPACING == ADJACENT) {
            slot = slot_of(thread % GA_TILE_SIDE);
            depth = thread / GA_TILE_SIDE + element * (GA_BLOCK_THREADS / GA_TILE_SIDE);
        } else {
            constexpr int RUN = 8;
            slot = thread / RUN + element % 2 * (GA_BLOCK_THREADS / RUN);
            depth = thread % RUN + element / 2 * RUN;
        }
    }

    /* `corner` is the slab's first position. Past an edge it reads the edge again. */
    template <class At>
    GA_INLINE Lanes<T, SHARE<At>> fetch(const At &corner, const ga_geometry &geometry) const {
        using Index = typename At::Index;
        const Index last = (Index)(AXIS == At::ROW_AXIS ? geometry.rows : geometry.columns) - 1;
        const Index deepest = (Index)geometry.length - 1;
        Lanes<T, SHARE<At>> values;
        GA_UNROLL
        for (int element = 0; element < SHARE<At>; element++) {
            int slot;
            int depth;
            find(element, slot, depth);
            At at = corner;
            at.on[AXIS] += place_of(slot);
            at.on[DIMS - 1] += depth;
            at.on[AXIS] = at.on[AXIS] < last ? at.on[AXIS] : last;
            at.on[DIMS - 1] = at.on[DIMS - 1] < deepest ? at.on[DIMS - 1] : deepest;
            values.lane[element] = ((const T *)this->address)[this->offset(at)];
        }
        return values;
    }

    template <class At>
    GA_INLINE void put(const At &corner, const Lanes<T, SHARE<At>> &values) const {
        GA_UNROLL
        for (int element = 0; element < SHARE<At>; element++) {
            int slot;
            int depth;
            find(element, slot, depth);
            ((T *)(corner.staged + START))[depth * GA_TILE_PITCH + slot] = values.lane[element];
        }
    }

    template <int W, class At>
    GA_INLINE Lanes<T, 1> load(const At &at) const {
        constexpr int COUNT = sizeof(T) > 4 ? 16 / sizeof(T) : THREAD_SIDE;
        const bool is_row = AXIS == At::ROW_AXIS;
        const int thread = is_row ? threadIdx.x / THREADS_ACROSS : threadIdx.x % THREADS_ACROSS;
        const int own = is_row ? at.row : at.column;
        const T *first =
            (const T *)(at.staged + START) + at.depth * GA_TILE_PITCH + thread * THREAD_SIDE;
        const Packet<T, COUNT> packet = ((const Packet<T, COUNT> *)first)[own / COUNT];
        return {{packet.lane[own % COUNT]}};
    }
};

template <class Kernel>
struct Tiling {
    using Index = typename Kernel::Index;
    using At = typename Kernel::At;
    using State = typename Kernel::State;
    using Totals = Lanes<State, THREAD_RESULTS>;
    static constexpr int DEPTH_AXIS = Kernel::OUTER_DIMS;

    const Kernel &kernel;
    At corner = {};
    Totals totals;
    Totals excesses;

    GA_INLINE Tiling(const Kernel &owner, char *staged) : kernel(owner) {
        locate<0, Kernel::OUTER_DIMS>(kernel, (Index)blockIdx.x, corner);
        corner.on[At::ROW_AXIS] *= GA_TILE_SIDE;
        corner.on[At::COLUMN_AXIS] *= GA_TILE_SIDE;
        corner.staged = staged;
        restart();
    }

    GA_INLINE Totals identities() const {
        Totals states;
        GA_UNROLL
        for (int result = 0; result < THREAD_RESULTS; result++) {
            states.lane[result] = kernel.identity();
        }
        return states;
    }

    GA_INLINE void restart() {
        totals = identities();
        excesses = {};
    }

    GA_INLINE At position_of(int result) const {
        At at = corner;
        at.row = result / THREAD_SIDE;
        at.column = result % THREAD_SIDE;
        at.on[At::ROW_AXIS] += at.row * THREADS_ACROSS + (int)threadIdx.x / THREADS_ACROSS;
        at.on[At::COLUMN_AXIS] += at.column * THREADS_ACROSS + (int)threadIdx.x % THREADS_ACROSS;
        return at;
    }

    GA_INLINE void fold_depth(int depth, Totals &parts) const {
        GA_UNROLL
        for (int result = 0; result < THREAD_RESULTS; result++) {
            At at = position_of(result);
            at.depth = depth;
            at.on[DEPTH_AXIS] += depth;
            kernel.template fold<1>(at, parts.lane[result]);
        }
    }

    GA_INLINE void fold_slab() {
        const Index rest = (Index)kernel.geometry.length - corner.on[DEPTH_AXIS];
        const int count = rest < At::DEPTH ? (int)rest : At::DEPTH;
        Totals parts = identities();
        int depth = 0;
        if constexpr (Kernel::UNROLL > 1) {
            GA_ROLLED
            for (; depth + Kernel::UNROLL <= count; depth += Kernel::UNROLL) {
                GA_UNROLL
                for (int ahead = 0; ahead < Kernel::UNROLL; ahead++) {
                    fold_depth(depth + ahead, parts);
                }
            }
        }
        GA_ROLLED
        for (; depth < count; depth++) {
            fold_depth(depth, parts);
        }
        GA_UNROLL
        for (int result = 0; result < THREAD_RESULTS; result++) {
            Kernel::accumulate(totals.lane[result], excesses.lane[result], parts.lane[result]);
        }
    }

    GA_INLINE void fold_slabs() {
        const Index count = (Index)kernel.geometry.inner_groups;
        GA_ROLLED
        for (Index slab = (Index)blockIdx.y; slab < count; slab += (Index)gridDim.y) {
            corner.on[DEPTH_AXIS] = slab * At::DEPTH;
            kernel.stage(corner);
            fold_slab();
        }
        corner.on[DEPTH_AXIS] = 0;
    }

    GA_INLINE Words<State> *partial(int part, int result) const {
        const int64 block = (int64)blockIdx.x * gridDim.y + part;
        return (Words<State> *)kernel.geometry.partials +
               ((block * THREAD_RESULTS + result) * GA_BLOCK_THREADS + threadIdx.x);
    }

    /* False in all but the last block to finish, which adds up the parts in their order. */
    GA_INLINE bool merge_parts() {
        GA_UNROLL
        for (int result = 0; result < THREAD_RESULTS; result++) {
            partial((int)blockIdx.y, result)->value = totals.lane[result];
        }
        __threadfence();
        if (!arrives_last(kernel.geometry)) {
            return false;
        }
        restart();
        GA_ROLLED
        for (int part = 0; part < (int)gridDim.y; part++) {
            Totals parts;
            GA_UNROLL
            for (int result = 0; result < THREAD_RESULTS; result++) {
                parts.lane[result] = partial(part, result)->read_afresh();
            }
            GA_UNROLL
            for (int result = 0; result < THREAD_RESULTS; result++) {
                Kernel::accumulate(totals.lane[result], excesses.lane[result], parts.lane[result]);
            }
        }
        return true;
    }

    /* Row by row, with the totals moving up, so that four copies of the code are enough. */
    GA_INLINE void finish() {
        GA_ROLLED
        for (int row = 0; row < THREAD_SIDE; row++) {
            GA_UNROLL
            for (int column = 0; column < THREAD_SIDE; column++) {
                const At at = position_of(row * THREAD_SIDE + column);
                if (at.on[At::ROW_AXIS] < (Index)kernel.geometry.rows &&
                    at.on[At::COLUMN_AXIS] < (Index)kernel.geometry.columns) {
                    kernel.template outer<1>(at, {{totals.lane[column]}});
                }
            }
            GA_UNROLL
            for (int result = THREAD_SIDE; result < THREAD_RESULTS; result++) {
                totals.lane[result - THREAD_SIDE] = totals.lane[result];
            }
        }
    }
};

template <class Kernel>
GA_INLINE void tiles(const Kernel &kernel) {
    __shared__ Packet<char, 16> staged[Kernel::STAGED_BYTES / 16];
    Tiling<Kernel> work(kernel, (char *)staged);
    work.fold_slabs();
    if (gridDim.y == 1 || work.merge_parts()) {
        work.finish();
    }
}

} // namespace ga

#endif
