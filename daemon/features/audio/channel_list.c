#include "features/audio/channel_list.h"

#include "base/level.h"

struct audio_channel {
    struct channel_list *list;
    struct audio_queue *queue;
    struct bank_slot *slot; /* NULL while there is no bank */
};

static void on_sound(void *context, const struct sound *sound)
{
    struct audio_channel *channel = context;
    channel->list->blocks_made++;
    channel->list->blocks_dropped += !audio_queue_put(channel->queue, sound);
}

static void connect_channel(struct audio_channel *channel)
{
    struct tuning tuning;
    audio_queue_get_tuning(channel->queue, &tuning);
    channel->slot = demodulator_bank_add(channel->list->bank, &tuning, on_sound, channel);
}

static void free_channel(void *data)
{
    struct audio_channel *channel = data;
    if (channel->slot)
        demodulator_bank_remove(channel->slot);
    audio_queue_unref(channel->queue);
    g_free(channel);
}

void channel_list_add(struct channel_list *list, struct audio_queue *queue)
{
    struct audio_channel *channel = g_new(struct audio_channel, 1);
    *channel = (struct audio_channel){.list = list, .queue = queue};
    g_queue_push_tail(&list->channels, channel);
    if (list->bank)
        connect_channel(channel);
}

void channel_list_update(struct channel_list *list)
{
    for (GList *link = list->channels.head, *next = NULL; link; link = next) {
        struct audio_channel *channel = link->data;
        struct tuning tuning;
        next = link->next;
        if (audio_queue_is_closed(channel->queue)) {
            free_channel(channel);
            g_queue_delete_link(&list->channels, link);
        } else if (channel->slot && audio_queue_get_tuning(channel->queue, &tuning)) {
            demodulator_bank_retune(channel->slot, &tuning);
        }
    }
}

void channel_list_finish(struct channel_list *list, const struct error *why)
{
    for (GList *link = list->channels.head; link; link = link->next)
        audio_queue_finish(((struct audio_channel *)link->data)->queue, why);
    g_queue_clear_full(&list->channels, free_channel);
}

bool channel_list_set_up(struct channel_list *list, double sample_rate_hz, struct error *err)
{
    channel_list_tear_down(list);
    list->sample_rate_hz = sample_rate_hz;
    list->bank = demodulator_bank_create(list->opencl, sample_rate_hz, NULL, err);
    for (GList *link = list->channels.head; list->bank && link; link = link->next)
        connect_channel(link->data);
    return list->bank != NULL;
}

void channel_list_tear_down(struct channel_list *list)
{
    for (GList *link = list->channels.head; link; link = link->next)
        ((struct audio_channel *)link->data)->slot = NULL;
    g_clear_pointer(&list->bank, demodulator_bank_destroy);
}

void channel_list_send_silence(struct channel_list *list)
{
    static const struct sound silence = {
        .count = SOUND_USUAL_SAMPLES, .level_dbfs = (float)LEVEL_FLOOR_DBFS, .is_silent = true};
    for (GList *link = list->channels.head; link; link = link->next)
        on_sound(link->data, &silence);
}
