/* MQTT: one connection to a broker, on which each receiver's state is kept up to date. */
#include "app/describe.h"
#include "features/mqtt/mqtt.h"

extern const struct embedded_file mqtt_files[];
extern const struct feature mqtt_feature;

#define MQTT(field) "mqtt_" #field, offsetof(struct mqtt_options, field), SCOPE_DAEMON
#define FIXED .is_private = true, .change = SETTING_BY_RESTART

/* clang-format off */
static const struct setting rows[] = {
    {MQTT(broker), SETTING_TEXT, FIXED, .value_name = "URL", .unset_means = "no MQTT",
     .help = "Where to publish: mqtt://HOST:PORT, or mqtts:// for TLS"},
    {MQTT(topic), SETTING_TEXT, FIXED, .value_name = "PREFIX", .unset_means = "spectrumd/HOSTNAME",
     .help = "What every topic begins with"},
    {MQTT(username), SETTING_TEXT, FIXED, .unset_means = "anonymous",
     .help = "User name at the broker"},
    {MQTT(password_file), SETTING_PATH, FIXED, .unset_means = "no password",
     .help = "File that holds the password"},
    {MQTT(ca_file), SETTING_PATH, FIXED, .unset_means = "the system's",
     .help = "PEM certificates that vouch for the broker"},
    {MQTT(certificate), SETTING_PATH, FIXED, .unset_means = "none",
     .help = "PEM certificate to show to the broker"},
    {MQTT(key), SETTING_PATH, FIXED, .unset_means = "none",
     .help = "That certificate's PEM private key"},
    {0},
};
/* clang-format on */

static const struct setting_group group = {"MQTT", rows, sizeof(struct mqtt_options)};

struct mqtt {
    struct publisher *publisher;   /* NULL without a broker */
    struct dispatcher *dispatcher; /* in a receiver's part */
    uv_timer_t first_turn;         /* in the daemon's */
};

struct publisher *mqtt_publisher(const struct app *app)
{
    return ((struct mqtt *)feature_state(app, &mqtt_feature, NULL))->publisher;
}

static struct mqtt_options options_of(const struct settings *settings)
{
    struct mqtt_options options = *(const struct mqtt_options *)settings_of(settings, &group);
    options.instance = settings->state_dir;
    return options;
}

bool mqtt_has_broker(const struct settings *settings)
{
    return options_of(settings).broker != NULL;
}

static bool check(const struct settings *settings, struct error *err)
{
    struct mqtt_options options = options_of(settings);
    struct mqtt_broker *broker = options.broker ? mqtt_broker_create(&options, err) : NULL;
    bool is_valid = broker || !options.broker;
    mqtt_broker_destroy(broker);
    return is_valid;
}

static void on_first_turn(uv_timer_t *timer)
{
    publisher_connect(timer->data);
}

static bool open_publisher(void *state, struct app *app,
                           struct dispatcher *dispatcher G_GNUC_UNUSED, struct error *err)
{
    struct mqtt *mqtt = state;
    struct mqtt_options options = options_of(app_settings(app));
    mqtt->publisher = options.broker ? publisher_start(&options, err) : NULL;
    if (!mqtt->publisher)
        return !options.broker;
    uv_timer_init(app->loop, &mqtt->first_turn);
    mqtt->first_turn.data = mqtt->publisher;
    uv_timer_start(&mqtt->first_turn, on_first_turn, 0, 0);
    return true;
}

static void close_publisher(void *state)
{
    struct mqtt *mqtt = state;
    if (mqtt->publisher)
        uv_close((uv_handle_t *)&mqtt->first_turn, NULL);
    g_clear_pointer(&mqtt->publisher, publisher_finish);
}

