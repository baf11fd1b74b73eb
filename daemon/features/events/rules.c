#include "features/events/rules.h"

#include <math.h>

#include "settings/lists.h"
#include "settings/value.h"

enum {
    MAX_RULES = 100,
    MAX_MASK_POINTS = 256,
};

static const double most_bare_megahertz = 6000, narrowest_event_hz = 100;

#define LEVEL(name) .key = (name), .type = SETTING_NUMBER, .min = -200, .max = 100, .unit = "dBFS"
#define SECONDS(name, limit) .key = (name), .type = SETTING_SECONDS, .max = (limit), .unit = "s"

/* These are read as settings are, so that they take the same spellings. */
static const struct setting mask_level = {LEVEL("level_dbfs")};
static const struct setting capture_switch = {.key = "capture", .type = SETTING_SWITCH};
static const struct setting plain_fields[] = {
    {LEVEL("min_peak_dbfs")},
    {.key = "min_snr_db", .type = SETTING_NUMBER, .min = -100, .max = 300, .unit = "dB"},
    {SECONDS("min_duration_s", EVENT_MAX_DURATION_S)},
    {SECONDS("max_duration_s", EVENT_MAX_DURATION_S)},
    {SECONDS("holdoff_s", 31 * 86400), .initial = "0"},
    {SECONDS("before_s", 3600), .initial = "0.25"},
    {SECONDS("after_s", 3600), .initial = "0.25"},
    {SECONDS("max_capture_s", 3600), .min = 0.01, .initial = "10"},
    {.key = "announce", .type = SETTING_SWITCH, .initial = "true"},
};

/* Null counts as absent. */
static const cJSON *member(const cJSON *object, const char *key)
{
    const cJSON *item = cJSON_GetObjectItemCaseSensitive(object, key);
    return cJSON_IsNull(item) ? NULL : item;
}

static double number(const cJSON *object, const char *key)
{
    return cJSON_GetNumberValue(member(object, key));
}

static bool copy_field(const struct setting *field, const cJSON *given, cJSON *rule,
                       struct error *err)
{
    const cJSON *item = member(given, field->key);
    if (!item && !field->initial)
        return true;
    cJSON *value = item ? value_read(field, item, field->key, err) : cJSON_Parse(field->initial);
    return cJSON_AddItemToObject(rule, field->key, value);
}

static bool copy_plain_fields(const cJSON *given, cJSON *rule, struct error *err)
{
    for (size_t i = 0; i < G_N_ELEMENTS(plain_fields); i++)
        if (!copy_field(&plain_fields[i], given, rule, err))
            return false;
    if (number(rule, "max_duration_s") < number(rule, "min_duration_s"))
        return error_set(err, ERROR_INVALID, "max_duration_s: must not be below min_duration_s");
    return true;
}

static bool read_mask_point(const cJSON *given, cJSON *point, struct error *err)
{
    static const char *const fields[] = {"frequency_hz", "level_dbfs", NULL};
    if (!list_check_fields(given, fields, err) || !list_copy_hz(given, "frequency_hz", point, err))
        return false;
    return member(given, mask_level.key) ? copy_field(&mask_level, given, point, err)
                                         : error_set(err, ERROR_INVALID, "level_dbfs: is missing");
}

static bool copy_mask(const cJSON *given, cJSON *rule, struct error *err)
{
    if (!member(given, "mask"))
        return true;
    cJSON *mask = list_read(member(given, "mask"), read_mask_point, MAX_MASK_POINTS, "mask", err);
    if (!cJSON_AddItemToObject(rule, "mask", mask))
        return false;
    if (cJSON_GetArraySize(mask) < 2)
        return error_set(err, ERROR_INVALID, "mask: needs at least two points");
    int index = 1;
    for (const cJSON *point = mask->child; point->next; point = point->next, index++)
        if (number(point->next, "frequency_hz") < number(point, "frequency_hz"))
            return error_set(err, ERROR_INVALID,
                             "mask[%d].frequency_hz: must not be below that of the point before",
                             index);
    return true;
}

static bool copy_capture(const cJSON *given, cJSON *rule, struct error *err)
{
    static const char *const formats[] = {"sigmf", "raw", "none", NULL};
    const cJSON *item = member(given, "capture");
    g_autoptr(cJSON) is_on = item ? value_read(&capture_switch, item, "capture", err) : NULL;
    int index = cJSON_IsFalse(is_on) ? 2 : 0;
    if (item && !is_on && !json_read_choice(item, formats, &index, err))
        return error_set(err, ERROR_INVALID, "capture: must be \"sigmf\", \"raw\" or false");
    return cJSON_AddItemToObject(
        rule, "capture", index == 2 ? cJSON_CreateFalse() : cJSON_CreateString(formats[index]));
}

/* Narrower than any event, so 868.2 to 868.4 can only have been meant as MHz. */
static bool copy_band(const cJSON *given, cJSON *rule, struct error *err)
{
    if (!member(given, "start_hz") && !member(given, "stop_hz"))
        return true;
    if (!list_copy_range(given, rule, err))
        return false;
    double start_hz = number(rule, "start_hz"), stop_hz = number(rule, "stop_hz");
    return stop_hz > most_bare_megahertz || stop_hz - start_hz >= narrowest_event_hz ||
           error_set(err, ERROR_INVALID, "stop_hz: a plain number is in Hz; for MHz, write \"%gM\"",
                     stop_hz);
}

