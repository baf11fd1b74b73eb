#include "features/emitters/catalog.h"
#include "support/emitter_scene.h"
#include "support/emitters.h"

static void a_street_is_grouped(void **state G_GNUC_UNUSED)
{
    for (guint32 seed = 1; seed <= 2; seed++) {
        struct scene_result result = scene_run(seed, 4 * 3600, seed == 1, false);
        assert_true(result.right >= 0.95 * result.transmissions);
        assert_in_range(result.spurious, 0, 3);
        assert_near(result.worst_period_error, 0, 0.01);
    }
}

static void the_third_transmission_lists_it_and_names_the_first(void **state G_GNUC_UNUSED)
{
    struct air air = air_new(0);
    struct device *device = air_add(&air, 0, 0, 0, 434.1e6);
    static const int pauses_s[] = {40, 7, 5};
    for (int i = 0; i < 3; i++) {
        assert_int_equal(emitter_of(&air, &device->first), 0);
        for (int burst = 0; burst < 4; burst++)
            air_send(&air, device, air.time_s + 1.05 * burst);
        air_run(&air, pauses_s[i] + 4);
    }
    assert_int_equal(emitter_of(&air, &device->first), 1);
    assert_near(number_of(&air, 1, "count"), 3, 0);
    assert_true(isnan(number_of(&air, 1, "period_s")));
    inventory_destroy(air.inventory);
}

static void a_train_that_never_pauses_is_one_emitter(void **state G_GNUC_UNUSED)
{
    struct air air = air_new(0);
    struct event_record morse = {.findings = {.modulation = MODULATION_CARRIER}};
    for (int i = 0; i < 300; i++) {
        morse.event = (struct event){air.time_s,   i * i % 7 < 2 ? 0.38 : 0.13, 434.1e6, 3e3, -40,
                                     .snr_db = 28, .tuning = air.tuning};
        morse.emitter = inventory_labeller(air.inventory).label(air.inventory, &morse, NULL);
        air_run(&air, 1);
        assert_true(i < 15 || emitter_of(&air, &morse) == 1);
    }
    assert_int_equal(count_listed(&air), 1);
    assert_near(number_of(&air, 1, "count"), 1, 0);
    assert_near(number_of(&air, 1, "last_seen"), air.time_s, 12);
    inventory_destroy(air.inventory);
}

static void twins_are_parted_by_phase_and_found_again(void **state G_GNUC_UNUSED)
{
    struct air air = air_new(0);
    struct device *first = air_add(&air, 0, 57.3, 1, 434.1e6);
    air_run(&air, 3600);
    struct device *twin = air_add(&air, 1, 57.3, first->next_s - air.time_s + 21.7, 434.1e6);
    air_run(&air, 600);
    assert_alerts(&air, 2, 0, 0);
    assert_int_equal(emitter_of(&air, &twin->first), 2);
    /* Long enough to lose the phase. The twin's level is all that is left to go by. */
    twin->snr_db = 24;
    air_run(&air, 1800);
    air.is_unplugged = true;
    air_run(&air, 4 * 86400);
    air.is_unplugged = false;
    air_run(&air, 1800);
    assert_int_equal(emitter_of(&air, &first->last), 1);
    assert_int_equal(emitter_of(&air, &twin->last), 2);
    assert_near(number_of(&air, 2, "period_s"), 57.3, 0.01);
    assert_alerts(&air, 2, 0, 0);
    inventory_destroy(air.inventory);
}

