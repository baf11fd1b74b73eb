/* Emitters as the API gives them. The list is printed directly, since a tree of cJSON for 10,000
 * would take several times as long. */
#include <string.h>

#include "base/json.h"
#include "features/emitters/presence.h"

enum {
    EMITTERS_PER_LOCK = 128,
};

static const char *const kind_names[] = {"burst", "continuous", "wideband"};

static void print_key(GString *out, const char *key)
{
    g_string_append(out, out->str[out->len - 1] == '{' ? "\"" : ",\"");
    g_string_append(out, key);
    g_string_append(out, "\":");
}

/* With at most so many decimals; null unless it is finite. */
static void print_number(GString *out, const char *key, double value, int decimals)
{
    static const double scales[] = {1, 10, 100, 1e3, 1e4, 1e5};
    print_key(out, key);
    double scaled = round(fabs(value) * scales[decimals]);
    if (!(scaled < 1e18)) {
        g_string_append(out, "null");
        return;
    }
    uint64_t digits = (uint64_t)scaled;
    for (; decimals > 0 && digits % 10 == 0; decimals--)
        digits /= 10;
    char text[24], *at = text + sizeof text;
    for (int place = 0; digits > 0 || place <= decimals; place++, digits /= 10) {
        if (place == decimals && place > 0)
            *--at = '.';
        *--at = (char)('0' + digits % 10);
    }
    if (value < 0 && scaled > 0)
        *--at = '-';
    g_string_append_len(out, at, text + sizeof text - at);
}

static void print_word(GString *out, const char *key, const char *word)
{
    print_key(out, key);
    g_string_append(out, word);
}

/* Null for NULL and for empty text. */
static void print_text(GString *out, const char *key, const char *text)
{
    print_word(out, key, text && *text ? "\"" : "null");
    if (!text || !*text)
        return;
    for (; *text; text++) {
        if ((unsigned char)*text < ' ' || *text == '"' || *text == '\\')
            g_string_append_printf(out, "\\u%04x", *text);
        else
            g_string_append_c(out, *text);
    }
    g_string_append_c(out, '"');
}

/* Whether the text is a number as JSON writes it. */
static bool is_whole_number(const char *text)
{
    text += *text == '-';
    return *text && strspn(text, "0123456789") == strlen(text) && (text[0] != '0' || !text[1]);
}

static void print_identity(GString *out, const struct identity *identity)
{
    print_word(out, "identity", identity ? "{" : "null");
    if (!identity)
        return;
    print_text(out, "model", identity->model);
    if (identity->is_number && is_whole_number(identity->id))
        print_word(out, "id", identity->id);
    else
        print_text(out, "id", identity->id);
    g_string_append_c(out, '}');
}

static double positive_or_nan(double value)
{
    return value > 0 ? value : NAN;
}

static double gain_or_zero(const struct profile *part)
{
    return isfinite(part->gain_db) ? part->gain_db : 0;
}

static void print_typical(GString *out, const struct profile *part)
{
    bool is_steady = part->kind == EMITTER_CONTINUOUS;
    print_number(out, "frequency_hz", part->frequency_hz.mean, 0);
    print_number(out, "bandwidth_hz", part->bandwidth_hz.mean, 0);
    print_number(out, "level_dbfs", part->level_db.mean + gain_or_zero(part), 1);
    print_text(out, "modulation", modulation_names[part->findings.modulation]);
    print_text(out, "coding", coding_names[part->findings.coding]);
    print_number(out, "symbol_rate_hz", positive_or_nan(part->findings.symbol_rate_hz), 1);
    print_number(out, "duration_s", is_steady ? NAN : exp(part->span.mean), 4);
    print_number(out, "period_s", positive_or_nan(part->rhythm.period_s), 3);
}

static double trend_db(const struct emitter *emitter)
{
    if (emitter->parts->len == 1)
        return activity_trend_db(&emitter_part(emitter, 0)->activity);
    struct activity activity = emitter_activity(emitter);
    return activity_trend_db(&activity);
}

