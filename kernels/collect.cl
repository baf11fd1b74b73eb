/* Merges the totals that each slot has kept, and clears them. A slot has BLOCKS blocks of LANES
 * sums and LANES peaks. The shape defines BLOCKS, and which bins a block has. */

/* Takes the totals of `count` slots that lie `step` blocks apart. */
INLINE total take_totals(__global total *totals, uint count, size_t step)
{
    const total nothing = {(real)0, (real)0};
    total merged = nothing;
#if LANES == 1
#pragma unroll 8
#else
    ROLLED
#endif
    for (uint i = 0; i < count; i++) {
        merged.sum += totals[i * step].sum;
        merged.peak = larger(merged.peak, totals[i * step].peak);
    }
    ROLLED
    for (uint i = 0; i < count; i++)
        totals[i * step] = nothing;
    return merged;
}

/* A GPU has too many slots for one work-item to walk. This leaves as many as dimension 1 has. */
__kernel void fold(__global total *totals, uint slots)
{
    const uint block = get_global_id(0), slot = get_global_id(1), kept = get_global_size(1);
    if (block >= BLOCKS)
        return;
    __global total *own = totals + (size_t)slot * BLOCKS + block;
    *own = take_totals(own, DIVIDE_UP(slots - slot, kept), (size_t)kept * BLOCKS);
}

/* Writes the first `lanes` lanes, from `bin` on, by ascending frequency. */
INLINE void write_bins(__global float *power, uint bin, uint lanes, real values)
{
    const uint negative = SINK_LENGTH - SINK_LENGTH / 2;
    values = values < FLT_MAX ? values : (real)FLT_MAX;
    if (lanes == LANES && bin + LANES <= (bin < negative ? negative : SINK_LENGTH)) {
        store_lanes(values, power + shifted(bin));
        return;
    }
    float numbers[LANES];
    store_lanes(values, numbers);
    ROLLED
    for (uint lane = 0; lane < lanes && bin + lane < SINK_LENGTH; lane++)
        power[shifted(bin + lane)] = numbers[lane];
}

__kernel void collect(__global total *totals, uint slots, __global float *power, uint blocks_each)
{
    const uint start = get_global_id(0) * blocks_each, end = min(start + blocks_each, (uint)BLOCKS);
    ROLLED
    for (uint block = start; block < end; block++) {
        total merged = take_totals(totals + block, slots, BLOCKS);
        write_bins(power, block_bin(block), block_lanes(block), merged.sum);
        write_bins(power + SINK_LENGTH, block_bin(block), block_lanes(block), merged.peak);
    }
}
