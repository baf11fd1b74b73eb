#include "features/emitters/grouping/review.h"

#include "features/emitters/grouping/match.h"

/* Until a rhythm has lasted so long, it is sought anew among all the transmissions. */
static const double settled_slots = 24;
/* A second transmission this soon after each first is taken for the same device's. */
static const double longest_echo_s = 3;
static const double strong_evidence = 12;

static uint32_t bit(unsigned index)
{
    return 1U << index;
}

/* Among the recent transmissions whose bits are set. The members are numbered as those are. */
static struct train find_train(const struct profile *profile, uint32_t chosen, double longest_s)
{
    double times_s[PROFILE_MAX_RECENT] = {0};
    unsigned indices[PROFILE_MAX_RECENT], count = 0;
    for (unsigned i = 0; i < profile->recent->len; i++) {
        if (chosen & bit(i)) {
            indices[count] = i;
            times_s[count++] = profile_recent(profile, i)->time_s;
        }
    }
    struct train train = rhythm_find(times_s, count, profile->resolution_s, longest_s);
    uint32_t members = 0;
    for (unsigned i = 0; i < count; i++)
        members |= train.members & bit(i) ? bit(indices[i]) : 0;
    train.members = members;
    return train;
}

/* The evidence that is asked for on top, since a search that is repeated finds chance trains. */
static double doubt(const struct profile *profile)
{
    return log1p(fmax(profile->failed_reviews - 6, 0));
}

static uint32_t find_strays(const struct profile *profile)
{
    uint32_t strays = 0;
    for (unsigned i = 0; i < profile->recent->len; i++)
        strays |= profile_recent(profile, i)->is_stray ? bit(i) : 0;
    return strays;
}

static bool is_decoded(const struct profile *profile, uint32_t chosen)
{
    for (unsigned i = 0; i < profile->recent->len; i++)
        if ((chosen & bit(i)) && profile_recent(profile, i)->is_decoded)
            return true;
    return false;
}

/* Each transmission is placed from the member of the train before it. */
static void adopt(struct profile *profile, const struct train *train)
{
    profile->rhythm = train->rhythm;
    profile->rhythm.anchor_s = train->first_s;
    unsigned strays = 0;
    for (unsigned i = 0; i < profile->recent->len; i++) {
        struct recent *recent = profile_recent(profile, i);
        if (train->members & bit(i))
            profile->rhythm.anchor_s = recent->time_s;
        enum slot_fit fit = profile_place(profile, recent->time_s, recent->first_burst_s).fit;
        recent->is_stray = !(train->members & bit(i)) && fit != SLOT_HIT && fit != SLOT_NEAR;
        strays += recent->is_stray;
    }
    profile->rhythm.stray_share = (strays + 0.2) / (profile->recent->len + 1);
}

/* The period that it has kept for long is better known than the train's. */
static void rephase(struct profile *profile, const struct train *train)
{
    struct rhythm *rhythm = &profile->rhythm;
    double steps = fmax(round(train->rhythm.period_s / rhythm->period_s), 1);
    double error_s = train->rhythm.period_s / steps - rhythm->period_s;
    if (fabs(error_s) > 2 * rhythm->jitter_s)
        rhythm->period_s += error_s;
    rhythm->anchor_s = train->rhythm.anchor_s;
    for (unsigned i = 0; i < profile->recent->len; i++)
        profile_recent(profile, i)->is_stray &=
            profile_recent(profile, i)->time_s > rhythm->anchor_s;
}

static double mean_likelihood(const struct profile *heir, const struct profile *profile,
                              const struct train *train)
{
    double sum = 0;
    for (unsigned i = 0; i < profile->recent->len; i++) {
        const struct recent *recent = profile_recent(profile, i);
        struct burst burst = profile_typical_burst(profile, recent->time_s);
        burst.peak_dbfs += recent->level_db - profile->level_db.mean;
        burst.frequency_hz = recent->frequency_hz;
        burst.duration_s = recent->first_burst_s;
        sum += train->members & bit(i) ? match_likelihood(heir, &burst) : 0;
    }
    return sum / train->count;
}

/* Whether the train may be that profile's, which has been missing since before it began. */
static bool may_resume(const struct profile *profile, const struct train *train)
{
    const struct rhythm *rhythm = &profile->rhythm;
    return rhythm->slots >= 2 && rhythm->anchor_s < train->first_s &&
           rhythm_divides(rhythm, train->rhythm.period_s, rhythm->slots < settled_slots ? 3 : 8);
}

