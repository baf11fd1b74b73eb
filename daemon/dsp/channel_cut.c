#include "dsp/channel_cut.h"

#include <math.h>
#include <string.h>

#include "base/iq_convert.h"
#include "base/vectorized.h"
#include "dsp/fft_batch.h"
#include "dsp/interpolator.h"

enum {
    DECIMATION = 8,
    LENGTH = DECIMATION * CHANNEL_CUT_SHORT_FFT,
    /* At each end of a window, samples that the circular convolution spoils. */
    GUARD = LENGTH / 16,
    HOP = LENGTH - 2 * GUARD,
    /* A shift by a multiple of this many bins has the same phase in every window. */
    SHIFT_STEP = LENGTH / GUARD,
    MAX_STAGES = 8,
    MIXER_RUN = 256,
};

/* A passband's edge is a step smoothed by a Gaussian, so a filter costs no design. At this width in
 * bins, its impulse response has fallen by 80 dB at the end of the guard. */
static const double min_sigma = 11;
/* From the middle of an edge, in sigmas: to -0.012 dB, to -80 dB, and to nothing. */
static const double pass_sigmas = 3, stop_sigmas = 3.72, skirt_sigmas = 5;
static const double transition_share = 1.0 / 8; /* of the bandwidth */
/* The share of a decimated rate that a band may fill, edges included, for the interpolator. */
static const double max_fill = 0.88;
static const float max_value = 1e6F;

/* Both transforms run forward: bins in reverse order make that an inverse. */
struct channel_cutter {
    struct opencl_queue queue;
    struct fft_batch full, decimated;
};

struct stage {
    size_t decimation;
    long shift;     /* the bin that moves to 0 Hz */
    long first_bin; /* of the passband, from that one */
    size_t bins;
    float *gains;
    size_t filled;
    float complex *window;
};

struct channel_cut {
    struct channel_cutter *cutter;
    struct channel_cut_config config;
    float dc[2];
    size_t stage_count;
    struct stage stages[MAX_STAGES];
    double decimation;  /* of all stages */
    double residual_hz; /* the offset that whole bins could not remove */
    float complex mixer[MIXER_RUN];
    struct interpolator interpolator;
    uint64_t lead, pushed;
    uint64_t limit; /* of output samples */
};

struct channel_cutter *channel_cutter_create(const struct opencl_context *opencl, struct error *err)
{
    struct channel_cutter *cutter = g_new0(struct channel_cutter, 1);
    if (!opencl_queue_open(&cutter->queue, opencl, false, err) ||
        !fft_batch_open(&cutter->full, &cutter->queue, FFT_BATCH_FORWARD, IQ_CF32, LENGTH, 1,
                        err) ||
        !fft_batch_open(&cutter->decimated, &cutter->queue, FFT_BATCH_FORWARD, IQ_CF32,
                        LENGTH / DECIMATION, 1, err))
        g_clear_pointer(&cutter, channel_cutter_destroy);
    return cutter;
}

void channel_cutter_destroy(struct channel_cutter *cutter)
{
    if (!cutter)
        return;
    fft_batch_close(&cutter->full);
    fft_batch_close(&cutter->decimated);
    opencl_queue_close(&cutter->queue);
    g_free(cutter);
}

double channel_cut_bandwidth_hz(const struct channel_cut_config *config)
{
    double widest_hz = CHANNEL_CUT_MAX_BANDWIDTH * fmin(config->rate_hz, config->input_rate_hz);
    return config->bandwidth_hz > 0 ? fmin(config->bandwidth_hz, widest_hz) : widest_hz;
}

size_t channel_cut_reach(const struct channel_cut_config *config)
{
    /* The last filter reaches 37 periods of the bandwidth, and the others add weaker tails. An edge
     * at the end of the input's band is sharper, and reaches through the guard. */
    return GUARD + (size_t)ceil(50 * config->input_rate_hz / channel_cut_bandwidth_hz(config));
}

/* In bins. */
struct edge {
    double at, sigma;
};

static double rise(struct edge edge, double bin)
{
    double sigmas = (bin - edge.at) / edge.sigma;
    return fabs(sigmas) > skirt_sigmas ? sigmas > 0 : erfc(-sigmas / G_SQRT2) / 2;
}

/* The band ends at half the rate: beyond it the bins hold the other end of the spectrum. */
static struct edge within_band(struct edge edge, double outward)
{
    const double end = LENGTH / 2.0;
    if (outward * edge.at + stop_sigmas * edge.sigma <= end)
        return edge;
    return (struct edge){outward * fmin(outward * edge.at, end - stop_sigmas * min_sigma),
                         min_sigma};
}

