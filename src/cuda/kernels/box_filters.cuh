/* The mean, the least or the greatest of each window along one axis. */
#ifndef GA_KERNELS_BOX_FILTERS_CUH
#define GA_KERNELS_BOX_FILTERS_CUH

#include "order_filters.cuh"

namespace ga::box_filters {

using namespace stencils;

/* The windows of a run share all but their ends, which are folded once each, from the inside. */
template <int RUN, class Work, class Join, class Emit>
GA_INLINE void fold_windows(const Window<Work> &window, int count, Join join, Emit emit) {
    Work folds[RUN];
    if (count < RUN) {
        GA_UNROLL
        for (int i = 0; i < RUN; i++) {
            folds[i] = window.at(i);
        }
        GA_ROLLED
        for (int tap = 1; tap < count; tap++) {
            GA_UNROLL
            for (int i = 0; i < RUN; i++) {
                folds[i] = join(folds[i], window.at(tap + i));
            }
        }
    } else {
        folds[RUN - 1] = window.at(RUN - 1);
        GA_UNROLL_BY(4)
        for (int tap = RUN; tap < count; tap++) {
            folds[RUN - 1] = join(folds[RUN - 1], window.at(tap));
        }
        GA_UNROLL
        for (int i = RUN - 2; i >= 0; i--) {
            folds[i] = join(folds[i + 1], window.at(i));
        }
        Work tail = window.at(count);
        GA_UNROLL
        for (int i = 1; i < RUN; i++) {
            tail = i == 1 ? tail : join(tail, window.at(count + i - 1));
            folds[i] = join(folds[i], tail);
        }
    }
    GA_UNROLL
    for (int i = 0; i < RUN; i++) {
        emit(i, folds[i]);
    }
}

template <class T, int RUN, bool GREATEST>
struct Extreme : order_filters::Widening<T> {
    using Work = typename order_filters::Widening<T>::Work;

    int count;

    template <class Emit>
    GA_INLINE void run(const Window<Work> &window, Emit emit) const {
        const auto join = [](Work a, Work b) {
            if constexpr (is_float<Work>) {
                return GREATEST ? fmax(a, b) : fmin(a, b);
            } else {
                return GREATEST ? max(a, b) : min(a, b);
            }
        };
        fold_windows<RUN>(window, count, join, emit);
    }
};

/* Numbers: the window's length. */
template <class T, int THREADS, int OUT, int RUN, int SPILLS, bool GREATEST>
GA_INLINE void extremes(const ga_template_call &call) {
    const Extreme<T, RUN, GREATEST> filter = {{}, (int)numbers_of(call).own[0]};
    slide<T, THREADS, OUT, SPILLS>(call, filter);
}

/* SciPy keeps a running sum along each line. That shows in two cases, which raise the flag: a sum
 * that is not finite spoils the rest of its line, and a rounded one may truncate otherwise. */
template <int RUN, bool TRUNCATES>
struct Mean {
    using Work = float64;

    int count;
    float64 inverse;
    float64 limit; /* of the elements that leave no doubt */
    uint8 *flag;

    template <class T>
    GA_INLINE Work admit(T element) const {
        const Work value = Work(element);
        if constexpr (is_float<T> || sizeof(T) >= 4) {
            if (!(fabs(value) < limit) || (TRUNCATES && is_float<T> && value != trunc(value))) {
                *flag = 1;
            }
        }
        return value;
    }

    GA_INLINE Work admit_constant(float64 value) const {
        return admit(value);
    }

    template <class Emit>
    GA_INLINE void run(const Window<Work> &window, Emit emit) const {
        const auto add = [](Work a, Work b) { return a + b; };
        /* With the nearest inverse, one correction rounds a quotient as division does. */
        fold_windows<RUN>(window, count, add, [&](int i, Work sum) {
            const Work guess = sum * inverse;
            emit(i, fma(fma(-guess, Work(count), sum), inverse, guess));
        });
    }
};

/* A further output: the flag. Numbers: the window's length; the limit and 1 / length, as floats. */
template <class T, int THREADS, int OUT, int RUN, int SPILLS>
GA_INLINE void means(const ga_template_call &call) {
    const int64 *own = numbers_of(call).own;
    const Mean<RUN, !is_float<Output<OUT>>> filter = {
        (int)own[0], *(const float64 *)&own[2], *(const float64 *)&own[1], (uint8 *)call.arrays[4]};
    slide<T, THREADS, OUT, SPILLS>(call, filter);
}

/* If the flag is up, makes the means again from running sums, with a thread for each line.
 * Arrays: the input; the flag; the output.
 * Numbers: the lines, their length and stride; the window's length, and how much of it precedes
 * its result; the mode; the constant, as a float. */
template <class T, int THREADS, int OUT>
GA_INLINE void running_means(const ga_template_call &call) {
    if (*(const uint8 *)call.arrays[1] == 0) {
        return;
    }
    const int64 *own = call.numbers;
    const int64 lines = own[0], length = own[1], stride = own[2], count = own[3], before = own[4];
    GA_ROLLED
    for (int64 line = blockIdx.x * THREADS + threadIdx.x; line < lines;
         line += gridDim.x * THREADS) {
        const int64 start = line / stride * stride * length + line % stride;
        const auto element = [&](int64 place) {
            const int64 index = borders::extended(place - before, length, (int)own[5]);
            return index < 0 ? *(const float64 *)&own[6]
                             : float64(((const T *)call.arrays[0])[start + index * stride]);
        };
        float64 sum = 0;
        GA_ROLLED
        for (int64 i = 1 - count; i < length; i++) {
            sum += element(i + count - 1) - (i > 0 ? element(i - 1) : 0);
            if (i >= 0) {
                ((Output<OUT> *)call.arrays[2])[start + i * stride] =
                    stored<Output<OUT>>(sum / count);
            }
        }
    }
}

} // namespace ga::box_filters

#endif
