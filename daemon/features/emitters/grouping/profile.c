#include "features/emitters/grouping/profile.h"

#include <string.h>

static const double least_length_scatter = 0.02, least_level_scatter_db = 1;
static const double saturated_dbfs = -3;
/* Stored events have their times rounded. */
static const double time_rounding_s = 1e-4;

void estimate_add(struct estimate *estimate, double value, double least_scatter)
{
    if (!isfinite(value))
        return;
    if (++estimate->count == 1) {
        estimate->mean = value;
        return;
    }
    double error = value - estimate->mean, limit = 4 * fmax(estimate->scatter, least_scatter);
    if (estimate->count > 3)
        error = CLAMP(error, -limit, limit);
    estimate->mean += error / fmin(estimate->count, 6);
    estimate->scatter += (fabs(error) - estimate->scatter) / fmin(estimate->count - 1, 16);
}

double estimate_sigma(const struct estimate *estimate, double prior, double least)
{
    double count = fmax(estimate->count, 1);
    return fmax((prior + (count - 1) * 1.25 * estimate->scatter) / count, least);
}

struct profile *profile_new(uint64_t label)
{
    struct profile *profile = g_new0(struct profile, 1);
    profile->label = label;
    profile->aliases = g_array_new(false, false, sizeof(uint64_t));
    profile->redirects = g_array_new(false, false, sizeof(struct redirect));
    profile->recent = g_array_new(false, false, sizeof(struct recent));
    profile->link.data = profile;
    return profile;
}

struct profile *profile_from_burst(uint64_t label, const struct burst *burst)
{
    struct profile *profile = profile_new(label);
    profile->kind = burst->kind;
    profile->source = burst->source;
    profile->frequency_hz.mean = burst->frequency_hz;
    profile->bandwidth_hz.mean = burst->bandwidth_hz;
    profile->first_burst.mean = profile->longest_burst.mean = profile->span.mean =
        log(burst->duration_s);
    profile->level_db.mean = burst_level_db(burst);
    profile->gain_db = burst->gain_db;
    profile->findings = burst->findings;
    profile->resolution_s = burst->resolution_s;
    profile->first_seen_s = profile->last_seen_s = profile->last_end_s = burst->time_s;
    return profile;
}

struct profile *profile_new_like(uint64_t label, const struct profile *model)
{
    struct burst typical = profile_typical_burst(model, model->last_seen_s);
    struct profile *profile = profile_from_burst(label, &typical);
    profile->bandwidth_hz = model->bandwidth_hz;
    profile->snr_db = model->snr_db;
    profile->margin_db = model->margin_db;
    return profile;
}

void profile_free(struct profile *profile)
{
    g_array_unref(profile->aliases);
    g_array_unref(profile->redirects);
    g_array_unref(profile->recent);
    g_free(profile);
}

struct recent *profile_recent(const struct profile *profile, unsigned index)
{
    return &g_array_index(profile->recent, struct recent, index);
}

struct slot profile_place(const struct profile *profile, double time_s, double duration_s)
{
    double span_s = exp(profile->span.mean);
    /* A burst that is too long may have begun as another emitter's. */
    return rhythm_place(&profile->rhythm, time_s,
                        fmax(duration_s - 0.5 * exp(profile->first_burst.mean), 0), 1.2 * span_s);
}

bool profile_has_fixed_length(const struct profile *profile)
{
    return profile->longest_burst.count >= 3 && profile->longest_burst.scatter < 0.08;
}

/* Cheap keyed transmitters have a resonator, which moves with the weather and with a hand near it.
 * The others have a crystal, and may have neighbours on the next channel. */
double profile_frequency_tolerance_hz(const struct profile *profile, const struct burst *burst)
{
    const struct findings *findings =
        findings_are_known(&profile->findings) ? &profile->findings : &burst->findings;
    double share = findings->modulation == MODULATION_OOK ? 10e-6
                   : findings_are_known(findings)         ? 3e-6
                                                          : 5e-6;
    double bandwidth_hz = fmin(profile->bandwidth_hz.mean, burst->bandwidth_hz);
    double tolerance_hz = fmax(share * fmax(fabs(burst->frequency_hz), 100e6), 0.08 * bandwidth_hz);
    double age_s = fabs(burst->time_s - profile->last_seen_s);
    return tolerance_hz * (1 + 0.5 * fmin(age_s / (3 * 3600), 1));
}

