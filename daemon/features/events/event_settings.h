/* The feature's settings. The rows are in feature.c. */
#pragma once

#include "settings/settings.h"

struct event_settings {
    bool events;
    double event_margin_db, events_quota_mb;
    const cJSON *rules;
};

extern const struct setting_group event_setting_group;
