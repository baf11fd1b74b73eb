#include "features/emitters/presence.h"

enum {
    CROWD = 5,
    CENSUS_S = 30,
};

static const double day_s = 86400;
static const double audible_snr_db = 12;
static const double unknown_gain_step_db = 20; /* to or from AGC */
/* What is on so soon after a change of tuning or gain was revealed by it, or is a spur. */
static const double settling_s = 30;
static const double least_continuous_timeout_s = 60;
static const double false_silence_chance = 1e-6;
static const double gap_half_life_s = 3 * 86400;
static const double lone_passing_s = 7 * 86400;
/* Unheard time is stored in such steps. */
static const double unheard_step_s = 6 * 3600;

/* ---- Coverage ---- */

static bool would_hear(const struct watch *watch, const struct burst *burst, double margin_db)
{
    if (watch->kind != burst->source || !(burst->frequency_hz >= watch->band.start_hz) ||
        !(burst->frequency_hz <= watch->band.stop_hz))
        return false;
    /* More gain can hide a signal too, by overload. */
    double step_db = watch->gain_db - burst->gain_db;
    double loss_db = same_or_unknown(watch->gain_db, burst->gain_db) ? 0
                     : isnan(step_db)                                ? unknown_gain_step_db
                                                                     : fmax(-step_db, step_db / 2);
    loss_db += fmax(watch->margin_db - margin_db, 0);
    return loss_db == 0 || burst->snr_db - loss_db >= audible_snr_db + margin_db;
}

static struct coverage *coverage_at(const struct inventory *inventory, guint index)
{
    return &g_array_index(inventory->coverages, struct coverage, index);
}

static const struct coverage *latest_coverage(const struct inventory *inventory,
                                              enum watch_kind kind)
{
    for (guint i = inventory->coverages->len; i-- > 0;)
        if (coverage_at(inventory, i)->watch.kind == kind)
            return coverage_at(inventory, i);
    return NULL;
}

double presence_margin_db(const struct inventory *inventory, enum watch_kind kind)
{
    const struct coverage *latest = latest_coverage(inventory, kind);
    return latest ? latest->watch.margin_db : 0;
}

bool presence_is_unexpected(const struct inventory *inventory, const struct burst *burst)
{
    const struct coverage *latest = latest_coverage(inventory, burst->source);
    if (burst->kind == EMITTER_CONTINUOUS && latest &&
        (burst->time_s < latest->since_s + settling_s ||
         !same_or_unknown(burst->gain_db, latest->watch.gain_db) ||
         !would_hear(&latest->watch, burst, latest->watch.margin_db)))
        return false;
    double watched_s = 0, margin_db = latest ? latest->watch.margin_db : 0;
    for (guint i = 0; i < inventory->coverages->len && watched_s < inventory->learning_s; i++)
        if (would_hear(&coverage_at(inventory, i)->watch, burst, margin_db))
            watched_s += coverage_at(inventory, i)->watch.duration_s;
    /* The watch that has just been counted may reach past the burst's start. */
    double since_s = latest ? CLAMP(latest->watch.time_s - burst->time_s, 0, 60) : 0;
    return inventory->learning_s == 0 || watched_s - since_s >= inventory->learning_s;
}

static bool is_same_coverage(const struct watch *a, const struct watch *b)
{
    return a->kind == b->kind && fabs(a->band.start_hz - b->band.start_hz) < 1 &&
           fabs(a->band.stop_hz - b->band.stop_hz) < 1 && same_or_unknown(a->gain_db, b->gain_db) &&
           a->margin_db == b->margin_db;
}

static void add_coverage(struct inventory *inventory, const struct watch *watch)
{
    const struct coverage *latest = latest_coverage(inventory, watch->kind);
    struct coverage added = {*watch, !latest ? 0
                                     : is_same_coverage(&latest->watch, watch)
                                         ? fmin(latest->since_s, watch->time_s)
                                         : watch->time_s - watch->duration_s};
    guint count = inventory->coverages->len, least = 0;
    for (guint i = count; i-- > 0;) {
        const struct watch *old = &coverage_at(inventory, i)->watch;
        if (is_same_coverage(old, watch)) {
            added.watch.duration_s += old->duration_s;
            g_array_remove_index(inventory->coverages, i);
            break;
        }
        if (old->duration_s < coverage_at(inventory, least)->watch.duration_s)
            least = i;
    }
    if (inventory->coverages->len == MAX_COVERAGES)
        g_array_remove_index(inventory->coverages, least);
    g_array_append_val(inventory->coverages, added);
}

