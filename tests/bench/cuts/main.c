/* The processor time of cutting channels out of a ring of cu8 at 2.4 MS/s. */
#include <stdio.h>

#include "base/clock.h"
#include "receiver/ring_cut.h"

enum {
    RATE_HZ = 2400000,
    SAMPLES = 2 * RATE_HZ,
    ROUNDS = 9,
};

static const struct {
    const char *name;
    double offset_hz, bandwidth_hz, rate_hz, duration_s;
    int each_second;
} cases[] = {
    {"ten bursts of 20 ms a second", 700e3, 40e3, 250e3, 0.02, 10},
    {"the same, on the DC spike", 0, 40e3, 250e3, 0.02, 10},
    {"ten bursts of 100 ms a second", 700e3, 40e3, 250e3, 0.1, 10},
    {"a steady channel at 16 kS/s", 700e3, 0, 16e3, 1, 1},
    {"a steady channel at 250 kS/s", 700e3, 0, 250e3, 1, 1},
    {"a steady channel at 2.048 MS/s", 100e3, 0, 2.048e6, 1, 1},
};

/* The least of some rounds, since other work only adds to it. */
static double measure_s(struct channel_cutter *cutter, struct ring *ring, size_t index)
{
    struct ring_cut_request request = {RATE_HZ, 0, cases[index].offset_hz,
                                       cases[index].bandwidth_hz, cases[index].rate_hz};
    double least_s = INFINITY;
    for (int round = 0; round < ROUNDS; round++) {
        struct ring_cut_info info;
        struct error err;
        double began_s = clock_thread_cpu_s();
        g_autoptr(GArray) output =
            ring_cut_take(cutter, ring, &request,
                          (uint64_t)(RATE_HZ * (1 + cases[index].duration_s)), &info, &err);
        if (!output)
            g_error("%s", err.text);
        least_s = fmin(least_s, clock_thread_cpu_s() - began_s);
    }
    return least_s;
}

int main(void)
{
    struct error err;
    struct opencl_context *opencl = opencl_open("cpu", &err);
    struct channel_cutter *cutter = opencl ? channel_cutter_create(opencl, &err) : NULL;
    if (!cutter)
        g_error("%s", err.text);
    g_autofree uint16_t *samples = g_new(uint16_t, SAMPLES);
    for (size_t i = 0; i < SAMPLES; i++)
        samples[i] = (uint16_t)g_random_int();
    struct ring *ring = ring_create(IQ_CU8, SAMPLES);
    struct ring_span span = {
        .params = {{.format = IQ_CU8, .sample_rate_hz = RATE_HZ}, .analysis.remove_dc = true},
        .count = SAMPLES};
    ring_write(ring, &span, samples, false);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        printf("%-32s %5.2f %% of a core\n", cases[i].name,
               100 * cases[i].each_second * measure_s(cutter, ring, i));
    ring_destroy(ring);
    channel_cutter_destroy(cutter);
    opencl_close(opencl);
}
