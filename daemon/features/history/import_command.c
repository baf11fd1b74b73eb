/* spectrumd import: a power log into the history. */
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <inttypes.h>
#include <math.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "app/command.h"
#include "app/command_options.h"
#include "app/command_output.h"
#include "app/progress.h"
#include "base/log.h"
#include "base/quantity.h"
#include "features/history/powerlog/powerlog.h"
#include "features/history/store/bulk.h"
#include "settings/folders.h"
#include "settings/layer.h"
#include "settings/layered_config.h"

struct import {
    const char *name; /* of the log, for errors */
    const char *state_dir, *receiver;
    enum date_order order;
    bool is_dry_run, is_undo;

    struct history_bulk *bulk; /* opened at the first row, so that a refused log leaves nothing */
    struct history_bulk_counts counts;
    uint64_t rows;
    double first_s, last_s, lowest_hz, highest_hz;
};

struct local_time {
    char text[40];
};

static struct local_time local_time(double time_s)
{
    struct local_time local;
    strftime(local.text, sizeof local.text, "%F %T %z",
             localtime_r(&(time_t){(time_t)floor(time_s)}, &(struct tm){0}));
    return local;
}

static void warn_of_doubts(const struct import *job, const struct powerlog_report *report)
{
    const char *name = job->name;
    if (job->counts.misplaced > 0)
        log_warning("%s: version 0.1.0 imported %" PRIu64
                    " of its rows at a wrong time or half a bin low; to mend them, repeat this "
                    "command with --undo, and then without",
                    name, job->counts.misplaced);
    if (job->counts.is_in_another_zone)
        log_warning("%s: was imported before under another TZ, and is now there twice; --undo "
                    "takes both out",
                    name);
    if (report->lines_skipped == 1)
        log_warning("%s: skipped %s", name, report->first_skip.text);
    else if (report->lines_skipped > 1)
        log_warning("%s: skipped %" PRIu64 " lines, first %s", name, report->lines_skipped,
                    report->first_skip.text);
    if (report->is_hour_in_doubt)
        log_warning("%s: begins in the hour that the end of summer time repeats; it is taken for "
                    "the first of the two",
                    name);
}

static void print_summary(const struct import *job, const struct powerlog_report *report)
{
    printf("Read %" PRIu64 " row%s, %s to %s, from %s to %s.\n", job->rows,
           job->rows == 1 ? "" : "s", quantity_format(round(job->lowest_hz), "Hz").text,
           quantity_format(round(job->highest_hz), "Hz").text, local_time(job->first_s).text,
           local_time(job->last_s).text);
    if (report->has_utc)
        printf("It is a log of soapy_power, whose times are UTC.\n");
    if (job->is_undo && !job->is_dry_run)
        printf("Took it out of the receiver %s in %s.\n", job->receiver, job->state_dir);
    if (job->is_undo || job->is_dry_run)
        return;
    printf("Added %" PRIu64 " to the receiver %s in %s", job->rows - job->counts.known,
           job->receiver, job->state_dir);
    if (job->counts.known > 0)
        printf("; it already had %" PRIu64, job->counts.known);
    printf(".\n");
    if (job->counts.has_recordings)
        printf("%s also records, so history_quota_mb thins these rows with its own, oldest first. "
               "A receiver with no radio keeps them all.\n",
               job->receiver);
}

static bool refuse_undo(const struct import *job, struct error *err)
{
    return error_set(err, ERROR_INVALID, "%s: the receiver %s in %s has no rows of this log",
                     job->name, job->receiver, job->state_dir);
}

static bool open_history(struct import *job, struct powerlog *log, struct error *err)
{
    g_autofree char *folder = folders_path(job->state_dir, job->receiver, FOLDERS_ARCHIVE_SOURCE);
    if (job->is_undo && !g_file_test(folder, G_FILE_TEST_IS_DIR))
        return refuse_undo(job, err);
    if (!job->is_undo && !folders_add_archive(job->state_dir, job->receiver, err))
        return false;
    job->bulk =
        history_bulk_open(folder, -1 - (int64_t)(powerlog_report(log)->fingerprint >> 1), err);
    if (job->bulk && job->is_undo)
        history_bulk_begin_undo(job->bulk);
    return job->bulk != NULL;
}

static bool add_row(struct import *job, struct powerlog *log, const struct powerlog_row *row,
                    struct error *err)
{
    const struct bins *bins = &row->bins;
    job->rows++;
    job->first_s = fmin(job->first_s, row->end_s);
    job->last_s = fmax(job->last_s, row->end_s);
    job->lowest_hz = fmin(job->lowest_hz, bins->start_hz);
    job->highest_hz = fmax(job->highest_hz, bins->start_hz + bins->bin_hz * bins->count);
    if (job->is_dry_run)
        return true;
    if (!job->bulk && !open_history(job, log, err))
        return false;
    struct history_bulk_row stored = {row->end_s,     row->duration_s,  row->bins,
                                      row->levels_db, row->plain_end_s, row->plain_start_hz};
    if (job->is_undo)
        history_bulk_undo_row(job->bulk, &stored);
    return job->is_undo || history_bulk_add(job->bulk, &stored, err);
}

