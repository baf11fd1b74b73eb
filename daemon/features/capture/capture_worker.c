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
    struct catcher *catcher;
    struct event_record *record;
    struct excerpt excerpt;
    enum clip_container container;
    bool is_announced;
    char *hardware;
};

struct catcher {
    char *receiver;
    struct ring *ring;
    struct shelf *shelf;
    catcher_callback *on_saved;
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
    struct catcher_status status;
};

static void job_free(void *data)
{
    struct job *job = data;
    g_free(job->record);
    g_free(job->hardware);
    g_free(job);
}

static bool shelve(void *context, struct clip *clip, struct error *err)
{
    const struct job *job = context;
    const struct event *event = &job->record->event;
    g_autoptr(cJSON) json = event_record_to_json(job->record);
    const cJSON *rules = cJSON_GetObjectItemCaseSensitive(json, "rules");
    g_autofree char *description = g_strdup_printf("Event %" G_GUINT64_FORMAT " of receiver %s",
                                                   job->record->id, job->catcher->receiver);
    g_autofree char *comment =
        g_strdup_printf("peak %.1f dBFS, SNR %.1f dB", event->peak_dbfs, event->snr_db);
    clip->hardware = job->hardware;
    clip->description = description;
    clip->note = (struct clip_note){.first_sample = event->first_sample,
                                    .sample_count = event->sample_count,
                                    .band = {round(event->frequency_hz - event->bandwidth_hz / 2),
                                             round(event->frequency_hz + event->bandwidth_hz / 2)},
                                    .label = cJSON_GetStringValue(rules->child),
                                    .comment = comment};
    return shelf_save(job->catcher->shelf, job->record->id, clip, job->container, err);
}

/* Returns the outcome. */
static struct error carry_out(struct catcher *catcher, struct job *job)
{
    struct error err;
    if (excerpt_take(catcher->ring, &job->excerpt, shelve, job, &err)) {
        catcher->on_saved(catcher->context, job->record, job->is_announced);
        return (struct error){0};
    }
    if (clock_monotonic_s() > catcher->warned_s + min_between_warnings_s) {
        log_warning("%s: a capture is lost: %s", catcher->receiver, err.text);
        catcher->warned_s = clock_monotonic_s();
    }
    return err;
}

/* A pipe can outrun any disk, so it is held back. */
static void hold_oldest(struct catcher *catcher)
{
    const struct job *oldest = g_queue_peek_head(&catcher->jobs);
    ring_hold(catcher->ring, oldest ? oldest->excerpt.first_sample : RING_NO_HOLD);
}

static struct job *find_ripe(struct catcher *catcher)
{
    struct ring_reach reach = {0};
    ring_get_reach(catcher->ring, &reach);
    if (reach.next_sample != catcher->seen_sample)
        catcher->seen_s = clock_monotonic_s();
    catcher->seen_sample = reach.next_sample;
    bool is_over = reach.has_ended || clock_monotonic_s() > catcher->seen_s + stalled_after_s;
    for (GList *link = catcher->jobs.head; link; link = link->next) {
        struct job *job = link->data;
        if (is_over || job->excerpt.end_sample <= reach.next_sample)
            return job;
    }
    return NULL;
}

static void rest(struct catcher *catcher)
{
    if (!catcher->is_woken && catcher->jobs.length == 0)
        pthread_cond_wait(&catcher->wake, &catcher->mutex);
    else if (!catcher->is_woken)
        clock_wait_until(&catcher->wake, &catcher->mutex, clock_monotonic_s() + look_every_s);
    catcher->is_woken = false;
}

static void *run(void *context)
{
    struct catcher *catcher = context;
    pthread_mutex_lock(&catcher->mutex);
    while (isinf(catcher->close_by_s) ||
           (catcher->jobs.length > 0 && clock_monotonic_s() < catcher->close_by_s)) {
        struct job *job = find_ripe(catcher);
        pthread_mutex_unlock(&catcher->mutex);
        shelf_trim(catcher->shelf);
        struct error outcome = job ? carry_out(catcher, job) : (struct error){0};
        pthread_mutex_lock(&catcher->mutex);
        if (job) {
            catcher->status.error = outcome;
            ++*(outcome.code ? &catcher->status.missed : &catcher->status.saved);
            g_queue_remove(&catcher->jobs, job);
            job_free(job);
            hold_oldest(catcher);
        } else {
            rest(catcher);
        }
    }
    pthread_mutex_unlock(&catcher->mutex);
    return NULL;
}

