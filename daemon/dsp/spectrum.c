#include "dsp/spectrum.h"

#include <glib.h>
#include <string.h>

#include "dsp/dc.h"
#include "dsp/hop_dc.h"
#include "dsp/opencl_queue.h"
#include "dsp/power_sum.h"
#include "dsp/self_test.h"
#include "dsp/window.h"

enum {
    /* This many additions in single precision are off by 0.003 dB at the very worst. */
    MAX_FFTS_PER_PART = 16384,
    /* Both slots stay in a CPU's last cache, and waking its threads costs little by comparison. */
    CPU_SLOT_BYTES = 4 << 20,
    /* One core has both slots in its own cache, beside its tables. */
    CORE_SLOT_BYTES = 256 << 10,
    /* An upload outlasts the other slot's kernels and the sleep that follows them. */
    GPU_SLOT_BYTES = 32 << 20,
    /* The DC estimate spans many windows, or subtracting it would notch the noise. */
    DC_MEMORY_WINDOWS = 32,
    TESTED_SAMPLES = 1 << 16,
};

static const double dc_memory_s = 1;

/* A frame is made of parts, each collected from the device at once, and a part of batches. */
struct slot {
    struct opencl_buffer samples;
    cl_event done;      /* NULL while the slot is free */
    uint64_t part_ffts; /* of the part that this batch ends, else 0 */
    bool ends_frame;
    uint64_t frame_first_sample;
};

struct spectrum {
    struct spectrum_config config;
    size_t size, hop, sample_bytes;
    size_t batch_ffts; /* the most that a slot holds */
    struct opencl_queue queue;
    struct sfft_accumulator *accumulator;
    struct opencl_buffer traces, counts;
    struct power_sum power_sum;
    struct dc_estimator dc;
    struct hop_dc hop_dc;

    struct slot slots[2];
    struct slot *filling, *other;
    size_t filled;          /* samples that belong in the slot being filled */
    size_t carried;         /* those of them that overlap the last batch */
    const char *carry_from; /* where these are in the other slot, until they are copied */
    uint64_t slot_first_sample;
    uint64_t frame_ffts, part_ffts;             /* started so far */
    uint64_t max_part_ffts, next_max_part_ffts; /* in this frame, and from the next; 0 for any */
};

static size_t span_samples(const struct spectrum *spectrum, size_t ffts)
{
    return (ffts - 1) * spectrum->hop + spectrum->size;
}

static size_t traces_bytes(const struct spectrum *spectrum)
{
    return 2 * spectrum->size * sizeof(float);
}

static size_t counts_bytes(const struct spectrum *spectrum)
{
    return spectrum->power_sum.cells * sizeof(uint32_t);
}

/* ---- Results ---- */

static void deliver(struct spectrum *spectrum, const struct slot *slot)
{
    float *traces = spectrum->traces.host;
    uint32_t *counts = spectrum->counts.host;
    struct power_sum *power_sum = &spectrum->power_sum;
    float scale = 1 / (float)slot->part_ffts;
    for (size_t i = 0; slot->part_ffts > 0 && i < spectrum->size; i++)
        traces[i] *= scale;
    if (slot->part_ffts > 0 && spectrum->config.on_part)
        spectrum->config.on_part(spectrum->config.context, traces, slot->part_ffts);
    if (slot->part_ffts > 0 && (!slot->ends_frame || power_sum->ffts > 0))
        power_sum_add(power_sum, slot->part_ffts, traces, (double)slot->part_ffts,
                      traces + spectrum->size, counts);
    if (!slot->ends_frame)
        return;

    struct spectrum_result result = {.first_sample = slot->frame_first_sample,
                                     .ffts = MAX(power_sum->ffts, slot->part_ffts),
                                     .mean = traces,
                                     .peak = traces + spectrum->size,
                                     .counts = counts};
    if (power_sum->ffts > 0) {
        power_sum_read(power_sum, traces, traces + spectrum->size, counts);
        power_sum_clear(power_sum);
    }
    spectrum->config.on_result(spectrum->config.context, &result);
}

static bool retire(struct spectrum *spectrum, struct slot *slot, struct error *err)
{
    if (!slot->done)
        return true;
    if (!opencl_queue_wait(&spectrum->queue, &slot->done, err))
        return false;
    deliver(spectrum, slot);
    return true;
}

bool spectrum_wait(struct spectrum *spectrum, struct error *err)
{
    /* The slot that fills next holds the older batch. */
    return retire(spectrum, spectrum->filling, err) && retire(spectrum, spectrum->other, err);
}

