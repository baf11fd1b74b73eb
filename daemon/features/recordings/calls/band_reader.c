#include "features/recordings/calls/band_reader.h"

#include "base/iq_convert.h"
#include "features/audio/demod/demodulator.h"

enum {
    CELL_BINS = 20
};

/* Fourth powers of samples must be finite. */
static const float max_sample_value = 1e6F;
static const float most_dc_drift = 0.2F;
static const double hann_power = 0.375;

struct band_reader {
    struct ring *ring;
    struct channelizer *channelizer;
    double rate_hz;
    size_t length; /* of the window */
    void *raw;
    const float complex *spectrum;
    double centre_hz; /* of the latest block; NAN if its window cannot be continued */
    struct band_block block;
    bool has_learnt; /* the offset from it */
    bool has_hole;   /* in the half of its window that the next block keeps */
    /* Of the latest samples. */
    float scale;
    uint64_t generation;
    float complex dc; /* before the scale */
    bool is_dc_known; /* for that generation */
};

struct band_reader *band_reader_create(const struct opencl_context *opencl, struct ring *ring,
                                       double sample_rate_hz, struct error *err)
{
    struct channelizer *channelizer =
        channelizer_create(opencl, sample_rate_hz, (1U << CHANNEL_WIDTHS) - 1, err);
    if (!channelizer)
        return NULL;
    size_t length = channelizer_window_length(channelizer);
    struct band_reader *reader = g_new(struct band_reader, 1);
    *reader = (struct band_reader){ring,
                                   channelizer,
                                   sample_rate_hz,
                                   length,
                                   .raw = g_malloc_n(length, iq_sample_bytes(IQ_CF32)),
                                   .centre_hz = NAN,
                                   .scale = 1};
    reader->block.cells = cells_create(band_reader_axis(reader, 0));
    return reader;
}

void band_reader_destroy(struct band_reader *reader)
{
    if (!reader)
        return;
    channelizer_destroy(reader->channelizer);
    g_free(reader->block.cells.power);
    g_free(reader->raw);
    g_free(reader);
}

double band_reader_rate_hz(const struct band_reader *reader)
{
    return reader->rate_hz;
}

double band_reader_block_s(const struct band_reader *reader)
{
    return channelizer_block_s(reader->channelizer);
}

int64_t band_reader_block_of(const struct band_reader *reader, uint64_t sample)
{
    return (int64_t)(sample / (reader->length / 2));
}

static int64_t window_start(const struct band_reader *reader, int64_t block)
{
    return (2 * block - 1) * (int64_t)(reader->length / 4);
}

uint64_t band_reader_first_sample(const struct band_reader *reader, int64_t block)
{
    return (uint64_t)MAX(window_start(reader, block), 0);
}

uint64_t band_reader_end_sample(const struct band_reader *reader, int64_t block)
{
    return band_reader_first_sample(reader, block + 2);
}

static double bin_hz(const struct band_reader *reader)
{
    return reader->rate_hz / (double)reader->length;
}

struct bins band_reader_axis(const struct band_reader *reader, double centre_hz)
{
    return (struct bins){centre_hz - reader->rate_hz / 2 + (CELL_BINS - 1) * bin_hz(reader) / 2,
                         CELL_BINS * bin_hz(reader), (uint32_t)(reader->length / CELL_BINS)};
}

static void keep_samples(void *context, float complex *samples, size_t count)
{
    memcpy(((struct band_channel *)context)->samples, samples, count * sizeof *samples);
}

void band_reader_tune(const struct band_reader *reader, struct band_channel *channel,
                      enum channel_width width, double offset_hz, double low_hz, double high_hz)
{
    channel->channel.on_samples = keep_samples;
    channel->channel.context = channel;
    channel->count = width == CHANNEL_WIDE ? CHANNEL_WIDE_SAMPLES : CHANNEL_NARROW_SAMPLES;
    channel->samples = g_renew(float complex, channel->samples, channel->count);
    channel->rate_hz = channelizer_rate_hz(reader->channelizer, width);
    channelizer_tune(reader->channelizer, &channel->channel, width, offset_hz, low_hz, high_hz);
}

void band_reader_tune_for(const struct band_reader *reader, struct band_channel *channel,
                          const struct tuning *tuning, double centre_hz)
{
    double bfo_hz = demodulator_bfo_hz(tuning->mode);
    band_reader_tune(reader, channel, demodulator_width(tuning->mode),
                     tuning->frequency_hz - centre_hz - bfo_hz, tuning->low_hz + bfo_hz,
                     tuning->high_hz + bfo_hz);
}

void band_channel_clear(struct band_channel *channel)
{
    channel_clear(&channel->channel);
    g_clear_pointer(&channel->samples, g_free);
}

/* ---- Samples ---- */

static bool convert(struct band_reader *reader, const struct ring_span *span, uint64_t skipped,
                    size_t count, float complex *samples)
{
    const struct spectrum_params *params = &span->params;
    if (!ring_copy(reader->ring, span->position + skipped, reader->raw, count))
        return false;
    iq_to_float(params->tuning.format, reader->raw, count, max_sample_value, (float *)samples);
    if (params->analysis.swap_iq)
        iq_swap(IQ_CF32, samples, count);
    double gain_db = params->tuning.gain_db;
    float scale = reader->scale = isfinite(gain_db) ? (float)pow(10, -gain_db / 20) : 1;
    reader->is_dc_known &= params->tuning.generation == reader->generation;
    reader->generation = params->tuning.generation;
    float complex dc = reader->dc;
    for (size_t i = 0; i < count; i++)
        samples[i] = (samples[i] - dc) * scale;
    return true;
}

