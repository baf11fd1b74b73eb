#include "direct.h"

#include <math.h>

/* Above this, a matrix for each core would overflow the caches, so the cores share one row. */
#define CPU_OWN_MATRIX_BYTES ((size_t)1 << 21)
/* Waking another core is not worth less work than this. */
#define CPU_POINTS_PER_SLOT ((size_t)1 << 18)
/* With several slots for each core, one that is held up leaves some of its share to the others.
 * Longer rows would lose as much again by moving their totals through the caches. */
#define CPU_SLOTS_PER_CORE 4
#define CPU_SHORT_ROW_BYTES ((size_t)1 << 17)
#define MAX_ROWS ((size_t)1 << 30)
/* The second dimension of a launch is limited to 65535 groups on NVIDIA's devices. */
#define GPU_MAX_GROUPS_DOWN 65535
/* Work-items that one compute unit runs at once, at the 128 registers that a looping pass needs. */
#define GPU_RESIDENT_ITEMS 512
#define GPU_COLLECT_GROUP_SIZE 64
#define GPU_SLOTS_WORTH_FOLDING 32
#define CPU_BLOCKS_PER_ITEM 4096

static size_t row_bytes(const struct fft_direct *direct)
{
    return direct->schedule.length * 2 * direct->device->number_bytes;
}

static size_t slots_that_fit(const struct fft_device *device, size_t slot_bytes)
{
    return fft_max(1, device->max_allocation_bytes / slot_bytes);
}

static enum sfft_status prepare_cpu(struct fft_direct *direct, size_t batch)
{
    const struct fft_device *device = direct->device;
    const struct fft_schedule *schedule = &direct->schedule;
    const struct fft_pass *first = &schedule->passes[0], *second = &schedule->passes[1];
    const bool shared = row_bytes(direct) > CPU_OWN_MATRIX_BYTES;
    direct->sharers = shared ? device->compute_units : 1;
    direct->chunk = shared ? 1 : MAX_ROWS;
    const bool balances = device->compute_units > 1 && row_bytes(direct) <= CPU_SHORT_ROW_BYTES;
    const size_t slots_per_core = balances ? CPU_SLOTS_PER_CORE : 1;
    /* One slot can count levels without atomics. */
    direct->slots[0] = shared || direct->sink.levels ? 1 : device->compute_units * slots_per_core;
    if (direct->sink.kind == FFT_SINK_TOTALS)
        direct->sink.distance = second->tiles * second->length * schedule->lanes;

    size_t vectors = first->tiles * first->pitch + direct->sharers * second->pitch;
    size_t slot_bytes = vectors * schedule->lanes * 2 * device->number_bytes;
    direct->slots[0] = fft_min(fft_direct_slots(direct, batch), slots_that_fit(device, slot_bytes));
    FFT_TRY(fft_buffer_create_zeroed(device, direct->slots[0], slot_bytes, &direct->scratch[0]));
    return fft_build_cpu_passes(device, schedule, &direct->source, &direct->sink,
                                &direct->kernels[0]);
}

static enum sfft_status prepare_gpu_pass(struct fft_direct *direct, unsigned number)
{
    const struct fft_device *device = direct->device;
    const struct fft_schedule *schedule = &direct->schedule;
    const struct fft_pass *pass = &schedule->passes[number];
    const struct fft_pass_tuning *tuning = fft_pass_tuning(device, number);
    struct fft_source source = number == 0 ? direct->source : fft_plain_source(schedule->length);
    struct fft_sink sink =
        number + 1 == schedule->pass_count ? direct->sink : fft_plain_sink(schedule->length);

    bool loops = sink.kind == FFT_SINK_TOTALS || fft_chosen(tuning->loops, false);
    size_t groups_per_unit = tuning->groups_per_unit
                                 ? tuning->groups_per_unit
                                 : fft_max(1, GPU_RESIDENT_ITEMS / fft_group_size(pass));
    size_t groups_down = fft_min(fft_max(1, device->compute_units * groups_per_unit / pass->tiles),
                                 slots_that_fit(device, pass->group_rows * row_bytes(direct)));
    direct->slots[number] = pass->group_rows * (loops ? groups_down : GPU_MAX_GROUPS_DOWN);
    if (!loops)
        direct->chunk = fft_min(direct->chunk, direct->slots[number]);
    return fft_build_gpu_pass(device, schedule, number, &source, &sink, loops,
                              &direct->kernels[number]);
}

