/* The loops around the operation of an ElementwiseKernel. Each thread copies its elements of all
 * operands, outputs too, applies the operation, and stores the outputs. The compiler drops the load
 * of an output that is only assigned to. */
#ifndef GA_KERNELS_USER_LOOPS_CUH
#define GA_KERNELS_USER_LOOPS_CUH

#include "types.cuh"

namespace ga::user {

/* Extents, or strides in elements. */
template <int Axes>
struct per_axis {
    int64 values[Axes];
};

struct indexer {
    int64 count;

    __device__ int64 size() const {
        return count;
    }
};

template <class T>
struct raw {
    T *data;
    int64 count;

    __device__ T &operator[](int64 index) const {
        return data[index];
    }

    __device__ int64 size() const {
        return count;
    }
};

template <class T, int Width>
struct alignas(Width * sizeof(T)) pack {
    T values[Width];
};

/* A thread's neighbouring elements of an array. An input has no place to go back to. */
template <class T, int Width, bool IsOutput>
struct elements {
    pack<T, Width> copy;
    pack<T, Width> *place;

    __device__ T &at(int lane) {
        return copy.values[lane];
    }

    __device__ void store() const {
        if constexpr (IsOutput) {
            *place = copy;
        }
    }
};

/* An operand that is the same for every element: a number, or a raw array. */
template <class T>
struct fixed {
    T value;

    template <int Width>
    __device__ bool is_aligned() const {
        return true;
    }

    template <int Width, class Position>
    __device__ fixed fetch(const Position &) const {
        return *this;
    }

    __device__ T &at(int) {
        return value;
    }

    __device__ void store() const {
    }
};

template <class T, bool IsOutput>
struct dense {
    const T *data;

    template <int Width>
    __device__ bool is_aligned() const {
        return reinterpret_cast<uint64>(data) % (Width * sizeof(T)) == 0;
    }

    template <int Width>
    __device__ elements<T, Width, IsOutput> fetch(int64 offset) const {
        auto *place = reinterpret_cast<pack<T, Width> *>(const_cast<T *>(data + offset));
        return {*place, place};
    }
};

template <class T, bool IsOutput, int Axes>
struct strided {
    const T *data;
    per_axis<Axes> strides;

    template <int Width>
    __device__ elements<T, 1, IsOutput> fetch(const per_axis<Axes> &position) const {
        int64 offset = 0;
#pragma unroll
        for (int axis = 0; axis < Axes; axis++) {
            offset += position.values[axis] * strides.values[axis];
        }
        return dense<T, IsOutput>{data}.template fetch<1>(offset);
    }
};

template <class Operation, int Width, class... Fetched>
__device__ __forceinline__ void apply(int64 first, int64 size, Fetched... fetched) {
#pragma unroll
    for (int lane = 0; lane < Width; lane++) {
        Operation::ga_apply(first + lane, indexer{size}, fetched.at(lane)...);
    }
    (fetched.store(), ...);
}

__device__ __forceinline__ int64 thread_number() {
    return int64(blockIdx.x) * blockDim.x + threadIdx.x;
}

template <class Operation, int Width, class... Operands>
__device__ __forceinline__ void run_dense(int64 size, Operands... operands) {
    const int64 first = thread_number() * Width;
    if (first + Width <= size && (operands.template is_aligned<Width>() && ...)) {
        apply<Operation, Width>(first, size, operands.template fetch<Width>(first)...);
    } else if constexpr (Width > 1) {
#pragma unroll 1
        for (int64 index = first; index < first + Width && index < size; index++) {
            apply<Operation, 1>(index, size, operands.template fetch<1>(index)...);
        }
    }
}

/* Index is an unsigned type that holds `size`: 32-bit division is much the quicker. */
template <class Operation, class Index, int Axes, class... Operands>
__device__ __forceinline__ void run_strided(int64 size, const per_axis<Axes> &extents,
                                            Operands... operands) {
    const int64 index = thread_number();
    if (index >= size) {
        return;
    }
    per_axis<Axes> position;
    Index rest = Index(index);
#pragma unroll
    for (int axis = Axes - 1; axis > 0; axis--) {
        position.values[axis] = rest % Index(extents.values[axis]);
        rest /= Index(extents.values[axis]);
    }
    position.values[0] = rest;
    apply<Operation, 1>(index, size, operands.template fetch<1>(position)...);
}

} // namespace ga::user

#endif
