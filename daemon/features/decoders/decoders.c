#include "features/decoders/decoders.h"

#include <math.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "app/describe.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/queue.h"
#include "base/worker.h"
#include "features/decoders/decoder.h"
#include "features/decoders/decoder_list.h"
#include "features/decoders/job.h"
#include "features/decoders/status.h"
#include "settings/origin.h"

enum {
    QUEUE_BYTES = 64 << 20,
    QUEUE_CUTS = 256,
    NICENESS = 10,
};

static const double idle_s = 60; /* after which the processes that are kept running end */
static const double closing_s = 0.5;
/* Live, messages wait this long for those of a slower decoder, and a decoder that has been at one
 * cut for this long gets no others meanwhile. */
static const double patience_s = 0.5;
/* Live, a cut is answered this soon, plus a little for its length, whatever the decoders do. */
static const double max_wait_s = 1.5, wait_per_s = 0.05;

/* Each decoder has a thread and a queue, so that a slow one holds up no other. */
struct lane {
    struct decoders *set;
    struct decoder decoder;
    struct queue *jobs;
    struct worker worker;
    _Atomic double overdue_s; /* monotonic; 0 while it is idle */
};

struct decoders {
    struct lane *lanes;
    size_t count;
    bool is_lossless;
    struct worker worker; /* calls back */
    atomic_bool is_cancelled;
    _Atomic uint64_t dropped;

    pthread_mutex_t mutex;
    pthread_cond_t job_done;
    GQueue unanswered;
    size_t unfinished; /* those, and the one whose callback runs */
    bool is_closed;
};

/* ---- A decoder's thread ---- */

/* A first crash may be due to the signal, so the next one is still tried. A decoder that hangs
 * delays events, so it pauses for longer. */
static void pause_after(struct decoder *decoder, const struct error *err, bool had_failed)
{
    bool has_hung = err->code == ERROR_LIMIT;
    decoder->failures++;
    decoder->backoff.first_s = has_hung ? 60 : 2;
    decoder->backoff.max_s = has_hung ? 3600 : 300;
    if (has_hung || had_failed)
        backoff_fail(&decoder->backoff);
}

static void note_outcome(struct decoders *decoders, const struct decoding *decoding,
                         const struct error *failure)
{
    struct decoder *decoder = decoding->decoder;
    const struct error *shown = failure->code ? failure : &decoding->rubbish;
    bool had_failed = decoder->has_failed;
    if (shown->code && shown->code != decoder->error.code)
        log_warning("decoder %s: %s", decoder->name, shown->text);
    pthread_mutex_lock(&decoders->mutex);
    decoder->cuts++;
    decoder->messages += decoding->messages->len;
    decoder->error = *shown;
    decoder->has_failed = failure->code;
    if (failure->code)
        pause_after(decoder, failure, had_failed);
    else
        backoff_reset(&decoder->backoff);
    pthread_mutex_unlock(&decoders->mutex);
}

static double timeout_for(const struct decoders *decoders, const struct decoder *decoder,
                          const struct decoder_cut *cut)
{
    const cJSON *given = cJSON_GetObjectItemCaseSensitive(decoder->entry, "timeout_s");
    return given ? given->valuedouble
                 : (decoders->is_lossless ? 30 : 5) + cut->signal.duration_s / 2;
}

/* Returns its messages, or NULL. */
static GArray *decode(struct lane *lane, const struct job *job)
{
    struct decoders *decoders = lane->set;
    struct decoder *decoder = &lane->decoder;
    if (decoders->is_cancelled || !backoff_is_due(&decoder->backoff))
        return NULL;
    double now_s = clock_monotonic_s();
    if (now_s > job->stale_s) {
        decoders->dropped++;
        return NULL;
    }
    if (!job->cut.can_wait)
        lane->overdue_s = now_s + patience_s + wait_per_s * job->cut.signal.duration_s;
    g_autoptr(GArray) messages = job_create_messages();
    struct decoding decoding = {decoder, &job->cut, timeout_for(decoders, decoder, &job->cut),
                                &decoders->is_cancelled, .messages = messages};
    struct error failure = {0};
    if (!decoder->kind->decode(&decoding, &failure))
        g_array_set_size(messages, 0);
    lane->overdue_s = 0;
    if (!decoders->is_cancelled)
        note_outcome(decoders, &decoding, &failure);
    return messages->len > 0 ? g_steal_pointer(&messages) : NULL;
}

