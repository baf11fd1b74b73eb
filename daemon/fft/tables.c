#include "tables.h"

#include <math.h>
#include <string.h>

/* A device buffer, mapped while it is filled. */
struct table {
    const struct fft_device *device;
    cl_mem buffer;
    void *numbers;
};

struct fft_complex fft_root(uint64_t numerator, uint64_t denominator)
{
    /* Whole quarter turns are taken exactly. */
    uint64_t quarters = numerator % denominator * 4;
    double angle = M_PI_2 * (double)(quarters % denominator) / (double)denominator;
    struct fft_complex root = {cos(angle), -sin(angle)};
    for (uint64_t turn = quarters / denominator; turn > 0; turn--)
        root = (struct fft_complex){root.im, -root.re};
    return root;
}

static enum sfft_status table_open(struct table *table, const struct fft_device *device,
                                   size_t count, cl_mem *buffer)
{
    FFT_TRY(fft_buffer_create(device, count, device->number_bytes, buffer));
    const size_t bytes = count * device->number_bytes;
    cl_int code;
    *table = (struct table){.device = device, .buffer = *buffer};
    table->numbers =
        clEnqueueMapBuffer(device->queue, *buffer, CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION, 0,
                           bytes, 0, NULL, NULL, &code);
    FFT_TRY(fft_status_of(code));
    memset(table->numbers, 0, bytes);
    return SFFT_OK;
}

static enum sfft_status table_close(const struct table *table)
{
    cl_command_queue queue = table->device->queue;
    FFT_TRY(fft_status_of(
        clEnqueueUnmapMemObject(queue, table->buffer, table->numbers, 0, NULL, NULL)));
    return fft_status_of(clFinish(queue));
}

static void put_number(const struct table *table, size_t index, double value)
{
    if (table->device->double_precision)
        ((double *)table->numbers)[index] = value;
    else
        ((float *)table->numbers)[index] = (float)value;
}

/* Complex numbers lie in blocks of `lanes` real parts, then `lanes` imaginary parts. */
static void put_complex(const struct table *table, size_t lanes, size_t index,
                        struct fft_complex value)
{
    size_t at = 2 * index - index % lanes;
    put_number(table, at, value.re);
    put_number(table, at + lanes, value.im);
}

/* A stage joins transforms of pass->span * stage->span points, counting the earlier passes, so no
 * twiddling is left to do between passes. */
static void put_stage(const struct table *table, const struct fft_schedule *schedule,
                      const struct fft_pass *pass, const struct fft_stage *stage)
{
    const size_t lanes = pass == schedule->passes ? 1 : schedule->lanes;
    const unsigned radix = stage->radix, count = fft_twiddles_per_butterfly(schedule, radix);
    const size_t joined = pass->span * stage->span;
    for (size_t k = 0; k < joined; k++) {
        size_t column = k % pass->span, position = k / pass->span;
        size_t block = column / lanes * stage->span + position;
        for (unsigned i = 0; i < count; i++) {
            uint64_t exponent = radix % 2 || schedule->has_all_twiddles ? i + 1 : radix >> (i + 1);
            size_t index = table->device->cpu_shape ? (block * count + i) * lanes + column % lanes
                                                    : i * joined + k;
            put_complex(table, lanes, stage->table + index, fft_root(exponent * k, joined * radix));
        }
    }
}

enum sfft_status fft_upload_twiddles(const struct fft_device *device,
                                     const struct fft_schedule *schedule, cl_mem *buffer)
{
    struct table table;
    FFT_TRY(table_open(&table, device, 2 * schedule->twiddle_count, buffer));
    for (unsigned p = 0; p < schedule->pass_count; p++) {
        const struct fft_pass *pass = &schedule->passes[p];
        for (unsigned s = 0; s < pass->stage_count; s++)
            put_stage(&table, schedule, pass, &pass->stages[s]);
    }
    return table_close(&table);
}

enum sfft_status fft_upload_factors(const struct fft_device *device,
                                    const struct fft_schedule *schedule,
                                    const struct fft_factors *factors, cl_mem *buffer)
{
    const struct fft_pass *pass = &schedule->passes[0];
    const size_t columns = schedule->length / pass->length;
    const size_t butterflies = pass->length / pass->stages[0].radix;
    const size_t count = pass->tiles * pass->length * pass->width;
    struct table table;
    FFT_TRY(table_open(&table, device, factors->is_complex ? 2 * count : count, buffer));
    for (size_t i = 0; i < factors->count; i++) {
        size_t column = i % columns, line = i / columns;
        if (device->cpu_shape)
            line = line % butterflies * pass->stages[0].radix + line / butterflies;
        size_t index =
            (column / pass->width * pass->length + line) * pass->width + column % pass->width;
        struct fft_complex factor = factors->at(factors->context, i);
        if (factors->is_complex)
            put_complex(&table, schedule->lanes, index, factor);
        else
            put_number(&table, index, factor.re);
    }
    return table_close(&table);
}

static enum sfft_status upload_in_order(const struct fft_device *device,
                                        const struct fft_factors *factors, size_t room,
                                        size_t lanes, cl_mem *buffer)
{
    struct table table;
    FFT_TRY(table_open(&table, device, 2 * room, buffer));
    for (size_t i = 0; i < factors->count; i++)
        put_complex(&table, lanes, i, factors->at(factors->context, i));
    return table_close(&table);
}

enum sfft_status fft_upload_planes(const struct fft_device *device,
                                   const struct fft_factors *factors, size_t room, cl_mem *buffer)
{
    return upload_in_order(device, factors, room, room, buffer);
}

enum sfft_status fft_upload_pairs(const struct fft_device *device,
                                  const struct fft_factors *factors, cl_mem *buffer)
{
    return upload_in_order(device, factors, factors->count, 1, buffer);
}
