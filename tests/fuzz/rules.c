/* A list of rules, from its JSON to its verdict on an event. */
#include "settings/rules.h"

#include <string.h>

#include "features/events/rule_matcher.h"
#include "fuzz.h"

static void check_verdict(struct verdict verdict)
{
    g_assert_true(verdict.before_s >= 0 && verdict.after_s >= 0);
    g_assert_true(verdict.rules || !verdict.is_captured);
    if (!verdict.rules)
        return;
    g_autoptr(cJSON) names = json_parse(verdict.rules, strlen(verdict.rules), &(struct error){0});
    g_assert_true(cJSON_GetArraySize(names) > 0);
    cJSON_free(verdict.rules);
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

    struct triggers *triggers = triggers_create(rules, "main", NULL);
    check_verdict(triggers_judge(triggers, &event));
    struct triggers *renewed = triggers_create(rules, "main", triggers);
    check_verdict(triggers_judge(renewed, &event));
    triggers_destroy(triggers);
    triggers_destroy(renewed);
}
