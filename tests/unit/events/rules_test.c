#include "features/events/rule_matcher.h"

#include "features/recordings/recordings.h"
#include "support/unit.h"

static const struct event usual = {.time_s = 100,
                                   .duration_s = 0.03,
                                   .frequency_hz = 433.92e6,
                                   .bandwidth_hz = 100e3,
                                   .peak_dbfs = -30,
                                   .peak_hz = 433.95e6,
                                   .snr_db = 20};

/* The text has ' for each quote. */
static cJSON *read_rules(const char *text, struct error *err)
{
    g_autofree char *json = g_strdelimit(g_strdup(text), "'", '"');
    g_autoptr(cJSON) given = cJSON_Parse(json);
    assert_non_null(given);
    return rules_read(given, "rules", err);
}

static struct rule_matcher *make(const char *text, const struct rule_matcher *old)
{
    struct error err;
    g_autoptr(cJSON) rules = read_rules(text, &err);
    if (!rules)
        fail_msg("%s", err.text);
    g_autoptr(cJSON) again = rules_read(rules, "rules", &err);
    assert_true(cJSON_Compare(rules, again, true));
    return rule_matcher_create(rules, "main", old);
}

enum {
    BAND = 1 << CAPTURE_BAND,
    CHANNEL = 1 << CAPTURE_CHANNEL,
    AUDIO = 1 << CAPTURE_AUDIO,
};

/* Emitter 6 was merged into 7. */
static uint64_t after_merge(void *context G_GNUC_UNUSED, uint64_t id)
{
    return id == 6 ? 7 : id;
}

/* As for an ended event, which turns out to be FSK from emitter 7. */
static bool apply_all(struct rule_matcher *matcher, const struct event *event,
                      struct rule_match *match)
{
    struct event_record record = {.event = *event};
    bool is_news = rule_matcher_apply(matcher, &record, NULL, RULES_AT_END, match);
    record.findings.modulation = MODULATION_FSK;
    record.emitter = 7;
    return rule_matcher_apply(matcher, &record, &(struct event_labeller){.canonical = after_merge},
                              RULES_ANALYSED, match) ||
           is_news;
}

static bool fires_at(struct rule_matcher *matcher, double time_s)
{
    struct event event = usual;
    event.time_s = time_s;
    struct rule_match match = {0};
    apply_all(matcher, &event, &match);
    g_autoptr(cJSON) names = match.names;
    return names != NULL;
}

#define MASK(low, high)                                                                            \
    "'mask': [{'frequency_hz': '433.9M', 'level_dbfs': " low "},"                                  \
    "{'frequency_hz': '434.1M', 'level_dbfs': " high "}]"

static void each_condition_decides(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *fields;
        bool fires;
    } cases[] = {
        {"'receiver': 'main', 'start_hz': null, 'mask': null", true},
        {"'receiver': 'other'", false},
        {"'start_hz': '433.92 MHz', 'stop_hz': '433.93M'", true},
        {"'start_hz': '433.94M', 'stop_hz': '433.96M'", true},
        {"'start_hz': '433.90M', 'stop_hz': '433.92M'", false},
        {"'min_peak_dbfs': '-30 dBFS'", true},
        {"'min_peak_dbfs': -29.9", false},
        {"'min_snr_db': 20", true},
        {"'min_snr_db': '21 dB'", false},
        {"'min_duration_s': 0.03, 'max_duration_s': '0.03 s'", true},
        {"'min_duration_s': 0.031", false},
        {"'max_duration_s': 0.029", false},
        {"'min_bandwidth_hz': '100k', 'max_bandwidth_hz': '100 kHz'", true},
        {"'min_bandwidth_hz': 100001", false},
        {"'max_bandwidth_hz': '99k'", false},
        {"'modulation': 'FSK'", true},
        {"'modulation': ['ook', 'fsk']", true},
        {"'modulation': ['ook', 'unknown']", false},
        {"'emitter': 7", true},
        {"'emitter': '6'", true},
        {"'emitter': 8", false},
        {"'channels': ['145.5M', '433.925 MHz']", true},
        {"'channels': ['433.9275M', 433912500]", false},
        {"'channels': [{'name': 'x', 'frequency_hz': '433.96M', 'bandwidth_hz': '25k'}]", true},
        {MASK("-41", "0"), true},
        {MASK("-39", "0"), false},
        {"'mask': [{'frequency_hz': 1, 'level_dbfs': -99}, {'frequency_hz': 2, 'level_dbfs': -99}]",
         false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = g_strdup_printf("[{'name': 'a', %s}]", cases[i].fields);
        struct rule_matcher *matcher = make(text, NULL);
        if (fires_at(matcher, 100) != cases[i].fires)
            fail_msg("%s", text);
        rule_matcher_destroy(matcher);
    }
}

