/* The GPU shape: one pass of a Stockham FFT. THREADS work-items hold a column of PASS_LENGTH points
 * in registers, and trade them through local memory between stages. A work-group takes
 * GROUP_COLUMNS neighbouring columns of a row or, if one pass is the whole FFT, GROUP_ROWS rows.
 *
 * Options: LENGTH; PASS_SPAN, the product of the earlier passes' lengths; STAGES, a list of
 * STAGE(number, radix, span, table); STAGE_COUNT; FIRST_RADIX; LAST_RADIX; POINTS, the most that a
 * work-item holds; PITCH, a column's room in local memory; LOOPS, HOLD_TWIDDLES, HOLD_FACTORS and
 * PREFETCH, described at the kernel. */

#define COLUMNS (LENGTH / PASS_LENGTH)
#define GROUP_SIZE (THREADS * GROUP_COLUMNS * GROUP_ROWS)

/* The share of a stage that falls to one work-item. */
struct seat {
    uint thread, column;
    __local pair *exchange;
};

struct pass {
    __local pair *exchange;
    __global const pair *twiddles;
    __global const factor *factors;
};

/* Neighbouring work-items take neighbouring columns, which is how they lie in global memory. Only
 * the first of several passes writes each column in one piece, so its last stage sits the other
 * way. */
INLINE struct seat seat_for(struct pass pass, bool last_stage)
{
    const bool along = GROUP_COLUMNS == 1 || (last_stage && PASS_SPAN == 1 && STAGE_COUNT > 1);
    const uint item = get_local_id(0);
    uint place = along ? item / THREADS : item % GROUP_COLUMNS;
    if (GROUP_COLUMNS * GROUP_ROWS == 1)
        place = 0;
    struct seat seat = {
        along ? item % THREADS : item / GROUP_COLUMNS,
        COLUMNS == 1 ? 0 : (uint)get_group_id(0) * GROUP_COLUMNS + place % GROUP_COLUMNS,
        pass.exchange + place * PITCH,
    };
    return seat;
}

INLINE uint butterflies_each(uint radix)
{
    return DIVIDE_UP(PASS_LENGTH / radix, THREADS);
}

/* Whether a work-item's i-th butterfly exists. */
INLINE bool is_busy(struct seat seat, uint radix, uint i)
{
    return (COLUMNS % GROUP_COLUMNS == 0 || seat.column < COLUMNS) &&
           ((i + 1) * THREADS <= PASS_LENGTH / radix ||
            seat.thread + i * THREADS < PASS_LENGTH / radix);
}

/* Where a work-item's point is in the column: before any stage, and after the last. */
INLINE uint line_of(struct seat seat, uint radix, uint point)
{
    return seat.thread + point / radix * THREADS + point % radix * (PASS_LENGTH / radix);
}

INLINE uint bin_of(struct seat seat, uint point)
{
    uint position = seat.column % PASS_SPAN;
    return (seat.column - position) * PASS_LENGTH + position +
           line_of(seat, LAST_RADIX, point) * PASS_SPAN;
}

/* Gaps keep strided writes in different banks. Where a and b have no bit in common, padded(a + b)
 * is padded(a) + padded(b), so offsets within a butterfly stay constants. Other lengths start with
 * an odd radix, whose stride needs no gaps. */
INLINE uint padded(uint index)
{
    return IS_POWER_OF_TWO(PASS_LENGTH) ? index + index / (FIRST_RADIX > 16 ? 32 : 16) : index;
}

#define FOR_EACH_POINT(point, seat, radix)                                                         \
    UNROLLED                                                                                       \
    for (uint point = 0; point < butterflies_each(radix) * radix; point++)                         \
        if (is_busy(seat, radix, point / radix))

INLINE uint slot_of(uint radix, uint point)
{
    return point - point % radix + input_slot(radix, point % radix);
}

INLINE void fetch_column(struct pass pass, struct source source, fetched *stored)
{
    const struct seat seat = seat_for(pass, false);
    FOR_EACH_POINT (point, seat, FIRST_RADIX) {
        uint offset = line_of(seat, FIRST_RADIX, point) * COLUMNS - seat.thread * COLUMNS;
        uint start = seat.thread * COLUMNS + seat.column;
        if (SOURCE_LENGTH == LENGTH)
            stored[point] = fetch_whole(source_row(source, (size_t)start * SOURCE_STRIDE), offset);
        else
            stored[point] = fetch_checked(source, start + offset);
    }
}

