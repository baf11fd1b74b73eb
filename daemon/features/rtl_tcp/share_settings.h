/* A receiver's settings for sharing its samples. */
#pragma once

#include "settings/settings.h"

struct share_settings {
    const char *share; /* where to listen; NULL for nowhere */
    struct string_list share_allowed;
    bool share_tuning;
};

extern const struct setting_group share_setting_group;

static inline const struct share_settings *
share_settings_of(const struct receiver_settings *receiver)
{
    return receiver_settings_of(receiver, &share_setting_group);
}
