#include "features/rtl_tcp/feature.h"

#include "base/ip_address.h"
#include "features/rtl_tcp/server.h"

extern const struct embedded_file rtl_tcp_files[];

/* A number in the status, and the same as a metric. */
struct figure {
    const char *key;
    struct metric metric;
    size_t offset; /* of a uint64_t in outlet_status */
};

#define AT(field) offsetof(struct outlet_status, field)

/* clang-format off */
static const struct figure figures[] = {
    {"clients", {"share_clients", "Connected rtl_tcp clients."}, AT(clients)},
    {"clients_refused", {"share_clients_refused_total", "Clients not allowed, or past the limit."},
     AT(clients_refused)},
    {"clients_dropped", {"share_clients_dropped_total", "Clients cut off as slow or unruly."},
     AT(clients_dropped)},
    {"bytes_sent", {"share_sent_bytes_total", "Bytes sent to rtl_tcp clients."}, AT(bytes_sent)},
    {"commands", {"share_commands_total", "Commands from rtl_tcp clients."}, AT(remote_tuning.commands)},
    {"commands_ignored", {"share_commands_ignored_total", "Commands that were not acted on."},
     AT(remote_tuning.commands_ignored)},
    {"changes", {"share_changes_total", "Changes of settings that commands made."},
     AT(remote_tuning.changes)},
    {"changes_refused", {"share_changes_refused_total", "Values that the radio cannot take."},
     AT(remote_tuning.changes_refused)},
};
/* clang-format on */

static double value_of(const struct figure *figure, const struct outlet_status *status)
{
    return (double)G_STRUCT_MEMBER(const uint64_t, status, figure->offset);
}

static bool is_loopback(const char *listen)
{
    g_autoptr(GInetAddress) address = ip_address_parse(listen);
    return g_str_has_prefix(listen, "localhost:") ||
           (address && g_inet_address_get_is_loopback(address));
}

static bool is_taken(const struct settings *settings, size_t index)
{
    const char *listen = settings->receivers[index].share.listen;
    bool is_same = g_str_equal(listen, settings->listen);
    for (size_t i = 0; i < index; i++)
        is_same |= g_strcmp0(listen, settings->receivers[i].share.listen) == 0;
    return is_same && !g_str_has_suffix(listen, ":0");
}

static bool check(const struct settings *settings, struct error *err)
{
    for (size_t i = 0; i < settings->receiver_count; i++) {
        const char *id = settings->receivers[i].id;
        const struct share_settings *share = &settings->receivers[i].share;
        if (share->listen && !is_loopback(share->listen) && share->allowed.count == 0)
            return error_set(err, ERROR_INVALID,
                             "receivers.%s.share: rtl_tcp has no token, so %s needs share_allowed "
                             "(--share-allowed), such as 192.168.1.0/24",
                             id, share->listen);
        if (share->listen && is_taken(settings, i))
            return error_set(err, ERROR_INVALID,
                             "receivers.%s.share: %s is used twice; each outlet needs its own port",
                             id, share->listen);
    }
    return true;
}

static bool open_outlets(struct app *app, void **self, struct error *err)
{
    GPtrArray *outlets = *self = g_ptr_array_new();
    const struct settings *settings = receiver_list_settings(app->receivers);
    for (size_t i = 0; i < settings->receiver_count; i++) {
        if (!settings->receivers[i].share.listen)
            continue;
        struct outlet *outlet = outlet_open(app, i, err);
        if (!outlet)
            return false;
        g_ptr_array_add(outlets, outlet);
    }
    return true;
}

static void close_outlets(void *self)
{
    GPtrArray *outlets = self;
    for (guint i = 0; i < outlets->len; i++)
        outlet_close(outlets->pdata[i]);
}

static void destroy_outlets(void *self)
{
    GPtrArray *outlets = self;
    for (guint i = 0; i < outlets->len; i++)
        outlet_destroy(outlets->pdata[i]);
    g_ptr_array_unref(outlets);
}

static void describe_outlet(const struct outlet_status *status, bool is_owner, cJSON *json)
{
    for (size_t i = 0; i < G_N_ELEMENTS(figures); i++)
        cJSON_AddNumberToObject(json, figures[i].key, value_of(&figures[i], status));
    cJSON_AddNumberToObject(json, "max_clients", OUTLET_MAX_CLIENTS);
    cJSON_AddBoolToObject(json, "tuning", status->obeys_tuning);
    if (!is_owner)
        return;
    cJSON_AddStringToObject(json, "address", status->address);
    cJSON_AddItemToObject(json, "peers",
                          cJSON_CreateStringArray(status->peers, (int)status->clients));
}

static void describe(void *self, bool is_owner, cJSON *json)
{
    GPtrArray *outlets = self;
    for (guint i = 0; i < outlets->len; i++) {
        struct outlet_status status = outlet_get_status(outlets->pdata[i]);
        describe_outlet(&status, is_owner,
                        cJSON_AddObjectToObject(feature_receiver_status(json, status.id), "share"));
    }
}

static void add_metrics(void *self, struct prometheus *out)
{
    GPtrArray *outlets = self;
    for (guint i = 0; i < outlets->len; i++) {
        struct outlet_status status = outlet_get_status(outlets->pdata[i]);
        const char *const labels[] = {"receiver", status.id, NULL};
        for (size_t j = 0; j < G_N_ELEMENTS(figures); j++)
            prometheus_add(out, &figures[j].metric, labels, value_of(&figures[j], &status));
    }
}

const struct feature rtl_tcp_feature = {
    .description = rtl_tcp_files,
    .check = check,
    .open = open_outlets,
    .close = close_outlets,
    .destroy = destroy_outlets,
    .describe = describe,
    .add_metrics = add_metrics,
};
