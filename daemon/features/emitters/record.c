#include "features/emitters/record.h"

#include <string.h>

#include "base/json.h"

enum field_type {
    FIELD_NUMBER,
    FIELD_OPTIONAL, /* a number that may be NAN */
    FIELD_FLOAT,
    FIELD_ID, /* uint64_t */
    FIELD_FLAG,
    FIELD_CHOICE, /* an enum */
};

struct field {
    const char *key; /* NULL ends a table */
    size_t offset;
    enum field_type type;
    double min, max;
    double step; /* that it is rounded to; 0 for none */
};

#define FIELD(type, member) #member, offsetof(struct type, member)
#define AS_TIME FIELD_NUMBER, -1e13, 1e13, 1e-5
#define AS_SPAN FIELD_NUMBER, 0, 1e12, 1e-6
#define AS_COUNT FIELD_NUMBER, 0, 1e12, 0.01
#define AS_HZ FIELD_NUMBER, -1e13, 1e13, 0.1
#define AS_DB FIELD_NUMBER, -1e4, 1e4, 0.01
#define AS_LOG FIELD_NUMBER, -40, 40, 1e-4
#define AS_ID FIELD_ID, 0, 9e15, 0
#define AS_FLAG FIELD_FLAG, 0, 1, 0
#define ESTIMATE(member, as)                                                                       \
    {FIELD(profile, member.mean), as}, {FIELD(profile, member.scatter), as},                       \
    {                                                                                              \
        FIELD(profile, member.count), AS_COUNT                                                     \
    }

static const struct field emitter_fields[] = {
    {FIELD(emitter, id), AS_ID},
    {FIELD(emitter, silent_after_s), FIELD_OPTIONAL, 0, 1e9, 0},
    {FIELD(emitter, is_ignored), AS_FLAG},
    {FIELD(emitter, is_touched), AS_FLAG},
    {FIELD(emitter, is_new), AS_FLAG},
    {FIELD(emitter, is_silent), AS_FLAG},
    {FIELD(emitter, is_passing), AS_FLAG},
    {FIELD(emitter, is_news_held), AS_FLAG},
    {FIELD(emitter, announced_s), AS_TIME},
    {FIELD(emitter, unheard_s), AS_SPAN},
    {FIELD(emitter, longest_gap_s), AS_SPAN},
    {0},
};

static const struct field profile_fields[] = {
    {FIELD(profile, label), AS_ID},
    {FIELD(profile, former_id), AS_ID},
    {FIELD(profile, is_successor), AS_FLAG},
    {FIELD(profile, is_pinned), AS_FLAG},
    {FIELD(profile, kind), FIELD_CHOICE, 0, EMITTER_WIDEBAND, 0},
    {FIELD(profile, source), FIELD_CHOICE, 0, WATCH_SPECTRA, 0},
    ESTIMATE(frequency_hz, AS_HZ),
    ESTIMATE(bandwidth_hz, AS_HZ),
    ESTIMATE(snr_db, AS_DB),
    ESTIMATE(level_db, AS_DB),
    ESTIMATE(first_burst, AS_LOG),
    ESTIMATE(longest_burst, AS_LOG),
    ESTIMATE(span, AS_LOG),
    {FIELD(profile, gain_db), FIELD_OPTIONAL, -1e4, 1e4, 0},
    {FIELD(profile, margin_db), FIELD_NUMBER, 0, 1e4, 0},
    {FIELD(profile, tuned_hz), AS_HZ},
    {FIELD(profile, findings_votes), AS_COUNT},
    {FIELD(profile, count), AS_COUNT},
    {FIELD(profile, burst_count), AS_COUNT},
    {FIELD(profile, shadowed_count), AS_COUNT},
    {FIELD(profile, first_seen_s), AS_TIME},
    {FIELD(profile, last_seen_s), AS_TIME},
    {FIELD(profile, last_end_s), AS_TIME},
    {FIELD(profile, resolution_s), AS_SPAN},
    {FIELD(profile, backfill_from_s), AS_TIME},
    {FIELD(profile, backfill_to_s), AS_TIME},
    {FIELD(profile, rhythm.period_s), AS_SPAN},
    {FIELD(profile, rhythm.anchor_s), AS_TIME},
    {FIELD(profile, rhythm.jitter_s), AS_SPAN},
    {FIELD(profile, rhythm.slots), AS_COUNT},
    {FIELD(profile, rhythm.miss_share), FIELD_NUMBER, 0, 1, 1e-4},
    {FIELD(profile, rhythm.stray_share), FIELD_NUMBER, 0, 1, 1e-4},
    {FIELD(profile, failed_reviews), AS_COUNT},
    {0},
};

