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
#include "features/history/import.h"
#include "settings/layer.h"
#include "settings/layered_config.h"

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

static void warn_of_doubts(const char *name, const struct powerlog_report *report)
{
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

static void print_summary(const struct import_job *job, const struct import_summary *summary)
{
    printf("Read %" PRIu64 " row%s, %s to %s, from %s to %s.\n", summary->rows,
           summary->rows == 1 ? "" : "s", quantity_format(round(summary->lowest_hz), "Hz").text,
           quantity_format(round(summary->highest_hz), "Hz").text,
           local_time(summary->first_s).text, local_time(summary->last_s).text);
    if (job->is_dry_run)
        return;
    printf("Added %" PRIu64 " to the receiver %s in %s", summary->rows - summary->rows_known,
           job->receiver, job->state_dir);
    if (summary->rows_known > 0)
        printf("; it already had %" PRIu64, summary->rows_known);
    printf(".\n");
    if (summary->is_under_quota)
        printf("%s also records, so history_quota_mb thins these rows with its own, oldest first. "
               "A receiver with no radio keeps them all.\n",
               job->receiver);
}

static void on_progress(void *context, uint64_t bytes_read)
{
    progress_update(context, bytes_read);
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

static bool import_from(int fd, enum date_order order, struct import_job job, struct error *err)
{
    struct stat status = {0};
    if (fstat(fd, &status) == 0 && S_ISDIR(status.st_mode))
        return error_set(err, ERROR_INVALID, "%s: is a folder; import its logs one by one",
                         job.name);
    if (!become_owner_of(job.state_dir, err))
        return false;
    struct powerlog *log = powerlog_open(fd, order, err);
    if (!log)
        return err->code != ERROR_USAGE && error_set(err, err->code, "%s: %s", job.name, err->text);

    struct progress progress =
        progress_start_bytes(S_ISREG(status.st_mode) ? (uint64_t)status.st_size : 0);
    job.on_progress = on_progress;
    job.context = &progress;
    struct import_summary summary;
    bool ok = import_log(log, &job, &summary, err);
    progress_finish(&progress);
    if (ok) {
        warn_of_doubts(job.name, powerlog_report(log));
        print_summary(&job, &summary);
    }
    powerlog_close(log);
    return ok && output_flush(err);
}

static bool import_operand(const struct command_line *line, enum date_order order,
                           struct import_job job, struct error *err)
{
    if (g_str_equal(line->operand, "-")) {
        job.name = "stdin";
        return import_from(STDIN_FILENO, order, job, err);
    }
    job.name = line->operand;
    int fd = open(job.name, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_set(err, ERROR_SYSTEM, "cannot open %s: %s", job.name, g_strerror(errno));
    bool ok = import_from(fd, order, job, err);
    close(fd);
    return ok;
}

static bool run(const struct command_line *line, struct error *err)
{
    const char *receiver = command_line_value(line, "receiver");
    struct import_job job = {.receiver = receiver ? receiver : "imported",
                             .is_dry_run = command_line_switch(line, "dry-run")};
    if (!layer_check_receiver_id(job.receiver, err))
        return error_set(err, ERROR_USAGE, "--receiver: %s", err->text);
    int order = DATE_ORDER_AUTO;
    if (!options_choice(line, "date-order", date_order_names, &order, err))
        return false;
    struct layered_config *config = settings_from_flags(line);
    job.state_dir = settings_values(config)->state_dir;
    bool ok = import_operand(line, order, job, err);
    settings_free(config);
    return ok;
}

static const char *const setting_keys[] = {"state_dir", NULL};

static const struct command_option options[] = {
    {"receiver", "ID", "The receiver that gets the rows, made if it is new. Default: imported."},
    {"date-order", "ORDER", "dmy, mdy or ymd, for dates such as 01/02/2024."},
    {"dry-run", NULL, "Say what the log holds, and store nothing."},
    {0},
};

const struct command import_command = {
    .spec = {.name = "import",
             .operand = "FILE",
             .summary = "Add an rtl_power or soapy_power log to the history.",
             .setting_keys = setting_keys,
             .options = options},
    .run = run,
};