/* Passes `half` bins to either side of `centre`. */
static void set_passband(struct stage *stage, double centre, double half, double sigma)
{
    half += pass_sigmas * sigma;
    struct edge low = within_band((struct edge){centre - half, sigma}, -1);
    struct edge high = within_band((struct edge){centre + half, sigma}, 1);
    if (low.at >= high.at)
        return;
    long first = MAX(lround(low.at - skirt_sigmas * low.sigma), -LENGTH / 2);
    long end = MIN(lround(high.at + skirt_sigmas * high.sigma), LENGTH / 2);
    long reach = (long)(LENGTH / 2 / stage->decimation);
    first = MAX(first, stage->shift - reach);
    end = MIN(end, stage->shift + reach);
    stage->first_bin = first - stage->shift;
    stage->bins = (size_t)MAX(end - first, 0);
    stage->gains = g_new(float, stage->bins);
    for (long bin = first; bin < end; bin++)
        stage->gains[bin - first] =
            (float)(fmax(rise(low, (double)bin) - rise(high, (double)bin), 0) / LENGTH);
}

/* Adds stages until one has bins that are fine enough for the edges. */
static void plan_stages(struct channel_cut *cut)
{
    double bandwidth_hz = channel_cut_bandwidth_hz(&cut->config);
    for (bool is_last = false; !is_last && cut->stage_count < MAX_STAGES;) {
        double bin_hz = cut->config.input_rate_hz / cut->decimation / LENGTH;
        double width = bandwidth_hz / bin_hz, centre = cut->residual_hz / bin_hz;
        double sigma = transition_share * width / (pass_sigmas + stop_sigmas);
        double with_edges = (1 + 2 * transition_share) * width;
        is_last = sigma >= min_sigma;

        struct stage *stage = &cut->stages[cut->stage_count++];
        *stage = (struct stage){.decimation =
                                    with_edges <= max_fill * LENGTH / DECIMATION ? DECIMATION : 1,
                                .shift = SHIFT_STEP * lround(centre / SHIFT_STEP),
                                .filled = GUARD,
                                .window = g_new(float complex, LENGTH)};
        memset(stage->window, 0, GUARD * sizeof *stage->window);
        set_passband(stage, centre, (is_last ? width : with_edges) / 2, fmax(sigma, min_sigma));
        cut->residual_hz -= (double)stage->shift * bin_hz;
        cut->decimation *= (double)stage->decimation;
    }
}

static float complex phasor(double turns)
{
    return (float complex)cexp(2 * G_PI * I * (turns - floor(turns)));
}

struct channel_cut *channel_cut_create(struct channel_cutter *cutter,
                                       const struct channel_cut_config *config)
{
    struct channel_cut *cut = g_new(struct channel_cut, 1);
    *cut = (struct channel_cut){.cutter = cutter,
                                .config = *config,
                                .decimation = 1,
                                .residual_hz = config->offset_hz,
                                .limit = UINT64_MAX};
    plan_stages(cut);
    for (size_t i = 0; i < MIXER_RUN; i++)
        cut->mixer[i] = phasor(-cut->residual_hz * (double)i / config->rate_hz);
    cut->interpolator =
        interpolator_create(0, config->input_rate_hz / cut->decimation / config->rate_hz);
    return cut;
}

void channel_cut_destroy(struct channel_cut *cut)
{
    if (!cut)
        return;
    for (size_t i = 0; i < cut->stage_count; i++) {
        g_free(cut->stages[i].gains);
        g_free(cut->stages[i].window);
    }
    interpolator_clear(&cut->interpolator);
    g_free(cut);
}

void channel_cut_set_dc(struct channel_cut *cut, const float dc[2])
{
    memcpy(cut->dc, dc, sizeof cut->dc);
}

void channel_cut_set_lead(struct channel_cut *cut, size_t samples)
{
    cut->lead = samples;
    cut->interpolator.first = (double)samples / cut->decimation;
}

/* Filters a full window. The result lasts until the cutter's next transform. */
static const float complex *run_stage(struct channel_cutter *cutter, struct stage *stage,
                                      struct error *err)
{
    memcpy(cutter->full.input.host, stage->window, LENGTH * sizeof *stage->window);
    memcpy(stage->window, stage->window + HOP, (LENGTH - HOP) * sizeof *stage->window);
    stage->filled = LENGTH - HOP;
    if (!fft_batch_run(&cutter->full, 1, err))
        return NULL;

