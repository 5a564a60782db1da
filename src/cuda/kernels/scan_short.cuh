/* What both scan kernels share, and the one that gives each column to a thread.
 *
 * They see memory as a dense matrix, and scan down its columns. A fold begins anew every `length`
 * rows, and wherever `starts` is true. The generated struct Kernel names the types and the op. */
#ifndef GA_KERNELS_SCAN_SHORT_CUH
#define GA_KERNELS_SCAN_SHORT_CUH

#include "access.cuh"

namespace ga {

/* How a fold keeps its running value. That of float16 is a float32. */
template <class Kernel, bool IS_SCALED = Kernel::MULTIPLIES &&is_float<typename Kernel::Result>>
struct Fold {
    using Result = typename Kernel::Result;
    using State = decltype(op::widen(Result{}));

    static GA_INLINE State begin(Result element) {
        return op::widen(element);
    }

    static GA_INLINE State combine(State first, State second) {
        return Kernel::apply(first, second);
    }

    static GA_INLINE Result finish(State state) {
        return cast<Result>(state);
    }
};

/* A real product keeps its exponent apart. Otherwise a stretch of factors could overflow by itself
 * although the running product does not, and after a zero that would give NaN. */
template <class Kernel>
struct Fold<Kernel, true> {
    using Result = typename Kernel::Result;
    using Real = decltype(op::widen(Result{}));
    static constexpr int32 EXPONENT_LIMIT = 1 << 29;

    /* With padding, copies of it would pass through local memory. */
#pragma pack(push, 4)
    struct State {
        Real fraction;
        int32 exponent;
    };
#pragma pack(pop)

    static GA_INLINE State begin(Result element) {
        int32 exponent = 0;
        const Real fraction = ::frexp(op::widen(element), &exponent);
        return {fraction, exponent};
    }

    static GA_INLINE State combine(State first, State second) {
        const Real product = first.fraction * second.fraction;
        const bool is_small = ::fabs(product) < Real(0.5);
        const int32 exponent = first.exponent + second.exponent - is_small;
        return {is_small ? 2 * product : product,
                ::max(-EXPONENT_LIMIT, ::min(exponent, EXPONENT_LIMIT))};
    }

    static GA_INLINE Result finish(State state) {
        return cast<Result>(::ldexp(state.fraction, state.exponent));
    }
};

/* Each thread walks down one fold of WIDTH neighbouring columns, loading ITEMS rows at a time. */
template <class Kernel>
GA_INLINE void scan_columns(const ga_scan_parameter &shape) {
    constexpr int WIDTH = Kernel::WIDTH;
    using Result = typename Kernel::Result;
    using Source = typename Kernel::Source;
    using Loaded = Packet<Stored<Source>, WIDTH>;
    using Steps = Fold<Kernel>;
    const auto *source = (const Stored<Source> *)shape.source;
    const bool *starts = (const bool *)shape.starts;

    const int64 fold = ((int64)blockIdx.x * GA_BLOCK_THREADS + threadIdx.x) * WIDTH;
    if (fold >= shape.folds) {
        return;
    }
    const int64 column = fold % shape.columns;
    int64 offset = (fold - column) * shape.length + column;
    typename Steps::State states[WIDTH] = {};
    GA_ROLLED
    for (int64 row = 0; row < shape.length; row += Kernel::ITEMS) {
        const int count = (int)::min(shape.length - row, (int64)Kernel::ITEMS);
        Loaded loaded[Kernel::ITEMS];
        GA_UNROLL
        for (int item = 0; item < Kernel::ITEMS; item++) {
            if (item < count) {
                loaded[item] = *(const Loaded *)(source + offset + item * shape.columns);
            }
        }
        GA_UNROLL
        for (int item = 0; item < Kernel::ITEMS; item++) {
            if (item >= count) {
                break;
            }
            Packet<Result, WIDTH> results;
            GA_UNROLL
            for (int lane = 0; lane < WIDTH; lane++) {
                const auto next = Steps::begin(cast<Result, Source>(loaded[item].lane[lane]));
                const bool begins = row + item == 0 || (Kernel::SEGMENTED && starts[offset + lane]);
                states[lane] = begins ? next : Steps::combine(states[lane], next);
                results.lane[lane] = Steps::finish(states[lane]);
            }
            *(Packet<Result, WIDTH> *)((Result *)shape.result + offset) = results;
            offset += shape.columns;
        }
    }
}

} // namespace ga

#endif
