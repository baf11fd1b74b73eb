#include "features/history/import.h"

#include <inttypes.h>
#include <math.h>

#include "features/history/store/bulk.h"
#include "settings/folders.h"

static struct history_bulk *open_history(const struct import_job *job, struct error *err)
{
    if (!folders_add_archive(job->state_dir, job->receiver, err))
        return NULL;
    g_autofree char *folder = folders_path(job->state_dir, job->receiver, FOLDERS_ARCHIVE_SOURCE);
    return history_bulk_open(folder, err);
}

static void count_row(struct import_summary *summary, const struct powerlog_row *row)
{
    const struct bins *bins = &row->bins;
    summary->rows++;
    summary->first_s = fmin(summary->first_s, row->end_s);
    summary->last_s = fmax(summary->last_s, row->end_s);
    summary->lowest_hz = fmin(summary->lowest_hz, bins->start_hz);
    summary->highest_hz = fmax(summary->highest_hz, bins->start_hz + bins->bin_hz * bins->count);
}

static bool store(struct history_bulk **bulk, const struct import_job *job,
                  const struct powerlog_row *row, struct error *err)
{
    if (!*bulk)
        *bulk = open_history(job, err);
    struct history_bulk_row stored = {row->end_s, row->duration_s, row->bins, row->levels_db};
    return *bulk && history_bulk_add(*bulk, &stored, err);
}

bool import_log(struct powerlog *log, const struct import_job *job, struct import_summary *summary,
                struct error *err)
{
    *summary =
        (struct import_summary){.first_s = NAN, .last_s = NAN, .lowest_hz = NAN, .highest_hz = NAN};
    struct history_bulk *bulk = NULL;
    struct error fault = {0};
    struct powerlog_row row;
    bool ok = true;
    while (ok && powerlog_next(log, &row, &fault) && row.levels_db) {
        ok = job->is_dry_run || store(&bulk, job, &row, err);
        count_row(summary, &row);
        job->on_progress(job->context, powerlog_report(log)->bytes_read);
    }
    struct history_bulk_counts counts = {0};
    ok = ok && (!bulk || history_bulk_finish(bulk, &counts, err));
    history_bulk_close(bulk);
    summary->rows_known = counts.known;
    summary->is_under_quota = counts.has_recordings;
    if (!ok || !fault.code)
        return ok;
    error_set(err, fault.code, "%s: %s", job->name, fault.text);
    if (summary->rows > 0 && !job->is_dry_run)
        error_set(err, err->code, "%s (rows imported before that: %" PRIu64 ")", err->text,
                  summary->rows);
    return false;
}
