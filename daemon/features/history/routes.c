#include "features/history/routes.h"

#include <math.h>

#include "features/history/formats.h"
#include "features/history/series.h"
#include "features/history/store/occupancy.h"
#include "features/history/store/tunings.h"
#include "features/history/text.h"
#include "http/query.h"

enum {
    DEFAULT_ROWS = 1000,
    MAX_GUEST_ROWS = 4096,
    MAX_OWNER_ROWS = 100000,
    MAX_GUEST_CELLS = 1 << 22,
    MAX_OWNER_CELLS = 1 << 24,
    DEFAULT_PICTURE_BINS = 1024,
    MAX_PICTURE_SIDE = 4096,
};

enum format {
    FORMAT_JSON,
    FORMAT_CSV,
    FORMAT_PNG,
    FORMAT_BINARY,
};

static bool submit(const struct request_context *ctx, desk_work *work, const void *request,
                   size_t bytes, struct error *err)
{
    return desk_submit(*(struct desk **)ctx->daemon_state, ctx,
                       *(struct journal **)ctx->receiver_state, work, request, bytes, err);
}

static bool check_ranges(struct history_period period, struct frequency_range range,
                         struct error *err)
{
    if (period.from_s >= period.to_s)
        return error_set(err, ERROR_INVALID, "from must be before to");
    return !(range.start_hz >= range.stop_hz) ||
           error_set(err, ERROR_INVALID, "start_hz must be below stop_hz");
}

/* ---- history ---- */

struct view_request {
    struct history_question question;
    enum format format;
    char zone[ZONE_NAME_BYTES];
};

static bool answer_view(const struct history_source *source, const char *id, const void *data,
                        struct desk_answer *answer, struct error *err)
{
    const struct view_request *request = data;
    enum history_trace trace = request->question.trace;
    g_autoptr(GTimeZone) zone = text_open_zone(request->zone, err);
    struct history_view view;
    if (!zone || !history_view_read(source, &request->question, &view, err))
        return false;
    switch (request->format) {
    case FORMAT_JSON:
        *answer = (struct desk_answer){format_json(&view, trace), "application/json", NULL};
        break;
    case FORMAT_CSV:
        *answer = (struct desk_answer){format_csv(&view, zone), "text/csv", "history.csv"};
        break;
    case FORMAT_PNG:
        *answer = (struct desk_answer){format_png(&view, trace, id, zone, err), "image/png",
                                       "history.png"};
        break;
    case FORMAT_BINARY:
        *answer =
            (struct desk_answer){format_binary(&view, trace), "application/octet-stream", NULL};
        break;
    }
    g_free(view.levels_db);
    return answer->body != NULL;
}

/* `rows` and `bins` are upper bounds, so what is past a limit is cut to it. Each is 0 if absent. */
static void set_size(struct view_request *request, bool is_owner, double rows, double bins)
{
    struct history_question *question = &request->question;
    bool is_picture = request->format == FORMAT_PNG;
    double max_rows = is_picture ? MAX_PICTURE_SIDE : is_owner ? MAX_OWNER_ROWS : MAX_GUEST_ROWS;
    double max_bins = is_picture ? MAX_PICTURE_SIDE : HISTORY_MAX_BINS;
    double default_bins = is_picture ? DEFAULT_PICTURE_BINS : HISTORY_MAX_BINS;
    question->rows = (uint32_t)fmin(rows > 0 ? rows : DEFAULT_ROWS, max_rows);
    question->bins = (uint32_t)fmin(bins > 0 ? bins : default_bins, max_bins);
    question->cells = is_owner && !is_picture ? MAX_OWNER_CELLS : MAX_GUEST_CELLS;
    question->spares_bins = bins > 0;
}

