#include "features/report/tables.h"

#include <math.h>

#include "features/notes/store.h"
#include "features/report/calendar.h"
#include "features/report/markup.h"

/* What a reader can use. The JSON has more. */
enum {
    MAX_SETTINGS = 20,
    MAX_EPISODES = 300,
    MAX_EMITTERS = 100,
    MAX_GAPS = 40,
};

/* A name that begins with a space heads a column of figures. */
static void open_table(GString *out, const char *const *names)
{
    g_string_append(out, "<div class='table'><table><thead><tr>");
    for (; *names; names++)
        markup_add(out, **names == ' ' ? "<th class='n'>%s</th>" : "<th>%s</th>", *names);
    g_string_append(out, "</tr></thead><tbody>\n");
}

static void close_table(GString *out, guint listed, guint all, const char *which)
{
    g_string_append(out, "</tbody></table></div>\n");
    if (listed < all)
        markup_add(out, "<p>These are the %u %s of %u.</p>\n", listed, which, all);
}

static struct words time_of(const struct report *report, double time_s)
{
    return words_time(report->zone, time_s, "%F %T");
}

static int compare_grids(const void *a, const void *b)
{
    return history_grid_compare(&((const struct history_tuning *)a)->grid,
                                &((const struct history_tuning *)b)->grid);
}

void table_settings(GString *out, const struct report *report)
{
    g_autoptr(GArray) distinct = g_array_new(false, false, sizeof(struct history_tuning));
    for (guint i = 0; i < report->tunings->len; i++) {
        const struct history_tuning *tuning =
            &g_array_index(report->tunings, struct history_tuning, i);
        guint same = 0;
        while (same < distinct->len &&
               compare_grids(tuning, &g_array_index(distinct, struct history_tuning, same)) != 0)
            same++;
        if (same == distinct->len)
            g_array_append_vals(distinct, tuning, 1);
        g_array_index(distinct, struct history_tuning, same).to_s = tuning->to_s;
    }
    g_string_append(out, "<h2>Settings</h2>\n");
    open_table(out, (const char *const[]){"First used", "Last used", "Received", " Bin", " Gain",
                                          " Calibration", NULL});
    for (guint i = 0; i < MIN(distinct->len, MAX_SETTINGS); i++) {
        const struct history_tuning *tuning = &g_array_index(distinct, struct history_tuning, i);
        const struct history_grid *grid = &tuning->grid;
        double bin_hz = grid->bins.bin_hz, start_hz = grid->bins.start_hz - bin_hz / 2;
        markup_add(
            out,
            "<tr><td>%s<td>%s<td>%s to %s<td class='n'>%s<td class='n'>%s%s<td class='n'>%s%s\n",
            time_of(report, fmax((double)tuning->from_s, report->period.from_s)).text,
            time_of(report, fmin((double)tuning->to_s, report->period.to_s)).text,
            words_frequency(start_hz, bin_hz).text,
            words_frequency(start_hz + grid->bins.count * bin_hz, bin_hz).text,
            words_frequency(bin_hz, bin_hz / 100).text,
            isnan(grid->gain_db) ? "unknown" : words_level(grid->gain_db).text,
            isnan(grid->gain_db) ? "" : " dB",
            isnan(grid->calibration_db) ? "none" : words_level(grid->calibration_db).text,
            isnan(grid->calibration_db) ? "" : " dB");
    }
    close_table(out, MIN(distinct->len, MAX_SETTINGS), distinct->len, "first");
}

void table_notes(GString *out, const struct report *report)
{
    if (report->notes->len == 0)
        return;
    open_table(out, (const char *const[]){"Time", "Frequency", "Note", NULL});
    for (guint i = 0; i < report->notes->len; i++) {
        const struct note *note = &g_array_index(report->notes, struct note, i);
        markup_add(out, "<tr><td>%s<td>%s<td class='text'>%s\n", time_of(report, note->time_s).text,
                   isnan(note->frequency_hz) ? "–" : words_frequency(note->frequency_hz, 1).text,
                   note->text);
    }
    close_table(out, 0, 0, "");
}

/* ---- Episodes ---- */

static void add_shape(GString *out, const struct report *report, const struct episode *episode)
{
    double width_hz = episode->stop_hz - episode->start_hz;
    if (!isnan(episode->spacing_hz))
        markup_add(out, "%u lines, %s apart", episode->lines,
                   words_frequency(episode->spacing_hz, episode->bin_hz / 2).text);
    else if (episode->lines > 1)
        markup_add(out, "%u parts", episode->lines);
    else if (width_hz > 0.97 * (report->band.stop_hz - report->band.start_hz))
        g_string_append(out, "whole band");
    else
        markup_add(out, episode->drifts ? "moves over %s" : "%s wide",
                   words_frequency(width_hz, episode->bin_hz).text);
}