static void twins_on_one_grid_are_parted(void **state G_GNUC_UNUSED)
{
    static const double cases[][3] = {
        {6, 6, 2}, {8, 12, 2}, {4, 6, 1.5}, {10, 15, 2.5}, {5, 7, 1.4}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct air air = air_new(0);
        struct device *first = air_add(&air, 0, cases[i][0], 0.5, 434.1e6),
                      *twin = air_add(&air, 1, cases[i][1], 0.5 + cases[i][2], 434.1e6);
        air_run(&air, (int)(8 * cases[i][1]));
        inventory_flush(air.inventory);
        assert_int_equal(count_listed(&air), 2);
        assert_int_not_equal(emitter_of(&air, &first->first), emitter_of(&air, &twin->first));
        assert_near(number_of(&air, emitter_of(&air, &first->first), "period_s"), cases[i][0],
                    0.01);
        assert_near(number_of(&air, emitter_of(&air, &twin->first), "period_s"), cases[i][1], 0.01);
        assert_near(number_of(&air, emitter_of(&air, &twin->first), "count"), 8, 1);
        inventory_destroy(air.inventory);
    }
}

static void a_new_battery_keeps_the_emitter(void **state G_GNUC_UNUSED)
{
    struct air air = air_new(0);
    struct device *sensor = air_add(&air, 0, 60, 1, 434.1e6),
                  *twin = air_add(&air, 1, 60, 20, 434.1e6);
    sensor->id = 17;
    twin->id = 18;
    air_run(&air, 1800);
    sensor->id = 201;
    sensor->next_s += 47.3;
    air_run(&air, 600);
    assert_alerts(&air, 2, 0, 0);
    assert_int_equal(emitter_of(&air, &sensor->last), 1);
    assert_near(number_of(&air, 1, "identity"), 201, 0);
    assert_near(number_of(&air, 1, "count"), 40, 1);

    /* The old id was a neighbour's after all. */
    air_add(&air, 2, 60, 8, 434.1e6)->id = 17;
    air_run(&air, 600);
    assert_int_equal(emitter_of(&air, &air.devices[2].last), 1);
    assert_int_equal(emitter_of(&air, &sensor->last), 3);
    inventory_destroy(air.inventory);
}

static void the_owners_decisions_stand(void **state G_GNUC_UNUSED)
{
    struct air air = air_new(0);
    struct device *one = air_add(&air, 0, 31, 1, 434.1e6), *two = air_add(&air, 1, 43, 9, 434.1e6);
    air_run(&air, 900);
    change(&air, 2, "{\"name\": \"Shed\", \"note\": \"north wall\"}");
    assert_int_equal(regroup(&air, 1, "{\"merge\": [2]}"), 1);
    air_run(&air, 7200);
    assert_int_equal(count_listed(&air), 1);
    assert_text(&air, 2, "name", "Shed");
    assert_int_equal(emitter_of(&air, &two->first), 1);
    assert_int_equal(emitter_of(&air, &two->last), 1);

    /* One that sends at will from two places. */
    one->period_s = two->period_s = 0;
    struct device *near = air_add(&air, 2, 0, 0, 433.7e6), *far = air_add(&air, 3, 0, 0, 433.7e6);
    far->snr_db = 15;
    for (int i = 0; i < 120; i++) {
        air_send(&air, i % 4 ? near : far, air.time_s);
        air_run(&air, 5 + i * i * 7 % 61);
        if (i == 79)
            assert_int_equal(
                regroup(&air, 3, "{\"split\": {\"by\": \"peak_dbfs\", \"below\": -40}}"), 4);
    }
    assert_int_equal(emitter_of(&air, &far->first), 4);
    assert_int_equal(emitter_of(&air, &far->last), 4);
    assert_int_equal(emitter_of(&air, &near->first), 3);
    assert_near(number_of(&air, 3, "count"), 90, 0);
    assert_near(number_of(&air, 4, "count"), 30, 0);
    inventory_destroy(air.inventory);
}

