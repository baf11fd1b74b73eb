/* Everyone who listens: admits them within the limits, and brings each its sound. Loop thread. */
#pragma once

#include "app/route.h"
#include "features/audio/audio_queue.h"

struct listener_list;
struct listener;

/* How sound reaches a listener. */
struct outlet {
    /* Returns false if the client is too far behind to take it. */
    bool (*deliver)(struct listener *listener, const struct audio_block *audio_block);
    /* No more sound will come. May call listener_leave. */
    void (*end)(struct listener *listener, const struct error *why);
    /* Once a second, and when the receiver changes. May be NULL. */
    void (*refresh)(struct listener *listener);
};

/* Lives in its owner, who fills in the first two fields. */
struct listener {
    const struct outlet *outlet;
    struct tuning tuning;
    struct dispatcher *dispatcher;
    struct room *room;
    struct auth_client client;
    struct audio_queue *audio_queue; /* NULL before its start and after its end */
    GList link;
};

struct listener_list_counts {
    unsigned listeners;
    uint64_t blocks_dropped;  /* of sound, that a listener did not get */
    uint64_t samples_dropped; /* of IQ, that nobody heard */
};

/* The caller owns the result: close it, and destroy it once the loop has drained. */
struct listener_list *listener_list_create(struct app *app);
void listener_list_close(struct listener_list *listener_list);
void listener_list_destroy(struct listener_list *listener_list);

const struct settings *listener_list_settings(const struct listener_list *listener_list);
/* `index` is the receiver's in the settings. */
struct listener_list_counts listener_list_get_counts(const struct listener_list *listener_list,
                                                     size_t index);
/* The longest that any receiver's studio has gone without a step. */
double listener_list_stuck_s(const struct listener_list *listener_list);
/* Ends everyone's sound. */
void listener_list_dismiss(struct listener_list *listener_list, const char *reason);

/* Whether the call's receiver has sound, and there is room for its client. */
bool listener_list_check(const struct request_context *ctx, struct error *err);
/* Reads the query of a call, and checks that there is room for its mode. `format` is an index into
 * `formats`, and may be NULL with them. */
bool listener_list_read_query(const struct request_context *ctx, struct tuning *tuning,
                              const char *const *formats, int *format, struct error *err);

/* After hall_check: holds a place until listener_leave. */
void listener_join(struct listener *listener, const struct request_context *ctx);
/* Takes the encoder, which may be NULL. */
bool listener_start(struct listener *listener, struct ogg_opus *opus, struct error *err);
/* Fails if there is no room for the new mode. */
bool listener_retune(struct listener *listener, const struct tuning *tuning, struct error *err);
void listener_leave(struct listener *listener);