void table_episodes(GString *out, const struct report *report)
{
    g_autoptr(GPtrArray) episodes = report_longest_episodes(report, MAX_EPISODES);
    bool has_dbm = false;
    for (guint i = 0; i < episodes->len; i++)
        has_dbm |= !isnan(report_calibration_db(report, episodes->pdata[i]));
    g_autofree char *peak = g_strdup_printf(" Peak (%s)", report->unit);
    open_table(out, (const char *const[]){" No.", "Start", " Length", "Frequencies", "Shape",
                                          " Rise (dB)", peak, has_dbm ? " (dBm)" : NULL, NULL});
    for (guint i = 0; i < episodes->len; i++) {
        const struct episode *episode = episodes->pdata[i];
        const char *at_least = episode->is_bound ? "≥ " : "";
        markup_add(out, "<tr><td class='n'>%td<td>%s<td class='n'>%s%s<td>%s to %s<td>",
                   episode - (const struct episode *)report->found.episodes->data + 1,
                   time_of(report, episode->time_s).text, words_bound(episode_bound_name(episode)),
                   words_duration(episode->duration_s).text,
                   words_frequency(episode->start_hz, episode->bin_hz).text,
                   words_frequency(episode->stop_hz, episode->bin_hz).text);
        add_shape(out, report, episode);
        markup_add(out, "<td class='n'>%s%.0f<td class='n'>%s%s", at_least, episode->rise_db,
                   at_least, words_level(episode->peak_db).text);
        if (has_dbm)
            markup_add(out, "<td class='n'>%s%s", at_least,
                       words_level(episode->peak_db + report_calibration_db(report, episode)).text);
        g_string_append_c(out, '\n');
    }
    close_table(out, episodes->len, report->found.episodes->len, "longest");
}

/* ---- Channels ---- */

static void explain_doubts(GString *out, unsigned doubts)
{
    static const struct {
        unsigned doubts;
        const char *text;
    } reasons[] = {
        {DOUBT_SAMPLED, "A sweep or a log only samples each channel, so its share is approximate."},
        {DOUBT_SEVERAL_CHANNELS, "Where several signals take turns in one, it may be busier."},
        {DOUBT_PARTLY_TUNED, "One that was received only in part may be busier."},
        {DOUBT_LONG_FFT | DOUBT_OLD_ROWS,
         "Short bursts were counted as longer than they were, so shares may be too high."},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(reasons); i++)
        if (doubts & reasons[i].doubts)
            markup_add(out, " %s", reasons[i].text);
}

void table_channels(GString *out, const struct report *report)
{
    const struct report_channel *channels = (const struct report_channel *)report->channels->data;
    unsigned doubts = 0;
    for (guint i = 0; i < report->channels->len; i++)
        doubts |= channels[i].doubts;
    g_string_append(out,
                    "<h2>Occupancy</h2>\n<p>This is the share of the watched time in which a "
                    "channel had any signal, steady or not, 6 dB over the noise of that moment. A "
                    "rise of the whole band counts as noise here.");
    explain_doubts(out, doubts);
    g_string_append(out, "</p>\n");
    g_autofree char *peak = g_strdup_printf(" Highest (%s)", report->unit);
    open_table(out, (const char *const[]){"Channel", peak, " Busy", "", NULL});
    for (guint i = 0; i < report->channels->len; i++) {
        const struct report_channel *channel = &channels[i];
        double step_hz = (channel->band.stop_hz - channel->band.start_hz) / 1000;
        markup_add(out, "<tr><td>%s to %s<td class='n'>%s<td class='n'>",
                   words_frequency(channel->band.start_hz, step_hz).text,
                   words_frequency(channel->band.stop_hz, step_hz).text,
                   words_level(channel->peak_db).text);
        if (isnan(channel->duty))
            g_string_append(out, "not watched<td>\n");
        else
            markup_add(out, "%s%.2f %%<td class='bar'><span style='width:%.1f%%'></span>\n",
                       words_bound(band_bound_name(channel->doubts)), 100 * channel->duty,
                       100 * channel->duty);
    }
    close_table(out, 0, 0, "");
}

/* ---- Emitters ---- */

static double number_of(const cJSON *emitter, const char *key)
{
    return cJSON_GetNumberValue(cJSON_GetObjectItem(emitter, key));
}

static const char *text_of(const cJSON *json, const char *key)
{
    return cJSON_GetStringValue(cJSON_GetObjectItem(json, key));
}

static int compare_levels(const void *a, const void *b)
{
    double weaker_db =
        number_of(*(void *const *)b, "level_dbfs") - number_of(*(void *const *)a, "level_dbfs");
    return (weaker_db > 0) - (weaker_db < 0);
}

static int compare_frequencies(const void *a, const void *b)
{
    double higher_hz =
        number_of(*(void *const *)a, "frequency_hz") - number_of(*(void *const *)b, "frequency_hz");
    return (higher_hz > 0) - (higher_hz < 0);
}

