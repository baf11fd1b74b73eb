/* An event, reduced to what tells one emitter from another. Plain data, for any thread. */
#pragma once

#include "features/emitters/inventory.h"
#include "features/events/event.h"
#include "features/events/identify/findings.h"

enum {
    MAX_IDENTITIES = 4,
};

/* Bursts that are closer than this are one transmission. */
#define TRANSMISSION_GAP_S 1.0

/* What a decoder calls the sender. Sensors of one model may differ only in their channel. */
struct identity {
    char model[48], id[40], channel[12]; /* the last two may be empty */
    bool is_number;                      /* the id */
};

struct burst {
    enum emitter_kind kind;
    enum watch_kind source;
    double time_s, duration_s;
    double resolution_s; /* of those two */
    double frequency_hz; /* the carrier where that is known, else `centre_hz` */
    double centre_hz, bandwidth_hz;
    double peak_dbfs, gain_db, snr_db;
    bool is_truncated;
    struct findings findings;
    struct identity identities[MAX_IDENTITIES];
    unsigned identity_count;
};

/* `messages` is an array, or NULL. */
struct burst burst_from_event(const struct event *event, const struct findings *findings,
                              const cJSON *messages);
double burst_end_s(const struct burst *burst);
/* The peak less the gain, which a change of gain leaves as it is. */
double burst_level_db(const struct burst *burst);
/* Whether it is so weak, or so cut off, that its length and timing say little. */
bool burst_is_doubtful(const struct burst *burst);
/* Whether its modulation is known, and it is not doubtful. */
bool burst_is_clean(const struct burst *burst);
/* Does nothing if it is there already, or there is no room. */
void burst_add_identity(struct burst *burst, const struct identity *identity);

bool burst_has_identity(const struct burst *burst, const struct identity *identity);

/* Fails for a message that names no model. */
bool identity_from_message(struct identity *identity, const cJSON *message);
/* For hash tables of struct identity. */
unsigned identity_hash(const void *identity);
int identity_equal(const void *a, const void *b);

/* ---- Comparing findings ---- */

enum likeness {
    LIKENESS_UNKNOWN, /* one of them says too little */
    LIKENESS_SAME,    /* in modulation, where there is no timing to compare */
    LIKENESS_SAME_TIMING,
    LIKENESS_SIMILAR,
    LIKENESS_DIFFERENT,
};

bool findings_are_known(const struct findings *findings);
enum likeness findings_compare(const struct findings *a, const struct findings *b);
