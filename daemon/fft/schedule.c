#include "schedule.h"

#include <assert.h>
#include <math.h>

#define GPU_RADIX 16
#define GPU_GROUP_SIZE 256
#define GPU_SMALL_GROUP_SIZE 64
/* Four complex floats fill the smallest piece that a GPU reads from global memory. */
#define GPU_MIN_COLUMNS 4
#define BANKS 16
/* Past this length, reading more twiddles costs what their lighter arithmetic saves. */
#define CPU_ALL_TWIDDLES_LENGTH 16384
/* Longer rows wait for memory in their first stage, and gain nothing from a small radix there. */
#define CPU_SMALL_START_LENGTH 262144
#define CPU_SOURCE_BIT_COST 0.1
#define CPU_MAX_PASS_LENGTH 32768
/* The tiles that each pass can have before it slows. The second's must stay in the first cache
 * beside its twiddles and totals. */
#define CPU_FIRST_TILE_BYTES 131072
#define CPU_SECOND_TILE_BYTES 8192

static const unsigned primes[] = {7, 5, 3, 2};
#define PRIME_COUNT (sizeof primes / sizeof *primes)

bool fft_is_smooth(size_t length)
{
    for (size_t i = 0; i < PRIME_COUNT; i++)
        while (length % primes[i] == 0)
            length /= primes[i];
    return length == 1;
}

static bool is_power_of_two(size_t n)
{
    return (n & (n - 1)) == 0;
}

static unsigned floor_log2(size_t n)
{
    unsigned bits = 0;
    while (n >>= 1)
        bits++;
    return bits;
}

unsigned fft_twiddles_per_butterfly(const struct fft_schedule *schedule, unsigned radix)
{
    return radix % 2 || schedule->has_all_twiddles ? radix - 1 : floor_log2(radix);
}

unsigned fft_last_radix(const struct fft_pass *pass)
{
    return pass->stages[pass->stage_count - 1].radix;
}

size_t fft_group_size(const struct fft_pass *pass)
{
    return pass->threads * pass->width * pass->group_rows;
}

const struct fft_pass_tuning *fft_pass_tuning(const struct fft_device *device, unsigned pass)
{
    static const struct fft_pass_tuning untuned;
    const size_t count = sizeof device->tuning.passes / sizeof *device->tuning.passes;
    return pass < count ? &device->tuning.passes[pass] : &untuned;
}

static void add_stage(struct fft_pass *pass, unsigned radix)
{
    assert(pass->stage_count < FFT_MAX_STAGES);
    pass->stages[pass->stage_count++] = (struct fft_stage){.radix = radix, .span = pass->length};
    pass->length *= radix;
}

/* Odd radices first, then as few powers of two as will do: of about equal size, or with
 * `starts_small` all as large as can be but the first. */
static struct fft_pass pass_of(size_t length, unsigned max_radix, bool starts_small)
{
    struct fft_pass pass = {.length = 1};
    for (size_t i = 0; primes[i] != 2; i++)
        for (; length % primes[i] == 0; length /= primes[i])
            add_stage(&pass, primes[i]);
    unsigned bits = floor_log2(length);
    for (size_t left = fft_divide_up(bits, floor_log2(max_radix)); left > 0; left--) {
        unsigned taken = (unsigned)(starts_small ? bits - (left - 1) * floor_log2(max_radix)
                                                 : fft_divide_up(bits, left));
        add_stage(&pass, 1U << taken);
        bits -= taken;
    }
    if (pass.stage_count == 0)
        add_stage(&pass, 1);
    return pass;
}

static bool take_tuned_passes(struct fft_schedule *schedule, const struct fft_device *device)
{
    const unsigned *radices;
    while (*(radices = fft_pass_tuning(device, schedule->pass_count)->radices)) {
        struct fft_pass *pass = &schedule->passes[schedule->pass_count++];
        pass->length = 1;
        for (; *radices; radices++)
            add_stage(pass, *radices);
    }
    return schedule->pass_count > 0;
}

/* ---- CPU shape ---- */

/* In trips of one vector through the cache. Lanes past the last column cost as much as the rest. */
static double cpu_pass_cost(const struct fft_schedule *schedule, const struct fft_pass *pass,
                            double roomy_length)
{
    const size_t tiles = fft_divide_up(schedule->length / pass->length, schedule->lanes);
    double overflow = fmax(0, log2((double)pass->length / roomy_length));
    double bits = log2((double)pass->length);
    /* Other things being equal, passes of the same length are fastest. */
    double per_vector =
        1 + pass->stage_count + 0.3 * bits + 0.003 * bits * bits + 0.05 * overflow * overflow;
    return per_vector * (double)(pass->length * tiles);
}

