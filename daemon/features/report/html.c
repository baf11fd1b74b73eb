/* A report as one page that needs no other file, and runs no script. */
#include <math.h>

#include "features/history/formats.h"
#include "features/report/charts.h"
#include "features/report/markup.h"
#include "features/report/report.h"
#include "features/report/tables.h"

enum {
    MAX_NAMED = 12 /* steady signals or steps, in one sentence */
};

static const char head[] =
    "<!doctype html>\n<html lang='en'><meta charset='utf-8'>\n"
    "<meta name='viewport' content='width=device-width, initial-scale=1'>\n"
    "<meta http-equiv='Content-Security-Policy'"
    " content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\">\n"
    "<link rel='icon' href='data:,'>\n"
    "<style>\n"
    "@page { margin: 15mm; @bottom-right { content: counter(page) ' / ' counter(pages);"
    " font: 8pt system-ui, sans-serif } }\n"
    "html { print-color-adjust: exact; -webkit-print-color-adjust: exact }\n"
    "body { font: 15px/1.45 system-ui, sans-serif; color: #22252b; background: #fff;"
    " max-width: 60em; margin: 2em auto; padding: 0 1em }\n"
    "h1 { font-size: 1.6em; line-height: 1.2; margin: 0 0 .5em }\n"
    "h2 { font-size: 1.15em; margin: 1.5em 0 .4em; border-bottom: 1px solid #888 }\n"
    "h1, dd, .text { overflow-wrap: anywhere; unicode-bidi: plaintext }\n"
    "p { margin: .4em 0 } h2, h2 + p { break-after: avoid }\n"
    "dl { display: grid; grid-template-columns: auto 1fr; gap: .1em 1em; margin: 0 }\n"
    "dt { color: #555 } dd { margin: 0 }\n"
    ".summary { border-left: 4px solid #b3400b; padding: .3em .8em; margin: 1em 0;"
    " font-size: 1.1em }\n"
    ".table { overflow-x: auto; margin: .5em 0 }\n"
    "table { border-collapse: collapse; width: 100%; font-size: .86em;"
    " font-variant-numeric: tabular-nums }\n"
    "th, td { text-align: left; vertical-align: top; padding: .12em .45em }\n"
    "th { border-bottom: 1px solid #888; vertical-align: bottom }\n"
    "td { white-space: nowrap; border-bottom: 1px solid #e2e2e2 }\n"
    ".n { text-align: right } td.text { white-space: normal; min-width: 8em }\n"
    ".bar { width: 40%; vertical-align: middle }\n"
    ".bar span { display: block; height: .8em; background: #b3400b }\n"
    "tr, svg, img { break-inside: avoid }\n"
    "svg, img { display: block; width: 100%; margin: .5em 0 }\n"
    "img { max-height: 48em; object-fit: contain }\n"
    "text { font-size: 10px; fill: #22252b } rect { shape-rendering: crispEdges }\n"
    ".s1 { fill: #fde0b0 } .s2 { fill: #fbb061 } .s3 { fill: #e8751c } .s4 { fill: #b3400b }\n"
    ".s5 { fill: #5c1a05 } .gap { fill: url(#hatch) }\n"
    ".grid, .frame, .line { fill: none; stroke: #888; stroke-width: .7 }\n"
    ".grid { stroke-opacity: .35 } .line { stroke: #1c4f8f; stroke-width: 1 }\n"
    "@media print { body { font-size: 9.5pt; margin: 0; padding: 0; max-width: none }"
    " .table { overflow: visible } img { max-height: 135mm } }\n"
    "</style>\n";

static const char hatch[] =
    "<svg style='position:absolute;width:0;height:0' aria-hidden='true'>"
    "<pattern id='hatch' width='4' height='4' patternUnits='userSpaceOnUse'>"
    "<path d='M0 4L4 0' stroke='#999' stroke-width='.6'/></pattern></svg>\n";