/* Takes the messages, which may be NULL. */
static void finish_part(struct decoders *decoders, struct job *job, size_t index, GArray *messages)
{
    pthread_mutex_lock(&decoders->mutex);
    if (messages && job->results) {
        job->results->pdata[index] = g_steal_pointer(&messages);
        if (!job->cut.can_wait)
            job->due_s = fmin(job->due_s, clock_monotonic_s() + patience_s);
    }
    if (--job->pending == 0)
        job->due_s = 0;
    pthread_mutex_unlock(&decoders->mutex);
    worker_wake(&decoders->worker);
    if (messages) {
        decoders->dropped++;
        g_array_unref(messages);
    }
}

static void end_children(struct decoder *decoder)
{
    for (size_t i = 0; i < DECODER_MAX_CHILDREN; i++)
        child_end(&decoder->children[i]);
}

static void run_lane(void *context)
{
    struct lane *lane = context;
    /* The processes inherit the priority. */
    setpriority(PRIO_PROCESS, (id_t)gettid(), MAX(NICENESS, getpriority(PRIO_PROCESS, 0)));
    sigset_t broken_pipe;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, NULL);

    double idle_at_s = INFINITY;
    while (worker_wait(&lane->worker, idle_at_s)) {
        for (struct job *job; (job = queue_pop(lane->jobs)); job_unref(job)) {
            finish_part(lane->set, job, (size_t)(lane - lane->set->lanes), decode(lane, job));
            idle_at_s = clock_monotonic_s() + idle_s;
        }
        if (clock_monotonic_s() >= idle_at_s) {
            end_children(&lane->decoder);
            idle_at_s = INFINITY;
        }
    }
    end_children(&lane->decoder);
}

/* ---- The thread that calls back ---- */

/* With the mutex held. */
static void count_finished(struct decoders *decoders)
{
    decoders->unfinished--;
    pthread_cond_broadcast(&decoders->job_done);
}

/* With the mutex held. The first of those that are due soonest, or NULL. */
static struct job *next_due(const struct decoders *decoders)
{
    struct job *next = NULL;
    for (const GList *link = decoders->unanswered.head; link; link = link->next)
        if (!next || ((struct job *)link->data)->due_s < next->due_s)
            next = link->data;
    return next;
}

/* Takes what waits away from decoders that are overdue. Returns when the next may be. */
static double relieve_overdue(struct decoders *decoders)
{
    double next_s = INFINITY;
    for (size_t i = 0; i < decoders->count; i++) {
        struct lane *lane = &decoders->lanes[i];
        double overdue_s = lane->overdue_s;
        if (overdue_s > clock_monotonic_s())
            next_s = fmin(next_s, overdue_s);
        else if (overdue_s > 0)
            for (struct job *job; (job = queue_pop(lane->jobs)); job_unref(job)) {
                decoders->dropped++;
                finish_part(decoders, job, i, NULL);
            }
    }
    return next_s;
}

static void answer_jobs(void *context)
{
    struct decoders *decoders = context;
    for (double due_s = 0; worker_wait(&decoders->worker, due_s);) {
        due_s = relieve_overdue(decoders);
        pthread_mutex_lock(&decoders->mutex);
        struct job *job;
        while ((job = next_due(decoders)) && job->due_s <= clock_monotonic_s()) {
            g_queue_remove(&decoders->unanswered, job);
            GPtrArray *results = g_steal_pointer(&job->results);
            pthread_mutex_unlock(&decoders->mutex);
            job_answer(job, results);
            job_unref(job);
            pthread_mutex_lock(&decoders->mutex);
            count_finished(decoders);
        }
        due_s = job ? fmin(due_s, job->due_s) : due_s;
        pthread_mutex_unlock(&decoders->mutex);
    }
}

