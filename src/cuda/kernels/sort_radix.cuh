/* A radix sort of long rows, from the lowest digit up. One launch counts all the digits, and then
 * each pass reads and writes the elements once. */
#ifndef GA_KERNELS_SORT_RADIX_CUH
#define GA_KERNELS_SORT_RADIX_CUH

#include "ptx.cuh"
#include "sort_keys.cuh"

namespace ga::sort {

constexpr unsigned digits = GA_RADIX_DIGITS;
constexpr unsigned lanes = 32;
constexpr unsigned all_lanes = ~0U;

template <class Key>
__device__ __forceinline__ unsigned digit_of(Key key, int pass) {
    return unsigned(key >> (8 * pass)) % digits;
}

/* Fills in `totals` and `varying`, with a thread for each digit. */
template <class Ordering, class Count>
__device__ __forceinline__ void count_digits(const ga_sort_parameter &call) {
    using Bits = typename Ordering::Bits;
    constexpr int passes = sizeof(Bits);
    constexpr int items = 8;
    __shared__ unsigned counts[passes][digits];
    const Ordering order{typename Ordering::Key(call.flipped)};
    const int64 row = blockIdx.x / call.blocks_per_row;
    const Bits *input = static_cast<const Bits *>(call.input) + row * call.length;
    for (int pass = 0; pass < passes; pass++) {
        counts[pass][threadIdx.x] = 0;
    }
    __syncthreads();

    const int64 step = int64(call.blocks_per_row) * (items * digits);
    int64 first = int64(blockIdx.x % call.blocks_per_row) * (items * digits) + threadIdx.x;
#pragma unroll 1
    for (; first < call.length; first += step) {
        const unsigned rest = unsigned(min(call.length - first, int64(items * digits)));
        Bits loaded[items];
#pragma unroll
        for (unsigned item = 0; item < items; item++) {
            loaded[item] = item * digits < rest ? input[first + item * digits] : 0;
        }
#pragma unroll
        for (unsigned item = 0; item < items; item++) {
            if (item * digits < rest) {
#pragma unroll
                for (int pass = 0; pass < passes; pass++) {
                    atomicAdd(&counts[pass][digit_of(order.key(loaded[item]), pass)], 1U);
                }
            }
        }
    }
    __syncthreads();

    Count *totals = static_cast<Count *>(call.totals) + row * passes * digits;
    const auto first_key = order.key(input[0]);
    for (int pass = 0; pass < passes; pass++) {
        const unsigned count = counts[pass][threadIdx.x];
        if (count > 0) {
            atomicAdd(&totals[pass * digits + threadIdx.x], Count(count));
            if (threadIdx.x != digit_of(first_key, pass)) {
                static_cast<uint8 *>(call.varying)[pass] = 1;
            }
        }
    }
}

/* A pass whose digit does not vary is skipped. The host does not wait to learn which those are, so
 * each pass works out its place among the others. */
struct pass_role {
    bool is_needed;
    int earlier; /* passes that are needed */
    int later;

    __device__ __forceinline__ explicit pass_role(const ga_sort_parameter &call) {
        const uint64 varying = *static_cast<const uint64 *>(call.varying);
        const uint64 needed = varying != 0 ? varying : 1; /* something must fill the output */
        const uint64 remaining = needed >> (8 * call.pass);
        is_needed = (remaining & 1) != 0;
        earlier = __popcll(needed) - __popcll(remaining);
        later = __popcll(remaining) - 1;
    }

    template <class T>
    __device__ __forceinline__ const T *source(const ga_address (&buffers)[2]) const {
        return static_cast<const T *>(later % 2 == 0 ? buffers[1] : buffers[0]);
    }

    template <class T>
    __device__ __forceinline__ T *target(const ga_address (&buffers)[2]) const {
        return static_cast<T *>(later % 2 == 0 ? buffers[0] : buffers[1]);
    }
};

/* What the tiles of a row tell each other about one digit: first how many elements have it, and
 * then where the next tile's belong. A report's two low bits count its versions, so that the last
 * one of a pass reads as missing in the next, and nothing is cleared between them.
 *
 * A tile waits only for those with earlier tickets, which are running already. */
template <class Count>
struct digit_reports {
    static constexpr unsigned missing = 0;
    static constexpr unsigned own_count = 1;
    static constexpr unsigned next_place = 2;

    Count *own;
    unsigned first_version;

    __device__ __forceinline__ void publish(unsigned kind, Count value) const {
        ptx::store_relaxed(own, Count(value << 2 | (first_version + kind) % 4));
    }

