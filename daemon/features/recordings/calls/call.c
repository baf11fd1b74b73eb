#include "features/recordings/calls/call.h"

#include "features/recordings/calls/gate.h"
#include "features/recordings/calls/speech_meter.h"

enum {
    MIN_HEARD_BLOCKS = 4,
    /* A voice is on for this long at a stretch, unlike a transmitter that hops. */
    MIN_RUN_BLOCKS = 6,
    /* Within this, even a satellite's carrier hardly moves. */
    BRIEF_BLOCKS = 75,
    /* Data that has gone on for half a minute is no longer written. */
    MAX_DATA_BLOCKS = 750,
};

/* Edges of the passband. AM's suits channels of 8.33 kHz, and FM's tight one those of 12.5. */
static const double am_edge_hz = 4000, tight_edge_hz = 5750;
/* A neighbour shows as more power in the far zone than in the near one. */
static const struct frequency_range near_zone = {6500, 9000}, far_zone = {10e3, 15e3};
static const double neighbour_ratio = 3, least_neighbour = 1e-3;
static const double weak_snr = 30;
static const double most_wander_hz = 1500;

struct call {
    struct call_config config;
    struct tuning tuning;
    struct presence presence;
    int64_t next_block, first_block, last_block;
    bool is_on_before; /* the first block that is read */

    /* NULL while it is only followed. */
    struct gate *gate;
    struct demodulator *demodulator;
    struct band_channel channel;

    struct call_file *file; /* NULL until the station is heard */
    double start_s;         /* when that was */
    /* In samples of sound since then: all that has passed, what is written, and the last heard. */
    int64_t passed, written, heard_until;
    size_t heard_blocks, run_blocks, longest_run_blocks;
    struct frequency_range wander; /* of the carrier in each block, from the tuning */
    double turns, turn_samples;
    struct speech_meter meter;
    bool has_failed;
    struct error error;
};

static void tune(struct call *call)
{
    band_reader_tune_for(call->config.reader, &call->channel, &call->tuning,
                         call->config.centre_hz);
}

static struct tuning choose_tuning(const struct probe_result *probe)
{
    struct tuning tuning = tuning_for(probe->mode, probe->carrier_hz);
    double noise = probe->presence.noise_per_hz * (tuning.high_hz - tuning.low_hz);
    tuning.agc = AGC_OFF;
    if (probe->mode == MODE_AM)
        tuning.low_hz = -(tuning.high_hz = am_edge_hz);
    if (probe->mode == MODE_NFM && !probe->is_broad && probe->presence.level < weak_snr * noise)
        tuning.low_hz = -(tuning.high_hz = tight_edge_hz);
    return tuning;
}

struct call *call_create(const struct call_config *config, const struct probe_result *probe,
                         int64_t block)
{
    struct call *call = g_new(struct call, 1);
    *call = (struct call){*config,
                          choose_tuning(probe),
                          probe->presence,
                          block,
                          probe->first_block,
                          MAX(block, probe->last_block),
                          .is_on_before = block >= probe->first_block,
                          .wander = {INFINITY, -INFINITY}};
    if (!config->is_wanted)
        return call;
    tune(call);
    double width_hz =
        fmin(call->tuning.high_hz - call->tuning.low_hz, band_reader_rate_hz(config->reader));
    call->gate = gate_create(probe->mode, call->channel.count,
                             probe->presence.noise_per_hz * width_hz, probe->presence.level);
    call->demodulator = demodulator_create(config->shared, probe->mode, call->channel.rate_hz);
    return call;
}

int64_t call_next_block(const struct call *call)
{
    return call->next_block;
}

int64_t call_last_block(const struct call *call)
{
    return call->last_block;
}

bool call_is_recording(const struct call *call)
{
    return call->gate != NULL;
}

void call_list_channels(struct call *call, GPtrArray *channels)
{
    if (call->gate)
        g_ptr_array_add(channels, &call->channel.channel);
}

/* ---- The file ---- */

static void stop_recording(struct call *call)
{
    g_clear_pointer(&call->gate, gate_destroy);
    g_clear_pointer(&call->demodulator, demodulator_destroy);
    band_channel_clear(&call->channel);
}

/* Writes what lies between the end of the file and `until`: silence, and then the end of `sound`,
 * which may be NULL. */
static void write_until(struct call *call, int64_t until, const struct sound *sound)
{
    size_t count = (size_t)MAX(until - call->written, 0);
    size_t sounding = sound ? MIN(count, sound->count) : 0;
    const int16_t *samples = sound ? sound->samples + (sound->count - sounding) : NULL;
    call->written += (int64_t)count;
    call->has_failed = call->has_failed ||
                       !call_file_write(call->file, NULL, count - sounding, &call->error) ||
                       !call_file_write(call->file, samples, sounding, &call->error);
}

/* `time_s` is that of the block, in which the station is first heard. */
static void open_file(struct call *call, double time_s, size_t chunk)
{
    double block_s = band_reader_block_s(call->config.reader);
    double onset_s = call->is_on_before
                         ? (double)(call->first_block - (call->next_block - 2)) * block_s
                         : (double)chunk * block_s / GATE_CHUNKS;
    call->start_s = time_s + onset_s;
    call->passed = -sound_samples_in(onset_s);
    call->written = -sound_samples_in(call->config.before_s);
    call->file = call_file_create(call->config.files, &call->tuning, call->start_s, &call->error);
    call->has_failed = !call->file;
}

