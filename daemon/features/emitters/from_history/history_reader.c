#include "features/emitters/from_history/history_reader.h"

#include <math.h>

#include "base/json.h"
#include "base/log.h"
#include "features/history/search/search.h"

enum {
    VERSION = 1,
    MAX_COLUMNS = 16384,
    MAX_MARKS = 1000,
    MAX_GAPS = 256,     /* the longest are kept */
    CONTEXT_ROWS = 900, /* on each side of what is new, from which the usual level is learned */
    LASTING_S = 60,
    DAY_S = 86400,
};

struct mark {
    struct history_grid grid; /* only its bins, and whether it is imported */
    double from_s, to_s;
    bool is_current; /* it was brought up to date in this run */
};

struct history_reader {
    struct inventory *inventory;
    char *path;
    GArray *marks; /* NULL until they are loaded */
    GArray *gaps;  /* mark: periods within those in which a log had no rows */
    bool has_changed, has_warned;
};

struct history_reader *history_reader_create(struct inventory *inventory, const char *folder)
{
    struct history_reader *reader = g_new0(struct history_reader, 1);
    reader->inventory = inventory;
    reader->path = g_build_filename(folder, "emitters-read.json", NULL);
    return reader;
}

void history_reader_destroy(struct history_reader *reader)
{
    if (!reader)
        return;
    g_clear_pointer(&reader->marks, g_array_unref);
    g_clear_pointer(&reader->gaps, g_array_unref);
    g_free(reader->path);
    g_free(reader);
}

/* ---- Marks ---- */

static double number_of(const cJSON *json, const char *key)
{
    return cJSON_GetNumberValue(cJSON_GetObjectItem(json, key));
}

static GArray *read_marks(const cJSON *json, const char *key)
{
    GArray *marks = g_array_new(false, false, sizeof(struct mark));
    const cJSON *list =
        number_of(json, "version") == VERSION ? cJSON_GetObjectItem(json, key) : NULL;
    for (const cJSON *item = list ? list->child : NULL; item; item = item->next) {
        double count = number_of(item, "bins");
        struct mark mark = {.from_s = number_of(item, "from"), .to_s = number_of(item, "to")};
        if (!(count >= 1 && count <= HISTORY_MAX_BINS && mark.from_s <= mark.to_s))
            continue;
        mark.grid.bins =
            (struct bins){number_of(item, "start_hz"), number_of(item, "bin_hz"), (uint32_t)count};
        mark.grid.is_imported = cJSON_IsTrue(cJSON_GetObjectItem(item, "imported"));
        g_array_append_val(marks, mark);
    }
    return marks;
}

/* A file that is missing or damaged only costs another reading. */
static void load_marks(struct history_reader *reader)
{
    g_autofree char *text = NULL;
    size_t bytes = 0;
    g_autoptr(cJSON) json = g_file_get_contents(reader->path, &text, &bytes, NULL)
                                ? json_parse(text, bytes, &(struct error){0})
                                : NULL;
    reader->marks = read_marks(json, "read");
    reader->gaps = read_marks(json, "gaps");
}

static void write_marks(cJSON *json, const char *key, const GArray *marks)
{
    cJSON *list = cJSON_AddArrayToObject(json, key);
    for (guint i = 0; i < marks->len; i++) {
        const struct mark *mark = &g_array_index(marks, struct mark, i);
        cJSON *item = cJSON_CreateObject();
        cJSON_AddItemToArray(list, item);
        cJSON_AddNumberToObject(item, "start_hz", mark->grid.bins.start_hz);
        cJSON_AddNumberToObject(item, "bin_hz", mark->grid.bins.bin_hz);
        cJSON_AddNumberToObject(item, "bins", mark->grid.bins.count);
        cJSON_AddBoolToObject(item, "imported", mark->grid.is_imported);
        cJSON_AddNumberToObject(item, "from", mark->from_s);
        cJSON_AddNumberToObject(item, "to", mark->to_s);
    }
}

void history_reader_save(struct history_reader *reader)
{
    if (!reader->has_changed)
        return;
    reader->has_changed = false;
    g_autoptr(cJSON) json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "version", VERSION);
    write_marks(json, "read", reader->marks);
    write_marks(json, "gaps", reader->gaps);
    char *text = cJSON_PrintUnformatted(json);
    g_file_set_contents_full(reader->path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0600, NULL);
    cJSON_free(text);
}