/* ---- Batches ---- */

static bool enqueue_ffts(struct spectrum *spectrum, size_t ffts, const float dc[2],
                         struct error *err)
{
    const struct opencl_queue *queue = &spectrum->queue;
    const struct opencl_buffer *samples = &spectrum->filling->samples;
    if (!opencl_queue_upload(queue, samples, span_samples(spectrum, ffts) * spectrum->sample_bytes,
                             err))
        return false;
    enum sfft_status status =
        sfft_accumulator_add(spectrum->accumulator, queue->queue, samples->device, ffts, dc);
    return opencl_check_fft(queue->opencl, status, "run the FFT", err);
}

static bool enqueue_collection(struct spectrum *spectrum, struct error *err)
{
    const struct opencl_queue *queue = &spectrum->queue;
    enum sfft_status status = sfft_accumulator_collect(
        spectrum->accumulator, queue->queue, spectrum->traces.device, spectrum->counts.device);
    return opencl_check_fft(queue->opencl, status, "collect a spectrum", err) &&
           opencl_queue_download(queue, &spectrum->traces, traces_bytes(spectrum), err) &&
           (!spectrum->counts.device ||
            opencl_queue_download(queue, &spectrum->counts, counts_bytes(spectrum), err));
}

static bool enqueue_batch(struct spectrum *spectrum, size_t ffts, struct error *err)
{
    float dc[2] = {0, 0};
    const struct spectrum_config *config = &spectrum->config;
    const char *samples = spectrum->filling->samples.host;
    if (config->analysis.remove_dc && config->is_hopping) {
        hop_dc_estimate(&spectrum->hop_dc, config->format, samples, spectrum->filled, dc);
    } else if (config->analysis.remove_dc) {
        dc_add(&spectrum->dc, samples + spectrum->carried * spectrum->sample_bytes,
               spectrum->filled - spectrum->carried);
        dc_estimate(&spectrum->dc, dc);
    }
    return enqueue_ffts(spectrum, ffts, dc, err);
}

/* Makes the other slot the one to fill. It may still be busy, so the overlap is copied later. */
static void swap_slots(struct spectrum *spectrum, size_t ffts)
{
    struct slot *started = spectrum->filling;
    size_t consumed = ffts * spectrum->hop;
    spectrum->filling = spectrum->other;
    spectrum->other = started;
    spectrum->slot_first_sample += consumed;
    spectrum->filled -= consumed;
    spectrum->carried = spectrum->filled;
    spectrum->carry_from = (const char *)started->samples.host + consumed * spectrum->sample_bytes;
}

static uint64_t left_in_part(const struct spectrum *spectrum)
{
    uint64_t left = spectrum->config.ffts_per_frame - (spectrum->frame_ffts - spectrum->part_ffts);
    uint64_t parts = spectrum->max_part_ffts ? (left - 1) / spectrum->max_part_ffts + 1 : 1;
    return MIN((left - 1) / parts + 1, MAX_FFTS_PER_PART) - spectrum->part_ffts;
}

void spectrum_limit_parts(struct spectrum *spectrum, uint64_t ffts)
{
    spectrum->next_max_part_ffts = ffts;
    if (spectrum->filled == 0 && spectrum->frame_ffts == 0)
        spectrum->max_part_ffts = ffts;
}

static bool start_batch(struct spectrum *spectrum, size_t ffts, bool ends_frame_early,
                        struct error *err)
{
    struct slot *slot = spectrum->filling;
    slot->frame_first_sample = spectrum->slot_first_sample - spectrum->frame_ffts * spectrum->hop;
    bool ends_part = ends_frame_early || ffts == left_in_part(spectrum);
    spectrum->frame_ffts += ffts;
    spectrum->part_ffts += ffts;
    slot->ends_frame = ends_frame_early || spectrum->frame_ffts == spectrum->config.ffts_per_frame;
    slot->part_ffts = ends_part ? spectrum->part_ffts : 0;
    spectrum->part_ffts -= slot->part_ffts;
    if (slot->ends_frame) {
        spectrum->frame_ffts = 0;
        spectrum->max_part_ffts = spectrum->next_max_part_ffts;
    }

    if (ffts > 0 && !enqueue_batch(spectrum, ffts, err))
        return false;
    /* The slots share one buffer for results. Emptying it idles nothing: the FFTs are enqueued. */
    if (slot->part_ffts > 0) {
        bool is_taken = spectrum->other->part_ffts > 0;
        if ((is_taken && !retire(spectrum, spectrum->other, err)) ||
            !enqueue_collection(spectrum, err))
            return false;
    }
    swap_slots(spectrum, ffts);
    return opencl_queue_start(&spectrum->queue, &slot->done, err);
}

