/* The WebSocket at receivers/ID/audio. */
#include <assert.h>
#include <stddef.h>
#include <string.h>

#include "app/json_socket.h"
#include "features/audio/listener_list.h"

enum {
    BLOCK_VERSION = 1,
    FLAG_OPEN = 1,
    CLOSE_NORMAL = 1000,
    CLOSE_FAILURE = 1011,
};

/* A binary message, as sent. */
struct block {
    uint8_t version, flags;
    uint16_t samples_offset;
    uint32_t count, sequence;
    float level_dbfs;
    int16_t samples[SOUND_MAX_SAMPLES];
};

static_assert(offsetof(struct block, samples) == 16, "no padding");

struct client {
    struct listener listener; /* first, so that it leads to its client */
    struct json_socket socket;
    bool has_had_sound;
    const char *told_state;
};

/* Takes the JSON. `request` may be NULL. */
static void say(struct client *client, const char *type, const cJSON *request, cJSON *json)
{
    cJSON_AddStringToObject(json, "type", type);
    json_socket_send(&client->socket, request, json);
}

/* Fills in `why` unless the answer is "playing". */
static const char *find_state(const struct client *client, struct error *why)
{
    const struct spectrum_params *params = dispatcher_params(client->listener.list->dispatcher);
    if (params->is_sweeping) {
        error_set(why, ERROR_CONFLICT, "there is no sound while the receiver sweeps");
        return "sweeping";
    }
    if (!tuning_check_band(&client->listener.tuning, params->tuning.frequency_hz,
                           params->tuning.sample_rate_hz, why))
        return "outside";
    if (dispatcher_status(client->listener.list->dispatcher)->source.state != SOURCE_RUNNING) {
        error_set(why, ERROR_DEVICE, "the receiver has no samples");
        return "waiting";
    }
    if (client->has_had_sound)
        return "playing";
    error_set(why, ERROR_DEVICE, "the first sound is on its way");
    return "starting";
}

static void tell_state(struct client *client, bool even_if_unchanged)
{
    struct error why;
    const char *state = find_state(client, &why);
    if (!even_if_unchanged && g_strcmp0(state, client->told_state) == 0)
        return;
    client->told_state = state;
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "state", state);
    cJSON_AddStringToObject(json, "message", g_str_equal(state, "playing") ? "" : why.text);
    say(client, "status", NULL, json);
}

/* While no sound may flow, the status is also the sign of life. */
static void refresh(struct listener *listener)
{
    struct client *client = (struct client *)listener;
    tell_state(client, true);
}

static bool deliver(struct listener *listener, const struct audio_block *audio_block)
{
    struct client *client = (struct client *)listener;
    if (!client->has_had_sound) {
        client->has_had_sound = true;
        tell_state(client, false);
    }
    struct block block = {.version = BLOCK_VERSION,
                          .flags = audio_block->is_open ? FLAG_OPEN : 0,
                          .samples_offset = offsetof(struct block, samples),
                          .count = (uint32_t)audio_block->samples,
                          .sequence = audio_block->sequence,
                          .level_dbfs = audio_block->level_dbfs};
    size_t sample_bytes = audio_block->is_silent ? 0 : g_bytes_get_size(audio_block->bytes);
    if (sample_bytes > 0)
        memcpy(block.samples, g_bytes_get_data(audio_block->bytes, NULL), sample_bytes);
    struct websocket_message *message =
        websocket_message_binary(&block, block.samples_offset + sample_bytes);
    bool will_arrive = websocket_offer(client->socket.websocket, message);
    websocket_message_unref(message);
    return will_arrive;
}

static void end(struct listener *listener, const struct error *why)
{
    struct websocket *socket = ((struct client *)listener)->socket.websocket;
    if (why->code == ERROR_NONE)
        websocket_close(socket, CLOSE_NORMAL, "the receiver's input has ended");
    else
        websocket_close(socket, why->code == ERROR_FORBIDDEN ? HTTP_CLOSE_POLICY : CLOSE_FAILURE,
                        why->text);
}

static const struct audio_transport transport = {deliver, end, refresh};

static void *admit(const struct request_context *ctx, struct error *err)
{
    struct tuning tuning;
    if (!listener_check(ctx, &tuning, NULL, NULL, err) ||
        !listener_check_load(ctx, tuning.mode, false, err))
        return NULL;
    struct client *client = g_new(struct client, 1);
    *client = (struct client){.listener = {.transport = &transport, .tuning = tuning},
                              .socket.app = ctx->app};
    listener_join(&client->listener, ctx);
    return client;
}

static void on_open(void *owner, struct websocket *socket)
{
    struct client *client = owner;
    client->socket.websocket = socket;
    struct error err;
    if (!listener_start(&client->listener, NULL, &err)) {
        end(&client->listener, &err);
        return;
    }
    say(client, "tune", NULL, tuning_to_json(&client->listener.tuning));
    tell_state(client, true);
}

static bool check_fields(const cJSON *request, struct error *err)
{
    const char *type = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(request, "type"));
    if (g_strcmp0(type, "tune") != 0)
        return error_set(err, ERROR_INVALID, "a message must be an object whose type is \"tune\"");
    for (const cJSON *item = request->child; item; item = item->next) {
        bool is_known = g_str_equal(item->string, "type") || g_str_equal(item->string, "id");
        for (size_t i = 0; i < TUNING_FIELDS; i++)
            is_known |= g_str_equal(item->string, tuning_keys[i]);
        if (!is_known)
            return error_set(err, ERROR_INVALID, "unknown field \"%s\"", item->string);
    }
    return true;
}

static void on_message(void *owner, const char *bytes, size_t size, bool is_text)
{
    struct client *client = owner;
    g_autoptr(cJSON) request = json_socket_receive(&client->socket, bytes, size, is_text);
    if (!request)
        return;
    struct error err;
    struct tuning tuning = client->listener.tuning;
    if (!check_fields(request, &err) || !tuning_update(&tuning, request, tuning_keys, &err) ||
        !listener_retune(&client->listener, &tuning, &err)) {
        json_socket_send_error(&client->socket, request, &err);
        return;
    }
    say(client, "tune", request, tuning_to_json(&tuning));
    tell_state(client, false);
}

static void on_close(void *owner)
{
    struct client *client = owner;
    listener_leave(&client->listener);
    g_free(client);
}

const struct socket_route audio_socket = {admit, on_open, on_message, on_close};
