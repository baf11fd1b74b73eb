/* What is known of one kind of transmission. An emitter has one profile, or after a merge or a
 * change of identity several, which the API calls its parts. Under the inventory's lock. */
#pragma once

#include <glib.h>

#include "features/emitters/grouping/activity.h"
#include "features/emitters/grouping/burst.h"
#include "features/emitters/grouping/rhythm.h"

enum {
    PROFILE_MAX_RECENT = RHYTHM_MAX_TIMES,
    PROFILE_MAX_ALIASES = 64,
    PROFILE_MAX_REDIRECTS = 64,
};

/* A running mean that follows drift, and that an outlier moves little. */
struct estimate {
    double mean, scatter; /* the mean distance from it */
    double count;
};

/* An identity that decoders gave to its transmissions. */
struct claim_record {
    struct identity identity;
    double score; /* rises by one with each, and fades with each that lacks it */
};

/* One of its latest transmissions, which may yet turn out to be another emitter's. */
struct recent {
    double time_s, frequency_hz;
    float span_s, first_burst_s, level_db;
    bool is_clean, is_decoded;
    bool is_stray;      /* it came outside the profile's rhythm */
    bool is_unexpected; /* its band had been learned by then */
};

enum redirect_field {
    REDIRECT_TIME, /* of a transmission that was moved; the others are the owner's splits */
    REDIRECT_FREQUENCY,
    REDIRECT_DURATION,
    REDIRECT_LEVEL,
};

/* Events with this profile's label, whose field is from `low` to below `high`, are another's. */
struct redirect {
    enum redirect_field field;
    double low, high;
    uint64_t label;
};

/* Bursts that have not yet been learned from, since more may follow. */
struct open_transmission {
    struct profile *profile;
    struct burst best; /* the clearest, with the identities of all */
    struct burst last;
    double start_s, end_s, first_burst_s, longest_burst_s;
    unsigned burst_count;
    cJSON *values; /* may be NULL */
    GList link;
};

struct profile {
    /* Events keep a label for good, and find their emitter through it. */
    uint64_t label;
    GArray *aliases;   /* the labels of profiles that it has absorbed */
    GArray *redirects; /* oldest first */
    struct emitter *emitter;
    bool is_successor;   /* it joined its emitter as the same device under a new identity */
    uint64_t former_id;  /* of the emitter that it was, before a merge */
    unsigned shared_run; /* its latest transmissions that were decoded as another's too */
    bool is_pinned;      /* the owner put it where it is */

    enum emitter_kind kind;
    enum watch_kind source;
    struct estimate frequency_hz, bandwidth_hz, snr_db;
    struct estimate first_burst, longest_burst, span; /* logarithms of seconds */
    struct estimate level_db;                         /* less the gain */
    double gain_db, margin_db;                        /* at the last sighting */
    double tuned_hz; /* the middle of the band that a continuous one was last heard in, or 0 */
    struct findings findings;
    double findings_votes;
    struct claim_record claims[MAX_IDENTITIES]; /* the highest score first */
    unsigned claim_count;

    double count, burst_count, first_seen_s, last_seen_s, last_end_s;
    double shadowed_count; /* of a candidate's transmissions, those that met a listed neighbour's */
    double resolution_s;
    /* An older log is being read, and has not yet given what lies between these. */
    double backfill_from_s, backfill_to_s;
    struct activity activity;
    struct rhythm rhythm;
    GArray *recent;                     /* oldest first */
    double failed_reviews, next_review; /* the count at which it is due */

    struct open_transmission *open; /* may be NULL */
    GQueue *bucket;                 /* of the index by frequency */
    uint64_t bucket_key;
    GList link;
};

void estimate_add(struct estimate *estimate, double value, double least_scatter);
/* The standard deviation, which is `prior` until there are values to tell. */
double estimate_sigma(const struct estimate *estimate, double prior, double least);

/* The caller owns each result. */
struct profile *profile_new(uint64_t label);
/* Has what one burst tells, but no transmission yet. */
struct profile *profile_from_burst(uint64_t label, const struct burst *burst);
/* Has the same findings and typical values, but no transmission, identity or rhythm. */
struct profile *profile_new_like(uint64_t label, const struct profile *model);
void profile_free(struct profile *profile);

struct recent *profile_recent(const struct profile *profile, unsigned index);
struct slot profile_place(const struct profile *profile, double time_s, double duration_s);
/* Whether its transmissions all have about one length. */
bool profile_has_fixed_length(const struct profile *profile);
/* The standard deviation to allow for a new transmission's frequency. */
double profile_frequency_tolerance_hz(const struct profile *profile, const struct burst *burst);
/* A burst like its typical one, at that time. */
struct burst profile_typical_burst(const struct profile *profile, double time_s);
/* NULL if it has no such claim. */
const struct claim_record *profile_find_claim(const struct profile *profile,
                                              const struct identity *identity);

void profile_learn_level(struct profile *profile, const struct burst *burst);
/* Learns all but the identities. One that is not counted continues the one before. */
void profile_learn(struct profile *profile, const struct open_transmission *transmission,
                   bool is_counted, bool is_unexpected);
void profile_learn_identities(struct profile *profile, const struct burst *burst);

/* Moves the recent transmissions whose bits are set, with their events. */
void profile_move_recent(struct profile *from, struct profile *to, uint32_t chosen);
/* Gives an empty profile the chosen recent transmissions, and a like share of the older ones. */
void profile_divide(struct profile *from, struct profile *to, uint32_t chosen);
/* Adds all of another's transmissions, identities and labels. */
void profile_absorb(struct profile *profile, const struct profile *other);
/* Takes the typical frequency, level and length from the recent transmissions alone. */
void profile_relearn(struct profile *profile);
/* Makes room by dropping the oldest that is not the owner's. Fails if all are. */
bool profile_add_redirect(struct profile *profile, struct redirect redirect);
/* Has the events from `start_s` to `end_s` resolve to another profile. */
void profile_redirect_time(struct profile *from, const struct profile *to, double start_s,
                           double end_s);
