#include "features/audio/audio_queue.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/queue.h"

enum {
    MAX_BLOCKS = 256 /* ten seconds, which is more than a pipe can put into the ring at once */
};

struct audio_queue {
    struct queue *blocks;
    atomic_bool is_closed, is_finished;
    struct error why; /* written before is_finished */

    /* The worker's own. */
    OggOpusEnc *opus;
    uint32_t sequence;

    pthread_mutex_t mutex;
    struct tuning tuning;
    bool is_retuned;
};

void audio_block_free(void *block)
{
    g_bytes_unref(((struct audio_block *)block)->bytes);
    g_free(block);
}

struct audio_queue *audio_queue_create(const struct tuning *tuning, OggOpusEnc *opus)
{
    struct audio_queue *queue = g_atomic_rc_box_new0(struct audio_queue);
    queue->blocks = queue_create(
        (struct queue_config){MAX_BLOCKS, QUEUE_DROP_NEWEST, .free_item = audio_block_free});
    queue->opus = opus;
    queue->tuning = *tuning;
    return queue;
}

struct audio_queue *audio_queue_ref(struct audio_queue *queue)
{
    return g_atomic_rc_box_acquire(queue);
}

static void clear(void *data)
{
    struct audio_queue *queue = data;
    queue_destroy(queue->blocks);
    g_clear_pointer(&queue->opus, ope_encoder_destroy);
}

void audio_queue_unref(void *queue)
{
    g_atomic_rc_box_release_full(queue, clear);
}

void audio_queue_retune(struct audio_queue *queue, const struct tuning *tuning)
{
    pthread_mutex_lock(&queue->mutex);
    queue->tuning = *tuning;
    queue->is_retuned = true;
    pthread_mutex_unlock(&queue->mutex);
}

struct audio_block *audio_queue_take(struct audio_queue *queue)
{
    return queue_pop(queue->blocks);
}

bool audio_queue_has_ended(struct audio_queue *queue, struct error *why)
{
    if (!queue->is_finished || queue_get_counts(queue->blocks).items > 0)
        return false;
    *why = queue->why;
    return true;
}

void audio_queue_close(struct audio_queue *queue)
{
    queue->is_closed = true;
}

bool audio_queue_is_closed(struct audio_queue *queue)
{
    return queue->is_closed;
}

bool audio_queue_get_tuning(struct audio_queue *queue, struct tuning *tuning)
{
    pthread_mutex_lock(&queue->mutex);
    bool is_retuned = queue->is_retuned;
    queue->is_retuned = false;
    *tuning = queue->tuning;
    pthread_mutex_unlock(&queue->mutex);
    return is_retuned;
}

/* Takes the block's bytes. */
static bool push(struct audio_queue *queue, struct audio_block block)
{
    block.sequence = queue->sequence++;
    return queue_push(queue->blocks, g_memdup2(&block, sizeof block));
}

bool audio_queue_put(struct audio_queue *queue, const struct sound *sound)
{
    GBytes *bytes = queue->opus ? ogg_opus_encode(queue->opus, sound)
                                : g_bytes_new(sound->samples, sound->count * sizeof(int16_t));
    return push(queue, (struct audio_block){.bytes = bytes,
                                            .samples = sound->count,
                                            .level_dbfs = sound->level_dbfs,
                                            .is_open = sound->is_open,
                                            .is_silent = sound->is_silent});
}

void audio_queue_finish(struct audio_queue *queue, const struct error *why)
{
    if (queue->opus)
        push(queue, (struct audio_block){.bytes = ogg_opus_finish(queue->opus)});
    queue->why = *why;
    queue->is_finished = true;
}
