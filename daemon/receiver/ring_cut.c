#include "receiver/ring_cut.h"

#include "dsp/dc.h"

enum {
    READ_SAMPLES = 16384,
    DC_BLOCKS = 31,
    DC_BLOCK_SAMPLES = 4096,
};

static const double dc_memory_s = 1;

struct ring_cut {
    struct ring *ring;
    struct channel_cut_config config;
    struct channel_cut *channel;
    struct ring_cut_info info;
    struct ring_span anchor;
    uint64_t made; /* output samples */
    void *raw;
};

static bool continues(const struct ring_span *a, const struct ring_span *b)
{
    const struct iq_tuning *x = &a->params.tuning, *y = &b->params.tuning;
    return a->run == b->run && a->first_sample - a->position == b->first_sample - b->position &&
           x->frequency_hz == y->frequency_hz && x->sample_rate_hz == y->sample_rate_hz &&
           a->params.analysis.swap_iq == b->params.analysis.swap_iq && !b->params.is_sweeping;
}

/* The first span from `sample` on that is in the anchor's run. A clocked source overwrites the
 * oldest samples at any moment, so a little is left out there. */
static struct ring_span earliest_from(const struct ring_cut *cut, uint64_t sample)
{
    struct ring_span span, oldest;
    if (cut->anchor.is_paced && ring_find(cut->ring, 0, &oldest) && oldest.position > 0)
        sample = MAX(sample, oldest.first_sample + ring_capacity(cut->ring) / 32);
    for (; sample < cut->anchor.first_sample && ring_find(cut->ring, sample, &span);
         sample = span.first_sample + span.count)
        if (continues(&cut->anchor, &span))
            return span;
    return cut->anchor;
}

static bool copy(const struct ring_cut *cut, uint64_t sample, size_t count)
{
    return ring_copy(cut->ring, cut->anchor.position + (sample - cut->anchor.first_sample),
                     cut->raw, count);
}

