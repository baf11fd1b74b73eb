/* The detector's host stages together, on scenes whose STFT is computed here. */
#include "features/events/detect/burst_search.h"
#include "unit/dsp/signals.h"

enum {
    RATE_HZ = 250000,
    BINS = 256,
    MAX_EVENTS = 128,
    NOISE_TONES = 41,
};

static const double noise_power = 1e-6;

struct signal {
    double start_s, duration_s, offset_hz;
    double snr_db;   /* against the noise in 10 kHz */
    double width_hz; /* of a noise-like signal */
    double baud;     /* of FSK if it has a shift, else of OOK */
    double shift_hz;
    double deviation_hz; /* of FM by a tone with pauses, like speech */
};

typedef struct scene scene_t;
struct scene {
    GRand *random;
    size_t count;
    float complex *samples;
    struct event events[MAX_EVENTS];
    size_t event_count;
    double gain_db;
    bool is_radio;
    size_t most_listed;
    struct event first_listed;
};

static struct scene *scene_create(double duration_s)
{
    struct scene *scene = g_new0(struct scene, 1);
    scene->gain_db = NAN;
    scene->random = g_rand_new_with_seed(1);
    scene->count = (size_t)(duration_s * RATE_HZ);
    scene->samples = g_new(float complex, scene->count);
    for (size_t i = 0; i < scene->count; i++)
        scene->samples[i] = (float complex)(sqrt(noise_power) * complex_noise(scene->random));
    return scene;
}

