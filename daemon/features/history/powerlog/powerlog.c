#include "features/history/powerlog/powerlog.h"

#include <inttypes.h>
#include <math.h>

#include "features/history/powerlog/assembler.h"
#include "features/history/powerlog/local_time.h"

/* A bound on the first row, whose duration is guessed from the second alone. */
static const double max_first_duration_s = 3600;

struct sweep {
    bool is_valid;
    double end_s, plain_end_s, plain_start_hz;
    struct bins bins;
    GArray *levels_db;
};

struct powerlog {
    struct lines *lines;
    enum date_order order;
    struct local_time zone, unused_zone; /* the second is for times that are UTC */
    struct assembler *assembler;
    GArray *hop_levels_db;
    bool has_started, has_had_hop, has_ended;
    struct error failure, first_text;
    struct powerlog_report report;

    /* A row's duration shows only beside its neighbours, so the reader is one ahead. */
    struct sweep current, next;
    double last_end_s, last_duration_s;
};

struct powerlog *powerlog_open(int fd, enum date_order order, struct error *err)
{
    struct local_time zone;
    struct lines *lines = local_time_init(&zone, err) ? lines_open(fd, err) : NULL;
    if (!lines)
        return NULL;
    struct powerlog *log = g_new(struct powerlog, 1);
    *log = (struct powerlog){.lines = lines,
                             .order = order,
                             .zone = zone,
                             .unused_zone = zone,
                             .assembler = assembler_create(),
                             .hop_levels_db = g_array_new(false, false, sizeof(float)),
                             .current.levels_db = g_array_new(false, false, sizeof(float)),
                             .next.levels_db = g_array_new(false, false, sizeof(float)),
                             .last_end_s = NAN,
                             .last_duration_s = NAN};
    return log;
}

void powerlog_close(struct powerlog *log)
{
    if (!log)
        return;
    lines_close(log->lines);
    assembler_destroy(log->assembler);
    g_array_unref(log->hop_levels_db);
    g_array_unref(log->current.levels_db);
    g_array_unref(log->next.levels_db);
    g_free(log);
}

static void set_line_error(struct error *err, uint64_t line, const char *cause)
{
    if (err->code == ERROR_NONE)
        error_set(err, ERROR_INVALID, "line %" PRIu64 ": %s", line, cause);
}

static uint64_t fingerprint(const struct hop *hop, const float *levels_db)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    int64_t place[] = {llround(hop->wall_s), llround(hop->low_hz), llround(hop->high_hz)};
    g_checksum_update(sum, (const guchar *)place, sizeof place);
    for (uint32_t i = 0; i < hop->bins.count; i++) {
        int64_t level = isfinite(levels_db[i]) ? llroundf(levels_db[i]) : 0;
        g_checksum_update(sum, (const guchar *)&level, sizeof level);
    }
    uint64_t digest[4];
    g_checksum_get_digest(sum, (guint8 *)digest, &(gsize){sizeof digest});
    return digest[0];
}

static bool parse_line(struct powerlog *log, const struct line *line, struct hop *hop)
{
    struct error cause;
    enum hop_status status = hop_read(line, &log->order, hop, log->hop_levels_db, &cause);
    if (status == HOP_READ && (line->is_ended || !assembler_has_longer_hop(log->assembler, hop))) {
        if (!log->has_had_hop)
            log->report.fingerprint = fingerprint(hop, (void *)log->hop_levels_db->data);
        return log->has_had_hop = true;
    }
    if (status == HOP_AMBIGUOUS) {
        set_line_error(&log->failure, line->number, cause.text);
    } else if (status == HOP_TEXT && !log->has_had_hop) {
        set_line_error(&log->first_text, line->number, cause.text);
    } else if (status != HOP_BLANK) {
        bool is_cut = !line->is_ended && log->has_had_hop;
        set_line_error(&log->report.first_skip, line->number,
                       is_cut ? "it is cut short" : cause.text);
        log->report.lines_skipped++;
    }
    return false;
}

