/* Weighted sums of windows, in float64 and in SciPy's order, on which truncated results depend. */
#ifndef GA_KERNELS_LINEAR_FILTERS_CUH
#define GA_KERNELS_LINEAR_FILTERS_CUH

#include "stencils.cuh"

namespace ga::linear_filters {

using namespace stencils;

struct InFloat64 {
    using Work = float64;

    template <class T>
    GA_INLINE Work admit(T value) const {
        return Work(value);
    }

    GA_INLINE Work admit_constant(float64 value) const {
        return value;
    }
};

/* What a run's results have under one tap. Moving on by a tap takes one load. It is a ring of
 * registers, so `turn`, the count of moves modulo RUN, must be known to the compiler. */
template <int RUN, bool FORWARDS>
struct Ring {
    float64 held[RUN];
    const float64 *next;
    int step;

    GA_INLINE Ring(const float64 *first, int stride)
        : next(FORWARDS ? first : first + (RUN - 1) * stride), step(FORWARDS ? stride : -stride) {
        GA_UNROLL
        for (int i = 1; i < RUN; i++) {
            move(i);
        }
    }

    GA_INLINE void move(int turn) {
        held[turn] = *next;
        next += step;
    }

    GA_INLINE float64 of(int i, int turn) const {
        return held[(turn + 1 + (FORWARDS ? i : RUN - 1 - i)) % RUN];
    }
};

/* Calls `each(turn)` so many times. */
template <int RUN, class Each>
GA_INLINE void in_turns(int count, Each each) {
    GA_ROLLED
    for (; count > 0; count -= RUN) {
        GA_UNROLL
        for (int turn = 0; turn < RUN; turn++) {
            if (turn == count) {
                return;
            }
            each(turn);
        }
    }
}

template <int RUN, class Value, class Emit>
GA_INLINE void emit_all(const Value (&values)[RUN], Emit emit) {
    GA_UNROLL
    for (int i = 0; i < RUN; i++) {
        emit(i, values[i]);
    }
}

/* The offsets are those of the window's lines. Weights are float32 only where all products are
 * exact, so that fusing them into the sums changes nothing. */
template <int RUN, class Weight>
struct Dense : InFloat64 {
    const Weight *weights;
    int lines, count, direction;

    template <class Emit>
    GA_INLINE void run(const Window<Work> &window, Emit emit) const {
        float64 sums[RUN] = {};
        const uint32 last = lines * count - 1;
        uint32 tap = direction > 0 ? 0 : last;
        Weight next = weights[tap]; /* loaded a turn early, since a branch depends on it */
        GA_ROLLED
        for (int line = 0; line < lines; line++) {
            Ring<RUN, true> ring(window.first + (int)window.offsets[line], window.step);
            in_turns<RUN>(count, [&](int turn) {
                const Weight weight = next;
                tap += direction;
                next = weights[min(tap, last)];
                ring.move(turn);
                if (fabs(weight) > Weight(0x1p-52)) { /* SciPy skips the rest, NaN too */
                    GA_UNROLL
                    for (int i = 0; i < RUN; i++) {
                        const float64 value = ring.of(i, turn);
                        sums[i] = is_same<Weight, float32> ? fma(value, float64(weight), sums[i])
                                                           : sums[i] + value * weight;
                    }
                }
            });
        }
        emit_all(sums, emit);
    }
};

/* Numbers: the window's lines; their length; 1, or -1 to take the weights backwards. */
template <class T, int THREADS, int OUT, int RUN, int SPILLS, bool IS_EXACT>
GA_INLINE void correlate(const ga_template_call &call) {
    using Weight = typename Nth<IS_EXACT, float64, float32>::Type;
    const int64 *own = numbers_of(call).own;
    const Dense<RUN, Weight> filter = {
        {}, (const Weight *)call.arrays[2], (int)own[0], (int)own[1], (int)own[2]};
    slide<T, THREADS, OUT, SPILLS>(call, filter);
}

/* A sum starts with the last term. If the weights are symmetric or antisymmetric, it starts with
 * the middle one instead, and takes the others in PAIRS, from the outside in. */
template <int RUN, bool PAIRS>
struct Line : InFloat64 {
    const float64 *weights;
    int count;
    float64 sign;

