/* The CPU shape: no barriers, and a vector's lanes are neighbouring columns of a matrix.
 *
 * A row of input is read as FIRST_LENGTH lines of SECOND_LENGTH. The first pass transforms the
 * columns, a tile of LANES at a time, in place in `matrix`. The second transposes LANES lines into
 * `tile` and transforms those, which leaves neighbouring bins in neighbouring lanes.
 *
 * Options: FIRST_LENGTH, SECOND_LENGTH; FIRST_STAGES and SECOND_STAGES, lists of
 * STAGE(number, radix, span, table); FIRST_RADIX and LAST_RADIX; FIRST_PITCH and SECOND_PITCH, the
 * vectors in a tile. */

#define LENGTH (FIRST_LENGTH * SECOND_LENGTH)
#define FIRST_TILES DIVIDE_UP(SECOND_LENGTH, LANES)
#define SECOND_TILES DIVIDE_UP(FIRST_LENGTH, LANES)
#define FIRST_BUTTERFLIES (FIRST_LENGTH / FIRST_RADIX)
#define LAST_BUTTERFLIES (SECOND_LENGTH / LAST_RADIX)

/* Simple ends are fused into the outer butterflies. The rest get a loop of their own, which keeps
 * their checks from being compiled once for each point. */
#define FUSED_SOURCE (SOURCE_LENGTH == LENGTH && SOURCE_STRIDE == 1 && SECOND_LENGTH % LANES == 0)
#define WHOLE_SINK (SINK_LENGTH == LENGTH && SINK_STRIDE == 1 && FIRST_LENGTH % LANES == 0)
#define FUSED_SINK (SINK == SINK_TOTALS ? !LEVELS : WHOLE_SINK && SINK != SINK_POLAR)

/* Whether a row's tables and matrix are too large to stay in the nearer caches. */
#define LONG_ROW (LENGTH > 16384)
#define ask_for(start, bytes) preload(start, bytes, !LONG_ROW)

struct pass {
    bool first;
    uint length;
    size_t tile;
    __global cplx *points;
    __global const pair *twiddles;
    __global const factor *factors;
    struct source source;
    struct sink sink;
    __global const cplx *matrix;
    __global const source_element *next_row;
    const ushort *places; /* input_place of each line, where that would take divisions */
};

/* Gaps keep points a power of two apart out of one cache set. Where a and b have no bit in common,
 * padded(a + b) is padded(a) + padded(b), so offsets within a butterfly stay constants. */
INLINE size_t padded(uint length, size_t index)
{
    return IS_POWER_OF_TWO(length) ? index + index / 16 + index / 256 : index;
}

/* Where an input goes so that in-place stages leave the output in order: its digits reversed. */
INLINE uint input_place(struct pass pass, uint index)
{
    uint place = 0;
#define STAGE(number, radix, span, table)                                                          \
    place += index / (pass.length / (span * radix)) % radix * span;
    if (pass.first) {
        FIRST_STAGES
    } else {
        SECOND_STAGES
    }
#undef STAGE
    return padded(pass.length, place);
}

/* Point q of a butterfly of the first stage. Factors are stored in the order that they are used. */
INLINE cplx read_point(struct pass pass, size_t number, size_t q)
{
    size_t line = number + q * FIRST_BUTTERFLIES;
    size_t index = line * SECOND_LENGTH + pass.tile * LANES;
    cplx z = decode(pass.source, FUSED_SOURCE ? fetch_whole(pass.source, index)
                                              : fetch_checked(pass.source, index));
    __global const factor *factors = pass.factors + pass.tile * FIRST_LENGTH;
    return FACTORS ? apply_factor(z, factors[number * FIRST_RADIX + q]) : z;
}

/* How many lanes of one of the second pass's tiles are bins. */
INLINE uint tile_lanes(uint tile)
{
    return FIRST_LENGTH % LANES ? min((uint)LANES, FIRST_LENGTH - tile * LANES) : LANES;
}