bool route_history(const struct request_context *ctx, struct error *err)
{
    static const char *const formats[] = {"json", "csv", "png", "binary", NULL};
    struct view_request request = {.question = {.period = {NAN, NAN}, .range = {NAN, NAN}}};
    struct history_question *question = &request.question;
    double rows = 0, bins = 0;
    const char *zone = NULL;
    const struct query_parameter parameters[] = {
        {"from", QUERY_TIME, .value = &question->period.from_s},
        {"to", QUERY_TIME, .value = &question->period.to_s},
        {"start_hz", QUERY_HZ, .value = &question->range.start_hz},
        {"stop_hz", QUERY_HZ, .value = &question->range.stop_hz},
        {"rows", QUERY_WHOLE, &rows, .min = 1, .max = INFINITY},
        {"bins", QUERY_WHOLE, &bins, .min = 1, .max = INFINITY},
        {"trace", QUERY_CHOICE, &question->trace, .choices = format_trace_names},
        {"format", QUERY_CHOICE, &request.format, .choices = formats},
        {"pad", QUERY_SWITCH, .value = &question->period.is_padded},
        {"tz", QUERY_TEXT, .value = &zone},
        {0},
    };
    if (!query_read(ctx->request, parameters, err) ||
        !check_ranges(question->period, question->range, err))
        return false;
    set_size(&request, ctx->is_owner, rows, bins);
    const char *default_zone = request.format == FORMAT_CSV ? "" : "UTC"; /* as rtl_power's */
    return text_read_zone(zone && *zone ? zone : default_zone, request.zone, err) &&
           submit(ctx, answer_view, &request, sizeof request, err);
}

/* ---- band ---- */

struct band_request {
    struct history_activity_question question;
    enum format format;
};

static bool answer_band(const struct history_source *source, const char *id G_GNUC_UNUSED,
                        const void *data, struct desk_answer *answer, struct error *err)
{
    const struct band_request *request = data;
    struct history_activity activity;
    if (!history_activity_read(source, &request->question, &activity, err))
        return false;
    if (request->format == FORMAT_CSV)
        *answer = (struct desk_answer){series_csv(&activity), "text/csv", "band.csv"};
    else
        *answer = (struct desk_answer){series_json(&activity, request->question.range),
                                       "application/json", NULL};
    g_free(activity.rows);
    return true;
}

bool route_band(const struct request_context *ctx, struct error *err)
{
    static const char *const formats[] = {"json", "csv", NULL};
    struct band_request request = {
        .question = {.period = {NAN, NAN}, .range = {NAN, NAN}, .threshold_db = NAN}};
    struct history_activity_question *question = &request.question;
    double rows = DEFAULT_ROWS;
    const struct query_parameter parameters[] = {
        {"from", QUERY_TIME, .value = &question->period.from_s},
        {"to", QUERY_TIME, .value = &question->period.to_s},
        {"start_hz", QUERY_HZ, .value = &question->range.start_hz},
        {"stop_hz", QUERY_HZ, .value = &question->range.stop_hz},
        {"rows", QUERY_WHOLE, &rows, .min = 1, .max = INFINITY},
        {"threshold_db", QUERY_NUMBER, &question->threshold_db, -200, 300, .unit = "dB"},
        {"trace", QUERY_CHOICE, &question->trace, .choices = format_trace_names},
        {"format", QUERY_CHOICE, &request.format, .choices = formats},
        {"pad", QUERY_SWITCH, .value = &question->period.is_padded},
        {0},
    };
    if (!query_read(ctx->request, parameters, err) ||
        !check_ranges(question->period, question->range, err))
        return false;
    if (isnan(question->range.start_hz) || isnan(question->range.stop_hz))
        return error_set(err, ERROR_INVALID, "give the band as start_hz and stop_hz");
    question->rows = (uint32_t)fmin(rows, MAX_GUEST_ROWS);
    return submit(ctx, answer_band, &request, sizeof request, err);
}

/* ---- tunings ---- */

static bool answer_tunings(const struct history_source *source, const char *id G_GNUC_UNUSED,
                           const void *data, struct desk_answer *answer, struct error *err)
{
    g_autoptr(GArray) tunings =
        history_tunings_read(source, *(const struct history_period *)data, err);
    if (tunings)
        *answer = (struct desk_answer){series_tunings_json(tunings), "application/json", NULL};
    return tunings != NULL;
}

bool route_tunings(const struct request_context *ctx, struct error *err)
{
    struct history_period period = {NAN, NAN, false};
    const struct query_parameter parameters[] = {
        {"from", QUERY_TIME, .value = &period.from_s},
        {"to", QUERY_TIME, .value = &period.to_s},
        {0},
    };
    return query_read(ctx->request, parameters, err) &&
           check_ranges(period, (struct frequency_range){NAN, NAN}, err) &&
           submit(ctx, answer_tunings, &period, sizeof period, err);
}
