#include "features/history/powerlog/hop.h"

#include <math.h>
#include <string.h>

static const double max_level_db = 1000;
static const double max_frequency_hz = 1e12;
static const double min_step_hz = 1e-3;
/* From this step on, rtl_power gives one level for the whole hop. */
static const double min_total_power_hz = 1e6;
/* rtl_power cuts each edge to a whole number. */
static const double edges_error_hz = 2;

enum {
    /* rtl_power repeats its last level, and with cropping keeps up to two beyond its edges. */
    MAX_SURPLUS = 3
};

/* Counts the empty cells at the end apart, since spreadsheets pad short rows with them. */
static bool read_levels(struct cells *cells, GArray *levels_db, size_t *filled, struct error *cause)
{
    size_t count = 0;
    for (*filled = 0; cells->next; count++) {
        if (count > HOP_MAX_LEVELS)
            return error_set(cause, ERROR_INVALID, "it has over %d levels", HOP_MAX_LEVELS);
        if (count == levels_db->len)
            g_array_set_size(levels_db, 2 * count + 64);
        const char *start = cells->next;
        double level_db;
        enum cell_kind kind = cells_next_number(cells, &level_db);
        if (kind == CELL_TEXT || fabs(level_db) > max_level_db) {
            struct cell cell = cells_next(&(struct cells){start, cells->separator});
            return error_set(cause, ERROR_INVALID, "\"%.*s\" is not a level in dB",
                             CELL_EXCERPT(cell));
        }
        g_array_index(levels_db, float, count) = (float)level_db;
        if (kind != CELL_EMPTY)
            *filled = count + 1;
    }
    g_array_set_size(levels_db, count);
    return true;
}

/* Whether the edges are that many steps apart, given that the step may have been rounded. */
static bool spans(const struct hop *hop, double step_hz, size_t steps)
{
    bool has_two_decimals = fabs(step_hz * 100 - round(step_hz * 100)) < 1e-5;
    double step_error_hz = has_two_decimals ? 0.005 : step_hz * 1e-7;
    return fabs(hop->high_hz - hop->low_hz - step_hz * (double)steps) <=
           fmin(edges_error_hz, step_hz / 2) + step_error_hz * (double)steps;
}

static void place(struct hop *hop, double step_hz, size_t steps, size_t count)
{
    double width_hz = hop->high_hz - hop->low_hz;
    bool is_exact = steps == 0 || fabs(width_hz - step_hz * (double)steps) <= edges_error_hz;
    double bin_hz = is_exact ? step_hz : width_hz / (double)steps;
    size_t below_centre = count / 2;
    bool is_total_power = count == 1 && step_hz >= min_total_power_hz;
    double start_hz = count == steps && !is_total_power
                          ? hop->low_hz
                          : hop->low_hz + width_hz / 2 - bin_hz * (double)below_centre;
    hop->bins = (struct bins){start_hz, bin_hz, (uint32_t)count};
}

static bool place_with_extra_column(struct hop *hop, double step_hz, size_t count)
{
    for (size_t surplus = 1; count > 1 && surplus <= MIN(MAX_SURPLUS, count); surplus++) {
        if (spans(hop, step_hz, count - surplus)) {
            place(hop, step_hz, count - surplus, count - 1);
            return hop->has_extra_column = true;
        }
    }
    return false;
}

static bool ends_with_repeat(const float *levels_db, size_t count)
{
    return count > 1 && (levels_db[count - 1] == levels_db[count - 2] ||
                         (isnan(levels_db[count - 1]) && isnan(levels_db[count - 2])));
}

static bool find_bins(struct hop *hop, double step_hz, const GArray *levels_db, size_t filled,
                      struct error *cause)
{
    bool is_plain = filled > 0 && spans(hop, step_hz, filled);
    if ((!is_plain || ends_with_repeat((void *)levels_db->data, filled)) &&
        place_with_extra_column(hop, step_hz, filled))
        return true;
    double steps = is_plain ? (double)filled : round((hop->high_hz - hop->low_hz) / step_hz);
    if (steps < MAX(filled, 1) || steps > levels_db->len || !spans(hop, step_hz, (size_t)steps))
        return error_set(cause, ERROR_INVALID,
                         "it has %zu levels where its edges and step give %.0f", filled, steps);
    place(hop, step_hz, (size_t)steps, (size_t)steps);
    return true;
}

