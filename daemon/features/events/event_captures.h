/* The files that rules keep of events: whom to ask for each kind, and where to find it. Any thread,
 * but requests come from one at a time. */
#pragma once

#include "features/capture/capture_worker.h"
#include "features/events/rule_matcher.h"
#include "features/recordings/recordings.h"

/* Lives in its owner, who fills in and owns the first three. Without rules they may be NULL. */
struct event_captures {
    struct capture_dir *dir;
    struct capture_worker *worker;
    struct call_recorder *recorder;
    uint64_t last_number;
};

/* Asks for those `kinds` of the match, and notes them in the record. For each listing of an event
 * that is under way, and for its end. A new capture gets a number from `least_number` on. */
void event_captures_request(struct event_captures *captures, struct event_record *record,
                            const struct rule_match *match, unsigned kinds, bool has_ended,
                            uint64_t least_number);

/* What may still be asked for. Each is the first sample of the earliest event, or UINT64_MAX. */
struct capture_outlook {
    uint64_t settled;                       /* as in struct event_progress */
    uint64_t undecided_iq, undecided_audio; /* of events that are known, and may yet match */
    uint64_t now;
};

/* Counts in an event for which those kinds are undecided. */
void capture_outlook_add(struct capture_outlook *outlook, const struct event *event,
                         unsigned kinds);
void event_captures_settle(const struct event_captures *captures,
                           const struct capture_outlook *outlook);

bool event_has_captures(const struct event_record *record);
/* Calls back once, when all of an ended event's files are saved or lost: at once, or on another
 * thread. `is_saved` is true if any was. */
void event_captures_notify(const struct event_captures *captures, const struct event_record *record,
                           capture_callback *on_done, void *context);
/* The names, in the folder, of those that are there, in the order of enum capture_kind. The caller
 * owns the result. */
GPtrArray *event_captures_list(const struct event_captures *captures,
                               const struct event_record *record);
