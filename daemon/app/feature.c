#include "app/feature.h"

bool features_check(const struct feature *const *features, const struct settings *settings,
                    struct error *err)
{
    for (; *features; features++)
        if ((*features)->check && !(*features)->check(settings, err))
            return false;
    return true;
}

bool features_open(const struct feature *const *features, struct app *app, struct error *err)
{
    size_t count = 0;
    while (features[count])
        count++;
    app->features = g_new0(struct feature_instance, count + 1);
    for (size_t i = 0; i < count; i++) {
        struct feature_instance *instance = &app->features[i];
        bool ok = !features[i]->open || features[i]->open(app, &instance->self, err);
        if (ok || instance->self)
            instance->feature = features[i];
        if (!ok)
            return false;
    }
    return true;
}

void features_close(const struct app *app)
{
    for (struct feature_instance *each = app->features; each && each->feature; each++)
        if (each->feature->close)
            each->feature->close(each->self);
}

void features_destroy(struct app *app)
{
    for (struct feature_instance *each = app->features; each && each->feature; each++)
        if (each->feature->destroy)
            each->feature->destroy(each->self);
    g_clear_pointer(&app->features, g_free);
}

void features_describe(const struct app *app, bool is_owner, cJSON *status)
{
    for (struct feature_instance *each = app->features; each && each->feature; each++)
        if (each->feature->describe)
            each->feature->describe(each->self, is_owner, status);
}

void features_add_metrics(const struct app *app, struct prometheus *out)
{
    for (struct feature_instance *each = app->features; each && each->feature; each++)
        if (each->feature->add_metrics)
            each->feature->add_metrics(each->self, out);
}

double features_stuck_s(const struct app *app)
{
    double longest_s = 0;
    for (struct feature_instance *each = app->features; each && each->feature; each++) {
        if (each->feature->stuck_s)
            longest_s = MAX(longest_s, each->feature->stuck_s(each->self));
    }
    return longest_s;
}

void features_dismiss(const struct app *app, const char *reason)
{
    for (struct feature_instance *each = app->features; each && each->feature; each++)
        if (each->feature->dismiss)
            each->feature->dismiss(each->self, reason);
}

cJSON *feature_receiver_status(cJSON *status, const char *id)
{
    return cJSON_GetObjectItemCaseSensitive(cJSON_GetObjectItemCaseSensitive(status, "receivers"),
                                            id);
}