/* ---- Any thread ---- */

static size_t job_size(const void *item)
{
    const struct job *job = item;
    return MAX(job->cut.count * sizeof *job->samples, QUEUE_BYTES / QUEUE_CUTS);
}

static void add_decoders(struct decoders *decoders, const cJSON *list)
{
    enum queue_overflow overflow = decoders->is_lossless ? QUEUE_WAIT : QUEUE_DROP_NEWEST;
    decoders->lanes = g_new0(struct lane, cJSON_GetArraySize(list));
    for (const cJSON *entry = list->child; entry; entry = entry->next) {
        struct lane *lane = &decoders->lanes[decoders->count++];
        lane->set = decoders;
        lane->jobs =
            queue_create((struct queue_config){QUEUE_BYTES, overflow, job_unref, job_size, 1});
        struct decoder *decoder = &lane->decoder;
        decoder_init(decoder, entry);
        decoder->has_failed = !child_check_program(decoder_program(decoder), &decoder->error);
        if (decoder->has_failed)
            log_warning("decoder %s: %s", decoder->name, decoder->error.text);
    }
}

struct decoders *decoders_create(const struct receiver_settings *settings, bool is_lossless)
{
    const struct decoder_settings *values = receiver_settings_of(settings, &decoder_setting_group);
    struct decoders *decoders = g_new0(struct decoders, 1);
    decoders->is_lossless = is_lossless;
    pthread_mutex_init(&decoders->mutex, NULL);
    pthread_cond_init(&decoders->job_done, NULL);

    struct error err;
    g_autoptr(cJSON) usual =
        cJSON_CreateStringArray(&rtl_433_kind.name, child_check_program(rtl_433_kind.name, &err));
    if (origin_has_samples(settings->source))
        add_decoders(decoders, cJSON_IsArray(values->decoders) ? values->decoders : usual);
    return decoders;
}

void decoders_destroy(struct decoders *decoders)
{
    if (!decoders)
        return;
    decoders->is_cancelled = true;
    decoders_close(decoders);
    for (size_t i = 0; i < decoders->count; i++) {
        decoder_clear(&decoders->lanes[i].decoder);
        queue_destroy(decoders->lanes[i].jobs);
    }
    g_free(decoders->lanes);
    pthread_cond_destroy(&decoders->job_done);
    pthread_mutex_destroy(&decoders->mutex);
    g_free(decoders);
}

/* With the mutex held. */
static bool wants(const struct lane *lane, const struct decoder_signal *signal)
{
    return !lane->set->is_closed && backoff_is_due(&lane->decoder.backoff) &&
           decoder_takes(&lane->decoder, signal);
}

bool decoders_want(struct decoders *decoders, const struct decoder_signal *signal)
{
    bool is_wanted = false;
    pthread_mutex_lock(&decoders->mutex);
    for (size_t i = 0; i < decoders->count; i++)
        is_wanted |= wants(&decoders->lanes[i], signal);
    pthread_mutex_unlock(&decoders->mutex);
    return is_wanted;
}

/* With the mutex held. Only once there is work, since many receivers never have any. */
static bool start_threads(struct lane *lane)
{
    struct decoders *set = lane->set;
    struct error err;
    if ((set->worker.is_joinable ||
         worker_start(&set->worker, "decoders", answer_jobs, set, &err)) &&
        (lane->worker.is_joinable || worker_start(&lane->worker, "decoder", run_lane, lane, &err)))
        return true;
    log_error("nothing is decoded: %s", err.text);
    set->is_closed = true;
    return false;
}

