#include "features/emitters/edits.h"

#include <inttypes.h>

#include "base/quantity.h"
#include "features/emitters/presence.h"
#include "settings/lists.h"

enum {
    MAX_SPLITS = 8, /* of one part */
};

static const double longest_timeout_s = 366 * 86400;
static const double unbounded = 1e13;

static const cJSON *member(const cJSON *json, const char *key)
{
    return cJSON_GetObjectItemCaseSensitive(json, key);
}

static struct emitter *find(const struct inventory *inventory, uint64_t id, struct error *err)
{
    struct emitter *emitter = catalog_find(inventory, id);
    if (!emitter)
        error_set(err, ERROR_NOT_FOUND, "there is no emitter %" PRIu64, id);
    return emitter;
}

static void touch(struct inventory *inventory, struct emitter *emitter)
{
    emitter->is_touched = true;
    emitter->is_new = emitter->is_passing = emitter->is_news_held = false;
    for (guint i = 0; i < emitter->parts->len; i++)
        catalog_refile(inventory, emitter_part(emitter, i));
    catalog_mark_changed(inventory, emitter, true);
    catalog_notify(inventory, emitter, EMITTER_CHANGED, inventory->time_s);
}

/* ---- Fields ---- */

/* Blank text is none. Only a note keeps its line breaks. */
static bool read_text(const cJSON *given, long most, char **text, struct error *err)
{
    if (!given || cJSON_IsNull(given))
        return true;
    if (!cJSON_IsString(given))
        return error_set(err, ERROR_INVALID, "%s: must be text or null", given->string);
    *text = g_strdup(given->valuestring);
    for (char *at = *text; *at; at++)
        if (g_ascii_iscntrl(*at) && (*at != '\n' || most == EMITTER_MAX_NAME))
            *at = ' ';
    if (g_utf8_strlen(g_strstrip(*text), -1) > most)
        return error_set(err, ERROR_INVALID, "%s: must have at most %ld characters", given->string,
                         most);
    if (!**text)
        g_clear_pointer(text, g_free);
    return true;
}

static bool read_seconds(const cJSON *given, double *seconds, struct error *err)
{
    *seconds = cJSON_GetNumberValue(given);
    if (cJSON_IsString(given) && !quantity_parse_seconds(given->valuestring, seconds, err))
        return error_set(err, ERROR_INVALID, "%s: %s", given->string, err->text);
    return (*seconds >= 0 && *seconds <= longest_timeout_s) ||
           error_set(err, ERROR_INVALID, "%s: must be from 0 s to a year", given->string);
}

static void replace_text(char **kept, char **given)
{
    g_free(*kept);
    *kept = g_steal_pointer(given);
}

bool inventory_change(struct inventory *inventory, uint64_t id, const cJSON *body,
                      struct error *err)
{
    static const char *const keys[] = {"name", "note", "ignored", "silent_after_s", NULL};
    const cJSON *ignored = member(body, "ignored"), *timeout = member(body, "silent_after_s");
    g_autofree char *name = NULL, *note = NULL;
    double timeout_s = NAN;
    if (!cJSON_IsObject(body))
        return error_set(err, ERROR_INVALID, "the body must be a JSON object");
    if (ignored && !cJSON_IsBool(ignored))
        return error_set(err, ERROR_INVALID, "ignored: must be true or false");
    if (!list_check_fields(body, keys, err) ||
        !read_text(member(body, "name"), EMITTER_MAX_NAME, &name, err) ||
        !read_text(member(body, "note"), EMITTER_MAX_NOTE, &note, err) ||
        (timeout && !cJSON_IsNull(timeout) && !read_seconds(timeout, &timeout_s, err)))
        return false;
    INVENTORY_LOCK(inventory);
    struct emitter *emitter = find(inventory, id, err);
    if (!emitter)
        return false;
    if (member(body, "name"))
        replace_text(&emitter->name, &name);
    if (member(body, "note"))
        replace_text(&emitter->note, &note);
    if (ignored)
        emitter->is_ignored = cJSON_IsTrue(ignored);
    if (timeout) {
        emitter->silent_after_s = timeout_s;
        emitter->is_silent &= emitter->unheard_s > presence_timeout_s(inventory, emitter);
    }
    touch(inventory, emitter);
    return true;
}

bool inventory_delete(struct inventory *inventory, uint64_t id, struct error *err)
{
    INVENTORY_LOCK(inventory);
    struct emitter *emitter = find(inventory, id, err);
    if (emitter)
        catalog_remove(inventory, emitter);
    return emitter;
}