struct catcher *catcher_start(const char *receiver, struct ring *ring, struct shelf *shelf,
                              catcher_callback *on_saved, void *context, struct error *err)
{
    struct catcher *catcher = g_new(struct catcher, 1);
    *catcher = (struct catcher){.receiver = g_strdup(receiver),
                                .ring = ring,
                                .shelf = shelf,
                                .on_saved = on_saved,
                                .context = context,
                                .warned_s = -INFINITY,
                                .mutex = PTHREAD_MUTEX_INITIALIZER,
                                .close_by_s = INFINITY};
    clock_cond_init(&catcher->wake);
    catcher->has_thread = thread_start(&catcher->thread, "captures", run, catcher, err);
    if (!catcher->has_thread)
        g_clear_pointer(&catcher, catcher_destroy);
    return catcher;
}

void catcher_wake(struct catcher *catcher)
{
    pthread_mutex_lock(&catcher->mutex);
    catcher->is_woken = true;
    pthread_cond_signal(&catcher->wake);
    pthread_mutex_unlock(&catcher->mutex);
}

void catcher_close(struct catcher *catcher)
{
    pthread_mutex_lock(&catcher->mutex);
    catcher->close_by_s = clock_monotonic_s() + max_closing_s;
    pthread_mutex_unlock(&catcher->mutex);
    catcher_wake(catcher);
    if (catcher->has_thread)
        pthread_join(catcher->thread, NULL);
    catcher->has_thread = false;
}

void catcher_destroy(struct catcher *catcher)
{
    if (!catcher)
        return;
    catcher_close(catcher);
    g_queue_clear_full(&catcher->jobs, job_free);
    pthread_cond_destroy(&catcher->wake);
    g_free(catcher->receiver);
    g_free(catcher);
}

/* Margins that do not fit the ring shrink alike. */
static struct excerpt surround(const struct event *event, const struct verdict *verdict,
                               struct ring *ring)
{
    struct ring_reach reach = {0};
    ring_get_reach(ring, &reach);
    double room =
        fmax(0, max_share_of_ring * (double)ring_capacity(ring) - (double)event->sample_count);
    double samples_per_s =
        fmin(reach.sample_rate_hz, room / fmax(verdict->before_s + verdict->after_s, 1e-9));
    uint64_t before = (uint64_t)llround(verdict->before_s * samples_per_s);
    uint64_t after = (uint64_t)llround(verdict->after_s * samples_per_s);
    return (struct excerpt){.event = event,
                            .first_sample = event->first_sample - MIN(before, event->first_sample),
                            .end_sample = event->first_sample + event->sample_count + after};
}

static int compare_starts(const void *a, const void *b, void *unused G_GNUC_UNUSED)
{
    const struct job *left = a, *right = b;
    return left->excerpt.first_sample > right->excerpt.first_sample ? 1 : -1;
}

void catcher_add(struct catcher *catcher, const struct event_record *record,
                 const struct verdict *verdict, const char *hardware)
{
    struct job *job = g_new(struct job, 1);
    *job = (struct job){.catcher = catcher,
                        .record = event_record_copy(record),
                        .container = verdict->container,
                        .is_announced = verdict->is_announced,
                        .hardware = g_strdup(hardware)};
    job->excerpt = surround(&job->record->event, verdict, catcher->ring);

    pthread_mutex_lock(&catcher->mutex);
    if (catcher->jobs.length < MAX_JOBS) {
        g_queue_insert_sorted(&catcher->jobs, job, compare_starts, NULL);
        hold_oldest(catcher);
    } else {
        job_free(job);
        catcher->status.missed++;
        error_set(&catcher->status.error, ERROR_LIMIT,
                  "%d captures are waiting already; narrow the rules, or give them a holdoff_s",
                  MAX_JOBS);
    }
    pthread_mutex_unlock(&catcher->mutex);
    catcher_wake(catcher);
}

struct catcher_status catcher_get_status(struct catcher *catcher)
{
    pthread_mutex_lock(&catcher->mutex);
    struct catcher_status status = catcher->status;
    pthread_mutex_unlock(&catcher->mutex);
    return status;
}
