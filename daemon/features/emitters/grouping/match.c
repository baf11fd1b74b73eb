#include "features/emitters/grouping/match.h"

#include <string.h>

enum {
    MAX_OBJECTIONS = 1,
    VETO = 100,
};

static const double objection_cost = 2.5, candidate_cost = 2, silent_cost = 5;
static const double same_length = 0.05, length_tolerance = 0.2, length_floor_s = 0.003;

/* Student's t with three degrees of freedom, since real errors have long tails. */
static double log_density(double error, double sigma)
{
    return -log(sigma) - 2 * log1p(pow(error / sigma, 2) / 3);
}

static double length_error(const struct profile *profile, const struct burst *burst)
{
    double floor_s = length_floor_s + burst->resolution_s + profile->resolution_s;
    double length = log(burst->duration_s + floor_s);
    return fmin(fabs(length - log(exp(profile->first_burst.mean) + floor_s)),
                fabs(length - log(exp(profile->longest_burst.mean) + floor_s)));
}

static bool has_other_length(const struct profile *profile, const struct burst *burst)
{
    return length_error(profile, burst) >
           fmax(length_tolerance, fmin(3 * profile->longest_burst.scatter, 0.5));
}

static double frequency_sigma_hz(const struct profile *profile, const struct burst *burst)
{
    double tolerance_hz = profile_frequency_tolerance_hz(profile, burst);
    double age = fmin(fabs(burst->time_s - profile->last_seen_s) / 7200, 1);
    double sigma_hz = estimate_sigma(&profile->frequency_hz, tolerance_hz / 2, tolerance_hz / 30);
    sigma_hz = hypot(sigma_hz, age * tolerance_hz / 2);
    return burst_is_clean(burst) ? sigma_hz : hypot(sigma_hz, burst->bandwidth_hz / 10);
}

double match_likelihood(const struct profile *profile, const struct burst *burst)
{
    double length_sigma = estimate_sigma(&profile->first_burst, 0.2, 0.02);
    double level_sigma_db = estimate_sigma(&profile->level_db, 5, 1.5);
    double level_error_db = burst_level_db(burst) - profile->level_db.mean;
    if (!same_or_unknown(burst->gain_db, profile->gain_db))
        level_sigma_db += isnan(burst->gain_db - profile->gain_db) ? 20 : 3;
    return log_density(burst->frequency_hz - profile->frequency_hz.mean,
                       frequency_sigma_hz(profile, burst)) +
           log_density(length_error(profile, burst),
                       burst_is_clean(burst) ? length_sigma : fmax(length_sigma, 0.1)) +
           log_density(level_error_db, level_sigma_db);
}

static bool overlaps(const struct profile *profile, const struct burst *burst)
{
    return fabs(burst->centre_hz - profile->frequency_hz.mean) <
           (burst->bandwidth_hz + profile->bandwidth_hz.mean) / 2;
}

bool match_is_alike(const struct profile *a, const struct profile *b, double tolerances)
{
    struct burst typical = profile_typical_burst(b, b->last_seen_s);
    return findings_compare(&a->findings, &b->findings) != LIKENESS_DIFFERENT &&
           fabs(a->frequency_hz.mean - b->frequency_hz.mean) <=
               tolerances * profile_frequency_tolerance_hz(a, &typical);
}

bool match_is_same_source(const struct profile *profile, double frequency_gap_hz,
                          double level_gap_db)
{
    struct burst typical = profile_typical_burst(profile, profile->last_seen_s);
    return fabs(frequency_gap_hz) < 0.2 * profile_frequency_tolerance_hz(profile, &typical) &&
           fabs(level_gap_db) < 3;
}

/* Only what leaves little to chance outweighs a decoder. */
static bool may_be_misread(const struct profile *profile, const struct burst *burst)
{
    const struct rhythm *rhythm = &profile->rhythm;
    return (profile->open || (rhythm->slots >= 8 && rhythm->jitter_s < 0.3)) &&
           match_is_same_source(profile, (burst->frequency_hz - profile->frequency_hz.mean) / 2, 0);
}

bool match_is_shadowed(const struct burst *burst, const struct profile *own,
                       struct profile *const *neighbours, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        const struct profile *other = neighbours[i];
        if (other == own || !other->emitter->id || !overlaps(other, burst) ||
            (burst->identity_count > 0 && !may_be_misread(other, burst)))
            continue;
        struct slot slot = profile_place(other, burst->time_s, burst->duration_s);
        bool is_distinct =
            burst_is_clean(burst) && has_other_length(other, burst) &&
            findings_compare(&other->findings, &burst->findings) == LIKENESS_DIFFERENT;
        bool is_due = slot.fit == SLOT_HIT ||
                      (slot.fit == SLOT_NEAR && rhythm_is_sharp(&other->rhythm, &slot));
        /* One that has lost its phase, or often sends out of turn, may be due at any time. */
        is_due |=
            (slot.fit == SLOT_UNKNOWN || (other->rhythm.stray_share > 0.2 && other->count > 32)) &&
            length_error(other, burst) < same_length &&
            fabs(burst->time_s - other->last_seen_s) < 10 * other->rhythm.period_s;
        if ((other->open || is_due) && !is_distinct)
            return true;
    }
    return false;
}