/* Returns false at the end or after a failure. */
static bool read_hop(struct powerlog *log, struct hop *hop)
{
    struct line line;
    while (!log->has_ended && !log->failure.code) {
        log->has_ended = !lines_next(log->lines, &line, &log->failure) || !line.text;
        if (!log->has_ended && parse_line(log, &line, hop))
            return true;
    }
    return false;
}

static void finish_sweep(struct powerlog *log, struct sweep *sweep)
{
    struct hop latest = *assembler_latest(log->assembler);
    struct error cause;
    sweep->bins = assembler_finish_sweep(log->assembler, sweep->levels_db);
    sweep->plain_start_hz = sweep->bins.start_hz;
    /* A hop of one bin has been centred already. */
    if (latest.logger == LOGGER_HACKRF_SWEEP && latest.bins.count > 1)
        sweep->bins.start_hz += sweep->bins.bin_hz / 2;
    bool is_utc = latest.logger == LOGGER_SOAPY_POWER;
    log->report.has_utc |= is_utc;
    sweep->plain_end_s = NAN;
    sweep->is_valid = local_time_to_utc(is_utc ? &log->unused_zone : &log->zone, latest.wall_s,
                                        &sweep->plain_end_s, &cause) ||
                      is_utc;
    sweep->end_s = is_utc ? latest.wall_s : sweep->plain_end_s;
    if (!sweep->is_valid)
        set_line_error(&log->failure, latest.line, cause.text);
}

static void read_sweep(struct powerlog *log, struct sweep *sweep)
{
    sweep->is_valid = false;
    for (bool is_finished = false; !is_finished;) {
        struct hop hop;
        bool has_hop = read_hop(log, &hop);
        is_finished = assembler_latest(log->assembler) &&
                      !(has_hop && assembler_continues(log->assembler, &hop));
        if (is_finished)
            finish_sweep(log, sweep);
        if (!has_hop)
            return;
        assembler_add(log->assembler, &hop, (void *)log->hop_levels_db->data);
    }
}

/* Allows for whole-second stamps and a sweep that ran late. False if either is NAN. */
static bool is_no_longer(double interval_s, double usual_s)
{
    return interval_s <= 1.5 * usual_s + 1;
}

static double find_duration_s(const struct powerlog *log)
{
    double before_s = fabs(log->current.end_s - log->last_end_s);
    double after_s = log->next.is_valid ? fabs(log->next.end_s - log->current.end_s) : NAN;
    if (isnan(before_s))
        return isnan(after_s) ? 0 : fmin(after_s, max_first_duration_s);
    bool is_steady = is_no_longer(before_s, after_s) && is_no_longer(after_s, before_s);
    return is_steady || is_no_longer(before_s, log->last_duration_s) ? before_s
                                                                     : log->last_duration_s;
}

static bool finish(const struct powerlog *log, struct error *err)
{
    if (log->failure.code) {
        *err = log->failure;
        return false;
    }
    const struct error *cause =
        log->report.lines_skipped ? &log->report.first_skip : &log->first_text;
    if (!log->has_had_hop && !cause->code)
        return error_set(err, ERROR_INVALID, "is empty");
    return log->has_had_hop ||
           error_set(err, ERROR_INVALID, "has no line in rtl_power's layout; %s", cause->text);
}

bool powerlog_next(struct powerlog *log, struct powerlog_row *row, struct error *err)
{
    if (!log->has_started)
        read_sweep(log, &log->next);
    log->has_started = true;
    *row = (struct powerlog_row){0};
    if (!log->next.is_valid)
        return finish(log, err);

    struct sweep previous = log->current;
    log->current = log->next;
    log->next = previous;
    read_sweep(log, &log->next);
    log->last_duration_s = fmax(find_duration_s(log), 1);
    log->last_end_s = log->current.end_s;
    *row = (struct powerlog_row){log->last_end_s,          log->last_duration_s,
                                 log->current.bins,        (void *)log->current.levels_db->data,
                                 log->current.plain_end_s, log->current.plain_start_hz};
    return true;
}

const struct powerlog_report *powerlog_report(struct powerlog *log)
{
    log->report.bytes_read = lines_bytes_read(log->lines);
    log->report.is_hour_in_doubt = log->zone.is_ambiguous;
    return &log->report;
}
