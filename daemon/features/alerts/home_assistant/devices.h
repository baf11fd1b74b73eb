/* The retained messages that make a device in Home Assistant, as tables of payloads by topic. The
 * caller owns each. Any thread. */
#pragma once

#include <cJSON.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define DISCOVERY_PREFIX "homeassistant"

/* Where one receiver publishes. */
struct device_names {
    const char *receiver;
    const char *status_topic; /* the daemon's */
    char *base_topic;         /* PREFIX/RECEIVER */
    char *node;               /* the same, in the letters that discovery allows */
};

/* Borrows the texts. */
struct device_names device_names_create(const char *prefix, const char *status_topic,
                                        const char *receiver);
void device_names_clear(struct device_names *names);
/* The caller frees the result. */
char *device_state_topic(const struct device_names *names, uint64_t emitter);
/* The emitter that one of this receiver's config topics belongs to, or 0. */
uint64_t device_emitter_of(const char *config_topic);

GHashTable *device_messages_create(void);
GHashTable *device_of_receiver(const struct device_names *names);
/* `emitter` has a name, and is in full and private. Without `has_messages` its identity is left
 * out, and so is each field that is not known as a reading. */
GHashTable *device_of_emitter(const struct device_names *names, const cJSON *emitter,
                              bool has_messages);
