/* `spectrumd power`: sweeps with rtl_power's flags, and writes its CSV. */
#include <errno.h>
#include <glib.h>
#include <inttypes.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "app/command_options.h"
#include "app/supervision.h"
#include "base/clock.h"
#include "base/log.h"
#include "cli/commands.h"
#include "cli/power.h"
#include "dsp/frame_sum.h"
#include "receiver/receiver.h"
#include "settings/layered_config.h"

enum {
    CHECK_MS = 200
};

struct survey {
    const struct power_job *job;
    struct receiver *receiver;
    int signals, wakes;
    bool ignores_hangup; /* as under nohup */

    FILE *stream; /* NULL until the first samples, so that a failed start spares an old file */
    struct frame_sum sums;
    double gain_db;  /* of the first sweep, to which all levels are referred; NAN before it */
    double origin_s; /* monotonic time of the whole UTC second from which intervals count */
    double due_s;    /* of the next report, from the origin */
    time_t last_stamp;
    bool was_running, is_done;
};

static void wake(void *context)
{
    const struct survey *survey = context;
    eventfd_write(survey->wakes, 1);
}

/* Returns whether a signal says to stop. */
static bool wait_for_receiver(const struct survey *survey)
{
    struct pollfd watched[] = {{survey->wakes, POLLIN, 0}, {survey->signals, POLLIN, 0}};
    poll(watched, G_N_ELEMENTS(watched), CHECK_MS);
    eventfd_read(survey->wakes, &(eventfd_t){0});
    struct signalfd_siginfo info;
    return read(survey->signals, &info, sizeof info) == sizeof info &&
           !(info.ssi_signo == SIGHUP && survey->ignores_hangup);
}

static bool cannot_write(const struct survey *survey, struct error *err)
{
    return error_set(err, ERROR_SYSTEM, "cannot write to %s: %s",
                     survey->job->path ? survey->job->path : "stdout", g_strerror(errno));
}

static bool begin(struct survey *survey, const struct spectrum_params *params, struct error *err)
{
    const struct power_job *job = survey->job;
    survey->stream = job->path ? fopen(job->path, "we") : stdout;
    if (!survey->stream)
        return cannot_write(survey, err);
    double fraction_s = fmod(clock_utc_s(), 1);
    survey->origin_s = clock_monotonic_s() - fraction_s;
    survey->due_s = job->interval_s;
    survey->was_running = true;
    log_info("sweeping; hops: %u, FFTs at each: %" PRIu64
             ", lines: %u, bins in each: %u, interval: %.0f s",
             params->hops.count, params->ffts_per_hop, job->layout.lines, job->layout.values,
             job->interval_s);
    return true;
}

/* The CSV has no column for the gain, so levels stay on one scale when that changes. */
static void add_sweep(struct survey *survey, const struct frame *sweep)
{
    if (isnan(survey->gain_db) && !isnan(sweep->info.gain_db)) {
        survey->gain_db = sweep->info.gain_db;
        if (isnan(survey->job->receiver.gain_db))
            log_info("levels are those at a gain of %.1f dB", survey->gain_db);
    }
    struct frame *scaled = frame_new_traces(&sweep->info);
    scaled->info.generation = 0;
    double change_db = survey->gain_db - sweep->info.gain_db;
    float factor = isnan(change_db) ? 1 : (float)pow(10, change_db / 10);
    for (uint32_t i = 0; i < sweep->info.bins.count; i++) {
        scaled->mean[i] = sweep->mean[i] * factor;
        scaled->peak[i] = sweep->peak[i] * factor;
    }
    frame_sum_add(&survey->sums, scaled);
    frame_unref(scaled);
}

/* Returns whether any sweep had come. */
static bool add_sweeps(struct survey *survey)
{
    uint64_t ffts_before = survey->sums.info.ffts;
    for (struct frame *frame; (frame = receiver_take(survey->receiver, FFT_STREAM_MAIN));) {
        add_sweep(survey, frame);
        frame_unref(frame);
    }
    return survey->sums.info.ffts > ffts_before;
}