static void a_hold_off_outlasts_an_edit_but_not_a_step_of_the_clock(void **state G_GNUC_UNUSED)
{
    struct rule_matcher *old = make("[{'name': 'a', 'holdoff_s': '1 min'}]", NULL);
    assert_true(fires_at(old, 100000));
    assert_false(fires_at(old, 99999));
    struct rule_matcher *matcher = make("[{'name': 'a', 'holdoff_s': 60, 'min_snr_db': 3}]", old);
    assert_false(fires_at(matcher, 100059));
    assert_true(fires_at(matcher, 100060));
    assert_true(fires_at(matcher, 100060 - 86400));
    rule_matcher_destroy(old);
    rule_matcher_destroy(matcher);
}

static struct rule_match judge(const char *text)
{
    struct rule_matcher *matcher = make(text, NULL);
    struct rule_match match = {0};
    apply_all(matcher, &usual, &match);
    g_clear_pointer(&match.names, cJSON_Delete);
    rule_matcher_destroy(matcher);
    return match;
}

static void rules_add_up(void **state G_GNUC_UNUSED)
{
    struct rule_match match = judge("[{'name': 'a', 'receiver': 'other'}]");
    assert_true(match.is_announced && !match.kinds);
    match = judge("[{'name': 'a', 'min_snr_db': 50}]");
    assert_true(!match.is_announced && !match.kinds);
    match = judge("[{'name': 'a', 'capture': 'RAW', 'announce': false}]");
    assert_true(!match.is_announced && match.kinds == BAND && match.container == IQ_CAPTURE_RAW);
    match = judge("[{'name': 'a', 'capture': true, 'before_s': 2, 'announce': false},"
                  " {'name': 'b', 'capture': 'raw', 'after_s': 3},"
                  " {'name': 'c', 'capture': false, 'after_s': 9}]");
    assert_true(match.is_announced && match.container == IQ_CAPTURE_SIGMF);
    assert_true(match.wishes[CAPTURE_BAND].before_s == 2 &&
                match.wishes[CAPTURE_BAND].after_s == 3);
}

static void each_kind_of_capture_keeps_its_own_margins(void **state G_GNUC_UNUSED)
{
    struct rule_match match =
        judge("[{'name': 'a'}, {'name': 'b', 'capture': 'channel', 'before_s': 2},"
              " {'name': 'c', 'capture': 'Audio', 'mode': 'AM', 'before_s': 1,"
              " 'channels': ['433.5M', '433.92M']}]");
    assert_int_equal(match.kinds, BAND | CHANNEL | AUDIO);
    assert_true(match.wishes[CAPTURE_BAND].before_s == 0.25 &&
                match.wishes[CAPTURE_CHANNEL].before_s == 2 &&
                match.wishes[CAPTURE_AUDIO].before_s == 1);
    assert_string_equal(recording_mode_names[match.mode], "am");
    assert_int_equal(match.wanted.count, 1);
    assert_true(match.wanted.items[0].range.start_hz == 433.92e6 - 6250 &&
                match.wanted.items[0].range.stop_hz == 433.92e6 + 6250);
}

static void the_recorder_hears_of_an_event_beside_a_channel(void **state G_GNUC_UNUSED)
{
    struct rule_matcher *matcher =
        make("[{'name': 'a', 'capture': 'audio', 'channels': ['433.895M']}]", NULL);
    struct rule_match match = {0};
    rule_matcher_apply(matcher, &(struct event_record){.event = usual}, NULL, RULES_AT_END, &match);
    rule_matcher_destroy(matcher);
    assert_true(!match.names && !match.is_announced);
    assert_true(match.kinds == AUDIO && match.wanted.count == 1);
    match = judge("[{'name': 'a', 'capture': 'audio', 'channels': ['434.1M']}]");
    assert_int_equal(match.kinds, 0);
    assert_true(judge("[{'name': 'a', 'capture': 'audio', 'announce': false}]").is_announced);
}

static void a_capture_stays_undecided_until_the_analysis(void **state G_GNUC_UNUSED)
{
    struct rule_matcher *matcher = make("[{'name': 'a', 'min_duration_s': 5}, {'name': 'b', "
                                        "'capture': 'audio', 'modulation': 'fm'}]",
                                        NULL);
    struct event_record record = {.event = usual};
    assert_int_equal(rule_matcher_undecided(matcher, &record, RULES_UNDER_WAY), BAND | AUDIO);
    assert_int_equal(rule_matcher_undecided(matcher, &record, RULES_AT_END), AUDIO);
    assert_int_equal(rule_matcher_undecided(matcher, &record, RULES_ANALYSED), 0);
    struct rule_match match = {0};
    assert_false(rule_matcher_apply(matcher, &record, NULL, RULES_UNDER_WAY, &match));
    record.findings.modulation = MODULATION_FM;
    assert_true(rule_matcher_apply(matcher, &record, NULL, RULES_UNDER_WAY, &match));
    assert_true(match.kinds == AUDIO && match.mode == RECORDING_MODE_AUTO);
    cJSON_Delete(match.names);
    rule_matcher_destroy(matcher);
}

