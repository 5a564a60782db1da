/* Groups of neighbouring elements, in registers and in memory. */
#ifndef GA_KERNELS_GROUPS_CUH
#define GA_KERNELS_GROUPS_CUH

#include "types.cuh"

namespace ga {

/* The values of W neighbours on the vector axis. */
template <class T, int W>
struct Lanes {
    T lane[W];
};

/* The same, as one instruction moves them. */
template <class T, int W>
struct alignas(W * sizeof(T)) Packet {
    T lane[W];
};

template <class T, int W>
constexpr bool straddles = sizeof(T) < 4 && W * sizeof(T) >= 8;

/* A group of small elements at any address, moved mostly as words or packets. */
template <class T, int W>
struct Straddling {
    static constexpr int WORDS = W * sizeof(T) / 4;
    static constexpr int EACH = 4 / sizeof(T);

    using Words = Packet<uint32, WORDS>;

    union Group {
        Words words;
        Lanes<T, W> values;
    };

    T *first;

    static GA_INLINE Group group_of(const Lanes<T, W> &values) {
        Group group = {};
        group.values = values;
        return group;
    }

    /* What follows the first so many bytes of two packets. */
    static GA_INLINE Words cut(const Words &low, const Words &high, uint32 skipped) {
        uint32 words[2 * WORDS];
        GA_UNROLL
        for (int word = 0; word < WORDS; word++) {
            words[word] = low.lane[word];
            words[WORDS + word] = high.lane[word];
        }
        GA_UNROLL
        for (int step = WORDS / 2; step >= 1; step /= 2) {
            GA_UNROLL
            for (int word = 0; word < WORDS + step; word++) {
                words[word] = skipped & 4 * step ? words[word + step] : words[word];
            }
        }
        Words rest;
        GA_UNROLL
        for (int word = 0; word < WORDS; word++) {
            rest.lane[word] = __funnelshift_r(words[word], words[word + 1], 8 * (skipped % 4));
        }
        return rest;
    }

    /* As parts of the aligned packets that it lies in. */
    GA_INLINE Lanes<T, W> load() const {
        const uint32 skipped = (uint32)(uint64)first % sizeof(Words);
        const Words *packets = (const Words *)((const char *)first - skipped);
        const Words both[] = {packets[0], packets[skipped != 0]};
        return Group{cut(both[0], both[1], skipped)}.values;
    }

    /* Writes the whole words, and the elements before and after them, if `wants` their place. */
    template <class Test>
    GA_INLINE void store_where(const Group &group, Test wants) const {
        const int head = (int)(-(uint64)first % 4);
        GA_UNROLL
        for (int word = 0; word < WORDS - 1; word++) {
            if (wants(head + 4 * word)) {
                *(uint32 *)((char *)first + head + 4 * word) =
                    __funnelshift_r(group.words.lane[word], group.words.lane[word + 1], 8 * head);
            }
        }
        GA_UNROLL
        for (int early = 0; early < EACH; early++) {
            const int late = W - EACH + early;
            const bool is_early = early * (int)sizeof(T) < head;
            if (wants((is_early ? early : late) * (int)sizeof(T))) {
                first[is_early ? early : late] =
                    is_early ? group.values.lane[early] : group.values.lane[late];
            }
        }
    }

    GA_INLINE void store(const Lanes<T, W> &values) const {
        store_where(group_of(values), [](int) { return true; });
    }

    /* For a whole warp, in which each COUNT threads have a run of groups. They trade bytes, so that
     * only the ends of a run are not whole packets. */
    template <int COUNT>
    GA_INLINE void store_in_runs(const Lanes<T, W> &values) const {
        const Group group = group_of(values);
        const int head = (int)(-(uint64)first % sizeof(Words));
        const int place = threadIdx.x % COUNT;
        Words next;
        GA_UNROLL
        for (int word = 0; word < WORDS; word++) {
            next.lane[word] = __shfl_down_sync(~0U, group.words.lane[word], 1);
        }
        if (place < COUNT - 1) {
            *(Words *)((char *)first + head) = cut(group.words, next, head);
        }
        store_where(group, [&](int byte) { return place == (byte < head ? 0 : COUNT - 1); });
    }
};

} // namespace ga

#endif
