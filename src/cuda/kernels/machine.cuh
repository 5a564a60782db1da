/* The interpreter of the general kernels: one thread's slots, and the loop over instructions. */
#ifndef GA_KERNELS_MACHINE_CUH
#define GA_KERNELS_MACHINE_CUH

#include "program.h"
#include "reducers.cuh"

namespace ga {

template <class T>
union Slot {
    uint64 bits;
    T value;
};

/* What a typed op is given. It returns the bits for the slot `result`. */
struct Step {
    uint64 *slots;
    ga_instruction instruction;
    ga_instruction more;
    uint64 first;
    uint64 second;

    template <class T>
    GA_INLINE T read(uint64 bits, int slot) const {
        if constexpr (is_same<T, complex128>) {
            return {Slot<float64>{bits}.value, Slot<float64>{slots[slot + 1]}.value};
        } else {
            return Slot<T>{bits}.value;
        }
    }

    template <class T>
    GA_INLINE T at(int slot) const {
        return read<T>(slots[slot], slot);
    }

    template <class T>
    GA_INLINE T get(int operand) const {
        return operand == 0   ? read<T>(first, instruction.first)
               : operand == 1 ? read<T>(second, instruction.second)
                              : at<T>(operand == 2 ? more.first : more.second);
    }

    template <class T>
    GA_INLINE uint64 bits_of(T value, int slot) const {
        if constexpr (is_same<T, complex128>) {
            slots[slot + 1] = bits_of(value.imag, 0);
            return bits_of(value.real, 0);
        } else if constexpr (is_float<T> || is_complex<T>) {
            Slot<T> whole = {0};
            whole.value = value;
            return whole.bits;
        } else {
            return (uint64)value;
        }
    }

    template <class T>
    GA_INLINE uint64 give(T value) const {
        return bits_of(value, instruction.result);
    }

    /* A draw takes a key, a position, and up to two parameters of its own types. */
    template <class Result, class Word>
    GA_INLINE uint64 draw(Result (*function)(Word, Word)) const {
        return give(function(first, second));
    }

    template <class Result, class Word, class Third>
    GA_INLINE uint64 draw(Result (*function)(Word, Word, Third)) const {
        return give(function(first, second, get<Third>(2)));
    }

    template <class Result, class Word, class Third, class Fourth>
    GA_INLINE uint64 draw(Result (*function)(Word, Word, Third, Fourth)) const {
        return give(function(first, second, get<Third>(2), get<Fourth>(3)));
    }

    /* A position follows its value. */
    template <class T>
    GA_INLINE Located<T> located(int operand) const {
        const int slot = operand == 0 ? instruction.first : instruction.second;
        return {get<T>(operand), (int64)slots[slot + 1 + is_same<T, complex128>]};
    }

    template <class T>
    GA_INLINE uint64 give_located(Located<T> best) const {
        slots[instruction.result + 1 + is_same<T, complex128>] = best.position;
        return give(best.value);
    }

    template <class T>
    GA_INLINE uint64 compensate() const {
        T total = at<T>(instruction.result);
        T excess = get<T>(0);
        add_compensated(total, excess, get<T>(1));
        slots[instruction.first] = bits_of(excess, instruction.first);
        return give(total);
    }

    template <class T>
    GA_INLINE uint64 add_product() const {
        return give<T>(::fma(get<T>(0), get<T>(1), at<T>(instruction.result)));
    }
};

/* Generated: a case for each typed op of the kernel. */
static __device__ __noinline__ uint64 apply(uint64 *slots, uint32 instruction, uint32 more,
                                            uint64 first, uint64 second);

GA_INLINE uint64 cut(uint64 bits, int format) {
    if (format == GA_BOOL_FORMAT) {
        return bits != 0;
    }
    const int spare = 64 - (8 << (format & 3));
    return format & GA_SIGNED_FORMAT ? (uint64)((int64)(bits << spare) >> spare)
                                     : bits << spare >> spare;
}

GA_INLINE int size_shift(int format) {
    return format == GA_BOOL_FORMAT ? 0 : format & ~GA_SIGNED_FORMAT;
}

struct Machine {
    const ga_program &program;
    uint64 *slots;
    int32 at[GA_PROGRAM_DIMS];

