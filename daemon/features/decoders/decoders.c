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
#include "features/decoders/status.h"
#include "features/decoders/waveform.h"
#include "settings/origin.h"

enum {
    QUEUE_BYTES = 64 << 20,
    QUEUE_CUTS = 256,
    NICENESS = 10,
};

static const double idle_s = 60; /* after which the processes that are kept running end */
static const double closing_s = 0.5;

struct job {
    struct decoder_cut cut;
    char modulation[16];
    decoders_callback *done;
    void *context;
    float complex samples[];
};

struct decoders {
    struct decoder *items;
    size_t count;
    bool is_lossless;
    struct queue *jobs;
    struct worker worker;
    atomic_bool is_cancelled;

    pthread_mutex_t mutex;
    pthread_cond_t job_done;
    size_t unfinished;
    bool is_closed;
};

/* ---- The thread ---- */

/* A first crash may be due to the signal, so the next one is still tried. A decoder that hangs
 * holds up the others, so it pauses for longer. */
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

static void clear_message(void *message)
{
    cJSON_Delete((cJSON *)((struct decoder_message *)message)->fields);
}

static GArray *create_messages(void)
{
    GArray *messages = g_array_new(false, false, sizeof(struct decoder_message));
    g_array_set_clear_func(messages, clear_message);
    return messages;
}

static double timeout_for(const struct decoders *decoders, const struct decoder *decoder,
                          const struct decoder_cut *cut)
{
    const cJSON *given = cJSON_GetObjectItemCaseSensitive(decoder->entry, "timeout_s");
    return given ? given->valuedouble
                 : (decoders->is_lossless ? 30 : 5) + cut->signal.duration_s / 2;
}

/* Two entries for one preset may give the same message. */
static void move_messages(GArray *from, GArray *to)
{
    for (guint i = 0; i < from->len; i++) {
        struct decoder_message *message = &g_array_index(from, struct decoder_message, i);
        bool is_known = false;
        for (guint j = 0; j < to->len && !is_known; j++)
            is_known = cJSON_Compare(g_array_index(to, struct decoder_message, j).fields,
                                     message->fields, true);
        if (!is_known) {
            g_array_append_val(to, *message);
            message->fields = NULL;
        }
    }
}

static void run_job(struct decoders *decoders, const struct job *job)
{
    g_autoptr(GArray) all = create_messages();
    for (size_t i = 0; i < decoders->count && !decoders->is_cancelled; i++) {
        struct decoder *decoder = &decoders->items[i];
        if (!backoff_is_due(&decoder->backoff) || !decoder_takes(decoder, &job->cut.signal))
            continue;
        g_autoptr(GArray) messages = create_messages();
        struct decoding decoding = {decoder, &job->cut, timeout_for(decoders, decoder, &job->cut),
                                    &decoders->is_cancelled, .messages = messages};
        struct error failure = {0};
        if (!decoder->kind->decode(&decoding, &failure))
            g_array_set_size(messages, 0);
        if (!decoders->is_cancelled)
            note_outcome(decoders, &decoding, &failure);
        move_messages(messages, all);
    }
    job->done(job->context, (const struct decoder_message *)(void *)all->data, all->len);
}

static void finish_job(struct decoders *decoders)
{
    pthread_mutex_lock(&decoders->mutex);
    decoders->unfinished--;
    pthread_cond_broadcast(&decoders->job_done);
    pthread_mutex_unlock(&decoders->mutex);
}

static void end_children(struct decoders *decoders)
{
    for (size_t i = 0; i < decoders->count; i++)
        for (size_t j = 0; j < DECODER_MAX_CHILDREN; j++)
            child_end(&decoders->items[i].children[j]);
}

static void run(void *context)
{
    struct decoders *decoders = context;
    /* The processes inherit the priority. */
    setpriority(PRIO_PROCESS, (id_t)gettid(), MAX(NICENESS, getpriority(PRIO_PROCESS, 0)));
    sigset_t broken_pipe;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, NULL);

    double idle_at_s = INFINITY;
    while (worker_wait(&decoders->worker, idle_at_s)) {
        for (struct job *job; (job = queue_pop(decoders->jobs));) {
            run_job(decoders, job);
            g_free(job);
            finish_job(decoders);
            idle_at_s = clock_monotonic_s() + idle_s;
        }
        if (clock_monotonic_s() >= idle_at_s) {
            end_children(decoders);
            idle_at_s = INFINITY;
        }
    }
    end_children(decoders);
}

