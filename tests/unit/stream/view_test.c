#include "base/json.h"
#include "features/stream/view.h"
#include "support/unit.h"

/* `text` has ' for ". */
static bool update(struct view *view, const char *text, struct error *err)
{
    g_autofree char *quoted = g_strdelimit(g_strdup(text), "'", '"');
    g_autoptr(cJSON) json = cJSON_Parse(quoted);
    assert_non_null(json);
    return view_update(view, json, err);
}

static void a_message_changes_only_its_fields(void **state G_GNUC_UNUSED)
{
    struct view view = view_default();
    struct error err;
    assert_true(update(
        &view, "{'start_hz': '99.5M', 'stop_hz': 1e8, 'bins': 1e12, 'fps': 5, 'traces': ['PEAK']}",
        &err));
    assert_true(update(&view, "{'stop_hz': null, 'encoding': 'packed', 'refine': false}", &err));
    assert_near(view.range.start_hz, 99.5e6, 0);
    assert_true(isnan(view.range.stop_hz));
    assert_int_equal(view.bins, VIEW_MAX_BINS);
    assert_near(view.fps, 5, 0);
    assert_int_equal(view.traces, TRACE_PEAK);
    assert_int_equal(view.encoding, ENCODING_PACKED);
    assert_false(view.refine || view.persistence);
}

static void a_refusal_names_the_field(void **state G_GNUC_UNUSED)
{
    const char *const cases[][2] = {
        {"bins", "0"},         {"fps", "0.001"},          {"traces", "[]"},
        {"merge", "'median'"}, {"encoding", "'density'"}, {"traces", "['mean', 'x', 'peak']"},
        {"refine", "1"},       {"start_hz", "'low'"},     {"colour", "1"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct view view = view_default();
        struct error err;
        g_autofree char *text = g_strdup_printf("{'%s': %s}", cases[i][0], cases[i][1]);
        assert_false(update(&view, text, &err));
        assert_contains(err.text, cases[i][0]);
    }
}

static void an_answer_sent_back_selects_the_same_bins(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    struct bins bins = bins_of_fft(4096, 433.92e6, 2.4e6);
    for (int i = 0; i < 200; i++) {
        struct view view = view_default(), echoed = view;
        view.range.start_hz = g_rand_double_range(random, 432.5e6, 434.5e6);
        view.range.stop_hz = view.range.start_hz + g_rand_double_range(random, 300e3, 2e6);
        view.bins = (uint32_t)g_rand_int_range(random, 1, 2000);
        g_autoptr(cJSON) answer = view_to_json(&view, &bins);
        cJSON_AddNumberToObject(answer, "fft_bin_hz", bins.bin_hz);
        struct error err;
        g_autofree char *text = cJSON_PrintUnformatted(answer);
        assert_true(update(&echoed, text, &err));
        struct bins_selection sent = bins_select(&bins, view.range, view.bins);
        struct bins_selection again = bins_select(&bins, echoed.range, echoed.bins);
        assert_int_equal(again.first, sent.first);
        assert_int_equal(again.count, sent.count);
        assert_int_equal(again.merged.count, sent.merged.count);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_message_changes_only_its_fields),
        cmocka_unit_test(a_refusal_names_the_field),
        cmocka_unit_test(an_answer_sent_back_selects_the_same_bins),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
