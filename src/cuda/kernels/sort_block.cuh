/* A merge sort in shared memory, of as many whole rows as fit in a block. */
#ifndef GA_KERNELS_SORT_BLOCK_CUH
#define GA_KERNELS_SORT_BLOCK_CUH

#include "sort_keys.cuh"

namespace ga::sort {

/* Each thread takes a run of neighbours, so a gap after each run keeps threads on separate banks.
 */
__device__ constexpr unsigned spread(unsigned place) {
    return place + place / GA_MERGE_ITEMS;
}

/* Keys, each with the column that it came from. */
template <class Key, unsigned Size>
struct entries {
    Key keys[Size];
    uint16 columns[Size];
};

/* A merge reads one key past its end. */
template <class Key>
using block_entries = entries<Key, spread(GA_MERGE_MAX_THREADS *GA_MERGE_ITEMS) + 1>;

template <class Key>
struct thread_run {
    Key keys[GA_MERGE_ITEMS];
    unsigned columns[GA_MERGE_ITEMS];

    __device__ __forceinline__ static unsigned first() {
        return threadIdx.x * GA_MERGE_ITEMS;
    }

    /* Exchanges only neighbours, which is stable, and never across the end of a row. */
    __device__ __forceinline__ void load_and_sort(const block_entries<Key> &all, unsigned mask) {
#pragma unroll
        for (int item = 0; item < GA_MERGE_ITEMS; item++) {
            keys[item] = all.keys[spread(first()) + item];
            columns[item] = (first() + item) & mask;
        }
#pragma unroll
        for (int round = 0; round < GA_MERGE_ITEMS; round++) {
#pragma unroll
            for (int item = 1 + round % 2; item < GA_MERGE_ITEMS; item += 2) {
                if ((item & mask) != 0 && keys[item] < keys[item - 1]) {
                    exchange(keys[item], keys[item - 1]);
                    exchange(columns[item], columns[item - 1]);
                }
            }
        }
    }

    /* Takes this thread's share of the merger of two runs of `width`. Ties go to the left one. */
    __device__ __forceinline__ void merge(const block_entries<Key> &all, unsigned width) {
        const unsigned start = first() & ~(2 * width - 1);
        const unsigned middle = start + width;
        const unsigned end = middle + width;

        /* The earlier threads take the places before `left` and `right`, whose sum is known. */
        const unsigned sum = first() + middle;
        unsigned left = max(first(), middle) - width;
        for (unsigned high = min(first(), middle); left < high;) {
            const unsigned guess = (left + high) / 2;
            if (all.keys[spread(sum - 1 - guess)] < all.keys[spread(guess)]) {
                high = guess;
            } else {
                left = guess + 1;
            }
        }
        unsigned right = sum - left;

        Key left_key = all.keys[spread(left)];
        Key right_key = all.keys[spread(right)];
#pragma unroll
        for (int item = 0; item < GA_MERGE_ITEMS; item++) {
            const bool is_right = right < end && (left >= middle || right_key < left_key);
            const unsigned taken = is_right ? right : left;
            keys[item] = is_right ? right_key : left_key;
            columns[item] = all.columns[spread(taken)];
            const Key next = all.keys[spread(taken + 1)];
            right += is_right;
            left += !is_right;
            right_key = is_right ? next : right_key;
            left_key = is_right ? left_key : next;
        }
    }

    __device__ __forceinline__ void store(block_entries<Key> &all) const {
#pragma unroll
        for (int item = 0; item < GA_MERGE_ITEMS; item++) {
            all.keys[spread(first()) + item] = keys[item];
            all.columns[spread(first()) + item] = uint16(columns[item]);
        }
    }

    template <class T>
    __device__ __forceinline__ static void exchange(T &a, T &b) {
        const T kept = a;
        a = b;
        b = kept;
    }
};

/* Where the places of a block lie in the array. Rows are padded to a power of two. */
struct block_rows {
    int64 start;
    unsigned count;
    unsigned length;
    unsigned shift;

    __device__ __forceinline__ explicit block_rows(const ga_sort_parameter &call)
        : length(unsigned(call.length)), shift(call.row_shift) {
        const int64 capacity = blockDim.x * GA_MERGE_ITEMS >> shift;
        const int64 first = blockIdx.x * capacity;
        start = first * call.length;
        count = unsigned(min(capacity, call.rows - first));
    }

    __device__ __forceinline__ unsigned column(unsigned place) const {
        return place & ((1U << shift) - 1);
    }

    __device__ __forceinline__ bool holds(unsigned place) const {
        return place >> shift < count && column(place) < length;
    }

    __device__ __forceinline__ unsigned row_offset(unsigned place) const {
        return (place >> shift) * length;
    }
};

template <class Ordering>
__device__ __forceinline__ void merge_sort(const ga_sort_parameter &call) {
    using Bits = typename Ordering::Bits;
    using Key = typename Ordering::Key;
    __shared__ block_entries<Key> all;
    const Ordering order{Key(call.flipped)};
    const block_rows rows(call);
    const Bits *input = static_cast<const Bits *>(call.input) + rows.start;

    /* The padding has the last key, so a stable sort leaves it where it is. */
    Bits loaded[GA_MERGE_ITEMS];
#pragma unroll
    for (int item = 0; item < GA_MERGE_ITEMS; item++) {
        const unsigned place = item * blockDim.x + threadIdx.x;
        const unsigned offset = rows.row_offset(place) + rows.column(place);
        loaded[item] = rows.holds(place) ? input[offset] : order.last_element();
    }
#pragma unroll
    for (int item = 0; item < GA_MERGE_ITEMS; item++) {
        all.keys[spread(item * blockDim.x + threadIdx.x)] = order.key(loaded[item]);
    }
    __syncthreads();

    thread_run<Key> run;
    run.load_and_sort(all, rows.column(~0U));
    run.store(all);
    __syncthreads();
    for (unsigned width = GA_MERGE_ITEMS; width < rows.length; width *= 2) {
        run.merge(all, width);
        __syncthreads();
        run.store(all);
        __syncthreads();
    }

    Bits *sorted = static_cast<Bits *>(call.output) + rows.start;
    int64 *indices = static_cast<int64 *>(call.output) + rows.start;
#pragma unroll 2
    for (int item = 0; item < GA_MERGE_ITEMS; item++) {
        const unsigned place = item * blockDim.x + threadIdx.x;
        if (!rows.holds(place)) {
            continue;
        }
        const unsigned row = rows.row_offset(place);
        const unsigned source = all.columns[spread(place)];
        const Key key = all.keys[spread(place)];
        if (call.has_indices) {
            indices[row + rows.column(place)] = source;
        } else {
            sorted[row + rows.column(place)] =
                order.is_shared(key) ? input[row + source] : order.element(key);
        }
    }
}

} // namespace ga::sort

#endif
