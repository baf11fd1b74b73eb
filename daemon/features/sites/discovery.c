#include "features/sites/discovery.h"

#include <mosquitto.h>
#include <string.h>

#include "app/config_changes.h"
#include "base/log.h"
#include "features/sites/follower.h"
#include "features/sites/saved_site.h"
#include "features/sites/sites.h"
#include "settings/folders.h"
#include "settings/layer.h"
#include "settings/origin.h"

enum {
    GATHER_MS = 100, /* a broker sends all that it retains at once, and each change costs */
    MAX_LOGGED_REFUSALS = 10,
};

static const char description_leaf[] = "/" SITES_VERSION_LEVEL "/site";
static const double events_share = 0.1;

struct discovery {
    struct app *app;
    struct publisher *publisher;
    char *filter;
    unsigned max;
    double quota_mb;
    struct mqtt_subscription *subscription;
    uv_async_t wake;
    uv_timer_t timer;
    GHashTable
        *others; /* the ids and sources of the receivers that were not found; never changes */

    pthread_mutex_t mutex; /* for the rest */
    cJSON *sources;        /* by id */
    struct discovery_status status;
};

static const struct sites_settings *values_of(const struct settings *settings)
{
    return settings_of(settings, &sites_setting_group);
}

/* Without the final slash that mqtt_topic also allows. */
static char *normal_filter(const char *filter)
{
    return g_strndup(filter, strlen(filter) - g_str_has_suffix(filter, "/"));
}

bool discovery_check_filter(const char *filter, struct error *err)
{
    return (!strpbrk(filter, "#*$, ") && strlen(filter) <= 1000 && *filter != '/' &&
            mosquitto_sub_topic_check(filter) == MOSQ_ERR_SUCCESS &&
            mosquitto_validate_utf8(filter, (int)strlen(filter)) == MOSQ_ERR_SUCCESS) ||
           error_set(
               err, ERROR_INVALID,
               "mqtt_follow: must be the sites' mqtt_topic with + for the level that differs, "
               "as in sites/+");
}

char *discovery_id_for(const char *filter, const char *source)
{
    g_autofree char *topic = NULL, *normal = normal_filter(filter);
    const char *receiver = NULL;
    struct error ignored;
    if (!origin_is_remote(source) || !follower_split_source(source, &topic, &receiver, &ignored))
        return NULL;
    g_auto(GStrv) wanted = g_strsplit(normal, "/", -1);
    g_auto(GStrv) levels = g_strsplit(topic, "/", -1);
    if (g_strv_length(wanted) != g_strv_length(levels))
        return NULL;
    g_autoptr(GString) id = g_string_new(NULL);
    for (size_t i = 0; levels[i]; i++) {
        bool is_wildcard = g_str_equal(wanted[i], "+");
        if (!is_wildcard && !g_str_equal(wanted[i], levels[i]))
            return NULL;
        if (is_wildcard || (id->len == 0 && !levels[i + 1]))
            g_string_append_printf(id, "%s.", levels[i]);
    }
    g_string_append(id, receiver);
    return layer_check_receiver_id(id->str, &ignored) ? g_strdup(id->str) : NULL;
}

static unsigned count_at_site(const cJSON *sources, const char *source)
{
    size_t site_length = (size_t)(strrchr(source, '/') + 1 - source);
    unsigned count = 0;
    for (const cJSON *each = sources->child; each; each = each->next)
        count += strncmp(each->valuestring, source, site_length) == 0;
    return count;
}

/* Each site gets the same share, however many receivers it claims. */
static cJSON *settings_for(const cJSON *sources, double quota_mb)
{
    double sites = 0;
    for (const cJSON *each = sources->child; each; each = each->next)
        sites += 1.0 / count_at_site(sources, each->valuestring);
    cJSON *found = cJSON_CreateObject();
    for (const cJSON *each = sources->child; each; each = each->next) {
        double share_mb = quota_mb / round(sites) / count_at_site(sources, each->valuestring);
        double events_mb = fmax(floor(share_mb * events_share), 1);
        cJSON *values = cJSON_AddObjectToObject(found, each->string);
        cJSON_AddStringToObject(values, "source", each->valuestring);
        cJSON_AddNumberToObject(values, "events_quota_mb", events_mb);
        cJSON_AddNumberToObject(values, "history_quota_mb", fmax(floor(share_mb - events_mb), 1));
    }
    return found;
}

