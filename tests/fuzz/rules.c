/* A list of rules, from its JSON to its verdict on an event. */
#include "features/events/rule_matcher.h"

#include "fuzz.h"

static void check_match(struct rule_matcher *matcher, const struct event *event)
{
    struct rule_match match = {0};
    struct event_record record = {
        .event = *event, .findings = {.modulation = MODULATION_OOK}, .emitter = 1};
    for (enum rule_pass pass = RULES_UNDER_WAY; pass <= RULES_ANALYSED; pass++)
        rule_matcher_apply(matcher, &record, NULL, pass, &match);
    for (unsigned kind = 0; kind < CAPTURE_KINDS; kind++) {
        const struct capture_wish *wish = &match.wishes[kind];
        g_assert_true(wish->before_s >= 0 && wish->after_s >= 0);
        g_assert_true(!(match.kinds & 1U << kind) ||
                      (cJSON_GetArraySize(match.names) > 0 && wish->max_s > 0));
    }
    cJSON_Delete(match.names);
}

void fuzz_rules(const struct input *input)
{
    static const struct event event = {.time_s = 1e9,
                                       .duration_s = 0.1,
                                       .frequency_hz = 868.3e6,
                                       .bandwidth_hz = 1e4,
                                       .peak_dbfs = -20,
                                       .peak_hz = 868.3e6,
                                       .snr_db = 30};
    struct error err = {0};
    g_autoptr(cJSON) given = json_parse(input->bytes, input->size, &err);
    g_autoptr(cJSON) rules = given ? rules_read(given, "rules", &err) : NULL;
    if (!succeeded(rules, &err))
        return;
    g_autoptr(cJSON) again = rules_read(rules, "rules", &err);
    g_assert_true(cJSON_Compare(rules, again, true));
    rules_check(rules, "rules", &err);

    struct rule_matcher *matcher = rule_matcher_create(rules, "main", NULL);
    check_match(matcher, &event);
    struct rule_matcher *renewed = rule_matcher_create(rules, "main", matcher);
    check_match(renewed, &event);
    rule_matcher_destroy(matcher);
    rule_matcher_destroy(renewed);
}
