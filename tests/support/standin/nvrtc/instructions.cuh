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

/* ---- ptx_tensor.cuh. Copies and products are done when they start. ---- */

inline void create_signal(void *) {
}

inline void expect_bytes(void *, unsigned) {
}

inline void await_phase(void *, unsigned) {
}

inline void open_products() {
}

inline void close_products() {
}

template <int RUNNING>
inline void await_products(float *) {
}

inline void start_copy(void *shared, const void *global, unsigned bytes, void *) {
    struct alignas(16) Packet {
        unsigned word[4];
    };
    for (unsigned i = 0; i < bytes / sizeof(Packet); i++) {
        ((Packet *)shared)[i] = ((const Packet *)global)[i];
    }
}

STANDIN_UNCHECKED inline void read_row(const char *first, int row, float *values) {
    for (int i = 0; i < 16; i++) {
        const size_t address = (size_t)first + 64 * row + 2 * i;
        const unsigned bits = *(const unsigned short *)(address ^ (address >> 3 & 0x30)) << 16;
        /* No contract says that tensor cores keep subnormals. */
        values[i] = (bits & 0x7f800000) == 0 ? 0 : __builtin_bit_cast(float, bits);
    }
}

STANDIN_UNCHECKED inline void add_products(float *sums, const char *left, const char *right) {
    const int thread = threadIdx.x % 128;
    float rows[2][16];
    float column[16];
    for (int half = 0; half < 2; half++) {
        read_row(left, thread / 32 * 16 + 8 * half + thread % 32 / 4, rows[half]);
    }
    for (int i = 0; i < 64; i++) {
        read_row(right, i / 4 * 8 + thread % 4 * 2 + i % 2, column);
        double sum = sums[i];
        for (int step = 0; step < 16; step++) {
            sum += double(rows[i / 2 % 2][step]) * column[step];
        }
        const unsigned long long truncated =
            __builtin_bit_cast(unsigned long long, sum) >> 29 << 29;
        sums[i] = float(__builtin_bit_cast(double, truncated));
    }
}

inline void start_product(float (&sums)[64], const char *left, const char *right, bool adds) {
    /* These reads stand for the rest, which would take too long to check. */
    [[maybe_unused]] const volatile char seen[] = {*left, *right};
    for (float &sum : sums) {
        sum = adds ? sum : 0;
    }
    add_products(sums, left, right);
}

inline void add_product(double (&sums)[4], const double (&left)[4], const double (&right)[2]) {
    const int row = threadIdx.x % 32 / 4, column = threadIdx.x % 4 * 2;
    for (int k = 0; k < 8; k++) {
        double down[2], across[2];
        for (int i = 0; i < 2; i++) {
            down[i] = __shfl_sync(~0U, left[k / 4 * 2 + i], 4 * row + k % 4);
            across[i] = __shfl_sync(~0U, right[k / 4], 4 * (column + i) + k % 4);
        }
        for (int i = 0; i < 4; i++) {
            sums[i] = __builtin_fma(down[i / 2], across[i % 2], sums[i]);
        }
    }
}

} // namespace ga::ptx
