#include "features/audio/audio_queue.h"

#include <pthread.h>

enum {
    MAX_BLOCKS = 256 /* ten seconds, which is more than a pipe can put into the ring at once */
};

struct audio_queue {
    /* The studio's own. */
    struct ogg_opus *opus;
    uint32_t sequence;

    pthread_mutex_t mutex;
    struct tuning tuning;
    bool is_retuned, is_closed, is_finished;
    struct error why;
    GQueue blocks;
};

void audio_block_free(void *audio_block)
{
    g_bytes_unref(((struct audio_block *)audio_block)->bytes);
    g_free(audio_block);
}

struct audio_queue *audio_queue_create(const struct tuning *tuning, struct ogg_opus *opus)
{
    struct audio_queue *audio_queue = g_atomic_rc_box_new0(struct audio_queue);
    pthread_mutex_init(&audio_queue->mutex, NULL);
    audio_queue->opus = opus;
    audio_queue->tuning = *tuning;
    return audio_queue;
}

struct audio_queue *audio_queue_ref(struct audio_queue *audio_queue)
{
    return g_atomic_rc_box_acquire(audio_queue);
}

static void clear(void *data)
{
    struct audio_queue *audio_queue = data;
    g_queue_clear_full(&audio_queue->blocks, audio_block_free);
    ogg_opus_destroy(audio_queue->opus);
    pthread_mutex_destroy(&audio_queue->mutex);
}

void audio_queue_unref(void *audio_queue)
{
    g_atomic_rc_box_release_full(audio_queue, clear);
}

void audio_queue_retune(struct audio_queue *audio_queue, const struct tuning *tuning)
{
    pthread_mutex_lock(&audio_queue->mutex);
    audio_queue->tuning = *tuning;
    audio_queue->is_retuned = true;
    pthread_mutex_unlock(&audio_queue->mutex);
}

struct audio_block *audio_queue_take(struct audio_queue *audio_queue)
{
    pthread_mutex_lock(&audio_queue->mutex);
    struct audio_block *audio_block = g_queue_pop_head(&audio_queue->blocks);
    pthread_mutex_unlock(&audio_queue->mutex);
    return audio_block;
}

bool audio_queue_has_run_dry(struct audio_queue *audio_queue, struct error *why)
{
    pthread_mutex_lock(&audio_queue->mutex);
    bool is_dry = audio_queue->is_finished && audio_queue->blocks.length == 0;
    if (is_dry)
        *why = audio_queue->why;
    pthread_mutex_unlock(&audio_queue->mutex);
    return is_dry;
}

void audio_queue_close(struct audio_queue *audio_queue)
{
    pthread_mutex_lock(&audio_queue->mutex);
    audio_queue->is_closed = true;
    pthread_mutex_unlock(&audio_queue->mutex);
}

bool audio_queue_is_closed(struct audio_queue *audio_queue)
{
    pthread_mutex_lock(&audio_queue->mutex);
    bool is_closed = audio_queue->is_closed;
    pthread_mutex_unlock(&audio_queue->mutex);
    return is_closed;
}

bool audio_queue_get_tuning(struct audio_queue *audio_queue, struct tuning *tuning)
{
    pthread_mutex_lock(&audio_queue->mutex);
    bool is_retuned = audio_queue->is_retuned;
    audio_queue->is_retuned = false;
    *tuning = audio_queue->tuning;
    pthread_mutex_unlock(&audio_queue->mutex);
    return is_retuned;
}

/* Takes the parcel's bytes. */
static bool enqueue(struct audio_queue *audio_queue, struct audio_block audio_block)
{
    audio_block.sequence = audio_queue->sequence++;
    pthread_mutex_lock(&audio_queue->mutex);
    bool has_room = audio_queue->blocks.length < MAX_BLOCKS;
    if (has_room)
        g_queue_push_tail(&audio_queue->blocks, g_memdup2(&audio_block, sizeof audio_block));
    pthread_mutex_unlock(&audio_queue->mutex);
    if (!has_room)
        g_bytes_unref(audio_block.bytes);
    return has_room;
}

bool audio_queue_put(struct audio_queue *audio_queue, const struct sound *sound)
{
    GBytes *bytes = audio_queue->opus ? ogg_opus_encode(audio_queue->opus, sound)
                                      : g_bytes_new(sound->samples, sound->count * sizeof(int16_t));
    return enqueue(audio_queue, (struct audio_block){.bytes = bytes,
                                                     .samples = sound->count,
                                                     .level_dbfs = sound->level_dbfs,
                                                     .is_open = sound->is_open,
                                                     .is_silent = sound->is_silent});
}

void audio_queue_finish(struct audio_queue *audio_queue, const struct error *why)
{
    if (audio_queue->opus)
        enqueue(audio_queue, (struct audio_block){.bytes = ogg_opus_finish(audio_queue->opus)});
    pthread_mutex_lock(&audio_queue->mutex);
    audio_queue->is_finished = true;
    audio_queue->why = *why;
    pthread_mutex_unlock(&audio_queue->mutex);
}
