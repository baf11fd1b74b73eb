/* Each half second is judged by itself. AM has its sidebands in phase with its carrier. FM has
 * sidebands and yet a steady envelope, once the filter is wide enough: so if a wider one makes the
 * envelope steadier, what it adds is part of this station, and else a neighbour. */
#include "features/recordings/calls/probe.h"

#include "features/recordings/calls/modulation_meter.h"
#include "features/recordings/calls/ssb_carrier.h"
#include "features/recordings/recordings.h"

enum {
    WINDOW_BLOCKS = 12,
    MIN_MODULATED_BLOCKS = 3,
    AMPLE_MODULATED_BLOCKS = 6,
    SSB_BLOCKS = 40,
    MAX_WIDE_PASSES = 8,
};

/* The first two are measured together, and the others in a second pass if need be. */
enum filter {
    FILTER_AM,
    FILTER_NARROW,
    FILTER_BROAD,
    FILTER_BROADCAST,
    FILTERS
};

static const double edges_hz[FILTERS] = {4e3, 6e3, 10e3, 100e3};
static const struct frequency_range anywhere = {-INFINITY, INFINITY};
static const double line_reach_hz = 1500;
/* Shares of the station's power. */
static const double least_sidebands = 5e-4, most_unsteady = 0.02, most_unsteady_fm = 0.25;
static const double least_am_carrier = 0.58; /* a tone at full depth leaves two thirds */
/* Shares of the noise's: how well it is known, and the spread of a power over one block. */
static const double noise_doubt = 0.15, block_spread = 0.063;

struct measures {
    bool is_on;
    struct envelope_powers envelopes[FILTERS];
    struct sideband_powers sidebands;
    double line_hz;
};

struct probe {
    const struct band_reader *reader;
    double centre_hz, dial_hz;
    int mode;
    struct probe_result result;

    int64_t window_start;
    size_t count; /* of its blocks, in this pass */
    size_t length;
    bool was_on; /* before it */
    bool is_wide_pass, is_last_window;
    unsigned wide_passes;
    struct measures blocks[WINDOW_BLOCKS];
    struct cells cells; /* its mean */
    struct band_channel channels[FILTERS];
    double carriers_hz[FILTERS]; /* NAN for a filter that is not measured */
    struct sideband_powers sum;  /* over all whole blocks so far */
    size_t summed;
    struct ssb_carrier *ssb;
};

static void tune(struct probe *probe, enum filter filter, double carrier_hz)
{
    probe->carriers_hz[filter] = carrier_hz;
    band_reader_tune(probe->reader, &probe->channels[filter],
                     filter == FILTER_BROADCAST ? CHANNEL_WIDE : CHANNEL_NARROW,
                     carrier_hz - probe->centre_hz, -edges_hz[filter], edges_hz[filter]);
}

static void start_window(struct probe *probe, int64_t block)
{
    probe->window_start = block;
    probe->count = 0;
    probe->is_wide_pass = false;
    probe->carriers_hz[FILTER_BROAD] = probe->carriers_hz[FILTER_BROADCAST] = NAN;
    cells_zero(&probe->cells);
}

static bool has_carrier(const struct probe *probe)
{
    return probe->mode == RECORDING_MODE_AUTO || mode_has_carrier(probe->mode);
}

struct probe *probe_create(const struct band_reader *reader, double centre_hz,
                           const struct station *station, int mode, double dial_hz, int64_t block)
{
    struct probe *probe = g_new(struct probe, 1);
    double hz = station->frequency_hz;
    *probe = (struct probe){
        reader,
        centre_hz,
        dial_hz,
        mode,
        .result = {.carrier_hz = hz,
                   .presence = {mode_core(mode == MODE_CW ? MODE_CW : MODE_NFM, hz),
                                station->noise_per_hz, station->power},
                   .first_block = -1,
                   .last_block = block + WINDOW_BLOCKS},
        .cells = cells_create(band_reader_axis(reader, centre_hz)),
        .ssb = mode == MODE_USB || mode == MODE_LSB ? ssb_carrier_create(mode == MODE_LSB) : NULL};
    if (probe->ssb)
        probe->result.presence.core = mode_core(MODE_AM, hz);
    tune(probe, FILTER_AM, hz);
    tune(probe, FILTER_NARROW, hz);
    start_window(probe, block);
    return probe;
}

void probe_destroy(struct probe *probe)
{
    if (!probe)
        return;
    for (size_t i = 0; i < FILTERS; i++)
        band_channel_clear(&probe->channels[i]);
    ssb_carrier_destroy(probe->ssb);
    g_free(probe->cells.power);
    g_free(probe);
}

int64_t probe_next_block(const struct probe *probe)
{
    return probe->window_start + (int64_t)probe->count;
}

