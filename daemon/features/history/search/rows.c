#include "features/history/search/rows.h"

#include <math.h>

#include "base/iq.h"
#include "features/history/store/quantize.h"

static bool have_same_setup(const struct history_grid *a, const struct history_grid *b)
{
    return a->bins.start_hz == b->bins.start_hz && a->bins.bin_hz == b->bins.bin_hz &&
           a->bins.count == b->bins.count && a->noise_bandwidth_hz == b->noise_bandwidth_hz &&
           a->is_imported == b->is_imported;
}

static void add_to_setups(GArray *setups, const struct history_grid *grid,
                          const struct row_time *time)
{
    guint index = setups->len;
    while (index > 0 &&
           !have_same_setup(&g_array_index(setups, struct search_setup, index - 1).grid, grid))
        index--;
    if (index == 0) {
        g_array_append_vals(setups, &(struct search_setup){*grid, INFINITY, -INFINITY, 0}, 1);
        index = setups->len;
    }
    struct search_setup *setup = &g_array_index(setups, struct search_setup, index - 1);
    setup->grid.tier = MIN(setup->grid.tier, grid->tier);
    setup->from_s = fmin(setup->from_s, (double)time->start_s);
    setup->to_s = fmax(setup->to_s, (double)row_time_end_s(time));
    setup->stored_s += time->duration_s;
}

static int compare_setups(const void *a, const void *b)
{
    const struct search_setup *first = a, *second = b;
    return (first->stored_s < second->stored_s) - (first->stored_s > second->stored_s);
}

GArray *search_setups_read(const struct history_source *source, struct history_period period,
                           struct frequency_range range, struct error *err)
{
    g_autoptr(GArray) setups = g_array_new(false, false, sizeof(struct search_setup));
    struct scan scan;
    scan_open(&scan, source, period, 0);
    for (guint i = 0; i < scan.parts->len; i++) {
        const struct scan_part *part = &g_array_index(scan.parts, struct scan_part, i);
        struct chunk chunk;
        if (part->key.strip != 0 || bins_select(&part->grid->bins, range, UINT32_MAX).count == 0 ||
            !scan_read_times(&scan, part, &chunk))
            continue;
        for (size_t row = 0; row < chunk.rows; row++)
            if (chunk.times[row].observed_s > 0)
                add_to_setups(setups, part->grid, &chunk.times[row]);
    }
    g_array_sort(setups, compare_setups);
    return scan_close(&scan, err) ? g_steal_pointer(&setups) : NULL;
}

/* ---- Reading ---- */

static void choose_columns(struct row_reader *reader, const struct search_setup *setup,
                           struct frequency_range range, uint32_t max_columns)
{
    const struct bins *bins = &setup->grid.bins;
    struct bins_selection wanted = bins_select(bins, range, UINT32_MAX);
    for (reader->zoom = 0;; reader->zoom++) {
        uint32_t group = 1U << (reader->zoom * ZOOM_SHIFT);
        reader->first = wanted.first / group;
        reader->columns = (struct bins){
            bins->start_hz + (reader->first * group + (group - 1) / 2.0) * bins->bin_hz,
            group * bins->bin_hz,
            history_zoom_bins(wanted.first + wanted.count, reader->zoom) - reader->first};
        if (reader->columns.count <= max_columns || reader->zoom + 1 == history_zooms(bins->count))
            return;
    }
}

struct bins row_reader_columns(const struct search_setup *setup, struct frequency_range range,
                               uint32_t max_columns)
{
    struct row_reader reader;
    choose_columns(&reader, setup, range, max_columns);
    return reader.columns;
}

/* The strips of the same rows compare as equal. */
static int compare_parts(const void *a, const void *b)
{
    const struct scan_part *first = a, *second = b;
    const int64_t differences[] = {first->from_s - second->from_s, first->to_s - second->to_s,
                                   first->key.tier - second->key.tier,
                                   first->key.grid - second->key.grid};
    for (size_t i = 0; i < G_N_ELEMENTS(differences); i++)
        if (differences[i] != 0)
            return differences[i] < 0 ? -1 : 1;
    return 0;
}

void row_reader_open(struct row_reader *reader, const struct history_source *source,
                     const struct search_setup *setup, struct history_period period,
                     struct frequency_range range, uint32_t max_rows, uint32_t max_columns)
{
    choose_columns(reader, setup, range, max_columns);
    scan_open(&reader->scan, source, period, max_rows * 2 / 5);
    struct scan_part *parts = (struct scan_part *)reader->scan.parts->data;
    guint kept = 0;
    for (guint i = 0; i < reader->scan.parts->len; i++) {
        struct scan_strip strip = scan_strip_of(&parts[i], reader->zoom);
        if (have_same_setup(parts[i].grid, &setup->grid) && strip.bins > 0 &&
            strip.first < reader->first + reader->columns.count &&
            strip.first + strip.bins > reader->first)
            parts[kept++] = parts[i];
    }
    g_array_set_size(reader->scan.parts, kept);
    g_array_sort(reader->scan.parts, compare_parts);
}

