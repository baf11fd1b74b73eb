#include "features/emitters/grouping/transmissions.h"

#include "features/emitters/grouping/admission.h"
#include "features/emitters/grouping/match.h"
#include "features/emitters/grouping/review.h"
#include "features/emitters/presence.h"

enum {
    MAX_REDIRECTS_FOLLOWED = 16,
    SHARED_RUN = 3,
};

/* Events come as they end, so a further burst comes later than the gap alone would say. */
static const double hold_s = TRANSMISSION_GAP_S + 1;
/* A train that never pauses is learned from in pieces. */
static const double longest_open_s = 10;

static double field_of(const struct burst *burst, enum redirect_field field)
{
    return field == REDIRECT_TIME        ? burst->time_s
           : field == REDIRECT_FREQUENCY ? burst->centre_hz
           : field == REDIRECT_DURATION  ? burst->duration_s
                                         : burst_level_db(burst);
}

static struct profile *redirect_once(const struct inventory *inventory,
                                     const struct profile *profile, const struct burst *burst,
                                     bool is_stored)
{
    for (guint i = 0; i < profile->redirects->len; i++) {
        const struct redirect *redirect = &g_array_index(profile->redirects, struct redirect, i);
        double value = field_of(burst, redirect->field);
        struct profile *target = (is_stored || redirect->field != REDIRECT_TIME) &&
                                         value >= redirect->low && value < redirect->high
                                     ? catalog_find_label(inventory, redirect->label)
                                     : NULL;
        if (target && target != profile)
            return target;
    }
    return NULL;
}

struct profile *transmissions_redirect(const struct inventory *inventory, struct profile *profile,
                                       const struct burst *burst, bool is_stored)
{
    for (int i = 0; i < MAX_REDIRECTS_FOLLOWED; i++) {
        struct profile *target = redirect_once(inventory, profile, burst, is_stored);
        if (!target)
            break;
        profile = target;
    }
    return profile;
}

/* ---- Ending ---- */

static bool continues_last(const struct emitter *emitter, const struct open_transmission *open)
{
    for (guint i = 0; i < emitter->parts->len; i++) {
        const struct profile *part = emitter_part(emitter, i);
        if (part->count > 0 && open->start_s - part->last_end_s < TRANSMISSION_GAP_S &&
            part->last_seen_s - open->end_s < TRANSMISSION_GAP_S)
            return true;
    }
    return false;
}

static void learn(struct inventory *inventory, const struct open_transmission *open, bool is_live)
{
    struct profile *profile = open->profile;
    bool is_counted = !continues_last(profile->emitter, open);
    struct burst first = open->best;
    first.time_s = open->start_s;
    profile_learn(profile, open, is_counted, is_live && presence_is_unexpected(inventory, &first));
    profile->margin_db = presence_margin_db(inventory, profile->source);
    values_update(&profile->emitter->values, open->values);
    if (open->best.identity_count > 0) {
        catalog_release_claims(inventory, profile);
        profile_learn_identities(profile, &open->best);
        catalog_register_claims(inventory, profile);
    }
    struct profile *other = is_counted ? review_profile(inventory, profile) : NULL;
    catalog_refile(inventory, profile);
    /* The transmission may have been given away. */
    if (profile->last_seen_s >= open->start_s)
        presence_hear(inventory, profile->emitter, open->start_s, is_live);
    else
        catalog_mark_changed(inventory, profile->emitter, false);
    uint64_t other_label = other ? other->label : 0;
    if (other)
        presence_hear(inventory, other->emitter, other->last_seen_s, is_live);
    admission_consider(inventory, profile);
    other = catalog_find_label(inventory, other_label);
    if (other)
        admission_consider(inventory, other);
}

static void close_one(struct inventory *inventory, struct open_transmission *open)
{
    g_queue_unlink(&inventory->open, &open->link);
    open->profile->open = NULL;
    learn(inventory, open, true);
    cJSON_Delete(open->values);
    g_free(open);
}

void transmissions_close(struct inventory *inventory, double time_s)
{
    while (inventory->open.head) {
        struct open_transmission *open = inventory->open.head->data;
        /* An earlier time means that the clock has been set back. */
        if (time_s - open->end_s < hold_s && open->end_s - time_s < longest_open_s)
            break;
        close_one(inventory, open);
    }
}

