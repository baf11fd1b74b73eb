/* Follows one receiver of a site, and feeds a remote receiver with its state and frames. Loop
 * thread. */
#pragma once

#include "features/sites/clock_offset.h"
#include "features/sites/inbox.h"
#include "features/sites/protocol.h"

/* Refills at a steady rate, and may go into debt once. */
struct allowance {
    double left, at_s;
};

struct follower {
    /* These four never change. */
    struct app *app;
    struct publisher *publisher;
    struct dispatcher *dispatcher;
    char *topic; /* TOPIC/RECEIVER/v1 */

    struct clock_offset clock;
    bool has_description;
    struct site_description description;
    double last_frame_s; /* UTC of its arrival; NAN before the first */
    uint64_t frames_lost, messages_refused;
    struct error refusal; /* why the last was refused, until a frame is taken */

    char *source;
    struct inbox *presence, *descriptions, *frames;
    uv_timer_t timer;
    struct remote_state state;
    bool is_offline;      /* as the broker says */
    double fresh_until_s; /* monotonic, as are the next two */
    double quiet_since_s, saved_s;
    bool is_unsaved, has_sequence;
    uint32_t next_sequence;
    struct allowance bins, changes;
};

/* Splits mqtt:TOPIC/RECEIVER. The caller frees *topic; *receiver points into the source. */
bool follower_split_source(const char *source, char **topic, const char **receiver,
                           struct error *err);

/* The receiver's source has been checked. The caller owns the result. */
struct follower *follower_create(struct app *app, struct publisher *publisher,
                                 struct dispatcher *dispatcher);
/* Before the publisher finishes. Destroy once the loop has drained. */
void follower_close(struct follower *follower);
void follower_destroy(struct follower *follower);
