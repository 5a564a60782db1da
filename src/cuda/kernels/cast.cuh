/* Conversions between any two element types, as NumPy's astype does them. */
#ifndef GA_KERNELS_CAST_CUH
#define GA_KERNELS_CAST_CUH

#include "ptx.cuh"
#include "types.cuh"

namespace ga {

/* Truncates float32 or float64 as x86-64 does: through a signed integer of 32 or 64 bits, which
 * takes its lowest value if the float does not fit. A plain conversion would be undefined. */
template <class To, class Real>
__device__ __forceinline__ To truncate_to_integer(Real value) {
    if constexpr (is_same<To, uint64>) {
        if (value >= Real(0x1p63)) {
            return value < Real(0x1p64) ? uint64(value) : 0;
        }
        return To(truncate_to_integer<int64>(value));
    } else if constexpr (is_same<To, int64> || is_same<To, uint32>) {
        const bool fits = value > Real(-0x1p63) && value < Real(0x1p63);
        return To(fits ? int64(value) : int64(1ull << 63));
    } else {
        const bool fits = value > Real(-0x1p31) && value < Real(0x1p31);
        return To(fits ? int32(value) : int32(1u << 31));
    }
}

template <class To, class From>
__device__ __forceinline__ To cast(From value) {
    if constexpr (is_same<To, From>) {
        return value;
    } else if constexpr (is_same<From, float16>) {
        return cast<To>(ptx::from_half(value));
    } else if constexpr (is_complex<To>) {
        using Real = decltype(To::real);
        if constexpr (is_complex<From>) {
            return {Real(value.real), Real(value.imag)};
        } else {
            return {Real(value), 0};
        }
    } else if constexpr (is_complex<From> && is_same<To, bool>) {
        return value.real != 0 || value.imag != 0;
    } else if constexpr (is_complex<From>) {
        return cast<To>(value.real);
    } else if constexpr (is_same<To, float16> && is_float<From>) {
        return ptx::to_half(value);
    } else if constexpr (is_same<To, float16>) {
        /* An integer that float32 must round is infinite as a float16, so this rounds once. */
        return ptx::to_half(float32(value));
    } else if constexpr (is_float<From> && !is_float<To> && !is_same<To, bool>) {
        return truncate_to_integer<To>(value);
    } else {
        return To(value);
    }
}

} // namespace ga

#endif