int64_t probe_first_unjudged_block(const struct probe *probe)
{
    return has_carrier(probe) ? probe->window_start : probe->result.first_block;
}

static bool is_measuring(const struct probe *probe, enum filter filter)
{
    return (filter >= FILTER_BROAD) == probe->is_wide_pass && !isnan(probe->carriers_hz[filter]);
}

void probe_list_channels(struct probe *probe, GPtrArray *channels)
{
    for (enum filter filter = 0; filter < FILTERS; filter++)
        if (is_measuring(probe, filter))
            g_ptr_array_add(channels, &probe->channels[filter].channel);
}

const struct probe_result *probe_get_result(const struct probe *probe)
{
    return &probe->result;
}

/* ---- A window's figures ---- */

struct summary {
    size_t blocks, modulated_blocks, first_modulated;
    struct measures mean;
};

static double noise_in(const struct probe *probe, enum filter filter)
{
    return probe->result.presence.noise_per_hz *
           fmin(2 * edges_hz[filter], band_reader_rate_hz(probe->reader));
}

/* A block in which the carrier comes or goes looks like AM. */
static bool is_whole(const struct probe *probe, size_t i)
{
    return (i > 0 ? probe->blocks[i - 1].is_on : probe->was_on) && probe->blocks[i].is_on &&
           i + 1 < probe->length && probe->blocks[i + 1].is_on;
}

static bool is_modulated(const struct measures *block, double noise)
{
    struct sideband_powers powers = block->sidebands;
    double least = least_sidebands * block->envelopes[FILTER_AM].total;
    return powers.in_phase + powers.quadrature > 1.5 * noise + least ||
           fabs(powers.in_phase - powers.quadrature) > fmax(2 * block_spread * noise, least);
}

/* Over the modulated blocks. */
static struct summary summarise(const struct probe *probe)
{
    struct summary summary = {0};
    bool counts[WINDOW_BLOCKS];
    for (size_t i = probe->length; i-- > 0;) {
        summary.blocks += is_whole(probe, i);
        counts[i] =
            is_whole(probe, i) && is_modulated(&probe->blocks[i], noise_in(probe, FILTER_AM));
        summary.modulated_blocks += counts[i];
        summary.first_modulated = counts[i] ? i : summary.first_modulated;
    }
    struct measures *mean = &summary.mean;
    for (size_t i = 0; i < probe->length; i++) {
        const struct measures *block = &probe->blocks[i];
        double share = counts[i] ? 1 / (double)summary.modulated_blocks : 0;
        for (size_t k = 0; k < FILTERS; k++) {
            mean->envelopes[k].total += share * block->envelopes[k].total;
            mean->envelopes[k].unsteady += share * block->envelopes[k].unsteady;
        }
        mean->sidebands.carrier += share * block->sidebands.carrier;
        mean->sidebands.in_phase += share * block->sidebands.in_phase;
        mean->sidebands.quadrature += share * block->sidebands.quadrature;
        mean->line_hz += share * block->line_hz;
    }
    return summary;
}

/* What a difference of two powers must exceed not to be chance. */
static double significance(const struct probe *probe, const struct summary *summary)
{
    return block_spread * noise_in(probe, FILTER_AM) *
           (2 + 4 / sqrt((double)summary->modulated_blocks));
}

static bool is_am(const struct probe *probe, const struct summary *summary)
{
    struct sideband_powers powers = summary->mean.sidebands;
    double noise = noise_in(probe, FILTER_AM);
    double total = summary->mean.envelopes[FILTER_AM].total - noise;
    return powers.in_phase - powers.quadrature >
               fmax(significance(probe, summary), least_sidebands * total) &&
           powers.in_phase - noise / 2 > 2 * (powers.quadrature - noise / 2) &&
           powers.carrier > least_am_carrier * total;
}

static double unsteady_power(const struct probe *probe, const struct summary *summary,
                             enum filter filter)
{
    return fmax(summary->mean.envelopes[filter].unsteady - noise_in(probe, filter), 0);
}

static enum filter steadiest_filter(const struct probe *probe, const struct summary *summary)
{
    enum filter best = FILTER_AM;
    for (enum filter filter = FILTER_NARROW; filter < FILTERS; filter++) {
        double doubt = noise_doubt * (noise_in(probe, filter) - noise_in(probe, best));
        double gain = filter == FILTER_NARROW ? 1 : 0.5;
        if (!isnan(probe->carriers_hz[filter]) && unsteady_power(probe, summary, filter) + doubt <
                                                      gain * unsteady_power(probe, summary, best))
            best = filter;
    }
    return best;
}