/* Stored data of a receiver that no config names shows as an archive, until it is found. */
static bool is_free(const struct settings *settings, const char *id, const char *source)
{
    for (size_t i = 0; i < settings->receiver_count; i++) {
        const struct receiver_settings *other = &settings->receivers[i];
        if (g_str_equal(other->source, source) ||
            (g_str_equal(other->id, id) && !g_str_equal(other->source, FOLDERS_ARCHIVE_SOURCE)))
            return false;
    }
    return true;
}

/* The source that the filter would give that id, if one of its folders has it. */
static char *saved_source(const struct settings *settings, const char *id)
{
    g_autofree char *parent = g_build_filename(settings->state_dir, "receivers", id, NULL);
    g_autoptr(GDir) origins = g_dir_open(parent, 0, NULL);
    for (const char *origin; origins && (origin = g_dir_read_name(origins));) {
        g_autofree char *folder = g_build_filename(parent, origin, NULL);
        struct site_description description;
        g_autofree char *source = saved_site_load(folder, &description);
        g_autofree char *its_id =
            source ? discovery_id_for(values_of(settings)->mqtt_follow, source) : NULL;
        if (source && g_strcmp0(its_id, id) == 0 && is_free(settings, id, source))
            return g_steal_pointer(&source);
    }
    return NULL;
}

cJSON *discovery_find_saved(const struct settings *settings)
{
    const struct sites_settings *values = values_of(settings);
    if (!values->mqtt_follow)
        return NULL;
    g_autofree char *path = g_build_filename(settings->state_dir, "receivers", NULL);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    GList *ids = NULL;
    for (const char *id; folder && (id = g_dir_read_name(folder));)
        ids = g_list_insert_sorted(ids, g_strdup(id), (GCompareFunc)strcmp);
    g_autoptr(cJSON) sources = cJSON_CreateObject();
    unsigned count = 0;
    for (const GList *id = ids; id && count < values->mqtt_follow_max; id = id->next) {
        g_autofree char *source = saved_source(settings, id->data);
        count += source && cJSON_AddStringToObject(sources, id->data, source);
    }
    g_list_free_full(ids, g_free);
    return settings_for(sources, values->mqtt_follow_quota_mb);
}

/* Returns NULL if it may be added. */
static const char *find_obstacle(const struct discovery *discovery, const char *id,
                                 const char *source, const struct mqtt_incoming *message)
{
    struct site_description description;
    if (!id)
        return "its name has more than letters, digits, points, hyphens and underscores, or is "
               "too long";
    if (layer_member(discovery->sources, id) || g_hash_table_contains(discovery->others, id))
        return "another receiver has its id";
    if ((unsigned)cJSON_GetArraySize(discovery->sources) >= discovery->max)
        return "mqtt_follow_max has been reached";
    if (count_at_site(discovery->sources, source) >= DISCOVERY_MAX_PER_SITE)
        return "its site has 8 receivers here already";
    if (!site_description_read(message->payload, message->size, &description, &(struct error){0}))
        return "its description cannot be read";
    return NULL;
}

static bool is_known(const struct discovery *discovery, const char *source)
{
    for (const cJSON *each = discovery->sources->child; each; each = each->next)
        if (g_str_equal(each->valuestring, source))
            return true;
    g_autofree char *own = g_strconcat(ORIGIN_REMOTE_PREFIX,
                                       publisher_broker(discovery->publisher)->prefix, "/", NULL);
    return g_str_has_prefix(source, own) || g_hash_table_contains(discovery->others, source);
}

/* The publisher's thread. */
static void on_description(void *context, const struct mqtt_incoming *message)
{
    struct discovery *discovery = context;
    g_autofree char *source =
        g_strdup_printf(ORIGIN_REMOTE_PREFIX "%.*s",
                        (int)(strlen(message->topic) - strlen(description_leaf)), message->topic);
    pthread_mutex_lock(&discovery->mutex);
    if (message->size > 0 && !is_known(discovery, source)) {
        g_autofree char *id = discovery_id_for(discovery->filter, source);
        const char *obstacle = find_obstacle(discovery, id, source, message);
        struct discovery_status *status = &discovery->status;
        if (obstacle) {
            char shown[128];
            site_copy_text(shown, sizeof shown, source);
            error_set(&status->refusal, ERROR_LIMIT, "%s is not followed: %s", shown, obstacle);
            if (status->refused++ < MAX_LOGGED_REFUSALS)
                log_warning("%s", status->refusal.text);
        } else {
            cJSON_AddStringToObject(discovery->sources, id, source);
            uv_async_send(&discovery->wake);
        }
    }
    pthread_mutex_unlock(&discovery->mutex);
}

