#include "features/emitters/grouping/sightings.h"

#include "features/emitters/grouping/match.h"
#include "features/emitters/grouping/transmissions.h"
#include "features/emitters/presence.h"

/* A steady signal is sighted this often at least, beside the resolution. */
static const double sighting_gap_s = 30;
static const double stronger_db = 6;
static const double longest_sighting_s = 366 * 86400;

/* Of the narrower one's width, or for carriers of their drift. */
static double steady_distance(const struct profile *profile, const struct burst *burst)
{
    double narrow_hz = fmin(profile->bandwidth_hz.mean, burst->bandwidth_hz),
           wide_hz = fmax(profile->bandwidth_hz.mean, burst->bandwidth_hz);
    double reach_hz = fmax(wide_hz / 2 + narrow_hz / 4, 3e-6 * fabs(burst->frequency_hz));
    return fabs(burst->frequency_hz - profile->frequency_hz.mean) / reach_hz;
}

static struct profile *find_steady(const struct inventory *inventory, const struct burst *burst)
{
    struct profile *neighbours[MAX_NEIGHBOURS], *best = NULL;
    unsigned count = catalog_find_neighbours(inventory, burst, neighbours);
    double least = 1;
    for (unsigned i = 0; i < count; i++) {
        double distance = steady_distance(neighbours[i], burst);
        if (distance < least) {
            least = distance;
            best = neighbours[i];
        }
    }
    return best;
}

struct profile *sightings_find_cause(const struct inventory *inventory, const struct burst *burst)
{
    struct burst steady = *burst;
    steady.kind = EMITTER_CONTINUOUS;
    struct profile *profile = burst->kind == EMITTER_BURST && burst->identity_count == 0
                                  ? find_steady(inventory, &steady)
                                  : NULL;
    if (!profile || burst->time_s > profile->last_end_s + sighting_gap_s)
        return NULL;
    bool is_inside = fabs(burst->centre_hz - profile->frequency_hz.mean) <
                         profile->bandwidth_hz.mean / 2 + 1000 &&
                     burst->bandwidth_hz < 2 * profile->bandwidth_hz.mean + 4000;
    bool is_spell = burst->duration_s > 5 && burst->time_s < profile->last_end_s;
    /* All of a station's power can be in one bin for a moment. */
    double total_db =
        profile->level_db.mean + 10 * log10(fmax(profile->bandwidth_hz.mean / 4e3, 1));
    return is_spell || (is_inside && burst_level_db(burst) < total_db + stronger_db) ? profile
                                                                                     : NULL;
}

bool inventory_awaits_steady(struct inventory *inventory, struct frequency_range band,
                             double time_s)
{
    struct burst burst = {.kind = EMITTER_CONTINUOUS,
                          .frequency_hz = (band.start_hz + band.stop_hz) / 2,
                          .bandwidth_hz = band.stop_hz - band.start_hz};
    INVENTORY_LOCK(inventory);
    const struct profile *profile = find_steady(inventory, &burst);
    return profile && profile->last_end_s < time_s &&
           fabs(log(burst.bandwidth_hz / profile->bandwidth_hz.mean)) < log(4);
}

/* Cuts what the profile has had off a sighting from the history. False if nothing is left. */
static bool trim_known(struct profile *profile, struct burst *burst)
{
    double end_s = burst_end_s(burst);
    if (profile->count == 0 || burst->time_s >= profile->last_end_s)
        return true;
    if (burst->time_s < profile->first_seen_s) {
        profile->backfill_to_s = profile->first_seen_s;
        profile->backfill_from_s = burst->time_s;
    }
    if (burst->time_s >= profile->backfill_from_s && burst->time_s < profile->backfill_to_s) {
        profile->backfill_from_s = end_s = fmin(end_s, profile->backfill_to_s);
    } else if (profile->kind == EMITTER_CONTINUOUS) {
        burst->time_s = profile->last_end_s;
    } else {
        return false;
    }
    burst->duration_s = end_s - burst->time_s;
    return burst->duration_s > 0;
}

