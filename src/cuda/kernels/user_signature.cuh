/* Comes before a user's source, and makes the compiler describe a kernel's parameters: the symbol
 * of ga_signature<decltype(ga_describe(kernel))> spells a number for each, which user_kernel.c
 * reads. It is C++11, and all its names are ours, since users choose the dialect and macros. */
#ifndef GA_KERNELS_USER_SIGNATURE_CUH
#define GA_KERNELS_USER_SIGNATURE_CUH

/* From the lowest bits: 8 for NumPy's kind letter, 8 for the bytes of one number, 2 for the access,
 * 14 for the alignment, and 32 for the bytes of the whole type. */
template <char ga_kind, unsigned long long ga_number_bytes, class ga_type>
struct ga_code {
    static constexpr unsigned long long ga_value = ga_kind | ga_number_bytes << 8 |
                                                   1ULL * alignof(ga_type) << 18 |
                                                   1ULL * sizeof(ga_type) << 32;
};

/* void, and types that are only declared. */
template <class ga_type, class = void>
struct ga_element : ga_code<'V', 0, char> {};

template <class ga_type, bool = __is_enum(ga_type)>
struct ga_compound : ga_code<'V', 0, ga_type> {};

template <class ga_type>
struct ga_compound<ga_type, true> : ga_element<__underlying_type(ga_type)> {};

template <class ga_type>
struct ga_element<ga_type, decltype(void(sizeof(ga_type)))> : ga_compound<ga_type> {};

#define GA_NUMBERS(ga_type, ga_kind, ga_number)                                                    \
    template <>                                                                                    \
    struct ga_element<ga_type> : ga_code<ga_kind, sizeof(ga_number), ga_type> {};

#ifdef __CUDA_ARCH__
#define GA_VECTORS(ga_stem, ga_kind, ga_number)                                                    \
    GA_NUMBERS(ga_number, ga_kind, ga_number)                                                      \
    GA_NUMBERS(ga_stem##2, ga_kind, ga_number)                                                     \
    GA_NUMBERS(ga_stem##3, ga_kind, ga_number)
#else
#define GA_VECTORS(ga_stem, ga_kind, ga_number) GA_NUMBERS(ga_number, ga_kind, ga_number)
#endif

GA_NUMBERS(bool, 'b', bool)
GA_NUMBERS(char, 'S', char)
GA_VECTORS(char, 'i', signed char)
GA_VECTORS(short, 'i', short)
GA_VECTORS(int, 'i', int)
GA_VECTORS(long, 'i', long)
GA_VECTORS(longlong, 'i', long long)
GA_VECTORS(uchar, 'u', unsigned char)
GA_VECTORS(ushort, 'u', unsigned short)
GA_VECTORS(uint, 'u', unsigned)
GA_VECTORS(ulong, 'u', unsigned long)
GA_VECTORS(ulonglong, 'u', unsigned long long)
GA_VECTORS(float, 'f', float)
GA_VECTORS(double, 'f', double)

/* Vectors of four 64-bit numbers are deprecated, and int4 and uint4 serve to move any bytes. */
#ifdef __CUDA_ARCH__
GA_NUMBERS(float4, 'f', float)
#endif

#undef GA_VECTORS
#undef GA_NUMBERS

struct __half;
template <>
struct ga_element<__half> : ga_code<'f', 2, short> {};

/* Access 1 is a pointer to what may be written, and 2 a pointer to const. */
template <class ga_type, unsigned long long ga_access>
struct ga_target {
    static constexpr unsigned long long ga_value = ga_element<ga_type>::ga_value | ga_access << 16;
};

template <class ga_type, unsigned long long ga_access>
struct ga_mutable_target : ga_target<ga_type, ga_access> {};
template <class ga_type, unsigned long long ga_access>
struct ga_mutable_target<volatile ga_type, ga_access> : ga_target<ga_type, ga_access> {};

template <class ga_type>
struct ga_parameter : ga_element<ga_type> {};
template <class ga_type>
struct ga_parameter<ga_type *> : ga_mutable_target<ga_type, 1> {};
template <class ga_type>
struct ga_parameter<const ga_type *> : ga_mutable_target<ga_type, 2> {};
template <class ga_type>
struct ga_parameter<ga_type *__restrict__> : ga_parameter<ga_type *> {};
template <class ga_type, decltype(sizeof 0) ga_length>
struct ga_parameter<ga_type (*)[ga_length]> : ga_parameter<ga_type *> {};
template <class ga_type, decltype(sizeof 0) ga_length>
struct ga_parameter<const ga_type (*)[ga_length]> : ga_parameter<const ga_type *> {};

template <unsigned long long...>
struct ga_codes {};

template <class... ga_types>
__device__ ga_codes<ga_parameter<ga_types>::ga_value...> ga_describe(void (*)(ga_types...));

template <class>
__global__ void ga_signature() {
}

#endif
