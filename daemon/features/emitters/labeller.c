#include "features/emitters/labeller.h"

#include "base/json.h"
#include "features/emitters/grouping/sightings.h"
#include "features/emitters/grouping/transmissions.h"
#include "features/emitters/presence.h"

/* The tuner's filter weakens the edges of the band, so that absence there says little. */
static const double watched_share = 0.9;

/* One is made for a second transmission, and ever more rarely renewed by a clearer one. */
static bool wants_picture(const struct profile *profile, const struct burst *burst)
{
    const struct picture *picture = profile->emitter->picture;
    if (profile->count == 0 && !(profile->open && profile->open->burst_count >= 8))
        return false;
    uint64_t count = (uint64_t)profile->count;
    bool is_typical = findings_compare(&profile->findings, &burst->findings) < LIKENESS_SIMILAR &&
                      fabs(log(burst->duration_s) - profile->longest_burst.mean) < 0.2;
    return !picture || ((count & (count - 1)) == 0 && is_typical && burst_is_clean(burst) &&
                        !(burst->snr_db < picture->snr_db + 1));
}

static uint64_t label_burst(struct inventory *inventory, const struct burst *burst,
                            const cJSON *messages, bool *is_picture_wanted)
{
    INVENTORY_LOCK(inventory);
    inventory->time_s = burst_end_s(burst);
    inventory->idle_calls = 0;
    transmissions_close(inventory, inventory->time_s);
    struct profile *profile = sightings_find_cause(inventory, burst);
    if (!profile)
        profile = transmissions_add(inventory, burst, messages);
    uint64_t label = profile->label;
    *is_picture_wanted = wants_picture(profile, burst);
    catalog_trim(inventory);
    return label;
}

static void set_picture(struct inventory *inventory, uint64_t label, struct picture *picture)
{
    INVENTORY_LOCK(inventory);
    struct profile *profile = catalog_find_label(inventory, label);
    if (profile && picture) {
        g_free(profile->emitter->picture);
        profile->emitter->picture = picture;
    } else {
        g_free(picture);
    }
}

static uint64_t label_event(void *inventory, const struct event_record *record,
                            const struct event_cut *cut)
{
    g_autoptr(cJSON) messages = record->messages ? cJSON_Parse(record->messages) : NULL;
    struct burst burst = burst_from_event(&record->event, &record->findings, messages);
    if (!isfinite(burst_end_s(&burst) + burst.frequency_hz + burst.bandwidth_hz + burst.peak_dbfs))
        return 0;
    bool is_picture_wanted = false;
    uint64_t label = label_burst(inventory, &burst, messages, &is_picture_wanted);
    if (cut && is_picture_wanted)
        set_picture(inventory, label, picture_make(&record->event, &record->findings, cut));
    return label;
}

void inventory_add_watch(struct inventory *inventory, const struct watch *watch)
{
    if (!(watch->duration_s > 0) || !isfinite(watch->band.start_hz + watch->band.stop_hz))
        return;
    INVENTORY_LOCK(inventory);
    inventory->time_s = watch->time_s;
    if (watch->kind == WATCH_EVENTS)
        transmissions_close(inventory, watch->time_s);
    presence_watch(inventory, watch);
    catalog_trim(inventory);
}

static void watch_events(void *context, const struct event_watch *watch)
{
    struct inventory *inventory = inventory_lock(context);
    double margin_db = inventory->margin_db;
    inventory->idle_calls = 0;
    inventory_unlock(&inventory);
    double middle_hz = watch->tuning.frequency_hz;
    double reach_hz = watch->tuning.sample_rate_hz * watched_share / 2;
    inventory_add_watch(inventory, &(struct watch){WATCH_EVENTS,
                                                   {middle_hz - reach_hz, middle_hz + reach_hz},
                                                   watch->time_s,
                                                   watch->duration_s,
                                                   watch->tuning.gain_db,
                                                   margin_db});
}

void inventory_flush(struct inventory *inventory)
{
    INVENTORY_LOCK(inventory);
    transmissions_close(inventory, INFINITY);
    catalog_trim(inventory);
}

void inventory_flush_if_idle(struct inventory *inventory)
{
    INVENTORY_LOCK(inventory);
    if (++inventory->idle_calls > 2) {
        transmissions_close(inventory, INFINITY);
        catalog_trim(inventory);
    }
}

static gboolean shift_emitter(void *revision G_GNUC_UNUSED, void *value, void *step_s)
{
    const struct emitter *emitter = value;
    for (guint i = 0; i < emitter->parts->len; i++) {
        struct profile *part = emitter_part(emitter, i);
        part->rhythm.anchor_s += *(double *)step_s;
        /* Their times are those of stored events, so they cannot move. */
        if (emitter->id)
            g_array_set_size(part->recent, 0);
    }
    return false;
}

