#include "features/rtl_tcp/client_channel.h"

#include "base/iq_convert.h"
#include "dsp/dc.h"

static const double dc_memory_s = 1;

/* Automatic gain lifts the noise to -20 dBFS, and gives way at once to a peak that would clip. */
static const double noise_level = 0.1, peak_level = 0.9, max_gain = 1000;
static const double peak_fall_db_per_s = 60, noise_rise_db_per_s = 3;

struct client_channel {
    const struct opencl_context *opencl;
    struct channel_cutter *cutter;
    struct channel_cut_config config;
    struct channel_cut *cut;
    struct dc_estimator dc;
    double peak, noise; /* amplitudes */
    GArray *output;     /* float complex */
};

struct client_channel *client_channel_create(const struct opencl_context *opencl)
{
    struct client_channel *channel = g_new(struct client_channel, 1);
    *channel =
        (struct client_channel){opencl, .output = g_array_new(false, false, sizeof(float complex))};
    return channel;
}

void client_channel_destroy(struct client_channel *channel)
{
    if (!channel)
        return;
    channel_cut_destroy(channel->cut);
    channel_cutter_destroy(channel->cutter);
    g_array_unref(channel->output);
    g_free(channel);
}

static void tune(struct client_channel *channel, const struct wish *wish,
                 const struct spectrum_params *params)
{
    struct service service = wish_service(wish, &params->tuning);
    struct channel_cut_config old = channel->config;
    struct channel_cut_config config = {
        params->tuning.format, params->tuning.sample_rate_hz, params->analysis.swap_iq,
        service.frequency_hz - params->tuning.frequency_hz, .rate_hz = service.sample_rate_hz};
    if (channel->cut && config.input_rate_hz == old.input_rate_hz &&
        config.swap_iq == old.swap_iq && config.offset_hz == old.offset_hz &&
        config.rate_hz == old.rate_hz)
        return;
    channel_cut_destroy(channel->cut);
    channel->cut = channel_cut_create(channel->cutter, &config);
    channel->config = config;
    channel->dc = dc_start(config.format, dc_memory_s * config.input_rate_hz);
    channel->peak = 0;
    channel->noise = INFINITY;
}

static void apply_agc(struct client_channel *channel, float *values, size_t count)
{
    float peak = 0;
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        float power = values[2 * i] * values[2 * i] + values[2 * i + 1] * values[2 * i + 1];
        peak = power > peak ? power : peak;
        sum += power;
    }
    double seconds = (double)count / channel->config.rate_hz;
    channel->peak = fmax(sqrtf(peak), channel->peak * pow(10, -peak_fall_db_per_s * seconds / 20));
    channel->noise = fmin(fmax(sqrt(sum / (double)count), noise_level / max_gain),
                          channel->noise * pow(10, noise_rise_db_per_s * seconds / 20));
    float gain = (float)fmax(fmin(noise_level / channel->noise, peak_level / channel->peak), 1);
    for (size_t i = 0; i < 2 * count; i++)
        values[i] *= gain;
}

static bool push(struct client_channel *channel, const struct wish *wish,
                 const struct ring_span *span, const void *samples, struct error *err)
{
    if (!channel->cutter && !(channel->cutter = channel_cutter_create(channel->opencl, err)))
        return false;
    tune(channel, wish, &span->params);
    /* In a channel the spike lies off centre, where no client expects it. */
    float dc[2] = {0};
    if (span->params.analysis.remove_dc &&
        fabs(channel->config.offset_hz) < channel->config.rate_hz / 2) {
        dc_add(&channel->dc, samples, span->count);
        dc_estimate(&channel->dc, dc);
    }
    channel_cut_set_dc(channel->cut, dc);
    return channel_cut_push(channel->cut, samples, span->count, channel->output, err);
}

bool client_channel_run(struct client_channel *channel, const struct wish *wish,
                        const struct ring_span *span, const void *samples, GByteArray *bytes,
                        struct error *err)
{
    GArray *output = g_array_set_size(channel->output, 0);
    if (span->count > 0 ? !push(channel, wish, span, samples, err)
                        : channel->cut && !channel_cut_finish(channel->cut, output, err))
        return false;
    if (output->len == 0)
        return true;
    if (wish->wants_agc)
        apply_agc(channel, (float *)output->data, output->len);
    guint length = bytes->len;
    g_byte_array_set_size(bytes, length + 2 * output->len);
    iq_to_cu8(IQ_CF32, output->data, output->len, bytes->data + length);
    return true;
}
