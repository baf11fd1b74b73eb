#include "features/audio/audio_queue.h"

#include <pthread.h>

enum {
    MAX_PARCELS = 256 /* ten seconds, which is more than a pipe can put into the ring at once */
};

struct tap {
    /* The studio's own. */
    struct ogg_opus *opus;
    uint32_t sequence;

    pthread_mutex_t mutex;
    struct tuning tuning;
    bool is_retuned, is_closed, is_finished;
    struct error why;
    GQueue parcels;
};

void parcel_free(void *parcel)
{
    g_bytes_unref(((struct parcel *)parcel)->bytes);
    g_free(parcel);
}

struct tap *tap_create(const struct tuning *tuning, struct ogg_opus *opus)
{
    struct tap *tap = g_atomic_rc_box_new0(struct tap);
    pthread_mutex_init(&tap->mutex, NULL);
    tap->opus = opus;
    tap->tuning = *tuning;
    return tap;
}

struct tap *tap_ref(struct tap *tap)
{
    return g_atomic_rc_box_acquire(tap);
}

static void clear(void *data)
{
    struct tap *tap = data;
    g_queue_clear_full(&tap->parcels, parcel_free);
    ogg_opus_destroy(tap->opus);
    pthread_mutex_destroy(&tap->mutex);
}

void tap_unref(void *tap)
{
    g_atomic_rc_box_release_full(tap, clear);
}

void tap_retune(struct tap *tap, const struct tuning *tuning)
{
    pthread_mutex_lock(&tap->mutex);
    tap->tuning = *tuning;
    tap->is_retuned = true;
    pthread_mutex_unlock(&tap->mutex);
}

struct parcel *tap_take(struct tap *tap)
{
    pthread_mutex_lock(&tap->mutex);
    struct parcel *parcel = g_queue_pop_head(&tap->parcels);
    pthread_mutex_unlock(&tap->mutex);
    return parcel;
}

bool tap_has_run_dry(struct tap *tap, struct error *why)
{
    pthread_mutex_lock(&tap->mutex);
    bool is_dry = tap->is_finished && tap->parcels.length == 0;
    if (is_dry)
        *why = tap->why;
    pthread_mutex_unlock(&tap->mutex);
    return is_dry;
}

void tap_close(struct tap *tap)
{
    pthread_mutex_lock(&tap->mutex);
    tap->is_closed = true;
    pthread_mutex_unlock(&tap->mutex);
}

bool tap_is_closed(struct tap *tap)
{
    pthread_mutex_lock(&tap->mutex);
    bool is_closed = tap->is_closed;
    pthread_mutex_unlock(&tap->mutex);
    return is_closed;
}

bool tap_get_tuning(struct tap *tap, struct tuning *tuning)
{
    pthread_mutex_lock(&tap->mutex);
    bool is_retuned = tap->is_retuned;
    tap->is_retuned = false;
    *tuning = tap->tuning;
    pthread_mutex_unlock(&tap->mutex);
    return is_retuned;
}

/* Takes the parcel's bytes. */
static bool enqueue(struct tap *tap, struct parcel parcel)
{
    parcel.sequence = tap->sequence++;
    pthread_mutex_lock(&tap->mutex);
    bool has_room = tap->parcels.length < MAX_PARCELS;
    if (has_room)
        g_queue_push_tail(&tap->parcels, g_memdup2(&parcel, sizeof parcel));
    pthread_mutex_unlock(&tap->mutex);
    if (!has_room)
        g_bytes_unref(parcel.bytes);
    return has_room;
}

bool tap_put(struct tap *tap, const struct sound *sound)
{
    GBytes *bytes = tap->opus ? ogg_opus_encode(tap->opus, sound)
                              : g_bytes_new(sound->samples, sound->count * sizeof(int16_t));
    return enqueue(tap, (struct parcel){.bytes = bytes,
                                        .samples = sound->count,
                                        .level_dbfs = sound->level_dbfs,
                                        .is_open = sound->is_open,
                                        .is_silent = sound->is_silent});
}

void tap_finish(struct tap *tap, const struct error *why)
{
    if (tap->opus)
        enqueue(tap, (struct parcel){.bytes = ogg_opus_finish(tap->opus)});
    pthread_mutex_lock(&tap->mutex);
    tap->is_finished = true;
    tap->why = *why;
    pthread_mutex_unlock(&tap->mutex);
}
