/* One axis of a distance transform. Each element of a column is a site with a height, and each
 * position wants the site that costs it least, or the first of those that tie.
 *
 * Of two neighbouring groups of sites, the first wins up to some position and the second beyond it.
 * A binary tree over the column keeps that position, the split, for each node: in the row of the
 * second group's first site. A node of height h takes h * h steps, so the whole tree linear work.
 *
 * Arrays: the heights, a matrix; the splits, of the same shape.
 * Numbers: how many rows and columns there are; the spacing of the rows. */
#ifndef GA_KERNELS_ENVELOPES_CUH
#define GA_KERNELS_ENVELOPES_CUH

#include "template_call.h"
#include "types.cuh"

namespace ga::envelopes {

enum Metric {
    SQUARED,
    TAXICAB,
    CHESSBOARD
};

/* The sites from `first` on, as far as the column has them. */
struct Node {
    int first;
    int span; /* a power of two */
};

template <int METRIC>
struct Column {
    const float64 *heights;
    int *splits;
    int rows;
    uint32 stride;
    float64 spacing;
    uint32 number;
    uint32 task; /* which of the column's threads this is */

    GA_INLINE Column(const ga_template_call &call) {
        const uint32 thread = blockIdx.x * blockDim.x + threadIdx.x;
        rows = (int)call.numbers[0];
        stride = (uint32)call.numbers[1];
        spacing = __longlong_as_double(call.numbers[2]);
        task = thread / stride;
        number = thread % stride;
        heights = (const float64 *)call.arrays[0];
        splits = (int *)call.arrays[1];
    }

    GA_INLINE uint32 at(int row) const {
        return (uint32)row * stride + number;
    }

    GA_INLINE float64 cost(int site, int position) const {
        const float64 height = heights[at(site)];
        const float64 gap = (float64)(site - position) * spacing;
        if constexpr (METRIC == SQUARED) {
            return height + gap * gap;
        }
        return METRIC == TAXICAB ? height + fabs(gap) : fmax(height, fabs(gap));
    }

    GA_INLINE int split_of(Node node) const {
        const int middle = node.first + node.span / 2;
        return middle < rows ? splits[at(middle)] : rows;
    }

    GA_INLINE int winner(Node node, int position) const {
        GA_ROLLED
        for (; node.span > 1; node.span /= 2) {
            node.first += position > split_of(node) ? node.span / 2 : 0;
        }
        return node.first;
    }

    /* Descends while one child wins all positions after `low` up to `high`. It returns the split
     * at which it stops, which lies between those two, or -1 at a leaf. */
    GA_INLINE int narrow(Node &node, int low, int high) const {
        GA_ROLLED
        for (; node.span > 1; node.span /= 2) {
            const int split = split_of(node);
            if (low < split && split < high) {
                return split;
            }
            node.first += split <= low ? node.span / 2 : 0;
        }
        return -1;
    }

    /* The position nearest to where two parabolas cross. Two of infinite height give `high`. */
    GA_INLINE int crossing(int one, int other, int low, int high) const {
        const float64 rise = heights[at(other)] - heights[at(one)];
        const float64 shift = rise / (spacing * spacing * (float64)(other - one));
        const float64 place = 0.5 * (shift + (float64)(one + other + 1));
        return (int)fmax(fmin(place, (float64)high), (float64)(low + 1));
    }

    /* The last position at which the left node wins, or -1. */
    GA_INLINE int split_between(Node left, Node right) const {
        int low = -1;
        int high = rows - 1;
        GA_ROLLED
        while (low < high) {
            int probe = max(narrow(left, low, high), narrow(right, low, high));
            const bool is_final = METRIC == SQUARED && probe < 0;
            if (probe < 0) {
                probe = is_final ? crossing(left.first, right.first, low, high)
                                 : low + (high - low + 1) / 2;
            }
            const bool wins = cost(winner(left, probe), probe) <= cost(winner(right, probe), probe);
            if (is_final) {
                return wins ? probe : probe - 1;
            }
            low = wins ? probe : low;
            high = wins ? high : probe - 1;
        }
        return low;
    }
};

/* One level of the trees, a node to a thread. Further numbers: a child's span; a column's nodes. */
template <class T, int THREADS, int METRIC>
GA_INLINE void grow(const ga_template_call &call) {
    const Column<METRIC> column(call);
    const int span = (int)call.numbers[3];
    if (column.task < call.numbers[4]) {
        const int middle = (2 * (int)column.task + 1) * span;
        column.splits[column.at(middle)] =
            column.split_between({middle - span, span}, {middle, span});
    }
}

/* Further arrays: the least costs; the sites that have them.
 * Further numbers: the root's span; how many rows a thread takes; whether to store the sites. */
template <class T, int THREADS, int METRIC>
GA_INLINE void look_up(const ga_template_call &call) {
    const Column<METRIC> column(call);
    const int64 begin = column.task * call.numbers[4];
    const int end = (int)min(begin + call.numbers[4], (int64)column.rows);
    GA_ROLLED
    for (int row = (int)min(begin, (int64)end); row < end; row++) {
        const bool is_own = column.heights[column.at(row)] == 0;
        const int site = is_own ? row : column.winner({0, (int)call.numbers[3]}, row);
        ((float64 *)call.arrays[2])[column.at(row)] = column.cost(site, row);
        if (call.numbers[5]) {
            ((int *)call.arrays[3])[column.at(row)] = site;
        }
    }
}

} // namespace ga::envelopes

#endif