bool match_is_adjacent(const struct open_transmission *transmission, const struct burst *burst)
{
    return burst->time_s - transmission->end_s < TRANSMISSION_GAP_S &&
           transmission->start_s - burst_end_s(burst) < TRANSMISSION_GAP_S;
}

/* ---- Identities ---- */

struct profile *match_by_identity(const struct inventory *inventory, const struct burst *burst,
                                  unsigned index)
{
    struct profile *profile =
        g_hash_table_lookup(inventory->by_identity, &burst->identities[index]);
    /* A loose decoder may give one id to several devices. */
    for (unsigned i = 0; profile && i < profile->claim_count; i++) {
        const struct claim_record *claim = &profile->claims[i];
        if (claim->score < profile->claims[0].score || burst_has_identity(burst, &claim->identity))
            continue;
        for (unsigned j = 0; j < burst->identity_count; j++)
            if (j != index && strcmp(burst->identities[j].model, claim->identity.model) == 0)
                return NULL;
    }
    return profile;
}

/* Whether both have been decoded, and as different senders. */
static bool has_other_identity(const struct profile *profile, const struct burst *burst)
{
    const struct burst *open = profile->open ? &profile->open->best : NULL;
    bool is_decoded = profile->claim_count > 0 || (open && open->identity_count > 0);
    for (unsigned i = 0; i < burst->identity_count; i++) {
        const struct identity *identity = &burst->identities[i];
        if ((open && burst_has_identity(open, identity)) ||
            (!identity->id[0] && profile_find_claim(profile, identity)))
            return false;
    }
    return is_decoded && burst->identity_count > 0;
}

/* ---- Objections ---- */

/* `is_expected`: it has the profile's length, and comes when that should. */
static unsigned object_to_findings(enum likeness likeness, const struct burst *burst,
                                   bool is_expected)
{
    if (likeness == LIKENESS_DIFFERENT)
        return burst_is_doubtful(burst) || is_expected ? 1 : 3;
    return likeness == LIKENESS_SIMILAR;
}

static unsigned object_to_length(const struct profile *profile, const struct burst *burst,
                                 enum likeness likeness)
{
    if (!has_other_length(profile, burst))
        return 0;
    double typical_s = exp(profile->longest_burst.mean);
    if (burst_is_doubtful(burst) && burst->duration_s < typical_s)
        return 1;
    /* A button is held, or a call made, for any time. */
    bool is_call = fmin(burst->duration_s, typical_s) > 0.5 && likeness != LIKENESS_DIFFERENT;
    bool may_vary = likeness == LIKENESS_SAME || likeness == LIKENESS_SAME_TIMING || is_call;
    double error = length_error(profile, burst), scatter = profile->longest_burst.scatter;
    if (profile_has_fixed_length(profile) || (error > log(20) && !is_call))
        return 2;
    return may_vary ? 0 : scatter > length_tolerance && error < fmin(3 * scatter, 1) ? 1 : 2;
}

static unsigned object_to_frequency(const struct profile *profile, const struct burst *burst,
                                    const struct slot *slot)
{
    double error_hz = fabs(burst->frequency_hz - profile->frequency_hz.mean);
    double tolerances = error_hz / profile_frequency_tolerance_hz(profile, burst);
    if (tolerances > 4.5)
        return overlaps(profile, burst) ? 3 : VETO;
    /* Out of its rhythm, it has to be nearer. */
    if (slot->fit == SLOT_MISSED && rhythm_is_sharp(&profile->rhythm, slot) && tolerances > 1 &&
        profile->frequency_hz.count >= 4 && error_hz > 8 * frequency_sigma_hz(profile, burst))
        return 2;
    return tolerances > 3;
}

/* The density of a transmission at that time, for a profile with no usable rhythm. */
static double unscheduled_density(const struct profile *profile, const struct burst *burst)
{
    double interval_s =
        (profile->last_seen_s - profile->first_seen_s + 10) / fmax(profile->count, 1);
    if (profile->rhythm.period_s > 0)
        return 1 / (profile->rhythm.period_s + profile->emitter->unheard_s);
    return 1 / fmax(interval_s, fabs(burst->time_s - profile->last_seen_s) / 2);
}

