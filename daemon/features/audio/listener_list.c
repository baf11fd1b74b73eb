#include "features/audio/listener_list.h"

#include "app/feature.h"
#include "dsp/channelizer.h"
#include "http/query.h"

extern const struct feature audio_feature;

enum {
    /* Broadcast FM costs several times what the other modes do. */
    LISTENERS_PER_WFM = 8,
    MIN_WFM_LISTENERS = 8,
};

static struct limits limits_of(const struct settings *settings)
{
    const struct audio_settings *values = settings_of(settings, &audio_setting_group);
    return (struct limits){values->max_listeners, values->max_listeners_per_address,
                           .amount =
                               MAX(values->max_listeners / LISTENERS_PER_WFM, MIN_WFM_LISTENERS)};
}

unsigned listeners_max(const struct settings *settings)
{
    return limits_of(settings).count;
}

static bool check_receiver(const struct dispatcher *dispatcher, struct error *err)
{
    if (!dispatcher_refuse_remote(dispatcher, "sound", err))
        return false;
    if (!receiver_has_source(dispatcher_receiver(dispatcher)))
        return error_set(err, ERROR_CONFLICT, "this receiver has only history, and no sound");
    if (dispatcher_params(dispatcher)->is_sweeping)
        return error_set(err, ERROR_CONFLICT, "there is no sound while the receiver sweeps");
    if (dispatcher_status(dispatcher)->source.state == SOURCE_ENDED)
        return error_set(err, ERROR_CONFLICT, "the receiver's input has ended");
    return channelizer_check_rate(dispatcher_params(dispatcher)->tuning.sample_rate_hz, err);
}

static bool check_room(const struct request_context *ctx, struct error *err)
{
    const struct listener_list *list = ctx->receiver_state;
    struct limits limits = limits_of(app_settings(ctx->app));
    unsigned exceeded = limiter_check(list->limiter, &limits, &ctx->client, false, 0);
    if (exceeded & LIMIT_COUNT)
        return error_set(err, ERROR_LIMIT,
                         "this server has no room for more listeners: max_listeners is %u",
                         limits.count);
    return !(exceeded & LIMIT_ADDRESS_COUNT) ||
           error_set(err, ERROR_LIMIT,
                     "too many listeners from your address: max_listeners_per_address is %u",
                     limits.count_per_address);
}

static bool check_mode(const struct listener_list *list, const struct auth_client *client,
                       enum mode mode, struct error *err)
{
    struct limits limits = limits_of(app_settings(list->app));
    return mode != MODE_WFM ||
           !(limiter_check(list->limiter, &limits, client, false, 1) & LIMIT_AMOUNT) ||
           error_set(err, ERROR_LIMIT, "max_listeners leaves room for only %u listeners in wfm",
                     (unsigned)limits.amount);
}

bool listener_read_query(const struct http_request *request, struct tuning *tuning,
                         const char *const *formats, int *format, double *times_s,
                         struct error *err)
{
    double frequency_hz = 0;
    struct query_parameter parameters[TUNING_FIELDS + 5] = {
        [TUNING_FREQUENCY] = {.type = QUERY_HZ, .value = &frequency_hz},
        [TUNING_FIELDS] = {.name = "ticket"},
        {formats ? "format" : NULL, QUERY_CHOICE, format, .choices = formats},
        {times_s ? "from" : NULL, QUERY_TIME, .value = times_s},
        {"to", QUERY_TIME, .value = times_s ? times_s + 1 : NULL},
    };
    for (size_t i = 0; i < TUNING_FIELDS; i++)
        parameters[i].name = tuning_keys[i];
    if (!query_read(request, parameters, err))
        return false;
    /* The query's own reader also knows an exponent whose plus has become a space. */
    g_autoptr(cJSON) query = cJSON_Duplicate(request->query, true);
    const char *key = tuning_keys[TUNING_FREQUENCY];
    if (cJSON_GetObjectItemCaseSensitive(query, key))
        cJSON_ReplaceItemInObjectCaseSensitive(query, key, cJSON_CreateNumber(frequency_hz));
    return tuning_read(tuning, query, tuning_keys, err);
}

bool listener_check(const struct request_context *ctx, struct tuning *tuning,
                    const char *const *formats, int *format, struct error *err)
{
    return check_receiver(ctx->dispatcher, err) && check_room(ctx, err) &&
           listener_read_query(ctx->request, tuning, formats, format, NULL, err) &&
           check_mode(ctx->receiver_state, &ctx->client, tuning->mode, err);
}

static double total_weight(const struct listener_list *list)
{
    double weight = 0;
    for (const GList *link = list->listeners.head; link; link = link->next) {
        const struct listener *listener = link->data;
        weight += audio_weight(listener->tuning.mode, listener->is_opus);
    }
    return weight;
}

