/* The `bands` setting, and a meter for each of them that /metrics reads. This is the feature's part
 * in one receiver. Loop thread. */
#pragma once

#include "app/feature.h"

struct band_metrics {
    struct dispatcher *dispatcher;
    GPtrArray *meters;
};

extern const struct metric band_metric_rows[];

/* [{name, start_hz, stop_hz, receiver?}] with unique names, as a setting's read_list. */
cJSON *band_metrics_read(const cJSON *given, const char *name, struct error *err);

/* As in struct feature_part. */
bool band_metrics_open(void *state, struct app *app, struct dispatcher *dispatcher,
                       struct error *err);
void band_metrics_destroy(void *state);
void band_metrics_on_frame(void *state, struct frame *frame);
void band_metrics_on_change(void *state, unsigned changes);
void band_metrics_add(void *state, struct prometheus *out);