static void release_kernels(struct fft_direct *direct)
{
    for (unsigned i = 0; i < FFT_MAX_PASSES; i++)
        fft_kernels_release(&direct->kernels[i]);
}

/* A kernel that needs many registers may allow smaller groups than its device does. Lowers
 * *group_size to the first such limit. */
static enum sfft_status build_gpu_passes(struct fft_direct *direct, size_t *group_size)
{
    for (unsigned i = 0; i < direct->schedule.pass_count; i++) {
        FFT_TRY(prepare_gpu_pass(direct, i));
        size_t allowed = fft_kernel_max_group_size(direct->device, direct->kernels[i].passes);
        if (allowed < fft_group_size(&direct->schedule.passes[i])) {
            *group_size = allowed;
            break;
        }
    }
    return SFFT_OK;
}

static enum sfft_status prepare_gpu(struct fft_direct *direct, size_t batch)
{
    const struct fft_device *device = direct->device;
    const struct fft_schedule *schedule = &direct->schedule;
    if (schedule->pass_count > 1 && row_bytes(direct) > device->max_allocation_bytes)
        return SFFT_ERROR_TOO_LARGE;
    if (direct->sink.kind == FFT_SINK_TOTALS)
        direct->sink.distance = direct->sink.length;

    for (size_t group_size = device->max_group_size, tried = 0; group_size != tried;) {
        tried = group_size;
        release_kernels(direct);
        fft_schedule(&direct->schedule, device, schedule->length, group_size);
        direct->chunk = fft_min(batch, MAX_ROWS);
        FFT_TRY(build_gpu_passes(direct, &group_size));
    }
    if (schedule->pass_count > 1)
        direct->chunk =
            fft_min(direct->chunk, fft_max(1, device->scratch_bytes / row_bytes(direct)));
    for (unsigned i = 0; i < 2 && i + 1 < schedule->pass_count; i++)
        FFT_TRY(fft_buffer_create(device, direct->chunk, row_bytes(direct), &direct->scratch[i]));
    return SFFT_OK;
}

enum sfft_status fft_direct_create(struct fft_direct *direct, const struct fft_device *device,
                                   size_t length, size_t batch, const struct fft_source *source,
                                   const struct fft_sink *sink)
{
    const struct fft_schedule *schedule = &direct->schedule;
    direct->device = device;
    direct->source = *source;
    direct->sink = *sink;
    fft_schedule(&direct->schedule, device, length, device->max_group_size);
    FFT_TRY(device->cpu_shape ? prepare_cpu(direct, batch) : prepare_gpu(direct, batch));
    if (source->factors.at)
        FFT_TRY(fft_upload_factors(device, schedule, &source->factors, &direct->factors));
    if (sink->chirp.at)
        FFT_TRY(fft_upload_planes(device, &sink->chirp, sink->length + schedule->lanes,
                                  &direct->chirp));
    return fft_upload_twiddles(device, schedule, &direct->twiddles);
}

void fft_direct_release(struct fft_direct *direct)
{
    release_kernels(direct);
    fft_buffer_release(direct->twiddles);
    fft_buffer_release(direct->factors);
    fft_buffer_release(direct->chirp);
    fft_buffer_release(direct->scratch[0]);
    fft_buffer_release(direct->scratch[1]);
}

size_t fft_direct_slots(const struct fft_direct *direct, size_t count)
{
    count = fft_min(count, direct->chunk);
    if (!direct->device->cpu_shape)
        return fft_min(count, direct->slots[direct->schedule.pass_count - 1]);
    size_t rows_per_slot = fft_divide_up(CPU_POINTS_PER_SLOT, direct->schedule.length);
    return fft_min(fft_max(1, count / rows_per_slot), direct->slots[0]);
}