static void add_description(GString *out, const cJSON *emitter)
{
    const char *name = text_of(emitter, "name"), *modulation = text_of(emitter, "modulation");
    const cJSON *identity = cJSON_GetObjectItem(emitter, "identity");
    if (name)
        markup_add(out, "<b>%s</b>: ", name);
    markup_add(out, "%s", text_of(emitter, "kind"));
    if (modulation && !g_str_equal(modulation, "unknown"))
        markup_add(out, ", %s", modulation);
    if (text_of(identity, "model"))
        markup_add(out, ", %s", text_of(identity, "model"));
    if (text_of(identity, "id"))
        markup_add(out, " %s", text_of(identity, "id"));
    else if (!isnan(number_of(identity, "id")))
        markup_add(out, " %.15g", number_of(identity, "id"));
}

static void add_emitter(GString *out, const struct report *report, const cJSON *emitter)
{
    double bandwidth_hz = number_of(emitter, "bandwidth_hz");
    double period_s = number_of(emitter, "period_s");
    markup_add(out, "<tr><td>%s<td class='n'>%s<td class='text'>",
               words_frequency(number_of(emitter, "frequency_hz"), bandwidth_hz / 10).text,
               words_frequency(bandwidth_hz, bandwidth_hz / 10).text);
    add_description(out, emitter);
    markup_add(out, "<td class='n'>%s<td>%s<td>%s<td class='n'>%.0f<td class='n'>%s\n",
               words_level(number_of(emitter, "level_dbfs")).text,
               words_time(report->zone, number_of(emitter, "first_seen"), "%F %R").text,
               words_time(report->zone, number_of(emitter, "last_seen"), "%F %R").text,
               number_of(emitter, "count"), isnan(period_s) ? "–" : words_duration(period_s).text);
}

void table_emitters(GString *out, const struct report *report)
{
    g_autoptr(GPtrArray) emitters = g_ptr_array_new();
    for (cJSON *emitter = report->emitters->child; emitter; emitter = emitter->next)
        g_ptr_array_add(emitters, emitter);
    guint all = emitters->len;
    g_string_append(out, "<h2>Emitters</h2>\n");
    if (all == 0) {
        g_string_append(out, "<p>The receiver's list has none in this band and period.</p>\n");
        return;
    }
    g_ptr_array_sort(emitters, compare_levels);
    g_ptr_array_set_size(emitters, (gint)MIN(all, MAX_EMITTERS));
    g_ptr_array_sort(emitters, compare_frequencies);
    g_string_append(out, "<p>These sources were told apart by frequency, timing and modulation. "
                         "Their figures cover all that was heard of them, also outside this "
                         "period.</p>\n");
    g_autofree char *level = g_strdup_printf(" Level (%s)", report->unit);
    open_table(out, (const char *const[]){"Frequency", " Width", "Kind", level, "First heard",
                                          "Last heard", " Count", " Every", NULL});
    for (guint i = 0; i < emitters->len; i++)
        add_emitter(out, report, emitters->pdata[i]);
    close_table(out, emitters->len, all, "strongest");
}

/* ---- Gaps ---- */

static int compare_lengths(const void *a, const void *b)
{
    const struct interval *first = a, *second = b;
    double shorter_s = (second->to_s - second->from_s) - (first->to_s - first->from_s);
    return (shorter_s > 0) - (shorter_s < 0);
}

void table_gaps(GString *out, const struct report *report)
{
    g_autoptr(GArray) gaps = report_gaps(report);
    guint all = gaps->len;
    g_string_append(out, "<h2>When the receiver was not looking</h2>\n<p>");
    const char *why =
        report->site.is_remote
            ? "It was off or tuned elsewhere at these times, or its record has not reached this "
              "hub."
            : "It was off or tuned elsewhere at these times, so nothing is known of them.";
    g_string_append(out, all                        ? why
                         : report->brief_gaps_s > 0 ? "The record has no long gap."
                                                    : "It watched throughout the period.");
    if (report->brief_gaps_s > 0)
        markup_add(out, " It also missed %s in pauses that are too short to list.",
                   words_duration(report->brief_gaps_s).text);
    g_string_append(out, "</p>\n");
    if (all == 0)
        return;
    g_array_sort(gaps, compare_lengths);
    g_array_set_size(gaps, MIN(all, MAX_GAPS));
    intervals_join(gaps, 0);
    open_table(out, (const char *const[]){"From", "To", " Length", NULL});
    for (guint i = 0; i < gaps->len; i++) {
        struct interval gap = g_array_index(gaps, struct interval, i);
        markup_add(out, "<tr><td>%s<td>%s<td class='n'>%s\n", time_of(report, gap.from_s).text,
                   time_of(report, gap.to_s).text, words_duration(gap.to_s - gap.from_s).text);
    }
    close_table(out, gaps->len, all, "longest");
}