void inventory_shift_clock(struct inventory *inventory, double step_s)
{
    INVENTORY_LOCK(inventory);
    transmissions_close(inventory, INFINITY);
    g_tree_foreach(inventory->by_revision, shift_emitter, &step_s);
}

static uint64_t resolve(void *inventory, const struct event_record *record)
{
    const struct event *event = &record->event;
    struct burst burst = {.time_s = event->time_s,
                          .duration_s = event->duration_s,
                          .centre_hz = event->frequency_hz,
                          .peak_dbfs = event->peak_dbfs,
                          .gain_db = event->tuning.gain_db};
    INVENTORY_LOCK(inventory);
    struct profile *profile = catalog_find_label(inventory, record->emitter);
    return profile ? transmissions_redirect(inventory, profile, &burst, true)->emitter->id : 0;
}

static uint64_t canonical_id(void *inventory, uint64_t id)
{
    INVENTORY_LOCK(inventory);
    const struct emitter *emitter = catalog_find(inventory, id);
    return emitter ? emitter->id : id;
}

struct sources {
    const struct inventory *inventory;
    GHashTable *profiles; /* whose events may resolve to the emitter */
};

static gboolean add_sources(void *revision G_GNUC_UNUSED, void *value, void *context)
{
    const struct emitter *emitter = value;
    const struct sources *sources = context;
    for (guint i = 0; i < emitter->parts->len; i++) {
        struct profile *part = emitter_part(emitter, i);
        for (guint j = 0; j < part->redirects->len; j++) {
            uint64_t label = g_array_index(part->redirects, struct redirect, j).label;
            if (g_hash_table_contains(sources->profiles,
                                      catalog_find_label(sources->inventory, label)))
                g_hash_table_add(sources->profiles, part);
        }
    }
    return false;
}

static GArray *list_labels(void *context, uint64_t id)
{
    struct inventory *inventory = context;
    INVENTORY_LOCK(inventory);
    const struct emitter *emitter = catalog_find(inventory, id);
    g_autoptr(GHashTable) profiles = g_hash_table_new(NULL, NULL);
    for (guint i = 0; emitter && i < emitter->parts->len; i++)
        g_hash_table_add(profiles, emitter_part(emitter, i));
    for (guint known = 0; known < g_hash_table_size(profiles);) {
        known = g_hash_table_size(profiles);
        g_tree_foreach(inventory->by_revision, add_sources, &(struct sources){inventory, profiles});
    }
    GArray *labels = g_array_new(false, false, sizeof(uint64_t));
    GHashTableIter each;
    g_hash_table_iter_init(&each, profiles);
    for (void *key = NULL; g_hash_table_iter_next(&each, &key, NULL);) {
        const struct profile *profile = key;
        g_array_append_val(labels, profile->label);
        g_array_append_vals(labels, profile->aliases->data, profile->aliases->len);
    }
    return labels;
}

struct event_labeller inventory_labeller(struct inventory *inventory)
{
    return (struct event_labeller){label_event,  watch_events, resolve,
                                   canonical_id, list_labels,  inventory};
}

/* ---- The owner's side ---- */

void inventory_configure(struct inventory *inventory, double learning_s, double margin_db)
{
    INVENTORY_LOCK(inventory);
    inventory->learning_s = learning_s;
    inventory->margin_db = margin_db;
}

static gboolean count_emitter(void *id G_GNUC_UNUSED, void *value, void *context)
{
    const struct emitter *emitter = value;
    struct inventory_counts *counts = context;
    counts->passing += emitter->is_passing;
    counts->listed += !emitter->is_passing;
    counts->silent += !emitter->is_passing && emitter->is_silent;
    counts->new += !emitter->is_passing && !emitter->is_silent && emitter->is_new;
    return false;
}

struct inventory_counts inventory_get_counts(struct inventory *inventory)
{
    INVENTORY_LOCK(inventory);
    struct inventory_counts counts = {.forgotten = inventory->forgotten,
                                      .dropped_notices =
                                          queue_get_counts(inventory->notices).dropped};
    g_tree_foreach(inventory->by_id, count_emitter, &counts);
    return counts;
}

void inventory_set_waker(struct inventory *inventory, void (*wake)(void *context), void *context)
{
    INVENTORY_LOCK(inventory);
    inventory->on_notice = wake;
    inventory->notice_context = context;
}

bool inventory_take_notice(struct inventory *inventory, struct emitter_notice *notice)
{
    INVENTORY_LOCK(inventory);
    g_autofree struct emitter_notice *taken = queue_pop(inventory->notices);
    if (!taken)
        return false;
    struct emitter *emitter = catalog_find(inventory, taken->id);
    if (emitter && taken->type == EMITTER_SEEN)
        emitter->has_notice = false;
    *notice = *taken;
    return true;
}