/* A click every two seconds and a car every half minute, for over two hours. */
static void cars_and_clicks_neither_bury_nor_grow_the_list(void **state G_GNUC_UNUSED)
{
    struct air air = air_new(0);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    struct device *bell = air_add(&air, 0, 0, 0, 433.92e6);
    bell->pulse_s = 2e-4F;
    for (int i = 0; i < 4200; i++) {
        struct event_record click = {.event = {air.time_s - 2 * g_rand_double(random),
                                               g_rand_double_range(random, 0.002, 0.006),
                                               g_rand_double_range(random, 433.6e6, 434.4e6), 5e3,
                                               -45, .snr_db = 12, .tuning = air.tuning},
                                     .findings = {.modulation = MODULATION_UNKNOWN}};
        inventory_labeller(air.inventory).label(air.inventory, &click, NULL);
        struct device *tyre = air_add(&air, 1, 0, 0, 433.92e6 + i / 15 * 7919 % 40000);
        tyre->id = 1000 + i / 15 * 4 + i % 4;
        if (i % 15 < 12)
            air_send(&air, tyre, air.time_s + g_rand_double_range(random, 0.1, 1.8));
        if (i == 100 || i == 3000 || i == 3007)
            air_send(&air, bell, air.time_s + 1.9);
        air_run(&air, 2);
    }
    struct inventory_counts counts = inventory_get_counts(air.inventory);
    assert_in_range(counts.listed, 1, 100); /* the last ten minutes' tyres */
    assert_in_range(counts.passing, 990, 1000);
    assert_in_range(air.notices[EMITTER_NEW], 1, 100);
    assert_in_range(air.inventory->profile_count, 0, 4100);
    assert_near(number_of(&air, emitter_of(&air, &bell->first), "count"), 3, 0);
    struct inventory_filter filter = inventory_filter_all();
    g_autoptr(GString) text = inventory_print(air.inventory, &filter, 0);
    unsigned clicks = 0;
    for (const char *at = text->str; (at = strstr(at, "unknown")); at++)
        clicks++;
    assert_in_range(clicks, 0, 3);
    inventory_destroy(air.inventory);
}

static void sight(struct air *air, enum emitter_kind kind, double time_s, double duration_s)
{
    inventory_add_sighting(air->inventory,
                           &(struct emitter_sighting){kind, time_s, duration_s, 7.1e6, 3e3, -50,
                                                      NAN, 20, 10, 1e3, .is_from_history = true});
}

static void a_log_can_be_read_twice_and_out_of_order(void **state G_GNUC_UNUSED)
{
    struct air air = air_new(0);
    static const int days[] = {5, 5, 2, 2, 5};
    for (size_t round = 0; round < G_N_ELEMENTS(days); round++) {
        for (int hour = 0; hour < 24; hour++) {
            double time_s = (days[round] * 24 + hour) * 3600.0;
            sight(&air, EMITTER_CONTINUOUS, time_s, 3600);
            sight(&air, EMITTER_WIDEBAND, time_s + 100, 300);
        }
    }
    assert_near(number_of(&air, 1, "count"), 2, 0);
    assert_near(number_of(&air, 1, "first_seen"), 2 * 86400, 0);
    assert_near(number_of(&air, 1, "last_seen"), 6 * 86400, 0);
    assert_near(number_of(&air, 2, "count"), 48, 0);
    assert_near(number_of(&air, 2, "period_s"), 3600, 1);
    air_take_notices(&air);
    assert_alerts(&air, 0, 0, 0);
    inventory_destroy(air.inventory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_street_is_grouped),
        cmocka_unit_test(the_third_transmission_lists_it_and_names_the_first),
        cmocka_unit_test(a_train_that_never_pauses_is_one_emitter),
        cmocka_unit_test(twins_are_parted_by_phase_and_found_again),
        cmocka_unit_test(twins_on_one_grid_are_parted),
        cmocka_unit_test(a_new_battery_keeps_the_emitter),
        cmocka_unit_test(the_owners_decisions_stand),
        cmocka_unit_test(cars_and_clicks_neither_bury_nor_grow_the_list),
        cmocka_unit_test(a_log_can_be_read_twice_and_out_of_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
