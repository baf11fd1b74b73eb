/* Where the broker is, and how to be let in. Any thread. */
#pragma once

#include "base/error.h"

/* As the settings of the same names, after mqtt_. All but `broker` may be NULL. */
struct mqtt_options {
    const char *broker, *topic, *username, *password_file;
    const char *ca_file, *certificate, *key;
    const char *instance; /* tells this daemon from others on the machine */
};

struct mqtt_broker {
    char *host;
    int port;
    bool has_tls;
    char *prefix;       /* of every topic, without a final slash */
    char *status_topic; /* holds "online" or "offline" */
    char *client_id;
    char *username, *password_file, *ca_file, *certificate, *key; /* each may be NULL */
};

/* Checks that the files can be read, which blocks, and connects to nothing. An error names the
 * setting. The caller owns the result. */
struct mqtt_broker *mqtt_broker_create(const struct mqtt_options *options, struct error *err);
/* Accepts NULL. */
void mqtt_broker_destroy(struct mqtt_broker *broker);

/* Reads the file anew. The caller frees *password, which is NULL if there is no file. */
bool mqtt_broker_password(const struct mqtt_broker *broker, char **password, struct error *err);
