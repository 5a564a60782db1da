/* The scan in tiles, which reads and writes each element once.
 *
 * A block copies a tile into shared memory. Its threads form a table, in which each *slot* of a
 * column folds a run of ITEMS rows. What the tiles above contribute comes from a tree: each tile
 * publishes its total, and the last of every 2^radix_shift entries of a level publishes theirs on
 * the next. A tile's number alone decides which entries it combines, so each run gives the same
 * bits. Blocks draw their numbers as they start, so they wait only for blocks that are running. */
#ifndef GA_KERNELS_SCAN_CUH
#define GA_KERNELS_SCAN_CUH

#include "reduce.cuh"
#include "scan_short.cuh"

namespace ga {

/* The fold of a stretch of a column. Having an empty one spares the ops an identity. */
template <class Steps>
struct Stretch {
    enum Kind : uint32 {
        EMPTY,
        CONTINUES,
        BEGINS, /* a fold begins in it, so what comes before does not count */
    };

    typename Steps::State state;
    uint32 kind;

    GA_INLINE Stretch then(const Stretch &next) const {
        const auto joined = next.kind == EMPTY ? state : Steps::combine(state, next.state);
        const bool is_replaced = kind == EMPTY || next.kind == BEGINS;
        return {is_replaced ? next.state : joined, ::max(kind, next.kind)};
    }

    GA_INLINE Stretch from_lower_lane(int distance) const {
        const int thread = (int)threadIdx.x - distance;
        const auto lower_state = shuffle(state, thread);
        const uint32 lower_kind = shuffle(kind, thread);
        return {lower_state, (int)(threadIdx.x % WARP_THREADS) >= distance ? lower_kind : EMPTY};
    }

    /* Each word carries the kind, which shows that it has arrived, so no fence is needed. */
    GA_INLINE void publish(uint64 *entry, int64 plane) const {
        Words<typename Steps::State> words = {};
        static_assert(words.COUNT <= GA_SCAN_PLANES);
        words.value = state;
        GA_UNROLL
        for (int i = 0; i < words.COUNT; i++) {
            ptx::store_relaxed(entry + i * plane, (uint64)kind << 32 | words.word[i]);
        }
    }

    static GA_INLINE Stretch await(const uint64 *entry, int64 plane, uint32 pause) {
        Words<typename Steps::State> words;
        for (;;) {
            uint32 kind = BEGINS;
            GA_UNROLL
            for (int i = 0; i < words.COUNT; i++) {
                const uint64 word = ptx::load_relaxed(entry + i * plane);
                words.word[i] = (uint32)word;
                kind = ::min(kind, (uint32)(word >> 32));
            }
            if (kind != EMPTY) {
                return {words.value, kind};
            }
            ptx::pause(pause);
        }
    }
};

template <class Kernel>
struct Tile {
    using Source = typename Kernel::Source;
    using Result = typename Kernel::Result;
    using Steps = Fold<Kernel>;
    using Part = Stretch<Steps>;
    using Cell = Packet<Result, Kernel::WIDTH>;
    static constexpr int WIDTH = Kernel::WIDTH;
    static constexpr int ITEMS = Kernel::ITEMS;
    static constexpr int CELLS = GA_BLOCK_THREADS * ITEMS / WIDTH;
    static constexpr int THREAD_CELLS = (ITEMS + WIDTH - 1) / WIDTH;
    static constexpr int WARPS = GA_BLOCK_THREADS / WARP_THREADS;
    static constexpr int MAX_COLUMNS = Kernel::ONE_COLUMN ? 1 : WARP_THREADS;

    struct Shared {
        Cell cells[CELLS];
        Part warp_totals[WARPS][MAX_COLUMNS];
        Part above[MAX_COLUMNS];
    };

    const ga_scan_parameter &tiling;
    Shared &memory;
    Result *elements; /* the cells, with `pitch` elements to a row */
    uint32 number;    /* from the top */
    int64 first_row;
    int64 first_column;
    int rows;
    int columns;
    int pitch;
    int column_shift;
    int slot;
    int column;

