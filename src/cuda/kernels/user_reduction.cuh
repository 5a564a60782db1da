/* The loops around the expressions of a ReductionKernel. A result's terms are dealt out to lanes,
 * which are threads of one block, and perhaps to several blocks, whose partial totals a second
 * launch gathers. The layout alone fixes the order, so a run repeats its bits. It follows
 * user_loops.cuh. */
#ifndef GA_KERNELS_USER_REDUCTION_CUH
#define GA_KERNELS_USER_REDUCTION_CUH

namespace ga::user {

/* As in gpuarr/_user_kernels/_folds.py. */
constexpr unsigned fold_threads = 256;
constexpr unsigned largest_total = 128;
constexpr int fold_batch = 4;

struct fold_layout {
    int64 results;
    int64 terms; /* of each result, in this launch */
    /* From the lowest, a thread's number has bits for neighbouring results, for its lane, and for
     * more results. */
    int neighbour_bits;
    int lane_bits;
    int64 gathers; /* whether the terms are partial totals */
};

template <class T>
struct term_batch {
    T values[fold_batch];
};

template <class Total>
__device__ __forceinline__ Total exchange(Total total, unsigned distance) {
    unsigned words[(sizeof(Total) + 3) / 4] = {};
    memcpy(words, &total, sizeof total);
#pragma unroll
    for (unsigned word = 0; word < sizeof words / 4; word++) {
        words[word] = __shfl_xor_sync(~0U, words[word], distance);
    }
    memcpy(static_cast<void *>(&total), words, sizeof total);
    return total;
}

/* One thread's share. The first Kept of the Axes are the results'. */
template <class Operation, class Total, class Index, int Kept, int Axes>
struct fold {
    static_assert(sizeof(Total) <= largest_total, "reduce_type may have at most 128 bytes");

    const Operation &operation;
    const fold_layout &layout;
    const per_axis<Axes> &extents;

    __device__ unsigned lane() const {
        return threadIdx.x >> layout.neighbour_bits & ((1U << layout.lane_bits) - 1);
    }

    __device__ int64 result() const {
        const unsigned neighbour = threadIdx.x & ((1U << layout.neighbour_bits) - 1);
        const unsigned group = threadIdx.x >> (layout.neighbour_bits + layout.lane_bits);
        return int64(blockIdx.x) * (fold_threads >> layout.lane_bits) +
               (group << layout.neighbour_bits) + neighbour;
    }

    template <int First, int End>
    __device__ __forceinline__ void unravel(Index index, per_axis<Axes> &position) const {
#pragma unroll
        for (int axis = End - 1; axis > First; axis--) {
            position.values[axis] = index % Index(extents.values[axis]);
            index /= Index(extents.values[axis]);
        }
        position.values[First] = index;
    }

    __device__ __forceinline__ per_axis<Axes> origin() const {
        per_axis<Axes> position = {};
        unravel<0, Kept>(Index(result()), position);
        return position;
    }

    template <class T>
    __device__ __forceinline__ term_batch<T> load(const strided<T, false, Axes> &input,
                                                  per_axis<Axes> position, Index first,
                                                  Index step) const {
        term_batch<T> loaded = {};
#pragma unroll
        for (int slot = 0; slot < fold_batch; slot++) {
            if (first + slot * step < Index(layout.terms)) {
                unravel<Kept, Axes>(first + slot * step, position);
                loaded.values[slot] = input.template fetch<1>(position).at(0);
            }
        }
        return loaded;
    }

    /* A batch is loaded before any of it is used, so that the loads overlap. */
    template <class... Batches>
    __device__ __forceinline__ void absorb(Total &total, Index first, Index step,
                                           const Batches &...batches) const {
#pragma unroll
        for (int slot = 0; slot < fold_batch; slot++) {
            const Index term = first + slot * step;
            if (term < Index(layout.terms)) {
                total = operation.ga_reduce(
                    total, operation.ga_map(result(), int64(term) * layout.results + result(), term,
                                            batches.values[slot]...));
            }
        }
    }

    template <class... Inputs>
    __device__ __forceinline__ Total accumulate(const Total *partials,
                                                const Inputs &...inputs) const {
        Total total = operation.ga_identity();
        if (result() >= layout.results) {
            return total;
        }
        const Index step = gridDim.y << layout.lane_bits;
        Index term = (blockIdx.y << layout.lane_bits) + lane();
        if (layout.gathers) {
            for (; term < Index(layout.terms); term += step) {
                total = operation.ga_reduce(total, partials[result() * layout.terms + term]);
            }
            return total;
        }
        const per_axis<Axes> position = origin();
        for (; term < Index(layout.terms); term += fold_batch * step) {
            absorb(total, term, step, load(inputs, position, term, step)...);
        }
        return total;
    }

    /* All of a block's threads call it. Lane 0 gets the total of its result's lanes. */
    __device__ __forceinline__ Total combine(Total total) const {
        /* Bytes, since shared memory cannot have a constructor. */
        struct storage {
            alignas(Total) unsigned char bytes[fold_threads * sizeof(Total)];
        };
        __shared__ storage shared;
        const unsigned span = 1U << (layout.neighbour_bits + layout.lane_bits);
        for (unsigned distance = 1U << layout.neighbour_bits; distance < span && distance < 32;
             distance *= 2) {
            total = operation.ga_reduce(total, exchange(total, distance));
        }
        if (span > 32) {
            Total *totals = reinterpret_cast<Total *>(shared.bytes);
            totals[threadIdx.x] = total;
            __syncthreads();
            for (unsigned distance = 32; lane() == 0 && distance < span; distance += 32) {
                total = operation.ga_reduce(total, totals[threadIdx.x + distance]);
            }
        }
        return total;
    }

    template <class... Fetched>
    __device__ __forceinline__ void post(const Total &total, Fetched... fetched) const {
        operation.ga_post_map(result(), total, fetched.at(0)...);
        (fetched.store(), ...);
    }

    template <class... Outputs>
    __device__ __forceinline__ void finish(const Total &own, Total *partials,
                                           const Outputs &...outputs) const {
        const Total total = combine(own);
        if (lane() != 0 || result() >= layout.results) {
            return;
        }
        if (gridDim.y > 1) {
            partials[result() * gridDim.y + blockIdx.y] = total;
        } else {
            post(total, outputs.template fetch<1>(origin())...);
        }
    }
};

} // namespace ga::user

#endif