/* After a break, or a change of battery, twins may have had each other's transmissions. */
static struct profile *find_heir(const struct inventory *inventory, struct profile *profile,
                                 const struct train *train)
{
    if (is_decoded(profile, train->members))
        return may_resume(profile, train) ? profile : NULL;
    struct profile *neighbours[MAX_NEIGHBOURS], *best = NULL;
    struct burst typical = profile_typical_burst(profile, train->first_s);
    unsigned count = catalog_find_neighbours(inventory, &typical, neighbours);
    double best_score = -INFINITY;
    for (unsigned i = 0; i < count; i++) {
        struct profile *heir = neighbours[i];
        bool is_alike = heir->emitter->id && match_is_alike(heir, profile, 4.5) &&
                        fabs(heir->longest_burst.mean - profile->longest_burst.mean) < 0.3;
        if (!may_resume(heir, train) || (heir != profile && !is_alike))
            continue;
        const struct rhythm *rhythm = &heir->rhythm;
        double steps = round(train->rhythm.period_s / rhythm->period_s);
        double sigma_s = rhythm->jitter_s + 3e-5 * rhythm->period_s;
        double score = mean_likelihood(heir, profile, train) - 2 * log(steps) -
                       log1p(pow((train->rhythm.period_s / steps - rhythm->period_s) / sigma_s, 2));
        if (score > best_score) {
            best = heir;
            best_score = score;
        }
    }
    return best;
}

static struct profile *hand_over(struct profile *profile, struct profile *heir,
                                 const struct train *train)
{
    if (heir != profile)
        profile_move_recent(profile, heir, train->members);
    rephase(heir, train);
    return heir != profile ? heir : NULL;
}

static struct profile *split_off(struct inventory *inventory, struct profile *profile,
                                 uint32_t chosen)
{
    struct profile *child = profile_new_like(inventory->next_label++, profile);
    bool had_all = profile->count == profile->recent->len;
    bool has_long_been_there = !had_all && (chosen & 0xff);
    profile_move_recent(profile, child, chosen);
    profile_relearn(child);
    if (had_all || has_long_been_there)
        profile_relearn(profile);
    profile_recent(child, 0)->is_unexpected &= !has_long_been_there;
    profile->failed_reviews = 0;
    catalog_add_candidate(inventory, child);
    return child;
}

static bool is_echo(const struct profile *profile, const struct train *train)
{
    const struct rhythm *rhythm = &profile->rhythm;
    double offset_s = remainder(train->rhythm.anchor_s - rhythm->anchor_s, rhythm->period_s);
    return rhythm_divides(rhythm, train->rhythm.period_s, 8) &&
           fabs(offset_s) < fmin(longest_echo_s, rhythm->period_s / 10);
}

/* What was taken for its period may be a multiple of it. */
static bool adopt_finer(struct profile *profile, const struct train *strays)
{
    struct train all = find_train(profile, UINT32_MAX, 0.75 * profile->rhythm.period_s);
    double jitter_s = fmax(profile->rhythm.jitter_s, strays->rhythm.jitter_s);
    if (all.count == 0 || all.rhythm.jitter_s > 4 * jitter_s ||
        all.rhythm.period_s > 0.75 * profile->rhythm.period_s ||
        !rhythm_divides(&all.rhythm, profile->rhythm.period_s, 8) ||
        4 * (unsigned)__builtin_popcount(all.members & strays->members) < 3 * strays->count ||
        all.count < strays->count + 2)
        return false;
    adopt(profile, &all);
    return true;
}

/* Three or more transmissions outside its rhythm keep a period of their own. */
static struct profile *settle(struct inventory *inventory, struct profile *profile,
                              const struct train *train)
{
    const struct rhythm *rhythm = &profile->rhythm;
    struct profile *heir = find_heir(inventory, profile, train);
    if (heir)
        return hand_over(profile, heir, train);
    bool has_same_period = rhythm_divides(rhythm, train->rhythm.period_s, 1);
    /* An unsteady clock leaves strays, and some of them fall in line. */
    bool is_unsteady = rhythm->jitter_s > 0.01 * rhythm->period_s && rhythm->slots >= settled_slots;
    if (train->evidence < (is_unsteady       ? strong_evidence
                           : has_same_period ? 2.5
                                             : 4.5) +
                              doubt(profile) ||
        is_echo(profile, train) ||
        train->rhythm.anchor_s < profile->last_seen_s - 4 * train->rhythm.period_s)
        return NULL;
    bool has_stopped = rhythm->anchor_s < train->first_s &&
                       train->rhythm.anchor_s - rhythm->anchor_s > 3 * rhythm->period_s;
    if (has_stopped) {
        adopt(profile, train);
        return NULL;
    }
    if (adopt_finer(profile, train) || train->count + 2 > profile->count)
        return NULL;
    bool takes_claims = is_decoded(profile, train->members);
    if (takes_claims && (is_decoded(profile, ~train->members) || rhythm->slots >= settled_slots))
        return NULL;
    if (takes_claims) {
        /* The identity stays where it is, so the other train leaves. */
        struct rhythm leaving = *rhythm;
        struct profile *child = split_off(inventory, profile, ~find_strays(profile));
        child->rhythm = leaving;
        profile->rhythm = train->rhythm;
        rephase(profile, train);
        return child;
    }
    struct profile *child = split_off(inventory, profile, train->members);
    child->rhythm = train->rhythm;
    rephase(child, train);
    return child;
}

