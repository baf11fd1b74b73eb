/* The feature's part in one receiver: joins its inventory to the events, the store and the
 * listeners. Loop thread. */
#pragma once

#include "features/emitters/emitters.h"
#include "features/emitters/from_history/from_history.h"
#include "features/emitters/store.h"
#include "features/events/events.h"

struct emitter_settings {
    double learning_s;
};

extern const struct setting_group emitter_setting_group;

struct receiver_emitters {
    const struct app *app;
    struct dispatcher *dispatcher;
    struct event_pipeline *pipeline;
    struct inventory *inventory;
    struct emitter_store *store;
    struct event_labeller labeller;
    struct from_history *from_history;
    double clock_offset_s; /* UTC less the monotonic clock */
    GArray *listeners;
    uv_async_t wake;
};

/* As in struct feature_part. */
bool receiver_emitters_open(void *state, struct app *app, struct dispatcher *dispatcher,
                            struct error *err);
void receiver_emitters_close(void *state);
void receiver_emitters_destroy(void *state);
void receiver_emitters_on_change(void *state, unsigned changes);

extern const struct route emitter_routes[];