static size_t next_batch_ffts(const struct spectrum *spectrum)
{
    return (size_t)MIN(left_in_part(spectrum), spectrum->batch_ffts);
}

size_t spectrum_samples_wanted(const struct spectrum *spectrum)
{
    uint64_t left_in_frame = spectrum->config.ffts_per_frame - spectrum->frame_ffts;
    return span_samples(spectrum, MIN(left_in_frame, spectrum->batch_ffts)) - spectrum->filled;
}

void *spectrum_reserve(struct spectrum *spectrum, size_t *room, struct error *err)
{
    if (!retire(spectrum, spectrum->filling, err))
        return NULL;
    char *samples = spectrum->filling->samples.host;
    if (spectrum->carry_from)
        memcpy(samples, spectrum->carry_from, spectrum->carried * spectrum->sample_bytes);
    spectrum->carry_from = NULL;
    *room = span_samples(spectrum, next_batch_ffts(spectrum)) - spectrum->filled;
    return samples + spectrum->filled * spectrum->sample_bytes;
}

bool spectrum_commit(struct spectrum *spectrum, size_t count, struct error *err)
{
    size_t ffts = next_batch_ffts(spectrum);
    size_t needed = span_samples(spectrum, ffts);
    g_assert(count <= needed - spectrum->filled);
    spectrum->filled += count;
    return spectrum->filled < needed || start_batch(spectrum, ffts, false, err);
}

bool spectrum_push(struct spectrum *spectrum, const void *samples, size_t count, struct error *err)
{
    const char *next = samples;
    while (count > 0) {
        size_t room = 0;
        void *destination = spectrum_reserve(spectrum, &room, err);
        if (!destination)
            return false;
        size_t taken = MIN(count, room);
        memcpy(destination, next, taken * spectrum->sample_bytes);
        if (!spectrum_commit(spectrum, taken, err))
            return false;
        next += taken * spectrum->sample_bytes;
        count -= taken;
    }
    return true;
}

void spectrum_forget_overlap(struct spectrum *spectrum)
{
    spectrum->slot_first_sample += spectrum->filled;
    spectrum->filled = 0;
    spectrum->carried = 0;
    spectrum->carry_from = NULL;
}

static void start_run(struct spectrum *spectrum)
{
    spectrum_forget_overlap(spectrum);
    double memory_samples = MAX(spectrum->config.sample_rate_hz * dc_memory_s,
                                (double)spectrum->size * DC_MEMORY_WINDOWS);
    spectrum->dc = dc_start(spectrum->config.format, memory_samples);
}

bool spectrum_flush(struct spectrum *spectrum, struct error *err)
{
    size_t ffts = 0;
    if (spectrum->filled >= spectrum->size)
        ffts = (spectrum->filled - spectrum->size) / spectrum->hop + 1;
    if (!spectrum_wait(spectrum, err))
        return false;
    if (spectrum->frame_ffts + ffts > 0 &&
        !(start_batch(spectrum, ffts, true, err) && spectrum_wait(spectrum, err)))
        return false;
    start_run(spectrum);
    return true;
}

/* ---- Life cycle ---- */

static size_t choose_batch_ffts(const struct spectrum *spectrum)
{
    const struct opencl_device *device = opencl_context_device(spectrum->queue.opencl);
    uint64_t hop_bytes = spectrum->hop * spectrum->sample_bytes;
    uint64_t largest_bytes = MIN(GPU_SLOT_BYTES, device->max_buffer_bytes / 4);
    uint64_t ffts = largest_bytes / hop_bytes;
    if (spectrum->queue.shares_memory) {
        uint64_t slot_bytes = device->compute_units > 1 ? CPU_SLOT_BYTES : CORE_SLOT_BYTES;
        uint64_t for_every_core = MAX(slot_bytes / hop_bytes, device->compute_units);
        ffts = MIN(ffts, for_every_core);
    }
    ffts = MIN(ffts, spectrum->config.ffts_per_frame);
    return (size_t)CLAMP(ffts, 1, MAX_FFTS_PER_PART);
}

