/* A part of the server that lives in a later layer and plugs in here: it brings its own routes,
 * status and metrics. Loop thread. Every function may be NULL. */
#pragma once

#include "app/prometheus.h"
#include "app/route.h"

struct feature {
    const struct route *routes;              /* ended by a NULL method; may be NULL */
    const struct embedded_file *description; /* a merge patch for openapi.json */

    /* Whatever can be refused without a radio, a port or a change on disk. */
    bool (*check)(const struct settings *settings, struct error *err);
    /* Once the OpenCL device is open, and before the first sample. May block. *self is what the
     * others and call->feature get; if it is set, close and destroy follow even after a failure. */
    bool (*open)(struct app *app, void **self, struct error *err);
    /* Once the connections and sources are closed. Puts on disk what must not be lost, and closes
     * the loop's handles. May block briefly. */
    void (*close)(void *self);
    /* Once the loop has drained. The receivers are still there. */
    void (*destroy)(void *self);

    /* Adds to the reply of GET status, in which each receiver already has its object. */
    void (*describe)(void *self, bool is_owner, cJSON *status);
    void (*add_metrics)(void *self, struct prometheus *out);
    /* For the watchdog: the longest that one of its compute threads has gone without a step. */
    double (*stuck_s)(void *self);
    /* A reload has changed who may read: ends the streams that were admitted before. */
    void (*dismiss)(void *self, const char *reason);
};

struct feature_instance {
    const struct feature *feature; /* NULL ends a list */
    void *self;
};

/* Each calls that function of every feature. `features` ends with NULL. */
bool features_check(const struct feature *const *features, const struct settings *settings,
                    struct error *err);
bool features_open(const struct feature *const *features, struct app *app, struct error *err);
void features_close(const struct app *app);
void features_destroy(struct app *app);
void features_describe(const struct app *app, bool is_owner, cJSON *status);
void features_add_metrics(const struct app *app, struct prometheus *out);
double features_stuck_s(const struct app *app); /* the longest */
void features_dismiss(const struct app *app, const char *reason);

/* For `describe`: a receiver's object in the status. */
cJSON *feature_receiver_status(cJSON *status, const char *id);