    struct fft_batch *inverse = stage->decimation == 1 ? &cutter->full : &cutter->decimated;
    const float complex *spectrum = cutter->full.output.host;
    float complex *row = inverse->input.host;
    memset(row, 0, inverse->length * sizeof *row);
    size_t from = (size_t)(stage->shift + stage->first_bin), to = (size_t)-stage->first_bin;
    for (size_t i = 0; i < stage->bins; i++)
        row[(to - i) & (inverse->length - 1)] = spectrum[(from + i) % LENGTH] * stage->gains[i];
    if (!fft_batch_run(inverse, 1, err))
        return NULL;
    return (const float complex *)inverse->output.host + GUARD / stage->decimation;
}

/* Written out, since C's complex product checks for infinities and does not vectorise. */
static inline float complex times(float complex a, float complex b)
{
    return __builtin_complex(crealf(a) * crealf(b) - cimagf(a) * cimagf(b),
                             crealf(a) * cimagf(b) + cimagf(a) * crealf(b));
}

static void emit(struct channel_cut *cut, const float complex *samples, size_t count,
                 GArray *output)
{
    size_t first = output->len;
    double time_s = (double)cut->lead / cut->config.input_rate_hz +
                    (double)cut->interpolator.made / cut->config.rate_hz;
    interpolator_run(&cut->interpolator, samples, count, cut->limit, output);
    for (size_t done = 0; first + done < output->len; done += MIXER_RUN) {
        float complex *run = &g_array_index(output, float complex, first + done);
        float complex start =
            phasor(-cut->residual_hz * (time_s + (double)done / cut->config.rate_hz));
        size_t length = MIN(MIXER_RUN, output->len - first - done);
        for (size_t i = 0; i < length; i++)
            run[i] = times(run[i], times(start, cut->mixer[i]));
    }
}

/* Runs a stage whose window is full, and each later one that this fills. */
static bool run_from(struct channel_cut *cut, size_t index, GArray *output, struct error *err)
{
    /* What does not fit a window: at most one block for each stage, since a block is at most as
     * long as a hop. */
    float complex rest[HOP / DECIMATION];
    size_t rest_count = 0;
    for (struct stage *stage = &cut->stages[index];; stage++) {
        const float complex *block = run_stage(cut->cutter, stage, err);
        if (!block)
            return false;
        memcpy(stage->window + stage->filled, rest, rest_count * sizeof *rest);
        stage->filled += rest_count;
        size_t count = HOP / stage->decimation;
        if (stage == &cut->stages[cut->stage_count - 1]) {
            emit(cut, block, count, output);
            return true;
        }
        struct stage *next = stage + 1;
        size_t taken = MIN(count, LENGTH - next->filled);
        memcpy(next->window + next->filled, block, taken * sizeof *block);
        next->filled += taken;
        if (next->filled < LENGTH)
            return true;
        rest_count = count - taken;
        memcpy(rest, block + taken, rest_count * sizeof *block);
    }
}

VECTORIZED static void subtract_dc(float *values, size_t count, float dc_i, float dc_q)
{
    for (size_t i = 0; i < count; i++) {
        values[2 * i] -= dc_i;
        values[2 * i + 1] -= dc_q;
    }
}

bool channel_cut_push(struct channel_cut *cut, const void *samples, size_t count, GArray *output,
                      struct error *err)
{
    struct stage *stage = &cut->stages[0];
    const char *next = samples;
    cut->pushed += count;
    while (count > 0) {
        size_t taken = MIN(count, LENGTH - stage->filled);
        float *values = (float *)(stage->window + stage->filled);
        iq_to_float(cut->config.format, next, taken, max_value, values);
        if (cut->dc[0] != 0 || cut->dc[1] != 0)
            subtract_dc(values, taken, cut->dc[0], cut->dc[1]);
        if (cut->config.swap_iq)
            iq_swap(IQ_CF32, values, taken);
        next += taken * iq_sample_bytes(cut->config.format);
        count -= taken;
        stage->filled += taken;
        if (stage->filled == LENGTH && !run_from(cut, 0, output, err))
            return false;
    }
    return true;
}

bool channel_cut_finish(struct channel_cut *cut, GArray *output, struct error *err)
{
    double samples = (double)(cut->pushed - MIN(cut->lead, cut->pushed));
    cut->limit = (uint64_t)ceil(samples * cut->config.rate_hz / cut->config.input_rate_hz);
    for (size_t index = 0; index < cut->stage_count; index++) {
        struct stage *stage = &cut->stages[index];
        bool is_last = index + 1 == cut->stage_count;
        /* A second window is needed where samples, or their ringing, lie past the first hop. */
        size_t windows = stage->filled + GUARD > GUARD + HOP ? 2 : 1;
        for (size_t i = 0; is_last ? cut->interpolator.made < cut->limit : i < windows; i++) {
            memset(stage->window + stage->filled, 0,
                   (LENGTH - stage->filled) * sizeof *stage->window);
            if (!run_from(cut, index, output, err))
                return false;
        }
    }
    return true;
}