static bool create_accumulator(struct spectrum *spectrum, struct error *err)
{
    static const enum sfft_samples samples_by_format[] = {[IQ_CU8] = SFFT_SAMPLES_CU8,
                                                          [IQ_CS8] = SFFT_SAMPLES_CS8,
                                                          [IQ_CS16] = SFFT_SAMPLES_CS16,
                                                          [IQ_CF32] = SFFT_SAMPLES_CF32};
    const struct analysis *analysis = &spectrum->config.analysis;
    const struct opencl_context *opencl = spectrum->queue.opencl;
    g_autofree double *window = window_create(analysis->window, analysis->fft_size);
    struct sfft_accumulator_config config = {.target = opencl_target(opencl),
                                             .length = spectrum->size,
                                             .hop = spectrum->hop,
                                             .batch = spectrum->batch_ffts,
                                             .samples = samples_by_format[spectrum->config.format],
                                             .swap_iq = analysis->swap_iq,
                                             .window = window,
                                             .histogram = spectrum->config.histogram};
    g_autofree char *action = g_strdup_printf("plan an FFT of %zu points", spectrum->size);
    return opencl_can_build(opencl, err) &&
           opencl_check_fft(opencl, sfft_accumulator_create(&config, &spectrum->accumulator),
                            action, err);
}

static bool allocate_buffers(struct spectrum *spectrum, struct error *err)
{
    const struct opencl_queue *queue = &spectrum->queue;
    size_t slot_bytes = span_samples(spectrum, spectrum->batch_ffts) * spectrum->sample_bytes;
    return opencl_queue_allocate(queue, slot_bytes, &spectrum->slots[0].samples, err) &&
           opencl_queue_allocate(queue, slot_bytes, &spectrum->slots[1].samples, err) &&
           opencl_queue_allocate(queue, traces_bytes(spectrum), &spectrum->traces, err) &&
           (counts_bytes(spectrum) == 0 ||
            opencl_queue_allocate(queue, counts_bytes(spectrum), &spectrum->counts, err));
}

/* Also a warm-up: drivers finish compiling a kernel at its first launch, which live samples cannot
 * wait for. */
static bool test_kernels(struct spectrum *spectrum, struct error *err)
{
    const struct spectrum_config *config = &spectrum->config;
    struct slot *slot = spectrum->filling;
    size_t ffts = MIN(spectrum->batch_ffts, TESTED_SAMPLES / spectrum->size + 1);
    self_test_signal(config->analysis.fft_size, config->format, slot->samples.host,
                     span_samples(spectrum, ffts));
    if (!enqueue_ffts(spectrum, ffts, (const float[]){0, 0}, err) ||
        !enqueue_collection(spectrum, err) ||
        !opencl_queue_start(&spectrum->queue, &slot->done, err) ||
        !opencl_queue_wait(&spectrum->queue, &slot->done, err))
        return false;
    return self_test_check(opencl_name(spectrum->queue.opencl), &config->analysis,
                           spectrum->traces.host, ffts, err);
}

struct spectrum *spectrum_create(const struct opencl_context *opencl,
                                 const struct spectrum_config *config, struct error *err)
{
    g_assert(config->format != IQ_UNKNOWN && config->ffts_per_frame > 0);
    struct spectrum *spectrum = g_new0(struct spectrum, 1);
    spectrum->config = *config;
    spectrum->size = config->analysis.fft_size;
    spectrum->hop = analysis_hop(&config->analysis);
    spectrum->sample_bytes = iq_sample_bytes(config->format);
    spectrum->power_sum.bins = spectrum->size;
    spectrum->power_sum.cells = spectrum->size * config->histogram.levels;
    spectrum->filling = &spectrum->slots[0];
    spectrum->other = &spectrum->slots[1];
    start_run(spectrum);

    if (opencl_queue_open(&spectrum->queue, opencl, config->needs_all_cores, err)) {
        spectrum->batch_ffts = choose_batch_ffts(spectrum);
        if (create_accumulator(spectrum, err) && allocate_buffers(spectrum, err) &&
            test_kernels(spectrum, err))
            return spectrum;
    }
    spectrum_destroy(spectrum);
    return NULL;
}

void spectrum_destroy(struct spectrum *spectrum)
{
    if (!spectrum)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(spectrum->slots); i++) {
        opencl_queue_free(&spectrum->queue, &spectrum->slots[i].samples);
        g_clear_pointer(&spectrum->slots[i].done, clReleaseEvent);
    }
    opencl_queue_free(&spectrum->queue, &spectrum->traces);
    opencl_queue_free(&spectrum->queue, &spectrum->counts);
    sfft_accumulator_destroy(spectrum->accumulator);
    opencl_queue_close(&spectrum->queue);
    power_sum_clear(&spectrum->power_sum);
    g_free(spectrum);
}

double spectrum_noise_bins(const struct spectrum *spectrum)
{
    return window_noise_bins(spectrum->config.analysis.window);
}
