/* Judges events by the rules. One thread at a time for a matcher. */
#pragma once

#include "features/capture/iq_capture.h"
#include "features/events/event_hooks.h"
#include "features/events/rules.h"
#include "features/recordings/recordings.h"

struct capture_wish {
    double before_s, after_s, max_s;
};

/* What the rules that fired ask for, taken together. */
struct rule_match {
    cJSON *names; /* an array, or NULL for none; its holder deletes it */
    bool is_announced;
    unsigned kinds; /* a bit for each enum capture_kind that is wished for */
    struct capture_wish wishes[CAPTURE_KINDS];
    enum iq_capture_container container; /* of the whole band */
    int mode;                            /* of the audio, as in struct call_request, */
    struct wanted_bands wanted;          /* and likewise */
};

enum rule_pass {
    RULES_UNDER_WAY, /* all but those with a max_duration_s */
    RULES_AT_END,    /* those that need no analysis, whose captures need not wait for it */
    RULES_ANALYSED,  /* those that name an emitter or a modulation */
};

struct rule_matcher;

/* Copies that receiver's rules from the setting. A rule whose name is in `old`, which may be NULL,
 * keeps its hold-off running. The caller owns the result. */
struct rule_matcher *rule_matcher_create(const cJSON *rules, const char *receiver,
                                         const struct rule_matcher *old);
/* Accepts NULL. */
void rule_matcher_destroy(struct rule_matcher *matcher);

/* Adds to *match, which starts zeroed, the rules that fire and have not yet, and starts their
 * hold-off. With no rules, or only such as record audio and announce nothing, every event is
 * announced. `labeller` may be NULL. Returns whether there is something new to announce. */
bool rule_matcher_apply(struct rule_matcher *matcher, const struct event_record *record,
                        const struct event_labeller *labeller, enum rule_pass pass,
                        struct rule_match *match);
/* The kinds of capture, as bits, that a pass after that one may yet ask for. */
unsigned rule_matcher_undecided(const struct rule_matcher *matcher,
                                const struct event_record *record, enum rule_pass pass);
bool rule_matcher_records_audio(const struct rule_matcher *matcher);
bool rule_matcher_announces(const struct rule_matcher *matcher, const char *name);