static void print_emitter(GString *out, const struct emitter *emitter, unsigned view)
{
    const struct profile *part = emitter_main_part(emitter);
    g_string_append_c(out, '{');
    print_number(out, "id", (double)emitter->id, 0);
    print_text(out, "name", emitter->name);
    print_text(out, "note", emitter->note);
    print_word(out, "ignored", emitter->is_ignored ? "true" : "false");
    print_text(out, "kind", kind_names[part->kind]);
    print_text(out, "state", emitter->is_silent ? "silent" : emitter->is_new ? "new" : "active");
    print_word(out, "passing", emitter->is_passing ? "true" : "false");
    print_typical(out, part);
    print_number(out, "level_trend_db", trend_db(emitter), 1);
    print_number(out, "first_seen", emitter_first_seen_s(emitter), 5);
    print_number(out, "last_seen", emitter_last_seen_s(emitter), 5);
    print_number(out, "count", emitter_count(emitter), 0);
    print_number(out, "silent_after_s", emitter->silent_after_s, 3);
    print_identity(out, view & EMITTER_PRIVATE ? emitter_identity(emitter) : NULL);
    g_string_append_c(out, '}');
}

/* ---- The list ---- */

struct inventory_filter inventory_filter_all(void)
{
    return (struct inventory_filter){{NAN, NAN}, NAN, .to_s = NAN};
}

static bool is_selected(const struct emitter *emitter, const struct inventory_filter *filter)
{
    if ((filter->is_named && !emitter->name) || emitter_last_seen_s(emitter) < filter->from_s ||
        emitter_first_seen_s(emitter) > filter->to_s)
        return false;
    for (guint i = 0; i < emitter->parts->len; i++) {
        const struct profile *part = emitter_part(emitter, i);
        double middle_hz = part->frequency_hz.mean, half_hz = part->bandwidth_hz.mean / 2;
        if (!(middle_hz + half_hz < filter->band.start_hz) &&
            !(middle_hz - half_hz >= filter->band.stop_hz))
            return true;
    }
    return false;
}

/* Prints some of those after *id, and returns whether there are more. */
static bool print_some(struct inventory *inventory, const struct inventory_filter *filter,
                       unsigned view, uint64_t *id, unsigned *passing, GString *out)
{
    INVENTORY_LOCK(inventory);
    GTreeNode *node = g_tree_upper_bound(inventory->by_id, id);
    for (int i = 0; node && i < EMITTERS_PER_LOCK; i++, node = g_tree_node_next(node)) {
        const struct emitter *emitter = g_tree_node_value(node);
        *id = emitter->id;
        if (!is_selected(emitter, filter))
            continue;
        if (emitter->is_passing && !filter->has_passing) {
            ++*passing;
            continue;
        }
        if (out->str[out->len - 1] != '[')
            g_string_append_c(out, ',');
        print_emitter(out, emitter, view);
    }
    return node;
}

GString *inventory_print(struct inventory *inventory, const struct inventory_filter *filter,
                         unsigned view)
{
    GString *out = g_string_new("{\"emitters\":[");
    uint64_t id = 0;
    unsigned passing = 0;
    while (print_some(inventory, filter, view, &id, &passing, out))
        g_thread_yield();
    g_string_append_printf(out, "],\"passing\":%u}", passing);
    return out;
}

cJSON *inventory_list(struct inventory *inventory, const struct inventory_filter *filter,
                      unsigned view)
{
    g_autoptr(GString) text = inventory_print(inventory, filter, view);
    g_autoptr(cJSON) json = cJSON_Parse(text->str);
    cJSON *list = cJSON_DetachItemFromObject(json, "emitters");
    for (cJSON *item = list->child, *next = NULL; item && (view & EMITTER_DETAIL); item = next) {
        next = item->next;
        uint64_t id = (uint64_t)cJSON_GetNumberValue(cJSON_GetObjectItem(item, "id"));
        cJSON *detail = inventory_get(inventory, id, view);
        if (detail)
            cJSON_ReplaceItemViaPointer(list, item, detail);
        else
            cJSON_Delete(cJSON_DetachItemViaPointer(list, item));
    }
    return list;
}

