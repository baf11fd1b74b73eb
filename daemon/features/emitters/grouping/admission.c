#include "features/emitters/grouping/admission.h"

#include <string.h>

#include "features/emitters/grouping/match.h"
#include "features/emitters/grouping/review.h"
#include "features/emitters/grouping/sightings.h"
#include "features/emitters/presence.h"

enum {
    ENOUGH_TRANSMISSIONS = 3,
    ENOUGH_BURSTS = 10, /* of a train that never pauses */
    YOUNG_COUNT = 64,
    MAX_LOOKALIKES = 256,
    MAX_CAUSES = 32, /* of spurs, among the emitters last heard */
};

static const double shortest_train_s = 10;
static const double spur_db = 10, spur_margin_s = 0.15;
/* The share of an emitter's transmissions that may be spoiled or misread. */
static const double spoiled_share = 0.125;

static bool has_enough(const struct profile *profile)
{
    return profile->count >= ENOUGH_TRANSMISSIONS ||
           (profile->burst_count >= ENOUGH_BURSTS &&
            (profile->kind == EMITTER_WIDEBAND ||
             (profile->burst_count >= ENOUGH_BURSTS * profile->count &&
              profile->last_end_s - profile_recent(profile, profile->recent->len - 1)->time_s >=
                  shortest_train_s)));
}

static double lifetime_s(const struct profile *profile)
{
    return profile->last_seen_s - profile->first_seen_s;
}

static unsigned count_decoded(const struct profile *profile)
{
    unsigned count = 0;
    for (guint i = 0; i < profile->recent->len; i++)
        count += profile_recent(profile, i)->is_decoded;
    return count;
}

static double level_gap_db(const struct profile *a, const struct profile *b)
{
    return isnan(a->gain_db) == isnan(b->gain_db) ? fabs(a->level_db.mean - b->level_db.mean) : 0;
}

/* ---- A change of battery ---- */

static bool may_be_same_device(const struct profile *old, const struct profile *profile)
{
    if (old->claim_count == 0 || profile->claim_count == 0) {
        const struct recent *last = profile_recent(profile, profile->recent->len - 1);
        return match_is_alike(old, profile, 6) &&
               (fabs(old->longest_burst.mean - profile->longest_burst.mean) < 0.25 ||
                fabs(old->first_burst.mean - logf(last->first_burst_s)) < 0.1);
    }
    if (fabs(old->frequency_hz.mean - profile->frequency_hz.mean) >
        60e-6 * fmax(fabs(old->frequency_hz.mean), 400e6))
        return false;
    for (unsigned i = 0; i < old->claim_count * profile->claim_count; i++) {
        const struct identity *a = &old->claims[i % old->claim_count].identity,
                              *b = &profile->claims[i / old->claim_count].identity;
        if (strcmp(a->model, b->model) == 0 &&
            (strcmp(a->channel, b->channel) == 0 || strcmp(a->id, b->id) == 0))
            return true;
    }
    return false;
}

/* Where decoders tell the two apart, the old one may have been given what they could not read. */
static double last_own_s(const struct profile *old, const struct profile *profile)
{
    const struct rhythm *rhythm = &old->rhythm;
    double apart_s =
        fabs(profile_recent(profile, profile->recent->len - 1)->time_s - rhythm->anchor_s);
    bool shares_slots = apart_s < TRANSMISSION_GAP_S || rhythm_divides(rhythm, apart_s, 6);
    for (guint i = old->recent->len; i-- > 0 && shares_slots && profile->claim_count > 0;)
        if (profile_recent(old, i)->is_decoded)
            return profile_recent(old, i)->time_s;
    return rhythm->anchor_s;
}

