/* The element types of device code, under NumPy's names and with its memory layout. */
#ifndef GA_KERNELS_TYPES_CUH
#define GA_KERNELS_TYPES_CUH

#define GA_INLINE __device__ __forceinline__
#define GA_UNROLL _Pragma("unroll")
#define GA_PRAGMA(text) _Pragma(#text)
#define GA_UNROLL_BY(count) GA_PRAGMA(unroll(count))
/* For a loop that NVRTC would slowly unroll in full, such as one over the bits of an integer. */
#define GA_ROLLED _Pragma("unroll 1")

namespace ga {

using int8 = signed char;
using int16 = short;
using int32 = int;
using int64 = long long;
using uint8 = unsigned char;
using uint16 = unsigned short;
using uint32 = unsigned int;
using uint64 = unsigned long long;
using float32 = float;
using float64 = double;

struct float16 {
    uint16 bits;
};

template <class Real>
struct alignas(2 * sizeof(Real)) complex {
    Real real;
    Real imag;
};

using complex64 = complex<float32>;
using complex128 = complex<float64>;

template <class T>
struct InMemory {
    using Type = T;
};

/* To NumPy any byte but zero is true, as in Pillow's masks. C++ would take it to be 0 or 1. */
template <>
struct InMemory<bool> {
    using Type = uint8;
};

/* The type to read an array's element as, before converting it. */
template <class T>
using Stored = typename InMemory<T>::Type;

template <int INDEX, class First, class... Rest>
struct Nth : Nth<INDEX - 1, Rest...> {};

template <class First, class... Rest>
struct Nth<0, First, Rest...> {
    using Type = First;
};

template <class A, class B>
constexpr bool is_same = false;
template <class A>
constexpr bool is_same<A, A> = true;

template <class T>
constexpr bool is_float = is_same<T, float16> || is_same<T, float32> || is_same<T, float64>;

template <class T>
constexpr bool is_complex = is_same<T, complex64> || is_same<T, complex128>;

template <class T>
constexpr bool is_signed_integer =
    is_same<T, int8> || is_same<T, int16> || is_same<T, int32> || is_same<T, int64>;

} // namespace ga

#endif
