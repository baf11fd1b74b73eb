#include "features/report/charts.h"

#include <math.h>

#include "features/report/markup.h"
#include "plot/axis.h"

/* In the units of the SVG, which is as wide as the page. */
enum {
    WIDTH = 720,
    LEFT = 92,
    RIGHT = 668,
    TOP = 22,
    PLOT_HEIGHT = 130,
    BOTTOM_MARGIN = 24,
    MAX_CALENDAR_HEIGHT = 740,
    LINE = 15,
};

static void open_svg(GString *out, double height, const char *label)
{
    markup_add(out, "<svg viewBox='0 0 %d %.0f' role='img' aria-label='%s'>", WIDTH, height, label);
}

static void add_text(GString *out, double x, double y, const char *anchor, const char *text)
{
    markup_add(out, "<text x='%.1f' y='%.1f' text-anchor='%s'>%s</text>", x, y + 4, anchor, text);
}

static void add_box(GString *out, const char *class, double x, double y, double width,
                    double height)
{
    markup_add(out, "<rect class='%s' x='%.1f' y='%.1f' width='%.2f' height='%.2f'/>", class, x, y,
               width, height);
}

/* ---- Hour against date ---- */

/* The classes' colours darken in this order, so that they also print in grey. */
static const struct {
    double up_to_s;
    const char *class, *label;
} shades[] = {{60, "s1", "up to 1 min"},
              {300, "s2", "5"},
              {900, "s3", "15"},
              {1800, "s4", "30"},
              {INFINITY, "s5", "60 min"}};

static const char *shade_of(const struct report_day *day, int hour)
{
    if (day->watched_s[hour] == 0)
        return "gap";
    size_t shade = 0;
    while (day->episode_s[hour] > shades[shade].up_to_s)
        shade++;
    return day->episode_s[hour] > 0 ? shades[shade].class : NULL;
}

static void add_legend(GString *out, double y)
{
    double x = LEFT;
    for (size_t i = 0; i < G_N_ELEMENTS(shades); i++) {
        add_box(out, shades[i].class, x, y - 6, 18, 12);
        add_text(out, x + 22, y, "start", shades[i].label);
        x += i == 0 ? 104 : 52;
    }
    add_box(out, "gap", x + 44, y - 6, 18, 12);
    add_text(out, x + 66, y, "start", "not watched");
}

void chart_hours(GString *out, const struct report *report)
{
    guint days = report->days->len;
    double row = fmin(LINE, (double)MAX_CALENDAR_HEIGHT / days), column = (RIGHT - LEFT) / 24.0;
    guint labelled = row >= 11 ? 1 : 7 * (guint)ceil(LINE / row / 7);
    open_svg(out, TOP + days * row + 30, "Minutes with an episode, by hour and date");
    for (guint i = 0; i < days; i++) {
        const struct report_day *day = &g_array_index(report->days, struct report_day, i);
        double y = TOP + i * row;
        for (int hour = 0, end = 1; hour < 24; hour = end++) {
            const char *shade = shade_of(day, hour);
            while (end < 24 && shade_of(day, end) == shade)
                end++;
            if (shade)
                add_box(out, shade, LEFT + hour * column, y, (end - hour) * column, row);
        }
        if (i % labelled == 0)
            add_text(out, LEFT - 5, y + row / 2, "end",
                     words_time(report->zone, day->time.from_s, "%a %F").text);
        if (labelled > 1)
            continue;
        markup_add(out, "<path class='grid' d='M%d %.1fH%d'/>", LEFT, y, RIGHT);
        g_autofree char *minutes = g_strdup_printf("%.0f", report_sum_hours(day->episode_s) / 60);
        add_text(out, WIDTH - 4, y + row / 2, "end",
                 report_sum_hours(day->watched_s) > 0 ? minutes : "–");
    }
    for (int hour = 0; hour <= 24; hour += 3) {
        g_autofree char *label = g_strdup_printf("%02d:00", hour);
        add_text(out, LEFT + hour * column, TOP - 11, hour < 24 ? "middle" : "end", label);
        markup_add(out, "<path class='grid' d='M%.1f %dv%.1f'/>", LEFT + hour * column, TOP,
                   days * row);
    }
    if (labelled == 1)
        add_text(out, WIDTH - 4, TOP - 11, "end", "Minutes");
    add_box(out, "frame", LEFT, TOP, RIGHT - LEFT, days * row);
    add_legend(out, TOP + days * row + 18);
    g_string_append(out, "</svg>\n");
}

/* ---- Against time ---- */

static double x_of(struct interval span, double time_s)
{
    return LEFT + (RIGHT - LEFT) * CLAMP((time_s - span.from_s) / (span.to_s - span.from_s), 0, 1);
}

static void add_time_tick(GString *out, const struct report *report, struct interval span,
                          double time_s, const char *format)
{
    if (time_s < span.from_s || time_s > span.to_s)
        return;
    markup_add(out, "<path class='grid' d='M%.1f %dv%d'/>", x_of(span, time_s), TOP,
               PLOT_HEIGHT + 4);
    add_text(out, x_of(span, time_s), TOP + PLOT_HEIGHT + 13, "middle",
             words_time(report->zone, time_s, format).text);
}