static bool read_rule(const cJSON *given, cJSON *rule, struct error *err)
{
    static const char *const fields[] = {
        "name",     "receiver",       "start_hz",       "stop_hz",   "min_peak_dbfs", "min_snr_db",
        "mask",     "min_duration_s", "max_duration_s", "holdoff_s", "announce",      "capture",
        "before_s", "after_s",        "max_capture_s",  NULL};
    if (member(given, "frequency_hz"))
        return error_set(err, ERROR_INVALID,
                         "frequency_hz: a rule takes a band; give start_hz and stop_hz");
    return list_check_fields(given, fields, err) && list_copy_name(given, rule, err) &&
           list_copy_receiver(given, rule, err) && copy_band(given, rule, err) &&
           copy_mask(given, rule, err) && copy_plain_fields(given, rule, err) &&
           copy_capture(given, rule, err);
}

cJSON *rules_read(const cJSON *given, const char *name, struct error *err)
{
    return list_read_unique(given, read_rule, MAX_RULES, name, err);
}

bool rules_check(const cJSON *rules, const char *name, struct error *err)
{
    int index = 0;
    for (const cJSON *rule = rules->child; rule; rule = rule->next, index++) {
        const cJSON *mask = member(rule, "mask");
        const cJSON *last = cJSON_GetArrayItem(mask, cJSON_GetArraySize(mask) - 1);
        if (mask && (number(last, "frequency_hz") <= number(rule, "start_hz") ||
                     number(mask->child, "frequency_hz") >= number(rule, "stop_hz")))
            return error_set(
                err, ERROR_INVALID,
                "%s[%d].mask: lies outside the rule's band, so the rule could never fire", name,
                index);
    }
    return true;
}

/* ---- Matching ---- */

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

static struct rule compile_rule(const cJSON *json, const struct rule_matcher *old)
{
    const char *capture = cJSON_GetStringValue(member(json, "capture"));
    struct rule rule = {
        .name = g_strdup(member(json, "name")->valuestring),
        .band = {number(json, "start_hz"), number(json, "stop_hz")},
        .min_peak_dbfs = number(json, "min_peak_dbfs"),
        .min_snr_db = number(json, "min_snr_db"),
        .min_duration_s = number(json, "min_duration_s"),
        .max_duration_s = number(json, "max_duration_s"),
        .holdoff_s = number(json, "holdoff_s"),
        .mask = g_array_new(false, false, sizeof(struct mask_point)),
        .actions = {.is_announced = cJSON_IsTrue(member(json, "announce")),
                    .is_captured = capture != NULL,
                    .container = g_strcmp0(capture, "raw") == 0 ? IQ_CAPTURE_RAW : IQ_CAPTURE_SIGMF,
                    .before_s = number(json, "before_s"),
                    .after_s = number(json, "after_s"),
                    .max_capture_s = number(json, "max_capture_s")},
        .fired_s = NAN};
    for (const cJSON *point = cJSON_GetArrayItem(member(json, "mask"), 0); point;
         point = point->next)
        g_array_append_val(rule.mask, ((struct mask_point){number(point, "frequency_hz"),
                                                           number(point, "level_dbfs")}));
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
        const char *only = cJSON_GetStringValue(member(rule, "receiver"));
        if (!only || g_str_equal(only, receiver))
            matcher->items[matcher->count++] = compile_rule(rule, old);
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
    match->max_capture_s = fmax(match->max_capture_s, actions->max_capture_s);
}

static bool has_fired(const struct rule_match *match, const struct rule *rule)
{
    for (const cJSON *name = cJSON_GetArrayItem(match->names, 0); name; name = name->next)
        if (g_str_equal(name->valuestring, rule->name))
            return true;
    return false;
}

bool rule_matcher_apply(struct rule_matcher *matcher, const struct event *event, bool has_ended,
                        struct rule_match *match)
{
    bool is_news = matcher->count == 0 && !match->is_announced;
    match->is_announced |= is_news;
    for (size_t i = 0; i < matcher->count; i++) {
        struct rule *rule = &matcher->items[i];
        if ((!has_ended && !isnan(rule->max_duration_s)) || is_excluded(rule, event) ||
            has_fired(match, rule))
            continue;
        rule->fired_s = event->time_s;
        add_actions(match, &rule->actions);
        is_news |= rule->actions.is_announced;
        if (!match->names)
            match->names = cJSON_CreateArray();
        cJSON_AddItemToArray(match->names, cJSON_CreateString(rule->name));
    }
    return is_news;
}

bool rule_matcher_may_capture(const struct rule_matcher *matcher, const struct event *event)
{
    for (size_t i = 0; i < matcher->count; i++) {
        struct event later = *event;
        later.duration_s = fmax(event->duration_s, matcher->items[i].min_duration_s);
        if (matcher->items[i].actions.is_captured && !is_excluded(&matcher->items[i], &later))
            return true;
    }
    return false;
}