/* A butterfly's points take twice `radix` vector registers, and its twiddles need room too. ARM and
 * AVX-512 have 32 of them, and earlier x86 has 16. */
static unsigned cpu_radix(const struct fft_device *device)
{
#ifdef __aarch64__
    const size_t roomy_vector_bytes = 16;
#else
    const size_t roomy_vector_bytes = 64;
#endif
    return device->lanes * device->number_bytes >= roomy_vector_bytes ? 8 : 4;
}

static void split_for_cpu(struct fft_schedule *schedule, const struct fft_device *device)
{
    const size_t length = schedule->length;
    const double line_bytes = (double)(device->number_bytes * 2 * schedule->lanes);
    const bool starts_small = length <= CPU_SMALL_START_LENGTH;
    double best = INFINITY;
    schedule->pass_count = 2;
    for (size_t lines = 1; lines <= fft_min(length, CPU_MAX_PASS_LENGTH); lines++) {
        if (length % lines != 0 || length / lines > CPU_MAX_PASS_LENGTH)
            continue;
        struct fft_pass first = pass_of(lines, cpu_radix(device), starts_small);
        struct fft_pass second = pass_of(length / lines, cpu_radix(device), false);
        /* The first stage also converts and windows, and is short of registers. */
        double cost = starts_small * CPU_SOURCE_BIT_COST * log2(first.stages[0].radix) *
                          (double)length / schedule->lanes +
                      cpu_pass_cost(schedule, &first, CPU_FIRST_TILE_BYTES / line_bytes) +
                      cpu_pass_cost(schedule, &second, CPU_SECOND_TILE_BYTES / line_bytes);
        if (cost < best * 0.9999) {
            best = cost;
            schedule->passes[0] = first;
            schedule->passes[1] = second;
        }
    }
}

static void schedule_for_cpu(struct fft_schedule *schedule, const struct fft_device *device)
{
    /* A short row cannot fill a square of wide vectors. */
    while (schedule->lanes > 4 && (size_t)schedule->lanes * schedule->lanes > schedule->length)
        schedule->lanes /= 2;
    schedule->has_all_twiddles = schedule->length <= CPU_ALL_TWIDDLES_LENGTH;
    if (!take_tuned_passes(schedule, device))
        split_for_cpu(schedule, device);
    for (unsigned i = 0; i < 2; i++) {
        struct fft_pass *pass = &schedule->passes[i];
        size_t lines = fft_divide_up(pass->length, schedule->lanes) * schedule->lanes;
        pass->width = schedule->lanes;
        pass->pitch = (lines + lines / 16 + lines / 256) | 1;
    }
}

/* ---- GPU shape ---- */

/* Deals the prime factors out, largest first, each to the shortest pass so far. A pass of one
 * prime is never too long. */
static bool deal_factors(size_t length, size_t *lengths, unsigned count, size_t longest)
{
    for (unsigned i = 0; i < count; i++)
        lengths[i] = 1;
    for (size_t p = 0; p < PRIME_COUNT; p++) {
        for (; length % primes[p] == 0; length /= primes[p]) {
            unsigned shortest = 0;
            for (unsigned i = 1; i < count; i++)
                shortest = lengths[i] < lengths[shortest] ? i : shortest;
            lengths[shortest] *= primes[p];
            if (lengths[shortest] > fft_max(longest, primes[p]))
                return false;
        }
    }
    return true;
}

static void split_for_gpu(struct fft_schedule *schedule, size_t tile_points)
{
    size_t lengths[FFT_MAX_PASSES] = {schedule->length};
    unsigned count = 1;
    if (schedule->length > tile_points) {
        while (!deal_factors(schedule->length, lengths, count, tile_points / GPU_MIN_COLUMNS))
            count++;
    }
    schedule->pass_count = count;
    for (unsigned i = 0; i < count; i++)
        schedule->passes[i] = pass_of(lengths[i], GPU_RADIX, false);
}

