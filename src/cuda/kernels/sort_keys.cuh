/* The parameter of the sorting kernels, which the host writes, and the order of the elements. */
#ifndef GA_KERNELS_SORT_KEYS_CUH
#define GA_KERNELS_SORT_KEYS_CUH

#include "template_call.h"

#define GA_MERGE_ITEMS 8 /* for each thread */
#define GA_MERGE_MAX_THREADS 512
#define GA_RADIX_DIGITS 256 /* a digit is a byte of a key */
#define GA_RADIX_MAX_PASSES 8

/* Rows are contiguous, and so is the output, which never overlaps the input. */
typedef struct {
    ga_address input;
    ga_address output; /* the sorted elements, or their int64 indices */
    long long rows;
    long long length;
    unsigned long long flipped; /* the bits of an element to invert before its key is taken */
    int has_indices;

    int row_shift; /* in a merge sort, a row is padded to 2 to this power */

    /* The rest is the radix sort's. */
    int pass;
    unsigned blocks_per_row;
    ga_address elements[2]; /* passes alternate between two buffers, and end in the first */
    ga_address indices[2];
    ga_address varying; /* a byte for each pass: 1 if its digit is not the same along some row */
    ga_address tickets; /* a 32-bit counter for each pass */
    ga_address totals;  /* a count for each row, pass and digit */
    ga_address reports; /* one for each tile and digit */
} ga_sort_parameter;

#ifdef __CUDACC__

#include "types.cuh"

namespace ga::sort {

template <bool IsWide>
struct word {
    using type = uint32;
};

template <>
struct word<true> {
    using type = uint64;
};

/* Maps the bits of an element to an unsigned key that compares as the element should. Both zeros
 * share a key, and every NaN has the last. */
template <class ElementBits, bool IsFloat>
struct ordering {
    using Bits = ElementBits;
    using Key = typename word<sizeof(Bits) == 8>::type;

    static constexpr Key last = Bits(~Key(0));
    static constexpr Key sign = last / 2 + 1;
    static constexpr int fraction_bits = sizeof(Bits) == 8 ? 52 : sizeof(Bits) == 4 ? 23 : 10;
    static constexpr Key infinity = (sign - 1) >> fraction_bits << fraction_bits;

    Key flipped;

    __device__ __forceinline__ Key key(Bits bits) const {
        const Key value = bits ^ flipped;
        if constexpr (IsFloat) {
            const Key size = bits & (sign - 1);
            return size > infinity ? last : value & sign ? sign - size : sign + size;
        }
        return value;
    }

    __device__ __forceinline__ bool is_shared(Key key) const {
        return IsFloat && (key == sign || key == last);
    }

    /* The element of a key that is not shared. */
    __device__ __forceinline__ Bits element(Key key) const {
        if constexpr (IsFloat) {
            key = key > sign ? key - sign : sign | (sign - key);
        }
        return Bits(key ^ flipped);
    }

    __device__ __forceinline__ Bits last_element() const {
        return Bits(IsFloat ? last : last ^ flipped);
    }
};

} // namespace ga::sort

#endif

#endif
