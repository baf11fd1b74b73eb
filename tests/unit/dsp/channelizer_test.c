#include <dlfcn.h>

#include "dsp/channelizer.h"
#include "unit/dsp/device.h"
#include "unit/dsp/signals.h"

enum {
    BLOCKS = 4
};

/* No whole number of bins of 12.5 Hz. */
static const double rate_hz = 251234;

/* A faulty driver: it multiplies the download with this number, counted from 1. */
static struct {
    int download, downloads;
    float complex factor;
} fault;

cl_int clEnqueueReadBuffer(cl_command_queue command_queue, cl_mem buffer, cl_bool blocking_read,
                           size_t offset, size_t size, void *ptr, cl_uint num_events_in_wait_list,
                           const cl_event *event_wait_list, cl_event *event)
{
    __typeof__(clEnqueueReadBuffer) *real = NULL;
    *(void **)&real = dlsym(RTLD_NEXT, "clEnqueueReadBuffer");
    bool is_faulty = ++fault.downloads == fault.download;
    cl_int status = real(command_queue, buffer, blocking_read || is_faulty, offset, size, ptr,
                         num_events_in_wait_list, event_wait_list, event);
    for (size_t i = 0; is_faulty && i < size / sizeof(float complex); i++)
        ((float complex *)ptr)[i] *= fault.factor;
    return status;
}

struct output {
    struct channel channel;
    size_t count;
    float complex samples[BLOCKS * CHANNEL_WIDE_SAMPLES];
};

static void keep_samples(void *context, float complex *samples, size_t count)
{
    struct output *output = context;
    memcpy(output->samples + output->count, samples, count * sizeof *samples);
    output->count += count;
}

static struct channelizer *create(void **state)
{
    struct error err;
    struct channelizer *channelizer = channelizer_create(*state, rate_hz, ~0U, &err);
    if (!channelizer)
        fail_msg("%s", err.text);
    return channelizer;
}

/* Runs a carrier of amplitude 1 through the tuned channels, and clears them. */
static void run_carrier(struct channelizer *channelizer, double carrier_hz, struct output *outputs,
                        size_t count)
{
    g_autofree struct channel **channels = g_new(struct channel *, count);
    for (size_t i = 0; i < count; i++) {
        channels[i] = &outputs[i].channel;
        channels[i]->on_samples = keep_samples;
        channels[i]->context = &outputs[i];
    }
    struct error err;
    for (size_t block = 0, n = 0, room = 0; block < BLOCKS; block++) {
        float complex *samples = channelizer_reserve(channelizer, &room);
        for (size_t i = 0; i < room; i++)
            samples[i] = (float complex)phasor(carrier_hz / rate_hz * (double)n++);
        assert_true(channelizer_commit(channelizer, room));
        assert_true(channelizer_run(channelizer, channels, count, &err));
    }
    for (size_t i = 0; i < count; i++)
        channel_clear(channels[i]);
}

/* More channels than fit in a batch, of both widths. */
static void each_channel_keeps_amplitude_frequency_and_phase_across_blocks(void **state)
{
    const size_t count = 45;
    const double carrier_hz = -31234.56;
    struct channelizer *channelizer = create(state);
    g_autofree struct output *outputs = g_new0(struct output, count);
    for (size_t i = 0; i < count; i++)
        channelizer_tune(channelizer, &outputs[i].channel, i % 9 ? CHANNEL_NARROW : CHANNEL_WIDE,
                         carrier_hz - 4000 + 171.3 * (double)i, -5e3, 5e3);
    run_carrier(channelizer, carrier_hz, outputs, count);

    for (const struct output *output = outputs; output < outputs + count; output++) {
        double output_hz = channelizer_rate_hz(channelizer, output->channel.width);
        double turns = (carrier_hz - output->channel.offset_hz) / output_hz;
        assert_near((double)output->count / output_hz, BLOCKS * channelizer_block_s(channelizer),
                    1e-9);
        /* The first block holds the carrier's onset. */
        for (size_t n = output->count / BLOCKS; n < output->count; n++)
            assert_near(cabs(output->samples[n] - phasor(turns * (double)n)), 0, 1e-4);
    }
    channelizer_destroy(channelizer);
}

static void a_passband_has_its_edges_where_they_were_put(void **state)
{
    const double low_hz = 303, high_hz = 2711, carrier_hz = 70001.7;
    const struct {
        double at_hz, min_db, max_db;
    } points[] = {{low_hz - 105, -300, -57},    {low_hz, -6.1, -5.9},  {low_hz + 105, -0.02, 0.02},
                  {high_hz - 105, -0.02, 0.02}, {high_hz, -6.1, -5.9}, {high_hz + 105, -300, -57},
                  {-1000, -300, -100}};
    struct channelizer *channelizer = create(state);
    g_autofree struct output *outputs = g_new0(struct output, G_N_ELEMENTS(points));
    for (size_t i = 0; i < G_N_ELEMENTS(points); i++)
        channelizer_tune(channelizer, &outputs[i].channel, CHANNEL_NARROW,
                         carrier_hz - points[i].at_hz, low_hz, high_hz);
    run_carrier(channelizer, carrier_hz, outputs, G_N_ELEMENTS(points));
    for (size_t i = 0; i < G_N_ELEMENTS(points); i++) {
        double gain_db = 2 * to_db(cabsf(outputs[i].samples[outputs[i].count / 2]));
        if (!(gain_db >= points[i].min_db && gain_db <= points[i].max_db))
            fail_msg("the gain at %g Hz is %g dB", points[i].at_hz, gain_db);
    }
    channelizer_destroy(channelizer);
}

static void a_passband_does_not_wrap_round_the_edge_of_the_band(void **state)
{
    struct channelizer *channelizer = create(state);
    g_autofree struct output *output = g_new0(struct output, 1);
    channelizer_tune(channelizer, &output->channel, CHANNEL_NARROW, rate_hz / 2 - 1000, -5e3, 5e3);
    run_carrier(channelizer, -rate_hz / 2 + 1000, output, 1);
    assert_near(cabsf(output->samples[output->count / 2]), 0, 1e-5);
    channelizer_destroy(channelizer);
}

static void a_wrong_gain_or_phase_in_any_of_the_three_ffts_is_refused(void **state)
{
    const float complex factors[] = {1.01F, I, NAN};
    for (int i = 0; i < 3; i++) {
        fault.downloads = 0;
        fault.download = i + 1;
        fault.factor = factors[i];
        struct error err;
        assert_null(channelizer_create(*state, rate_hz, ~0U, &err));
        assert_contains(err.text, "computes a wrong FFT");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_channel_keeps_amplitude_frequency_and_phase_across_blocks),
        cmocka_unit_test(a_passband_has_its_edges_where_they_were_put),
        cmocka_unit_test(a_passband_does_not_wrap_round_the_edge_of_the_band),
        cmocka_unit_test(a_wrong_gain_or_phase_in_any_of_the_three_ffts_is_refused),
    };
    return cmocka_run_group_tests(tests, open_device, close_device);
}