static void assign_threads(struct fft_pass *pass, unsigned points, size_t max_group_size)
{
    for (unsigned i = 0; i < pass->stage_count; i++)
        points = pass->stages[i].radix > points ? pass->stages[i].radix : points;
    pass->threads = fft_divide_up(pass->length, points);
    if (pass->threads > max_group_size)
        pass->threads = is_power_of_two(pass->length) ? (size_t)1 << floor_log2(max_group_size)
                                                      : max_group_size;
    for (unsigned i = 0; i < pass->stage_count; i++) {
        unsigned radix = pass->stages[i].radix;
        pass->points =
            fft_max(pass->points, fft_divide_up(pass->length / radix, pass->threads) * radix);
    }
}

/* Columns start as many banks apart as there are neighbouring work-items in one column. */
static size_t gpu_pitch(const struct fft_pass *pass)
{
    size_t room = pass->length + (is_power_of_two(pass->length) ? pass->length / 16 : 0);
    if (pass->width * pass->group_rows == 1)
        return room;
    size_t offset = (pass->width > 1 ? fft_divide_up(BANKS, pass->width) : pass->threads) % BANKS;
    return room + (offset + BANKS - room % BANKS) % BANKS;
}

/* Doubles a group's columns or rows for as long as the group fits. */
static void widen(struct fft_pass *pass, size_t *side, size_t most, size_t max_group_size,
                  size_t local_points)
{
    while (*side < most) {
        *side *= 2;
        size_t room = pass->stage_count > 1 ? gpu_pitch(pass) * *side : 0;
        if (fft_group_size(pass) > max_group_size || room > local_points) {
            *side /= 2;
            return;
        }
    }
}

static void schedule_for_gpu(struct fft_schedule *schedule, const struct fft_device *device,
                             size_t max_group_size)
{
    const size_t local_points = device->local_bytes / (2 * device->number_bytes);
    const size_t group_size = fft_min(max_group_size, GPU_GROUP_SIZE);
    if (!take_tuned_passes(schedule, device))
        split_for_gpu(schedule, fft_min(local_points * 16 / 17, group_size * GPU_RADIX));
    for (unsigned i = 0; i < schedule->pass_count; i++) {
        const struct fft_pass_tuning *tuning = fft_pass_tuning(device, i);
        struct fft_pass *pass = &schedule->passes[i];
        /* Fewer work-items to a column leave room for more columns, and so for wider reads. */
        unsigned fewest_points = schedule->pass_count > 1 ? GPU_RADIX : GPU_RADIX / 2;
        assign_threads(pass, fewest_points, tuning->radices[0] ? max_group_size : group_size);
        pass->width = pass->group_rows = 1;
        if (schedule->pass_count == 1)
            widen(pass, &pass->group_rows, GPU_SMALL_GROUP_SIZE / pass->threads, group_size,
                  local_points);
        else
            widen(pass, &pass->width, schedule->length / pass->length, group_size, local_points);
        pass->width = tuning->group_columns ? tuning->group_columns : pass->width;
        pass->group_rows = tuning->group_rows ? tuning->group_rows : pass->group_rows;
        pass->pitch = gpu_pitch(pass);
    }
}

/* ---- Both ---- */

static void place_twiddles(struct fft_schedule *schedule)
{
    size_t span = 1;
    for (unsigned p = 0; p < schedule->pass_count; p++) {
        struct fft_pass *pass = &schedule->passes[p];
        pass->span = span;
        pass->tiles = fft_divide_up(schedule->length / pass->length, pass->width);
        size_t columns = p > 0 ? fft_divide_up(span, schedule->lanes) * schedule->lanes : 1;
        for (unsigned s = 0; s < pass->stage_count; s++) {
            struct fft_stage *stage = &pass->stages[s];
            size_t count =
                columns * stage->span * fft_twiddles_per_butterfly(schedule, stage->radix);
            stage->table = schedule->twiddle_count;
            schedule->twiddle_count += (count / 16 + 1) * 16; /* aligned, and never empty */
        }
        span *= pass->length;
    }
    assert(span == schedule->length);
}

void fft_schedule(struct fft_schedule *schedule, const struct fft_device *device, size_t length,
                  size_t max_group_size)
{
    *schedule = (struct fft_schedule){.length = length, .lanes = device->lanes};
    if (device->cpu_shape)
        schedule_for_cpu(schedule, device);
    else
        schedule_for_gpu(schedule, device, max_group_size);
    place_twiddles(schedule);
}