static struct open_transmission transmission_of(struct profile *profile, const struct burst *burst)
{
    return (struct open_transmission){profile,
                                      *burst,
                                      *burst,
                                      burst->time_s,
                                      burst_end_s(burst),
                                      burst->duration_s,
                                      burst->duration_s,
                                      .burst_count = 1};
}

void transmissions_add_whole(struct inventory *inventory, struct profile *profile,
                             const struct burst *burst, bool is_live)
{
    struct open_transmission whole = transmission_of(profile, burst);
    learn(inventory, &whole, is_live);
}

/* ---- Adding ---- */

static double clarity(const struct burst *burst)
{
    return 4 * (burst->identity_count > 0) + 2 * burst_is_clean(burst) +
           findings_are_known(&burst->findings) + burst->duration_s / (burst->duration_s + 1);
}

static void extend(struct open_transmission *open, const struct burst *burst)
{
    struct burst other = *burst;
    if (clarity(burst) > clarity(&open->best) + 0.01) {
        other = open->best;
        open->best = *burst;
    }
    for (unsigned i = 0; i < other.identity_count; i++)
        burst_add_identity(&open->best, &other.identities[i]);
    if (burst->time_s < open->start_s)
        open->first_burst_s = burst->duration_s;
    open->start_s = fmin(open->start_s, burst->time_s);
    open->end_s = fmax(open->end_s, burst_end_s(burst));
    open->longest_burst_s = fmax(open->longest_burst_s, burst->duration_s);
    open->last = *burst;
    open->burst_count++;
}

static bool is_message_of(const cJSON *message, const struct burst *burst)
{
    struct identity identity;
    return !identity_from_message(&identity, message) || burst_has_identity(burst, &identity);
}

/* The profile's open transmission, if it has one, is adjacent. */
static void attach(struct inventory *inventory, struct profile *profile, const struct burst *burst,
                   const cJSON *messages)
{
    struct open_transmission *open = profile->open;
    if (open) {
        extend(open, burst);
        g_queue_unlink(&inventory->open, &open->link);
    } else {
        open = profile->open = g_new(struct open_transmission, 1);
        *open = transmission_of(profile, burst);
        open->link.data = open;
    }
    g_queue_push_tail_link(&inventory->open, &open->link);
    /* Of several decoders' readings, that of its usual identity is taken last. */
    for (int is_usual = 0; is_usual <= 1; is_usual++) {
        for (const cJSON *message = messages ? messages->child : NULL; message;
             message = message->next) {
            struct identity identity;
            bool has_usual = profile->claim_count > 0 &&
                             identity_from_message(&identity, message) &&
                             identity_equal(&identity, &profile->claims[0].identity);
            if (has_usual == is_usual && is_message_of(message, burst))
                values_update(&open->values, message);
        }
    }
}

static bool close_if_over(struct inventory *inventory, const struct profile *profile,
                          const struct burst *burst)
{
    struct open_transmission *open = profile ? profile->open : NULL;
    if (!open || match_is_adjacent(open, burst))
        return false;
    close_one(inventory, open);
    return true;
}

/* Each is as it will be after its last transmission. */
static unsigned find_neighbours(struct inventory *inventory, const struct burst *burst,
                                struct profile **neighbours)
{
    for (;;) {
        unsigned count = catalog_find_neighbours(inventory, burst, neighbours), i = 0, j = 0;
        while (i < count && !close_if_over(inventory, neighbours[i], burst))
            i++;
        while (i == count && j < burst->identity_count &&
               !close_if_over(inventory, match_by_identity(inventory, burst, j), burst))
            j++;
        if (i == count && j == burst->identity_count)
            return count;
    }
}

/* An earlier burst that could not be read began a transmission that now proves to be this one's. */
static void take_over(struct inventory *inventory, struct profile *profile,
                      const struct burst *burst, struct profile *const *neighbours, unsigned count)
{
    for (unsigned i = 0; i < count && !profile->open; i++) {
        struct profile *other = neighbours[i];
        const struct open_transmission *open = other->open;
        if (!open || open->best.identity_count > 0 ||
            fabs(open->last.frequency_hz - burst->frequency_hz) >
                profile_frequency_tolerance_hz(profile, burst) ||
            fabs(burst_level_db(&open->last) - burst_level_db(burst)) > 3)
            continue;
        bool is_fragment =
            other->count == 0 && profile->emitter->id && !burst_is_clean(&open->best);
        enum slot_fit fit = profile_place(other, open->start_s, open->first_burst_s).fit;
        bool is_misplaced =
            burst->identity_count > 0 && other->claim_count > 0 && fit != SLOT_HIT &&
            findings_compare(&open->best.findings, &burst->findings) != LIKENESS_DIFFERENT;
        if (!is_fragment && !is_misplaced)
            continue;
        profile->open = g_steal_pointer(&other->open);
        profile->open->profile = profile;
        if (other->count == 0)
            catalog_absorb(inventory, other, profile);
        else
            profile_redirect_time(other, profile, open->start_s, open->end_s);
    }
}

