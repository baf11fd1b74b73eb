/* Gathers metrics in any order, and writes Prometheus's text format. One thread. */
#pragma once

#include <glib.h>

/* Static. The name gets the prefix spectrumd_; one that ends in _total is a counter. */
struct metric {
    const char *name, *help;
};

struct prometheus;

/* The caller owns the result, until exposition_finish. */
struct prometheus *prometheus_create(void);
/* `labels` is name, value, ..., NULL; or NULL. */
void prometheus_add(struct prometheus *out, const struct metric *metric, const char *const *labels,
                    double value);
/* Frees the exposition. The caller owns the text. */
GBytes *prometheus_finish(struct prometheus *out);
