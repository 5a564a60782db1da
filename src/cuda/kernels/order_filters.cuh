/* The least, the greatest or any rank of the elements under a footprint, given as offsets. */
#ifndef GA_KERNELS_ORDER_FILTERS_CUH
#define GA_KERNELS_ORDER_FILTERS_CUH

#include "stencils.cuh"

namespace ga::order_filters {

using namespace stencils;

/* Each element has a bank of shared memory to itself. */
template <class T>
struct Widening {
    using Work = typename Nth<sizeof(T) < 4, T, int32>::Type;

    GA_INLINE Work admit(T value) const {
        return value;
    }

    GA_INLINE Work admit_constant(float64 value) const {
        return cast<T>(value);
    }
};

/* As in SciPy, the first height is added in float64, and the others in T, where they may wrap. */
template <class T, int RUN, bool GREATEST, bool HAS_HEIGHTS>
struct Extreme : Widening<T> {
    using Work = typename Widening<T>::Work;
    using Best = typename Nth<HAS_HEIGHTS, Work, float64>::Type;

    const float64 *heights;
    int count;

    static GA_INLINE T raised(Work value, T height) {
        if constexpr (is_float<T>) {
            return value + height;
        } else {
            return T(uint64(value) + uint64(height));
        }
    }

    template <class Emit>
    GA_INLINE void run(const Window<Work> &window, Emit emit) const {
        Best best[RUN];
        GA_UNROLL
        for (int i = 0; i < RUN; i++) {
            best[i] = Best(window.at(i, (int)window.offsets[0]));
            if constexpr (HAS_HEIGHTS) {
                best[i] += heights[0];
            }
        }
        GA_UNROLL_BY(2)
        for (int tap = 1; tap < count; tap++) {
            const int offset = (int)window.offsets[tap];
            GA_UNROLL
            for (int i = 0; i < RUN; i++) {
                const Work element = window.at(i, offset);
                const Best value =
                    HAS_HEIGHTS ? Best(raised(element, cast<T>(heights[tap]))) : Best(element);
                best[i] = (GREATEST ? value > best[i] : value < best[i]) ? value : best[i];
            }
        }
        GA_UNROLL
        for (int i = 0; i < RUN; i++) {
            emit(i, best[i]);
        }
    }
};

/* Numbers: the count of offsets. */
template <class T, int THREADS, int OUT, int RUN, int SPILLS, bool GREATEST, bool HAS_HEIGHTS>
GA_INLINE void extremes(const ga_template_call &call) {
    const Extreme<T, RUN, GREATEST, HAS_HEIGHTS> filter = {
        {}, (const float64 *)call.arrays[2], (int)numbers_of(call).own[0]};
    slide<T, THREADS, OUT, SPILLS>(call, filter);
}

/* Unsigned keys in the order of the elements. NaN comes last. */
template <class T>
struct Keyed {
    using Work = typename Nth<sizeof(T) == 8, uint32, uint64>::Type;

    static constexpr Work SIGN = Work(1) << (8 * sizeof(Work) - 1);

    union Bits {
        T value;
        Work word;
    };

    GA_INLINE Work admit(T value) const {
        if constexpr (is_float<T>) {
            const Work word = Bits{value}.word;
            return value != value ? ~Work(0) : word & SIGN ? ~word : word | SIGN;
        } else {
            return Work(value) ^ (is_signed_integer<T> ? SIGN : 0);
        }
    }

    GA_INLINE Work admit_constant(float64 value) const {
        return admit(cast<T>(value));
    }

    static GA_INLINE T element_of(Work key) {
        if constexpr (is_float<T>) {
            Bits bits;
            bits.word = key & SIGN ? key ^ SIGN : ~key;
            return bits.value;
        } else {
            return T(key ^ (is_signed_integer<T> ? SIGN : 0));
        }
    }
};

/* Merges sorted blocks of HALF keys in pairs, and so on up, by a network of exchanges. */
template <int HALF, int GAP, class Key, int COUNT>
GA_INLINE void sort_by_network(Key (&keys)[COUNT]) {
    GA_UNROLL
    for (int i = GAP % HALF; i < COUNT - GAP; i++) {
        if ((i - GAP % HALF) / GAP % 2 == 0 && i / (2 * HALF) == (i + GAP) / (2 * HALF)) {
            const Key least = min(keys[i], keys[i + GAP]);
            keys[i + GAP] = max(keys[i], keys[i + GAP]);
            keys[i] = least;
        }
    }
    if constexpr (GAP > 1) {
        sort_by_network<HALF, GAP / 2>(keys);
    } else if constexpr (2 * HALF < COUNT) {
        sort_by_network<2 * HALF, 2 * HALF>(keys);
    }
}

/* Up to SORTED keys are sorted in registers. With SORTED 0, any number are searched. */
template <class T, int RUN, int SORTED>
struct Rank : Keyed<T> {
    using Work = typename Keyed<T>::Work;

    int count, rank;

    GA_INLINE Work by_sorting(const Work *first, const int64 *offsets) const {
        Work keys[SORTED];
        GA_UNROLL
        for (int tap = 0; tap < SORTED; tap++) {
            keys[tap] = tap < count ? first[(int)offsets[tap]] : ~Work(0);
        }
        sort_by_network<1, 1>(keys);
        Work found = keys[0];
        GA_UNROLL
        for (int tap = 1; tap < SORTED; tap++) {
            found = tap <= rank ? keys[tap] : found;
        }
        return found;
    }

    /* Each pass halves the range that holds the answer, and shrinks it to the nearest key. */
    GA_INLINE Work by_bisection(const Work *first, const int64 *offsets) const {
        Work low = ~Work(0), high = 0;
        GA_UNROLL_BY(4)
        for (int tap = 0; tap < count; tap++) {
            const Work key = first[(int)offsets[tap]];
            low = min(low, key);
            high = max(high, key);
        }
        while (low < high) {
            const Work middle = low + (high - low) / 2;
            Work below = low, above = high;
            int lesser = 0;
            GA_UNROLL_BY(8)
            for (int tap = 0; tap < count; tap++) {
                const Work key = first[(int)offsets[tap]];
                if (key <= middle) {
                    lesser++;
                    below = max(below, key);
                } else {
                    above = min(above, key);
                }
            }
            high = lesser > rank ? below : high;
            low = lesser > rank ? low : above;
        }
        return low;
    }

    template <class Emit>
    GA_INLINE void run(const Window<Work> &window, Emit emit) const {
        GA_ROLLED
        for (int i = 0; i < RUN; i++) {
            const Work *first = window.first + i * window.step;
            if constexpr (SORTED > 0) {
                emit(i, this->element_of(by_sorting(first, window.offsets)));
            } else {
                emit(i, this->element_of(by_bisection(first, window.offsets)));
            }
        }
    }
};

/* Numbers: the count of offsets; the rank. */
template <class T, int THREADS, int OUT, int RUN, int SPILLS, int SORTED>
GA_INLINE void ranks(const ga_template_call &call) {
    const int64 *own = numbers_of(call).own;
    slide<T, THREADS, OUT, SPILLS>(call, Rank<T, RUN, SORTED>{{}, (int)own[0], (int)own[1]});
}

} // namespace ga::order_filters

#endif
