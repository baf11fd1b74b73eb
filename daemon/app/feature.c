#include "app/feature.h"

#include <math.h>

/* A part that has been opened. app->feature_parts holds them in that order. */
struct instance {
    const struct feature_part *part;
    struct dispatcher *dispatcher;
    void *state;
    struct subscriber subscriber;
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
                      struct dispatcher *dispatcher, struct error *err)
{
    void *state = g_malloc0(part->state_bytes);
    struct instance *instance = g_new(struct instance, 1);
    *instance = (struct instance){
        part, dispatcher, state,
        .subscriber = {.on_frame = part->on_frame, .on_change = part->on_change, .context = state}};
    g_ptr_array_add(app->feature_parts, instance);
    if (part->open && !part->open(state, app, dispatcher, err))
        return false;
    if (part->on_frame || part->on_change)
        dispatcher_subscribe(dispatcher, FFT_STREAM_MAIN, &instance->subscriber);
    return true;
}

bool features_open(struct app *app, struct error *err)
{
    for (const struct feature *const *feature = app->features; *feature; feature++) {
        if (!open_part(app, &(*feature)->daemon, NULL, err))
            return false;
        for (size_t i = 0; i < app_settings(app)->receiver_count; i++)
            if (!open_part(app, &(*feature)->receiver, app->dispatchers->pdata[i], err))
                return false;
    }
    return true;
}

void features_close(const struct app *app)
{
    for (guint i = app->feature_parts->len; i-- > 0;) {
        struct instance *each = instance_at(app, i);
        dispatcher_unsubscribe(&each->subscriber);
        if (each->part->close)
            each->part->close(each->state);
    }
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
        if (each->part->stuck_s)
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