static void add_time_axis(GString *out, const struct report *report, struct interval span)
{
    static const double steps_s[] = {1, 5, 15, 60, 300, 900, 1800, 3600, 10800, 21600, 43200};
    const double ticks = 8;
    double span_s = span.to_s - span.from_s;
    for (size_t i = 0; i < G_N_ELEMENTS(steps_s); i++) {
        if (steps_s[i] * ticks < span_s)
            continue;
        int64_t from_s = (int64_t)span.from_s, step_s = (int64_t)steps_s[i];
        int offset_s = g_time_zone_get_offset(
            report->zone, g_time_zone_find_interval(report->zone, G_TIME_TYPE_UNIVERSAL, from_s));
        for (int64_t time_s = history_divide(from_s + offset_s, step_s) * step_s - offset_s;
             (double)time_s <= span.to_s; time_s += step_s)
            add_time_tick(out, report, span, (double)time_s,
                          step_s < 60      ? "%T"
                          : step_s < 10800 ? "%R"
                                           : "%a %R");
        return;
    }
    for (guint i = 0; i < report->days->len; i += (guint)ceil(report->days->len / ticks))
        add_time_tick(out, report, span,
                      g_array_index(report->days, struct report_day, i).time.from_s, "%F");
}

static struct axis open_plot(GString *out, double low, double high, const char *name)
{
    struct axis axis = axis_make(low, high, TOP + PLOT_HEIGHT, TOP, 22, 1);
    open_svg(out, TOP + PLOT_HEIGHT + BOTTOM_MARGIN, name);
    add_text(out, LEFT, TOP - 11, "start", name);
    for (int i = 0; i < axis.ticks; i++) {
        double y = axis_position_px(&axis, axis_tick(&axis, i));
        markup_add(out, "<path class='grid' d='M%d %.1fH%d'/>", LEFT, y, RIGHT);
        add_text(out, LEFT - 5, y, "end", axis_label(&axis, i).text);
    }
    return axis;
}

static void close_plot(GString *out, const struct report *report, struct interval span)
{
    add_time_axis(out, report, span);
    add_box(out, "frame", LEFT, TOP, RIGHT - LEFT, PLOT_HEIGHT);
    g_string_append(out, "</svg>\n");
}

void chart_days(GString *out, const struct report *report)
{
    const struct report_day *days = (const struct report_day *)report->days->data;
    guint count = report->days->len;
    struct interval span = {days[0].time.from_s, days[count - 1].time.to_s};
    double most = 1;
    for (guint i = 0; i < count; i++)
        most = fmax(most, report_sum_hours(days[i].episode_s) / 60);
    struct axis axis = open_plot(out, 0, 1.05 * most, "Minutes with an episode on each date");
    for (const struct report_day *day = days; day < days + count; day++) {
        double x = x_of(span, day->time.from_s), width = x_of(span, day->time.to_s) - x;
        double y = axis_position_px(&axis, report_sum_hours(day->episode_s) / 60);
        if (report_sum_hours(day->watched_s) == 0)
            add_box(out, "gap", x, TOP, width, PLOT_HEIGHT);
        else
            add_box(out, "s4", x + 0.1 * width, y, 0.8 * width, TOP + PLOT_HEIGHT - y);
    }
    close_plot(out, report, span);
}

static double referred_db(const struct history_band_row *row, double gain_db)
{
    return row->power_db + (isnan(gain_db - row->gain.gain_db) ? 0 : gain_db - row->gain.gain_db);
}

double chart_power(GString *out, const struct report *report)
{
    const struct history_band *band = &report->power;
    double gain_db = NAN, low_db = NAN, high_db = NAN;
    for (uint32_t i = 0; i < band->count; i++)
        gain_db = isnan(band->rows[i].gain.gain_db) ? gain_db : band->rows[i].gain.gain_db;
    for (uint32_t i = 0; i < band->count; i++) {
        low_db = fmin(low_db, referred_db(&band->rows[i], gain_db));
        high_db = fmax(high_db, referred_db(&band->rows[i], gain_db));
    }
    if (isnan(low_db))
        return NAN;
    g_autofree char *name = g_strdup_printf("Power in the whole band (%s)", report->unit);
    struct axis axis = open_plot(out, low_db - 1, high_db + 1, name);
    g_autoptr(GString) path = g_string_new(NULL);
    for (uint32_t i = 0; i < band->count; i++) {
        double from_s = (double)(band->from_s + i * band->row_s);
        double x = x_of(report->period, from_s),
               next_x = x_of(report->period, from_s + (double)band->row_s);
        if (isnan(band->rows[i].power_db))
            add_box(out, "gap", x, TOP, next_x - x + 0.1, PLOT_HEIGHT);
        else
            g_string_append_printf(
                path, "%c%.1f %.1fH%.1f", i == 0 || isnan(band->rows[i - 1].power_db) ? 'M' : 'L',
                x, axis_position_px(&axis, referred_db(&band->rows[i], gain_db)), next_x);
    }
    markup_add(out, "<path class='line' d='%s'/>", path->str);
    close_plot(out, report, report->period);
    return gain_db;
}
