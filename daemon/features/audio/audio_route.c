/* GET receivers/ID/audio. */
#include "features/audio/listener_list.h"
#include "features/audio/past_sound.h"
#include "features/audio/wav.h"
#include "http/streamed_reply.h"

enum format {
    FORMAT_WAV,
    FORMAT_OPUS,
};

static const char *const format_names[] = {"wav", "opus", NULL};
static const char *const content_types[] = {"audio/wav", "audio/ogg; codecs=opus"};

/* The last keeps nginx from gathering the sound, whatever its own settings. */
static const char *const headers[] = {
    "Cache-Control", "no-store", "Accept-Ranges", "none", "X-Accel-Buffering", "no", NULL};

struct player {
    struct listener listener; /* first, so that it leads to its player */
    struct http_request *request;
};

static bool offer(struct player *player, GBytes *bytes)
{
    size_t size = 0;
    const void *data = g_bytes_get_data(bytes, &size);
    return size == 0 || http_stream_offer(player->request, data, size);
}

static bool deliver(struct listener *listener, const struct audio_block *block)
{
    return offer((struct player *)listener, block->bytes);
}

static void free_player(void *context)
{
    struct player *player = context;
    listener_leave(&player->listener);
    g_free(player);
}

static void end(struct listener *listener, const struct error *why G_GNUC_UNUSED)
{
    struct player *player = (struct player *)listener;
    http_stream_end(player->request);
    free_player(player);
}

static const struct audio_transport transport = {.deliver = deliver, .end = end};

static bool play(const struct request_context *ctx, const struct tuning *tuning, enum format format,
                 struct error *err)
{
    OggOpusEnc *opus = NULL;
    if (format == FORMAT_OPUS && !(opus = ogg_opus_create(tuning, err)))
        return false;
    struct wav_head wav = wav_head_for(WAV_ENDLESS);
    g_autoptr(GBytes) head = opus ? ogg_opus_head(opus) : g_bytes_new(&wav, sizeof wav);
    struct player *player = g_new(struct player, 1);
    *player = (struct player){{.transport = &transport, .tuning = *tuning}, ctx->request};
    listener_join(&player->listener, ctx);

    struct http_reply reply = {200, content_types[format], NULL, headers};
    struct http_pieces pieces = {.on_abandon = free_player, .context = player};
    bool ok = listener_start(&player->listener, opus, err);
    if (ok && http_stream_begin(ctx->request, &reply, &pieces))
        offer(player, head);
    else
        free_player(player);
    return ok;
}

static bool play_past(const struct request_context *ctx, struct error *err)
{
    if (!ctx->request->has_token)
        return error_set(
            err, ERROR_UNAUTHORIZED,
            "sound of the past needs the header Authorization: Bearer TOKEN, or a ticket");
    struct tuning tuning;
    int format = FORMAT_WAV;
    double times_s[] = {-INFINITY, INFINITY};
    return dispatcher_refuse_remote(ctx->dispatcher, "sound", err) &&
           listener_read_query(ctx->request, &tuning, format_names, &format, times_s, err) &&
           (times_s[0] < times_s[1] || error_set(err, ERROR_INVALID, "to must be after from")) &&
           past_sound_send(ctx,
                           &(struct past_sound){tuning, times_s[0], times_s[1],
                                                format == FORMAT_OPUS, content_types[format]},
                           err);
}

bool route_audio(const struct request_context *ctx, struct error *err)
{
    if (cJSON_HasObjectItem(ctx->request->query, "from") ||
        cJSON_HasObjectItem(ctx->request->query, "to"))
        return play_past(ctx, err);
    const struct iq_tuning *band = &dispatcher_params(ctx->dispatcher)->tuning;
    struct tuning tuning;
    int format = FORMAT_WAV;
    if (!listener_check(ctx, &tuning, format_names, &format, err) ||
        !listener_check_load(ctx, tuning.mode, format == FORMAT_OPUS, err))
        return false;
    if (!tuning_check_band(&tuning, band->frequency_hz, band->sample_rate_hz, err))
        return error_set(err, err->code, "frequency_hz: %s", err->text);
    if (!http_has_room_for_pieces(ctx->request))
        return error_set(err, ERROR_LIMIT, "this server has too many long replies under way");
    return play(ctx, &tuning, format, err);
}