static void add_heading(GString *out, const struct report *report)
{
    const struct report_site *site = &report->site;
    const char *title = site->title ? site->title : "Radio spectrum report";
    double bin_hz = report->waterfall.bins.bin_hz;
    markup_add(out, "<title>%s</title>\n<body>\n<h1>%s</h1>\n<dl>\n", title, title);
    if (site->name)
        markup_add(out, "<dt>Site<dd>%s\n", site->name);
    if (!isnan(site->latitude))
        markup_add(out, "<dt>Position<dd>%.4f° %s, %.4f° %s\n", fabs(site->latitude),
                   site->latitude < 0 ? "S" : "N", fabs(site->longitude),
                   site->longitude < 0 ? "W" : "E");
    markup_add(out, "<dt>Receiver<dd>%s%s%s\n", site->receiver, site->radio ? ": " : "",
               site->radio ? site->radio : "");
    markup_add(out, "<dt>Band<dd>%s to %s\n", words_frequency(report->band.start_hz, bin_hz).text,
               words_frequency(report->band.stop_hz, bin_hz).text);
    markup_add(out, "<dt>Period<dd>%s to %s\n<dt>Time zone<dd>%s, for all times in this report\n",
               words_time(report->zone, report->period.from_s, "%F %T (UTC%:z)").text,
               words_time(report->zone, report->period.to_s, "%F %T (UTC%:z)").text,
               g_time_zone_get_identifier(report->zone));
    markup_add(out, "<dt>Made<dd>%s by spectrumd %s\n</dl>\n",
               words_time(report->zone, report->made_s, "%F %R").text, SPECTRUMD_VERSION);
}

static void add_summary(GString *out, const struct report *report)
{
    const GArray *episodes = report->found.episodes;
    struct report_totals totals = report_totals(report);
    double longest_s = 0, highest_db = 0, span_s = report->period.to_s - report->period.from_s;
    for (guint i = 0; i < episodes->len; i++) {
        longest_s = fmax(longest_s, g_array_index(episodes, struct episode, i).duration_s);
        highest_db = fmax(highest_db, g_array_index(episodes, struct episode, i).rise_db);
    }
    markup_add(out, "<p class='summary'>The band was watched for %s, or %.0f %% of the period. ",
               words_duration(totals.watched_s).text,
               floor(100 * totals.watched_s / span_s + 0.05));
    if (report->partly_watched_s >= 1)
        markup_add(out, "For %s of that, only a part of the band was received. ",
                   words_duration(report->partly_watched_s).text);
    if (report->found.row_s == 0)
        g_string_append(out, "That is too short to tell an episode from the usual level.");
    else if (episodes->len == 0)
        g_string_append(out, "<b>No episode</b> of interference was found.");
    else
        markup_add(out, "It had <b>%s%u episode%s</b> over its usual level, for <b>%s</b> in all",
                   report->found.left_out_s > 0 ? "over " : "", episodes->len,
                   episodes->len == 1 ? "" : "s", words_duration(totals.episode_s).text);
    if (episodes->len > 0 && totals.watched_s >= 86400)
        markup_add(out,
                   totals.minutes_per_day < 10 ? ", or <b>%.1f minutes a day</b>"
                                               : ", or <b>%.0f minutes a day</b>",
                   totals.minutes_per_day);
    if (episodes->len > 0)
        markup_add(out, ". The longest lasted %s, and the highest rise was %.0f dB.",
                   words_duration(longest_s).text, highest_db);
    g_string_append(out, "</p>\n");
}

static bool add_waterfall(GString *out, const struct report *report, struct error *err)
{
    g_autoptr(GBytes) png = format_png(&report->waterfall, HISTORY_PEAK, report->site.receiver,
                                       report->zone, report->notes, err);
    if (!png)
        return false;
    size_t size = 0;
    const guchar *bytes = g_bytes_get_data(png, &size);
    g_autofree char *encoded = g_base64_encode(bytes, size);
    g_string_append_printf(out,
                           "<h2>Waterfall</h2>\n<p>Time runs down the picture, and frequency "
                           "across it. Lighter is stronger, and grey was not watched.</p>\n"
                           "<img alt='The highest level at each time and frequency' "
                           "src='data:image/png;base64,%s'>\n",
                           encoded);
    return true;
}

static void add_steady_signals(GString *out, const GArray *signals)
{
    if (signals->len > MAX_NAMED) {
        markup_add(out, "<p>%u signals were on nearly all the time, and are no episodes.</p>\n",
                   signals->len);
        return;
    }
    for (guint i = 0; i < signals->len; i++) {
        const struct found_signal *found = &g_array_index(signals, struct found_signal, i);
        g_string_append(out, i ? ", " : "<p>What was on nearly all the time is no episode: ");
        markup_add(out, "%s", words_frequency(found->signal.frequency_hz, found->bin_hz).text);
    }
    g_string_append(out, signals->len ? ".</p>\n" : "");
}