static void a_rule_fires_once_and_as_early_as_it_can(void **state G_GNUC_UNUSED)
{
    struct rule_matcher *matcher =
        make("[{'name': 'any', 'capture': false}, {'name': 'bounded', 'max_duration_s': '2 h'},"
             " {'name': 'long', 'min_duration_s': '1 h', 'max_capture_s': 30}]",
             NULL);
    const struct {
        double duration_s;
        bool has_ended, is_news;
        int fired;
    } steps[] = {
        {1, false, true, 1}, {2, false, false, 1}, {3600, false, true, 2}, {3700, true, true, 3}};
    struct rule_match match = {0};
    struct event_record record = {.event = usual};
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        record.event.duration_s = steps[i].duration_s;
        assert_int_equal(rule_matcher_apply(matcher, &record, NULL,
                                            steps[i].has_ended ? RULES_AT_END : RULES_UNDER_WAY,
                                            &match),
                         steps[i].is_news);
        assert_int_equal(cJSON_GetArraySize(match.names), steps[i].fired);
        assert_int_equal(match.kinds != 0, steps[i].fired > 1);
    }
    assert_true(match.wishes[CAPTURE_BAND].max_s == 30);
    cJSON_Delete(match.names);
    rule_matcher_destroy(matcher);
}

static void a_bad_rule_is_refused_by_its_field(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][2] = {
        {"{}", "rules: must be a list"},
        {"[{}]", "rules[0].name"},
        {"[{'name': 'a'}, {'name': 'a'}]", "used twice"},
        {"[{'name': 'a', 'hold_off_s': 1}]", "holdoff_s"},
        {"[{'name': 'a'}, {'name': 'b', 'start_hz': 1}]", "rules[1].stop_hz"},
        {"[{'name': 'a', 'start_hz': 2, 'stop_hz': 1}]", "rules[0].stop_hz"},
        {"[{'name': 'a', 'start_hz': 868.2, 'stop_hz': 868.4}]", "write \"868.4M\""},
        {"[{'name': 'a', 'frequency_hz': '868M'}]", "give start_hz and stop_hz"},
        {"[{'name': 'a', 'min_duration_s': 1e6}]", "rules[0].min_duration_s"},
        {"[{'name': 'a', 'min_duration_s': 2, 'max_duration_s': 1}]", "rules[0].max_duration_s"},
        {"[{'name': 'a', 'before_s': -1}]", "rules[0].before_s"},
        {"[{'name': 'a', 'capture': 'wav'}]", "rules[0].capture"},
        {"[{'name': 'a', 'mode': 'am'}]", "rules[0].mode: applies only"},
        {"[{'name': 'a', 'capture': 'audio', 'mode': 'dmr'}]", "rules[0].mode"},
        {"[{'name': 'a', 'modulation': ['ook', 'qam']}]", "rules[0].modulation"},
        {"[{'name': 'a', 'modulation': []}]", "rules[0].modulation"},
        {"[{'name': 'a', 'emitter': 1.5}]", "rules[0].emitter"},
        {"[{'name': 'a', 'min_bandwidth_hz': '9k', 'max_bandwidth_hz': '8k'}]", "max_bandwidth_hz"},
        {"[{'name': 'a', 'channels': []}]", "rules[0].channels"},
        {"[{'name': 'a', 'channels': ['145M', 446.00625]}]", "write \"446.00625M\""},
        {"[{'name': 'a', 'channels': ['145M'], 'start_hz': '1M', 'stop_hz': '2M'}]", "not both"},
        {"[{'name': 'a', 'mask': []}]", "rules[0].mask"},
        {"[{'name': 'a', " MASK("0", "'loud'") "}]", "rules[0].mask[1].level_dbfs"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct error err;
        assert_null(read_rules(cases[i][0], &err));
        assert_contains(err.text, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_condition_decides),
        cmocka_unit_test(a_hold_off_outlasts_an_edit_but_not_a_step_of_the_clock),
        cmocka_unit_test(rules_add_up),
        cmocka_unit_test(each_kind_of_capture_keeps_its_own_margins),
        cmocka_unit_test(the_recorder_hears_of_an_event_beside_a_channel),
        cmocka_unit_test(a_capture_stays_undecided_until_the_analysis),
        cmocka_unit_test(a_rule_fires_once_and_as_early_as_it_can),
        cmocka_unit_test(a_bad_rule_is_refused_by_its_field),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
