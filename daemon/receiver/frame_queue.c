#include "receiver/frame_queue.h"

#include <glib.h>
#include <pthread.h>

struct letter {
    enum fft_stream fft_stream;
    struct frame *frame;
};

struct frame_queue {
    void (*wake)(void *context);
    void *context;
    pthread_mutex_t mutex;
    pthread_cond_t has_room;
    struct letter letters[FRAME_QUEUE_FRAMES];
    size_t first, count;
    bool is_closed;
};

struct frame_queue *frame_queue_create(void (*wake)(void *context), void *context)
{
    struct frame_queue *frame_queue = g_new0(struct frame_queue, 1);
    frame_queue->wake = wake;
    frame_queue->context = context;
    pthread_mutex_init(&frame_queue->mutex, NULL);
    pthread_cond_init(&frame_queue->has_room, NULL);
    return frame_queue;
}

void frame_queue_destroy(struct frame_queue *frame_queue)
{
    if (!frame_queue)
        return;
    for (size_t i = 0; i < frame_queue->count; i++)
        frame_unref(frame_queue->letters[(frame_queue->first + i) % FRAME_QUEUE_FRAMES].frame);
    pthread_mutex_destroy(&frame_queue->mutex);
    pthread_cond_destroy(&frame_queue->has_room);
    g_free(frame_queue);
}

void frame_queue_put(struct frame_queue *frame_queue, enum fft_stream fft_stream,
                     struct frame *frame)
{
    pthread_mutex_lock(&frame_queue->mutex);
    while (frame_queue->count == FRAME_QUEUE_FRAMES && !frame_queue->is_closed)
        pthread_cond_wait(&frame_queue->has_room, &frame_queue->mutex);
    if (frame_queue->is_closed)
        frame_unref(frame);
    else
        frame_queue->letters[(frame_queue->first + frame_queue->count++) % FRAME_QUEUE_FRAMES] =
            (struct letter){fft_stream, frame};
    pthread_mutex_unlock(&frame_queue->mutex);
    frame_queue_wake(frame_queue);
}

void frame_queue_wake(struct frame_queue *frame_queue)
{
    pthread_mutex_lock(&frame_queue->mutex);
    if (!frame_queue->is_closed)
        frame_queue->wake(frame_queue->context);
    pthread_mutex_unlock(&frame_queue->mutex);
}

struct frame *frame_queue_take(struct frame_queue *frame_queue, enum fft_stream *fft_stream)
{
    struct letter letter = {0};
    pthread_mutex_lock(&frame_queue->mutex);
    if (frame_queue->count > 0) {
        letter = frame_queue->letters[frame_queue->first];
        frame_queue->first = (frame_queue->first + 1) % FRAME_QUEUE_FRAMES;
        frame_queue->count--;
        pthread_cond_signal(&frame_queue->has_room);
    }
    pthread_mutex_unlock(&frame_queue->mutex);
    *fft_stream = letter.fft_stream;
    return letter.frame;
}

bool frame_queue_holds(struct frame_queue *frame_queue, enum fft_stream fft_stream)
{
    pthread_mutex_lock(&frame_queue->mutex);
    bool holds = false;
    for (size_t i = 0; i < frame_queue->count; i++)
        holds |= frame_queue->letters[(frame_queue->first + i) % FRAME_QUEUE_FRAMES].fft_stream ==
                 fft_stream;
    pthread_mutex_unlock(&frame_queue->mutex);
    return holds;
}

void frame_queue_close(struct frame_queue *frame_queue)
{
    pthread_mutex_lock(&frame_queue->mutex);
    frame_queue->is_closed = true;
    pthread_cond_broadcast(&frame_queue->has_room);
    pthread_mutex_unlock(&frame_queue->mutex);
}