static void add_episodes(GString *out, const struct report *report)
{
    const struct search_result *found = &report->found;
    markup_add(out,
               "<h2>Episodes</h2>\n<p>An episode is a time in which part of the band stood about "
               "%.0f dB or more over its usual level. Lines that come and go together are one "
               "episode. The measurement does not tell who caused it, or whether it was allowed.",
               fmax(report->min_rise_db, 3));
    if (fmax(report->min_duration_s, found->left_out_s) > 0)
        markup_add(out, " Those shorter than %s are left out.",
                   words_duration(fmax(report->min_duration_s, found->left_out_s)).text);
    if (found->unsearched_s >= 1 && found->row_s > 0)
        markup_add(out, " Brief tunings, of %s in all, were not searched.",
                   words_duration(found->unsearched_s).text);
    g_string_append(out, "</p>\n");
    if (found->episodes->len > 0)
        table_episodes(out, report);
    add_steady_signals(out, found->signals);
}

static void add_steps(GString *out, const struct report *report)
{
    const GArray *steps = report->found.steps;
    for (guint i = 0; i < MIN(steps->len, MAX_NAMED); i++) {
        const struct level_step *step = &g_array_index(steps, struct level_step, i);
        g_string_append(out, i ? "; " : "<p>The noise of the whole band ");
        markup_add(out, "%s by %.0f dB at %s", step->step_db > 0 ? "rose" : "fell",
                   fabs(step->step_db), words_time(report->zone, step->time_s, "%F %R").text);
    }
    if (steps->len > MAX_NAMED)
        markup_add(out, "; and changed %u more times", steps->len - MAX_NAMED);
    if (steps->len > 0)
        g_string_append(out, ". A lasting step is no episode, since a change of gain or antenna "
                             "looks the same as a source that stays on.</p>\n");
}

static void add_times(GString *out, const struct report *report)
{
    markup_add(out,
               "<h2>Hour of day against date</h2>\n<p>Each cell shows the minutes of that hour "
               "which had an episode. The hours are those of %s.</p>\n",
               g_time_zone_get_identifier(report->zone));
    chart_hours(out, report);
    g_string_append(out, "<h2>Trend</h2>\n");
    if (report->days->len > 2)
        chart_days(out, report);
    double gain_db = chart_power(out, report);
    if (!isnan(gain_db))
        markup_add(out, "<p>The power is referred to a gain of %s dB.</p>\n",
                   words_level(gain_db).text);
    add_steps(out, report);
}

static void add_explanation(GString *out, const struct report *report)
{
    g_string_append(out, "<h2>What the figures mean</h2>\n<p>");
    g_string_append(
        out,
        g_str_equal(report->unit, "dB")
            ? "Levels are in the logging program's own decibels (dB), which are not calibrated."
            : "Levels are in decibels under the receiver's full scale (dBFS), at the gain of "
              "that time. Where dBm is given, it is the power at the receiver's input by its "
              "owner's calibration.");
    g_string_append(out,
                    " They are not field strengths, and cannot be held against a limit. "
                    "Differences do hold: 3 dB is twice the power, and 10 dB ten times.</p>\n");
    if (report->found.row_s > 0)
        markup_add(
            out,
            "<p>The record was searched in cells of %s by %s, so times and widths are "
            "known about that well, and a weak burst much shorter than a cell is missed. An "
            "episode's <i>rise</i> is how far its strongest part typically stood over the "
            "usual level there, and its <i>peak</i> is the mean level of its highest cell. "
            "The usual level follows slow changes, such as those between day and night.</p>\n",
            words_duration(report->found.row_s).text,
            words_frequency(report->found.bin_hz, report->found.bin_hz / 10).text);
    g_string_append(
        out, "<p>A figure with ≥ or ≤ is only a bound, and one with ≈ may be off either "
             "way. An episode may be longer (≥) if it reaches a gap or an end of the period, "
             "and shorter (≤) and stronger if it filled no cell.</p>\n");
}

GBytes *report_html(const struct report *report, struct error *err)
{
    g_autoptr(GString) out = g_string_new(head);
    add_heading(out, report);
    g_string_append(out, hatch);
    add_summary(out, report);
    if (!add_waterfall(out, report, err))
        return NULL;
    table_notes(out, report);
    add_episodes(out, report);
    add_times(out, report);
    table_channels(out, report);
    table_emitters(out, report);
    table_gaps(out, report);
    table_settings(out, report);
    add_explanation(out, report);
    g_string_append(out, "</body></html>\n");
    return g_string_free_to_bytes(g_steal_pointer(&out));
}