/* Point k of a butterfly of the last stage. Totals are stored in the order that they are used. */
INLINE void write_point(struct pass pass, size_t number, size_t k, cplx z)
{
    size_t line = number + k * LAST_BUTTERFLIES;
    size_t bin = line * FIRST_LENGTH + pass.tile * LANES;
    uint lanes = tile_lanes(pass.tile);
    if (SINK_LENGTH < LENGTH && bin >= SINK_LENGTH)
        return;
#if SINK == SINK_TOTALS
    __global total *totals = (__global total *)pass.sink.first + pass.tile * SECOND_LENGTH;
    totals += number * LAST_RADIX + k;
    *totals = add_power(*totals, power_of(z));
    count_levels(pass.sink, bin, lanes, power_of(z));
#else
    if (WHOLE_SINK)
        store_whole(pass.sink, bin, encode(pass.sink, bin, z));
    else
        store_checked(pass.sink, bin, lanes, encode(pass.sink, bin, z));
#endif
}

#define BLOCKS (SECOND_TILES * SECOND_LENGTH)

INLINE uint block_bin(uint block)
{
    uint line = block % SECOND_LENGTH / LAST_RADIX + block % LAST_RADIX * LAST_BUTTERFLIES;
    return line * FIRST_LENGTH + block / SECOND_LENGTH * LANES;
}

INLINE uint block_lanes(uint block)
{
    return tile_lanes(block / SECOND_LENGTH);
}

INLINE __global const cplx *own_twiddles(struct pass pass, uint radix, uint span, uint table,
                                         size_t position)
{
    return (__global const cplx *)(pass.twiddles + table) +
           (pass.tile * span + position) * twiddle_count(radix);
}

/* All columns of the first pass share their twiddles. In the second, each has its own. */
INLINE void load_twiddles(struct pass pass, uint radix, uint span, uint table, size_t position,
                          cplx *twiddles)
{
    /* Read as pairs, the shared ones would each take a shuffle besides the load. */
    __global const scalar *shared =
        (__global const scalar *)(pass.twiddles + table + position * twiddle_count(radix));
    __global const cplx *own = own_twiddles(pass, radix, span, table, position);
    UNROLLED
    for (uint i = 0; i < twiddle_count(radix); i++)
        twiddles[i] = pass.first ? make((real)shared[2 * i], (real)shared[2 * i + 1]) : own[i];
}

/* The first stage, straight from the source. */
INLINE void run_source_stage(struct pass pass, uint radix)
{
    const uint butterflies = pass.length / radix;
    ROLLED
    for (size_t line = 0; line < butterflies; line++) {
        cplx points[MAX_RADIX];
        ask_for(pass.next_row + (pass.tile * butterflies + line) * radix * LANES,
                radix * LANES * sizeof(source_element));
        UNROLLED
        for (uint slot = 0; slot < radix; slot++)
            points[slot] = read_point(pass, line, input_slot(radix, slot));
        butterfly(points, radix, false, points);
        __global cplx *home = pass.points + input_place(pass, line);
        UNROLLED
        for (uint k = 0; k < radix; k++)
            home[padded(pass.length, k)] = points[k];
    }
}

/* While a butterfly of the second pass computes, a piece of what comes later is fetched: this
 * tile's totals, then the next tile's lines and twiddles. */
INLINE void look_ahead(struct pass pass, uint radix, uint span, uint table, size_t number)
{
    const size_t line = number * radix;
#if SINK == SINK_TOTALS
    if (span == 1)
        ask_for((__global total *)pass.sink.first + pass.tile * SECOND_LENGTH + line,
                radix * sizeof(total));
#endif
    if (span * radix < SECOND_LENGTH)
        return;
    __global const cplx *squares = pass.matrix + padded(FIRST_LENGTH, (pass.tile + 1) * LANES);
    ask_for(squares + line / LANES * FIRST_PITCH + line % LANES, radix * sizeof(cplx));
    ask_for(own_twiddles(pass, radix, span, table, span + number),
            twiddle_count(radix) * sizeof(cplx));
}

/* One butterfly of a stage that joins transforms of `span` points, `radix` at a time. */
INLINE void run_butterfly(struct pass pass, uint radix, uint span, size_t position,
                          __global cplx *home, const cplx *twiddles)
{
    const bool to_sink = FUSED_SINK && !pass.first && span * radix == pass.length;
    cplx points[MAX_RADIX];
    UNROLLED
    for (uint slot = 0; slot < radix; slot++)
        points[slot] = home[padded(pass.length, input_slot(radix, slot) * span)];
    butterfly(points, radix, !pass.first || span > 1, twiddles);
    UNROLLED
    for (uint k = 0; k < radix; k++) {
        if (to_sink)
            write_point(pass, position, k, points[k]);
        else
            home[padded(pass.length, k * span)] = points[k];
    }
}

