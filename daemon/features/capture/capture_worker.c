#include "features/capture/capture_worker.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/log.h"
#include "base/thread.h"
#include "features/capture/iq_range.h"

enum {
    MAX_JOBS = 1024
};

/* The rest of the ring is the time to copy. */
static const double max_share_of_ring = 0.75;
static const double look_every_s = 0.05;
static const double stalled_after_s = 2;
static const double max_closing_s = 0.5;
static const double min_between_warnings_s = 60;

struct job {
    struct capture_worker *capture_worker;
    struct event_record *record;
    struct iq_range iq_range;
    enum iq_capture_container container;
    bool is_announced;
    char *hardware;
};

struct capture_worker {
    char *receiver;
    struct ring *ring;
    struct capture_dir *capture_dir;
    capture_worker_callback *on_saved;
    void *context;
    pthread_t thread;
    bool has_thread;

    /* The thread's own. */
    uint64_t seen_sample;
    double seen_s, warned_s;

    pthread_mutex_t mutex;
    pthread_cond_t wake;
    GQueue jobs; /* by first sample; the one being saved stays in it */
    bool is_woken;
    double close_by_s; /* infinite until then */
    struct capture_worker_status status;
};

static void job_free(void *data)
{
    struct job *job = data;
    g_free(job->record);
    g_free(job->hardware);
    g_free(job);
}

static bool shelve(void *context, struct iq_capture *iq_capture, struct error *err)
{
    const struct job *job = context;
    const struct event *event = &job->record->event;
    g_autoptr(cJSON) json = event_record_to_json(job->record);
    const cJSON *rules = cJSON_GetObjectItemCaseSensitive(json, "rules");
    g_autofree char *description = g_strdup_printf("Event %" G_GUINT64_FORMAT " of receiver %s",
                                                   job->record->id, job->capture_worker->receiver);
    g_autofree char *comment =
        g_strdup_printf("peak %.1f dBFS, SNR %.1f dB", event->peak_dbfs, event->snr_db);
    iq_capture->hardware = job->hardware;
    iq_capture->description = description;
    iq_capture->note =
        (struct iq_capture_note){.first_sample = event->first_sample,
                                 .sample_count = event->sample_count,
                                 .band = {round(event->frequency_hz - event->bandwidth_hz / 2),
                                          round(event->frequency_hz + event->bandwidth_hz / 2)},
                                 .label = cJSON_GetStringValue(rules->child),
                                 .comment = comment};
    return capture_dir_save(job->capture_worker->capture_dir, job->record->id, iq_capture,
                            job->container, err);
}

/* Returns the outcome. */
static struct error carry_out(struct capture_worker *capture_worker, struct job *job)
{
    struct error err;
    if (iq_range_take(capture_worker->ring, &job->iq_range, shelve, job, &err)) {
        capture_worker->on_saved(capture_worker->context, job->record, job->is_announced);
        return (struct error){0};
    }
    if (clock_monotonic_s() > capture_worker->warned_s + min_between_warnings_s) {
        log_warning("%s: a capture is lost: %s", capture_worker->receiver, err.text);
        capture_worker->warned_s = clock_monotonic_s();
    }
    return err;
}

/* A pipe can outrun any disk, so it is held back. */
static void hold_oldest(struct capture_worker *capture_worker)
{
    const struct job *oldest = g_queue_peek_head(&capture_worker->jobs);
    ring_hold(capture_worker->ring, oldest ? oldest->iq_range.first_sample : RING_NO_HOLD);
}

static struct job *find_ripe(struct capture_worker *capture_worker)
{
    struct ring_reach reach = {0};
    ring_get_reach(capture_worker->ring, &reach);
    if (reach.next_sample != capture_worker->seen_sample)
        capture_worker->seen_s = clock_monotonic_s();
    capture_worker->seen_sample = reach.next_sample;
    bool is_over =
        reach.has_ended || clock_monotonic_s() > capture_worker->seen_s + stalled_after_s;
    for (GList *link = capture_worker->jobs.head; link; link = link->next) {
        struct job *job = link->data;
        if (is_over || job->iq_range.end_sample <= reach.next_sample)
            return job;
    }
    return NULL;
}

static void rest(struct capture_worker *capture_worker)
{
    if (!capture_worker->is_woken && capture_worker->jobs.length == 0)
        pthread_cond_wait(&capture_worker->wake, &capture_worker->mutex);
    else if (!capture_worker->is_woken)
        clock_wait_until(&capture_worker->wake, &capture_worker->mutex,
                         clock_monotonic_s() + look_every_s);
    capture_worker->is_woken = false;
}