/* Two profiles have been claimed for one burst. That is a collision, unless it is always so. */
static bool join_if_one(struct inventory *inventory, struct profile *profile, struct profile *other)
{
    struct emitter *kept = profile->emitter, *emitter = other->emitter;
    if (!match_is_alike(profile, other, 1) || emitter->is_touched ||
        g_str_equal(profile->claims[0].identity.model, other->claims[0].identity.model))
        return emitter == kept;
    if (!emitter->id) {
        catalog_absorb(inventory, other, profile);
        return true;
    }
    other->shared_run += !other->open;
    if (emitter != kept && other->shared_run >= SHARED_RUN &&
        kept->parts->len + emitter->parts->len <= EMITTER_MAX_PARTS)
        catalog_merge(inventory, emitter, kept);
    return other->emitter == kept;
}

/* Takes other profiles' identities off the burst, and counts it for them too. */
static void share_out(struct inventory *inventory, struct profile *profile, struct burst *burst,
                      const cJSON *messages)
{
    struct burst whole = *burst;
    burst->identity_count = 0;
    for (unsigned i = 0; i < whole.identity_count; i++) {
        const struct identity *identity = &whole.identities[i];
        struct profile *other = g_hash_table_lookup(inventory->by_identity, identity);
        if (!other || other == profile) {
            burst_add_identity(burst, identity);
        } else if (match_by_identity(inventory, &whole, i) == other &&
                   !join_if_one(inventory, profile, other) && other->emitter->id &&
                   !other->is_pinned && identity_equal(identity, &other->claims[0].identity)) {
            struct burst share = profile_typical_burst(other, whole.time_s);
            share.is_truncated = true;
            burst_add_identity(&share, identity);
            attach(inventory, other, &share, messages);
        }
    }
    if (burst->identity_count > 0 && burst->identity_count == whole.identity_count)
        profile->shared_run = 0;
}

/* Of those that its identities name, the one that has had its identity most often. */
static struct profile *find_claimant(const struct inventory *inventory, const struct burst *burst)
{
    struct profile *best = NULL;
    double best_score = 0;
    for (unsigned i = 0; i < burst->identity_count; i++) {
        struct profile *profile = match_by_identity(inventory, burst, i);
        double score = profile ? profile_find_claim(profile, &burst->identities[i])->score : 0;
        /* In a collision it is the one whose frequency and timing were measured. */
        score += profile && findings_compare(&profile->findings, &burst->findings) ==
                                LIKENESS_SAME_TIMING
                     ? 2
                     : 0;
        if (score > best_score) {
            best = profile;
            best_score = score;
        }
    }
    return best;
}

struct profile *transmissions_add(struct inventory *inventory, const struct burst *burst,
                                  const cJSON *messages)
{
    struct profile *neighbours[MAX_NEIGHBOURS];
    unsigned count = find_neighbours(inventory, burst, neighbours);
    struct profile *found = find_claimant(inventory, burst);
    bool is_claimed = found;
    if (!found)
        found = match_by_features(burst, neighbours, count);
    if (!found) {
        found = profile_from_burst(inventory->next_label++, burst);
        catalog_add_candidate(inventory, found);
    }
    struct profile *profile = transmissions_redirect(inventory, found, burst, false);
    struct burst own = *burst;
    const struct open_transmission *open = profile->open;
    if (open &&
        (!match_is_adjacent(open, burst) || open->end_s - open->start_s >= longest_open_s)) {
        uint64_t label = profile->label;
        close_one(inventory, profile->open);
        profile = catalog_find_label(inventory, label);
        is_claimed = false;
        count = 0;
    }
    if (!profile->emitter->id && !profile->open)
        profile->shadowed_count += match_is_shadowed(burst, profile, neighbours, count);
    if (burst->kind == EMITTER_BURST)
        take_over(inventory, profile, burst, neighbours, count);

    if (is_claimed && profile == found)
        share_out(inventory, profile, &own, messages);
    attach(inventory, profile, &own, messages);
    return profile;
}