struct burst profile_typical_burst(const struct profile *profile, double time_s)
{
    return (struct burst){.kind = profile->kind,
                          .source = profile->source,
                          .time_s = time_s,
                          .duration_s = exp(profile->longest_burst.mean),
                          .resolution_s = profile->resolution_s,
                          .frequency_hz = profile->frequency_hz.mean,
                          .centre_hz = profile->frequency_hz.mean,
                          .bandwidth_hz = profile->bandwidth_hz.mean,
                          .peak_dbfs = profile->level_db.mean +
                                       (isfinite(profile->gain_db) ? profile->gain_db : 0),
                          .gain_db = profile->gain_db,
                          .snr_db = profile->snr_db.count ? profile->snr_db.mean : NAN,
                          .findings = profile->findings};
}

const struct claim_record *profile_find_claim(const struct profile *profile,
                                              const struct identity *identity)
{
    for (unsigned i = 0; i < profile->claim_count; i++)
        if (identity_equal(&profile->claims[i].identity, identity))
            return &profile->claims[i];
    return NULL;
}

/* ---- Learning ---- */

void profile_learn_level(struct profile *profile, const struct burst *burst)
{
    if (!same_or_unknown(burst->gain_db, profile->gain_db)) {
        /* Where the gain does not explain the new level, the old ones move to meet it. */
        if (isnan(burst->gain_db - profile->gain_db) || burst->peak_dbfs > saturated_dbfs ||
            profile->level_db.mean + profile->gain_db > saturated_dbfs) {
            double shift_db = burst_level_db(burst) - profile->level_db.mean;
            profile->level_db.mean += shift_db;
            activity_shift_levels(&profile->activity, shift_db);
        }
        profile->gain_db = burst->gain_db;
        profile->snr_db = (struct estimate){0};
    }
    estimate_add(&profile->level_db, burst_level_db(burst), least_level_scatter_db);
    estimate_add(&profile->snr_db, burst->snr_db, least_level_scatter_db);
}

/* The findings that most transmissions agree with stay. */
static void learn_findings(struct profile *profile, const struct burst *burst)
{
    struct findings *kept = &profile->findings;
    const struct findings *found = &burst->findings;
    enum likeness likeness = findings_compare(kept, found);
    if (likeness == LIKENESS_UNKNOWN) {
        if (!findings_are_known(kept) && found->modulation != MODULATION_NONE)
            *kept = *found;
        return;
    }
    double weight = burst_is_doubtful(burst) ? 0.25 : 1;
    bool agrees = likeness == LIKENESS_SAME_TIMING ||
                  (likeness == LIKENESS_SAME && found->coding == kept->coding &&
                   (found->symbol_rate_hz > 0) == (kept->symbol_rate_hz > 0));
    profile->findings_votes = fmin(profile->findings_votes + (agrees ? weight : -weight), 8);
    if (profile->findings_votes < 0) {
        *kept = *found;
        profile->findings_votes = weight;
    } else if (agrees) {
        kept->symbol_rate_hz += (found->symbol_rate_hz - kept->symbol_rate_hz) * weight / 4;
        if (found->deviation_hz > 0)
            kept->deviation_hz += (found->deviation_hz - kept->deviation_hz) * weight / 4;
    }
}

static void learn_shape(struct profile *profile, const struct open_transmission *transmission)
{
    const struct burst *best = &transmission->best;
    double tolerance_hz = profile_frequency_tolerance_hz(profile, best);
    /* After a long pause, much of the difference is drift. */
    bool is_stale = best->time_s - profile->last_seen_s > 3600 && burst_is_clean(best) &&
                    fabs(best->frequency_hz - profile->frequency_hz.mean) < 5 * tolerance_hz;
    estimate_add(&profile->frequency_hz, best->frequency_hz, tolerance_hz / 8);
    if (is_stale && profile->kind == EMITTER_BURST)
        profile->frequency_hz.mean = (profile->frequency_hz.mean + best->frequency_hz) / 2;
    estimate_add(&profile->bandwidth_hz, best->bandwidth_hz, best->bandwidth_hz / 8);
    estimate_add(&profile->first_burst, log(transmission->first_burst_s), least_length_scatter);
    estimate_add(&profile->longest_burst, log(transmission->longest_burst_s), least_length_scatter);
    estimate_add(&profile->span, log(transmission->end_s - transmission->start_s),
                 least_length_scatter);
}

static void add_recent(struct profile *profile, const struct recent *recent)
{
    unsigned at = profile->recent->len;
    while (at > 0 && profile_recent(profile, at - 1)->time_s > recent->time_s)
        at--;
    g_array_insert_vals(profile->recent, at, recent, 1);
    if (profile->recent->len > PROFILE_MAX_RECENT)
        g_array_remove_index(profile->recent, 0);
}