static int compare_floats(const void *a, const void *b)
{
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

/* The median of blocks over the second before the cut, which bursts do not move. It is held from
 * then on, so that a transmission at the very centre keeps its carrier. With too little before the
 * cut, the blocks reach into it. */
static void measure_dc(struct ring_cut *cut)
{
    uint64_t end = cut->anchor.first_sample;
    uint64_t memory = (uint64_t)(dc_memory_s * cut->config.input_rate_hz);
    uint64_t first = earliest_from(cut, end - MIN(end, memory)).first_sample;
    uint64_t step = MAX((end - first) / DC_BLOCKS, DC_BLOCK_SAMPLES);
    float values[2][DC_BLOCKS], dc[2];
    size_t count = 0;
    for (uint64_t at = first; count < DC_BLOCKS; at += step) {
        struct ring_span last;
        if (!ring_find(cut->ring, at + DC_BLOCK_SAMPLES - 1, &last) ||
            !continues(&cut->anchor, &last) || (count > 2 && at + DC_BLOCK_SAMPLES > end))
            break;
        if (!copy(cut, at, DC_BLOCK_SAMPLES))
            continue;
        struct dc_estimator estimator = dc_start(cut->config.format, DC_BLOCK_SAMPLES);
        dc_add(&estimator, cut->raw, DC_BLOCK_SAMPLES);
        dc_estimate(&estimator, dc);
        values[0][count] = dc[0];
        values[1][count++] = dc[1];
    }
    if (count == 0)
        return;
    for (size_t part = 0; part < 2; part++) {
        qsort(values[part], count, sizeof(float), compare_floats);
        dc[part] = values[part][count / 2];
    }
    channel_cut_set_dc(cut->channel, dc);
}

struct ring_cut *ring_cut_open(struct channel_cutter *cutter, struct ring *ring,
                               const struct ring_cut_request *request, struct error *err)
{
    struct ring_span anchor;
    uint64_t anchor_sample = MAX(request->anchor_sample, request->first_sample);
    if (!ring_find(ring, anchor_sample, &anchor) || anchor.first_sample != anchor_sample ||
        anchor.params.is_sweeping) {
        error_set(err, ERROR_NOT_FOUND, "the ring does not hold these samples");
        return NULL;
    }
    const struct iq_tuning *tuning = &anchor.params.tuning;
    struct ring_cut *cut = g_new(struct ring_cut, 1);
    *cut = (struct ring_cut){.ring = ring,
                             .anchor = anchor,
                             .config = {.format = tuning->format,
                                        .input_rate_hz = tuning->sample_rate_hz,
                                        .swap_iq = anchor.params.analysis.swap_iq,
                                        .offset_hz = request->centre_hz - tuning->frequency_hz,
                                        .bandwidth_hz = request->bandwidth_hz,
                                        .rate_hz = request->rate_hz},
                             .raw = g_malloc_n(READ_SAMPLES, iq_sample_bytes(tuning->format))};
    cut->channel = channel_cut_create(cutter, &cut->config);

    uint64_t reach = MIN(channel_cut_reach(&cut->config), request->first_sample);
    uint64_t next = earliest_from(cut, request->first_sample - reach).first_sample;
    uint64_t first = MAX(request->first_sample, next);
    channel_cut_set_lead(cut->channel, first - next);
    cut->info = (struct ring_cut_info){.params = anchor.params,
                                       .first_sample = first,
                                       .time_s = anchor.time_s - (double)(anchor_sample - first) /
                                                                     tuning->sample_rate_hz,
                                       .bandwidth_hz = channel_cut_bandwidth_hz(&cut->config),
                                       .next_sample = next};
    if (anchor.params.analysis.remove_dc && fabs(cut->config.offset_hz) < cut->info.bandwidth_hz)
        measure_dc(cut);
    return cut;
}

void ring_cut_destroy(struct ring_cut *cut)
{
    if (!cut)
        return;
    channel_cut_destroy(cut->channel);
    g_free(cut->raw);
    g_free(cut);
}

void ring_cut_remove_dc(struct ring_cut *cut)
{
    if (!cut->anchor.params.analysis.remove_dc &&
        fabs(cut->config.offset_hz) < cut->info.bandwidth_hz)
        measure_dc(cut);
}

const struct ring_cut_info *ring_cut_get_info(const struct ring_cut *cut)
{
    return &cut->info;
}

bool ring_cut_advance(struct ring_cut *cut, uint64_t end_sample, GArray *output, struct error *err)
{
    struct ring_cut_info *info = &cut->info;
    struct ring_span span;
    guint length = output->len;
    while (!info->has_ended && info->next_sample < end_sample &&
           ring_find(cut->ring, info->next_sample, &span)) {
        size_t count = MIN(MIN(span.count, READ_SAMPLES), end_sample - info->next_sample);
        bool is_same_run = continues(&cut->anchor, &span);
        if (!is_same_run || span.first_sample != info->next_sample ||
            !copy(cut, info->next_sample, count)) {
            info->has_ended = true;
            info->is_overrun = is_same_run;
            break;
        }
        if (!channel_cut_push(cut->channel, cut->raw, count, output, err))
            return false;
        info->next_sample += count;
        info->is_clipped |= span.is_clipped;
    }
    cut->made += output->len - length;
    return true;
}

bool ring_cut_finish(struct ring_cut *cut, uint64_t end_sample, GArray *output, struct error *err)
{
    uint64_t reach = MIN(channel_cut_reach(&cut->config), UINT64_MAX - end_sample);
    guint length = output->len;
    double samples = (double)(MAX(end_sample, cut->info.first_sample) - cut->info.first_sample);
    double wanted =
        ceil(samples * cut->config.rate_hz / cut->config.input_rate_hz) - (double)cut->made;
    if (!ring_cut_advance(cut, end_sample + reach, output, err) ||
        !channel_cut_finish(cut->channel, output, err))
        return false;
    g_array_set_size(output, length + (guint)CLAMP(wanted, 0, output->len - length));
    return true;
}

GArray *ring_cut_take(struct channel_cutter *cutter, struct ring *ring,
                      const struct ring_cut_request *request, uint64_t end_sample,
                      struct ring_cut_info *info, struct error *err)
{
    struct ring_cut *cut = ring_cut_open(cutter, ring, request, err);
    if (!cut)
        return NULL;
    GArray *output = g_array_new(false, false, sizeof(float complex));
    if (!ring_cut_finish(cut, end_sample, output, err))
        g_clear_pointer(&output, g_array_unref);
    *info = cut->info;
    ring_cut_destroy(cut);
    return output;
}
