/* Merges the totals that each slot has kept, and clears them. A block is LANES sums, then LANES
 * peaks, and a slot has `blocks` of them. Lengths are arguments, so that one build serves all. */

typedef struct {
    real sum, peak;
} total;

/* Takes the totals of `count` slots that lie `step` blocks apart. */
INLINE total take_totals(__global total *totals, uint count, size_t step)
{
    const total nothing = {(real)0, (real)0};
    total merged = nothing;
#if LANES == 1
#pragma unroll 8
#endif
    for (uint i = 0; i < count; i++) {
        merged.sum += totals[i * step].sum;
        merged.peak = larger(merged.peak, totals[i * step].peak);
    }
    for (uint i = 0; i < count; i++)
        totals[i * step] = nothing;
    return merged;
}

/* A GPU has too many slots for one work-item to walk. This leaves as many as dimension 1 has. */
__kernel void fold(__global total *totals, uint blocks, uint slots)
{
    const uint block = get_global_id(0), slot = get_global_id(1), kept = get_global_size(1);
    if (block >= blocks)
        return;
    __global total *own = totals + (size_t)slot * blocks + block;
    *own = take_totals(own, DIVIDE_UP(slots - slot, kept), (size_t)kept * blocks);
}

/* Writes the first `lanes` lanes, from `bin` on, by ascending frequency. */
INLINE void write_bins(__global float *power, uint length, uint bin, uint lanes, real values)
{
    const uint negative = length - length / 2;
    values = values < FLT_MAX ? values : (real)FLT_MAX;
    if (lanes == LANES && (bin + LANES <= negative || (bin >= negative && bin + LANES <= length))) {
        store_lanes(values, power + (bin < negative ? bin + length / 2 : bin - negative));
        return;
    }
    float numbers[LANES];
    store_lanes(values, numbers);
    for (uint lane = 0; lane < lanes && bin < length; lane++, bin++)
        power[bin < negative ? bin + length / 2 : bin - negative] = numbers[lane];
}

/* Bins are a matrix of `lines` by `columns`. Blocks go through it tile by tile, and through a tile
 * butterfly by butterfly. */
__kernel void collect(__global total *totals, uint blocks, uint slots, __global float *power,
                      uint length, uint lines, uint columns, uint radix, uint blocks_each)
{
    const uint start = get_global_id(0) * blocks_each, end = min(start + blocks_each, blocks);
    for (uint block = start; block < end; block++) {
        total merged = take_totals(totals + block, slots, blocks);
        uint line = block % lines / radix + block % radix * (lines / radix);
        uint column = block / lines * LANES, bin = line * columns + column;
        uint lanes = min((uint)LANES, columns - column);
        write_bins(power, length, bin, lanes, merged.sum);
        write_bins(power + length, length, bin, lanes, merged.peak);
    }
}
