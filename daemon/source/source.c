#include "source/source.h"

#include <glib.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"
#include "source/capabilities.h"
#include "source/supervisor.h"

#define STOP_TIMEOUT_S 1.8

const char *const source_state_names[] = {"starting", "running", "waiting", "stalled",
                                          "ended",    "archive", NULL};

static bool matches(const struct backend *backend, const char *name)
{
    if (!backend->prefix)
        return backend->matches(name);
    return g_ascii_strncasecmp(name, backend->prefix, strlen(backend->prefix)) == 0;
}

static const struct backend *find_backend(const char *name)
{
    static const struct backend *const backends[] = {
        &soapy_backend, &rtlsdr_backend,  &rtl_tcp_backend,
        &demo_backend,  &archive_backend, &pipe_backend,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(backends); i++)
        if (matches(backends[i], name))
            return backends[i];
    return &file_backend;
}

struct source *source_create(const char *name, struct error *err)
{
    struct source *source = g_new0(struct source, 1);
    source->backend = find_backend(name);
    source->device = source->backend->create(name, &source->capabilities, err);
    if (!source->device) {
        g_free(source);
        return NULL;
    }
    source->state = source->capabilities.status.state;
    source->log_prefix = g_strdup("");
    pthread_mutex_init(&source->sink_lock, NULL);
    pthread_mutex_init(&source->lock, NULL);
    return source;
}

void source_set_label(struct source *source, const char *label)
{
    g_assert(!source->is_started);
    g_free(source->log_prefix);
    source->log_prefix = label ? g_strconcat(label, ": ", NULL) : g_strdup("");
    source->is_quiet = !label;
}

void source_free(struct source *source)
{
    source->backend->destroy(source->device);
    g_free(source->log_prefix);
    pthread_cond_destroy(&source->changed);
    pthread_mutex_destroy(&source->lock);
    pthread_mutex_destroy(&source->sink_lock);
    g_free(source);
}

static void wait_for_stop(struct source *source)
{
    double deadline_s = clock_monotonic_s() + STOP_TIMEOUT_S;
    pthread_mutex_lock(&source->lock);
    source->should_stop = true;
    pthread_cond_broadcast(&source->changed);
    if (source->backend->quit)
        source->backend->quit(source->device);
    while (!source->has_stopped && clock_wait_until(&source->changed, &source->lock, deadline_s)) {
    }
    pthread_mutex_unlock(&source->lock);
}

/* A wedged dongle makes each of a hundred USB requests time out, and nothing can interrupt that.
 * Its control thread is left to free the source, if it ever finishes. */
static bool abandon_if_running(struct source *source)
{
    pthread_mutex_lock(&source->sink_lock);
    source->sink = (struct source_sink){0};
    pthread_mutex_unlock(&source->sink_lock);

    pthread_mutex_lock(&source->lock);
    bool is_running = !source->has_stopped;
    source->is_abandoned = is_running;
    if (is_running) {
        log_warning("%s%s does not answer; not waiting for it to close", source->log_prefix,
                    source->capabilities.status.name);
        pthread_detach(source->thread);
    }
    pthread_mutex_unlock(&source->lock);
    return is_running;
}

void source_destroy(struct source *source)
{
    if (!source)
        return;
    if (source->is_started) {
        wait_for_stop(source);
        if (abandon_if_running(source))
            return;
        pthread_join(source->thread, NULL);
    }
    source_free(source);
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
    g_assert(!source->is_started);
    source->sink = *sink;
    source_apply(source, config, generation);
    source->is_started = thread_start(&source->thread, "source", supervisor_run, source, err);
    return source->is_started;
}

void source_apply(struct source *source, const struct source_config *config, uint64_t generation)
{
    pthread_mutex_lock(&source->lock);
    source->wanted = *config;
    source->wanted_generation = generation;
    source->has_request = true;
    pthread_cond_broadcast(&source->changed);
    pthread_mutex_unlock(&source->lock);
}

void source_get_status(struct source *source, struct source_status *status)
{
    pthread_mutex_lock(&source->lock);
    capabilities_describe(&source->capabilities, &source->wanted, status);
    status->state = source->state;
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
    if (source->sink.on_status)
        source->sink.on_status(source->sink.context);
    pthread_mutex_unlock(&source->sink_lock);
}

static void log_state(const struct source *source, enum source_state state, const char *detail)
{
    if (state == SOURCE_RUNNING)
        log_info("%sreceiving from %s", source->log_prefix, detail);
    else if (state == SOURCE_ENDED)
        log_info("%s%s", source->log_prefix, detail);
    else
        log_warning("%s%s", source->log_prefix, detail);
}

void source_set_state(struct source *source, enum source_state state, const char *error)
{
    pthread_mutex_lock(&source->lock);
    bool is_news = state != source->state || !g_str_equal(error, source->error);
    source->state = state;
    g_strlcpy(source->error, error, sizeof source->error);
    g_autofree char *name = g_strdup(source->capabilities.status.name);
    pthread_mutex_unlock(&source->lock);
    if (!is_news)
        return;

    if (!source->is_quiet)
        log_state(source, state, state == SOURCE_RUNNING ? name : error);
    source_notify(source);
}
