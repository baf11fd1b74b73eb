#include "features/sites/protocol.h"

#include "base/level.h"
#include "features/sites/clock_offset.h"
#include "features/sites/discovery.h"
#include "features/sites/site.h"
#include "support/unit.h"

static const struct remote_layout sweep = {{.tuning = {7, IQ_CU8, 100e6, .sample_rate_hz = 2.4e6},
                                            .analysis = {1024, WINDOW_FLATTOP, .overlap = 0.25},
                                            .fps = 3.5,
                                            .is_sweeping = true,
                                            .hops = {{88.1e6, 2.4e6 / 1024, 3000}, .count = 4},
                                            .ffts_per_hop = 11},
                                           {88.1e6, 88.1e6 + 2999.5 * 2.4e6 / 1024, 3000}};

/* A floor that steps, with carriers of any strength, and a hole. */
static struct frame *make_sweep(void)
{
    const struct bins *bins = &sweep.params.hops.bins;
    struct frame_info info = {.ffts = 22,
                              .time_s = 1.8e9,
                              .duration_s = 0.3,
                              .sample_rate_hz = 2.4e6,
                              .noise_bandwidth_hz = 3.77 * bins->bin_hz,
                              .gain_db = 29.7,
                              .calibration_db = NAN,
                              .bins = *bins,
                              .flags = FRAME_CLIPPING};
    holes_add(&info.holes, (struct frequency_range){bins->start_hz + 749.5 * bins->bin_hz,
                                                    bins->start_hz + 1499.5 * bins->bin_hz});
    struct frame *frame = frame_new_traces(&info);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (uint32_t i = 0; i < bins->count; i++) {
        double db = (i < 2000 ? -90 : -55) + g_rand_double_range(random, 0, i % 37 ? 2 : 150);
        frame->mean[i] = (float)pow(10, db / 10);
        frame->peak[i] = frame->mean[i] * (float)g_rand_double_range(random, 1, 9);
    }
    holes_fill(&info.holes, bins, frame->mean, 0);
    holes_fill(&info.holes, bins, frame->peak, 0);
    return frame;
}

static void check_round_trip(size_t wanted_bytes, double mean_error_db)
{
    struct frame *sent = make_sweep();
    g_autoptr(GBytes) payload =
        site_frame_write(&(struct site_frame_head){1.8e9, 42, .layout = sweep}, sent, wanted_bytes);
    size_t size = 0;
    const uint8_t *bytes = g_bytes_get_data(payload, &size);

    struct site_frame_head head;
    struct error err;
    size_t at = site_frame_read_head(bytes, size, &head, &err);
    assert_true(at > 0 && head.sequence == 42 && remote_layout_equal(&head.layout, &sweep));
    struct frame *got = site_frame_read_levels(&head, bytes + at, size - at, &err);
    g_assert(got);
    assert_true(got->info.flags == FRAME_CLIPPING);
    assert_true(got->info.gain_db == 29.7 && isnan(got->info.calibration_db));
    assert_memory_equal(got->info.holes.ranges, sent->info.holes.ranges,
                        sizeof(struct frequency_range));
    for (uint32_t i = 0; i < sent->info.bins.count; i++) {
        assert_true(fabs(level_dbfs(got->mean[i]) - level_dbfs(sent->mean[i])) < mean_error_db);
        assert_true(fabs(level_dbfs(got->peak[i]) - level_dbfs(sent->peak[i])) < 0.251);
    }
    for (size_t cut = 0; cut < size - at; cut += 7)
        assert_null(site_frame_read_levels(&head, bytes + at, cut, &err));
    frame_unref(got);
    frame_unref(sent);
}

static void a_sweep_arrives_within_half_a_step_or_not_at_all(void **state G_GNUC_UNUSED)
{
    check_round_trip(SIZE_MAX, 0.126);
    check_round_trip(2000, 0.251);
}

static void the_quickest_message_gives_the_offset_until_the_clock_steps(void **state G_GNUC_UNUSED)
{
    struct clock_offset offset = {0};
    assert_true(isnan(clock_offset_s(&offset)));
    for (int i = 0; i < 480; i++) {
        double now_s = i / 8.0, delay_s = i % 9 ? 0.02 + i % 7 * 0.3 : 0.02;
        clock_offset_add(&offset, now_s - delay_s + (now_s < 30 ? 12.5 : -3), now_s, now_s);
        if (now_s < 30 || now_s > 51)
            assert_true(fabs(clock_offset_s(&offset) - (now_s < 30 ? 12.48 : -3.02)) < 1e-9);
    }
}

static void a_topic_gives_an_id_only_if_that_is_safe(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][3] = {
        {"sites/+", "mqtt:sites/roof/main", "roof.main"},
        {"sites/roof/", "mqtt:sites/roof/hf", "roof.hf"},
        {"+/sdr/+", "mqtt:nl/sdr/roof/main", "nl.roof.main"},
        {"sites/+", "mqtt:sites/../main", NULL},
        {"sites/+", "mqtt:sites//main", NULL},
        {"sites/+", "mqtt:sites/roof/..", NULL},
        {"sites/+", "mqtt:sites/a/b/main", NULL},
        {"sites/+", "mqtt:other/roof/main", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *id = discovery_id_for(cases[i][0], cases[i][1]);
        assert_int_equal(g_strcmp0(id, cases[i][2]), 0);
    }
}

static void a_position_reads_as_people_write_it(void **state G_GNUC_UNUSED)
{
    static const char *const good[] = {"-33.9,18.4", "-33.9, 18.4", "33.9° S, 18.4° E",
                                       "33.9s 18.4e", "(-33.9; +18.4)"};
    static const char *const bad[] = {"-33,9 18,4", "91, 0", "33.9", "JO22", "1,181"};
    struct site_position position;
    struct error err;
    for (size_t i = 0; i < G_N_ELEMENTS(good); i++) {
        assert_true(site_read_position(good[i], &position, &err));
        assert_true(position.latitude == -33.9 && position.longitude == 18.4);
        assert_false(site_read_position(bad[i], &position, &err));
    }
}

static void only_web_addresses_are_links(void **state G_GNUC_UNUSED)
{
    static const char *const good[] = {"http://[::1]:8750/", "HTTPS://a.example/sdr/?a=1#b"};
    static const char *const bad[] = {
        "javascript:alert(1)",   "//a.example",     "http://",    "http:///a",
        "http://bank@a.example", "http://a/\"><b>", "http://a/\n"};
    for (size_t i = 0; i < G_N_ELEMENTS(good); i++)
        assert_true(site_url_is_valid(good[i]));
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        assert_false(site_url_is_valid(bad[i]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sweep_arrives_within_half_a_step_or_not_at_all),
        cmocka_unit_test(the_quickest_message_gives_the_offset_until_the_clock_steps),
        cmocka_unit_test(a_topic_gives_an_id_only_if_that_is_safe),
        cmocka_unit_test(a_position_reads_as_people_write_it),
        cmocka_unit_test(only_web_addresses_are_links),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
