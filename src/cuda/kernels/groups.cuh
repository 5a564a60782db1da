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

/* A group of small elements at any address, moved mostly as whole words, and with no byte beyond
 * it touched. The bytes before the first whole word and after the last make up one more. */
template <class T, int W>
struct Straddling {
    static constexpr int WORDS = W * sizeof(T) / 4;
    static constexpr int EACH = 4 / sizeof(T);
    static constexpr bool IS_WORTHWHILE = sizeof(T) < 4 && WORDS >= 2;

    template <int COUNT>
    union Bytes {
        uint32 word[COUNT];
        Lanes<T, COUNT * EACH> values;
    };

    T *first;

    GA_INLINE int head_bytes() const {
        return (int)(-(uint64)first % 4);
    }

    GA_INLINE uint32 head_mask() const {
        return (1U << 8 * head_bytes()) - 1;
    }

    GA_INLINE uint32 &whole_word(int word) const {
        return ((uint32 *)((char *)first + head_bytes()))[word];
    }

    GA_INLINE T &end_element(int element) const {
        return first[element * (int)sizeof(T) < head_bytes() ? element : W - EACH + element];
    }

    /* As parts of the aligned packets that it lies in. */
    GA_INLINE Lanes<T, W> load() const {
        const uint32 skipped = (uint32)(uint64)first % (4 * WORDS);
        const auto *packets = (const Packet<uint32, WORDS> *)((const char *)first - skipped);
        const Packet<uint32, WORDS> both[] = {packets[0], packets[skipped != 0]};
        uint32 words[2 * WORDS];
        GA_UNROLL
        for (int word = 0; word < 2 * WORDS; word++) {
            words[word] = both[word / WORDS].lane[word % WORDS];
        }
        GA_UNROLL
        for (int step = WORDS / 2; step >= 1; step /= 2) {
            GA_UNROLL
            for (int word = 0; word < WORDS + step; word++) {
                words[word] = skipped & 4 * step ? words[word + step] : words[word];
            }
        }
        Bytes<WORDS> group = {};
        GA_UNROLL
        for (int word = 0; word < WORDS; word++) {
            group.word[word] = __funnelshift_r(words[word], words[word + 1], 8 * (skipped % 4));
        }
        return group.values;
    }

    GA_INLINE void store(const Lanes<T, W> &values) const {
        Bytes<WORDS> group = {};
        group.values = values;
        GA_UNROLL
        for (int word = 0; word < WORDS - 1; word++) {
            const uint64 pair = (uint64)group.word[word + 1] << 32 | group.word[word];
            whole_word(word) = (uint32)(pair >> 8 * head_bytes());
        }
        const Bytes<1> ends = {
            {(group.word[0] & head_mask()) | (group.word[WORDS - 1] & ~head_mask())}};
        GA_UNROLL
        for (int element = 0; element < EACH; element++) {
            end_element(element) = ends.values.lane[element];
        }
    }
};

} // namespace ga

#endif