/* A last line that is cut from -101.25 to -1 would read as a strong signal. */
static void drop_truncated_level(const struct line *line, const struct hop *hop, GArray *levels_db)
{
    const char *digits = line->text + strlen(line->text);
    while (digits > line->text + 1 && g_ascii_isdigit(digits[-1]))
        digits--;
    float *last_db = &g_array_index(levels_db, float, hop->bins.count - 1);
    bool is_whole = *digits && strchr("- ", digits[-1]);
    if (is_whole && hop->bins.count == levels_db->len && hop->bins.count > 1 &&
        last_db[-1] != floorf(last_db[-1]))
        *last_db = NAN;
}

static bool check_band(const struct hop *hop, double step_hz, struct error *cause)
{
    if (fabs(hop->low_hz) > max_frequency_hz || hop->high_hz > max_frequency_hz ||
        hop->high_hz < hop->low_hz)
        return error_set(cause, ERROR_INVALID, "%g to %g Hz is not a band", hop->low_hz,
                         hop->high_hz);
    return (step_hz >= min_step_hz && step_hz <= max_frequency_hz) ||
           error_set(cause, ERROR_INVALID, "its fifth cell is not a step in Hz");
}

/* soapy_power prints all the digits of its levels, and a decimal point in its edges. A spreadsheet
 * may take away either. hackrf_sweep keeps a quarter of each FFT at 20 MS/s. */
static enum logger find_logger(const struct hop *hop, struct cell low, double samples,
                               const float *levels_db)
{
    if (hop->has_extra_column)
        return LOGGER_RTL_POWER;
    for (uint32_t i = 0; i < MIN(hop->bins.count, 8); i++)
        if (fabs(levels_db[i] * 100.0 - round(levels_db[i] * 100.0)) > 0.01 ||
            (levels_db[i] > 0 && levels_db[i] < 0.005))
            return LOGGER_SOAPY_POWER;
    if (hop->high_hz - hop->low_hz == 5e6 && samples == 4.0 * hop->bins.count)
        return LOGGER_HACKRF_SWEEP;
    return low.size > 2 && memcmp(low.text + low.size - 2, ".0", 2) == 0 ? LOGGER_SOAPY_POWER
                                                                         : LOGGER_RTL_POWER;
}

/* soapy_power's densities are far below 1 in full scale, so in dB they are negative, and with its
 * --linear they lie between 0 and 1. */
static void convert_linear(float *levels, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (levels[i] < 0 || levels[i] >= 1)
            return;
    for (size_t i = 0; i < count; i++)
        levels[i] = levels[i] > 0 ? 10 * log10f(levels[i]) : NAN;
}

enum hop_status hop_read(const struct line *line, enum date_order *order, struct hop *hop,
                         GArray *levels_db, struct error *cause)
{
    struct cells cells = cells_start(line->text);
    if (cells.next[strspn(cells.next, " \t,;\"\x1a")] == '\0')
        return HOP_BLANK;
    *hop = (struct hop){.line = line->number};
    struct datetime_cells datetime = datetime_next_cells(&cells);
    struct cell low = cells_next(&(struct cells){cells.next, cells.separator});
    bool has_low = cells_next_number(&cells, &hop->low_hz) == CELL_NUMBER;
    bool has_high = cells_next_number(&cells, &hop->high_hz) == CELL_NUMBER;
    if (!has_low || !has_high) {
        error_set(cause, ERROR_INVALID,
                  "it does not begin with a date, a time and two frequencies");
        return HOP_TEXT;
    }
    double step_hz, samples; /* each logger means something else by the count of samples */
    cells_next_number(&cells, &step_hz);
    cells_next_number(&cells, &samples);
    size_t filled;
    if (!check_band(hop, step_hz, cause) || !read_levels(&cells, levels_db, &filled, cause) ||
        !find_bins(hop, step_hz, levels_db, filled, cause))
        return HOP_DAMAGED;
    if (!datetime_parse(datetime, order, &hop->wall_s, cause))
        return cause->code == ERROR_CONFLICT ? HOP_AMBIGUOUS : HOP_DAMAGED;
    if (!line->is_ended)
        drop_truncated_level(line, hop, levels_db);
    hop->logger = find_logger(hop, low, samples, (float *)(void *)levels_db->data);
    if (hop->logger == LOGGER_SOAPY_POWER)
        convert_linear((float *)(void *)levels_db->data, hop->bins.count);
    return HOP_READ;
}
