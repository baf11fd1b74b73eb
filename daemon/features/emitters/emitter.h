/* One emitter, listed or not yet. Under the inventory's lock. */
#pragma once

#include "features/emitters/grouping/profile.h"
#include "features/emitters/picture.h"

enum {
    EMITTER_MAX_PARTS = 32,
    EMITTER_MAX_FORMER_IDS = 256,
    EMITTER_MAX_NAME = 64, /* characters */
    EMITTER_MAX_NOTE = 500,
};

/* One that is heard for no longer than this may be passing by. */
#define EMITTER_BRIEF_S 600.0

struct emitter {
    uint64_t key;       /* of its row in the store */
    uint64_t id;        /* 0 for a candidate, which is not listed yet */
    uint64_t revision;  /* of its last change */
    GPtrArray *parts;   /* struct profile; empty once it has been removed */
    GArray *former_ids; /* of those that were merged into it */

    char *name, *note;     /* may be NULL */
    double silent_after_s; /* NAN unless the owner has set it */
    bool is_ignored;
    bool is_touched; /* by the owner, so that it is never forgotten */

    bool is_new, is_silent, is_passing;
    bool is_news_held; /* until it has stayed for longer than a passing one would */
    double announced_s;
    double unheard_s;     /* time in which it would have been heard, since it last was */
    double longest_gap_s; /* of such time, fading */
    bool was_heard;       /* since the last watch */
    bool has_notice;      /* that it was seen, which has not been taken yet */
    bool is_stored;

    cJSON *values;           /* may be NULL */
    struct picture *picture; /* may be NULL */
    double picture_due_s;    /* monotonic; when hubs are next sent it unasked */

    GQueue *queue; /* in which it waits to be forgotten; may be NULL */
    GList link;
};

/* Has no part yet. The caller owns the result. */
struct emitter *emitter_new(uint64_t key);
/* Frees its parts too. */
void emitter_free(void *data);

struct profile *emitter_part(const struct emitter *emitter, unsigned index);
/* The part that speaks for it: the commonest that no other has followed. */
struct profile *emitter_main_part(const struct emitter *emitter);
double emitter_count(const struct emitter *emitter);
double emitter_first_seen_s(const struct emitter *emitter);
double emitter_last_seen_s(const struct emitter *emitter);
bool emitter_is_brief(const struct emitter *emitter);
/* Both give NULL if there is none that can be believed. */
const struct identity *emitter_part_identity(const struct profile *part);
const struct identity *emitter_identity(const struct emitter *emitter);
struct activity emitter_activity(const struct emitter *emitter);

/* Copies the plain fields of a message over those in *values, which may be NULL, up to a limit. */
void values_update(cJSON **values, const cJSON *message);