/* The items of a list are arrays of their fields, in this order. */
static const struct field day_fields[] = {
    {FIELD(activity_day, day), FIELD_NUMBER, -1e7, 1e8, 1},
    {FIELD(activity_day, count), AS_COUNT},
    {FIELD(activity_day, level_db), AS_DB},
    {FIELD(activity_day, weight), AS_COUNT},
    {0},
};
static const struct field recent_fields[] = {
    {FIELD(recent, time_s), AS_TIME},
    {FIELD(recent, frequency_hz), AS_HZ},
    {FIELD(recent, span_s), FIELD_FLOAT, 1e-6, 1e9, 1e-6},
    {FIELD(recent, first_burst_s), FIELD_FLOAT, 1e-6, 1e9, 1e-6},
    {FIELD(recent, level_db), FIELD_FLOAT, -1e4, 1e4, 0.01},
    {FIELD(recent, is_clean), AS_FLAG},
    {FIELD(recent, is_decoded), AS_FLAG},
    {FIELD(recent, is_stray), AS_FLAG},
    {FIELD(recent, is_unexpected), AS_FLAG},
    {0},
};
static const struct field redirect_fields[] = {
    {FIELD(redirect, field), FIELD_CHOICE, 0, REDIRECT_LEVEL, 0},
    {FIELD(redirect, low), FIELD_NUMBER, -1e13, 1e13, 0},
    {FIELD(redirect, high), FIELD_NUMBER, -1e13, 1e13, 0},
    {FIELD(redirect, label), AS_ID},
    {0},
};
/* A list of plain values. */
static const struct field id_fields[] = {{"", 0, AS_ID}, {0}};
static const struct field count_fields[] = {{"", 0, AS_COUNT}, {0}};

/* ---- Writing ---- */

static double get_field(const void *base, const struct field *field)
{
    const void *at = (const char *)base + field->offset;
    switch (field->type) {
    case FIELD_FLOAT:
        return *(const float *)at;
    case FIELD_ID:
        return (double)*(const uint64_t *)at;
    case FIELD_FLAG:
        return *(const bool *)at;
    case FIELD_CHOICE:
        return *(const int *)at;
    default:
        return *(const double *)at;
    }
}

/* Whatever is written can be read again. */
static cJSON *write_field(const void *base, const struct field *field)
{
    double value = get_field(base, field);
    if (field->type == FIELD_OPTIONAL && !isfinite(value))
        return cJSON_CreateNull();
    if (field->step > 0)
        value = round(value / field->step) / round(1 / field->step);
    return cJSON_CreateNumber(fmin(fmax(isnan(value) ? 0 : value, field->min), field->max));
}

/* Zeros are left out. */
static cJSON *write_object(const void *base, const struct field *fields)
{
    cJSON *json = cJSON_CreateObject();
    for (; fields->key; fields++)
        if (get_field(base, fields) != 0)
            cJSON_AddItemToObjectCS(json, fields->key, write_field(base, fields));
    return json;
}

static void write_list(cJSON *json, const char *key, const void *items, size_t count,
                       size_t item_bytes, const struct field *fields)
{
    cJSON *list = count > 0 ? cJSON_AddArrayToObject(json, key) : NULL;
    for (size_t i = 0; i < count; i++) {
        cJSON *item = fields[1].key ? cJSON_CreateArray() : list;
        for (const struct field *field = fields; field->key; field++)
            cJSON_AddItemToArray(item, write_field((const char *)items + i * item_bytes, field));
        if (item != list)
            cJSON_AddItemToArray(list, item);
    }
}

static void write_array(cJSON *json, const char *key, GArray *array, const struct field *fields)
{
    write_list(json, key, array->data, array->len, g_array_get_element_size(array), fields);
}

