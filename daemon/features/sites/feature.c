/* Sites and hubs: publishes receivers to a broker, and follows those of others. */
#include "app/describe.h"
#include "features/sites/discovery.h"
#include "features/sites/follower.h"
#include "features/sites/site.h"
#include "settings/origin.h"

extern const struct embedded_file sites_files[];

#define SITES(field) DAEMON_SETTING(sites_settings, field)
#define FIXED .is_private = true, .change = SETTING_BY_RESTART

/* clang-format off */
static const struct setting rows[] = {
    {SITES(mqtt_spectrum), SETTING_SWITCH, "false", FIXED,
     .help = "Be a site: publish each receiver for hubs"},
    {SITES(mqtt_rate_kbps), SETTING_NUMBER, "300", FIXED, .flag = "mqtt-rate", .min = 10,
     .max = 20000, .unit = "kbit/s",
     .help = "The most uplink that each of them takes"},
    {SITES(site_name), SETTING_TEXT, FIXED, .unset_means = "the radio's",
     .help = "What hubs call this site"},
    {SITES(site_position), SETTING_TEXT, FIXED, .value_name = "LAT,LON",
     .unset_means = "unknown", .help = "Where it is, in degrees"},
    {SITES(site_url), SETTING_TEXT, FIXED, .value_name = "URL", .unset_means = "no link",
     .help = "This page's address, for hubs to link to"},
    {SITES(mqtt_follow), SETTING_TEXT, FIXED, .finds_receivers = true,
     .value_name = "FILTER", .unset_means = "none",
     .help = "Be a hub of the sites whose mqtt_topic matches, such as sites/+"},
    {SITES(mqtt_follow_max), SETTING_COUNT, "64", FIXED, .min = 1, .max = 500,
     .help = "Receivers that mqtt_follow may add"},
    {SITES(mqtt_follow_quota_mb), SETTING_NUMBER, "10000", FIXED, .min = 2, .max = 1e7, .unit = "MB",
     .help = "Disk space for all their history and events"},
    {0},
};
/* clang-format on */

const struct setting_group sites_setting_group = {"Sites", rows, sizeof(struct sites_settings)};

struct sites {
    const struct app *app;
    struct discovery *discovery; /* NULL without mqtt_follow */
};

static bool check_source(const struct settings *settings, const struct receiver_settings *receiver,
                         struct error *err)
{
    g_autofree char *topic = NULL;
    const char *id = NULL;
    if (!origin_is_remote(receiver->source))
        return true;
    if (!follower_split_source(receiver->source, &topic, &id, err))
        return error_set(err, err->code, "receivers.%s.source: %s", receiver->id, err->text);
    return mqtt_has_broker(settings) ||
           error_set(err, ERROR_INVALID, "receivers.%s.source: needs mqtt_broker", receiver->id);
}

static bool check(const struct settings *settings, struct error *err)
{
    const struct sites_settings *values = settings_of(settings, &sites_setting_group);
    if ((values->mqtt_spectrum || values->mqtt_follow) && !mqtt_has_broker(settings))
        return error_set(err, ERROR_INVALID, "%s: needs mqtt_broker",
                         values->mqtt_follow ? "mqtt_follow" : "mqtt_spectrum");
    if (values->site_url && !site_url_is_valid(values->site_url))
        return error_set(err, ERROR_INVALID,
                         "site_url: must begin with http:// or https://, have no user name or "
                         "space, and be under %d ASCII characters",
                         SITE_MAX_URL_BYTES);
    for (size_t i = 0; i < settings->receiver_count; i++)
        if (!check_source(settings, &settings->receivers[i], err))
            return false;
    return site_read_position(values->site_position, &(struct site_position){0}, err) &&
           (!values->mqtt_follow || discovery_check_filter(values->mqtt_follow, err));
}

/* The stores of remote receivers take open files, which must not come out of the viewers'. */
static unsigned max_connections(const struct settings *settings)
{
    const unsigned files_per_receiver = 12;
    const struct sites_settings *values = settings_of(settings, &sites_setting_group);
    unsigned receivers = 0;
    for (size_t i = 0; i < settings->receiver_count; i++)
        receivers += origin_is_remote(settings->receivers[i].source);
    return files_per_receiver * (receivers + (values->mqtt_follow ? values->mqtt_follow_max : 0));
}

static bool open_sites(void *state, struct app *app, struct dispatcher *dispatcher G_GNUC_UNUSED,
                       struct error *err G_GNUC_UNUSED)
{
    const struct sites_settings *values = settings_of(app_settings(app), &sites_setting_group);
    *(struct sites *)state =
        (struct sites){app, values->mqtt_follow ? discovery_open(app, mqtt_publisher(app)) : NULL};
    return true;
}

static void close_sites(void *state)
{
    const struct sites *sites = state;
    if (sites->discovery)
        discovery_close(sites->discovery);
}

static void destroy_sites(void *state)
{
    g_clear_pointer(&((struct sites *)state)->discovery, discovery_destroy);
}