static void add_steady(struct inventory *inventory, struct profile *profile,
                       const struct burst *burst, double covered_until_s,
                       const struct emitter_sighting *sighting)
{
    bool is_live = !sighting->is_from_history;
    double end_s = burst_end_s(burst);
    double gap_s = sighting_gap_s + 2 * burst->resolution_s;
    /* A pause in which nobody looked ends no spell. */
    bool is_break = is_live ? profile->emitter->unheard_s > 2 * burst->resolution_s + 2
                            : fabs(burst->time_s - covered_until_s) > gap_s &&
                                  !(sighting->follows_gap && burst->time_s > profile->first_seen_s);
    bool is_spell = profile->count == 0 || is_break;
    bool is_latest = !is_live ? end_s >= profile->last_end_s : true;
    if (is_latest) {
        profile_learn_level(profile, burst);
        estimate_add(&profile->frequency_hz, burst->frequency_hz, burst->bandwidth_hz / 8);
        estimate_add(&profile->bandwidth_hz, burst->bandwidth_hz, burst->bandwidth_hz / 8);
        profile->resolution_s = burst->resolution_s;
        profile->last_seen_s = profile->last_end_s = end_s;
    }
    /* An older log may run up to the first spell, and is then a part of it. */
    bool joins =
        !is_latest && !sighting->is_unread && fabs(end_s - profile->backfill_to_s) <= gap_s;
    profile->count += is_spell;
    profile->count -= joins && profile->count > 1;
    profile->first_seen_s = fmin(profile->first_seen_s, burst->time_s);
    activity_add_minutes(&profile->activity, burst->time_s, burst->duration_s,
                         burst_level_db(burst), is_spell);
    catalog_refile(inventory, profile);
    if (!profile->emitter->id)
        presence_list(inventory, profile->emitter,
                      is_live && presence_is_unexpected(inventory, burst));
    presence_hear(inventory, profile->emitter, end_s, is_live);
}

static struct profile *find_episodic(const struct inventory *inventory, const struct burst *burst)
{
    struct profile *neighbours[MAX_NEIGHBOURS];
    unsigned count = catalog_find_neighbours(inventory, burst, neighbours);
    return match_by_features(burst, neighbours, count);
}

void inventory_add_sighting(struct inventory *inventory, const struct emitter_sighting *sighting)
{
    struct burst burst = {.kind = sighting->kind,
                          .source = WATCH_SPECTRA,
                          .time_s = sighting->time_s,
                          .duration_s = CLAMP(sighting->duration_s, 1e-3, longest_sighting_s),
                          .resolution_s = fmax(sighting->resolution_s, 0),
                          .frequency_hz = sighting->frequency_hz,
                          .centre_hz = sighting->frequency_hz,
                          .bandwidth_hz = fmax(fmax(sighting->bandwidth_hz, sighting->bin_hz), 1),
                          .peak_dbfs = sighting->level_dbfs,
                          .gain_db = sighting->gain_db,
                          .snr_db = sighting->snr_db};
    if (!isfinite(burst_end_s(&burst) + burst.frequency_hz + burst.bandwidth_hz + burst.peak_dbfs))
        return;
    INVENTORY_LOCK(inventory);
    bool is_steady = burst.kind == EMITTER_CONTINUOUS, is_live = !sighting->is_from_history;
    struct profile *profile = (is_steady ? find_steady : find_episodic)(inventory, &burst);
    if (!profile) {
        profile = profile_from_burst(inventory->next_label++, &burst);
        catalog_add_candidate(inventory, profile);
    }
    profile = transmissions_redirect(inventory, profile, &burst, false);
    double covered_until_s =
        burst_end_s(&burst) < profile->last_end_s ? profile->backfill_from_s : profile->last_end_s;
    if (is_live || sighting->is_unread || trim_known(profile, &burst)) {
        if (is_steady)
            add_steady(inventory, profile, &burst, covered_until_s, sighting);
        else
            transmissions_add_whole(inventory, profile, &burst, is_live);
    }
    catalog_trim(inventory);
}