static cJSON *write_claim(const struct claim_record *claim)
{
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "model", claim->identity.model);
    cJSON_AddStringToObject(json, "id", claim->identity.id);
    cJSON_AddStringToObject(json, "channel", claim->identity.channel);
    cJSON_AddBoolToObject(json, "is_number", claim->identity.is_number);
    cJSON_AddNumberToObject(json, "score", round(claim->score * 1e3) / 1e3);
    return json;
}

static cJSON *write_profile(const struct profile *profile, unsigned content)
{
    cJSON *json = write_object(profile, profile_fields);
    const struct activity *activity = &profile->activity;
    findings_add_to_json(&profile->findings, cJSON_AddObjectToObject(json, "findings"));
    write_array(json, "aliases", profile->aliases, id_fields);
    write_array(json, "redirects", profile->redirects, redirect_fields);
    write_list(json, "hours", activity->hours, 24, sizeof(double), count_fields);
    write_list(json, "days", activity->days, activity->day_count, sizeof *activity->days,
               day_fields);
    if (content & RECORD_RECENT)
        write_array(json, "recent", profile->recent, recent_fields);
    cJSON *claims = cJSON_AddArrayToObject(json, "claims");
    for (unsigned i = 0; i < profile->claim_count && (content & RECORD_IDENTITIES); i++)
        cJSON_AddItemToArray(claims, write_claim(&profile->claims[i]));
    return json;
}

cJSON *record_write(const struct emitter *emitter, unsigned content)
{
    cJSON *json = write_object(emitter, emitter_fields);
    if (emitter->name)
        cJSON_AddStringToObject(json, "name", emitter->name);
    if (emitter->note)
        cJSON_AddStringToObject(json, "note", emitter->note);
    write_array(json, "former_ids", emitter->former_ids, id_fields);
    if (emitter->values && (content & RECORD_IDENTITIES))
        cJSON_AddItemToObject(json, "values", cJSON_Duplicate(emitter->values, true));
    if (emitter->picture)
        cJSON_AddItemToObject(json, "picture", picture_to_json(emitter->picture));
    cJSON *parts = cJSON_AddArrayToObject(json, "parts");
    for (guint i = 0; i < emitter->parts->len; i++)
        cJSON_AddItemToArray(parts, write_profile(emitter_part(emitter, i), content));
    return json;
}

/* ---- Reading ---- */

static const cJSON *member(const cJSON *json, const char *key)
{
    return cJSON_GetObjectItemCaseSensitive(json, key);
}

static bool refuse(const char *key, struct error *err)
{
    return error_set(err, ERROR_INVALID, "an emitter has a wrong \"%s\"", key);
}

static bool read_field(void *base, const struct field *field, const cJSON *item)
{
    void *at = (char *)base + field->offset;
    double value = item ? cJSON_GetNumberValue(item) : 0;
    if (!(value >= field->min && value <= field->max) &&
        !(field->type == FIELD_OPTIONAL && cJSON_IsNull(item)))
        return false;
    if (field->type == FIELD_FLOAT)
        *(float *)at = (float)value;
    else if (field->type == FIELD_ID)
        *(uint64_t *)at = (uint64_t)value;
    else if (field->type == FIELD_FLAG)
        *(bool *)at = value != 0;
    else if (field->type == FIELD_CHOICE)
        *(int *)at = (int)value;
    else
        *(double *)at = value;
    return true;
}

static bool read_object(void *base, const struct field *fields, const cJSON *json,
                        struct error *err)
{
    for (; fields->key; fields++)
        if (!read_field(base, fields, member(json, fields->key)))
            return refuse(fields->key, err);
    return true;
}

/* The length of a list that may be absent, or -1. */
static int count_items(const cJSON *list, int most)
{
    int count = cJSON_GetArraySize(list);
    return (!list || cJSON_IsArray(list)) && count <= most ? count : -1;
}

