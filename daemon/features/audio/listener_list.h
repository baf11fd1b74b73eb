/* Everyone who listens: admits them within the limits, and brings each its sound. Loop thread. */
#pragma once

#include "app/route.h"
#include "features/audio/audio_queue.h"

struct hall;
struct listener;

/* How sound reaches a listener. */
struct outlet {
    /* Returns false if the client is too far behind to take it. */
    bool (*deliver)(struct listener *listener, const struct parcel *parcel);
    /* No more sound will come. May call listener_leave. */
    void (*end)(struct listener *listener, const struct error *why);
    /* Once a second, and when the receiver changes. May be NULL. */
    void (*refresh)(struct listener *listener);
};

/* Lives in its owner, who fills in the first two fields. */
struct listener {
    const struct outlet *outlet;
    struct tuning tuning;
    struct hub *hub;
    struct room *room;
    struct guard_client client;
    struct tap *tap; /* NULL before its start and after its end */
    GList link;
};

struct hall_counts {
    unsigned listeners;
    uint64_t blocks_dropped;  /* of sound, that a listener did not get */
    uint64_t samples_dropped; /* of IQ, that nobody heard */
};

/* The caller owns the result: close it, and destroy it once the loop has drained. */
struct hall *hall_create(struct services *services);
void hall_close(struct hall *hall);
void hall_destroy(struct hall *hall);

const struct settings *hall_settings(const struct hall *hall);
/* `index` is the receiver's in the settings. */
struct hall_counts hall_get_counts(const struct hall *hall, size_t index);
/* The longest that any receiver's studio has gone without a step. */
double hall_stuck_s(const struct hall *hall);
/* Ends everyone's sound. */
void hall_dismiss(struct hall *hall, const char *reason);

/* Whether the call's receiver has sound, and there is room for its client. */
bool hall_check(const struct call *call, struct error *err);
/* Reads the query of a call, and checks that there is room for its mode. `format` is an index into
 * `formats`, and may be NULL with them. */
bool hall_read_query(const struct call *call, struct tuning *tuning, const char *const *formats,
                     int *format, struct error *err);

/* After hall_check: holds a place until listener_leave. */
void listener_join(struct listener *listener, const struct call *call);
/* Takes the encoder, which may be NULL. */
bool listener_start(struct listener *listener, struct ogg_opus *opus, struct error *err);
/* Fails if there is no room for the new mode. */
bool listener_retune(struct listener *listener, const struct tuning *tuning, struct error *err);
void listener_leave(struct listener *listener);
