/* A synthetic band as a source. Gain runs from 0 to 50 dB, and both auto and the AGC give 30. */
#include "base/clock.h"
#include "source/demo/synth.h"
#include "source/playback.h"

enum {
    MAX_GAIN_DB = 50
};

struct demo {
    double created_s; /* the signals' time continues across retunes */
};

static void *demo_create(const char *name G_GNUC_UNUSED, struct capabilities *capabilities,
                         struct reservation *reservation G_GNUC_UNUSED,
                         struct error *err G_GNUC_UNUSED)
{
    capabilities->status = (struct source_status){
        .kind = "demo",
        .name = "Demo (synthetic signals)",
        .is_synthetic = true,
        .is_tunable = true,
        .has_agc = true,
        .sample_rates = {{1e3, 100e6}},
        .sample_rate_count = 1,
        .gain_count = MAX_GAIN_DB + 1,
    };
    for (int gain_db = 0; gain_db <= MAX_GAIN_DB; gain_db++)
        capabilities->status.gains_db[gain_db] = gain_db;
    struct demo *demo = g_new(struct demo, 1);
    demo->created_s = clock_monotonic_s();
    return demo;
}

static bool demo_resolve(const void *self G_GNUC_UNUSED, struct source_config *config,
                         struct error *err G_GNUC_UNUSED)
{
    config->format = IQ_CS16;
    backend_fill_radio_defaults(config);
    return true;
}

static bool fill(void *synth, void *samples, size_t count, struct error *err G_GNUC_UNUSED)
{
    demo_synth_render(synth, samples, count);
    return true;
}

static bool demo_stream(void *self, const struct source_config *config, struct reader *reader,
                        struct error *err)
{
    const struct demo *demo = self;
    struct demo_synth *synth = demo_synth_create(config, clock_monotonic_s() - demo->created_s);
    bool ok = playback_run(config, reader, fill, synth, err);
    demo_synth_destroy(synth);
    return ok;
}

const struct backend demo_backend = {
    .stall_error = "this machine is too slow for the demo at this rate",
    .name = "demo",
    .create = demo_create,
    .resolve = demo_resolve,
    .destroy = g_free,
    .stream = demo_stream,
};