static bool read_list(const cJSON *json, const char *key, void *items, int most, size_t item_bytes,
                      const struct field *fields, struct error *err)
{
    const cJSON *list = member(json, key);
    bool ok = count_items(list, most) >= 0;
    char *at = items;
    for (const cJSON *item = list ? list->child : NULL; item && ok; item = item->next) {
        const cJSON *value = fields[1].key ? item->child : item;
        for (const struct field *field = fields; field->key && ok; field++) {
            ok = value && read_field(at, field, value);
            value = ok ? value->next : NULL;
        }
        at += item_bytes;
    }
    return ok || refuse(key, err);
}

static bool read_array(const cJSON *json, const char *key, GArray *array, int most,
                       const struct field *fields, struct error *err)
{
    int count = count_items(member(json, key), most);
    g_array_set_size(array, (guint)MAX(count, 0));
    return read_list(json, key, array->data, most, g_array_get_element_size(array), fields, err);
}

static bool read_claims(struct profile *profile, const cJSON *claims, struct error *err)
{
    if (count_items(claims, MAX_IDENTITIES) < 0)
        return refuse("claims", err);
    for (const cJSON *json = claims ? claims->child : NULL; json; json = json->next) {
        struct claim_record *claim = &profile->claims[profile->claim_count++];
        claim->score = cJSON_GetNumberValue(member(json, "score"));
        if (!identity_from_message(&claim->identity, json) || !isfinite(claim->score))
            return refuse("claims", err);
        claim->identity.is_number = cJSON_IsTrue(member(json, "is_number"));
    }
    return true;
}

static bool read_profile(struct profile *profile, const cJSON *json, struct error *err)
{
    struct activity *activity = &profile->activity;
    profile->findings = findings_from_json(member(json, "findings"));
    activity->day_count = (unsigned)cJSON_GetArraySize(member(json, "days"));
    return read_object(profile, profile_fields, json, err) &&
           (profile->label > 0 || refuse("label", err)) &&
           read_array(json, "aliases", profile->aliases, PROFILE_MAX_ALIASES, id_fields, err) &&
           read_array(json, "redirects", profile->redirects, PROFILE_MAX_REDIRECTS, redirect_fields,
                      err) &&
           read_array(json, "recent", profile->recent, PROFILE_MAX_RECENT, recent_fields, err) &&
           read_list(json, "hours", activity->hours, 24, sizeof(double), count_fields, err) &&
           read_list(json, "days", activity->days, ACTIVITY_DAYS, sizeof *activity->days,
                     day_fields, err) &&
           read_claims(profile, member(json, "claims"), err);
}

static bool read_text(const cJSON *json, const char *key, long most, char **text, struct error *err)
{
    const cJSON *item = member(json, key);
    *text = g_strdup(cJSON_GetStringValue(item));
    return !item ||
           (*text && g_utf8_validate(*text, -1, NULL) && g_utf8_strlen(*text, -1) <= most) ||
           refuse(key, err);
}

static bool read_emitter(struct emitter *emitter, const cJSON *json, struct error *err)
{
    const cJSON *parts = member(json, "parts"), *picture = member(json, "picture");
    if (!cJSON_IsObject(json) || !parts || count_items(parts, EMITTER_MAX_PARTS) < 0)
        return refuse("parts", err);
    for (const cJSON *part = parts->child; part; part = part->next) {
        g_ptr_array_add(emitter->parts, profile_new(0));
        if (!read_profile(emitter_part(emitter, emitter->parts->len - 1), part, err))
            return false;
    }
    values_update(&emitter->values, member(json, "values"));
    emitter->picture = picture ? g_new(struct picture, 1) : NULL;
    return (!picture || picture_from_json(emitter->picture, picture) || refuse("picture", err)) &&
           read_object(emitter, emitter_fields, json, err) &&
           read_text(json, "name", EMITTER_MAX_NAME, &emitter->name, err) &&
           read_text(json, "note", EMITTER_MAX_NOTE, &emitter->note, err) &&
           read_array(json, "former_ids", emitter->former_ids,
                      emitter->parts->len ? EMITTER_MAX_FORMER_IDS : 0, id_fields, err);
}

struct emitter *record_read(const cJSON *json, uint64_t key, struct error *err)
{
    struct emitter *emitter = emitter_new(key);
    if (!read_emitter(emitter, json, err))
        g_clear_pointer(&emitter, emitter_free);
    return emitter;
}