static bool explain_load(struct error *err)
{
    return error_set(err, ERROR_LIMIT, "this server's processor has no room for more listeners");
}

static bool check_load(const struct listener_list *list, double more_weight, struct error *err)
{
    struct audio_load load = audio_worker_get_status(list->worker).load;
    return more_weight <= 0 || audio_load_has_room(load, total_weight(list) + more_weight) ||
           explain_load(err);
}

bool listener_check_load(const struct request_context *ctx, enum mode mode, bool is_opus,
                         struct error *err)
{
    return ctx->request->has_token ||
           check_load(ctx->receiver_state, audio_weight(mode, is_opus), err);
}

static void stop(struct listener *listener)
{
    struct listener_list *list = listener->list;
    if (!listener->queue)
        return;
    g_queue_unlink(&list->listeners, &listener->link);
    audio_queue_close(listener->queue);
    g_clear_pointer(&listener->queue, audio_queue_unref);
    audio_worker_set_weight(list->worker, total_weight(list));
    if (list->listeners.length == 0)
        audio_worker_pause(list->worker);
}

static void end(struct listener *listener, const struct error *why)
{
    stop(listener);
    listener->transport->end(listener, why);
}

static void on_wakeup(uv_async_t *wakeup)
{
    struct listener_list *list = wakeup->data;
    for (GList *link = list->listeners.head, *next = NULL; link; link = next) {
        next = link->next;
        struct listener *listener = link->data;
        for (struct audio_block *block; (block = audio_queue_take(listener->queue));
             audio_block_free(block))
            list->blocks_dropped += !listener->transport->deliver(listener, block);
        struct error why;
        if (audio_queue_has_ended(listener->queue, &why))
            end(listener, &why);
    }
}

bool listener_list_open(void *state, struct app *app, struct dispatcher *dispatcher,
                        struct error *err G_GNUC_UNUSED)
{
    struct listener_list *list = state;
    struct receiver_status status;
    receiver_get_status(dispatcher_receiver(dispatcher), &status);
    struct audio_worker_config config = {
        app_opencl(app), receiver_ring(dispatcher_receiver(dispatcher)),
        .is_paced = !g_str_equal(status.source.kind, "stdin"), .wakeup = &list->wakeup};
    struct limiter **limiter = feature_state(app, &audio_feature, NULL);
    *list = (struct listener_list){app, *limiter, dispatcher, audio_worker_create(&config),
                                   .wakeup.data = list};
    uv_async_init(app->loop, &list->wakeup, on_wakeup);
    return true;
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

/* Listeners who came before the load was known, or the owner, may have taken more than there is.
 * The newest guests go, so that the rest hear everything. */
static void shed_load(struct listener_list *list)
{
    struct audio_load load = audio_worker_get_status(list->worker).load;
    if (audio_load_is_bearable(load, total_weight(list)))
        return;
    struct error why;
    explain_load(&why);
    for (GList *link = list->listeners.tail, *older = NULL;
         link && !audio_load_has_room(load, total_weight(list)); link = older) {
        older = link->prev;
        if (!((struct listener *)link->data)->is_owner)
            end(link->data, &why);
    }
}

void listener_list_on_change(void *state, unsigned changes G_GNUC_UNUSED)
{
    shed_load(state);
    for (GList *link = ((struct listener_list *)state)->listeners.head; link; link = link->next) {
        struct listener *listener = link->data;
        if (listener->transport->refresh)
            listener->transport->refresh(listener);
    }
}

void listener_join(struct listener *listener, const struct request_context *ctx)
{
    listener->list = ctx->receiver_state;
    listener->client = ctx->client;
    listener->is_owner = ctx->request->has_token;
    listener->link.data = listener;
    listener->claim = limiter_claim(listener->list->limiter, &ctx->client, false,
                                    listener->tuning.mode == MODE_WFM);
}

bool listener_start(struct listener *listener, OggOpusEnc *opus, struct error *err)
{
    listener->queue = audio_queue_create(&listener->tuning, opus);
    listener->is_opus = opus != NULL;
    g_queue_push_tail_link(&listener->list->listeners, &listener->link);
    audio_worker_set_weight(listener->list->worker, total_weight(listener->list));
    if (audio_worker_serve(listener->list->worker, listener->queue, err))
        return true;
    stop(listener);
    return false;
}

bool listener_retune(struct listener *listener, const struct tuning *tuning, struct error *err)
{
    if (tuning->mode != listener->tuning.mode &&
        !check_mode(listener->list, &listener->client, tuning->mode, err))
        return false;
    double more_weight =
        audio_weight(tuning->mode, false) - audio_weight(listener->tuning.mode, false);
    if (!listener->is_owner && !check_load(listener->list, more_weight, err))
        return false;
    listener->tuning = *tuning;
    audio_worker_set_weight(listener->list->worker, total_weight(listener->list));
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
