#include "api/config_changes.h"

#include "api/reply.h"
#include "api/route.h"
#include "base/json.h"
#include "base/log.h"

enum {
    MAX_WAITING_CHANGES = 64
};

struct change {
    struct net_request *request; /* NULL once the client has left */
    cJSON *patch;
    struct settings_stack *stack;
    bool is_saved;
    struct error error;
};

struct config_changes {
    uv_loop_t *loop;
    struct station *station;
    GQueue waiting;
    struct change *saving;
    uv_work_t save_request;
    bool is_closed;
};

struct config_changes *config_changes_create(uv_loop_t *loop, struct station *station)
{
    struct config_changes *changes = g_new(struct config_changes, 1);
    *changes =
        (struct config_changes){.loop = loop, .station = station, .save_request.data = changes};
    return changes;
}

static void change_free(void *data)
{
    struct change *change = data;
    cJSON_Delete(change->patch);
    settings_free(change->stack);
    g_free(change);
}

void config_changes_close(struct config_changes *changes)
{
    changes->is_closed = true;
}

void config_changes_destroy(struct config_changes *changes)
{
    g_queue_clear_full(&changes->waiting, change_free);
    g_free(changes);
}

static void finish(struct config_changes *changes, struct change *change)
{
    if (change->is_saved && !changes->is_closed)
        station_adopt(changes->station, g_steal_pointer(&change->stack));
    if (change->request && change->is_saved)
        reply_json(change->request, 200, station_config_json(changes->station, true));
    else if (change->request)
        reply_error(change->request, &change->error);
    change_free(change);
}

static void save(uv_work_t *request)
{
    struct change *change = ((struct config_changes *)request->data)->saving;
    change->is_saved = settings_save(change->stack, &change->error);
    if (!change->is_saved)
        log_error("%s", change->error.text);
}

static void start_next(struct config_changes *changes);

static void after_save(uv_work_t *request, int status G_GNUC_UNUSED)
{
    struct config_changes *changes = request->data;
    finish(changes, g_steal_pointer(&changes->saving));
    start_next(changes);
}

static void start_next(struct config_changes *changes)
{
    while (!changes->saving && !changes->is_closed && changes->waiting.length > 0) {
        struct change *change = g_queue_pop_head(&changes->waiting);
        change->stack = station_propose(changes->station, change->patch, &change->error);
        if (change->stack) {
            changes->saving = change;
            uv_queue_work(changes->loop, &changes->save_request, save, after_save);
        } else {
            finish(changes, change);
        }
    }
}

static void on_abandon(void *context)
{
    struct change *change = context;
    change->request = NULL;
}

bool route_patch_config(const struct call *call, struct error *err)
{
    struct config_changes *changes = call->services->config_changes;
    if (changes->waiting.length >= MAX_WAITING_CHANGES)
        return error_set(err, ERROR_LIMIT, "%d changes are already waiting to be saved",
                         MAX_WAITING_CHANGES);
    cJSON *patch = json_parse(call->request->body, call->request->body_bytes, err);
    if (!patch)
        return error_set(err, ERROR_INVALID, "the request's body: %s", err->text);

    struct change *change = g_new(struct change, 1);
    *change = (struct change){.request = call->request, .patch = patch};
    net_defer(call->request, on_abandon, change);
    g_queue_push_tail(&changes->waiting, change);
    start_next(changes);
    return true;
}

bool route_get_config(const struct call *call, struct error *err G_GNUC_UNUSED)
{
    reply_json(call->request, 200, station_config_json(call->services->station, call->is_owner));
    return true;
}
