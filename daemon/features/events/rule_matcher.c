#include "features/events/rule_matcher.h"

#include <math.h>

#include "base/json.h"

struct mask_point {
    double frequency_hz, level_dbfs;
};

/* A limit that the rule does not set is NAN, which no comparison crosses. */
struct rule {
    char *name;
    struct frequency_range band;
    double min_peak_dbfs, min_snr_db, min_duration_s, max_duration_s, holdoff_s;
    GArray *mask; /* struct mask_point, ascending; empty for none */
    struct rule_match actions;
    double fired_s;
};

struct rule_matcher {
    size_t count;
    struct rule items[];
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

static struct rule read_rule(const cJSON *json, const struct rule_matcher *old)
{
    const char *capture = cJSON_GetStringValue(field(json, "capture"));
    struct rule rule = {
        .name = g_strdup(field(json, "name")->valuestring),
        .band = {number(json, "start_hz"), number(json, "stop_hz")},
        .min_peak_dbfs = number(json, "min_peak_dbfs"),
        .min_snr_db = number(json, "min_snr_db"),
        .min_duration_s = number(json, "min_duration_s"),
        .max_duration_s = number(json, "max_duration_s"),
        .holdoff_s = number(json, "holdoff_s"),
        .mask = read_mask(field(json, "mask")),
        .actions = {.is_announced = cJSON_IsTrue(field(json, "announce")),
                    .is_captured = capture != NULL,
                    .container = g_strcmp0(capture, "raw") == 0 ? IQ_CAPTURE_RAW : IQ_CAPTURE_SIGMF,
                    .before_s = number(json, "before_s"),
                    .after_s = number(json, "after_s")},
        .fired_s = NAN};
    for (size_t i = 0; old && i < old->count; i++)
        if (g_str_equal(old->items[i].name, rule.name))
            rule.fired_s = old->items[i].fired_s;
    return rule;
}

struct rule_matcher *rule_matcher_create(const cJSON *rules, const char *receiver,
                                         const struct rule_matcher *old)
{
    struct rule_matcher *matcher =
        g_malloc0(sizeof *matcher + (size_t)cJSON_GetArraySize(rules) * sizeof(struct rule));
    for (const cJSON *rule = rules->child; rule; rule = rule->next) {
        const char *only = cJSON_GetStringValue(field(rule, "receiver"));
        if (!only || g_str_equal(only, receiver))
            matcher->items[matcher->count++] = read_rule(rule, old);
    }
    return matcher;
}

void rule_matcher_destroy(struct rule_matcher *matcher)
{
    for (size_t i = 0; matcher && i < matcher->count; i++) {
        g_free(matcher->items[i].name);
        g_array_unref(matcher->items[i].mask);
    }
    g_free(matcher);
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

static bool is_excluded(const struct rule *rule, const struct event *event)
{
    /* Events come in the order of their ends, and the clock may be set back. */
    double since_fired_s = fabs(event->time_s - rule->fired_s);
    return (is_outside(rule->band, event->frequency_hz) &&
            is_outside(rule->band, event->peak_hz)) ||
           event->peak_dbfs < rule->min_peak_dbfs || event->snr_db < rule->min_snr_db ||
           event->duration_s < rule->min_duration_s || event->duration_s > rule->max_duration_s ||
           since_fired_s < rule->holdoff_s || !crosses_mask(rule->mask, event);
}

static void add_actions(struct rule_match *match, const struct rule_match *actions)
{
    match->is_announced |= actions->is_announced;
    if (!actions->is_captured)
        return;
    /* An archive can be fetched as bare samples too. */
    if (!match->is_captured || actions->container == IQ_CAPTURE_SIGMF)
        match->container = actions->container;
    match->is_captured = true;
    match->before_s = fmax(match->before_s, actions->before_s);
    match->after_s = fmax(match->after_s, actions->after_s);
}

struct rule_match rule_matcher_apply(struct rule_matcher *matcher, const struct event *event)
{
    struct rule_match match = {.is_announced = matcher->count == 0};
    g_autoptr(cJSON) names = cJSON_CreateArray();
    for (size_t i = 0; i < matcher->count; i++) {
        struct rule *rule = &matcher->items[i];
        if (is_excluded(rule, event))
            continue;
        rule->fired_s = event->time_s;
        add_actions(&match, &rule->actions);
        cJSON_AddItemToArray(names, cJSON_CreateString(rule->name));
    }
    match.rules = names->child ? cJSON_PrintUnformatted(names) : NULL;
    return match;
}