INLINE void load_factors(struct pass pass, factor *factors)
{
    const struct seat seat = seat_for(pass, false);
    __global const factor *tile = pass.factors +
                                  seat.column / GROUP_COLUMNS * (GROUP_COLUMNS * PASS_LENGTH) +
                                  seat.column % GROUP_COLUMNS + seat.thread * GROUP_COLUMNS;
    FOR_EACH_POINT (point, seat, FIRST_RADIX)
        factors[point] = tile[(line_of(seat, FIRST_RADIX, point) - seat.thread) * GROUP_COLUMNS];
}

INLINE void decode_column(struct pass pass, struct source source, const fetched *stored,
                          const factor *factors, cplx *points)
{
    FOR_EACH_POINT (point, seat_for(pass, false), FIRST_RADIX) {
        cplx z = decode(source, stored[point]);
        points[slot_of(FIRST_RADIX, point)] = FACTORS ? apply_factor(z, factors[point]) : z;
    }
}

INLINE void load_twiddles(struct pass pass, uint radix, uint span, uint table, cplx *twiddles)
{
    const struct seat seat = seat_for(pass, span * radix == PASS_LENGTH);
    FOR_EACH_POINT (point, seat, radix) {
        uint position = (seat.thread + point / radix * THREADS) % span;
        __global const pair *own =
            pass.twiddles + table + (position * PASS_SPAN + seat.column % PASS_SPAN);
        if (span * PASS_SPAN > 1 && point % radix < twiddle_count(radix))
            twiddles[point] = broadcast(own[point % radix * span * PASS_SPAN]);
    }
}

INLINE void read_exchange(struct seat seat, uint radix, cplx *points)
{
    FOR_EACH_POINT (point, seat, radix) {
        uint offset = line_of(seat, radix, point) - seat.thread;
        points[slot_of(radix, point)] =
            broadcast(seat.exchange[padded(seat.thread) + padded(offset)]);
    }
}

INLINE void write_exchange(struct seat seat, uint radix, uint span, const cplx *points)
{
    FOR_EACH_POINT (point, seat, radix) {
        uint number = seat.thread + point / radix * THREADS, position = number % span;
        __local pair *home = seat.exchange + padded((number - position) * radix + position);
        home[padded(point % radix * span)] = (pair)(points[point].re, points[point].im);
    }
}

/* Joins transforms of `span` points, `radix` at a time. */
INLINE void run_stage(struct pass pass, uint radix, uint span, const cplx *twiddles, cplx *points)
{
    const bool last = span * radix == PASS_LENGTH;
    const struct seat seat = seat_for(pass, last);
    if (span > 1)
        read_exchange(seat, radix, points);
    UNROLLED
    for (uint i = 0; i < butterflies_each(radix); i++)
        if (is_busy(seat, radix, i))
            butterfly(points + i * radix, radix, span * PASS_SPAN > 1, twiddles + i * radix);
    if (last)
        return;
    if (span > 1 || LOOPS)
        barrier(CLK_LOCAL_MEM_FENCE);
    write_exchange(seat, radix, span, points);
    /* In place, the row must have been read before another work-item writes to it. */
    barrier(CLK_LOCAL_MEM_FENCE | (COLUMNS == 1 && SINK != SINK_TOTALS ? CLK_GLOBAL_MEM_FENCE : 0));
}

#if SINK == SINK_TOTALS

/* Totals are saved in the order of their bins. */
#define BLOCKS SINK_LENGTH
#define block_bin(block) (block)
#define block_lanes(block) 1

INLINE void add_column(struct pass pass, struct sink sink, const cplx *points, total *totals)
{
    const struct seat seat = seat_for(pass, true);
    FOR_EACH_POINT (point, seat, LAST_RADIX) {
        totals[point] = add_power(totals[point], power_of(points[point]));
        count_levels(sink, bin_of(seat, point), 1, power_of(points[point]));
    }
}