/* The old one stopped, and then this one began to keep the same period. */
static bool succeeds(const struct profile *profile, const struct profile *old)
{
    guint count = profile->recent->len;
    if (count < ENOUGH_TRANSMISSIONS)
        return false;
    double pause_s = profile_recent(profile, count - 3)->time_s - last_own_s(old, profile);
    if (old->rhythm.slots < 2 || pause_s <= 0 ||
        pause_s > fmax(EMITTER_BRIEF_S, 10 * lifetime_s(old)) ||
        !may_be_same_device(old, profile) || emitter_main_part(old->emitter) != old)
        return false;
    /* Any of them may have lost its first burst, and a fresh battery may change the clock. */
    double leeway_s = exp(old->span.mean) + 0.005 * old->rhythm.period_s;
    for (guint i = count - 2; i < count; i++) {
        struct rhythm rhythm = old->rhythm;
        rhythm.anchor_s = profile_recent(profile, i - 1)->time_s;
        struct slot slot =
            rhythm_place(&rhythm, profile_recent(profile, i)->time_s, leeway_s, leeway_s);
        if (slot.number < 1 || slot.number > 6 || (slot.fit != SLOT_HIT && slot.fit != SLOT_NEAR))
            return false;
    }
    return true;
}

static void join_as_successor(struct inventory *inventory, struct profile *profile,
                              struct profile *old)
{
    struct emitter *emitter = old->emitter;
    if (emitter->parts->len == EMITTER_MAX_PARTS)
        catalog_absorb(inventory, emitter_part(emitter, emitter_part(emitter, 0) == old), old);
    profile->is_successor = true;
    if (!rhythm_divides(&old->rhythm, profile->rhythm.period_s, 1)) {
        profile->rhythm = old->rhythm;
        profile->rhythm.anchor_s = profile_recent(profile, profile->recent->len - 1)->time_s;
    }
    catalog_merge(inventory, profile->emitter, emitter);
    presence_hear(inventory, emitter, profile->last_seen_s, true);
}

/* The old one had only faded, so its successor is a neighbour's. */
static void undo_succession(struct inventory *inventory, struct profile *old)
{
    struct emitter *emitter = old->emitter;
    struct profile *successor = emitter_part(emitter, emitter->parts->len - 1);
    if (successor == old || !successor->is_successor || successor->is_pinned ||
        old->recent->len < ENOUGH_TRANSMISSIONS)
        return;
    for (guint i = old->recent->len - ENOUGH_TRANSMISSIONS; i < old->recent->len; i++) {
        const struct recent *recent = profile_recent(old, i);
        if (recent->time_s < successor->first_seen_s || (recent->is_stray && !recent->is_decoded) ||
            (old->claim_count > 0 && !recent->is_decoded))
            return;
    }
    if (successor->last_seen_s < profile_recent(old, old->recent->len - 2)->time_s)
        return;
    successor->is_successor = false;
    catalog_detach_part(inventory, successor);
    catalog_mark_changed(inventory, emitter, true);
    presence_list(inventory, catalog_add_candidate(inventory, successor),
                  successor->recent->len == 0 || profile_recent(successor, 0)->is_unexpected);
}

/* ---- Spoiled transmissions of a known emitter ---- */

static bool is_rarer(const struct profile *profile, const struct profile *known)
{
    return profile->count * (lifetime_s(known) + 1) <=
           spoiled_share * known->count * (lifetime_s(profile) + 1);
}

static bool belongs_to(const struct profile *profile, const struct profile *known)
{
    if (known->rhythm.period_s > 0 || level_gap_db(profile, known) > 10)
        return false;
    enum likeness likeness = findings_compare(&known->findings, &profile->findings);
    if (likeness == LIKENESS_SAME_TIMING && !profile_has_fixed_length(profile) &&
        match_is_alike(known, profile, 3))
        return true;
    /* Its messages come in several lengths, or its data decide which widths are found. */
    bool has_same_length = fabs(known->longest_burst.mean - profile->longest_burst.mean) < 0.03;
    if (match_is_same_source(known, known->frequency_hz.mean - profile->frequency_hz.mean,
                             level_gap_db(profile, known)) &&
        likeness != LIKENESS_DIFFERENT && (likeness != LIKENESS_SIMILAR || has_same_length))
        return true;
    struct burst typical = profile_typical_burst(profile, profile->last_seen_s);
    bool is_near = fabs(known->frequency_hz.mean - profile->frequency_hz.mean) <
                   2 * profile_frequency_tolerance_hz(known, &typical);
    return is_near && is_rarer(profile, known) &&
           (!profile_has_fixed_length(known) ||
            fabs(known->longest_burst.mean - profile->longest_burst.mean) < 0.1);
}

