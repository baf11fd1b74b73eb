/* The link between one listener on the event loop and the audio worker: tunings go one way, and a
 * bounded queue of blocks the other. Each side holds a reference. */
#pragma once

#include "features/audio/ogg_opus.h"

struct audio_block {
    GBytes *bytes; /* 16-bit samples, or Ogg pages */
    size_t samples;
    uint32_t sequence;
    float level_dbfs;
    bool is_open, is_silent;
};

void audio_block_free(void *block);

struct audio_queue;

/* Takes the encoder, which is NULL for plain samples. The caller owns one reference. */
struct audio_queue *audio_queue_create(const struct tuning *tuning, OggOpusEnc *opus);
struct audio_queue *audio_queue_ref(struct audio_queue *queue);
void audio_queue_unref(void *queue);

/* The listener's side. */

void audio_queue_retune(struct audio_queue *queue, const struct tuning *tuning);
/* The next block, which the caller owns, or NULL. */
struct audio_block *audio_queue_take(struct audio_queue *queue);
/* Whether every block has been taken and no more will come. `why` has ERROR_NONE at the end of the
 * input. */
bool audio_queue_has_ended(struct audio_queue *queue, struct error *why);
void audio_queue_close(struct audio_queue *queue);

/* The worker's side. */

bool audio_queue_is_closed(struct audio_queue *queue);
/* Gives the tuning, and returns whether it has changed since the last call. */
bool audio_queue_get_tuning(struct audio_queue *queue, struct tuning *tuning);
/* Returns false if the queue is full and the sound is lost. */
bool audio_queue_put(struct audio_queue *queue, const struct sound *sound);
void audio_queue_finish(struct audio_queue *queue, const struct error *why);