/* ---- Any thread ---- */

static size_t job_size(const void *item)
{
    const struct job *job = item;
    return MAX(job->cut.count * sizeof *job->samples, QUEUE_BYTES / QUEUE_CUTS);
}

static void add_decoders(struct decoders *decoders, const cJSON *list)
{
    decoders->items = g_new0(struct decoder, cJSON_GetArraySize(list));
    for (const cJSON *entry = list->child; entry; entry = entry->next) {
        struct decoder *decoder = &decoders->items[decoders->count++];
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
    decoders->jobs = queue_create((struct queue_config){
        QUEUE_BYTES, is_lossless ? QUEUE_WAIT : QUEUE_DROP_NEWEST, g_free, job_size, 1});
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
    for (size_t i = 0; i < decoders->count; i++)
        decoder_clear(&decoders->items[i]);
    g_free(decoders->items);
    queue_destroy(decoders->jobs);
    pthread_cond_destroy(&decoders->job_done);
    pthread_mutex_destroy(&decoders->mutex);
    g_free(decoders);
}

static bool is_wanted(const struct decoders *decoders, const struct decoder_signal *signal)
{
    for (size_t i = 0; i < decoders->count && !decoders->is_closed; i++)
        if (backoff_is_due(&decoders->items[i].backoff) &&
            decoder_takes(&decoders->items[i], signal))
            return true;
    return false;
}

bool decoders_want(struct decoders *decoders, const struct decoder_signal *signal)
{
    pthread_mutex_lock(&decoders->mutex);
    bool wants = is_wanted(decoders, signal);
    pthread_mutex_unlock(&decoders->mutex);
    return wants;
}

static struct job *create_job(const struct decoder_cut *cut)
{
    size_t count = (size_t)fmin(fmin((double)cut->count, WAVEFORM_MAX_SAMPLES),
                                DECODERS_MAX_CUT_S * cut->sample_rate_hz);
    struct job *job = g_malloc(sizeof *job + count * sizeof *job->samples);
    *job = (struct job){.cut = {cut->signal, job->samples, count, cut->sample_rate_hz}};
    memcpy(job->samples, cut->samples, count * sizeof *job->samples);
    g_strlcpy(job->modulation, cut->signal.modulation ? cut->signal.modulation : "unknown",
              sizeof job->modulation);
    job->cut.signal.modulation = job->modulation;
    job->cut.signal.duration_s = (double)count / cut->sample_rate_hz;
    return job;
}

/* With the mutex held. Only once there is work, since many receivers never have any. */
static bool start_thread(struct decoders *decoders)
{
    struct error err;
    if (decoders->worker.is_joinable ||
        worker_start(&decoders->worker, "decoders", run, decoders, &err))
        return true;
    log_error("nothing is decoded: %s", err.text);
    decoders->is_closed = true;
    return false;
}

bool decoders_submit(struct decoders *decoders, const struct decoder_cut *cut,
                     decoders_callback *done, void *context)
{
    struct decoder_signal signal = cut->signal;
    signal.duration_s = (double)cut->count / cut->sample_rate_hz;
    pthread_mutex_lock(&decoders->mutex);
    bool is_taken = cut->count > 0 && is_wanted(decoders, &signal) && start_thread(decoders);
    decoders->unfinished += is_taken;
    pthread_mutex_unlock(&decoders->mutex);
    if (!is_taken)
        return false;

    struct job *job = create_job(cut);
    job->done = done;
    job->context = context;
    if (!queue_push(decoders->jobs, job)) {
        finish_job(decoders);
        return false;
    }
    worker_wake(&decoders->worker);
    return true;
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
    worker_join(&decoders->worker);
}

/* ---- Status ---- */

cJSON *decoders_describe(struct decoders *decoders)
{
    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "dropped", (double)queue_get_counts(decoders->jobs).dropped);
    cJSON *list = cJSON_AddArrayToObject(json, "programs");
    pthread_mutex_lock(&decoders->mutex);
    for (size_t i = 0; i < decoders->count; i++) {
        const struct decoder *decoder = &decoders->items[i];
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
