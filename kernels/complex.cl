/* Numbers for both shapes. `real` is one number on a GPU and a vector of LANES on a CPU.
 *
 * Options: DOUBLE, LANES. */

#pragma OPENCL FP_CONTRACT ON

#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)

/* Radices and spans reach these functions as constants. Once they are inlined and their loops are
 * unrolled, every array of points is a set of registers. */
#define INLINE static inline __attribute__((always_inline))
#ifdef __aarch64__
/* Plain `unroll` lets LLVM unroll by two before a count is known, and then never again. */
#define UNROLLED _Pragma("clang loop unroll(full)")
#else
#define UNROLLED _Pragma("unroll")
#endif
#define ROLLED _Pragma("unroll 1")

#if DOUBLE
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define SCALAR double
#define NUMBER(digits) digits
#else
#define SCALAR float
#define NUMBER(digits) JOIN(digits, f)
#endif

#if LANES == 1
#define WIDE(name) name
#define load_lanes(address) (*(address))
#define store_lanes(value, address) (*(address) = (value))
#define larger(a, b) fmax(a, b)
#else
#define WIDE(name) JOIN(name, LANES)
#ifdef __aarch64__
/* Debian's PoCL does not inline vload and vstore here, and each call spills every vector. */
#define load_lanes(address)                                                                        \
    ({                                                                                             \
        __typeof__(WIDE(vload)(0, address)) loaded;                                                \
        __builtin_memcpy(&loaded, address, sizeof loaded);                                         \
        loaded;                                                                                    \
    })
#define store_lanes(value, address)                                                                \
    ({                                                                                             \
        __typeof__(value) stored = value;                                                          \
        __builtin_memcpy(address, &stored, sizeof stored);                                         \
    })
#else
#define load_lanes(address) WIDE(vload)(0, address)
#define store_lanes(value, address) WIDE(vstore)(value, 0, address)
#endif
/* One instruction, where fmax spends three on NaN. */
#define larger(a, b) ((a) > (b) ? (a) : (b))
#endif

#define IS_POWER_OF_TWO(n) (((n) & ((n)-1)) == 0)
#define DIVIDE_UP(a, b) (((a) + (b)-1) / (b))

typedef SCALAR scalar;
typedef JOIN(SCALAR, 2) pair;
typedef WIDE(SCALAR) real;

typedef struct {
    real re, im;
} cplx;

INLINE cplx make(real re, real im)
{
    cplx z = {re, im};
    return z;
}

INLINE cplx broadcast(pair z)
{
    return make((real)z.x, (real)z.y);
}

INLINE cplx add(cplx a, cplx b)
{
    return make(a.re + b.re, a.im + b.im);
}

INLINE cplx subtract(cplx a, cplx b)
{
    return make(a.re - b.re, a.im - b.im);
}

INLINE cplx multiply(cplx a, cplx b)
{
    return make(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}

INLINE cplx scale(cplx z, real factor)
{
    return make(z.re * factor, z.im * factor);
}

INLINE cplx add_scaled(cplx sum, cplx z, scalar factor)
{
    return make(z.re * factor + sum.re, z.im * factor + sum.im);
}

INLINE cplx times_minus_i(cplx z)
{
    return make(z.im, -z.re);
}

/* Swapping the parts before and after a forward transform makes it an inverse one. */
INLINE cplx swap_parts(cplx z)
{
    return make(z.im, z.re);
}

INLINE real power_of(cplx z)
{
    return z.re * z.re + z.im * z.im;
}

/* Asks a CPU to bring memory into its first cache, or only its second. OpenCL's own prefetch() does
 * nothing on PoCL. An address past a buffer's end is harmless. */
INLINE void preload(__global const void *start, size_t bytes, bool nearest)
{
#if defined(__x86_64__) || defined(__aarch64__)
    const size_t line_bytes = 64;
    UNROLLED
    for (size_t i = 0; i < bytes; i += line_bytes) {
        if (nearest)
            __builtin_prefetch((const char *)((size_t)start + i), 0, 3);
        else
            __builtin_prefetch((const char *)((size_t)start + i), 0, 2);
    }
#endif
}
