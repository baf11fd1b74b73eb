#include <string.h>

#include "base/json.h"
#include "features/measure/spectrum_text.h"
#include "support/unit.h"

/* Eight bins of -30 dBFS from 1000 Hz, of which the last five are a sweep's hole. */
static char *write_with_hole(struct spectrum_query query)
{
    struct frame *frame = frame_new_traces(&(struct frame_info){.noise_bandwidth_hz = 10,
                                                                UNKNOWN_GAIN,
                                                                .bins = {1000, 10, 8},
                                                                .holes = {1, {{1025, 1075}}}});
    for (int i = 0; i < 8; i++)
        frame->mean[i] = frame->peak[i] = i < 3 ? 0.001F : 0;
    query.range = (struct frequency_range){NAN, NAN};
    struct spectrum_text text = {g_string_new(""), &query, .frame = frame};
    g_autoptr(cJSON) json = cJSON_CreateObject();
    if (query.is_csv)
        spectrum_text_csv(&text);
    else
        assert_true(spectrum_text_json(&text, json, &(struct error){0}));
    frame_unref(frame);
    return g_string_free(text.out, false);
}

static void a_hole_is_no_level(void **state G_GNUC_UNUSED)
{
    g_autofree char *merged =
        write_with_hole((struct spectrum_query){.bins = 4, .merge = MERGE_MEAN});
    assert_non_null(strstr(merged, "\"mean_dbfs\":[-30.0000,null,null,null]"));
    assert_non_null(strstr(merged, "\"peak_dbfs\":[-30.0000,-30.0000,null,null]"));
    g_autofree char *csv = write_with_hole((struct spectrum_query){.bins = 8, .is_csv = true});
    assert_true(strstr(csv, "\n1020,-30.0000,-30.0000,,") && strstr(csv, "\n1030,,,,"));
}

static void a_measurement_leaves_holes_out_and_says_why_it_has_no_dbm(void **state G_GNUC_UNUSED)
{
    g_autofree char *text = write_with_hole((struct spectrum_query){
        .is_measurement = true, .is_radio = true, .bins = 8, .occupied_percent = 99});
    const char *const expected[] = {"\"bandwidth_hz\":30,",       "\"partial\":true",
                                    "\"floor_dbfs\":-30,",        "\"density_dbfs_hz\":-40,",
                                    "\"channel_power_dbm\":null", "AGC"};
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++)
        assert_non_null(strstr(text, expected[i]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_hole_is_no_level),
        cmocka_unit_test(a_measurement_leaves_holes_out_and_says_why_it_has_no_dbm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