static void scene_destroy(struct scene *scene)
{
    g_rand_free(scene->random);
    g_free(scene->samples);
    g_free(scene);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(scene_t, scene_destroy)

static void add_modulated(struct scene *scene, struct signal signal)
{
    double amplitude = sqrt(noise_power * 10e3 / RATE_HZ * from_db(signal.snr_db));
    double turns = g_rand_double(scene->random);
    size_t first = (size_t)(signal.start_s * RATE_HZ),
           count = (size_t)(signal.duration_s * RATE_HZ);
    size_t symbol_samples = signal.baud > 0 ? (size_t)(RATE_HZ / signal.baud) : count;
    bool bit = true;
    for (size_t i = 0; i < count && first + i < scene->count; i++) {
        /* The first and last symbols are ones, so that OOK has the planted length. */
        if (i > 0 && i % symbol_samples == 0)
            bit = i + symbol_samples >= count || g_rand_boolean(scene->random);
        double time_s = (double)i / RATE_HZ, hz = signal.offset_hz + signal.shift_hz * (bit - 0.5);
        if (signal.deviation_hz > 0)
            hz += signal.deviation_hz * sin(20e3 * time_s) * pow(fmax(sin(17 * time_s), 0), 4);
        turns += hz / RATE_HZ;
        if (bit || signal.shift_hz > 0)
            scene->samples[first + i] += (float complex)(amplitude * phasor(turns));
    }
}

static void add(struct scene *scene, struct signal signal)
{
    int tones = signal.width_hz > 0 ? NOISE_TONES : 1;
    for (int i = 0; i < tones; i++) {
        struct signal tone = signal;
        tone.snr_db -= to_db(tones);
        tone.offset_hz += signal.width_hz * ((i + 0.5) / tones - 0.5);
        add_modulated(scene, tone);
    }
}

static void fft(const float complex *input, size_t stride, const float complex *twiddles,
                float complex *output)
{
    size_t half = BINS / stride / 2;
    if (half == 0) {
        *output = *input;
        return;
    }
    fft(input, 2 * stride, twiddles, output);
    fft(input + stride, 2 * stride, twiddles, output + half);
    for (size_t k = 0; k < half; k++) {
        float complex odd = output[half + k] * twiddles[k * stride];
        output[half + k] = output[k] - odd;
        output[k] += odd;
    }
}

static void hann_power(const float complex *samples, const float complex *twiddles, float *power)
{
    float complex windowed[BINS], bins[BINS];
    for (size_t i = 0; i < BINS; i++)
        windowed[i] = samples[i] * ((1 - crealf(twiddles[i])) / BINS);
    fft(windowed, 1, twiddles, bins);
    for (size_t i = 0; i < BINS; i++)
        power[(i + BINS / 2) % BINS] = crealf(bins[i] * conjf(bins[i]));
}

static void keep_event(void *context, const struct event *event)
{
    struct scene *scene = context;
    assert_in_range(scene->event_count, 0, MAX_EVENTS - 1);
    scene->events[scene->event_count++] = *event;
}

static void keep_progress(void *context, const struct event_progress *progress)
{
    struct scene *scene = context;
    if (scene->most_listed == 0 && progress->count > 0)
        scene->first_listed = progress->ongoing[0];
    scene->most_listed = MAX(scene->most_listed, progress->count);
}

/* Returns the number of events, which are in the order in which they end. */
static size_t detect(struct scene *scene)
{
    struct grid grid = grid_for(IQ_CF32, RATE_HZ);
    assert_int_equal(grid.bins, BINS);
    float complex twiddles[BINS];
    for (size_t i = 0; i < BINS; i++)
        twiddles[i] = (float complex)phasor(-(double)i / BINS);
    struct event_sink sink = {keep_event, scene, keep_progress, .is_radio = scene->is_radio};
    struct burst_search *search = burst_search_create(&grid, &sink);
    search->run.tuning.gain_db = scene->gain_db;
    float power[SLICE_FFTS][BINS];
    size_t ffts = scene->count / (BINS / 2) - 1;
    for (size_t first = 0; first < ffts; first += SLICE_FFTS) {
        struct slice slice = {.number = first / SLICE_FFTS,
                              .fft_count = (uint32_t)MIN(SLICE_FFTS, ffts - first),
                              .ffts = (const float *)power};
        for (size_t i = 0; i < slice.fft_count; i++)
            hann_power(scene->samples + (first + i) * BINS / 2, twiddles, power[i]);
        burst_search_add(search, &slice);
    }
    burst_search_end_run(search, false);
    burst_search_destroy(search);
    return scene->event_count;
}

static void assert_found(const struct event *event, struct signal signal, double within_s,
                         double within_hz)
{
    assert_near(event->time_s, signal.start_s, within_s);
    assert_near(event->duration_s, signal.duration_s, 2 * within_s);
    assert_near(event->frequency_hz, signal.offset_hz, within_hz);
}

/* Adds the signals, and expects exactly these as events. */
static void assert_finds(struct scene *scene, const struct signal *signals, size_t count,
                         double within_s, double within_hz)
{
    for (size_t i = 0; i < count; i++)
        add(scene, signals[i]);
    assert_int_equal(detect(scene), count);
    for (size_t i = 0; i < count; i++)
        assert_found(&scene->events[i], signals[i], within_s, within_hz);
}

static struct signal weak_burst(double start_s, double offset_hz)
{
    return (struct signal){start_s, 0.01, offset_hz, 10, .width_hz = 10e3};
}

static void a_burst_is_measured_also_while_the_floor_is_trained(void **state G_GNUC_UNUSED)
{
    g_autoptr(scene_t) scene = scene_create(0.6);
    const double bin_hz = (double)RATE_HZ / BINS;
    const struct signal signals[] = {{0.0513, 0.0207, -61.25 * bin_hz, .snr_db = 30},
                                     {0.3071, 0.0833, 43210, 28, .width_hz = 20e3}};
    assert_finds(scene, signals, 2, 0.001, 400);
    const struct event *carrier = &scene->events[0], *noise = &scene->events[1];
    assert_near(carrier->peak_hz, -61.25 * bin_hz, bin_hz / 20);
    assert_near(carrier->peak_dbfs, to_db(noise_power * 10e3 / RATE_HZ) + 30, 0.4);
    assert_near(noise->bandwidth_hz, 20e3, 1500);
    assert_near(noise->snr_db, 28 - to_db(noise->bandwidth_hz / 10e3), 0.5);
    assert_near((double)noise->first_sample, 0.3071 * RATE_HZ, 250);
    assert_near((double)noise->sample_count, 0.0833 * RATE_HZ, 500);
    assert_false(carrier->is_truncated || noise->is_truncated);
}

static void bursts_at_10_db_are_all_found_and_nothing_else(void **state G_GNUC_UNUSED)
{
    g_autoptr(scene_t) scene = scene_create(2.1);
    struct signal signals[50];
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
        signals[i] =
            weak_burst(0.03 + 0.0413 * (double)i, g_rand_double_range(scene->random, -95e3, 95e3));
    assert_finds(scene, signals, G_N_ELEMENTS(signals), 0.0025, 2500);
}

static void a_keyed_transmission_is_one_event_at_any_strength(void **state G_GNUC_UNUSED)
{
    for (int snr_db = 20; snr_db <= 60; snr_db += 20) {
        g_autoptr(scene_t) scene = scene_create(1.2);
        const struct signal signals[] = {{0.21, 0.1, 23e3, snr_db, .baud = 2000},
                                         {0.41, 0.1, 23e3, snr_db, .baud = 10e3},
                                         {0.61, 0.1, 23e3, snr_db, .baud = 500, .shift_hz = 9e3},
                                         {0.81, 0.1, 23e3, snr_db, .baud = 1000, .shift_hz = 100e3},
                                         {1.01, 0.1, 23e3, snr_db, .baud = 10e3, .shift_hz = 80e3}};
        assert_finds(scene, signals, G_N_ELEMENTS(signals), 0.001, 5e3);
    }
}

static void transmissions_that_overlap_in_time_stay_apart(void **state G_GNUC_UNUSED)
{
    g_autoptr(scene_t) scene = scene_create(1);
    const struct signal signals[] = {{0.2, 0.1, -50e3, .snr_db = 45},
                                     {0.25, 0.1, 50e3, .snr_db = 45},
                                     weak_burst(0.6, 60e3),
                                     {0.5, 0.3, -80e3, 40, .baud = 4800, .shift_hz = 5e3}};
    assert_finds(scene, signals, G_N_ELEMENTS(signals), 0.002, 2500);
}

static void strong_neighbours_whose_skirts_touch_stay_apart(void **state G_GNUC_UNUSED)
{
    g_autoptr(scene_t) scene = scene_create(1.4);
    const struct signal signals[] = {{0.2, 0.1, -20e3, 45, .baud = 1000},
                                     {0.25, 0.15, 10e3, 38, .baud = 2000},
                                     /* A short packet within a longer one. */
                                     {0.6, 0.01, 50e3, 45, .baud = 10e3, .shift_hz = 60e3},
                                     {0.55, 0.2, -15e3, 45, .baud = 2000},
                                     {0.9, 0.2, -20e3, 45, .baud = 700},
                                     {0.9, 0.205, 15e3, 42, .baud = 700}};
    assert_finds(scene, signals, G_N_ELEMENTS(signals), 0.002, 12e3);
}

static void a_carrier_and_the_tones_that_follow_it_are_one_event(void **state G_GNUC_UNUSED)
{
    g_autoptr(scene_t) scene = scene_create(0.6);
    add(scene, (struct signal){0.2, 0.05, 40e3, .snr_db = 45});
    add(scene, (struct signal){0.25, 0.1, 20e3, 45, .baud = 5000, .shift_hz = 40e3});
    assert_int_equal(detect(scene), 1);
    assert_near(scene->events[0].duration_s, 0.15, 0.002);
}

static void a_burst_during_training_is_no_part_of_the_dc_spike(void **state G_GNUC_UNUSED)
{
    g_autoptr(scene_t) scene = scene_create(1.1);
    add(scene, (struct signal){0, 1.1, 0, .snr_db = 32});
    const struct signal signals[] = {{0.05, 0.05, 21e3, 42, .baud = 2000},
                                     {0.45, 0.05, 21e3, 42, .baud = 2000},
                                     {0.85, 0.05, 21e3, 42, .baud = 2000}};
    assert_finds(scene, signals, G_N_ELEMENTS(signals), 0.002, 3e3);
}

static void the_dc_spike_is_not_the_noise_of_a_burst_on_it(void **state G_GNUC_UNUSED)
{
    g_autoptr(scene_t) scene = scene_create(0.7);
    add(scene, (struct signal){0, 0.7, 0, .snr_db = 20});
    assert_finds(scene, &(struct signal){0.4, 0.1, 1234, 28, .width_hz = 20e3}, 1, 0.002, 1000);
    assert_near(scene->events[0].snr_db, 28 - to_db(scene->events[0].bandwidth_hz / 10e3), 0.7);
}

static void the_skirts_of_a_burst_make_no_station_of_the_dc_spike(void **state G_GNUC_UNUSED)
{
    g_autoptr(scene_t) scene = scene_create(1.6);
    add(scene, (struct signal){0, 1.6, 0, .snr_db = 25});
    add(scene, (struct signal){0.3, 0.8, 3e3, .snr_db = 55});
    add(scene, (struct signal){0.3, 0.8, 10e3, 30, .width_hz = 60e3});
    add(scene, (struct signal){1.3, 0.1, -8e3, .snr_db = 16});
    assert_int_equal(detect(scene), 2);
    assert_near(scene->events[0].duration_s, 0.8, 0.002);
    assert_near(scene->events[1].time_s, 1.3, 0.002);
    assert_near(scene->events[1].duration_s, 0.1, 0.002);
}

static void a_steady_carrier_does_not_grow_over_its_keyed_neighbour(void **state G_GNUC_UNUSED)
{
    for (int carrier_khz = 0; carrier_khz <= 50; carrier_khz += 50) {
        g_autoptr(scene_t) scene = scene_create(2.4);
        add(scene, (struct signal){0, 2.4, 1e3 * carrier_khz, .snr_db = 27});
        const struct signal signals[] = {{0.3, 0.6, 1e3 * carrier_khz + 20e3, 34, .baud = 2000},
                                         {1.0, 0.6, 1e3 * carrier_khz + 20e3, 34, .baud = 2000},
                                         {1.7, 0.6, 1e3 * carrier_khz + 20e3, 34, .baud = 2000}};
        assert_finds(scene, signals, G_N_ELEMENTS(signals), 0.002, 5e3);
    }
}

static void each_slot_of_a_long_tdma_call_is_an_event(void **state G_GNUC_UNUSED)
{
    g_autoptr(scene_t) scene = scene_create(6);
    struct signal slots[99];
    for (size_t i = 0; i < G_N_ELEMENTS(slots); i++)
        slots[i] =
            (struct signal){0.02 + 0.06 * (double)i, 0.03, 50e3, 25, .baud = 4800, .shift_hz = 4e3};
    assert_finds(scene, slots, G_N_ELEMENTS(slots), 0.001, 1000);
}

static void continuous_signals_are_no_events_and_hide_none(void **state G_GNUC_UNUSED)
{
    g_autoptr(scene_t) scene = scene_create(2);
    add(scene, (struct signal){0, 2, -50e3, 45, .deviation_hz = 30e3});
    add(scene, (struct signal){0, 2, 60123, 40, .deviation_hz = 1500});
    add(scene, (struct signal){0, 2, 0, .snr_db = 20});
    assert_finds(scene, (struct signal[]){weak_burst(1.7, 100e3)}, 1, 0.002, 2500);
}

static void a_long_transmission_is_listed_and_then_one_event(void **state G_GNUC_UNUSED)
{
    const struct signal kinds[] = {{0.3, 6, 40e3, 35, .baud = 1200, .shift_hz = 40e3},
                                   {0.3, 6, 40e3, 60, .baud = 1000},
                                   {0.3, 6, 40e3, 15, .deviation_hz = 2500}};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        g_autoptr(scene_t) scene = scene_create(6.8);
        struct signal signals[] = {weak_burst(5.8, -60e3), kinds[i], kinds[i]};
        signals[0].snr_db = 25;
        signals[2].start_s = 6.4;
        signals[2].duration_s = 0.3;
        assert_finds(scene, signals, 3, 0.002, 2500);
        assert_false(scene->events[1].is_truncated);
        bool is_ook = kinds[i].baud > 0 && kinds[i].shift_hz == 0;
        assert_near(scene->events[1].snr_db + to_db(scene->events[1].bandwidth_hz / 10e3),
                    kinds[i].snr_db - 3 * is_ook, 1.5);
        assert_int_equal(scene->most_listed, 1);
        assert_true(scene->first_listed.duration_s < 0.8 &&
                    scene->first_listed.key == scene->events[1].key);
        assert_near(scene->first_listed.frequency_hz, 40e3, 1000);
    }
}

