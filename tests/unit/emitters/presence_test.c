#include "support/emitters.h"

/* Has learned its band, with a strong sensor as emitter 1 and a weak one as 2. */
static struct air settled_air(void)
{
    struct air air = air_new(600);
    air_add(&air, 0, 30, 1, 434.1e6);
    air_add(&air, 1, 47, 5, 433.8e6)->snr_db = 14;
    air_run(&air, 1200);
    assert_int_equal(count_listed(&air), 2);
    assert_alerts(&air, 0, 0, 0);
    return air;
}

static void new_silent_and_back_come_once_each(void **state G_GNUC_UNUSED)
{
    struct air air = settled_air();
    struct device *device = air_add(&air, 2, 20, 1, 434.3e6);
    air_run(&air, 405);
    assert_text(&air, 3, "state", "new");
    device->snr_db = 0;
    air_run(&air, 100);
    assert_alerts(&air, 1, 0, 0);
    air_run(&air, 15);
    assert_text(&air, 3, "state", "silent");
    air_run(&air, 86400);
    device->snr_db = 30;
    air_run(&air, 25);
    assert_alerts(&air, 1, 1, 1);
    assert_text(&air, 3, "state", "active");

    change(&air, 3, "{\"ignored\": true}");
    change(&air, 1, "{\"silent_after_s\": \"1h\"}");
    device->snr_db = air.devices[0].snr_db = 0;
    air_run(&air, 3500);
    assert_text(&air, 3, "state", "silent");
    assert_alerts(&air, 1, 1, 1);
    air_run(&air, 110);
    assert_alerts(&air, 1, 2, 1);
    inventory_destroy(air.inventory);
}

static void only_watched_time_counts(void **state G_GNUC_UNUSED)
{
    struct air air = settled_air();
    air.is_unplugged = true;
    air_run(&air, 7200);
    air.is_unplugged = false;
    air_run(&air, 600);

    air_add(&air, 2, 25, 1, 868.3e6);
    air.tuning.frequency_hz = 868.2e6;
    air_run(&air, 7200);
    air.tuning.frequency_hz = 434e6;
    air_run(&air, 600);
    assert_int_equal(count_listed(&air), 3);
    assert_alerts(&air, 0, 0, 0);
    inventory_destroy(air.inventory);
}

static void a_step_of_the_clock_changes_nothing(void **state G_GNUC_UNUSED)
{
    static const double steps_s[] = {86400 * 400.3, -7207.7, 13.4};
    for (int is_told = 0; is_told <= 1; is_told++) {
        struct air air = settled_air();
        for (size_t i = 0; i < G_N_ELEMENTS(steps_s); i++) {
            air.clock_step_s += steps_s[i];
            if (is_told)
                inventory_shift_clock(air.inventory, steps_s[i]);
            air_run(&air, 900);
            assert_near(number_of(&air, 1, "last_seen"), air.time_s + air.clock_step_s, 35);
            assert_near(number_of(&air, 1, "period_s"), 30, 0.01);
        }
        assert_int_equal(count_listed(&air), 2);
        assert_near(number_of(&air, 1, "count"), 130, 0);
        assert_alerts(&air, 0, 0, 0);
        inventory_destroy(air.inventory);
    }
}

static void a_change_of_gain_hides_and_reveals_without_alerts(void **state G_GNUC_UNUSED)
{
    struct air air = settled_air();
    air_add(&air, 2, 20, 1, 434.3e6)->snr_db = 2;
    air.tuning.gain_db = 20;
    air_run(&air, 86400);
    assert_near(number_of(&air, 1, "level_dbfs"), -40, 0.1);
    assert_near(number_of(&air, 1, "level_trend_db"), 0, 0.1);
    air.tuning.gain_db = 40;
    air_run(&air, 300);
    assert_int_equal(count_listed(&air), 3);
    assert_alerts(&air, 0, 0, 0);

    /* What is strong would have been heard at any of these gains. */
    air_add(&air, 3, 20, 1, 433.6e6);
    air_run(&air, 60);
    air.devices[0].snr_db = -20;
    air.tuning.gain_db = 36;
    air_run(&air, 300);
    assert_alerts(&air, 1, 1, 0);
    inventory_destroy(air.inventory);
}

static void a_fading_level_shows_as_a_trend(void **state G_GNUC_UNUSED)
{
    struct air air = air_new(0);
    air.time_s = 20000 * 86400.0;
    struct device *device = air_add(&air, 0, 600, 1, 434.1e6);
    air_run(&air, 2 * 86400);
    device->snr_db -= 7;
    air_run(&air, 7200);
    assert_near(number_of(&air, 1, "level_trend_db"), -7, 0.1);
    inventory_destroy(air.inventory);
}

static void one_reading_without_a_checksum_gives_no_identity(void **state G_GNUC_UNUSED)
{
    struct air air = settled_air();
    for (int readings = 1; readings <= 2; readings++) {
        air.devices[0].id = 5;
        air_run(&air, 30);
        air.devices[0].id = 0;
        air_run(&air, 300);
        assert_int_equal(number_of(&air, 1, "identity") == 5, readings == 2);
        assert_int_equal(number_of(&air, 1, "values") == 5, readings == 2);
    }
    inventory_destroy(air.inventory);
}

static void watch_carrier(struct air *air, int duration_s, double frequency_hz)
{
    for (int i = 0; i < duration_s; i += 5) {
        struct emitter_sighting sighting = {
            EMITTER_CONTINUOUS,  air->time_s, 5, frequency_hz, 2e3, -40,
            air->tuning.gain_db, 30,          1, .bin_hz = 600};
        air->time_s += 5;
        if (frequency_hz > 0)
            inventory_add_sighting(air->inventory, &sighting);
        inventory_add_watch(
            air->inventory,
            &(struct watch){WATCH_SPECTRA, {433e6, 435e6}, air->time_s, 5, air->tuning.gain_db, 0});
    }
    air_take_notices(air);
}

static void a_carrier_comes_and_goes(void **state G_GNUC_UNUSED)
{
    struct air air = air_new(100);
    watch_carrier(&air, 200, 0);
    watch_carrier(&air, 600, 434.2e6);
    air.time_s += 9000;
    watch_carrier(&air, 600, 434.2e6 + 300);
    assert_near(number_of(&air, 1, "count"), 1, 0);
    assert_alerts(&air, 1, 0, 0);
    watch_carrier(&air, 100, 0);
    watch_carrier(&air, 100, 434.2e6);
    assert_near(number_of(&air, 1, "count"), 2, 0);
    assert_alerts(&air, 1, 1, 1);
    /* A spur of the new gain. */
    air.tuning.gain_db = 33;
    watch_carrier(&air, 20, 434.6e6);
    assert_int_equal(count_listed(&air), 2);
    assert_alerts(&air, 1, 1, 1);
    inventory_destroy(air.inventory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(new_silent_and_back_come_once_each),
        cmocka_unit_test(only_watched_time_counts),
        cmocka_unit_test(a_step_of_the_clock_changes_nothing),
        cmocka_unit_test(a_change_of_gain_hides_and_reveals_without_alerts),
        cmocka_unit_test(a_fading_level_shows_as_a_trend),
        cmocka_unit_test(one_reading_without_a_checksum_gives_no_identity),
        cmocka_unit_test(a_carrier_comes_and_goes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