static bool is_fm(const struct probe *probe, const struct summary *summary, enum filter filter)
{
    const struct measures *mean = &summary->mean;
    double sidebands = mean->sidebands.in_phase + mean->sidebands.quadrature;
    double unsteady = unsteady_power(probe, summary, filter);
    bool has_sidebands =
        filter >= FILTER_BROAD ||
        (sidebands - noise_in(probe, FILTER_AM) > 2.5 * unsteady &&
         sidebands - mean->envelopes[FILTER_AM].unsteady > 2 * significance(probe, summary));
    return has_sidebands &&
           unsteady < most_unsteady_fm * (mean->envelopes[filter].total - noise_in(probe, filter));
}

/* ---- Deciding ---- */

static double centroid_hz(const struct probe *probe, double reach_hz)
{
    return cells_centroid_hz(&probe->cells, probe->result.carrier_hz, reach_hz, anywhere,
                             probe->result.presence.noise_per_hz);
}

static enum probe_state decide(struct probe *probe, enum mode mode, double carrier_hz)
{
    struct probe_result *result = &probe->result;
    result->mode = probe->mode == RECORDING_MODE_AUTO ? mode : (enum mode)probe->mode;
    result->carrier_hz = carrier_hz;
    result->presence.core = mode_core(result->mode, carrier_hz);
    return PROBE_DECIDED;
}

static bool needs_wide_pass(const struct probe *probe, const struct summary *summary,
                            enum filter filter)
{
    double total = summary->mean.envelopes[filter].total, hz = probe->carriers_hz[FILTER_AM];
    double broad_hz = edges_hz[FILTER_BROAD] + edges_hz[FILTER_AM];
    double own = cells_power(&probe->cells, hz - edges_hz[FILTER_AM], hz + edges_hz[FILTER_AM]);
    double beside = cells_power(&probe->cells, hz - broad_hz, hz + broad_hz) - own -
                    noise_in(probe, FILTER_BROAD);
    return !probe->is_wide_pass && probe->wide_passes < MAX_WIDE_PASSES &&
           unsteady_power(probe, summary, filter) > most_unsteady * total &&
           (beside > most_unsteady * own || !is_am(probe, summary));
}

static void start_wide_pass(struct probe *probe, const struct summary *summary)
{
    probe->is_wide_pass = true;
    probe->wide_passes++;
    probe->count = 0;
    tune(probe, FILTER_BROAD, centroid_hz(probe, edges_hz[FILTER_BROAD]));
    double hz = centroid_hz(probe, edges_hz[FILTER_BROADCAST]),
           edge_hz = edges_hz[FILTER_BROADCAST];
    double beyond =
        cells_power(&probe->cells, hz - edge_hz, hz + edge_hz) - noise_in(probe, FILTER_BROADCAST) -
        cells_power(&probe->cells, hz - edges_hz[FILTER_BROAD], hz + edges_hz[FILTER_BROAD]) +
        noise_in(probe, FILTER_BROAD);
    if (probe->mode == RECORDING_MODE_AUTO &&
        beyond > most_unsteady / 4 * summary->mean.envelopes[FILTER_AM].total)
        tune(probe, FILTER_BROADCAST, hz);
}

/* Speech that is under the noise in each block still adds up. Counts the window's first blocks. */
static bool adds_up_to_am(struct probe *probe, size_t count)
{
    struct sideband_powers *sum = &probe->sum;
    for (size_t i = 0; i < count; i++) {
        double weight = is_whole(probe, i);
        sum->carrier += weight * probe->blocks[i].sidebands.carrier;
        sum->in_phase += weight * probe->blocks[i].sidebands.in_phase;
        sum->quadrature += weight * probe->blocks[i].sidebands.quadrature;
        probe->summed += is_whole(probe, i);
    }
    double noise = noise_in(probe, FILTER_AM), excess = sum->in_phase - sum->quadrature;
    return probe->summed >= WINDOW_BLOCKS && excess < noise * (double)probe->summed / 2 &&
           sum->quadrature < 0.7 * noise * (double)probe->summed &&
           excess > fmax(4.5 * block_spread * noise * sqrt((double)probe->summed),
                         least_sidebands * sum->carrier);
}

static enum probe_state go_on(struct probe *probe, size_t from)
{
    if (adds_up_to_am(probe, from))
        return decide(probe, MODE_AM, centroid_hz(probe, line_reach_hz));
    if (probe->is_last_window)
        return PROBE_ENDED;
    probe->was_on = probe->blocks[from - 1].is_on;
    start_window(probe, probe->window_start + (int64_t)from);
    return PROBE_LISTENING;
}

