/* The `bands` setting, and a meter for each of them that /metrics reads.
 * Loop thread. */
#pragma once

#include "app/feature.h"

/* Set the dispatcher, and call band_metrics_update then and whenever the settings change. */
struct band_metrics {
    struct dispatcher *dispatcher;
    GPtrArray *meters;
};

extern const struct metric band_metric_rows[];

/* [{name, start_hz, stop_hz, receiver?}] with unique names, as a setting's read_list. */
cJSON *band_metrics_read(const cJSON *given, const char *name, struct error *err);

void band_metrics_update(struct band_metrics *bands);
void band_metrics_clear(struct band_metrics *bands);
void band_metrics_add_frame(struct band_metrics *bands, const struct frame *frame);
void band_metrics_report(const struct band_metrics *bands, struct prometheus *out);