    GA_INLINE Tile(const ga_scan_parameter &shape, uint32 ticket, Shared &shared)
        : tiling(shape), memory(shared), elements((Result *)shared.cells) {
        column_shift = (int)tiling.column_shift;
        number = ticket / (uint32)tiling.strips;
        first_row = number * tiling.tile_rows;
        first_column = (int64)(ticket % (uint32)tiling.strips) << column_shift;
        rows = (int)::min(tiling.rows - first_row, tiling.tile_rows);
        columns = (int)::min(tiling.columns - first_column, 1LL << column_shift);
        pitch = tiling.strips == 1 ? columns : 1 << column_shift;
        slot = (int)threadIdx.x >> column_shift;
        column = (int)threadIdx.x & ((1 << column_shift) - 1);
    }

    GA_INLINE int64 origin() const {
        return first_row * tiling.columns + first_column;
    }

    /* Calls visit(turn, cell, offset in the arrays) for this thread's whole cells. */
    template <class Visit>
    GA_INLINE void for_cells(Visit visit) const {
        constexpr int STEP = GA_BLOCK_THREADS * WIDTH;
        const int first = (int)threadIdx.x * WIDTH;
        int end = rows * pitch - (WIDTH - 1);
        int64 offset = origin() + first;
        int64 step = STEP;
        if (tiling.strips > 1) {
            const int across = first & (pitch - 1);
            end = across < columns ? end : 0;
            offset = origin() + (first >> column_shift) * tiling.columns + across;
            step = (STEP >> column_shift) * tiling.columns;
        }
        GA_UNROLL
        for (int turn = 0; turn < THREAD_CELLS; turn++) {
            if (first + turn * STEP < end) {
                visit(turn, (Cell *)(elements + first + turn * STEP), offset + turn * step);
            }
        }
    }

    /* This thread's element after the last whole cell, or -1. Only a single strip has any. */
    GA_INLINE int leftover() const {
        const int size = rows * pitch;
        return (int)threadIdx.x < size % WIDTH ? size - 1 - (int)threadIdx.x : -1;
    }

    GA_INLINE void load() const {
        const auto *source = (const Stored<Source> *)tiling.source;
        Packet<Stored<Source>, WIDTH> loaded[THREAD_CELLS];
        for_cells([&](int turn, Cell *, int64 offset) {
            loaded[turn] = *(const Packet<Stored<Source>, WIDTH> *)(source + offset);
        });
        for_cells([&](int turn, Cell *cell, int64) {
            Cell converted;
            GA_UNROLL
            for (int lane = 0; lane < WIDTH; lane++) {
                converted.lane[lane] = cast<Result, Source>(loaded[turn].lane[lane]);
            }
            *cell = converted;
        });
        if (leftover() >= 0) {
            elements[leftover()] = cast<Result, Source>(source[origin() + leftover()]);
        }
    }

    GA_INLINE void store() const {
        Result *result = (Result *)tiling.result;
        for_cells([&](int, Cell *cell, int64 offset) { *(Cell *)(result + offset) = *cell; });
        if (leftover() >= 0) {
            result[origin() + leftover()] = elements[leftover()];
        }
    }

    GA_INLINE int run_length() const {
        return column < columns ? ::min(rows - slot * ITEMS, ITEMS) : 0;
    }

    /* A bit for each row of this thread's run, set where a fold begins. */
    GA_INLINE uint32 find_beginnings() const {
        const int64 row = first_row + slot * ITEMS;
        const int64 done = (int64)((uint64)row % (uint64)tiling.length);
        uint32 bits = 0;
        GA_ROLLED
        for (int64 item = done ? tiling.length - done : 0; item < ITEMS; item += tiling.length) {
            bits |= 1U << item;
        }
        if constexpr (Kernel::SEGMENTED) {
            const bool *starts = (const bool *)tiling.starts + first_column + column;
            GA_UNROLL_BY(4)
            for (int item = 0; item < run_length(); item++) {
                bits |= (uint32)starts[(row + item) * tiling.columns] << item;
            }
        }
        return bits;
    }

    /* Folds this thread's run onto `before`. If WRITES, each step replaces its element. */
    template <bool WRITES>
    GA_INLINE Part fold_run(const Part &before, uint32 beginnings) const {
        const int count = run_length();
        if (count <= 0) {
            return before;
        }
        uint32 restarts = beginnings | (before.kind == Part::EMPTY);
        Result *element = elements + slot * ITEMS * pitch + column;
        auto state = before.state;
        GA_UNROLL_BY(4)
        for (int item = 0; item < count; item++, element += pitch, restarts >>= 1) {
            const auto next = Steps::begin(*element);
            state = restarts & 1 ? next : Steps::combine(state, next);
            if constexpr (WRITES) {
                *element = Steps::finish(state);
            }
        }
        return {state, beginnings != 0 ? Part::BEGINS : Part::CONTINUES};
    }