/* JSON may round the last digit. */
static bool is_mark_of(const struct mark *mark, const struct history_grid *grid)
{
    const struct bins *a = &mark->grid.bins, *b = &grid->bins;
    return a->count == b->count && mark->grid.is_imported == grid->is_imported &&
           fabs(a->start_hz - b->start_hz) < 1e-3 && fabs(a->bin_hz - b->bin_hz) < 1e-6;
}

static struct mark *find_mark(struct history_reader *reader, const struct search_setup *setup)
{
    for (guint i = 0; i < reader->marks->len; i++)
        if (is_mark_of(&g_array_index(reader->marks, struct mark, i), &setup->grid))
            return &g_array_index(reader->marks, struct mark, i);
    if (reader->marks->len >= MAX_MARKS)
        g_array_remove_index(reader->marks, 0);
    g_array_append_vals(reader->marks,
                        &(struct mark){setup->grid, setup->from_s, setup->from_s, false}, 1);
    return &g_array_index(reader->marks, struct mark, reader->marks->len - 1);
}

static int compare_lengths(const void *a, const void *b)
{
    const struct mark *first = a, *second = b;
    double shorter_s = (second->to_s - second->from_s) - (first->to_s - first->from_s);
    return (shorter_s > 0) - (shorter_s < 0);
}

/* Less than a search needs is jitter, or not worth reading. */
static void add_gap(struct history_reader *reader, const struct history_grid *grid, double from_s,
                    double to_s)
{
    if (!grid->is_imported || to_s - from_s < SEARCH_MIN_ROWS * (double)history_tier_s[grid->tier])
        return;
    g_array_append_vals(reader->gaps, &(struct mark){*grid, from_s, to_s, false}, 1);
    if (reader->gaps->len > MAX_GAPS) {
        g_array_sort(reader->gaps, compare_lengths);
        g_array_set_size(reader->gaps, MAX_GAPS);
    }
}

/* ---- Sightings ---- */

/* One stretch of one set of bins. */
struct reading {
    struct history_reader *reader;
    const struct history_source *source;
    const struct search_setup *setup;
    bool is_growing; /* so an episode that reaches its end is not over */
    bool is_live;
    const struct mark *gap; /* that is being filled, or NULL */
};

static enum emitter_kind kind_of(const struct episode *episode, const struct bins *bins)
{
    double width_hz = episode->stop_hz - episode->start_hz, span_hz = bins->count * bins->bin_hz;
    bool is_wide = width_hz > span_hz / 2 || width_hz > CLAMP(span_hz / 4, 300e3, 10e6);
    if (!isnan(episode->spacing_hz) || (is_wide && !episode->drifts))
        return EMITTER_WIDEBAND;
    return episode->duration_s > DAY_S ? EMITTER_CONTINUOUS : EMITTER_BURST;
}

static void sight_episode(const struct reading *reading, const struct episode *episode)
{
    enum emitter_kind kind = kind_of(episode, &reading->setup->grid.bins);
    /* Two signals that happened to come together are known by the stronger. */
    struct frequency_range band =
        kind != EMITTER_WIDEBAND && episode->lines > 1
            ? episode->strongest_band
            : (struct frequency_range){episode->start_hz, episode->stop_hz};
    struct emitter_sighting sighting = {
        .kind = kind,
        .time_s = episode->time_s,
        .duration_s = episode->duration_s,
        .frequency_hz = (band.start_hz + band.stop_hz) / 2,
        .bandwidth_hz = band.stop_hz - band.start_hz,
        .level_dbfs = episode->level_db,
        .gain_db = episode->gain_db,
        .snr_db = episode->rise_db,
        .resolution_s = episode->row_s,
        .bin_hz = episode->bin_hz,
        /* Any other has been counted by its part outside the gap. */
        .is_unread = reading->gap && episode->time_s >= reading->gap->from_s,
        .is_from_history = !reading->is_live};
    inventory_add_sighting(reading->reader->inventory, &sighting);
}