    template <class Emit>
    GA_INLINE void run(const Window<Work> &window, Emit emit) const {
        const int start = PAIRS ? count / 2 : count - 1;
        float64 sums[RUN];
        GA_UNROLL
        for (int i = 0; i < RUN; i++) {
            sums[i] = window.at(start + i) * weights[start];
        }
        Ring<RUN, true> near(window.first, window.step);
        Ring<RUN, false> far(window.first + (count - 1) * window.step, window.step);
        const float64 *tap = weights;
        in_turns<RUN>(start, [&](int turn) {
            const float64 weight = *tap++;
            near.move(turn);
            far.move(turn);
            GA_UNROLL
            for (int i = 0; i < RUN; i++) {
                const float64 value = near.of(i, turn);
                sums[i] += (PAIRS ? fma(far.of(i, turn), sign, value) : value) * weight;
            }
        });
        emit_all(sums, emit);
    }
};

/* Numbers: the count of weights; the sign between those of a pair. */
template <class T, int THREADS, int OUT, int RUN, int SPILLS, bool PAIRS>
GA_INLINE void correlate_line(const ga_template_call &call) {
    const int64 *own = numbers_of(call).own;
    const Line<RUN, PAIRS> filter = {
        {}, (const float64 *)call.arrays[2], (int)own[0], float64((int)own[1])};
    slide<T, THREADS, OUT, SPILLS>(call, filter);
}

/* Sobel's or Prewitt's filter of a matrix of floats, in one pass: differences along AXIS, which
 * round as they would through float64, and then sums of three across it. A thread has RUN rows.
 * The matrix has at least so many, and under 2^30 elements. Arrays: the input; the output.
 * Numbers: the shape; the mode of each axis; the middle weight and the constant, as floats. */
template <class T, int THREADS, int RUN, int AXIS, bool HAS_CONSTANT>
GA_INLINE void edges(const ga_template_call &call) {
    const int height = (int)call.numbers[0], width = (int)call.numbers[1];
    const float64 middle = *(const float64 *)&call.numbers[4];
    const T constant = T(*(const float64 *)&call.numbers[5]);
    const uint32 across = (width + THREADS - 1) / THREADS;
    const int top = min(int(blockIdx.x / across * RUN), height - RUN); /* the last may overlap */
    const int x = blockIdx.x % across * THREADS + threadIdx.x;
    if (x >= width) {
        return;
    }
    const int above = borders::extended(top - 1, height, (int)call.numbers[2]);
    const int below = borders::extended(top + RUN, height, (int)call.numbers[2]);
    const int columns[3] = {borders::extended(x - 1, width, (int)call.numbers[3]), x,
                            borders::extended(x + 1, width, (int)call.numbers[3])};
    int rows[RUN + 2];
    T patch[RUN + 2][3];
    GA_UNROLL
    for (int i = 0; i < RUN + 2; i++) {
        rows[i] = i == 0 ? above : i <= RUN ? top + i - 1 : below;
        GA_UNROLL
        for (int j = 0; j < 3; j++) {
            const bool exists = !HAS_CONSTANT || (rows[i] | columns[j]) >= 0;
            const uint32 place = rows[i] * width + columns[j];
            patch[i][j] = exists ? ((const T *)call.arrays[0])[place] : constant;
        }
    }
    GA_UNROLL
    for (int i = 0; i < RUN; i++) {
        float64 slopes[3];
        GA_UNROLL
        for (int k = 0; k < 3; k++) {
            const T first = AXIS == 0 ? patch[i][k] : patch[i + k][0];
            const T last = AXIS == 0 ? patch[i + 2][k] : patch[i + k][2];
            const T between = AXIS == 0 ? patch[i + 1][k] : patch[i + k][1];
            const bool exists = !HAS_CONSTANT || (AXIS == 0 ? columns[k] : rows[i + k]) >= 0;
            slopes[k] = exists ? fma(between, T(0), -(first - last)) : constant;
        }
        ((T *)call.arrays[1])[uint32((top + i) * width + x)] =
            T(slopes[1] * middle + (slopes[0] + slopes[2]));
    }
}

} // namespace ga::linear_filters

#endif