/* ---- One device that has been taken for two ---- */

static int by_time(const void *a, const void *b)
{
    double first_s = *(const double *)a, second_s = *(const double *)b;
    return (first_s > second_s) - (first_s < second_s);
}

static unsigned add_times(const struct profile *profile, double *times_s, unsigned count)
{
    guint length = profile->recent->len;
    for (guint i = length - MIN(length, RHYTHM_MAX_TIMES / 2); i < length; i++)
        times_s[count++] = profile_recent(profile, i)->time_s;
    return count;
}

bool review_join(struct inventory *inventory, struct profile *candidate, struct profile *known)
{
    double slowest_s = fmax(known->rhythm.period_s, candidate->rhythm.period_s);
    bool is_weak = known->findings_votes < 2 || candidate->findings_votes < 2;
    if (known->rhythm.period_s <= 0 || known->is_pinned || candidate->claim_count > 0 ||
        known->last_seen_s < candidate->first_seen_s - slowest_s ||
        !match_is_alike(known, candidate, 1) ||
        fabs(known->level_db.mean - candidate->level_db.mean) > 6 ||
        fabs(known->span.mean - candidate->span.mean) > (is_weak ? 1 : 0.5))
        return false;
    double times_s[RHYTHM_MAX_TIMES] = {0};
    unsigned count = add_times(candidate, times_s, add_times(known, times_s, 0));
    qsort(times_s, count, sizeof *times_s, by_time);
    struct train train =
        rhythm_find(times_s, count, known->resolution_s, 1.1 * known->rhythm.period_s);
    unsigned taken = 0;
    for (unsigned i = 0; i < count; i++)
        for (guint j = 0; j < candidate->recent->len; j++)
            taken += (train.members & bit(i)) && times_s[i] == profile_recent(candidate, j)->time_s;
    if (train.evidence < 4 || taken < 3 || train.count < 0.8 * count || train.count < taken + 2 ||
        !rhythm_divides(&train.rhythm, known->rhythm.period_s, 4) ||
        train.rhythm.jitter_s > 4 * fmax(known->rhythm.jitter_s, candidate->rhythm.jitter_s))
        return false;
    if (candidate->emitter->id)
        catalog_merge(inventory, candidate->emitter, known->emitter);
    catalog_absorb(inventory, candidate, known);
    known->rhythm = train.rhythm;
    for (guint i = 0; i < known->recent->len; i++)
        profile_recent(known, i)->is_stray = false;
    return true;
}

/* ---- Devices with no period ---- */

struct sample {
    double value;
    unsigned index;
};

static int by_value(const void *a, const void *b)
{
    double first = ((const struct sample *)a)->value, second = ((const struct sample *)b)->value;
    return (first > second) - (first < second);
}

/* The bits of one of two tight groups, at least `least_gap` apart, which take turns; else 0. */
static uint32_t find_second_group(struct sample *samples, unsigned count, double least_gap,
                                  double widest)
{
    qsort(samples, count, sizeof *samples, by_value);
    uint32_t low = 0, all = 0;
    for (unsigned i = 0; i < count; i++)
        all |= bit(samples[i].index);
    for (unsigned i = 0; i + 3 < count; i++) {
        low |= bit(samples[i].index);
        double gap = samples[i + 1].value - samples[i].value;
        double width = fmax(samples[i].value - samples[0].value,
                            samples[count - 1].value - samples[i + 1].value);
        if (i < 2 || gap < least_gap || gap < 3 * width || width > widest)
            continue;
        unsigned turns = 0;
        bool is_low = low & all & -all;
        uint32_t second = is_low ? all & ~low : low;
        for (unsigned j = 0; j < PROFILE_MAX_RECENT; j++) {
            turns += (all & bit(j)) && is_low != !!(low & bit(j));
            is_low = all & bit(j) ? low & bit(j) : is_low;
        }
        return turns >= 2 ? second : 0;
    }
    return 0;
}