static bool finish(struct import *job, struct error *err)
{
    if (!job->is_undo)
        return history_bulk_finish(job->bulk, &job->counts, err);
    bool was_there = false;
    return history_bulk_finish_undo(job->bulk, &was_there, err) &&
           (was_there || refuse_undo(job, err));
}

/* The rows before a fault in the log are kept, and the error says so. */
static bool add_rows(struct import *job, struct powerlog *log, uint64_t bytes, struct error *err)
{
    struct progress progress = progress_start_bytes(bytes);
    struct error fault = {0};
    bool ok = true;
    for (struct powerlog_row row; ok && powerlog_next(log, &row, &fault) && row.levels_db;) {
        ok = add_row(job, log, &row, err);
        progress_update(&progress, powerlog_report(log)->bytes_read);
    }
    ok = ok && (!job->bulk || finish(job, err));
    history_bulk_close(job->bulk);
    progress_finish(&progress);
    if (!ok || !fault.code)
        return ok;
    error_set(err, fault.code, "%s: %s", job->name, fault.text);
    if (job->rows > 0 && !job->is_dry_run && !job->is_undo)
        error_set(err, err->code, "%s (rows imported before that: %" PRIu64 ")", err->text,
                  job->rows);
    return false;
}

/* The service could not open what root made in its state directory. */
static bool become_owner_of(const char *state_dir, struct error *err)
{
    struct stat folder;
    if (geteuid() != 0 || stat(state_dir, &folder) != 0 || folder.st_uid == 0)
        return true;
    return (setgroups(0, NULL) == 0 && setgid(folder.st_gid) == 0 && setuid(folder.st_uid) == 0) ||
           error_set(err, ERROR_SYSTEM, "cannot act as the owner of %s: %s", state_dir,
                     g_strerror(errno));
}

static bool import_from(int fd, struct import *job, struct error *err)
{
    struct stat status = {0};
    if (fstat(fd, &status) == 0 && S_ISDIR(status.st_mode))
        return error_set(err, ERROR_INVALID, "%s: is a folder; import its logs one by one",
                         job->name);
    if (!become_owner_of(job->state_dir, err))
        return false;
    struct powerlog *log = powerlog_open(fd, job->order, err);
    if (!log)
        return err->code != ERROR_USAGE &&
               error_set(err, err->code, "%s: %s", job->name, err->text);

    bool ok = add_rows(job, log, S_ISREG(status.st_mode) ? (uint64_t)status.st_size : 0, err);
    if (ok) {
        warn_of_doubts(job, powerlog_report(log));
        print_summary(job, powerlog_report(log));
    }
    powerlog_close(log);
    return ok && output_flush(err);
}

static bool import_operand(const char *operand, struct import *job, struct error *err)
{
    bool is_stdin = g_str_equal(operand, "-");
    job->name = is_stdin ? "stdin" : operand;
    int fd = is_stdin ? dup(STDIN_FILENO) : open(operand, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_set(err, ERROR_SYSTEM, "cannot open %s: %s", job->name, g_strerror(errno));
    bool ok = import_from(fd, job, err);
    close(fd);
    return ok;
}

static bool run(const struct command_line *line, struct error *err)
{
    const char *receiver = command_line_value(line, "receiver");
    struct import job = {.first_s = NAN,
                         .last_s = NAN,
                         .lowest_hz = NAN,
                         .highest_hz = NAN,
                         .receiver = receiver ? receiver : "imported",
                         .is_dry_run = command_line_switch(line, "dry-run"),
                         .is_undo = command_line_switch(line, "undo")};
    if (!layer_check_receiver_id(job.receiver, err))
        return error_set(err, ERROR_USAGE, "--receiver: %s", err->text);
    int order = DATE_ORDER_AUTO;
    if (!options_choice(line, "date-order", date_order_names, &order, err))
        return false;
    struct layered_config *config = settings_from_flags(line);
    job.state_dir = settings_values(config)->state_dir;
    job.order = order;
    bool ok = import_operand(line->operand, &job, err);
    settings_free(config);
    return ok;
}

static const char *const setting_keys[] = {"state_dir", NULL};

static const struct command_option options[] = {
    {"receiver", "ID", "The receiver that gets the rows, made if it is new. Default: imported."},
    {"date-order", "ORDER", "dmy, mdy or ymd, for dates such as 01/02/2024."},
    {"dry-run", NULL, "Say what the log holds, and store nothing."},
    {"undo", NULL, "Take this log out of the history again."},
    {0},
};

const struct command import_command = {
    .spec = {.name = "import",
             .operand = "FILE",
             .summary = "Add a log of rtl_power, soapy_power or hackrf_sweep to the history.",
             .setting_keys = setting_keys,
             .options = options},
    .run = run,
};