    /* Adds up the reports before this tile, several at a time, back to one that is a place. */
    __device__ __forceinline__ Count look_back(unsigned tiles_before) const {
        constexpr unsigned batch = 4;
        Count sum = 0;
        for (unsigned distance = 1;;) {
            Count seen[batch];
#pragma unroll
            for (unsigned step = 0; step < batch; step++) {
                const uint64 back = min(distance + step, tiles_before);
                seen[step] = ptx::load_relaxed(own - back * digits);
            }
#pragma unroll
            for (unsigned step = 0; step < batch; step++) {
                const unsigned kind = (unsigned(seen[step]) - first_version) % 4;
                if (kind == missing) {
                    break;
                }
                sum += seen[step] >> 2;
                if (kind == next_place) {
                    return sum;
                }
                distance++;
            }
        }
    }
};

/* The sum of the values of all earlier threads. */
template <class T, int Warps>
__device__ __forceinline__ T sum_before(T value, T (&warp_sums)[Warps]) {
    T sum = value;
#pragma unroll
    for (unsigned step = 1; step < lanes; step *= 2) {
        const T earlier = __shfl_up_sync(all_lanes, sum, step);
        sum += threadIdx.x % lanes >= step ? earlier : 0;
    }
    if (threadIdx.x % lanes == lanes - 1) {
        warp_sums[threadIdx.x / lanes] = sum;
    }
    __syncthreads();
#pragma unroll
    for (unsigned warp = 0; warp < digits / lanes - 1; warp++) {
        sum += warp < threadIdx.x / lanes ? warp_sums[warp] : 0;
    }
    return sum - value;
}

/* Gives each lane the next place for its digit, in the order of the lanes. */
__device__ __forceinline__ unsigned take_place(unsigned *next_places, unsigned digit) {
    unsigned peers = all_lanes;
#pragma unroll
    for (unsigned bit = 1; bit < digits; bit *= 2) {
        peers &= ptx::lanes_agreeing(digit, bit);
    }
    const unsigned lane = threadIdx.x % lanes;
    const unsigned leader = lanes - 1 - __clz(peers);
    const unsigned rank = __popc(peers & ((1U << lane) - 1));
    unsigned first = 0;
    if (lane == leader) {
        first = atomicAdd(&next_places[digit], rank + 1);
    }
    return __shfl_sync(all_lanes, first, leader) + rank;
}

/* One block's share of a pass. It orders a tile by the digit in shared memory, so that neighbouring
 * threads then write neighbouring elements. The first threads also look after a digit each. */
template <class Ordering, class Count, bool HasIndices, unsigned Threads, unsigned Items>
struct radix_tile {
    using Bits = typename Ordering::Bits;
    static constexpr unsigned warps = Threads / lanes;
    static constexpr unsigned capacity = Threads * Items;

    struct shared_memory {
        Bits elements[capacity];
        Count indices[HasIndices ? capacity : 1];
        unsigned places[warps][digits]; /* a warp's counts, and then its next places in the tile */
        Count shifts[digits];           /* from a place in the tile to the one in the row */
        Count warp_totals[warps];
        unsigned warp_counts[warps];
        unsigned ticket;
    };

    const ga_sort_parameter &call;
    shared_memory &shared;
    const pass_role role;
    const Ordering order{typename Ordering::Key(call.flipped)};
    const unsigned row = shared.ticket / call.blocks_per_row;
    const unsigned tiles_before = shared.ticket % call.blocks_per_row;
    const int64 row_start = row * call.length;
    const Count first_column = Count(tiles_before) * capacity;
    const unsigned size = unsigned(min(call.length - int64(first_column), int64(capacity)));
    /* A warp takes consecutive elements, 32 at a time. */
    const unsigned first_item = threadIdx.x / lanes * (lanes * Items) + threadIdx.x % lanes;

    __device__ __forceinline__ unsigned digit(Bits element) const {
        return digit_of(order.key(element), call.pass);
    }

    template <class T>
    __device__ __forceinline__ void load(const T *rows, T padding, T (&loaded)[Items]) const {
        const T *own = rows + row_start + first_column + first_item;
        const int rest = int(size - first_item);
#pragma unroll
        for (unsigned item = 0; item < Items; item++) {
            loaded[item] = int(item * lanes) < rest ? own[item * lanes] : padding;
        }
    }

    __device__ __forceinline__ void load_indices(Count (&indices)[Items]) const {
        if (role.earlier > 0) {
            load(role.source<Count>(call.indices), Count(0), indices);
            return;
        }
#pragma unroll
        for (unsigned item = 0; item < Items; item++) {
            indices[item] = first_column + first_item + item * lanes;
        }
    }

    __device__ __forceinline__ unsigned count_in_tile() const {
        unsigned count = 0;
#pragma unroll
        for (unsigned warp = 0; warp < warps; warp++) {
            count += shared.places[warp][threadIdx.x];
        }
        return count;
    }

    __device__ __forceinline__ void turn_counts_into_places(unsigned place) const {
#pragma unroll
        for (unsigned warp = 0; warp < warps; warp++) {
            const unsigned count = shared.places[warp][threadIdx.x];
            shared.places[warp][threadIdx.x] = place;
            place += count;
        }
    }

