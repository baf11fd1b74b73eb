/* Alerts of emitters, rules and sites, and Home Assistant's view of the emitters. */
#include <math.h>

#include "base/clock.h"
#include "base/log.h"
#include "features/alerts/alert.h"
#include "features/alerts/home_assistant/home_assistant.h"
#include "features/alerts/rule_alerts.h"
#include "features/alerts/site_alerts.h"
#include "features/alerts/webhook.h"
#include "features/emitters/emitters.h"
#include "http/query.h"
#include "http/rate_limit.h"
#include "http/reply.h"

extern const struct embedded_file alerts_files[];
extern const struct feature alerts_feature;

struct alert_settings {
    const cJSON *webhooks;
    bool home_assistant;
};

/* clang-format off */
static const struct setting rows[] = {
    {DAEMON_SETTING(alert_settings, webhooks), SETTING_LIST, "[]", .read_list = webhooks_read,
     .flag = "webhooks", .value_name = "URL", .change = SETTING_BY_RESTART, .is_private = true,
     .help = "Addresses to which each alert is POSTed"},
    {DAEMON_SETTING(alert_settings, home_assistant), SETTING_SWITCH, "false",
     .change = SETTING_BY_RESTART, .is_private = true,
     .help = "Publish the receivers and named emitters for Home Assistant's MQTT discovery"},
    {0},
};
/* clang-format on */

static const struct setting_group group = {"Alerts", rows, sizeof(struct alert_settings)};

static bool check(const struct settings *settings, struct error *err)
{
    const struct alert_settings *values = settings_of(settings, &group);
    return !values->home_assistant || mqtt_has_broker(settings) ||
           error_set(err, ERROR_INVALID, "home_assistant: needs mqtt_broker");
}

static bool has_mqtt_messages(const struct app *app)
{
    const struct event_settings *values = settings_of(app_settings(app), &event_setting_group);
    return values->mqtt_messages;
}

/* ---- The daemon's part ---- */

struct alerts {
    struct outbox outbox;
    struct publisher *publisher;
    struct mqtt_subscription *birth; /* NULL without Home Assistant */
};

static struct alerts *alerts_of(const struct app *app)
{
    return feature_state(app, &alerts_feature, NULL);
}

static bool open_daemon(void *state, struct app *app, struct dispatcher *dispatcher G_GNUC_UNUSED,
                        struct error *err)
{
    struct alerts *alerts = state;
    const struct alert_settings *values = settings_of(app_settings(app), &group);
    alerts->publisher = mqtt_publisher(app);
    if (values->home_assistant)
        alerts->birth = home_assistant_watch_birth(alerts->publisher);
    return outbox_open(&alerts->outbox, app_settings(app)->state_dir, values->webhooks,
                       alerts->publisher, has_mqtt_messages(app), err);
}

static void close_daemon(void *state)
{
    struct alerts *alerts = state;
    publisher_unsubscribe(alerts->publisher, alerts->birth);
    outbox_close(&alerts->outbox);
}

static void destroy_daemon(void *state)
{
    outbox_clear(&((struct alerts *)state)->outbox);
}

static void describe(void *state, bool is_owner, cJSON *status)
{
    const struct alerts *alerts = state;
    cJSON_AddItemToObject(status, "alerts",
                          is_owner ? outbox_describe(&alerts->outbox) : cJSON_CreateNull());
}

/* Guests can read these, so they do not show when an alert is raised. */
static const struct metric metrics[] = {
    {"alert_destinations_failing", .help = "Webhooks or brokers that did not take the last alert."},
    {"alerts_dropped_total", .help = "Alerts that a destination never got."},
    {0},
};

static void add_metrics(void *state, struct prometheus *out)
{
    g_autoptr(cJSON) status = outbox_describe(&((struct alerts *)state)->outbox);
    double failing = 0, dropped = 0;
    for (const cJSON *item = cJSON_GetObjectItem(status, "destinations")->child; item;
         item = item->next) {
        failing += cJSON_IsString(cJSON_GetObjectItem(item, "error"));
        dropped += cJSON_GetObjectItem(item, "dropped")->valuedouble;
    }
    prometheus_add(out, "alert_destinations_failing", failing);
    prometheus_add(out, "alerts_dropped_total", dropped);
}

/* ---- A receiver's part ---- */

struct receiver_alerts {
    const struct app *app;
    struct rule_alerts rules;
    struct site_alerts site; /* all zero for a local receiver */
    struct rate_limit site_notices;
    struct home_assistant *home; /* NULL without one, and once closed */
};

/* One site must not push the others' alerts out of the log, or flood a webhook. */
static bool admits_notice(struct receiver_alerts *part)
{
    const unsigned per_minute = 60;
    enum rate_result result = part->site.outbox ? rate_limit_count(&part->site_notices, per_minute,
                                                                   60, clock_monotonic_s())
                                                : RATE_ALLOWED;
    if (result == RATE_FIRST_EXCESS)
        log_warning("%s: over %u alerts about emitters in a minute; the rest are left out",
                    part->rules.receiver, per_minute);
    return result == RATE_ALLOWED;
}