/* Readers tell reports apart by their stamps, so what would repeat one waits for the next. */
static bool report(struct survey *survey, struct error *err)
{
    time_t stamp = (time_t)clock_utc_s();
    struct frame *frame = stamp == survey->last_stamp ? NULL : frame_sum_result(&survey->sums);
    if (!frame)
        return true;
    bool ok = power_csv_write(survey->stream, &survey->job->layout, stamp, &frame->info,
                              survey->job->holds_peaks ? frame->peak : frame->mean) ||
              cannot_write(survey, err);
    frame_unref(frame);
    frame_sum_clear(&survey->sums);
    survey->last_stamp = stamp;
    return ok;
}

/* A report ends with a sweep, or when it is due and none can come. */
static bool keep_schedule(struct survey *survey, const struct source_status *source,
                          struct error *err)
{
    const struct power_job *job = survey->job;
    bool is_running = source->state == SOURCE_RUNNING;
    if (is_running && !survey->was_running)
        log_info("sweeping again");
    else if (!is_running && survey->was_running)
        log_warning("%s", source->error);
    survey->was_running = is_running;

    bool has_swept = add_sweeps(survey);
    double now_s = clock_monotonic_s() - survey->origin_s;
    if (now_s < survey->due_s || (is_running && !has_swept))
        return true;
    survey->due_s = (floor(now_s / job->interval_s) + 1) * job->interval_s;
    survey->is_done = now_s >= job->run_s;
    return report(survey, err) &&
           (is_running || !survey->is_done || error_set(err, ERROR_DEVICE, "%s", source->error));
}

static bool step(struct survey *survey, struct error *err)
{
    if (wait_for_receiver(survey)) {
        survey->is_done = true;
        add_sweeps(survey);
        return !survey->stream || report(survey, err);
    }
    receiver_follow_gain(survey->receiver);
    struct receiver_status status;
    receiver_get_status(survey->receiver, &status);
    if (survey->stream)
        return keep_schedule(survey, &status.source, err);
    if (status.source.state == SOURCE_RUNNING)
        return begin(survey, &status.params, err);
    return status.source.state == SOURCE_STARTING ||
           error_set(err, ERROR_DEVICE, "%s", status.source.error);
}

static bool sweep(struct survey *survey, const struct command_line *line, struct error *err)
{
    survey->receiver = receiver_create(&survey->job->receiver, err);
    if (!survey->receiver)
        return false;
    receiver_disable_log(survey->receiver);
    struct opencl_context *opencl = options_open_opencl(line, err);
    bool ok = opencl && receiver_start(survey->receiver, opencl, wake, survey, err);
    while (ok && !survey->is_done)
        ok = step(survey, err);

    if (survey->stream && survey->job->path && fclose(survey->stream) != 0 && ok)
        ok = cannot_write(survey, err);
    frame_sum_clear(&survey->sums);
    receiver_destroy(survey->receiver);
    opencl_close(opencl);
    return ok;
}

static bool run_job(const struct power_job *job, const struct command_line *line, struct error *err)
{
    struct sigaction hangup;
    sigaction(SIGHUP, NULL, &hangup);
    struct survey survey = {
        .job = job, .gain_db = NAN, .ignores_hangup = hangup.sa_handler == SIG_IGN};
    survey.signals = supervision_take_signals(err);
    if (survey.signals < 0)
        return false;
    survey.wakes = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    bool ok = survey.wakes >= 0
                  ? sweep(&survey, line, err)
                  : error_set(err, ERROR_SYSTEM, "cannot wait for sweeps: %s", g_strerror(errno));
    if (survey.wakes >= 0)
        close(survey.wakes);
    close(survey.signals);
    return ok;
}

static bool run(const struct command_line *line, struct error *err)
{
    struct layered_config *config = settings_from_flags(line);
    struct power_job job = {.receiver = settings_values(config)->receivers[0]};
    job.receiver.rewind_s = 4; /* nothing rewinds here: the ring only bridges a hold-up */
    bool ok = power_flags_read(line, &job, err) && run_job(&job, line, err);
    g_free(job.dongle);
    settings_free(config);
    return ok;
}

static const char *const setting_keys[] = {
    "source", "sample_rate_hz", "direct_sampling", "converter_offset_hz", "sweep_dwell_s", "opencl",
    NULL,
};

const struct command power_command = {
    .spec = {.name = "power",
             .operand = "[FILE]",
             .summary = "Sweep a dongle and write CSV, as rtl_power does.",
             .setting_keys = setting_keys,
             .options = power_options},
    .run = run,
};
