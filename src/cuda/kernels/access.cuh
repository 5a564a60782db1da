/* Positions in a kernel's loops, and reading and writing its operands there.
 *
 * A generated kernel is one struct, passed by value, that holds the numbers of a plan and has a
 * member function for each loop level. The schedules call those. */
#ifndef GA_KERNELS_ACCESS_CUH
#define GA_KERNELS_ACCESS_CUH

#include "groups.cuh"
#include "parameters.h"

namespace ga {

template <class IndexType, int DIMS, int AXIS>
struct Position {
    using Index = IndexType;
    static constexpr int VECTOR_AXIS = AXIS;
    Index on[DIMS];

    template <class Place, class Values>
    GA_INLINE void store_straddling(const Place &place, const Values &values) const {
        place.store(values);
    }
};

GA_INLINE int32 quotient(int32 number, const ga_extent &extent) {
    return (int32)((__umulhi((uint32)number, extent.multiplier) + (uint32)number) >> extent.shift);
}

GA_INLINE int64 quotient(int64 number, const ga_extent &extent) {
    return (int64)((uint64)number / (uint64)extent.groups);
}

/* Sets the axes from FIRST up to END to the start of their group of that number. */
template <int FIRST, int END, class Kernel>
GA_INLINE void locate(const Kernel &kernel, typename Kernel::Index group, typename Kernel::At &at) {
    using Index = typename Kernel::Index;
    GA_UNROLL
    for (int axis = END - 1; axis > FIRST; axis--) {
        const Index rest = quotient(group, kernel.extents[axis]);
        at.on[axis] = group - rest * (Index)kernel.extents[axis].groups;
        group = rest;
    }
    at.on[FIRST] = group;
    if (Kernel::At::VECTOR_AXIS == END - 1) {
        at.on[END - 1] *= Kernel::WIDTH;
    }
}

/* What the host has found out about an operand's elements along the vector axis. */
enum Spacing {
    STRIDED,
    REPEATED,
    ADJACENT,
    ALIGNED, /* adjacent, and each group starts on a multiple of its size */
};

/* Unless SHIFT is 0, each adjacent group starts that many elements past an aligned one, and is read
 * as parts of two. */
template <class T, Spacing SPACING, int DIMS, int SHIFT = 0>
struct Access {
    int64 address;
    int64 strides[DIMS]; /* in elements */

    template <class Leader>
    GA_INLINE void follow(const Leader &leader, int distance) {
        address = leader.address + distance * (int)sizeof(T);
        GA_UNROLL
        for (int axis = 0; axis < DIMS; axis++) {
            strides[axis] = leader.strides[axis];
        }
    }

    /* Only after a sum of pointers does the compiler merge a stencil's loads. An n-body sum is a
     * tenth slower that way. */
    template <class Leader>
    GA_INLINE void follow_in_row(const Leader &leader, int distance) {
        follow(leader, distance);
        address = (int64)((const T *)leader.address + distance);
    }

    template <class At>
    GA_INLINE typename At::Index stride(int axis) const {
        if (axis != At::VECTOR_AXIS || SPACING == STRIDED) {
            return (typename At::Index)strides[axis];
        }
        return SPACING == REPEATED ? 0 : 1;
    }

    template <class At>
    GA_INLINE typename At::Index offset(const At &at) const {
        typename At::Index sum = 0;
        GA_UNROLL
        for (int axis = 0; axis < DIMS; axis++) {
            sum += at.on[axis] * stride<At>(axis);
        }
        return sum;
    }

    /* An element's address, in elements. */
    template <class At>
    GA_INLINE uint64 number_of(const At &at) const {
        return (uint64)address / sizeof(T) + (uint64)(int64)offset(at);
    }

    template <int W, class At>
    GA_INLINE Lanes<T, W> load(const At &at) const {
        const T *first = (const T *)address + offset(at);
        Lanes<T, W> values;
        if constexpr (SPACING == ALIGNED && W > 1) {
            const Packet<T, W> packet = *(const Packet<T, W> *)first;
            GA_UNROLL
            for (int lane = 0; lane < W; lane++) {
                values.lane[lane] = packet.lane[lane];
            }
        } else if constexpr (SHIFT != 0 && W > 1) {
            const Packet<T, W> *packets = (const Packet<T, W> *)(first - SHIFT);
            const Packet<T, W> both[] = {packets[0], packets[1]};
            GA_UNROLL
            for (int lane = 0; lane < W; lane++) {
                values.lane[lane] = both[(lane + SHIFT) / W].lane[(lane + SHIFT) % W];
            }
        } else if constexpr (SPACING == ADJACENT && straddles<T, W>) {
            values = Straddling<T, W>{(T *)first}.load();
        } else {
            GA_UNROLL
            for (int lane = 0; lane < W; lane++) {
                values.lane[lane] = first[lane * stride<At>(At::VECTOR_AXIS)];
            }
        }
        return values;
    }

    template <int W, class At>
    GA_INLINE Lanes<int64, W> index(const At &at) const {
        const int64 first = address + offset(at);
        Lanes<int64, W> values;
        GA_UNROLL
        for (int lane = 0; lane < W; lane++) {
            /* Seeing that aligned lanes share their high bits, the compiler computes what depends
             * on those alone, such as a block of random words, only once. */
            values.lane[lane] = SPACING == ALIGNED ? (first & -(int64)W) | lane
                                                   : first + lane * stride<At>(At::VECTOR_AXIS);
        }
        return values;
    }

    template <int W, class At>
    GA_INLINE void store(const At &at, const Lanes<T, W> &values) const {
        T *first = (T *)address + offset(at);
        if constexpr (SPACING == ALIGNED && W > 1) {
            Packet<T, W> packet;
            GA_UNROLL
            for (int lane = 0; lane < W; lane++) {
                packet.lane[lane] = values.lane[lane];
            }
            *(Packet<T, W> *)first = packet;
        } else if constexpr (SPACING == ADJACENT && straddles<T, W>) {
            at.store_straddling(Straddling<T, W>{first}, values);
        } else {
            GA_UNROLL
            for (int lane = 0; lane < W; lane++) {
                first[lane * stride<At>(At::VECTOR_AXIS)] = values.lane[lane];
            }
        }
    }
};

/* A scalar, in whole 8-byte words of the parameter. */
template <class T>
struct alignas(8) Constant {
    T value;

    GA_INLINE T get() const {
        return value;
    }
};

template <>
struct Constant<complex128> {
    float64 real;
    float64 imag;

    GA_INLINE complex128 get() const {
        return {real, imag};
    }
};

} // namespace ga

#endif