/* ---- Merging ---- */

static bool read_id(const cJSON *given, uint64_t *id)
{
    double value = cJSON_GetNumberValue(given);
    bool ok = value >= 1 && value <= (double)EVENT_ID_LIMIT && value == floor(value);
    *id = ok ? (uint64_t)value : 0;
    return ok;
}

/* What the owner has written of either is kept. */
static void merge_one(struct inventory *inventory, struct emitter *from, struct emitter *to)
{
    if (!to->name)
        to->name = g_strdup(from->name);
    if (from->note && g_strcmp0(from->note, to->note) != 0) {
        g_autofree char *both = g_strjoin("\n", to->note ? to->note : "", from->note, NULL);
        g_free(to->note);
        to->note =
            g_utf8_substring(g_strchug(both), 0, MIN(g_utf8_strlen(both, -1), EMITTER_MAX_NOTE));
    }
    if (isnan(to->silent_after_s))
        to->silent_after_s = from->silent_after_s;
    to->is_silent &= from->is_silent || from->unheard_s >= to->unheard_s;
    to->unheard_s = fmin(to->unheard_s, from->unheard_s);
    catalog_merge(inventory, from, to);
}

static bool merge(struct inventory *inventory, struct emitter *emitter, const cJSON *ids,
                  struct error *err)
{
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    guint parts = emitter->parts->len;
    if (!cJSON_IsArray(ids) || !ids->child)
        return error_set(err, ERROR_INVALID, "merge: must be a list of ids");
    for (const cJSON *item = ids->child; item; item = item->next) {
        uint64_t id = 0;
        if (!read_id(item, &id))
            return error_set(err, ERROR_INVALID, "merge: must be a list of ids");
        struct emitter *other = find(inventory, id, err);
        if (!other)
            return false;
        if (other == emitter || g_ptr_array_find(others, other, NULL))
            continue;
        g_ptr_array_add(others, other);
        parts += other->parts->len;
        if (parts > EMITTER_MAX_PARTS)
            return error_set(err, ERROR_CONFLICT, "an emitter can have at most %d parts",
                             EMITTER_MAX_PARTS);
    }
    for (guint i = 0; i < others->len; i++)
        merge_one(inventory, others->pdata[i], emitter);
    for (guint i = 0; i < emitter->parts->len; i++)
        emitter_part(emitter, i)->is_pinned = true;
    touch(inventory, emitter);
    return true;
}

/* ---- Splitting ---- */

/* One that had been merged gets its id back. */
static struct emitter *list_apart(struct inventory *inventory, struct emitter *emitter,
                                  struct profile *part)
{
    uint64_t id = 0;
    for (guint i = 0; i < emitter->former_ids->len && !id; i++) {
        if (g_array_index(emitter->former_ids, uint64_t, i) == part->former_id) {
            id = part->former_id;
            g_array_remove_index(emitter->former_ids, i);
            g_hash_table_remove(inventory->by_former_id, &id);
        }
    }
    part->former_id = 0;
    part->is_successor = false;
    part->is_pinned = true;
    struct emitter *apart = catalog_add_candidate(inventory, part);
    catalog_list(inventory, apart, id);
    /* These may be of either. */
    g_clear_pointer(&emitter->values, cJSON_Delete);
    g_clear_pointer(&emitter->picture, g_free);
    touch(inventory, emitter);
    touch(inventory, apart);
    return apart;
}

static struct emitter *split_part(struct inventory *inventory, struct emitter *emitter,
                                  const cJSON *given, struct error *err)
{
    uint64_t label = 0;
    struct profile *part = read_id(given, &label) ? catalog_find_label(inventory, label) : NULL;
    if (!part || part->emitter != emitter) {
        error_set(err, ERROR_INVALID, "part: must be one of this emitter's parts");
        return NULL;
    }
    if (emitter->parts->len == 1) {
        error_set(err, ERROR_CONFLICT, "that is its only part; split it by a field instead");
        return NULL;
    }
    catalog_detach_part(inventory, part);
    return list_apart(inventory, emitter, part);
}