static bool offer(struct lane *lane, struct job *job)
{
    struct decoders *decoders = lane->set;
    pthread_mutex_lock(&decoders->mutex);
    bool is_wanted = wants(lane, &job->cut.signal) && start_threads(lane);
    job->pending += is_wanted;
    pthread_mutex_unlock(&decoders->mutex);
    if (!is_wanted)
        return false;
    if (!queue_push(lane->jobs, job_ref(job))) {
        decoders->dropped++;
        finish_part(decoders, job, 0, NULL);
        return false;
    }
    worker_wake(&lane->worker);
    return true;
}

bool decoders_submit(struct decoders *decoders, const struct decoder_cut *cut,
                     decoders_callback *done, void *context)
{
    struct decoder_signal signal = cut->signal;
    signal.duration_s = (double)cut->count / cut->sample_rate_hz;
    if (cut->count == 0 || !decoders_want(decoders, &signal))
        return false;
    struct job *job = job_create(cut, decoders->count);
    job->done = done;
    job->context = context;
    job->cut.can_wait |= decoders->is_lossless;
    double wait_s = max_wait_s + wait_per_s * job->cut.signal.duration_s;
    job->due_s = job->stale_s = job->cut.can_wait ? INFINITY : clock_monotonic_s() + wait_s;
    job->pending = 1; /* until every decoder has been offered it */
    pthread_mutex_lock(&decoders->mutex);
    decoders->unfinished++;
    pthread_mutex_unlock(&decoders->mutex);

    bool is_taken = false;
    for (size_t i = 0; i < decoders->count; i++)
        is_taken |= offer(&decoders->lanes[i], job);
    pthread_mutex_lock(&decoders->mutex);
    if (is_taken)
        g_queue_push_tail(&decoders->unanswered, job_ref(job));
    else
        count_finished(decoders);
    pthread_mutex_unlock(&decoders->mutex);
    if (is_taken)
        finish_part(decoders, job, 0, NULL);
    job_unref(job);
    return is_taken;
}

void decoders_drain(struct decoders *decoders)
{
    pthread_mutex_lock(&decoders->mutex);
    while (decoders->unfinished > 0)
        pthread_cond_wait(&decoders->job_done, &decoders->mutex);
    pthread_mutex_unlock(&decoders->mutex);
}

void decoders_close(struct decoders *decoders)
{
    double end_s = clock_monotonic_s() + closing_s;
    struct timespec end = {(time_t)end_s, (long)(fmod(end_s, 1) * 1e9)};
    pthread_mutex_lock(&decoders->mutex);
    decoders->is_closed = true;
    while (decoders->unfinished > 0 && pthread_cond_clockwait(&decoders->job_done, &decoders->mutex,
                                                              CLOCK_MONOTONIC, &end) == 0)
        continue;
    pthread_mutex_unlock(&decoders->mutex);
    decoders->is_cancelled = true;
    decoders_drain(decoders);
    for (size_t i = 0; i < decoders->count; i++)
        worker_join(&decoders->lanes[i].worker);
    worker_join(&decoders->worker);
}

/* ---- Status ---- */

cJSON *decoders_describe(struct decoders *decoders)
{
    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "dropped", (double)decoders->dropped);
    cJSON *list = cJSON_AddArrayToObject(json, "programs");
    pthread_mutex_lock(&decoders->mutex);
    for (size_t i = 0; i < decoders->count; i++) {
        const struct decoder *decoder = &decoders->lanes[i].decoder;
        cJSON *item = cJSON_CreateObject();
        cJSON_AddItemToArray(list, item);
        cJSON_AddStringToObject(item, "name", decoder->name);
        cJSON_AddStringToObject(item, "state",
                                !decoder->has_failed                     ? "ready"
                                : decoder->error.code == ERROR_NOT_FOUND ? "missing"
                                                                         : "failed");
        describe_error(item, "error", &decoder->error, NULL);
        cJSON_AddNumberToObject(item, "transmissions", (double)decoder->cuts);
        cJSON_AddNumberToObject(item, "messages", (double)decoder->messages);
        cJSON_AddNumberToObject(item, "failures", (double)decoder->failures);
    }
    pthread_mutex_unlock(&decoders->mutex);
    return json;
}