static enum probe_state judge_window(struct probe *probe)
{
    struct summary summary = summarise(probe);
    if (probe->mode == MODE_WFM && summary.blocks > 0)
        return decide(probe, MODE_WFM, centroid_hz(probe, edges_hz[FILTER_BROADCAST]));
    /* Speech that has only just begun gets a window of its own. */
    if (summary.modulated_blocks < AMPLE_MODULATED_BLOCKS && !probe->is_last_window &&
        summary.first_modulated >= WINDOW_BLOCKS / 3)
        return go_on(probe, summary.first_modulated);
    if (summary.modulated_blocks >= MIN_MODULATED_BLOCKS) {
        enum filter filter = steadiest_filter(probe, &summary);
        if (needs_wide_pass(probe, &summary, filter)) {
            start_wide_pass(probe, &summary);
            return PROBE_LISTENING;
        }
        /* A few lines of FM by a tone can look like AM. */
        if (filter < FILTER_BROAD && is_am(probe, &summary))
            return decide(probe, MODE_AM, summary.mean.line_hz);
        probe->result.is_broad = filter == FILTER_BROAD;
        if (is_fm(probe, &summary, filter))
            return decide(probe, filter == FILTER_BROADCAST ? MODE_WFM : MODE_NFM,
                          centroid_hz(probe, edges_hz[filter]));
    }
    if (probe->mode != RECORDING_MODE_AUTO && summary.blocks > 0)
        return decide(probe, probe->mode, centroid_hz(probe, edges_hz[FILTER_AM]));
    return go_on(probe, probe->length);
}

static void measure(struct probe *probe, struct measures *measures)
{
    for (enum filter filter = 0; filter < FILTERS; filter++)
        if (is_measuring(probe, filter))
            measures->envelopes[filter] = measure_envelope(&probe->channels[filter]);
    if (probe->is_wide_pass)
        return;
    double tuned_hz = probe->carriers_hz[FILTER_AM];
    measures->line_hz = band_reader_find_line_hz(probe->reader, tuned_hz, line_reach_hz);
    measures->sidebands =
        measure_sidebands(&probe->channels[FILTER_AM], measures->line_hz - tuned_hz);
}

/* Returns whether the station has gone. */
static bool follow(struct probe *probe, const struct band_block *block, bool is_on)
{
    struct probe_result *result = &probe->result;
    if (is_on && (result->first_block < 0 || block->index > result->last_block))
        result->last_block = block->index;
    if (is_on && result->first_block < 0)
        result->first_block = block->index;
    enum mode mode = has_carrier(probe) ? MODE_NFM : probe->mode;
    return block->is_retuned || block->index > result->last_block + mode_hang_blocks(mode);
}

static enum probe_state take_without_carrier(struct probe *probe, const struct band_block *block,
                                             bool is_on, bool has_gone)
{
    struct probe_result *result = &probe->result;
    probe->window_start++;
    if (is_on && probe->ssb)
        ssb_carrier_add(probe->ssb, &probe->channels[FILTER_AM]);
    if (result->first_block < 0)
        return has_gone ? PROBE_ENDED : PROBE_LISTENING;
    if (!probe->ssb && is_on && block->index > result->first_block)
        return decide(
            probe, MODE_CW,
            band_reader_find_line_hz(probe->reader, result->carrier_hz, edges_hz[FILTER_AM] / 16));
    if (!has_gone && (!probe->ssb || block->index < result->first_block + SSB_BLOCKS))
        return PROBE_LISTENING;
    if (!probe->ssb)
        return PROBE_ENDED;
    return decide(probe, probe->mode,
                  isnan(probe->dial_hz)
                      ? ssb_carrier_find_hz(probe->ssb, &probe->cells, result->carrier_hz,
                                            result->presence.noise_per_hz)
                      : probe->dial_hz);
}

enum probe_state probe_take(struct probe *probe, const struct band_block *block, bool is_reported)
{
    struct measures *measures = &probe->blocks[probe->count];
    if (!probe->is_wide_pass) {
        *measures = (struct measures){
            .is_on = presence_update(&probe->result.presence, &block->cells, is_reported)};
        probe->is_last_window = follow(probe, block, measures->is_on);
        cells_add(&probe->cells, &block->cells, 1.0 / (probe->ssb ? SSB_BLOCKS : WINDOW_BLOCKS));
        if (!has_carrier(probe))
            return take_without_carrier(probe, block, measures->is_on, probe->is_last_window);
        probe->length = probe->count + 1;
    }
    if (measures->is_on)
        measure(probe, measures);
    probe->count++;
    bool is_full = probe->is_wide_pass ? probe->count == probe->length
                                       : probe->count == WINDOW_BLOCKS || probe->is_last_window;
    return is_full ? judge_window(probe) : PROBE_LISTENING;
}
