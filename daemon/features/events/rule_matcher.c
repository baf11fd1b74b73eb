#include "features/events/rule_matcher.h"

#include <math.h>

#include "features/recordings/recordings.h"

struct mask_point {
    double frequency_hz, level_dbfs;
};

/* A limit that the rule does not set is NAN, which no comparison crosses. */
struct rule {
    char *name;
    GArray *bands; /* struct frequency_range: its channels, or else one */
    bool has_channels;
    double min_peak_dbfs, min_snr_db, min_duration_s, max_duration_s, holdoff_s;
    double min_bandwidth_hz, max_bandwidth_hz;
    GArray *mask;         /* struct mask_point, ascending; empty for none */
    unsigned modulations; /* a bit for each; 0 for any */
    uint64_t emitter;     /* 0 for any */

    bool is_announced;
    enum capture_kind kind; /* CAPTURE_KINDS for none */
    struct capture_wish wish;
    enum iq_capture_container container;
    int mode;
    double fired_s;
};

struct rule_matcher {
    size_t count;
    struct rule items[];
};

static GArray *compile_bands(const cJSON *json)
{
    GArray *bands = g_array_new(false, false, sizeof(struct frequency_range));
    for (const cJSON *channel = cJSON_GetArrayItem(rule_member(json, "channels"), 0); channel;
         channel = channel->next) {
        double centre_hz = rule_number(channel, "frequency_hz");
        double half_hz = rule_number(channel, "bandwidth_hz") / 2;
        g_array_append_val(bands,
                           ((struct frequency_range){centre_hz - half_hz, centre_hz + half_hz}));
    }
    if (bands->len == 0)
        g_array_append_val(bands, ((struct frequency_range){rule_number(json, "start_hz"),
                                                            rule_number(json, "stop_hz")}));
    return bands;
}

static unsigned compile_modulations(const cJSON *field)
{
    unsigned bits = cJSON_IsString(field) ? 1U << modulation_from_name(field->valuestring) : 0;
    for (const cJSON *item = field ? field->child : NULL; item; item = item->next)
        bits |= 1U << modulation_from_name(item->valuestring);
    return bits;
}

static void compile_capture(const cJSON *json, struct rule *rule)
{
    const char *capture = cJSON_GetStringValue(rule_member(json, "capture"));
    rule->kind = capture ? CAPTURE_BAND : CAPTURE_KINDS;
    if (g_strcmp0(capture, "channel") == 0)
        rule->kind = CAPTURE_CHANNEL;
    if (g_strcmp0(capture, "audio") == 0)
        rule->kind = CAPTURE_AUDIO;
    rule->container = g_strcmp0(capture, "raw") == 0 ? IQ_CAPTURE_RAW : IQ_CAPTURE_SIGMF;
    rule->wish = (struct capture_wish){rule_number(json, "before_s"), rule_number(json, "after_s"),
                                       rule_number(json, "max_capture_s")};
    struct error impossible;
    if (rule->kind == CAPTURE_AUDIO)
        json_read_choice(rule_member(json, "mode"), recording_mode_names, &rule->mode, &impossible);
}

