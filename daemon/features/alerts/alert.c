#include "features/alerts/alert.h"

#include <glib.h>
#include <math.h>

#include "base/clock.h"
#include "base/quantity.h"

enum {
    SUMMARY_LINES = 8 /* ntfy takes a body of 4096 bytes */
};

static const char *text_of(const cJSON *object, const char *key)
{
    return cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(object, key));
}

/* NAN if there is none. */
static double number_of(const cJSON *object, const char *key)
{
    return cJSON_GetNumberValue(cJSON_GetObjectItemCaseSensitive(object, key));
}

uint64_t alert_id(const cJSON *alert)
{
    return (uint64_t)number_of(alert, "id");
}

bool alert_is_of_rule(const cJSON *alert)
{
    return g_strcmp0(text_of(alert, "type"), "rule") == 0;
}

static void copy_or_null(cJSON *alert, const char *key, const cJSON *emitter, const char *from)
{
    const cJSON *item = cJSON_GetObjectItemCaseSensitive(emitter, from);
    cJSON_AddItemToObject(alert, key, item ? cJSON_Duplicate(item, true) : cJSON_CreateNull());
}

/* Takes the text. */
static cJSON *create(const char *type, double time_s, const char *receiver, const cJSON *emitter,
                     GString *text)
{
    cJSON *alert = cJSON_CreateObject();
    cJSON_AddStringToObject(alert, "type", type);
    cJSON_AddNumberToObject(alert, "time", round(time_s * 1000) / 1000);
    cJSON_AddStringToObject(alert, "receiver", receiver);
    copy_or_null(alert, "emitter", emitter, "id");
    cJSON_AddStringToObject(alert, "text", text->str);
    copy_or_null(alert, "frequency_hz", emitter, "frequency_hz");
    copy_or_null(alert, "identity", emitter, "identity");
    cJSON_AddNullToObject(alert, "rule");
    cJSON_AddNumberToObject(alert, "held_back", 0);
    g_string_free(text, true);
    return alert;
}

static void add_frequency(GString *text, double hz)
{
    g_string_append_printf(text, " at %s", quantity_format(round(hz / 1000) * 1000, "Hz").text);
}

static void add_duration(GString *text, const char *before, double seconds)
{
    static const struct {
        double below_s, unit_s;
        const char *unit;
    } units[] = {{0.9995, 1e-3, "ms"},
                 {120, 1, "s"},
                 {7200, 60, "min"},
                 {172800, 3600, "h"},
                 {INFINITY, 86400, "days"}};
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
        if (seconds > 0 && seconds < units[i].below_s) {
            double count = seconds / units[i].unit_s;
            g_string_append_printf(text, "%s%.*f %s", before, count < 9.95, count, units[i].unit);
            return;
        }
}

static void add_modulation(GString *text, const char *modulation)
{
    if (!modulation || g_str_equal(modulation, "unknown"))
        return;
    g_autofree char *initials = g_ascii_strup(modulation, -1);
    g_string_append_printf(text, ", %s", strlen(modulation) <= 3 ? initials : modulation);
}

static void add_name(GString *text, const cJSON *emitter, const char *nameless)
{
    if (text_of(emitter, "name"))
        g_string_append(text, text_of(emitter, "name"));
    else
        g_string_append_printf(text, "%s %.0f", nameless, number_of(emitter, "id"));
}

cJSON *alert_of_emitter(const char *receiver, const struct emitter_notice *notice,
                        const cJSON *emitter)
{
    GString *text = g_string_new(notice->type == EMITTER_NEW ? "New: " : "");
    add_name(text, emitter, notice->type == EMITTER_NEW ? "emitter" : "Emitter");
    add_frequency(text, number_of(emitter, "frequency_hz"));
    if (notice->type == EMITTER_NEW) {
        if (g_strcmp0(text_of(emitter, "kind"), "burst") != 0)
            g_string_append_printf(text, ", %s", text_of(emitter, "kind"));
        add_modulation(text, text_of(emitter, "modulation"));
        add_duration(text, ", every ", number_of(emitter, "period_s"));
        g_string_append_printf(text, ", %.0f dBFS", number_of(emitter, "level_dbfs"));
    } else if (notice->type == EMITTER_SILENT) {
        g_string_append(text, " is silent");
        add_duration(text, ": not heard for ", notice->time_s - number_of(emitter, "last_seen"));
    } else {
        g_string_append(text, " is back");
    }
    const char *type = notice->type == EMITTER_NEW      ? "new"
                       : notice->type == EMITTER_SILENT ? "silent"
                                                        : "back";
    return create(type, notice->time_s, receiver, emitter, g_string_append_c(text, '.'));
}

cJSON *alert_of_rule(const char *receiver, const char *rule, const struct event_record *record,
                     const cJSON *emitter, unsigned held_back)
{
    const struct event *event = &record->event;
    GString *text = g_string_append(g_string_new(rule), ": ");
    if (emitter)
        add_name(text, emitter, "emitter");
    else
        g_string_append(text, "a signal");
    add_frequency(text, event->frequency_hz);
    if (record->id)
        add_duration(text, " for ", event->duration_s);
    g_string_append_printf(text, ", %.0f dBFS.", event->peak_dbfs);
    if (held_back)
        g_string_append_printf(text, " Held back: %u more.", held_back);
    cJSON *alert = create("rule", event->time_s, receiver, emitter, text);
    cJSON_ReplaceItemInObject(alert, "frequency_hz",
                              cJSON_CreateNumber(round(event->frequency_hz)));
    cJSON_ReplaceItemInObject(alert, "rule", cJSON_CreateString(rule));
    cJSON_ReplaceItemInObject(alert, "held_back", cJSON_CreateNumber(held_back));
    return alert;
}

cJSON *alert_of_site(const char *receiver, const char *reason)
{
    GString *text = g_string_new(receiver);
    if (reason)
        g_string_append_printf(text, " has stopped%s%s.", *reason ? ": " : "", reason);
    else
        g_string_append(text, " is back.");
    return create(reason ? "silent" : "back", clock_utc_s(), receiver, NULL, text);
}

cJSON *alert_of_test(const char *receiver)
{
    return create("rule", clock_utc_s(), receiver, NULL, g_string_new("This is a test alert."));
}

/* Those of rules come last, since one rule can fill the list. */
cJSON *alert_summarize(const cJSON *alerts)
{
    int count = cJSON_GetArraySize(alerts), lines = 0;
    double held_back = -1;
    cJSON *summary = NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%d alerts:", count);
    for (int pass = 0; pass < 2; pass++)
        for (const cJSON *alert = alerts->child; alert; alert = alert->next) {
            if (alert_is_of_rule(alert) != pass)
                continue;
            held_back += 1 + number_of(alert, "held_back");
            summary = summary ? summary : cJSON_Duplicate(alert, true);
            if (lines++ < SUMMARY_LINES) {
                g_autofree char *line = g_utf8_substring(
                    text_of(alert, "text"), 0, MIN(g_utf8_strlen(text_of(alert, "text"), -1), 90));
                g_string_append_printf(text, "\n%s", line);
            }
        }
    if (count > SUMMARY_LINES)
        g_string_append_printf(text, "\nand %d more.", count - SUMMARY_LINES);
    const cJSON *last = cJSON_GetArrayItem(alerts, count - 1);
    cJSON_ReplaceItemInObject(summary, "id", cJSON_CreateNumber(number_of(last, "id")));
    cJSON_ReplaceItemInObject(summary, "text", cJSON_CreateString(text->str));
    cJSON_ReplaceItemInObject(summary, "held_back", cJSON_CreateNumber(held_back));
    return summary;
}
