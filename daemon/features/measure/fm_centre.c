#include "features/measure/fm_centre.h"

#include <glib.h>
#include <pthread.h>

#include "base/iq_convert.h"
#include "dsp/channelizer.h"
#include "receiver/ring_reader.h"

/* Two short passes centre the passband on the station, and the last one measures. */
enum {
    LAST_PASS = 2
};

static const double short_pass_s = 0.3, half_width_hz = 110e3;
/* Of the power, over its squared mean: 1 for noise, and this for FM 8 dB over its noise. */
static const double max_power_variance = 0.25;

struct job {
    unsigned serial;
    double frequency_hz, seconds;
    bool has_ended;
    struct error error;
};

struct fm_centre {
    const struct opencl_context *opencl;
    struct ring_reader *reader;
    pthread_mutex_t mutex;
    struct job shared;

    /* The reader's own. */
    struct job job;
    struct channelizer *channelizer;
    struct channel channel;
    double centre_hz;
    unsigned pass;
    float complex last;
    struct sums {
        double count, weight, turns, power, power_square;
    } sums;
};

static void publish(struct fm_centre *meter)
{
    meter->job.has_ended = true;
    pthread_mutex_lock(&meter->mutex);
    if (meter->shared.serial == meter->job.serial)
        meter->shared = meter->job;
    pthread_mutex_unlock(&meter->mutex);
}

static void tune(struct fm_centre *meter)
{
    meter->sums = (struct sums){0};
    channelizer_tune(meter->channelizer, &meter->channel, CHANNEL_WIDE,
                     meter->job.frequency_hz - meter->centre_hz, -half_width_hz, half_width_hz);
}

static double pass_samples(const struct fm_centre *meter)
{
    return (meter->pass == LAST_PASS ? meter->job.seconds : short_pass_s) *
           channelizer_rate_hz(meter->channelizer, CHANNEL_WIDE);
}

/* The weights rise and fall smoothly, so that the programme's bass averages out. */
static void on_channel(void *context, float complex *samples, size_t count)
{
    struct fm_centre *meter = context;
    struct sums *sums = &meter->sums;
    double length = pass_samples(meter);
    for (size_t i = 0; i < count && sums->count < length; i++) {
        double done = sums->count++ / length, weight = pow(done * (1 - done), 2);
        double power = crealf(samples[i] * conjf(samples[i]));
        sums->weight += weight;
        sums->turns += weight * cargf(samples[i] * conjf(meter->last)) / (2 * G_PI);
        sums->power += weight * power;
        sums->power_square += weight * power * power;
        meter->last = samples[i];
    }
}

static void finish_pass(struct fm_centre *meter)
{
    const struct sums *sums = &meter->sums;
    meter->job.frequency_hz +=
        sums->turns / sums->weight * channelizer_rate_hz(meter->channelizer, CHANNEL_WIDE);
    if (meter->pass++ < LAST_PASS) {
        tune(meter);
        return;
    }
    if (!(sums->power_square * sums->weight / pow(sums->power, 2) - 1 < max_power_variance))
        error_set(&meter->job.error, ERROR_CONFLICT,
                  "there is no clear FM station there; choose a stronger one");
    publish(meter);
}

static void tear_down(void *context)
{
    struct fm_centre *meter = context;
    g_clear_pointer(&meter->channelizer, channelizer_destroy);
    channel_clear(&meter->channel);
}

static bool wants(void *context, const struct ring_span *span)
{
    struct fm_centre *meter = context;
    pthread_mutex_lock(&meter->mutex);
    struct job job = meter->shared;
    pthread_mutex_unlock(&meter->mutex);
    if (job.serial != meter->job.serial) {
        meter->job = job;
        tear_down(meter);
    }
    return !job.has_ended && !span->params.is_sweeping;
}

static bool on_samples(void *context, const struct ring_span *span, const void *samples,
                       struct error *err)
{
    struct fm_centre *meter = context;
    const struct iq_tuning *tuning = &span->params.tuning;
    if (!meter->channelizer) {
        meter->channelizer =
            channelizer_create(meter->opencl, tuning->sample_rate_hz, 1U << CHANNEL_WIDE, err);
        if (!meter->channelizer)
            return false;
        meter->centre_hz = tuning->frequency_hz;
        meter->pass = 0;
        tune(meter);
    }
    for (size_t done = 0, count = 0; done < span->count && !meter->job.has_ended; done += count) {
        float *values = (float *)channelizer_reserve(meter->channelizer, &count);
        count = MIN(count, span->count - done);
        iq_to_float(tuning->format, (const char *)samples + done * iq_sample_bytes(tuning->format),
                    count, 1e6F, values);
        if (span->params.analysis.swap_iq)
            iq_swap(IQ_CF32, values, count);
        if (channelizer_commit(meter->channelizer, count) &&
            !channelizer_run(meter->channelizer, (struct channel *[]){&meter->channel}, 1, err))
            return false;
        if (meter->sums.count >= pass_samples(meter))
            finish_pass(meter);
    }
    return true;
}

static uint64_t on_failure(void *context, const struct error *err, unsigned failures G_GNUC_UNUSED)
{
    struct fm_centre *meter = context;
    meter->job.error = *err;
    publish(meter);
    return 0;
}

struct fm_centre *fm_centre_create(const struct opencl_context *opencl, struct ring *ring)
{
    static const struct ring_consumer consumer = {
        .wants = wants, .on_samples = on_samples, .on_failure = on_failure, .on_pause = tear_down};
    struct fm_centre *meter = g_new(struct fm_centre, 1);
    *meter = (struct fm_centre){.opencl = opencl,
                                .channel = {.on_samples = on_channel, .context = meter}};
    meter->reader = ring_reader_create(&(struct ring_reader_config){
        "calibrate", ring, &consumer, meter, .consequence = "ppm is not calibrated"});
    return meter;
}

void fm_centre_destroy(struct fm_centre *meter)
{
    if (!meter)
        return;
    ring_reader_destroy(meter->reader);
    tear_down(meter);
    g_free(meter);
}

bool fm_centre_start(struct fm_centre *meter, double frequency_hz, double seconds,
                     struct error *err)
{
    pthread_mutex_lock(&meter->mutex);
    meter->shared = (struct job){meter->shared.serial + 1, frequency_hz, .seconds = seconds};
    pthread_mutex_unlock(&meter->mutex);
    return ring_reader_resume(meter->reader, 0, err);
}

void fm_centre_stop(struct fm_centre *meter)
{
    ring_reader_pause(meter->reader);
}

bool fm_centre_poll(struct fm_centre *meter, double *frequency_hz, struct error *err)
{
    pthread_mutex_lock(&meter->mutex);
    struct job job = meter->shared;
    pthread_mutex_unlock(&meter->mutex);
    *frequency_hz = job.frequency_hz;
    *err = job.error;
    return job.has_ended;
}