static void count_recent(struct profile *profile, const struct recent *recent)
{
    if (profile->count++ == 0)
        profile->first_seen_s = profile->last_seen_s = profile->last_end_s = recent->time_s;
    profile->first_seen_s = fmin(profile->first_seen_s, recent->time_s);
    profile->last_seen_s = fmax(profile->last_seen_s, recent->time_s);
    profile->last_end_s = fmax(profile->last_end_s, recent->time_s + recent->span_s);
    activity_count(&profile->activity, recent->time_s, 1, recent->level_db);
    add_recent(profile, recent);
}

void profile_learn(struct profile *profile, const struct open_transmission *transmission,
                   bool is_counted, bool is_unexpected)
{
    const struct burst *best = &transmission->best;
    profile->source = best->source;
    profile->burst_count += transmission->burst_count;
    /* The clock has been set back. */
    if (best->source == WATCH_EVENTS && transmission->end_s < profile->last_seen_s - 10) {
        g_array_set_size(profile->recent, 0);
        profile->last_seen_s = profile->last_end_s = transmission->start_s;
        rhythm_lose_phase(&profile->rhythm, transmission->start_s);
    }
    profile_learn_level(profile, best);
    if (is_counted) {
        struct slot slot =
            profile_place(profile, transmission->start_s, transmission->first_burst_s);
        if (!best->is_truncated)
            rhythm_follow(&profile->rhythm, &slot, transmission->start_s);
        bool is_typical =
            burst_is_clean(best) &&
            findings_compare(&profile->findings, &best->findings) < LIKENESS_DIFFERENT;
        learn_findings(profile, best);
        if (is_typical || profile->count == 0 || profile->findings_votes < 2)
            learn_shape(profile, transmission);
        else
            estimate_add(&profile->frequency_hz, best->frequency_hz, 100);
        count_recent(profile, &(struct recent){
                                  transmission->start_s, best->frequency_hz,
                                  (float)(transmission->end_s - transmission->start_s),
                                  (float)transmission->first_burst_s, (float)burst_level_db(best),
                                  burst_is_clean(best), best->identity_count > 0,
                                  slot.fit != SLOT_HIT && slot.fit != SLOT_NEAR, is_unexpected});
    }
    profile->last_seen_s = fmax(profile->last_seen_s, transmission->last.time_s);
    profile->last_end_s = fmax(profile->last_end_s, transmission->end_s);
}

/* Of equal ones, the first that was read stays first. */
static void sort_claims(struct profile *profile)
{
    struct claim_record *claims = profile->claims;
    for (unsigned i = 1; i < profile->claim_count; i++) {
        struct claim_record moved = claims[i];
        unsigned at = i;
        for (; at > 0 && claims[at - 1].score < moved.score; at--)
            claims[at] = claims[at - 1];
        claims[at] = moved;
    }
}

void profile_learn_identities(struct profile *profile, const struct burst *burst)
{
    for (unsigned i = 0; i < profile->claim_count; i++)
        profile->claims[i].score *= 0.8;
    for (unsigned i = 0; i < burst->identity_count; i++) {
        const struct claim_record *known = profile_find_claim(profile, &burst->identities[i]);
        if (known)
            profile->claims[known - profile->claims].score++;
        else if (profile->claim_count < MAX_IDENTITIES)
            profile->claims[profile->claim_count++] =
                (struct claim_record){burst->identities[i], 1};
        else if (profile->claims[MAX_IDENTITIES - 1].score < 1)
            profile->claims[MAX_IDENTITIES - 1] = (struct claim_record){burst->identities[i], 1};
        sort_claims(profile);
    }
}

/* ---- Moving transmissions ---- */

bool profile_add_redirect(struct profile *profile, struct redirect redirect)
{
    GArray *redirects = profile->redirects;
    for (guint i = 0; i < redirects->len && redirects->len >= PROFILE_MAX_REDIRECTS; i++)
        if (g_array_index(redirects, struct redirect, i).field == REDIRECT_TIME)
            g_array_remove_index(redirects, i);
    if (redirects->len >= PROFILE_MAX_REDIRECTS)
        return false;
    g_array_append_val(redirects, redirect);
    return true;
}

void profile_redirect_time(struct profile *from, const struct profile *to, double start_s,
                           double end_s)
{
    /* It may be coming back. */
    for (guint i = to->redirects->len; i-- > 0;) {
        const struct redirect *old = &g_array_index(to->redirects, struct redirect, i);
        if (old->field == REDIRECT_TIME && old->low <= start_s && start_s < old->high)
            g_array_remove_index(to->redirects, i);
    }
    profile_add_redirect(
        from, (struct redirect){REDIRECT_TIME, start_s - time_rounding_s, end_s, to->label});
}

