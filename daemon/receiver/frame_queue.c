#include "receiver/frame_queue.h"

#include <glib.h>
#include <pthread.h>

struct letter {
    enum lane lane;
    struct frame *frame;
};

struct outbox {
    void (*wake)(void *context);
    void *context;
    pthread_mutex_t mutex;
    pthread_cond_t has_room;
    struct letter letters[OUTBOX_FRAMES];
    size_t first, count;
    bool is_closed;
};

struct outbox *outbox_create(void (*wake)(void *context), void *context)
{
    struct outbox *outbox = g_new0(struct outbox, 1);
    outbox->wake = wake;
    outbox->context = context;
    pthread_mutex_init(&outbox->mutex, NULL);
    pthread_cond_init(&outbox->has_room, NULL);
    return outbox;
}

void outbox_destroy(struct outbox *outbox)
{
    if (!outbox)
        return;
    for (size_t i = 0; i < outbox->count; i++)
        frame_unref(outbox->letters[(outbox->first + i) % OUTBOX_FRAMES].frame);
    pthread_mutex_destroy(&outbox->mutex);
    pthread_cond_destroy(&outbox->has_room);
    g_free(outbox);
}

void outbox_put(struct outbox *outbox, enum lane lane, struct frame *frame)
{
    pthread_mutex_lock(&outbox->mutex);
    while (outbox->count == OUTBOX_FRAMES && !outbox->is_closed)
        pthread_cond_wait(&outbox->has_room, &outbox->mutex);
    if (outbox->is_closed)
        frame_unref(frame);
    else
        outbox->letters[(outbox->first + outbox->count++) % OUTBOX_FRAMES] =
            (struct letter){lane, frame};
    pthread_mutex_unlock(&outbox->mutex);
    outbox_wake(outbox);
}

void outbox_wake(struct outbox *outbox)
{
    pthread_mutex_lock(&outbox->mutex);
    if (!outbox->is_closed)
        outbox->wake(outbox->context);
    pthread_mutex_unlock(&outbox->mutex);
}

struct frame *outbox_take(struct outbox *outbox, enum lane *lane)
{
    struct letter letter = {0};
    pthread_mutex_lock(&outbox->mutex);
    if (outbox->count > 0) {
        letter = outbox->letters[outbox->first];
        outbox->first = (outbox->first + 1) % OUTBOX_FRAMES;
        outbox->count--;
        pthread_cond_signal(&outbox->has_room);
    }
    pthread_mutex_unlock(&outbox->mutex);
    *lane = letter.lane;
    return letter.frame;
}

bool outbox_holds(struct outbox *outbox, enum lane lane)
{
    pthread_mutex_lock(&outbox->mutex);
    bool holds = false;
    for (size_t i = 0; i < outbox->count; i++)
        holds |= outbox->letters[(outbox->first + i) % OUTBOX_FRAMES].lane == lane;
    pthread_mutex_unlock(&outbox->mutex);
    return holds;
}

void outbox_close(struct outbox *outbox)
{
    pthread_mutex_lock(&outbox->mutex);
    outbox->is_closed = true;
    pthread_cond_broadcast(&outbox->has_room);
    pthread_mutex_unlock(&outbox->mutex);
}