/* In the CPU shape `step` has a bit for each pass to run. In the GPU shape it is the pass. */
static enum sfft_status launch(const struct fft_direct *direct, cl_command_queue queue,
                               const struct fft_rows *rows, cl_uint step)
{
    const struct fft_schedule *schedule = &direct->schedule;
    const bool cpu = direct->device->cpu_shape;
    const bool first = cpu || step == 0, last = cpu || step + 1 == schedule->pass_count;
    const cl_ulong input_distance = first ? direct->source.distance : schedule->length;
    const cl_ulong output_distance = last ? direct->sink.distance : schedule->length;
    const cl_ulong input_start = first ? rows->first_input * input_distance : 0;
    const cl_ulong output_start = last ? rows->first_output * output_distance : 0;
    const cl_uint count = (cl_uint)rows->count;
    const struct fft_argument arguments[] = {
        {sizeof(cl_mem), first ? &rows->input.first : &direct->scratch[(step - 1) % 2]},
        {sizeof(cl_mem), &rows->input.second},
        {sizeof(cl_mem), last ? &rows->output.first : &direct->scratch[step % 2]},
        {sizeof(cl_mem), &rows->output.second},
        {sizeof(cl_mem), &direct->factors},
        {sizeof(cl_mem), &direct->twiddles},
        {sizeof(cl_mem), &direct->chirp},
        {sizeof input_start, &input_start},
        {sizeof input_distance, &input_distance},
        {sizeof output_start, &output_start},
        {sizeof output_distance, &output_distance},
        {sizeof count, &count},
        {sizeof rows->zero, &rows->zero},
        {sizeof rows->limit, &rows->limit},
        {sizeof rows->level_line, &rows->level_line},
        /* Only the CPU shape takes the last two. */
        {sizeof(cl_mem), &direct->scratch[0]},
        {sizeof step, &step},
    };
    const size_t argument_count = sizeof arguments / sizeof *arguments;
    if (cpu)
        return fft_launch(queue, direct->kernels[0].passes, arguments, argument_count, 1,
                          direct->sharers, fft_direct_slots(direct, count));
    const struct fft_pass *pass = &schedule->passes[step];
    return fft_launch(queue, direct->kernels[step].passes, arguments, argument_count - 2,
                      fft_group_size(pass), pass->tiles,
                      fft_divide_up(fft_min(count, direct->slots[step]), pass->group_rows));
}

static enum sfft_status enqueue_chunk(const struct fft_direct *direct, cl_command_queue queue,
                                      const struct fft_rows *rows)
{
    if (!direct->device->cpu_shape) {
        for (cl_uint pass = 0; pass < direct->schedule.pass_count; pass++)
            FFT_TRY(launch(direct, queue, rows, pass));
        return SFFT_OK;
    }
    if (direct->sharers == 1)
        return launch(direct, queue, rows, 1 | 2);
    FFT_TRY(launch(direct, queue, rows, 1));
    return launch(direct, queue, rows, 2);
}

enum sfft_status fft_direct_enqueue(const struct fft_direct *direct, cl_command_queue queue,
                                    const struct fft_rows *rows)
{
    struct fft_rows chunk = *rows;
    for (size_t done = 0; done < rows->count; done += chunk.count) {
        chunk.count = fft_min(direct->chunk, rows->count - done);
        chunk.first_input = rows->first_input + done;
        chunk.first_output = rows->first_output + done;
        FFT_TRY(enqueue_chunk(direct, queue, &chunk));
    }
    return SFFT_OK;
}

enum sfft_status fft_direct_collect(const struct fft_direct *direct, cl_command_queue queue,
                                    cl_mem totals, size_t slots, cl_mem power)
{
    const struct fft_device *device = direct->device;
    const bool cpu = device->cpu_shape;
    const struct fft_kernels *kernels = &direct->kernels[cpu ? 0 : direct->schedule.pass_count - 1];
    const size_t allowed = fft_min(fft_kernel_max_group_size(device, kernels->collect),
                                   fft_kernel_max_group_size(device, kernels->fold));
    const size_t group_size = cpu ? 1 : fft_min(allowed, GPU_COLLECT_GROUP_SIZE);
    const cl_uint blocks_each = cpu ? CPU_BLOCKS_PER_ITEM : 1;
    const size_t groups =
        fft_divide_up(direct->sink.distance / direct->schedule.lanes, group_size * blocks_each);
    cl_uint slots_left = (cl_uint)slots;
    const struct fft_argument arguments[] = {
        {sizeof(cl_mem), &totals},
        {sizeof slots_left, &slots_left},
        /* Only `collect` takes the last two. */
        {sizeof(cl_mem), &power},
        {sizeof blocks_each, &blocks_each},
    };
    if (!cpu && slots > GPU_SLOTS_WORTH_FOLDING) {
        cl_uint kept = (cl_uint)sqrt((double)slots);
        FFT_TRY(fft_launch(queue, kernels->fold, arguments, 2, group_size, groups, kept));
        slots_left = kept;
    }
    return fft_launch(queue, kernels->collect, arguments, 4, group_size, groups, 1);
}