/* Collisions and fades leave a few bursts that come with a neighbour's, or that are of no one
 * length and cannot be identified. */
static bool is_debris(const struct profile *profile, bool is_proven,
                      struct profile *const *neighbours, unsigned count)
{
    unsigned clean = 0;
    for (guint i = 0; i < profile->recent->len; i++)
        clean += profile_recent(profile, i)->is_clean;
    bool is_spoiled = 2 * clean <= profile->recent->len && profile->longest_burst.scatter >= 0.01;
    double alone = profile->count - profile->shadowed_count;
    if (alone >= profile->shadowed_count &&
        (is_proven || (!is_spoiled && alone >= ENOUGH_TRANSMISSIONS)))
        return false;
    if (!is_proven && alone <= 1 && profile->longest_burst.scatter >= 0.02)
        return true;
    double per_s = 0;
    for (unsigned i = 0; i < count; i++) {
        const struct profile *known = neighbours[i];
        double gap_hz = fabs(known->frequency_hz.mean - profile->frequency_hz.mean);
        double own_per_s = known->count / (fabs(profile->last_seen_s - known->first_seen_s) + 1);
        /* An identity or a rhythm can be left by one neighbour only. */
        if (known->emitter->id && gap_hz < known->bandwidth_hz.mean + profile->bandwidth_hz.mean)
            per_s = is_proven ? fmax(per_s, own_per_s) : per_s + own_per_s;
    }
    return profile->count <= spoiled_share * per_s * (lifetime_s(profile) + 1);
}

static bool is_during(const struct recent *recent, double start_s, double end_s)
{
    return recent->span_s < 2 * (end_s - start_s) + 0.5 && recent->time_s < end_s + spur_margin_s &&
           recent->time_s + recent->span_s > start_s - spur_margin_s;
}

static bool comes_with(const struct recent *recent, const struct profile *other)
{
    if (other->level_db.mean < recent->level_db + spur_db)
        return false;
    for (guint i = 0; i < other->recent->len; i++) {
        const struct recent *cause = profile_recent(other, i);
        if (is_during(recent, cause->time_s, cause->time_s + cause->span_s))
            return true;
    }
    return other->open && is_during(recent, other->open->start_s, other->open->end_s);
}

/* A strong transmitter brings images and noise with it, anywhere in the band. An image follows one
 * sender, and a raised floor any. Senders that are on for much of the time explain nothing. */
static bool is_spur(const struct inventory *inventory, const struct profile *profile)
{
    guint count = profile->recent->len;
    uint32_t with_any = 0;
    GTreeNode *node = g_tree_node_last(inventory->by_revision);
    for (int i = 0; node && i < MAX_CAUSES; i++, node = g_tree_node_previous(node)) {
        const struct emitter *emitter = g_tree_node_value(node);
        const struct profile *other = emitter->parts->len ? emitter_main_part(emitter) : profile;
        if (other == profile || other->kind != EMITTER_BURST ||
            other->count * exp(other->span.mean) > 0.25 * lifetime_s(other) + 1)
            continue;
        uint32_t with_this = 0;
        for (guint j = 0; j < count; j++)
            with_this |= (uint32_t)comes_with(profile_recent(profile, j), other) << j;
        with_any = with_this | (profile->kind == EMITTER_WIDEBAND ? with_any : 0);
        if (4 * (guint)__builtin_popcount(with_any) > 3 * count)
            return true;
    }
    return false;
}

/* ---- Chance ---- */

