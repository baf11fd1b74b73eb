/* The steps of the job around a library's FFT. Work-items take two samples or bins at a time, so
 * that every access to the floats is 16 bytes wide. */

/* Dimension 0 is the pair within a row, and dimension 1 the row. */
kernel void convert(global const uchar4 *samples, global const float2 *window, global float4 *rows,
                    uint first_row)
{
    size_t pair = get_global_id(0), row = get_global_id(1), pairs = get_global_size(0);
    float4 values = convert_float4(samples[(first_row + row) * pairs + pair]) - 127.5f;
    rows[row * pairs + pair] = values * window[pair].xxyy;
}

/* Dimension 1 is a share of the rows. A partial result holds two sums, then two peaks. */
kernel void reduce(global const float4 *rows, global float4 *partials, uint row_count,
                   uint first_row)
{
    size_t pair = get_global_id(0), share = get_global_id(1), pairs = get_global_size(0);
    float4 partial = first_row == 0 ? (float4)0 : partials[share * pairs + pair];
#pragma unroll 4
    for (size_t row = share; row < row_count; row += get_global_size(1)) {
        float4 bins = rows[row * pairs + pair];
        float2 power = bins.even * bins.even + bins.odd * bins.odd;
        partial = (float4)(partial.lo + power, fmax(partial.hi, power));
    }
    partials[share * pairs + pair] = partial;
}

/* Merges `share_count` partial results into as many as dimension 1 has, in place. */
kernel void merge(global float4 *partials, uint share_count)
{
    size_t pair = get_global_id(0), first = get_global_id(1), pairs = get_global_size(0);
    float4 total = 0;
#pragma unroll 8
    for (size_t share = first; share < share_count; share += get_global_size(1)) {
        float4 partial = partials[share * pairs + pair];
        total = (float4)(total.lo + partial.lo, fmax(total.hi, partial.hi));
    }
    partials[first * pairs + pair] = total;
}
