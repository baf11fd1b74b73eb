#include "source/source.h"

#include <glib.h>
#include <string.h>

#include "base/log.h"
#include "source/supervisor.h"

#define STOP_TIMEOUT_S 1.8

const char *const source_state_names[] = {"starting", "running", "waiting", "stalled",
                                          "ended",    "archive", NULL};

static bool matches(const struct backend *backend, const char *name)
{
    const char *prefix = backend->prefix;
    return (backend->name && g_ascii_strcasecmp(name, backend->name) == 0) ||
           (prefix && g_ascii_strncasecmp(name, prefix, strlen(prefix)) == 0) ||
           (backend->matches && backend->matches(name));
}

#define BACKEND_ADDRESS(kind) &kind##_backend,

/* The last backend takes all that the others leave. */
static const struct backend *find_backend(const char *name)
{
    static const struct backend *const backends[] = {BACKENDS(BACKEND_ADDRESS)};
    size_t i = 0;
    while (i + 1 < G_N_ELEMENTS(backends) && !matches(backends[i], name))
        i++;
    return backends[i];
}

struct source *source_create(const char *name, struct error *err)
{
    struct source *source = g_new0(struct source, 1);
    source->backend = find_backend(name);
    source->device =
        source->backend->create(name, &source->capabilities, &source->reservation, err);
    if (!source->device) {
        g_free(source);
        return NULL;
    }
    source->state = source->capabilities.status.state;
    source->log_prefix = g_strdup("");
    source->levels.gain_db = NAN;
    return source;
}

void source_set_label(struct source *source, const char *label)
{
    g_assert(!source->supervisor.is_joinable);
    g_free(source->log_prefix);
    source->log_prefix = label ? g_strconcat(label, ": ", NULL) : g_strdup("");
    source->is_quiet = !label;
}

/* On an unresponsive dongle each of a hundred USB requests times out, and nothing can interrupt
 * that. The threads are left running, so the source is never freed. */
static void abandon(struct source *source)
{
    pthread_mutex_lock(&source->sink_lock);
    source->sink = (struct source_sink){0};
    pthread_mutex_unlock(&source->sink_lock);

    struct source_status status;
    source_get_status(source, &status);
    log_warning("%s%s does not answer; not waiting for it to close", source->log_prefix,
                status.name);
}

void source_destroy(struct source *source)
{
    if (!source)
        return;
    worker_stop(&source->supervisor);
    if (source->backend->cancel)
        source->backend->cancel(source->device);
    if (!worker_join_within(&source->supervisor, STOP_TIMEOUT_S)) {
        abandon(source);
        return;
    }
    reservation_leave(&source->reservation);
    source->backend->destroy(source->device);
    gain_monitor_clear(&source->monitor);
    g_free(source->log_prefix);
    g_free(source);
}

bool source_resolve(struct source *source, struct source_config *config, struct error *err)
{
    pthread_mutex_lock(&source->lock);
    struct capabilities capabilities = source->capabilities;
    pthread_mutex_unlock(&source->lock);
    return source->backend->resolve(source->device, config, err) &&
           capabilities_fit(&capabilities, config, err);
}

bool source_start(struct source *source, const struct source_config *config, uint64_t generation,
                  const struct source_sink *sink, struct error *err)
{
    g_assert(!source->supervisor.is_joinable);
    source->sink = *sink;
    source_apply(source, config, generation);
    return worker_start(&source->supervisor, "source", supervisor_run, source, err);
}

void source_apply(struct source *source, const struct source_config *config, uint64_t generation)
{
    pthread_mutex_lock(&source->lock);
    source->requested = *config;
    source->requested_generation = generation;
    source->has_request = true;
    source->wants_generation = false;
    pthread_mutex_unlock(&source->lock);
    worker_wake(&source->supervisor);
}

bool source_wants_generation(struct source *source)
{
    return source->wants_generation;
}

void source_hold_gain(struct source *source, bool holds)
{
    source->gain_holds += holds ? 1 : -1;
}

void source_get_status(struct source *source, struct source_status *status)
{
    pthread_mutex_lock(&source->lock);
    capabilities_describe(&source->capabilities, &source->requested, status);
    status->state = source->state;
    struct source_levels *levels = &status->levels;
    *levels = source->levels;
    bool has_samples = source->state == SOURCE_RUNNING && !levels->is_choosing_gain;
    levels->is_choosing_gain &= source->state == SOURCE_RUNNING || source->state == SOURCE_STARTING;
    levels->headroom_db = has_samples ? gain_monitor_headroom_db(&source->monitor) : NAN;
    if (has_samples)
        levels->verdict =
            gain_monitor_verdict(&source->monitor, &source->capabilities, levels->gain_db);
    g_strlcpy(status->error, source->error, sizeof status->error);
    pthread_mutex_unlock(&source->lock);

    /* Only a backend's failures can quote a path; the other states have fixed texts. */
    bool is_private = status->state == SOURCE_WAITING && source->backend->public_error;
    g_strlcpy(status->public_error, is_private ? source->backend->public_error : status->error,
              sizeof status->public_error);
}

void source_notify(struct source *source)
{
    pthread_mutex_lock(&source->sink_lock);
    pthread_mutex_lock(&source->lock);
    enum source_state state = source->state;
    pthread_mutex_unlock(&source->lock);
    if (source->sink.on_status)
        source->sink.on_status(source->sink.context, state);
    pthread_mutex_unlock(&source->sink_lock);
}

void source_clear_error(struct source *source)
{
    pthread_mutex_lock(&source->lock);
    if (source->state != SOURCE_RUNNING)
        source->state = SOURCE_STARTING;
    source->error[0] = '\0';
    pthread_mutex_unlock(&source->lock);
    source_notify(source);
}

void source_set_state(struct source *source, enum source_state state, const char *error)
{
    pthread_mutex_lock(&source->lock);
    bool has_changed = state != source->state || !g_str_equal(error, source->error);
    source->state = state;
    g_strlcpy(source->error, error, sizeof source->error);
    g_autofree char *name = g_strdup(source->capabilities.status.name);
    pthread_mutex_unlock(&source->lock);
    if (!has_changed)
        return;

    if (!source->is_quiet) {
        if (state == SOURCE_RUNNING)
            log_info("%sreceiving from %s", source->log_prefix, name);
        else if (state == SOURCE_ENDED)
            log_info("%s%s", source->log_prefix, error);
        else
            log_warning("%s%s", source->log_prefix, error);
    }
    source_notify(source);
}