/* Each group has one butterfly at each position, and those at one position share their twiddles. */
INLINE void run_stage(struct pass pass, uint radix, uint span, uint table)
{
    const uint groups = pass.length / (span * radix);
    ROLLED
    for (size_t position = 0; position < span; position++) {
        cplx twiddles[MAX_TWIDDLES];
        if (!pass.first || span > 1)
            load_twiddles(pass, radix, span, table, position, twiddles);
        __global cplx *home = pass.points + padded(pass.length, position);
        ROLLED
        for (size_t group = 0; group < groups; group++) {
            if (LONG_ROW && !pass.first)
                look_ahead(pass, radix, span, table, position * groups + group);
            run_butterfly(pass, radix, span, position,
                          home + padded(pass.length, group * span * radix), twiddles);
        }
    }
}

/* The even (0) or odd (1) pieces of a, then those of b. NEAR takes single lanes within each group
 * of four, and FAR takes whole groups: x86 and ARM do either in one instruction. PoCL turns
 * OpenCL's shuffle2 into five times as many, so this takes the builtin of Clang, on which every
 * OpenCL compiler for CPUs is built. */
#define PICK __builtin_shufflevector
#define FOUR(first) first, first + 1, first + 2, first + 3
#define NEAR_FOUR(first) first, first + 2, first + LANES, first + LANES + 2
#if LANES == 16
#define NEAR(odd) NEAR_FOUR(odd), NEAR_FOUR(odd + 4), NEAR_FOUR(odd + 8), NEAR_FOUR(odd + 12)
#define FAR(odd) FOUR(4 * odd), FOUR(4 * odd + 8), FOUR(4 * odd + 16), FOUR(4 * odd + 24)
#elif LANES == 8
#define NEAR(odd) NEAR_FOUR(odd), NEAR_FOUR(odd + 4)
#define FAR(odd) FOUR(4 * odd), FOUR(4 * odd + 8)
#elif LANES == 4
#define NEAR(odd) NEAR_FOUR(odd)
#define FAR NEAR
#else
#define NEAR(odd) odd, odd + 2
#define FAR NEAR
#endif

/* Each round trades one bit of the lane's number for one of the line's. */
INLINE void transpose(real *lines)
{
    UNROLLED
    for (uint bit = 1; bit < LANES; bit *= 2) {
        UNROLLED
        for (uint i = 0; i < LANES; i++) {
            if (i & bit)
                continue;
            real a = lines[i], b = lines[i + bit];
            lines[i] = bit < 4 ? PICK(a, b, NEAR(0)) : PICK(a, b, FAR(0));
            lines[i + bit] = bit < 4 ? PICK(a, b, NEAR(1)) : PICK(a, b, FAR(1));
        }
    }
}

/* Moves the real or the imaginary parts of a square of the matrix into the second pass's tile. */
INLINE void gather_square(struct pass pass, __global const cplx *square, uint first_line, uint part)
{
    real lines[LANES];
    UNROLLED
    for (uint i = 0; i < LANES; i++)
        lines[i] = ((__global const real *)&square[i])[part];
    transpose(lines);
    UNROLLED
    for (uint i = 0; i < LANES; i++) {
        uint place = IS_POWER_OF_TWO(SECOND_LENGTH)
                         ? input_place(pass, first_line) + input_place(pass, i)
                         : pass.places[first_line + i];
        if (SECOND_LENGTH % LANES == 0 || first_line + i < SECOND_LENGTH)
            ((__global real *)&pass.points[place])[part] = lines[i];
    }
}