static struct rule compile_rule(const cJSON *json, const struct rule_matcher *old)
{
    struct rule rule = {
        .name = g_strdup(rule_member(json, "name")->valuestring),
        .bands = compile_bands(json),
        .has_channels = rule_member(json, "channels") != NULL,
        .min_peak_dbfs = rule_number(json, "min_peak_dbfs"),
        .min_snr_db = rule_number(json, "min_snr_db"),
        .min_duration_s = rule_number(json, "min_duration_s"),
        .max_duration_s = rule_number(json, "max_duration_s"),
        .holdoff_s = rule_number(json, "holdoff_s"),
        .min_bandwidth_hz = rule_number(json, "min_bandwidth_hz"),
        .max_bandwidth_hz = rule_number(json, "max_bandwidth_hz"),
        .mask = g_array_new(false, false, sizeof(struct mask_point)),
        .modulations = compile_modulations(rule_member(json, "modulation")),
        .emitter = rule_member(json, "emitter") ? (uint64_t)rule_number(json, "emitter") : 0,
        .is_announced = cJSON_IsTrue(rule_member(json, "announce")),
        .fired_s = NAN};
    compile_capture(json, &rule);
    for (const cJSON *point = cJSON_GetArrayItem(rule_member(json, "mask"), 0); point;
         point = point->next)
        g_array_append_val(rule.mask, ((struct mask_point){rule_number(point, "frequency_hz"),
                                                           rule_number(point, "level_dbfs")}));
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
        const char *only = cJSON_GetStringValue(rule_member(rule, "receiver"));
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
        g_array_unref(matcher->items[i].bands);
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

/* The one that holds the event's centre, or else its peak. NULL if there is none. */
static const struct frequency_range *band_of(const struct rule *rule, const struct event *event)
{
    const struct frequency_range *of_peak = NULL;
    for (guint i = 0; i < rule->bands->len; i++) {
        const struct frequency_range *band = &g_array_index(rule->bands, struct frequency_range, i);
        if (!is_outside(*band, event->frequency_hz))
            return band;
        of_peak = is_outside(*band, event->peak_hz) ? of_peak : band;
    }
    return of_peak;
}

static bool is_past_limits(const struct rule *rule, const struct event *event)
{
    /* Events come in the order of their ends, and the clock may be set back. */
    double since_fired_s = fabs(event->time_s - rule->fired_s);
    return event->peak_dbfs < rule->min_peak_dbfs || event->snr_db < rule->min_snr_db ||
           event->duration_s < rule->min_duration_s || event->duration_s > rule->max_duration_s ||
           event->bandwidth_hz < rule->min_bandwidth_hz ||
           event->bandwidth_hz > rule->max_bandwidth_hz || since_fired_s < rule->holdoff_s ||
           !crosses_mask(rule->mask, event);
}

/* By what the detector has measured. */
static bool is_excluded(const struct rule *rule, const struct event *event)
{
    return is_past_limits(rule, event) || !band_of(rule, event);
}

static bool needs_analysis(const struct rule *rule)
{
    return rule->modulations || rule->emitter;
}

static bool suits_analysis(const struct rule *rule, const struct event_record *record,
                           const struct event_labeller *labeller)
{
    return (!rule->modulations || rule->modulations & 1U << record->findings.modulation) &&
           (!rule->emitter ||
            (record->emitter && event_labeller_resolve(labeller, record) ==
                                    event_labeller_canonical(labeller, rule->emitter)));
}

static bool is_in_pass(const struct rule *rule, enum rule_pass pass)
{
    if (pass == RULES_UNDER_WAY)
        return isnan(rule->max_duration_s);
    return needs_analysis(rule) == (pass == RULES_ANALYSED);
}

static void add_capture(struct rule_match *match, const struct rule *rule)
{
    bool is_first = !(match->kinds & 1U << rule->kind);
    match->kinds |= 1U << rule->kind;
    struct capture_wish *wish = &match->wishes[rule->kind];
    *wish = (struct capture_wish){fmax(wish->before_s, rule->wish.before_s),
                                  fmax(wish->after_s, rule->wish.after_s),
                                  fmax(wish->max_s, rule->wish.max_s)};
    /* An archive can be fetched as bare samples too. */
    if (rule->kind == CAPTURE_BAND && (is_first || rule->container == IQ_CAPTURE_SIGMF))
        match->container = rule->container;
    if (rule->kind == CAPTURE_AUDIO && (is_first || match->mode == RECORDING_MODE_AUTO))
        match->mode = rule->mode;
}

static bool has_fired(const struct rule_match *match, const struct rule *rule)
{
    for (const cJSON *name = cJSON_GetArrayItem(match->names, 0); name; name = name->next)
        if (g_str_equal(name->valuestring, rule->name))
            return true;
    return false;
}

/* Returns whether the rule has a band near the event. If there are too many, the last takes in the
 * rest. */
static bool add_wanted(struct wanted_bands *wanted, const struct rule *rule,
                       const struct event *event)
{
    double reach_hz = event->bandwidth_hz / 2 + CALL_NEIGHBOUR_REACH_HZ;
    bool is_near = false;
    for (guint i = 0; i < rule->bands->len; i++) {
        struct frequency_range band = g_array_index(rule->bands, struct frequency_range, i);
        if (band.stop_hz < event->frequency_hz - reach_hz ||
            band.start_hz > event->frequency_hz + reach_hz)
            continue;
        is_near = true;
        struct wanted_band *last = &wanted->items[MAX_WANTED_BANDS - 1];
        if (wanted->count < MAX_WANTED_BANDS)
            wanted->items[wanted->count++] =
                (struct wanted_band){band, rule->mode, rule->has_channels};
        else
            *last = (struct wanted_band){{fmin(last->range.start_hz, band.start_hz),
                                          fmax(last->range.stop_hz, band.stop_hz)},
                                         last->mode,
                                         false};
    }
    return is_near;
}

/* The detector may take a call for a part of its neighbour. So the recorder also listens to an
 * event beside a rule's channel, though the rule does not fire on it. */
static void list_wanted(const struct rule_matcher *matcher, const struct event *event,
                        enum rule_pass pass, struct rule_match *match)
{
    match->wanted.count = 0;
    for (size_t i = 0; i < matcher->count; i++) {
        const struct rule *rule = &matcher->items[i];
        if (rule->kind != CAPTURE_AUDIO)
            continue;
        if (has_fired(match, rule))
            add_wanted(&match->wanted, rule, event);
        else if (is_in_pass(rule, pass) && !needs_analysis(rule) && rule->holdoff_s == 0 &&
                 !is_past_limits(rule, event) && add_wanted(&match->wanted, rule, event) &&
                 !(match->kinds & 1U << CAPTURE_AUDIO))
            add_capture(match, rule);
    }
}

/* So that switching recording on takes no event from those who listen for them. */
static bool announces_all(const struct rule_matcher *matcher)
{
    for (size_t i = 0; i < matcher->count; i++)
        if (matcher->items[i].kind != CAPTURE_AUDIO || matcher->items[i].is_announced)
            return false;
    return true;
}

bool rule_matcher_apply(struct rule_matcher *matcher, const struct event_record *record,
                        const struct event_labeller *labeller, enum rule_pass pass,
                        struct rule_match *match)
{
    const struct event *event = &record->event;
    bool is_news = announces_all(matcher) && !match->is_announced;
    match->is_announced |= is_news;
    for (size_t i = 0; i < matcher->count; i++) {
        struct rule *rule = &matcher->items[i];
        if (!is_in_pass(rule, pass) || is_excluded(rule, event) ||
            !suits_analysis(rule, record, labeller) || has_fired(match, rule))
            continue;
        rule->fired_s = event->time_s;
        if (rule->kind != CAPTURE_KINDS)
            add_capture(match, rule);
        match->is_announced |= rule->is_announced;
        is_news |= rule->is_announced;
        if (!match->names)
            match->names = cJSON_CreateArray();
        cJSON_AddItemToArray(match->names, cJSON_CreateString(rule->name));
    }
    list_wanted(matcher, event, pass, match);
    return is_news;
}

unsigned rule_matcher_undecided(const struct rule_matcher *matcher,
                                const struct event_record *record, enum rule_pass pass)
{
    unsigned kinds = 0;
    for (size_t i = 0; i < matcher->count && pass != RULES_ANALYSED; i++) {
        const struct rule *rule = &matcher->items[i];
        struct event later = record->event;
        if (pass == RULES_UNDER_WAY)
            later.duration_s = fmax(later.duration_s, rule->min_duration_s);
        if (rule->kind != CAPTURE_KINDS && (pass == RULES_UNDER_WAY || needs_analysis(rule)) &&
            !is_excluded(rule, &later))
            kinds |= 1U << rule->kind;
    }
    return kinds;
}

bool rule_matcher_records_audio(const struct rule_matcher *matcher)
{
    for (size_t i = 0; i < matcher->count; i++)
        if (matcher->items[i].kind == CAPTURE_AUDIO)
            return true;
    return false;
}

bool rule_matcher_announces(const struct rule_matcher *matcher, const char *name)
{
    for (size_t i = 0; i < matcher->count; i++)
        if (g_str_equal(matcher->items[i].name, name))
            return matcher->items[i].is_announced;
    return false;
}