static double score_start(const struct profile *profile, const struct burst *burst)
{
    struct slot slot = profile_place(profile, burst->time_s, burst->duration_s);
    enum likeness likeness = findings_compare(&profile->findings, &burst->findings);
    bool is_expected = (slot.fit == SLOT_HIT || slot.fit == SLOT_NEAR) &&
                       profile->rhythm.slots >= 8 && length_error(profile, burst) < same_length;
    unsigned objections = object_to_frequency(profile, burst, &slot) +
                          object_to_findings(likeness, burst, is_expected) +
                          object_to_length(profile, burst, likeness);
    bool is_sharp = rhythm_is_sharp(&profile->rhythm, &slot) && slot.number >= 1;
    bool is_due = is_sharp && slot.fit == SLOT_HIT;
    bool is_spoiled = findings_are_known(&profile->findings) && !burst_is_clean(burst);
    unsigned allowed = is_due                                              ? 5
                       : (is_sharp && slot.fit == SLOT_NEAR && is_spoiled) ? 5
                       : slot.fit == SLOT_HIT && is_spoiled                ? 3
                                                                           : MAX_OBJECTIONS;
    /* An id that is read wrongly still comes on time. */
    if (has_other_identity(profile, burst))
        objections +=
            is_due && slot.number <= 2 && objections == 0 && may_be_misread(profile, burst) ? 2
                                                                                            : VETO;
    if (objections > allowed || (profile->emitter->is_silent && is_spoiled && !is_due))
        return -INFINITY;
    double density = slot.fit == SLOT_UNKNOWN ? unscheduled_density(profile, burst) : slot.density;
    return log(density) + match_likelihood(profile, burst) - objection_cost * objections -
           (profile->emitter->is_silent ? silent_cost : 0);
}

/* As a further burst of the profile's open transmission. */
static double score_sequel(const struct profile *profile, const struct burst *burst)
{
    const struct open_transmission *open = profile->open;
    enum likeness likeness = MIN(findings_compare(&open->best.findings, &burst->findings),
                                 findings_compare(&profile->findings, &burst->findings));
    if (likeness == LIKENESS_UNKNOWN)
        likeness = findings_compare(&open->best.findings, &burst->findings);
    double tolerance_hz = profile_frequency_tolerance_hz(profile, burst);
    double error_hz = fmin(fabs(burst->frequency_hz - open->last.frequency_hz),
                           fabs(burst->frequency_hz - profile->frequency_hz.mean));
    double level_error_db = burst_level_db(burst) - burst_level_db(&open->last);
    bool is_overdue = profile->span.count >= 3 && profile->span.scatter < 0.3 &&
                      burst_end_s(burst) - open->start_s > 1.2 * exp(profile->span.mean) + 0.02;
    double length = fmin(
        length_error(profile, burst),
        fabs(log((burst->duration_s + length_floor_s) / (open->last.duration_s + length_floor_s))));
    bool is_repeat = length < same_length && !is_overdue && fabs(level_error_db) < 3;
    unsigned objections = object_to_findings(likeness, burst, is_repeat) +
                          (length > length_tolerance) + is_overdue + (fabs(level_error_db) > 6) +
                          (error_hz > 6 * tolerance_hz
                               ? VETO
                               : (error_hz > 3 * tolerance_hz) +
                                     (error_hz > tolerance_hz && likeness != LIKENESS_SAME_TIMING));
    if (has_other_identity(profile, burst))
        objections +=
            is_repeat && profile->span.count >= 3 && may_be_misread(profile, burst) ? 1 : VETO;
    if (objections > MAX_OBJECTIONS)
        return -INFINITY;
    return log(is_overdue ? 0.02 : 2) - objection_cost * objections +
           log_density(error_hz, frequency_sigma_hz(profile, burst)) +
           log_density(length, burst_is_clean(burst) ? 0.05 : 0.2) + log_density(level_error_db, 2);
}

/* Nuisances that fill the band differ in little but where they are. */
static double score_wideband(const struct profile *profile, const struct burst *burst)
{
    return overlaps(profile, burst)
               ? -fabs(burst->centre_hz - profile->frequency_hz.mean) / burst->bandwidth_hz
               : -INFINITY;
}

struct profile *match_by_features(const struct burst *burst, struct profile *const *neighbours,
                                  unsigned count)
{
    struct profile *best = NULL;
    double best_score = -INFINITY;
    for (unsigned i = 0; i < count; i++) {
        struct profile *profile = neighbours[i];
        double score = burst->kind == EMITTER_WIDEBAND ? score_wideband(profile, burst)
                                                       : score_start(profile, burst);
        if (burst->kind == EMITTER_BURST && profile->open &&
            match_is_adjacent(profile->open, burst))
            score = fmax(score, score_sequel(profile, burst));
        if (!profile->emitter->id)
            score -= candidate_cost * (1 + 2 * profile->shadowed_count / (profile->count + 1));
        if (score > best_score) {
            best = profile;
            best_score = score;
        }
    }
    return best;
}