static void calls_keep_their_lengths_side_by_side_and_back_to_back(void **state G_GNUC_UNUSED)
{
    g_autoptr(scene_t) scene = scene_create(8.6);
    const struct signal calls[] = {{0.3, 4, -80e3, 20, .deviation_hz = 2500},
                                   {0.3, 6, 0, 30, .deviation_hz = 2500},
                                   {0.3, 7, 50e3, 30, .deviation_hz = 2500},
                                   {4.36, 4, -80e3, 20, .deviation_hz = 2500}};
    assert_finds(scene, calls, G_N_ELEMENTS(calls), 0.002, 1000);
    assert_int_equal(scene->most_listed, 3);
}

static void a_signal_from_the_first_sample_is_an_event_if_it_ends(void **state G_GNUC_UNUSED)
{
    const struct signal signals[] = {{0, 0.22, 30e3, 50, .baud = 1000},
                                     {0, 1.5, 30e3, 18, .baud = 1200, .shift_hz = 40e3},
                                     {0, 1.5, 30e3, 40, .deviation_hz = 2500}};
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++) {
        g_autoptr(scene_t) scene = scene_create(signals[i].duration_s + 0.08);
        add(scene, (struct signal){0, 2, -90e3, .snr_db = 30});
        assert_finds(scene, &signals[i], 1, 0.002, 1000);
        assert_true(scene->events[0].is_truncated && scene->most_listed == 0);
    }
}