static void describe(void *state, bool is_owner, cJSON *status)
{
    struct publisher *publisher = ((struct mqtt *)state)->publisher;
    if (!publisher) {
        cJSON_AddNullToObject(status, "mqtt");
        return;
    }
    struct publisher_status now = publisher_get_status(publisher);
    cJSON *json = cJSON_AddObjectToObject(status, "mqtt");
    cJSON_AddStringToObject(json, "state", publisher_state_names[now.state]);
    describe_error(json, "error", &now.error, is_owner ? NULL : "no connection to the broker");
    cJSON_AddNumberToObject(json, "sent", now.counts.sent);
    cJSON_AddNumberToObject(json, "queued", now.counts.queued);
    cJSON_AddNumberToObject(json, "dropped", now.counts.dropped);
}

static const struct metric metrics[] = {
    {"mqtt_connected", .help = "1 while the broker is connected."},
    {"mqtt_sent_total", .help = "Messages that the broker has taken."},
    {"mqtt_queued", .help = "Messages that wait for the broker."},
    {"mqtt_dropped_total", .help = "Messages dropped from a full queue, or refused."},
    {"mqtt_live_sent_total", .help = "Live frames sent."},
    {"mqtt_live_dropped_total", .help = "Live frames that the link had no room for."},
    {"mqtt_oversized_total", .help = "Incoming messages dropped for their size."},
    {0},
};

static void add_metrics(void *state, struct prometheus *out)
{
    struct publisher *publisher = ((struct mqtt *)state)->publisher;
    if (!publisher)
        return;
    struct publisher_status now = publisher_get_status(publisher);
    prometheus_add(out, "mqtt_connected", now.state == PUBLISHER_CONNECTED);
    prometheus_add(out, "mqtt_sent_total", now.counts.sent);
    prometheus_add(out, "mqtt_queued", now.counts.queued);
    prometheus_add(out, "mqtt_dropped_total", now.counts.dropped);
    prometheus_add(out, "mqtt_live_sent_total", now.latest.sent);
    prometheus_add(out, "mqtt_live_dropped_total", now.latest.dropped);
    prometheus_add(out, "mqtt_oversized_total", now.oversized);
}

static void publish_state(void *state, unsigned changes)
{
    const struct mqtt *mqtt = state;
    if (!mqtt->publisher || !(changes & (CHANGE_SETTINGS | CHANGE_STATUS)))
        return;
    const struct spectrum_params *params = dispatcher_params(mqtt->dispatcher);
    g_autoptr(cJSON) whole = describe_state(dispatcher_status(mqtt->dispatcher), false);
    g_autoptr(cJSON) json = cJSON_CreateObject();
    /* A retained message would soon be wrong about the rest, such as the headroom. */
    static const char *const keys[] = {"state", "error", "samples_dropped"};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        cJSON_AddItemToObject(json, keys[i],
                              cJSON_DetachItemFromObjectCaseSensitive(whole, keys[i]));
    cJSON_AddNumberToObject(json, "frequency_hz", params->tuning.frequency_hz);
    cJSON_AddNumberToObject(json, "sample_rate_hz", params->tuning.sample_rate_hz);
    cJSON_AddBoolToObject(json, "sweeping", params->is_sweeping);
    publisher_send(mqtt->publisher, dispatcher_id(mqtt->dispatcher), "state", json, true);
}

static bool open_receiver(void *state, struct app *app, struct dispatcher *dispatcher,
                          struct error *err G_GNUC_UNUSED)
{
    *(struct mqtt *)state = (struct mqtt){mqtt_publisher(app), .dispatcher = dispatcher};
    publish_state(state, CHANGE_STATUS);
    return true;
}

const struct feature mqtt_feature = {
    .settings = &group,
    .openapi = mqtt_files,
    .check = check,
    .daemon = {sizeof(struct mqtt), .open = open_publisher, .close = close_publisher,
               .describe = describe, .metrics = metrics, .add_metrics = add_metrics},
    .receiver = {sizeof(struct mqtt), .open = open_receiver, .on_change = publish_state},
};
