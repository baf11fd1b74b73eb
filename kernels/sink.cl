/* What a pass does with its results, LANES neighbouring bins at a time.
 *
 * Options: SINK, SINK_LENGTH (later bins are dropped), SINK_STRIDE, SINK_SPLIT, SINK_SWAP,
 * SINK_CHIRP, SINK_SCALE, SINK_REAL_INPUT, LEVELS. */

#define SINK_COMPLEX 0
#define SINK_POWER 1
#define SINK_POLAR 2
#define SINK_TOTALS 3

#define SINK_IS_INTERLEAVED ((SINK == SINK_COMPLEX || SINK == SINK_POLAR) && !SINK_SPLIT)

struct sink {
    __global scalar *first, *second; /* for SINK_TOTALS, the totals and the histogram */
    __global const scalar *chirp;    /* SINK_LENGTH + LANES real parts, then as many imaginary */
    float2 level_line;               /* level = x log2(power) + y */
};

#if SINK == SINK_TOTALS

typedef struct {
    real sum, peak;
} total;

INLINE total add_power(total so_far, real power)
{
    total result = {so_far.sum + power, larger(so_far.peak, power)};
    return result;
}

/* A bin's place by ascending frequency. */
INLINE uint shifted(uint bin)
{
    return (bin + SINK_LENGTH / 2) % SINK_LENGTH;
}

/* Counts the first `lanes` lanes in the histogram, whose bins go by ascending frequency. */
INLINE void count_levels(struct sink sink, uint bin, uint lanes, real power)
{
#if LEVELS
    real level = log2(larger(power, (real)FLT_MIN)) * sink.level_line.x + sink.level_line.y;
    int levels[LANES];
    store_lanes(WIDE(convert_int)(clamp(level, 0.0f, LEVELS - 1.0f)), levels);
    for (uint lane = 0; lane < lanes && bin + lane < SINK_LENGTH; lane++) {
        __global uint *count =
            (__global uint *)sink.second + shifted(bin + lane) * LEVELS + levels[lane];
#if LANES == 1
        atomic_inc(count);
#else
        ++*count; /* the host gives each bin to one work-item */
        /* The bin two lines on is likely to have about the same level. */
        preload(count + 2 * FIRST_LENGTH * LEVELS, sizeof *count, false);
#endif
    }
#endif
}

#else

INLINE struct sink sink_row(struct sink sink, size_t offset)
{
    sink.first += SINK_IS_INTERLEAVED ? 2 * offset : offset;
    if (SINK_SPLIT)
        sink.second += offset;
    return sink;
}

#if SINK == SINK_POLAR
__constant scalar lane_numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

INLINE cplx to_polar(cplx z, uint bin)
{
    const scalar pi = NUMBER(3.14159265358979323846);
    if (SINK_REAL_INPUT) {
        /* These two bins are real, and rounding must not tip a phase of pi over to -pi. */
        real bins = load_lanes(lane_numbers) + (scalar)bin;
        z.im = bins == 0 || bins == SINK_LENGTH * NUMBER(0.5) ? (real)0 : z.im;
    }
    real phase = atan2(z.im, z.re);
    phase = phase <= -pi ? (real)pi : phase;
    real magnitude = hypot(z.re, z.im);
    return make(magnitude, magnitude == 0 ? (real)0 : phase);
}
#endif

/* The one or two numbers that are stored for a bin. */
INLINE cplx encode(struct sink sink, uint bin, cplx z)
{
    if (SINK_CHIRP) {
        __global const scalar *chirp = sink.chirp + bin;
        z = multiply(z, make(load_lanes(chirp), load_lanes(chirp + SINK_LENGTH + LANES)));
    }
    z = scale(SINK_SWAP ? swap_parts(z) : z, (real)NUMBER(SINK_SCALE));
#if SINK == SINK_POWER
    return make(power_of(z), (real)0);
#elif SINK == SINK_POLAR
    return to_polar(z, bin);
#else
    return z;
#endif
}

INLINE void store_one(struct sink sink, size_t bin, pair numbers)
{
    size_t at = bin * SINK_STRIDE;
    if (SINK_IS_INTERLEAVED)
        ((__global pair *)sink.first)[at] = numbers;
    else
        sink.first[at] = numbers.x;
    if (SINK_SPLIT)
        sink.second[at] = numbers.y;
}

INLINE void store_whole(struct sink sink, size_t bin, cplx numbers)
{
#if LANES == 1
    store_one(sink, bin, (pair)(numbers.re, numbers.im));
#elif SINK_IS_INTERLEAVED
    real low = 0, high = 0;
    low.even = numbers.re.lo;
    low.odd = numbers.im.lo;
    high.even = numbers.re.hi;
    high.odd = numbers.im.hi;
    store_lanes(low, sink.first + 2 * bin);
    store_lanes(high, sink.first + 2 * bin + LANES);
#else
    store_lanes(numbers.re, sink.first + bin);
    if (SINK_SPLIT)
        store_lanes(numbers.im, sink.second + bin);
#endif
}

/* Stores those of the first `lanes` lanes that are within the row. */
INLINE void store_checked(struct sink sink, uint bin, uint lanes, cplx numbers)
{
    if (SINK_STRIDE == 1 && lanes == LANES && bin + LANES <= SINK_LENGTH) {
        store_whole(sink, bin, numbers);
        return;
    }
    scalar first[LANES], second[LANES];
    store_lanes(numbers.re, first);
    store_lanes(numbers.im, second);
    for (uint lane = 0; lane < lanes && bin + lane < SINK_LENGTH; lane++)
        store_one(sink, bin + lane, (pair)(first[lane], second[lane]));
}

#endif
