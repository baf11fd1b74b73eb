/* What a feature plugs into the server. Each folder of features/ defines one `NAME_feature`, and
 * any field of it may be left out. Loop thread. */
#pragma once

#include "app/command.h"
#include "app/prometheus.h"
#include "app/route.h"

/* The feature's part in the daemon as a whole, or in each receiver. The server allocates its
 * `state`, zeroed, and passes that to each function. */
struct feature_part {
    size_t state_bytes;

    /* Once the OpenCL device is open, and before the first sample. May block. `dispatcher` is NULL
     * for the daemon's part, which opens first. A remote receiver may open while the loop runs.
     * Close and destroy follow even after a failure. */
    bool (*open)(void *state, struct app *app, struct dispatcher *dispatcher, struct error *err);
    /* Once the connections and sources are closed. Puts on disk what must not be lost, and closes
     * the loop's handles. May block briefly. */
    void (*close)(void *state);
    /* Once the loop has drained. The receivers are still there. */
    void (*destroy)(void *state);

    /* For a receiver's part: as in struct subscriber (app/dispatcher.h), on the main FFT
     * stream. A patch or a reload brings CHANGE_SETTINGS; the first values are read in `open`. */
    void (*on_frame)(void *state, struct frame *frame);
    void (*on_change)(void *state, unsigned changes);

    /* Adds to the reply of GET status, or to the receiver's object in it. */
    void (*describe)(void *state, bool is_owner, cJSON *status);
    /* add_metrics gives values for the rows of `metrics`. A receiver's get its label. */
    const struct metric *metrics;
    void (*add_metrics)(void *state, struct prometheus *out);
    /* For the watchdog: the longest that one of its compute threads has gone without a step. */
    double (*stuck_s)(void *state);
};

struct feature {
    const struct setting_group *settings;
    const struct route *routes;          /* ended by a NULL method */
    const struct embedded_file *openapi; /* merged into the API's description */
    const struct command *command;
    struct feature_part daemon, receiver;

    /* Whatever can be refused without a radio, a port or a change on disk. */
    bool (*check)(const struct settings *settings, struct error *err);
    /* Before the start: the receivers that it has found earlier, as settings_add_found takes them,
     * or NULL. May block. */
    cJSON *(*find_receivers)(const struct settings *settings);
    /* How many long-lived connections its limits allow, for the server to make room for. */
    unsigned (*max_connections)(const struct settings *settings);
    /* Adds what this client may do to the reply of GET access. */
    void (*describe_access)(const struct request_context *ctx, cJSON *access);
};

/* The state of an open feature's part in a receiver or, for a NULL dispatcher, in the daemon. */
void *feature_state(const struct app *app, const struct feature *feature,
                    const struct dispatcher *dispatcher);

/* The rest is for the server. Each calls that function of every part. */

bool features_open(struct app *app, struct error *err);
void features_close(const struct app *app);
/* For a receiver that is added later, and for one of those that has failed to open. */
bool features_open_receiver(struct app *app, struct dispatcher *dispatcher, struct error *err);
void features_close_receiver(const struct app *app, const struct dispatcher *dispatcher);
void features_destroy(struct app *app);
/* These two take only the parts in that receiver or, for NULL, in the daemon. */
void features_describe(const struct app *app, const struct dispatcher *dispatcher, bool is_owner,
                       cJSON *status);
void features_add_metrics(const struct app *app, const struct dispatcher *dispatcher,
                          struct prometheus *out);
double features_stuck_s(const struct app *app); /* the longest */

/* The table of all settings, as setting_table_create gives it. Any thread. */
struct setting *features_setting_table(const struct feature *const *features);
