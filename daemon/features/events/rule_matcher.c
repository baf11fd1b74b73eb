#include "features/events/rule_matcher.h"

#include <math.h>

#include "base/json.h"

struct mask_point {
    double frequency_hz, level_dbfs;
};

/* A limit that the rule does not set is NAN, which no comparison crosses. */
struct trigger {
    char *name;
    struct frequency_range band;
    double min_peak_dbfs, min_snr_db, min_duration_s, max_duration_s, holdoff_s;
    GArray *mask; /* struct mask_point, ascending; empty for none */
    struct rule_match wish;
    double fired_s;
};

struct rule_matcher {
    size_t count;
    struct trigger items[];
};

static const cJSON *field(const cJSON *object, const char *key)
{
    return cJSON_GetObjectItemCaseSensitive(object, key);
}

static double number(const cJSON *object, const char *key)
{
    return cJSON_GetNumberValue(field(object, key));
}

static GArray *read_mask(const cJSON *given)
{
    GArray *mask = g_array_new(false, false, sizeof(struct mask_point));
    for (const cJSON *item = given ? given->child : NULL; item; item = item->next) {
        struct mask_point point = {number(item, "frequency_hz"), number(item, "level_dbfs")};
        g_array_append_val(mask, point);
    }
    return mask;
}

static struct trigger read_rule(const cJSON *rule, const struct rule_matcher *old)
{
    const char *capture = cJSON_GetStringValue(field(rule, "capture"));
    struct trigger trigger = {
        .name = g_strdup(field(rule, "name")->valuestring),
        .band = {number(rule, "start_hz"), number(rule, "stop_hz")},
        .min_peak_dbfs = number(rule, "min_peak_dbfs"),
        .min_snr_db = number(rule, "min_snr_db"),
        .min_duration_s = number(rule, "min_duration_s"),
        .max_duration_s = number(rule, "max_duration_s"),
        .holdoff_s = number(rule, "holdoff_s"),
        .mask = read_mask(field(rule, "mask")),
        .wish = {.is_announced = cJSON_IsTrue(field(rule, "announce")),
                 .is_captured = capture != NULL,
                 .container = g_strcmp0(capture, "raw") == 0 ? IQ_CAPTURE_RAW : IQ_CAPTURE_SIGMF,
                 .before_s = number(rule, "before_s"),
                 .after_s = number(rule, "after_s")},
        .fired_s = NAN};
    for (size_t i = 0; old && i < old->count; i++)
        if (g_str_equal(old->items[i].name, trigger.name))
            trigger.fired_s = old->items[i].fired_s;
    return trigger;
}

struct rule_matcher *rule_matcher_create(const cJSON *rules, const char *receiver,
                                         const struct rule_matcher *old)
{
    struct rule_matcher *rule_matcher = g_malloc0(
        sizeof *rule_matcher + (size_t)cJSON_GetArraySize(rules) * sizeof(struct trigger));
    for (const cJSON *rule = rules->child; rule; rule = rule->next) {
        const char *only = cJSON_GetStringValue(field(rule, "receiver"));
        if (!only || g_str_equal(only, receiver))
            rule_matcher->items[rule_matcher->count++] = read_rule(rule, old);
    }
    return rule_matcher;
}

void rule_matcher_destroy(struct rule_matcher *rule_matcher)
{
    for (size_t i = 0; rule_matcher && i < rule_matcher->count; i++) {
        g_free(rule_matcher->items[i].name);
        g_array_unref(rule_matcher->items[i].mask);
    }
    g_free(rule_matcher);
}

static bool is_outside(struct frequency_range band, double frequency_hz)
{
    return frequency_hz < band.start_hz || frequency_hz >= band.stop_hz;
}

static bool crosses_mask(const GArray *mask, const struct event *event)
{
    for (guint i = 1; i < mask->len; i++) {
        struct mask_point left = g_array_index(mask, struct mask_point, i - 1);
        struct mask_point right = g_array_index(mask, struct mask_point, i);
        if (is_outside((struct frequency_range){left.frequency_hz, right.frequency_hz},
                       event->peak_hz))
            continue;
        double share =
            (event->peak_hz - left.frequency_hz) / (right.frequency_hz - left.frequency_hz);
        return event->peak_dbfs >= left.level_dbfs + share * (right.level_dbfs - left.level_dbfs);
    }
    return mask->len == 0;
}

static bool is_passed_over(const struct trigger *trigger, const struct event *event)
{
    /* Events come in the order of their ends, and the clock may be set back. */
    double since_fired_s = fabs(event->time_s - trigger->fired_s);
    return (is_outside(trigger->band, event->frequency_hz) &&
            is_outside(trigger->band, event->peak_hz)) ||
           event->peak_dbfs < trigger->min_peak_dbfs || event->snr_db < trigger->min_snr_db ||
           event->duration_s < trigger->min_duration_s ||
           event->duration_s > trigger->max_duration_s || since_fired_s < trigger->holdoff_s ||
           !crosses_mask(trigger->mask, event);
}

static void grant(struct rule_match *rule_match, const struct rule_match *wish)
{
    rule_match->is_announced |= wish->is_announced;
    if (!wish->is_captured)
        return;
    /* An archive can be fetched as bare samples too. */
    if (!rule_match->is_captured || wish->container == IQ_CAPTURE_SIGMF)
        rule_match->container = wish->container;
    rule_match->is_captured = true;
    rule_match->before_s = fmax(rule_match->before_s, wish->before_s);
    rule_match->after_s = fmax(rule_match->after_s, wish->after_s);
}

struct rule_match rule_matcher_judge(struct rule_matcher *rule_matcher, const struct event *event)
{
    struct rule_match rule_match = {.is_announced = rule_matcher->count == 0};
    g_autoptr(cJSON) names = cJSON_CreateArray();
    for (size_t i = 0; i < rule_matcher->count; i++) {
        struct trigger *trigger = &rule_matcher->items[i];
        if (is_passed_over(trigger, event))
            continue;
        trigger->fired_s = event->time_s;
        grant(&rule_match, &trigger->wish);
        cJSON_AddItemToArray(names, cJSON_CreateString(trigger->name));
    }
    rule_match.rules = names->child ? cJSON_PrintUnformatted(names) : NULL;
    return rule_match;
}
