/* The viewers of one receiver, whom it keeps told of its config and state. This is the stream
 * feature's state in that receiver. Loop thread. */
#pragma once

#include "app/feature.h"
#include "features/stream/broadcast.h"
#include "features/stream/thumbnail.h"
#include "http/limiter.h"

extern const struct feature stream_feature;

struct viewer_list {
    const struct app *app;
    struct dispatcher *dispatcher;
    struct broadcasts *broadcasts;
    struct thumbnail thumbnail;
    GQueue viewers;
    uint64_t lists_version;                    /* of the bookmarks that the viewers have */
    struct websocket_message *config, *status; /* made when first needed after each change */
};

/* Borrows the JSON, and sends it to the owner's viewers or to the guests'. Returns how many were
 * too far behind to take it. */
size_t viewer_list_offer(struct viewer_list *list, bool is_owner, const cJSON *json);

/* The rest is for feature.c. */

/* Borrows its arguments. `work` is as for broadcasts_create. */
void viewer_list_init(struct viewer_list *list, const struct app *app,
                      struct dispatcher *dispatcher, double *work);
void viewer_list_close(void *state);
void viewer_list_clear(void *state);
void viewer_list_on_change(void *state, unsigned changes);

/* Takes the claim. The result is the owner for the three socket handlers below. */
void *viewer_list_admit(struct viewer_list *list, struct claim *claim);
void viewer_list_on_open(void *owner, struct websocket *socket);
void viewer_list_on_message(void *owner, const char *bytes, size_t size, bool is_text);
void viewer_list_on_close(void *owner);
