#include "features/measure/band_meters.h"

#include <string.h>

#include "base/clock.h"

/* The meters of one receiver. */
struct panel {
    struct receiver_list *receivers;
    size_t index;
    struct subscriber listener;
    GPtrArray *meters;
};

struct band_meters {
    size_t count;
    struct panel panels[];
};

static void meter_free(void *data)
{
    struct named_meter *named = data;
    g_free(named->name);
    g_free(named);
}

static const cJSON *field(const cJSON *band, const char *key)
{
    return cJSON_GetObjectItemCaseSensitive(band, key);
}

/* A band that has not changed keeps its readings. `old` may be NULL. */
static struct named_meter *meter_for(const cJSON *band, const GPtrArray *old)
{
    struct named_meter *named = g_new0(struct named_meter, 1);
    named->name = g_strdup(field(band, "name")->valuestring);
    struct frequency_range range = {field(band, "start_hz")->valuedouble,
                                    field(band, "stop_hz")->valuedouble};
    named->meter.range = range;
    for (guint i = 0; old && i < old->len; i++) {
        const struct band_meter *kept = &((struct named_meter *)old->pdata[i])->meter;
        if (kept->range.start_hz == range.start_hz && kept->range.stop_hz == range.stop_hz)
            named->meter = *kept;
    }
    return named;
}

static void follow_settings(struct panel *panel)
{
    const struct settings *settings = receiver_list_settings(panel->receivers);
    g_autoptr(GPtrArray) old = panel->meters;
    panel->meters = g_ptr_array_new_with_free_func(meter_free);
    for (const cJSON *band = settings->bands->child; band; band = band->next) {
        const char *only = cJSON_GetStringValue(field(band, "receiver"));
        if (!only || strcmp(only, settings->receivers[panel->index].id) == 0)
            g_ptr_array_add(panel->meters, meter_for(band, old));
    }
}

static void on_change(void *context, unsigned changes)
{
    if (changes & CHANGE_SETTINGS)
        follow_settings(context);
}

static void on_frame(void *context, struct frame *frame)
{
    struct panel *panel = context;
    double now_s = clock_monotonic_s();
    for (guint i = 0; i < panel->meters->len; i++)
        band_meter_add(&((struct named_meter *)panel->meters->pdata[i])->meter, frame, now_s);
}

struct band_meters *band_meters_create(struct receiver_list *receivers)
{
    size_t count = receiver_list_settings(receivers)->receiver_count;
    struct band_meters *all = g_malloc(sizeof *all + count * sizeof(struct panel));
    all->count = count;
    for (size_t i = 0; i < count; i++) {
        struct panel *panel = &all->panels[i];
        *panel = (struct panel){
            receivers, i,
            .listener = {.on_frame = on_frame, .on_change = on_change, .context = panel}};
        follow_settings(panel);
        dispatcher_subscribe(receiver_list_dispatcher(receivers, i), FFT_STREAM_MAIN,
                             &panel->listener);
    }
    return all;
}

void band_meters_destroy(struct band_meters *all)
{
    for (size_t i = 0; i < all->count; i++) {
        dispatcher_unsubscribe(&all->panels[i].listener);
        g_ptr_array_unref(all->panels[i].meters);
    }
    g_free(all);
}

const GPtrArray *band_meters_of(const struct band_meters *all, size_t receiver_index)
{
    return all->panels[receiver_index].meters;
}