/* ---- Passing ones ---- */

static void *crowd_of(const struct emitter *emitter)
{
    const struct identity *identity = emitter_identity(emitter);
    const struct profile *part = emitter_part(emitter, 0);
    unsigned key = identity ? g_str_hash(identity->model)
                            : (unsigned)(int64_t)(part->frequency_hz.mean / 1e6) * 64 +
                                  part->findings.modulation * 4 + part->kind;
    return GUINT_TO_POINTER(key);
}

bool presence_is_in_crowd(const struct inventory *inventory, const struct emitter *emitter)
{
    return emitter_is_brief(emitter) &&
           GPOINTER_TO_UINT(g_hash_table_lookup(inventory->crowds, crowd_of(emitter))) >= CROWD;
}

static gboolean count_if_gone(void *id G_GNUC_UNUSED, void *value, void *crowds)
{
    const struct emitter *emitter = value;
    if (emitter->unheard_s > EMITTER_BRIEF_S && emitter_is_brief(emitter)) {
        unsigned count = GPOINTER_TO_UINT(g_hash_table_lookup(crowds, crowd_of(emitter)));
        g_hash_table_insert(crowds, crowd_of(emitter), GUINT_TO_POINTER(count + 1));
    }
    return false;
}

/* ---- States ---- */

static void announce(struct inventory *inventory, struct emitter *emitter)
{
    emitter->is_news_held = false;
    emitter->is_new = true;
    emitter->announced_s = emitter_last_seen_s(emitter);
    catalog_mark_changed(inventory, emitter, true);
    catalog_notify(inventory, emitter, EMITTER_NEW, emitter->announced_s);
}

void presence_list(struct inventory *inventory, struct emitter *emitter, bool is_unexpected)
{
    catalog_list(inventory, emitter, 0);
    catalog_refile(inventory, emitter_part(emitter, 0));
    emitter->is_news_held = is_unexpected && presence_is_in_crowd(inventory, emitter);
    if (is_unexpected && !emitter->is_news_held)
        announce(inventory, emitter);
    else
        catalog_notify(inventory, emitter, EMITTER_CHANGED, emitter_last_seen_s(emitter));
}

/* So many periods that as many misses in a row are very unlikely. */
static double period_timeout_s(const struct profile *part)
{
    const struct rhythm *rhythm = &part->rhythm;
    if (rhythm->slots < 3 && !(rhythm->slots == 2 && rhythm->jitter_s < 0.005 * rhythm->period_s))
        return NAN;
    double misses = log(false_silence_chance) / log(CLAMP(rhythm->miss_share, 0.05, 0.8));
    return fmax((ceil(misses) + 0.5) * rhythm->period_s, 5);
}

double presence_timeout_s(const struct inventory *inventory, const struct emitter *emitter)
{
    if (!isnan(emitter->silent_after_s))
        return emitter->silent_after_s > 0 ? emitter->silent_after_s : NAN;
    const struct profile *part = emitter_main_part(emitter);
    double timeout_s = part->kind == EMITTER_CONTINUOUS
                           ? fmax(least_continuous_timeout_s, 3 * part->resolution_s)
                           : period_timeout_s(part);
    if (isnan(timeout_s) || presence_is_in_crowd(inventory, emitter))
        return NAN;
    return fmax(timeout_s, 1.5 * emitter->longest_gap_s);
}

void presence_hear(struct inventory *inventory, struct emitter *emitter, double time_s,
                   bool is_live)
{
    bool is_back = is_live && emitter->is_silent;
    /* An absence that was far too long is no habit. */
    if (is_live && emitter->unheard_s > emitter->longest_gap_s &&
        emitter->unheard_s < 3 * presence_timeout_s(inventory, emitter))
        emitter->longest_gap_s = emitter->unheard_s;
    if (is_live) {
        emitter->unheard_s = 0;
        emitter->was_heard = true;
        emitter->is_silent = false;
    }
    emitter->is_passing &= !is_live && emitter_is_brief(emitter);
    catalog_mark_changed(inventory, emitter, is_back);
    if (emitter->is_news_held && !emitter_is_brief(emitter))
        announce(inventory, emitter);
    else if (is_back)
        catalog_notify(inventory, emitter, EMITTER_BACK, time_s);
    catalog_notify(inventory, emitter, EMITTER_SEEN, time_s);
}

