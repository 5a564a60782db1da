/* The recursions that turn samples into the coefficients of a B-spline. Every rounding is
 * SciPy's, since an integer result that lies halfway between two levels depends on the last bit. */
#ifndef GA_KERNELS_PREFILTER_CUH
#define GA_KERNELS_PREFILTER_CUH

#include "borders.cuh"
#include "template_call.h"

namespace ga::prefilter {

using namespace borders;

constexpr int REACH = 896; /* this power of every pole underflows to zero */

/* A line in the direction of travel. */
struct Line {
    const float64 *start;
    int64 step;
    int64 length;
    float64 gain;

    GA_INLINE float64 operator[](int64 i) const {
        return start[i * step] * gain;
    }
};

/* One more mode: REFLECT as SciPy had it before 1.18, with a slip that shows on short lines. */
constexpr int OLD_REFLECT = -1;

struct Series {
    float64 sum;
    float64 power; /* of the pole, for the next term */
};

/* `first` plus term(i) * pole^i, for i from 1 up to `end`. */
template <class Term>
GA_INLINE Series series(float64 first, float64 pole, int64 end, Term term) {
    Series found = {first, pole};
    GA_UNROLL_BY(8)
    for (int64 i = 1; i < end; i++) {
        found.sum += found.power * term(i);
        found.power *= pole;
    }
    return found;
}

/* The first result, which stands for all that the mode puts before the line. `echo` is the power
 * of the pole for a journey to the other end. Elements past `horizon` add nothing. */
template <bool BACKWARD>
GA_INLINE float64 opening(Line line, int mode, float64 pole, float64 echo, int64 horizon) {
    const int64 last = line.length - 1;
    if (mode == WRAP) {
        const Series turn = series(line[0], pole, min(line.length, horizon),
                                   [&](int64 i) { return line[line.length - i]; });
        return BACKWARD ? turn.sum * (pole / (turn.power - 1)) : turn.sum / (1 - turn.power);
    }
    if constexpr (BACKWARD) {
        return mode == MIRROR ? (pole * line[1] + line[0]) * pole / (pole * pole - 1)
                              : line[0] * (pole / (pole - 1));
    } else {
        const Series trip = series(line[0] + echo * line[last], pole, min(last, horizon),
                                   [&](int64 i) { return line[i] + echo * line[last - i]; });
        if (mode == MIRROR) {
            return trip.sum / (1 - echo * echo);
        }
        const bool is_old = mode == OLD_REFLECT;
        const float64 sum =
            trip.sum + trip.power * (line[last] + echo * (is_old ? trip.sum : line[0]));
        const float64 divisor = 1 - echo * echo;
        return (is_old ? sum * (pole / divisor) : sum * pole / divisor) + line[0];
    }
}

/* Carries `state` from element `i` up to `end`, and stores it from `kept` on, which is not within a
 * batch. Threads are few, so each has a batch of loads under way. Smaller ones take the rest. */
template <bool BACKWARD, int BATCH = 32>
GA_INLINE void sweep(Line line, float64 *results, float64 pole, float64 state, int64 i, int64 kept,
                     int64 end) {
    GA_ROLLED
    for (; i + BATCH <= end; i += BATCH) {
        float64 batch[BATCH];
        const float64 *source = line.start + i * line.step;
        GA_UNROLL
        for (int k = 0; k < BATCH; k++, source += line.step) {
            batch[k] = *source;
        }
        GA_UNROLL
        for (int k = 0; k < BATCH; k++) {
            state = BACKWARD ? pole * (state - batch[k]) : batch[k] * line.gain + pole * state;
            batch[k] = state;
        }
        if (i >= kept) {
            float64 *result = results + i * line.step;
            GA_UNROLL
            for (int k = 0; k < BATCH; k++, result += line.step) {
                *result = batch[k];
            }
        }
    }
    if constexpr (BATCH > 1) {
        sweep<BACKWARD, (BATCH > 4 ? 4 : 1)>(line, results, pole, state, i, kept, end);
    }
}

/* One pole in one direction, along the middle of three axes. A thread has a chunk of a line, which
 * is at least REACH long, and runs up to it from where nothing earlier matters.
 * Arrays: the lines, of at least two elements; each one's largest magnitude; the results.
 * Numbers: as named below, and then the pole, the gain and the echo. */
template <class T, int THREADS, bool BACKWARD>
GA_INLINE void recur(const ga_template_call &call) {
    const auto [lines, length, inner, chunk, mode] = leading_numbers<5>(call);
    const float64 pole = __longlong_as_double(call.numbers[5]);
    const int64 thread = (int64)blockIdx.x * THREADS + threadIdx.x;
    const int64 number = thread % lines;
    const int64 first = thread / lines * chunk;
    const float64 peak = ((const float64 *)call.arrays[1])[number];
    /* An infinity never fades, so one thread takes its whole line. NaN just fills it. */
    const bool is_whole = peak > 1e300;
    if (first >= (is_whole ? 1 : length)) {
        return;
    }
    const int64 origin = (number / inner * length + (BACKWARD ? length - 1 : 0)) * inner;
    const Line line = {(const float64 *)call.arrays[0] + origin + number % inner,
                       BACKWARD ? -inner : inner, length, __longlong_as_double(call.numbers[6])};
    float64 *results = (float64 *)call.arrays[2] + origin + number % inner;
    float64 state = peak - peak;
    if (first == 0) {
        const float64 echo = __longlong_as_double(call.numbers[7]);
        state = peak != peak
                    ? peak
                    : opening<BACKWARD>(line, (int)mode, pole, echo, is_whole ? length : REACH);
        results[0] = state;
    }
    sweep<BACKWARD>(line, results, pole, state, first == 0 ? 1 : first - REACH, first,
                    is_whole ? length : min(first + chunk, length));
}

} // namespace ga::prefilter

#endif
