/* The reduce schedule.
 *
 * A block is a table of threads: a row for each group of results, and in it a power of two of
 * slots that share the inner loop. Neighbouring threads are the slots of a row if the inner axis
 * is the closer one in memory (ALONG_INNER), and else the rows of a slot. When results are few,
 * gridDim.y blocks share them too, and the last to finish merges the parts. Every step has a fixed
 * order, so each run gives the same bits. */
#ifndef GA_KERNELS_REDUCE_CUH
#define GA_KERNELS_REDUCE_CUH

#include "reducers.cuh"

namespace ga {

template <class Kernel>
struct Reduction {
    using Index = typename Kernel::Index;
    using At = typename Kernel::At;
    using State = typename Kernel::State;
    static constexpr int RESULTS = Kernel::ALONG_INNER ? 1 : Kernel::WIDTH;
    static constexpr int DIMS = Kernel::OUTER_DIMS + Kernel::INNER_DIMS;
    using Totals = Lanes<State, RESULTS>;

    const Kernel &kernel;
    int slots;
    int rows;
    int slot;
    int row;
    Totals totals;
    Totals excesses;

    GA_INLINE explicit Reduction(const Kernel &owner) : kernel(owner) {
        const int thread = (int)threadIdx.x;
        const int slot_shift = (int)kernel.geometry.slot_shift;
        slots = 1 << slot_shift;
        rows = GA_BLOCK_THREADS >> slot_shift;
        slot = Kernel::ALONG_INNER ? thread & (slots - 1) : thread >> (GA_BLOCK_SHIFT - slot_shift);
        row = Kernel::ALONG_INNER ? thread >> slot_shift : thread & (rows - 1);
        restart();
    }

    GA_INLINE void restart() {
        GA_UNROLL
        for (int lane = 0; lane < RESULTS; lane++) {
            totals.lane[lane] = kernel.identity();
            excesses.lane[lane] = State{};
        }
    }

    template <int W>
    static GA_INLINE void combine(Lanes<State, W> &into, const Lanes<State, W> &other) {
        GA_UNROLL
        for (int lane = 0; lane < W; lane++) {
            into.lane[lane] = Kernel::combine(into.lane[lane], other.lane[lane]);
        }
    }

    /* Lanes beyond the results are neighbours in the inner loop, and fold into them as a tree. */
    template <int W>
    GA_INLINE void accumulate(const Lanes<State, W> &parts) {
        if constexpr (W > RESULTS) {
            Lanes<State, W / 2> halved;
            GA_UNROLL
            for (int lane = 0; lane < W / 2; lane++) {
                halved.lane[lane] = Kernel::combine(parts.lane[lane], parts.lane[lane + W / 2]);
            }
            accumulate(halved);
        } else {
            GA_UNROLL
            for (int lane = 0; lane < W; lane++) {
                Kernel::accumulate(totals.lane[lane], excesses.lane[lane], parts.lane[lane]);
            }
        }
    }

    /* Combines COUNT groups, `step` apart, as a tree. Their loads are in flight together. */
    template <int COUNT>
    GA_INLINE Lanes<State, Kernel::WIDTH> read_groups(At at, Index group, Index step) const {
        if constexpr (COUNT == 1) {
            locate<Kernel::OUTER_DIMS, DIMS>(kernel, group, at);
            return kernel.template inner<Kernel::WIDTH>(at);
        } else {
            auto parts = read_groups<COUNT / 2>(at, group, step);
            combine(parts, read_groups<COUNT / 2>(at, group + COUNT / 2 * step, step));
            return parts;
        }
    }

    GA_INLINE void run_inner_loop(At at) {
        const Index count = (Index)kernel.geometry.inner_groups;
        const Index first = (Index)blockIdx.y * slots + slot;
        const Index step = (Index)gridDim.y * slots;
        Index group = first;
        if constexpr (Kernel::UNROLL > 1) {
            GA_ROLLED
            for (; group + (Kernel::UNROLL - 1) * step < count; group += Kernel::UNROLL * step) {
                accumulate(read_groups<Kernel::UNROLL>(at, group, step));
            }
        }
        GA_ROLLED
        for (; group < count; group += step) {
            accumulate(read_groups<1>(at, group, step));
        }
        /* Only a single inner axis may end in a short group. */
        if constexpr (RESULTS < Kernel::WIDTH && Kernel::INNER_DIMS == 1) {
            Index &column = at.on[DIMS - 1];
            GA_ROLLED
            for (column = count * Kernel::WIDTH + first; column < (Index)kernel.geometry.length;
                 column += step) {
                accumulate(kernel.template inner<1>(at));
            }
        }
    }

