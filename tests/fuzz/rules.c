/* A list of rules, from its JSON to its verdict on an event. */
#include "features/events/rules.h"

#include <string.h>

#include "features/events/rule_matcher.h"
#include "fuzz.h"

static void check_rule_match(struct rule_match rule_match)
{
    g_assert_true(rule_match.before_s >= 0 && rule_match.after_s >= 0);
    g_assert_true(rule_match.rules || !rule_match.is_captured);
    if (!rule_match.rules)
        return;
    g_autoptr(cJSON) names =
        json_parse(rule_match.rules, strlen(rule_match.rules), &(struct error){0});
    g_assert_true(cJSON_GetArraySize(names) > 0);
    cJSON_free(rule_match.rules);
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

    struct rule_matcher *rule_matcher = rule_matcher_create(rules, "main", NULL);
    check_rule_match(rule_matcher_apply(rule_matcher, &event));
    struct rule_matcher *renewed = rule_matcher_create(rules, "main", rule_matcher);
    check_rule_match(rule_matcher_apply(renewed, &event));
    rule_matcher_destroy(rule_matcher);
    rule_matcher_destroy(renewed);
}