static void sight_signal(const struct reading *reading, const struct found_signal *found,
                         struct history_period new, double row_s)
{
    double from_s = fmax(found->from_s, new.from_s), to_s = fmin(found->to_s, new.to_s);
    struct emitter_sighting sighting = {.kind = EMITTER_CONTINUOUS,
                                        .time_s = from_s,
                                        .duration_s = to_s - from_s,
                                        .frequency_hz = found->signal.frequency_hz,
                                        .bandwidth_hz = found->signal.bandwidth_hz,
                                        .level_dbfs = found->signal.level_db,
                                        .gain_db = found->gain_db,
                                        .snr_db = found->signal.snr_db,
                                        .resolution_s = row_s,
                                        .bin_hz = found->bin_hz,
                                        .is_unread = reading->gap != NULL,
                                        .follows_gap = found->from_s <= new.from_s + 2 * row_s,
                                        .is_from_history = !reading->is_live};
    if (found->from_s < found->to_s && from_s < to_s)
        inventory_add_sighting(reading->reader->inventory, &sighting);
}

/* A steady signal that comes back is an episode until it has been on for most of the rows. */
static bool sight_return(const struct reading *reading, const struct episode *episode,
                         struct history_period new)
{
    struct frequency_range band = {episode->start_hz, episode->stop_hz};
    double end_s = episode->time_s + episode->duration_s;
    if (episode->duration_s < fmax(LASTING_S, 3 * episode->row_s) || episode->lines > 1 ||
        !inventory_awaits_steady(reading->reader->inventory, band, fmin(end_s, new.to_s)))
        return false;
    struct found_signal found = episode_as_signal(episode);
    sight_signal(reading, &found, new, episode->row_s);
    return true;
}

/* An episode belongs to the stretch in which it ends. */
static void hand_over(const struct reading *reading, const struct search_result *result,
                      struct history_period new)
{
    double covered_s = new.from_s;
    for (guint i = 0; i < result->stretches->len; i++) {
        struct history_period part = g_array_index(result->stretches, struct history_period, i);
        part.from_s = fmax(part.from_s, new.from_s);
        part.to_s = fmin(part.to_s, new.to_s);
        if (part.from_s >= part.to_s)
            continue;
        add_gap(reading->reader, &reading->setup->grid, covered_s, part.from_s);
        covered_s = part.to_s;
        for (guint j = 0; j < result->signals->len; j++)
            sight_signal(reading, &g_array_index(result->signals, struct found_signal, j), part,
                         result->row_s);
    }
    add_gap(reading->reader, &reading->setup->grid, covered_s, new.to_s);
    for (guint i = 0; i < result->episodes->len; i++) {
        const struct episode *episode = &g_array_index(result->episodes, struct episode, i);
        double end_s = episode->time_s + episode->duration_s;
        if (end_s > new.from_s && !sight_return(reading, episode, new) && end_s <= new.to_s)
            sight_episode(reading, episode);
    }
    const struct bins *bins = &reading->setup->grid.bins;
    struct frequency_range band = {bins->start_hz, bins->start_hz + bins->count * bins->bin_hz};
    double watched_s = new.to_s - fmax(new.from_s, result->unbroken_from_s);
    if (reading->is_live && result->row_s > 0 && watched_s > 0)
        inventory_add_watch(
            reading->reader->inventory,
            &(struct watch){WATCH_SPECTRA, band, new.to_s, watched_s, result->gain_db, 0});
}

/* Returns how far it came. */
static double read_period(const struct reading *reading, double from_s, double to_s)
{
    const struct search_setup *setup = reading->setup;
    double longest_s = search_finest_period_s(setup, MAX_COLUMNS);
    while (from_s < to_s) {
        double new_s = fmin(to_s - from_s, 0.75 * longest_s);
        double around_s = fmax(CONTEXT_ROWS * (double)history_tier_s[setup->grid.tier], new_s / 6);
        struct search_query query = {{from_s - around_s, from_s + new_s + around_s, false},
                                     {NAN, NAN},
                                     0,
                                     MAX_COLUMNS,
                                     setup};
        struct search_result result;
        struct error err;
        bool ok = history_search(reading->source, &query, &result, &err);
        if (!ok && !reading->reader->has_warned)
            log_warning("cannot look for emitters in the history: %s", err.text);
        reading->reader->has_warned |= !ok;
        /* The last rows of a sweep wait for more, or for an episode in them to end. */
        double end_s = fmin(from_s + new_s, setup->to_s - reading->is_growing * 2 * result.row_s);
        ok = ok && !atomic_load(reading->source->is_cancelled) && end_s > from_s &&
             (result.row_s > 0 || end_s < setup->to_s);
        if (ok)
            hand_over(reading, &result, (struct history_period){from_s, end_s, false});
        search_result_clear(&result);
        if (!ok || end_s < from_s + new_s)
            return ok ? end_s : from_s;
        from_s = end_s;
    }
    return to_s;
}