static bool read_rule(const cJSON *split, double gain_db, struct redirect *rule, struct error *err)
{
    static const char *const fields[] = {"frequency_hz", "duration_s", "peak_dbfs", NULL};
    const cJSON *by = member(split, "by"), *above = member(split, "above"),
                *below = member(split, "below"), *given = above ? above : below;
    if (!by || !given || (above && below))
        return error_set(err, ERROR_INVALID, "split: needs a part, or by with above or below");
    int field = 0;
    if (!json_read_choice(by, fields, &field, err))
        return false;
    rule->field = REDIRECT_FREQUENCY + field;
    double value = cJSON_GetNumberValue(given);
    bool ok = rule->field == REDIRECT_FREQUENCY  ? json_read_hz(given, &value, err)
              : rule->field == REDIRECT_DURATION ? read_seconds(given, &value, err)
              : cJSON_IsString(given)
                  ? quantity_parse_number(given->valuestring, "dBFS", &value, err)
                  : true;
    value -= rule->field == REDIRECT_LEVEL && isfinite(gain_db) ? gain_db : 0;
    rule->low = above ? value : -unbounded;
    rule->high = above ? unbounded : value;
    return ok && (fabs(value) < unbounded ||
                  error_set(err, ERROR_INVALID, "%s: must be a number", given->string));
}

static uint32_t select_recent(const struct profile *part, const struct redirect *rule)
{
    uint32_t chosen = 0;
    for (guint i = 0; i < part->recent->len; i++) {
        const struct recent *recent = profile_recent(part, i);
        double value = rule->field == REDIRECT_FREQUENCY  ? recent->frequency_hz
                       : rule->field == REDIRECT_DURATION ? recent->first_burst_s
                                                          : recent->level_db;
        chosen |= (uint32_t)(value >= rule->low && value < rule->high) << i;
    }
    return chosen;
}

static unsigned count_splits(const struct profile *part)
{
    unsigned count = 0;
    for (guint i = 0; i < part->redirects->len; i++)
        count += g_array_index(part->redirects, struct redirect, i).field != REDIRECT_TIME;
    return count;
}

static struct emitter *split_by_field(struct inventory *inventory, struct emitter *emitter,
                                      const cJSON *split, struct error *err)
{
    struct profile *part = emitter_main_part(emitter);
    struct redirect rule = {0};
    if (!read_rule(split, part->gain_db, &rule, err))
        return NULL;
    uint32_t chosen = select_recent(part, &rule);
    if (chosen == 0 || (guint)__builtin_popcount(chosen) == part->recent->len) {
        error_set(err, ERROR_CONFLICT, "%s of its last %u transmissions is like that",
                  chosen ? "each" : "none", part->recent->len);
        return NULL;
    }
    if (count_splits(part) >= MAX_SPLITS) {
        error_set(err, ERROR_CONFLICT, "it has been split %d times already", MAX_SPLITS);
        return NULL;
    }
    struct profile *child = profile_new_like(inventory->next_label++, part);
    profile_divide(part, child, chosen);
    /* The earlier splits hold for both, and each gives the other what is the other's. */
    for (guint i = 0; i < part->redirects->len; i++)
        if (g_array_index(part->redirects, struct redirect, i).field != REDIRECT_TIME)
            profile_add_redirect(child, g_array_index(part->redirects, struct redirect, i));
    bool is_above = rule.high == unbounded;
    rule.label = child->label;
    profile_add_redirect(part, rule);
    profile_add_redirect(child, (struct redirect){rule.field, is_above ? -unbounded : rule.high,
                                                  is_above ? rule.low : unbounded, part->label});
    part->is_pinned = true;
    return list_apart(inventory, emitter, child);
}

bool inventory_regroup(struct inventory *inventory, uint64_t *id, const cJSON *body,
                       struct error *err)
{
    static const char *const split_keys[] = {"part", "by", "above", "below", NULL};
    const cJSON *ids = member(body, "merge"), *split = member(body, "split");
    if (cJSON_GetArraySize(body) != 1 || (!ids && !cJSON_IsObject(split)))
        return error_set(err, ERROR_INVALID,
                         "the body must be {\"merge\": [ID, ...]} or {\"split\": {...}}");
    if (split && !list_check_fields(split, split_keys, err))
        return false;
    if (member(split, "part") && cJSON_GetArraySize(split) > 1)
        return error_set(err, ERROR_INVALID, "split: takes a part or a field, not both");
    INVENTORY_LOCK(inventory);
    struct emitter *emitter = find(inventory, *id, err);
    if (!emitter || (ids && !merge(inventory, emitter, ids, err)))
        return false;
    if (split)
        emitter = member(split, "part") ? split_part(inventory, emitter, member(split, "part"), err)
                                        : split_by_field(inventory, emitter, split, err);
    *id = emitter ? emitter->id : *id;
    return emitter;
}
