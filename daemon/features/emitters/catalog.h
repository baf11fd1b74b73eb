/* The inventory's insides: its emitters, and the indexes that keep an event's cost the same however
 * many there are. The caller holds the lock. */
#pragma once

#include <pthread.h>

#include "base/queue.h"
#include "features/emitters/emitter.h"

/* Each is bounded, and forgets first what was heard longest ago. */
enum emitter_queue {
    QUEUE_CLICKS,  /* candidates: heard once, and not identified */
    QUEUE_SINGLES, /* heard once */
    QUEUE_REPEATS,
    QUEUE_PASSING,
    QUEUE_LISTED,
    QUEUE_REMOVED, /* kept to tell the store and the hubs */
    EMITTER_QUEUE_COUNT,
};

/* How long a band has been watched at one sensitivity. */
struct coverage {
    struct watch watch; /* its duration is the total */
    double since_s;     /* when the receiver last changed to it */
};

enum {
    MAX_COVERAGES = 256,
    MAX_NEIGHBOURS = 512,
};

struct inventory {
    pthread_mutex_t mutex;
    double learning_s, margin_db;
    unsigned idle_calls;
    double time_s; /* of the latest event or watch */

    GTree *by_revision; /* owns every emitter */
    GTree *by_id;       /* those that are listed */
    GHashTable *by_former_id;
    GHashTable *by_label;    /* profiles */
    GHashTable *by_identity; /* profiles */
    GHashTable *buckets;     /* GQueue of profiles by frequency, the last heard first */
    GQueue queues[EMITTER_QUEUE_COUNT];
    GQueue open; /* transmissions, the last heard last */
    unsigned profile_count;
    uint64_t next_id, next_label, revision;

    GArray *coverages;  /* the last used last */
    GHashTable *crowds; /* how many of each kind have passed by */
    double since_census_s;

    struct queue *notices;
    /* Called with the lock held. May be NULL. */
    void (*on_notice)(void *context);
    void (*on_change)(void *context, bool is_urgent);
    void *notice_context, *change_context;
    uint64_t removals;
    uint64_t forgotten; /* listed emitters, for want of room */
};

/* Holds the lock to the end of the scope. */
#define INVENTORY_LOCK(inventory)                                                                  \
    G_GNUC_UNUSED __attribute__((cleanup(inventory_unlock))) struct inventory *const locked =      \
        inventory_lock(inventory)
struct inventory *inventory_lock(struct inventory *inventory);
void inventory_unlock(struct inventory *const *inventory);

/* Follows merges. NULL if there is none. */
struct emitter *catalog_find(const struct inventory *inventory, uint64_t id);
struct profile *catalog_find_label(const struct inventory *inventory, uint64_t label);
/* The profiles of that kind whose frequency is near enough to be the burst's, the last heard first.
 * Fills at most MAX_NEIGHBOURS. */
unsigned catalog_find_neighbours(const struct inventory *inventory, const struct burst *burst,
                                 struct profile **neighbours);

/* Takes an emitter with its parts, which were read or made elsewhere. */
void catalog_insert(struct inventory *inventory, struct emitter *emitter);
/* Takes the profile, and makes a candidate of it. */
struct emitter *catalog_add_candidate(struct inventory *inventory, struct profile *profile);
/* Gives a candidate its id: that one, or for 0 the next. */
void catalog_list(struct inventory *inventory, struct emitter *emitter, uint64_t id);
/* The emitter and its parts are no longer valid afterwards. */
void catalog_remove(struct inventory *inventory, struct emitter *emitter);
/* The same, but leaves no trace and gives no notice. */
void catalog_drop(struct inventory *inventory, struct emitter *emitter);
/* Forgets what is past the limits, so no pointer to an emitter or a profile survives it. */
void catalog_trim(struct inventory *inventory);

/* Takes it from an emitter that has others. It passes to the caller. */
void catalog_detach_part(struct inventory *inventory, struct profile *part);
/* Moves all of an emitter's parts, and removes it. There must be room for them. */
void catalog_merge(struct inventory *inventory, struct emitter *from, struct emitter *to);
/* Adds a profile's transmissions, identities and labels to another, and frees it, with its emitter
 * if that has no other part. */
void catalog_absorb(struct inventory *inventory, struct profile *from, struct profile *to);
void catalog_discard_open(struct inventory *inventory, struct profile *profile);

/* Around a change of a profile's claims. */
void catalog_release_claims(struct inventory *inventory, const struct profile *profile);
void catalog_register_claims(struct inventory *inventory, struct profile *profile);
/* After it was heard, or its frequency has changed. */
void catalog_refile(struct inventory *inventory, struct profile *profile);
/* After any change that is to be stored. An urgent one is written within seconds. */
void catalog_mark_changed(struct inventory *inventory, struct emitter *emitter, bool is_urgent);
/* Leaves out the alerts of an ignored emitter, and all of a candidate. */
void catalog_notify(struct inventory *inventory, struct emitter *emitter,
                    enum emitter_notice_type type, double time_s);