    /* Sets the axes from `first` up to `end` to the position of that number. */
    GA_INLINE void locate(int first, int end, int32 number) {
        GA_UNROLL
        for (int axis = GA_PROGRAM_DIMS - 1; axis >= 0; axis--) {
            if (axis > first && axis < end) {
                const int32 rest = quotient(number, program.extents[axis]);
                at[axis] = number - rest * (int32)program.extents[axis].groups;
                number = rest;
            } else if (axis == first) {
                at[axis] = number;
            }
        }
    }

    GA_INLINE int32 offset(int strides) const {
        int32 sum = at[0] * (int32)program.words[strides];
        GA_UNROLL
        for (int axis = 1; axis < GA_PROGRAM_DIMS && axis < program.dims; axis++) {
            sum += at[axis] * (int32)program.words[strides + axis];
        }
        return sum;
    }

    GA_INLINE uint64 load(uint64 address, int shift, int slot) {
        if (shift == GA_PAIR_FORMAT) {
            slots[slot + 1] = ((const uint64 *)address)[1];
        }
        return shift >= 3   ? *(const uint64 *)address
               : shift == 2 ? *(const uint32 *)address
               : shift == 1 ? *(const uint16 *)address
                            : *(const uint8 *)address;
    }

    GA_INLINE void store(uint64 address, int shift, int slot) const {
        if (shift == GA_PAIR_FORMAT) {
            ((uint64 *)address)[1] = slots[slot + 1];
        }
        if (shift >= 3) {
            *(uint64 *)address = slots[slot];
        } else if (shift == 2) {
            *(uint32 *)address = (uint32)slots[slot];
        } else if (shift == 1) {
            *(uint16 *)address = (uint16)slots[slot];
        } else {
            *(uint8 *)address = (uint8)slots[slot];
        }
    }

    GA_INLINE void keep(ga_instruction instruction, uint64 bits) {
        const bool is_narrow = size_shift(instruction.format) < GA_WORD_FORMAT;
        slots[instruction.result] = is_narrow ? cut(bits, instruction.format) : bits;
    }

    GA_INLINE void run_op(ga_instruction instruction, uint32 more = 0) {
        keep(instruction, apply(slots, instruction.word, more, slots[instruction.first],
                                slots[instruction.second]));
    }

    /* The first six typed ops are so common that they are spared the call. */
    template <class T>
    GA_INLINE void run_arithmetic(ga_instruction instruction, int op) {
        const Step step = {slots, instruction};
        const T first = step.at<T>(instruction.first);
        const T second = step.at<T>(instruction.second);
        slots[instruction.result] = step.give(op == 0   ? op::add(first, second)
                                              : op == 1 ? op::subtract(first, second)
                                                        : op::multiply(first, second));
    }

    /* Returns how many more words it has taken. */
    GA_INLINE int run_access(ga_instruction instruction, int next) {
        const uint64 start = program.words[next] | (uint64)program.words[next + 1] << 32;
        if (instruction.code == GA_CONSTANT_CODE) {
            keep(instruction, start);
            return 2;
        }
        const uint64 distance = (uint64)(int64)offset(next + 2);
        const int shift = size_shift(instruction.format);
        if (instruction.code == GA_INDEX_CODE) {
            slots[instruction.result] = start + distance;
        } else if (instruction.code == GA_LOAD_CODE) {
            keep(instruction, load(start + (distance << shift), shift, instruction.result));
        } else {
            store(start + (distance << shift), shift, instruction.result);
        }
        return 2 + program.dims;
    }

    GA_INLINE void run(int first, int end) {
        uint32 more = 0;
        GA_ROLLED
        for (int next = first; next < end;) {
            const ga_instruction instruction = {program.words[next++]};
            const int op = instruction.code - GA_FIRST_OP_CODE;
            if (op >= 6) {
                run_op(instruction, more);
            } else if (op >= 3) {
                run_arithmetic<float32>(instruction, op - 3);
            } else if (op >= 0) {
                run_arithmetic<float64>(instruction, op);
            } else if (instruction.code == GA_MOVE_CODE) {
                keep(instruction, slots[instruction.first]);
            } else if (instruction.code == GA_MORE_OPERANDS_CODE) {
                more = instruction.word;
            } else {
                next += run_access(instruction, next);
            }
        }
    }
};

} // namespace ga

#endif