bool row_reader_close(struct row_reader *reader, struct error *err)
{
    return scan_close(&reader->scan, err);
}

struct pending_row {
    const struct history_grid *grid;
    struct search_row *row;
};

/* Chunks of different gains overlap in time, so rows wait until no earlier one can come. */
struct pass {
    struct row_reader *reader;
    search_row_handler *handle;
    void *context;
    GArray *pending;
    uint16_t *levels;
    const struct history_grid *last_grid;
    double last_end_s;
};

static struct search_row *new_row(const struct row_reader *reader, const struct scan_part *part,
                                  const struct row_time *time)
{
    struct search_row *row = g_malloc(sizeof *row + reader->columns.count * sizeof(float));
    *row = (struct search_row){(double)time->start_s, time->duration_s, time->observed_s,
                               .gain_db = (float)part->grid->gain_db};
    for (uint32_t i = 0; i < reader->columns.count; i++)
        row->levels_db[i] = NAN;
    return row;
}

static void copy_strip(const struct row_reader *reader, struct scan_strip strip,
                       const uint16_t *levels, struct search_row *row)
{
    size_t first = MAX(strip.first, reader->first),
           end = MIN(strip.first + strip.bins, reader->first + reader->columns.count);
    const uint16_t *from = levels + (first - strip.first);
    float *to = row->levels_db + (first - reader->first);
    for (size_t i = 0; i < end - first; i++)
        to[i] = from[i] ? dequantize_db(from[i]) : NAN;
}

static void load_strips(struct pass *pass, const struct scan_part *parts, size_t count)
{
    struct row_reader *reader = pass->reader;
    struct search_row *rows[TILE_ROWS] = {0};
    for (const struct scan_part *part = parts; part < parts + count; part++) {
        struct scan_strip strip = scan_strip_of(part, reader->zoom);
        struct chunk chunk;
        if (!scan_read_times(&reader->scan, part, &chunk) ||
            (!part->row &&
             !chunk_read_trace(reader->scan.db, &chunk, false, strip.bins, pass->levels)))
            continue;
        const uint16_t *levels = part->row
                                     ? part->row->mean + history_row_offset(part->row, reader->zoom)
                                     : pass->levels;
        for (size_t i = 0; i < chunk.rows; i++) {
            if (chunk.times[i].observed_s == 0)
                continue;
            if (!rows[i]) {
                rows[i] = new_row(reader, part, &chunk.times[i]);
                g_array_append_vals(pass->pending, &(struct pending_row){part->grid, rows[i]}, 1);
            }
            copy_strip(reader, strip, levels + i * strip.bins, rows[i]);
        }
    }
}

static void hand_over(struct pass *pass, const struct history_grid *grid, struct search_row *row)
{
    double end_s = row->start_s + row->duration_s, gap_s = row->start_s - pass->last_end_s;
    if (gap_s <= -row->duration_s)
        return;
    row->follows_break =
        pass->last_grid && (gap_s > fmax(row->duration_s, 2) || grid->run != pass->last_grid->run ||
                            !same_or_unknown(grid->gain_db, pass->last_grid->gain_db));
    /* The times of a log jitter. */
    if (gap_s < row->duration_s / 2) {
        row->start_s = pass->last_end_s;
        row->duration_s = end_s - row->start_s;
    }
    pass->last_grid = grid;
    pass->last_end_s = end_s;
    pass->handle(pass->context, row);
}

static int compare_rows(const void *a, const void *b)
{
    const struct pending_row *first = a, *second = b;
    return (first->row->start_s > second->row->start_s) -
           (first->row->start_s < second->row->start_s);
}

static void hand_over_before(struct pass *pass, double time_s)
{
    g_array_sort(pass->pending, compare_rows);
    struct pending_row *rows = (struct pending_row *)pass->pending->data;
    guint count = 0;
    for (; count < pass->pending->len && rows[count].row->start_s < time_s; count++) {
        hand_over(pass, rows[count].grid, rows[count].row);
        g_free(rows[count].row);
    }
    if (count > 0)
        g_array_remove_range(pass->pending, 0, count);
}

void row_reader_each(struct row_reader *reader, search_row_handler *handle, void *context)
{
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(struct pending_row));
    g_autofree uint16_t *levels = g_new(uint16_t, TILE_ROWS * STRIP_BINS);
    struct pass pass = {reader, handle, context, pending, levels, NULL, -INFINITY};
    const struct scan_part *parts = (const struct scan_part *)reader->scan.parts->data;
    for (size_t first = 0, end = 0; first < reader->scan.parts->len; first = end) {
        while (end < reader->scan.parts->len && compare_parts(&parts[first], &parts[end]) == 0)
            end++;
        hand_over_before(&pass, (double)parts[first].from_s);
        load_strips(&pass, parts + first, end - first);
    }
    hand_over_before(&pass, INFINITY);
}
