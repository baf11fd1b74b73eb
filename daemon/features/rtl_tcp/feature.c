/* Sharing: serves a receiver's samples to rtl_tcp clients. */
#include "app/feature.h"
#include "base/ip_address.h"
#include "features/rtl_tcp/server.h"
#include "settings/origin.h"

extern const struct embedded_file rtl_tcp_files[];

/* clang-format off */
static const struct setting rows[] = {
    {RECEIVER_SETTING(share_settings, share), SETTING_LISTEN, .unset_means = "not shared",
     .is_private = true, .change = SETTING_BY_RESTART,
     .help = "Serve the samples to rtl_tcp clients"},
    {RECEIVER_SETTING(share_settings, share_allowed), SETTING_NETWORKS, "[]",
     .is_private = true, .change = SETTING_BY_RESTART,
     .help = "Addresses or CIDR networks that may connect; needed off loopback"},
    {RECEIVER_SETTING(share_settings, share_tuning), SETTING_SWITCH, "false",
     .help = "Obey those clients' tuning commands"},
    {0},
};
/* clang-format on */

const struct setting_group share_setting_group = {"Sharing", rows, sizeof(struct share_settings)};

static bool is_loopback(const char *listen)
{
    g_autoptr(GInetAddress) address = ip_address_parse(listen);
    return g_str_has_prefix(listen, "localhost:") ||
           (address && g_inet_address_get_is_loopback(address));
}

static bool is_taken(const struct settings *settings, size_t index)
{
    const char *listen = share_settings_of(&settings->receivers[index])->share;
    bool is_same = g_str_equal(listen, settings->listen);
    for (size_t i = 0; i < index; i++)
        is_same |= g_strcmp0(listen, share_settings_of(&settings->receivers[i])->share) == 0;
    return is_same && !g_str_has_suffix(listen, ":0");
}

static bool check(const struct settings *settings, struct error *err)
{
    for (size_t i = 0; i < settings->receiver_count; i++) {
        const char *id = settings->receivers[i].id;
        const struct share_settings *values = share_settings_of(&settings->receivers[i]);
        if (values->share && origin_is_remote(settings->receivers[i].source))
            return error_set(err, ERROR_INVALID,
                             "receivers.%s.share: a remote site's samples stay there", id);
        if (values->share && !is_loopback(values->share) && values->share_allowed.count == 0)
            return error_set(err, ERROR_INVALID,
                             "receivers.%s.share: rtl_tcp has no token, so %s needs share_allowed "
                             "(--share-allowed), such as 192.168.1.0/24",
                             id, values->share);
        if (values->share && is_taken(settings, i))
            return error_set(
                err, ERROR_INVALID,
                "receivers.%s.share: %s is used twice; each receiver needs its own port", id,
                values->share);
    }
    return true;
}

static cJSON *describe_service(struct service service)
{
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "gets", service_kind_names[service.kind]);
    cJSON_AddNumberToObject(json, "frequency_hz", service.frequency_hz);
    cJSON_AddNumberToObject(json, "sample_rate_hz", service.sample_rate_hz);
    cJSON_AddItemToObject(json, "reason",
                          service.reason ? cJSON_CreateString(service.reason) : cJSON_CreateNull());
    return json;
}

static void describe(void *state, bool is_owner, cJSON *status)
{
    const struct share_server *server = state;
    if (!server->clients)
        return;
    cJSON *json = cJSON_AddObjectToObject(status, "share");
    cJSON_AddNumberToObject(json, "clients", server->clients->len);
    cJSON_AddNumberToObject(json, "clients_refused", server->clients_refused);
    cJSON_AddNumberToObject(json, "clients_dropped", server->clients_dropped);
    cJSON_AddNumberToObject(json, "bytes_sent", server->bytes_sent);
    cJSON_AddNumberToObject(json, "commands", server->commands);
    cJSON_AddNumberToObject(json, "commands_ignored", server->commands_ignored);
    cJSON_AddNumberToObject(json, "changes", server->changes);
    cJSON_AddNumberToObject(json, "changes_refused", server->changes_refused);
    cJSON_AddNumberToObject(json, "max_clients", SHARE_MAX_CLIENTS);
    cJSON_AddBoolToObject(json, "tuning", !remote_tuning_obstacle(server));
    cJSON *streams = cJSON_AddArrayToObject(json, "streams");
    for (guint i = 0; i < server->clients->len; i++)
        cJSON_AddItemToArray(streams, describe_service(client_service(server->clients->pdata[i])));
    if (!is_owner)
        return;
    cJSON_AddStringToObject(json, "address", server->listener.address);
    cJSON *peers = cJSON_AddArrayToObject(json, "peers");
    for (guint i = 0; i < server->clients->len; i++)
        cJSON_AddItemToArray(peers, cJSON_CreateString(client_peer(server->clients->pdata[i])));
}

static const struct metric metrics[] = {
    {"share_clients", .help = "Connected rtl_tcp clients."},
    {"share_clients_refused_total", .help = "Clients not allowed, or past the limit."},
    {"share_clients_dropped_total", .help = "Clients cut off as slow or unruly."},
    {"share_sent_bytes_total", .help = "Bytes sent to rtl_tcp clients."},
    {"share_commands_total", .help = "Commands from rtl_tcp clients."},
    {"share_commands_ignored_total", .help = "Commands that were not passed on to the radio."},
    {"share_changes_total", .help = "Changes of settings that commands made."},
    {"share_changes_refused_total", .help = "Values that the radio cannot take."},
    {0},
};

static void add_metrics(void *state, struct prometheus *out)
{
    const struct share_server *server = state;
    if (!server->clients)
        return;
    prometheus_add(out, "share_clients", server->clients->len);
    prometheus_add(out, "share_clients_refused_total", server->clients_refused);
    prometheus_add(out, "share_clients_dropped_total", server->clients_dropped);
    prometheus_add(out, "share_sent_bytes_total", server->bytes_sent);
    prometheus_add(out, "share_commands_total", server->commands);
    prometheus_add(out, "share_commands_ignored_total", server->commands_ignored);
    prometheus_add(out, "share_changes_total", server->changes);
    prometheus_add(out, "share_changes_refused_total", server->changes_refused);
}

const struct feature rtl_tcp_feature = {
    .settings = &share_setting_group,
    .openapi = rtl_tcp_files,
    .check = check,
    .receiver = {sizeof(struct share_server), .open = share_server_open,
                 .close = share_server_close, .describe = describe, .metrics = metrics,
                 .add_metrics = add_metrics},
};
