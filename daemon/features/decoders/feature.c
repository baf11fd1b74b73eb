/* Decoders: other programs that turn transmissions into messages. */
#include "features/decoders/decoder_list.h"
#include "features/decoders/status.h"

extern const struct embedded_file decoders_files[];

struct decoders_part {
    struct decoders *decoders;
};

struct decoders *decoders_of(const struct app *app, const struct dispatcher *dispatcher)
{
    return ((struct decoders_part *)feature_state(app, &decoders_feature, dispatcher))->decoders;
}

static bool open_part(void *state, struct app *app G_GNUC_UNUSED, struct dispatcher *dispatcher,
                      struct error *err G_GNUC_UNUSED)
{
    ((struct decoders_part *)state)->decoders =
        decoders_create(dispatcher_settings(dispatcher), false);
    return true;
}

static void destroy_part(void *state)
{
    decoders_destroy(((struct decoders_part *)state)->decoders);
}

static void describe(void *state, bool is_owner, cJSON *status)
{
    struct decoders *decoders = ((struct decoders_part *)state)->decoders;
    cJSON_AddItemToObject(status, "decoders",
                          is_owner ? decoders_describe(decoders) : cJSON_CreateNull());
}

/* Guests can read these, so they name no decoder and count no messages. */
static const struct metric metrics[] = {
    {"decoders_failing", .help = "Decoders that are missing or failed last time."},
    {"decoders_dropped_total", .help = "Transmissions that the decoders had no time for."},
    {0},
};

static void add_metrics(void *state, struct prometheus *out)
{
    g_autoptr(cJSON) status = decoders_describe(((struct decoders_part *)state)->decoders);
    int failing = 0;
    for (const cJSON *item = cJSON_GetObjectItem(status, "programs")->child; item;
         item = item->next)
        failing += !g_str_equal(cJSON_GetObjectItem(item, "state")->valuestring, "ready");
    prometheus_add(out, "decoders_failing", failing);
    prometheus_add(out, "decoders_dropped_total",
                   cJSON_GetObjectItem(status, "dropped")->valuedouble);
}

const struct feature decoders_feature = {
    .settings = &decoder_setting_group,
    .openapi = decoders_files,
    .receiver = {sizeof(struct decoders_part), .open = open_part, .destroy = destroy_part,
                 .describe = describe, .metrics = metrics, .add_metrics = add_metrics},
};
