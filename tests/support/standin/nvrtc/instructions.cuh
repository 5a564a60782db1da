/* The functions of src/cuda/kernels/ptx.cuh, for the host. Templates, as float16 comes later. */
namespace ga {
struct float16;
}

namespace ga::ptx {

/* Like the instructions, these turn every NaN into the positive one with all payload bits set. */

template <class Half>
inline float from_half(Half value) {
    const int exponent = (value.bits >> 10) & 31;
    const int fraction = value.bits & 1023;
    if (exponent == 31 && fraction != 0) {
        return __builtin_nanf("0x3fffff");
    }
    float size = __builtin_inff();
    if (exponent == 0) {
        size = __builtin_ldexpf(float(fraction), -24);
    } else if (exponent < 31) {
        size = __builtin_ldexpf(float(fraction + 1024), exponent - 25);
    }
    return value.bits & 0x8000 ? -size : size;
}

template <class Half = float16>
inline Half to_half(double value) {
    if (value != value) {
        return {0x7fff};
    }
    const int sign = __builtin_signbit(value) ? 0x8000 : 0;
    const double size = __builtin_fabs(value);
    if (size >= 0x1p16) {
        return {static_cast<unsigned short>(sign | 0x7c00)};
    }
    const int exponent = size < 0x1p-14 ? -14 : __builtin_ilogb(size);
    const int steps = int(__builtin_rint(__builtin_ldexp(size, 10 - exponent)));
    /* The leading bit of `steps`, and any carry from the rounding, add to the exponent field. */
    return {static_cast<unsigned short>(sign | (((exponent + 14) << 10) + steps))};
}

inline float flushed(float value) {
    return __builtin_fabsf(value) < 0x1p-126F ? 0 * value : value;
}

inline float rough_reciprocal(float value) {
    return flushed(1 / flushed(value));
}

inline float rough_inverse_root(float value) {
    return float(1 / __builtin_sqrt(flushed(value)));
}

template <class Word>
inline Word load_relaxed(const Word *address) {
    return atomicAdd(const_cast<Word *>(address), 0);
}

template <class Word, class Value>
inline void store_relaxed(Word *address, Value word) {
    atomicExch(address, word);
}

inline unsigned spread_high_bits(unsigned word) {
    return (word >> 7 & 0x01010101U) * 0xff;
}

inline void pause(unsigned) {
}

template <class Word>
inline Word lanes_agreeing(Word value, Word bit) {
    const Word votes = __ballot_sync(~0U, value & bit);
    return value & bit ? votes : ~votes;
}

} // namespace ga::ptx