    /* Leaves each row's total with its slot 0. Every thread of the block must call it. */
    GA_INLINE void combine_slots() {
        /* A thread gives its part away once, so no place is written twice. */
        __shared__ Totals given[GA_BLOCK_THREADS];
        const int spacing = Kernel::ALONG_INNER ? 1 : rows;
        for (int half = slots / 2; half >= 1; half /= 2) {
            const int distance = half * spacing;
            /* With `shuffle` instead, the inner loop of an n-body sum compiles 7% slower. */
            Words<Totals> other = {};
            other.value = totals;
            if (distance >= WARP_THREADS) {
                if (slot >= half && slot < 2 * half) {
                    given[threadIdx.x] = totals;
                }
                __syncthreads();
                if (slot < half) {
                    other.value = given[threadIdx.x + distance];
                }
            } else {
                GA_UNROLL
                for (int i = 0; i < Words<Totals>::COUNT; i++) {
                    other.word[i] = __shfl_down_sync(0xffffffffU, other.word[i], distance);
                }
            }
            if (slot < half) {
                combine(totals, other.value);
            }
        }
    }

    GA_INLINE Words<Totals> *partial(int part) const {
        const int64 block = (int64)blockIdx.x * gridDim.y + part;
        return (Words<Totals> *)kernel.geometry.partials + (block * rows + row);
    }

    /* Publishes this block's part. True, for all its threads, if it is the last to do so. */
    GA_INLINE bool finishes_last() {
        if (slot == 0) {
            partial((int)blockIdx.y)->value = totals;
            __threadfence();
        }
        return arrives_last(kernel.geometry);
    }

    GA_INLINE void gather_partials() {
        restart();
        GA_UNROLL_BY(Kernel::BROADCAST ? 1 : 4)
        for (int part = slot; part < (int)gridDim.y; part += slots) {
            accumulate(partial(part)->read_afresh());
        }
    }

    GA_INLINE void finish(At at, int skipped_lanes) const {
        if constexpr (Kernel::SHIFTS_GROUPS) {
            GA_UNROLL
            for (int lane = 0; lane < RESULTS; lane++) {
                if (lane >= skipped_lanes) {
                    kernel.template outer<1>(at, {{totals.lane[lane]}});
                }
                at.on[Kernel::OUTER_DIMS - 1]++;
            }
        } else {
            kernel.template outer<RESULTS>(at, totals);
        }
    }
};

template <class Kernel>
GA_INLINE void reduce(const Kernel &kernel) {
    using Index = typename Kernel::Index;
    Reduction<Kernel> work(kernel);
    const Index group = (Index)blockIdx.x * work.rows + work.row;
    const bool has_results = group < (Index)kernel.geometry.outer_groups;
    typename Kernel::At at = {};
    int repeated = 0;
    if (has_results) {
        locate<0, Kernel::OUTER_DIMS>(kernel, group, at);
        /* A short last group moves back, over results that another thread stores. */
        if constexpr (Kernel::SHIFTS_GROUPS) {
            Index &column = at.on[Kernel::OUTER_DIMS - 1];
            const Index last = (Index)kernel.geometry.length - Kernel::WIDTH;
            repeated = column > last ? (int)(column - last) : 0;
            column -= repeated;
        }
        work.run_inner_loop(at);
    }
    work.combine_slots();
    if (gridDim.y > 1) {
        if (!work.finishes_last()) {
            return;
        }
        work.gather_partials();
        work.combine_slots();
    }
    if (has_results && work.slot == 0) {
        work.finish(at, repeated);
    }
}

} // namespace ga

#endif
