/* mqtt_follow: adds a remote receiver for each that a site under the filter describes, and shares
 * the quota out among them. None is removed while the daemon runs. Loop thread. */
#pragma once

#include "features/mqtt/mqtt.h"

enum {
    DISCOVERY_MAX_PER_SITE = 8 /* so that one site cannot take all places */
};

struct discovery;

/* These two take any thread. */
bool discovery_check_filter(const char *filter, struct error *err);
/* The id for that source: the levels that the filter's wildcards match, or else its last, and the
 * receiver's own id, joined by points. NULL if it does not match, or gives no valid id. The caller
 * frees it. */
char *discovery_id_for(const char *filter, const char *source);

/* As find_receivers in struct feature. */
cJSON *discovery_find_saved(const struct settings *settings);

/* The caller owns the result. */
struct discovery *discovery_open(struct app *app, struct publisher *publisher);
/* Before the publisher finishes. Destroy once the loop has drained. */
void discovery_close(struct discovery *discovery);
void discovery_destroy(struct discovery *discovery);

struct discovery_status {
    unsigned followed;
    uint64_t refused;     /* descriptions that added no receiver */
    struct error refusal; /* of the last; names its topic */
};

struct discovery_status discovery_get_status(struct discovery *discovery);