static void describe_own_site(const struct app *app, bool is_owner, cJSON *status)
{
    const struct sites_settings *values = settings_of(app_settings(app), &sites_setting_group);
    struct site_position position = {NAN, NAN};
    if (app_shows_emitters(app, is_owner))
        site_read_position(values->site_position, &position, &(struct error){0});
    cJSON *json = cJSON_AddObjectToObject(status, "site");
    cJSON_AddItemToObject(json, "name",
                          values->site_name ? cJSON_CreateString(values->site_name)
                                            : cJSON_CreateNull());
    cJSON_AddItemToObject(json, "position", site_position_to_json(position));
}

static void describe_sites(void *state, bool is_owner, cJSON *status)
{
    const struct sites *sites = state;
    describe_own_site(sites->app, is_owner, status);
    if (!sites->discovery)
        return;
    struct discovery_status now = discovery_get_status(sites->discovery);
    cJSON *json = cJSON_AddObjectToObject(status, "follow");
    cJSON_AddNumberToObject(json, "receivers", now.followed);
    cJSON_AddNumberToObject(json, "refused", (double)now.refused);
    describe_error(json, "error", &now.refusal, is_owner ? NULL : "a site is not followed");
}

static bool open_receiver(void *state, struct app *app, struct dispatcher *dispatcher,
                          struct error *err G_GNUC_UNUSED)
{
    struct sites_receiver *part = state;
    const struct sites_settings *values = settings_of(app_settings(app), &sites_setting_group);
    const struct receiver *receiver = dispatcher_receiver(dispatcher);
    if (receiver_remote(receiver))
        part->follower = follower_create(app, mqtt_publisher(app), dispatcher);
    else if (values->mqtt_spectrum && receiver_has_source(receiver))
        part->site = site_create(mqtt_publisher(app), dispatcher, values);
    return true;
}

static void close_receiver(void *state)
{
    const struct sites_receiver *part = state;
    if (part->site)
        site_close(part->site);
    if (part->follower)
        follower_close(part->follower);
}

static void destroy_receiver(void *state)
{
    struct sites_receiver *part = state;
    g_clear_pointer(&part->site, site_destroy);
    g_clear_pointer(&part->follower, follower_destroy);
}

static cJSON *text_or_null(const char *text)
{
    return *text ? cJSON_CreateString(text) : cJSON_CreateNull();
}

static void describe_receiver(void *state, bool is_owner, cJSON *status)
{
    const struct follower *follower = ((struct sites_receiver *)state)->follower;
    if (!follower)
        return;
    const struct site_description *site = &follower->description;
    cJSON *json = cJSON_AddObjectToObject(status, "site");
    cJSON_AddItemToObject(json, "name", text_or_null(site->name));
    cJSON_AddItemToObject(json, "url", text_or_null(follower->state.page_url));
    cJSON_AddItemToObject(json, "position",
                          app_shows_emitters(follower->app, is_owner)
                              ? site_position_to_json(site->position)
                              : cJSON_CreateNull());
    cJSON_AddNumberToObject(json, "clock_offset_s",
                            round(clock_offset_s(&follower->clock) * 1e3) / 1e3 + 0.0);
    cJSON_AddNumberToObject(json, "last_frame", follower->last_frame_s);
    cJSON_AddNumberToObject(json, "frames_lost", (double)follower->frames_lost);
    cJSON_AddNumberToObject(json, "messages_refused", (double)follower->messages_refused);
}

static const struct metric metrics[] = {
    {"site_frames_sent_total", .help = "Frames published for hubs."},
    {"site_frames_dropped_total", .help = "Frames that went stale before the link had room."},
    {"site_sent_bytes_total", .help = "Size of the frames published."},
    {"site_frames_lost_total", .help = "Frames of a followed site that never came."},
    {"site_messages_refused_total", .help = "Its messages that were damaged or past a limit."},
    {"site_clock_offset_seconds", .help = "How far its clock is ahead."},
    {0},
};

static void add_metrics(void *state, struct prometheus *out)
{
    const struct sites_receiver *part = state;
    if (part->site) {
        prometheus_add(out, "site_frames_sent_total", part->site->frames_sent);
        prometheus_add(out, "site_frames_dropped_total", part->site->frames_dropped);
        prometheus_add(out, "site_sent_bytes_total", part->site->bytes_sent);
    }
    if (!part->follower)
        return;
    prometheus_add(out, "site_frames_lost_total", part->follower->frames_lost);
    prometheus_add(out, "site_messages_refused_total", part->follower->messages_refused);
    if (part->follower->clock.is_known)
        prometheus_add(out, "site_clock_offset_seconds", clock_offset_s(&part->follower->clock));
}

const struct feature sites_feature = {
    .settings = &sites_setting_group,
    .openapi = sites_files,
    .check = check,
    .max_connections = max_connections,
    .find_receivers = discovery_find_saved,
    .daemon = {sizeof(struct sites), .open = open_sites, .close = close_sites,
               .destroy = destroy_sites, .describe = describe_sites},
    .receiver = {sizeof(struct sites_receiver), .open = open_receiver, .close = close_receiver,
                 .destroy = destroy_receiver, .describe = describe_receiver, .metrics = metrics,
                 .add_metrics = add_metrics},
};
