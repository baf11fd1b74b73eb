#include "features/audio/load_meter.h"

#include <glib.h>

#include "support/unit.h"

/* A machine on which the shared FFT takes a tenth of a core, and a narrow channel a hundredth. */
static void listen_for(struct load_meter *meter, double seconds, double weight, double slowness)
{
    const double block_s = 0.013;
    for (int block = 0; block < seconds / block_s; block++)
        load_meter_add(meter, block_s, weight, slowness * block_s * (0.1 + 0.01 * weight),
                       slowness * block_s * 0.01 * weight);
}

static void one_listener_shows_how_many_fit(void **state G_GNUC_UNUSED)
{
    struct load_meter meter = {0};
    assert_true(audio_load_has_room(meter.load, 1000));
    listen_for(&meter, 1, 1, 1);
    assert_true(audio_load_has_room(meter.load, 59));
    assert_false(audio_load_has_room(meter.load, 61));
    assert_true(audio_load_is_bearable(meter.load, 74));
    assert_false(audio_load_is_bearable(meter.load, 76));
}

static void it_follows_a_machine_that_slows_down(void **state G_GNUC_UNUSED)
{
    struct load_meter meter = {0};
    listen_for(&meter, 5, 50, 1);
    listen_for(&meter, 10, 50, 2);
    assert_near(meter.load.shared, 0.2, 0.001);
    assert_near(meter.load.per_unit, 0.02, 0.0001);
    listen_for(&meter, 10, 50, 100);
    assert_true(audio_load_has_room(meter.load, audio_weight(MODE_WFM, true)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_listener_shows_how_many_fit),
        cmocka_unit_test(it_follows_a_machine_that_slows_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
