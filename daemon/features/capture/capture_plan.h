/* Decides which samples go into which capture, so that none goes into two. One thread at a time.
 *
 * Events whose margins overlap share a capture. That takes no more margins once it has the length
 * of one event's limit or an eighth of the quota, and no more of any event at twice that length or
 * half of the quota. */
#pragma once

#include "features/capture/iq_capture.h"

struct capture_request {
    uint64_t number;     /* what an earlier request for this event gave, or 0 */
    uint64_t new_number; /* for the capture, if this begins one */
    uint64_t key;    /* the same in each request for this event; may be 0 if there is only one */
    bool is_ongoing; /* so another request will follow */
    struct iq_capture_note note;
    struct iq_tuning tuning;
    double before_s, after_s;
    double max_s; /* of the event, from where it is kept */
    enum iq_capture_container container;
    /* Keeps only the event's own band, as SigMF, for as long as it lasts: see channel_plan.h. */
    bool is_channel;
    double peak_dbfs; /* of the event, for a channel */
};

typedef void capture_callback(void *context, bool is_saved);

struct capture_waiter {
    capture_callback *on_done;
    void *context;
};

struct capture_member {
    uint64_t key;
    bool is_growing;
    uint64_t kept_from;
    struct iq_capture_note note; /* owns its texts */
};

struct planned_capture {
    uint64_t number;
    struct iq_tuning tuning;
    enum iq_capture_container container;
    uint64_t first_sample, end_sample;
    uint64_t written_sample; /* 0 until writing starts, which fixes the first sample */
    uint64_t wait_samples;   /* after its end, for an event whose margin would reach into it */
    bool is_closed;          /* its end is fixed too */
    GArray *members;         /* struct capture_member */
    GArray *waiters;         /* struct capture_waiter; may be NULL */
};

/* Zeroed to start with. Its holder sets the last three fields before each request. */
struct capture_plan {
    GQueue captures;              /* not yet saved, in order of their samples */
    struct planned_capture saved; /* the latest, without its arrays */
    uint64_t oldest_sample;       /* that can still be copied */
    uint64_t settled_sample;      /* events that are yet to be asked for start after this */
    double quota_bytes;
};

/* Returns the number of the capture that holds the event, or 0 if none can. */
uint64_t capture_plan_add(struct capture_plan *plan, const struct capture_request *request,
                          bool *is_truncated);
/* NULL unless it is yet to be saved. */
struct planned_capture *capture_plan_find(const struct capture_plan *plan, uint64_t number);
/* Frees the first capture, but for its waiters. */
void capture_plan_pop(struct capture_plan *plan);

/* The parts of one capture. */

GArray *capture_members_create(void);
/* NULL if there is none. Accepts a NULL capture. */
struct capture_member *capture_member_find(const struct planned_capture *capture, uint64_t key);
/* Gives the member, or a new one for NULL, the request's key and note. */
struct capture_member *capture_member_set(struct planned_capture *capture,
                                          struct capture_member *member,
                                          const struct capture_request *request, bool is_truncated);
/* Whether an event under way will still lengthen it. */
bool planned_capture_is_growing(const struct planned_capture *capture);
/* One for each member, by their starts. The caller frees the array, which borrows its texts. */
struct iq_capture_note *planned_capture_notes(const struct planned_capture *capture);
void planned_capture_add_waiter(struct planned_capture *capture, struct capture_waiter waiter);
/* Also frees them. Accepts NULL. */
void capture_waiters_call(GArray *waiters, bool is_saved);
