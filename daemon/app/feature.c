#include "app/feature.h"

#include <math.h>

/* A part that has been opened. app->feature_parts holds them feature by feature. */
struct instance {
    const struct feature_part *part;
    struct dispatcher *dispatcher;
    void *state;
    struct subscriber subscriber;
    bool is_closed;
};

static struct instance *instance_at(const struct app *app, guint index)
{
    return app->feature_parts->pdata[index];
}

void *feature_state(const struct app *app, const struct feature *feature,
                    const struct dispatcher *dispatcher)
{
    const struct feature_part *part = dispatcher ? &feature->receiver : &feature->daemon;
    for (guint i = 0; i < app->feature_parts->len; i++)
        if (instance_at(app, i)->part == part && instance_at(app, i)->dispatcher == dispatcher)
            return instance_at(app, i)->state;
    g_assert_not_reached();
}

static bool open_part(struct app *app, const struct feature_part *part,
                      struct dispatcher *dispatcher, guint index, struct error *err)
{
    void *state = g_malloc0(part->state_bytes);
    struct instance *instance = g_new(struct instance, 1);
    *instance = (struct instance){
        part, dispatcher, state,
        .subscriber = {.on_frame = part->on_frame, .on_change = part->on_change, .context = state}};
    g_ptr_array_insert(app->feature_parts, (gint)index, instance);
    if (part->open && !part->open(state, app, dispatcher, err))
        return false;
    if (part->on_frame || part->on_change)
        dispatcher_subscribe(dispatcher, FFT_STREAM_MAIN, &instance->subscriber);
    return true;
}

bool features_open(struct app *app, struct error *err)
{
    for (const struct feature *const *feature = app->features; *feature; feature++) {
        if (!open_part(app, &(*feature)->daemon, NULL, app->feature_parts->len, err))
            return false;
        for (size_t i = 0; i < app_settings(app)->receiver_count; i++)
            if (!open_part(app, &(*feature)->receiver, app->dispatchers->pdata[i],
                           app->feature_parts->len, err))
                return false;
    }
    return true;
}

bool features_open_receiver(struct app *app, struct dispatcher *dispatcher, struct error *err)
{
    guint index = 0;
    for (const struct feature *const *feature = app->features; *feature; feature++) {
        index++; /* past the feature's part in the daemon */
        while (index < app->feature_parts->len && instance_at(app, index)->dispatcher)
            index++;
        if (!open_part(app, &(*feature)->receiver, dispatcher, index++, err))
            return false;
    }
    return true;
}

static void close_part(struct instance *instance)
{
    dispatcher_unsubscribe(&instance->subscriber);
    if (instance->part->close && !instance->is_closed)
        instance->part->close(instance->state);
    instance->is_closed = true;
}

void features_close(const struct app *app)
{
    for (guint i = app->feature_parts->len; i-- > 0;)
        close_part(instance_at(app, i));
}

void features_close_receiver(const struct app *app, const struct dispatcher *dispatcher)
{
    for (guint i = app->feature_parts->len; i-- > 0;)
        if (instance_at(app, i)->dispatcher == dispatcher)
            close_part(instance_at(app, i));
}

void features_destroy(struct app *app)
{
    for (guint i = app->feature_parts->len; i-- > 0;) {
        g_autofree struct instance *each = g_ptr_array_steal_index(app->feature_parts, i);
        if (each->part->destroy)
            each->part->destroy(each->state);
        g_free(each->state);
    }
}

void features_describe(const struct app *app, const struct dispatcher *dispatcher, bool is_owner,
                       cJSON *status)
{
    for (guint i = 0; i < app->feature_parts->len; i++) {
        const struct instance *each = instance_at(app, i);
        if (each->dispatcher == dispatcher && each->part->describe)
            each->part->describe(each->state, is_owner, status);
    }
}

void features_add_metrics(const struct app *app, const struct dispatcher *dispatcher,
                          struct prometheus *out)
{
    for (guint i = 0; i < app->feature_parts->len; i++) {
        const struct instance *each = instance_at(app, i);
        if (each->dispatcher != dispatcher || !each->part->add_metrics)
            continue;
        prometheus_select(out, each->part->metrics, dispatcher ? dispatcher_id(dispatcher) : NULL);
        each->part->add_metrics(each->state, out);
    }
}

double features_stuck_s(const struct app *app)
{
    double longest_s = 0;
    for (guint i = 0; i < app->feature_parts->len; i++) {
        const struct instance *each = instance_at(app, i);
        if (each->part->stuck_s && !each->is_closed)
            longest_s = fmax(longest_s, each->part->stuck_s(each->state));
    }
    return longest_s;
}

struct setting *features_setting_table(const struct feature *const *features)
{
    g_autoptr(GArray) groups = g_array_new(true, true, sizeof(const struct setting_group *));
    for (; *features; features++)
        if ((*features)->settings)
            g_array_append_val(groups, (*features)->settings);
    return setting_table_create((const void *)groups->data);
}
