/* Gathers metrics in any order, and writes Prometheus's text format. One thread. */
#pragma once

#include <glib.h>

/* A row of a static table, which a NULL name ends. The reference of metrics follows from the rows.
 */
struct metric {
    const char *name; /* gets the prefix spectrumd_; a counter ends in _total */
    const char *help;
    const char *labels[2]; /* besides `receiver` */
};

struct prometheus;

/* The caller owns the result, until prometheus_finish. */
struct prometheus *prometheus_create(void);
/* Frees it. The caller owns the text. */
GBytes *prometheus_finish(struct prometheus *out);

/* The names that follow are rows of this table, and about this receiver, which may be NULL. */
void prometheus_select(struct prometheus *out, const struct metric *table, const char *receiver);
void prometheus_add(struct prometheus *out, const char *name, double value);
/* With the values of the row's labels. */
void prometheus_add_labelled(struct prometheus *out, const char *name, double value,
                             const char *first, const char *second);
