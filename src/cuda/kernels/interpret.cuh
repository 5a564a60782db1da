/* The interpreter: a map whose steps are instructions in its parameter, one element a thread. */
#ifndef GA_KERNELS_INTERPRET_CUH
#define GA_KERNELS_INTERPRET_CUH

#include "access.cuh"

namespace ga {

/* A slot holds a value's bytes, at its start. */
template <class T>
union Slot {
    uint64 bits;
    T value;
};

template <class T>
GA_INLINE T from_slot(uint64 bits) {
    return Slot<T>{bits}.value;
}

template <class T>
GA_INLINE uint64 to_slot(T value) {
    Slot<T> slot = {0};
    slot.value = value;
    return slot.bits;
}

GA_INLINE uint64 load_bits(int64 address, int itemsize) {
    if (itemsize >= 4) {
        return itemsize == 8 ? *(const uint64 *)address : *(const uint32 *)address;
    }
    return itemsize == 2 ? *(const uint16 *)address : *(const uint8 *)address;
}

GA_INLINE void store_bits(int64 address, int itemsize, uint64 bits) {
    if (itemsize == 8) {
        *(uint64 *)address = bits;
    } else if (itemsize == 4) {
        *(uint32 *)address = (uint32)bits;
    } else if (itemsize == 2) {
        *(uint16 *)address = (uint16)bits;
    } else {
        *(uint8 *)address = (uint8)bits;
    }
}

/* `Ops::apply(code, first, second, third)` is generated. There are one or two axes. */
template <class Ops>
GA_INLINE void interpret(const ga_program &program) {
    constexpr int EXTENTS = sizeof(ga_geometry) / sizeof(int64);
    const int element = (int)(blockIdx.x * GA_BLOCK_THREADS + threadIdx.x);
    if (element >= program.words[0]) {
        return;
    }
    const int columns =
        program.dims == 2 ? (int)program.words[EXTENTS + sizeof(ga_extent) / sizeof(int64)] : 1;
    const int row = element / columns;
    const int column = element % columns;
    uint64 slots[GA_PROGRAM_SLOTS];
    GA_ROLLED
    for (int next = program.first; next < program.end; next++) {
        const auto instruction = from_slot<ga_instruction>(program.words[next]);
        const unsigned char *operands = instruction.operands;
        uint64 &result = slots[instruction.result];
        if (instruction.code >= GA_FIRST_OP_CODE) {
            result = Ops::apply(instruction.code, slots[operands[0]], slots[operands[1]],
                                slots[operands[2]]);
            continue;
        }
        const int word = operands[0] | operands[1] << 8;
        int64 value = program.words[word];
        if (instruction.code != GA_CONSTANT_CODE) {
            value += (row * program.words[word + 1] + column * program.words[word + program.dims]) *
                     operands[2];
        }
        if (instruction.code == GA_STORE_CODE) {
            store_bits(value, operands[2], result);
        } else {
            result = instruction.code == GA_LOAD_CODE ? load_bits(value, operands[2]) : value;
        }
    }
}

} // namespace ga

#endif
