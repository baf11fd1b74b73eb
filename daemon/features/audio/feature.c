/* Audio: demodulates a channel for each listener. */
#include "app/feature.h"
#include "features/audio/listener_list.h"

extern const struct embedded_file audio_files[];
extern const struct command demod_command;

/* clang-format off */
static const struct setting rows[] = {
    {DAEMON_SETTING(audio_settings, max_listeners), SETTING_COUNT, "200", .max = 10000,
     .help = "Audio streams open at once"},
    {DAEMON_SETTING(audio_settings, max_listeners_per_address), SETTING_COUNT, "4",
     .min = 1, .max = 10000,
     .help = "Audio streams from one address; direct loopback is exempt"},
    {0},
};
/* clang-format on */

const struct setting_group audio_setting_group = {"Audio", rows, sizeof(struct audio_settings)};

static bool open_limiter(void *state, struct app *app G_GNUC_UNUSED,
                         struct dispatcher *dispatcher G_GNUC_UNUSED,
                         struct error *err G_GNUC_UNUSED)
{
    *(struct limiter **)state = limiter_create();
    return true;
}

static void destroy_limiter(void *state)
{
    limiter_destroy(*(struct limiter **)state);
}

static struct audio_worker_status status_of(const struct listener_list *list)
{
    struct audio_worker_status status = audio_worker_get_status(list->worker);
    status.blocks_dropped += list->blocks_dropped;
    return status;
}

static void describe(void *state, bool is_owner G_GNUC_UNUSED, cJSON *status)
{
    const struct listener_list *list = state;
    struct audio_worker_status now = status_of(list);
    cJSON *audio = cJSON_AddObjectToObject(status, "audio");
    cJSON_AddNumberToObject(audio, "listeners", list->listeners.length);
    cJSON_AddNumberToObject(audio, "blocks_dropped", now.blocks_dropped);
    cJSON_AddNumberToObject(audio, "samples_dropped", now.samples_dropped);
}

static const struct metric metrics[] = {
    {"audio_listeners", .help = "Audio streams that are open."},
    {"audio_blocks_dropped_total",
     .help = "Blocks of sound, 40 ms each, that a slow listener missed."},
    {"audio_samples_dropped_total",
     .help = "IQ samples that demodulation skipped because it fell behind."},
    {0},
};

static void add_metrics(void *state, struct prometheus *out)
{
    const struct listener_list *list = state;
    struct audio_worker_status now = status_of(list);
    prometheus_add(out, "audio_listeners", list->listeners.length);
    prometheus_add(out, "audio_blocks_dropped_total", now.blocks_dropped);
    prometheus_add(out, "audio_samples_dropped_total", now.samples_dropped);
}

static double stuck_s(void *state)
{
    return status_of(state).stuck_s;
}

static const struct route routes[] = {
    {"GET", ROUTE_RECEIVER "audio", route_audio, FOR_READERS_BY_TICKET, &audio_socket},
    {0},
};

const struct feature audio_feature = {
    .settings = &audio_setting_group,
    .routes = routes,
    .openapi = audio_files,
    .command = &demod_command,
    .max_connections = listeners_max,
    .daemon = {sizeof(struct limiter *), .open = open_limiter, .destroy = destroy_limiter},
    .receiver = {sizeof(struct listener_list), .open = listener_list_open,
                 .close = listener_list_close, .destroy = listener_list_destroy,
                 .on_change = listener_list_on_change, .describe = describe, .metrics = metrics,
                 .add_metrics = add_metrics, .stuck_s = stuck_s},
};
