#include "features/decoders/job.h"

#include <math.h>

#include "features/decoders/waveform.h"

static void free_result(void *messages)
{
    if (messages)
        g_array_unref(messages);
}

struct job *job_create(const struct decoder_cut *cut, size_t decoder_count)
{
    size_t count = (size_t)fmin(fmin((double)cut->count, WAVEFORM_MAX_SAMPLES),
                                DECODERS_MAX_CUT_S * cut->sample_rate_hz);
    struct job *job = g_atomic_rc_box_alloc(sizeof *job + count * sizeof *job->samples);
    *job =
        (struct job){.cut = {cut->signal, job->samples, count, cut->sample_rate_hz, cut->can_wait},
                     .results = g_ptr_array_new_with_free_func(free_result)};
    g_ptr_array_set_size(job->results, (int)decoder_count);
    memcpy(job->samples, cut->samples, count * sizeof *job->samples);
    g_strlcpy(job->modulation, cut->signal.modulation ? cut->signal.modulation : "unknown",
              sizeof job->modulation);
    job->cut.signal.modulation = job->modulation;
    job->cut.signal.duration_s = (double)count / cut->sample_rate_hz;
    return job;
}

struct job *job_ref(struct job *job)
{
    return g_atomic_rc_box_acquire(job);
}

static void clear_job(void *job)
{
    g_clear_pointer(&((struct job *)job)->results, g_ptr_array_unref);
}

void job_unref(void *job)
{
    g_atomic_rc_box_release_full(job, clear_job);
}

static void clear_message(void *message)
{
    cJSON_Delete((cJSON *)((struct decoder_message *)message)->fields);
}

GArray *job_create_messages(void)
{
    GArray *messages = g_array_new(false, false, sizeof(struct decoder_message));
    g_array_set_clear_func(messages, clear_message);
    return messages;
}

/* Two entries for one preset may give the same message. */
static void add_unless_known(GArray *all, struct decoder_message message)
{
    for (guint i = 0; i < all->len; i++)
        if (cJSON_Compare(g_array_index(all, struct decoder_message, i).fields, message.fields,
                          true))
            return;
    g_array_append_val(all, message);
}

void job_answer(const struct job *job, GPtrArray *results)
{
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(struct decoder_message));
    for (guint i = 0; i < results->len; i++) {
        const GArray *messages = results->pdata[i];
        for (guint j = 0; messages && j < messages->len; j++)
            add_unless_known(all, g_array_index(messages, struct decoder_message, j));
    }
    job->done(job->context, (const struct decoder_message *)(void *)all->data, all->len);
    g_ptr_array_unref(results);
}
