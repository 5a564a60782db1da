/* The rows schedule, for plans with passes.
 *
 * Threads lie as in the reduce schedule, and a row never leaves its block. Each thread takes the
 * same few groups in every pass, so only the first pass reads memory. Where a row is short enough,
 * the threads keep it in their registers; else the later passes read the cache. */
#ifndef GA_KERNELS_ROWS_CUH
#define GA_KERNELS_ROWS_CUH

#include "reduce.cuh"

namespace ga {

/* A store of rows that are one thread's each. They gather in shared memory, so that a warp can
 * write whole sectors. NUMBER tells a kernel's stores apart. */
template <class T, Spacing SPACING, int DIMS, int LENGTH, int NUMBER>
struct Gathered : Access<T, SPACING, DIMS> {
    static GA_INLINE T *rows() {
        __shared__ Packet<T, 16 / sizeof(T)> memory[GA_BLOCK_THREADS * LENGTH * sizeof(T) / 16];
        return (T *)memory;
    }

    template <int W, class At>
    GA_INLINE void store(const At &at, const Lanes<T, W> &values) const {
        GA_UNROLL
        for (int lane = 0; lane < W; lane++) {
            rows()[threadIdx.x * LENGTH + at.on[DIMS - 1] + lane] = values.lane[lane];
        }
    }

    template <int W, class At>
    GA_INLINE void flush(const At &at, bool has_row) const {
        constexpr int EACH = SPACING == ALIGNED ? W : 1;
        constexpr int GROUPS = LENGTH / EACH;
        const int lane = threadIdx.x % WARP_THREADS;
        const uint32 present = __ballot_sync(~0U, has_row);
        const typename At::Index offset = this->offset(at);
        const auto *ours = (const Packet<T, EACH> *)rows() + (threadIdx.x - lane) * GROUPS;
        GA_UNROLL
        for (int turn = 0; turn < GROUPS; turn++) {
            const uint32 place = turn * WARP_THREADS + lane;
            T *const first = (T *)this->address + __shfl_sync(~0U, offset, place / GROUPS);
            if (present >> place / GROUPS & 1) {
                ((Packet<T, EACH> *)first)[place % GROUPS] = ours[place];
            }
        }
    }
};

template <class Kernel>
struct Passes : Reduction<Kernel> {
    using Base = Reduction<Kernel>;
    using Base::kernel;
    using Base::slot;
    using Base::slots;
    using Index = typename Kernel::Index;
    using Row = typename Kernel::Row;
    using State = typename Kernel::State;
    using Parts = Lanes<State, Kernel::WIDTH>;
    using Fetched = typename Kernel::template Fetched<Kernel::WIDTH>;

    /* With no branch around a pass, the later ones can reuse what it has computed. A thread without
     * a row then repeats the last. */
    template <int PASS>
    static constexpr bool IS_UNGUARDED = Kernel::KEEPS_ROWS &&PASS < Kernel::PASSES;

    Lanes<Fetched, Kernel::UNROLL> kept;
    typename Kernel::At at = {};
    bool has_row = false;
    typename Base::Totals known = {};

    GA_INLINE explicit Passes(const Kernel &owner) : Base(owner) {
        const Index row = (Index)blockIdx.x * this->rows + this->row;
        has_row = row < (Index)kernel.geometry.outer_groups;
        locate<0, Kernel::OUTER_DIMS>(kernel, min(row, (Index)kernel.geometry.outer_groups - 1),
                                      at);
    }

    GA_INLINE auto position_of(Index group) const {
        auto place = at;
        locate<Kernel::OUTER_DIMS, Base::DIMS>(kernel, group, place);
        return place;
    }

    /* Past the row's end it reads the last group again: with no branch between them, all the loads
     * are in flight together. */
    template <int COUNT>
    GA_INLINE Lanes<Fetched, COUNT> fetch_groups(Index first) const {
        const Index last = (Index)kernel.geometry.inner_groups - 1;
        Lanes<Fetched, COUNT> groups;
        GA_UNROLL
        for (int i = 0; i < COUNT; i++) {
            const Index group = first + i * slots;
            groups.lane[i] =
                kernel.template fetch<Kernel::WIDTH>(position_of(group < last ? group : last));
            groups.lane[i].is_filled = group <= last;
        }
        return groups;
    }