struct round {
    struct inventory *inventory;
    const struct watch *watch;
    double fading; /* of the longest gaps */
};

static bool is_sending(const struct emitter *emitter)
{
    for (guint i = 0; i < emitter->parts->len; i++)
        if (emitter_part(emitter, i)->open)
            return true;
    return false;
}

static void count_absence(const struct round *round, struct emitter *emitter)
{
    struct inventory *inventory = round->inventory;
    double before_s = emitter->unheard_s;
    emitter->unheard_s += round->watch->duration_s;
    bool has_passed = emitter->unheard_s > EMITTER_BRIEF_S && !emitter->is_passing &&
                      (presence_is_in_crowd(inventory, emitter) ||
                       (emitter->unheard_s > lone_passing_s && emitter_is_brief(emitter)));
    if (has_passed) {
        emitter->is_passing = true;
        catalog_mark_changed(inventory, emitter, false);
    }
    if (emitter->is_silent || emitter->is_passing || is_sending(emitter))
        return;
    double timeout_s = presence_timeout_s(inventory, emitter);
    if (emitter->unheard_s > timeout_s) {
        emitter->is_silent = true;
        catalog_mark_changed(inventory, emitter, true);
        catalog_notify(inventory, emitter, EMITTER_SILENT, round->watch->time_s);
    } else if (!isnan(timeout_s) &&
               floor(emitter->unheard_s / unheard_step_s) > floor(before_s / unheard_step_s)) {
        catalog_mark_changed(inventory, emitter, false);
    }
}

static gboolean watch_emitter(void *id G_GNUC_UNUSED, void *value, void *context)
{
    const struct round *round = context;
    struct emitter *emitter = value;
    if (emitter->is_new && round->watch->time_s - emitter->announced_s > day_s) {
        emitter->is_new = false;
        catalog_mark_changed(round->inventory, emitter, false);
    }
    struct profile *part = emitter_main_part(emitter);
    struct burst typical = {.source = part->source,
                            .frequency_hz = part->frequency_hz.mean,
                            .gain_db = part->gain_db,
                            .snr_db = part->snr_db.count ? part->snr_db.mean : NAN};
    if (!would_hear(round->watch, &typical, part->margin_db))
        return false;
    /* Another tuning has other spurs, and hides what falls on its DC spike or its edges. */
    double tuned_hz = (round->watch->band.start_hz + round->watch->band.stop_hz) / 2;
    if (part->kind == EMITTER_CONTINUOUS && emitter->was_heard)
        part->tuned_hz = tuned_hz;
    if (part->tuned_hz != 0 && fabs(part->tuned_hz - tuned_hz) > 1)
        return false;
    emitter->longest_gap_s *= round->fading;
    /* A transmission is learned from a moment after its end. */
    if (emitter->was_heard && part->source == WATCH_EVENTS)
        emitter->unheard_s = CLAMP(round->watch->time_s - part->last_end_s, 0, 3);
    if (!emitter->was_heard)
        count_absence(round, emitter);
    emitter->was_heard = false;
    return false;
}

void presence_watch(struct inventory *inventory, const struct watch *watch)
{
    add_coverage(inventory, watch);
    inventory->since_census_s += watch->duration_s;
    if (inventory->since_census_s >= CENSUS_S) {
        inventory->since_census_s = 0;
        g_hash_table_remove_all(inventory->crowds);
        g_tree_foreach(inventory->by_id, count_if_gone, inventory->crowds);
    }
    struct round round = {inventory, watch, exp2(-watch->duration_s / gap_half_life_s)};
    g_tree_foreach(inventory->by_id, watch_emitter, &round);
    if (inventory->on_change)
        inventory->on_change(inventory->change_context, false);
}
