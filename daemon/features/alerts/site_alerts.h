/* On a hub: says when a site's receiver stops, and when it is back. Loop thread. */
#pragma once

#include "features/alerts/outbox.h"

/* Lives in its owner. */
struct site_alerts {
    struct outbox *outbox;
    struct publisher *publisher;
    const struct dispatcher *dispatcher;
    bool has_stopped; /* as last announced, also before a restart */
    double due_s;     /* monotonic */
};

struct site_alerts site_alerts_open(struct outbox *outbox, struct publisher *publisher,
                                    const struct dispatcher *dispatcher);
/* After each change of the receiver's status, and once a second. */
void site_alerts_check(struct site_alerts *alerts);