static bool has_rows(const struct history_source *source, const struct mark *gap)
{
    /* The rows at its ends may reach into it. */
    double margin_s = (gap->to_s - gap->from_s) / 1000 + 1;
    g_autoptr(GArray) setups = search_setups_read(
        source, (struct history_period){gap->from_s + margin_s, gap->to_s - margin_s, false},
        (struct frequency_range){NAN, NAN}, &(struct error){0});
    for (guint i = 0; setups && i < setups->len; i++)
        if (is_mark_of(gap, &g_array_index(setups, struct search_setup, i).grid))
            return true;
    return false;
}

/* Reading a gap lists what is still missing of it. */
static void read_filled_gaps(struct reading reading)
{
    GArray *gaps = reading.reader->gaps;
    g_autoptr(GArray) filled = g_array_new(false, false, sizeof(struct mark));
    for (guint i = gaps->len; i-- > 0;) {
        const struct mark *gap = &g_array_index(gaps, struct mark, i);
        if (is_mark_of(gap, &reading.setup->grid) && has_rows(reading.source, gap)) {
            g_array_prepend_vals(filled, gap, 1);
            g_array_remove_index(gaps, i);
        }
    }
    for (guint i = 0; i < filled->len; i++) {
        reading.gap = &g_array_index(filled, struct mark, i);
        double end_s = read_period(&reading, reading.gap->from_s, reading.gap->to_s);
        add_gap(reading.reader, &reading.setup->grid, end_s, reading.gap->to_s);
    }
    if (filled->len > 0) {
        reading.reader->has_changed = true;
        history_reader_save(reading.reader);
    }
}

static bool read_setup(struct reading reading, bool is_sweeping, double now_s)
{
    const struct search_setup *setup = reading.setup;
    read_filled_gaps(reading);
    struct mark *mark = find_mark(reading.reader, setup), before = *mark;
    double slack_s = 2 * (double)history_tier_s[setup->grid.tier];
    if (setup->from_s < mark->from_s - slack_s &&
        read_period(&reading, setup->from_s, mark->from_s) == mark->from_s)
        mark->from_s = setup->from_s;
    reading.is_growing =
        is_sweeping && !setup->grid.is_imported && setup->to_s > now_s - 60 - 3 * slack_s;
    /* The clock was ahead, and the sweep must not wait for that time to come. */
    if (reading.is_growing && mark->to_s > now_s + LASTING_S) {
        mark->to_s = now_s;
        mark->from_s = fmin(mark->from_s, now_s);
    }
    reading.is_live = reading.is_growing && mark->is_current;
    if (setup->to_s > mark->to_s)
        mark->to_s = read_period(&reading, mark->to_s, setup->to_s);
    mark->is_current = reading.is_growing;
    reading.reader->has_changed |= mark->from_s != before.from_s || mark->to_s != before.to_s;
    return mark->to_s > before.to_s;
}

static int compare_starts(const void *a, const void *b)
{
    const struct search_setup *first = a, *second = b;
    return (first->from_s > second->from_s) - (first->from_s < second->from_s);
}

bool history_reader_run(struct history_reader *reader, const struct history_source *source,
                        bool is_sweeping, double now_s)
{
    if (!reader->marks)
        load_marks(reader);
    g_autoptr(GArray) setups = search_setups_read(
        source, (struct history_period){NAN, is_sweeping ? now_s + LASTING_S : NAN, false},
        (struct frequency_range){NAN, NAN}, &(struct error){0});
    bool has_read = false;
    if (setups)
        g_array_sort(setups, compare_starts);
    for (guint i = 0; setups && i < setups->len; i++) {
        const struct search_setup *setup = &g_array_index(setups, struct search_setup, i);
        if (setup->grid.is_imported || setup->grid.basis == OCCUPANCY_SAMPLED)
            has_read |= read_setup((struct reading){reader, source, setup, .gap = NULL},
                                   is_sweeping, now_s);
    }
    return has_read;
}
