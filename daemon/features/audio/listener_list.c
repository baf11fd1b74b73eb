#include "features/audio/listener_list.h"

static void stop(struct listener *listener)
{
    struct listener_list *list = listener->list;
    if (!listener->queue)
        return;
    g_queue_unlink(&list->listeners, &listener->link);
    audio_queue_close(listener->queue);
    g_clear_pointer(&listener->queue, audio_queue_unref);
    if (list->listeners.length == 0)
        audio_worker_pause(list->worker);
}

static void end(struct listener *listener, const struct error *why)
{
    stop(listener);
    listener->transport->end(listener, why);
}

static void serve(struct listener *listener)
{
    for (struct audio_block *block; (block = audio_queue_take(listener->queue));
         audio_block_free(block))
        listener->list->blocks_dropped += !listener->transport->deliver(listener, block);
    struct error why;
    if (audio_queue_has_ended(listener->queue, &why))
        end(listener, &why);
}

static void on_wakeup(uv_async_t *wakeup)
{
    struct listener_list *list = wakeup->data;
    for (GList *link = list->listeners.head, *next = NULL; link; link = next) {
        next = link->next;
        serve(link->data);
    }
}

static void wake(void *context)
{
    uv_async_send(context);
}

void listener_list_init(struct listener_list *list, struct admission *admission,
                        struct dispatcher *dispatcher)
{
    struct receiver_status status;
    receiver_get_status(dispatcher_receiver(dispatcher), &status);
    struct audio_worker_config config = {.opencl = app_opencl(admission->app),
                                         .ring = receiver_ring(dispatcher_receiver(dispatcher)),
                                         .is_paced = !g_str_equal(status.source.kind, "stdin"),
                                         .wake = wake,
                                         .context = &list->wakeup};
    *list = (struct listener_list){admission, dispatcher, audio_worker_create(&config),
                                   .wakeup.data = list};
    uv_async_init(admission->app->loop, &list->wakeup, on_wakeup);
}

void listener_list_close(void *state)
{
    struct listener_list *list = state;
    audio_worker_stop(list->worker);
    uv_close((uv_handle_t *)&list->wakeup, NULL);
}

void listener_list_destroy(void *state)
{
    audio_worker_destroy(((struct listener_list *)state)->worker);
}

void listener_list_on_change(void *state, unsigned changes G_GNUC_UNUSED)
{
    for (GList *link = ((struct listener_list *)state)->listeners.head; link; link = link->next) {
        struct listener *listener = link->data;
        if (listener->transport->refresh)
            listener->transport->refresh(listener);
    }
}

void listener_list_dismiss(void *state, const char *reason)
{
    struct listener_list *list = state;
    struct error why;
    error_set(&why, ERROR_FORBIDDEN, "%s", reason);
    while (list->listeners.head)
        end(list->listeners.head->data, &why);
}

void listener_join(struct listener *listener, const struct request_context *ctx)
{
    listener->list = ctx->receiver_state;
    listener->client = ctx->client;
    listener->link.data = listener;
    listener->claim = limiter_claim(listener->list->admission->listeners, &ctx->client, false,
                                    listener->tuning.mode == MODE_WFM);
}

bool listener_start(struct listener *listener, struct ogg_opus *opus, struct error *err)
{
    listener->queue = audio_queue_create(&listener->tuning, opus);
    g_queue_push_tail_link(&listener->list->listeners, &listener->link);
    if (audio_worker_serve(listener->list->worker, listener->queue, err))
        return true;
    stop(listener);
    return false;
}

bool listener_retune(struct listener *listener, const struct tuning *tuning, struct error *err)
{
    if (tuning->mode != listener->tuning.mode &&
        !admission_check_mode(listener->list->admission, &listener->client, tuning->mode, err))
        return false;
    listener->tuning = *tuning;
    claim_set_amount(listener->claim, tuning->mode == MODE_WFM);
    if (listener->queue)
        audio_queue_retune(listener->queue, tuning);
    return true;
}

void listener_leave(struct listener *listener)
{
    stop(listener);
    claim_release(listener->claim);
}