/* Completes the window. Returns whether the ring had reached its end. */
static bool fill(struct band_reader *reader, double centre_hz)
{
    struct band_block *block = &reader->block;
    size_t room = 0;
    float complex *samples = channelizer_reserve(reader->channelizer, &room);
    int64_t end = window_start(reader, block->index + 2), first = end - (int64_t)room;
    int64_t start = block->index * (int64_t)(reader->length / 2), reached = 0;
    memset(samples, 0, room * sizeof *samples);
    block->is_retuned = block->is_overwritten = false;
    reader->has_hole = reader->has_hole && room < reader->length;
    size_t missing = room;
    g_autoptr(GArray) spans = ring_list_spans(reader->ring, 0);
    for (guint i = 0; i < spans->len; i++) {
        const struct ring_span *span = &g_array_index(spans, struct ring_span, i);
        const struct iq_tuning *tuning = &span->params.tuning;
        int64_t span_first = (int64_t)span->first_sample;
        reached = span_first + (int64_t)span->count;
        if (i == 0 || span_first <= start)
            block->time_s = span->time_s + (double)(start - span_first) / reader->rate_hz;
        block->is_overwritten |= i == 0 && span->position > 0 && span_first > start;
        int64_t from = MAX(first, span_first), to = MIN(end, reached);
        if (from >= to)
            continue;
        if (span->params.is_sweeping || tuning->frequency_hz != centre_hz ||
            tuning->sample_rate_hz != reader->rate_hz)
            block->is_retuned = true;
        else if (!convert(reader, span, (uint64_t)(from - span_first), (size_t)(to - from),
                          samples + (from - first)))
            block->is_overwritten = true;
        else
            missing -= (size_t)(to - from);
    }
    block->is_whole = missing == 0 && !reader->has_hole;
    reader->has_hole = missing > 0;
    channelizer_commit(reader->channelizer, room);
    return reached >= end;
}

/* ---- The spectrum ---- */

static float power_of(float complex value)
{
    return crealf(value) * crealf(value) + cimagf(value) * cimagf(value);
}

/* Under a Hann window. Bins count from the band's centre. */
static float complex windowed_bin(const struct band_reader *reader, long bin)
{
    long length = (long)reader->length;
    const float complex *spectrum = reader->spectrum;
    return 0.5F * spectrum[(bin + length) % length] -
           0.25F * (spectrum[(bin + length - 1) % length] + spectrum[(bin + length + 1) % length]);
}

static float cell_power(const struct band_reader *reader, long first_bin)
{
    size_t first = (size_t)(first_bin < 0 ? first_bin + (long)reader->length : first_bin);
    float sum = 0;
    if (first == 0 || first + CELL_BINS >= reader->length) {
        for (long i = 0; i < CELL_BINS; i++)
            sum += power_of(windowed_bin(reader, first_bin + i));
        return sum;
    }
    const float complex *bins = reader->spectrum + first;
    for (long i = 0; i < CELL_BINS; i++)
        sum += power_of(0.5F * bins[i] - 0.25F * (bins[i - 1] + bins[i + 1]));
    return sum;
}

const struct band_block *band_reader_read(struct band_reader *reader, double centre_hz,
                                          int64_t index, GPtrArray *channels, struct error *err)
{
    struct band_block *block = &reader->block;
    if (centre_hz != reader->centre_hz || index != block->index + 1)
        channelizer_empty(reader->channelizer);
    block->index = index;
    reader->has_learnt = false;
    reader->centre_hz = fill(reader, centre_hz) ? centre_hz : NAN;
    reader->spectrum = channelizer_transform(reader->channelizer, err);
    if (!reader->spectrum ||
        !channelizer_run(reader->channelizer, (struct channel *const *)channels->pdata,
                         channels->len, err))
        return NULL;
    double length = (double)reader->length;
    float scale = (float)(1 / (length * length * hann_power));
    block->cells.axis = band_reader_axis(reader, centre_hz);
    for (long i = 0; i < block->cells.axis.count; i++)
        block->cells.power[i] =
            scale * cell_power(reader, i * CELL_BINS - (long)reader->length / 2);
    return block;
}

double band_reader_find_line_hz(const struct band_reader *reader, double near_hz, double reach_hz)
{
    double centre_hz = reader->block.cells.axis.start_hz - band_reader_axis(reader, 0).start_hz;
    long half = (long)reader->length / 2, reach = lround(reach_hz / bin_hz(reader));
    long near = lround((near_hz - centre_hz) / bin_hz(reader)), best = near;
    float most = 0;
    for (long bin = MAX(near - reach, -half); bin <= MIN(near + reach, half); bin++) {
        float power = power_of(windowed_bin(reader, bin));
        best = power > most ? bin : best;
        most = MAX(most, power);
    }
    return centre_hz + (double)best * bin_hz(reader);
}

void band_reader_learn_dc(struct band_reader *reader)
{
    if (!reader->block.is_whole || reader->has_learnt)
        return;
    reader->has_learnt = true;
    float complex change = 2 * windowed_bin(reader, 0) / ((float)reader->length * reader->scale);
    /* An offset drifts slowly, so a leap is a carrier that has not been reported yet. */
    float size = cabsf(reader->dc);
    if (reader->is_dc_known && cabsf(change) > most_dc_drift * size &&
        cabsf(reader->dc + change) > size / 2)
        return;
    reader->dc += change;
    reader->is_dc_known = true;
    reader->centre_hz = NAN;
}