    /* Where the thread's digit starts in the sorted row. */
    __device__ __forceinline__ Count start_in_row() const {
        const Count *totals = static_cast<const Count *>(call.totals);
        const uint64 first = (uint64(row) * sizeof(Bits) + call.pass) * digits;
        const Count total = threadIdx.x < digits ? totals[first + threadIdx.x] : 0;
        return sum_before(total, shared.warp_totals);
    }

    /* Calls `write(column, place)` for each element. Places past the end repeat the last one,
     * since a branch would keep the compiler from overlapping the reads. */
    template <class Write>
    __device__ __forceinline__ void for_each_column(Write write) const {
        constexpr unsigned batch = Items % 4 == 0 ? 4 : Items % 3 == 0 ? 3 : 2;
#pragma unroll 1
        for (unsigned first = threadIdx.x; first < size; first += batch * Threads) {
#pragma unroll
            for (unsigned step = 0; step < batch; step++) {
                const unsigned place = min(first + step * Threads, size - 1);
                write(shared.shifts[digit(shared.elements[place])] + place, place);
            }
        }
    }

    __device__ __forceinline__ void store() const {
        if (HasIndices && role.later == 0) {
            int64 *result = static_cast<int64 *>(call.output) + row_start;
            for_each_column(
                [&](Count column, unsigned place) { result[column] = shared.indices[place]; });
            return;
        }
        Bits *elements = role.target<Bits>(call.elements) + row_start;
        Count *indices = role.target<Count>(call.indices) + row_start;
        for_each_column([&](Count column, unsigned place) {
            elements[column] = shared.elements[place];
            if constexpr (HasIndices) {
                indices[column] = shared.indices[place];
            }
        });
    }

    /* The padding of a row's last tile is counted too, but it stays last, and no tile follows. */
    __device__ __forceinline__ void run() const {
        Bits elements[Items];
        const Bits *input = static_cast<const Bits *>(call.input);
        load(role.earlier > 0 ? role.source<Bits>(call.elements) : input, order.last_element(),
             elements);
        unsigned *warp_places = shared.places[threadIdx.x / lanes];
        unsigned packed_digits[(Items + 3) / 4] = {};
#pragma unroll
        for (unsigned item = 0; item < Items; item++) {
            atomicAdd(&warp_places[digit(elements[item])], 1U);
            packed_digits[item / 4] |= digit(elements[item]) << (item % 4 * 8);
        }
        Count indices[Items];
        if constexpr (HasIndices) {
            load_indices(indices);
        }
        __syncthreads();

        const bool has_digit = threadIdx.x < digits;
        Count *tile_reports = static_cast<Count *>(call.reports) + uint64(shared.ticket) * digits;
        const digit_reports<Count> reports{tile_reports + threadIdx.x, 2U * role.earlier};
        const unsigned count = has_digit ? count_in_tile() : 0;
        Count start = 0;
        if (tiles_before == 0) {
            start = start_in_row();
        }
        if (has_digit) {
            reports.publish(tiles_before == 0 ? reports.next_place : reports.own_count,
                            start + count);
        }
        const unsigned start_in_tile = sum_before(count, shared.warp_counts);
        if (has_digit) {
            turn_counts_into_places(start_in_tile);
        }
        __syncthreads();

#pragma unroll
        for (unsigned item = 0; item < Items; item++) {
            const unsigned place =
                take_place(warp_places, digit_of(packed_digits[item / 4], item % 4));
            shared.elements[place] = elements[item];
            if constexpr (HasIndices) {
                shared.indices[place] = indices[item];
            }
        }

        if (has_digit) {
            if (tiles_before > 0) {
                start = reports.look_back(tiles_before);
                reports.publish(reports.next_place, start + count);
            }
            shared.shifts[threadIdx.x] = start - start_in_tile;
        }
        __syncthreads();
        store();
    }
};

template <class Ordering, class Count, bool HasIndices, unsigned Threads, unsigned Items>
__device__ __forceinline__ void radix_pass(const ga_sort_parameter &call) {
    using tile = radix_tile<Ordering, Count, HasIndices, Threads, Items>;
    __shared__ typename tile::shared_memory shared;
    unsigned ticket = 0;
    if (threadIdx.x == 0) {
        ticket = atomicAdd(static_cast<unsigned *>(call.tickets) + call.pass, 1U);
    }
    const pass_role role(call);
    if (!role.is_needed) {
        return;
    }
    if (threadIdx.x == 0) {
        shared.ticket = ticket;
    }
#pragma unroll
    for (unsigned digit = 0; digit < digits; digit += lanes) {
        shared.places[threadIdx.x / lanes][digit + threadIdx.x % lanes] = 0;
    }
    __syncthreads();
    tile{call, shared, role}.run();
}

} // namespace ga::sort

#endif