static void *run(void *context)
{
    struct capture_worker *capture_worker = context;
    pthread_mutex_lock(&capture_worker->mutex);
    while (isinf(capture_worker->close_by_s) ||
           (capture_worker->jobs.length > 0 && clock_monotonic_s() < capture_worker->close_by_s)) {
        struct job *job = find_ripe(capture_worker);
        pthread_mutex_unlock(&capture_worker->mutex);
        capture_dir_trim(capture_worker->capture_dir);
        struct error outcome = job ? carry_out(capture_worker, job) : (struct error){0};
        pthread_mutex_lock(&capture_worker->mutex);
        if (job) {
            capture_worker->status.error = outcome;
            ++*(outcome.code ? &capture_worker->status.missed : &capture_worker->status.saved);
            g_queue_remove(&capture_worker->jobs, job);
            job_free(job);
            hold_oldest(capture_worker);
        } else {
            rest(capture_worker);
        }
    }
    pthread_mutex_unlock(&capture_worker->mutex);
    return NULL;
}

struct capture_worker *capture_worker_start(const char *receiver, struct ring *ring,
                                            struct capture_dir *capture_dir,
                                            capture_worker_callback *on_saved, void *context,
                                            struct error *err)
{
    struct capture_worker *capture_worker = g_new(struct capture_worker, 1);
    *capture_worker = (struct capture_worker){.receiver = g_strdup(receiver),
                                              .ring = ring,
                                              .capture_dir = capture_dir,
                                              .on_saved = on_saved,
                                              .context = context,
                                              .warned_s = -INFINITY,
                                              .mutex = PTHREAD_MUTEX_INITIALIZER,
                                              .close_by_s = INFINITY};
    capture_worker->has_thread =
        thread_start(&capture_worker->thread, "captures", run, capture_worker, err);
    if (!capture_worker->has_thread)
        g_clear_pointer(&capture_worker, capture_worker_destroy);
    return capture_worker;
}

void capture_worker_wake(struct capture_worker *capture_worker)
{
    pthread_mutex_lock(&capture_worker->mutex);
    capture_worker->is_woken = true;
    pthread_cond_signal(&capture_worker->wake);
    pthread_mutex_unlock(&capture_worker->mutex);
}

void capture_worker_close(struct capture_worker *capture_worker)
{
    pthread_mutex_lock(&capture_worker->mutex);
    capture_worker->close_by_s = clock_monotonic_s() + max_closing_s;
    pthread_mutex_unlock(&capture_worker->mutex);
    capture_worker_wake(capture_worker);
    if (capture_worker->has_thread)
        pthread_join(capture_worker->thread, NULL);
    capture_worker->has_thread = false;
}

void capture_worker_destroy(struct capture_worker *capture_worker)
{
    if (!capture_worker)
        return;
    capture_worker_close(capture_worker);
    g_queue_clear_full(&capture_worker->jobs, job_free);
    pthread_cond_destroy(&capture_worker->wake);
    g_free(capture_worker->receiver);
    g_free(capture_worker);
}

/* Margins that do not fit the ring shrink alike. */
static struct iq_range surround(const struct event *event, const struct rule_match *rule_match,
                                struct ring *ring)
{
    struct ring_reach reach = {0};
    ring_get_reach(ring, &reach);
    double room =
        fmax(0, max_share_of_ring * (double)ring_capacity(ring) - (double)event->sample_count);
    double samples_per_s =
        fmin(reach.sample_rate_hz, room / fmax(rule_match->before_s + rule_match->after_s, 1e-9));
    uint64_t before = (uint64_t)llround(rule_match->before_s * samples_per_s);
    uint64_t after = (uint64_t)llround(rule_match->after_s * samples_per_s);
    return (struct iq_range){.event = event,
                             .first_sample = event->first_sample - MIN(before, event->first_sample),
                             .end_sample = event->first_sample + event->sample_count + after};
}

static int compare_starts(const void *a, const void *b, void *unused G_GNUC_UNUSED)
{
    const struct job *left = a, *right = b;
    return left->iq_range.first_sample > right->iq_range.first_sample ? 1 : -1;
}

void capture_worker_add(struct capture_worker *capture_worker, const struct event_record *record,
                        const struct rule_match *rule_match, const char *hardware)
{
    struct job *job = g_new(struct job, 1);
    *job = (struct job){.capture_worker = capture_worker,
                        .record = event_record_copy(record),
                        .container = rule_match->container,
                        .is_announced = rule_match->is_announced,
                        .hardware = g_strdup(hardware)};
    job->iq_range = surround(&job->record->event, rule_match, capture_worker->ring);

    pthread_mutex_lock(&capture_worker->mutex);
    if (capture_worker->jobs.length < MAX_JOBS) {
        g_queue_insert_sorted(&capture_worker->jobs, job, compare_starts, NULL);
        hold_oldest(capture_worker);
    } else {
        job_free(job);
        capture_worker->status.missed++;
        error_set(&capture_worker->status.error, ERROR_LIMIT,
                  "%d captures are waiting already; narrow the rules, or give them a holdoff_s",
                  MAX_JOBS);
    }
    pthread_mutex_unlock(&capture_worker->mutex);
    capture_worker_wake(capture_worker);
}

struct capture_worker_status capture_worker_get_status(struct capture_worker *capture_worker)
{
    pthread_mutex_lock(&capture_worker->mutex);
    struct capture_worker_status status = capture_worker->status;
    pthread_mutex_unlock(&capture_worker->mutex);
    return status;
}
