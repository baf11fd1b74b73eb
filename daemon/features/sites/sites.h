/* Sites and hubs. A site publishes a receiver under TOPIC/RECEIVER/v1/, and a hub follows it as a
 * remote receiver. docs/sites.md lists the topics. Loop thread. */
#pragma once

#include "app/feature.h"

#define SITES_VERSION_LEVEL "v1"

struct sites_settings {
    bool mqtt_spectrum;
    double mqtt_rate_kbps;
    const char *site_name, *site_position, *site_url;
    const char *mqtt_follow;
    uint32_t mqtt_follow_max;
    double mqtt_follow_quota_mb;
};

extern const struct setting_group sites_setting_group;
extern const struct feature sites_feature;

/* The feature's state in a receiver. At most one of the two is set. */
struct sites_receiver {
    struct site *site;
    struct follower *follower;
};
