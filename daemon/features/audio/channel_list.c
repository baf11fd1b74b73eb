#include "features/audio/channel_list.h"

#include "base/level.h"

struct line {
    struct desk *desk;
    struct tap *tap;
    struct tuner *tuner; /* NULL while the desk has no tuners */
};

static void on_sound(void *context, const struct sound *sound)
{
    struct line *line = context;
    line->desk->blocks_made++;
    line->desk->blocks_dropped += !tap_put(line->tap, sound);
}

static void connect_line(struct line *line)
{
    struct tuning tuning;
    tap_get_tuning(line->tap, &tuning);
    line->tuner = tuners_add(line->desk->tuners, &tuning, on_sound, line);
}

static void free_line(void *data)
{
    struct line *line = data;
    if (line->tuner)
        tuners_remove(line->tuner);
    tap_unref(line->tap);
    g_free(line);
}

void desk_add(struct desk *desk, struct tap *tap)
{
    struct line *line = g_new(struct line, 1);
    *line = (struct line){.desk = desk, .tap = tap};
    g_queue_push_tail(&desk->lines, line);
    if (desk->tuners)
        connect_line(line);
}

void desk_update(struct desk *desk)
{
    for (GList *link = desk->lines.head, *next = NULL; link; link = next) {
        struct line *line = link->data;
        struct tuning tuning;
        next = link->next;
        if (tap_is_closed(line->tap)) {
            free_line(line);
            g_queue_delete_link(&desk->lines, link);
        } else if (line->tuner && tap_get_tuning(line->tap, &tuning)) {
            tuner_retune(line->tuner, &tuning);
        }
    }
}

void desk_finish(struct desk *desk, const struct error *why)
{
    for (GList *link = desk->lines.head; link; link = link->next)
        tap_finish(((struct line *)link->data)->tap, why);
    g_queue_clear_full(&desk->lines, free_line);
}

bool desk_set_up(struct desk *desk, double sample_rate_hz, struct error *err)
{
    desk_tear_down(desk);
    desk->sample_rate_hz = sample_rate_hz;
    desk->tuners = tuners_create(desk->compute, sample_rate_hz, NULL, err);
    for (GList *link = desk->lines.head; desk->tuners && link; link = link->next)
        connect_line(link->data);
    return desk->tuners != NULL;
}

void desk_tear_down(struct desk *desk)
{
    for (GList *link = desk->lines.head; link; link = link->next)
        ((struct line *)link->data)->tuner = NULL;
    g_clear_pointer(&desk->tuners, tuners_destroy);
}

void desk_send_silence(struct desk *desk)
{
    static const struct sound silence = {
        .count = SOUND_USUAL_SAMPLES, .level_dbfs = (float)LEVEL_FLOOR_DBFS, .is_silent = true};
    for (GList *link = desk->lines.head; link; link = link->next)
        on_sound(link->data, &silence);
}
