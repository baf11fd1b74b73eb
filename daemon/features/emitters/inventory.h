/* One receiver's list of emitters, held in memory. Any thread: each call takes one lock, briefly,
 * and none touches the disk. Times are those of the events. JSON has the shapes of openapi.json,
 * and the caller owns it. */
#pragma once

#include <cJSON.h>
#include <glib.h>
#include <stdint.h>

#include "base/bins.h"

enum {
    /* Past this the least used emitters go, but none that the owner has changed. */
    INVENTORY_MAX_EMITTERS = 10000,
    /* The most text that one item of inventory_next_change prints as. */
    INVENTORY_MAX_CHANGE_BYTES = 262144,
};

enum emitter_kind {
    EMITTER_BURST,
    EMITTER_CONTINUOUS,
    EMITTER_WIDEBAND,
};

enum emitter_notice_type {
    /* Alerts. None comes for an ignored emitter, and NEW not while its band is being learned. */
    EMITTER_NEW,
    EMITTER_SILENT,
    EMITTER_BACK,
    /* A listed emitter has sent, or has been sighted. Several may come as one. */
    EMITTER_SEEN,
    /* The owner has changed it, or it has been listed without being announced. */
    EMITTER_CHANGED,
    /* It was merged into another, deleted or forgotten. */
    EMITTER_REMOVED,
};

struct emitter_notice {
    enum emitter_notice_type type;
    uint64_t id;
    double time_s;
    bool is_named; /* for REMOVED, whether it was */
};

/* What the JSON of an emitter holds beside the fields that are always there. */
enum emitter_view {
    EMITTER_PRIVATE = 1, /* `identity` and `values`, which are otherwise null */
    EMITTER_DETAIL = 2,  /* the fields of EmitterDetail */
};

struct inventory_filter {
    struct frequency_range band; /* an emitter must overlap this; a side may be NAN */
    double from_s, to_s;         /* and so must its first to its last sighting; may be NAN */
    bool is_named;               /* only those with a name */
    bool has_passing;            /* also those that came once and went, such as passing cars */
};

struct inventory;

/* Starts empty. The caller owns the result. */
struct inventory *inventory_create(double learning_s);
/* Accepts NULL. */
void inventory_destroy(struct inventory *inventory);

/* Everything but the passing ones. */
struct inventory_filter inventory_filter_all(void);
/* An array, by id. With thousands of emitters this takes too long for the loop. */
cJSON *inventory_list(struct inventory *inventory, const struct inventory_filter *filter,
                      unsigned view);
/* The same as text: {"emitters": [...], "passing": N}. The caller frees the result. */
GString *inventory_print(struct inventory *inventory, const struct inventory_filter *filter,
                         unsigned view);
/* NULL if there is none. The id of one that was merged gives the emitter that it went into. */
cJSON *inventory_get(struct inventory *inventory, uint64_t id, unsigned view);

/* ---- Signals that are found in spectra, and give no events ---- */

/* For a continuous signal, any stretch in which it was on: those that touch are one spell. For the
 * other kinds, one whole episode. */
struct emitter_sighting {
    enum emitter_kind kind;
    double time_s, duration_s;
    double frequency_hz, bandwidth_hz;
    double level_dbfs;   /* of its strongest bin */
    double gain_db;      /* NAN if unknown */
    double snr_db;       /* over the floor there; NAN if unknown */
    double resolution_s; /* gaps and periods are known no finer than this */
    double bin_hz;
    /* It raises no alert, and adds nothing between its emitter's first and last sighting, so that
     * the same data can be read twice. */
    bool is_from_history;
    bool is_unread;   /* surely, so it counts even there: a later log has filled a gap */
    bool follows_gap; /* it was on when the rows began again, which begins no spell */
};

/* A continuous signal is listed at once, and any other at its third episode. */
void inventory_add_sighting(struct inventory *inventory, const struct emitter_sighting *sighting);
/* Whether a continuous emitter fills that band, and has not been sighted up to that time. */
bool inventory_awaits_steady(struct inventory *inventory, struct frequency_range band,
                             double time_s);

enum watch_kind {
    WATCH_EVENTS,  /* by the detector */
    WATCH_SPECTRA, /* by whoever gives sightings */
};

/* A band that has been watched for a little longer, without a break, and of which every event or
 * sighting so far has been handed over. Only such time makes an emitter new or silent. */
struct watch {
    enum watch_kind kind;
    struct frequency_range band; /* in which a signal would have been found */
    double time_s;               /* the end of the stretch */
    double duration_s;           /* counted in samples, so that a step of the clock is not in it */
    double gain_db;              /* NAN if unknown */
    double margin_db;            /* by which the threshold has been raised */
};

/* For live input only, every few seconds. */
void inventory_add_watch(struct inventory *inventory, const struct watch *watch);

/* ---- A hub's mirror of a site's inventory ---- */

/* At a site: the number of the latest change. It rises across restarts, and is exact as a double.
 */
uint64_t inventory_revision(struct inventory *inventory);
/* At a site: the first item that changed after `*after` and up to `until`, or NULL. Moves `*after`
 * past it, or else to `until`. An item is an emitter, with what a hub needs to resolve the labels
 * in the site's events, or the removal of one. Without EMITTER_DETAIL it seldom has its picture. */
cJSON *inventory_next_change(struct inventory *inventory, uint64_t *after, uint64_t until,
                             unsigned view);
/* At a hub: checks one such item, as untrusted input, and stores it under the site's id. A change
 * of state gives a notice, and the same item again changes nothing. Fails with ERROR_INVALID or
 * ERROR_LIMIT, and then changes nothing. */
bool inventory_apply_change(struct inventory *inventory, const cJSON *item, struct error *err);