/* Among many clicks on all frequencies, some fall on one by chance. */
static bool is_coincidence(const struct inventory *inventory, const struct profile *profile)
{
    double count = 0, low_hz = INFINITY, high_hz = -INFINITY, earliest_s = profile->first_seen_s;
    double others = 0;
    for (int queue = QUEUE_CLICKS; queue <= QUEUE_REPEATS; queue++) {
        const GList *link = inventory->queues[queue].tail;
        for (unsigned i = 0; link && i < MAX_LOOKALIKES; link = link->prev, i++) {
            const struct profile *other = emitter_part(link->data, 0);
            if (other == profile || other->kind != profile->kind ||
                fabs(other->longest_burst.mean - profile->longest_burst.mean) > 1 ||
                other->findings.modulation != profile->findings.modulation ||
                findings_compare(&other->findings, &profile->findings) == LIKENESS_DIFFERENT)
                continue;
            others++;
            count += other->count;
            low_hz = fmin(low_hz, other->frequency_hz.mean);
            high_hz = fmax(high_hz, other->frequency_hz.mean);
            earliest_s = fmin(earliest_s, other->first_seen_s);
        }
    }
    if (others < 8)
        return false;
    struct burst typical = profile_typical_burst(profile, profile->last_seen_s);
    double share =
        fmin(9 * profile_frequency_tolerance_hz(profile, &typical) / (high_hz - low_hz), 1);
    double expected =
        count * share * (lifetime_s(profile) + 1) / (profile->last_seen_s - earliest_s + 1);
    double more = profile->count - 1;
    /* The Chernoff bound on the tail of a Poisson distribution. */
    return more <= expected ||
           log(count) + more - expected + more * log(expected / more) > log(0.01);
}

/* A young emitter may yet prove to be some of an older one's transmissions. */
static void reconsider(struct inventory *inventory, struct profile *profile)
{
    const struct emitter *emitter = profile->emitter;
    if (emitter->is_touched || emitter->parts->len > 1 || profile->kind != EMITTER_BURST ||
        profile->count > YOUNG_COUNT || fmod(profile->count, 4) != 0)
        return;
    struct profile *neighbours[MAX_NEIGHBOURS];
    struct burst typical = profile_typical_burst(profile, profile->last_seen_s);
    unsigned count = catalog_find_neighbours(inventory, &typical, neighbours);
    for (unsigned i = 0; i < count; i++) {
        struct profile *other = neighbours[i];
        if (other->emitter->id && other->emitter->id < emitter->id &&
            review_join(inventory, profile, other))
            return;
    }
}

void admission_consider(struct inventory *inventory, struct profile *profile)
{
    if (profile->emitter->id) {
        undo_succession(inventory, profile);
        reconsider(inventory, profile);
        return;
    }
    if (profile->recent->len == 0 || !has_enough(profile) ||
        (profile->claim_count == 0 && profile->snr_db.mean < 10 && is_spur(inventory, profile)))
        return;
    struct profile *neighbours[MAX_NEIGHBOURS], *old = NULL, *known = NULL;
    struct burst typical = profile_typical_burst(profile, profile->last_seen_s);
    /* A station's stronger moments come before the station itself is found. */
    if (profile->source == WATCH_EVENTS && profile->claim_count == 0 && typical.duration_s < 5 &&
        sightings_find_cause(inventory, &typical))
        return;
    unsigned count = profile->kind == EMITTER_BURST
                         ? catalog_find_neighbours(inventory, &typical, neighbours)
                         : 0;
    bool is_distinct = 4 * count_decoded(profile) >= profile->count || profile->rhythm.period_s > 0;
    for (unsigned i = 0; i < count; i++) {
        struct profile *other = neighbours[i];
        if (!other->emitter->id)
            continue;
        if (review_join(inventory, profile, other))
            return;
        if (succeeds(profile, other) && !presence_is_in_crowd(inventory, other->emitter) &&
            (!old || match_likelihood(other, &typical) > match_likelihood(old, &typical)))
            old = other;
        if (!is_distinct && belongs_to(profile, other) && (!known || other->count > known->count))
            known = other;
    }
    bool is_proven =
        count_decoded(profile) >= ENOUGH_TRANSMISSIONS || profile->kind != EMITTER_BURST ||
        (profile->count >= 5 && profile->rhythm.slots >= 4 && profile->rhythm.stray_share < 0.3);
    if (old)
        join_as_successor(inventory, profile, old);
    else if (known)
        catalog_absorb(inventory, profile, known);
    else if (!is_debris(profile, is_proven, neighbours, count) &&
             (is_proven || !is_coincidence(inventory, profile)))
        presence_list(inventory, profile->emitter, profile_recent(profile, 0)->is_unexpected);
}
