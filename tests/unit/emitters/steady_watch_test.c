#include "features/emitters/from_history/steady_watch.h"
#include "support/emitters.h"

enum {
    BINS = 1024
};

static void add_frames(struct steady_watch *watch, GRand *random, double from_s, double to_s)
{
    for (int frame = (int)(from_s * 25); frame < to_s * 25; frame++) {
        double time_s = frame / 25.0;
        float mean[BINS];
        for (int bin = 0; bin < BINS; bin++)
            mean[bin] = (float)(1e-9 * g_rand_double_range(random, 0.7, 1.3));
        mean[BINS / 2] += 1e-5F;                             /* the DC spike */
        mean[BINS / 2 + 100] += 1e-3F;                       /* a carrier */
        mean[BINS / 2 - 100] += 1e-7F;                       /* and its image */
        mean[200] += time_s > 20 ? 1e-6F : 0;                /* a later one */
        mean[300] += time_s > 10 && time_s < 50 ? 1e-6F : 0; /* a long call */
        mean[800] += frame % 10 < 7 ? 1e-6F : 0;             /* a train of bursts */
        struct frame_info info = {.ffts = 40,
                                  .time_s = 1e9 + time_s,
                                  .duration_s = 0.04,
                                  .noise_bandwidth_hz = 1500,
                                  UNKNOWN_GAIN,
                                  .bins = {100e6, 1000, BINS}};
        steady_watch_add(watch, &info, mean);
    }
}

static double number_at(const cJSON *list, int index, const char *key)
{
    return cJSON_GetNumberValue(cJSON_GetObjectItem(cJSON_GetArrayItem(list, index), key));
}

static void only_what_stays_on_the_air_is_listed(void **state G_GNUC_UNUSED)
{
    struct inventory *inventory = inventory_create(0);
    struct inventory_filter all = inventory_filter_all();
    struct steady_watch *watch = steady_watch_create(inventory, true);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    add_frames(watch, random, 0, 9);
    g_autoptr(cJSON) early = inventory_list(inventory, &all, 0);
    assert_int_equal(cJSON_GetArraySize(early), 1);
    assert_near(number_at(early, 0, "frequency_hz"), 100.612e6, 1);

    add_frames(watch, random, 9, 100);
    g_autoptr(cJSON) late = inventory_list(inventory, &all, 0);
    assert_int_equal(cJSON_GetArraySize(late), 2);
    assert_near(number_at(late, 0, "count"), 1, 0);
    assert_near(number_at(late, 1, "frequency_hz"), 100.2e6, 1);
    assert_near(number_at(late, 1, "first_seen"), 1e9 + 20, 8);
    steady_watch_destroy(watch);
    inventory_destroy(inventory);
}

/* The receiver has a spur 150 kHz above its centre. A carrier of 0 Hz is off. */
static void watch_carrier(struct air *air, struct steady_watch *watch, int duration_s,
                          double centre_hz, double carrier_hz)
{
    float mean[BINS];
    for (int bin = 0; bin < BINS; bin++)
        mean[bin] = 1e-9F + 1e-6F * (float)(bin == BINS / 2 + 150) +
                    1e-6F * (float)(centre_hz + (bin - BINS / 2.0) * 1000 == carrier_hz);
    for (int i = 0; i < 4 * duration_s; i++) {
        struct frame_info info = {.ffts = 250,
                                  .time_s = air->time_s,
                                  .duration_s = 0.25,
                                  .noise_bandwidth_hz = 1500,
                                  UNKNOWN_GAIN,
                                  .bins = {centre_hz - BINS * 500, 1000, BINS}};
        steady_watch_add(watch, &info, mean);
        air->time_s += 0.25;
    }
    air_take_notices(air);
}

static void a_retune_makes_no_carrier_or_spur_new_or_silent(void **state G_GNUC_UNUSED)
{
    struct air air = air_new(100);
    struct steady_watch *watch = steady_watch_create(air.inventory, true);
    watch_carrier(&air, watch, 900, 100e6, 100.2e6);
    watch_carrier(&air, watch, 900, 100.2e6, 100.2e6);
    assert_int_equal(count_listed(&air), 3);
    assert_alerts(&air, 0, 0, 0);
    watch_carrier(&air, watch, 100, 100e6, 0);
    assert_alerts(&air, 0, 1, 0);
    steady_watch_destroy(watch);
    inventory_destroy(air.inventory);
}

static void a_carrier_that_fades_briefly_is_not_silent(void **state G_GNUC_UNUSED)
{
    struct air air = air_new(100);
    struct steady_watch *watch = steady_watch_create(air.inventory, true);
    watch_carrier(&air, watch, 900, 100e6, 100.2e6);
    watch_carrier(&air, watch, 10, 100e6, 0);
    watch_carrier(&air, watch, 200, 100e6, 100.2e6);
    assert_alerts(&air, 0, 0, 0);
    watch_carrier(&air, watch, 200, 100e6, 0);
    watch_carrier(&air, watch, 100, 100e6, 100.2e6);
    assert_alerts(&air, 0, 1, 1);
    steady_watch_destroy(watch);
    inventory_destroy(air.inventory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_what_stays_on_the_air_is_listed),
        cmocka_unit_test(a_retune_makes_no_carrier_or_spur_new_or_silent),
        cmocka_unit_test(a_carrier_that_fades_briefly_is_not_silent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
