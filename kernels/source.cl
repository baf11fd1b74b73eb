/* What a pass reads: LANES neighbouring elements of one row, converted and windowed.
 *
 * Options: SOURCE, SOURCE_LENGTH (zeros follow), SOURCE_STRIDE, SOURCE_SWAP, FACTORS. */

#define SOURCE_CU8 0
#define SOURCE_CS8 1
#define SOURCE_CS16 2
#define SOURCE_CF32 3
#define SOURCE_COMPLEX 4
#define SOURCE_SPLIT 5
#define SOURCE_REAL 6

#define FACTORS_NONE 0
#define FACTORS_REAL 1
#define FACTORS_COMPLEX 2

#define SOURCE_IS_INTEGER (SOURCE <= SOURCE_CS16)
#define SOURCE_IS_SAMPLES (SOURCE <= SOURCE_CF32)

#if SOURCE == SOURCE_CU8 || SOURCE == SOURCE_CS8
typedef ushort source_element;
#elif SOURCE == SOURCE_CS16
typedef uint source_element;
#elif SOURCE == SOURCE_CF32 || SOURCE == SOURCE_COMPLEX
typedef pair source_element;
#else
typedef scalar source_element;
#endif

#if FACTORS == FACTORS_COMPLEX
typedef cplx factor;
#else
typedef real factor;
#endif

struct source {
    __global const source_element *first, *second;
    float2 zero; /* the stored numbers that mean no signal */
    float limit; /* float samples are clipped to this, so that no power overflows */
};

INLINE struct source source_row(struct source source, size_t offset)
{
    source.first += offset;
    if (SOURCE == SOURCE_SPLIT)
        source.second += offset;
    return source;
}

#if SOURCE_IS_INTEGER

/* Both numbers of a sample, still packed. */
typedef WIDE(uint) fetched;

INLINE fetched fetch_whole(struct source source, size_t index)
{
    return WIDE(convert_uint)(load_lanes(source.first + index));
}

INLINE fetched fetch_lane_by_lane(struct source source, uint index)
{
    uint lanes[LANES];
    for (uint lane = 0; lane < LANES; lane++)
        lanes[lane] = index + lane < SOURCE_LENGTH ? source.first[index + lane] : 0;
    return load_lanes(lanes);
}

INLINE cplx unpack(fetched packed)
{
#if SOURCE == SOURCE_CU8
    WIDE(int) low = WIDE(as_int)(packed & 0xff), high = WIDE(as_int)(packed >> 8);
#elif SOURCE == SOURCE_CS8
    WIDE(int) low = WIDE(as_int)(packed << 24) >> 24, high = WIDE(as_int)(packed << 16) >> 24;
#else
    WIDE(int) low = WIDE(as_int)(packed << 16) >> 16, high = WIDE(as_int)(packed) >> 16;
#endif
    cplx z = make(WIDE(convert_float)(low), WIDE(convert_float)(high));
#ifdef __ENDIAN_LITTLE__
    return z;
#else
    return swap_parts(z);
#endif
}

#else

typedef cplx fetched;

INLINE pair fetch_one(struct source source, size_t index)
{
    size_t at = index * SOURCE_STRIDE;
#if SOURCE == SOURCE_SPLIT
    return (pair)(source.first[at], source.second[at]);
#elif SOURCE == SOURCE_REAL
    return (pair)(source.first[at], 0);
#else
    return source.first[at];
#endif
}

INLINE fetched fetch_whole(struct source source, size_t index)
{
#if LANES == 1
    return broadcast(fetch_one(source, index));
#elif SOURCE == SOURCE_SPLIT
    return make(load_lanes(source.first + index), load_lanes(source.second + index));
#elif SOURCE == SOURCE_REAL
    return make(load_lanes(source.first + index), (real)0);
#else
    __global const scalar *numbers = (__global const scalar *)(source.first + index);
    real low = load_lanes(numbers), high = load_lanes(numbers + LANES);
    return make((real)(low.even, high.even), (real)(low.odd, high.odd));
#endif
}

INLINE fetched fetch_lane_by_lane(struct source source, uint index)
{
    scalar re[LANES], im[LANES];
    for (uint lane = 0; lane < LANES; lane++) {
        pair z = index + lane < SOURCE_LENGTH ? fetch_one(source, index + lane) : (pair)0;
        re[lane] = z.x;
        im[lane] = z.y;
    }
    return make(load_lanes(re), load_lanes(im));
}

#endif

/* For rows with padding, a stride, or an end in the middle of a vector. */
INLINE fetched fetch_checked(struct source source, uint index)
{
    if ((LANES == 1 || SOURCE_STRIDE == 1) && index + LANES <= SOURCE_LENGTH)
        return fetch_whole(source, index);
    return fetch_lane_by_lane(source, index);
}

#if SOURCE == SOURCE_CF32
INLINE real clip(real x, float limit)
{
    real raised = larger(x, (real)-limit);
    return raised < limit ? raised : (real)limit;
}

INLINE cplx tame(cplx z, float limit)
{
    /* x - x is zero, unless x is infinite or NaN. */
    real probe = (z.re - z.re) + (z.im - z.im);
    return make(probe == 0 ? clip(z.re, limit) : (real)0, probe == 0 ? clip(z.im, limit) : (real)0);
}
#endif

INLINE cplx decode(struct source source, fetched stored)
{
#if SOURCE_IS_INTEGER
    cplx z = subtract(unpack(stored), broadcast(source.zero));
#elif SOURCE == SOURCE_CF32
    cplx z = subtract(tame(stored, source.limit), broadcast(source.zero));
#else
    cplx z = stored;
#endif
    return SOURCE_SWAP ? swap_parts(z) : z;
}

INLINE cplx apply_factor(cplx z, factor by)
{
#if FACTORS == FACTORS_COMPLEX
    return multiply(z, by);
#else
    return scale(z, by);
#endif
}