static void add_receivers(uv_timer_t *timer)
{
    struct discovery *discovery = timer->data;
    pthread_mutex_lock(&discovery->mutex);
    g_autoptr(cJSON) found = settings_for(discovery->sources, discovery->quota_mb);
    pthread_mutex_unlock(&discovery->mutex);
    struct error err = {0};
    bool is_added = config_changes_add_found(discovery->app->config_changes, found, &err);
    if (!is_added && err.code == ERROR_CONFLICT)
        return;
    uv_timer_stop(timer);

    pthread_mutex_lock(&discovery->mutex);
    struct discovery_status *status = &discovery->status;
    for (const cJSON *each = cJSON_GetArrayItem(found, (int)status->followed); is_added && each;
         each = each->next, status->followed++)
        log_info("%s: following %s", each->string, layer_member(each, "source")->valuestring);
    if (!is_added) {
        error_set(&status->refusal, err.code, "no more sites are added until a restart: %s",
                  err.text);
        log_error("%s", status->refusal.text);
    }
    pthread_mutex_unlock(&discovery->mutex);
    if (!is_added)
        publisher_unsubscribe(discovery->publisher, g_steal_pointer(&discovery->subscription));
}

static void on_wake(uv_async_t *wake)
{
    struct discovery *discovery = wake->data;
    if (!uv_is_active((uv_handle_t *)&discovery->timer))
        uv_timer_start(&discovery->timer, add_receivers, GATHER_MS, GATHER_MS);
}

struct discovery *discovery_open(struct app *app, struct publisher *publisher)
{
    const struct settings *settings = app_settings(app);
    const struct sites_settings *values = values_of(settings);
    struct discovery *discovery = g_new(struct discovery, 1);
    *discovery =
        (struct discovery){app,
                           publisher,
                           normal_filter(values->mqtt_follow),
                           values->mqtt_follow_max,
                           values->mqtt_follow_quota_mb,
                           .others = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                           .sources = cJSON_CreateObject()};
    for (size_t i = 0; i < settings->receiver_count; i++) {
        const struct receiver_settings *receiver = &settings->receivers[i];
        if (origin_is_remote(receiver->source) && settings_was_found(app->config, receiver->id)) {
            cJSON_AddStringToObject(discovery->sources, receiver->id, receiver->source);
            discovery->status.followed++;
        } else {
            g_hash_table_add(discovery->others, g_strdup(receiver->id));
            g_hash_table_add(discovery->others, g_strdup(receiver->source));
        }
    }
    uv_async_init(app->loop, &discovery->wake, on_wake);
    uv_timer_init(app->loop, &discovery->timer);
    discovery->wake.data = discovery->timer.data = discovery;
    g_autofree char *filter = g_strconcat(discovery->filter, "/+", description_leaf, NULL);
    discovery->subscription = publisher_subscribe(
        publisher, &(struct mqtt_subscriber){filter, SITE_MAX_DESCRIPTION_BYTES,
                                             .on_message = on_description, .context = discovery});
    return discovery;
}

void discovery_close(struct discovery *discovery)
{
    publisher_unsubscribe(discovery->publisher, discovery->subscription);
    uv_close((uv_handle_t *)&discovery->wake, NULL);
    uv_close((uv_handle_t *)&discovery->timer, NULL);
}

void discovery_destroy(struct discovery *discovery)
{
    g_hash_table_unref(discovery->others);
    cJSON_Delete(discovery->sources);
    g_free(discovery->filter);
    g_free(discovery);
}

struct discovery_status discovery_get_status(struct discovery *discovery)
{
    pthread_mutex_lock(&discovery->mutex);
    struct discovery_status status = discovery->status;
    pthread_mutex_unlock(&discovery->mutex);
    return status;
}
