/* Names for the bands: those of the ITU region, and the user's own. */
#include <math.h>

#include "app/feature.h"
#include "features/band_plan/allocations.h"
#include "http/query.h"
#include "http/reply.h"
#include "settings/layer.h"

extern const struct embedded_file band_plan_files[];

enum {
    REGION_AUTO = 0,
    REGION_NONE = 4,
};

struct band_plan_settings {
    int itu_region;
};

static const struct setting rows[] = {
    {DAEMON_SETTING(band_plan_settings, itu_region), SETTING_CHOICE, "\"auto\"",
     .choices = (const char *const[]){"auto", "1", "2", "3", "none", NULL}, .value_name = "REGION",
     .change = SETTING_BY_API,
     .help = "Region of the built-in band plan and presets; auto goes by the time zone"},
    {0},
};
static const struct setting_group group = {"Band plan", rows, sizeof(struct band_plan_settings)};

/* The state is the region of this machine's time zone, or 0. */
static bool find_local_region(void *state, struct app *app G_GNUC_UNUSED,
                              struct dispatcher *dispatcher G_GNUC_UNUSED,
                              struct error *err G_GNUC_UNUSED)
{
    g_autoptr(GTimeZone) zone = g_time_zone_new_local();
    *(int *)state = region_of_time_zone(g_time_zone_get_identifier(zone));
    return true;
}

static cJSON *allocation_json(const struct allocation *row)
{
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "name", row->name);
    cJSON_AddNumberToObject(json, "start_hz", round(row->start_mhz * 1e6));
    cJSON_AddNumberToObject(json, "stop_hz", round(row->stop_mhz * 1e6));
    cJSON_AddItemToObject(json, "mode",
                          row->mode ? cJSON_CreateString(row->mode) : cJSON_CreateNull());
    if (row->frequency_mhz > 0)
        cJSON_AddNumberToObject(json, "frequency_hz", round(row->frequency_mhz * 1e6));
    return json;
}

static bool has_same(const cJSON *a, const cJSON *b, const char *key)
{
    return cJSON_Compare(layer_member(a, key), layer_member(b, key), true);
}

/* A user's band of the same name or the same edges takes the place of a built-in one. */
static bool is_replaced(const cJSON *built_in, const cJSON *own_bands)
{
    for (const cJSON *own = own_bands ? own_bands->child : NULL; own; own = own->next)
        if (has_same(own, built_in, "name") ||
            (has_same(own, built_in, "start_hz") && has_same(own, built_in, "stop_hz")))
            return true;
    return false;
}

static void add_rows(cJSON *list, const struct allocation *row, int region, const cJSON *own_bands)
{
    for (; row->name; row++) {
        g_autoptr(cJSON) json = row->regions & 1U << (region - 1) ? allocation_json(row) : NULL;
        if (json && !is_replaced(json, own_bands))
            cJSON_AddItemToArray(list, g_steal_pointer(&json));
    }
}

static bool route_band_plan(const struct request_context *ctx, struct error *err)
{
    const char *time_zone = "";
    const struct query_parameter parameters[] = {
        {"time_zone", QUERY_TEXT, .value = (void *)&time_zone}, {0}};
    if (!query_read(ctx->request, parameters, err))
        return false;
    const struct settings *settings = app_settings(ctx->app);
    int region = ((const struct band_plan_settings *)settings_of(settings, &group))->itu_region;
    if (region == REGION_AUTO)
        region = *(int *)ctx->daemon_state;
    /* Many servers run in UTC, and their viewers are seldom far away. */
    if (region == REGION_AUTO)
        region = MAX(region_of_time_zone(time_zone), 1);

    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "region", region == REGION_NONE ? (double)NAN : region);
    cJSON_AddItemToObject(json, "own", cJSON_Duplicate(ctx->app->printed_band_plan, true));
    add_rows(cJSON_AddArrayToObject(json, "built_in"), allocations, region, settings->band_plan);
    add_rows(cJSON_AddArrayToObject(json, "presets"), presets, region, NULL);
    reply_json(ctx->request, 200, json);
    return true;
}

static const struct route routes[] = {
    {"GET", ROUTE_API "band_plan", route_band_plan, FOR_READERS, NULL}, {0}};

const struct feature band_plan_feature = {
    .settings = &group,
    .routes = routes,
    .openapi = band_plan_files,
    .daemon = {sizeof(int), .open = find_local_region},
};
