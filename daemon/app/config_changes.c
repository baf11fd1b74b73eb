#include "app/config_changes.h"

#include "app/config_error.h"
#include "app/describe.h"
#include "app/routes.h"
#include "base/log.h"
#include "http/reply.h"
#include "http/server.h"
#include "receiver/frame_builder.h"

enum {
    MAX_WAITING_PATCHES = 64
};

struct patch {
    struct http_request *request; /* NULL once the client has left */
    cJSON *json;
    void (*on_done)(void *context, const struct error *refusal); /* NULL for a request */
    bool is_unsaved;
    void *context;
};

struct pipeline {
    const char *receiver;
    struct spectrum_params params;
};

struct reload {
    const struct command_line *line;
    void (*on_done)(void *context);
    void *context;
};

struct config_changes {
    struct app *app;
    GQueue patches;
    struct reload next_reload; /* with no line unless one is waiting */
    /* The settings without the unsaved patches; NULL while there has been none. */
    struct layered_config *saved;
    bool is_closed;

    /* While is_busy, the pool's thread owns `job`, apart from the patch's request. */
    bool is_busy;
    uv_work_t work;
    struct job {
        struct patch *patch;
        struct reload reload;
        const struct layered_config *old_config;
        struct layered_config *config, *saved;
        const struct opencl_context *opencl;
        GArray *pipelines; /* NULL until the new config has been checked */
        struct auth *auth;
        SSL_CTX *identity;
        bool has_failed;
        struct error error;
    } job;
};

struct config_changes *config_changes_create(struct app *app)
{
    struct config_changes *changes = g_new(struct config_changes, 1);
    *changes = (struct config_changes){.app = app, .work.data = changes};
    return changes;
}

static void patch_free(void *data)
{
    struct patch *patch = data;
    cJSON_Delete(patch->json);
    g_free(patch);
}

void config_changes_close(struct config_changes *changes)
{
    changes->is_closed = true;
}

void config_changes_destroy(struct config_changes *changes)
{
    g_queue_clear_full(&changes->patches, patch_free);
    settings_free(changes->saved);
    g_free(changes);
}

static void finish_patch(struct app *app, struct job *job)
{
    bool is_taken = !job->has_failed;
    if (is_taken)
        app_adopt_config(app, g_steal_pointer(&job->config));
    if (job->patch->on_done)
        job->patch->on_done(job->patch->context, is_taken ? NULL : &job->error);
    else if (job->patch->request && is_taken)
        reply_json(job->patch->request, 200, app_config_json(app, true));
    else if (job->patch->request)
        config_error_reply(app, job->patch->request, &job->error);
}

/* What was admitted under the old token, or before the server turned private, must ask again. */
static void revoke_access(struct app *app, const struct job *job)
{
    bool is_private = settings_values(job->config)->is_private;
    bool has_new_token = !g_str_equal(auth_token(app->auth), auth_token(job->auth));
    if (has_new_token)
        g_hash_table_remove_all(app->tickets);
    if (has_new_token || (is_private && !app_settings(app)->is_private))
        http_server_revoke(app->server, is_private, "this server now needs its current token");
}

static void finish_reload(struct app *app, struct job *job)
{
    app->reload_error = job->has_failed ? job->error : (struct error){0};
    if (!job->has_failed) {
        revoke_access(app, job);
        auth_destroy(app->auth);
        app->auth = g_steal_pointer(&job->auth);
        if (job->identity)
            http_server_renew_identity(app->server, g_steal_pointer(&job->identity));
        app_adopt_config(app, g_steal_pointer(&job->config));
    }
    g_autofree char *rest = describe_reload(app);
    if (job->has_failed)
        log_error("%s; keeping the old settings", job->error.text);
    else if (rest)
        log_warning("settings reloaded, but %s", rest);
    else
        log_info("settings reloaded");
    job->reload.on_done(job->reload.context);
}

static void finish(struct config_changes *changes)
{
    struct job *job = &changes->job;
    if (!job->has_failed) {
        settings_free(changes->saved);
        changes->saved = g_steal_pointer(&job->saved);
    }
    if (!changes->is_closed)
        (job->patch ? finish_patch : finish_reload)(changes->app, job);
    g_clear_pointer(&job->patch, patch_free);
    settings_free(job->config);
    settings_free(job->saved);
    g_clear_pointer(&job->pipelines, g_array_unref);
    auth_destroy(job->auth);
    SSL_CTX_free(job->identity);
    *job = (struct job){0};
}

static bool try_and_save(struct job *job)
{
    for (guint i = 0; i < job->pipelines->len; i++) {
        const struct pipeline *pipeline = &g_array_index(job->pipelines, struct pipeline, i);
        if (frame_builder_try(job->opencl, FFT_STREAM_MAIN, &pipeline->params, &job->error))
            continue;
        struct error cause;
        bool is_at_fault = opencl_can_build(job->opencl, &cause);
        return error_set(&job->error, is_at_fault ? ERROR_INVALID : ERROR_DEVICE,
                         "receivers.%s.%s: %s", pipeline->receiver,
                         pipeline->params.is_sweeping ? "sweep" : "fft_size", job->error.text);
    }
    if ((job->patch && job->patch->is_unsaved) ||
        settings_save(job->saved ? job->saved : job->config, &job->error))
        return true;
    log_error("%s", job->error.text);
    return !job->patch; /* a reload does without the disk */
}

static bool read_files(struct job *job)
{
    job->config = settings_reload(job->old_config, job->reload.line, &job->error);
    if (!job->config)
        return false;
    const struct settings *settings = settings_values(job->config);
    job->auth = app_create_auth(settings, &job->error);
    if (!job->auth || !settings->tls_certificate)
        return job->auth != NULL;
    job->identity = tls_identity_load(settings->tls_certificate, settings->tls_key, &job->error);
    return job->identity != NULL;
}