static void move_recent(struct profile *from, struct profile *to, uint32_t chosen)
{
    bool has_all = from->count == from->recent->len;
    for (guint i = from->recent->len; i-- > 0;) {
        if (!(chosen >> i & 1))
            continue;
        struct recent moved = *profile_recent(from, i);
        g_array_remove_index(from->recent, i);
        from->count--;
        activity_count(&from->activity, moved.time_s, -1, moved.level_db);
        count_recent(to, &moved);
    }
    if (from->recent->len == 0)
        return;
    const struct recent *last = profile_recent(from, from->recent->len - 1);
    from->last_seen_s = last->time_s;
    from->last_end_s = last->time_s + last->span_s;
    if (has_all)
        from->first_seen_s = profile_recent(from, 0)->time_s;
}

void profile_move_recent(struct profile *from, struct profile *to, uint32_t chosen)
{
    for (guint i = 0; i < from->recent->len; i++) {
        const struct recent *recent = profile_recent(from, i);
        if (chosen >> i & 1)
            profile_redirect_time(from, to, recent->time_s, recent->time_s + recent->span_s);
    }
    move_recent(from, to, chosen);
}

void profile_divide(struct profile *from, struct profile *to, uint32_t chosen)
{
    struct activity older = from->activity;
    double older_count = from->count - from->recent->len;
    for (guint i = 0; i < from->recent->len; i++)
        activity_count(&older, profile_recent(from, i)->time_s, -1,
                       profile_recent(from, i)->level_db);
    double share = (double)__builtin_popcount(chosen) / from->recent->len;
    move_recent(from, to, chosen);
    if (older_count > 0) {
        to->count += round(share * older_count);
        from->count -= round(share * older_count);
        to->first_seen_s = from->first_seen_s;
        activity_scale(&older, share);
        activity_merge(&to->activity, &older);
        activity_scale(&older, -1);
        activity_merge(&from->activity, &older);
    }
    profile_relearn(from);
    profile_relearn(to);
    from->rhythm = (struct rhythm){0};
    from->failed_reviews = from->next_review = 0;
}

void profile_absorb(struct profile *profile, const struct profile *other)
{
    GArray *aliases = profile->aliases;
    g_array_append_val(aliases, other->label);
    g_array_append_vals(aliases, other->aliases->data, other->aliases->len);
    if (aliases->len > PROFILE_MAX_ALIASES)
        g_array_remove_range(aliases, 0, aliases->len - PROFILE_MAX_ALIASES);
    for (guint i = 0; i < other->redirects->len; i++)
        profile_add_redirect(profile, g_array_index(other->redirects, struct redirect, i));
    for (unsigned i = 0; i < other->claim_count && profile->claim_count < MAX_IDENTITIES; i++)
        if (!profile_find_claim(profile, &other->claims[i].identity))
            profile->claims[profile->claim_count++] = other->claims[i];
    sort_claims(profile);
    if (other->count == 0)
        return;
    profile->count += other->count;
    profile->first_seen_s = fmin(profile->first_seen_s, other->first_seen_s);
    profile->last_seen_s = fmax(profile->last_seen_s, other->last_seen_s);
    profile->last_end_s = fmax(profile->last_end_s, other->last_end_s);
    activity_merge(&profile->activity, &other->activity);
    for (guint i = 0; i < other->recent->len; i++)
        add_recent(profile, profile_recent(other, i));
}

void profile_relearn(struct profile *profile)
{
    unsigned clean = 0;
    for (guint i = 0; i < profile->recent->len; i++)
        clean += profile_recent(profile, i)->is_clean;
    if (profile->recent->len == 0)
        return;
    double longest_ratio = fmax(profile->longest_burst.mean - profile->first_burst.mean, 0);
    profile->frequency_hz = profile->first_burst = profile->span = profile->level_db =
        (struct estimate){0};
    for (guint i = 0; i < profile->recent->len; i++) {
        const struct recent *recent = profile_recent(profile, i);
        if (!recent->is_clean && clean >= 2)
            continue;
        estimate_add(&profile->frequency_hz, recent->frequency_hz, 500);
        estimate_add(&profile->first_burst, logf(recent->first_burst_s), least_length_scatter);
        estimate_add(&profile->span, logf(recent->span_s), least_length_scatter);
        estimate_add(&profile->level_db, recent->level_db, least_level_scatter_db);
    }
    profile->longest_burst = profile->first_burst;
    profile->longest_burst.mean =
        fmin(profile->first_burst.mean + longest_ratio, profile->span.mean);
}
