#include "features/recordings/calls/gate.h"

#include <glib.h>
#include <math.h>

#include "features/recordings/calls/presence.h"

enum {
    BLOCKS = 3, /* the one that is given out, between its neighbours */
    CHUNKS = BLOCKS * GATE_CHUNKS,
    MIN_RUN_CHUNKS = 4,
    SIDEBAND_HANG_BLOCKS = 5,
};

/* Ratios of power. */
static const double least_snr = 1.5, deepest_fade = 1e-3, edge_share = 0.25;
/* For each block: a peak is forgotten at 2 dB a second. */
static const double peak_decay = 0.99;
/* AM's level follows its carrier over this share of a block. */
static const double carrier_memory = 0.5;

struct gate {
    enum mode mode;
    size_t count;
    double noise;
    float complex *current, *next;
    double powers[CHUNKS];
    bool is_on[BLOCKS];

    bool was_open;
    float complex last, rotation; /* FM: the latest sample given out, and what keeps its phase */
    double amplitude;             /* of AM's carrier, or of the peaks without one */
    double gain;
    unsigned hang_blocks;
};

struct gate *gate_create(enum mode mode, size_t block_samples, double noise, double level)
{
    struct gate *gate = g_new(struct gate, 1);
    *gate = (struct gate){mode,
                          block_samples,
                          noise,
                          g_new0(float complex, block_samples),
                          g_new0(float complex, block_samples),
                          .last = 1,
                          .amplitude = 2 * sqrt(level)};
    return gate;
}

void gate_destroy(struct gate *gate)
{
    if (!gate)
        return;
    g_free(gate->current);
    g_free(gate->next);
    g_free(gate);
}

static double power_of(float complex value)
{
    return (double)crealf(value) * crealf(value) + (double)cimagf(value) * cimagf(value);
}

static void advance(struct gate *gate, const float complex *samples, bool is_on)
{
    float complex *spare = gate->current;
    gate->current = gate->next;
    gate->next = memcpy(spare, samples, gate->count * sizeof *samples);
    memmove(gate->is_on, gate->is_on + 1, (BLOCKS - 1) * sizeof *gate->is_on);
    gate->is_on[BLOCKS - 1] = is_on;
    memmove(gate->powers, gate->powers + GATE_CHUNKS,
            (CHUNKS - GATE_CHUNKS) * sizeof *gate->powers);
    size_t length = gate->count / GATE_CHUNKS;
    for (size_t chunk = 0; chunk < GATE_CHUNKS; chunk++) {
        double sum = 0;
        for (size_t i = 0; i < length; i++)
            sum += power_of(samples[chunk * length + i]);
        gate->powers[CHUNKS - GATE_CHUNKS + chunk] = sum / (double)length;
    }
}

/* ---- With a carrier ---- */

/* The chunks at the ends of a run are left out, because noise fills a part of them. */
static void choose_chunks(const struct gate *gate, bool is_open[CHUNKS])
{
    double most = 0;
    for (size_t i = 0; i < CHUNKS; i++)
        most = fmax(most, gate->powers[i]);
    /* Beside an edge, a neighbour's splatter must not pass for the station. */
    bool is_steady = gate->is_on[0] && gate->is_on[1] && gate->is_on[2];
    double threshold =
        fmax(least_snr * gate->noise, most * (is_steady ? deepest_fade : edge_share));
    bool is_heard = gate->is_on[1] || gate->is_on[0] || gate->is_on[2];
    const double *powers = gate->powers;
    memset(is_open, 0, CHUNKS * sizeof *is_open);
    for (size_t i = 0, run = 0; is_heard && i <= CHUNKS; i++) {
        if (i < CHUNKS &&
            (powers[i] > threshold || (run > 0 && i + 1 < CHUNKS && powers[i + 1] > threshold))) {
            run++;
            continue;
        }
        for (size_t k = i - run + 1; run >= MIN_RUN_CHUNKS && k + 1 < i; k++)
            is_open[k] = true;
        run = 0;
    }
}

static void pass_fm(struct gate *gate, float complex *samples, size_t count)
{
    if (!gate->was_open)
        gate->rotation =
            cexpf(I * (cargf(gate->last) - cargf(samples[0]))) / (float)gate->amplitude;
    for (size_t i = 0; i < count; i++)
        samples[i] *= gate->rotation;
    gate->last = samples[count - 1];
}

static void pass_am(struct gate *gate, float complex *samples, size_t count)
{
    if (!gate->was_open) {
        gate->amplitude = 0;
        for (size_t i = 0; i < count; i++)
            gate->amplitude += sqrt(power_of(samples[i])) / (double)count;
    }
    double rate = 1 / (carrier_memory * (double)gate->count);
    for (size_t i = 0; i < count; i++) {
        gate->amplitude += rate * (sqrt(power_of(samples[i])) - gate->amplitude);
        samples[i] *= (float)(1 / fmax(gate->amplitude, FLT_MIN));
    }
}

static void count_turns(struct gated_block *block, const float complex *samples, size_t count)
{
    for (size_t i = 1; i < count; i++)
        block->turns += cargf(samples[i] * conjf(samples[i - 1])) / (2 * G_PI);
    block->turn_samples += (double)(count - 1);
}

static struct gated_block gate_carrier(struct gate *gate)
{
    bool is_open[CHUNKS];
    choose_chunks(gate, is_open);
    struct gated_block block = {.samples = gate->current};
    size_t length = gate->count / GATE_CHUNKS;
    for (size_t chunk = 0; chunk < GATE_CHUNKS; chunk++) {
        float complex *samples = gate->current + chunk * length;
        if (is_open[GATE_CHUNKS + chunk]) {
            (gate->mode == MODE_AM ? pass_am : pass_fm)(gate, samples, length);
            block.first_chunk = block.end_chunk > 0 ? block.first_chunk : chunk;
            block.end_chunk = chunk + 1;
        } else {
            float complex silent = cexpf(I * cargf(gate->last));
            for (size_t i = 0; i < length; i++)
                samples[i] = silent;
        }
        gate->was_open = is_open[GATE_CHUNKS + chunk];
    }
    if (block.end_chunk - block.first_chunk == GATE_CHUNKS)
        count_turns(&block, gate->current, gate->count);
    return block;
}

/* ---- Without one ---- */

static struct gated_block gate_sideband(struct gate *gate)
{
    if (gate->is_on[1] || gate->is_on[2])
        gate->hang_blocks = 1 + SIDEBAND_HANG_BLOCKS;
    else if (gate->hang_blocks > 0)
        gate->hang_blocks--;
    double most = 0;
    for (size_t i = 0; i < gate->count; i++)
        most = fmax(most, fmax(power_of(gate->current[i]), power_of(gate->next[i])));
    gate->amplitude = fmax(gate->amplitude * (gate->is_on[1] ? peak_decay : 1), sqrt(most));
    double gain = gate->hang_blocks > 1 ? 1 / gate->amplitude : 0;
    for (size_t i = 0; i < gate->count; i++)
        gate->current[i] *=
            (float)(gate->gain + (gain - gate->gain) * (double)i / (double)gate->count);
    gate->gain = gain;
    return (struct gated_block){gate->current, .end_chunk = gate->is_on[1] ? GATE_CHUNKS : 0};
}

struct gated_block gate_push(struct gate *gate, const float complex *samples, bool is_on)
{
    advance(gate, samples, is_on);
    return mode_has_carrier(gate->mode) ? gate_carrier(gate) : gate_sideband(gate);
}
