/* Publishes one receiver: its description, and its frames, merged in time to fit the rate. Loop
 * thread. */
#pragma once

#include "features/mqtt/mqtt.h"
#include "features/sites/protocol.h"
#include "features/sites/sites.h"

/* Of mqtt_rate_kbps. The second is the most for the plain topics, such as `event`. */
#define SITE_SPECTRUM_SHARE 0.56
#define SITE_QUEUED_SHARE 0.25

struct site {
    /* These four never change. */
    struct publisher *publisher;
    struct dispatcher *dispatcher;
    char *topic;       /* TOPIC/RECEIVER/v1 */
    double bits_per_s; /* for all that it publishes, with the network's overhead */
    /* What the spectrum and the last second's plain topics leave for records. Any thread. */
    _Atomic double spare_bits_per_s;

    double queued_s; /* the publisher's, at the last tick */
    struct subscriber subscriber;
    struct site_description description;
    struct frame *held; /* merged since the last was sent; or NULL */
    struct remote_layout held_layout;
    double held_since_s, held_until_s; /* monotonic, and UTC */
    double due_s;                      /* monotonic; when the rate allows the next */
    uint32_t sequence;
    uint64_t frames_sent, frames_dropped, bytes_sent;
};

/* Reads "52.37, 4.90". NULL gives an unknown position. */
bool site_read_position(const char *text, struct site_position *position, struct error *err);
/* What a message costs on the uplink, with the headers of MQTT, TLS, TCP and IP. */
double site_message_bits(const char *topic, size_t payload_bytes);

/* The settings have been checked. The caller owns the result. */
struct site *site_create(struct publisher *publisher, struct dispatcher *dispatcher,
                         const struct sites_settings *settings);
/* Before the publisher finishes. */
void site_close(struct site *site);
void site_destroy(struct site *site);
