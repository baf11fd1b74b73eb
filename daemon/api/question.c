#include "api/question.h"

#include <math.h>
#include <string.h>

#include "base/json.h"
#include "base/quantity.h"

static const double max_integration_s = 24 * 3600;

struct reading {
    const struct call *call;
    const cJSON *item;
    struct question *question;
    struct error *err;
};

static bool name_parameter(const struct reading *reading)
{
    return error_set(reading->err, ERROR_INVALID, "%s: %s", reading->item->string,
                     reading->err->text);
}

static bool read_number(const struct reading *reading, const char *unit, double *value)
{
    return quantity_parse_number(reading->item->valuestring, unit, value, reading->err) ||
           name_parameter(reading);
}

static bool must_be(const struct reading *reading, const char *rule)
{
    return error_set(reading->err, ERROR_INVALID, "%s must be %s, not \"%s\"",
                     reading->item->string, rule, reading->item->valuestring);
}

static bool read_start(const struct reading *reading)
{
    return json_read_hz(reading->item, &reading->question->range.start_hz, reading->err);
}

static bool read_stop(const struct reading *reading)
{
    return json_read_hz(reading->item, &reading->question->range.stop_hz, reading->err);
}

static bool read_bins(const struct reading *reading)
{
    double bins = 0;
    if (!read_number(reading, NULL, &bins))
        return false;
    reading->question->bins = (uint32_t)CLAMP(bins, 0, FFT_SIZE_MAX);
    return (bins >= 1 && bins == floor(bins)) || must_be(reading, "a whole number from 1");
}

static bool read_merge(const struct reading *reading)
{
    int index = 0;
    bool ok = json_read_choice(reading->item, bins_merge_names, &index, reading->err);
    reading->question->merge = (enum bins_merge)index;
    return ok;
}

static bool read_resolution(const struct reading *reading)
{
    double bin_hz = 0;
    if (!json_read_hz(reading->item, &bin_hz, reading->err))
        return false;
    reading->question->lane = recipe_lane_for_resolution(hub_recipe(reading->call->hub), bin_hz);
    return bin_hz > 0 || must_be(reading, "above 0");
}

static bool read_seconds(const struct reading *reading)
{
    double *seconds = &reading->question->seconds;
    if (!quantity_parse_seconds(reading->item->valuestring, seconds, reading->err))
        return name_parameter(reading);
    if (!reading->call->is_owner && *seconds > question_max_seconds(reading->call))
        return error_set(reading->err, ERROR_LIMIT,
                         "seconds: without the token, max_anonymous_integration_s is %g",
                         question_max_seconds(reading->call));
    return (*seconds >= 0 && *seconds <= max_integration_s) ||
           must_be(reading, "between 0 and 24 hours");
}

static bool read_peaks(const struct reading *reading)
{
    double peaks = 0;
    if (!read_number(reading, NULL, &peaks))
        return false;
    reading->question->peaks = (uint32_t)CLAMP(peaks, 0, QUESTION_MAX_PEAKS);
    return peaks == reading->question->peaks || must_be(reading, "a whole number from 0 to 100");
}

static bool read_occupied(const struct reading *reading)
{
    double *percent = &reading->question->occupied_percent;
    /* Below 1 it is surely a share that was meant as a percentage. */
    return read_number(reading, "%", percent) &&
           ((*percent >= 1 && *percent < 100) || must_be(reading, "from 1 to below 100"));
}

static bool read_integration(const struct reading *reading)
{
    const cJSON *query = reading->call->request->query;
    reading->question->integration =
        cJSON_GetObjectItemCaseSensitive(query, reading->item->string)->valuestring;
    return true;
}

static const struct {
    const char *name;
    enum question_parameter kind;
    bool (*read)(const struct reading *reading);
} parameters[] = {
    {"start_hz", ASKS_RANGE, read_start},
    {"stop_hz", ASKS_RANGE, read_stop},
    {"bins", ASKS_MERGING, read_bins},
    {"merge", ASKS_MERGING, read_merge},
    {"resolution_hz", ASKS_SIGNAL, read_resolution},
    {"seconds", ASKS_SIGNAL, read_seconds},
    {"peaks", ASKS_MEASUREMENT, read_peaks},
    {"occupied_percent", ASKS_MEASUREMENT, read_occupied},
    {"integration", ASKS_MEASUREMENT, read_integration},
};

static bool read_parameter(const struct reading *reading, unsigned kinds)
{
    g_autoptr(GString) known = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(parameters); i++) {
        if (!(parameters[i].kind & kinds))
            continue;
        if (strcmp(parameters[i].name, reading->item->string) == 0)
            return parameters[i].read(reading);
        g_string_append_printf(known, "%s%s", known->len ? ", " : "", parameters[i].name);
    }
    return error_set(reading->err, ERROR_INVALID, "unknown parameter \"%s\"; this route takes %s",
                     reading->item->string, known->str);
}

/* A query turns the plus of an unescaped 1e+08 into a space. The caller owns the result. */
static cJSON *restore_plus_signs(const cJSON *item)
{
    cJSON *copy = cJSON_Duplicate(item, false);
    for (char *c = copy->valuestring; *c; c++)
        if (g_ascii_tolower(c[0]) == 'e' && c[1] == ' ' && g_ascii_isdigit(c[2]))
            c[1] = '+';
    return copy;
}

bool question_read(const struct call *call, unsigned kinds, struct question *question,
                   struct error *err)
{
    *question = (struct question){
        .is_measurement = kinds & ASKS_MEASUREMENT,
        .range = {NAN, NAN},
        .bins = FFT_SIZE_MAX,
        .peaks = 10,
        .occupied_percent = 99,
        .calibration_db = receiver_in_force(hub_receiver(call->hub)).calibration_db,
    };
    const cJSON *query = call->request->query;
    for (const cJSON *item = query ? query->child : NULL; item; item = item->next) {
        g_autoptr(cJSON) mended = restore_plus_signs(item);
        if (!read_parameter(&(struct reading){call, mended, question, err}, kinds))
            return false;
    }
    return true;
}

double question_max_seconds(const struct call *call)
{
    double guest_s = station_settings(call->services->station)->max_anonymous_integration_s;
    return call->is_owner ? max_integration_s : fmin(guest_s, max_integration_s);
}