static bool is_other_source(const struct profile *profile, uint32_t group)
{
    double inside = __builtin_popcount(group), outside = profile->recent->len - inside;
    double frequency_gap_hz = 0, level_gap_db = 0;
    for (unsigned i = 0; i < profile->recent->len; i++) {
        double weight = group & bit(i) ? 1 / inside : -1 / outside;
        frequency_gap_hz += weight * profile_recent(profile, i)->frequency_hz;
        level_gap_db += weight * profile_recent(profile, i)->level_db;
    }
    return !match_is_same_source(profile, frequency_gap_hz, level_gap_db);
}

static struct profile *split_by_features(struct inventory *inventory, struct profile *profile)
{
    struct sample frequencies[PROFILE_MAX_RECENT], lengths[PROFILE_MAX_RECENT];
    unsigned count = 0;
    for (unsigned i = 0; i < profile->recent->len; i++) {
        const struct recent *recent = profile_recent(profile, i);
        if (!recent->is_clean)
            continue;
        frequencies[count] = (struct sample){recent->frequency_hz, i};
        lengths[count++] = (struct sample){logf(recent->first_burst_s), i};
    }
    if (profile->emitter->is_touched || is_decoded(profile, UINT32_MAX))
        return NULL;
    struct burst typical = profile_typical_burst(profile, profile->last_seen_s);
    uint32_t group = find_second_group(frequencies, count,
                                       profile_frequency_tolerance_hz(profile, &typical), INFINITY);
    /* Bursts of two lengths in one transmission take turns at being the first that is heard. */
    if (!group && profile->longest_burst.mean - profile->first_burst.mean < 0.1) {
        group = find_second_group(lengths, count, log(1.45), 0.05);
        group = group && is_other_source(profile, group) ? group : 0;
    }
    return group ? split_off(inventory, profile, group) : NULL;
}

/* ---- The review ---- */

static bool is_convincing(const struct profile *profile, const struct train *train)
{
    return train->evidence >= (profile->count == 3 ? 2.5 : 4) + doubt(profile);
}

static struct profile *review_all(struct inventory *inventory, struct profile *profile)
{
    struct train train = find_train(profile, UINT32_MAX, INFINITY);
    /* Only a far steadier or a faster train replaces a rhythm that has lasted. */
    bool is_better = train.rhythm.jitter_s < profile->rhythm.jitter_s / 4 ||
                     train.rhythm.period_s < 0.75 * profile->rhythm.period_s;
    if (profile->rhythm.slots >= settled_slots && !(is_better && train.evidence > strong_evidence))
        return NULL;
    if (train.count > 0 && is_convincing(profile, &train)) {
        adopt(profile, &train);
        return NULL;
    }
    /* A short rhythm outlasts a break, but not transmissions that contradict it. */
    if (profile->rhythm.slots < 4 || profile->rhythm.stray_share > 0.3)
        profile->rhythm = (struct rhythm){0};
    profile->failed_reviews += profile->count > 4;
    return profile->rhythm.period_s > 0 ? NULL : split_by_features(inventory, profile);
}

struct profile *review_profile(struct inventory *inventory, struct profile *profile)
{
    unsigned count = profile->recent->len;
    if (count < 3 || profile->count < profile->next_review)
        return NULL;
    struct rhythm *rhythm = &profile->rhythm;
    struct profile *other = NULL;
    bool is_loose = rhythm->jitter_s > 0.01 * rhythm->period_s;
    if (rhythm->slots < settled_slots || (is_loose && fmod(profile->count, 16) == 0))
        other = review_all(inventory, profile);
    uint32_t strays = find_strays(profile);
    if (!other && rhythm->period_s > 0 && profile->kind == EMITTER_BURST &&
        __builtin_popcount(strays) >= 3 &&
        (strays >> (count - 1) || rhythm->slots < settled_slots)) {
        struct train train = find_train(profile, strays, INFINITY);
        other = train.count > 0 ? settle(inventory, profile, &train) : NULL;
        profile->failed_reviews += !other && find_strays(profile) == strays;
    }
    if (find_strays(profile) == UINT32_MAX)
        *rhythm = (struct rhythm){0};
    /* One that keeps no period is searched ever less often. */
    profile->next_review =
        rhythm->period_s > 0 ? 0 : profile->count + fmin(floor(profile->failed_reviews / 16), 8);
    return other;
}
