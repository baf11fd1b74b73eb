/* The table of every feature's settings, made once. Main thread. */
#pragma once

#include "app/feature.h"
#include "features/list.h"

static inline const struct setting *whole_setting_table(void)
{
    static struct setting *table;
    if (!table)
        table = features_setting_table(feature_list);
    return table;
}