/* Comes until the emitters close, which is after this part has. */
static void on_notice(void *context, const struct emitter_notice *notice)
{
    struct receiver_alerts *part = context;
    const struct rule_alerts *rules = &part->rules;
    if (part->home)
        home_assistant_on_notice(part->home, notice);
    if (notice->type != EMITTER_NEW && notice->type != EMITTER_SILENT &&
        notice->type != EMITTER_BACK)
        return;
    g_autoptr(cJSON) emitter = inventory_get(rules->inventory, notice->id, EMITTER_PRIVATE);
    if (emitter && admits_notice(part))
        outbox_add(rules->outbox, alert_of_emitter(rules->receiver, notice, emitter));
}

static bool open_receiver(void *state, struct app *app, struct dispatcher *dispatcher,
                          struct error *err G_GNUC_UNUSED)
{
    struct alerts *alerts = alerts_of(app);
    struct receiver_alerts *part = state;
    *part =
        (struct receiver_alerts){app, .rules = {dispatcher_id(dispatcher), &alerts->outbox,
                                                feature_state(app, &events_feature, dispatcher),
                                                .inventory = emitters_inventory(app, dispatcher)}};
    rule_alerts_open(&part->rules, app->loop);
    if (receiver_remote(dispatcher_receiver(dispatcher)))
        part->site = site_alerts_open(&alerts->outbox, alerts->publisher, dispatcher);
    if (alerts->birth)
        part->home = home_assistant_open(app->loop, alerts->publisher, part->rules.receiver,
                                         part->rules.inventory, has_mqtt_messages(app));
    emitters_listen(app, dispatcher, on_notice, part);
    return true;
}

static void close_receiver(void *state)
{
    struct receiver_alerts *part = state;
    rule_alerts_close(&part->rules);
    g_clear_pointer(&part->home, home_assistant_close);
}

static void on_change(void *state, unsigned changes)
{
    struct receiver_alerts *part = state;
    if (changes & CHANGE_TICK)
        rule_alerts_tick(&part->rules);
    if (part->site.outbox && (changes & (CHANGE_TICK | CHANGE_STATUS)))
        site_alerts_check(&part->site);
    if (!(changes & CHANGE_SETTINGS))
        return;
    outbox_show_identity_to_broker(part->rules.outbox, has_mqtt_messages(part->app));
    if (part->home)
        home_assistant_show_messages(part->home, has_mqtt_messages(part->app));
}

/* ---- Routes ---- */

static bool route_list(const struct request_context *ctx, struct error *err)
{
    double after = NAN, limit = 100;
    const struct query_parameter parameters[] = {
        {"after", QUERY_WHOLE, &after, .max = 0x1p53},
        {"limit", QUERY_WHOLE, &limit, .min = 1, .max = 500},
        {0},
    };
    if (!app_shows_emitters(ctx->app, ctx->is_owner))
        return error_set(err, ERROR_UNAUTHORIZED,
                         "alerts need the token, unless public_emitters is set");
    if (!query_read(ctx->request, parameters, err))
        return false;
    struct alert_query query = {ctx->dispatcher ? dispatcher_id(ctx->dispatcher) : NULL,
                                isnan(after) ? 0 : (uint64_t)after, (size_t)limit,
                                .is_oldest_first = !isnan(after), ctx->is_owner};
    cJSON *json = cJSON_CreateObject();
    cJSON_AddItemToObject(json, "alerts", alert_log_list(alerts_of(ctx->app)->outbox.log, query));
    reply_json(ctx->request, 200, json);
    return true;
}

static bool route_test(const struct request_context *ctx, struct error *err G_GNUC_UNUSED)
{
    struct outbox *outbox = &alerts_of(ctx->app)->outbox;
    outbox_add(outbox, alert_of_test(dispatcher_id(ctx->dispatcher)));
    g_autoptr(cJSON) newest = alert_log_list(outbox->log, (struct alert_query){.limit = 1});
    reply_json(ctx->request, 200, cJSON_DetachItemFromArray(newest, 0));
    return true;
}

static const struct route routes[] = {
    {"GET", ROUTE_API "alerts", route_list, FOR_READERS, NULL},
    {"GET", ROUTE_RECEIVER "alerts", route_list, FOR_READERS, NULL},
    {"POST", ROUTE_RECEIVER "alerts", route_test, FOR_OWNER, NULL},
    {0},
};

const struct feature alerts_feature = {
    .settings = &group,
    .routes = routes,
    .openapi = alerts_files,
    .check = check,
    .daemon = {sizeof(struct alerts), .open = open_daemon, .close = close_daemon,
               .destroy = destroy_daemon, .describe = describe, .metrics = metrics,
               .add_metrics = add_metrics},
    .receiver = {sizeof(struct receiver_alerts), .open = open_receiver, .close = close_receiver,
                 .on_change = on_change},
};
