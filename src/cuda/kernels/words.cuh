/* Maps of bytes and bools, computed four to a word. One by one, they are bound by arithmetic. */
#ifndef GA_KERNELS_WORDS_CUH
#define GA_KERNELS_WORDS_CUH

#include "access.cuh"
#include "ptx.cuh"

namespace ga::words {

constexpr uint32 ONES = 0x01010101U;
constexpr uint32 LOW_BITS = 0x7f * ONES;
constexpr uint32 HIGH_BITS = 0x80 * ONES;

/* Four numbers, whose bytes are known to be at most MOST. Sums of bools then need no guard against
 * carries. Four bools are the high bits of the bytes, where comparisons leave them. */
template <class T, int MOST = 255>
struct Four {
    uint32 bits;
};

GA_INLINE constexpr int smaller(int first, int second) {
    return first < second ? first : second;
}

GA_INLINE constexpr int larger(int first, int second) {
    return first < second ? second : first;
}

template <class T, int MOST>
GA_INLINE Four<bool> truth(Four<T, MOST> x) {
    if constexpr (is_same<T, bool>) {
        return x;
    } else if constexpr (MOST < 0x80) {
        return {x.bits + LOW_BITS};
    } else {
        return {((x.bits & LOW_BITS) + LOW_BITS) | x.bits};
    }
}

/* Written as a shift, the mask would be moved behind it, and could not join the ops before. */
template <class T, int MOST>
GA_INLINE auto number(Four<T, MOST> x) {
    if constexpr (is_same<T, bool>) {
        return Four<uint8, 1>{__umulhi(x.bits & HIGH_BITS, 1U << 25)};
    } else {
        return x;
    }
}

/* ---- Between memory and words ---- */

template <class T, int W>
union Group {
    Lanes<T, W> values;
    Lanes<uint32, W / 4> words;
};

template <int W, class T, Spacing SPACING, int DIMS, int SHIFT, class At>
GA_INLINE Lanes<uint32, W / 4> load(const Access<T, SPACING, DIMS, SHIFT> &input, const At &at) {
    if constexpr (SPACING != ALIGNED && SHIFT == 0) {
        return Group<T, W>{input.template load<W>(at)}.words;
    } else {
        const uint8 *first = (const uint8 *)input.address + input.offset(at);
        const auto *packets = (const Packet<uint32, W / 4> *)(first - SHIFT);
        const Packet<uint32, W / 4> both[] = {packets[0], packets[SHIFT != 0]};
        const auto word_at = [&](int word) { return both[word / (W / 4)].lane[word % (W / 4)]; };
        Lanes<uint32, W / 4> words;
        GA_UNROLL
        for (int word = 0; word < W / 4; word++) {
            const int low = word + SHIFT / 4;
            words.lane[word] = __funnelshift_r(word_at(low), word_at(low + 1), 8 * (SHIFT % 4));
        }
        return words;
    }
}

template <int W, class T, Spacing SPACING, int DIMS, class At>
GA_INLINE void store(const Access<T, SPACING, DIMS> &output, const At &at,
                     const Lanes<uint32, W / 4> &words) {
    if constexpr (SPACING == ALIGNED) {
        const Access<uint32, ALIGNED, DIMS> start = {output.address + output.offset(at), {}};
        start.template store<W / 4>(At{}, words);
    } else {
        Group<T, W> group = {};
        group.words = words;
        output.store(at, group.values);
    }
}

/* To NumPy any byte but zero is true. */
template <class T>
GA_INLINE Four<T> loaded(uint32 bits) {
    return {is_same<T, bool> ? truth(Four<uint8>{bits}).bits : bits};
}

template <class T>
GA_INLINE Four<T> repeated(T value) {
    return {is_same<T, bool> ? value * HIGH_BITS : (uint8)value * ONES};
}

/* ---- The ops ---- */

#define GA_OF_TWO(name)                                                                            \
    template <class T, int X, int Y>                                                               \
    GA_INLINE auto name(Four<T, X> x, Four<T, Y> y)

template <class Result, class T, int MOST>
GA_INLINE auto cast(Four<T, MOST> x) {
    if constexpr (is_same<Result, bool>) {
        return truth(x);
    } else {
        return Four<Result, (is_same<T, bool> ? 1 : MOST)>{number(x).bits};
    }
}

template <class T, int X, int Y>
GA_INLINE auto where(Four<bool> mask, Four<T, X> x, Four<T, Y> y) {
    const uint32 bytes = ptx::spread_high_bits(mask.bits);
    return Four<T, larger(X, Y)>{(x.bits & bytes) | (y.bits & ~bytes)};
}

template <class T, int MOST>
GA_INLINE Four<T> invert(Four<T, MOST> x) {
    return {~x.bits};
}

template <class T, int MOST>
GA_INLINE Four<bool> logical_not(Four<T, MOST> x) {
    return invert(truth(x));
}

GA_INLINE constexpr int all_bits_to(int most) {
    return most <= 1 ? most : most < 0x80 ? 0x7f : 0xff;
}

GA_OF_TWO(bitwise_and) {
    return Four<T, smaller(X, Y)>{x.bits & y.bits};
}

GA_OF_TWO(bitwise_or) {
    return Four<T, all_bits_to(larger(X, Y))>{x.bits | y.bits};
}

GA_OF_TWO(bitwise_xor) {
    return Four<T, all_bits_to(larger(X, Y))>{x.bits ^ y.bits};
}

GA_OF_TWO(logical_and) {
    return bitwise_and(truth(x), truth(y));
}

GA_OF_TWO(logical_or) {
    return bitwise_or(truth(x), truth(y));
}

GA_OF_TWO(logical_xor) {
    return bitwise_xor(truth(x), truth(y));
}

GA_OF_TWO(add) {
    if constexpr (is_same<T, bool>) {
        return bitwise_or(x, y);
    } else if constexpr (X + Y <= 0xff) {
        return Four<T, X + Y>{x.bits + y.bits};
    } else {
        return Four<T>{((x.bits & LOW_BITS) + (y.bits & LOW_BITS)) ^
                       ((x.bits ^ y.bits) & HIGH_BITS)};
    }
}

GA_OF_TWO(subtract) {
    return Four<T>{((x.bits | HIGH_BITS) - (y.bits & LOW_BITS)) ^ (~(x.bits ^ y.bits) & HIGH_BITS)};
}

GA_OF_TWO(multiply) {
    if constexpr (is_same<T, bool>) {
        return bitwise_and(x, y);
    } else if constexpr (smaller(X, Y) <= 1) {
        return Four<T, larger(X, Y)>{X <= 1 ? x.bits * 0xff & y.bits : y.bits * 0xff & x.bits};
    } else {
        uint32 bits = 0;
        GA_UNROLL
        for (int shift = 0; shift < 32; shift += 8) {
            bits |= (x.bits >> shift) * (y.bits & 0xffU << shift) & 0xffU << shift;
        }
        return Four<T>{bits};
    }
}

GA_OF_TWO(not_equal) {
    return truth(bitwise_xor(x, y));
}

GA_OF_TWO(equal) {
    return invert(not_equal(x, y));
}

/* Where the high bits differ they decide; elsewhere the borrow from the low ones does. */
GA_OF_TWO(greater_equal) {
    const uint32 by_low_bits = (x.bits | HIGH_BITS) - (y.bits & LOW_BITS);
    const uint32 differ = x.bits ^ y.bits;
    const uint32 by_high_bit = is_signed_integer<T> ? y.bits : x.bits;
    return Four<bool>{
        ((differ & by_high_bit) | (~differ & (is_same<T, bool> ? ~0U : by_low_bits)))};
}

GA_OF_TWO(less_equal) {
    return greater_equal(y, x);
}

GA_OF_TWO(less) {
    return invert(greater_equal(x, y));
}

GA_OF_TWO(greater) {
    return less(y, x);
}

GA_OF_TWO(maximum) {
    return where(greater_equal(x, y), x, y);
}

GA_OF_TWO(minimum) {
    return where(greater_equal(x, y), y, x);
}

#undef GA_OF_TWO

} // namespace ga::words

#endif