static void follow_carrier(struct call *call, const struct gated_block *gated)
{
    bool is_heard = gated->end_chunk > gated->first_chunk;
    call->heard_blocks += is_heard;
    call->run_blocks = is_heard ? call->run_blocks + 1 : 0;
    call->longest_run_blocks = MAX(call->longest_run_blocks, call->run_blocks);
    if (gated->turn_samples == 0)
        return;
    call->turns += gated->turns;
    call->turn_samples += gated->turn_samples;
    double hz = gated->turns / gated->turn_samples * call->channel.rate_hz;
    call->wander =
        (struct frequency_range){fmin(call->wander.start_hz, hz), fmax(call->wander.stop_hz, hz)};
}

static void record(struct call *call, const struct band_block *block, bool is_on)
{
    struct gated_block gated = gate_push(call->gate, call->channel.samples, is_on);
    struct sound sound;
    demodulator_run(call->demodulator, &call->tuning, gated.samples, call->channel.count, false,
                    &sound);
    bool is_heard = gated.end_chunk > gated.first_chunk;
    if (is_heard && !call->file)
        open_file(call, block->time_s - band_reader_block_s(call->config.reader),
                  gated.first_chunk);
    if (!call->file)
        return;
    follow_carrier(call, &gated);
    if (gated.end_chunk - gated.first_chunk == GATE_CHUNKS && call->config.needs_speech)
        speech_meter_add(&call->meter, &sound);
    if (is_heard)
        call->heard_until = call->passed + (int64_t)(sound.count * gated.end_chunk / GATE_CHUNKS);
    call->passed += (int64_t)sound.count;
    /* Later silence is written only if the call goes on after it. */
    if (is_heard || call->passed <= call->heard_until + sound_samples_in(call->config.after_s))
        write_until(call, call->passed, &sound);
}

/* ---- Following the station ---- */

static bool has_neighbour(const struct call *call, const struct cells *cells, double side)
{
    double hz = call->tuning.frequency_hz;
    double near = cells_power(cells, hz + side * near_zone.start_hz, hz + side * near_zone.stop_hz);
    double far = cells_power(cells, hz + side * far_zone.start_hz, hz + side * far_zone.stop_hz);
    return far > 2 * neighbour_ratio * near && far > least_neighbour * call->presence.level;
}

static void avoid_neighbours(struct call *call, const struct cells *cells)
{
    struct tuning *tuning = &call->tuning;
    if (tuning->mode == MODE_NFM && tuning->high_hz > tight_edge_hz &&
        (has_neighbour(call, cells, -1) || has_neighbour(call, cells, 1))) {
        tuning->low_hz = -(tuning->high_hz = tight_edge_hz);
        tune(call);
    }
}

/* A signal that hops or sweeps through the channel can sound like anything. */
static bool is_passing_by(const struct call *call)
{
    return call->heard_blocks < BRIEF_BLOCKS &&
           (call->longest_run_blocks < MIN_RUN_BLOCKS ||
            (call->tuning.mode != MODE_WFM &&
             call->wander.stop_hz - call->wander.start_hz > most_wander_hz));
}

static bool lacks_speech(const struct call *call)
{
    return call->config.needs_speech &&
           (is_passing_by(call) || !speech_meter_is_speech(&call->meter));
}

bool call_is_worth_saving(const struct call *call)
{
    return call->file && call->heard_blocks >= MIN_HEARD_BLOCKS && !lacks_speech(call);
}

bool call_take(struct call *call, const struct band_block *block, bool is_reported)
{
    bool is_on = presence_update(&call->presence, &block->cells, is_reported);
    call->next_block++;
    if (is_on)
        call->last_block = MAX(call->last_block, block->index);
    if (block->is_overwritten && block->index >= call->first_block && call->gate)
        error_set(&call->error, ERROR_LIMIT, CALL_OVERWRITTEN_TEXT);
    if (call->gate) {
        record(call, block, is_on);
        avoid_neighbours(call, &block->cells);
    }
    if (call->has_failed ||
        (call->meter.counts[SOUND_DATA] > MAX_DATA_BLOCKS && lacks_speech(call)))
        stop_recording(call);
    return !block->is_retuned &&
           block->index <= call->last_block + mode_hang_blocks(call->tuning.mode);
}

static enum call_outcome save(struct call *call)
{
    struct saved_call saved = {.time_s = call->start_s,
                               .duration_s = (double)call->heard_until / SOUND_RATE_HZ,
                               .frequency_hz = call->tuning.frequency_hz,
                               .mode = call->tuning.mode};
    if (call->turn_samples > 0)
        saved.frequency_hz += call->turns / call->turn_samples * call->channel.rate_hz;
    write_until(call, call->heard_until + sound_samples_in(call->config.after_s), NULL);
    if (!call_file_finish(g_steal_pointer(&call->file), &saved, &call->error))
        return CALL_LOST;
    return call->error.code ? CALL_DAMAGED : CALL_SAVED;
}

enum call_outcome call_finish(struct call *call, bool is_kept, struct error *err)
{
    enum call_outcome outcome = CALL_SKIPPED;
    if (!is_kept || !call->config.is_wanted)
        outcome = CALL_UNWANTED;
    else if (call_is_worth_saving(call))
        outcome = save(call);
    else if (call->error.code)
        outcome = CALL_LOST;
    *err = call->error;
    call_file_remove(call->file);
    stop_recording(call);
    g_free(call);
    return outcome;
}
