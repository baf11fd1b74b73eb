#include "features/recordings/calls/excerpt.h"

#include "features/recordings/calls/wanted_bands.h"

/* The filters spread a click over this, to either side. */
static const double ringing_s = 0.005;

struct excerpt {
    struct tuning tuning;
    double centre_hz, before_s, after_s;
    int64_t next_block;

    /* From the first block on. */
    struct band_channel channel;
    struct demodulator *demodulator;
    struct call_file *file;
    double start_s;
    int64_t passed, written; /* in samples of sound since then */
    struct error error;
};

/* What is no call is mostly pulses, which AM makes audible. */
static struct tuning choose_tuning(const struct call_request *request)
{
    struct frequency_range band = request->place.band;
    double peak_hz = CLAMP(request->place.peak_hz, band.start_hz, band.stop_hz);
    const struct wanted_band *wanted = wanted_bands_of_event(&request->wanted, &request->place);
    enum mode mode = wanted && wanted->mode != RECORDING_MODE_AUTO ? wanted->mode : MODE_AM;
    if (mode == MODE_NFM || mode == MODE_WFM)
        return tuning_for(mode, (band.start_hz + band.stop_hz) / 2);
    if (mode != MODE_USB && mode != MODE_LSB)
        return tuning_for(mode, peak_hz);
    double dial_hz = wanted_band_dial_hz(wanted, peak_hz), pitch_hz = demodulator_bfo_hz(MODE_CW);
    if (isnan(dial_hz))
        dial_hz = mode == MODE_USB ? peak_hz - pitch_hz : peak_hz + pitch_hz;
    return tuning_for(mode, dial_hz);
}

struct excerpt *excerpt_create(const struct call_request *request, int64_t block)
{
    struct excerpt *excerpt = g_new(struct excerpt, 1);
    *excerpt = (struct excerpt){choose_tuning(request), request->tuning.frequency_hz,
                                fmin(request->before_s, LONGEST_MARGIN_S),
                                fmin(request->after_s, LONGEST_MARGIN_S), .next_block = block};
    return excerpt;
}

int64_t excerpt_next_block(const struct excerpt *excerpt)
{
    return excerpt->next_block;
}

bool excerpt_has_begun(const struct excerpt *excerpt)
{
    return excerpt->demodulator != NULL;
}

void excerpt_list_channels(struct excerpt *excerpt, struct workspace *space, GPtrArray *channels)
{
    if (!excerpt->channel.samples)
        band_reader_tune_for(space->reader, &excerpt->channel, &excerpt->tuning,
                             excerpt->centre_hz);
    g_ptr_array_add(channels, &excerpt->channel.channel);
}

/* Silence if `samples` is NULL. */
static void write_until(struct excerpt *excerpt, int64_t until, const int16_t *samples)
{
    if (!excerpt->file || until <= excerpt->written)
        return;
    call_file_write(excerpt->file, samples, (size_t)(until - excerpt->written), &excerpt->error);
    excerpt->written = until;
}

static void begin(struct excerpt *excerpt, struct workspace *space, double block_time_s,
                  double event_time_s)
{
    excerpt->demodulator =
        demodulator_create(&space->shared, excerpt->tuning.mode, excerpt->channel.rate_hz);
    excerpt->start_s = fmax(event_time_s, block_time_s);
    excerpt->passed = sound_samples_in(block_time_s - excerpt->start_s);
    excerpt->written = -sound_samples_in(excerpt->before_s);
    excerpt->file =
        call_file_create(space->config.files, &excerpt->tuning, excerpt->start_s, &excerpt->error);
}

static double duration_s(const struct excerpt *excerpt, const struct call_place *place)
{
    return fmax(place->time_s + place->duration_s - excerpt->start_s, 0);
}

void excerpt_take(struct excerpt *excerpt, struct workspace *space, const struct band_block *block,
                  const struct call_place *place)
{
    if (!excerpt_has_begun(excerpt))
        begin(excerpt, space, block->time_s, place->time_s);
    excerpt->next_block++;
    struct sound sound;
    demodulator_run(excerpt->demodulator, &excerpt->tuning, excerpt->channel.samples,
                    excerpt->channel.count, false, &sound);
    int64_t first = excerpt->passed;
    excerpt->passed += (int64_t)sound.count;
    if (block->is_overwritten && excerpt->passed > 0)
        error_set(&excerpt->error, ERROR_LIMIT, CALL_OVERWRITTEN_TEXT);
    int64_t from = MAX(MAX(first, excerpt->written), -sound_samples_in(ringing_s));
    int64_t to = MIN(excerpt->passed, sound_samples_in(duration_s(excerpt, place) + ringing_s));
    if (from >= to)
        return;
    write_until(excerpt, from, NULL);
    write_until(excerpt, to, sound.samples + (from - first));
}

static enum call_outcome save(struct excerpt *excerpt, const struct call_place *place)
{
    struct saved_call saved = {.time_s = excerpt->start_s,
                               .duration_s = duration_s(excerpt, place),
                               .frequency_hz = excerpt->tuning.frequency_hz,
                               .mode = excerpt->tuning.mode};
    write_until(excerpt, sound_samples_in(saved.duration_s + excerpt->after_s), NULL);
    if (!call_file_finish(g_steal_pointer(&excerpt->file), &saved, &excerpt->error))
        return CALL_LOST;
    return excerpt->error.code ? CALL_DAMAGED : CALL_SAVED;
}

void excerpt_finish(struct excerpt *excerpt, struct workspace *space,
                    const struct call_place *place, bool is_kept)
{
    if (is_kept && excerpt_has_begun(excerpt)) {
        enum call_outcome outcome = excerpt->file ? save(excerpt, place) : CALL_LOST;
        space->config.on_outcome(space->config.context, outcome, &excerpt->error);
    }
    call_file_remove(excerpt->file);
    demodulator_destroy(excerpt->demodulator);
    band_channel_clear(&excerpt->channel);
    g_free(excerpt);
}
