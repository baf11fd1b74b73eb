#include "features/audio/admission.h"

#include "dsp/channelizer.h"
#include "http/query.h"

enum {
    /* Broadcast FM costs several times what the other modes do. */
    LISTENERS_PER_WFM = 8,
    MIN_WFM_LISTENERS = 8,
};

struct audio_settings {
    uint32_t max_listeners, max_listeners_per_address;
};

/* clang-format off */
static const struct setting rows[] = {
    {DAEMON_SETTING(audio_settings, max_listeners), SETTING_COUNT, "200", .max = 10000,
     .help = "Audio streams open at once"},
    {DAEMON_SETTING(audio_settings, max_listeners_per_address), SETTING_COUNT, "4",
     .min = 1, .max = 10000,
     .help = "Audio streams from one address; direct loopback is exempt"},
    {0},
};
/* clang-format on */

const struct setting_group audio_setting_group = {"Audio", rows, sizeof(struct audio_settings)};

static struct limits limits_of(const struct settings *settings)
{
    const struct audio_settings *values = settings_of(settings, &audio_setting_group);
    return (struct limits){values->max_listeners, values->max_listeners_per_address,
                           .amount =
                               MAX(values->max_listeners / LISTENERS_PER_WFM, MIN_WFM_LISTENERS)};
}

unsigned admission_max_listeners(const struct settings *settings)
{
    return limits_of(settings).count;
}

static bool check_receiver(const struct dispatcher *dispatcher, struct error *err)
{
    if (!receiver_has_source(dispatcher_receiver(dispatcher)))
        return error_set(err, ERROR_CONFLICT, "this receiver has only history, and no sound");
    if (dispatcher_params(dispatcher)->is_sweeping)
        return error_set(err, ERROR_CONFLICT, "there is no sound while the receiver sweeps");
    if (dispatcher_status(dispatcher)->source.state == SOURCE_ENDED)
        return error_set(err, ERROR_CONFLICT, "the receiver's input has ended");
    return channelizer_check_rate(dispatcher_params(dispatcher)->tuning.sample_rate_hz, err);
}

static bool check_room(const struct request_context *ctx, struct error *err)
{
    const struct admission *admission = ctx->daemon_state;
    struct limits limits = limits_of(app_settings(ctx->app));
    unsigned exceeded = limiter_check(admission->listeners, &limits, &ctx->client, false, 0);
    if (exceeded & LIMIT_COUNT)
        return error_set(err, ERROR_LIMIT,
                         "this server has no room for more listeners: max_listeners is %u",
                         limits.count);
    return !(exceeded & LIMIT_ADDRESS_COUNT) ||
           error_set(err, ERROR_LIMIT,
                     "too many listeners from your address: max_listeners_per_address is %u",
                     limits.count_per_address);
}

bool admission_check_mode(const struct admission *admission, const struct auth_client *client,
                          enum mode mode, struct error *err)
{
    struct limits limits = limits_of(app_settings(admission->app));
    return mode != MODE_WFM ||
           !(limiter_check(admission->listeners, &limits, client, false, 1) & LIMIT_AMOUNT) ||
           error_set(err, ERROR_LIMIT, "max_listeners leaves room for only %u listeners in wfm",
                     (unsigned)limits.amount);
}

static bool read_query(const struct http_request *request, struct tuning *tuning,
                       const char *const *formats, int *format, struct error *err)
{
    double frequency_hz = 0;
    struct query_parameter parameters[TUNING_FIELDS + 3] = {
        [TUNING_FREQUENCY] = {.type = QUERY_HZ, .value = &frequency_hz},
        [TUNING_FIELDS] = {.name = "ticket"},
        {formats ? "format" : NULL, QUERY_CHOICE, format, .choices = formats},
    };
    for (size_t i = 0; i < TUNING_FIELDS; i++)
        parameters[i].name = tuning_keys[i];
    if (!query_read(request, parameters, err))
        return false;
    /* The query's own reader also knows an exponent whose plus has become a space. */
    g_autoptr(cJSON) query = cJSON_Duplicate(request->query, true);
    const char *key = tuning_keys[TUNING_FREQUENCY];
    if (cJSON_GetObjectItemCaseSensitive(query, key))
        cJSON_ReplaceItemInObjectCaseSensitive(query, key, cJSON_CreateNumber(frequency_hz));
    return tuning_read(tuning, query, tuning_keys, err);
}

bool admission_check(const struct request_context *ctx, struct tuning *tuning,
                     const char *const *formats, int *format, struct error *err)
{
    return check_receiver(ctx->dispatcher, err) && check_room(ctx, err) &&
           read_query(ctx->request, tuning, formats, format, err) &&
           admission_check_mode(ctx->daemon_state, &ctx->client, tuning->mode, err);
}
