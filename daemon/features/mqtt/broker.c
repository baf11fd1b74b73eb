#include "features/mqtt/broker.h"

#include <errno.h>
#include <glib.h>
#include <mosquitto.h>
#include <stdio.h>
#include <string.h>

enum {
    PLAIN_PORT = 1883,
    TLS_PORT = 8883,
    MAX_PREFIX_BYTES = 1000,
    MAX_PASSWORD_BYTES = 65535,
};

/* The text is never quoted, since it may hold a password. */
static bool read_url(struct mqtt_broker *broker, const char *given, struct error *err)
{
    static const char *const plain[] = {"mqtt", "tcp", NULL};
    static const char *const secure[] = {"mqtts", "ssl", "tls", NULL};
    g_autofree char *text = g_strstrip(g_strdup(given));
    g_autofree char *url = g_strconcat(strstr(text, "://") ? "" : "mqtt://", text, NULL);
    if (strchr(url, '@'))
        return error_set(err, ERROR_INVALID,
                         "mqtt_broker: give the name as mqtt_username, and the password in "
                         "mqtt_password_file");
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_NONE, NULL);
    const char *host = uri ? g_uri_get_host(uri) : NULL;
    broker->has_tls = uri && g_strv_contains(secure, g_uri_get_scheme(uri));
    if (!host || !*host || strpbrk(host, " ,") || g_uri_get_port(uri) == 0 ||
        (!broker->has_tls && !g_strv_contains(plain, g_uri_get_scheme(uri))))
        return error_set(err, ERROR_INVALID,
                         "mqtt_broker: must be mqtt://HOST:PORT, or mqtts://HOST:PORT for TLS");
    if (strlen(g_uri_get_path(uri)) > 1 || g_uri_get_query(uri) || g_uri_get_fragment(uri))
        return error_set(err, ERROR_INVALID,
                         "mqtt_broker: nothing may follow the port; topics are set by mqtt_topic");
    broker->host = g_strdup(host);
    broker->port = g_uri_get_port(uri);
    if (broker->port < 0)
        broker->port = broker->has_tls ? TLS_PORT : PLAIN_PORT;
    return true;
}

static bool read_prefix(struct mqtt_broker *broker, const char *topic, struct error *err)
{
    broker->prefix = topic ? g_strdup(topic) : g_strconcat("spectrumd/", g_get_host_name(), NULL);
    size_t length = strlen(g_strstrip(broker->prefix));
    while (length > 0 && broker->prefix[length - 1] == '/')
        broker->prefix[--length] = '\0';
    broker->status_topic = g_strconcat(broker->prefix, "/status", NULL);
    return (length > 0 && length <= MAX_PREFIX_BYTES && broker->prefix[0] != '$' &&
            mosquitto_pub_topic_check(broker->prefix) == MOSQ_ERR_SUCCESS &&
            mosquitto_validate_utf8(broker->prefix, (int)length) == MOSQ_ERR_SUCCESS) ||
           error_set(err, ERROR_INVALID,
                     "mqtt_topic: must be 1 to %d bytes of text with no + or #, and no $ in front",
                     MAX_PREFIX_BYTES);
}

/* The same after a restart. The broker then ends the old connection at once, and its will cannot
 * come after the new one's "online". Every broker takes 23 letters and digits. */
static char *make_client_id(const char *prefix, const char *instance)
{
    g_autofree char *machine = NULL;
    g_file_get_contents("/etc/machine-id", &machine, NULL, NULL);
    g_autofree char *all =
        g_strjoin("\n", machine ? machine : "", g_get_host_name(), prefix, instance, NULL);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, all, -1);
    return g_strdup_printf("spectrumd%.14s", hash);
}

/* Reads its start into *text, which the caller frees. */
static bool read_file(const char *setting, const char *path, char **text, struct error *err)
{
    *text = g_malloc0(MAX_PASSWORD_BYTES + 1);
    FILE *file = fopen(path, "re");
    bool ok = file && (fread(*text, 1, MAX_PASSWORD_BYTES, file) > 0 || !ferror(file));
    if (!ok)
        error_set(err, ERROR_INVALID, "%s: cannot read %s: %s", setting, path, g_strerror(errno));
    if (file)
        fclose(file);
    return ok;
}

static bool check_pem(const char *setting, const char *path, struct error *err)
{
    g_autofree char *text = NULL;
    return !path || (read_file(setting, path, &text, err) &&
                     (strstr(text, "-----BEGIN ") ||
                      error_set(err, ERROR_INVALID, "%s: %s is not a PEM file", setting, path)));
}

bool mqtt_broker_password(const struct mqtt_broker *broker, char **password, struct error *err)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    *password = NULL;
    if (!broker->password_file)
        return true;
    g_autofree char *text = NULL;
    if (!read_file("mqtt_password_file", broker->password_file, &text, err))
        return false;
    const char *line = text + (g_str_has_prefix(text, byte_order_mark) ? 3 : 0);
    line += strspn(line, "\r\n");
    if (!*line)
        return error_set(err, ERROR_INVALID, "mqtt_password_file: %s is empty",
                         broker->password_file);
    *password = g_strndup(line, strcspn(line, "\r\n"));
    return true;
}

static bool check_credentials(const struct mqtt_broker *broker, struct error *err)
{
    if (broker->password_file && !broker->username)
        return error_set(err, ERROR_INVALID, "mqtt_password_file: needs mqtt_username");
    if (!broker->certificate != !broker->key)
        return error_set(err, ERROR_INVALID, "mqtt_certificate and mqtt_key must be set together");
    if ((broker->ca_file || broker->certificate) && !broker->has_tls)
        return error_set(err, ERROR_INVALID, "%s: needs an mqtt_broker that begins with mqtts://",
                         broker->ca_file ? "mqtt_ca_file" : "mqtt_certificate");
    g_autofree char *password = NULL;
    return mqtt_broker_password(broker, &password, err) &&
           check_pem("mqtt_ca_file", broker->ca_file, err) &&
           check_pem("mqtt_certificate", broker->certificate, err) &&
           check_pem("mqtt_key", broker->key, err);
}

struct mqtt_broker *mqtt_broker_create(const struct mqtt_options *options, struct error *err)
{
    struct mqtt_broker *broker = g_new(struct mqtt_broker, 1);
    *broker = (struct mqtt_broker){.username = g_strdup(options->username),
                                   .password_file = g_strdup(options->password_file),
                                   .ca_file = g_strdup(options->ca_file),
                                   .certificate = g_strdup(options->certificate),
                                   .key = g_strdup(options->key)};
    if (!read_url(broker, options->broker, err) || !read_prefix(broker, options->topic, err) ||
        !check_credentials(broker, err)) {
        mqtt_broker_destroy(broker);
        return NULL;
    }
    broker->client_id = make_client_id(broker->prefix, options->instance);
    return broker;
}

void mqtt_broker_destroy(struct mqtt_broker *broker)
{
    if (!broker)
        return;
    char *strings[] = {broker->host,      broker->prefix,      broker->status_topic,
                       broker->client_id, broker->username,    broker->password_file,
                       broker->ca_file,   broker->certificate, broker->key};
    for (size_t i = 0; i < G_N_ELEMENTS(strings); i++)
        g_free(strings[i]);
    g_free(broker);
}
