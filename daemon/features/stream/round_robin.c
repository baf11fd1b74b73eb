#include "features/stream/round_robin.h"

#include <math.h>

#include "base/clock.h"
#include "features/stream/merger.h"

enum {
    MAX_WAITING_FRAMES = 4
};

/* A turn lasts as long as the rest of the loop took before it, within these bounds. */
static const double min_turn_s = 0.003, max_turn_s = 0.012;

/* The guests of one FFT stream. */
struct stream_group {
    struct round_robin *rounds;
    struct subscriber upstream;
    GQueue subscribers;
    GQueue waiting; /* frames that do not continue each other */
};

struct round_robin {
    struct dispatcher *dispatcher;
    bool (*is_crowded)(const void *context);
    const void *context;
    uv_async_t turn; /* unlike an idle handle, it is served between busy sockets */
    double turn_ended_s;
    struct stream_group groups[FFT_STREAM_COUNT];
    GQueue tasks;
    uint64_t dropped;

    /* The round under way. */
    unsigned tasks_left;
    enum fft_stream next_stream;
    struct frame *frame;
    GList *next_subscriber;
};

static void start_group(struct round_robin *rounds, struct stream_group *group)
{
    frame_unref(rounds->frame);
    rounds->frame = g_queue_pop_head(&group->waiting);
    if (rounds->frame)
        rounds->next_subscriber = group->subscribers.head;
}

static bool has_work(const struct round_robin *rounds)
{
    bool has_frames = false;
    for (size_t i = 0; i < FFT_STREAM_COUNT; i++)
        has_frames |= rounds->groups[i].waiting.length > 0;
    return has_frames || rounds->next_subscriber || rounds->tasks.length > 0;
}

static void step(struct round_robin *rounds)
{
    if (rounds->next_subscriber) {
        struct subscriber *subscriber = rounds->next_subscriber->data;
        rounds->next_subscriber = rounds->next_subscriber->next;
        subscriber->on_frame(subscriber->context, rounds->frame);
    } else if (rounds->tasks_left > 0 && rounds->tasks.head) {
        struct round_task *task = rounds->tasks.head->data;
        rounds->tasks_left--;
        round_robin_cancel(rounds, task);
        task->run(task->context);
    } else if (rounds->next_stream < FFT_STREAM_COUNT) {
        rounds->tasks_left = 0;
        start_group(rounds, &rounds->groups[rounds->next_stream++]);
    } else {
        rounds->tasks_left = rounds->tasks.length;
        rounds->next_stream = FFT_STREAM_MAIN;
    }
}

static void on_turn(uv_async_t *turn)
{
    struct round_robin *rounds = turn->data;
    double now_s = clock_monotonic_s();
    double deadline_s = now_s + CLAMP(now_s - rounds->turn_ended_s, min_turn_s, max_turn_s);
    while (has_work(rounds) && (rounds->turn_ended_s = clock_monotonic_s()) < deadline_s)
        step(rounds);
    if (has_work(rounds))
        uv_async_send(turn);
    else
        g_clear_pointer(&rounds->frame, frame_unref);
}

static void serve_at_once(struct round_robin *rounds)
{
    while (has_work(rounds))
        step(rounds);
}

static void on_frame(void *context, struct frame *frame)
{
    struct stream_group *group = context;
    struct frame *last = g_queue_peek_tail(&group->waiting);
    if (last && merger_can_join(&last->info, &frame->info)) {
        group->waiting.tail->data = frame_merge(last, frame);
    } else {
        g_queue_push_tail(&group->waiting, frame_ref(frame));
    }
    if (group->waiting.length > MAX_WAITING_FRAMES) {
        frame_unref(g_queue_pop_head(&group->waiting));
        group->rounds->dropped += group->subscribers.length;
    }
    if (group->rounds->is_crowded(group->rounds->context))
        uv_async_send(&group->rounds->turn);
    else
        serve_at_once(group->rounds);
}

static void on_change(void *context, unsigned changes)
{
    struct stream_group *group = context;
    /* The last frames must go out before the status that says that they were the last. */
    if (changes & CHANGE_SILENCE)
        serve_at_once(group->rounds);
    if (!(changes & (CHANGE_SETTINGS | CHANGE_SILENCE)))
        return;
    for (GList *link = group->subscribers.head; link; link = link->next) {
        struct subscriber *subscriber = link->data;
        subscriber->on_change(subscriber->context, changes);
    }
}

struct round_robin *round_robin_create(uv_loop_t *loop, struct dispatcher *dispatcher,
                                       bool (*is_crowded)(const void *context), const void *context)
{
    struct round_robin *rounds = g_new(struct round_robin, 1);
    *rounds = (struct round_robin){dispatcher, is_crowded, context, .turn.data = rounds};
    uv_async_init(loop, &rounds->turn, on_turn);
    for (struct stream_group *group = rounds->groups; group < rounds->groups + FFT_STREAM_COUNT;
         group++)
        *group = (struct stream_group){rounds, .upstream = {on_frame, on_change, .context = group}};
    return rounds;
}

static void on_closed(uv_handle_t *turn)
{
    struct round_robin *rounds = turn->data;
    frame_unref(rounds->frame);
    g_free(rounds);
}

void round_robin_close(struct round_robin *rounds)
{
    uv_close((uv_handle_t *)&rounds->turn, on_closed);
}

void round_robin_subscribe(struct round_robin *rounds, enum fft_stream stream,
                           struct subscriber *subscriber)
{
    struct stream_group *group = &rounds->groups[stream];
    subscriber->fft_stream = stream;
    subscriber->link = (GList){.data = subscriber};
    /* At the head, so that newcomers cannot draw out the round under way. */
    g_queue_push_head_link(&group->subscribers, &subscriber->link);
    if (group->subscribers.length == 1)
        dispatcher_subscribe(rounds->dispatcher, stream, &group->upstream);
}

void round_robin_unsubscribe(struct round_robin *rounds, struct subscriber *subscriber)
{
    struct stream_group *group = &rounds->groups[subscriber->fft_stream];
    if (rounds->next_subscriber == &subscriber->link)
        rounds->next_subscriber = subscriber->link.next;
    g_queue_unlink(&group->subscribers, &subscriber->link);
    if (group->subscribers.length > 0)
        return;
    dispatcher_unsubscribe(&group->upstream);
    while (group->waiting.length > 0)
        frame_unref(g_queue_pop_head(&group->waiting));
}

void round_robin_run(struct round_robin *rounds, struct round_task *task)
{
    if (task->link.data)
        return;
    if (!rounds->is_crowded(rounds->context)) {
        task->run(task->context);
        return;
    }
    task->link.data = task;
    g_queue_push_tail_link(&rounds->tasks, &task->link);
    uv_async_send(&rounds->turn);
}

void round_robin_cancel(struct round_robin *rounds, struct round_task *task)
{
    if (g_steal_pointer(&task->link.data))
        g_queue_unlink(&rounds->tasks, &task->link);
}

uint64_t round_robin_dropped(const struct round_robin *rounds)
{
    return rounds->dropped;
}
