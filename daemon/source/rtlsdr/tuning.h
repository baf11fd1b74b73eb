/* Brings an open dongle's registers in line with a config. For the control thread. */
#pragma once

#include <rtl-sdr.h>

#include "source/source.h"

/* What has been sent since the dongle was opened; start with zeros. */
struct rtlsdr_tuning {
    bool is_set;
    struct source_config config;
    bool has_wide_filter;
};

/* Sends only what differs. After a failure the dongle must be closed. */
bool rtlsdr_tuning_apply(rtlsdr_dev_t *device, struct rtlsdr_tuning *tuning,
                         const struct source_config *config, struct error *err);