INLINE void save_totals(struct pass pass, __global pair *saved, const total *totals)
{
    const struct seat seat = seat_for(pass, true);
    pair before[POINTS];
    FOR_EACH_POINT (point, seat, LAST_RADIX)
        if (SINK_LENGTH == LENGTH || bin_of(seat, point) < SINK_LENGTH)
            before[point] = saved[bin_of(seat, point)];
    FOR_EACH_POINT (point, seat, LAST_RADIX)
        if (SINK_LENGTH == LENGTH || bin_of(seat, point) < SINK_LENGTH)
            saved[bin_of(seat, point)] = (pair)(before[point].x + totals[point].sum,
                                                larger(before[point].y, totals[point].peak));
}

#else

INLINE void store_column(struct pass pass, struct sink sink, const cplx *points)
{
    const struct seat seat = seat_for(pass, true);
    const uint start = bin_of(seat, 0);
    FOR_EACH_POINT (point, seat, LAST_RADIX) {
        uint bin = bin_of(seat, point);
        if (SINK_LENGTH == LENGTH || bin < SINK_LENGTH)
            store_whole(sink_row(sink, (size_t)start * SINK_STRIDE), bin - start,
                        encode(sink, bin, points[point]));
    }
}

#endif

/* Dimension 0 covers the columns, and dimension 1 the slots. With LOOPS a slot takes many rows, and
 * keeps its totals in registers throughout. So it may its twiddles and factors, and with PREFETCH
 * it asks for the next row's samples before it transforms this one's. */
__kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void
run_passes(__global const source_element *input, __global const source_element *second_input,
           __global scalar *output, __global scalar *second_output, __global const factor *factors,
           __global const pair *twiddles, __global const scalar *chirp, ulong input_start,
           ulong input_distance, ulong output_start, ulong output_distance, uint rows, float2 zero,
           float limit, float2 level_line)
{
    __local pair exchange[STAGE_COUNT > 1 ? GROUP_COLUMNS * GROUP_ROWS * PITCH : 1];
    const struct pass pass = {exchange, twiddles, factors};
    const struct source source = {input + input_start, second_input + input_start, zero, limit};
    const struct sink sink = {output, second_output, chirp, level_line};
    const uint group_row = GROUP_ROWS == 1 ? 0 : (uint)get_local_id(0) / THREADS;
    const uint slot = (uint)get_group_id(1) * GROUP_ROWS + group_row;
    const uint slots = (uint)get_num_groups(1) * GROUP_ROWS;
    if (STAGE_COUNT == 1 && slot >= rows)
        return;

    cplx own_twiddles[STAGE_COUNT][POINTS], points[POINTS];
    factor own_factors[POINTS];
    fetched stored[POINTS];
#define STAGE(number, radix, span, table)                                                          \
    if (HOLD_TWIDDLES)                                                                             \
        load_twiddles(pass, radix, span, table, own_twiddles[number]);
    STAGES
#undef STAGE
    if (FACTORS && HOLD_FACTORS)
        load_factors(pass, own_factors);
#if SINK == SINK_TOTALS
    total totals[POINTS];
    UNROLLED
    for (uint point = 0; point < POINTS; point++)
        totals[point].sum = totals[point].peak = 0;
#endif

    /* Work-items past the last row repeat it, so that all of a group reach each barrier. */
    uint row = slot;
    if (PREFETCH)
        fetch_column(pass, source_row(source, min(row, rows - 1) * input_distance), stored);
    ROLLED
    do {
        if (!PREFETCH)
            fetch_column(pass, source_row(source, min(row, rows - 1) * input_distance), stored);
        if (FACTORS && !HOLD_FACTORS)
            load_factors(pass, own_factors);
        decode_column(pass, source, stored, own_factors, points);
        if (PREFETCH)
            fetch_column(pass, source_row(source, min(row + slots, rows - 1) * input_distance),
                         stored);
#define STAGE(number, radix, span, table)                                                          \
    if (!HOLD_TWIDDLES)                                                                            \
        load_twiddles(pass, radix, span, table, own_twiddles[number]);                             \
    run_stage(pass, radix, span, own_twiddles[number], points);
        STAGES
#undef STAGE
        if (GROUP_ROWS == 1 || row < rows) {
#if SINK == SINK_TOTALS
            add_column(pass, sink, points, totals);
#else
            store_column(pass, sink_row(sink, output_start + row * output_distance), points);
#endif
        }
        row += slots;
    } while (LOOPS && row - group_row < rows);

#if SINK == SINK_TOTALS
    if (slot < rows)
        save_totals(pass, (__global pair *)output + slot * output_distance, totals);
#endif
}