    static GA_INLINE int warp() {
        return (int)(threadIdx.x / WARP_THREADS);
    }

    /* Returns the fold of the column's lower slots in this warp, and notes the warp's total. */
    GA_INLINE Part scan_warp(Part part) const {
        const int spacing = 1 << column_shift;
        GA_ROLLED
        for (int distance = spacing; distance < WARP_THREADS; distance *= 2) {
            part = part.from_lower_lane(distance).then(part);
        }
        if ((int)(threadIdx.x % WARP_THREADS) >= WARP_THREADS - spacing) {
            memory.warp_totals[warp()][column] = part;
        }
        return part.from_lower_lane(spacing);
    }

    GA_INLINE Part fold_warps(int count) const {
        Part total = {};
        GA_ROLLED
        for (int other = 0; other < count; other++) {
            total = total.then(memory.warp_totals[other][column]);
        }
        return total;
    }

    /* The fold of `count` entries of the tree. All threads call it, and the first warp gets it. */
    GA_INLINE Part fold_entries(const uint64 *level, uint32 first, int count) const {
        const int warps = ((count << column_shift) + WARP_THREADS - 1) / WARP_THREADS;
        Part part = {};
        if (slot < count && column < columns) {
            part = Part::await(level + (first + slot) * tiling.columns, tiling.entries,
                               (uint32)tiling.pause);
        }
        __syncthreads();
        if (warp() < warps) {
            scan_warp(part);
        }
        __syncthreads();
        return fold_warps(warp() == 0 ? warps : 0);
    }

    /* Publishes this tile's entries of the tree, and returns the fold of the column above it. A
     * level is published before it is awaited, so the waits make no chain along the tiles. */
    GA_INLINE Part look_back() const {
        const Part total = fold_warps(warp() == 0 ? WARPS : 0);
        const int shift = (int)tiling.radix_shift;
        const uint32 last_digit = (1U << shift) - 1;
        const uint64 fold_row = first_row - (uint64)first_row % (uint64)tiling.length;
        uint32 earliest = (uint32)(fold_row / (uint64)tiling.tile_rows);
        uint32 own = number;
        uint32 last = gridDim.x / (uint32)tiling.strips - 1;
        uint64 *level = (uint64 *)tiling.workspace + 1 + first_column + column;
        bool publishes = slot == 0 && column < columns;
        Part above = {};
        GA_ROLLED
        for (int depth = 0; depth < (int)tiling.levels; depth++) {
            if (publishes) {
                above.then(total).publish(level + own * tiling.columns, tiling.entries);
            }
            const uint32 first = ::max(own & ~last_digit, earliest);
            if (first < own) {
                above = fold_entries(level, first, (int)(own - first)).then(above);
            }
            publishes = publishes && (own & last_digit) == last_digit;
            level += (last + 1) * tiling.columns;
            earliest >>= shift;
            own >>= shift;
            last >>= shift;
        }
        if (slot == 0) {
            memory.above[column] = above;
        }
        __syncthreads();
        return memory.above[column];
    }
};

GA_INLINE uint32 draw_ticket(const ga_scan_parameter &tiling) {
    __shared__ uint32 ticket;
    if (threadIdx.x == 0) {
        ticket = atomicAdd((uint32 *)tiling.workspace, 1U);
    }
    __syncthreads();
    return ticket;
}

template <class Kernel>
GA_INLINE void scan_tiles(ga_scan_parameter tiling) {
    if constexpr (Kernel::ONE_COLUMN) {
        /* So they are already. Knowing it, the compiler drops much arithmetic. */
        tiling.columns = 1;
        tiling.column_shift = 0;
        tiling.strips = 1;
    }
    __shared__ typename Tile<Kernel>::Shared memory;
    const Tile<Kernel> tile(tiling, tiling.levels > 0 ? draw_ticket(tiling) : blockIdx.x, memory);
    tile.load();
    const uint32 beginnings = tile.find_beginnings();
    __syncthreads();
    auto before = tile.scan_warp(tile.template fold_run<false>({}, beginnings));
    __syncthreads();
    before = tile.fold_warps(tile.warp()).then(before);
    if (tiling.levels > 0) {
        before = tile.look_back().then(before);
    }
    tile.template fold_run<true>(before, beginnings);
    __syncthreads();
    tile.store();
}

} // namespace ga

#endif
