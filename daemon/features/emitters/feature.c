/* Emitters: groups events and sightings into the things that send them. */
#include "app/describe.h"
#include "app/limited_jobs.h"
#include "features/emitters/labeller.h"
#include "features/emitters/receiver_emitters.h"

extern const struct embedded_file emitters_files[];
extern const struct command emitters_command;

/* clang-format off */
static const struct setting rows[] = {
    {RECEIVER_SETTING(emitter_settings, learning_s), SETTING_SECONDS, "3600", .flag = "learning",
     .max = 366 * 86400, .change = SETTING_BY_API,
     .help = "How long a band is watched before what appears in it is new"},
    {0},
};
/* clang-format on */

const struct setting_group emitter_setting_group = {"Emitters", rows,
                                                    sizeof(struct emitter_settings)};

static void describe(void *state, bool is_owner, cJSON *status)
{
    const struct receiver_emitters *emitters = state;
    if (!app_shows_emitters(emitters->app, is_owner)) {
        cJSON_AddNullToObject(status, "emitters");
        return;
    }
    struct inventory_counts counts = inventory_get_counts(emitters->inventory);
    struct error error = emitter_store_get_error(emitters->store);
    cJSON *json = cJSON_AddObjectToObject(status, "emitters");
    cJSON_AddNumberToObject(json, "listed", counts.listed);
    cJSON_AddNumberToObject(json, "new", counts.new);
    cJSON_AddNumberToObject(json, "silent", counts.silent);
    cJSON_AddNumberToObject(json, "passing", counts.passing);
    describe_error(json, "store_error", &error, NULL);
}

/* Guests read the metrics, so these tell nothing of who is at home. */
static const struct metric metrics[] = {
    {"emitters_forgotten_total", .help = "Emitters forgotten for want of room."},
    {"emitter_notices_dropped_total", .help = "Changes of emitters that alerts missed."},
    {"emitter_store_up", .help = "1 while emitters can be written."},
    {0},
};

static void add_metrics(void *state, struct prometheus *out)
{
    const struct receiver_emitters *emitters = state;
    struct inventory_counts counts = inventory_get_counts(emitters->inventory);
    prometheus_add(out, "emitters_forgotten_total", counts.forgotten);
    prometheus_add(out, "emitter_notices_dropped_total", counts.dropped_notices);
    prometheus_add(out, "emitter_store_up", !emitter_store_get_error(emitters->store).code);
}

static void describe_access(const struct request_context *ctx, cJSON *access)
{
    cJSON_AddBoolToObject(access, "emitters", app_shows_emitters(ctx->app, ctx->is_owner));
}

const struct feature emitters_feature = {
    .settings = &emitter_setting_group,
    .routes = emitter_routes,
    .openapi = emitters_files,
    .command = &emitters_command,
    .daemon = {sizeof(struct limited_jobs), .open = limited_jobs_open, .close = limited_jobs_close,
               .destroy = limited_jobs_destroy},
    .receiver = {sizeof(struct receiver_emitters), .open = receiver_emitters_open,
                 .close = receiver_emitters_close, .destroy = receiver_emitters_destroy,
                 .on_change = receiver_emitters_on_change, .describe = describe, .metrics = metrics,
                 .add_metrics = add_metrics},
    .describe_access = describe_access,
};
