/* The ops that read or write a table, given its address and its size in bytes. None touches
 * memory outside it. Include it after the other ops. */
#ifndef GA_KERNELS_OPS_INDEXING_CUH
#define GA_KERNELS_OPS_INDEXING_CUH

#include "access.cuh"

namespace ga::op {

template <class T>
GA_INLINE T gather(int64 table, int64 bytes, int64 offset) {
    return *(const Stored<T> *)(table + ((uint64)offset < (uint64)bytes ? offset : 0));
}

/* The order of a sort. Complex numbers with a NaN rank by which parts have one. */
template <class T>
GA_INLINE bool sorts_before(T x, T y) {
    if constexpr (is_complex<T>) {
        const int x_rank = 2 * isnan(x.real) + isnan(x.imag);
        const int y_rank = 2 * isnan(y.real) + isnan(y.imag);
        if (x_rank != y_rank) {
            return x_rank < y_rank;
        }
        return x.real < y.real || (!(y.real < x.real) && x.imag < y.imag);
    } else {
        return less(x, y) | (isnan(y) & !isnan(x));
    }
}

template <bool RIGHT, class T>
GA_INLINE int64 bisect(int64 table, int64 bytes, T value) {
    int64 low = 0;
    int64 high = bytes / (int64)sizeof(T);
    while (low < high) {
        const int64 middle = low + ((high - low) >> 1);
        const T probe = ((const Stored<T> *)table)[middle];
        if (RIGHT ? !sorts_before(value, probe) : sorts_before(probe, value)) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

template <class T>
GA_INLINE int64 search_left(int64 table, int64 bytes, T value) {
    return bisect<false>(table, bytes, value);
}

template <class T>
GA_INLINE int64 search_right(int64 table, int64 bytes, T value) {
    return bisect<true>(table, bytes, value);
}

template <class T>
GA_INLINE bool store_at(int64 table, int64 bytes, int64 offset, T value) {
    const bool is_inside = (uint64)offset < (uint64)bytes;
    if (is_inside) {
        *(T *)(table + offset) = value;
    }
    return is_inside;
}

template <class T>
GA_INLINE bool add_at(int64 table, int64 bytes, int64 offset, T value) {
    const bool is_inside = (uint64)offset < (uint64)bytes;
    if (is_inside && value != 0) {
        if constexpr (sizeof(T) == 8) {
            atomicAdd((uint64 *)(table + offset), (uint64)value);
        } else {
            atomicAdd((uint32 *)(table + offset), (uint32)value);
        }
    }
    return is_inside;
}

template <class T>
GA_INLINE bool maximum_at(int64 table, int64 bytes, int64 offset, T value) {
    const bool is_inside = (uint64)offset < (uint64)bytes;
    if (is_inside) {
        atomicMax((T *)(table + offset), value);
    }
    return is_inside;
}

} // namespace ga::op

#endif