static void work_off_loop(uv_work_t *work)
{
    struct job *job = &((struct config_changes *)work->data)->job;
    job->has_failed = !(job->pipelines ? try_and_save : read_files)(job);
}

/* Checks the job's config against the sources, and lists the pipelines that it needs built. Only
 * receivers that change are checked, so that one with a bad tuning does not lock the others. */
static bool plan_pipelines(const struct app *app, struct job *job)
{
    const struct settings *now = app_settings(app), *next = settings_values(job->config);
    job->pipelines = g_array_new(false, false, sizeof(struct pipeline));
    for (size_t i = 0; i < next->receiver_count; i++) {
        struct receiver *receiver = dispatcher_receiver(app->dispatchers->pdata[i]);
        struct receiver_settings resolved = next->receivers[i];
        struct pipeline pipeline = {.receiver = resolved.id};
        if (settings_same_receiver(&now->receivers[i], &resolved))
            continue;
        if (!receiver_resolve(receiver, &resolved, &job->error))
            return error_set(&job->error, ERROR_INVALID, "receivers.%s: %s", resolved.id,
                             job->error.text);
        if (receiver_needs_pipeline(receiver, &resolved, &pipeline.params))
            g_array_append_val(job->pipelines, pipeline);
    }
    return true;
}

static bool check_patch(const struct app *app, struct job *job)
{
    g_autoptr(cJSON) in_force = app_config_json(app, true);
    job->config = settings_patch(app->config, job->patch->json, in_force, &job->error);
    if (!job->config || !plan_pipelines(app, job))
        return false;
    bool is_unsaved = job->patch->is_unsaved;
    if (!is_unsaved && job->old_config == app->config)
        return true;
    g_autoptr(cJSON) nothing = cJSON_CreateObject();
    job->saved = settings_patch(job->old_config, is_unsaved ? nothing : job->patch->json, in_force,
                                &job->error);
    return job->saved != NULL;
}

static void after_work(uv_work_t *work, int status);

static void hand_over_or_finish(struct config_changes *changes)
{
    changes->is_busy = !changes->job.has_failed;
    if (changes->is_busy)
        uv_queue_work(changes->app->loop, &changes->work, work_off_loop, after_work);
    else
        finish(changes);
}

static void start_next(struct config_changes *changes)
{
    const struct app *app = changes->app;
    struct job *job = &changes->job;
    while (!changes->is_busy && !changes->is_closed) {
        *job = (struct job){.old_config = changes->saved ? changes->saved : app->config,
                            .opencl = app->opencl};
        if (changes->next_reload.line) {
            job->reload = changes->next_reload;
            changes->next_reload.line = NULL;
        } else if ((job->patch = g_queue_pop_head(&changes->patches))) {
            job->has_failed = !check_patch(app, job);
        } else {
            return;
        }
        hand_over_or_finish(changes);
    }
}

static void after_work(uv_work_t *work, int status G_GNUC_UNUSED)
{
    struct config_changes *changes = work->data;
    struct job *job = &changes->job;
    changes->is_busy = false;
    if (job->pipelines || job->has_failed || changes->is_closed) {
        finish(changes);
    } else { /* a reload has been read */
        job->has_failed = !plan_pipelines(changes->app, job);
        hand_over_or_finish(changes);
    }
    start_next(changes);
}

void config_changes_reload(struct config_changes *changes, const struct command_line *line,
                           void (*on_done)(void *context), void *context)
{
    changes->next_reload = (struct reload){line, on_done, context};
    start_next(changes);
}

void config_changes_apply(struct config_changes *changes, cJSON *json, bool is_saved,
                          void (*on_done)(void *context, const struct error *refusal),
                          void *context)
{
    struct patch *patch = g_new(struct patch, 1);
    *patch = (struct patch){
        .json = json, .on_done = on_done, .is_unsaved = !is_saved, .context = context};
    g_queue_push_tail(&changes->patches, patch);
    start_next(changes);
}

bool config_changes_add_found(struct config_changes *changes, const cJSON *found, struct error *err)
{
    if (changes->is_busy || changes->is_closed)
        return error_set(err, ERROR_CONFLICT, "the settings are being changed");
    struct layered_config *config = settings_add_found(changes->app->config, found);
    if (!app_add_receivers(changes->app, config, err)) {
        settings_free(config);
        return false;
    }
    struct layered_config *saved = changes->saved;
    changes->saved = saved ? settings_add_found(saved, found) : NULL;
    settings_free(saved);
    app_adopt_config(changes->app, config);
    return true;
}

static void on_abandon(void *context)
{
    struct patch *patch = context;
    patch->request = NULL;
}

bool route_patch_config(const struct request_context *ctx, struct error *err)
{
    struct config_changes *changes = ctx->app->config_changes;
    if (changes->patches.length >= MAX_WAITING_PATCHES)
        return error_set(err, ERROR_LIMIT, "%d changes are already waiting to be saved",
                         MAX_WAITING_PATCHES);
    cJSON *json = json_parse(ctx->request->body, ctx->request->body_bytes, err);
    if (!json)
        return error_set(err, ERROR_INVALID, "the request's body: %s", err->text);

    struct patch *patch = g_new(struct patch, 1);
    *patch = (struct patch){.request = ctx->request, .json = json};
    http_defer(ctx->request, on_abandon, patch);
    g_queue_push_tail(&changes->patches, patch);
    start_next(changes);
    return true;
}

bool route_get_config(const struct request_context *ctx, struct error *err G_GNUC_UNUSED)
{
    reply_json(ctx->request, 200, app_config_json(ctx->app, ctx->is_owner));
    return true;
}
