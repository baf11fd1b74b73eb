#include "features/events/analysis/repeats.h"

#include <string.h>

#include "features/events/analysis/cut_plan.h"

enum {
    MAX_RECENT = 256
};

static const double max_gap_s = 1, max_run_s = 5;

struct heard {
    char *text;
    struct event first;
    double end_s;
};

static void heard_free(void *data)
{
    g_autofree struct heard *heard = data;
    g_free(heard->text);
}

void repeats_clear(struct repeats *repeats)
{
    g_queue_clear_full(&repeats->recent, heard_free);
}

static bool is_repeat(struct repeats *repeats, const struct event *event, const char *text,
                      double end_s)
{
    for (const GList *link = repeats->recent.tail; link; link = link->prev) {
        struct heard *heard = link->data;
        if (event->time_s < heard->end_s + max_gap_s &&
            fabs(event->time_s - heard->first.time_s) < max_run_s &&
            bursts_share_channel(event, &heard->first) && g_str_equal(text, heard->text)) {
            heard->end_s = fmax(heard->end_s, end_s);
            return true;
        }
    }
    struct heard heard = {g_strdup(text), *event, end_s};
    g_queue_push_tail(&repeats->recent, g_memdup2(&heard, sizeof heard));
    if (repeats->recent.length > MAX_RECENT)
        heard_free(g_queue_pop_head(&repeats->recent));
    return false;
}

char *repeats_filter(struct repeats *repeats, const struct event *event, const cJSON *messages,
                     double end_s)
{
    g_autoptr(GString) list = g_string_new(NULL);
    for (const cJSON *message = messages ? messages->child : NULL; message;
         message = message->next) {
        char *text = cJSON_PrintUnformatted(message);
        if (list->len + strlen(text) + 2 <= EVENT_MAX_TEXT_BYTES &&
            !is_repeat(repeats, event, text, end_s))
            g_string_append(g_string_append_c(list, list->len ? ',' : '['), text);
        cJSON_free(text);
    }
    return list->len ? g_strconcat(list->str, "]", NULL) : NULL;
}
