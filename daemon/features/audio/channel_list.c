#include "features/audio/channel_list.h"

#include "base/level.h"

struct line {
    struct channel_list *channel_list;
    struct audio_queue *audio_queue;
    struct tuner *tuner; /* NULL while the desk has no tuners */
};

static void on_sound(void *context, const struct sound *sound)
{
    struct line *line = context;
    line->channel_list->blocks_made++;
    line->channel_list->blocks_dropped += !audio_queue_put(line->audio_queue, sound);
}

static void connect_line(struct line *line)
{
    struct tuning tuning;
    audio_queue_get_tuning(line->audio_queue, &tuning);
    line->tuner =
        demodulator_bank_add(line->channel_list->demodulator_bank, &tuning, on_sound, line);
}

static void free_line(void *data)
{
    struct line *line = data;
    if (line->tuner)
        demodulator_bank_remove(line->tuner);
    audio_queue_unref(line->audio_queue);
    g_free(line);
}

void channel_list_add(struct channel_list *channel_list, struct audio_queue *audio_queue)
{
    struct line *line = g_new(struct line, 1);
    *line = (struct line){.channel_list = channel_list, .audio_queue = audio_queue};
    g_queue_push_tail(&channel_list->lines, line);
    if (channel_list->demodulator_bank)
        connect_line(line);
}

void channel_list_update(struct channel_list *channel_list)
{
    for (GList *link = channel_list->lines.head, *next = NULL; link; link = next) {
        struct line *line = link->data;
        struct tuning tuning;
        next = link->next;
        if (audio_queue_is_closed(line->audio_queue)) {
            free_line(line);
            g_queue_delete_link(&channel_list->lines, link);
        } else if (line->tuner && audio_queue_get_tuning(line->audio_queue, &tuning)) {
            tuner_retune(line->tuner, &tuning);
        }
    }
}

void channel_list_finish(struct channel_list *channel_list, const struct error *why)
{
    for (GList *link = channel_list->lines.head; link; link = link->next)
        audio_queue_finish(((struct line *)link->data)->audio_queue, why);
    g_queue_clear_full(&channel_list->lines, free_line);
}

bool channel_list_set_up(struct channel_list *channel_list, double sample_rate_hz,
                         struct error *err)
{
    channel_list_tear_down(channel_list);
    channel_list->sample_rate_hz = sample_rate_hz;
    channel_list->demodulator_bank =
        demodulator_bank_create(channel_list->opencl, sample_rate_hz, NULL, err);
    for (GList *link = channel_list->lines.head; channel_list->demodulator_bank && link;
         link = link->next)
        connect_line(link->data);
    return channel_list->demodulator_bank != NULL;
}

void channel_list_tear_down(struct channel_list *channel_list)
{
    for (GList *link = channel_list->lines.head; link; link = link->next)
        ((struct line *)link->data)->tuner = NULL;
    g_clear_pointer(&channel_list->demodulator_bank, demodulator_bank_destroy);
}

void channel_list_send_silence(struct channel_list *channel_list)
{
    static const struct sound silence = {
        .count = SOUND_USUAL_SAMPLES, .level_dbfs = (float)LEVEL_FLOOR_DBFS, .is_silent = true};
    for (GList *link = channel_list->lines.head; link; link = link->next)
        on_sound(link->data, &silence);
}