INLINE void run_first_pass(struct pass pass)
{
    if (!FUSED_SOURCE) {
        ROLLED
        for (uint line = 0; line < FIRST_LENGTH; line++) {
            ask_for(pass.next_row + (pass.tile * FIRST_LENGTH + line) * LANES,
                    LANES * sizeof(source_element));
            pass.points[input_place(pass, line)] =
                read_point(pass, line % FIRST_BUTTERFLIES, line / FIRST_BUTTERFLIES);
        }
    }
#define STAGE(number, radix, span, table)                                                          \
    if (FUSED_SOURCE && number == 0)                                                               \
        run_source_stage(pass, radix);                                                             \
    else                                                                                           \
        run_stage(pass, radix, span, table);
    FIRST_STAGES
#undef STAGE
}

INLINE void run_second_pass(struct pass pass, __global const cplx *matrix)
{
    __global const cplx *squares = matrix + padded(FIRST_LENGTH, pass.tile * LANES);
    ROLLED
    for (uint i = 0; i < 2 * FIRST_TILES; i++)
        gather_square(pass, squares + i / 2 * FIRST_PITCH, i / 2 * LANES, i % 2);
#define STAGE(number, radix, span, table) run_stage(pass, radix, span, table);
    SECOND_STAGES
#undef STAGE
    if (!FUSED_SINK) {
        ROLLED
        for (uint line = 0; line < SECOND_LENGTH; line++)
            write_point(pass, line % LAST_BUTTERFLIES, line / LAST_BUTTERFLIES,
                        pass.points[padded(SECOND_LENGTH, line)]);
    }
}

/* Where a work-item's share of `count` things starts. */
INLINE uint share_start(uint count, uint item, uint items)
{
    return (ulong)count * item / items;
}

/* Dimension 1 shares out rows: each slot has a matrix and totals of its own. Dimension 0 shares out
 * the tiles of a long row, whose passes are then launched one at a time; `passes` has a bit for
 * each. */
__kernel __attribute__((reqd_work_group_size(1, 1, 1))) void
run_passes(__global const source_element *input, __global const source_element *second_input,
           __global scalar *output, __global scalar *second_output, __global const factor *factors,
           __global const pair *twiddles, __global const scalar *chirp, ulong input_start,
           ulong input_distance, ulong output_start, ulong output_distance, uint rows, float2 zero,
           float limit, float2 level_line, __global cplx *scratch, uint passes)
{
    const uint item = get_global_id(0), items = get_global_size(0);
    const uint slot = get_global_id(1), slots = get_global_size(1);
    __global cplx *matrix = scratch + (size_t)slot * (FIRST_TILES * FIRST_PITCH + SECOND_PITCH);
    __global cplx *tile = matrix + FIRST_TILES * FIRST_PITCH + item * SECOND_PITCH;
    const struct source source = {input, second_input, zero, limit};
    const struct sink sink = {output, second_output, chirp, level_line};
    struct pass first = {true, FIRST_LENGTH, 0, matrix, twiddles, factors, source, sink, matrix};
    struct pass second = {false, SECOND_LENGTH, 0, tile, twiddles, factors, source, sink, matrix};
    ushort places[FIRST_TILES * LANES];
    second.places = places;
    ROLLED
    for (uint line = 0; !IS_POWER_OF_TWO(SECOND_LENGTH) && line < FIRST_TILES * LANES; line++)
        places[line] = input_place(second, line);

    const uint end_row = share_start(rows, slot + 1, slots);
    const uint first_start = share_start(FIRST_TILES, item, items);
    const uint first_end = passes & 1 ? share_start(FIRST_TILES, item + 1, items) : 0;
    const uint second_start = share_start(SECOND_TILES, item, items);
    const uint second_end = passes & 2 ? share_start(SECOND_TILES, item + 1, items) : 0;
    for (uint row = share_start(rows, slot, slots); row < end_row; row++) {
        first.source = source_row(source, input_start + row * input_distance);
        first.next_row = first.source.first + input_distance;
#if SINK == SINK_TOTALS
        second.sink.first = output + 2 * slot * output_distance;
#else
        second.sink = sink_row(sink, output_start + row * output_distance);
#endif
        ROLLED
        for (first.tile = first_start; first.tile < first_end; first.tile++) {
            first.points = matrix + first.tile * FIRST_PITCH;
            run_first_pass(first);
        }
        ROLLED
        for (second.tile = second_start; second.tile < second_end; second.tile++)
            run_second_pass(second, matrix);
    }
}