/* Slices without randomness make the hours cheap. */
static void a_transmission_lasts_for_hours_and_gives_no_flood(void **state G_GNUC_UNUSED)
{
    g_autoptr(scene_t) scene = scene_create(0);
    struct grid grid = grid_for(IQ_CF32, 1000);
    struct event_sink sink = {keep_event, .context = scene};
    struct burst_search *search = burst_search_create(&grid, &sink);
    float power[SLICE_FFTS][64];
    const double slice_s = SLICE_FFTS * 32 / 1000.0, start_s = 100 * slice_s,
                 length_s = 15000 * slice_s;
    for (uint64_t i = 0; i < grid_slices_in(&grid, EVENT_MAX_DURATION_S + 1000); i++) {
        for (size_t fft = 0; fft < SLICE_FFTS; fft++)
            for (size_t bin = 0; bin < 64; bin++)
                power[fft][bin] =
                    i >= 100 && (bin == 50 || (bin == 10 && i < 15100)) ? 1e-3F : 1e-6F;
        burst_search_add(search, &(struct slice){i, SLICE_FFTS, (const float *)power, false});
    }
    burst_search_end_run(search, false);
    burst_search_destroy(search);
    assert_int_equal(scene->event_count, 2);
    assert_true(length_s > 3600 && !scene->events[0].is_truncated && scene->events[1].is_truncated);
    assert_found(&scene->events[0],
                 (struct signal){start_s, length_s, .offset_hz = -22 * 1000.0 / 64}, 0.05, 8);
    assert_near(scene->events[0].snr_db, 30, 0.2);
    assert_near(scene->events[1].duration_s, EVENT_MAX_DURATION_S, 1);
}