    template <int PASS, int COUNT>
    GA_INLINE void run_groups(Index first, const Lanes<Fetched, COUNT> &groups, const Row &values) {
        Parts sums = {};
        GA_UNROLL
        for (int lane = 0; lane < Kernel::WIDTH; lane++) {
            Kernel::template keep<PASS>(sums.lane[lane], kernel.identity());
        }
        GA_UNROLL
        for (int i = 0; i < COUNT; i++) {
            const auto compute = [&] {
                return kernel.template inner<PASS, Kernel::WIDTH>(position_of(first + i * slots),
                                                                  groups.lane[i], values);
            };
            if constexpr (IS_UNGUARDED<PASS>) {
                Parts more = sums;
                Base::combine(more, compute());
                sums = groups.lane[i].is_filled ? more : sums;
            } else if (groups.lane[i].is_filled) {
                Base::combine(sums, compute());
            }
        }
        this->accumulate(sums);
    }

    template <int PASS>
    GA_INLINE void run_loop() {
        const Row values = kernel.row(at, known);
        const Index count = (Index)kernel.geometry.inner_groups;
        if constexpr (Kernel::KEEPS_ROWS) {
            if constexpr (PASS == 0) {
                kept = fetch_groups<Kernel::UNROLL>(slot);
            }
            run_groups<PASS>(slot, kept, values);
        } else {
            /* The last pass has most of the code, and does not wait for its stores. */
            constexpr int COUNT = PASS < Kernel::PASSES || Kernel::UNROLL == 1 ? Kernel::UNROLL : 2;
            GA_ROLLED
            for (Index group = slot; group < count; group += COUNT * slots) {
                run_groups<PASS>(group, fetch_groups<COUNT>(group), values);
            }
        }
        /* Only a single inner axis may end in a short group. */
        if constexpr (Kernel::WIDTH > 1 && Kernel::INNER_DIMS == 1) {
            auto place = at;
            Index &column = place.on[Base::DIMS - 1];
            GA_ROLLED
            for (column = count * Kernel::WIDTH + slot; column < (Index)kernel.geometry.length;
                 column += slots) {
                this->accumulate(
                    kernel.template inner<PASS, 1>(place, kernel.template fetch<1>(place), values));
            }
        }
    }

    /* The total of a row's threads in one warp, for each of them. */
    GA_INLINE State total_of_warp() const {
        State total = this->totals.lane[0];
        GA_UNROLL
        for (int distance = WARP_THREADS / 2; distance >= 1; distance /= 2) {
            if (distance < slots) {
                total = Kernel::combine(total, shuffle(total, threadIdx.x + distance));
            }
        }
        return shuffle(total, threadIdx.x - slot % WARP_THREADS);
    }

    /* Gives each thread its row's total. */
    template <int PASS>
    GA_INLINE void share_total() {
        __shared__ State totals[GA_BLOCK_THREADS / WARP_THREADS];
        State total = total_of_warp();
        if (slots > WARP_THREADS) {
            if (slot % WARP_THREADS == 0) {
                totals[threadIdx.x / WARP_THREADS] = total;
            }
            __syncthreads();
            const State *own = totals + (threadIdx.x - slot) / WARP_THREADS;
            total = own[0];
            GA_ROLLED
            for (int warp = 1; warp < slots / WARP_THREADS; warp++) {
                total = Kernel::combine(total, own[warp]);
            }
        } else if (blockIdx.x == gridDim.x - 1) {
            /* The last pass may overwrite what other threads have read in this one. */
            __syncthreads();
        } else {
            __syncwarp();
        }
        Kernel::template keep<PASS>(known.lane[0], total);
    }

    template <int PASS>
    GA_INLINE void run_from() {
        if constexpr (PASS < Kernel::PASSES) {
            this->totals = {};
            this->excesses = {};
            Kernel::template keep<PASS>(this->totals.lane[0], kernel.identity());
            if (IS_UNGUARDED<PASS> || has_row) {
                run_loop<PASS>();
            }
            share_total<PASS>();
            run_from<PASS + 1>();
        }
    }
};

template <class Kernel>
GA_INLINE void rows(const Kernel &kernel) {
    Passes<Kernel> work(kernel);
    work.template run_from<0>();
    if constexpr (Kernel::STORES_ROWS) {
        if (work.has_row) {
            work.template run_loop<Kernel::PASSES>();
        }
        __syncthreads();
        kernel.flush(work.at, work.has_row);
    }
    if (work.has_row && work.slot == 0) {
        kernel.template outer<1>(work.at, work.known);
    }
}

} // namespace ga

#endif