/* ---- One in detail ---- */

static void add_activity(cJSON *json, const struct emitter *emitter, double gain_db)
{
    struct activity activity = emitter_activity(emitter);
    cJSON *hours = cJSON_AddArrayToObject(json, "hours");
    for (unsigned i = 0; i < 24; i++)
        cJSON_AddItemToArray(hours, cJSON_CreateNumber(round(activity.hours[i] * 10) / 10));
    cJSON *days = cJSON_AddArrayToObject(json, "days");
    for (unsigned i = 0; i < activity.day_count; i++) {
        const struct activity_day *day = &activity.days[i];
        cJSON *item = cJSON_CreateObject();
        cJSON_AddNumberToObject(item, "time", day->day * 86400);
        cJSON_AddNumberToObject(item, "count", round(day->count));
        cJSON_AddNumberToObject(item, "level_dbfs", round((day->level_db + gain_db) * 10) / 10);
        cJSON_AddItemToArray(days, item);
    }
}

static cJSON *describe_part(const struct profile *part, unsigned view)
{
    g_autoptr(GString) out = g_string_new("{");
    print_number(out, "part", (double)part->label, 0);
    print_typical(out, part);
    print_number(out, "first_seen", part->first_seen_s, 5);
    print_number(out, "last_seen", part->last_seen_s, 5);
    print_number(out, "count", part->count, 0);
    print_identity(out, view & EMITTER_PRIVATE ? emitter_part_identity(part) : NULL);
    return cJSON_Parse(g_string_append_c(out, '}')->str);
}

static void add_detail(cJSON *json, const struct inventory *inventory,
                       const struct emitter *emitter, unsigned view)
{
    static const char *const kept[] = {"deviation_hz", "pulse_widths_s", "gap_widths_s",
                                       "rtl_433_flex"};
    const struct profile *part = emitter_main_part(emitter);
    bool is_misread = part->claim_count > 0 && !emitter_identity(emitter);
    bool has_values = emitter->values && !is_misread && (view & EMITTER_PRIVATE);
    cJSON_AddItemToObject(json, "values",
                          has_values ? cJSON_Duplicate(emitter->values, true) : cJSON_CreateNull());
    cJSON_AddNumberToObject(json, "gain_db", round(part->gain_db * 10) / 10);
    g_autoptr(cJSON) findings = cJSON_CreateObject();
    findings_add_to_json(&part->findings, findings);
    for (size_t i = 0; i < G_N_ELEMENTS(kept); i++)
        cJSON_AddItemToObject(json, kept[i], cJSON_DetachItemFromObject(findings, kept[i]));
    cJSON_AddNumberToObject(json, "timeout_s",
                            round(presence_timeout_s(inventory, emitter) * 10) / 10);
    add_activity(json, emitter, gain_or_zero(part));
    cJSON_AddItemToObject(
        json, "picture", emitter->picture ? picture_to_json(emitter->picture) : cJSON_CreateNull());
    cJSON *parts = cJSON_AddArrayToObject(json, "parts");
    for (guint i = 0; i < emitter->parts->len; i++)
        cJSON_AddItemToArray(parts, describe_part(emitter_part(emitter, i), view));
}

cJSON *inventory_get(struct inventory *inventory, uint64_t id, unsigned view)
{
    INVENTORY_LOCK(inventory);
    const struct emitter *emitter = catalog_find(inventory, id);
    if (!emitter)
        return NULL;
    g_autoptr(GString) out = g_string_new(NULL);
    print_emitter(out, emitter, view);
    cJSON *json = cJSON_Parse(out->str);
    if (view & EMITTER_DETAIL)
        add_detail(json, inventory, emitter, view);
    return json;
}