static void amplify(struct scene *scene, double from_s, double to_s, double db)
{
    float gain = (float)sqrt(from_db(db));
    for (size_t i = (size_t)(from_s * RATE_HZ); i < scene->count && (double)i < to_s * RATE_HZ; i++)
        scene->samples[i] *= gain;
}

static void a_wipe_out_is_told_from_a_change_of_gain(void **state G_GNUC_UNUSED)
{
    enum carrier {
        NONE,
        STEADY,
        AMPLIFIED
    };
    const double never = 9;
    const struct {
        double from_s, to_s, gain_db;
        enum carrier carrier;
        bool is_radio, is_gradual, is_event;
    } cases[] = {
        {1.1, 2.1, NAN, NONE, .is_event = true},
        {1.1, 1.7, NAN, STEADY, .is_event = true},
        {1.1, 2.1, NAN, AMPLIFIED, .is_event = false},
        {1.1, never, NAN, NONE, .is_event = false},
        {1.1, never, NAN, STEADY, .is_event = true},
        {1.1, never, 30, NONE, true, .is_event = true},
        {0, 1.1, 30, NONE, true, .is_event = true},
        {0, 1.1, NAN, AMPLIFIED, .is_event = false},
        {1.1, 2.1, NAN, NONE, true, .is_event = true},
        {1.1, 2.1, NAN, NONE, true, .is_gradual = true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(scene_t) scene = scene_create(2.4);
        scene->gain_db = cases[i].gain_db;
        scene->is_radio = cases[i].is_radio;
        struct signal carrier = {0, 2.4, -50e3, .snr_db = 45};
        if (cases[i].carrier == AMPLIFIED)
            add(scene, carrier);
        for (int step = 0; step < 6; step++)
            amplify(scene, cases[i].from_s + 0.017 * step * cases[i].is_gradual, cases[i].to_s,
                    20.0 / 6);
        if (cases[i].carrier == STEADY)
            add(scene, carrier);
        if (detect(scene) != cases[i].is_event)
            fail_msg("case %zu gave %zu events", i, scene->event_count);
        if (!cases[i].is_event)
            continue;
        const struct event *event = &scene->events[0];
        assert_found(event,
                     (struct signal){cases[i].from_s,
                                     .duration_s = fmin(cases[i].to_s, 2.4) - cases[i].from_s},
                     0.01, 2500);
        assert_near(event->bandwidth_hz, 0.99 * RATE_HZ, 2500);
        assert_near(event->snr_db, 20, 1);
        assert_int_equal(event->is_truncated, cases[i].from_s == 0 || cases[i].to_s == never);
    }
}

static void a_wipe_out_cuts_no_call_and_hides_no_stronger_burst(void **state G_GNUC_UNUSED)
{
    g_autoptr(scene_t) scene = scene_create(3);
    amplify(scene, 1, 2.5, 15);
    const struct signal call = {0.5, 1.7, 30e3, 26, .deviation_hz = 2500},
                        burst = {1.9, 0.01, -60e3, 27, .width_hz = 10e3};
    add(scene, call);
    add(scene, burst);
    assert_int_equal(detect(scene), 3);
    assert_found(&scene->events[0], burst, 0.002, 2500);
    assert_found(&scene->events[1], call, 0.002, 1000);
    assert_found(&scene->events[2], (struct signal){1, .duration_s = 1.5}, 0.002, 2500);
}

static void a_change_of_gain_is_no_event_and_hides_none(void **state G_GNUC_UNUSED)
{
    const double steps_db[] = {2, 20, -20};
    for (size_t step = 0; step < G_N_ELEMENTS(steps_db); step++) {
        g_autoptr(scene_t) scene = scene_create(1.5);
        const struct signal bursts[] = {weak_burst(0.5, 50e3), weak_burst(1.4, 50e3)};
        add(scene, (struct signal){0, 1.5, -50e3, .snr_db = 40});
        add(scene, bursts[0]);
        add(scene, bursts[1]);
        amplify(scene, 0.303, INFINITY, steps_db[step]);
        assert_int_equal(detect(scene), 2);
        for (size_t i = 0; i < 2; i++)
            assert_found(&scene->events[i], bursts[i], 0.002, 2500);
        assert_near(scene->events[1].snr_db, 10, 1.5);
    }
}

static void a_short_rise_of_the_whole_band_is_an_event(void **state G_GNUC_UNUSED)
{
    g_autoptr(scene_t) scene = scene_create(0.6);
    amplify(scene, 0.4, 0.45, to_db(1 + from_db(15)));
    assert_int_equal(detect(scene), 1);
    assert_found(&scene->events[0], (struct signal){.start_s = 0.4, .duration_s = 0.05}, 0.0015,
                 2500);
    assert_near(scene->events[0].bandwidth_hz, 0.99 * RATE_HZ, 2500);
    assert_near(scene->events[0].snr_db, 15, 1);
}

static void a_run_of_zeros_is_no_event(void **state G_GNUC_UNUSED)
{
    g_autoptr(scene_t) scene = scene_create(1);
    add(scene, (struct signal){0, 1, -50e3, .snr_db = 30});
    memset(scene->samples + 100001, 0, 100000 * sizeof *scene->samples);
    assert_finds(scene, (struct signal[]){weak_burst(0.82, 50e3)}, 1, 0.002, 2500);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_burst_is_measured_also_while_the_floor_is_trained),
        cmocka_unit_test(bursts_at_10_db_are_all_found_and_nothing_else),
        cmocka_unit_test(a_keyed_transmission_is_one_event_at_any_strength),
        cmocka_unit_test(transmissions_that_overlap_in_time_stay_apart),
        cmocka_unit_test(strong_neighbours_whose_skirts_touch_stay_apart),
        cmocka_unit_test(a_carrier_and_the_tones_that_follow_it_are_one_event),
        cmocka_unit_test(a_burst_during_training_is_no_part_of_the_dc_spike),
        cmocka_unit_test(the_skirts_of_a_burst_make_no_station_of_the_dc_spike),
        cmocka_unit_test(the_dc_spike_is_not_the_noise_of_a_burst_on_it),
        cmocka_unit_test(a_steady_carrier_does_not_grow_over_its_keyed_neighbour),
        cmocka_unit_test(each_slot_of_a_long_tdma_call_is_an_event),
        cmocka_unit_test(continuous_signals_are_no_events_and_hide_none),
        cmocka_unit_test(a_long_transmission_is_listed_and_then_one_event),
        cmocka_unit_test(calls_keep_their_lengths_side_by_side_and_back_to_back),
        cmocka_unit_test(a_signal_from_the_first_sample_is_an_event_if_it_ends),
        cmocka_unit_test(a_transmission_lasts_for_hours_and_gives_no_flood),
        cmocka_unit_test(a_wipe_out_is_told_from_a_change_of_gain),
        cmocka_unit_test(a_wipe_out_cuts_no_call_and_hides_no_stronger_burst),
        cmocka_unit_test(a_change_of_gain_is_no_event_and_hides_none),
        cmocka_unit_test(a_short_rise_of_the_whole_band_is_an_event),
        cmocka_unit_test(a_run_of_zeros_is_no_event),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
