/* Writes a config to an open dongle. For the supervisor thread. */
#pragma once

#include <rtl-sdr.h>

#include "source/source.h"

/* Sends only what differs from `sent`, which is NULL on a newly opened dongle. After a failure the
 * dongle must be closed. An R82xx lands up to about 1 kHz from the frequency, and librtlsdr does
 * not report that. */
bool rtlsdr_tuning_apply(rtlsdr_dev_t *device, const struct source_config *sent,
                         const struct source_config *config, struct error *err);
