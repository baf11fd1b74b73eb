/* Gathers metrics in any order, and writes Prometheus's text format. One thread. */
#pragma once

#include <glib.h>

/* Static. The name gets the prefix spectrumd_; one that ends in _total is a counter. */
struct metric {
    const char *name, *help;
};

struct exposition;

/* The caller owns the result, until exposition_finish. */
struct exposition *exposition_create(void);
/* `labels` is name, value, ..., NULL; or NULL. */
void exposition_add(struct exposition *out, const struct metric *metric, const char *const *labels,
                    double value);
/* Frees the exposition. The caller owns the text. */
GBytes *exposition_finish(struct exposition *out);
